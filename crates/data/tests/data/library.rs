use cross_data::{Import, Library, Origin};

use crate::{Folder, assert_fails, dtgb::write_sample, events};

#[test]
fn a_name_is_looked_up_in_the_data_folder_then_the_workspace_then_the_catalogue() {
    let folder = Folder::new();
    let library = folder.library();
    let count = |name| library.open(name).unwrap().graph.events().len();
    assert_eq!(count("DEMO"), 3000);
    library.import("Demo", &Import::file(folder.write("one.csv", "src,dst,time\na,b,1\n")), false).unwrap();
    assert_eq!(count("demo"), 1);
    write_sample(&folder, "datasets/deMO");
    assert_eq!((count("demo"), count("generated/demo")), (3, 3000));

    let listed: Vec<_> = library.list().unwrap().into_iter().map(|entry| (entry.name, entry.origin)).collect();
    assert_eq!(listed[..2], [("deMO".to_owned(), Origin::DataDir), ("toy-seq".to_owned(), Origin::Generated)]);
    assert_eq!(listed.len(), 56);
}

#[test]
fn a_reference_opens_in_another_workspace() {
    let folder = Folder::new();
    write_sample(&folder, "datasets/mail");
    folder.library().import("mine", &Import::file(folder.write("one.csv", "src,dst,time\na,b,1\n")), false).unwrap();
    for name in ["mail", "mine", "toy-seq"] {
        let dataset = folder.library().open(name).unwrap();
        let again = Library::new(&folder.path("elsewhere"), None).open(&dataset.reference).unwrap();
        assert_eq!((again.name.as_str(), events(&again)), (name, events(&dataset)));
    }
}

#[test]
fn what_is_missing_comes_with_a_way_forward() {
    let folder = Folder::new();
    let library = folder.library();
    assert_fails(library.open("enrno"), &["the nearest is \"Enron\""]);
    assert_fails(
        library.open("dtgb/gdelt"),
        &["https://drive.google.com/", "cross data import GDELT.zip --name GDELT"],
    );
    assert_fails(library.open("data/mail.csv"), &["no file or dataset"]);
    assert_fails(folder.open("datasets"), &["has no edge_list.csv"]);
    assert_fails(Library::new(&folder.path("home"), Some(&folder.path("typo"))).open("demo"), &["data folder", "typo"]);
}

#[test]
fn a_copy_with_other_counts_is_said_to_differ() {
    let folder = Folder::new();
    write_sample(&folder, "datasets/enron");
    let enron = folder.library().open("Enron").unwrap();
    assert!(enron.notes[0].contains("3 nodes and 3 events, not 42711 and 797907"), "{:?}", enron.notes);
    assert_eq!(enron.domain.as_deref(), Some("mail"));
}

#[test]
fn a_damaged_or_newer_import_is_refused() {
    let folder = Folder::new();
    folder.library().import("mine", &Import::file(folder.write("one.csv", "src,dst,time\na,b,1\n")), false).unwrap();
    let whole = std::fs::read(folder.path("home/data/mine.graph")).unwrap();
    for at in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[at] ^= 2;
        folder.write("copy.graph", bytes);
        assert_fails(folder.open("copy.graph"), &[if (8..12).contains(&at) { "update cross" } else { "is damaged" }]);
    }
}

/// Never write this file again: it stands for the data that users already have.
#[test]
fn the_first_stored_format_still_opens_and_takes_appends() {
    let folder = Folder::new();
    folder.write("home/data/old.graph", include_bytes!("files/format-1.graph"));
    let more = Import::file(folder.write("more.csv", "user,item,date,review,stars\n1,2,02/03/2024,fair,3\n"));
    folder.library().append("old", &more).unwrap();
    let dataset = folder.library().open("old").unwrap();
    assert_eq!(
        events(&dataset)[1..],
        ["user:2>item:1@2024-02-01T00:00:00Z:bad", "user:1>item:2@2024-02-03T00:00:00Z:fair"]
    );
    assert_eq!((crate::node_text(&dataset, "item:1"), dataset.domain.as_deref()), ("Lamp", Some("reviews")));
    assert_eq!(dataset.labels.unwrap().names, ["1", "3", "5"]);
}
