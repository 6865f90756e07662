//! Paired comparisons of two models on the same events.

use serde::Serialize;

use super::links::Outcome;

/// A mean of paired differences, with its 95 % interval over test events.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// The mean difference.
    pub mean: f64,
    /// The lower end of its interval.
    pub low: f64,
    /// The upper end of its interval.
    pub high: f64,
}

impl Difference {
    /// The difference in reciprocal rank between two models on the same events.
    pub fn between(ours: &[Outcome], theirs: &[Outcome]) -> Difference {
        Difference::of(ours.iter().zip(theirs).map(|(ours, theirs)| ours.rank.recip() - theirs.rank.recip()))
    }

    /// The mean and interval of any paired differences.
    pub fn of(differences: impl ExactSizeIterator<Item = f64> + Clone) -> Difference {
        let count = differences.len() as f64;
        let mean = differences.clone().sum::<f64>() / count;
        let variance = differences.map(|difference| (difference - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
        let margin = 1.96 * (variance / count).sqrt();
        Difference { mean, low: mean - margin, high: mean + margin }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_matches_a_hand_worked_case() {
        let ranked = |ranks: [f64; 4]| {
            ranks.map(|rank| Outcome {
                rank,
                positive: 0.0,
                negative: 0.0,
                repeated: false,
                inductive: false,
                tail: false,
                new: [false; 2],
            })
        };
        // The differences are ½, ½, 0 and 0: their variance is 1/12, and the standard error 1/√48.
        let found = Difference::between(&ranked([1.0, 1.0, 2.0, 4.0]), &ranked([2.0, 2.0, 2.0, 4.0]));
        assert_eq!(found.mean, 0.25);
        assert!((found.high - 0.25 - 1.96 / 48f64.sqrt()).abs() < 1e-12);
    }
}
