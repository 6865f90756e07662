//! The nodes whose ids or names a few typed letters may mean.

use cross_data::End;
use cross_graph::{NodeId, Time};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::serving::{engine::Engine, info::NodeBrief};

const OFFERED: usize = 8;
/// A node's name is within this many of its text's first bytes.
const NAME_BYTES: usize = 200;

/// What to complete.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NamesOptions {
    /// A part of an id or a name, in any letter case.
    pub text: String,
    /// Where there are two kinds of node, the one that is meant.
    #[serde(default)]
    pub kind: Option<End>,
}

impl NamesOptions {
    /// The few best: whole matches, then those at the start, then others, and among equals the busiest.
    pub fn answer(&self, engine: &Engine) -> Vec<NodeBrief> {
        let (dataset, typed) = (engine.dataset(), self.text.trim().to_lowercase());
        let past = dataset.graph.before(engine.time().unwrap_or(Time::MAX));
        let distance = |name: &str| {
            let name = name[..name.floor_char_boundary(NAME_BYTES.max(2 * typed.len()))].to_lowercase();
            name.find(&typed).map(|start| u8::from(name != typed) + u8::from(start > 0))
        };
        let found = |node: NodeId| {
            let (id, name) = (dataset.id(node), past.node_text(node).lines().next().unwrap_or_default());
            let nearest = if id == self.text { 0 } else { 1 + [id, name].into_iter().filter_map(distance).min()? };
            let is_meant =
                past.exists(node) && self.kind.zip(dataset.kind(node)).is_none_or(|(asked, own)| asked == own);
            is_meant.then(|| (nearest, std::cmp::Reverse(past.history(node).len()), past.name(node), node))
        };
        let mut all: Vec<_> = (0..dataset.graph.nodes().len() as NodeId).into_par_iter().filter_map(found).collect();
        if all.len() > OFFERED {
            all.select_nth_unstable(OFFERED);
            all.truncate(OFFERED);
        }
        all.sort_unstable();
        all.into_iter().map(|(.., node)| NodeBrief::of(engine, node, None)).collect()
    }
}
