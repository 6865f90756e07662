//! Exact times.

use std::{fmt, str::FromStr};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

const BILLION: i128 = 1_000_000_000;

/// A moment in the dataset's own unit: any 64-bit whole number, and nine decimals.
///
/// A float would merge nanosecond timestamps, and a merged pair of times decides what a query may see.
#[repr(C, packed(4))]
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Time {
    whole: i64,
    billionths: u32,
}

/// What a dataset's times count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Clock {
    /// Steps of unknown length.
    #[default]
    Steps,
    /// Days from an unknown start.
    Days,
    /// Seconds from 1970-01-01 UTC.
    Unix,
}

/// The error for a string that is not a [`Time`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a time: write a number such as 86400 or 12.5, within 64 bits")]
pub struct ParseTimeError(String);

impl Time {
    /// The earliest time.
    pub const MIN: Time = Time { whole: i64::MIN, billionths: 0 };
    /// The latest time.
    pub const MAX: Time = Time { whole: i64::MAX, billionths: BILLION as u32 - 1 };

    /// The time at this many billionths of a unit; `None` if its whole part does not fit 64 bits.
    pub fn from_billionths(billionths: i128) -> Option<Time> {
        let whole = billionths.div_euclid(BILLION).try_into().ok()?;
        Some(Time { whole, billionths: billionths.rem_euclid(BILLION) as u32 })
    }

    /// The time in billionths of a unit.
    pub fn billionths(self) -> i128 {
        i128::from(self.whole) * BILLION + i128::from(self.billionths)
    }

    /// The time as a whole number; `None` if it has a fraction.
    pub fn whole(self) -> Option<i64> {
        (self.billionths == 0).then_some(self.whole)
    }

    /// The whole number at or below it.
    #[inline]
    pub fn floor(self) -> i64 {
        self.whole
    }

    /// The time from `earlier` to `self`. The subtraction is exact; only its result is rounded.
    #[inline]
    pub fn since(self, earlier: Time) -> f64 {
        let whole = match self.whole.checked_sub(earlier.whole) {
            Some(difference) => difference as f64,
            None => self.whole as f64 - earlier.whole as f64,
        };
        whole + (f64::from(self.billionths) - f64::from(earlier.billionths)) * 1e-9
    }

    /// `self` moved by `span` units, stopping at the ends of the range.
    pub fn shifted(self, span: f64) -> Time {
        let moved = self.billionths().saturating_add((span * 1e9) as i128);
        Time::from_billionths(moved).unwrap_or(if span < 0.0 { Time::MIN } else { Time::MAX })
    }

    /// The first time after `self`.
    pub fn next(self) -> Time {
        Time::from_billionths(self.billionths() + 1).unwrap_or(Time::MAX)
    }

    /// A hash of the time, to seed a draw.
    pub fn seed(self) -> u64 {
        crate::mix(self.whole as u64, self.billionths.into())
    }
}

impl From<i64> for Time {
    fn from(whole: i64) -> Time {
        Time { whole, billionths: 0 }
    }
}

impl FromStr for Time {
    type Err = ParseTimeError;

    /// Reads `12`, `12.0`, `-0.25` or `1.5e9` in decimal, never through a float. Digits past the ninth decimal are dropped.
    fn from_str(text: &str) -> Result<Time, ParseTimeError> {
        let text = text.trim();
        if let Ok(whole) = text.parse::<i64>() {
            return Ok(whole.into());
        }
        decimal_billionths(text)
            .and_then(Time::from_billionths)
            .ok_or_else(|| ParseTimeError(text.chars().take(40).collect()))
    }
}

fn decimal_billionths(text: &str) -> Option<i128> {
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
    if !decimals.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let digits: i128 = format!("{whole}{decimals}").parse().ok()?;
    let shift = i64::from(exponent.parse::<i16>().ok()?) + 9 - decimals.len() as i64;
    let scale = 10i128.checked_pow(shift.unsigned_abs() as u32);
    if shift >= 0 { digits.checked_mul(scale?) } else { Some(scale.map_or(0, |scale| digits / scale)) }
}

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let size = self.billionths().abs();
        let sign = if self.whole < 0 { "-" } else { "" };
        match size % BILLION {
            0 => write!(out, "{sign}{}", size / BILLION),
            decimals => write!(out, "{sign}{}.{}", size / BILLION, format!("{decimals:09}").trim_end_matches('0')),
        }
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl From<Time> for String {
    fn from(time: Time) -> String {
        time.to_string()
    }
}

impl TryFrom<String> for Time {
    type Error = ParseTimeError;

    fn try_from(text: String) -> Result<Time, ParseTimeError> {
        text.parse()
    }
}
