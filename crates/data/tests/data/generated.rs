use cross_data::HeavyTailed;
use cross_graph::{Stats, Time};

use crate::Folder;

#[test]
fn built_in_graphs_never_change() {
    let fingerprint = |name| Folder::new().library().open(name).unwrap().graph.fingerprint().to_owned();
    assert_eq!([fingerprint("demo"), fingerprint("toy-seq")], ["6971e27b7dd04d03", "9c992426a7dcd249"]);
}

#[test]
fn in_the_demo_the_text_announces_every_change_of_hobby() {
    let graph = Folder::new().library().open("demo").unwrap().graph;
    assert_eq!((Stats::of(&graph).nodes, graph.events().len()), (100, 3000));
    let hobby = |node| graph.nodes().name(node).split('-').next().unwrap();
    let mut changes = 0;
    for event in graph.events() {
        let past = graph.before(event.time);
        if let Some(&last) =
            past.history(event.source).last().filter(|last| hobby(last.partner()) != hobby(event.destination))
        {
            assert!(past.event_text(last).contains(hobby(event.destination)));
            changes += 1;
        }
    }
    assert!(changes > 450, "{changes}");
}

#[test]
fn the_toy_task_has_its_published_split_and_twins_with_equal_histories() {
    let toy = Folder::new().library().open("toy-seq").unwrap();
    let (graph, split) = (&toy.graph, toy.split.unwrap());
    let ends = [split.training_end, split.validation_end, Time::MAX].map(|time| graph.count_through(time));
    assert_eq!(ends, [4703, 4703 + 74, 4703 + 74 + 74]);
    for (place, event) in graph.events().iter().enumerate().skip(4703) {
        let twin = toy.negatives.as_ref().unwrap().of(place)[0];
        let mut names = [event.destination, twin].map(|node| graph.nodes().name(node));
        names.sort();
        assert_eq!(names, ["item4", "item9"]);
        let past = graph.before(event.time);
        let ages = |node| past.recent(node, 20).iter().map(|&link| past.age(link)).collect::<Vec<_>>();
        // The one lone training visit comes before the held-out ones, and drops out of view after twenty of them.
        assert!(ages(event.destination) == ages(twin) || event.time < split.validation_end);
        assert_eq!(past.history(event.source).len(), 4);
    }
}

#[test]
fn a_heavy_tailed_graph_has_hubs_and_repeats() {
    let graph = HeavyTailed::with_events(50_000).graph().unwrap();
    let all = graph.through(Time::MAX);
    let mut degrees: Vec<usize> = (0..5_000).map(|node| all.history(node).len()).collect();
    degrees.sort();
    assert!(degrees[4_999] > 100 * degrees[2_500], "{} {}", degrees[4_999], degrees[2_500]);
    assert!((0.3..0.5).contains(&Stats::of(&graph).repeat_ratio));
    assert!(!graph.has_text());
}
