//! What is watched, and when a figure is clearly below its usual range.

use serde::{Deserialize, Serialize};

pub(super) const RECALL: &str = "recall";
pub(super) const PAIRING: &str = "pairing";
pub(super) const AUC: &str = "auc";
pub(super) const KNOWN: [&str; 2] = ["known_sources", "known_destinations"];
pub(super) const REPEATS: &str = "repeats";
pub(super) const WITH_TEXT: &str = "with_text";

/// The latest usual periods that a figure is compared with.
const COMPARED: usize = 12;
/// A drop takes this share of the way from the usual figure to that of chance, and this many standard deviations.
const DROP: f64 = 0.35;
const DEVIATIONS: f64 = 3.0;
/// Fewer cases say nothing.
const FEWEST_CASES: usize = 5;

/// A figure from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share {
    /// The figure.
    pub value: f64,
    /// The number of the cases that it is the mean of.
    pub cases: usize,
}

impl Share {
    /// The mean of some cases, if there are any.
    pub(super) fn of(cases: impl IntoIterator<Item = f64>) -> Option<Share> {
        let (sum, cases) = cases.into_iter().fold((0.0, 0), |(sum, count), own| (sum + own, count + 1));
        (cases > 0).then(|| Share { value: sum / cases as f64, cases })
    }
}

/// A figure that is higher when all is well.
pub(super) struct Signal {
    pub key: &'static str,
    /// The figure of chance.
    chance: f64,
    /// Whether its drop is an alarm, or only helps to explain one.
    pub alarms: bool,
    /// What it is called, and whether that names the rest of it.
    name: &'static str,
    is_rest: bool,
}

const fn signal(key: &'static str, chance: f64, alarms: bool, name: &'static str, is_rest: bool) -> Signal {
    Signal { key, chance, alarms, name, is_rest }
}

pub(super) const SIGNALS: [Signal; 7] = [
    signal(RECALL, 0.0, true, "Recall@10", false),
    signal(AUC, 0.5, true, "The forecasts' AUC", false),
    signal(KNOWN[0], 0.0, true, "The share of unknown ids among the sources", true),
    signal(KNOWN[1], 0.0, true, "The share of unknown ids among the destinations", true),
    signal(
        PAIRING,
        0.5,
        true,
        "The share of events whose destination suits their source better than another event's",
        false,
    ),
    signal(REPEATS, 0.0, false, "The share of events whose pair has met before", false),
    signal(WITH_TEXT, 0.0, false, "The share of events without a text", true),
];

impl Signal {
    /// The usual figure, from earlier ones that start with the latest, and a sentence if this one is clearly below it.
    pub fn judge(&self, own: Share, earlier: impl Iterator<Item = Share>) -> Option<(f64, Option<String>)> {
        let earlier = Vec::from_iter(earlier.take(COMPARED));
        let cases = Some(earlier.iter().map(|share| share.cases as f64).sum::<f64>()).filter(|&cases| cases > 0.0)?;
        let mean = |term: &dyn Fn(f64) -> f64| {
            earlier.iter().map(|share| term(share.value) * share.cases as f64).sum::<f64>() / cases
        };
        let usual = mean(&|value| value);
        // Periods differ by more than their samples do, but a small one may differ by more than the earlier ones.
        let of_one = (usual * (1.0 - usual)).max(0.02);
        let variance = mean(&|value| (value - usual).powi(2)).max(of_one / own.cases as f64) + of_one / cases;
        let margin = (DROP * (usual - self.chance)).max(DEVIATIONS * variance.sqrt());
        let [now, before] = [own.value, usual].map(|value| 100.0 * if self.is_rest { 1.0 - value } else { value });
        let has_dropped = own.cases >= FEWEST_CASES && usual - own.value > margin;
        Some((usual, has_dropped.then(|| format!("{} is {now:.0}%, where it is usually {before:.0}%.", self.name))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drop_is_both_large_and_beyond_the_noise() {
        let drops = |value, cases, earlier: [f64; 2]| {
            let earlier = earlier.into_iter().cycle().map(|value| Share { value, cases: 200 });
            SIGNALS[0].judge(Share { value, cases }, earlier).unwrap().1
        };
        assert_eq!(drops(0.08, 200, [0.7, 0.72]).unwrap(), "Recall@10 is 8%, where it is usually 71%.");
        // These are a small fall, a small sample, and a fall that is usual here.
        assert_eq!(
            [drops(0.6, 9000, [0.7, 0.72]), drops(0.3, 6, [0.7, 0.72]), drops(0.3, 200, [0.4, 0.9])],
            [const { None }; 3]
        );
    }
}
