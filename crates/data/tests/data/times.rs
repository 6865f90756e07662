use cross_data::{format_time, parse_time};
use cross_graph::{Clock, Time};
use proptest::prelude::*;

use crate::assert_fails;

#[test]
fn one_moment_in_many_spellings() {
    // From `date -u -d '2024-01-31 21:30:00' +%s`.
    let moment = Time::from(1_706_736_600);
    for text in [
        "2024-01-31T21:30:00Z",
        "2024-01-31 21:30",
        "2024-01-31 21:30:00.000 UTC",
        "2024-02-01T03:00:00+05:30",
        "2024-01-31 22:30:00 +0100",
        "2024-01-31 22:30:00+01",
        "2024-01-31T22:30[Europe/Paris]",
        "Wed, 31 Jan 2024 13:30:00 -0800 (PST)",
        "31 Jan 2024 16:30 EST",
        "Wed, 31 Jan 0024 13:30:00 -0800",
        "Wed Jan 31 21:30:00 +0000 2024",
        "Wed Jan 31 2024 22:30:00 GMT+0100 (Central European Standard Time)",
        "January 31st, 2024 at 9:30 PM",
        "31/Jan/2024:21:30:00 +0000",
        "31-JAN-24 21:30",
        "1/31/2024 9:30pm",
        "31.01.2024, 21:30",
        "2024/01/31 21:30:00",
        "20240131213000",
        "1706736600",
        "1706736600000",
        "1.7067366e15",
        "1706736600000000000",
    ] {
        assert_eq!(parse_time(text, &Clock::Unix).map_err(|error| format!("{error:#}")), Ok(moment), "{text}");
    }
    assert_eq!(
        parse_time("1/31/2024 12:00 AM", &Clock::Unix).unwrap(),
        parse_time("2024-01-31", &Clock::Unix).unwrap()
    );
}

#[test]
fn what_is_unclear_or_impossible_is_refused() {
    assert_fails(parse_time("01/02/2024", &Clock::Unix), &["day-first or month-first"]);
    assert_fails(parse_time("24/01/02", &Clock::Unix), &["two-digit year"]);
    assert_fails(parse_time("2024", &Clock::Unix), &["no date"]);
    assert_fails(parse_time("2024-01-31", &Clock::Steps), &["not a number"]);
    for text in [
        "2024-02-30",
        "0001-01-01",
        "1/1/0001",
        "2024-01-31 25:00",
        "2024-01-31 10:00 IST",
        "yesterday",
        "10:30",
        "NaN",
        "March 2024",
    ] {
        assert_fails(parse_time(text, &Clock::Unix), &["is not a time"]);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_formatted_time_reads_back(nanoseconds in -4_000_000_000_000_000_000i64..9_000_000_000_000_000_000) {
        let time = Time::from_billionths(nanoseconds.into()).unwrap();
        for clock in [Clock::Unix, Clock::Steps] {
            prop_assert_eq!(parse_time(&format_time(time, &clock), &clock).unwrap(), time);
        }
    }

    #[test]
    fn any_text_is_a_time_on_the_calendar_or_an_error(text in "([0-9]{1,6}|[-+:./, TZé(]|Jan|pm|e){0,12}") {
        if let Ok(time) = parse_time(&text, &Clock::Unix) {
            prop_assert!(format_time(time, &Clock::Unix).ends_with('Z'));
        }
    }
}
