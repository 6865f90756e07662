use std::io::Write;

use cross_data::{FileOptions, Import, MAX_CELL_BYTES, MAX_ROW_BYTES};
use proptest::prelude::*;

use crate::{Folder, assert_asks, assert_fails, brief, events, read_events, read_with};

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
    assert_fails(workbook.read(), &["\"January\", \"February\"", "`sheet`"]);
    let february =
        Import { options: FileOptions { sheet: Some("february".into()), ..FileOptions::default() }, ..workbook }
            .read()
            .unwrap();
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
    assert_fails(read(b"u,i,ts,text\na,b,1,ok\na,b,2,caf\xe9\n"), &["line 3", "`encoding=windows-1252`"]);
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
    folder.write("edges.tsv", "a\tb\t2024-01-30\t\nd\tc\t2024-01-31\t\n");
    assert_eq!(events(&folder.open("edges.tsv").unwrap()), ["a>b@2024-01-30T00:00:00Z:", "d>c@2024-01-31T00:00:00Z:"]);
}

#[test]
fn quotes_that_could_hide_rows_are_asked_about() {
    for text in [
        "from\tto\tdate\ttext\na\tb\t2024-01-01\t\"Loud\nb\tc\t2024-01-02\ta 10\"\n",
        "from|to|text\na|b|\"Loud\nb|c|a 10\"\n",
    ] {
        assert_asks(read(text), &["lines 2 to 3", "`no_quotes`"]);
        let count =
            |quotes| read_with(text, |import| import.options.quotes = Some(quotes)).unwrap().graph.events().len();
        assert_eq!([count(true), count(false)], [1, 2]);
    }
    // Commas are asked about only in a file that has broken the rules of quoting already.
    let rows = "a,b,\"Loud,2024-01-01\nb,c,a 10\",2024-01-02\n";
    assert_asks(read(format!("from,to,text,date\na,c,a 9\" nail,2024-01-01\n{rows}")), &["lines 3 to 4"]);
    let valid = read_with(format!("from,to,text,date\n{rows}"), |_| {}).unwrap();
    assert!(valid.graph.events().len() == 1 && valid.notes[0].contains("lines 2 to 3 are one row"));
    assert_eq!(read_events("from,to,text\na,b,\"Hi\nyes, no, maybe\"\n").unwrap(), ["a>b@0:Hi\nyes, no, maybe"]);
    let spark = r#"a,b,"say \"hi\", or \"bye\"""#;
    assert_eq!(read_events(format!("from,to,text\n{spark}\n")).unwrap(), [r#"a>b@0:say "hi", or "bye""#]);
}

#[test]
fn any_separator_and_encoding_can_be_named() {
    assert_eq!(read_events("user::item::time\n1::Up, again::5\n").unwrap(), ["user:1>item:Up, again@5"]);
    assert_eq!(read_events("::1,fe80::2,1600000000\n").unwrap(), ["::1>fe80::2@2020-09-13T12:26:40Z"]);
    for (separator, text) in
        [("~~", "from~~to\na,b~~c\n"), ("\u{a6}", "from\u{a6}to\na,b\u{a6}c\n"), ("space", "from\t to\na,b \tc\n")]
    {
        assert_eq!(
            brief(&read_with(text, |import| import.options.separator = Some(separator.into())).unwrap()),
            ["a,b>c@0"]
        );
    }
    let decoded =
        |bytes: &[u8], encoding: &str| read_with(bytes, |import| import.options.encoding = Some(encoding.into()));
    assert_eq!(brief(&decoded(b"from,to\nZo\xeb,\x80\n", "latin-1").unwrap()), ["Zo\u{eb}>\u{20ac}@0"]);
    assert_eq!(brief(&decoded(b"{\"from\": \"\x93\x8c\", \"to\": 1}", "shift_jis").unwrap()), ["\u{6771}>1@0"]);
    assert_fails(read(b"from,to,r\xe9sum\xe9\na,b,c\n"), &["line 1", "`encoding"]);
    assert_asks(decoded(b"from,to\na,b\n", "klingon"), &["no encoding \"klingon\""]);
    assert_asks(decoded(include_bytes!("files/mail.parquet"), "latin1"), &["`encoding` applies only to"]);
}

#[test]
fn json_keeps_long_numbers_and_takes_what_python_writes() {
    let row = r#"{"from": 123456789012345678901234567890, "to": [{"id": 2.0}, {"id": -3}], "ts": 1, "text": NaN}"#;
    let expected = ["123456789012345678901234567890>-3@1", "123456789012345678901234567890>2@1"];
    assert_eq!(read_events(row).unwrap(), expected);
    assert_eq!(read_events(format!("[{row}]")).unwrap(), expected);
    assert_eq!(read_events(r#"[["from", "to", "text"], ["a", "b", "NaN ] \" }"]]"#).unwrap(), ["a>b@0:NaN ] \" }"]);
    assert_fails(read(format!("[{row}, {row}")), &["object 3", "before its brackets are closed"]);
    assert_fails(read("{\"from\": oops}\n"), &["line 1", "not valid JSON"]);
    assert_fails(read(r#"{"from": {"0": "a"}, "to": {"0": "b"}}"#), &["orient=\"records\""]);
}

#[test]
fn a_mailbox_gives_an_event_for_each_recipient() {
    let mbox = "From ann@x.org Mon Jan  1 09:00:00 2024\nFrom: \"Lee, Ann\" <Ann@x.org>\nTo: Bo <bo@x.org>,\n cy@x.org\n\
        Cc: Board: bo@x.org;\nDate: Mon, 1 Jan 2024 10:00:00 +0100\nSubject: =?iso-8859-1?q?caf=E9?=\n\nAt noon.\n>From me\n\n\
        From bo@x.org Tue Jan  2 08:00:00 2024\nFrom: bo@x.org\nSubject: a draft\n\nHm.\n\n\
        From bo@x.org Wed Jan  3 08:00:00 2024\nFrom: bo@x.org\nBcc: ann@x.org\nContent-Transfer-Encoding: base64\n\nWWVz\n";
    let dataset = read_with(mbox, |_| {}).unwrap();
    let first = "@2024-01-01T09:00:00Z:caf\u{e9}\nAt noon.\nFrom me";
    let last = "bo@x.org>ann@x.org@2024-01-03T08:00:00Z:Yes".to_owned();
    assert_eq!(brief(&dataset), [format!("ann@x.org>bo@x.org{first}"), format!("ann@x.org>cy@x.org{first}"), last]);
    assert!(dataset.notes[0].ends_with("without a recipient, which are no events: 1"));
    assert_eq!(dataset.domain.as_deref(), Some("mail"));
    assert_eq!(read_events("From To Time\na b 1\n").unwrap(), ["a>b@1"]);
}

#[test]
fn a_format_that_is_not_read_is_named() {
    for (bytes, name) in [
        (&b"\xef\xbb\xbf<?xml version=\"1.0\"?>\n<rows><row a=\"1\" b=\"2\"/>"[..], "XML"),
        (b"<table><tr><td>a b</td></tr>", "HTML"),
        (b"SQLite format 3\0", "SQLite"),
        (b"\xfd7zXZ\0", "xz archive"),
        (b"ARROW1\0\0", "Feather"),
        (b"%%MatrixMarket matrix coordinate\n3 3 1\n1 2 1\n", "Matrix Market"),
        (b"```json\n[{\"from\": \"a\", \"to\": \"b\"}]\n```\n", "Markdown fence"),
        (b"// exported\n{\"from\": \"a\", \"to\": \"b\"}\n", "JSON below a comment"),
    ] {
        assert_fails(read(bytes), &[name, "which is not read"]);
    }
}

#[test]
fn a_folder_is_one_table_with_its_partitions_as_columns() {
    let folder = Folder::new();
    folder.write("job/_SUCCESS", "");
    folder.write("job/year=2024/month=1/day=31/.part-0.csv.crc", "crc\0");
    folder.write("job/year=2024/month=1/day=31/part-0.csv", "src,dst\na,b\n");
    folder.write("job/year=2024/month=1/day=31/part-1.csv", "src,dst\na,b\n");
    folder.write("job/year=2024/month=2/day=1/part-0.csv", "dst,src\nc,b\n");
    folder.write("job/year=2024/month=2/day=1/part-1.csv", "");
    assert_eq!(brief(&folder.open("job").unwrap()), ["a>b@2024-01-31", "a>b@2024-01-31", "b>c@2024-02-01"]);

    let part = folder.write("other/dt=2024-01-31 09%3A30/part-0.csv", "src,dst\na,b\n");
    let files = vec![folder.write("other/_SUCCESS", ""), part];
    assert_eq!(brief(&Import { files, ..Import::default() }.read().unwrap()), ["a>b@2024-01-31T09:30:00Z"]);
    folder.write("other/_delta_log/0.json", "{}");
    assert_asks(Import::file(folder.path("other")).read(), &["old versions"]);

    folder.write("exports/january.csv", "src,dst,time\na,b,1\n");
    folder.write("exports/february.csv", "src,dst,time\na,b,1\na,b,2\n");
    assert_eq!(brief(&Import::file(folder.path("exports")).read().unwrap()), ["a>b@1", "a>b@2"]);
}

/// As a range, this sheet would have 17 billion cells.
#[test]
fn a_stray_cell_in_a_workbook_costs_nothing() {
    let mut source = zip::ZipArchive::new(std::io::Cursor::new(include_bytes!("files/mail.xlsx"))).unwrap();
    let mut copy = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let stray = r#"<row r="1048576"><c r="XFD1048576" t="inlineStr"><is><t>oops</t></is></c></row></sheetData>"#;
    for index in 0..source.len() {
        let member = source.by_index(index).unwrap();
        copy.start_file(member.name().unwrap().to_string(), zip::write::SimpleFileOptions::default()).unwrap();
        copy.write_all(std::io::read_to_string(member).unwrap().replace("</sheetData>", stray).as_bytes()).unwrap();
    }
    assert_eq!(read(copy.finish().unwrap().into_inner()).unwrap(), EVENTS);
}
