//! How popular a destination has been lately, beside the source and its latest destinations.

use std::sync::Arc;

use cross_graph::{NodeId, Past};
use cross_models::{Facets, NodeFacet};
use cross_nn::simd::add_scaled;

use crate::{
    Catalogue, Context, FeatureGroup, Features, Kind, Role, Row, Rows,
    index::{ACTIVITY_FEATURES, Popularity},
    retrieve::POOLED,
};

/// The source's latest destinations whose activity is averaged, and the latest events in which they are looked for.
const CHOSEN: usize = 8;
const EVENTS: usize = 64;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "popularity",
    role: Role::ShortList,
    shared: 2 * ACTIVITY_FEATURES,
    kinds: &[Kind::new("the destination's popularity", ACTIVITY_FEATURES + 1)],
    rule: &[],
    prepare: |query, context| {
        let (past, catalogue) = (query.past, context.catalogue?);
        let popularity = catalogue.popularity(past, context.facts);
        // They are the same for every source, so the cache holds them under the first node.
        let usual = Facets::of(context.cache, &[0]).next(0, || {
            let nodes = catalogue.popular(past, context.facts, POOLED, &|_| true).into_iter();
            UsualNodes(nodes.map(|node| (node, popularity.features(past, node, context.facts))).collect())
        });
        Some(Box::new(Popular { past, source: query.source, context, catalogue, popularity, usual }))
    },
};

/// The popular destinations of a pool of the usual size, in order of id, with their features.
struct UsualNodes(Vec<(NodeId, [f32; ACTIVITY_FEATURES])>);

impl NodeFacet for UsualNodes {
    fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

struct Popular<'a> {
    past: Past<'a>,
    source: Option<NodeId>,
    context: Context<'a>,
    catalogue: &'a Catalogue,
    popularity: &'a Popularity,
    usual: Arc<UsualNodes>,
}

impl Popular<'_> {
    fn of(&self, node: NodeId) -> [f32; ACTIVITY_FEATURES] {
        self.popularity.features(self.past, node, self.context.facts)
    }
}

impl Features for Popular<'_> {
    fn share(&self, row: &mut Row) {
        let Some(source) = self.source else { return };
        let chosen = self.past.recent(source, EVENTS).iter().rev().filter(|link| link.outgoing()).take(CHOSEN);
        let mut mean = [0.0; ACTIVITY_FEATURES];
        let share = 1.0 / chosen.clone().count() as f32;
        chosen.for_each(|link| add_scaled(&mut mean, share, &self.of(link.partner())));
        row.write([self.of(source), mean].as_flattened());
    }

    /// It is fastest for candidates in order of id.
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        let first = self.usual.0.partition_point(|(node, _)| Some(node) < candidates.first());
        let mut usual = self.usual.0[first..].iter().peekable();
        for (&node, mut row) in candidates.iter().zip(rows) {
            while usual.next_if(|(other, _)| *other < node).is_some() {}
            row.write(usual.next_if(|(other, _)| *other == node).map_or_else(|| self.of(node), |&(_, own)| own));
            row.write([f32::from(self.context.inputs.id(node).is_some())]);
        }
    }

    fn suggest(&self, count: usize, _: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
        match count == POOLED {
            true => self.usual.0.iter().map(|&(node, _)| node).collect(),
            false => self.catalogue.popular(self.past, self.context.facts, count, &|_| true),
        }
    }
}
