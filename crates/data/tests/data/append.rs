use cross_data::{Dataset, Import, Kinds, LabelOf, Mapping};
use cross_graph::Random;

use crate::{Folder, assert_fails, dtgb::write_sample, events, node_text};

#[track_caller]
fn assert_identical(a: &Dataset, b: &Dataset) {
    assert_eq!(a.graph.events(), b.graph.events());
    assert_eq!((a.graph.nodes().parts(), a.graph.texts()), (b.graph.nodes().parts(), b.graph.texts()));
    assert_eq!((&a.labels, a.graph.clock()), (&b.labels, b.graph.clock()));
}

#[test]
fn parts_in_any_order_give_what_one_import_gives() {
    let folder = Folder::new();
    let library = folder.library();
    for seed in 0..8 {
        let mut random = Random::new(seed);
        let mut rows: Vec<String> =
            (0..60).map(|_| [6, 9, 4, 3, 12].map(|bound| random.below(bound).to_string()).join(",") + "\n").collect();
        rows.sort();
        rows.dedup();
        let mapping = Mapping { label: Some(("class".into(), LabelOf::Edge)), ..Mapping::default() };
        let file = |rows: &[String]| {
            Import::file(folder.write("in.csv", format!("user,item,time,text,class\n{}", rows.concat())))
        };
        let whole = Import { mapping: mapping.clone(), ..file(&rows) }.read().unwrap();

        random.shuffle(&mut rows);
        library.import("d", &Import { mapping, ..file(&rows[..10]) }, true).unwrap();
        library.append("d", &file(&rows[30..]), false).unwrap();
        let overlapping = library.append("d", &file(&rows[5..40]), false).unwrap();
        assert_eq!((overlapping.added.events_added, overlapping.added.events_present), (20, 15));
        assert_identical(&library.open("d").unwrap(), &whole);
    }
}

#[test]
fn true_repeats_are_kept_and_the_same_file_adds_nothing() {
    let folder = Folder::new();
    let library = folder.library();
    library.import("d", &Import::file(folder.write("a.csv", "src,dst,time\na,b,1\na,b,1\n")), false).unwrap();
    let more = Import::file(folder.write("b.csv", "src,dst,time\na,b,1\na,b,1\na,b,1\nc,a,0\n"));
    let added =
        [false, false, true].map(|keep_repeats| library.append("d", &more, keep_repeats).unwrap().added.events_added);
    assert_eq!(added, [2, 0, 4]);
}

#[test]
fn an_append_that_fails_changes_nothing() {
    let folder = Folder::new();
    let library = folder.library();
    library.import("d", &Import::file(folder.write("a.csv", "src,dst,time,text\na,b,2024-01-01,hi\n")), false).unwrap();
    let stored = || std::fs::read(folder.path("home/data/d.graph")).unwrap();
    let before = stored();
    let append = |text: &str, kinds| {
        let mapping = Mapping { kinds, ..Mapping::default() };
        library.append("d", &Import { mapping, ..Import::file(folder.write("b.csv", text)) }, false)
    };
    assert_fails(append("src,dst,time,text\na,c,2024-01-02,\na,c,5,\n", None), &["b.csv, line 3"]);
    assert_fails(append("src,dst,time\na,c,2024-01-02\n", None), &["no column \"text\""]);
    assert_fails(append("src,dst,time,text\na,c,2024-01-02,\n", Some(Kinds::Two)), &["kinds of node"]);
    assert_eq!(append("src,dst,time,text\n", None).unwrap().added.events_added, 0);
    assert_eq!(stored(), before);
    assert_fails(library.append("demo", &Import::file(folder.path("a.csv")), false), &["was not imported"]);
}

#[test]
fn the_order_of_day_and_month_is_remembered() {
    let folder = Folder::new();
    let library = folder.library();
    library.import("d", &Import::file(folder.write("a.csv", "src,dst,date\na,b,01/31/2024\n")), false).unwrap();
    let appended = library.append("d", &Import::file(folder.write("b.csv", "src,dst,date\na,b,02/01/2024\n")), false);
    assert_eq!(events(&appended.unwrap().dataset)[1], "a>b@2024-02-01T00:00:00Z:");
}

#[test]
fn a_node_may_arrive_with_text_alone() {
    let folder = Folder::new();
    let library = folder.library();
    let nodes = |text: &str| vec![(folder.write("nodes.csv", text), None)];
    let events = Import::file(folder.write("a.csv", "src,dst,time\na,b,1\n"));
    library.import("d", &Import { nodes: nodes("id,text\na,old\nz,Zed\n"), ..events.clone() }, false).unwrap();
    let appended =
        library.append("d", &Import { nodes: nodes("id,text\nc,Cy\na,Ann\n"), ..Import::default() }, false).unwrap();
    assert_eq!(
        (appended.added.nodes_added, appended.added.node_texts_changed, node_text(&appended.dataset, "c")),
        (1, 1, "Cy")
    );
    let whole = Import { nodes: nodes("id,text\nz,Zed\na,Ann\nc,Cy\n"), ..events }.read().unwrap();
    assert_identical(&library.open("d").unwrap(), &whole);
}

#[test]
fn an_installed_benchmark_keeps_its_own_order() {
    let folder = Folder::new();
    write_sample(&folder, "mail");
    folder.library().import("d", &Import::file(folder.path("mail")), false).unwrap();
    let more = Import::file(folder.write("more.csv", "source,destination,time,text\n1,2,7,late\n"));
    assert_eq!(
        events(&folder.library().append("d", &more, false).unwrap().dataset)[2..],
        ["3>1@7:budget\rplan", "1>2@7:late"]
    );
}
