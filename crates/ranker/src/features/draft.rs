//! What a draft holds, and how lately each candidate has been in touch. The other draft groups share its scales.

use cross_graph::{Link, NodeId, Past};
use cross_models::{Facts, amount};
use rustc_hash::FxHashSet;

use super::co_recipients;
use crate::{FeatureGroup, Features, Kind, Query, Role, Row, Rows};

/// The latest events of a candidate, and of the pair, whose times are read.
const RECENT: usize = 32;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "draft",
    role: Role::Draft,
    shared: 4,
    kinds: &[Kind::new("the latest messages of the destination and of the pair", 12)],
    rule: &[],
    prepare: |query, context| {
        let words = context.messages.zip(query.text).map_or(0, |(index, text)| index.segmenter.term_counts(text).len());
        Some(Box::new(Draft { query: query.clone(), facts: context.facts, words }))
    },
};

struct Draft<'a> {
    query: Query<'a>,
    facts: &'a Facts,
    /// The number of its distinct words.
    words: usize,
}

impl Features for Draft<'_> {
    fn share(&self, row: &mut Row) {
        let chosen = FxHashSet::from_iter(&self.query.chosen).len();
        let compared = self.query.compared();
        let events = compared.iter().map(|&node| self.query.past.recent(node, co_recipients::EVENTS).len());
        let mean_events = events.sum::<usize>() as f32 / compared.len().max(1) as f32;
        row.write([amount(self.words as f32), f32::from(chosen > 0), amount(chosen as f32), amount(mean_events)]);
    }

    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        let Query { past, source, .. } = self.query;
        for (&candidate, mut row) in candidates.iter().zip(rows) {
            for links in [past.history(candidate), between(past, source, candidate)] {
                let mut weights = [0.0; 2];
                let mut ages = [None; 2];
                let latest = &links[links.len().saturating_sub(RECENT)..];
                for &link in latest {
                    let age = past.age(link);
                    weights[usize::from(link.outgoing())] += recency(age, self.facts);
                    ages[usize::from(link.outgoing())] = Some(age);
                }
                let sent = latest.iter().filter(|link| link.outgoing()).count();
                row.write([amount(links.len() as f32), 2.0 * sent as f32 / (latest.len() + 1) as f32]);
                row.write(weights.map(|weight| amount(10.0 * weight)));
                row.write(ages.map(|age| age.map_or(0.0, |age| (3.5 - 3.0 * self.facts.log_age(age)).max(0.1))));
            }
        }
    }

    fn choose(&mut self, query: &Query) {
        self.query.chosen.clone_from(&query.chosen);
    }
}

/// The links between a candidate and the source, if there is one.
pub(super) fn between<'a>(past: Past<'a>, source: Option<NodeId>, candidate: NodeId) -> &'a [Link] {
    source.map_or(&[], |source| past.between(source, candidate))
}

/// A share of 0 to 1 on a scale of about 0 to 3, on which 1 in 100 is well clear of none.
pub(super) fn share(part: f32) -> f32 {
    0.5 * cross_nn::simd::ln_1p(200.0 * part)
}

/// The weight of an event of this age, which halves over the first hundredth of the training period and then fades slowly.
pub(super) fn recency(age: f64, facts: &Facts) -> f32 {
    (1.0 + 100.0 * age / facts.span).recip() as f32
}

/// The `count` nodes with the most votes, as far as `keep` agrees. Ties go by name, since ids differ between engines.
pub(super) fn most_voted(
    past: Past,
    votes: impl Iterator<Item = (NodeId, f32)>,
    count: usize,
    keep: &dyn Fn(NodeId) -> bool,
) -> Vec<NodeId> {
    let mut votes = Vec::from_iter(votes.filter(|&(node, _)| keep(node)));
    votes.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then_with(|| past.name(a.0).cmp(past.name(b.0))));
    votes.into_iter().take(count).map(|(node, _)| node).collect()
}
