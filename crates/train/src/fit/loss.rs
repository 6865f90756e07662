//! Losses over one true destination and its negatives.

use cross_engine::Loss;
use cross_nn::{binary_cross_entropy, softmax_cross_entropy};

/// A softmax ignores a shift of all of a query's logits. This penalty pins the shift, so that the scores of different
/// queries can be compared, as AP, AUC and a user's threshold do.
const ANCHOR: f32 = 0.05;

/// The loss of `logits`, of which the first is the true destination's, and its gradient.
pub(super) fn link_loss(loss: Loss, logits: &[f32]) -> (f32, Vec<f32>) {
    let mut grads = logits.to_vec();
    match loss {
        Loss::Bce => {
            let count = logits.len() as f32;
            let total = binary_cross_entropy(&mut grads, |index| index == 0);
            grads.iter_mut().for_each(|grad| *grad /= count);
            (total / count, grads)
        }
        Loss::Softmax => (softmax_cross_entropy(&mut grads, 0, ANCHOR), grads),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_confident_right_answer_costs_almost_nothing() {
        assert!((0.0..1e-8).contains(&link_loss(Loss::Bce, &[20.0, -200.0]).0));
        assert!((link_loss(Loss::Bce, &[0.0, 0.0]).0 - 2f32.ln()).abs() < 1e-6);
        assert!((link_loss(Loss::Softmax, &[0.0; 4]).0 - 4f32.ln()).abs() < 1e-6);
    }

    #[test]
    fn gradients_match_finite_differences() {
        let logits = [0.3, -1.2, 2.5];
        for (loss, index) in
            [Loss::Bce, Loss::Softmax].into_iter().flat_map(|loss| (0..3).map(move |index| (loss, index)))
        {
            let at =
                |change: f32| link_loss(loss, &[0, 1, 2].map(|i| logits[i] + if i == index { change } else { 0.0 })).0;
            assert!(((at(0.01) - at(-0.01)) / 0.02 - link_loss(loss, &logits).1[index]).abs() < 1e-3);
        }
    }
}
