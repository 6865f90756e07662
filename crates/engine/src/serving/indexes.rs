//! What an engine builds when a question first needs it.

use std::sync::OnceLock;

use cross_graph::Graph;

use super::lookup::{Profiles, TextIndex};

/// The indexes of an engine's history.
#[derive(Default)]
pub(super) struct Indexes {
    pub texts: OnceLock<TextIndex>,
    /// At the engine's own time.
    pub profiles: OnceLock<Profiles>,
}

impl Indexes {
    /// Catches up with a graph that has grown.
    pub fn catch_up(&mut self, graph: &Graph) {
        self.texts.get_mut().into_iter().for_each(|index| index.catch_up(graph));
        self.profiles.take();
    }
}
