//! The stored file, against the same additions in memory.

use std::fs;

use cross_data::{Dataset, Import, LabelOf, Library, batch, extend, text_array};
use cross_graph::{Random, Stats};

use crate::{Folder, assert_fails, brief, events};

#[track_caller]
pub fn assert_identical(a: &Dataset, b: &Dataset) {
    assert_eq!(a.graph.events(), b.graph.events());
    assert_eq!((a.graph.nodes().parts(), a.graph.texts()), (b.graph.nodes().parts(), b.graph.texts()));
    assert_eq!((a.graph.rows().0, a.graph.schema().columns()), (b.graph.rows().0, b.graph.schema().columns()));
    assert_eq!((&a.labels, a.graph.clock()), (&b.labels, b.graph.clock()));
}

/// All that a dataset holds, by name.
pub fn contents(dataset: &Dataset) -> (Vec<String>, Vec<Option<String>>, Vec<String>) {
    let graph = &dataset.graph;
    let labels = graph.events().iter().map(|event| dataset.labels.as_ref()?.names.get(event.label as usize).cloned());
    let mut nodes = Vec::from_iter((0..graph.nodes().len() as u32).map(|node| {
        let timeline = graph.nodes().timeline(node).cloned().unwrap_or_default();
        let dated = Vec::from_iter(timeline.texts.iter().map(|&(time, text)| (time, graph.texts().get(text))));
        let undated = graph.texts().get(graph.nodes().parts().1[node as usize]);
        format!(
            "{} {undated} {:?} {dated:?} {:?} {:?}",
            graph.nodes().name(node),
            timeline.birth,
            dataset.node_labels.of.get(graph.nodes().name(node)),
            Vec::from_iter(graph.nodes().values(node))
        )
    }));
    nodes.sort();
    let events = events(dataset).into_iter().enumerate().map(|(index, event)| event + graph.row(index));
    (events.collect(), labels.collect(), nodes)
}

/// Generated rows of events and of nodes. `times` is 0 for a static graph.
pub fn generated(random: &mut Random, rows: usize, nodes: usize, times: usize) -> Import {
    let mut column = |count: usize, prefix: &str, bound: usize| {
        text_array((0..count).map(|_| format!("{prefix}{}", random.below(bound))))
    };
    let mut events = vec![
        ("src", column(rows, "n", nodes)),
        ("dst", column(rows, "n", nodes)),
        ("text", column(rows, "t", 2)),
        ("class", column(rows, "", 12)),
    ];
    events.extend((times > 0).then(|| ("time", column(rows, "", times))));
    let mut described =
        vec![("id", column(1, "n", nodes)), ("text", column(1, "about ", 3)), ("label", column(1, "", 3))];
    let since = column(1, "", times + 9);
    let is_typed = nodes.is_multiple_of(3);
    if is_typed {
        events.extend([("kind", column(rows, "k", 2)), ("amount", column(rows, "", 2))]);
        described.push(("price", column(1, "0.", 3)));
    }
    let mut import = Import::batch(batch(events));
    if is_typed {
        import.mapping.event_type = Some("kind".into());
        import.mapping.features = Some(vec!["amount".into()]);
        import.mapping.node_features = vec!["price".into()];
    }
    if times > 0 && random.below(2) == 0 {
        described.push(("since", since));
        import.mapping.node_time = Some("since".into());
    }
    import.node_batches.push((vec![batch(described)], None));
    import.mapping.label = Some(("class".into(), LabelOf::Edge));
    import.mapping.timeless = times == 0;
    import
}

#[test]
fn a_file_that_was_appended_to_opens_as_the_dataset_that_was_extended() {
    let folder = Folder::new();
    let library = folder.library();
    for (seed, (first_rows, nodes, times)) in
        [(30, 4, 5), (300, 12, 400), (4000, 9, 2), (4000, 20, 0)].into_iter().enumerate()
    {
        let mut random = Random::new(seed as u64);
        let mut in_memory = library.import("d", &generated(&mut random, first_rows, nodes, times), true).unwrap();
        for round in 0..30 {
            let rows = random.below(if round % 8 == 7 { 60 } else { 4 });
            let import = generated(&mut random, rows, nodes + round / 3, times + times.min(round));
            let keep_repeats = round % 5 == 4;
            let new = import.read_for(&in_memory).unwrap();
            let added = extend(&mut in_memory, &new, keep_repeats).unwrap();
            let appended = library.append("d", &Import { keep_repeats, ..import }).unwrap();
            assert_eq!(appended.added, added);

            let stored = library.open("d").unwrap();
            assert_eq!(contents(&stored), contents(&in_memory), "seed {seed}, round {round}");
            let stats = Stats::of(&stored.graph);
            let totals = appended.totals;
            assert_eq!(
                (totals.nodes, totals.sources, totals.destinations, totals.events, totals.timestamps, totals.density()),
                (stats.nodes, stats.sources, stats.destinations, stats.events, stats.timestamps, stats.density)
            );
            assert_eq!(totals.nodes + totals.idle_nodes, stored.graph.nodes().len());
        }
    }
}

fn one_event(time: usize, text: &str) -> Import {
    let cells = [("src", "a"), ("dst", "b"), ("time", &time.to_string()), ("text", text)];
    Import::batch(batch(cells.map(|(name, cell)| (name, text_array([cell])))))
}

fn imported(folder: &Folder) -> (Library, impl Fn() -> Vec<u8>) {
    folder.library().import("d", &one_event(1, "first"), false).unwrap();
    (folder.library(), || fs::read(folder.path("home/data/d.graph")).unwrap())
}

/// An append writes its tail from front to back, and then the root, so these are all the files that a crash can leave.
#[test]
fn an_append_that_is_cut_off_anywhere_leaves_the_dataset_as_it_was() {
    let folder = Folder::new();
    let (library, bytes) = imported(&folder);
    let before = bytes();
    library.append("d", &one_event(2, "second")).unwrap();
    let after = bytes();
    assert_eq!(before[32..], after[32..before.len()]);
    for cut in (before.len()..=after.len()).rev().step_by(23) {
        folder.write("home/data/d.graph", [&before[..], &after[before.len()..cut]].concat());
        assert_eq!(brief(&library.open("d").unwrap()), ["a>b@1:first"]);
        library.append("d", &one_event(2, "second")).unwrap();
        assert_eq!(bytes(), after);
    }
}

#[test]
fn damage_to_an_appended_file_is_found_or_changes_nothing() {
    let folder = Folder::new();
    let (library, bytes) = imported(&folder);
    library.append("d", &one_event(2, "second")).unwrap();
    let whole = bytes();
    for at in 12..whole.len() {
        folder.write("copy.graph", &whole[..at]);
        assert_fails(folder.open("copy.graph"), &["is damaged"]);
        let mut flipped = whole.clone();
        flipped[at] ^= 1;
        folder.write("copy.graph", flipped);
        // Only the first manifest is never read again.
        match folder.open("copy.graph") {
            Ok(dataset) => assert_eq!(brief(&dataset), ["a>b@1:first", "a>b@2:second"]),
            damaged => assert_fails(damaged, &["is damaged"]),
        }
    }
    let mut flipped = whole;
    flipped[32] ^= 1;
    folder.write("home/data/d.graph", flipped);
    assert_fails(library.append("d", &one_event(3, "third")), &["is damaged"]);
}

#[test]
fn a_long_tail_is_compacted() {
    let folder = Folder::new();
    let (library, bytes) = imported(&folder);
    let text = |time: usize| time.to_string() + &"x".repeat(20_000);
    (2..100).for_each(|time| _ = library.append("d", &one_event(time, &text(time))).unwrap());
    assert!(bytes().len() < 100 * 20_000 + (1 << 20), "{}", bytes().len());
    assert_eq!(
        brief(&library.open("d").unwrap())[1..],
        Vec::from_iter((2..100).map(|time| format!("a>b@{time}:{}", text(time))))
    );
}

#[test]
fn the_next_writer_clears_what_killed_ones_left() {
    let folder = Folder::new();
    let (library, _) = imported(&folder);
    library.import("tmp1", &one_event(1, ""), false).unwrap();
    let left = [".tmpAb12Cd", ".cross-draft-killed"].map(|name| folder.write(&format!("home/data/{name}"), "half"));
    library.append("d", &one_event(2, "")).unwrap();
    assert!(left.iter().all(|path| !path.exists()) && folder.path("home/data/.tmp1.lock").exists());
}
