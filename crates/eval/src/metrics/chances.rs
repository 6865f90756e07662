//! How well probabilities of yes or no order the cases, and how true they are.

use serde::{Deserialize, Serialize};

/// A calibration has this many bins of equal width.
const BINS: usize = 10;

/// A term for each case, such that their mean is the AUC and their spread its error (DeLong et al., 1988). Equal scores
/// count as half. There is none if all cases are alike.
///
/// Differences of two methods' terms on the same cases give a paired interval.
pub fn auc_terms(cases: &[(f32, bool)]) -> Vec<f64> {
    let positives = cases.iter().filter(|case| case.1).count() as f64;
    let sizes = [cases.len() as f64 - positives, positives];
    if sizes.contains(&0.0) {
        return Vec::new();
    }
    let mut order =
        Vec::from_iter(cases.iter().zip(0u32..).map(|(&(score, is_positive), index)| (score, is_positive, index)));
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    // Each case's share of the other class that it is rightly ordered with.
    let (mut terms, mut below, mut auc) = (vec![0.0; cases.len()], [0.0; 2], 0.0);
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        let right = tied.iter().filter(|case| case.1).count() as f64;
        let own = [tied.len() as f64 - right, right];
        let shares = [1.0 - (below[1] + own[1] / 2.0) / sizes[1], (below[0] + own[0] / 2.0) / sizes[0]];
        tied.iter().for_each(|case| terms[case.2 as usize] = shares[usize::from(case.1)]);
        auc += shares[1] * right / sizes[1];
        below = [below[0] + own[0], below[1] + own[1]];
    }
    let term =
        |(share, case): (&f64, &(f32, bool))| auc + (share - auc) * cases.len() as f64 / sizes[usize::from(case.1)];
    terms.iter().zip(cases).map(term).collect()
}

/// The cases whose probabilities lie in one tenth of the scale.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CalibrationBin {
    /// The number of cases.
    pub cases: usize,
    /// Their mean probability.
    pub expected: f64,
    /// The share of them that came true.
    pub observed: f64,
}

/// The bins that hold any case, in rising order.
pub fn calibration_bins(cases: impl Iterator<Item = (f32, bool)>) -> Vec<CalibrationBin> {
    let mut bins = [CalibrationBin::default(); BINS];
    for (probability, is_positive) in cases {
        let bin = &mut bins[((probability * BINS as f32) as usize).min(BINS - 1)];
        bin.cases += 1;
        bin.expected += f64::from(probability);
        bin.observed += f64::from(is_positive);
    }
    let means = |bin: CalibrationBin| CalibrationBin {
        expected: bin.expected / bin.cases as f64,
        observed: bin.observed / bin.cases as f64,
        ..bin
    };
    bins.into_iter().filter(|bin| bin.cases > 0).map(means).collect()
}

/// The expected calibration error: the mean gap between probability and outcome over the bins, weighted by their sizes.
pub fn calibration_error(bins: &[CalibrationBin]) -> f64 {
    let gaps: f64 = bins.iter().map(|bin| bin.cases as f64 * (bin.expected - bin.observed).abs()).sum();
    gaps / bins.iter().map(|bin| bin.cases).sum::<usize>() as f64
}

/// For 0 to `steps` equal parts of the cases, taken from the highest score down, the number of positives among them.
/// Equal scores share theirs evenly.
pub fn gains(cases: &[(f32, bool)], steps: usize) -> Vec<f64> {
    let mut sorted = cases.to_vec();
    sorted.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let mut found = vec![0.0];
    for tied in sorted.chunk_by(|a, b| a.0 == b.0) {
        let share = tied.iter().filter(|case| case.1).count() as f64 / tied.len() as f64;
        tied.iter().for_each(|_| found.push(found[found.len() - 1] + share));
    }
    (0..=steps).map(|step| found[step * cases.len() / steps]).collect()
}

/// Whether each outcome occurs often enough for an AUC to have an interval. A single case has no spread to measure.
pub fn has_both_outcomes(outcomes: impl IntoIterator<Item = bool>) -> bool {
    let mut counts = [0; 2];
    outcomes.into_iter().for_each(|outcome| counts[usize::from(outcome)] += 1);
    counts.iter().all(|&count| count >= 10)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Difference;

    const CASES: [(f32, bool); 6] =
        [(0.9, true), (0.75, false), (0.75, true), (0.45, false), (0.42, true), (0.05, false)];

    #[test]
    fn the_terms_have_the_auc_as_their_mean_and_delongs_error() {
        // The positives beat 3, 2.5 and 1 of the negatives, which lose to 1.5, 2 and 3 of the positives.
        let found = Difference::of(auc_terms(&CASES).into_iter());
        assert!((found.mean - 6.5 / 9.0).abs() < 1e-12);
        let squares: f64 = [3.0, 2.5, 1.0, 1.5, 2.0, 3.0].iter().map(|own| (own / 3.0 - 6.5 / 9.0f64).powi(2)).sum();
        assert!((found.high - found.mean - 1.96 * (4.0 * squares / 5.0 / 6.0).sqrt()).abs() < 1e-12);
        assert!(auc_terms(&[(0.1, true), (0.2, true)]).is_empty());
    }

    #[test]
    fn calibration_and_gains_match_a_hand_worked_case() {
        let error = calibration_error(&calibration_bins(CASES.into_iter()));
        assert!((error - (0.1 + 2.0 * 0.25 + 2.0 * 0.065 + 0.05) / 6.0).abs() < 1e-6);
        assert_eq!(gains(&CASES, 3), [0.0, 1.5, 2.0, 3.0]);
    }
}
