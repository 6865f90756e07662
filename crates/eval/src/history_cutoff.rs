//! How much of the past reaches a query during a test.

use cross_data::Split;
use cross_graph::{Graph, Time};

/// How much of the past reaches a query during a test.
#[derive(Clone, Copy, Debug, Default)]
pub enum HistoryCutoff {
    /// All events before the query.
    #[default]
    Open,
    /// Nothing after this time.
    Frozen(Time),
    /// Whole batches of events, counted from the start of the query's period.
    Batched(usize, Split),
}

impl HistoryCutoff {
    /// The first time that a query at `time` does not see.
    pub fn at(self, graph: &Graph, time: Time) -> Time {
        match self {
            HistoryCutoff::Open => time,
            HistoryCutoff::Frozen(last) => time.min(last.next()),
            HistoryCutoff::Batched(batch, Split { training_end, validation_end }) => {
                let ended = [validation_end, training_end].into_iter().find(|&end| end < time);
                let (start, earlier) = (ended.map_or(0, |end| graph.count_through(end)), graph.count_before(time));
                graph.events()[..earlier]
                    .get(start + (earlier - start) / batch * batch)
                    .map_or(time, |event| event.time)
            }
        }
    }
}
