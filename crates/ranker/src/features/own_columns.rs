//! The numbers and categories of a node and of its latest events.

use cross_graph::{Column, NodeId, Past, Value};
use cross_models::ColumnScale;

use crate::{Explained, FeatureGroup, Features, Kind, Note, Role, Rows, Support, group::key, short};

/// The columns of numbers share this many slots in turn: those of events, and those of nodes.
const SLOTS: [usize; 2] = [8, 24];
/// The latest events whose numbers are read, and those whose categories are.
const WINDOW: usize = 16;
const LATEST: usize = 3;
/// The most numbers that an explanation shows.
const SHOWN: usize = 4;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "own-columns",
    role: Role::Forecast,
    shared: 0,
    kinds: &[Kind { name: "its columns, and those of its events", columns: 2 * SLOTS[0] + SLOTS[1], support }],
    rule: &[],
    prepare: |query, context| {
        let (past, records) = (query.past, Some(&context.facts.records).filter(|own| own.has_columns())?);
        let of_events = known(past.schema().event_columns(), &records.event_columns);
        Some(Box::new(OwnColumns {
            past,
            of_events,
            of_nodes: known(past.schema().node_columns(), &records.node_columns),
        }))
    },
};

/// Each column that training knew, with its index in this graph if that has it.
type Known<'a> = Vec<(&'a ColumnScale, Option<usize>)>;

fn known<'a>(columns: &[Column], scales: &'a [ColumnScale]) -> Known<'a> {
    scales.iter().map(|scale| (scale, columns.iter().position(|own| own.name == scale.name))).collect()
}

fn present<'a>(known: &'a Known) -> impl Iterator<Item = (usize, &'a ColumnScale, usize)> {
    known.iter().enumerate().filter_map(|(index, &(scale, column))| Some((index, scale, column?)))
}

struct OwnColumns<'a> {
    past: Past<'a>,
    of_events: Known<'a>,
    of_nodes: Known<'a>,
}

impl Features for OwnColumns<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        for (&node, mut row) in candidates.iter().zip(rows) {
            let (mut of_events, mut own) = ([[0.0; 2]; SLOTS[0]], [0.0; SLOTS[1]]);
            for (index, scale, column) in present(&self.of_events) {
                let values =
                    self.past.recent(node, WINDOW).iter().map(|link| self.past.event_value(link.event(), column));
                let numbers = values.filter_map(|value| scale.standardise(value));
                let [sum, count, last] = numbers.fold([0.0; 3], |[sum, count, _], own| [sum + own, count + 1.0, own]);
                let slot = &mut of_events[index % SLOTS[0]];
                *slot = [slot[0] + sum / f32::max(count, 1.0), slot[1] + last];
            }
            for (index, scale, column) in present(&self.of_nodes) {
                own[index % SLOTS[1]] += scale.standardise(self.past.node_value(node, column)).unwrap_or(0.0);
            }
            row.write(of_events.as_flattened());
            row.write(own);
        }
    }

    fn traits(&self, node: NodeId, note: Note) {
        for (index, scale, column) in present(&self.of_nodes) {
            let (name, salt) = (|| short(&scale.name, 40), 2 * index as u64);
            match self.past.node_value(node, column) {
                Value::Category(own) => note(key(salt, own), 1.0, &|| format!("its {} is {}", name(), short(own, 40))),
                Value::Missing => note(key(salt, ""), 1.0, &|| format!("it has no {}", name())),
                Value::Number(_) => {}
            }
        }
        for (index, scale, column) in present(&self.of_events) {
            for (link, back) in self.past.recent(node, LATEST).iter().rev().zip(1u8..) {
                if let Value::Category(own) = self.past.event_value(link.event(), column) {
                    let name = || format!("a late event's {} is {}", short(&scale.name, 40), short(own, 40));
                    note(key(2 * index as u64 + 1, own), 0.6 / f32::from(back), &name);
                }
            }
        }
    }
}

fn support(&Explained { past, source: node, .. }: &Explained) -> Support {
    let fact = |whose: &str, column: &Column, value| {
        matches!(value, Value::Number(_)).then(|| format!("{whose} {} is {value}", short(&column.name, 40)))
    };
    let own = past.schema().node_columns().iter().enumerate();
    let own = own.filter_map(|(index, column)| fact("its", column, past.node_value(node, index)));
    let of_last = past.schema().event_columns().iter().enumerate().filter_map(|(index, column)| {
        fact("its last event's", column, past.event_value(past.history(node).last()?.event(), index))
    });
    Vec::from_iter(own.chain(of_last).take(SHOWN)).join("; ").into()
}
