//! How much of the past reaches a query during a test.

use cross_data::Split;
use cross_graph::{Event, Graph, NodeId, Past, Time};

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
    /// All of the source's own earlier events, and those of others only up to a cut.
    Own {
        /// Where the others' events end.
        cuts: Cuts,
        /// Whether no source is ever a candidate, so that a candidate looks the same to every query of one time.
        two_kinds: bool,
    },
}

/// Where the events of others end, under [`HistoryCutoff::Own`].
#[derive(Clone, Copy, Debug)]
pub enum Cuts {
    /// At the start of the query's period. Training is cut into blocks of the validation period's size, to be like it.
    Periods(Split),
    /// A step before the query, in a graph [by position](Graph::by_position).
    StepBefore,
}

impl HistoryCutoff {
    /// The first time that a query at `time` does not see, apart from any events of its own source.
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
            HistoryCutoff::Own { cuts: Cuts::StepBefore, .. } => time.shifted(-1.0),
            HistoryCutoff::Own { cuts: Cuts::Periods(split), .. } => {
                if let Some(end) = [split.validation_end, split.training_end].into_iter().find(|&end| end < time) {
                    return end.next();
                }
                let validation = split.validation(graph);
                // A refit holds nothing out, and gets blocks of about the same size.
                let block = if validation.is_empty() { validation.start.div_ceil(10) } else { validation.len() };
                let blocks = (validation.start - graph.count_before(time)) / block + 1;
                let last = validation.start.checked_sub(blocks * block);
                last.map_or(graph.events()[0].time, |last| graph.events()[last].time.next())
            }
        }
    }

    /// The view of a source's query at `time`.
    pub fn past(self, graph: &Graph, source: NodeId, time: Time) -> Past<'_> {
        let past = graph.lagging(time, self.at(graph, time));
        if self.is_private() { past.with_own_events(source) } else { past }
    }

    /// Whether two queries of one time may see different events.
    pub fn is_private(self) -> bool {
        matches!(self, HistoryCutoff::Own { .. })
    }

    /// Whether they may even see a candidate differently.
    pub fn has_private_candidates(self) -> bool {
        matches!(self, HistoryCutoff::Own { two_kinds: false, .. })
    }

    /// The time of an event's query. Where the others' events end with a period, the model is not told the event's own
    /// time: it is asked as soon as all that it may see has happened.
    pub(crate) fn asked_at(self, graph: &Graph, event: &Event) -> Time {
        let HistoryCutoff::Own { cuts: Cuts::Periods(_), .. } = self else { return event.time };
        let past = graph.before(event.time);
        let own = past.history(event.source).last().map_or(Time::MIN, |&link| past.event(link).time.next());
        self.at(graph, event.time).max(own)
    }
}
