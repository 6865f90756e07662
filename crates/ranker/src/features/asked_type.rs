//! The earlier events of the very type that a query tells: those of the pair, and those of each end.

use cross_graph::{EventId, EventType, Link, NodeId, Past, Relation};
use cross_models::{Facts, Tally, amount, share};
use cross_nn::simd::exp;

use crate::{Explained, FeatureGroup, Features, Kind, Role, Row, Rows, Support, index::freshness, short, top_by_name};

/// The latest events that are read: of a node, of a pair, and of all.
const WINDOW: usize = 384;
const PAIR_WINDOW: usize = 128;
const LATEST: usize = 30_000;
/// An event's weight falls to 1/e over these shares of the training period.
const MEMORIES: [f32; 3] = [0.006, 0.06, 0.6];
/// The source's latest answers from which others' answers are followed, and the others that are followed from each.
const ANSWERS: usize = 6;
const OTHERS: usize = 16;
/// The latest events of such a node in which they are sought.
const FOLLOWED: usize = 96;

const TALLY: usize = 5 + MEMORIES.len();

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "asked-type",
    role: Role::Evidence,
    shared: 4 + TALLY,
    kinds: &[
        Kind { name: "their earlier links of this type", columns: 2 * TALLY + 3, support: of_pair },
        Kind { name: "the destination's events of this type", columns: 2 * TALLY + 1, support: of_destination },
        Kind::new("where others went with this type", 2),
    ],
    rule: &[],
    prepare: |query, context| {
        let relation = Relation { event_type: query.event_type, backward: query.backward };
        let source = query.source.filter(|_| relation != Relation::default())?;
        Some(Box::new(AskedType::new(query.past, source, relation, context.facts)))
    },
};

struct AskedType<'a> {
    past: Past<'a>,
    facts: &'a Facts,
    source: NodeId,
    relation: Relation,
    /// The source's own events of the type.
    own: Counted,
    /// The number of their distinct partners, and the age of the latest that was new then.
    partners: usize,
    newest: f64,
    /// The weight with which those who share an answer with the source gave each node as one.
    followed: Tally<NodeId, f32>,
}

/// Some links of one relation.
#[derive(Clone, Copy, Default)]
struct Counted {
    count: f32,
    /// The number of their distinct times.
    times: f32,
    decayed: [f32; MEMORIES.len()],
    /// The ages of the latest time, of the one before it, and of the first.
    ages: [Option<f64>; 3],
}

impl<'a> AskedType<'a> {
    fn new(past: Past<'a>, source: NodeId, relation: Relation, facts: &'a Facts) -> AskedType<'a> {
        let partners = |node, relation: Relation, window| {
            let links = past.recent(node, window).iter().rev().filter(move |&&link| relation.holds(past, link));
            links.map(|&link| (link.partner(), link))
        };
        let mut firsts = Tally::<NodeId, f64>::default();
        let mut ages = firsts.reserve(WINDOW);
        partners(source, relation, WINDOW).for_each(|(node, link)| *ages.at(node) = past.age(link));

        let mut followed = Tally::<NodeId, f32>::default();
        for (&(answer, _), rank) in firsts.entries().iter().take(ANSWERS).zip(2u8..) {
            let mut others = Vec::with_capacity(OTHERS);
            for (other, _) in partners(answer, relation.inverse(), WINDOW) {
                others.extend((other != source && others.len() < OTHERS && !others.contains(&other)).then_some(other));
            }
            for &other in &others {
                let theirs = partners(other, relation, FOLLOWED).filter(|&(node, _)| node != answer);
                let weight = 1.0 / (f32::from(rank) * (others.len() + 1) as f32 * (theirs.clone().count() + 2) as f32);
                let mut sums = followed.reserve(FOLLOWED);
                theirs.for_each(|(node, _)| *sums.at(node) += weight);
            }
        }
        let newest = firsts.entries().iter().map(|own| own.1).fold(f64::INFINITY, f64::min);
        let (partners, own) = (firsts.entries().len(), Counted::default());
        let mut asked = AskedType { past, facts, source, relation, own, partners, newest, followed };
        asked.own = asked.count(past.recent(source, WINDOW))[0];
        asked
    }

    /// The links of the type that run as the relation does, and those that run against it.
    fn count(&self, links: &[Link]) -> [Counted; 2] {
        let (mut both, mut weights) = ([Counted::default(); 2], (f64::NAN, [0.0; MEMORIES.len()]));
        let is_typed =
            |link: &&Link| self.relation.event_type.is_none_or(|own| own == self.past.event_type(link.event()));
        for &link in links.iter().rev().filter(is_typed) {
            let (own, age) = (&mut both[usize::from(!self.relation.is_along(link))], self.past.age(link));
            if weights.0 != age {
                weights = (age, MEMORIES.map(|memory| exp(-((age / self.facts.span) as f32 / memory).min(60.0))));
            }
            if own.ages[2] != Some(age) {
                own.ages[(own.times as usize).min(2)] = Some(age);
                (own.ages[2], own.times) = (Some(age), own.times + 1.0);
            }
            own.count += 1.0;
            own.decayed.iter_mut().zip(weights.1).for_each(|(sum, weight)| *sum += weight);
        }
        both
    }

    fn write(&self, own: Counted, row: &mut Row) {
        if own.count == 0.0 {
            return row.write([0.0; TALLY]);
        }
        row.write([amount(own.count), amount(own.times)]);
        row.write(own.decayed.map(|sum| amount(10.0 * sum)));
        row.write(own.ages.map(|age| age.map_or(0.0, |age| freshness(age, self.facts))));
    }
}

impl Features for AskedType<'_> {
    fn share(&self, row: &mut Row) {
        let is_told = [self.relation.event_type.is_some(), self.relation.backward].map(f32::from);
        row.write(is_told);
        row.write([
            amount(self.partners as f32),
            if self.partners > 0 { freshness(self.newest, self.facts) } else { 0.0 },
        ]);
        self.write(self.own, row);
    }

    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        for (&node, mut row) in candidates.iter().zip(rows) {
            let links = self.past.between(self.source, node);
            let pair = self.count(&links[links.len().saturating_sub(PAIR_WINDOW)..]);
            pair.into_iter().for_each(|own| self.write(own, &mut row));
            let is = |age: Option<f64>, other| f32::from(age.is_some() && age == other);
            row.write([is(pair[0].ages[0], self.own.ages[0]), is(pair[0].ages[2], Some(self.newest))]);
            row.write([share(pair[0].decayed[1] / (self.own.decayed[1] + 0.1))]);

            let links = self.past.recent(node, WINDOW);
            let own = self.count(links);
            own.into_iter().for_each(|own| self.write(own, &mut row));
            row.write([share(own[1].count / (links.len() + 2) as f32)]);
            let followed = *self.followed.get(node);
            row.write([share(followed), f32::from(followed > 0.0)]);
        }
    }

    /// The nodes that have lately been the type's answer most often, and those that others gave.
    fn suggest(&self, count: usize, keep: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
        let answers = usual_answers(self.past, self.relation.event_type, self.relation.backward, count);
        let best = |all: &Tally<NodeId, f32>| {
            top_by_name(self.past, all.entries().iter().copied().filter(|own| keep(own.0)), count)
        };
        [best(&answers), best(&self.followed)].concat().into_iter().map(|(node, _)| node).collect()
    }
}

/// The answers of a type's latest events, enough to choose `count` from. A later one weighs more.
pub(crate) fn usual_answers(
    past: Past,
    event_type: Option<EventType>,
    backward: bool,
    count: usize,
) -> Tally<NodeId, f32> {
    let (events, mut answers) = (past.events(), Tally::<NodeId, f32>::default());
    let latest = (events.len().saturating_sub(LATEST)..events.len()).rev();
    let is_typed = |&index: &usize| event_type == Some(past.event_type(index as EventId));
    let mut sums = answers.reserve(8 * count);
    for (index, back) in latest.filter(is_typed).take(8 * count).zip(100u32..) {
        let event = &events[index];
        *sums.at(if backward { event.source } else { event.destination }) += 1.0 / back as f32;
    }
    answers
}

/// Counts those of some links that run in one direction and have the asked type.
fn count(pair: &Explained, links: &[Link], backward: bool) -> Support {
    let Some(event_type) = pair.event_type else { return Support::default() };
    let (relation, name) =
        (Relation { event_type: Some(event_type), backward }, pair.past.schema().type_name(event_type));
    pair.count(links.iter().filter(|&&link| relation.holds(pair.past, link)), &format!("{} event", short(name, 40)))
}

fn of_pair(pair: &Explained) -> Support {
    let is_lacking = !pair.past.has_met_as(pair.source, pair.destination, pair.event_type);
    let name = is_lacking.then_some("having no earlier link of this type");
    Support { name, ..count(pair, pair.past.between(pair.source, pair.destination), false) }
}

fn of_destination(pair: &Explained) -> Support {
    count(pair, pair.past.history(pair.destination), true)
}
