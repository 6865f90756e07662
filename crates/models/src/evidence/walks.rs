//! Short walks from the source to the candidate, and the transitions that lead there.

use cross_graph::{Link, NodeId, Past};
use rustc_hash::FxHashMap;

use super::{amount, ln_1p, share};
use crate::{
    Facts,
    blocks::{CONTEXTS, Transitions},
    reasons::Kind,
};

/// The latest events that give the source's partners, and another node's.
const SOURCE_WINDOW: usize = 256;
const WINDOW: usize = 96;
/// Walks go on through this many of the source's partners, the latest first.
const BRANCHES: usize = 48;

/// Each walk is weighed twice: over all that is in the window, and with a short memory.
type Weights = [f32; 2];

pub const FEATURES: usize = 18;
pub const KINDS: &[Kind] = &[("paths through others", 13), ("where others went next", 5)];

pub struct Walks<'a> {
    partners: Partners<'a>,
    /// The weights of the walks of two steps from the source to each node, and their number.
    reached: FxHashMap<NodeId, (Weights, f32)>,
    /// The most that any other node is reached with.
    strongest: Weights,
    transitions: Transitions,
}

/// A node's distinct recent partners, the latest first, with weights that sum to less than 1.
struct Partners<'a> {
    past: Past<'a>,
    per_memory: f32,
    places: FxHashMap<NodeId, u32>,
    found: Vec<(NodeId, Weights)>,
}

impl Partners<'_> {
    /// Returns the totals that the weights were divided by.
    fn find(&mut self, links: &[Link]) -> Weights {
        self.places.clear();
        self.found.clear();
        for link in links.iter().rev() {
            let place = *self.places.entry(link.partner()).or_insert_with(|| {
                self.found.push((link.partner(), [0.0; 2]));
                self.found.len() as u32 - 1
            });
            let age = 1.0 + (self.past.events().len() as u32 - link.event()) as f32 * self.per_memory;
            let weights = &mut self.found[place as usize].1;
            *weights = [weights[0] + 1.0, weights[1] + 1.0 / (age * age)];
        }
        // The logarithm keeps one busy pair from drowning the other partners.
        let mut totals = [1.0, 0.1];
        for (_, weights) in &mut self.found {
            *weights = weights.map(ln_1p);
            totals = [totals[0] + weights[0], totals[1] + weights[1]];
        }
        self.found.iter_mut().for_each(|(_, weights)| *weights = [weights[0] / totals[0], weights[1] / totals[1]]);
        totals
    }
}

impl<'a> Walks<'a> {
    pub fn from(past: Past<'a>, source: NodeId, facts: &Facts) -> Walks<'a> {
        let events = facts.events.max(1) as f32;
        let mut partners =
            Partners { past, per_memory: 25.0 / events, places: FxHashMap::default(), found: Vec::new() };
        partners.find(past.recent(source, SOURCE_WINDOW));
        let first_steps: Vec<_> = partners.found.iter().take(BRANCHES).copied().collect();
        let mut reached = FxHashMap::<NodeId, (Weights, f32)>::default();
        reached.reserve(16 * first_steps.len());
        for (middle, first) in first_steps {
            partners.find(past.recent(middle, WINDOW));
            for &(node, second) in partners.found.iter().filter(|(node, _)| *node != source) {
                let (sum, walks) = reached.entry(node).or_default();
                (*sum, *walks) = ([sum[0] + first[0] * second[0], sum[1] + first[1] * second[1]], *walks + 1.0);
            }
        }
        let strongest = reached.values().fold([1e-9f32; 2], |top, (sum, _)| [top[0].max(sum[0]), top[1].max(sum[1])]);
        Walks { partners, reached, strongest, transitions: Transitions::of(past, source, 0.5 * events) }
    }

    pub fn describe(&mut self, candidate: NodeId, out: &mut Vec<f32>) {
        let (two, walks) = self.reached.get(&candidate).copied().unwrap_or_default();
        let totals = self.partners.find(self.partners.past.recent(candidate, WINDOW));
        let (mut three, mut ends) = ([0.0; 2], 0.0);
        for (node, last) in &self.partners.found {
            if let Some((sum, _)) = self.reached.get(node) {
                (three, ends) = ([three[0] + sum[0] * last[0], three[1] + sum[1] * last[1]], ends + 1.0);
            }
        }
        for scale in 0..2 {
            let relative = |weight: f32| amount(100.0 * weight / self.strongest[scale]);
            out.extend([share(two[scale]), relative(two[scale]), share(three[scale]), relative(three[scale])]);
            out.push(amount(10.0 * totals[scale]));
        }
        out.extend([2.0 * amount(walks), amount(ends), 2.0 * ends / (self.partners.found.len() + 1) as f32]);

        let (visits, totals) = (self.transitions.to(candidate), self.transitions.totals);
        let next = |context: usize| visits.next[context] / (totals.next[context] + 1.0);
        out.extend([
            share(next(0)),
            share((0..CONTEXTS).map(next).sum::<f32>() / CONTEXTS as f32),
            amount(10.0 * visits.after),
        ]);
        out.extend([share(visits.after / (totals.after + 1.0)), share(visits.before / (totals.before + 1.0))]);
    }
}
