//! The examples that separate the two families, and the paper's theorems about refinement on random graphs.

use cross_graph::{
    Random,
    expressiveness::{Family, Isomorphism, Refinement, Snapshots},
};

fn both(descriptions: [&str; 2]) -> [Snapshots; 2] {
    descriptions.map(|description| description.parse().unwrap())
}

/// The first round that separates the nodes, under the global and the local family.
fn verdict(descriptions: [&str; 2], nodes: [(&str, i64); 2]) -> [Option<usize>; 2] {
    let graphs = both(descriptions);
    let [a, b] = [0, 1].map(|side| (side, graphs[side].find(nodes[side].0, nodes[side].1.into()).unwrap()));
    [Family::Global, Family::Local].map(|family| Refinement::of(&graphs, family).unwrap().separates(a, b))
}

fn isomorphic(descriptions: [&str; 2]) -> [bool; 2] {
    [Isomorphism::Pointwise, Isomorphism::Timewise].map(|kind| kind.holds(both(descriptions).each_ref(), None).unwrap())
}

const RING: &str = "a-b@1 b-c@1 c-d@1 d-e@1 e-f@1 f-a@1";
const TRIANGLES: &str = "a-b@1 b-c@1 c-a@1 d-e@1 e-f@1 f-d@1";

#[test]
fn the_eight_examples() {
    let a2 = [("a", 2); 2];
    assert_eq!(verdict(["a-b@1 @2 b@1=1", "a-b@1 @2"], a2), [Some(1), None]);
    assert_eq!(verdict(["a-b@1 b-c@2", "a-b@1 c @2"], a2), [None, Some(2)]);
    assert_eq!(verdict(["a-b@1 c @2", "b-c@1 a @2"], a2), [Some(1); 2]);
    assert_eq!(verdict(["a-b@1 a-b@2 c", "a-b@1 b-c@2"], [("b", 2); 2]), [Some(2); 2]);
    assert_eq!(verdict(["a-b@1 b-c@2", "c-b@11 b-a@12"], [("a", 2), ("c", 12)]), [None; 2]);
    assert_eq!(verdict(["a-b@1 @2", "a-b@1 @3"], [("a", 2), ("a", 3)]), [Some(1); 2]);
    assert_eq!(verdict([RING, TRIANGLES], [("a", 1), ("e", 1)]), [None; 2]);
    assert_eq!(verdict(["a-b@1 b@2=1", "a-b@1 @2"], a2), [None, Some(1)]);
}

#[test]
fn neither_isomorphism_implies_the_other() {
    assert_eq!(isomorphic(["a-b@1 a-b@2 c", "a-b@1 b-c@2"]), [true, false]);
    assert_eq!(isomorphic(["a-b@1 b-c@2", "c-b@11 b-a@12"]), [false, true]);
    assert_eq!(isomorphic([RING, TRIANGLES]), [false; 2]);
    assert_eq!(isomorphic(["a-b@1 b@1=1", "a-b@1"]), [false; 2]);
    let graphs = both(["a-b@1 c @2", "b-c@1 a @2"]);
    let nodes = graphs.each_ref().map(|graph| graph.find("a", 2.into()).unwrap());
    assert_eq!(Isomorphism::Pointwise.holds(graphs.each_ref(), Some(nodes)), Some(true));
    assert_eq!(Isomorphism::Timewise.holds(graphs.each_ref(), Some(nodes)), Some(false));
}

#[test]
fn the_worked_case_has_its_classes() {
    let graph = ["a-b@1 b-c@2".parse::<Snapshots>().unwrap()];
    assert_eq!(graph[0].knowledge_size(), (6, 6));
    for family in [Family::Global, Family::Local] {
        let refinement = Refinement::of(&graph, family).unwrap();
        let colours = |round| graph[0].stamped().map(|at| refinement.colour(round, (0, at))).collect::<Vec<_>>();
        assert_eq!((colours(1), colours(2), refinement.depth()), (vec![0, 1, 0, 2, 3, 0], vec![0, 1, 0, 2, 3, 4], 2));
    }
}

#[test]
fn refinement_cannot_tell_the_rooks_graph_from_the_shrikhande_graph() {
    let on_torus = |steps: &[(usize, usize)]| {
        let edge = |cell: usize, &(down, right): &(usize, usize)| {
            format!("n{cell}-n{}@1 ", (cell / 4 + down) % 4 * 4 + (cell + right) % 4)
        };
        (0..16).flat_map(|cell| steps.iter().map(move |step| edge(cell, step))).collect::<String>()
    };
    let rook = on_torus(&[(0, 1), (0, 2), (1, 0), (2, 0)]);
    let shrikhande = on_torus(&[(0, 1), (1, 0), (1, 1)]);
    assert_eq!(verdict([&rook, &shrikhande], [("n0", 1), ("n5", 1)]), [None; 2]);
    assert_eq!(isomorphic([&rook, &shrikhande]), [false; 2]);
    assert_eq!(isomorphic([&shrikhande, &on_torus(&[(0, 1), (1, 0), (1, 3)])]), [true; 2]);
}

/// Four nodes and three time points. `turn` renames the nodes and shifts the times.
fn random(seed: u64, turn: usize, persistent: bool) -> String {
    let mut random = Random::new(seed);
    let mut words = Vec::new();
    let name = |node: usize| (node + turn) % 4;
    for node in 0..4 {
        words.push(format!("n{}={}", name(node), random.below(2)));
        for time in (0..3).map(|point| point + 10 * turn) {
            words.push(format!("@{time}"));
            words.extend((!persistent).then(|| format!("n{}@{time}={}", name(node), random.below(2))));
            words.extend(
                (0..node)
                    .filter(|_| random.below(4) == 0)
                    .map(|other| format!("n{}-n{}@{time}", name(node), name(other))),
            );
        }
    }
    words.join(" ")
}

#[test]
fn local_is_the_stronger_where_colours_persist_and_only_there() {
    let counterexamples = |persistent| {
        let refutes = |&seed: &u64| {
            let graphs = both([&random(seed, 0, persistent), &random(!seed, 0, persistent)]);
            let [global, local] =
                [Family::Global, Family::Local].map(|family| Refinement::of(&graphs, family).unwrap());
            let mut pairs = graphs[0].stamped().flat_map(|a| graphs[1].stamped().map(move |b| ((0, a), (1, b))));
            pairs.any(|(a, b)| {
                global.separates(a, b).is_some_and(|round| local.separates(a, b).is_none_or(|own| own > round))
            })
        };
        (0..200).filter(refutes).count()
    };
    assert_eq!(counterexamples(true), 0);
    assert!(counterexamples(false) > 0);
}

#[test]
fn timewise_isomorphic_nodes_are_never_separated() {
    for seed in 0..100 {
        let descriptions = [random(seed, 0, false), random(seed, 1, false)];
        assert!(isomorphic([&descriptions[0], &descriptions[1]])[1]);
        assert_eq!(verdict([&descriptions[0], &descriptions[1]], [("n3", 2), ("n0", 12)]), [None; 2]);
    }
}
