//! The head that tells what type an event will have.

use anyhow::Result;
use cross_graph::{EventId, EventType, NO_TYPE, NodeId, Past};
use cross_nn::layers::Linear;

use crate::{Context, GroupScorer, HeadRows, Query, Role, Tensors, normalise::log_sum_exp, scorer::Design};

const DESIGN: Design = Design {
    scope: "type_head",
    role: Role::Types,
    unlisted: &[],
    borrowed: &[],
    further_columns: 0,
    hidden: [32, 16],
    output: Linear::from_zero,
};

/// The latest events on which the share of typed events and the sizes of messages are measured.
const MEASURED: usize = 8192;

/// The logarithm of the share of the latest events that have a type at all. The head speaks of those alone.
pub(crate) fn log_typed_share(past: Past) -> f32 {
    let latest = past.events().len().saturating_sub(MEASURED)..past.events().len();
    let typed = latest.clone().filter(|&index| past.event_type(index as EventId) != NO_TYPE).count();
    ((typed + 1) as f32 / (latest.len() + 1) as f32).ln()
}

/// The logarithm of how many times as many events of this type a message has, if it has any, as messages have events.
pub(crate) fn log_size_ratio(past: Past, event_type: EventType) -> f32 {
    let first = past.events().len().saturating_sub(MEASURED);
    let (mut all, mut own, mut index) = ([1.0; 2], [0.0; 2], first as EventId);
    for message in past.events()[first..].chunk_by(|a, b| (a.source, a.time, a.text) == (b.source, b.time, b.text)) {
        let events = index..index + message.len() as EventId;
        index = events.end;
        let count = events.filter(|&event| past.event_type(event) == event_type).count() as f32;
        (all, own) = ([all[0] + message.len() as f32, all[1] + 1.0], [own[0] + count, own[1] + count.min(1.0)]);
    }
    let usual = all[0] / all[1];
    ((own[0] + usual) / (own[1] + 1.0) / usual).ln()
}

/// Gives a distribution over the types that the past has seen. It has no weight for any one type, so a new one needs no fit.
pub struct TypeHead {
    /// The network, which corrects smoothed counts.
    pub scorer: GroupScorer,
}

impl TypeHead {
    /// The logarithm of the probability that stands in for that of a type which the past has not seen.
    pub const UNSEEN: f32 = -12.0;

    pub(crate) fn new(seed: u64) -> Result<TypeHead> {
        Ok(TypeHead { scorer: GroupScorer::new(&DESIGN, seed)? })
    }

    pub(super) fn restore(tensors: &Tensors) -> Result<TypeHead> {
        Ok(TypeHead { scorer: GroupScorer::restore(&DESIGN, tensors)? })
    }

    /// The types that the past has seen, as a feature group takes candidates.
    pub(crate) fn candidates(past: Past) -> Vec<NodeId> {
        past.types().map(NodeId::from).collect()
    }

    /// Each type with the logarithm of its probability, given the query's source and destination as far as it has them.
    pub fn distribution<'a>(&self, query: Query<'a>, context: Context<'a>) -> Result<Vec<(EventType, f32)>> {
        let types = TypeHead::candidates(query.past);
        let logits = self.scorer.logits(HeadRows::new(&mut self.scorer.prepare(query, context), &types, 0))?;
        let total = log_sum_exp(&logits);
        Ok(types.into_iter().zip(logits).map(|(own, logit)| (own as EventType, logit - total)).collect())
    }

    /// The logarithm of the probability of the query's own type.
    pub fn log_probability<'a>(&self, query: Query<'a>, context: Context<'a>) -> Result<f32> {
        let asked = query.event_type;
        let found = self.distribution(query, context)?.into_iter().find(|&(own, _)| Some(own) == asked);
        Ok(found.map_or(TypeHead::UNSEEN, |(_, logarithm)| logarithm))
    }
}
