//! Where a table starts, judged from its first rows: files come with titles, export details and comments on top.
//!
//! A row is a header only on evidence, since taking a row of data for one would lose it.

use std::collections::BTreeMap;

use super::{options::Hints, row::Row};
use crate::{columns, ids, time};

/// Export details above a table take up at most this many rows that are as wide as the table.
const MAX_DETAIL_ROWS: usize = 10;

/// How a table starts.
pub(super) struct Start {
    /// The index of the header in the sample, if there is one.
    pub header: Option<usize>,
    /// The index of the first row of data.
    pub data: usize,
    /// Whether that row could just as well be a header.
    pub is_doubtful: bool,
    /// The number of cells in a row.
    pub width: usize,
}

/// What the first whole row is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Evidence {
    Header,
    LikelyHeader,
    None,
    LikelyData,
    Data,
}

pub(super) fn is_comment(row: &Row) -> bool {
    row.get(0).strip_prefix(['#', '%']).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t']))
}

/// The most frequent number of cells; of several, the largest.
fn usual_width(rows: &[Row]) -> usize {
    let mut frequencies = BTreeMap::new();
    rows.iter().filter(|row| !is_comment(row)).for_each(|row| *frequencies.entry(row.len()).or_insert(0) += 1);
    frequencies.into_iter().max_by_key(|&(_, frequency)| frequency).map_or(0, |(width, _)| width)
}

/// How much a row reads like names of columns. One that the caller asks for counts twice.
fn name_score(row: &Row, hints: &Hints) -> usize {
    let asked: Vec<String> =
        hints.names.iter().filter(|name| !time::is_number(name)).map(|name| columns::key(name)).collect();
    let is_asked = |cell: &str| {
        !asked.is_empty() && cell.len() <= 200 && !(hints.is_id)(cell) && asked.contains(&columns::key(cell))
    };
    row.filled().take(200).map(|cell| if is_asked(cell) { 2 } else { usize::from(columns::is_known(cell)) }).sum()
}

struct Sample<'a> {
    rows: &'a [Row],
    hints: &'a Hints<'a>,
    width: usize,
    /// A whole row has at least this many filled cells.
    min_filled: usize,
    /// The index of the first whole row that holds a number or a date, and so is data.
    first_dated: usize,
}

impl<'a> Sample<'a> {
    fn new(rows: &'a [Row], hints: &'a Hints) -> Sample<'a> {
        let filled = |row: &Row| if is_comment(row) { 0 } else { row.filled().take(3).count() };
        let min_filled = rows.iter().map(filled).max().unwrap_or(0);
        let is_dated = |row: &Row| {
            filled(row) >= min_filled.max(1) && row.filled().any(time::is_time) && name_score(row, hints) < 3
        };
        let first_dated = rows.iter().position(is_dated);
        let width = usual_width(&rows[first_dated.unwrap_or(0)..]);
        Sample { rows, hints, width, min_filled, first_dated: first_dated.unwrap_or(rows.len()) }
    }

    fn is_whole(&self, index: usize) -> bool {
        let row = &self.rows[index];
        !is_comment(row) && row.len() >= self.width && row.filled().count() >= self.min_filled
    }

    fn follows_blank(&self, index: usize) -> bool {
        index > 0 && self.rows[index].number > self.rows[index - 1].number + 1
    }

    /// The row that best reads like names, among those that have no data above them.
    fn named(&self) -> Option<usize> {
        let mut best: Option<((usize, bool), usize)> = None;
        let mut whole_above = 0;
        for (index, row) in self.rows.iter().enumerate() {
            // One whole row may name groups of columns. More are export details, if a blank line sets them apart.
            let is_top = match whole_above {
                0 => true,
                1 => index <= self.first_dated + 1,
                _ => self.follows_blank(index) && (self.width <= 2 || index < self.first_dated),
            };
            if is_top && (!is_comment(row) || row.len().abs_diff(self.width) <= 1) {
                let score = name_score(row, self.hints);
                let rank = (score, self.is_whole(index));
                if score >= 2 + usize::from(row.filled().any(time::is_time)) && best.is_none_or(|(best, _)| rank > best)
                {
                    best = Some((rank, index));
                }
            }
            whole_above += usize::from(self.is_whole(index));
            if whole_above > MAX_DETAIL_ROWS {
                break;
            }
        }
        best.map(|(_, index)| index)
    }

    /// The first row that is no title. A short row is one only if it has a single cell or a blank line comes after it.
    fn after_titles(&self) -> usize {
        let whole = (0..self.rows.len()).find(|&index| self.is_whole(index)).unwrap_or(0);
        let after_blank = (0..=whole).rfind(|&index| self.follows_blank(index)).unwrap_or(0);
        let is_numbers = |cell: &str| cell.contains([' ', '\t']) && cell.split_whitespace().all(time::is_number);
        let is_title = |row: &Row| is_comment(row) || row.filled().count() < 2 && !is_numbers(row.get(0));
        (after_blank..whole).find(|&index| !is_title(&self.rows[index])).unwrap_or(whole)
    }

    /// Compares a row without known names to those below it.
    fn evidence(&self, index: usize) -> Evidence {
        let top = &self.rows[index];
        let below: Vec<&Row> =
            self.rows[index + 1..].iter().filter(|row| !is_comment(row) && !row.filled().eq(top.filled())).collect();
        let column = |column: usize| below.iter().map(move |row| row.get(column)).filter(|cell| !cell.is_empty());
        let holds_times = |at: usize| column(at).next().is_some() && column(at).all(time::is_time);
        let cells = || top.cells_from(0).take(200).enumerate().filter(|(_, cell)| !cell.is_empty());

        // A data frame without names is saved with 0, 1, 2 and so on for a header.
        let counts_up = top.filled().zip(0..).all(|(cell, number)| cell == number.to_string());
        if counts_up && cells().any(|(at, _)| column(at).next().is_some() && !column(at).any(time::is_number)) {
            return Evidence::None;
        }
        if cells().any(|(_, cell)| time::is_time(cell) || (self.hints.is_id)(cell)) {
            return Evidence::Data;
        }
        let is_name = |cell: &str| !ids::is_missing(cell) && !cell.starts_with(|letter: char| letter.is_ascii_digit());
        let names_ids = |(at, cell)| columns::is_known(cell) && (top.len() == 1 || column(at).any(self.hints.is_id));
        if cells().any(names_ids) {
            Evidence::Header
        } else if below.is_empty()
            || cells().any(|(_, cell)| below.iter().any(|row| row.filled().take(200).any(|other| other == cell)))
        {
            Evidence::LikelyData
        } else if cells().any(|(at, _)| holds_times(at)) {
            if cells().all(|(_, cell)| is_name(cell)) { Evidence::LikelyHeader } else { Evidence::LikelyData }
        } else {
            Evidence::None
        }
    }
}

/// Finds the header and the first row of data among a table's first rows.
pub(super) fn find(rows: &[Row], hints: &Hints) -> Start {
    if rows.is_empty() {
        return Start { header: None, data: 0, is_doubtful: false, width: 0 };
    }
    let sample = Sample::new(rows, hints);
    let first = sample.after_titles();
    let (top, evidence) = match sample.named() {
        Some(index) => (index, Evidence::Header),
        None if sample.is_whole(first) || rows[first].len() >= sample.width => (first, sample.evidence(first)),
        // Export details may stand right above a header of unknown names.
        None => {
            match (first..rows.len()).find(|&index| sample.is_whole(index)).map(|index| (index, sample.evidence(index)))
            {
                Some((index, Evidence::LikelyHeader)) => (index, Evidence::LikelyHeader),
                _ => (first, Evidence::LikelyData),
            }
        }
    };
    let is_certain = matches!(evidence, Evidence::Header | Evidence::Data);
    let told = hints.options.header.filter(|_| !(hints.is_shared && is_certain));
    let has_header = told.unwrap_or(matches!(evidence, Evidence::Header | Evidence::LikelyHeader));
    Start {
        header: has_header.then_some(top),
        data: if has_header { top + 1 } else { first },
        is_doubtful: told.is_none() && evidence == Evidence::None,
        width: sample.width,
    }
}

/// How much rows look like a table, to compare separators and sheets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    /// How much its header reads like names; 0 if hardly at all.
    pub names: usize,
    /// The percentage of rows that have the usual width.
    pub regularity: usize,
    pub width: usize,
}

/// `None` if the rows have neither known names nor two columns.
pub(super) fn fit(rows: &[Row], hints: &Hints) -> Option<Fit> {
    let start = find(rows, hints);
    let names = start.header.map(|index| name_score(&rows[index], hints)).filter(|&score| score >= 2).unwrap_or(0);
    let body = &rows[start.header.unwrap_or(start.data)..];
    let width = usual_width(body);
    let regularity = 100 * body.iter().filter(|row| row.len() == width).count() / body.len().max(1);
    (names > 0 || width >= 2).then_some(Fit { names, regularity, width })
}
