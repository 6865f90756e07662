//! The layouts of DyGLib, JODIE, TGB and TGB-Seq, on files that NumPy and TGB's own generator wrote.

use std::{collections::BTreeMap, fs, path::PathBuf};

use cross_data::{Dataset, Import, LabelOf, Split};

use crate::{Folder, assert_fails, events};

/// A copy of one of the fixture's folders.
pub fn with(name: &str) -> Folder {
    let (folder, source) =
        (Folder::new(), PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/data/files/layouts").join(name));
    for file in fs::read_dir(source).unwrap().map(Result::unwrap) {
        folder.write(&format!("{name}/{}", file.file_name().display()), fs::read(file.path()).unwrap());
    }
    folder
}

/// As it is read, and as it comes back from the workspace.
pub fn read_and_stored(folder: &Folder, path: &str) -> [Dataset; 2] {
    folder.library().import("stored", &Import::file(folder.path(path)), true).unwrap();
    [folder.open(path).unwrap(), folder.library().open("stored").unwrap()]
}

fn negatives(dataset: &Dataset, event: usize) -> Vec<&str> {
    dataset.negatives.as_ref().unwrap().of(event).iter().map(|&node| dataset.graph.nodes().name(node)).collect()
}

pub fn features(dataset: &Dataset, id: u32) -> Vec<i32> {
    let mut numbers = vec![0.0; dataset.graph.features().width() - 1];
    dataset.graph.features().restore(id, &mut numbers);
    numbers.iter().map(|number| number.round() as i32).collect()
}

#[test]
fn dyglib_features_follow_their_events_and_nodes() {
    let folder = with("dyglib");
    for dataset in [read_and_stored(&folder, "dyglib"), read_and_stored(&folder, "dyglib/ml_tiny.csv")].concat() {
        let graph = &dataset.graph;
        assert_eq!(events(&dataset), ["1>3@0:", "1>3@2:", "2>3@5:"]);
        assert_eq!(
            graph.events().iter().map(|event| features(&dataset, event.text)).collect::<Vec<_>>(),
            [[1, 2], [3, -40], [0, 0]]
        );
        assert_eq!(features(&dataset, graph.nodes().text(graph.nodes().find("2").unwrap())), [7, 0]);
        assert_eq!((dataset.labels.unwrap().of, dataset.graph.has_text()), (LabelOf::Source, false));
    }
    assert_fails(
        folder.library().append("stored", &Import::file(folder.path("dyglib/ml_tiny.csv"))),
        &["its own negatives or features"],
    );
    let featured = folder.open("dyglib").unwrap().graph;
    fs::remove_file(folder.path("dyglib/ml_tiny_node.npy")).unwrap();
    assert_ne!(folder.open("dyglib").unwrap().graph.fingerprint(), featured.fingerprint());
    folder.write("dyglib/ml_tiny.csv", "u,i,ts,label,idx\n1,2,0,0,4\n");
    assert_fails(folder.open("dyglib"), &["ml_tiny.csv, line 2", "ml_tiny.npy has 4 rows"]);
}

#[test]
fn jodie_users_and_items_are_two_kinds() {
    let (folder, header) = (Folder::new(), "user_id,item_id,timestamp,state_label,comma_separated_list_of_features");
    folder.write("edits.csv", format!("{header}\n0,0,0.0,0,1,-2\n1,0,36.0,1,0,5\n"));
    let dataset = folder.open("edits.csv").unwrap();
    assert_eq!(events(&dataset), ["user:0>item:0@0:", "user:1>item:0@36:"]);
    assert_eq!(features(&dataset, dataset.graph.events()[0].text), [1, -2]);
    folder.write("edits.csv", format!("{header}\n0,0,0.0,0,1,-2\n1,0,36.0,1,5\n"));
    assert_fails(folder.open("edits.csv"), &["line 3: the row has 1 features"]);
}

#[test]
fn tgb_seq_keeps_its_split_and_its_negatives_through_the_sort() {
    let folder = with("seq");
    for dataset in read_and_stored(&folder, "seq") {
        assert_eq!(dataset.split, Some(Split { training_end: 2.into(), validation_end: 3.into() }));
        assert_eq!(
            [2, 3, 4, 5].map(|event| negatives(&dataset, event)),
            [vec![], vec!["1", "9"], vec![], vec!["2", "3"]]
        );
        assert_eq!(dataset.unscored, [4]);
    }
    folder.write("seq/Tiny.csv", "src,dst,time,split\n4,1,1,0\n4,2,3,1\n5,1,6,2\n");
    assert_fails(folder.open("seq"), &["Tiny_test_ns.npy", "2 rows for 1 test events"]);
    folder.write("mixed.csv", "src,dst,time,split\n4,1,5,0\n4,2,3,1\n5,1,6,2\n");
    assert_fails(folder.open("mixed.csv"), &["overlap in time"]);
}

#[test]
fn a_users_own_table_is_not_taken_for_a_benchmarks() {
    let folder = Folder::new();
    folder.write("ml_mail.csv", "src,dst,time,split,text\n1,2,3,0,hello\n");
    assert_eq!(events(&folder.open("ml_mail.csv").unwrap()), ["1>2@3:hello"]);
}

#[test]
fn tgb_negatives_are_those_that_its_loader_means() {
    for name in ["tgbl-wiki", "tgbl-review"] {
        let folder = with(name);
        let expected: BTreeMap<i64, Vec<String>> =
            serde_json::from_slice(&fs::read(folder.path(name).join("expected.json")).unwrap()).unwrap();
        for dataset in read_and_stored(&folder, name) {
            let found = (14..20).map(|event| negatives(&dataset, event));
            assert_eq!(found.collect::<Vec<_>>(), expected.values().cloned().collect::<Vec<_>>(), "{name}");
            assert_eq!(dataset.graph.count_through(dataset.split.unwrap().validation_end), 17);
        }
    }
}

#[test]
fn a_pickle_is_never_run() {
    let folder = with("tgbl-wiki");
    let command = format!("touch {}", folder.path("ran").display());
    let call = [b"\x80\x03cos\nsystem\n\x8c", &[command.len() as u8][..], command.as_bytes(), b"\x85R."].concat();
    folder.write("tgbl-wiki/tgbl-wiki_test_ns_v2.pkl", call);
    assert_fails(folder.open("tgbl-wiki"), &["tgbl-wiki_test_ns_v2.pkl", "not a dictionary"]);
    assert!(!folder.path("ran").exists());
}

#[test]
fn a_damaged_pickle_or_array_is_an_error_and_no_panic() {
    for (name, file) in
        [("tgbl-wiki", "tgbl-wiki_val_ns_v2.pkl"), ("tgbl-wiki", "tgbl-wiki_test_ns_v2.pkl"), ("dyglib", "ml_tiny.npy")]
    {
        let (folder, path) = (with(name), format!("{name}/{file}"));
        let whole = fs::read(folder.path(&path)).unwrap();
        for at in 0..whole.len() {
            folder.write(&path, &whole[..at]);
            assert_fails(folder.open(name), &[file]);
            let mut changed = whole.clone();
            changed[at] = changed[at].wrapping_add(1 + (at * 37) as u8 % 200);
            folder.write(&path, changed);
            drop(folder.open(name));
        }
    }
}

#[test]
fn a_knowledge_graph_has_its_names_its_relations_and_its_periods() {
    let folder = Folder::new();
    let files = [
        ("entity2id.txt", "<New_York>\t0\nChad\t1\nNobody\t2\n"),
        ("relation2id.txt", "Visit\t0\nAccuse\t1\n"),
        ("train.txt", "0\t1\t1\t0\t-1\n"),
        ("valid.txt", "1\t0\t0\t24\t-1\r\n"),
        ("test.txt", "0\t0\t1\t48\t-1\n\n"),
    ];
    files.iter().for_each(|(name, text)| _ = folder.write(&format!("facts/{name}"), text));
    for dataset in read_and_stored(&folder, "facts") {
        let graph = &dataset.graph;
        assert_eq!(events(&dataset), ["0>1@0:", "1>0@24:", "0>1@48:"]);
        assert_eq!([0, 1].map(|event| graph.schema().type_name(graph.event_type(event))), ["Accuse", "Visit"]);
        assert_eq!((crate::node_text(&dataset, "0"), graph.nodes().len()), ("New York", 3));
        assert_eq!(dataset.split, Some(Split { training_end: 0.into(), validation_end: 24.into() }));
    }
    folder.write("facts/test.txt", "0\t0\t1\t48\n0\tVisit\t1\t48\n");
    assert_fails(folder.open("facts"), &["test.txt", "line 2", "four whole numbers"]);
}

#[test]
fn amazons_reviews_of_one_day_keep_their_order() {
    let folder = Folder::new();
    let write = |name: &str, text: &str| {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        std::io::Write::write_all(&mut packed, text.as_bytes()).unwrap();
        folder.write(&format!("Toys/{name}"), packed.finish().unwrap());
    };
    let review = |item| format!("{{\"reviewerID\": \"A\", \"asin\": \"{item}\", \"unixReviewTime\": 86400}}\n");
    write("reviews_Toys_5.json.gz", &["9", "1"].map(review).concat());
    write("meta_Toys.json.gz", "{'asin': '1', 'title': \"Ann's \\\"kite\\\"\"}\n{'asin': '5', 'title': 'Unsold'}\n");
    let dataset = folder.open("Toys").unwrap();
    assert_eq!(events(&dataset), ["user:A>item:9@1970-01-02T00:00:00Z:", "user:A>item:1@1970-01-02T00:00:01Z:"]);
    assert_eq!((crate::node_text(&dataset, "item:1"), dataset.graph.nodes().len()), ("Ann's \"kite\"", 3));
}
