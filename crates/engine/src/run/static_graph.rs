//! A dataset as a static model may see it.

use anyhow::Result;
use cross_common::ensure_argument;
use cross_data::Dataset;
use cross_eval::{EdgeRoles, Role, SplitBy};
use cross_graph::{Event, Graph, NO_TEXT, NodeId, Random, StaticGraph, TextInterner, Texts};
use cross_models::{TextUse, statics::View};
use cross_text::{Vectors, excerpt};

use crate::{config::Config, scoring::PreparedGraph};

/// The edges in an entangled text, and the fewest tokens that leave each its text and its neighbour's a word or two.
const MAX_ENTANGLED: usize = 10;
const LEAST_TOKENS: usize = 12;

/// A dataset as a static model may see it: a prepared graph, and the split of its edges.
pub struct PreparedStaticGraph {
    /// The graph with its text vectors.
    pub prepared: PreparedGraph,
    /// Which edges are held out.
    pub roles: EdgeRoles,
    /// Whether repeated edges each carry a message.
    parallel: bool,
}

/// Some of a node's edges, each as its own text and its far end's, and that far end. The choice and the order of the texts
/// depend on them alone.
pub(super) fn surroundings<'a>(
    graph: &'a Graph,
    links: &StaticGraph,
    node: NodeId,
    max: usize,
) -> Vec<([&'a str; 2], NodeId)> {
    let mut pairs: Vec<_> = links
        .edges(node)
        .iter()
        .map(|edge| ([edge.text, graph.nodes().text(edge.partner)].map(|text| graph.texts().get(text)), edge.partner))
        .collect();
    let lot = |seed, text: &str| Random::named(seed, &text[..text.floor_char_boundary(64)]).bits();
    pairs.sort_by_cached_key(|&(pair, _)| (pair.into_iter().fold(0, lot), pair));
    pairs.truncate(max);
    pairs
}

/// The graph in which a node's text also holds its message edges' and neighbours', and edges have none. The node's own
/// gets a quarter of the tokens, and the others share the rest.
fn entangled(graph: &Graph, links: &StaticGraph, tokens: usize) -> Graph {
    let (mut nodes, mut texts) = (graph.nodes().clone(), TextInterner::default());
    for node in links.nodes() {
        let (left, own) = (tokens - tokens / 4, graph.texts().get(graph.nodes().text(node)));
        let pairs = surroundings(graph, links, node, MAX_ENTANGLED.min(left / LEAST_TOKENS).max(1));
        let parts = Vec::from_iter(pairs.iter().flat_map(|(texts, _)| texts).filter(|text| !text.is_empty()));
        let own = excerpt(own, if parts.is_empty() { tokens } else { tokens / 4 });
        let text = parts.iter().fold(own, |text, part| format!("{text}; {}", excerpt(part, left / parts.len())));
        nodes.set_text(node, texts.intern(&text));
    }
    let events = graph.events().iter().map(|&event| Event { text: NO_TEXT, ..event }).collect();
    Graph::new(nodes, texts.finish(), events, graph.clock().clone())
}

impl PreparedStaticGraph {
    /// Splits and prepares a dataset under `config`. `embed` and `identities` are as in [`PreparedGraph::new`].
    pub fn new(
        dataset: &Dataset,
        config: &Config,
        embed: Option<impl Fn(&Texts) -> Result<Vectors>>,
        identities: &[String],
    ) -> Result<PreparedStaticGraph> {
        let (mut graph, parallel) = (dataset.graph.clone(), config.protocol.split != SplitBy::Tail);
        let roles = EdgeRoles::new(&graph, &config.protocol, config.task);
        if config.model.text == TextUse::Entangled {
            ensure_argument!(graph.has_text(), "{} has no text to entangle", dataset.name);
            let messages = StaticGraph::of(&graph, parallel, |event| roles.of(event) == Role::Message);
            graph = entangled(&graph, &messages, config.encoder.max_tokens);
        }
        Ok(PreparedStaticGraph { prepared: PreparedGraph::new(graph, embed, identities)?, roles, parallel })
    }

    /// The edges of this role and of those before it.
    pub fn links(&self, last: Role) -> StaticGraph {
        StaticGraph::of(&self.prepared.graph, self.parallel, |event| self.roles.of(event) <= last)
    }

    /// What a static encoder reads, with `links` as the visible edges.
    pub fn view<'a>(&'a self, links: &'a StaticGraph) -> View<'a> {
        View {
            links,
            nodes: self.prepared.graph.nodes(),
            features: self.prepared.graph.features(),
            inputs: self.prepared.inputs(),
        }
    }
}
