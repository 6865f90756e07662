//! A column of times. What one value leaves open, the others may settle.

use anyhow::{Context, Result, anyhow, bail, ensure};
use cross_common::{ensure_argument, invalid_argument, quote};
use cross_graph::{Clock, Time};
use jiff::tz::TimeZone;
use rustc_hash::FxHashMap;

use super::{
    date::{self, Date, DateOrder},
    numbers::{Numbers, Promise, Scale, Verdict, is_spreadsheet_day},
    unit::TimeUnit,
    zone::{self, Zone},
};

/// Stands for the zone of a number that turned out to be the same everywhere, as a Unix time is.
const NO_ZONE: u32 = u32::MAX;

/// What is known about a column before it is read.
#[derive(Clone, Debug, Default)]
pub(crate) struct TimeRules {
    /// The clock of the dataset that the times belong to, if it exists already.
    pub clock: Option<Clock>,
    pub unit: Option<TimeUnit>,
    pub order: Option<DateOrder>,
    /// The zone of the times that leave theirs open, which are otherwise in UTC or asked about.
    pub zone: Option<TimeZone>,
    /// Whether the caller has options for the unit, the order and the zone, which errors can then point to.
    pub has_options: bool,
}

#[derive(Clone, Copy)]
enum Value {
    Settled(Time),
    /// In a unit that is not known yet.
    Number(Time),
    /// With a reading for each order of day, month and year.
    Open([Option<Time>; 3]),
}

/// One row's time, as far as the row itself settles it.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    value: Value,
    /// The time of day from another column.
    since_midnight: Option<Time>,
    /// The index of the zone whose clocks show it, unless that is UTC.
    zone: Option<u32>,
}

/// Collects a column's times.
pub(crate) struct TimeColumn {
    rules: TimeRules,
    promise: Promise,
    times: Vec<Time>,
    /// The indices of the times that are numbers of an unknown unit.
    numbers: Vec<u32>,
    /// The readings of the dates that came before their order was known, by index.
    open: Vec<(u32, [Option<Time>; 3])>,
    /// Which of [`DateOrder::ALL`] fit every date so far.
    orders: [bool; 3],
    /// A date that the orders read differently, for the question about it.
    example: String,
    times_of_day: Vec<(u32, Time)>,
    zones: Vec<TimeZone>,
    /// What each distinct cell of a column of zones says.
    zone_cells: FxHashMap<String, Option<Zone>>,
    /// The indices of the times that are not in UTC yet, each with that of its zone.
    local: Vec<(u32, u32)>,
}

/// A column that has been read whole.
pub(crate) struct Times {
    pub times: Vec<Time>,
    pub clock: Clock,
    /// The order of day, month and year that was given or that the dates prove.
    pub order: Option<DateOrder>,
    /// The indices of the numbers that are no dates, although the column holds dates. Their rows are bad.
    pub misfits: Vec<usize>,
    /// As in [`TimeRules`].
    has_options: bool,
}

impl Times {
    /// Why the row of one of the misfits is bad.
    pub fn fault(&self, index: usize) -> anyhow::Error {
        let number = self.times[index];
        let option = match self.has_options && is_spreadsheet_day(number) {
            true => ", or if it counts a spreadsheet's days, say so with `time_unit=spreadsheet-days`",
            false => "",
        };
        anyhow!(
            "the time {number} is no date, while this dataset's other times are dates: write it like 2024-01-31{option}"
        )
    }
}

impl TimeColumn {
    pub fn new(rules: TimeRules) -> TimeColumn {
        TimeColumn {
            orders: DateOrder::ALL.map(|order| rules.order.is_none_or(|given| given == order)),
            rules,
            promise: Promise::Nothing,
            times: Vec::new(),
            numbers: Vec::new(),
            open: Vec::new(),
            example: String::new(),
            times_of_day: Vec::new(),
            zones: Vec::new(),
            zone_cells: FxHashMap::default(),
            local: Vec::new(),
        }
    }

    /// Takes note of what the name of one table's column says.
    pub fn expect(&mut self, promise: Promise) {
        self.promise = self.promise.max(promise);
    }

    /// Makes room for this many more times.
    pub fn reserve(&mut self, more: usize) {
        self.times.reserve(more);
    }

    fn clock(&self) -> Option<Clock> {
        self.rules.unit.map(TimeUnit::clock).or(self.rules.clock.clone())
    }

    fn counts_steps(&self) -> bool {
        self.clock().is_some_and(|clock| clock != Clock::Unix)
    }

    /// Reads a cell. Nothing is added until [`TimeColumn::keep`].
    #[inline]
    pub fn read(&mut self, text: &str) -> Result<Reading> {
        match date::parse_usual(text) {
            Some(time) if !self.counts_steps() && self.rules.zone.is_none() => {
                Ok(Reading { value: Value::Settled(time), since_midnight: None, zone: None })
            }
            _ => self.read_parts(text, "", ""),
        }
    }

    /// Reads a date with the cells of its time of day and its zone, which may be empty.
    pub fn read_parts(&mut self, date: &str, time_of_day: &str, zone_cell: &str) -> Result<Reading> {
        let (value, own_zone) = self.read_any(date)?;
        let (since_midnight, clock_zone) = match time_of_day {
            "" => (None, None),
            _ => self.read_time_of_day(date, time_of_day).map(|(time, zone)| (Some(time), zone))?,
        };
        let home = self.rules.zone.as_ref();
        let zone = match clock_zone.map(|zone| (zone, time_of_day)).or(own_zone.map(|zone| (zone, date))) {
            _ if self.counts_steps() => None,
            Some((zone, text)) => Some(zone.settled(home).ok_or_else(|| self.ask_for_zone(text))?),
            None if zone_cell.is_empty() => home.cloned(),
            None => Some(self.zone_in(zone_cell)?),
        };
        let zone = zone.filter(|zone| *zone != TimeZone::UTC).map(|zone| {
            self.zones.iter().position(|known| *known == zone).unwrap_or_else(|| {
                self.zones.push(zone);
                self.zones.len() - 1
            }) as u32
        });
        Ok(Reading { value, since_midnight, zone })
    }

    fn zone_in(&mut self, cell: &str) -> Result<TimeZone> {
        if !self.zone_cells.contains_key(cell) {
            self.zone_cells.insert(cell.to_owned(), Zone::parse_cell(cell));
        }
        let home = self.rules.zone.as_ref();
        match self.zone_cells[cell].clone() {
            Some(zone) => zone.settled(home).ok_or_else(|| self.ask_for_zone(cell)),
            None => Err(invalid_argument!(
                "{} names no known zone: write a name such as America/Chicago or an offset such as -06:00, or \
                 rename the column and give all rows one zone with `time_zone`",
                quote(cell)
            )),
        }
    }

    fn ask_for_zone(&self, text: &str) -> anyhow::Error {
        let option =
            if self.rules.has_options { "say which is meant, as in `time_zone=America/Chicago`, or " } else { "" };
        invalid_argument!("{} names several zones: {option}write an offset such as -06:00", quote(text))
    }

    fn read_time_of_day(&self, date: &str, time_of_day: &str) -> Result<(Time, Option<Zone>)> {
        ensure_argument!(!self.counts_steps(), "this dataset's times are not dates, so they have no time of day");
        let is_midnight = match number(date) {
            Some(number) => number.whole().is_some_and(|whole| whole < 100_000_000 || whole % 86_400 == 0),
            None => date.len() <= 10 && date.is_ascii() || date::is_at_midnight(date),
        };
        ensure!(is_midnight, "the date {} has a time of day of its own: give `time` one column", quote(date));
        // A spreadsheet stores a time of day as the fraction of a day.
        let fraction = time_of_day.parse::<f64>().ok().filter(|fraction| (0.0..1.0).contains(fraction));
        let of_fraction = |fraction: f64| Time::from_billionths((fraction * 86_400_000.0).round() as i128 * 1_000_000);
        let read = date::parse_time_of_day(time_of_day).or(fraction.and_then(of_fraction).map(|time| (time, None)));
        read.with_context(|| format!("{} is not a time of day: write it like 09:30", quote(time_of_day)))
    }

    /// A cell's value, and the zone that it names.
    fn read_any(&mut self, text: &str) -> Result<(Value, Option<Zone>)> {
        ensure!(!text.is_empty(), "the time is empty");
        if let Some(number) = number(text) {
            return Ok(match self.rules.unit {
                Some(unit) => {
                    let time = unit.convert(number);
                    let time = time.with_context(|| {
                        format!("the time {number} is no date in the unit that `time_unit` gives, now or at the import")
                    })?;
                    (Value::Settled(time), (!Scale::Unit(unit).is_local()).then_some(Zone::UTC))
                }
                None if self.counts_steps() => (Value::Settled(number), None),
                None => (Value::Number(number), None),
            });
        }
        ensure!(!self.counts_steps(), "the time {} is not a number, as this dataset's other times are", quote(text));
        match date::parse(text, self.rules.order) {
            Some((Date::Certain(time), zone)) => Ok((Value::Settled(time), zone)),
            Some((Date::Open(readings), zone)) => Ok((self.narrow(text, readings)?, zone)),
            None => bail!(
                "{} is not a time: write a date such as 2024-01-31 or 2024-01-31T09:30:00Z, or a number",
                quote(text)
            ),
        }
    }

    /// Rules out the orders in which this date does not exist.
    fn narrow(&mut self, text: &str, readings: [Option<Time>; 3]) -> Result<Value> {
        let fitting = [0, 1, 2].map(|order| readings[order].filter(|_| self.orders[order]));
        let Some(&time) = fitting.iter().flatten().next() else {
            bail!(invalid_argument!(
                "{} does not have its day and month in the order given or found in earlier dates; \
                 write all dates in one way, best as 2024-01-31",
                quote(text)
            ));
        };
        self.orders = fitting.map(|reading| reading.is_some());
        if fitting.iter().flatten().all(|&other| other == time) {
            return Ok(Value::Settled(time));
        }
        if self.example.is_empty() {
            self.example = text.to_owned();
        }
        Ok(Value::Open(readings))
    }

    /// Adds a time.
    #[inline]
    pub fn keep(&mut self, reading: Reading) {
        let index = self.times.len() as u32;
        self.times_of_day.extend(reading.since_midnight.map(|time| (index, time)));
        self.local.extend(reading.zone.map(|zone| (index, zone)));
        self.times.push(match reading.value {
            Value::Settled(time) => time,
            Value::Number(number) => {
                self.numbers.push(index);
                number
            }
            Value::Open(readings) => {
                self.open.push((index, readings));
                Time::default()
            }
        });
    }

    /// The kept times, in order. If they can be read in several ways, the error asks which.
    pub fn finish(mut self) -> Result<Times> {
        let order = self.settle_order()?;
        let (clock, misfits) = self.settle_numbers(order)?;
        ensure_argument!(
            self.rules.zone.is_none() || clock == Clock::Unix || self.times.is_empty(),
            "`time_zone` does not apply, since the times are not dates"
        );
        for &(index, since_midnight) in &self.times_of_day {
            let time = &mut self.times[index as usize];
            if misfits.binary_search(&(index as usize)).is_err() {
                *time = Time::from_billionths(time.billionths() + since_midnight.billionths()).unwrap_or(*time);
            }
        }
        for &(index, zone) in self.local.iter().filter(|&&(_, zone)| zone != NO_ZONE) {
            let time = &mut self.times[index as usize];
            *time = zone::moment(*time, &self.zones[zone as usize]).unwrap_or(*time);
        }
        Ok(Times { times: self.times, clock, order, misfits, has_options: self.rules.has_options })
    }

    fn settle_order(&mut self) -> Result<Option<DateOrder>> {
        let left: Vec<usize> = (0..3).filter(|&order| self.orders[order]).collect();
        for &(index, readings) in &self.open {
            let time = readings[left[0]];
            if left.iter().any(|&order| readings[order] != time) {
                let names: Vec<_> =
                    left.iter().map(|&order| ["day-first", "month-first", "year-first"][order]).collect();
                let remedy = match self.rules.has_options {
                    true => "say which with `date_order`",
                    false => "write it as year-month-day, like 2024-01-31",
                };
                bail!(invalid_argument!("the date {} could be {}: {remedy}", quote(&self.example), names.join(" or ")));
            }
            self.times[index as usize] = time.unwrap_or_default();
        }
        Ok((left.len() == 1).then(|| DateOrder::ALL[left[0]]))
    }

    fn settle_numbers(&mut self, order: Option<DateOrder>) -> Result<(Clock, Vec<usize>)> {
        let values: Vec<Time> = self.numbers.iter().map(|&index| self.times[index as usize]).collect();
        let written_dates = self.times.len() - values.len();
        let is_known = self.clock().is_some() || !self.times_of_day.is_empty();
        let promise = if self.times_of_day.is_empty() { self.promise } else { Promise::Dates };
        let numbers = Numbers { values: &values, promise, order };
        let verdict = numbers.judge(is_known || written_dates > 0)?;
        let mut misfits = Vec::new();
        for (&index, &number) in self.numbers.iter().zip(&values) {
            let scale = match verdict {
                Verdict::All(scale) => Some(scale),
                Verdict::EachAlone => numbers.scale_of(number),
            };
            match scale.and_then(|scale| scale.convert(number)) {
                Some(time) => self.times[index as usize] = time,
                None => misfits.push(index as usize),
            }
            if let Ok(found) = self.local.binary_search_by_key(&index, |&(index, _)| index)
                && !scale.is_some_and(Scale::is_local)
            {
                self.local[found].1 = NO_ZONE;
            }
        }
        ensure_argument!(
            is_known || written_dates == 0 || 2 * misfits.len() <= self.times.len(),
            "most times are plain numbers, such as {}, and others are dates: \
             write them all in one way, or say what the numbers count with `time_unit`",
            self.times[misfits[0]]
        );
        let found = match verdict {
            Verdict::All(Scale::Unit(unit)) => unit.clock(),
            _ => Clock::Unix,
        };
        Ok((self.clock().unwrap_or(found), misfits))
    }
}

/// The number in a cell. Dates are turned away first, since a failed parse is slow.
pub(super) fn number(text: &str) -> Option<Time> {
    let is_numeric = |byte: u8| byte.is_ascii_digit() || b"+-.eE".contains(&byte);
    text.bytes().all(is_numeric).then(|| text.parse().ok())?
}
