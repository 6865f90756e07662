//! The nodes' names, as the user wrote them, their own texts, and when each came to exist.

use rustc_hash::FxHashMap;

use crate::{
    Time,
    texts::{Lookup, NO_TEXT, TextId, Texts},
};

/// A node's index in [`Nodes`]. It depends on the order of the input: store and show names instead.
pub type NodeId = u32;

/// The nodes of a graph. A node has an *undated* text from the beginning, which *dated* texts replace from their times.
#[derive(Clone, Debug, Default)]
pub struct Nodes {
    names: Texts,
    lookup: Lookup,
    texts: Vec<TextId>,
    /// Only for the nodes that have a birth or a dated text, so that other graphs pay nothing.
    timelines: FxHashMap<NodeId, Timeline>,
}

/// What is known about a node from certain times on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline {
    /// When the node came to exist. Before that it has no text and is no candidate.
    pub birth: Option<Time>,
    /// Its dated texts, oldest first. Each is visible from its own time on, that time included.
    pub texts: Vec<(Time, TextId)>,
}

impl Timeline {
    /// Whether the birth or a text comes after `time`.
    pub fn changes_after(&self, time: Time) -> bool {
        self.birth.max(self.texts.last().map(|&(from, _)| from)) > Some(time)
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

    /// Says when the node came to exist.
    pub fn set_birth(&mut self, node: NodeId, time: Time) {
        self.timelines.entry(node).or_default().birth = Some(time);
    }

    /// Gives `node` the texts and the birth that `original` has among `others`, with each text's id translated.
    pub fn copy_texts(
        &mut self,
        node: NodeId,
        others: &Nodes,
        original: NodeId,
        mut translate: impl FnMut(TextId) -> TextId,
    ) {
        self.set_text(node, translate(others.texts[original as usize]));
        if let Some(Timeline { birth, texts }) = others.timeline(original) {
            let texts = texts.iter().map(|&(time, text)| (time, translate(text))).collect();
            self.timelines.insert(node, Timeline { birth: *birth, texts });
        }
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

    /// The node's birth and dated texts, if it has any.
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

    /// The nodes as they were known at `time`: later texts are gone, and so is every text of a node that is born later.
    pub fn known_at(&self, time: Time) -> Nodes {
        let mut known = self.clone();
        for (&node, timeline) in &mut known.timelines {
            let exists = self.exists_at(node, time);
            timeline.texts.retain(|&(from, _)| exists && from <= time);
            if !exists {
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
