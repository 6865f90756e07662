//! What must hold for every static network. These tests call the library.

use anyhow::Result;
use cross::{
    Workspace,
    data::{Dataset, NodeLabels},
    engine::{Choice, Config, Destination, ModelChoice, PreparedGraph, RankOptions, Run},
    graph::{Graph, GraphBuilder, NodeId, Random, StaticGraph, Texts, Time},
    models::{
        Facts, Make, registry,
        statics::{Goal, Reading, StaticNetwork, StaticStep, View},
    },
    nn::{Adam, Device, Pass, Weights},
    text::Silent,
    train::Experiment,
};

use crate::{sandbox::Sandbox, small};

const NODES: NodeId = 60;

/// Two communities, each of six well-connected nodes and of tails. The last node has no edge.
fn communities(reversed: bool) -> Graph {
    let (mut builder, mut random) = (GraphBuilder::default(), Random::new(3));
    let mut nodes = Vec::from_iter(0..NODES as usize);
    let mut edges: Vec<_> =
        (0..140).map(|edge| (edge % 59, (edge % 59) % 2 + 2 * random.below(6), random.below(9))).collect();
    edges.sort_by_key(|&(a, b, _)| (a.min(b), a.max(b)));
    edges.dedup_by_key(|&mut (a, b, _)| (a.min(b), a.max(b)));
    if reversed {
        nodes.reverse();
        edges.reverse();
    }
    for node in nodes {
        builder.node(&node.to_string(), &format!("{} {node}", ["cook", "sailor"][node % 2]));
    }
    for (source, destination, text) in edges {
        builder.event(&source.to_string(), &destination.to_string(), 0.into(), &format!("note {text}"));
    }
    builder.build()
}

fn for_every_network(sets: &[&str], check: impl Fn(&Workspace, &Dataset, &Config) -> Result<()>) {
    let sandbox = Sandbox::new();
    small::write(&sandbox, "mail");
    let workspace = cross::workspace(sandbox.path(".cross"));
    let of = (0..NODES).map(|node| (node.to_string(), vec![(node % 2).to_string()])).collect();
    let (graph, node_labels) = (communities(false), NodeLabels { of, split: None });
    let dataset = Dataset { graph, node_labels, ..workspace.dataset(sandbox.path("mail").to_str()).unwrap() };
    for entry in registry().into_iter().filter(|entry| matches!(entry.make, Make::Static(..))) {
        let own = [("width", "24"), ("rounds", "20"), ("walks", "2"), ("fan_out", "[0]")].into_iter();
        let own = own.filter(|(key, _)| entry.keys.contains(key)).map(|(key, value)| format!("model.{key}={value}"));
        let sets = sets.iter().chain(&["train.epochs=2"]).map(|set| set.to_string()).chain(own).collect();
        let choice = Choice { model: ModelChoice::Plain(entry.name.into()), sets, ..Choice::default() };
        check(&workspace, &dataset, &workspace.choose(&choice).unwrap()).expect(entry.name);
    }
}

#[test]
fn scores_the_same_once_reloaded_and_in_any_company() {
    for_every_network(&[], |workspace, dataset, config| {
        let trained =
            Experiment::new(workspace, dataset, config.clone())?.run(&Destination::Workspace, &Silent)?.links()?;
        let run = Run::open(workspace, &trained.run)?;
        assert_eq!(
            cross::train::evaluate(&run, workspace, dataset, &run.config.protocol, &Silent)?.links()?.outcomes,
            trained.outcomes
        );
        let engine = cross::Engine::new(workspace, run.clone(), dataset.clone(), None, &Silent)?;
        let score = |candidates| -> Result<_> {
            let ranking = engine.rank(&[20], &RankOptions { candidates, ..RankOptions::top(NODES as usize) })?;
            Ok(ranking.predictions.iter().find(|found| found.destination == NODES - 1).unwrap().score)
        };
        assert_eq!(score(Some(vec![NODES - 1]))?, score(Some(Vec::from_iter(1..NODES)))?, "{}", config.model.name);
        Ok(())
    });
}

/// A network with its initial weights, and all edges as messages.
struct Untrained {
    prepared: PreparedGraph,
    links: StaticGraph,
    weights: Weights,
    network: StaticNetwork,
}

impl Untrained {
    fn new(workspace: &Workspace, graph: Graph, config: &Config) -> Result<Untrained> {
        let embed = |texts: &Texts| workspace.vectors(texts, &config.encoder, &Silent);
        let prepared =
            PreparedGraph::new(graph, Some(embed), &Vec::from_iter((0..NODES).map(|node| node.to_string())))?;
        let facts = Facts::learn(prepared.graph.through(Time::MAX), &prepared, NODES as usize);
        let (weights, links) = (Weights::new(0, &Device::Cpu), StaticGraph::of(&prepared.graph, true, |_| true));
        Ok(Untrained {
            network: cross::models::build_static(&config.model, &facts, Some(2), &weights)?,
            prepared,
            links,
            weights,
        })
    }

    fn view(&self) -> View<'_> {
        let graph = &self.prepared.graph;
        View { links: &self.links, nodes: graph.nodes(), features: graph.features(), inputs: self.prepared.inputs() }
    }

    /// The outputs of the nodes in the order of their names, and then each weight's gradient.
    fn step(&self, pass: Pass) -> Result<Vec<Vec<f32>>> {
        let nodes = Vec::from_iter((0..NODES).filter_map(|node| self.prepared.graph.nodes().find(&node.to_string())));
        let z = self.network.encoder.encode(&Reading { pass: pass.clone(), view: self.view(), seed: 0 }, &nodes)?;
        let mut found = vec![z.to_vec()?];
        if pass.is_training() {
            let logits = self.network.classify(&z)?;
            let gradients = logits.backward(&Vec::from_iter((0..2 * NODES).map(|place| (place as f32).cos())))?;
            found.extend(self.weights.named().iter().map(|(_, weight)| gradients.whole(weight)));
        }
        Ok(found)
    }
}

fn are_close(ours: &[Vec<f32>], theirs: &[Vec<f32>]) -> bool {
    ours.iter().zip(theirs).all(|(ours, theirs)| {
        let size = theirs.iter().fold(0.1f32, |size, value| size.max(value.abs()));
        ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < 2e-3 * size)
    })
}

#[test]
fn gives_candles_gradients_and_does_not_mind_the_order_of_nodes_or_edges() {
    for_every_network(&[], |workspace, _, config| {
        let [model, other] = [false, true].map(|reversed| Untrained::new(workspace, communities(reversed), config));
        let (model, name, pass) = (model?, &config.model.name, || Pass::inference(&Device::Cpu));
        assert!(are_close(&model.step(pass())?, &other?.step(pass())?), "{name}");
        let pass = || Pass::training(&Device::Cpu, 0.1, 3);
        assert!(are_close(&model.step(pass())?, &model.step(pass().composed())?), "{name}");
        Ok(())
    });
}

#[test]
fn learns_every_weight() {
    for_every_network(&[], |workspace, dataset, config| {
        let model = Untrained::new(workspace, dataset.graph.clone(), config)?;
        let (network, view, device, named) = (&model.network, model.view(), &Device::Cpu, model.weights.named());
        let before = named.iter().map(|(_, weight)| weight.to_vec()).collect::<Result<Vec<_>, _>>()?;
        network.encoder.prepare(view, 0, device)?;
        let (nodes, adam) = (&Vec::from_iter(0..NODES), &mut Adam::new(&model.weights, 0.0)?);
        let goal = &Goal::Classes(nodes.iter().map(|&node| node as usize % 2).collect());
        let mut step =
            StaticStep { network, view, nodes, goal, adam, device, learning_rate: 0.01, dropout: 0.0, seed: 0 };
        let losses = (0..20).map(|_| network.encoder.learn(&mut step)).collect::<Result<Vec<_>, _>>()?;
        assert!(losses[19] < losses[0], "{}: {losses:?}", config.model.name);
        for ((name, weight), before) in named.iter().zip(before) {
            // The graph does not have every degree.
            let is_exempt = name.contains(".degree.") && !name.contains(".degree.2.");
            assert!(is_exempt || weight.to_vec()? != before, "{name} has not moved");
        }
        Ok(())
    });
}

#[test]
fn methods_without_labels_bring_a_community_together() {
    for_every_network(&[], |workspace, dataset, config| {
        let model = Untrained::new(workspace, dataset.graph.clone(), config)?;
        if !model.weights.named().iter().any(|(name, _)| name.starts_with(&format!("{}.untrained", config.model.name)))
        {
            return Ok(());
        }
        model.network.encoder.prepare(model.view(), 0, &Device::Cpu)?;
        let (name, rows) = (&config.model.name, model.step(Pass::inference(&Device::Cpu))?.remove(0));
        let row = |node: NodeId| &rows[node as usize * 24..][..24];
        let pairs = || (0..NODES - 1).flat_map(|a| (0..a).map(move |b| (a, b)));
        if ["sdne", "additive"].contains(&&**name) {
            let mut twins = pairs().filter(|&(a, b)| model.links.partners(a).eq(model.links.partners(b))).peekable();
            assert!(twins.peek().is_some() && twins.all(|(a, b)| row(a) == row(b)), "{name}");
        }
        let closeness = |side| {
            let pairs = pairs().filter(|(a, b)| (a + b) % 2 == side);
            pairs.flat_map(|(a, b)| row(a).iter().zip(row(b)).map(|(x, y)| x * y)).sum::<f32>()
        };
        assert!(name == "role2vec" || closeness(0) > closeness(1), "{name}");
        Ok(())
    });
}
