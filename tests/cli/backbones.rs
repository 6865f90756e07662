//! What sets each backbone apart, on graphs of a few events and untrained weights.

use cross::{
    graph::{GraphBuilder, Texts, Time},
    models::{Facts, build},
    nn::{Device, Weights},
    text::Vectors,
    train::{Choice, ModelChoice, Request, Scene, Scorer},
};

type Events<'a> = &'a [(&'a str, &'a str, i64)];

/// The score of u going to v at time 100.
fn score(model: &str, sets: &[&str], events: Events) -> f32 {
    let mut builder = GraphBuilder::default();
    let (source, candidate) = (builder.node("u", ""), builder.node("v", ""));
    events.iter().for_each(|&(source, destination, time)| builder.event(source, destination, time.into(), ""));
    let scene = Scene::new(builder.build(), None::<fn(&Texts) -> anyhow::Result<Vectors>>, &[]).unwrap();
    let sets = sets.iter().map(|set| set.to_string()).collect();
    let choice = Choice { model: ModelChoice::Plain(model.into()), sets, ..Choice::default() };
    let config = cross::workspace("unused").choose(&choice).unwrap();
    let facts = Facts::learn(scene.graph.before(Time::MIN), &scene, 0);
    let model = build(&config.model, &facts, &Weights::new(0, &Device::Cpu)).unwrap();
    let request = Request { source, time: Time::from(100), candidates: vec![candidate] };
    Scorer::new(&*model, &scene, &Device::Cpu).score(&[request]).unwrap()[0][0]
}

#[test]
fn tgat_sees_a_neighbour_as_it_was_at_their_event() {
    let with = |events| score("tgat", &[], events);
    assert_eq!(with(&[("u", "j", 10), ("j", "k", 20)]), with(&[("u", "j", 10)]));
    assert_ne!(with(&[("u", "j", 10), ("j", "k", 5)]), with(&[("u", "j", 10)]));
}

#[test]
fn tgn_remembers_an_event_only_once_it_is_committed() {
    let with = |every, events| score("tgn", &[&format!("model.commit_every={every}")], events);
    let (few, more): (Events, Events) =
        (&[("u", "j", 10), ("a", "b", 11)], &[("u", "j", 10), ("a", "b", 11), ("j", "k", 20)]);
    assert_eq!(with(2, more), with(2, few));
    assert_ne!(with(1, more), with(1, few));
}

#[test]
fn dygformer_notices_a_shared_neighbour_and_tgat_does_not() {
    let (shared, apart): (Events, Events) = (&[("u", "j", 10), ("v", "j", 10)], &[("u", "j", 10), ("v", "k", 10)]);
    assert_ne!(score("dygformer", &[], shared), score("dygformer", &[], apart));
    assert_eq!(score("tgat", &[], shared), score("tgat", &[], apart));
}
