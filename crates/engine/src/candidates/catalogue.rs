//! Who could send, and who could receive, judged from the past alone.

use std::{borrow::Cow, sync::OnceLock};

use cross_data::{Dataset, End};
use cross_graph::{NO_TEXT, NodeId, Past, Roles, Time};
use cross_models::Facts;

use super::{
    likeness::{NodeTexts, TextProducts},
    popularity::{Popular, Popularity},
};

/// The nodes that are eligible at one time. It follows a growing graph at a cost that does not grow with its size,
/// beyond a few thousand nodes.
///
/// If no node has been at both ends of an event, each keeps to its end. Otherwise any node can be at either. A node with
/// a text and no event yet counts too, unless nothing tells which end it belongs to. None counts before its birth.
#[derive(Clone)]
pub struct Catalogue {
    roles: Roles,
    /// By node.
    is_destination: Vec<bool>,
    destinations: usize,
    /// The nodes whose birth or next text is still to come.
    pending: Vec<NodeId>,
    /// Built on first use, since a small catalogue is ranked whole.
    popularity: OnceLock<Popularity>,
    /// The first answer of [`Catalogue::popular`] since the last change.
    popular: OnceLock<Answer>,
    products: OnceLock<TextProducts>,
}

/// The popular destinations, with what they were asked for.
#[derive(Clone)]
struct Answer {
    time: Time,
    count: Option<usize>,
    nodes: Vec<Popular>,
}

impl Catalogue {
    /// The catalogue at `past.now()`.
    pub fn new(dataset: &Dataset, past: Past) -> Catalogue {
        let mut catalogue = Catalogue {
            roles: Roles::of(past.events()),
            is_destination: Vec::new(),
            destinations: 0,
            pending: Vec::new(),
            popularity: OnceLock::new(),
            popular: OnceLock::new(),
            products: OnceLock::new(),
        };
        catalogue.reconsider(dataset, past, 0..dataset.graph.nodes().len() as NodeId);
        catalogue
    }

    /// Catches up with a later time, at which the events from index `first` on and the `described` nodes are new.
    pub(crate) fn update(&mut self, dataset: &Dataset, now: NodeTexts, first: usize, described: &[NodeId]) {
        let past = now.past;
        self.popular.take();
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
            products.update(now, dataset.graph.nodes().len(), &changed);
        }
        match was_bipartite == self.roles.is_bipartite() {
            true => self.reconsider(dataset, past, changed.into_iter()),
            false => self.reconsider(dataset, past, 0..dataset.graph.nodes().len() as NodeId),
        }
    }

    fn reconsider(&mut self, dataset: &Dataset, past: Past, nodes: impl Iterator<Item = NodeId>) {
        self.is_destination.resize(dataset.graph.nodes().len(), false);
        for node in nodes {
            let is_eligible = self.is_eligible(dataset, past, node, End::Destination);
            let was_eligible = std::mem::replace(&mut self.is_destination[node as usize], is_eligible);
            self.destinations = self.destinations + usize::from(is_eligible) - usize::from(was_eligible);
            if dataset.graph.nodes().timeline(node).is_some_and(|timeline| timeline.changes_after(past.now())) {
                self.pending.push(node);
            }
        }
    }

    fn is_eligible(&self, dataset: &Dataset, past: Past, node: NodeId, end: End) -> bool {
        let one_kind = !self.roles.is_bipartite();
        past.exists(node)
            && match self.roles.ends(node) {
                [false, false] => past.node_text_id(node) != NO_TEXT && (one_kind || dataset.kind(node) == Some(end)),
                seen => one_kind || seen[end as usize],
            }
    }

    /// Whether it also holds at any later time, as long as no event is added.
    pub(crate) fn is_lasting(&self) -> bool {
        self.pending.is_empty()
    }

    /// The nodes that could be at this end of an event, in order of id.
    pub fn eligible(&self, dataset: &Dataset, past: Past, end: End) -> Vec<NodeId> {
        (0..self.is_destination.len() as NodeId).filter(|&node| self.is_eligible(dataset, past, node, end)).collect()
    }

    /// The number of eligible destinations.
    pub fn destinations(&self) -> usize {
        self.destinations
    }

    pub(crate) fn is_destination(&self, node: NodeId) -> bool {
        self.is_destination[node as usize]
    }

    pub(super) fn nodes(&self) -> NodeId {
        self.is_destination.len() as NodeId
    }

    /// The `count` most popular destinations by each way of counting, or else all destinations, in order of id.
    pub(super) fn popular(&self, past: Past, facts: &Facts, count: Option<usize>) -> Cow<'_, [Popular]> {
        let find = || {
            let popularity = self.popularity(past, facts);
            let eligible = |&node: &NodeId| self.is_destination(node);
            let mut nodes: Vec<_> = match count {
                Some(count) => popularity.rankings().flat_map(|nodes| nodes.filter(eligible).take(count)).collect(),
                None => (0..self.nodes()).filter(eligible).collect(),
            };
            nodes.sort_unstable();
            nodes.dedup();
            Vec::from_iter(nodes.into_iter().map(|node| (node, popularity.features(past, node, facts))))
        };
        let kept = self.popular.get_or_init(|| Answer { time: past.now(), count, nodes: find() });
        if (kept.time, kept.count) == (past.now(), count) { Cow::Borrowed(&kept.nodes) } else { Cow::Owned(find()) }
    }

    pub(super) fn products(&self, past: Past) -> &TextProducts {
        self.products.get_or_init(|| TextProducts::new(past, self.is_destination.len()))
    }

    pub(super) fn popularity(&self, past: Past, facts: &Facts) -> &Popularity {
        self.popularity.get_or_init(|| Popularity::new(past, self.nodes(), facts))
    }
}
