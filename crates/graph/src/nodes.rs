//! The nodes' names, as the user wrote them, their own texts and values, and when each came to exist.

use rustc_hash::FxHashMap;

use crate::{
    Time,
    texts::{Lookup, NO_TEXT, TextId, Texts},
    values::{RowId, Rows, Value, pack},
};

/// A node's index in [`Nodes`]. It depends on the order of the input: store and show names instead.
pub type NodeId = u32;

/// The nodes of a graph. A node has an *undated* text from the beginning, which *dated* texts replace from their times.
/// So it is with its value in each column.
#[derive(Clone, Debug, Default)]
pub struct Nodes {
    names: Texts,
    lookup: Lookup,
    texts: Vec<TextId>,
    /// The distinct values, each as a row of its own.
    values: Rows,
    /// By column and node. Either may be shorter than there are columns or nodes.
    undated_values: Vec<Vec<RowId>>,
    /// Only for the nodes that have a birth or something dated, so that other graphs pay nothing.
    timelines: FxHashMap<NodeId, Timeline>,
}

/// What is known about a node from certain times on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline {
    /// When the node came to exist. Before that it has no text and is no candidate.
    pub birth: Option<Time>,
    /// Its dated texts, oldest first. Each is visible from its own time on, that time included.
    pub texts: Vec<(Time, TextId)>,
    /// Its dated values, in order of column and time.
    values: Vec<((usize, Time), RowId)>,
}

impl Timeline {
    /// The times of its birth, its texts and its values, in no order.
    pub fn times(&self) -> impl Iterator<Item = Time> {
        let values = self.values.iter().map(|&((_, from), _)| from);
        self.birth.into_iter().chain(self.texts.iter().map(|&(from, _)| from)).chain(values)
    }

    /// Whether the birth, a text or a value comes after `time`.
    pub fn changes_after(&self, time: Time) -> bool {
        self.times().any(|from| from > time)
    }
}

impl Nodes {
    /// The inverse of [`Nodes::parts`]; `None` unless each name has one text.
    pub fn from_parts(names: Texts, texts: Vec<TextId>) -> Option<Nodes> {
        (names.len() == texts.len()).then(|| Nodes { lookup: Lookup::of(&names), names, texts, ..Nodes::default() })
    }

    /// The names and the undated texts, by id.
    pub fn parts(&self) -> (&Texts, &[TextId]) {
        (&self.names, &self.texts)
    }

    /// The node of this name, added without a text if it is new.
    pub fn intern(&mut self, name: &str) -> NodeId {
        let node = self.lookup.intern(&mut self.names, name);
        self.texts.resize(self.names.len(), NO_TEXT);
        node
    }

    /// Sets the node's undated text.
    pub fn set_text(&mut self, node: NodeId, text: TextId) {
        self.texts[node as usize] = text;
    }

    /// Gives the node a text from `time` on, in place of any that has the same time.
    pub fn set_text_from(&mut self, node: NodeId, time: Time, text: TextId) {
        let texts = &mut self.timelines.entry(node).or_default().texts;
        match texts.binary_search_by_key(&time, |&(time, _)| time) {
            Ok(index) => texts[index].1 = text,
            Err(index) => texts.insert(index, (time, text)),
        }
    }

    /// Takes away the text that the node has from exactly `time` on, and says whether there was one.
    pub fn remove_text_from(&mut self, node: NodeId, time: Time) -> bool {
        let Some(Timeline { texts, .. }) = self.timelines.get_mut(&node) else { return false };
        texts.binary_search_by_key(&time, |&(time, _)| time).map(|index| texts.remove(index)).is_ok()
    }

    /// Gives the node a value, undated or from a time on, in place of any that it has in that column for the same time.
    /// A missing value says nothing, so an earlier one stays.
    pub fn set_value(&mut self, node: NodeId, column: usize, from: Option<Time>, value: Value) {
        let row = self.values.intern(&pack([value]));
        match from {
            _ if row == NO_TEXT => {}
            Some(from) => {
                let values = &mut self.timelines.entry(node).or_default().values;
                match values.binary_search_by_key(&(column, from), |&(key, _)| key) {
                    Ok(index) => values[index].1 = row,
                    Err(index) => values.insert(index, ((column, from), row)),
                }
            }
            None => {
                self.undated_values.resize(self.undated_values.len().max(column + 1), Vec::new());
                let by_node = &mut self.undated_values[column];
                by_node.resize(by_node.len().max(node as usize + 1), NO_TEXT);
                by_node[node as usize] = row;
            }
        }
    }

    /// Gives `node` the values that `original` has among `others`.
    pub fn copy_values(&mut self, node: NodeId, others: &Nodes, original: NodeId) {
        others.values(original).for_each(|(column, from, value)| self.set_value(node, column, from, value));
    }

    /// All that the node has in any column, each with the time from which it counts. The undated come first.
    pub fn values(&self, node: NodeId) -> impl Iterator<Item = (usize, Option<Time>, Value<'_>)> {
        let undated =
            (0..self.undated_values.len()).map(move |column| (column, None, self.undated_value(node, column)));
        let dated = self.timeline(node).into_iter().flat_map(|timeline| &timeline.values);
        let all = undated.chain(dated.map(|&((column, from), row)| (column, Some(from), row)));
        all.filter(|&(.., row)| row != NO_TEXT).map(|(column, from, row)| (column, from, self.values.value(row, 0)))
    }

    /// The value that the node has at `time`. Whatever is bound by the rule of time asks a [`Past`](crate::Past) instead.
    #[inline]
    pub fn value_at(&self, node: NodeId, column: usize, time: Time) -> Value<'_> {
        let dated = match self.timeline(node) {
            None => None,
            Some(timeline) if timeline.birth.is_some_and(|birth| time < birth) => return Value::Missing,
            Some(Timeline { values, .. }) => values[..values.partition_point(|&(key, _)| key <= (column, time))].last(),
        };
        let dated = dated.filter(|((own, _), _)| *own == column);
        self.values.value(dated.map_or_else(|| self.undated_value(node, column), |&(_, row)| row), 0)
    }

    /// The value that the node was given for exactly this time, or its undated one.
    pub fn value_from(&self, node: NodeId, column: usize, from: Option<Time>) -> Value<'_> {
        let dated = |from| {
            let values = &self.timeline(node)?.values;
            values.binary_search_by_key(&(column, from), |&(key, _)| key).ok().map(|index| values[index].1)
        };
        self.values.value(from.map_or(self.undated_value(node, column), |from| dated(from).unwrap_or(NO_TEXT)), 0)
    }

    #[inline]
    fn undated_value(&self, node: NodeId, column: usize) -> RowId {
        self.undated_values.get(column).and_then(|by_node| by_node.get(node as usize)).copied().unwrap_or(NO_TEXT)
    }

    /// Whether any node has been given a value.
    pub fn has_values(&self) -> bool {
        self.values.packed().len() > 1
    }

    /// Whether any node has more than its name.
    pub fn are_described(&self) -> bool {
        !self.timelines.is_empty() || self.has_values() || self.texts.iter().any(|&text| text != NO_TEXT)
    }

    /// Says when the node came to exist.
    pub fn set_birth(&mut self, node: NodeId, time: Time) {
        self.timelines.entry(node).or_default().birth = Some(time);
    }

    /// Gives `node` the texts, the values and the birth that `original` has among `others`, with each text's id translated.
    pub fn copy_texts(
        &mut self,
        node: NodeId,
        others: &Nodes,
        original: NodeId,
        mut translate: impl FnMut(TextId) -> TextId,
    ) {
        self.set_text(node, translate(others.texts[original as usize]));
        if let Some(Timeline { birth, texts, .. }) = others.timeline(original) {
            let texts = texts.iter().map(|&(time, text)| (time, translate(text))).collect();
            self.timelines.insert(node, Timeline { birth: *birth, texts, values: Vec::new() });
        }
        self.copy_values(node, others, original);
    }

    /// The node of exactly this name.
    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.lookup.find(&self.names, name)
    }

    /// The node's name.
    pub fn name(&self, node: NodeId) -> &str {
        self.names.get(node)
    }

    /// The node's latest text. Whatever is bound by the rule of time asks a [`Past`](crate::Past) instead.
    pub fn text(&self, node: NodeId) -> TextId {
        self.text_at(node, Time::MAX)
    }

    /// The text that the node has at `time`.
    #[inline]
    pub fn text_at(&self, node: NodeId, time: Time) -> TextId {
        let undated = self.texts[node as usize];
        match self.timeline(node) {
            None => undated,
            Some(timeline) if timeline.birth.is_some_and(|birth| time < birth) => NO_TEXT,
            Some(Timeline { texts, .. }) => {
                texts[..texts.partition_point(|&(from, _)| from <= time)].last().map_or(undated, |&(_, text)| text)
            }
        }
    }

    /// Whether the node has come to exist by `time`. One without a birth always has.
    #[inline]
    pub fn exists_at(&self, node: NodeId, time: Time) -> bool {
        self.timeline(node).and_then(|timeline| timeline.birth).is_none_or(|birth| birth <= time)
    }

    /// The node's birth and what it has from certain times on, if it has any.
    #[inline]
    pub fn timeline(&self, node: NodeId) -> Option<&Timeline> {
        if self.timelines.is_empty() { None } else { self.timelines.get(&node) }
    }

    /// Every node that has a timeline, in order of id.
    pub fn timelines(&self) -> Vec<(NodeId, &Timeline)> {
        let mut all: Vec<_> = self.timelines.iter().map(|(&node, timeline)| (node, timeline)).collect();
        all.sort_unstable_by_key(|&(node, _)| node);
        all
    }

    /// The nodes as they were known at `time`: later texts and values are gone, and so are all those of a node that is
    /// born later.
    pub fn known_at(&self, time: Time) -> Nodes {
        let mut known = self.clone();
        for (&node, timeline) in &mut known.timelines {
            let exists = self.exists_at(node, time);
            timeline.texts.retain(|&(from, _)| exists && from <= time);
            timeline.values.retain(|&((_, from), _)| exists && from <= time);
            if !exists {
                known
                    .undated_values
                    .iter_mut()
                    .filter_map(|by_node| by_node.get_mut(node as usize))
                    .for_each(|row| *row = NO_TEXT);
                known.texts[node as usize] = NO_TEXT;
            }
        }
        known
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    /// Whether there is no node.
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }
}
