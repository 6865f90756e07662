//! The options and the result of a search.

use cross_data::{End, RecordBatch, batch, number_array, text_array};
use cross_graph::{NodeId, Past, Time};

use crate::serving::{Engine, tables::id_columns};

/// The options of [`Engine::search`] and [`Engine::similar`].
#[derive(Clone, Debug)]
pub struct Lookup {
    /// The most nodes to find.
    pub top: usize,
    /// The time to ask about, in place of the engine's.
    pub at: Option<Time>,
    /// Find only the nodes that have been at this end of an event.
    pub among: Option<End>,
}

impl Lookup {
    /// The `top` best of all nodes, at the engine's time.
    pub fn top(top: usize) -> Lookup {
        Lookup { top, at: None, among: None }
    }
}

/// A node that was found.
#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    /// The node.
    pub node: NodeId,
    /// How well it matches: at most 1, and for [`Engine::similar`] the cosine of the two nodes' vectors.
    pub score: f32,
    /// The text, summary or event that matched, or what the two nodes share.
    pub why: String,
    /// The node's own text at the time.
    pub text: String,
}

/// The nodes that were found.
#[derive(Clone, Debug, PartialEq)]
pub struct Hits {
    /// The best first.
    pub hits: Vec<Hit>,
}

impl Hits {
    /// The `top` best of some scored nodes. Equal scores go by name, since ids differ between engines.
    pub(super) fn best(past: Past, mut scored: Vec<(NodeId, f32)>, top: usize, why: impl Fn(NodeId) -> String) -> Hits {
        let order =
            |a: &(NodeId, f32), b: &(NodeId, f32)| b.1.total_cmp(&a.1).then_with(|| past.name(a.0).cmp(past.name(b.0)));
        if scored.len() > top {
            scored.select_nth_unstable_by(top, order);
            scored.truncate(top);
        }
        scored.sort_unstable_by(order);
        let hit = |(node, score)| Hit { node, score, why: why(node), text: past.node_text(node).to_owned() };
        Hits { hits: scored.into_iter().map(hit).collect() }
    }

    /// A row for each: `id`, then `kind` if there are two kinds of node, `score`, `why` and `text`.
    pub fn to_batch(&self, engine: &Engine) -> RecordBatch {
        let dataset = engine.dataset();
        let each = || self.hits.iter();
        let mut columns = id_columns(dataset, &Vec::from_iter(each().map(|hit| hit.node)));
        columns.extend([
            ("score", number_array(each().map(|hit| hit.score))),
            ("why", text_array(each().map(|hit| &hit.why))),
            ("text", text_array(each().map(|hit| &hit.text))),
        ]);
        batch(columns)
    }
}
