//! Tables of nodes, and the times of their texts.

use cross_data::{Dataset, Import, parse_time};

use crate::{Folder, assert_asks, assert_fails, node_text};

const EVENTS: &str = "from,to,date\nann,bob,2024-01-10\nbob,ann,2024-01-20\n";

fn with_nodes(folder: &Folder, events: Option<&str>, nodes: &str) -> Import {
    let files = Vec::from_iter(events.map(|events| folder.write("events.csv", events)));
    let mut import = Import { files, nodes: vec![(folder.write("nodes.csv", nodes), None)], ..Import::default() };
    import.mapping.node_time = (events.is_some() && nodes.contains("since")).then(|| "since".into());
    import
}

/// A node's text on some days of January 2024, or `?` before it exists.
fn texts_on(dataset: &Dataset, name: &str, days: [u8; 4]) -> String {
    let graph = &dataset.graph;
    let node = graph.nodes().find(name).unwrap();
    let text = |day| {
        let time = parse_time(&format!("2024-01-{day:02}"), graph.clock()).unwrap();
        if graph.nodes().exists_at(node, time) { graph.texts().get(graph.nodes().text_at(node, time)) } else { "?" }
    };
    days.map(text).join("|")
}

#[test]
fn the_id_is_the_column_that_matches_the_events() {
    let folder = Folder::new();
    let read = |nodes| with_nodes(&folder, Some(EVENTS), nodes).read();
    let dataset = read("id,email,name,salary\n1,ann,Ann Lee,9\n").unwrap();
    assert_eq!((node_text(&dataset, "ann"), dataset.graph.nodes().len()), ("Ann Lee", 2));
    assert!(dataset.notes[1].contains("columns not used: id, salary"), "{:?}", dataset.notes);
    assert_asks(read("id,login,name\n1,ann,Ann Lee\n"), &["`node_id`"]);
    assert_asks(read("id,name\n1,Ann Lee\n"), &["none of its ids is in the events", "`node_id`"]);
    assert_eq!(node_text(&read("user_id:token\tfull_name:token_seq\nann\tAnn Lee\n").unwrap(), "ann"), "Ann Lee");

    folder.library().import("d", &Import::file(folder.write("events.csv", EVENTS)), false).unwrap();
    let append = |nodes| folder.library().append("d", &with_nodes(&folder, None, nodes));
    assert_eq!(append("id,email,name\n1,ann,Ann Lee\n").unwrap().added.nodes_added, 0);
    assert_asks(append("id,login,name\n1,ann,Ann Lee\n"), &["`node_id`"]);
}

#[test]
fn a_first_node_is_not_taken_for_a_header() {
    let folder = Folder::new();
    let read = |nodes, header| {
        let mut import = with_nodes(&folder, Some(EVENTS), nodes);
        import.mapping.node_id = Some("1".into());
        import.mapping.node_text = vec!["2".into()];
        import.options.header = header;
        import.read()
    };
    assert_eq!(node_text(&read("ann,Title\nbob,Clerk\n", None).unwrap(), "ann"), "Title");
    assert_asks(read("zed,Chef\nbob,Clerk\n", None), &["nodes.csv", "`no_header`"]);
    assert_eq!(node_text(&read("zed,Chef\nbob,Clerk\n", Some(false)).unwrap(), "zed"), "Chef");
    assert_eq!(read("wer,was\nbob,Clerk\n", Some(true)).unwrap().graph.nodes().len(), 2);
}

#[test]
fn a_node_exists_from_its_time_and_has_each_text_from_its_own() {
    let folder = Folder::new();
    let nodes = "id,text,since\nann,chief,2024-01-15\nann,clerk,2024-01-05\nbob,cook,\ncy,,2024-01-12\n";
    let dataset = with_nodes(&folder, Some(EVENTS), nodes).read().unwrap();
    let texts = ["ann", "bob", "cy"].map(|name| texts_on(&dataset, name, [4, 5, 14, 15]));
    assert_eq!(texts, ["?|clerk|clerk|chief", "cook|cook|cook|cook", "?|?||"]);

    let read = |events, nodes| with_nodes(&folder, Some(events), nodes).read();
    assert_fails(read(EVENTS, "id,text,since\nann,a,2024-01-05\nann,b,2024-01-05\n"), &["line 3", "at that time"]);
    assert_fails(read(EVENTS, "id,text,since\nann,a,2024-01-05\nbob,b,0\n"), &["nodes.csv, line 3", "no date"]);
    assert_asks(read("from,to\nann,bob\n", "id,text,since\nann,a,5\n"), &["`node_time` needs"]);
}

#[test]
fn an_appended_text_leaves_the_past_as_it_was() {
    let folder = Folder::new();
    let library = folder.library();
    library.import("d", &with_nodes(&folder, Some(EVENTS), "id,text\nann,clerk\nbob,cook\n"), false).unwrap();
    let undated = with_nodes(&folder, None, "id,text\nann,chief\nbob,cook\ncy,new\n");
    for expected in [(1, 1), (0, 0)] {
        let added = library.append("d", &undated).unwrap().added;
        assert_eq!((added.nodes_added, added.node_texts_changed), expected);
    }
    for nodes in [
        "id,text,since\nbob,cook,2024-01-25\ndee,late,2024-01-25\n",
        "id,text,since\nbob,away,2024-01-21\ndee,early,2024-01-20\n",
    ] {
        let mut dated = with_nodes(&folder, None, nodes);
        dated.mapping.node_time = Some("since".into());
        library.append("d", &dated).unwrap();
    }
    let dataset = library.open("d").unwrap();
    let texts = ["ann", "bob", "cy", "dee"].map(|name| texts_on(&dataset, name, [1, 20, 21, 25]));
    assert_eq!(texts, ["clerk|clerk|chief|chief", "cook|cook|away|cook", "||new|new", "?|early|early|late"]);
}

#[test]
fn a_column_that_may_date_the_rows_is_asked_about() {
    let folder = Folder::new();
    let read = |column: &str| {
        let mut import = with_nodes(&folder, Some(EVENTS), &format!("id,text,{column}\nann,chief,2024-03-01\n"));
        import.mapping.node_time = None;
        import.read()
    };
    for column in ["since", "Date", "timestamp", "valid_since", "start_date"] {
        assert_asks(read(column), &["nodes.csv, line 2", column, "`node_time=none`"]);
    }
    assert_eq!(node_text(&read("birth_date").unwrap(), "ann"), "chief");
}
