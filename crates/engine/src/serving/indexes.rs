//! What an engine builds when a question first needs it.

use std::sync::OnceLock;

use cross_graph::Graph;
use cross_ranker::{Calibration, MessageIndex};

use super::{
    heads::FittedHeads,
    lookup::{Profiles, TextIndex},
};

/// The indexes of an engine's history.
#[derive(Default)]
pub(super) struct Indexes {
    pub texts: OnceLock<TextIndex>,
    pub messages: OnceLock<MessageIndex>,
    /// The calibration of a run that has none stored.
    pub calibration: OnceLock<Calibration>,
    pub heads: FittedHeads,
    /// The nodes' profiles at the engine's own time.
    pub profiles: OnceLock<Profiles>,
}

impl Indexes {
    /// Catches up with a graph that has grown, and whose events from index `first` on have changed. The
    /// run was validated on events before index `validated`.
    pub fn catch_up(&mut self, graph: &Graph, first: usize, validated: usize) {
        self.messages.get_mut().into_iter().for_each(|index| index.catch_up(graph, first));
        if first < validated {
            self.calibration.take();
            self.heads = FittedHeads::default();
        }
        self.texts.get_mut().into_iter().for_each(|index| index.catch_up(graph));
        self.profiles.take();
    }
}
