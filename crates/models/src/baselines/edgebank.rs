//! EdgeBank: Poursafaei et al., *Towards Better Evaluation for Dynamic Link Prediction* (2022).

use cross_graph::{NodeId, Past, Time};
use cross_nn::{Matrix, Pass, Result};
use rustc_hash::FxHashMap;

use crate::{Bank, Batch, Inputs, Model, Query, State, Stateful};

/// The share of the past events that lie before the window.
const BEFORE_WINDOW: f64 = 0.85;

/// A model that scores 1 for a pair that it remembers, and 0 for any other.
pub struct EdgeBank(pub Bank);

/// The statistics of all pairs, which the interval and the threshold need.
#[derive(Clone, Default)]
struct Tally {
    /// Each pair's number of events, its first time, and its mean gap.
    pairs: FxHashMap<(NodeId, NodeId), (u32, Time, f64)>,
    sum_of_gaps: f64,
}

impl EdgeBank {
    fn holds(&self, batch: &Batch, &Query { past, source, relation, .. }: &Query, candidate: NodeId) -> Result<bool> {
        let Some(&link) = past.between(source, candidate).iter().rfind(|&&link| relation.is_along(link)) else {
            return Ok(false);
        };
        let events = past.events();
        if events.is_empty() {
            return Ok(true);
        }
        let latest = past.event(link).time;
        let tally = || batch.state::<Tally>();
        Ok(match self.0 {
            Bank::Unlimited => true,
            Bank::Proportion => latest >= events[(BEFORE_WINDOW * (events.len() - 1) as f64).ceil() as usize].time,
            Bank::Interval => {
                events[events.len() - 1].time.since(latest) <= tally()?.sum_of_gaps / tally()?.pairs.len() as f64
            }
            Bank::Threshold => {
                let pairs = &tally()?.pairs;
                pairs
                    .get(&if relation.backward { (candidate, source) } else { (source, candidate) })
                    .is_some_and(|pair| pair.0 as usize * pairs.len() >= events.len())
            }
        })
    }
}

impl Model for EdgeBank {
    fn score(&self, batch: &Batch) -> Result<Matrix> {
        let held = batch.pairs().map(|(query, candidate)| self.holds(batch, query, candidate).map(f32::from));
        batch.pass.constant(held.collect::<Result<_>>()?, batch.pairs().count(), 1)
    }

    fn counts_exactly(&self) -> bool {
        true
    }

    fn stateful(&self) -> Option<&dyn Stateful> {
        matches!(self.0, Bank::Interval | Bank::Threshold).then_some(self)
    }
}

impl Stateful for EdgeBank {
    fn commit_every(&self) -> usize {
        1
    }

    fn start(&self) -> State {
        State::new(Tally::default())
    }

    fn commit(&self, state: &mut State, _: &Pass, _: Inputs, past: Past, first: usize) -> Result<()> {
        let tally: &mut Tally = state.get_mut()?;
        for event in &past.events()[first..] {
            let (count, start, gap) =
                tally.pairs.entry((event.source, event.destination)).or_insert((0, event.time, 0.0));
            let new_gap = event.time.since(*start) / f64::from(*count).max(1.0);
            tally.sum_of_gaps += new_gap - std::mem::replace(gap, new_gap);
            *count += 1;
        }
        Ok(())
    }
}
