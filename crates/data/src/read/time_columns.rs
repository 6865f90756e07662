//! A time that has one column, or several for its parts.

use anyhow::{Result, ensure};
use cross_common::{ensure_argument, invalid_argument, quote};

use crate::{
    columns::{self, EXACT_TIMES, LOOSE_TIMES, TIME_PARTS},
    ids::{is_missing, without_zero_decimal},
    table::{Row, Table},
    time::{self, Promise, Reading, TimeColumn, TimeRules},
};

/// The index in [`TIME_PARTS`] of the hour, where the time of day begins.
const HOUR: usize = 3;

/// Names of a span of time, which may be written like a time of day.
const SPANS: &str = "duration length elapsed";

/// Names of a column of time zones.
const ZONES: &str = "timezone timezonename tz tzname tzone utcoffset gmtoffset tzoffset timezoneoffset zeitzone \
                     fuseauhoraire zonahoraria fusohorario fusoorario tijdzone 时区 時區 タイムゾーン 시간대";

/// Names that a column of time zones may have, as may others.
const LOOSE_ZONES: &str = "zone offset";

/// Whether a column holds the zones of the rows' times. Korean's name for them also means a part of the day.
fn holds_zones(table: &Table, column: usize) -> bool {
    let name = &table.columns[column];
    let mut cells = table.examples(column).filter(|cell| !is_missing(cell)).peekable();
    let is_plain = name.is_ascii() && columns::is_among(name, ZONES);
    let is_loose = [ZONES, LOOSE_ZONES].iter().any(|list| columns::is_among(name, list));
    is_plain || is_loose && cells.peek().is_some() && cells.all(time::is_zone)
}

/// The column of zones that belongs to a time, unless the time is plainly in UTC.
fn zone_column(table: &Table, date: usize, rules: &TimeRules) -> Result<Option<usize>> {
    let is_unix_time = |cell: &str| time::is_number(cell) && time::is_calendar_time(cell) && cell.starts_with('1');
    let is_utc = rules.zone == Some(jiff::tz::TimeZone::UTC)
        || columns::has_word(&table.columns[date], "utc gmt")
        || table.examples(date).all(|cell| cell.ends_with('Z') || is_unix_time(cell));
    let found = Vec::from_iter((0..table.columns.len()).filter(|&column| !is_utc && holds_zones(table, column)));
    match found[..] {
        [one, other, ..] => Err(invalid_argument!(
            "{}: the times' zone could be in {} or in {}: add one of them to the time's columns with `time`",
            table.name,
            quote(&table.columns[one]),
            quote(&table.columns[other])
        )),
        _ => Ok(found.first().copied()),
    }
}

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
    zone: Option<usize>,
}

impl TimeColumns {
    /// Columns that are named for their parts may come in any order, and others come largest first.
    /// A column of zones is used whether or not it is among them.
    pub fn new(table: &Table, columns: &[usize], rules: &TimeRules) -> Result<TimeColumns> {
        let part =
            |&column: &usize| TIME_PARTS.iter().position(|names| columns::is_among(&table.columns[column], names));
        let is_zone = |&column: &usize| {
            columns.len() > 1
                && (holds_zones(table, column) || table.examples(column).next().is_some_and(time::is_zone))
        };
        let (zones, mut date): (Vec<usize>, Vec<usize>) = columns.iter().copied().partition(is_zone);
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
            "`time` takes one column, a date and a time of day, or a year, a month, a day and so on"
        );
        let has_hour = clock.first().is_some_and(|&first| {
            !holds_times_of_day(table, first) && (in_parts || clock.len() > 1 || part(&first).is_some())
        });
        ensure!(has_hour || clock.len() <= 1, invalid_argument!("`time` takes one column for the time of day"));
        let zone = match (zones.first(), date.first()) {
            (None, Some(&first)) => zone_column(table, first, rules)?,
            (given, _) => given.copied(),
        };
        Ok(TimeColumns { date, clock, has_hour, zone })
    }

    pub fn all(&self) -> Vec<usize> {
        [&self.date[..], &self.clock, self.zone.as_slice()].concat()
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
            (&[column], []) if self.zone.is_none() => times.read(row.get(column)).map(Some),
            _ => {
                let [date, clock] = self.parts(row);
                let zone = self.zone.map(|column| row.get(column)).filter(|cell| !is_missing(cell));
                times.read_parts(&date, &clock, zone.unwrap_or_default()).map(Some)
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
