//! Keys, undo and delete, against an import of the rows that should be left.

use std::fs;

use cross_data::{Dataset, Import, Library, Selection, batch, extend, text_array};
use cross_graph::{Random, Stats};

use crate::{
    Folder, assert_asks, assert_fails, brief, events,
    store::{assert_identical, contents, generated},
};

/// A key, a source, destinations, a time and a text.
type Row = [String; 5];

fn table(rows: &[Row]) -> Import {
    let names = ["id", "from", "to", "time", "text"];
    let columns = (0..5).map(|column| (names[column], text_array(rows.iter().map(|row| &row[column]))));
    let mut import = Import::batch(batch(columns));
    import.mapping.key = Some("id".into());
    import
}

/// Each event with its key, in an order that does not depend on that of equal events.
pub fn keyed(dataset: &Dataset) -> Vec<String> {
    let with_key = |(index, event)| format!("{event}#{}", dataset.keys.get(index));
    let mut keyed = Vec::from_iter(events(dataset).into_iter().enumerate().map(with_key));
    keyed.sort();
    keyed
}

/// The events that rows stand for, worked out without the reader.
fn expected(rows: &[Row]) -> Vec<String> {
    let of_row = |[key, from, to, time, text]: &Row| {
        Vec::from_iter(to.split(';').map(|to| format!("{from}>{to}@{time}:{text}#{key}")))
    };
    let mut events = Vec::from_iter(rows.iter().flat_map(of_row));
    events.sort();
    events
}

fn generated_rows(random: &mut Random, count: usize) -> Vec<Row> {
    let row = |_| {
        let to = ["a", "b", "a;c", "b;c;d", "e"][random.below(5)].to_owned();
        let [key, from, time, text] =
            [("k", 40), ("n", 12), ("", 6), ("t", 2)].map(|(prefix, bound)| format!("{prefix}{}", random.below(bound)));
        [key, from, to, time, text]
    };
    (0..count).map(row).collect()
}

fn with_later(mut rows: Vec<Row>, later: &[Row]) -> Vec<Row> {
    for row in later {
        rows.retain(|old| old[0] != row[0]);
        rows.push(row.clone());
    }
    rows
}

#[test]
fn after_any_appends_undos_and_deletes_a_dataset_is_an_import_of_the_rows_that_count() {
    for seed in 0..4 {
        let folder = Folder::new();
        let library = folder.library();
        let mut random = Random::new(seed);
        let first = generated_rows(&mut random, 20);
        let mut in_memory = library.import("d", &table(&first), false).unwrap();
        let mut rows = with_later(Vec::new(), &first);
        let mut earlier: Vec<Vec<Row>> = Vec::new();
        for round in 0..50 {
            let before = expected(&rows);
            match random.below(10) {
                0..6 => {
                    let count = 1 + random.below(3);
                    let mut new = generated_rows(&mut random, count);
                    new.push(rows[random.below(rows.len())].clone());
                    let appended = library.append("d", &table(&new)).unwrap();
                    let read = table(&new).read_for(&in_memory).unwrap();
                    assert_eq!(extend(&mut in_memory, &read, false).unwrap(), appended.added);
                    let next = with_later(rows.clone(), &new);
                    let (added, after) = (appended.added, expected(&next));
                    assert_eq!(before.len() + added.events_added - added.events_replaced, after.len());
                    assert_eq!(keyed(&in_memory), after);
                    let stats = Stats::of(&in_memory.graph);
                    assert_eq!((appended.totals.nodes, appended.totals.timestamps), (stats.nodes, stats.timestamps));
                    earlier.extend((after != before).then_some(rows));
                    rows = next;
                }
                6..9 => match earlier.pop() {
                    Some(old) => {
                        let undone = library.undo("d", false).unwrap();
                        rows = old;
                        assert_eq!(before.len() + undone.events_restored - undone.events_removed, undone.events);
                        in_memory = library.open("d").unwrap();
                    }
                    None => assert_fails(library.undo("d", false), &["nothing to undo"]),
                },
                _ => {
                    let key = rows.swap_remove(random.below(rows.len()))[0].clone();
                    let deleted = library.delete("d", &Selection { key: Some(key), ..Selection::default() }, false);
                    assert_eq!(deleted.unwrap().events_removed, before.len() - expected(&rows).len());
                    earlier.clear();
                    in_memory = library.open("d").unwrap();
                }
            }
            let stored = library.open("d").unwrap();
            assert_eq!(keyed(&stored), expected(&rows), "seed {seed}, round {round}");
            assert_identical(&stored, &table(&rows).read().unwrap());
        }
    }
}

#[test]
fn undo_takes_back_nodes_texts_and_labels_too() {
    let folder = Folder::new();
    let library = folder.library();
    let mut random = Random::new(0);
    let mut states = vec![contents(&library.import("d", &generated(&mut random, 30, 4, 9), false).unwrap())];
    for round in 0..12 {
        library.append("d", &Import { keep_repeats: true, ..generated(&mut random, 3, 4 + round, 9 + round) }).unwrap();
        states.push(contents(&library.open("d").unwrap()));
    }
    states.pop();
    while let Some(state) = states.pop() {
        let planned = library.undo("d", true).unwrap();
        assert_eq!((planned.events_removed, library.undo("d", false).unwrap().events), (3, planned.events));
        assert_eq!(contents(&library.open("d").unwrap()), state);
    }
    assert_fails(library.undo("d", false), &["as it was imported"]);
}

fn append(folder: &Folder, text: &str) -> anyhow::Result<cross_data::Added> {
    Ok(folder.library().append("d", &Import::file(folder.write("more.csv", text)))?.added)
}

fn import(folder: &Folder, text: &str, key: Option<&str>) -> Library {
    let mut import = Import::file(folder.write("first.csv", text));
    import.mapping.key = key.map(str::to_owned);
    folder.library().import("d", &import, true).unwrap();
    folder.library()
}

#[test]
fn the_append_that_compacts_the_file_can_be_undone_and_those_before_it_say_why_not() {
    let folder = Folder::new();
    let library = import(&folder, "src,dst,time,text\na,b,0,\n", None);
    let size = || fs::metadata(folder.path("home/data/d.graph")).unwrap().len();
    let compacts = |&time: &usize| {
        let before = size();
        append(&folder, &format!("src,dst,time,text\na,b,{time},{time}{}\n", "x".repeat(50_000))).unwrap();
        size() < before
    };
    let last = (1..100).find(compacts).unwrap();
    assert_eq!(library.undo("d", false).unwrap().events, last);
    assert_eq!(library.open("d").unwrap().graph.events().len(), last);
    assert_fails(library.undo("d", false), &["compacted", "data delete"]);
}

#[test]
fn what_is_taken_out_leaves_the_file_and_no_undo_brings_it_back() {
    let folder = Folder::new();
    let library = import(&folder, "id,src,dst,time,text\nk1,ann,bob,1,\nsecret-key,zed,bob,2,secret\n", Some("id"));
    let holds =
        |word: &str| String::from_utf8_lossy(&fs::read(folder.path("home/data/d.graph")).unwrap()).contains(word);
    append(&folder, "id,src,dst,time,text\nk3,mistake,bob,3,\n").unwrap();
    library.undo("d", false).unwrap();
    assert!(!holds("mistake"));
    append(&folder, "id,src,dst,time,text\nk4,cy,bob,4,\n").unwrap();
    let dataset = library.open("d").unwrap();
    let without = dataset.without_node(dataset.only_node("zed").unwrap());
    library.imported_file("d").unwrap().unwrap().replace(without).unwrap();
    assert_fails(library.undo("d", false), &["data forget"]);
    assert!(!holds("zed") && !holds("secret"));
    assert_eq!(keyed(&library.open("d").unwrap()), ["ann>bob@1:#k1", "cy>bob@4:#k4"]);
}

#[test]
fn delete_takes_the_events_that_meet_every_condition() {
    let folder = Folder::new();
    let rows = "user,item,time\n1,1,2024-01-01\n1,2,2024-01-02\n2,1,2024-01-02\n2,3,2024-01-03\n";
    let delete = |conditions: [&str; 5], dry_run| {
        let [since, until, source, destination, key] =
            conditions.map(|text| Some(text.to_owned()).filter(|text| !text.is_empty()));
        import(&folder, rows, None).delete("d", &Selection { since, until, source, destination, key }, dry_run)
    };
    for (conditions, gone) in [
        (["2024-01-02", "", "", "", ""], &[1, 2, 3][..]),
        (["", "2024-01-02", "", "", ""], &[0]),
        (["2024-01-02", "2024-01-02", "", "", ""], &[1, 2]),
        (["", "", "1", "", ""], &[0, 1]),
        (["", "", "", "1", ""], &[0, 2]),
        (["2024-01-02", "", "2", "3", ""], &[3]),
        (["2025-01-01", "", "", "", ""], &[]),
    ] {
        assert_eq!(delete(conditions, true).unwrap().events_removed, gone.len());
        assert_eq!(folder.library().open("d").unwrap().graph.events().len(), 4);
        assert_eq!(delete(conditions, false).unwrap().events_removed, gone.len());
        let left = rows.split_inclusive('\n').zip(-1..).filter(|(_, row)| !gone.contains(row)).map(|(line, _)| line);
        let fresh = Import::file(folder.write("left.csv", String::from_iter(left))).read().unwrap();
        assert_identical(&folder.library().open("d").unwrap(), &fresh);
    }
    assert_asks(delete([""; 5], false), &["`since`"]);
    assert_asks(delete(["2020-01-01", "", "", "", ""], false), &["every event", "data remove"]);
    assert_asks(delete(["2024-01-03", "2024-01-02", "", "", ""], false), &["later than"]);
    assert_asks(delete(["", "", "", "", "k"], false), &["without `key`"]);
    assert_fails(delete(["", "", "3", "", ""], false), &["no node \"3\""]);
}

#[test]
fn events_without_a_key_get_the_one_that_an_equal_row_brings() {
    let folder = Folder::new();
    let library = import(&folder, "src,dst,time\na,b,1\na,b,1\na,c,2\n", None);
    let mut more = Import::file(folder.write("more.csv", "id,src,dst,time\n7,a,b,1\n8,a,d,3\n,a,c,2\n"));
    more.mapping.key = Some("id".into());
    let added = library.append("d", &more).unwrap().added;
    assert_eq!((added.events_added, added.events_present, added.events_replaced), (1, 2, 0));
    assert_eq!(append(&folder, "id,src,dst,time\n7.0,a,e,1\n").unwrap().events_replaced, 1);
    assert_eq!(append(&folder, "src,dst,time\na,d,3\n").unwrap().events_present, 1);
    assert_eq!(keyed(&library.open("d").unwrap()), ["a>b@1:#", "a>c@2:#", "a>d@3:#8", "a>e@1:#7"]);
    assert_asks(append(&folder, "number,src,dst,time\n7,a,f,1\n"), &["no column \"id\"", "`key=COLUMN` or `no_key`"]);
}

#[test]
fn equal_events_of_two_files_whose_rows_differ_elsewhere_are_asked_about() {
    let folder = Folder::new();
    let read = |other: &str, options: fn(&mut Import)| {
        let one = folder.write("one.csv", ",user,item,time,branch,price\n0,u,i,1,north,2.50\n1,u,j,2,north,3\n");
        let mut import = Import { files: vec![one, folder.write("two.csv", other)], ..Import::default() };
        options(&mut import);
        import.read().map(|dataset| dataset.graph.events().len())
    };
    let elsewhere = "user,item,time,note2,Branch\nu,i,1,x,south\n";
    assert_asks(read(elsewhere, |_| {}), &["one.csv, line 2 and", "two.csv, line 2", "\"branch\"", "`keep_repeats`"]);
    assert_eq!(read(elsewhere, |import| import.keep_repeats = true).unwrap(), 3);
    assert_eq!(read(elsewhere, |import| import.merge_repeats = true).unwrap(), 2);
    assert_eq!(read(",user,item,time,branch,price\n0,u,j,2,north,3.0\n1,u,k,3,south,1\n", |_| {}).unwrap(), 3);
    assert_eq!(read("user,item,time\nu,i,1\n", |_| {}).unwrap(), 2);
}

#[test]
fn no_append_is_acknowledged_on_a_damaged_file() {
    let folder = Folder::new();
    let path = folder.path("home/data/d.graph");
    for text_bytes in [10, 2 << 20] {
        let library = import(&folder, &format!("src,dst,time,text\na,b,1,{}\n", "x".repeat(text_bytes)), None);
        append(&folder, "src,dst,time\na,b,2\n").unwrap();
        let whole = fs::read(&path).unwrap();
        let modified = fs::metadata(&path).unwrap().modified().unwrap();
        for at in (12..whole.len()).step_by(if text_bytes == 10 { 7 } else { whole.len() / 3 }).rev() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            fs::write(&path, &flipped).unwrap();
            // Only Unix has a time of change that cannot be set back.
            if cfg!(unix) {
                fs::File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
            }
            match append(&folder, "src,dst,time\nc,d,3\n") {
                Ok(_) => assert_eq!(brief(&library.open("d").unwrap())[1..], ["a>b@2", "c>d@3"]),
                refused => {
                    assert_fails(refused, &["is damaged"]);
                    assert!(fs::read(&path).unwrap() == flipped);
                }
            }
        }
    }
}

#[test]
fn an_append_names_the_strays_that_the_whole_dataset_has_and_dates_texts_before_them() {
    let folder = Folder::new();
    let rows = String::from_iter((1000..1200).map(|time| format!("n{},n{},{time}\n", time % 7, time % 5)));
    let library = import(&folder, &format!("src,dst,time\n{rows}"), None);
    let notes = |time: i32| {
        let more = Import::file(folder.write("more.csv", format!("src,dst,time\nn1,n2,{time}\nn1,n3,{time}\n")));
        let notes = library.append("d", &more).unwrap().notes;
        assert_eq!(notes, library.open("d").unwrap().notes);
        notes.join("\n")
    };
    assert_eq!(notes(1250), "");
    assert!(
        notes(9000).contains("\"n1\" to \"n2\" at 9000") && notes(1251).contains("`cross data delete d --since 9000`")
    );
    assert!(notes(-5).contains("`cross data delete d --until 1000`"));

    let described = Import { nodes: vec![(folder.write("n.csv", "id,text\nn1,new\n"), None)], ..Import::default() };
    library.append("d", &described).unwrap();
    let graph = library.open("d").unwrap().graph;
    assert_eq!(graph.before(1252.into()).node_text(graph.nodes().find("n1").unwrap()), "new");
    assert!(!notes(9001).contains("`since`"));
}
