//! Each node's summaries and descriptions in time order.

use crate::{NO_TEXT, NodeId, TextId, TextInterner, Texts, Time};

/// What is added to an index into [`Chains::texts`] where a description stands in for a node's text. No graph has so many
/// texts.
pub const DESCRIBED: TextId = 1 << 30;

/// What was written about a node at a reasoning time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    /// The reasoning time. The summary read the events through it, and is visible after it.
    pub time: Time,
    /// An index into [`Chains::texts`].
    pub text: TextId,
}

/// The summaries of all nodes. One node's, oldest first, are its *chain*.
///
/// A node may also have a *description*: its own text, followed by what a language model says of that text. It reads no
/// event, and so counts from its own time on, as a dated text does.
#[derive(Clone, Debug, Default)]
pub struct Chains {
    /// By node, up to the last that has any.
    chains: Vec<Vec<Summary>>,
    /// Likewise. An empty text ends the description before it.
    descriptions: Vec<Vec<Summary>>,
    texts: TextInterner,
}

impl Chains {
    /// Collects (node, reasoning time, text) in any order.
    pub fn new(entries: Vec<(NodeId, Time, impl AsRef<str>)>) -> Chains {
        let mut texts = TextInterner::default();
        Chains { chains: by_node(entries, &mut texts), descriptions: Vec::new(), texts }
    }

    /// These chains with descriptions, given as (node, the time from which it counts, text) in any order.
    pub fn with_descriptions(mut self, entries: Vec<(NodeId, Time, impl AsRef<str>)>) -> Chains {
        self.descriptions = by_node(entries, &mut self.texts);
        self
    }

    /// Gives `node` the chain and the descriptions that `original` has among `others`, and says whether that changed its
    /// descriptions. Texts keep their ids, and new ones come last.
    pub fn replace(&mut self, node: NodeId, others: &Chains, original: NodeId) -> bool {
        let mut copy = |own: &Summary| Summary { text: self.texts.intern(others.texts().get(own.text)), ..*own };
        let chain = Vec::from_iter(others.of(original).iter().map(&mut copy));
        let descriptions = Vec::from_iter(others.descriptions_of(original).iter().map(&mut copy));
        *place(&mut self.chains, node) = chain;
        let has_changed = descriptions != self.descriptions_of(node);
        if has_changed {
            *place(&mut self.descriptions, node) = descriptions;
        }
        has_changed
    }

    /// All the descriptions of a node, oldest first. One with an empty text ends the one before it.
    #[inline]
    pub fn descriptions_of(&self, node: NodeId) -> &[Summary] {
        self.descriptions.get(node as usize).map_or(&[], Vec::as_slice)
    }

    /// The description that the node has at `time`. Whatever is bound by the rule of time asks a [`Past`](crate::Past).
    #[inline]
    pub fn description_at(&self, node: NodeId, time: Time) -> Option<TextId> {
        let all = self.descriptions_of(node);
        all[..all.partition_point(|own| own.time <= time)].last().map(|own| own.text).filter(|&text| text != NO_TEXT)
    }

    /// The whole chain of a node, oldest first.
    #[inline]
    pub fn of(&self, node: NodeId) -> &[Summary] {
        self.chains.get(node as usize).map_or(&[], Vec::as_slice)
    }

    /// Every (node, time, text), by node and then by time.
    pub fn iter(&self) -> impl Iterator<Item = (NodeId, Time, &str)> {
        (0..).zip(&self.chains).flat_map(move |(node, chain)| {
            chain.iter().map(move |summary| (node, summary.time, self.texts().get(summary.text)))
        })
    }

    /// The distinct texts of the summaries and descriptions.
    pub fn texts(&self) -> &Texts {
        self.texts.texts()
    }

    /// Whether [`Chains::texts`] has this text.
    pub fn has_text(&self, text: &str) -> bool {
        self.texts.find(text).is_some()
    }

    /// The number of summaries.
    pub fn len(&self) -> usize {
        self.chains.iter().map(Vec::len).sum()
    }

    /// Whether no node has a summary.
    pub fn is_empty(&self) -> bool {
        self.chains.iter().all(Vec::is_empty)
    }
}

fn by_node(mut entries: Vec<(NodeId, Time, impl AsRef<str>)>, texts: &mut TextInterner) -> Vec<Vec<Summary>> {
    entries.sort_by_key(|&(node, time, _)| (node, time));
    let mut lists = Vec::new();
    for own in entries.chunk_by(|a, b| a.0 == b.0) {
        let summaries = own.iter().map(|(_, time, text)| Summary { time: *time, text: texts.intern(text.as_ref()) });
        *place(&mut lists, own[0].0) = summaries.collect();
    }
    lists
}

/// The node's list, for which room is made.
fn place(lists: &mut Vec<Vec<Summary>>, node: NodeId) -> &mut Vec<Summary> {
    lists.resize(lists.len().max(node as usize + 1), Vec::new());
    &mut lists[node as usize]
}
