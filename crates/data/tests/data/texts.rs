//! Texts that would give the answer away, or that were written after their event.

use cross_data::{Dataset, Import, Kinds, batch, parse_time, text_array, texts_name_destinations};
use cross_graph::Random;

use crate::{Folder, assert_asks, brief, node_text, read_events, read_with};

const SHOP: &str = "user,item,timestamp,Description\n";
const START: usize = 1_700_000_000;

/// Generated purchases of 20 items, a minute apart. `text` is given the item and the row's index.
fn purchases(text: impl Fn(usize, usize) -> String) -> Vec<String> {
    let mut random = Random::new(1);
    let row = |index| {
        let item = random.below(20);
        format!("{},{item},{},{}\n", random.below(40), START + 60 * index, text(item, index))
    };
    (0..400).map(row).collect()
}

fn shop(text: impl Fn(usize, usize) -> String) -> Dataset {
    read_with(SHOP.to_owned() + &purchases(text).concat(), |_| {}).unwrap()
}

fn event_texts(dataset: &Dataset) -> Vec<&str> {
    dataset.graph.events().iter().map(|event| dataset.graph.texts().get(event.text)).collect()
}

/// Item 3 gets another name halfway.
fn renamed(item: usize, index: usize) -> String {
    if item == 3 && index > 200 { "New mug".to_owned() } else { format!("Mug {item}") }
}

#[test]
fn a_text_that_names_its_destination_is_that_nodes_from_just_after_its_first_event() {
    let dataset = shop(renamed);
    assert!(event_texts(&dataset).iter().all(|text| text.is_empty()) && !texts_name_destinations(&dataset));
    assert!(dataset.notes.concat().contains("\"Description\" only names the destination"), "{:?}", dataset.notes);
    let graph = &dataset.graph;
    let mut names = std::collections::HashMap::new();
    for (index, event) in graph.events().iter().enumerate() {
        let text_at = |time| graph.texts().get(graph.nodes().text_at(event.destination, time));
        let name = renamed(dataset.id(event.destination).parse().unwrap(), index);
        assert_eq!(text_at(event.time.next()), name);
        assert_eq!(text_at(event.time), names.insert(event.destination, name).unwrap_or_default());
    }
}

#[test]
fn the_cells_decide_whether_a_text_is_a_name() {
    let is_name = |text: fn(usize, usize) -> String| event_texts(&shop(text))[0].is_empty();
    assert!(is_name(|item, _| format!("Shirt {}", item / 4)), "sizes share a name");
    assert!(is_name(|item, index| format!("Mug {item} in colour {}", index % 2)), "a name for each colour");
    assert!(!is_name(|_, _| "purchase".into()));
    assert!(!is_name(|_, index| ["good", "bad", "fine"][index % 3].into()));
    assert!(!is_name(|item, index| format!("I use mug {item} on day {index}")));
    let habits = String::from_iter((0..90).map(|index| format!("a{0},b{0},{index},topic {0}\n", index % 9)));
    assert_eq!(event_texts(&read_with(format!("src,dst,time,text\n{habits}"), |_| {}).unwrap())[0], "topic 0");
}

#[test]
fn a_name_is_taken_out_of_a_text_of_several_columns() {
    let file = "user,item,timestamp,title,review\n".to_owned()
        + &purchases(|item, index| format!("Caf\u{e9} {item},fine {index}")).concat();
    let dataset = read_with(&file, |_| {}).unwrap();
    assert_eq!((event_texts(&dataset)[7], node_text(&dataset, "item:5")), ("fine 7", "Caf\u{e9} 5"));
    let named = read_with(&file, |import| import.mapping.text = Some(vec!["title".into(), "review".into()])).unwrap();
    assert!(event_texts(&named)[0].starts_with("Caf") && texts_name_destinations(&named));
}

#[test]
fn names_are_the_same_in_any_order_of_appends() {
    let rows = purchases(renamed);
    let whole = shop(renamed);
    let mut random = Random::new(2);
    for _ in 0..4 {
        let folder = Folder::new();
        let library = folder.library();
        let file = |rows: &[String]| Import::file(folder.write("part.csv", SHOP.to_owned() + &rows.concat()));
        let mut parts = Vec::from_iter(rows[..300].chunks(30).chain([&rows[280..320]]));
        random.shuffle(&mut parts);
        library.import("shop", &file(&rows[300..]), false).unwrap();
        let mut in_memory = library.open("shop").unwrap();
        for part in parts {
            library.append("shop", &file(part)).unwrap();
            let new = file(part).read_for(&in_memory).unwrap();
            cross_data::extend(&mut in_memory, &new, false).unwrap();
        }
        assert_eq!(library.open("shop").unwrap().fingerprint(), whole.fingerprint());
        assert_eq!(in_memory.fingerprint(), whole.fingerprint());
    }
}

#[test]
fn a_column_called_otherwise_names_new_items_and_renames_none() {
    let mut dataset = shop(renamed);
    let new = Import::batch(batch([
        ("source", text_array(["1", "2", "3"])),
        ("destination", text_array(["5", "6", "99"])),
        ("time", text_array(["2024-01-01", "2024-01-02", "2024-01-03"])),
        ("text", text_array(["Mug 5", "a gift", "Teapot"])),
    ]));
    let new = new.read_for(&dataset).unwrap();
    cross_data::extend(&mut dataset, &new, false).unwrap();
    assert_eq!(event_texts(&dataset)[400..], ["", "a gift", ""]);
    assert_eq!(["item:6", "item:99"].map(|name| node_text(&dataset, name)), ["Mug 6", "Teapot"]);
}

#[test]
fn any_column_can_be_named_as_the_destinations_text() {
    for column in ["product name", "4"] {
        let file = "user,item,date,Product Name,text\n1,7,2024-01-31,Mug,a gift\n";
        let dataset = read_with(file, |import| import.mapping.destination_text = vec![column.into()]).unwrap();
        assert_eq!((event_texts(&dataset)[0], node_text(&dataset, "item:7")), ("a gift", "Mug"));
    }
}

#[test]
fn a_table_of_nodes_outranks_the_names_in_events() {
    let folder = Folder::new();
    let mut import = Import::file(folder.write("shop.csv", SHOP.to_owned() + &purchases(renamed).concat()));
    import.nodes.push((folder.write("items.csv", "item,title\n3,Our best mug\n"), None));
    let dataset = import.read().unwrap();
    assert_eq!(["item:3", "item:4"].map(|name| node_text(&dataset, name)), ["Our best mug", "Mug 4"]);
}

#[test]
fn remarks_beside_an_account_are_not_taken_unasked() {
    for (columns, text) in [
        ("Summary,Description,Comment,Comment", "w\nx"),
        ("Summary,Resolution,Reply,Answer", "w"),
        ("description,comments,close_notes,notes", "w"),
        ("Short description,Comment,a,b", ""),
        ("note,Closed at,a,b", ""),
        ("Comment,Comment.1,a,b", ""),
        ("comment,a,b,c", "w"),
        ("summary,reviewText,a,b", "w\nx"),
    ] {
        let events = read_events(format!("src,dst,date,{columns}\np,q,2024-01-31,w,x,y,z\n")).unwrap();
        assert_eq!(events, [format!("p>q@2024-01-31:{text}").trim_end_matches(':')], "{columns}");
    }
    let file = "src,dst,date,Summary,Comment,Comment\np,q,2024-01-31,w,x,y\n";
    let asked = read_with(file, |import| import.mapping.text = Some(vec!["summary".into(), "comment".into()]));
    assert_eq!(brief(&asked.unwrap()), ["p>q@2024-01-31:w\nx\ny"]);
}

#[test]
fn a_node_table_that_says_when_it_was_written_is_asked_about() {
    let folder = Folder::new();
    let events = folder.write("events.csv", "from,to,date\nann,bob,2024-01-10\n");
    let read = |column: &str, cell: &str, answer: Option<&str>| {
        let nodes = folder.write("nodes.csv", format!("id,bio,{column}\nbob,cook,\nann,chief,{cell}\n"));
        let mut import = Import { nodes: vec![(nodes, None)], ..Import::file(&events) };
        import.mapping.node_time = answer.map(str::to_owned);
        import.mapping.kinds = Some(Kinds::One);
        import.read()
    };
    for column in ["updated_at", "LastModifiedDate", "Last edited time", "lastupdate", "date_changed", "as_of", "mtime"]
    {
        for cell in ["2024-03-01", "1709251200"] {
            assert_asks(read(column, cell, None), &["nodes.csv, line 3", column, "`node_time=none`"]);
        }
    }
    for (column, cell) in [("updated_by", "1709251200"), ("edited", "1"), ("credited", "2024-03-01")] {
        assert_eq!(node_text(&read(column, cell, None).unwrap(), "ann"), "chief");
    }
    let in_january = |answer| {
        let graph = read("updated_at", "2024-03-01", Some(answer)).unwrap().graph;
        let (ann, time) = (graph.nodes().find("ann").unwrap(), parse_time("2024-01-10", graph.clock()).unwrap());
        assert!(graph.nodes().exists_at(ann, time));
        [time, cross_graph::Time::MAX].map(|time| graph.texts().get(graph.nodes().text_at(ann, time)).to_owned())
    };
    assert_eq!([in_january("updated_at"), in_january("none")], [["", "chief"], ["chief", "chief"]]);
}
