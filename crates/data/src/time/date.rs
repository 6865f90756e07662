//! Dates as people and programs write them.

use cross_graph::Time;
use jiff::{Timestamp, civil, fmt::temporal::Pieces, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::{
    east_asian,
    zone::{self, Zone},
};

/// How to read a date such as 01/02/2024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// Day, month, year.
    DayFirst,
    /// Month, day, year.
    MonthFirst,
    /// Year, month, day.
    YearFirst,
}

impl DateOrder {
    pub(super) const ALL: [DateOrder; 3] = [DateOrder::DayFirst, DateOrder::MonthFirst, DateOrder::YearFirst];

    /// The year, month and day among three parts in this order.
    pub(super) fn sorted<T>(self, [first, second, third]: [T; 3]) -> [T; 3] {
        match self {
            DateOrder::DayFirst => [third, second, first],
            DateOrder::MonthFirst => [third, first, second],
            DateOrder::YearFirst => [first, second, third],
        }
    }
}

/// What a calendar and a clock show, as the time that this would be in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Date {
    Certain(Time),
    /// Three numbers, with their reading in each of [`DateOrder::ALL`]. At least one of those exists.
    Open([Option<Time>; 3]),
}

const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";

/// The words that place an hour from 1 to 12, each with the first hour of the twelve that it can mean. A night's
/// last hours belong to the next day.
const DAY_PARTS: [(&str, i8); 4] = [("am", 0), ("noon", 6), ("pm", 12), ("night", 17)];

const DAY: i128 = 86_400 * 1_000_000_000;

pub(super) fn unix(moment: Timestamp) -> Option<Time> {
    Time::from_billionths(moment.as_nanosecond())
}

/// The year that two digits mean, as POSIX has it.
pub(super) fn full_year(year: i16) -> i16 {
    year + if year < 69 { 2000 } else { 1900 }
}

/// A date, and its zone if it names one. `order` says where the year is in `24-Jan-31`.
pub(super) fn parse(text: &str, order: Option<DateOrder>) -> Option<(Date, Option<Zone>)> {
    // 0001-01-01 is what some databases write for a missing date.
    if text.len() > 100 || text.starts_with("000") {
        return None;
    }
    iso(text).or_else(|| match text.is_ascii() {
        true => spelled(&text.to_ascii_lowercase(), order),
        false => spelled(&east_asian::in_ascii(text).to_ascii_lowercase(), order),
    })
}

/// The moment in a mail's header, in which a zone that is not known counts as UTC, as RFC 5322 has it.
pub(crate) fn parse_in_mail(text: &str) -> Option<Time> {
    // The weekday may be in any language, and whatever cannot be read after the time of day is dropped.
    let text = text.split_once(',').filter(|(day, _)| !day.contains(char::is_numeric)).map_or(text, |(_, rest)| rest);
    let words = Vec::from_iter(text.split_whitespace().take(12).map(|word| word.trim_matches('"')));
    let fewest = words.iter().position(|word| word.contains(':')).map_or(words.len(), |clock| clock + 1);
    let (date, zone) = (fewest..=words.len()).rev().find_map(|count| parse(&words[..count].join(" "), None))?;
    let wall = match date {
        Date::Certain(wall) => wall,
        Date::Open(readings) => {
            let mut readings = readings.into_iter().flatten();
            readings.next().filter(|&first| readings.all(|other| other == first))?
        }
    };
    zone::moment(wall, &zone.unwrap_or(Zone::UTC).usual()?)
}

/// The commonest form, `2024-01-31T09:30:00` with or without a `Z`, read without a search for what form it is.
#[inline]
pub(super) fn parse_usual(text: &str) -> Option<Time> {
    let bytes: &[u8; 19] = text.strip_suffix('Z').unwrap_or(text).as_bytes().try_into().ok()?;
    let marks = [bytes[4], bytes[7], bytes[10], bytes[13], bytes[16]];
    matches!(&marks, b"--T::" | b"-- ::").then_some(())?;
    let pair = |at: usize| {
        let [tens, ones] = [bytes[at], bytes[at + 1]].map(|byte| byte.wrapping_sub(b'0'));
        (tens < 10 && ones < 10).then(|| (tens * 10 + ones) as i8)
    };
    let year = i16::from(pair(0).filter(|century| (1..99).contains(century))?) * 100 + i16::from(pair(2)?);
    let midnight = civil::Date::new(year, pair(5)?, pair(8)?).ok()?.duration_since(civil::date(1970, 1, 1));
    let [hour, minute, second] = [pair(11)?, pair(14)?, pair(17)?].map(i64::from);
    (hour < 24 && minute < 60 && second < 60).then(|| (midnight.as_secs() + hour * 3600 + minute * 60 + second).into())
}

impl Date {
    pub fn is_at_midnight(self) -> bool {
        let is_whole = |time: &Time| time.billionths() % DAY == 0;
        match self {
            Date::Certain(time) => is_whole(&time),
            Date::Open(readings) => readings.iter().flatten().all(is_whole),
        }
    }
}

/// Whether a written date has no time of day, or that of a day's start.
pub(crate) fn is_at_midnight(text: &str) -> bool {
    parse(text, None).map_or(!text.contains(':'), |(date, _)| date.is_at_midnight())
}

/// The time since midnight that a time of day stands for, such as `21:30` or `9:30 PM EST`, and its zone.
pub(super) fn parse_time_of_day(text: &str) -> Option<(Time, Option<Zone>)> {
    // A time of day that was given a date has one of these days.
    let placeholders = ["1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01"];
    let bare = placeholders.iter().find_map(|day| text.strip_prefix(day)?.get(1..)).unwrap_or(text);
    let bare = if bare.is_ascii() || bare.len() > 100 { bare.into() } else { east_asian::in_ascii(bare) };
    let (hour, _) = bare.split_once(':')?;
    let hour = hour.trim().to_ascii_lowercase();
    DAY_PARTS.iter().find_map(|(word, _)| hour.strip_prefix(word)).unwrap_or(&hour).trim().parse::<u8>().ok()?;
    match parse(&format!("1970-01-01 {bare}"), None)? {
        (Date::Certain(time), zone) => Some((time, zone)),
        (Date::Open(_), _) => None,
    }
}

fn iso(text: &str) -> Option<(Date, Option<Zone>)> {
    let pieces = Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset().map(TimeZone::fixed);
    let zone = if offset.is_some() { offset } else { pieces.to_time_zone().ok()? };
    let wall = zone::on_the_wall(pieces.date().to_datetime(pieces.time().unwrap_or_default()))?;
    Some((Date::Certain(wall), zone.map(Zone::Clear)))
}

/// The position from 1 of the name that starts with `word`.
fn position_among(names: &str, word: &str) -> Option<i16> {
    (1..)
        .zip(names.split(' '))
        .find(|(_, name)| word.len() >= 3 && name.starts_with(word))
        .map(|(position, _)| position)
}

fn spelled(text: &str, order: Option<DateOrder>) -> Option<(Date, Option<Zone>)> {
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
    let mut numbers = Vec::new();
    let mut month = None;
    let mut earliest_hour = None;
    let mut zone_words = Vec::new();
    for word in before.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let suffix = word.trim_start_matches(|letter: char| letter.is_ascii_digit());
        if suffix.len() < word.len() && matches!(suffix, "" | "t" | "st" | "nd" | "rd" | "th") {
            numbers.push(&word[..word.len() - suffix.len()]);
        } else if let Some(earliest) = day_part(word).filter(|_| hour.is_some()) {
            earliest_hour = Some(earliest);
        } else if position_among(WEEKDAYS, word).is_none() && !matches!(word, "at" | "of") {
            month.replace(position_among(MONTHS, word)?).is_none().then_some(())?;
        }
    }
    for word in after.split_whitespace() {
        match day_part(word) {
            Some(earliest) => earliest_hour = Some(earliest),
            _ if word.bytes().all(|byte| byte.is_ascii_digit()) => numbers.push(word),
            _ => zone_words.push(word),
        }
    }
    let zone = match (zone_words.as_slice(), comment.trim_end().trim_end_matches(')')) {
        ([], "") => None,
        ([], name) => Some(Zone::parse(name)?),
        (words, _) => Some(zone_of(words)?),
    };
    let (time, is_next_day) = time_of_day(time, earliest_hour)?;
    let named_month = month.is_some();
    let on = |year: &str, month: i16, day: &str| {
        let year = match (year.len(), year.parse::<i16>().ok()?) {
            (4, year @ 1000..) => year,
            // Old mail programs wrote 2001 as 0001.
            (length, year @ ..100) if length == 2 || length == 4 && named_month => full_year(year),
            // Others wrote it as 101.
            (3, year @ 100..200) if named_month => 1900 + year,
            _ => return None,
        };
        let date = civil::Date::new(year, month.try_into().ok()?, day.parse().ok()?).ok()?;
        zone::on_the_wall(if is_next_day { date.tomorrow().ok()? } else { date }.to_datetime(time))
    };
    let starts_with_year = numbers.first()?.len() == 4;
    let year_first = starts_with_year || order == Some(DateOrder::YearFirst) && numbers.last()?.len() < 4;
    let in_order = |order: DateOrder, parts: [&str; 3]| {
        let [year, month, day] = order.sorted(parts);
        on(year, month.parse().ok()?, day)
    };
    let date = match (numbers.as_slice(), month) {
        (&[year, day], Some(month)) if year_first => on(year, month, day).map(Date::Certain),
        (&[day, year], Some(month)) => on(year, month, day).map(Date::Certain),
        (&[a, b, c], None) if starts_with_year => in_order(DateOrder::YearFirst, [a, b, c]).map(Date::Certain),
        (&[a, b, c], None) => {
            let readings = DateOrder::ALL.map(|order| in_order(order, [a, b, c]));
            readings.iter().any(Option::is_some).then_some(Date::Open(readings))
        }
        _ => None,
    };
    Some((date?, zone))
}

fn day_part(word: &str) -> Option<i8> {
    let is_meant = |name: &str| name.bytes().eq(word.bytes().filter(|&byte| byte != b'.'));
    DAY_PARTS.iter().find(|(name, _)| is_meant(name)).map(|&(_, earliest)| earliest)
}

/// The time of day, and whether it is after the midnight that ends the day.
fn time_of_day(text: &str, earliest_hour: Option<i8>) -> Option<(civil::Time, bool)> {
    let mut parts = text.trim_end_matches(',').splitn(3, ':');
    let hour = parts.next()?.parse::<i8>().ok()?;
    let minute = parts.next()?.parse().ok()?;
    let nanoseconds = parts.next().unwrap_or("0").replace(',', ".").parse::<Time>().ok()?.billionths();
    let (hour, is_next_day) = match earliest_hour {
        Some(earliest) => {
            let hour = (0..=12).contains(&hour).then(|| earliest + (hour - earliest).rem_euclid(12))?;
            (hour % 24, hour >= 24)
        }
        None => (hour, false),
    };
    // A leap second counts as the one before it.
    let second = (nanoseconds / 1_000_000_000).try_into().ok().map(|second| if second == 60 { 59 } else { second })?;
    Some((civil::Time::new(hour, minute, second, (nanoseconds % 1_000_000_000) as i32).ok()?, is_next_day))
}

/// The zone that the words after a time of day name. A name beside an offset only repeats it.
fn zone_of(words: &[&str]) -> Option<Zone> {
    let is_name = |word: &&str| word.chars().all(|letter| letter.is_ascii_lowercase() || "/_".contains(letter));
    let mut offsets = words.iter().filter(|word| !is_name(word));
    match (offsets.next(), offsets.next()) {
        (Some(offset), None) => Zone::parse(offset),
        _ => Zone::parse(&words.join(" ")),
    }
}
