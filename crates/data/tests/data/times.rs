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
        "31 Jan 2024 16:30 -500",
        "2024-02-01T03:00:00+530",
        "Wed, 31 Jan 0024 13:30:00 -0800",
        "Wed Jan 31 21:30:00 +0000 2024",
        "Wed Jan 31 2024 22:30:00 GMT+0100 (Central European Standard Time)",
        "January 31st, 2024 at 9:30 PM",
        "31/Jan/2024:21:30:00 +0000",
        "31-JAN-24 21:30",
        "1/31/2024 9:30pm",
        "31.01.2024, 21:30",
        "2024/01/31 21:30:00",
        "Wed, 31 Jan 2024 22:30:00 GMT +0100",
        "2024-01-31 23:30 CEST",
        "2024-02-01 06:30 JST",
        "2024-01-31 15:30:00 -0600 CST",
        "2024-01-31 15:30:00 CST -0600",
        "2024-01-31 22:30:00 Europe/Paris",
        "1/31/2024 1:30 PM Pacific Standard Time",
        "2024-01-31 13:30 UTC\u{2212}8",
        "1/31/2024 9:30\u{202f}PM",
        "2024年1月31日 21:30",
        "2024年01月31日(水) 21時30分",
        "２０２４年１月３１日　午後９時３０分００秒",
        "令和6年1月31日水曜日 21:30",
        "2024年1月31日 星期三 下午9:30",
        "2024 年 1 月 31 日 晚上9点30分",
        "民國113年1月31日 21:30",
        "2024/1/31 下午 09:30:00",
        "2024年2月1日 上午5:30 GMT+8",
        "2024. 1. 31. 오후 9:30:00",
        "2024. 1. 31 오후 9:30",
        "2024-01-31 9:30:00 오후",
        "24년 1월 31일 수요일 오후 9시 30분",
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
    assert_asks(parse_time("2024-01-31 10:00 IST", &Clock::Unix), &["several zones", "offset"]);
    assert_fails(parse_time("2024", &Clock::Unix), &["no date"]);
    assert_fails(parse_time("2024-01-31", &Clock::Steps), &["not a number"]);
    for text in [
        "2024-02-30",
        "0001-01-01",
        "1/1/0001",
        "2024-01-31 25:00",
        "2024-01-31 10:00 XYZ",
        "2024年2月30日",
        "3月5日",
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
    fn any_text_is_a_time_on_the_calendar_or_an_error(text in "([0-9]{1,6}|[-+:./, TZé(年月日時分]|Jan|pm|e|오후|令和|CST){0,12}") {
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
    assert_asks(times("date", "01/02/2024|03/04/2024"), &["\"01/02/2024\" could be day-first", "`date_order`"]);
    assert_asks(times("date", "31/01/24"), &["day-first or year-first"]);
    assert_asks(times("date", "13/02/2024|02/13/2024"), &["line 3", "order"]);
    assert_asks(times("time", "1704067200|1704153600000"), &["mix of units"]);
    assert_asks(times("date", "19753|19754"), &["named like a date", "`time_unit`"]);
    assert_asks(times("time", "1|2|2024-01-01"), &["most times are plain numbers"]);
}

#[test]
fn numbers_that_could_be_dates_are_asked_about() {
    let order = |order| move |import: &mut Import| import.mapping.date_order = Some(order);
    let unit = |unit| move |import: &mut Import| import.mapping.time_unit = Some(unit);
    for (cells, option, answer, expected) in [
        (
            "11302022|1052023",
            "`date_order=month-first`",
            &order(DateOrder::MonthFirst) as &dyn Fn(&mut Import),
            "2022-11-30|2023-01-05",
        ),
        ("30112022", "`date_order=day-first`", &order(DateOrder::DayFirst), "2022-11-30"),
        ("301120221745", "`date_order=day-first`", &order(DateOrder::DayFirst), "2022-11-30T17:45:00Z"),
        ("221130|230105", "`date_order=year-first`", &order(DateOrder::YearFirst), "2022-11-30|2023-01-05"),
        ("2211301745", "`time_unit=seconds`", &order(DateOrder::YearFirst), "2022-11-30T17:45:00Z"),
        ("2022113017", "`time_unit=yyyymmdd`", &unit(TimeUnit::Yyyymmdd), "2022-11-30T17:00:00Z"),
        ("202211|202301", "`time_unit=yyyymmdd`", &unit(TimeUnit::Yyyymmdd), "2022-11-01|2023-01-01"),
        ("1999|2004", "`time_unit=steps`", &unit(TimeUnit::Steps), "1999|2004"),
        ("45292", "`time_unit=spreadsheet-days`", &unit(TimeUnit::SpreadsheetDays), "2024-01-01"),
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
        assert_fails(read_events(&text), &["line 2", "no date", "`skip_bad_rows`"]);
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
        assert_asks(times(columns, cells), &["`time=COLUMN`"]);
    }
    assert_fails(
        times("date,time", "2024-01-31,21:30|2024-01-31 08:00,21:30"),
        &["line 3", "a time of day of its own"],
    );
    let years = times_with("year", "1999", |import| import.mapping.time = vec!["year".into()]);
    assert_eq!(years.unwrap(), ["1999-01-01"]);
}

#[test]
fn east_asian_dates_are_read_in_one_column_or_two() {
    for (columns, cells, expected) in [
        ("date", "2024年3月5日 10:00|2024年3月15日 11:30", "2024-03-05T10:00:00Z|2024-03-15T11:30:00Z"),
        ("date", "2024. 3. 5.|2024. 3. 6. 오전 12:05:00", "2024-03-05|2024-03-06T00:05:00Z"),
        ("date", "2024/3/5 午後0:30|2024年3月6日 午後3時", "2024-03-05T12:30:00Z|2024-03-06T15:00:00Z"),
        ("date", "2024年3月5日 中午11:30|2024年3月5日 中午1点", "2024-03-05T11:30:00Z|2024-03-05T13:00:00Z"),
        ("date", "2024年3月31日 晚上11:30|2024年3月31日 晚上12:30", "2024-03-31T23:30:00Z|2024-04-01T00:30:00Z"),
        ("date,time", "2024-03-05,中午12:30|2024-03-05,晚上12:30", "2024-03-05T12:30:00Z|2024-03-06T00:30:00Z"),
        ("date,time", "2024년 3월 5일,오후 3:04|2024年3月6日,9時5分", "2024-03-05T15:04:00Z|2024-03-06T09:05:00Z"),
    ] {
        assert_eq!(times(columns, cells).expect(cells).join("|"), expected);
    }
}

#[test]
fn a_column_of_zones_is_part_of_the_time() {
    // The expected moments are from `TZ=UTC date -d 'TZ="America/New_York" 2024-07-01 12:00'` and the like.
    for (columns, cells, expected) in [
        ("Date,Time,Time Zone", "2024-03-20,23:30:00,PDT|2024-03-21,01:00:00,EDT", "03-21T05:00|03-21T06:30"),
        ("time,tz", "2024-01-01 12:00,America/New_York|2024-07-01 12:00,America/New_York", "01-01T17:00|07-01T16:00"),
        ("time,timezone", "2024-11-03 01:30,America/New_York|2024-11-04 01:30,", "11-03T05:30|11-04T01:30"),
        ("time,utc_offset", "2024-01-01 12:00,5.5|2024-01-02 12:00,-08:00", "01-01T06:30|01-02T20:00"),
        ("time,zone", "2024-01-01 12:00,+0100|2024-01-02 12:00:00+02:00,UTC", "01-01T11:00|01-02T10:00"),
        ("date,TimeZone", "45292.5,Asia/Tokyo|45293.5,Asia/Tokyo", "01-01T03:00|01-02T03:00"),
        ("time,timezone", "1704110400,Asia/Tokyo|2024-01-02 12:00,Asia/Tokyo", "01-01T12:00|01-02T03:00"),
        ("time,zone", "2024-01-01 12:00,north|2024-01-02 12:00,3", "01-01T12:00|01-02T12:00"),
        ("created_utc,timezone", "2024-01-01 12:00,Asia/Tokyo", "01-01T12:00"),
    ] {
        let expected = Vec::from_iter(expected.split('|').map(|time| format!("2024-{time}:00Z")));
        assert_eq!(times(columns, cells).expect(cells), expected);
    }
    let named = times_with("day,clock,tz", "2024-01-01,12:00,JST", |import| {
        import.mapping.time = vec!["day".into(), "clock".into()];
    });
    assert_eq!(named.unwrap(), ["2024-01-01T03:00:00Z"]);
}

#[test]
fn an_unclear_zone_is_a_question_that_an_option_answers() {
    let zone = |name: &'static str| move |import: &mut Import| import.mapping.time_zone = Some(name.into());
    for (columns, cells) in [("time", "2024-01-01 12:00 CST"), ("time,Time Zone", "2024-01-01 12:00,CST")] {
        assert_asks(times(columns, cells), &["line 2", "several zones", "`time_zone"]);
        assert_eq!(times_with(columns, cells, zone("America/Chicago")).unwrap(), ["2024-01-01T18:00:00Z"]);
        assert_eq!(times_with(columns, cells, zone("+08:00")).unwrap(), ["2024-01-01T04:00:00Z"]);
        assert_asks(times_with(columns, cells, zone("Europe/Paris")), &["several zones"]);
    }
    assert_asks(times("time,timezone", "2024-01-01 12:00,-300"), &["no known zone", "`time_zone"]);
    let unreadable = times_with("time,timezone", "2024-01-01 12:00,Tokyo time", zone("Europe/Paris"));
    assert_asks(unreadable, &["line 2", "\"Tokyo time\" names no known zone"]);
    assert_asks(times_with("time", "2024-01-01", zone("CST")), &["`time_zone=\"CST\"` is not one zone"]);
    assert_asks(times_with("time", "1|2", zone("Asia/Tokyo")), &["`time_zone", "not dates"]);
    let in_utc = times_with("time,timezone", "2024-01-01 12:00,Asia/Tokyo", zone("UTC"));
    assert_eq!(in_utc.unwrap(), ["2024-01-01T12:00:00Z"]);

    let folder = crate::Folder::new();
    let mut import =
        Import::file(folder.write("a.csv", "src,dst,time\na,b,2024-07-01 12:00:00\na,b,2024-07-02T12:00:00Z\n"));
    zone("Europe/Paris")(&mut import);
    folder.library().import("d", &import, false).unwrap();
    folder.library().append("d", &Import::file(folder.write("b.csv", "src,dst,time\na,b,2024-12-01 12:00\n"))).unwrap();
    let expected = ["a>b@2024-07-01T10:00:00Z", "a>b@2024-07-02T12:00:00Z", "a>b@2024-12-01T11:00:00Z"];
    assert_eq!(brief(&folder.library().open("d").unwrap()), expected);
}

#[test]
fn a_spreadsheets_day_in_an_append_is_told_its_option() {
    let folder = crate::Folder::new();
    folder
        .library()
        .import("d", &Import::file(folder.write("a.csv", "src,dst,time\na,b,2024-01-01\n")), false)
        .unwrap();
    let mut more = Import::file(folder.write("b.csv", "src,dst,time\na,b,45322\n"));
    assert_fails(folder.library().append("d", &more), &["line 2", "`time_unit=spreadsheet-days`"]);
    more.mapping.time_unit = Some(TimeUnit::SpreadsheetDays);
    folder.library().append("d", &more).unwrap();
    assert_eq!(brief(&folder.library().open("d").unwrap()), ["a>b@2024-01-01", "a>b@2024-01-31"]);
}

#[test]
fn an_error_shows_a_cell_in_its_own_letters_and_without_control_characters() {
    assert_fails(times("time", "วันนี้ l'été\u{1b}[0m"), &["\"วันนี้ l'été\\u{1b}[0m\""]);
}
