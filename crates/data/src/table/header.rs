//! Where a table starts, judged from its first rows: files come with titles, export details and comments on top.

use std::collections::BTreeMap;

use super::Row;
use crate::{columns, time};

fn filled(row: &Row) -> usize {
    row.cells.iter().filter(|cell| !cell.is_empty()).count()
}

fn known_names(row: &Row) -> usize {
    row.cells.iter().take(200).filter(|cell| columns::is_known(cell)).count()
}

fn is_comment(row: &Row) -> bool {
    let first = row.get(0);
    first.strip_prefix(['#', '%']).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

/// The most frequent count; of several, the largest.
fn usual(counts: impl Iterator<Item = usize>) -> usize {
    let mut frequencies = BTreeMap::new();
    counts.for_each(|count| *frequencies.entry(count).or_insert(0) += 1);
    frequencies.into_iter().max_by_key(|&(_, frequency)| frequency).map_or(0, |(count, _)| count)
}

pub(super) fn usual_width(sample: &[Row]) -> usize {
    usual(sample.iter().filter(|row| !is_comment(row)).map(|row| row.cells.len()))
}

/// The column names, if the table has any, and the place of its first row of data.
pub(super) fn find(sample: &[Row]) -> (Option<Vec<String>>, usize) {
    let enough = sample.iter().filter(|row| !is_comment(row)).map(filled).max().unwrap_or(0).min(3);
    let is_data = |row: &Row| {
        !is_comment(row) && filled(row) >= enough && row.cells.iter().any(time::is_time) && known_names(row) < 3
    };
    let above = &sample[..sample.iter().position(is_data).unwrap_or(sample.len())];
    let width = usual_width(&sample[above.len()..]);
    let spans = |row: &Row| !is_comment(row) && row.cells.len() >= width && filled(row) >= enough;
    let names_all = |row: &Row| known_names(row) >= 2 && (!is_comment(row) || row.cells.len().abs_diff(width) <= 1);
    // Reversed, so that of equally good rows the first wins.
    let named = (0..above.len()).rev().filter(|&at| names_all(&above[at])).max_by_key(|&at| known_names(&above[at]));
    let fullest = || (0..above.len()).rev().filter(|&at| spans(&above[at])).max_by_key(|&at| filled(&above[at]));
    match named.or_else(fullest) {
        Some(at) => {
            let marker = matches!(above[at].get(0), "#" | "%") && above[at].cells.len() > width;
            (Some(above[at].cells.iter().skip(marker.into()).map(str::to_owned).collect()), at + 1)
        }
        None => {
            // A first row with an empty cell is a bad row, not a title.
            let is_title = |row: &&Row| is_comment(row) || row.cells.len() < width || filled(row) < 2;
            (None, above.iter().take_while(is_title).count().min(sample.len().saturating_sub(1)))
        }
    }
}

/// How much the rows look like a table, to compare separators and sheets; `None` if they do not. The parts are the
/// known names in the header, the percentage of rows of the usual width, and that width.
pub(super) fn fit(sample: &[Row]) -> Option<(usize, usize, usize)> {
    let (names, first_data) = find(sample);
    let known = names.iter().flatten().take(200).filter(|name| columns::is_known(name)).count();
    let (known, width) = (if known < 2 { 0 } else { known }, usual_width(sample));
    let rows = &sample[first_data.saturating_sub(names.is_some().into())..];
    let regular = 100 * rows.iter().filter(|row| row.cells.len() == width).count() / rows.len().max(1);
    (known > 0 || width >= 2).then_some((known, regular, width))
}
