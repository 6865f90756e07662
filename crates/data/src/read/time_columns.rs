//! A time that has one column, or several for its parts.

use anyhow::{Result, ensure};
use cross_common::{ensure_argument, invalid_argument};

use crate::{
    columns::{self, EXACT_TIMES, LOOSE_TIMES, TIME_PARTS},
    ids::without_zero_decimal,
    table::{Row, Table},
    time::{self, Promise, Reading, TimeColumn},
};

/// The index in [`TIME_PARTS`] of the hour, where the time of day begins.
const HOUR: usize = 3;

/// Names of a span of time, which may be written like a time of day.
const SPANS: &str = "duration length elapsed";

fn holds_times_of_day(table: &Table, column: usize) -> bool {
    table.examples(column).next().is_some_and(time::is_time_of_day)
}

/// The columns that are named for the parts from `first` on, up to the first part that has none.
fn parts_from(table: &Table, first: usize) -> Vec<usize> {
    let column = |names: &&str| <[usize; 1]>::try_from(table.among(names)).ok();
    TIME_PARTS[first..].iter().map_while(column).flatten().collect()
}

/// Finds the time by the names of the columns. It is never a part of a date alone, nor a date without its time of day.
pub(super) fn find(table: &Table) -> Option<Vec<usize>> {
    let is_clock =
        |&column: &usize| holds_times_of_day(table, column) && !columns::has_word(&table.columns[column], SPANS);
    let clocks: Vec<usize> = (0..table.columns.len()).filter(is_clock).collect();
    let has_month = !table.among(TIME_PARTS[0]).is_empty() || !table.among(TIME_PARTS[1]).is_empty();
    let is_part = |column: usize| {
        has_month
            && columns::is_among(&table.columns[column], TIME_PARTS[2])
            && table.examples(column).all(|cell| cell.len() <= 4)
    };
    let candidates = |list| {
        Vec::from_iter(table.among(list).into_iter().filter(|&column| !clocks.contains(&column) && !is_part(column)))
    };
    let mut found = candidates(EXACT_TIMES);
    if found.is_empty() {
        found = candidates(LOOSE_TIMES);
    }
    // A folder's name only repeats a part of the time that the file has.
    if found.iter().any(|&column| column < table.own_columns) {
        found.retain(|&column| column < table.own_columns);
    }
    let is_fraction = |column| table.examples(column).all(|cell| cell == "0" || cell.starts_with("0."));
    let is_date = |column: usize| Promise::of(&table.columns[column]) >= Promise::Moments;
    let holds_whole_days =
        |column| 2 * table.examples(column).filter(|cell| is_whole_day(cell)).count() >= table.examples(column).count();
    let date = match found[..] {
        [] => Some(parts_from(table, 0)).filter(|parts| parts.len() >= HOUR)?[..HOUR].to_vec(),
        [date, time] | [time, date] if is_date(date) && !is_date(time) && is_fraction(time) => {
            return Some(vec![date, time]);
        }
        [column]
            if holds_whole_days(column) && (is_date(column) || table.examples(column).any(time::is_calendar_time)) =>
        {
            found
        }
        [_] => return Some(found),
        _ => return None,
    };
    match clocks[..] {
        [] => Some([date, parts_from(table, HOUR)].concat()),
        [clock] if columns::has_word(&table.columns[clock], "time timestamp ts clock hour t") => {
            Some([date, clocks].concat())
        }
        _ => None,
    }
}

/// Whether a date leaves its time of day open.
fn is_whole_day(date: &str) -> bool {
    match time::is_number(date) {
        true => without_zero_decimal(date).len() <= 8,
        false => time::is_at_midnight(date),
    }
}

/// The columns of a time, by the part that each holds.
#[derive(Clone, Default)]
pub(crate) struct TimeColumns {
    /// A whole date, or a year, a month and perhaps a day. It is empty in a table without times.
    date: Vec<usize>,
    /// A time of day, or an hour and perhaps a minute and a second.
    clock: Vec<usize>,
    has_hour: bool,
}

impl TimeColumns {
    /// Columns that are named for their parts may come in any order, and others come largest first.
    pub fn new(table: &Table, columns: &[usize]) -> Result<TimeColumns> {
        let part =
            |&column: &usize| TIME_PARTS.iter().position(|names| columns::is_among(&table.columns[column], names));
        let mut date = columns.to_vec();
        date.sort_by_key(|column| if holds_times_of_day(table, *column) { Some(HOUR) } else { part(column) });
        let is_year = |&column: &usize| {
            part(&column) == Some(0) || table.examples(column).all(|cell| cell.len() == 4 && time::is_number(cell))
        };
        let in_parts = match date[..] {
            [_, second] => part(&second) == Some(1),
            [first, _, _, ..] => is_year(&first),
            _ => false,
        };
        let clock = date.split_off(date.len().min(if in_parts { HOUR } else { 1 }));
        ensure_argument!(
            clock.len() <= 3,
            "--time takes one column, a date and a time of day, or a year, a month, a day and so on"
        );
        let has_hour = clock.first().is_some_and(|&first| {
            !holds_times_of_day(table, first) && (in_parts || clock.len() > 1 || part(&first).is_some())
        });
        ensure!(has_hour || clock.len() <= 1, invalid_argument!("--time takes one column for the time of day"));
        Ok(TimeColumns { date, clock, has_hour })
    }

    pub fn all(&self) -> Vec<usize> {
        [&self.date[..], &self.clock].concat()
    }

    pub fn is_empty(&self) -> bool {
        self.date.is_empty()
    }

    /// What the name of the date's column says about its numbers.
    pub fn promise(&self, table: &Table) -> Promise {
        self.date.first().map_or(Promise::Nothing, |&column| Promise::of(&table.columns[column]))
    }

    /// Reads a row's time for `times`; `None` in a table without times.
    #[inline]
    pub fn read(&self, row: &Row, times: &mut TimeColumn) -> Result<Option<Reading>> {
        match (&self.date[..], &self.clock[..]) {
            ([], _) => Ok(None),
            (&[column], []) => times.read(row.get(column)).map(Some),
            _ => {
                let [date, clock] = self.parts(row);
                times.read_with_time_of_day(&date, &clock).map(Some)
            }
        }
    }

    /// A row's time as the file has it.
    pub fn text(&self, row: &Row) -> String {
        self.parts(row).join(" ").trim().to_owned()
    }

    fn parts(&self, row: &Row) -> [String; 2] {
        let joined = |columns: &[usize], filler: &str, between: &str| {
            let part =
                |index: usize| columns.get(index).map_or(filler, |&column| without_zero_decimal(row.get(column)));
            [0, 1, 2].map(|index| format!("{:0>2}", part(index))).join(between)
        };
        let date =
            if self.date.len() > 1 { joined(&self.date, "1", "-") } else { row.joined(&self.date, "").into_owned() };
        [date, if self.has_hour { joined(&self.clock, "0", ":") } else { row.joined(&self.clock, "").into_owned() }]
    }
}
