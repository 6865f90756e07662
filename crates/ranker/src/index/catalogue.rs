//! Who could send, and who could receive, judged from the past alone.

use std::sync::OnceLock;

use cross_data::{Dataset, End};
use cross_graph::{NO_TEXT, NodeId, Past, Roles};
use cross_models::Facts;
use cross_nn::simd::vectorised;

use super::{NodeTexts, NodeWords, Popularity, Profile, node_texts::TextProducts};
use crate::Context;

/// Up to this many destinations, every pool holds them all, which the pre-ranker reads in under a millisecond.
const SMALL: usize = 4000;

/// The nodes that are eligible at one time. It follows a growing graph at a cost that does not grow with its size,
/// beyond a few thousand nodes.
///
/// If no node has been at both ends of an event, each keeps to its end. Otherwise any node can be at either. A node with
/// a text or a value and no event yet counts too, unless nothing tells which end it belongs to. None counts before its birth.
#[derive(Clone)]
pub struct Catalogue {
    roles: Roles,
    /// Whether each node is eligible at each end, and how many are.
    is_eligible: Vec<[bool; 2]>,
    counts: [usize; 2],
    /// The nodes whose birth or next text is still to come.
    pending: Vec<NodeId>,
    /// Built on first use, since a small catalogue is ranked whole.
    popularity: OnceLock<Popularity>,
    products: OnceLock<TextProducts>,
    words: OnceLock<NodeWords>,
}

impl Catalogue {
    /// The catalogue at `past.now()`.
    pub fn new(dataset: &Dataset, past: Past) -> Catalogue {
        let mut catalogue = Catalogue {
            roles: Roles::of(past.events()),
            is_eligible: Vec::new(),
            counts: [0; 2],
            pending: Vec::new(),
            popularity: OnceLock::new(),
            products: OnceLock::new(),
            words: OnceLock::new(),
        };
        catalogue.reconsider(dataset, past, 0..dataset.graph.nodes().len() as NodeId);
        catalogue
    }

    /// Catches up with a later time, at which the events from index `first` on and the `described` nodes are new.
    /// `past` must be of the graph that the model reads, which has the ids that stand in for texts.
    pub fn catch_up(&mut self, dataset: &Dataset, past: Past, context: Context, first: usize, described: &[NodeId]) {
        let events = &past.events()[first..];
        let was_bipartite = self.roles.is_bipartite();
        events.iter().for_each(|event| self.roles.add(event));
        let mut changed = std::mem::take(&mut self.pending);
        changed
            .extend(described.iter().copied().chain(events.iter().flat_map(|event| [event.source, event.destination])));
        changed.sort_unstable();
        changed.dedup();
        if let Some(popularity) = self.popularity.get_mut() {
            changed.iter().for_each(|&node| popularity.update(past, node));
        }
        if let Some(products) = self.products.get_mut() {
            products.update(NodeTexts::new(past, context), dataset.graph.nodes().len(), &changed);
        }
        let (nodes, vectors) = (dataset.graph.nodes().len(), context.inputs.vectors);
        let words = self.words.take().and_then(|words| words.updated(past, vectors, nodes, &changed));
        self.words = words.map_or_else(OnceLock::new, OnceLock::from);
        match was_bipartite == self.roles.is_bipartite() {
            true => self.reconsider(dataset, past, changed.into_iter()),
            false => self.reconsider(dataset, past, 0..dataset.graph.nodes().len() as NodeId),
        }
    }

    fn reconsider(&mut self, dataset: &Dataset, past: Past, nodes: impl Iterator<Item = NodeId>) {
        self.is_eligible.resize(dataset.graph.nodes().len(), [false; 2]);
        for node in nodes {
            for end in [End::Source, End::Destination] {
                let is_eligible = self.is_eligible(dataset, past, node, end);
                let was_eligible = std::mem::replace(&mut self.is_eligible[node as usize][end as usize], is_eligible);
                self.counts[end as usize] += usize::from(is_eligible);
                self.counts[end as usize] -= usize::from(was_eligible);
            }
            if dataset.graph.nodes().timeline(node).is_some_and(|timeline| timeline.changes_after(past.now())) {
                self.pending.push(node);
            }
        }
    }

    fn is_eligible(&self, dataset: &Dataset, past: Past, node: NodeId, end: End) -> bool {
        let one_kind = !self.roles.is_bipartite();
        past.exists(node)
            && match self.roles.ends(node) {
                [false, false] => {
                    (past.node_text_id(node) != NO_TEXT || past.has_values(node))
                        && (one_kind || dataset.kind(node) == Some(end))
                }
                seen => one_kind || seen[end as usize],
            }
    }

    /// Whether it also holds at any later time, as long as no event is added.
    pub fn is_lasting(&self) -> bool {
        self.pending.is_empty()
    }

    /// The nodes that could be at this end of an event, in order of id.
    pub fn eligible(&self, dataset: &Dataset, past: Past, end: End) -> Vec<NodeId> {
        self.nodes().filter(|&node| self.is_eligible(dataset, past, node, end)).collect()
    }

    /// The number of nodes that are eligible at this end.
    pub fn count(&self, end: End) -> usize {
        self.counts[end as usize]
    }

    pub(crate) fn is_at(&self, end: End, node: NodeId) -> bool {
        self.is_eligible[node as usize][end as usize]
    }

    pub(crate) fn is_destination(&self, node: NodeId) -> bool {
        self.is_at(End::Destination, node)
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = NodeId> + Clone + use<> {
        0..self.is_eligible.len() as NodeId
    }

    pub(crate) fn words(&self, past: Past, context: Context) -> &NodeWords {
        self.words.get_or_init(|| NodeWords::new(past, context.inputs.vectors, self.is_eligible.len()))
    }

    /// Whether there are so few destinations that all count as popular.
    pub(crate) fn is_small(&self) -> bool {
        self.count(End::Destination) <= SMALL
    }

    /// The `count` most popular destinations by each way of counting, as far as `keep` agrees, in order of id.
    pub(crate) fn popular(
        &self,
        past: Past,
        facts: &Facts,
        count: usize,
        keep: &dyn Fn(NodeId) -> bool,
    ) -> Vec<NodeId> {
        let eligible = |&node: &NodeId| self.is_destination(node) && keep(node);
        if self.is_small() {
            return self.nodes().filter(eligible).collect();
        }
        let rankings = self.popularity(past, facts).rankings();
        let mut nodes = Vec::from_iter(rankings.flat_map(|nodes| nodes.filter(eligible).take(count)));
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    pub(crate) fn popularity(&self, past: Past, facts: &Facts) -> &Popularity {
        self.popularity.get_or_init(|| Popularity::new(past, self.is_eligible.len() as NodeId, facts))
    }

    /// For each profile that there is, the cosines of every destination's text, by node.
    pub(crate) fn cosines(&self, texts: NodeTexts, profiles: &[Option<Profile>; 2]) -> [Vec<f32>; 2] {
        let nodes = self.is_eligible.len();
        let products = self.products.get_or_init(|| TextProducts::new(texts.past, nodes));
        let mut all = profiles.each_ref().map(|profile| vec![0.0; profile.as_ref().map_or(0, |_| nodes)]);
        let mut each =
            Vec::from_iter(profiles.iter().zip(&mut all).filter_map(|(profile, all)| Some((profile.as_ref()?, all))));
        if products.are_kept() {
            each.iter_mut().for_each(|(profile, cosines)| products.fill_cosines(texts, profile, cosines));
        } else if !each.is_empty() {
            vectorised(
                #[inline(always)]
                || {
                    for node in self.nodes().filter(|&node| self.is_destination(node)) {
                        for (profile, cosines) in &mut each {
                            cosines[node as usize] = texts.cosine(profile, node);
                        }
                    }
                },
            );
        }
        all
    }
}
