//! Names a dataset's stray events to the user.

use cross_common::quote;
use cross_graph::{Event, Graph};

use crate::{dataset::Dataset, ids, store, time::format_time};

/// A note for each end of a graph that has [strays](Graph::regular). `imported` is its name, if it can be changed.
pub(crate) fn notes(graph: &Graph, two_kinds: bool, imported: Option<&str>) -> Vec<String> {
    let (events, regular) = (graph.events(), graph.regular());
    let time = |event: &Event| format_time(event.time, graph.clock());
    let note = |strays: &[Event], side: &str, option: &str, bound: usize| {
        let event = strays.first()?;
        let [source, destination] = [event.source, event.destination]
            .map(|node| graph.nodes().name(node))
            .map(|name| quote(if two_kinds { ids::without_prefix(name) } else { name }));
        let more = match strays.chunk_by(|a, b| a.time == b.time).count() - 1 {
            0 => String::new(),
            1 => ", as does 1 more time".to_owned(),
            more => format!(", as do {more} more times"),
        };
        let bound = time(&events[bound]);
        let between = if bound.starts_with('-') { '=' } else { ' ' };
        let remedy = imported.map_or("correct it in the file".to_owned(), |name| {
            format!("take it out with `cross data delete {name} {option}{between}{bound}`")
        });
        Some(format!(
            "A stray time: the event from {source} to {destination} at {} lies far {side} the rest{more}. It moves \
             neither the present nor a split. If it is a mistake, {remedy}",
            time(event)
        ))
    };
    let early = note(&events[..regular.start], "before", "--until", regular.start);
    early.into_iter().chain(note(&events[regular.end..], "after", "--since", regular.end)).collect()
}

impl Dataset {
    /// Sentences that name its [stray](Graph::regular) events, if it has any, and say how to take them out.
    pub fn stray_notes(&self) -> Vec<String> {
        notes(&self.graph, self.two_kinds, store::is_stored(self.reference.as_ref()).then_some(&self.name))
    }
}
