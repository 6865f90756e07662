//! Each node's summaries in time order.

use crate::{NodeId, TextId, TextInterner, Texts, Time};

/// What was written about a node at a reasoning time. `text` indexes [`Chains::texts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    pub time: Time,
    pub text: TextId,
}

#[derive(Clone, Debug)]
pub struct Chains {
    starts: Vec<usize>,
    summaries: Vec<Summary>,
    texts: Texts,
}

impl Default for Chains {
    fn default() -> Chains {
        Chains::new(Vec::<(NodeId, Time, &str)>::new())
    }
}

impl Chains {
    /// Takes (node, reasoning time, text) in any order.
    pub fn new(mut entries: Vec<(NodeId, Time, impl AsRef<str>)>) -> Chains {
        entries.sort_by_key(|&(node, time, _)| (node, time));
        let mut texts = TextInterner::default();
        let mut starts = vec![0];
        let mut summaries = Vec::with_capacity(entries.len());
        for (node, time, text) in entries {
            starts.resize(node as usize + 2, summaries.len());
            summaries.push(Summary { time, text: texts.intern(text.as_ref()) });
            starts[node as usize + 1] = summaries.len();
        }
        Chains { starts, summaries, texts: texts.finish() }
    }

    /// The whole chain of a node, oldest first.
    pub fn of(&self, node: NodeId) -> &[Summary] {
        match self.starts.get(node as usize..node as usize + 2) {
            Some(&[start, end]) => &self.summaries[start..end],
            _ => &[],
        }
    }

    /// Every (node, time, text), by node and then by time.
    pub fn iter(&self) -> impl Iterator<Item = (NodeId, Time, &str)> {
        (0..self.starts.len() as NodeId).flat_map(move |node| {
            self.of(node).iter().map(move |summary| (node, summary.time, self.texts.get(summary.text)))
        })
    }

    pub fn texts(&self) -> &Texts {
        &self.texts
    }

    pub fn len(&self) -> usize {
        self.summaries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.summaries.is_empty()
    }
}
