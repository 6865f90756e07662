//! Which dates, if any, a column of plain numbers stands for.

use std::ops::Range;

use anyhow::{Result, bail};
use cross_common::{ensure_argument, invalid_argument};
use cross_graph::Time;

use super::{
    date::DateOrder,
    unit::{TimeUnit, digits_in_order},
};
use crate::columns;

/// The Unix times from 1973 to 2103.
pub(super) const EPOCH: Range<i64> = 100_000_000..4_200_000_000;
/// The Unix times from 2001 to 2030, which are taken for nothing else.
pub(super) const RECENT_EPOCH: Range<i64> = 1_000_000_000..1_900_000_000;
/// A spreadsheet's days from 1970 to 2050.
const SPREADSHEET_DAYS: Range<i64> = 25_569..54_789;
/// Under a name such as `date`, numbers from here on are days of some calendar, and not steps.
const MIN_DAY_NUMBER: i64 = 1000;
/// A column of dates may hold this many other values, such as 0 and -1 for "unknown", in rows that are then bad.
const MAX_PLACEHOLDERS: usize = 3;

/// What a column's name promises about its numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Promise {
    #[default]
    Nothing,
    /// A name such as `timestamp`, which steps may have too.
    Moments,
    Dates,
    Years,
}

impl Promise {
    pub fn of(name: &str) -> Promise {
        let key = columns::key(name);
        if columns::has_word(name, columns::TIME_PARTS[0]) {
            Promise::Years
        } else if key.contains("date") {
            Promise::Dates
        } else if ["timestamp", "created", "sent", "when"].iter().any(|word| key.contains(word)) {
            Promise::Moments
        } else {
            Promise::Nothing
        }
    }
}

/// One way to read numbers as times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scale {
    Unit(TimeUnit),
    Digits(DateOrder),
}

impl Scale {
    /// Whether it gives what a clock shows, which depends on the zone.
    pub fn is_local(self) -> bool {
        matches!(self, Scale::Digits(_) | Scale::Unit(TimeUnit::Yyyymmdd | TimeUnit::SpreadsheetDays))
    }

    pub fn convert(self, number: Time) -> Option<Time> {
        match self {
            Scale::Unit(unit) => unit.convert(number),
            Scale::Digits(order) => digits_in_order(number, order),
        }
    }
}

/// How a column's numbers are read.
pub(super) enum Verdict {
    /// They are all on this scale.
    All(Scale),
    /// The numbers that [`Numbers::scale_of`] knows are dates, and the others are bad rows.
    EachAlone,
}

/// A column's numbers, with what else is known about it.
pub(super) struct Numbers<'a> {
    pub values: &'a [Time],
    pub promise: Promise,
    pub order: Option<DateOrder>,
}

pub(super) fn is_spreadsheet_day(number: Time) -> bool {
    (Time::from(SPREADSHEET_DAYS.start)..Time::from(SPREADSHEET_DAYS.end)).contains(&number)
}

fn digit_count(number: Time) -> u32 {
    number.whole().and_then(i64::checked_ilog10).map_or(0, |log| log + 1)
}

impl Numbers<'_> {
    fn all(&self, holds: impl Fn(Time) -> bool) -> bool {
        self.values.iter().all(|&number| holds(number))
    }

    fn is_yyyymmdd(&self, number: Time) -> bool {
        let is_plain = match digit_count(number) {
            8 | 12 | 14 => true,
            4 => self.promise >= Promise::Dates,
            6 => self.promise == Promise::Years,
            _ => false,
        };
        is_plain && TimeUnit::Yyyymmdd.convert(number).is_some()
    }

    /// The scale on which this number is plainly a date.
    pub fn scale_of(&self, number: Time) -> Option<Scale> {
        let is_day = self.promise >= Promise::Moments && is_spreadsheet_day(number);
        let unit = self.is_yyyymmdd(number).then_some(TimeUnit::Yyyymmdd).or_else(|| TimeUnit::of_epoch(number, EPOCH));
        unit.or(is_day.then_some(TimeUnit::SpreadsheetDays)).map(Scale::Unit)
    }

    /// Decides from the whole column. `are_dates` says that other times of the dataset are dates, so these must be too.
    pub fn judge(&self, are_dates: bool) -> Result<Verdict> {
        let Some(&first) = self.values.first() else { return Ok(Verdict::EachAlone) };
        let one_epoch = |seconds: Range<i64>| {
            let unit = TimeUnit::of_epoch(first, seconds.clone())?;
            self.all(|number| TimeUnit::of_epoch(number, seconds.clone()) == Some(unit)).then_some(Scale::Unit(unit))
        };
        let all_on = |scale: &Scale| self.all(|number| scale.convert(number).is_some());
        let are_days = || self.promise >= Promise::Moments && self.all(is_spreadsheet_day);
        let certain = one_epoch(RECENT_EPOCH)
            .or_else(|| self.all(|number| self.is_yyyymmdd(number)).then_some(Scale::Unit(TimeUnit::Yyyymmdd)))
            .or_else(|| are_days().then_some(Scale::Unit(TimeUnit::SpreadsheetDays)))
            .or_else(|| self.order.map(Scale::Digits).filter(all_on));
        if let Some(scale) = certain {
            return Ok(Verdict::All(scale));
        }

        let epoch = one_epoch(EPOCH);
        let remedies = self.other_readings();
        if !remedies.is_empty() && (epoch.is_some() || !are_dates || digit_count(first) > 5) {
            let plain = match epoch {
                Some(Scale::Unit(unit)) => {
                    format!(", or for Unix times `time_unit={}`", format!("{unit:?}").to_lowercase())
                }
                _ if are_dates => String::new(),
                _ => ", or for plain numbers `time_unit=steps`".to_owned(),
            };
            bail!(invalid_argument!(
                "times such as {first} could be dates: say so with {}{plain}",
                remedies.join(" or ")
            ));
        }
        match epoch {
            Some(scale) => Ok(Verdict::All(scale)),
            None if are_dates => Ok(Verdict::EachAlone),
            None => self.judge_mixture(),
        }
    }

    /// The options under which every number would be a date.
    fn other_readings(&self) -> Vec<&'static str> {
        let all_on = |scale: Scale| self.all(|number| scale.convert(number).is_some());
        let are_long = self.promise >= Promise::Dates || !self.all(|number| digit_count(number) <= 5);
        let in_order = |order| are_long && all_on(Scale::Digits(order));
        let readings = [
            (all_on(Scale::Unit(TimeUnit::Yyyymmdd)), "`time_unit=yyyymmdd`"),
            (self.all(is_spreadsheet_day), "`time_unit=spreadsheet-days`"),
            (in_order(DateOrder::DayFirst), "`date_order=day-first`"),
            (in_order(DateOrder::MonthFirst), "`date_order=month-first`"),
            (in_order(DateOrder::YearFirst), "`date_order=year-first`"),
        ];
        readings.into_iter().filter(|&(fits, _)| fits).map(|(_, option)| option).collect()
    }

    /// Judges a column in which not every number is a date on one scale.
    fn judge_mixture(&self) -> Result<Verdict> {
        let mut scales = Vec::new();
        let mut placeholders = Vec::new();
        let mut dates = 0;
        for &number in self.values {
            let scale = self.scale_of(number);
            dates += usize::from(scale.is_some());
            match scale {
                Some(scale) if !scales.contains(&scale) => scales.push(scale),
                None if placeholders.len() <= MAX_PLACEHOLDERS && !placeholders.contains(&number) => {
                    placeholders.push(number)
                }
                _ => {}
            }
        }
        if scales.len() == 1 && placeholders.len() <= MAX_PLACEHOLDERS {
            return Ok(Verdict::EachAlone);
        }
        // Steps that count from 0 pass through the ranges of dates, but most of them lie outside.
        if 4 * dates < 3 * self.values.len() {
            ensure_argument!(
                self.promise < Promise::Dates || !self.all(|number| number >= Time::from(MIN_DAY_NUMBER)),
                "the column is named like a date, and numbers such as {} are no dates that are read: \
                 write them like 2024-01-31, or say what they count with `time_unit`, such as days",
                self.values[0]
            );
            return Ok(Verdict::All(Scale::Unit(TimeUnit::Steps)));
        }
        let [min, max] =
            [self.values.iter().min(), self.values.iter().max()].map(|end| end.copied().unwrap_or_default());
        Err(invalid_argument!(
            "the times run from {min} to {max}, which looks like a mix of units: \
             correct them, or name their one unit with `time_unit`"
        ))
    }
}
