use std::io::Write;

use cross_data::{Import, MAX_CELL_BYTES, MAX_ROW_BYTES};
use proptest::prelude::*;

use crate::{Folder, assert_fails, events};

const CLEAN: &str =
    "from,to,date,text\nann,bob,2024-01-31,\"caf\u{e9}, \"\"now\"\"\nor later\"\nbob,7,2024-02-01 09:30,ok\n";
const EVENTS: [&str; 2] =
    ["ann>bob@2024-01-31T00:00:00Z:caf\u{e9}, \"now\"\nor later", "bob>7@2024-02-01T09:30:00Z:ok"];
const JSON: [&str; 2] = [
    r#"{"from": {"id": "ann"}, "to": ["bob"], "date": "2024-01-31", "text": "caf\u00e9, \"now\"\nor later"}"#,
    r#"{"text": "ok", "date": 1706779800, "to": 7, "from": {"id": "bob"}, "cc": null}"#,
];

fn read(bytes: impl AsRef<[u8]>) -> anyhow::Result<Vec<String>> {
    let folder = Folder::new();
    Ok(events(&Import::file(folder.write("in", bytes)).read()?))
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn text_as_people_save_it_gives_the_same_events() {
    let separated = |separator: &str| CLEAN.replace(", ", "\0").replace(',', separator).replace('\0', ", ");
    let variants = [
        CLEAN.to_owned(),
        separated("\t"),
        separated("|"),
        separated(", "),
        format!("sep=;\n{}", separated(";")),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r").replace("\ror", "\nor"),
        format!("Mail from Ann to Bob\nExported,2024-03-01\n\n{CLEAN},,,\n  \n"),
        format!("who,who,when,what\n{CLEAN}"),
        CLEAN.replace("from,to,date,text", "From ,TO,Sent At,Message"),
        format!("{}\n\n{}", JSON[0], JSON[1]),
        format!("[\n{},\n{}\n]", JSON[0], JSON[1]),
    ];
    for text in variants {
        assert_eq!(read(&text).expect(&text), EVENTS, "{text}");
        assert_eq!(read(gzipped(text.as_bytes())).unwrap(), EVENTS);
    }
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16).unwrap(), EVENTS);
}

/// The files hold `CLEAN`, as pandas writes it with typed columns.
#[test]
fn parquet_and_xlsx_give_the_same_events() {
    for bytes in [&include_bytes!("files/mail.parquet")[..], include_bytes!("files/mail.xlsx")] {
        assert_eq!(read(bytes).unwrap(), EVENTS);
        assert_eq!(read(gzipped(bytes)).unwrap(), EVENTS);
        assert_fails(read(&bytes[..bytes.len() / 2]), &["cannot read"]);
    }
}

#[test]
fn typed_dates_join_their_times_of_day_and_sheets_are_chosen_by_name() {
    assert_eq!(read(include_bytes!("files/date-and-time.parquet")).unwrap(), ["a>b@2024-01-02T09:30:00Z:"]);
    let folder = Folder::new();
    let workbook = Import::file(folder.write("in.xlsx", include_bytes!("files/date-and-time.xlsx")));
    assert_fails(workbook.read(), &["\"January\", \"February\"", "--sheet"]);
    let february = Import { sheet: Some("february".into()), ..workbook }.read().unwrap();
    assert_eq!(events(&february), ["a>b@2024-02-02T09:30:00Z:"]);
}

#[test]
fn a_stray_quote_never_swallows_rows() {
    assert_fails(read("u,i,ts,text\na,b,1,\"oh\na,c,2,no\n"), &["line 2", "never closed"]);
    assert_fails(read("u,i,ts,text\na,b,1,\"oh\na,c,2,say \"no\"\n"), &["line 2", "on line 3"]);
    assert_eq!(read("u\ti\tts\ttext\n\"Al\" Y\tb\t1\t12\" disc\n").unwrap(), ["\"Al\" Y>b@1:12\" disc"]);
}

#[test]
fn broken_files_say_why() {
    assert_fails(read(""), &["is empty"]);
    assert_fails(read("u,i,ts\n"), &["no events"]);
    assert_fails(read(b"u,i,ts,text\na,b,1,ok\na,b,2,caf\xe9\n"), &["line 3", "save the file as UTF-8"]);
    assert_fails(read(format!("{}\n{{\"from\": \n", JSON[0])), &["line 2", "not valid JSON"]);
    let whole = gzipped(format!("u,i,ts\n{}", "a,b,1\n".repeat(100_000)).as_bytes());
    assert_fails(read(&whole[..whole.len() - 20]), &["in: "]);
}

#[test]
fn input_past_a_limit_is_refused() {
    assert_fails(read(format!("u,i,ts\n{},b,1\n", "a".repeat(5000))), &["line 2", "limit of 4096 bytes"]);
    assert_fails(read(format!("u,i,ts\na,b,1\n{}\n", ",".repeat(30_000))), &["line 3", "limit of 20000 columns"]);
    for (size, limit) in [(MAX_CELL_BYTES, "limit of 16 MiB"), (MAX_ROW_BYTES, "limit of 64 MiB")] {
        assert_fails(read(format!("u,i,ts,text\na,b,1,ok\na,b,2,{}\n", "x".repeat(size + 1))), &["line 3", limit]);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn what_the_csv_crate_writes_is_read_back(
        texts in prop::collection::vec("[aé,;|\t\"\n ]{0,8}", 1..6),
        separator in prop::sample::select(b",;|\t".as_slice()),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        writer.write_record(["source", "text", "target", "time"]).unwrap();
        let mut expected = Vec::new();
        for (time, text) in texts.iter().enumerate() {
            writer.write_record(["a", text, "b", &time.to_string()]).unwrap();
            expected.push(format!("a>b@{time}:{}", text.trim()));
        }
        prop_assert_eq!(read(writer.into_inner().unwrap()).unwrap(), expected);
    }

    #[test]
    fn any_text_gives_events_or_an_error(text in "(u,i,ts\n)?(a|1|2024-01-01|[,;\t \"\r\n#\\[{]|to){0,30}") {
        prop_assert!(read(text).map_or(true, |events| !events.is_empty()));
    }
}

#[test]
fn a_separator_at_the_end_of_each_line_is_no_column() {
    let folder = Folder::new();
    folder.write("edges.tsv", "a\tb\t2024-01-30\t\nb\tc\t2024-01-31\t\n");
    assert_eq!(events(&folder.open("edges.tsv").unwrap()), ["a>b@2024-01-30T00:00:00Z:", "b>c@2024-01-31T00:00:00Z:"]);
}
