//! Walks of two and three steps from the source to the candidate.

use std::cmp::Reverse;

use cross_graph::{NodeId, Past, prefetch};
use cross_models::{Facets, Facts, NodeCache, NodeFacet, Tally, amount, share};
use cross_nn::simd::{ln_1p, vectorised};
use rustc_hash::FxHashSet;

use crate::{Explained, FeatureGroup, Features, Kind, Role, Row, Rows, Support};

/// The latest events that give the source's partners, and another node's.
const SOURCE_WINDOW: usize = 256;
const WINDOW: usize = 96;
/// Walks go on through this many of the source's partners, the latest first.
const BRANCHES: usize = 48;

/// A step is weighed four ways: over the whole window, with a short memory, and by the events sent and received.
type Weights = [f32; 4];
const SENT: usize = 2;
const RECEIVED: usize = 3;

/// The nodes in between that an explanation names.
const NAMED: usize = 3;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "walks",
    role: Role::Evidence,
    shared: 0,
    kinds: &[Kind { name: "paths through others", columns: 28, support }],
    rule: &[],
    prepare: |query, context| Some(Box::new(Walks::from(query.past, query.source?, context.facts, context.cache))),
};

struct Walks<'a> {
    partners: Partners<'a>,
    reached: Tally<NodeId, Reach>,
    /// For each entry of `reached`, a discount for a node that everyone reaches, and then a 1 for any other node. Each
    /// takes a search of its node's history, so it is 0 until a candidate needs it.
    rarities: Vec<f32>,
    /// The most that any node is reached with in two steps.
    strongest: Weights,
    cache: Option<&'a NodeCache>,
}

/// A candidate's partners, through which walks reach it.
struct LastSteps {
    partners: Vec<(NodeId, Weights)>,
    /// What the weights were divided by.
    totals: Weights,
}

impl NodeFacet for LastSteps {
    fn bytes(&self) -> usize {
        size_of::<LastSteps>() + size_of_val(&self.partners[..])
    }
}

/// How the source reaches a node.
#[derive(Clone, Copy, Default)]
struct Reach {
    one_step: Weights,
    /// The last two are of the walks whose second step was sent.
    two_steps: Weights,
    walks: f32,
}

/// A node's distinct recent partners, the latest first, with weights that sum to less than 1.
struct Partners<'a> {
    past: Past<'a>,
    per_memory: f32,
    found: Tally<NodeId, Weights>,
}

#[inline(always)]
fn add_products(sums: &mut Weights, a: Weights, b: Weights) {
    *sums = std::array::from_fn(|way| sums[way] + a[way] * b[way]);
}

impl Partners<'_> {
    /// Returns the totals that the weights were divided by.
    fn find(&mut self, node: NodeId, window: usize) -> Weights {
        let links = self.past.recent(node, window);
        let mut found = self.found.restart(links.len());
        for link in links.iter().rev() {
            let age = 1.0 + self.past.events_since(*link) * self.per_memory;
            let sent = f32::from(link.outgoing());
            add_products(found.at(link.partner()), [1.0, 1.0 / (age * age), sent, 1.0 - sent], [1.0; 4]);
        }
        // The logarithm keeps one busy pair from drowning the other partners.
        let mut totals = [1.0, 0.1, 1.0, 1.0];
        for (_, weights) in self.found.iter_mut() {
            *weights = weights.map(ln_1p);
            add_products(&mut totals, *weights, [1.0; 4]);
        }
        let shares = totals.map(f32::recip);
        self.found.iter_mut().for_each(|(_, weights)| *weights = std::array::from_fn(|way| weights[way] * shares[way]));
        totals
    }
}

impl Features for Walks<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        let mut known = Facets::of(self.cache, candidates);
        vectorised(
            #[inline(always)]
            || {
                for (&candidate, mut row) in candidates.iter().zip(rows) {
                    let last_steps = known.next(candidate, || self.last_steps(candidate));
                    self.write(candidate, &last_steps, &mut row);
                }
            },
        )
    }
}

impl<'a> Walks<'a> {
    fn from(past: Past<'a>, source: NodeId, facts: &Facts, cache: Option<&'a NodeCache>) -> Walks<'a> {
        let events = facts.events.max(1) as f32;
        let mut partners = Partners { past, per_memory: 25.0 / events, found: Tally::with_capacity(SOURCE_WINDOW) };
        partners.find(source, SOURCE_WINDOW);
        let own = partners.found.entries();
        let first_steps = own[..own.len().min(BRANCHES)].to_vec();
        first_steps.iter().for_each(|&(middle, _)| prefetch(past.recent(middle, WINDOW)));
        let mut reached = Tally::<NodeId, Reach>::with_capacity(1024);
        let mut in_one = reached.reserve(own.len());
        own.iter().for_each(|&(node, one_step)| in_one.at(node).one_step = one_step);
        for (middle, first) in first_steps {
            partners.find(middle, WINDOW);
            let mut in_two = reached.reserve(partners.found.entries().len());
            for &(node, second) in partners.found.entries().iter().filter(|(node, _)| *node != source) {
                let reach = in_two.at(node);
                add_products(&mut reach.two_steps, first, [second[0], second[1], second[SENT], second[SENT]]);
                reach.walks += 1.0;
            }
        }
        let mut strongest = [1e-9f32; 4];
        for (_, reach) in reached.entries() {
            strongest = std::array::from_fn(|way| strongest[way].max(reach.two_steps[way]));
        }
        let rarities = reached.entries().iter().map(|_| 0.0).chain([1.0]).collect();
        Walks { partners, reached, rarities, strongest, cache }
    }

    fn last_steps(&mut self, candidate: NodeId) -> LastSteps {
        LastSteps { totals: self.partners.find(candidate, WINDOW), partners: self.partners.found.entries().to_vec() }
    }

    #[inline(always)]
    fn write(&mut self, candidate: NodeId, LastSteps { partners, totals }: &LastSteps, out: &mut Row) {
        let Reach { two_steps: two, walks, .. } = *self.reached.get(candidate);
        // Walks of three steps; shared partners; and those again, if rare and if the two met them in opposite directions.
        let (mut three, mut shared, mut crossed, mut ends) = ([0.0; 4], [0.0; 4], [0.0; 4], 0.0);
        for &(node, last) in partners {
            let index = self.reached.index_of(node);
            if self.rarities[index] == 0.0 {
                self.rarities[index] = 10.0 / (10 + self.partners.past.history(node).len()) as f32;
            }
            let (Reach { one_step, two_steps, walks }, rarity) = (*self.reached.value(index), self.rarities[index]);
            let last_if_rare = [last[0], last[1], rarity * last[0], rarity * last[1]];
            add_products(&mut three, [two_steps[0], two_steps[1], two_steps[0], two_steps[1]], last_if_rare);
            add_products(&mut shared, one_step, last);
            add_products(&mut crossed, one_step, [last_if_rare[2], last_if_rare[3], last[RECEIVED], last[SENT]]);
            ends += f32::from(walks > 0.0);
        }
        for way in 0..2 {
            let relative = |weight: f32| amount(100.0 * weight / self.strongest[way]);
            out.write([share(two[way]), relative(two[way]), share(three[way]), relative(three[way])]);
            out.write([amount(10.0 * totals[way])]);
        }
        out.write([2.0 * amount(walks), amount(ends), 2.0 * ends / (partners.len() + 1) as f32]);
        out.write([share(two[2]), share(two[3])]);
        out.write(shared.map(share));
        out.write(crossed.map(share));
        out.write([2, 3].map(|way| amount(1000.0 * three[way] / self.strongest[way - 2])));
        out.write([0, 1, 2].map(|way| amount(10.0 * three[way] * totals[way % 2] / self.strongest[way % 2])));
    }
}

/// Names the nodes in between, with each end's latest event with them, or else the nodes on the paths of three steps.
fn support(pair: &Explained) -> Support {
    let Explained { past, source, destination, .. } = *pair;
    let names = |nodes: &[NodeId]| Vec::from_iter(nodes.iter().take(NAMED).map(|&node| pair.name(node))).join(", ");
    let partners = |node| FxHashSet::from_iter(past.recent(node, SOURCE_WINDOW).iter().map(|link| link.partner()));
    let ours = Vec::from_iter(partners(source).into_iter().filter(|&node| node != destination));

    let strength = |node| past.between(source, node).len().min(past.between(destination, node).len());
    let mut between = Vec::from_iter(ours.iter().copied().filter(|&node| node != source && strength(node) > 0));
    between.sort_by_cached_key(|&node| (Reverse(strength(node)), past.name(node)));
    if !between.is_empty() {
        let latest = |&node| [source, destination].map(|end| past.between(end, node).last().map(|link| link.event()));
        let others =
            if between.len() > NAMED { format!("{} others, most often ", between.len()) } else { String::new() };
        let events = between.iter().take(NAMED).flat_map(latest).flatten().collect();
        return Support { detail: format!("both have met {others}{}", names(&between)), events, name: None };
    }

    let theirs = partners(destination);
    let share = |&node: &NodeId| {
        let own = partners(node);
        (node, own.intersection(&theirs).filter(|&&other| other != source).count() as f32 / (own.len() + 4) as f32)
    };
    let mut shares = Vec::from_iter(ours.iter().map(share).filter(|&(_, share)| share > 0.0));
    shares.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| past.name(a.0).cmp(past.name(b.0))));
    Support::from(match Vec::from_iter(shares.into_iter().map(|(node, _)| node)) {
        nodes if nodes.is_empty() => "no recent path of two or three steps".to_owned(),
        nodes => format!("the destination's partners have also met the source's {}", names(&nodes)),
    })
}
