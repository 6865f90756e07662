//! Fits the head that tells an event's type.

use anyhow::Result;
use cross_eval::sample;
use cross_graph::{NO_TYPE, NodeId, Random, mix};
use cross_nn::softmax_cross_entropy;
use rayon::prelude::*;

use super::{Fitting, List, Schedule};
use crate::{HeadRows, Query, TypeHead, top_k};

/// The events that are learned from, which are drawn from this last share of all if that has enough.
const EVENTS: usize = 10_000;
const LATE: f64 = 0.4;
/// A list has the true type, this many that the plain rule puts first, and this many that stand for the rest.
const LIKELY: usize = 24;
const DRAWN: usize = 12;
/// One event in this many is asked without its source, and one without its destination.
const HIDDEN: usize = 12;
/// Little data gets more passes, up to this many steps in all.
const LEAST_STEPS: usize = 800;

/// One event's types, the true one first. An offset includes the logarithm of how many types its row stands for.
struct TypeList(HeadRows);

impl List for TypeList {
    fn draw(&self, _: &mut Random) -> (&[f32], Vec<f32>, impl Fn(&mut [f32]) -> f32) {
        (&self.0.shared, self.0.rows.clone(), |logits| {
            logits.iter_mut().zip(&self.0.offsets).for_each(|(logit, offset)| *logit += offset);
            softmax_cross_entropy(logits, 0, 0.0)
        })
    }
}

impl TypeHead {
    /// Fits a head on a sample of late events. It reads no score of the link model, so they need not be held out.
    pub fn fit(&Fitting { graph, context, ref held_out, first, seed, progress, .. }: &Fitting) -> Result<TypeHead> {
        progress.start("Fitting the types", 0);
        let head = TypeHead::new(seed)?;
        let late =
            first.max(held_out.end.saturating_sub(EVENTS.max((LATE * held_out.end as f64) as usize)))..held_out.end;
        let list = |index: usize| {
            let (event, own) = (graph.events()[index], graph.event_type(index));
            let (past, mut random) = (graph.before(event.time), Random::new(mix(seed, index as u64)));
            let mut others = TypeHead::candidates(past);
            others.remove(others.iter().position(|&other| own != NO_TYPE && other == NodeId::from(own))?);
            let mut end = |node| Some(node).filter(|_| random.below(HIDDEN) > 0);
            let query = Query { source: end(event.source), destination: end(event.destination), ..Query::of(0, past) };
            let mut prepared = head.scorer.prepare(query, context);
            let rule = HeadRows::new(&mut prepared, &others, 0).offsets;
            let ranked = Vec::from_iter(top_k(others.into_iter().zip(rule), usize::MAX).into_iter().map(|own| own.0));
            let (likely, rest) = ranked.split_at(LIKELY.min(ranked.len()));
            let types =
                Vec::from_iter([&own.into()].into_iter().chain(likely).chain(random.some(rest, DRAWN)).copied());
            let mut rows = HeadRows::new(&mut prepared, &types, 0);
            let stands_for = (rest.len() as f32 / DRAWN as f32).max(1.0).ln();
            rows.offsets[1 + likely.len()..].iter_mut().for_each(|offset| *offset += stands_for);
            // A copy has no spare room, which a pooled buffer has.
            Some(TypeList(rows.clone()))
        };
        let lists: Vec<_> = sample(late, EVENTS, &mut Random::new(seed)).into_par_iter().filter_map(list).collect();
        head.scorer.fit(
            Schedule { batch: 32, ..Schedule::short(seed) }.at_least(LEAST_STEPS, lists.len()),
            &Vec::from_iter(&lists),
            &[],
        )?;
        Ok(head)
    }
}
