use cross_graph::{Chains, Graph, GraphBuilder, Link, Stats, Time};
use proptest::{prelude::*, test_runner::RngSeed};

fn graph(events: &[(u8, u8, i64)]) -> Graph {
    let mut builder = GraphBuilder::default();
    (0..6).for_each(|node| _ = builder.node(&node.to_string(), ""));
    for (row, (source, destination, time)) in events.iter().enumerate() {
        builder.event(&source.to_string(), &destination.to_string(), (*time).into(), &format!("row {row}"));
    }
    builder.build()
}

fn time(text: &str) -> Time {
    text.parse().unwrap()
}

#[test]
fn times_are_exact_where_floats_are_not() {
    assert_eq!(time("9007199254740993").since(time("9007199254740992")), 1.0);
    assert_eq!(["12.0", "1.5e3", "-0.25", "1e-12"].map(|text| time(text).to_string()), ["12", "1500", "-0.25", "0"]);
    assert!(time("-0.25") < time("0") && time("0.1") < time("0.100000001"));
    for text in ["", "nan", "inf", "1e99", "1.2.3", "1.-2", "."] {
        assert!(text.parse::<Time>().is_err(), "{text}");
    }
}

#[test]
fn a_query_sees_neither_events_nor_summaries_of_its_own_time() {
    let graph = graph(&[(0, 1, 5), (0, 2, 5)]).with_chains(Chains::new(vec![(0, Time::from(5), "busy")]));
    let at = |time: i64| (graph.before(time.into()).history(0).len(), graph.before(time.into()).chain(0).len());
    assert_eq!([at(6), at(5)], [(2, 1), (0, 0)]);
    assert_eq!(graph.before(5.into()).rewind(9.into()).events().len(), 0);
}

#[test]
fn statistics_match_a_hand_worked_case() {
    let stats = Stats::of(&graph(&[(0, 1, 1), (0, 1, 1), (0, 1, 2), (1, 0, 3)]));
    assert_eq!((stats.nodes, stats.timestamps, stats.repeat_ratio, stats.density), (2, 3, 0.25, 1.0));
    assert_ne!(stats.fingerprint, Stats::of(&graph(&[(0, 1, 1), (0, 1, 1), (0, 1, 2), (1, 0, 4)])).fingerprint);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_index_agrees_with_a_scan(events in prop::collection::vec((0..6u8, 0..6u8, 0..8i64), 0..40), now in 0..9i64) {
        let graph = graph(&events);
        let past = graph.before(9.into()).rewind(now.into());
        let mut rows: Vec<usize> = (0..events.len()).filter(|&row| events[row].2 < now).collect();
        rows.sort_by_key(|&row| events[row].2);
        let scan = |keep: &dyn Fn(u8, u8) -> bool| -> Vec<String> {
            rows.iter().filter(|&&row| keep(events[row].0, events[row].1)).map(|row| format!("row {row}")).collect()
        };
        let read = |links: &[Link]| links.iter().map(|&link| past.event_text(link).to_owned()).collect::<Vec<_>>();
        prop_assert_eq!(read(past.history(0)), scan(&|a, b| a == 0 || b == 0));
        prop_assert_eq!(read(past.between(0, 1)), scan(&|a, b| a + b == 1));
        prop_assert_eq!(past.has_met(0, 1), !scan(&|a, b| (a, b) == (0, 1)).is_empty());
    }
}

#[test]
fn an_earlier_query_after_a_later_one_finds_its_own_history() {
    let mut builder = GraphBuilder::default();
    (1..=10).for_each(|time| builder.event("a", "b", time.into(), ""));
    let graph = builder.build();
    let times = |time: i64| {
        let past = graph.before(time.into());
        Vec::from_iter(past.recent(0, 2).iter().filter_map(|&link| past.event(link).time.whole()))
    };
    assert_eq!([10, 4, 1].map(times), [vec![8, 9], vec![2, 3], vec![]]);
}

#[test]
fn simultaneous_events_keep_their_order_and_noise_replaces_its_share_of_them() {
    let mut builder = GraphBuilder::default();
    (0..1000).for_each(|row| builder.event(&format!("s{row}"), &format!("d{row}"), 5.into(), ""));
    builder.event("x", "y", 1.into(), "");
    let graph = builder.build().with_noise(0.3);
    assert!(graph.events()[1..].iter().map(|event| event.source).eq((0..2000).step_by(2)));
    let past = graph.before(6.into());
    let replaced = (0..2000).map(|node| past.history(node)[0]).filter(|&link| past.neighbour(link) != link.partner());
    assert!((540..660).contains(&replaced.count()));
}

#[test]
fn a_node_has_no_text_before_its_birth_and_each_later_text_from_its_own_time() {
    let mut graph = graph(&[(0, 1, 1)]);
    let undated = graph.fingerprint().to_owned();
    let [first, second] = ["bakery", "closed"].map(|text| graph.intern_text(text));
    graph.nodes_mut().set_text(2, first);
    graph.nodes_mut().set_birth(2, 3.into());
    graph.nodes_mut().set_text_from(2, 7.into(), second);
    let at = |time: i64| (graph.before(time.into()).exists(2), graph.before(time.into()).node_text(2));
    assert_eq!([2, 3, 6, 7].map(at), [(false, ""), (true, "bakery"), (true, "bakery"), (true, "closed")]);
    assert_eq!([2, 6, 7].map(|time| graph.known_at(time.into()).nodes().text(2)), [0, first, second]);
    assert_ne!(graph.fingerprint(), undated);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn an_index_changed_in_place_equals_a_new_one(
        events in prop::collection::vec((0..9u8, 0..9u8, 0..8i64), 1..40),
        changes in prop::collection::vec((0..40usize, 0..6usize), 1..6),
    ) {
        let whole = graph(&events);
        let mut grown = whole.filter(|event| event.time < 3.into());
        for (first, count) in changes.into_iter().chain([(40, 40)]) {
            let first = first.min(grown.events().len());
            grown.replace_events_from(first, &whole.events()[first..whole.events().len().min(first + count)]);
        }
        prop_assert_eq!(grown.fingerprint(), whole.fingerprint());
        let nodes = whole.nodes().len() as u32;
        for (time, node) in (0..9i64).flat_map(|time| (0..nodes).map(move |node| (Time::from(time), node))) {
            let [grown, whole] = [&grown, &whole].map(|graph| graph.before(time));
            prop_assert_eq!(grown.history(node), whole.history(node));
            prop_assert!((0..nodes).all(|other| grown.between(node, other) == whole.between(node, other)));
        }
    }
}
