//! Weighted logistic regression on a few features, by Newton's method.

const MAX_STEPS: usize = 50;
/// The pull of each coefficient towards its start, which decides where the data says nothing.
const RIDGE: f64 = 0.05;

/// One observation.
pub struct Sample<const N: usize> {
    pub features: [f64; N],
    pub is_positive: bool,
    pub weight: f64,
}

/// The coefficients with the highest likelihood, of which none is below its `floor`.
pub fn fit<const N: usize>(samples: &[Sample<N>], start: [f64; N], floors: [f64; N]) -> [f64; N] {
    let mut coefficients = start;
    let mut best = loss(samples, &coefficients, &start);
    for _ in 0..MAX_STEPS {
        let step = newton_step(samples, &coefficients, &start, &floors);
        // Far from the optimum a whole step overshoots, so it is halved until it helps.
        let moved =
            |halvings| std::array::from_fn(|i| (coefficients[i] - step[i] * 0.5f64.powi(halvings)).max(floors[i]));
        let mut tried = (0..24).map(moved).map(|moved| (loss(samples, &moved, &start), moved));
        let Some((loss, moved)) = tried.find(|&(loss, _)| loss < best) else { break };
        coefficients = moved;
        if std::mem::replace(&mut best, loss) - loss < 1e-6 * loss {
            break;
        }
    }
    coefficients
}

/// The logit that some coefficients give some features.
pub fn logit<const N: usize>(coefficients: &[f64; N], features: &[f64; N]) -> f64 {
    coefficients.iter().zip(features).map(|(coefficient, feature)| coefficient * feature).sum()
}

fn loss<const N: usize>(samples: &[Sample<N>], coefficients: &[f64; N], start: &[f64; N]) -> f64 {
    let of_sample = |sample: &Sample<N>| {
        let wrong = logit(coefficients, &sample.features) * if sample.is_positive { -1.0 } else { 1.0 };
        sample.weight * (wrong.max(0.0) + (-wrong.abs()).exp().ln_1p())
    };
    let distance: f64 = coefficients.iter().zip(start).map(|(now, then)| (now - then).powi(2)).sum();
    samples.iter().map(of_sample).sum::<f64>() + 0.5 * RIDGE * distance
}

/// The gradient over the Hessian. A coefficient that presses against its floor stays there.
fn newton_step<const N: usize>(
    samples: &[Sample<N>],
    coefficients: &[f64; N],
    start: &[f64; N],
    floors: &[f64; N],
) -> [f64; N] {
    let mut gradient: [f64; N] = std::array::from_fn(|i| RIDGE * (coefficients[i] - start[i]));
    let mut hessian: [[f64; N]; N] = std::array::from_fn(|i| std::array::from_fn(|j| if i == j { RIDGE } else { 0.0 }));
    for Sample { features, is_positive, weight } in samples {
        let probability = (1.0 + (-logit(coefficients, features)).exp()).recip();
        for i in 0..N {
            gradient[i] += weight * (probability - f64::from(*is_positive)) * features[i];
            let curvature = weight * probability * (1.0 - probability) * features[i];
            (0..N).for_each(|j| hessian[i][j] += curvature * features[j]);
        }
    }
    for i in 0..N {
        if coefficients[i] <= floors[i] && gradient[i] > 0.0 {
            gradient[i] = 0.0;
            (0..N).for_each(|j| (hessian[i][j], hessian[j][i]) = (f64::from(i == j), f64::from(i == j)));
        }
    }
    // The Hessian is positive definite, so Gauss-Jordan elimination needs no pivoting.
    for pivot in 0..N {
        let (row, value) = (hessian[pivot], gradient[pivot]);
        for i in (0..N).filter(|&i| i != pivot) {
            let factor = hessian[i][pivot] / row[pivot];
            (0..N).for_each(|j| hessian[i][j] -= factor * row[j]);
            gradient[i] -= factor * value;
        }
    }
    std::array::from_fn(|i| gradient[i] / hessian[i][i])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two groups, in which 1 in 5 and 3 in 4 are positive.
    fn groups() -> Vec<Sample<2>> {
        let counts = [(0.0, true, 1e4), (0.0, false, 4e4), (1.0, true, 3e4), (1.0, false, 1e4)];
        counts.map(|(group, is_positive, weight)| Sample { features: [1.0, group], is_positive, weight }).into()
    }

    #[test]
    fn two_groups_get_their_own_log_odds_from_any_start() {
        for start in [[0.0, 0.0], [-20.0, 1.0], [9.0, 9.0]] {
            let [intercept, slope] = fit(&groups(), start, [f64::MIN; 2]);
            assert!((intercept - 0.25f64.ln()).abs() < 5e-3 && (slope - 12f64.ln()).abs() < 5e-3, "{start:?}");
        }
    }

    #[test]
    fn a_floor_holds_and_the_rest_makes_up_for_it() {
        let [intercept, slope] = fit(&groups(), [0.0, 5.0], [f64::MIN, 4.0]);
        let expected = |logit: f64| (1.0 + (-logit).exp()).recip();
        // At the optimum, as many positives are expected as there are.
        assert!(slope == 4.0 && (5.0 * expected(intercept) + 4.0 * expected(intercept + slope) - 4.0).abs() < 5e-3);
    }
}
