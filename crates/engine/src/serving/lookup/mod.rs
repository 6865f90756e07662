//! Finding nodes by what they are about, and by whom they are like.
//!
//! Neither asks the run's model. Both read the [`Corpus`]: the events, texts and summaries before a time, with the
//! vectors that the run has for them. So they work for a run of any model, task and release.

mod behaviour;
mod hits;
mod names;
mod options;
mod profiles;
mod search;
mod similar;

use cross_data::{Dataset, End};
use cross_graph::{NO_TEXT, NodeId, Past, Roles};

pub use hits::{Hit, Hits, Lookup};
pub use names::NamesOptions;
pub use options::{Among, SearchOptions, SimilarOptions};
pub(super) use profiles::Profiles;
pub(super) use search::{TextIndex, search};
pub(super) use similar::similar;

use crate::scoring::PreparedGraph;

/// All that is known at one time.
#[derive(Clone, Copy)]
pub(super) struct Corpus<'a> {
    pub dataset: &'a Dataset,
    pub prepared: &'a PreparedGraph,
    pub past: Past<'a>,
    /// Whether the events' times mean something, as those of a static graph do not.
    pub is_timed: bool,
}

impl Corpus<'_> {
    /// The nodes that exist and have a text or an event, in order of id.
    fn nodes(&self) -> Vec<NodeId> {
        let past = self.past;
        let is_known =
            |&node: &NodeId| !past.history(node).is_empty() || past.exists(node) && past.node_text_id(node) != NO_TEXT;
        (0..self.prepared.graph.nodes().len() as NodeId).filter(is_known).collect()
    }

    /// The only end of an event at which a node can be; `None` if it can be at either, or nothing tells.
    fn end(&self, roles: &Roles, node: NodeId) -> Option<End> {
        match roles.ends(node) {
            [true, false] if roles.is_bipartite() => Some(End::Source),
            [false, true] if roles.is_bipartite() => Some(End::Destination),
            _ => self.dataset.kind(node),
        }
    }

    /// Whether a node has been at this end of an event, or is of the kind that will be.
    fn is_among(&self, roles: &Roles, node: NodeId, end: End) -> bool {
        roles.ends(node)[end as usize] || self.dataset.kind(node) == Some(end)
    }
}
