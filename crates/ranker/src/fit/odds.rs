//! The loss that makes a head's logits log-odds.

use cross_graph::Random;
use cross_nn::simd::sigmoid;

use super::List;
use crate::HeadRows;

/// The weight of the binary loss, which makes the logits log-odds, beside that of the ranking loss.
const BINARY: f32 = 0.5;

/// A weighted sample of a query's candidates, of which any number may be true.
pub(super) struct OddsList {
    /// The true candidates come first.
    pub rows: HeadRows,
    pub positives: usize,
    /// How many candidates each stands for.
    pub weights: Vec<f32>,
}

impl List for OddsList {
    fn draw(&self, _: &mut Random) -> (&[f32], Vec<f32>, impl Fn(&mut [f32]) -> f32) {
        (&self.rows.shared, self.rows.rows.clone(), |corrections| self.loss(corrections))
    }
}

impl OddsList {
    /// Copies the rows, since a pooled buffer may be twice as large as they are, and many lists are kept.
    pub fn new(rows: &HeadRows, positives: usize, weights: Vec<f32>) -> OddsList {
        OddsList { rows: rows.clone(), positives, weights }
    }

    /// The loss, given the head's corrections, which are replaced by its gradient. Each true candidate competes with
    /// all the wrong ones in a softmax, and each candidate is also classified on its own.
    fn loss(&self, corrections: &mut [f32]) -> f32 {
        let logits: Vec<f32> = corrections.iter().zip(&self.rows.offsets).map(|(own, offset)| own + offset).collect();
        let softplus = |logit: f32| logit.max(0.0) + (-logit.abs()).exp().ln_1p();
        let (right, wrong) = logits.split_at(self.positives);
        let top = wrong.iter().copied().fold(-30.0, f32::max);
        let masses: Vec<f32> = wrong
            .iter()
            .zip(&self.weights[self.positives..])
            .map(|(logit, weight)| weight * (logit - top).exp())
            .collect();
        let total = masses.iter().sum::<f32>() + 1e-9;
        let level = top + total.ln();

        let mut loss = 0.0;
        let mut missed = 0.0;
        for (index, &logit) in right.iter().enumerate() {
            let binary = BINARY * self.weights[index];
            loss += softplus(level - logit) + binary * softplus(-logit);
            missed += sigmoid(level - logit);
            corrections[index] = -sigmoid(level - logit) - binary * sigmoid(-logit);
        }
        for (index, mass) in (self.positives..).zip(masses) {
            let binary = BINARY * self.weights[index];
            loss += binary * softplus(logits[index]);
            corrections[index] = missed * mass / total + binary * sigmoid(logits[index]);
        }
        loss
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let mut random = Random::new(0);
        let offsets: Vec<f32> = (0..7).map(|_| random.normal() - 2.0).collect();
        let weights = vec![1.5, 1.5, 1.0, 1.0, 9.0, 4.0, 20.0];
        let list = OddsList { rows: HeadRows { shared: Vec::new(), rows: Vec::new(), offsets }, positives: 2, weights };
        let mut grads = [0.0; 7];
        list.loss(&mut grads);
        for (index, grad) in grads.into_iter().enumerate() {
            let loss = |step: f32| list.loss(&mut std::array::from_fn::<_, 7, _>(|at| step * f32::from(at == index)));
            assert!(((loss(0.02) - loss(-0.02)) / 0.04 - grad).abs() < 2e-3, "{index}");
        }
    }
}
