//! How much of the past reaches a query during a test.

use cross_graph::{Graph, Time};

use crate::Periods;

#[derive(Clone, Copy, Debug, Default)]
pub enum Horizon {
    /// All of it.
    #[default]
    Open,
    /// Nothing after this time.
    Frozen(Time),
    /// Whole batches of events, counted from the start of the query's period.
    Batched(usize, Periods),
}

impl Horizon {
    /// The first time that a query at `time` does not see.
    pub(crate) fn at(self, graph: &Graph, time: Time) -> Time {
        match self {
            Horizon::Open => time,
            Horizon::Frozen(last) => time.min(last.next()),
            Horizon::Batched(batch, Periods { training_end, validation_end }) => {
                let ended = [validation_end, training_end].into_iter().find(|&end| end < time);
                let (start, earlier) = (ended.map_or(0, |end| graph.count_through(end)), graph.count_before(time));
                graph.events()[..earlier]
                    .get(start + (earlier - start) / batch * batch)
                    .map_or(time, |event| event.time)
            }
        }
    }
}
