//! Times as users write them.

mod column;
mod date;
mod east_asian;
mod numbers;
mod span;
mod unit;
mod zone;

use anyhow::Result;
use cross_common::invalid_argument;
use cross_graph::{Clock, Time};

pub(crate) use column::{Reading, TimeColumn, TimeRules, Times};
pub use date::DateOrder;
pub(crate) use date::{is_at_midnight, parse_in_mail};
pub(crate) use numbers::Promise;
pub use span::{format_span, parse_span};
pub use unit::TimeUnit;
pub(crate) use unit::calendar;
pub(crate) use zone::home_zone;

/// Reads a time on a dataset's clock: a number, or on [`Clock::Unix`] also a date, which is in UTC unless it names a
/// zone. A date that could be day-first or month-first is refused, as is a zone with several meanings.
pub fn parse_time(text: &str, clock: &Clock) -> Result<Time> {
    let mut column = TimeColumn::new(TimeRules { clock: Some(clock.clone()), ..TimeRules::default() });
    let reading = column.read(text.trim()).map_err(|error| invalid_argument!("{error:#}"))?;
    column.keep(reading);
    let times = column.finish()?;
    if times.misfits.is_empty() { Ok(times.times[0]) } else { Err(invalid_argument!("{}", times.fault(0))) }
}

/// Writes a time so that [`parse_time`] reads it back: ISO 8601 on [`Clock::Unix`], else the number.
pub fn format_time(time: Time, clock: &Clock) -> String {
    match calendar(time.billionths()).filter(|_| *clock == Clock::Unix) {
        Some(moment) => moment.to_string(),
        None => time.to_string(),
    }
}

/// Whether the text is a number.
pub(crate) fn is_number(text: &str) -> bool {
    column::number(text).is_some()
}

/// Whether the text is a number or a date.
pub(crate) fn is_time(text: &str) -> bool {
    is_number(text) || text.contains(|letter: char| letter.is_ascii_digit()) && date::parse(text, None).is_some()
}

/// Whether the text is a date, or a number of the size of a Unix time.
pub(crate) fn is_calendar_time(text: &str) -> bool {
    match column::number(text) {
        Some(number) => TimeUnit::of_epoch(number, numbers::EPOCH).is_some(),
        None => is_time(text),
    }
}

/// Whether the text is a time of day without a date.
pub(crate) fn is_time_of_day(text: &str) -> bool {
    date::parse_time_of_day(text).is_some()
}

/// Whether the text names a time zone or an offset, and is more than a number.
pub(crate) fn is_zone(text: &str) -> bool {
    zone::Zone::parse(text).is_some() && (!is_number(text) || text.len() == "+0100".len())
}

/// Whether `new` is plainly a Unix time, while a dataset's steps up to `last` are far too small to be.
pub(crate) fn is_date_among_steps(new: Time, last: Time) -> bool {
    TimeUnit::of_epoch(new, numbers::RECENT_EPOCH).is_some() && last < Time::from(numbers::EPOCH.start)
}
