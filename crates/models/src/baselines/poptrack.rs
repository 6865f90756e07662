//! PopTrack: Daniluk and Dąbrowski, *Temporal Graph Models Fail to Capture Global Temporal Dynamics* (2023).
//!
//! The score is the logarithm of the decayed count, which would itself underflow into ties.

use cross_graph::{NodeId, Past};
use cross_nn::{Init, Matrix, Pass, Result, Scope, Weight};
use rustc_hash::FxHashMap;

use crate::{Batch, Inputs, Model, ModelConfig, State, Stateful};

/// The decays that validation chooses from.
const DECAYS: &[f32] = &[0.36, 0.6, 0.8, 0.9, 0.94, 0.97, 0.99, 0.997, 0.999];

/// A model that scores a destination by its decayed number of events.
pub struct PopTrack {
    decay: Weight,
    given: Option<f32>,
    commit_every: usize,
}

#[derive(Clone, Default)]
struct Popularity {
    /// Each destination's count, as of the commit that last added to it.
    counts: FxHashMap<NodeId, (f64, u32)>,
    commits: u32,
}

impl PopTrack {
    pub fn new(scope: &Scope, config: &ModelConfig) -> Result<PopTrack> {
        let given = config.decay.map(|decay| decay as f32);
        let decay = scope.at("untrained").weight("decay", (1, 1), Init::Constant(given.unwrap_or(DECAYS[0])))?;
        Ok(PopTrack { decay, given, commit_every: config.commit_every })
    }

    fn log_decay(&self) -> Result<f64> {
        Ok(f64::from(self.decay.to_vec()?[0]).ln())
    }
}

impl Model for PopTrack {
    fn score(&self, batch: &Batch) -> Result<Matrix> {
        let Popularity { counts, commits } = batch.state()?;
        let log_decay = self.log_decay()?;
        let scores = batch.pairs().map(|(_, candidate)| {
            // Less than any real count, and older.
            let (count, commit) = counts.get(&candidate).copied().unwrap_or((0.5, 0));
            (count.ln() + log_decay * f64::from(commits - commit)) as f32
        });
        batch.pass.constant(scores.collect(), batch.pairs().count(), 1)
    }

    fn choices(&self) -> Option<(&Weight, &[f32])> {
        Some((&self.decay, self.given.as_ref().map_or(DECAYS, std::slice::from_ref)))
    }

    fn stateful(&self) -> Option<&dyn Stateful> {
        Some(self)
    }
}

impl Stateful for PopTrack {
    fn commit_every(&self) -> usize {
        self.commit_every
    }

    fn start(&self) -> State {
        State::new(Popularity::default())
    }

    fn commit(&self, state: &mut State, _: &Pass, _: Inputs, past: Past, first: usize) -> Result<()> {
        let Popularity { counts, commits } = state.get_mut()?;
        let log_decay = self.log_decay()?;
        for event in &past.events()[first..] {
            let (count, commit) = counts.entry(event.destination).or_default();
            (*count, *commit) = (*count * (log_decay * f64::from(*commits - *commit)).exp() + 1.0, *commits);
        }
        *commits += 1;
        Ok(())
    }
}
