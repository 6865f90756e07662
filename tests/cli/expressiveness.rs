//! `cross wl`, and the theorems of Wałęga and Rawson against the models themselves.

use cross::{
    graph::{
        Random, Time,
        expressiveness::{Family, Refinement, Snapshots},
    },
    models::Part,
};
use serde_json::json;

use crate::{
    sandbox::{Sandbox, assert_says},
    toy::{Toy, distance},
};

/// The capitals have another colour.
const NODES: [&str; 5] = ["u", "v", "a", "X", "Y"];
const ROUNDING: f32 = 2e-6;

type Edges = Vec<(&'static str, &'static str, i64)>;

/// Every node has an edge, at one of three times.
fn random(seed: u64) -> Edges {
    let mut random = Random::new(seed);
    let mut edge = |node: usize| {
        let other = (node + 1 + random.below(4)) % 5;
        (NODES[node.min(other)], NODES[node.max(other)], random.below(3) as i64)
    };
    let mut edges: Edges = (0..5).map(&mut edge).collect();
    edges.sort();
    edges.dedup();
    edges
}

fn snapshots(edges: &Edges) -> Snapshots {
    edges
        .iter()
        .fold("@0 @1 @2 X=1 Y=1".to_owned(), |words, (a, b, time)| format!("{words} {a}-{b}@{time}"))
        .parse()
        .unwrap()
}

/// The theory's neighbourhood includes the edges at the time itself.
fn embedding(model: &Toy, edges: &Edges, node: &str, time: i64) -> Vec<f32> {
    model.vector(edges, [node; 2], Time::from(time).next(), Part::Source)
}

/// Larger weights than training starts from, so that a difference three layers down is not lost in rounding.
fn model(name: &str, layers: usize, seed: u64) -> Toy {
    let model = Toy::seeded(name, &format!("layers={layers} neighbours=32"), seed);
    model
        .weights
        .named()
        .iter()
        .for_each(|(_, weight)| weight.edit(|values| values.iter_mut().for_each(|value| *value *= 1.6)).unwrap());
    model
}

#[test]
fn each_model_separates_exactly_what_its_refinement_does() {
    let families = [("mp-global", Family::Global), ("mp-local", Family::Local)];
    for (seed, (name, family)) in (0..24).flat_map(|seed| families.map(|family| (seed, family))) {
        let (edges, layers) = ([random(seed), random(!seed)], 1 + seed as usize % 3);
        let (graphs, model) = (edges.each_ref().map(snapshots), model(name, layers, seed));
        let refinement = Refinement::of(&graphs, family).unwrap();
        let stamped = [0, 1].into_iter().flat_map(|side| graphs[side].stamped().map(move |at| (side, at)));
        let embed = |(side, at)| {
            (
                refinement.colour(layers, (side, at)),
                embedding(&model, &edges[side], graphs[side].nodes.name(at.node), at.point as i64),
            )
        };
        let all: Vec<_> = stamped.map(embed).collect();
        for ((colour, vector), (other_colour, other)) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
            let gap = distance(vector, other);
            assert_eq!(gap <= ROUNDING, colour == other_colour, "{name}, seed {seed}: {gap}");
        }
    }
}

#[test]
fn no_model_separates_timewise_isomorphic_nodes() {
    let renamed = |name| NODES[[1, 2, 0, 4, 3][NODES.iter().position(|own| *own == name).unwrap()]];
    for (seed, name) in (0..8).flat_map(|seed| ["mp-global", "mp-local", "tgat"].map(|name| (seed, name))) {
        let (model, edges) = (model(name, 3, seed), random(seed));
        let moved: Edges = edges.iter().rev().map(|&(a, b, time)| (renamed(b), renamed(a), time + 1000)).collect();
        for node in NODES {
            assert!(
                distance(&embedding(&model, &edges, node, 2), &embedding(&model, &moved, renamed(node), 1002)) < 1e-4,
                "{name}"
            );
        }
    }
}

#[test]
fn only_the_local_model_sees_a_neighbours_later_edge() {
    let gap = |name| {
        let [short, long] = [vec![("u", "a", 1)], vec![("u", "a", 1), ("a", "v", 2)]]
            .map(|edges| embedding(&model(name, 2, 0), &edges, "u", 2));
        distance(&short, &long)
    };
    assert!(gap("mp-global") == 0.0 && gap("mp-local") > 1e-3);
}

#[test]
fn the_command_compares_descriptions_and_datasets() {
    let sandbox = Sandbox::new();
    sandbox.write("path.csv", "source,destination,time\na,b,1\nc,b,2\n");
    let found = sandbox.json("wl path.csv a-b@1,c,@2 --nodes a@2 a@2");
    assert_eq!((&found["global"]["separates_at"], &found["local"]["separates_at"]), (&json!(null), &json!(2)));
    assert_eq!(
        sandbox.json("wl path.csv c-b@11,b-a@12")["isomorphic"]["graphs"],
        json!({"pointwise": false, "timewise": true})
    );
    assert_eq!(sandbox.ok("wl path.csv --dot local").stdout.matches(" -> ").count(), 6);
    assert_says(&sandbox.ok("wl a\"-b@1 --dot global").stdout, "label=\"a\\\"@1");
    assert_says(&sandbox.fails(2, "wl a-b@soon"), "is no edge");
    assert_says(&sandbox.fails(2, "wl path.csv --nodes a@1 a@7"), "time points");
    assert_says(&sandbox.fails(1, "wl demo --dot local"), "at most");
}
