//! What a column of numbers counts.

use cross_graph::{Clock, Time};
use jiff::{Timestamp, civil, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::date::unix;

/// What times written as plain numbers count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TimeUnit {
    /// Steps of unknown length.
    Steps,
    /// Days from an unknown start.
    Days,
    /// Since 1970, as are the next three.
    Seconds,
    Milliseconds,
    Microseconds,
    Nanoseconds,
    /// 20240131, 202401311200 or 20240131120000.
    Yyyymmdd,
    /// A spreadsheet's days since 1899-12-30.
    SpreadsheetDays,
}

const BILLION: i128 = 1_000_000_000;

impl TimeUnit {
    pub(super) fn clock(self) -> Clock {
        match self {
            TimeUnit::Steps => Clock::Steps,
            TimeUnit::Days => Clock::Days,
            _ => Clock::Unix,
        }
    }

    /// The unit in which this number is a date from 1973 to 2103. The ranges lie a thousandfold apart.
    pub(super) fn of_epoch(number: Time) -> Option<TimeUnit> {
        let recent = Time::from(100_000_000)..Time::from(4_200_000_000);
        [TimeUnit::Seconds, TimeUnit::Milliseconds, TimeUnit::Microseconds, TimeUnit::Nanoseconds]
            .into_iter()
            .find(|unit| unit.convert(number).is_some_and(|time| recent.contains(&time)))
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
            TimeUnit::Yyyymmdd => return (billionths % BILLION == 0).then(|| compact(billionths / BILLION))?,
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

fn compact(number: i128) -> Option<Time> {
    let full = match number.checked_ilog10()? + 1 {
        8 => number * 1_000_000,
        12 => number * 100,
        14 => number,
        _ => return None,
    };
    let pair = |from_right: u32| (full / 100i128.pow(from_right) % 100) as i8;
    let year = Some((full / 100i128.pow(5)) as i16).filter(|year| (1900..=2100).contains(year))?;
    let moment = civil::DateTime::new(year, pair(4), pair(3), pair(2), pair(1), pair(0), 0).ok()?;
    unix(TimeZone::UTC.to_timestamp(moment).ok()?)
}
