//! The types and the columns that training met. They go by name, since their numbers differ between datasets.

use std::cmp::Reverse;

use cross_graph::{Column, EventId, NO_TYPE, Past, Value};
use serde::{Deserialize, Serialize};

use crate::facts::Spread;

/// The number of types that a model has weights of their own for.
pub const COMMON_TYPES: usize = 3;

/// What a sample of the training period says about types and columns. All is empty for data that has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordFacts {
    /// The commonest types, the commonest first.
    pub types: Vec<String>,
    /// Every type of the training period, in order of name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub all_types: Vec<String>,
    /// The columns of events that had a value.
    pub event_columns: Vec<ColumnScale>,
    /// The columns of nodes that had a value.
    pub node_columns: Vec<ColumnScale>,
}

/// A column, with the mean and the deviation of its numbers on a logarithmic scale, which tames amounts of money.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnScale {
    /// The column's name.
    pub name: String,
    mean: f64,
    deviation: f64,
}

fn logarithm(value: Value) -> Option<f64> {
    if let Value::Number(number) = value { Some(number.abs().ln_1p().copysign(number)) } else { None }
}

impl ColumnScale {
    fn of<'v>(column: &Column, values: impl Iterator<Item = Value<'v>>) -> Option<ColumnScale> {
        let values = Vec::from_iter(values.filter(|&value| value != Value::Missing));
        let numbers = Vec::from_iter(values.iter().copied().filter_map(logarithm));
        let Spread { mean, deviation } = Spread::of(numbers.iter().copied(), 1e-6);
        (!values.is_empty()).then(|| ColumnScale { name: column.name.clone(), mean, deviation })
    }

    /// A number in deviations from the mean, within 3 either way; `None` for any other value.
    #[inline]
    pub fn standardise(&self, value: Value) -> Option<f32> {
        logarithm(value).map(|own| ((own - self.mean) / self.deviation).clamp(-3.0, 3.0) as f32)
    }
}

impl RecordFacts {
    /// Measures the latest `count` events of the training period, and their ends.
    pub(crate) fn learn(training: Past, count: usize) -> RecordFacts {
        let (schema, events) = (training.schema(), training.events());
        let sample = (events.len().saturating_sub(count)..events.len()).map(|index| index as EventId);
        let mut counts = vec![0; schema.type_count() + 1];
        sample.clone().for_each(|event| counts[usize::from(training.event_type(event))] += 1);
        let mut types = Vec::from_iter((0..).zip(counts).filter(|&(own, count)| own != NO_TYPE && count > 0));
        types.sort_by_key(|&(own, count)| (Reverse(count), schema.type_name(own)));
        let nodes =
            sample.clone().flat_map(|event| [events[event as usize].source, events[event as usize].destination]);
        let of_events =
            |(index, column)| ColumnScale::of(column, sample.clone().map(|event| training.event_value(event, index)));
        let of_nodes =
            |(index, column)| ColumnScale::of(column, nodes.clone().map(|node| training.node_value(node, index)));
        let mut all_types = Vec::from_iter(training.types().map(|own| schema.type_name(own).to_owned()));
        all_types.sort_unstable();
        RecordFacts {
            all_types,
            types: types.iter().take(COMMON_TYPES).map(|&(own, _)| schema.type_name(own).to_owned()).collect(),
            event_columns: schema.event_columns().iter().enumerate().filter_map(of_events).collect(),
            node_columns: schema.node_columns().iter().enumerate().filter_map(of_nodes).collect(),
        }
    }

    /// Whether training met any column.
    pub fn has_columns(&self) -> bool {
        !self.event_columns.is_empty() || !self.node_columns.is_empty()
    }
}
