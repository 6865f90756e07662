//! Dates as people and programs write them.

use cross_graph::Time;
use jiff::{
    Timestamp, Zoned, civil,
    tz::{Offset, TimeZone},
};
use serde::{Deserialize, Serialize};

/// How to read a date such as 01/02/2024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    YearFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Date {
    Certain(Time),
    /// Written in numbers with the year last. At least one of the readings exists.
    Numeric {
        day_first: Option<Time>,
        month_first: Option<Time>,
    },
    /// Such as 01/02/03, where even the year's place is open.
    ShortYear,
}

const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";

/// The zone names of RFC 2822, and Europe's, with their hours from UTC. Other abbreviations name several zones.
const ZONES: [(&str, i32); 14] = [
    ("z", 0),
    ("ut", 0),
    ("utc", 0),
    ("gmt", 0),
    ("est", -5),
    ("edt", -4),
    ("cst", -6),
    ("cdt", -5),
    ("mst", -7),
    ("mdt", -6),
    ("pst", -8),
    ("pdt", -7),
    ("cet", 1),
    ("cest", 2),
];

pub(super) fn unix(moment: Timestamp) -> Option<Time> {
    Time::from_billionths(moment.as_nanosecond())
}

/// A date without a zone is in UTC.
pub(super) fn parse(text: &str, order: Option<DateOrder>) -> Option<Date> {
    // 0001-01-01 is what some databases write for a missing date.
    if text.len() > 100 || text.starts_with("000") {
        return None;
    }
    iso(text).and_then(unix).map(Date::Certain).or_else(|| spelled(&text.to_ascii_lowercase(), order))
}

fn iso(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| match text.contains('[') {
        true => text.parse::<Zoned>().ok().map(|zoned| zoned.timestamp()),
        false => TimeZone::UTC.to_timestamp(text.parse().ok()?).ok(),
    })
}

/// The place from 1 of the name that starts with `word`.
fn place_among(names: &str, word: &str) -> Option<i16> {
    (1..).zip(names.split(' ')).find(|(_, name)| word.len() >= 3 && name.starts_with(word)).map(|(place, _)| place)
}

fn spelled(text: &str, order: Option<DateOrder>) -> Option<Date> {
    // Mail repeats the zone in brackets after the offset.
    let (text, comment) = text.split_once('(').unwrap_or((text, ""));
    let digits_before =
        |colon: usize| (text[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit()).len(), colon);
    // Web servers' logs have a colon after the year too.
    let hour = text.match_indices(':').map(|(colon, _)| digits_before(colon)).find(|(start, colon)| colon - start <= 2);
    let (before, time, after) = match hour {
        None => (text, "0:0", ""),
        Some((start, colon)) => {
            let rest =
                text[colon..].trim_start_matches(|letter: char| letter.is_ascii_digit() || ":.,".contains(letter));
            (&text[..start], &text[start..text.len() - rest.len()], rest)
        }
    };
    let (mut numbers, mut month, mut afternoon, mut zone) = (Vec::new(), None, None, None);
    for word in before.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let suffix = word.trim_start_matches(|letter: char| letter.is_ascii_digit());
        if suffix.len() < word.len() && matches!(suffix, "" | "t" | "st" | "nd" | "rd" | "th") {
            numbers.push(&word[..word.len() - suffix.len()]);
        } else if place_among(WEEKDAYS, word).is_none() && !matches!(word, "at" | "of") {
            month.replace(place_among(MONTHS, word)?).is_none().then_some(())?;
        }
    }
    for word in after.split_whitespace() {
        match word {
            "am" | "a.m." | "pm" | "p.m." => afternoon = Some(word.starts_with('p')),
            _ if word.bytes().all(|byte| byte.is_ascii_digit()) => numbers.push(word),
            // A name after an offset only repeats it.
            _ if zone.is_some_and(|seconds| seconds != 0) && word.bytes().all(|byte| byte.is_ascii_lowercase()) => {}
            _ => zone = Some(zone_seconds(word)?),
        }
    }
    if zone.is_none() && !comment.is_empty() {
        zone = Some(zone_seconds(comment.trim_end_matches(')'))?);
    }
    let (time, offset) = (time_of_day(time, afternoon)?, Offset::from_seconds(zone.unwrap_or(0)).ok()?);
    let named_month = month.is_some();
    let on = |year: &str, month: i16, day: &str| {
        let year = match (year.len(), year.parse::<i16>().ok()?) {
            (4, year @ 1000..) => year,
            // Old mail programs wrote 2001 as 0001.
            (length, year @ ..100) if length == 2 || length == 4 && named_month => {
                year + if year < 69 { 2000 } else { 1900 }
            }
            _ => return None,
        };
        let date = civil::Date::new(year, month.try_into().ok()?, day.parse().ok()?).ok()?;
        unix(offset.to_timestamp(date.to_datetime(time)).ok()?)
    };
    let year_first = numbers.first()?.len() == 4 || order == Some(DateOrder::YearFirst) && numbers.last()?.len() < 4;
    match (numbers.as_slice(), month) {
        (&[year, day], Some(month)) if year_first => on(year, month, day).map(Date::Certain),
        (&[day, year], Some(month)) => on(year, month, day).map(Date::Certain),
        (&[year, month, day], None) if year_first => on(year, month.parse().ok()?, day).map(Date::Certain),
        (&[first, second, year], None) => {
            let (day_first, month_first) =
                (on(year, second.parse().ok()?, first), on(year, first.parse().ok()?, second));
            let open = year.len() == 2 && order.is_none();
            day_first
                .or(month_first)
                .map(|_| if open { Date::ShortYear } else { Date::Numeric { day_first, month_first } })
        }
        _ => None,
    }
}

fn time_of_day(text: &str, afternoon: Option<bool>) -> Option<civil::Time> {
    let mut parts = text.trim_end_matches(',').splitn(3, ':');
    let (hour, minute) = (parts.next()?.parse::<i8>().ok()?, parts.next()?.parse().ok()?);
    let nanoseconds = parts.next().unwrap_or("0").replace(',', ".").parse::<Time>().ok()?.billionths();
    let hour = match afternoon {
        Some(afternoon) => (hour <= 12).then_some(hour % 12 + 12 * i8::from(afternoon))?,
        None => hour,
    };
    let second = (nanoseconds / 1_000_000_000).try_into().ok()?;
    civil::Time::new(hour, minute, second, (nanoseconds % 1_000_000_000) as i32).ok()
}

/// Reads `pst`, `+0530`, `-07:00` or `utc+2`.
fn zone_seconds(word: &str) -> Option<i32> {
    let (name, offset) = word.split_at(word.find(['+', '-']).unwrap_or(word.len()));
    let named = if name.is_empty() { 0 } else { ZONES.iter().find(|(known, _)| *known == name)?.1 * 3600 };
    let Some(digits) = offset.get(1..).map(|digits| digits.replace(':', "")) else { return Some(named) };
    let number = i32::from(digits.parse::<u16>().ok()?);
    let (hours, minutes) = if digits.len() <= 2 { (number, 0) } else { (number / 100, number % 100) };
    (named == 0 && minutes < 60).then_some((hours * 3600 + minutes * 60) * if offset.starts_with('-') { -1 } else { 1 })
}
