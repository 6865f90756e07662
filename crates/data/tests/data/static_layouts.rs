//! The layouts of Tail-GNN, and of TEG-DB on pickles that PyG wrote.

use std::fs;

use cross_data::Dataset;

use crate::{
    Folder, assert_fails, events,
    layouts::{features, read_and_stored, with},
    node_text,
};

fn labels(dataset: &Dataset) -> Vec<String> {
    dataset.node_labels.of.iter().map(|(node, classes)| format!("{node}:{}", classes.join("|"))).collect()
}

fn features_of(dataset: &Dataset, node: &str) -> Vec<i32> {
    features(dataset, dataset.graph.nodes().text(dataset.graph.nodes().find(node).unwrap()))
}

#[test]
fn a_pickled_pyg_graph_gives_its_edges_texts_and_labels() {
    let folder = with("teg");
    for (file, expected) in [("teg/sets.pkl", ["2:fantasy|war", "3:war"]), ("teg/classes.pkl", ["2:4", "3:0"])] {
        for dataset in read_and_stored(&folder, file) {
            assert_eq!(events(&dataset), ["0>2@0:Très bien", "1>2@0:", "1>3@0:dull"]);
            assert_eq!((labels(&dataset), node_text(&dataset, "3")), (expected.map(String::from).into(), "an atlas"));
            assert!(dataset.is_static());
        }
    }
}

#[test]
fn a_damaged_graph_is_an_error_and_no_panic() {
    let folder = with("teg");
    let whole = fs::read(folder.path("teg/classes.pkl")).unwrap();
    for at in 0..whole.len() {
        folder.write("cut.pkl", &whole[..at]);
        assert_fails(folder.open("cut.pkl"), &["cut.pkl"]);
        let mut changed = whole.clone();
        changed[at] = changed[at].wrapping_add(1 + (at * 37) as u8 % 200);
        folder.write("cut.pkl", changed);
        drop(folder.open("cut.pkl"));
    }
}

#[test]
fn actors_features_and_classes_are_joined_on_the_id() {
    let folder = Folder::new();
    folder.write("actor/graph_edges.txt", "0\t1\n1\t2\n");
    folder.write("actor/node_feature_label.txt", "node_id\tfeature\tlabel\n2\t0,1\t4\n0\t2\t3\n1\t0\t4\n");
    for dataset in read_and_stored(&folder, "actor") {
        assert_eq!(labels(&dataset), ["0:3", "1:4", "2:4"]);
        assert_eq!(features_of(&dataset, "0"), [0, 0, 1]);
    }
    folder.write("actor/node_feature_label.txt", "0\t2\t3\n1\tx\t4\n");
    assert_fails(folder.open("actor"), &["node_feature_label.txt", "line 2", "not a number"]);
}

#[test]
fn emails_features_and_split_count_from_one() {
    let folder = Folder::new();
    let files = [
        ("edges.txt", "0 1\n"),
        ("labels.txt", "0 7\n1 8\n2 7\n"),
        ("graph.embeddings", "3 2\n3 5 6\n1 1 -2\n2 3 4\n"),
        ("train.csv", "1\n"),
        ("test.csv", "3\n"),
    ];
    for (name, text) in files {
        folder.write(&format!("email/{name}"), text);
    }
    for dataset in read_and_stored(&folder, "email") {
        assert_eq!(dataset.node_labels.split, Some((vec!["0".into()], vec!["2".into()])));
        assert_eq!(["0", "2"].map(|node| features_of(&dataset, node)), [[1, -2], [5, 6]]);
    }
}
