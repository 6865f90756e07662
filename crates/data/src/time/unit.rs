//! What a column of numbers counts.

use std::ops::Range;

use cross_graph::{Clock, Time};
use jiff::{Timestamp, civil, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::date::{DateOrder, full_year, unix};

/// What times written as plain numbers count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TimeUnit {
    /// Steps of unknown length.
    Steps,
    /// Days from an unknown start.
    Days,
    /// Seconds since 1970.
    Seconds,
    /// Milliseconds since 1970.
    Milliseconds,
    /// Microseconds since 1970.
    Microseconds,
    /// Nanoseconds since 1970.
    Nanoseconds,
    /// A date in digits, from a year alone to one with seconds: 2024, 202401, 20240131, 20240131120000.
    Yyyymmdd,
    /// A spreadsheet's days since 1899-12-30.
    SpreadsheetDays,
}

const BILLION: i128 = 1_000_000_000;

impl TimeUnit {
    pub(crate) fn clock(self) -> Clock {
        match self {
            TimeUnit::Steps => Clock::Steps,
            TimeUnit::Days => Clock::Days,
            _ => Clock::Unix,
        }
    }

    /// The unit in which this number is a Unix time within `seconds`. The units' ranges lie a thousandfold apart.
    pub(super) fn of_epoch(number: Time, seconds: Range<i64>) -> Option<TimeUnit> {
        let units = [TimeUnit::Seconds, TimeUnit::Milliseconds, TimeUnit::Microseconds, TimeUnit::Nanoseconds];
        let is_within =
            |scale: i64| (Time::from(seconds.start * scale)..Time::from(seconds.end * scale)).contains(&number);
        [1, 1_000, 1_000_000, 1_000_000_000].into_iter().position(is_within).map(|index| units[index])
    }

    /// The number on the unit's [`Clock`]; `None` if it is no date in this unit.
    pub(super) fn convert(self, number: Time) -> Option<Time> {
        let billionths = number.billionths();
        let nanoseconds = match self {
            TimeUnit::Steps | TimeUnit::Days => return Some(number),
            TimeUnit::Seconds => billionths,
            TimeUnit::Milliseconds => billionths / 1_000,
            TimeUnit::Microseconds => billionths / 1_000_000,
            TimeUnit::Nanoseconds => billionths / BILLION,
            TimeUnit::Yyyymmdd => return year_first_digits(number.whole()?),
            // A day's fraction is never exact, so it is rounded to the millisecond, as spreadsheets do.
            TimeUnit::SpreadsheetDays => {
                ((billionths - 25_569 * BILLION) * 86_400 + 500_000).div_euclid(1_000_000) * 1_000_000
            }
        };
        calendar(nanoseconds).and_then(unix)
    }
}

/// `None` outside the years -9999 to 9999.
pub(crate) fn calendar(nanoseconds: i128) -> Option<Timestamp> {
    Timestamp::new(nanoseconds.div_euclid(BILLION).try_into().ok()?, nanoseconds.rem_euclid(BILLION) as i32).ok()
}

fn year_first_digits(number: i64) -> Option<Time> {
    let full = match number.checked_ilog10()? + 1 {
        4 => number * 10_000_000_000 + 101_000_000,
        6 => number * 100_000_000 + 1_000_000,
        length @ (8 | 10 | 12 | 14) => number * 10i64.pow(14 - length),
        _ => return None,
    };
    let date = full / 1_000_000;
    moment([date / 10_000, date / 100 % 100, date % 100], full % 1_000_000)
}

/// Reads a date that is written in digits alone and does not start with a whole year, such as 12312023 or 231231.
/// A time of day may follow it, and a leading zero may be lost.
pub(super) fn digits_in_order(number: Time, order: DateOrder) -> Option<Time> {
    let number = number.whole()?;
    let length = (number.checked_ilog10()? + 1).next_multiple_of(2);
    let date_length = match (length, order) {
        (6 | 10, _) | (12, DateOrder::YearFirst) => 6,
        (8 | 12 | 14, DateOrder::DayFirst | DateOrder::MonthFirst) => 8,
        _ => return None,
    };
    let time_scale = 10i64.pow(length - date_length);
    let last_scale = 10i64.pow(date_length - 4);
    let date = number / time_scale;
    let [year, month, day] = order.sorted([date / last_scale / 100, date / last_scale % 100, date % last_scale]);
    let year = if date_length == 6 { full_year(year as i16).into() } else { year };
    moment([year, month, day], number % time_scale * (1_000_000 / time_scale))
}

fn moment([year, month, day]: [i64; 3], hhmmss: i64) -> Option<Time> {
    let [month, day, hour, minute, second] =
        [month, day, hhmmss / 10_000, hhmmss / 100 % 100, hhmmss % 100].map(|part| part as i8);
    let year = (1900..=2100).contains(&year).then_some(year as i16)?;
    let moment = civil::DateTime::new(year, month, day, hour, minute, second, 0).ok()?;
    unix(TimeZone::UTC.to_timestamp(moment).ok()?)
}
