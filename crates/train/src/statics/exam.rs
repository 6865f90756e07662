//! Validating and testing a static model.

use anyhow::{Context, Result};
use cross_common::Progress;
use cross_data::Dataset;
use cross_graph::{Event, NodeId, Random, StaticGraph};
use cross_models::statics::{Reading, StaticNetwork, View};
use cross_nn::{Device, Matrix, Pass};

use super::{
    Field, distinct,
    split::{Labelled, Role},
};
use crate::{
    Breakdown, ByDegree, ClassMetrics, Epoch, Known, Measured, Outcome, Protocol, Results, Run, protocol::sample, rank,
    tasks::log_odds,
};

/// Nodes embedded in one pass, and pairs scored in one.
const NODES_AT_ONCE: usize = 8192;
const PAIRS_AT_ONCE: usize = 50_000;
/// Draws for one negative, after which its node is taken to have no non-edge.
const MOST_DRAWS: usize = 100;

/// A run on a dataset, under a protocol.
pub(super) struct Sitting<'a> {
    pub run: &'a Run,
    pub dataset: &'a Dataset,
    pub field: &'a Field,
    pub protocol: &'a Protocol,
}

/// Draws non-edges. Where no node is at both ends of the edges, they keep to the destinations.
pub(super) struct NonEdges {
    pub links: StaticGraph,
    pool: Vec<NodeId>,
}

impl NonEdges {
    /// It knows the edges up to the role `last`.
    pub fn new(field: &Field, last: Role) -> NonEdges {
        let (links, mut ends) = (field.links(last), vec![[false; 2]; field.scene.graph.nodes().len()]);
        for &Event { source, destination, .. } in
            field.scene.graph.events().iter().filter(|event| field.roles.of(event) <= last)
        {
            (ends[source as usize][0], ends[destination as usize][1]) = (true, true);
        }
        let is_bipartite = !ends.contains(&[true; 2]);
        NonEdges { pool: links.nodes().filter(|&node| !is_bipartite || ends[node as usize][1]).collect(), links }
    }

    pub fn draw(&self, source: NodeId, random: &mut Random) -> Option<NodeId> {
        (0..MOST_DRAWS)
            .map(|_| *random.pick(&self.pool))
            .find(|&node| node != source && !self.links.joins(source, node))
    }
}

/// The encoder's rows for the nodes. Each node's sample of neighbours is fixed, so its row is the same in any company.
pub(super) fn embed(
    network: &StaticNetwork,
    view: View,
    nodes: &[NodeId],
    device: &Device,
    progress: &dyn Progress,
) -> Result<Matrix> {
    let (pass, mut values) = (Pass::inference(device).on_all_threads(), Vec::new());
    progress.start("Embedding nodes", nodes.len() as u64);
    for nodes in nodes.chunks(NODES_AT_ONCE) {
        values.extend(network.encoder.encode(&Reading { pass: pass.clone(), view, seed: 0 }, nodes)?.to_vec()?);
        progress.advance(nodes.len() as u64);
    }
    anyhow::ensure!(values.iter().all(|value| value.is_finite()), crate::scorer::DIVERGED);
    let width = values.len() / nodes.len().max(1);
    Ok(pass.constant(values, nodes.len(), width)?)
}

/// A logit for each two places among the rows of `z`.
pub(super) fn score(network: &StaticNetwork, z: &Matrix, places: &[u32]) -> Result<Vec<f32>> {
    let score = |places: &[u32]| {
        network.score(z, &[0, 1].map(|side| places[side..].iter().copied().step_by(2).collect()))?.to_vec()
    };
    Ok(places.chunks(2 * PAIRS_AT_ONCE).map(score).collect::<Result<Vec<_>, _>>()?.concat())
}

impl Sitting<'_> {
    /// NaN where a language model gave no answer.
    pub fn logits(&self, links: &StaticGraph, pairs: &[[NodeId; 2]], progress: &dyn Progress) -> Result<Vec<f32>> {
        let Some(network) = self.run.static_network() else { return self.ask_about_pairs(links, pairs, progress) };
        let (nodes, places) = distinct(pairs.iter().flatten().copied());
        score(network, &embed(network, self.field.view(links), &nodes, self.run.weights.device(), progress)?, &places)
    }

    /// The log-odds of each class, for distinct nodes.
    pub fn class_scores(
        &self,
        links: &StaticGraph,
        known: &Known,
        nodes: &[NodeId],
        progress: &dyn Progress,
    ) -> Result<Vec<Vec<f32>>> {
        let Some(network) = self.run.static_network() else {
            return self.ask_about_nodes(links, known, nodes, progress);
        };
        let logits = network
            .classify(&embed(network, self.field.view(links), nodes, self.run.weights.device(), progress)?)?
            .to_vec()?;
        Ok(logits.chunks(known.names.len()).map(if known.several { <[f32]>::to_vec } else { log_odds }).collect())
    }

    fn some<T>(&self, all: Vec<T>, role: Role) -> Vec<T> {
        let most = if role == Role::Test { self.protocol.test_queries } else { Some(self.protocol.validation_queries) };
        let mut chosen = sample(0..all.len(), most.unwrap_or(usize::MAX), &mut Random::new(0)).into_iter().peekable();
        all.into_iter()
            .enumerate()
            .filter(|(place, _)| chosen.next_if_eq(place).is_some())
            .map(|(_, one)| one)
            .collect()
    }

    pub fn link_exam(&self, role: Role) -> LinkExam {
        let (graph, non_edges) = (&self.field.scene.graph, NonEdges::new(self.field, role));
        let with_negatives = |[source, destination]: [NodeId; 2]| {
            let mut random =
                Random::named(Random::named(0, graph.nodes().name(source)).bits(), graph.nodes().name(destination));
            let negatives = (0..self.protocol.negatives).map_while(|_| non_edges.draw(source, &mut random));
            [destination].into_iter().chain(negatives).map(|other| [source, other]).collect::<Vec<_>>()
        };
        let queries = self
            .some(self.field.roles.pairs(graph, role), role)
            .into_iter()
            .map(with_negatives)
            .filter(|pairs| pairs.len() > 1);
        LinkExam {
            queries: queries.collect(),
            links: self.field.links(if role == Role::Test { Role::Validation } else { Role::Supervision }),
        }
    }

    pub fn node_exam(&self, known: &Known, role: Role) -> Result<NodeExam> {
        Ok(NodeExam {
            nodes: self.some(Labelled::all(self.dataset, self.protocol, known, role)?, role),
            links: self.field.links(Role::Test),
        })
    }

    pub fn test(&self, epochs: Vec<Epoch>, progress: &dyn Progress) -> Result<Measured> {
        let Some(known) = &self.run.learned.classes else {
            let (test, outcomes) = self.link_exam(Role::Test).take(self, progress)?;
            let negatives = Some(format!("{} random", self.protocol.negatives));
            return Ok(Measured::Links(Results { negatives, outcomes, epochs, ..self.results(test) }.into()));
        };
        let exam = self.node_exam(known, Role::Test)?;
        let test = exam.take(self, known, progress)?;
        let baselines =
            [("commonest class".to_owned(), exam.measure(known, &vec![known.prior(); exam.nodes.len()]))].into();
        Ok(Measured::Classes(Results { baselines, epochs, ..self.results(test) }.into()))
    }
}

/// Held-out edges, each followed by its non-edges, with the edges that carry messages meanwhile.
pub(super) struct LinkExam {
    queries: Vec<Vec<[NodeId; 2]>>,
    links: StaticGraph,
}

impl LinkExam {
    pub fn take(&self, sitting: &Sitting, progress: &dyn Progress) -> Result<(Breakdown, Vec<Outcome>)> {
        let mut logits = sitting.logits(&self.links, &self.queries.concat(), progress)?.into_iter();
        let outcome = |pairs: &Vec<[NodeId; 2]>| {
            // No answer counts as the wrong one.
            let wrong = [-1.0].into_iter().chain(std::iter::repeat(1.0));
            let scores: Vec<f32> = logits
                .by_ref()
                .take(pairs.len())
                .zip(wrong)
                .map(|(logit, wrong)| if logit.is_nan() { wrong } else { logit })
                .collect();
            let inductive = pairs[0].iter().any(|&node| self.links.edges(node).is_empty());
            let tail = pairs[0].iter().any(|&node| self.links.is_tail(node));
            Outcome {
                rank: rank(scores[0], &scores[1..]),
                positive: scores[0],
                negative: scores[1],
                repeated: false,
                inductive,
                tail,
            }
        };
        let outcomes: Vec<_> = self.queries.iter().map(outcome).collect();
        let breakdown = Breakdown::of(&outcomes, 0)
            .context("the split leaves no edge with a non-edge to compare it with: the graph needs more")?;
        Ok((Breakdown { new_pairs: None, ..breakdown }, outcomes))
    }
}

pub(super) struct NodeExam {
    nodes: Vec<Labelled>,
    links: StaticGraph,
}

impl NodeExam {
    pub fn take(&self, sitting: &Sitting, known: &Known, progress: &dyn Progress) -> Result<ByDegree<ClassMetrics>> {
        let nodes: Vec<_> = self.nodes.iter().map(|own| own.node).collect();
        Ok(self.measure(known, &sitting.class_scores(&self.links, known, &nodes, progress)?))
    }

    fn measure(&self, known: &Known, scores: &[Vec<f32>]) -> ByDegree<ClassMetrics> {
        ByDegree::of(&self.nodes.iter().map(|own| self.links.is_tail(own.node)).collect::<Vec<_>>(), |places| {
            let (truths, scores): (Vec<_>, Vec<_>) =
                places.iter().map(|&place| (self.nodes[place].classes.clone(), scores[place].clone())).unzip();
            match known.several {
                true => ClassMetrics::of_sets(&truths, &scores),
                false => ClassMetrics::of(
                    &truths.iter().map(|classes| classes[0]).collect::<Vec<_>>(),
                    &scores,
                    known.commonest(),
                ),
            }
        })
    }
}
