//! Expected amounts, and intervals for them that allow for a node doing nothing.

use serde::{Deserialize, Serialize};

/// The share of the outcomes that an interval is to hold.
const COVERAGE: f32 = 0.8;
/// The errors of active nodes are kept as this many quantiles, for each of a few sizes of node.
const QUANTILES: usize = 41;
const MOST_SIZES: usize = 6;
const FEWEST_OF_A_SIZE: usize = 150;

/// An expected amount, with an 80% interval that holds it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    /// The mean.
    pub expected: f32,
    /// The interval's lower end.
    pub low: f32,
    /// The interval's upper end.
    pub high: f32,
}

impl Amount {
    /// The amount with another mean, and an interval that is widened to hold it.
    pub(super) fn around(self, expected: f32) -> Amount {
        Amount { expected, low: self.low.min(expected), high: self.high.max(expected) }
    }
}

/// What is expected of a node if it is active, and the size that its errors grow with.
#[derive(Clone, Copy)]
pub(super) struct IfActive {
    pub mean: f32,
    pub size: f32,
}

/// How far the amounts of active nodes have been from their forecasts, in units of those forecasts' sizes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Errors {
    /// The least size of each class, with the quantiles of its errors.
    classes: Vec<(f32, Vec<f32>)>,
}

impl Errors {
    /// Learns from forecasts, each with the true amount and a weight.
    pub fn new(mut examples: Vec<(IfActive, f32, f32)>) -> Errors {
        examples.sort_by(|a, b| a.0.size.total_cmp(&b.0.size));
        let classes = (examples.len() / FEWEST_OF_A_SIZE).clamp(1, MOST_SIZES);
        let class = |class: &[(IfActive, f32, f32)]| {
            let errors = class.iter().map(|&(own, truth, weight)| ((truth - own.mean) / own.size, weight));
            let mut errors = Vec::from_iter(errors);
            errors.sort_by(|a, b| a.0.total_cmp(&b.0));
            (1..errors.len()).for_each(|index| errors[index].1 += errors[index - 1].1);
            let last = errors.len() - 1;
            let at = |share: f32| errors.partition_point(|own| own.1 < share * errors[last].1).min(last);
            // The extremes are single examples, so the outer quantiles stop short of them.
            let shares = (0..QUANTILES).map(|step| (step as f32 / (QUANTILES - 1) as f32).clamp(0.01, 0.99));
            (class[0].0.size, shares.map(|share| errors[at(share)].0).collect())
        };
        Errors { classes: examples.chunks(examples.len().div_ceil(classes).max(1)).map(class).collect() }
    }

    /// The amount of a node that is active with this probability, and otherwise has exactly 0.
    ///
    /// The interval leaves a tenth out on each side. Where 0 takes up one of those tenths, it ends at 0, and leaves
    /// the rest out on the other side.
    pub fn amount(&self, probability: f32, active: IfActive) -> Amount {
        let class = self.classes.partition_point(|class| class.0 <= active.size).saturating_sub(1);
        let errors = self.classes.get(class).map_or(&[0.0; QUANTILES][..], |class| &class.1);
        let value = |error: f32| active.mean + active.size * error;
        // Rounding can leave a true 0 a little below it.
        let negative = errors.partition_point(|&error| value(error) < -1e-4 * active.size);
        let below = probability * negative as f32 / QUANTILES as f32;
        let zeros = below..=below + (1.0 - probability);
        let quantile = |share: f32| {
            if zeros.contains(&share) {
                return 0.0;
            }
            let among_active = if share < below { share } else { share - (1.0 - probability) } / probability;
            let place = among_active.clamp(0.0, 1.0) * (QUANTILES - 1) as f32;
            let index = (place as usize).min(QUANTILES - 2);
            let found = value(errors[index] + (errors[index + 1] - errors[index]) * (place - index as f32));
            if share < below { found.min(0.0) } else { found.max(0.0) }
        };
        let tail = (1.0 - COVERAGE) / 2.0;
        let first = match [tail, 1.0 - tail].map(|share| zeros.contains(&share)) {
            [true, _] => *zeros.start(),
            [false, true] => *zeros.end() - COVERAGE,
            [false, false] => tail,
        };
        Amount { expected: 0.0, low: quantile(first), high: quantile(first + COVERAGE) }
            .around(probability * active.mean)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_match_those_of_a_uniform_amount() {
        // An active node's amount is uniform between 0 and 200, or between -200 and 0.
        for sign in [1.0, -1.0] {
            let active = IfActive { mean: 100.0 * sign, size: 100.0 };
            let errors =
                Errors::new((0..149).map(|step| (active, sign * (step as f32 + 0.5) * 200.0 / 149.0, 1.0)).collect());
            for (probability, expected) in
                [(1.0, [100.0, 20.0, 180.0]), (0.5, [50.0, 0.0, 120.0]), (0.1, [10.0, 0.0, 10.0])]
            {
                let Amount { expected: mean, low, high } = errors.amount(probability, active);
                let found = if sign > 0.0 { [mean, low, high] } else { [-mean, -high, -low] };
                assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 2.0), "{found:?} at {probability}");
            }
        }
    }
}
