//! An epoch of a model that only weighs features. They cost more than the network, so each is learned from several times.

use anyhow::{Result, ensure};
use cross_common::Progress;
use cross_eval::sample;
use cross_graph::Random;
use cross_models::FeatureModel;
use cross_nn::{Adam, Pass};
use cross_ranker::{List, Schedule};
use rayon::prelude::*;

use super::{epoch::EpochRunner, objective::Draws};

/// An epoch's events are drawn from this last share of the training period, which is the most like what follows it.
const LATE: f64 = 0.25;

/// One event's candidates.
struct EventList {
    rows: Vec<f32>,
    draws: Draws,
}

impl List for EventList {
    fn draw(&self, _: &mut Random) -> (&[f32], Vec<f32>, impl Fn(&mut [f32]) -> f32) {
        (&[], self.rows.clone(), |logits| self.draws.loss(logits, 1.0))
    }
}

/// Works out the features of a sample of late events, goes over them `train.passes` times, and returns the last mean loss.
pub(super) fn epoch(
    runner: &EpochRunner,
    model: &dyn FeatureModel,
    adam: &mut Adam,
    seed: u64,
    progress: &dyn Progress,
) -> Result<f64> {
    let EpochRunner { settings, device, events, .. } = *runner;
    let (count, scorer) = (runner.events_per_epoch(), runner.scorer(0));
    let late = events - count.max((LATE * events as f64) as usize)..events;
    let list = |index: usize| {
        let (query, draws) = Draws::of(runner.pool, runner.asking, &scorer, settings, seed, index);
        progress.advance(1);
        EventList { rows: model.features(&scorer.batch(Pass::inference(device), &[query])), draws }
    };
    let lists: Vec<_> = sample(late, count, &mut Random::new(seed)).into_par_iter().map(list).collect();
    let schedule = Schedule {
        seed: settings.seed,
        passes: settings.passes_over(count),
        batch: settings.batch,
        learning_rate: settings.learning_rate as f32,
        weight_decay: settings.weight_decay as f32,
        averaging: settings.averaging as f32,
    };
    let lists = Vec::from_iter(&lists);
    let loss =
        (1..=schedule.passes).try_fold(0.0, |_, pass| schedule.pass(pass, model.network(), device, adam, &lists))?;
    ensure!(loss.is_finite(), "the loss is no longer a number: lower train.learning_rate");
    Ok(loss)
}
