//! Reasoning times, against cases worked by hand.

use cross_graph::{Graph, GraphBuilder, Random, Time};
use cross_text::{Schedule, Spacing, Training};

const GROWING: Schedule =
    Schedule { spacing: Spacing::Growing, first: 1, growth: 2.0, parts: 8, max_gap: None, fill: None };

fn times(schedule: Schedule, event_times: impl IntoIterator<Item = i64>) -> String {
    let mut builder = GraphBuilder::default();
    event_times.into_iter().for_each(|time| builder.event("a", "b", time.into(), "text"));
    let graph = builder.build();
    format!("{:?}", schedule.times(&graph.through(Time::MAX), 0))
}

#[test]
fn growing_multiplies_the_event_number() {
    assert_eq!(times(GROWING, 1..=20), "[1, 2, 4, 8, 16]");
    assert_eq!(times(Schedule { first: 3, growth: 1.5, ..GROWING }, 1..=16), "[3, 5, 7, 11, 16]");
    assert_eq!(times(Schedule { first: 10, growth: 1.1, ..GROWING }, 1..=13), "[10, 11, 13]");
    assert_eq!(times(Schedule { first: 4, ..GROWING }, 1..=3), "[]");
    assert_eq!(times(GROWING, [5, 5, 5, 5, 6, 7, 8, 9]), "[5, 9]");
}

#[test]
fn gaps_are_bounded_and_extracts_fill_in_before_the_first() {
    let bounded = Schedule { max_gap: Some(5), ..GROWING };
    assert_eq!(times(bounded, 1..=24), "[1, 2, 4, 8, 13, 18, 23]");
    assert_eq!(times(Schedule { first: 7, ..bounded }, 1..=30), "[7, 14, 21, 28]");
    let filled = Schedule { first: 14, fill: Some(3), ..bounded };
    assert_eq!(times(filled, 1..=30), "[1, 3, 6, 11, 14, 28]");
    assert_eq!(times(filled, 1..=2), "[1]");
    assert!(filled.fills(13) && !filled.fills(14) && !bounded.fills(0));
}

#[test]
fn the_papers_schedules_divide_a_whole_life() {
    let paper = Schedule { spacing: Spacing::Paper, ..GROWING };
    assert_eq!(times(paper, 1..=20), "[3, 6, 9, 12, 15, 18]");
    assert_eq!(times(paper, 1..=16), "[2, 4, 6, 8, 10, 12, 14]");
    assert_eq!(times(paper, 1..=2), "[1, 2]");
    let fixed = Schedule { spacing: Spacing::FixedInterval, parts: 4, ..GROWING };
    assert_eq!(times(fixed, [10, 11, 20]), "[12.5, 15, 17.5, 20]");
    assert!(paper.reads_future() && fixed.reads_future() && !GROWING.reads_future());
}

/// Few nodes are busy and many are not; times repeat.
pub fn random_graph(seed: u64, events: usize) -> Graph {
    let (mut random, mut builder) = (Random::new(seed), GraphBuilder::default());
    for _ in 0..events {
        let [source, destination] =
            [(); 2].map(|()| format!("n{}", (random.unit().powi(3) * events as f64 / 8.0) as usize));
        let time = random.below(events / 3) as i64;
        builder.event(&source, &destination, time.into(), &format!("topic {}", random.below(50)));
    }
    builder.build()
}

#[test]
fn a_budget_reads_only_the_training_period_and_comes_close() {
    let graph = random_graph(1, 6000);
    let training = Training::first(0.7, &graph);
    let cut = graph.filter(|event| event.time <= training.end);
    for schedule in
        [GROWING, Schedule { max_gap: Some(64), ..GROWING }, Schedule { spacing: Spacing::Paper, ..GROWING }]
    {
        for calls in [100, 400, 1500] {
            let fitted = schedule.fitted(calls, &graph, training);
            assert_eq!(fitted, schedule.fitted(calls, &cut, training));
            let planned = fitted.slots(&graph).len();
            assert!((calls * 6 / 10..calls * 11 / 10).contains(&planned), "{planned} for {calls}");
        }
        assert_eq!(schedule.fitted(usize::MAX, &graph, training).first, 1);
        assert!(schedule.fitted(0, &graph, training).slots(&cut).is_empty());
    }
}
