//! The plain rules that have a setting, which is chosen on the periods just before the replay.

use cross_eval::{recall, sample};
use cross_graph::{
    Graph, NodeId, Past, Random, Time,
    lexical::{Idf, Term},
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::periods::{Period, Question, Visit};

/// The half-lives that are tried, as shares of the time before the replay.
const HALF_LIVES: [f64; 5] = [0.01, 0.03, 0.1, 0.3, 1.0];
/// They are tried on this many periods, with at most this many lists each.
const TRIED_PERIODS: i128 = 3;
const TRIED_LISTS: usize = 300;
/// A rule starts from this many events before its first period, and reads this many of a text's heaviest terms.
const EVENTS: usize = 1_000_000;
const TERMS: usize = 24;

/// How a rule finds the nodes that it puts before the most active ones.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rule {
    /// The owner's own partners, by their decayed events with it.
    Decayed,
    /// The nodes whose partners' texts share the most with the owner's, by decayed TF-IDF overlap.
    Words,
}

/// A rule with the sums that follow the past as it grows. A later event is added with a higher weight, so none needs decaying.
pub(super) struct Following<'a> {
    rule: Rule,
    graph: &'a Graph,
    question: Question,
    /// In the data's unit of time.
    pub half_life: f64,
    /// The time at which an event weighs 1.
    origin: Time,
    counted: Option<usize>,
    /// By node, and the eligible ones in that order.
    activity: Vec<f64>,
    order: Vec<NodeId>,
    idf: &'a Idf,
    /// For each term, its weight in the texts of each node's partners.
    words: FxHashMap<Term, FxHashMap<NodeId, f64>>,
}

impl Rule {
    pub fn name(self) -> &'static str {
        if self == Rule::Decayed { "decayed" } else { "words" }
    }

    /// The rule with the half-life that does best on the periods of this `span` before `start`.
    pub fn tuned<'a>(
        self,
        graph: &'a Graph,
        idf: &'a Idf,
        question: Question,
        start: Time,
        span: i128,
    ) -> Following<'a> {
        let before = graph.before(start);
        let whole = before.regular_events().first().map_or(1.0, |event| start.since(event.time));
        let fresh = |share: f64| Following {
            rule: self,
            graph,
            question,
            half_life: share * whole,
            origin: start,
            counted: None,
            activity: vec![0.0; graph.nodes().len()],
            order: Vec::new(),
            idf,
            words: FxHashMap::default(),
        };
        let cut = |back: i128| Time::from_billionths(start.billionths().saturating_sub(back.saturating_mul(span)));
        let period = |back| {
            let (start, end) = (cut(back)?, cut(back - 1)?);
            let period = Period { start, events: graph.count_before(start)..graph.count_before(end) };
            Some((start, period.visits(graph, &question)))
        };
        let periods = Vec::from_iter((1..=TRIED_PERIODS).rev().filter_map(period));
        let total = |&share: &f64| {
            let (mut rule, mut total) = (fresh(share), 0.0);
            for (start, visits) in &periods {
                let past = graph.before(*start);
                rule.advance(past, None);
                let drawn = sample(0..visits.len(), TRIED_LISTS, &mut Random::new(0)).into_iter();
                total +=
                    drawn.map(|index| recall(&rule.list(past, &visits[index]), &visits[index].partners)).sum::<f64>();
            }
            (share, total)
        };
        let tried: Vec<_> = HALF_LIVES.par_iter().map(total).collect();
        fresh(tried.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(1.0, |(share, _)| share))
    }
}

impl Following<'_> {
    fn weight(&self, time: Time) -> f64 {
        let age = if time < self.origin { -self.origin.since(time) } else { time.since(self.origin) };
        (age / self.half_life).min(900.0).exp2()
    }

    /// Catches up with a later past. Without a list of the `eligible` nodes, those that have been active are.
    pub fn advance(&mut self, past: Past, eligible: Option<&[NodeId]>) {
        let end = past.events().len();
        let mut terms = FxHashMap::default();
        for index in self.counted.replace(end).unwrap_or(end.saturating_sub(EVENTS))..end {
            let Some([owner, partner]) = self.question.ends(self.graph, index) else { continue };
            let weight = self.weight(past.events()[index].time);
            self.activity[partner as usize] += weight;
            if self.rule == Rule::Words {
                for &(term, own) in
                    &*terms.entry(owner).or_insert_with(|| self.idf.vector(past.node_text(owner), TERMS))
                {
                    *self.words.entry(term).or_default().entry(partner).or_default() += weight * f64::from(own);
                }
            }
        }
        let active = || (0..).zip(&self.activity).filter(|&(_, &sum)| sum > 0.0).map(|(node, _)| node).collect();
        let nodes = eligible.map_or_else(active, <[NodeId]>::to_vec);
        self.order = in_order(past, nodes.into_iter().map(|node| (node, self.activity[node as usize])));
    }

    pub fn list(&self, past: Past, visit: &Visit) -> Vec<NodeId> {
        let mut sums = FxHashMap::<NodeId, f64>::default();
        if self.rule == Rule::Decayed {
            for link in self.question.links(past, visit.owner) {
                *sums.entry(link.partner()).or_default() += self.weight(past.event(link).time);
            }
        } else {
            for (term, own) in self.idf.vector(past.node_text(visit.owner), TERMS) {
                for (&node, weight) in self.words.get(&term).into_iter().flatten() {
                    *sums.entry(node).or_default() += weight * f64::from(own);
                }
            }
        }
        let first = in_order(past, sums.into_iter());
        self.question.first_wanted(past, visit, first.into_iter().chain(self.order.iter().copied()))
    }
}

/// The nodes by falling weight, and then by name.
fn in_order(past: Past, weights: impl Iterator<Item = (NodeId, f64)>) -> Vec<NodeId> {
    let mut weights = Vec::from_iter(weights);
    weights.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then_with(|| past.name(a.0).cmp(past.name(b.0))));
    weights.into_iter().map(|(node, _)| node).collect()
}
