use std::{fs::File, io::Write};

use cross_data::{HeavyTailed, Import};

use crate::{Folder, assert_fails, events, node_text};

const FILES: [(&str, &str); 3] = [
    ("edge_list.csv", ",u,r,i,ts,label\n0,1,1,2,0.0,1\n1,3,2,1,7,2\n2,1,1,3,5,1\n"),
    ("entity_text.csv", ",i,text\n0,0,\n1,1,Ann\n2,2,\n3,3,\"Cy, \"\"the boss\"\"\"\n"),
    ("relation_text.csv", ",i,text\n0,0,\n1,1,\"lunch\nat noon\"\n2,2,budget\rplan\n"),
];
const EVENTS: [&str; 3] = ["1>2@0:lunch\nat noon", "1>3@5:lunch\nat noon", "3>1@7:budget\rplan"];

pub fn write_sample(folder: &Folder, name: &str) {
    for (file, text) in FILES {
        folder.write(&format!("{name}/{file}"), text);
    }
}

#[test]
fn a_folder_keeps_its_ids_and_drops_the_padding() {
    let folder = Folder::new();
    write_sample(&folder, "mail");
    let dataset = folder.open("mail").unwrap();
    assert_eq!(events(&dataset), EVENTS);
    assert_eq!((dataset.graph.nodes().len(), node_text(&dataset, "3")), (3, "Cy, \"the boss\""));
    assert_eq!(dataset.graph.events().iter().map(|event| event.label).collect::<Vec<_>>(), [0, 0, 1]);
    assert_eq!(events(&folder.open("mail/edge_list.csv").unwrap()), EVENTS);
}

#[test]
fn ids_may_have_gaps_and_any_order_and_texts_may_repeat() {
    let folder = Folder::new();
    folder.write("d/entity_text.csv", "i,text\n3,c\n1,a\n2,b\n07,z\n7,g\n");
    folder.write("d/relation_text.csv", "i,text\n1,x\n2,y\n3,x\n4,w\n99999999999,v\n");
    folder.write("d/edge_list.csv", "u,i,r,ts\n1,2,3,0\n3,4,4,1\n07,7,2,2\n4,1,99999999999,3\n");
    let dataset = folder.open("d").unwrap();
    assert_eq!(events(&dataset), ["1>2@0:x", "3>4@1:w", "07>7@2:y", "4>1@3:v"]);
    assert_eq!(["3", "4", "07", "7"].map(|name| node_text(&dataset, name)), ["c", "", "z", "g"]);
    assert_eq!(dataset.notes, ["entity_text.csv lacks 1 of the nodes"]);
}

#[test]
fn a_zip_is_read_in_place_or_installed() {
    let folder = Folder::new();
    let mut zip = zip::ZipWriter::new(File::create(folder.path("download.zip")).unwrap());
    for (name, text) in FILES {
        for (place, text) in [("__MACOSX/Yelp", "junk"), ("Yelp", text)] {
            zip.start_file(format!("{place}/{name}"), zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
    }
    zip.finish().unwrap();
    assert_eq!(events(&folder.open("download.zip").unwrap()), EVENTS);

    folder.library().import("Yelp", &Import::file(folder.path("download.zip")), false).unwrap();
    let installed = folder.library().open("dtgb/yelp").unwrap();
    assert_eq!((events(&installed), installed.domain.as_deref()), (EVENTS.map(String::from).to_vec(), Some("reviews")));

    let bytes = std::fs::read(folder.path("download.zip")).unwrap();
    folder.write("half.zip", &bytes[..bytes.len() / 2]);
    assert_fails(folder.open("half.zip"), &["half.zip is not a complete zip"]);
}

#[test]
fn the_same_edges_in_three_layouts_give_one_graph_without_text() {
    let folder = Folder::new();
    folder.write("dtgb/edge_list.csv", ",u,r,i,ts\n0,1,1,2,0\n1,2,1,3,1\n2,0,1,3,2\n3,1,1,3,3\n4,1,1,2,4\n");
    folder.write(
        "ml.csv",
        ",u,i,ts,label,idx\n0,1,2,0.0,0,1\n1,2,3,1.0,0,2\n2,0,3,2.0,0,3\n3,1,3,3.0,0,4\n4,1,2,4.0,0,5\n",
    );
    folder.write("seq.csv", "src,dst,time,split\n1,2,0,0\n2,3,1,0\n0,3,2,0\n1,3,3,1\n1,2,4,2\n");
    let graphs = ["dtgb", "ml.csv", "seq.csv"].map(|name| folder.open(name).unwrap().graph);
    assert!(graphs.iter().all(|graph| !graph.has_text() && graph.fingerprint() == graphs[0].fingerprint()));
    assert_eq!(graphs[0].nodes().len(), 4);
}

#[test]
fn faults_name_their_file_and_line() {
    let cases = [
        ("edge_list.csv", "u,r,i,ts\n1,1,2,0\n\n1,9,2,1\n", "edge_list.csv, line 4: r is \"9\""),
        ("edge_list.csv", "u,r,i,ts\n1,1,2,0\n1,1,2,soon\n", "line 3: \"soon\" is not a time"),
        ("edge_list.csv", "u,r,i\n1,1,2\n", "no column \"ts\""),
        ("edge_list.csv", "u,r,i,ts\n", "has no events"),
        ("entity_text.csv", "i,text\n1,a\n1,b\n", "entity_text.csv, line 3: the id \"1\" already has a text"),
    ];
    for (file, text, message) in cases {
        let folder = Folder::new();
        write_sample(&folder, "mail");
        folder.write(&format!("mail/{file}"), text);
        assert_fails(folder.open("mail"), &[message]);
    }
}

#[test]
fn a_snapshot_serves_the_second_load_until_it_or_its_source_changes() {
    let folder = Folder::new();
    let recipe = HeavyTailed { texts: 130_000, ..HeavyTailed::with_events(5_000) };
    recipe.write_dtgb(&folder.path("large")).unwrap();
    let load = || folder.open("large").unwrap().graph.fingerprint().to_owned();
    let first = load();
    assert_eq!(first, recipe.graph().unwrap().fingerprint());

    let snapshot = std::fs::read_dir(folder.path("home/snapshots")).unwrap().next().unwrap().unwrap().path();
    let long_ago = std::time::SystemTime::UNIX_EPOCH;
    File::options().write(true).open(&snapshot).unwrap().set_modified(long_ago).unwrap();
    assert_eq!((load(), snapshot.metadata().unwrap().modified().unwrap()), (first.clone(), long_ago));

    let whole = std::fs::read(&snapshot).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&flipped[..], &whole[..whole.len() / 3]] {
        std::fs::write(&snapshot, damaged).unwrap();
        assert_eq!(load(), first);
        assert!(std::fs::read(&snapshot).unwrap() == whole);
    }

    let edges = std::fs::read_to_string(folder.path("large/edge_list.csv")).unwrap();
    folder.write("large/edge_list.csv", edges.replacen(",0\n", ",1\n", 1));
    assert_ne!(load(), first);
}
