use cross_data::{DateOrder, Import, TimeUnit, format_time, parse_time};
use cross_graph::{Clock, Time};
use proptest::prelude::*;

use crate::{assert_asks, assert_fails, brief, read_events, read_with};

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
    assert_fails(parse_time("24/01/02", &Clock::Unix), &["day-first or year-first"]);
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

fn times_with(columns: &str, cells: &str, options: impl FnOnce(&mut Import)) -> anyhow::Result<Vec<String>> {
    let rows: String = cells.split('|').map(|cell| format!("a,b,{cell}\n")).collect();
    let dataset = read_with(format!("src,dst,{columns}\n{rows}"), options)?;
    Ok(brief(&dataset).iter().map(|event| event[4..].to_owned()).collect())
}

fn times(columns: &str, cells: &str) -> anyhow::Result<Vec<String>> {
    times_with(columns, cells, |_| {})
}

#[test]
fn a_column_of_times_is_read_as_a_whole() {
    for (column, cells, expected) in [
        ("date", "01/02/2024|13/02/2024", "2024-02-01|2024-02-13"),
        ("date", "01/02/2024|02/13/2024|3/4/2024", "2024-01-02|2024-02-13|2024-03-04"),
        ("date", "3/4/24|3/25/24", "2024-03-04|2024-03-25"),
        ("date", "25.12.98|01.02.99", "1998-12-25|1999-02-01"),
        ("time", "1704067200000|1704153600000", "2024-01-01|2024-01-02"),
        ("time", "1704067200|2024-01-02", "2024-01-01|2024-01-02"),
        ("time", "20240131|20240201", "2024-01-31|2024-02-01"),
        ("date", "45292|45293", "2024-01-01|2024-01-02"),
        ("created_at", "45292.5", "2024-01-01T12:00:00Z"),
        ("time", "45292|0.5|7|8|20240131", "0.5|7|8|45292|20240131"),
        ("timestamp", "0|36|77|131|45292", "0|36|77|131|45292"),
        ("ts", "1704067200000000001", "2024-01-01T00:00:00.000000001Z"),
    ] {
        assert_eq!(times(column, cells).expect(cells).join("|"), expected);
    }
    assert_asks(times("date", "01/02/2024|03/04/2024"), &["\"01/02/2024\" could be day-first", "--date-order"]);
    assert_asks(times("date", "31/01/24"), &["day-first or year-first"]);
    assert_asks(times("date", "13/02/2024|02/13/2024"), &["line 3", "order"]);
    assert_asks(times("time", "1704067200|1704153600000"), &["mix of units"]);
    assert_asks(times("date", "19753|19754"), &["named like a date", "--time-unit"]);
    assert_asks(times("time", "1|2|2024-01-01"), &["most times are plain numbers"]);
}

#[test]
fn numbers_that_could_be_dates_are_asked_about() {
    let order = |order| move |import: &mut Import| import.mapping.date_order = Some(order);
    let unit = |unit| move |import: &mut Import| import.mapping.time_unit = Some(unit);
    for (cells, option, answer, expected) in [
        (
            "11302022|1052023",
            "--date-order month-first",
            &order(DateOrder::MonthFirst) as &dyn Fn(&mut Import),
            "2022-11-30|2023-01-05",
        ),
        ("30112022", "--date-order day-first", &order(DateOrder::DayFirst), "2022-11-30"),
        ("301120221745", "--date-order day-first", &order(DateOrder::DayFirst), "2022-11-30T17:45:00Z"),
        ("221130|230105", "--date-order year-first", &order(DateOrder::YearFirst), "2022-11-30|2023-01-05"),
        ("2211301745", "--time-unit seconds", &order(DateOrder::YearFirst), "2022-11-30T17:45:00Z"),
        ("2022113017", "--time-unit yyyymmdd", &unit(TimeUnit::Yyyymmdd), "2022-11-30T17:00:00Z"),
        ("202211|202301", "--time-unit yyyymmdd", &unit(TimeUnit::Yyyymmdd), "2022-11-01|2023-01-01"),
        ("1999|2004", "--time-unit steps", &unit(TimeUnit::Steps), "1999|2004"),
        ("45292", "--time-unit spreadsheet-days", &unit(TimeUnit::SpreadsheetDays), "2024-01-01"),
    ] {
        assert_asks(times("time", cells), &["could be dates", option]);
        assert_eq!(times_with("time", cells, answer).expect(cells).join("|"), expected);
    }
}

#[test]
fn a_placeholder_among_dates_is_a_bad_row() {
    for (column, date, placeholder) in
        [("time", "1704067200", "-1"), ("date", "20240101", "0"), ("date", "45292", "0"), ("t", "2024-01-01", "7")]
    {
        let text = format!("src,dst,{column}\nx,y,{placeholder}\na,b,{date}\n");
        assert_fails(read_events(&text), &["line 2", "no date", "--skip-bad-rows"]);
        let skipped = read_with(&text, |import| import.skip_bad_rows = true).unwrap();
        assert_eq!((brief(&skipped), skipped.graph.nodes().len()), (vec!["a>b@2024-01-01".to_owned()], 2));
    }
}

#[test]
fn a_time_in_parts_is_put_together() {
    for (columns, cells) in [
        ("date,time", "2024-01-31 00:00:00,21:30:00"),
        ("time,date", "9:30 PM,1/31/2024 12:00:00 AM"),
        ("date,time", "2024-01-31T00:00:00Z,1899-12-30 21:30:00"),
        ("date,timestamp", "20240131,22:30+01:00"),
        ("date,time", "45322,0.8958333333"),
        ("date,start time,duration", "2024-01-31,21:30,00:05:10"),
        ("date,hour,minute", "2024-01-31,21,30"),
        ("day,month,year,time", "31,Jan,2024,21:30"),
        ("minute,hour,day,month,year", "30,21.0,31,1,2024"),
    ] {
        assert_eq!(times(columns, cells).expect(columns), ["2024-01-31T21:30:00Z"], "{columns}");
    }
    for (columns, cells) in
        [("day,month", "31,1"), ("date,heure", "2024-01-31,21:30"), ("date,time", "2024-01-31,2130")]
    {
        assert_asks(times(columns, cells), &["--time COLUMN"]);
    }
    assert_fails(
        times("date,time", "2024-01-31,21:30|2024-01-31 08:00,21:30"),
        &["line 3", "a time of day of its own"],
    );
    let years = times_with("year", "1999", |import| import.mapping.time = vec!["year".into()]);
    assert_eq!(years.unwrap(), ["1999-01-01"]);
}
