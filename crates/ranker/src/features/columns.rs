//! How the numbers and categories of a candidate, and of its earlier events, suit those around the source.

use cross_graph::{Column, Link, NodeId, Past, Value};
use cross_models::ColumnScale;

use crate::{Explained, FeatureGroup, Features, Kind, Role, Rows, Support};

/// The columns of events share this many slots in turn, and so do those of nodes.
const SLOTS: usize = 6;
const EACH: usize = 3;
/// The latest events of a node or a pair that are read.
const WINDOW: usize = 16;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "columns",
    role: Role::Evidence,
    shared: 0,
    kinds: &[
        Kind::new("the columns of earlier events", SLOTS * EACH),
        Kind { name: "the columns of the nodes", columns: SLOTS * EACH, support },
    ],
    rule: &[],
    prepare: |query, context| {
        let (past, source, records) = (query.past, query.source?, &context.facts.records);
        let find = |columns: &[Column], scale: &ColumnScale| columns.iter().position(|own| own.name == scale.name);
        let sent = Vec::from_iter(latest(past.history(source), true));
        let of_events = records.event_columns.iter().enumerate().filter_map(|(index, scale)| {
            let column = find(past.schema().event_columns(), scale)?;
            let usual = sent.iter().map(|link| past.event_value(link.event(), column)).collect();
            Some(Read::new(column, index, scale, usual, Value::Missing))
        });
        let of_nodes = records.node_columns.iter().enumerate().filter_map(|(index, scale)| {
            let column = find(past.schema().node_columns(), scale)?;
            let usual = sent.iter().map(|link| past.node_value(link.partner(), column)).collect();
            Some(Read::new(column, index, scale, usual, past.node_value(source, column)))
        });
        Some(Box::new(Columns { past, source, of_events: of_events.collect(), of_nodes: of_nodes.collect() }))
    },
};

struct Columns<'a> {
    past: Past<'a>,
    source: NodeId,
    of_events: Vec<Read<'a>>,
    of_nodes: Vec<Read<'a>>,
}

/// One column that training knew, with what the source has of it.
struct Read<'a> {
    column: usize,
    slot: usize,
    scale: &'a ColumnScale,
    /// Its values in the source's latest events or destinations, and their mean if they are numbers.
    usual: Vec<Value<'a>>,
    mean: Option<f32>,
    /// The source's own value.
    own: Value<'a>,
}

fn latest(links: &[Link], outgoing: bool) -> impl Iterator<Item = Link> + Clone {
    links.iter().rev().take(WINDOW).filter(move |link| link.outgoing() == outgoing).copied()
}

impl<'a> Read<'a> {
    fn new(column: usize, index: usize, scale: &'a ColumnScale, usual: Vec<Value<'a>>, own: Value<'a>) -> Read<'a> {
        Read { column, slot: index % SLOTS, scale, mean: mean(scale, usual.iter().copied()), usual, own }
    }
}

/// The mean of the standardised numbers among some values, if there are any.
fn mean<'v>(scale: &ColumnScale, values: impl Iterator<Item = Value<'v>>) -> Option<f32> {
    let numbers = values.filter_map(|value| scale.standardise(value));
    let (sum, count) = numbers.fold((0.0, 0.0), |(sum, count), number| (sum + number, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// How near two numbers are, from 0 to 2. It is 0 if either is missing.
fn nearness(a: Option<f32>, b: Option<f32>) -> f32 {
    a.zip(b).map_or(0.0, |(a, b)| 2.0 / (1.0 + (a - b).abs()))
}

/// The share of some values that are this category, from 0 to about 3.
fn matching<'v>(category: Value, values: impl Iterator<Item = Value<'v>>) -> f32 {
    let Value::Category(_) = category else { return 0.0 };
    let (same, count) = values.fold((0.0, 1.0), |(same, count), own| (same + f32::from(own == category), count + 1.0));
    3.0 * (same / count).sqrt()
}

impl Features for Columns<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        let past = self.past;
        let add = |sums: &mut [f32; EACH], own: [f32; EACH]| (0..EACH).for_each(|index| sums[index] += own[index]);
        for (&candidate, mut row) in candidates.iter().zip(rows) {
            let received = latest(past.history(candidate), false);
            let between = latest(past.between(self.source, candidate), true);
            let mut slots = [[[0.0; EACH]; SLOTS]; 2];
            for read in &self.of_events {
                let [theirs, shared] = [&received, &between]
                    .map(|links| links.clone().map(|link: Link| past.event_value(link.event(), read.column)));
                let features = match read.usual.iter().find(|&&value| value != Value::Missing) {
                    Some(&last @ Value::Category(_)) => [matching(last, theirs), matching(last, shared), 0.0],
                    _ => {
                        let theirs = mean(read.scale, theirs);
                        [theirs.unwrap_or(0.0), mean(read.scale, shared).unwrap_or(0.0), nearness(theirs, read.mean)]
                    }
                };
                add(&mut slots[0][read.slot], features);
            }
            for read in &self.of_nodes {
                let value = past.node_value(candidate, read.column);
                let visitors = received.clone().map(|link| past.node_value(link.partner(), read.column));
                let own = read.scale.standardise(read.own);
                let features = match read.scale.standardise(value) {
                    number @ Some(standard) => [standard, nearness(number, read.mean), nearness(number, own)],
                    None => [
                        matching(value, read.usual.iter().copied()),
                        matching(value, [read.own].into_iter()),
                        own.map_or_else(
                            || matching(read.own, visitors.clone()),
                            |_| nearness(own, mean(read.scale, visitors.clone())),
                        ),
                    ],
                };
                add(&mut slots[1][read.slot], features);
            }
            row.write(slots.as_flattened().as_flattened());
        }
    }
}

/// Each of the destination's values, and for a category how many of the source's latest destinations have it.
fn support(&Explained { past, source, destination, .. }: &Explained) -> Support {
    let chosen = latest(past.history(source), true);
    let fact = |(index, column): (usize, &Column)| match past.node_value(destination, index) {
        Value::Missing => None,
        Value::Number(number) => Some(format!("{} {number}", column.name)),
        value @ Value::Category(name) => {
            let same = chosen.clone().filter(|link| past.node_value(link.partner(), index) == value).count();
            Some(format!("{} {name}, like {same} of the source's last {}", column.name, chosen.clone().count()))
        }
    };
    Vec::from_iter(past.schema().node_columns().iter().enumerate().filter_map(fact)).join("; ").into()
}
