//! Untrained models on graphs of a few events.

use cross::{
    engine::{Choice, ModelChoice, PreparedGraph, Scorer},
    eval::Request,
    graph::{Features, Graph, GraphBuilder, Texts, Time},
    models::{Batch, Facts, Model, Part, Query},
    nn::{Device, Pass, Weights},
    ranker::build,
    text::Vectors,
};

pub type Events<'a> = &'a [(&'a str, &'a str, i64)];

pub struct Toy {
    pub weights: Weights,
    model: Box<dyn Model>,
    known: Vec<String>,
}

/// The nodes `u` and `v` are always there. A name that starts with a capital has another feature than the rest.
fn graph(events: Events) -> Graph {
    let (mut builder, mut features) = (GraphBuilder::default(), Features::new(1));
    let rows = [-1.0, 1.0].map(|value| features.push(&[value]));
    events.iter().for_each(|&(source, destination, time)| builder.event(source, destination, time.into(), ""));
    builder.node("u", "");
    builder.node("v", "");
    for node in 0..builder.nodes.len() as u32 {
        builder.nodes.set_text(node, rows[usize::from(builder.nodes.name(node).starts_with(char::is_uppercase))]);
    }
    Graph::with_features(builder.nodes, features, builder.events, builder.clock)
}

fn prepared(events: Events, known: &[String]) -> PreparedGraph {
    PreparedGraph::new(graph(events), Some(|_: &Texts| Ok(Vectors::default())), known).unwrap()
}

impl Toy {
    /// `sets` are keys of `[model]`, with spaces between them.
    pub fn new(model: &str, sets: &str) -> Toy {
        Toy::seeded(model, sets, 0)
    }

    pub fn seeded(model: &str, sets: &str, seed: u64) -> Toy {
        let sets = sets.split_whitespace().map(|set| format!("model.{set}")).collect();
        let choice = Choice { model: ModelChoice::Plain(model.into()), sets, ..Choice::default() };
        let config = cross::workspace("unused").choose(&choice).unwrap();
        let known = ["u", "v", "a", "b"].map(String::from).to_vec();
        let training = prepared(&[("u", "A", 0), ("u", "v", 1), ("u", "v", 2), ("u", "v", 100)], &known);
        let (facts, weights) =
            (Facts::learn(training.graph.through(Time::MAX), &training, known.len()), Weights::new(seed, &Device::Cpu));
        Toy { model: build(&config.model, &facts, &weights).unwrap(), weights, known }
    }

    pub fn score_at(&self, events: Events, pair: [&str; 2], time: i64) -> f32 {
        let prepared = prepared(events, &self.known);
        let [source, candidate] = pair.map(|name| prepared.graph.nodes().find(name).unwrap());
        let request = Request::new(source, time.into(), vec![candidate]);
        Scorer::new(&*self.model, &prepared, &Device::Cpu).score(&[request]).unwrap()[0][0]
    }

    /// The score of u going to v at time 100.
    pub fn score(&self, events: Events) -> f32 {
        self.score_at(events, ["u", "v"], 100)
    }

    /// The vector of one end of a pair, with every event before the time in one commit.
    pub fn vector(&self, events: Events, pair: [&str; 2], time: Time, part: Part) -> Vec<f32> {
        let (prepared, pass) = (prepared(events, &self.known), Pass::inference(&Device::Cpu));
        let ([source, candidate], past) =
            (pair.map(|name| prepared.graph.nodes().find(name).unwrap()), prepared.graph.before(time));
        let state = self.model.stateful().map(|stateful| {
            let mut state = stateful.start();
            stateful.commit(&mut state, &pass, prepared.inputs(), past, 0).unwrap();
            state
        });
        let queries = [Query::new(past, source, vec![candidate])];
        let batch = Batch { state: state.as_ref(), ..Batch::new(pass, &queries, prepared.inputs()) };
        self.model.represent(&batch, part).unwrap().to_vec().unwrap()
    }

    /// u's, beside v.
    pub fn z(&self, events: Events, time: i64) -> Vec<f32> {
        self.vector(events, ["u", "v"], time.into(), Part::Source)
    }
}

pub fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}
