//! A source's logits, set against those of its usual destinations.

use std::cmp::Reverse;

use anyhow::Result;
use cross_eval::{LinkScorer, Request};
use cross_graph::NodeId;
use cross_models::Tally;
use rayon::prelude::*;

use crate::Query;

/// The source's latest distinct partners that are in its reference set, and the latest events in which they are looked for.
const PARTNERS: usize = 32;
const OWN_EVENTS: usize = 256;
/// The commonest destinations that are in its reference set, and the latest events among which they are counted.
const POPULAR: usize = 12;
const EVENTS: usize = 512;

/// The logits of one query's candidates, with what they are to be compared with.
#[derive(Clone, Debug)]
pub struct Normalised {
    /// The model's logits. They are 0 for a query without a source.
    pub scores: Vec<f32>,
    /// The logarithm of the sum of e^logit over the source's [`reference_set`].
    pub level: f32,
}

impl Normalised {
    /// The scores of some of the candidates.
    pub fn part(&self, range: std::ops::Range<usize>) -> Normalised {
        Normalised { scores: self.scores[range].to_vec(), level: self.level }
    }
}

/// The destinations that take most of a source's next events: its latest partners and the lately popular. They depend on
/// the source and the past alone, so a probability does not depend on what else is asked.
pub fn reference_set(&Query { past, source, .. }: &Query) -> Vec<NodeId> {
    let mut nodes = Vec::with_capacity(PARTNERS + POPULAR);
    let links = source.map_or(&[][..], |source| past.recent(source, OWN_EVENTS));
    for partner in links.iter().rev().map(|link| link.partner()) {
        if nodes.len() < PARTNERS && !nodes.contains(&partner) {
            nodes.push(partner);
        }
    }
    let mut counts = Tally::<NodeId, (u16, u16)>::default();
    let mut destinations = counts.reserve(EVENTS);
    for (event, index) in past.events()[past.events().len().saturating_sub(EVENTS)..].iter().zip(0..) {
        let (count, last) = destinations.at(event.destination);
        *count += 1;
        *last = index;
    }
    let mut popular = counts.entries().to_vec();
    if popular.len() > POPULAR {
        popular.select_nth_unstable_by_key(POPULAR, |&(_, counted)| Reverse(counted));
        popular.truncate(POPULAR);
    }
    popular.sort_unstable_by_key(|&(_, counted)| Reverse(counted));
    popular.retain(|(node, _)| Some(*node) != source && !nodes.contains(node));
    nodes.extend(popular.into_iter().map(|(node, _)| node));
    nodes
}

/// The link model's scores of each query's candidates. A query's reference set is scored too if it `needs_level`, and
/// otherwise its level is 0.
pub fn link_scores(
    model: &mut dyn LinkScorer,
    asked: &[(&Query, &[NodeId])],
    needs_level: impl Fn(&Query) -> bool + Sync,
) -> Result<Vec<Normalised>> {
    let source = |&(query, candidates): &(&Query, &[NodeId])| query.source.filter(|_| !candidates.is_empty());
    let relations = Vec::from_iter(asked.iter().map(|(query, _)| query.relation(model)));
    let request = |(one @ &(query, candidates), relation): (&(&Query, &[NodeId]), _)| {
        let references = if needs_level(query) { reference_set(query) } else { Vec::new() };
        Some(Request {
            source: source(one)?,
            time: query.past.now(),
            relation,
            candidates: [candidates, &references].concat(),
        })
    };
    let requests: Vec<Request> = asked.par_iter().zip(relations).filter_map(request).collect();
    let mut scores = model.score(&requests)?.into_iter();
    let normalised = |one @ &(_, candidates): &(&Query, &[NodeId])| match source(one).and_then(|_| scores.next()) {
        Some(mut scores) => Normalised { level: log_sum_exp(&scores.split_off(candidates.len())), scores },
        None => Normalised { scores: vec![0.0; candidates.len()], level: 0.0 },
    };
    Ok(asked.iter().map(normalised).collect())
}

/// The logarithm of the sum of e^logit, or 0 for no logits.
pub(crate) fn log_sum_exp(logits: &[f32]) -> f32 {
    let top = logits.iter().copied().reduce(f32::max);
    top.map_or(0.0, |top| top + logits.iter().map(|logit| (logit - top).exp()).sum::<f32>().ln())
}
