//! JODIE's table: user, item, time, the user's state and any number of features. Users and items each count from 0.

use anyhow::{Context, Result, ensure};
use cross_common::quote;
use cross_graph::{Event, Features, NO_TEXT, Nodes, TextId};

use super::{
    bundle::Bundle,
    events::{featured, push},
};
use crate::{Dataset, End, LabelOf, ids, labels::LabelNumbers, table::Row};

const FIRST_FEATURE: usize = 4;

/// A table of events whose last cells are features, in the file's order.
#[derive(Default)]
pub(super) struct Read {
    pub nodes: Nodes,
    pub events: Vec<Event>,
    pub two_kinds: bool,
    labels: LabelNumbers,
    features: Features,
}

impl Read {
    /// The first row says how many features there are.
    pub fn features(&mut self, row: &Row, first: usize) -> Result<TextId> {
        let number = |cell: &str| {
            let number = cell.parse::<f32>().ok().filter(|number| number.is_finite());
            number.with_context(|| format!("the feature {} is not a number", quote(cell)))
        };
        let numbers = row.cells_from(first).filter(|cell| !cell.is_empty()).map(number).collect::<Result<Vec<_>>>()?;
        if self.events.is_empty() {
            self.features = Features::new(numbers.len());
        }
        let usual = self.features.width() - 1;
        ensure!(numbers.len() == usual, "the row has {} features, and the first has {usual}", numbers.len());
        Ok(if usual == 0 { NO_TEXT } else { self.features.push(&numbers) })
    }

    pub fn finish(mut self) -> Dataset {
        let labels = self.labels.finish_unless_constant(LabelOf::Source, &mut self.events);
        Dataset {
            labels,
            two_kinds: self.two_kinds,
            ..Dataset::new(featured(self.nodes, self.features, self.events, &[]))
        }
    }
}

pub(super) fn read(bundle: &Bundle, stem: &str) -> Result<Read> {
    let mut read = Read { two_kinds: true, ..Read::default() };
    bundle.table(&format!("{stem}.csv"), |table| {
        table.with_open_end().for_each(|row| {
            let mut node = |end: End, column| {
                anyhow::Ok(read.nodes.intern(&format!("{}{}", end.prefix(), ids::clean(row.get(column))?)))
            };
            let (source, destination) = (node(End::Source, 0)?, node(End::Destination, 1)?);
            let (text, label) = (read.features(row, FIRST_FEATURE)?, read.labels.number(row.get(3)));
            push(&mut read.events, Event { time: row.get(2).parse()?, source, destination, text, label })
        })
    })?;
    Ok(read)
}
