//! The classes of events and of nodes.

use std::collections::{BTreeMap, HashMap};

use cross_graph::{Event, NO_LABEL, Time};
use serde::{Deserialize, Serialize};

use crate::ids;

/// The classes that events are labelled with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Labels {
    /// What the labels describe.
    pub of: LabelOf,
    /// The labels as written. An event's `label` is an index into this list, which is sorted when a dataset is opened.
    pub names: Vec<String>,
}

/// Classes that hold at all times. Nodes go by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeLabels {
    /// One or more classes for each node that has any.
    pub of: BTreeMap<String, Vec<String>>,
    /// The dataset's own training nodes and test nodes.
    pub split: Option<(Vec<String>, Vec<String>)>,
}

/// What an event's label describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LabelOf {
    /// The event itself.
    Edge,
    /// Its source, at that time.
    Source,
    /// Its destination, at that time.
    Destination,
}

/// The label of an event as written, if it has one.
pub(crate) fn name_of<'a>(labels: Option<&'a Labels>, event: &Event) -> Option<&'a str> {
    labels?.names.get(event.label as usize).map(String::as_str)
}

/// What labels are sorted by: numbers go by value.
pub(crate) fn sort_key(name: &str) -> (Option<Time>, &str) {
    (name.parse().ok(), name)
}

/// Drops the labels that no event has and sorts the others, so that their numbers do not follow the order of rows.
pub(crate) fn sorted(labels: Labels, events: &mut [Event]) -> Option<Labels> {
    let mut is_used = vec![false; labels.names.len()];
    events.iter().filter(|event| event.label != NO_LABEL).for_each(|event| is_used[event.label as usize] = true);
    let mut used: Vec<usize> = (0..is_used.len()).filter(|&old| is_used[old]).collect();
    used.sort_by_cached_key(|&old| sort_key(&labels.names[old]));
    let mut numbers = vec![NO_LABEL; is_used.len()];
    (0..).zip(&used).for_each(|(new, &old)| numbers[old] = new);
    for event in events.iter_mut().filter(|event| event.label != NO_LABEL) {
        event.label = numbers[event.label as usize];
    }
    let names: Vec<String> = used.into_iter().map(|old| labels.names[old].clone()).collect();
    (!names.is_empty()).then_some(Labels { of: labels.of, names })
}

/// The number that each of the `new` labels has among `labels`, to whose end the unknown ones are added.
pub(crate) fn add(labels: &mut Option<Labels>, new: Option<&Labels>) -> Vec<i32> {
    let Some(new) = new else { return Vec::new() };
    let names = &mut labels.get_or_insert(Labels { of: new.of, names: Vec::new() }).names;
    let known: HashMap<String, i32> = names.iter().cloned().zip(0..).collect();
    let number = |name: &String| {
        known.get(name).copied().unwrap_or_else(|| {
            names.push(name.clone());
            names.len() as i32 - 1
        })
    };
    new.names.iter().map(number).collect()
}

/// Numbers labels as they are met.
#[derive(Default)]
pub(crate) struct LabelNumbers(HashMap<String, i32>);

impl LabelNumbers {
    pub fn number(&mut self, label: &str) -> i32 {
        if label.is_empty() {
            return NO_LABEL;
        }
        let label = ids::without_zero_decimal(label);
        let next = self.0.len() as i32;
        self.0.get(label).copied().unwrap_or_else(|| *self.0.entry(label.to_owned()).or_insert(next))
    }

    /// As [`LabelNumbers::finish`], for benchmarks, which fill the column with zeros if they have no labels.
    pub fn finish_unless_constant(self, of: LabelOf, events: &mut [Event]) -> Option<Labels> {
        if self.0.len() > 1 {
            return self.finish(of, events);
        }
        events.iter_mut().for_each(|event| event.label = NO_LABEL);
        None
    }

    /// The labels in sorted order, to which the events' numbers are changed.
    pub fn finish(self, of: LabelOf, events: &mut [Event]) -> Option<Labels> {
        let mut names = vec![String::new(); self.0.len()];
        self.0.into_iter().for_each(|(name, number)| names[number as usize] = name);
        (!names.is_empty()).then(|| sorted(Labels { of, names }, events))?
    }
}
