//! The head that tells what type an event will have.

use anyhow::Result;
use cross_graph::{EventType, NodeId, Past};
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
