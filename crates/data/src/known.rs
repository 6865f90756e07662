//! What an append asks of the dataset that it adds to, which may be in memory or on disk.

use std::{borrow::Cow, collections::BTreeMap};

use anyhow::Result;
use cross_graph::{Clock, Columns, Event, Graph, NO_TEXT, Time, pack};
use rustc_hash::FxHashMap;

use crate::{
    dataset::Dataset,
    ids::{self, End},
    keys::Keys,
    labels::{self, LabelOf},
    mapping::Mapping,
};

/// The facts about a dataset that cost nothing to know.
pub(crate) struct Outline<'a> {
    pub name: &'a str,
    pub clock: &'a Clock,
    pub two_kinds: bool,
    pub mapping: Option<&'a Mapping>,
    pub label_of: Option<LabelOf>,
    pub columns: &'a Columns,
    /// The number of its types.
    pub types: usize,
    /// Whether it is a benchmark with negatives or features of its own.
    pub is_closed: bool,
    pub events: usize,
    /// The times of its first and last event.
    pub span: Option<[Time; 2]>,
}

impl Outline<'_> {
    /// Whether its events have no times.
    pub fn is_timeless(&self) -> bool {
        self.mapping.map_or(self.span.is_some_and(|[first, last]| first == last), |mapping| mapping.timeless)
    }
}

/// The ends of events at which a node has been, as a bit for each.
pub(crate) type Ends = u8;

pub(crate) const BOTH_ENDS: Ends = 3;

pub(crate) fn bit(end: End) -> Ends {
    1 << end as u8
}

/// The [`Ends`] of each of `nodes` nodes.
pub(crate) fn ends_by_node(events: &[Event], nodes: usize) -> Vec<Ends> {
    let mut ends = vec![0; nodes];
    for event in events {
        ends[event.source as usize] |= bit(End::Source);
        ends[event.destination as usize] |= bit(End::Destination);
    }
    ends
}

/// A node's birth, its texts and its values.
#[derive(Default)]
pub(crate) struct Biography {
    pub birth: Option<Time>,
    /// By the time from which each counts. `None` is the beginning.
    pub texts: BTreeMap<Option<Time>, String>,
    /// Each packed, by its column and the time from which it counts.
    pub values: BTreeMap<(usize, Option<Time>), String>,
}

impl Biography {
    pub fn value_at(&self, column: usize, time: Option<Time>) -> Option<&str> {
        self.values.range((column, None)..=(column, time)).next_back().map(|(_, value)| value.as_str())
    }

    pub fn text_at(&self, time: Option<Time>) -> Option<&str> {
        self.texts.range(..=time).next_back().map(|(_, text)| text.as_str())
    }
}

/// An event between one of the pairs that were asked about.
pub(crate) struct KnownEvent {
    /// The pair's index.
    pub pair: usize,
    pub text: String,
    pub label: Option<String>,
    /// Its packed row.
    pub row: String,
    /// It is empty if the event has none.
    pub key: String,
}

/// All that an event says, whatever the numbering of its dataset.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Content<'a> {
    pub time: Time,
    pub ends: [Cow<'a, str>; 2],
    pub text: Cow<'a, str>,
    pub label: Option<Cow<'a, str>>,
    pub row: Cow<'a, str>,
}

impl Dataset {
    /// The content of the event at this index.
    pub(crate) fn content(&self, index: usize) -> Content<'_> {
        let (graph, event) = (&self.graph, &self.graph.events()[index]);
        Content {
            time: event.time,
            ends: [event.source, event.destination].map(|node| graph.nodes().name(node).into()),
            text: ids::normalized(graph.texts().get(event.text)),
            label: labels::name_of(self.labels.as_ref(), event).map(Cow::from),
            row: graph.row(index).into(),
        }
    }
}

/// A dataset that can answer questions about single nodes, times and keys.
pub(crate) trait Known {
    fn outline(&self) -> Outline<'_>;

    fn has_node(&self, name: &str) -> Result<bool>;

    fn has_type(&self, name: &str) -> bool;

    fn ends(&self, name: &str) -> Result<Ends>;

    fn biography(&self, name: &str) -> Result<Biography>;

    /// The events at `time` between these distinct pairs of a source and a destination.
    fn events_at(&self, time: Time, pairs: &[[&str; 2]]) -> Result<Vec<KnownEvent>>;

    /// The events that have each of these keys, by the key's number.
    fn events_of_keys(&self, keys: &Keys) -> Result<Vec<Vec<Content<'_>>>>;

    /// A graph with at least its [fringe](Graph::fringe), and so with the same strays.
    fn fringe(&self) -> Result<Graph>;

    /// The time from which a node's text without one of its own counts.
    fn next_text_time(&self) -> Result<Option<Time>> {
        Ok(self.fringe()?.last_regular_time().filter(|_| !self.outline().is_timeless()).map(Time::next))
    }

    /// Whether a user's id means a node, at either end.
    fn has_id(&self, id: &str) -> bool {
        let has = |name: &str| self.has_node(name).unwrap_or(false);
        match self.outline().two_kinds {
            true => End::BOTH.iter().any(|end| has(&[end.prefix(), id].concat())),
            false => has(id),
        }
    }
}

impl Known for Dataset {
    fn outline(&self) -> Outline<'_> {
        let events = self.graph.events();
        Outline {
            name: &self.name,
            clock: self.graph.clock(),
            two_kinds: self.two_kinds,
            mapping: self.mapping.as_ref(),
            label_of: self.labels.as_ref().map(|labels| labels.of),
            columns: self.graph.schema().columns(),
            types: self.graph.schema().type_count(),
            is_closed: self.negatives.is_some() || !self.unscored.is_empty() || self.graph.features().width() > 0,
            events: events.len(),
            span: events.first().zip(events.last()).map(|(first, last)| [first.time, last.time]),
        }
    }

    fn has_node(&self, name: &str) -> Result<bool> {
        Ok(self.graph.nodes().find(name).is_some())
    }

    fn has_type(&self, name: &str) -> bool {
        self.graph.schema().find_type(name).is_some()
    }

    fn ends(&self, name: &str) -> Result<Ends> {
        let Some(node) = self.graph.nodes().find(name) else { return Ok(0) };
        let history = self.graph.through(Time::MAX).history(node);
        let is_source = history.iter().any(|link| link.outgoing());
        let is_destination = history.iter().any(|link| !link.outgoing() || link.partner() == node);
        Ok(u8::from(is_source) * bit(End::Source) + u8::from(is_destination) * bit(End::Destination))
    }

    fn biography(&self, name: &str) -> Result<Biography> {
        let nodes = self.graph.nodes();
        let Some(node) = nodes.find(name) else { return Ok(Biography::default()) };
        let timeline = nodes.timeline(node);
        let undated = Some((None, nodes.parts().1[node as usize])).filter(|&(_, text)| text != NO_TEXT);
        let dated = timeline.into_iter().flat_map(|timeline| &timeline.texts).map(|&(time, text)| (Some(time), text));
        let texts =
            undated.into_iter().chain(dated).map(|(time, text)| (time, self.graph.texts().get(text).to_owned()));
        let values = nodes.values(node).map(|(column, from, value)| ((column, from), pack([value]))).collect();
        Ok(Biography { birth: timeline.and_then(|timeline| timeline.birth), texts: texts.collect(), values })
    }

    fn events_at(&self, time: Time, pairs: &[[&str; 2]]) -> Result<Vec<KnownEvent>> {
        let graph = &self.graph;
        let numbered = |(pair, [source, destination]): (usize, &[&str; 2])| {
            Some(([graph.nodes().find(source)?, graph.nodes().find(destination)?], pair))
        };
        let wanted: FxHashMap<_, _> = pairs.iter().enumerate().filter_map(numbered).collect();
        let known = |index: usize| {
            let event = &graph.events()[index];
            Some(KnownEvent {
                pair: *wanted.get(&[event.source, event.destination])?,
                text: graph.texts().get(event.text).to_owned(),
                label: labels::name_of(self.labels.as_ref(), event).map(str::to_owned),
                row: graph.row(index).to_owned(),
                key: self.keys.get(index).to_owned(),
            })
        };
        Ok((graph.count_before(time)..graph.count_through(time)).filter_map(known).collect())
    }

    fn events_of_keys(&self, keys: &Keys) -> Result<Vec<Vec<Content<'_>>>> {
        let names = keys.names.texts();
        let own = |(number, key)| Some((self.keys.names.find(key)?, number));
        let wanted: FxHashMap<_, usize> = names.iter().enumerate().skip(1).filter_map(own).collect();
        let mut found = vec![Vec::new(); names.len()];
        for (event, key) in self.keys.of.iter().enumerate().take_while(|_| !wanted.is_empty()) {
            wanted.get(key).into_iter().for_each(|&number| found[number].push(self.content(event)));
        }
        Ok(found)
    }

    fn fringe(&self) -> Result<Graph> {
        Ok(self.graph.clone())
    }
}
