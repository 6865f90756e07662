//! The nodes' names, as the user wrote them, and their own texts.

use crate::texts::{Lookup, NO_TEXT, TextId, Texts};

/// A node's place in [`Nodes`]. It depends on the order of the input: store and show names instead.
pub type NodeId = u32;

#[derive(Clone, Debug, Default)]
pub struct Nodes {
    names: Texts,
    lookup: Lookup,
    texts: Vec<TextId>,
}

impl Nodes {
    /// The inverse of [`Nodes::parts`]; `None` unless each name has one text.
    pub fn from_parts(names: Texts, texts: Vec<TextId>) -> Option<Nodes> {
        (names.len() == texts.len()).then(|| Nodes { lookup: Lookup::of(&names), names, texts })
    }

    pub fn parts(&self) -> (&Texts, &[TextId]) {
        (&self.names, &self.texts)
    }

    /// The node of this name, added without a text if it is new.
    pub fn intern(&mut self, name: &str) -> NodeId {
        let node = self.lookup.intern(&mut self.names, name);
        self.texts.resize(self.names.len(), NO_TEXT);
        node
    }

    pub fn set_text(&mut self, node: NodeId, text: TextId) {
        self.texts[node as usize] = text;
    }

    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.lookup.find(&self.names, name)
    }

    pub fn name(&self, node: NodeId) -> &str {
        self.names.get(node)
    }

    pub fn text(&self, node: NodeId) -> TextId {
        self.texts[node as usize]
    }

    pub fn len(&self) -> usize {
        self.texts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }
}
