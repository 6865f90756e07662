//! Forecasts as they would have been made at cuts that the forecaster has not seen, beside what then happened.

use anyhow::Result;
use cross_common::{Progress, ensure_argument};
use cross_data::{Dataset, format_time};
use cross_eval::sample;
use cross_graph::{Graph, Random, Time};
use cross_ranker::{Context, Forecast, Forecaster, Outcome, Population};

/// Unless a limit is given, the cuts share this many forecasts, though none gets fewer than the second number.
const FORECASTS: [usize; 2] = [200_000, 2000];
/// The most cuts of one backtest.
const MOST_CUTS: usize = 2000;

/// The forecasts of one cut.
#[derive(Clone, Debug)]
pub(super) struct Trial {
    pub cut: Time,
    pub forecasts: Vec<Forecast>,
    pub outcomes: Vec<Outcome>,
}

pub(super) struct Trials {
    pub each: Vec<Trial>,
}

impl Trials {
    /// Cuts `every` so long from the end of validation on, as long as a whole horizon of data follows. Each cut has
    /// all its listed nodes, or `most` that are drawn by lot.
    pub fn new(
        forecaster: &Forecaster,
        dataset: &Dataset,
        graph: &Graph,
        context: Context,
        every: Time,
        most: Option<usize>,
        progress: &dyn Progress,
    ) -> Result<Trials> {
        let (Forecaster { periods, question, .. }, end) = (forecaster, forecaster.periods.end_of(graph));
        let cuts = Vec::from_iter(periods.cuts_between(periods.validation, end, every).take(MOST_CUTS + 1));
        ensure_argument!(
            !cuts.is_empty(),
            "the run has seen {} up to {}, and no whole horizon of events follows to test it on: append later ones",
            dataset.name,
            format_time(periods.validation, graph.clock())
        );
        ensure_argument!(cuts.len() <= MOST_CUTS, "that is more than {MOST_CUTS} cuts: choose a longer `every`");
        let (outlook, population) = (
            question.outlook(graph.before(end))?.uncapped(),
            Population::new(dataset, graph.before(end), question.end),
        );
        let most = most.unwrap_or((FORECASTS[0] / cuts.len()).max(FORECASTS[1]));
        progress.start("Testing", cuts.len() as u64);
        let trial = |cut: Time| {
            let listed = population.listed(cut);
            let nodes = Vec::from_iter(
                sample(0..listed.len(), most, &mut Random::new(cut.seed())).iter().map(|&at| listed[at]),
            );
            let forecasts = forecaster.forecast(graph.before(cut), context, &nodes)?;
            let outcomes = outlook.outcomes(graph.before(question.after(cut)), cut);
            progress.advance(1);
            Ok(Trial {
                cut,
                forecasts,
                outcomes: nodes.iter().map(|node| outcomes.get(node).copied().unwrap_or_default()).collect(),
            })
        };
        let mut each = cuts.into_iter().map(trial).collect::<Result<Vec<_>>>()?;
        each.retain(|trial| !trial.forecasts.is_empty());
        ensure_argument!(
            !each.is_empty(),
            "{} has no {} before any cut of the test",
            dataset.name,
            question.end.name()
        );
        Ok(Trials { each })
    }

    /// Every forecast with its outcome.
    pub fn pooled(&self) -> impl Iterator<Item = (&Forecast, &Outcome)> + Clone {
        self.each.iter().flat_map(|trial| trial.forecasts.iter().zip(&trial.outcomes))
    }
}

impl Trial {
    /// Each node's score under a method, and whether it was active.
    pub fn cases(&self, score: impl Fn(&Forecast) -> f32) -> Vec<(f32, bool)> {
        self.forecasts.iter().zip(&self.outcomes).map(|(own, outcome)| (score(own), outcome.count > 0)).collect()
    }
}
