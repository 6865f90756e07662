//! Tables as other programs export them: with continued rows, repeated names, and files that differ.

use cross_data::{Import, Kinds};
use proptest::prelude::*;

use crate::{Folder, assert_asks, assert_fails, brief, read_events, read_with, seeded};

fn name_ends(import: &mut Import, source: &str, destination: &str) {
    import.mapping.source = Some(source.into());
    import.mapping.destination = vec![destination.into()];
    import.mapping.kinds = Some(Kinds::One);
}

#[test]
fn further_lines_of_an_order_continue_its_first() {
    let read = |file: &str, fill_down, skip_bad_rows| {
        let options = |import: &mut Import| {
            name_ends(import, "email", "item");
            import.mapping.fill_down = fill_down;
            import.skip_bad_rows = skip_bad_rows;
        };
        read_with(file, options).map(|dataset| brief(&dataset))
    };
    let expected = ["ann>mug@2024-02-01", "ann>tin@2024-02-01", "bo>pot@2024-02-02"];
    for file in [
        "Name,email,date,item\n#1,ann,2024-02-01,mug\n#1,,2024-02-01,tin\n#2,bo,2024-02-02,pot\n",
        "line,Name,email,qty,item,date\n1,#1,ann,1,mug,2024-02-01\n2,#1,,2,tin,\n3,#2,bo,1,pot,2024-02-02\n",
        "qty,item,email,date,Name\n1,mug,ann,2024-02-01,#1\n2,tin,,2024-02-01,#1\n2,pot,bo,2024-02-02,#2\n",
        "date,email,item\n2024-02-01,ann,mug\n,,tin\n2024-02-02,bo,pot\n",
        "item,email,date\nmug,ann,2024-02-01\ntin,,\npot,bo,2024-02-02\n",
    ] {
        assert_fails(read(file, false, false), &["line 3", "`fill_down`"]);
        assert_eq!(read(file, true, false).expect(file), expected);
    }
    let pivot = "email,item,date\nann,mug,2024-02-01\n,,2024-02-03\n,tin,2024-02-04\n";
    assert_eq!(read(pivot, true, false).unwrap(), ["ann>mug@2024-02-01", "ann>mug@2024-02-03", "ann>tin@2024-02-04"]);

    // Neither a guest's order nor the rest of an unreadable one goes to the customer above.
    let guest = "Name,email,date,item\n#1,ann,2024-02-01,mug\n#2,,2024-02-01,tin\n#2,,2024-02-01,pot\n";
    assert_fails(read(guest, true, false), &["line 3", "the source is empty"]);
    let last = "email,item,date,Name\nann,mug,2024-02-01,#1\n,tin,,#1\nbo,pot,2024-02-02,#2\n,pot,,#2\n,cup,,#3\n";
    assert_fails(read(last, true, false), &["line 6", "the source is empty"]);
    for file in [guest, "email,date,item\nann,2024-02-01,mug\nbo,2024-02-02,a,b\n,,pot\n"] {
        assert_eq!(read(file, true, true).unwrap(), expected[..1]);
    }
}

#[test]
fn an_append_remembers_that_rows_continue() {
    let folder = Folder::new();
    let mut first = Import::file(folder.write("a.csv", "user,item,date\nann,mug,2024-02-01\n"));
    first.mapping.fill_down = true;
    folder.library().import("d", &first, false).unwrap();
    let next = Import::file(folder.write("b.csv", "user,item,date\nbo,mug,2024-02-02\n,tin,\n"));
    assert_eq!(folder.library().append("d", &next).unwrap().added.events_added, 2);
}

#[test]
fn a_repeated_name_means_all_its_columns() {
    for names in ["Watchers,Watchers,Watchers", "Watchers,Watchers.1,Watchers.2"] {
        let folder = Folder::new();
        let file = format!("Reporter,Created,{names}\nann,2024-01-01,bo,cy,\nbo,2024-01-02,ann,cy,di\n");
        let mut import = Import::file(folder.write("a.csv", file));
        name_ends(&mut import, "Reporter", "watchers");
        assert_eq!(folder.library().import("d", &import, false).unwrap().graph.events().len(), 5);
        let more = "Created,Key,Reporter,Watchers,Watchers,Watchers,Watchers\n2024-01-03,K,cy,a,b,c,d\n";
        let appended = folder.library().append("d", &Import::file(folder.write("b.csv", more))).unwrap();
        assert_eq!(appended.added.events_added, 4);
    }
    assert_eq!(read_events("from,to,to\na,b,c\n").unwrap(), ["a>b@0", "a>c@0"]);
    let read = |source, destination| {
        read_with("from,who,who,date\na,b,c,2024-01-01\n", |import| name_ends(import, source, destination))
    };
    assert_eq!(brief(&read("from", "3").unwrap()), ["a>c@2024-01-01"]);
    assert_asks(read("who", "from"), &["several columns", "2 or 3"]);
}

#[test]
fn a_file_without_a_key_of_the_others_has_it_empty() {
    let folder = Folder::new();
    let bot = r#"[{"bot":"B","ts":"1709251200","text":"Built","reactions":[{"name":"x","users":["a"],"count":1}]}]"#;
    folder.write("chat/1.json", bot);
    folder.write("chat/2.json", r#"[{"user":"a","parent":"b","ts":"1709337600","text":"Done"}]"#);
    folder.write("chat/3.json", r#"[{"user":"b","parent":"a","ts":"1709424000"}]"#);
    folder.write("chat/4.json", "[]");
    folder.write("chat/users.json", r#"[{"id":"a","name":"Ann"}]"#);
    let mut import = Import::file(folder.path("chat"));
    name_ends(&mut import, "user", "parent");
    import.mapping.text = Some(vec!["text".into()]);
    assert_asks(import.read(), &["1.json has no column \"user\"", "`skip_bad_rows`"]);
    import.skip_bad_rows = true;
    let dataset = folder.library().import("d", &import, false).unwrap();
    assert_eq!(brief(&dataset), ["a>b@2024-03-02:Done", "b>a@2024-03-03"]);
    assert!(dataset.notes.concat().contains("bad rows skipped: 2"), "{:?}", dataset.notes);
    let day = Import { skip_bad_rows: true, ..Import::file(folder.path("chat/1.json")) };
    assert_eq!(folder.library().append("d", &day).unwrap().added.events_added, 0);
    name_ends(&mut import, "user", "parrent");
    assert_asks(import.read(), &["has no column"]);
}

#[test]
fn a_column_that_may_have_been_renamed_is_not_taken_for_empty() {
    let read = |second: &str| {
        let folder = Folder::new();
        folder.write("in/a.csv", "src,dst,cc,date,body\na,b,c,2024-01-01,hi\n");
        folder.write("in/b.csv", second);
        let mut import = Import { skip_bad_rows: true, ..Import::file(folder.path("in")) };
        name_ends(&mut import, "src", "dst");
        import.mapping.destination.push("cc".into());
        import.mapping.text = Some(vec!["body".into()]);
        import.read().map(|dataset| brief(&dataset).len())
    };
    assert_eq!(read("src,dst,date\na,b,2024-01-02\n").unwrap(), 3);
    assert_eq!(read("src,date\na,2024-01-02\n").unwrap(), 2);
    assert_asks(read("src,dst,date,message\na,b,2024-01-02,hi\n"), &["b.csv has no column"]);
    assert_asks(read("who,dst,date\na,b,2024-01-02\n"), &["b.csv has no column"]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_a_csv_writer_writes_is_read_without_a_question(
        texts in prop::collection::vec(prop::collection::vec(prop::sample::select(&[
            "a", " ", ",", ";", "\t", "|", "\"", "\\", "\n", "\r\n", "# ", "12", "2024-01-05", "\na,b,2024-01-05,", ",2024-01-05\nb,c,",
        ][..]), 0..8), 1..6),
        position in 0..4usize,
        quote_all: bool,
        crlf: bool,
    ) {
        let mut writer = csv::WriterBuilder::new()
            .quote_style(if quote_all { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary })
            .terminator(if crlf { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') })
            .from_writer(Vec::new());
        let mut write = |cells: [&str; 3], text: &str| {
            writer.write_record([&cells[..position], &[text], &cells[position..]].concat()).unwrap();
        };
        write(["from", "to", "date"], "text");
        let mut expected = Vec::new();
        for (text, day) in texts.iter().map(|parts| parts.concat()).zip(1..) {
            write(["a", "b", &format!("2024-02-0{day}")], &text);
            expected.push(format!("a>b@2024-02-0{day}T00:00:00Z:{}", text.replace("\r\n", "\n").trim()));
        }
        prop_assert_eq!(crate::events(&read_with(writer.into_inner().unwrap(), |_| {}).unwrap()), expected);
    }
}
