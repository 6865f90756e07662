//! Lengths of time as users write them.

use anyhow::Result;
use cross_common::{invalid_argument, quote};
use cross_graph::{Clock, Time};

const DAY: i128 = 86_400;
/// Each unit's names, and its length in seconds.
const UNITS: [(&[&str], i128); 5] = [
    (&["s", "second", "seconds"], 1),
    (&["min", "minute", "minutes"], 60),
    (&["h", "hour", "hours"], 3600),
    (&["d", "day", "days"], DAY),
    (&["w", "week", "weeks"], 7 * DAY),
];

/// Reads a length of time such as `7d`, `12h` or `2w`, and returns it in billionths of the clock's unit.
///
/// [`Clock::Steps`] takes a bare number, [`Clock::Unix`] needs a unit, and [`Clock::Days`] takes either.
pub fn parse_span(text: &str, clock: &Clock) -> Result<i128> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let seconds = UNITS.iter().find(|(names, _)| names.contains(&unit)).map(|&(_, seconds)| seconds);
    let span = number.parse::<Time>().ok().map(Time::billionths).and_then(|number| match clock {
        Clock::Steps | Clock::Days if unit.is_empty() => Some(number),
        Clock::Steps => None,
        Clock::Days => Some(number * seconds? / DAY),
        Clock::Unix => Some(number * seconds?),
    });
    let remedy = match clock {
        Clock::Steps => "the dataset's times are steps of unknown length, so write a number of steps, such as 7",
        _ => "write a number above 0 and a unit, such as 7d; the units are s, min, h, d and w",
    };
    span.filter(|&span| span > 0)
        .ok_or_else(|| invalid_argument!("{} is no length of time here: {remedy}", quote(text)))
}

/// A length of time on the clock for a person, such as `71 days`, `5.5 hours` or `12 steps`.
pub fn format_span(length: f64, clock: &Clock) -> String {
    let (number, unit) = match clock {
        Clock::Steps => (length, "step"),
        Clock::Days | Clock::Unix => {
            let seconds = if *clock == Clock::Days { length * DAY as f64 } else { length };
            let fits = |&&(_, unit): &&(_, i128)| unit <= DAY && seconds > 0.999 * unit as f64;
            let (names, unit) = UNITS.iter().rfind(fits).unwrap_or(&UNITS[0]);
            (seconds / *unit as f64, names[1])
        }
    };
    // Two digits are enough, but a whole number keeps all of its own.
    let scale = 10f64.powi((1.0 - number.log10().floor()).clamp(0.0, 9.0) as i32);
    let rounded = (number * scale).round() / scale;
    format!("{rounded} {unit}{}", if rounded == 1.0 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_follows_the_clock() {
        let units = |text, clock| parse_span(text, &clock).ok().map(|span| span as f64 / 1e9);
        assert_eq!(
            ["7d", "1.5 hours", "2w"].map(|text| units(text, Clock::Unix)),
            [604_800.0, 5400.0, 1_209_600.0].map(Some)
        );
        assert_eq!(["7d", "12h", "3"].map(|text| units(text, Clock::Days)), [7.0, 0.5, 3.0].map(Some));
        assert_eq!(["5", "5d"].map(|text| units(text, Clock::Steps)), [Some(5.0), None]);
        assert_eq!(["7", "0d", "-1d", "1m", "d", "", "1e99d"].map(|text| units(text, Clock::Unix)), [None; 7]);
    }

    #[test]
    fn a_span_is_shown_in_its_largest_unit() {
        let shown = [71.2 * 86_400.0, 86_399.99, 19_900.0, 0.25].map(|seconds| format_span(seconds, &Clock::Unix));
        assert_eq!(shown, ["71 days", "1 day", "5.5 hours", "0.25 seconds"]);
        assert_eq!([format_span(0.5, &Clock::Days), format_span(1234.0, &Clock::Steps)], ["12 hours", "1234 steps"]);
    }
}
