//! A source's logits, set against those of its usual destinations.

use std::cmp::Reverse;

use anyhow::Result;
use cross_eval::Request;
use cross_graph::{NodeId, Past};
use cross_models::Tally;
use rayon::prelude::*;

use crate::scoring::Scorer;

/// The source of a draft whose sender is unknown or left out.
pub const NO_NODE: NodeId = NodeId::MAX;

/// The source's latest distinct partners that are rivals, and the latest events in which they are looked for.
const PARTNERS: usize = 32;
const OWN_EVENTS: usize = 256;
/// The commonest destinations that are rivals, and the latest events among which they are counted.
const POPULAR: usize = 12;
const EVENTS: usize = 512;

/// The logits of one request's candidates, with what they are to be compared with.
#[derive(Clone, Debug)]
pub struct Levelled {
    /// The model's logits. They are 0 for a request without a source.
    pub scores: Vec<f32>,
    /// The logarithm of the sum of e^logit over the source's [`rivals`].
    pub level: f32,
}

/// The destinations that take most of a source's next events: its latest partners and the lately popular. They depend on
/// the source and the past alone, so a probability does not depend on what else is asked. `source` may be [`NO_NODE`].
pub fn rivals(past: Past, source: NodeId) -> Vec<NodeId> {
    let mut rivals = Vec::with_capacity(PARTNERS + POPULAR);
    let links = if source == NO_NODE { &[] } else { past.recent(source, OWN_EVENTS) };
    for partner in links.iter().rev().map(|link| link.partner()) {
        if rivals.len() < PARTNERS && !rivals.contains(&partner) {
            rivals.push(partner);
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
    popular.retain(|(node, _)| *node != source && !rivals.contains(node));
    rivals.extend(popular.into_iter().map(|(node, _)| node));
    rivals
}

/// Scores each request's candidates together with its source's rivals.
pub fn score_levelled(scorer: &mut Scorer, requests: &[Request]) -> Result<Vec<Levelled>> {
    let is_asked = |request: &&Request| request.source != NO_NODE && !request.candidates.is_empty();
    let with_rivals = |request: &Request| {
        let rivals = rivals(scorer.query(request, Vec::new()).past, request.source);
        Request { candidates: [&request.candidates[..], &rivals].concat(), ..*request }
    };
    let extended: Vec<Request> = requests.par_iter().filter(is_asked).map(with_rivals).collect();
    let mut scores = scorer.score(&extended)?.into_iter();
    let levelled = |request: &Request| match is_asked(&request).then(|| scores.next()).flatten() {
        Some(mut scores) => Levelled { level: log_sum_exp(&scores.split_off(request.candidates.len())), scores },
        None => Levelled { scores: vec![0.0; request.candidates.len()], level: 0.0 },
    };
    Ok(requests.iter().map(levelled).collect())
}

/// 0 for no logits.
fn log_sum_exp(logits: &[f32]) -> f32 {
    let top = logits.iter().copied().reduce(f32::max);
    top.map_or(0.0, |top| top + logits.iter().map(|logit| (logit - top).exp()).sum::<f32>().ln())
}
