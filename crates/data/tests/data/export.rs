//! A dataset's export, read back unaided.

use std::fs;

use cross_data::{Dataset, Import, Kinds, LabelOf, TimeUnit, batch, extend, text_array};
use cross_graph::{Random, Time};

use crate::{Folder, assert_asks, assert_fails, changes::keyed, store::contents};

const EXTENSIONS: [&str; 4] = ["csv", "json", "jsonl", "parquet"];

/// What readers of tables clean, split, skip or take for something else.
#[rustfmt::skip]
const AWKWARD: [&str; 40] = [
    "NA", "null", "-", "12.0", "007", "1e+05", "1.23457E+11", "Ann <Ann@example.org>", "a@b.org, c@d.org", "a;b", "a|b",
    "['a', 'b']", "user:7", "item:7", "=1+1", "'=1+1", "+x;-y|@z", "it's", "\"", "\"quoted\" word", "one\ntwo,\"3\"\n=4",
    "a\r\nb", "a\rb", "a\tb", " padded ", "\u{feff}x", "a\u{a0}b", "e\u{301}", "a\u{1f}b", "a\0b", "# comment", "#", "Total",
    "source", "json:\"x\"", "json:", "東京\u{2028}🙂", "\\N", "2024-01-31", "{\"a\": 1}",
];

/// A generated dataset, whose awkward ids and texts are put in behind the reader's back.
fn generated(random: &mut Random, case: usize) -> Dataset {
    let (unit, times) = [
        (None, &["2024-01-31T09:30:00.123456789Z", "1969-12-31", "1601-01-01", "9999-12-30", "2024-01-31"][..]),
        (Some(TimeUnit::Steps), &["1700000000123456789", "1700000000123456790", "1700000000"]),
        (Some(TimeUnit::Steps), &["-0.000000001", "-9000000000000000000", "0", "20240131"]),
        (Some(TimeUnit::Days), &["45322.5", "45323"]),
        (None, &[]),
    ][case % 5];
    let mut column = |count: usize, prefix: &str, bound: usize| {
        text_array((0..count).map(|_| {
            [String::new(), format!("{prefix}{}", random.below(bound))]
                [usize::from(prefix == "n" || random.below(4) > 0)]
            .clone()
        }))
    };
    let mut columns = Vec::from_iter(
        [("a", "n", 9), ("b", "n", 9), ("class", "", 12), ("k", "k", 30)]
            .map(|(name, prefix, bound)| (name, column(30, prefix, bound))),
    );
    let pick = |random: &mut Random, among: &[&'static str]| among[random.below(among.len())];
    columns.extend((!times.is_empty()).then(|| ("time", text_array((0..30).map(|_| pick(random, times))))));
    let mut import = Import::batch(batch(columns));
    let mapping = &mut import.mapping;
    (mapping.source, mapping.destination) = (Some("a".into()), vec!["b".into()]);
    (mapping.time_unit, mapping.timeless) = (unit, times.is_empty());
    mapping.kinds = Some([Kinds::One, Kinds::Two][case % 2]);
    mapping.label = [None, Some(LabelOf::Edge), Some(LabelOf::Source)][case % 3].map(|of| ("class".into(), of));
    mapping.key = (random.below(2) == 0).then(|| "k".into());
    let mut dataset = import.read().unwrap();

    let mut new = dataset.clone();
    let prefixes = if new.two_kinds { ["user:", "item:"] } else { [""; 2] };
    let known = Vec::from_iter(new.graph.events().iter().map(|event| event.time));
    let mut events = Vec::new();
    for _ in 0..12 {
        let graph = &mut new.graph;
        let [source, destination] =
            prefixes.map(|prefix| graph.nodes_mut().intern(&[prefix, pick(random, &AWKWARD)].concat()));
        let [text, own] = [(); 2].map(|()| graph.intern_text(pick(random, &AWKWARD)));
        let time = known[random.below(known.len())];
        events.extend((random.below(4) > 0).then_some(cross_graph::Event {
            time,
            source,
            destination,
            text,
            ..graph.events()[0]
        }));
        let node = [source, destination][random.below(2)];
        match random.below(if times.is_empty() { 2 } else { 5 }) {
            0 => graph.nodes_mut().set_text(node, own),
            1 => {
                let classes = [(); 2].map(|()| pick(random, &AWKWARD).to_owned());
                new.node_labels.of.insert(graph.nodes().name(node).to_owned(), classes.to_vec());
            }
            2 => graph.nodes_mut().set_birth(node, time),
            _ => graph.nodes_mut().set_text_from(node, Time::next(time), own),
        }
    }
    events.sort_by_key(|event| event.time);
    new.graph.replace_events_from(0, &events, &[]);
    new.keys = Default::default();
    extend(&mut dataset, &new, true).unwrap();
    dataset
}

fn round_trip(dataset: &Dataset, extension: &str) -> anyhow::Result<Dataset> {
    let folder = Folder::new();
    let exported = dataset.export(&folder.path(&format!("all.{extension}")))?;
    assert!(exported.nodes_path.iter().all(|path| *path == folder.path(&format!("all.nodes.{extension}"))));
    let nodes = exported.nodes_path.into_iter().map(|path| (path, None)).collect();
    Import { nodes, ..Import::file(exported.path) }.read()
}

#[test]
fn an_export_imports_as_the_same_dataset_in_each_format() {
    for case in 0..60 {
        let dataset = generated(&mut Random::new(case as u64), case);
        for extension in EXTENSIONS {
            let copy = round_trip(&dataset, extension).unwrap_or_else(|error| panic!("{case}, {extension}: {error:#}"));
            assert_eq!((contents(&copy), keyed(&copy)), (contents(&dataset), keyed(&dataset)), "{case}, {extension}");
            let about = |dataset: &Dataset| {
                (dataset.fingerprint(), dataset.two_kinds, dataset.graph.clock().clone(), dataset.labels.clone())
            };
            assert_eq!(about(&copy), about(&dataset), "{case}, {extension}");
        }
    }
}

#[test]
fn a_benchmark_keeps_the_order_of_its_simultaneous_events() {
    let demo = Folder::new().library().open("demo").unwrap();
    assert_eq!(round_trip(&demo, "csv").unwrap().fingerprint(), demo.fingerprint());
}

#[test]
fn an_export_is_a_plain_table_that_can_be_corrected_and_appended() {
    let folder = Folder::new();
    let library = folder.library();
    let mut import = Import::file(folder.write("in.csv", "id,user,item,date,review\n1,7,7,2024-01-31,=SUM(A1)\n"));
    import.mapping.key = Some("id".into());
    let path = folder.write("out.csv", "old");
    let stale = folder.write("out.nodes.csv", "old");
    library.import("d", &import, false).unwrap().export(&path).unwrap();
    let text = fs::read_to_string(&path).unwrap();
    let mark = "two-kinds/dates/reviews";
    assert_eq!(
        text,
        format!("source,destination,time,text,key,cross_export\n7,7,2024-01-31T00:00:00Z,'=SUM(A1),1,{mark}\n")
    );
    assert!(!stale.exists());
    assert_eq!(library.append("d", &Import::file(&path)).unwrap().added.events_present, 1);

    folder.write("out.csv", format!("{text}7,8,2024-02-01,fine,1,\n"));
    assert_eq!(library.append("d", &Import::file(&path)).unwrap().added.events_replaced, 1);
    assert_eq!(contents(&library.open("d").unwrap()), contents(&Import::file(&path).read().unwrap()));
    assert_eq!(keyed(&library.open("d").unwrap()), ["user:7>item:8@2024-02-01T00:00:00Z:fine#1"]);

    let mut contrary = Import::file(&path);
    contrary.mapping.kinds = Some(Kinds::One);
    assert_asks(contrary.read(), &["leave out `kinds`"]);
    assert_asks(
        Import { files: vec![path.clone(), import.files[0].clone()], ..Import::default() }.read(),
        &["read alone"],
    );
    folder.write("out.csv", format!("{text}7,8,soon,,,{mark}\n"));
    assert_fails(Import::file(&path).read(), &["out.csv, line 3", "`skip_bad_rows`"]);
}
