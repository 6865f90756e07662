use anyhow::Result;
use cross::{
    engine::{Audited, audit},
    eval::Request,
    graph::{Chains, Graph, GraphBuilder, Time},
    text::Silent,
};

use crate::{
    sandbox::{Sandbox, assert_says},
    small,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Leak {
    None,
    LaterEvents,
    EventsAtTheSameTime,
    SummariesByFinalDegree,
    BatchSize,
    FirstCandidate,
    EarlierQueries,
}

/// Scores a candidate by its number of events, and by the leak.
impl Audited for Leak {
    fn summarise(&self, graph: &Graph) -> Result<Graph> {
        let history = graph.through(Time::MAX).history(0);
        let event = history[if *self == Leak::SummariesByFinalDegree { history.len() / 4 } else { 0 }].event();
        Ok(graph.with_chains(Chains::new(vec![(0, graph.events()[event as usize].time, "a summary")])))
    }

    fn score(&self, graph: &Graph, batches: &[Vec<Request>]) -> Result<Vec<f32>> {
        let (mut scores, mut latest) = (Vec::new(), Time::MIN);
        for (batch, request) in batches.iter().flat_map(|batch| batch.iter().map(move |request| (batch, request))) {
            latest = latest.max(request.time);
            let past = match self {
                Leak::LaterEvents => graph.through(Time::MAX),
                Leak::EventsAtTheSameTime => graph.through(request.time),
                Leak::EarlierQueries => graph.before(latest),
                _ => graph.before(request.time),
            };
            for (place, &candidate) in request.candidates.iter().enumerate() {
                let extra = match self {
                    Leak::BatchSize => batch.len(),
                    Leak::FirstCandidate => usize::from(place == 0),
                    _ => 0,
                };
                scores.push((past.history(candidate).len() + extra) as f32);
            }
        }
        Ok(scores)
    }
}

#[test]
fn each_planted_leak_fails_the_checks_that_look_for_it() {
    let mut builder = GraphBuilder::default();
    for [source, _, destination, time] in small::events() {
        builder.event(&source.to_string(), &destination.to_string(), (time as i64).into(), "");
    }
    let graph = builder.build();
    let request = |event: usize| {
        let event = graph.events()[event];
        Request::new(event.source, event.time, vec![event.destination, 1, 2])
    };
    let cases: [(Leak, &[&str]); 7] = [
        (Leak::None, &[]),
        (Leak::LaterEvents, &["future"]),
        (Leak::EventsAtTheSameTime, &["future"]),
        (Leak::SummariesByFinalDegree, &["summaries"]),
        (Leak::BatchSize, &["future", "order", "alone"]),
        (Leak::FirstCandidate, &["order", "alone"]),
        (Leak::EarlierQueries, &["order", "alone"]),
    ];
    for (leak, expected) in cases {
        let found = audit(&leak, &graph, &[200, 220, 240, 260, 280].map(request), &Silent).unwrap();
        let failed: Vec<_> = found.checks.iter().filter(|check| check.differing > 0).map(|check| check.name).collect();
        assert_eq!((&failed[..], found.passed), (expected, expected.is_empty()), "{leak:?}");
    }
}

#[test]
fn the_defaults_pass_and_the_paper_schedule_fails() {
    let sandbox = Sandbox::new();
    small::write(&sandbox, "mail");
    sandbox.ok("train --dataset mail --out growing --set train.epochs=1");
    assert_eq!(sandbox.json("audit growing")["passed"], true);
    let trained = sandbox.ok("train --dataset mail --out paper --set train.epochs=1 --llm extractive --schedule paper");
    assert_says(&trained.stdout, "reads the future");
    assert_says(&sandbox.fails(1, "audit paper"), "--schedule growing");
}

#[test]
fn a_text_that_only_names_its_destination_is_no_draft() {
    let sandbox = Sandbox::new();
    let mut random = cross::graph::Random::new(0);
    let purchases = Vec::from_iter((0..300).map(|time| (random.below(20), random.below(12), time)));
    let import = |options: &str, text: fn(usize, usize) -> String| {
        let rows = purchases.iter().map(|&(user, item, time)| format!("{user},{item},{time},{}\n", text(item, time)));
        sandbox.write("shop.csv", "user,item,time,Description\n".to_owned() + &String::from_iter(rows));
        sandbox.ok(&format!("data import shop.csv {options}"))
    };
    let train = "train --model counts --query-text --dataset";
    import("--name named --text Description", |item, _| format!("mug {item}"));
    assert_says(&sandbox.fails(2, &format!("{train} named")), "only name their destinations");

    // A run that exists already is audited on the texts that it would now be given.
    import("--name shop", |item, time| format!("mug {item} for day {time}"));
    sandbox.ok(&format!("{train} shop --out run"));
    assert_eq!(sandbox.json("audit run")["passed"], true);
    assert_says(&sandbox.fails(1, "audit run --dataset named"), "give the answer away");
}
