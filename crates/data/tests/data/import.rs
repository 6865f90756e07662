use cross_common::Error;
use cross_data::{Dataset, DateOrder, End, Import, Kinds, LabelOf, Mapping};
use cross_graph::NO_LABEL;

use crate::{Folder, assert_fails, events, node_text};

fn read_with(text: &str, mapping: Mapping) -> anyhow::Result<Dataset> {
    crate::read_with(text, |import| import.mapping = mapping)
}

fn read(text: &str) -> anyhow::Result<Dataset> {
    read_with(text, Mapping::default())
}

#[test]
fn unsorted_rows_are_sorted_and_texts_joined() {
    let dataset = read("body,to,from,subject,time\nlong,b,a,short,3\n,c,a,only,1\nx,c,b,,2\n").unwrap();
    assert_eq!(events(&dataset), ["a>c@1:only", "b>c@2:x", "a>b@3:short\nlong"]);
    assert_eq!(dataset.domain.as_deref(), Some("mail"));
}

#[test]
fn an_answer_settles_the_order_of_a_date() {
    for (order, day) in [
        (DateOrder::DayFirst, "2003-02-01"),
        (DateOrder::MonthFirst, "2003-01-02"),
        (DateOrder::YearFirst, "2001-02-03"),
    ] {
        let dataset = read_with(
            "src,dst,date,time\na,b,01/02/03,9:30\n",
            Mapping { date_order: Some(order), ..Mapping::default() },
        );
        assert_eq!(events(&dataset.unwrap()), [format!("a>b@{day}T09:30:00Z:")]);
    }
}

#[test]
fn each_recipient_gets_one_event() {
    let destinations = |column: &str, cell: &str, split: Option<&str>| {
        let text = format!("source,{column},time\na,\"{}\",1\n", cell.replace('"', "\"\""));
        let dataset = read_with(&text, Mapping { split: split.map(str::to_owned), ..Mapping::default() })?;
        anyhow::Ok(
            dataset.graph.events().iter().map(|event| dataset.id(event.destination)).collect::<Vec<_>>().join("+"),
        )
    };
    for (column, cell, split, expected) in [
        ("target", "b@x.org, C@X.org;b@x.org", None, "b@x.org+c@x.org"),
        ("to", "\"Lee, Bo\" <b@x.org>, Cy <c@x.org>", None, "b@x.org+c@x.org"),
        ("to", "Lee, Bo; Cy;", None, "Cy+Lee, Bo"),
        ("to", "['Lee, Bo', \"O'Neil\"]", None, "Lee, Bo+O'Neil"),
        ("to", "[3, 12]", None, "12+3"),
        ("target", "Paris, Texas", None, "Paris, Texas"),
        ("to", "b, c", Some(","), "b+c"),
        ("to", "Bo Lee; Cy Ray <c@x.org>", None, "Bo Lee+c@x.org"),
        ("to", "Bo <b@x.org>\nCy\n <c@x.org>", None, "b@x.org+c@x.org"),
        ("to", "Lee, Bo <b@x.org>, Ray, Cy <c@x.org>", None, "b@x.org+c@x.org"),
        ("to", "Bo Lee, Cy Ray <c@x.org>", Some(","), "Bo Lee+c@x.org"),
        ("to", "van Lee, Bo <b@x.org>; c@x.org", Some(";"), "b@x.org+c@x.org"),
        ("to", "Bo Lee, c@x.org", None, "Bo Lee+c@x.org"),
        ("to", "b@x.org (Lee; Bo), 'c@x.org'", None, "b@x.org+c@x.org"),
        ("to", "Board: b@x.org, c@x.org;, d@x.org", None, "b@x.org+c@x.org+d@x.org"),
        ("to", "Bo [mailto:b@x.org]; <mailto:c@x.org>; \"d@x.org\"", None, "b@x.org+c@x.org+d@x.org"),
        ("to", "=?utf-8?q?B=C3=B6=2C_Lee?= <b@x.org> ; o'neil@x.org c@x.org", None, "b@x.org+c@x.org+o'neil@x.org"),
        ("to", "['b' 'c']", None, "b+c"),
        ("to", "[b, c]", Some(","), "b+c"),
        ("to", "b; NULL; N/A", None, "b"),
        ("to", "b\nc", None, "b+c"),
        ("target", "Live @ Leeds, 1970", None, "Live @ Leeds, 1970"),
        ("to", "Lee, Bo", Some(""), "Lee, Bo"),
    ] {
        assert_eq!(destinations(column, cell, split).unwrap(), expected);
    }
    assert_fails(destinations("to", "Lee, Bo", None), &["line 2", "`split=','`"]);
    assert_fails(destinations("to", "Bo Lee, Cy Ray <c@x.org>", None), &["`split=','` or `split=';'`"]);
    assert_fails(destinations("target", "b;c", None), &["`split=';'`"]);
    assert_eq!(events(&read("from,to,cc,time\na,b,b;c,1\na,,d,2\n").unwrap()), ["a>b@1:", "a>c@1:", "a>d@2:"]);
}

#[test]
fn the_spellings_of_an_id_are_one_node() {
    let dataset = read("src,dst,time\n12,Zo\u{eb} B,1\n12.0,Zoe\u{308}\u{a0}B,2\n012,1.10,3\n").unwrap();
    assert_eq!(events(&dataset), ["12>Zo\u{eb} B@1:", "12>Zo\u{eb} B@2:", "012>1.10@3:"]);
}

#[test]
fn users_and_items_keep_their_equal_ids_apart() {
    let folder = Folder::new();
    let ratings = Import::file(folder.write("ratings.csv", "userId,movieId,source,timestamp\n1,1,web,1\n2,1,app,2\n"));
    let with =
        |text: &str, end| Import { nodes: vec![(folder.write("nodes.csv", text), end)], ..ratings.clone() }.read();
    let dataset = with("movieId,genres,title,mean\n1,Drama,Heat,4.5\n7,,Up,3\n", None).unwrap();
    assert_eq!(events(&dataset), ["user:1>item:1@1:", "user:2>item:1@2:"]);
    assert_eq!(["user:1", "item:1", "item:7"].map(|name| node_text(&dataset, name)), ["", "Heat\nDrama", "Up"]);

    assert_fails(with("id,name\n1,Ann\n", None), &["`source_nodes`"]);
    assert_eq!(node_text(&with("id,name\n1,Ann\n", Some(End::Source)).unwrap(), "user:1"), "Ann");
    assert_fails(with("movieId,title\n1,Heat\n1,Up\n", None), &["nodes.csv, line 3", "another text"]);
    assert_fails(with("movieId,mean\n1,4.5\n", None), &["`node_text`"]);

    let one = Import { mapping: Mapping { kinds: Some(Kinds::One), ..Mapping::default() }, ..ratings };
    assert_eq!(one.read().unwrap().graph.nodes().len(), 2);
}

#[test]
fn without_names_the_user_says_which_column_is_which() {
    let text = "a,b,1,spam\na,c,2,ok\na,c,3,\n";
    let error = read(text).unwrap_err();
    assert!(Error::is_invalid_argument(&error));
    assert_fails(Err::<(), _>(error), &["`source=COLUMN` `destination=COLUMN` `time=COLUMN`", "4 (such as \"spam\")"]);
    let mapping = Mapping {
        source: Some("1".into()),
        destination: vec!["2".into()],
        time: vec!["3".into()],
        label: Some(("4".into(), LabelOf::Destination)),
        ..Mapping::default()
    };
    let dataset = read_with(text, mapping).unwrap();
    let labels = dataset.labels.unwrap();
    assert_eq!((labels.of, labels.names), (LabelOf::Destination, vec!["ok".to_owned(), "spam".to_owned()]));
    assert_eq!(dataset.graph.events().iter().map(|event| event.label).collect::<Vec<_>>(), [1, 0, NO_LABEL]);

    assert_fails(read("src,dst,from,to,time\na,b,c,d,1\n"), &["`source=COLUMN` `destination=COLUMN`."]);
    let facts = read("Peru\tPraise\tChad\t2014-02-12\nChad\tVisit\tMali\t2014-02-13\n").unwrap();
    assert_eq!(events(&facts), ["Peru>Chad@2014-02-12T00:00:00Z:Praise", "Chad>Mali@2014-02-13T00:00:00Z:Visit"]);
    assert_fails(read("a,b,spam,2014-02-12\nb,a,ok,2014-02-13\n"), &["`source=COLUMN`"]);
    assert_fails(read("movieId,title\n1,Heat\n"), &["give it as `nodes="]);
    assert_eq!(events(&read("# SNAP\n1 2 1082040961\n").unwrap()), ["1>2@2004-04-15T14:56:01Z:"]);
}

#[test]
fn a_row_number_taken_for_an_id_is_pointed_out() {
    let rows: String = (0..10).map(|row| format!("{row},b,{row}\n")).collect();
    let notes = read(&format!("src,dst,time\n{rows}")).unwrap().notes;
    assert!(matches!(notes.as_slice(), [note] if note.starts_with("no source id ever repeats")), "{notes:?}");
}

#[test]
fn a_bad_row_stops_the_import_or_leaves_no_trace() {
    let folder = Folder::new();
    let clean = read("src,dst,time\na,b,1\nb,a,2\n").unwrap();
    for (row, reason) in [
        ("x,y,soon", "is not a time"),
        ("x,y,", "the time is empty"),
        (",y,1", "the source is empty"),
        ("x,#N/A,1", "missing value"),
        ("x,y", "only 2 of"),
        ("x,y,1,5", "has 4 cells"),
    ] {
        let import = Import::file(folder.write("in.csv", format!("src,dst,time\r\na,b,1\r\n\r\n{row}\r\nb,a,2\r\n")));
        assert_fails(folder.library().import("d", &import, false), &["in.csv, line 4", reason, "`skip_bad_rows`"]);
        let skipped = Import { skip_bad_rows: true, ..import }.read().unwrap();
        assert_eq!(skipped.graph.fingerprint(), clean.graph.fingerprint());
        assert!(skipped.notes[0].starts_with("bad rows skipped: 1"));
    }
    assert!(!folder.path("home").exists());
}

#[test]
fn a_name_is_never_taken_over_unasked() {
    let folder = Folder::new();
    let library = folder.library();
    let [first, second] =
        [1, 2].map(|time| Import::file(folder.write(&format!("{time}.csv"), format!("u,i,ts\na,b,{time}\n"))));
    library.import("mine", &first, false).unwrap();
    library.import("mine", &first, false).unwrap();
    assert_fails(library.import("MINE", &second, false), &["`replace`"]);
    library.import("MINE", &second, true).unwrap();
    assert_eq!(events(&library.open("mine").unwrap()), ["a>b@2:"]);

    assert_fails(library.import("../mine", &first, false), &["cannot be a name"]);
    folder.write("datasets/theirs.csv", "u,i,ts\na,b,3\n");
    assert_fails(library.import("theirs", &first, true), &["choose another name"]);
}
