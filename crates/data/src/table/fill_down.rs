//! Rows that leave out what the row above has said, as an order's further lines, pivot tables and merged cells do.

use rustc_hash::FxHashSet;

use super::{Table, row::Row};

/// Fills in the source and the time of such rows.
pub(crate) struct FillDown {
    source: usize,
    time: Vec<usize>,
    destinations: Vec<usize>,
    /// The columns in which a new value starts a new group.
    groups: Vec<usize>,
    /// Whether those hold for the whole row, as an order's number does, or else for the cells to their right.
    has_keys: bool,
    above: Row,
}

impl FillDown {
    pub fn new(table: &Table, source: usize, time: Vec<usize>, destinations: &[usize]) -> FillDown {
        // A column that has a new value in every row, such as a line's number, says nothing about groups.
        let numbers_lines = |column: usize| {
            let cells = table.examples(column).count();
            cells > table.examples(source).count() && FxHashSet::from_iter(table.examples(column)).len() == cells
        };
        let last = time.iter().fold(source, |last, &column| last.max(column));
        let keys = keys(table, source, destinations);
        let has_keys = !keys.is_empty();
        let labels = (0..=last).filter(|&column| !destinations.contains(&column) && !numbers_lines(column));
        let groups = if has_keys { keys } else { labels.collect() };
        FillDown { source, time, destinations: destinations.to_vec(), groups, has_keys, above: Row::default() }
    }

    /// An empty cell continues the one above unless a new group starts. So an order without a customer never gets the
    /// customer of the order before it.
    pub(super) fn complete(&mut self, row: &mut Row) {
        let is_empty = |column: &usize| row.get(*column).is_empty();
        if self.time.iter().chain(&self.destinations).chain([&self.source]).all(is_empty) {
            return;
        }
        let is_new = |&&column: &&usize| !is_empty(&column) && row.get(column) != self.above.get(column);
        let first_new =
            self.groups.iter().find(is_new).map_or(usize::MAX, |&column| if self.has_keys { 0 } else { column });
        let continues = is_empty(&self.source) && self.source < first_new;
        let leading = (0..row.len().min(first_new)).take_while(is_empty);
        let others = self.time.iter().chain([&self.source]).copied().filter(|&column| continues || column < first_new);
        for column in Vec::from_iter(leading.chain(others.filter(is_empty))) {
            row.set(column, self.above.get(column));
        }
        self.above.clone_from(row);
    }

    /// Nothing continues a row that could not be read.
    pub(super) fn interrupt(&mut self) {
        self.above = Row::default();
    }
}

/// The columns that tell groups apart, as an order's number does: in the first rows, each changes wherever a source is
/// given, and repeats as often as any in the rows that have none.
fn keys(table: &Table, source: usize, destinations: &[usize]) -> Vec<usize> {
    let pairs = || table.sample.iter().zip(table.sample.iter().skip(1));
    let repeats = |column: usize| {
        let rows = pairs().filter(|(above, row)| !row.get(column).is_empty() && row.get(column) == above.get(column));
        let is_key = !destinations.contains(&column) && rows.clone().all(|(_, row)| row.get(source).is_empty());
        if is_key { rows.count() } else { 0 }
    };
    let has_groups = pairs().any(|(_, row)| !row.get(source).is_empty());
    let most = (0..table.own_columns).map(repeats).max().filter(|&most| most > 0 && has_groups);
    (0..table.own_columns).filter(|&column| Some(repeats(column)) == most).collect()
}
