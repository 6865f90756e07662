//! Each node's summaries in time order.

use crate::{NodeId, TextId, TextInterner, Texts, Time};

/// What was written about a node at a reasoning time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    /// The reasoning time. The summary read the events through it, and is visible after it.
    pub time: Time,
    /// An index into [`Chains::texts`].
    pub text: TextId,
}

/// The summaries of all nodes. One node's, oldest first, are its *chain*.
#[derive(Clone, Debug, Default)]
pub struct Chains {
    /// By node, up to the last that has any.
    chains: Vec<Vec<Summary>>,
    texts: TextInterner,
}

impl Chains {
    /// Collects (node, reasoning time, text) in any order.
    pub fn new(mut entries: Vec<(NodeId, Time, impl AsRef<str>)>) -> Chains {
        entries.sort_by_key(|&(node, time, _)| (node, time));
        let mut chains = Chains::default();
        for own in entries.chunk_by(|a, b| a.0 == b.0) {
            chains.replace(own[0].0, own.iter().map(|(_, time, text)| (*time, text.as_ref())));
        }
        chains
    }

    /// Gives a node another chain, oldest first. Texts keep their ids, and new ones come last.
    pub fn replace<'a>(&mut self, node: NodeId, chain: impl Iterator<Item = (Time, &'a str)>) {
        if self.chains.len() <= node as usize {
            self.chains.resize(node as usize + 1, Vec::new());
        }
        self.chains[node as usize] =
            chain.map(|(time, text)| Summary { time, text: self.texts.intern(text) }).collect();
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

    /// The distinct texts of the summaries.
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
