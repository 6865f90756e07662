//! Times as users write them. What one value leaves open, the rest of its column may settle.

mod date;
mod unit;

use anyhow::{Context, Result, bail, ensure};
use cross_common::{invalid_argument, quote};
use cross_graph::{Clock, Time};

use date::Date;

pub use date::DateOrder;
pub use unit::TimeUnit;
pub(crate) use unit::calendar;

/// Reads a time on a dataset's clock: a number, or on [`Clock::Unix`] also a date, which is in UTC unless it names a
/// zone. A date that could be day-first or month-first is refused.
pub fn parse_time(text: &str, clock: &Clock) -> Result<Time> {
    let mut column = TimeColumn::on_clock(clock);
    let reading = column.read(text.trim())?;
    column.keep(reading);
    Ok(column.finish()?.times[0])
}

/// Writes a time so that [`parse_time`] reads it back: ISO 8601 on [`Clock::Unix`], else the number.
pub fn format_time(time: Time, clock: &Clock) -> String {
    match calendar(time.billionths()).filter(|_| *clock == Clock::Unix) {
        Some(moment) => moment.to_string(),
        None => time.to_string(),
    }
}

/// Whether the text is a number or a date.
pub(crate) fn is_time(text: &str) -> bool {
    text.parse::<Time>().is_ok() || date::parse(text, None).is_some()
}

/// Whether the text is a date, or a number of the size of a recent Unix time.
pub(crate) fn is_calendar_time(text: &str) -> bool {
    match text.parse() {
        Ok(number) => TimeUnit::of_epoch(number).is_some(),
        Err(_) => date::parse(text, None).is_some(),
    }
}

/// One cell of a [`TimeColumn`].
#[derive(Clone, Copy)]
pub(crate) enum Reading {
    Settled(Time),
    /// In a unit that is not known yet.
    Number(Time),
    Either {
        day_first: Time,
        month_first: Time,
    },
}

/// Collects a column's times.
#[derive(Default)]
pub(crate) struct TimeColumn {
    /// The clock of the dataset that these times belong to, if it exists already.
    pub clock: Option<Clock>,
    pub unit: Option<TimeUnit>,
    pub order: Option<DateOrder>,
    /// Whether the column's name promises dates, so that numbers may be a spreadsheet's days.
    pub named_date: bool,
    /// Whether the caller has options for the unit and the order, which errors can then point to.
    pub has_options: bool,
    times: Vec<Time>,
    has_numbers: bool,
    has_dates: bool,
    /// The other reading of the dates that came before the order was known. `times` has them day-first.
    month_first: Vec<(usize, Time)>,
    first_ambiguous: Option<String>,
}

pub(crate) struct Times {
    pub times: Vec<Time>,
    pub clock: Clock,
    pub order: Option<DateOrder>,
}

impl TimeColumn {
    pub fn on_clock(clock: &Clock) -> TimeColumn {
        TimeColumn { clock: Some(clock.clone()), ..TimeColumn::default() }
    }

    pub fn for_import(clock: Option<Clock>, unit: Option<TimeUnit>, order: Option<DateOrder>) -> TimeColumn {
        TimeColumn { clock, unit, order, has_options: true, ..TimeColumn::default() }
    }

    pub fn read(&mut self, text: &str) -> Result<Reading> {
        ensure!(!text.is_empty(), "the time is empty");
        if let Ok(number) = text.parse::<Time>() {
            return self.read_number(number);
        }
        let clock = self.clock.clone().or(self.unit.map(TimeUnit::clock));
        if clock.is_some_and(|clock| clock != Clock::Unix) || self.has_numbers {
            bail!("the time {} is not a number, as this dataset's other times are", quote(text));
        }
        let date = date::parse(text, self.order).with_context(|| {
            format!(
                "{} is not a time: write a date such as 2024-01-31 or 2024-01-31T09:30:00Z, or a number",
                quote(text)
            )
        })?;
        let reading = match date {
            Date::Certain(time) => Reading::Settled(time),
            Date::ShortYear => {
                return Err(self.ambiguous(text, "has a two-digit year, which could be any of its parts"));
            }
            Date::Numeric { day_first, month_first } => self.read_numeric_date(text, day_first, month_first)?,
        };
        self.has_dates = true;
        Ok(reading)
    }

    fn read_number(&mut self, number: Time) -> Result<Reading> {
        let unit = match (self.unit, &self.clock) {
            (Some(unit), _) => unit,
            (None, Some(Clock::Steps | Clock::Days)) => return Ok(Reading::Settled(number)),
            (None, None) if !self.has_dates => {
                self.has_numbers = true;
                return Ok(Reading::Number(number));
            }
            (None, _) => self.calendar_unit(number).with_context(|| {
                format!("the time {number} is no date, as this dataset's other times are: write it like 2024-01-31")
            })?,
        };
        let time = unit.convert(number).with_context(|| format!("the time {number} is no date in the unit given"))?;
        Ok(Reading::Settled(time))
    }

    /// The unit in which this number is a plausible date.
    fn calendar_unit(&self, number: Time) -> Option<TimeUnit> {
        let serial = self.named_date && (Time::from(25_569)..Time::from(73_051)).contains(&number);
        let compact = TimeUnit::Yyyymmdd.convert(number).map(|_| TimeUnit::Yyyymmdd);
        compact.or(TimeUnit::of_epoch(number)).or(serial.then_some(TimeUnit::SpreadsheetDays))
    }

    fn read_numeric_date(&mut self, text: &str, day_first: Option<Time>, month_first: Option<Time>) -> Result<Reading> {
        let time = match (self.order, day_first, month_first) {
            (None, Some(day_first), Some(month_first)) if day_first != month_first => {
                self.first_ambiguous.get_or_insert_with(|| text.to_owned());
                return Ok(Reading::Either { day_first, month_first });
            }
            (None, Some(time), Some(_)) => time,
            (None | Some(DateOrder::DayFirst), Some(time), _) => {
                self.order = Some(DateOrder::DayFirst);
                time
            }
            (None | Some(DateOrder::MonthFirst), _, Some(time)) => {
                self.order = Some(DateOrder::MonthFirst);
                time
            }
            _ => bail!(invalid_argument!(
                "{} does not have its day and month in the order given or found in earlier dates; \
                 write all dates in one way, best as 2024-01-31",
                quote(text)
            )),
        };
        Ok(Reading::Settled(time))
    }

    fn ambiguous(&self, text: &str, why: &str) -> anyhow::Error {
        let remedy = match self.has_options {
            true => "say which with --date-order day-first, month-first or year-first",
            false => "write it as year-month-day, like 2024-01-31",
        };
        invalid_argument!("the date {} {why}: {remedy}", quote(text))
    }

    pub fn keep(&mut self, reading: Reading) {
        let time = match reading {
            Reading::Settled(time) | Reading::Number(time) => time,
            Reading::Either { day_first, month_first } => {
                self.month_first.push((self.times.len(), month_first));
                day_first
            }
        };
        self.times.push(time);
    }

    /// The kept times, in order.
    pub fn finish(mut self) -> Result<Times> {
        match (self.order, &self.first_ambiguous) {
            (None, Some(text)) => return Err(self.ambiguous(text, "could be day-first or month-first")),
            (Some(DateOrder::MonthFirst), _) => self.month_first.iter().for_each(|&(at, time)| self.times[at] = time),
            _ => {}
        }
        if self.has_numbers {
            let unit = self.unit_of_numbers()?;
            self.times.iter_mut().for_each(|time| *time = unit.convert(*time).unwrap_or(*time));
            self.unit = Some(unit);
        }
        let clock = self.unit.map(TimeUnit::clock).or(self.clock).unwrap_or(Clock::Unix);
        Ok(Times { times: self.times, clock, order: self.order })
    }

    fn unit_of_numbers(&self) -> Result<TimeUnit> {
        let (Some(&least), Some(&most)) = (self.times.iter().min(), self.times.iter().max()) else {
            return Ok(TimeUnit::Steps);
        };
        if self.times.iter().all(|&number| TimeUnit::Yyyymmdd.convert(number).is_some()) {
            return Ok(TimeUnit::Yyyymmdd);
        }
        let unit = |number| match self.calendar_unit(number) {
            Some(TimeUnit::Yyyymmdd) => TimeUnit::of_epoch(number),
            other => other,
        };
        match (unit(least), unit(most)) {
            (Some(low), Some(high)) if low == high => Ok(low),
            (None, _) => Ok(TimeUnit::Steps),
            _ => Err(invalid_argument!(
                "the times run from {least} to {most}, which looks like a mix of units: \
                 correct them, or name their one unit with --time-unit"
            )),
        }
    }
}
