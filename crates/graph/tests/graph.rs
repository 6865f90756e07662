use cross_graph::{Chains, Column, ColumnKind, Graph, GraphBuilder, Link, NO_TYPE, Stats, Time, Value};
use proptest::{prelude::*, test_runner::RngSeed};

const TYPES: [&str; 3] = ["", "view", "buy"];

fn graph(events: &[(u8, u8, i64)]) -> Graph {
    let mut builder = GraphBuilder::default();
    (0..6).for_each(|node| _ = builder.node(&node.to_string(), ""));
    for (row, (source, destination, time)) in events.iter().enumerate() {
        let (text, values) =
            (format!("row {row}"), [if row % 2 == 0 { Value::Missing } else { Value::Number(row as f64) }]);
        builder.typed_event(
            &source.to_string(),
            &destination.to_string(),
            (*time).into(),
            &text,
            TYPES[row % 3],
            &values,
        );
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
        let busy = graph.filter(|event| event.source > 0);
        let odd = graph.excerpt(&[], &Vec::from_iter((1..events.len()).step_by(2)));
        for graph in [&graph, &busy, &odd, &graph.known_at(now.into())] {
            for (index, event) in graph.events().iter().enumerate() {
                let row: usize = graph.texts().get(event.text)[4..].parse().unwrap();
                prop_assert_eq!(graph.schema().type_name(graph.event_type(index)), TYPES[row % 3]);
                prop_assert_eq!(graph.event_value(index, 0), if row % 2 == 1 { Value::Number(row as f64) } else { Value::Missing });
            }
        }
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
            let range = first..whole.events().len().min(first + count);
            let rows = Vec::from_iter(range.clone().map(|event| whole.row_id(event)));
            grown.replace_events_from(first, &whole.events()[range], &rows);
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

fn shop(type_name: &str, price: f64) -> Graph {
    let column = |name: &str, kind| Column { name: name.into(), kind };
    let mut builder = GraphBuilder::default();
    let of_nodes = vec![column("price", ColumnKind::Number), column("shelf", ColumnKind::Category)];
    builder.columns(vec![column("till", ColumnKind::Category)], of_nodes);
    builder.node_values("mug", None, &[Value::Number(3.0), Value::Category("kitchen")]);
    builder.node_values("mug", Some(7.into()), &[Value::Number(price), Value::Missing]);
    builder.nodes.set_birth(0, 2.into());
    builder.typed_event("ann", "mug", 5.into(), "", type_name, &[Value::Category("Köln")]);
    builder.event("bob", "mug", 3.into(), "");
    builder.build()
}

#[test]
fn a_node_has_no_value_before_its_birth_and_each_later_one_from_its_own_time() {
    let graph = shop("buy", 2.5);
    let kitchen = Value::Category("kitchen");
    let expected = [(1, [Value::Missing; 2]), (6, [Value::Number(3.0), kitchen]), (7, [Value::Number(2.5), kitchen])];
    for (time, values) in expected.map(|(time, values): (i64, _)| (Time::from(time), values)) {
        let known = graph.known_at(time);
        for past in [graph.before(time), known.through(Time::MAX)] {
            assert_eq!([0, 1].map(|column| past.node_value(0, column)), values);
        }
    }
    let past = graph.before(6.into());
    assert_eq!([0, 1].map(|event| past.event_type(event)), [NO_TYPE, past.schema().find_type("buy").unwrap()]);
    assert_eq!([0, 1].map(|event| past.event_value(event, 0)), [Value::Missing, Value::Category("Köln")]);
    assert_eq!(graph.excerpt(&[], &[0, 1]).fingerprint(), graph.fingerprint());
    assert!([shop("view", 2.5), shop("buy", 2.0)].iter().all(|other| other.fingerprint() != graph.fingerprint()));
}

#[test]
#[should_panic(expected = "not in the past")]
fn a_query_cannot_read_its_own_type() {
    shop("buy", 2.5).before(5.into()).event_type(1);
}
