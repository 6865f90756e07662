//! How good some forecasts were, beside the plain rules.

use std::collections::BTreeMap;

use cross_data::format_time;
use cross_eval::{
    CalibrationBin, auc_terms, calibration_bins, calibration_error, clustered_mean, gains, has_both_outcomes,
};
use cross_graph::NodeId;
use cross_ranker::{Amount, Forecast, Forecaster, Outcome, Rule, Validation};
use serde::{Deserialize, Serialize};

use super::trials::Trials;

pub(super) const MODEL: &str = "model";
/// The rules' names as keys, in the order of [`Rule::ALL`].
const RULES: [&str; 3] = ["recency", "decayed_activity", "last_period"];
/// The points of a gains curve after its first.
const GAINS_STEPS: usize = 20;
/// An interval is judged on the nodes with at least this chance of an event. For the others, 0 alone holds over 80%.
const OPEN: f32 = 0.2;

/// The figures of a forecaster's test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForecastMetrics {
    /// What was forecast, in words.
    pub question: String,
    /// The number of forecasts, over all snapshots.
    pub examples: usize,
    /// The share of them whose node had an event.
    pub active: f64,
    /// The forecaster's figures.
    #[serde(flatten)]
    pub model: MethodMetrics,
    /// Those of each plain rule.
    pub baselines: BTreeMap<String, MethodMetrics>,
    /// What validation chose.
    pub validation: Validation,
    /// The figures of each cut.
    pub snapshots: Vec<SnapshotMetrics>,
    /// The probabilities in ten bins, beside what came true.
    pub calibration: Vec<CalibrationBin>,
    /// For each method, the share of the active nodes that are among its first 0%, 5%, 10% and so on.
    pub gains: BTreeMap<String, Vec<f64>>,
}

/// How one method fared. Intervals are of 95%, and clustered by node.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MethodMetrics {
    /// The mean AUC of the snapshots, weighted by their sizes; `None` if in each all nodes fared alike.
    pub auc: Option<f64>,
    /// Its interval.
    pub auc_interval: Option<[f64; 2]>,
    /// For a rule, the forecaster's AUC less its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_lead: Option<f64>,
    /// That lead's interval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_lead_interval: Option<[f64; 2]>,
    /// The expected calibration error, pooled over the snapshots, for a method that gives probabilities.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ece: Option<f64>,
    /// The errors of the counts, for a method that gives them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<AmountMetrics>,
    /// The errors of the sums.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sum: Option<AmountMetrics>,
}

/// How near expected amounts were.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct AmountMetrics {
    /// The root of the mean squared error.
    pub rmse: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// The share of the outcomes that their 80% intervals held, among the nodes with a chance of at least 20%.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<f64>,
}

/// The figures of one cut.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SnapshotMetrics {
    /// The cut.
    pub time: String,
    /// The time at which its window has ended.
    pub until: String,
    /// The number of its nodes.
    pub nodes: usize,
    /// The number of them that had an event.
    pub active: usize,
    /// The number that the probabilities expected.
    pub expected: f64,
    /// Each method's AUC, unless all nodes fared alike.
    pub auc: BTreeMap<String, f64>,
}

fn mean(values: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let count = values.clone().count();
    (count > 0).then(|| values.sum::<f64>() / count as f64)
}

impl AmountMetrics {
    fn new(errors: impl Iterator<Item = f64> + Clone, coverage: Option<f64>) -> AmountMetrics {
        let squares = mean(errors.clone().map(|error| error * error)).unwrap_or_default();
        AmountMetrics { rmse: squares.sqrt(), mae: mean(errors.map(f64::abs)).unwrap_or_default(), coverage }
    }
}

/// The [terms](auc_terms) of a method's AUC, for each trial.
pub(super) struct Terms(Vec<Vec<f64>>);

impl Terms {
    pub fn new(trials: &Trials, score: impl Fn(&Forecast) -> f32) -> Terms {
        Terms(trials.each.iter().map(|trial| auc_terms(&trial.cases(&score))).collect())
    }

    /// The AUC and its interval, or with the terms of another method on the same nodes the lead over that.
    pub fn estimate(&self, trials: &Trials, other: Option<&Terms>) -> (Option<f64>, Option<[f64; 2]>) {
        let terms = self.0.iter().zip(&trials.each).enumerate().flat_map(|(index, (terms, trial))| {
            let less = move |case: usize| other.map_or(0.0, |other| other.0[index][case]);
            terms
                .iter()
                .enumerate()
                .map(move |(case, term)| -> (NodeId, f64) { (trial.forecasts[case].node, term - less(case)) })
        });
        let (mean, interval) = clustered_mean(terms);
        (
            Some(mean).filter(|mean| mean.is_finite()),
            interval.filter(|_| has_both_outcomes(trials.pooled().map(|own| own.1.count > 0))),
        )
    }
}

impl ForecastMetrics {
    pub(super) fn new(forecaster: &Forecaster, trials: &Trials) -> ForecastMetrics {
        let question = &forecaster.question;
        let score = |rule: Option<Rule>| {
            move |own: &Forecast| rule.map_or(own.probability, |rule| own.plain.scores[rule as usize])
        };
        let methods = Vec::from_iter([(MODEL, None)].into_iter().chain(RULES.into_iter().zip(Rule::ALL.map(Some))));
        let terms = Vec::from_iter(methods.iter().map(|&(_, rule)| Terms::new(trials, score(rule))));
        let calibration = calibration_bins(trials.pooled().map(|(own, outcome)| (own.probability, outcome.count > 0)));

        let amount = |which: usize, rule: Option<Rule>| {
            let truth = move |outcome: &Outcome| [outcome.count.into(), outcome.sum()][which];
            let own = move |own: &Forecast| -> Amount { [own.count, own.sum][which] };
            let expected =
                |forecast: &Forecast| rule.map_or(own(forecast).expected, |_| forecast.plain.last_period[which]);
            let open = trials.pooled().filter(|(forecast, _)| rule.is_none() && forecast.probability >= OPEN);
            let holds = open.map(|(forecast, outcome)| {
                f64::from((own(forecast).low..=own(forecast).high).contains(&(truth(outcome) as f32)))
            });
            let errors = trials.pooled().map(|(forecast, outcome)| f64::from(expected(forecast)) - truth(outcome));
            let is_given = rule.is_none_or(|rule| rule == Rule::LastPeriod) && (which == 0 || question.sum.is_some());
            is_given.then(|| AmountMetrics::new(errors, mean(holds)))
        };
        let measure = |(&(name, rule), own): (&(&str, Option<Rule>), &Terms)| {
            let (auc, auc_interval) = own.estimate(trials, None);
            let (model_lead, model_lead_interval) =
                rule.map(|_| terms[0].estimate(trials, Some(own))).unwrap_or_default();
            let (ece, [count, sum]) =
                (rule.is_none().then(|| calibration_error(&calibration)), [0, 1].map(|which| amount(which, rule)));
            (name.to_owned(), MethodMetrics { auc, auc_interval, model_lead, model_lead_interval, ece, count, sum })
        };
        let mut baselines = BTreeMap::from_iter(methods.iter().zip(&terms).map(measure));

        let snapshots = Vec::from_iter(trials.each.iter().enumerate().map(|(index, trial)| {
            SnapshotMetrics {
                time: format_time(trial.cut, &question.clock),
                until: format_time(question.after(trial.cut), &question.clock),
                nodes: trial.forecasts.len(),
                active: trial.outcomes.iter().filter(|own| own.count > 0).count(),
                expected: trial.forecasts.iter().map(|own| f64::from(own.probability)).sum(),
                auc: (methods.iter().zip(&terms))
                    .filter_map(|(&(name, _), own)| Some((name.to_owned(), mean(own.0[index].iter().copied())?)))
                    .collect(),
            }
        }));
        let [examples, active] = snapshots.iter().fold([0, 0], |sums, own| [sums[0] + own.nodes, sums[1] + own.active]);
        let curve = |&(name, rule): &(&str, Option<Rule>)| {
            let each = Vec::from_iter(trials.each.iter().map(|trial| gains(&trial.cases(score(rule)), GAINS_STEPS)));
            let share = |step: usize| each.iter().map(|found| found[step]).sum::<f64>() / active.max(1) as f64;
            (name.to_owned(), (0..=GAINS_STEPS).map(share).collect())
        };
        ForecastMetrics {
            question: question.to_string(),
            examples,
            active: active as f64 / examples as f64,
            model: baselines.remove(MODEL).unwrap_or_default(),
            baselines,
            validation: forecaster.validation.clone(),
            snapshots,
            calibration,
            gains: methods.iter().map(curve).collect(),
        }
    }
}
