//! Validating and testing a static model.

use anyhow::{Context, Result};
use cross_common::Progress;
use cross_data::{Dataset, Split};
use cross_engine::{PreparedStaticGraph, Run, StaticScorer};
use cross_eval::{Breakdown, ByDegree, ClassMetrics, LabelSet, LabelledNode, Outcome, Protocol, Role, rank, sample};
use cross_graph::{NodeId, Random, Roles, StaticGraph};

use crate::{
    evaluate::{Results, TaskResults},
    fit::Epoch,
};

/// Draws for one negative, after which its node is taken to have no non-edge.
const MAX_DRAWS: usize = 100;

/// A run on a dataset, under a protocol.
pub(super) struct StaticEvaluator<'a> {
    pub run: &'a Run,
    pub dataset: &'a Dataset,
    pub static_graph: &'a PreparedStaticGraph,
    pub protocol: &'a Protocol,
}

/// Draws non-edges. Where no node is at both ends of the edges, they keep to the destinations.
pub(super) struct NonEdges {
    pub links: StaticGraph,
    pool: Vec<NodeId>,
}

impl NonEdges {
    /// It knows the edges up to the role `last`.
    pub fn new(static_graph: &PreparedStaticGraph, last: Role) -> NonEdges {
        let links = static_graph.links(last);
        let events = static_graph.prepared.graph.events();
        let roles = Roles::of(events.iter().filter(|event| static_graph.roles.of(event) <= last));
        NonEdges { pool: links.nodes().filter(|&node| !roles.is_bipartite() || roles.ends(node)[1]).collect(), links }
    }

    pub fn draw(&self, source: NodeId, random: &mut Random) -> Option<NodeId> {
        (0..MAX_DRAWS).map(|_| *random.pick(&self.pool)).find(|&node| node != source && !self.links.joins(source, node))
    }
}

impl StaticEvaluator<'_> {
    fn scorer(&self) -> StaticScorer<'_> {
        StaticScorer { run: self.run, dataset: self.dataset, static_graph: self.static_graph }
    }

    fn results<T>(&self, test: T) -> Results<T> {
        Results::new(self.run, self.protocol, Split::default(), self.dataset, &self.static_graph.prepared, test)
    }

    fn some<T>(&self, all: Vec<T>, role: Role) -> Vec<T> {
        let max = if role == Role::Test { self.protocol.test_queries } else { Some(self.protocol.validation_queries) };
        let mut chosen = sample(0..all.len(), max.unwrap_or(usize::MAX), &mut Random::new(0)).into_iter().peekable();
        all.into_iter()
            .enumerate()
            .filter(|(index, _)| chosen.next_if_eq(index).is_some())
            .map(|(_, one)| one)
            .collect()
    }

    pub fn link_set(&self, role: Role) -> LinkEvalSet {
        let (graph, non_edges) = (&self.static_graph.prepared.graph, NonEdges::new(self.static_graph, role));
        let with_negatives = |[source, destination]: [NodeId; 2]| {
            let mut random =
                Random::named(Random::named(0, graph.nodes().name(source)).bits(), graph.nodes().name(destination));
            let negatives = (0..self.protocol.negatives).map_while(|_| non_edges.draw(source, &mut random));
            [destination].into_iter().chain(negatives).map(|other| [source, other]).collect::<Vec<_>>()
        };
        let queries = self
            .some(self.static_graph.roles.pairs(graph, role), role)
            .into_iter()
            .map(with_negatives)
            .filter(|pairs| pairs.len() > 1);
        LinkEvalSet {
            queries: queries.collect(),
            links: self.static_graph.links(if role == Role::Test { Role::Validation } else { Role::Supervision }),
        }
    }

    pub fn node_set(&self, known: &LabelSet, role: Role) -> Result<NodeEvalSet> {
        Ok(NodeEvalSet {
            nodes: self.some(LabelledNode::all(self.dataset, self.protocol, known, role)?, role),
            links: self.static_graph.links(Role::Test),
        })
    }

    pub fn test(&self, epochs: Vec<Epoch>, progress: &dyn Progress) -> Result<TaskResults> {
        let Some(known) = &self.run.metadata.classes else {
            let (test, outcomes) = self.link_set(Role::Test).evaluate(self, progress)?;
            let negatives = Some(format!("{} random", self.protocol.negatives));
            return Ok(TaskResults::Links(Results { negatives, outcomes, epochs, ..self.results(test) }.into()));
        };
        let eval_set = self.node_set(known, Role::Test)?;
        let test = eval_set.evaluate(self, known, progress)?;
        let baselines =
            [("commonest class".to_owned(), eval_set.measure(known, &vec![known.prior(); eval_set.nodes.len()]))]
                .into();
        Ok(TaskResults::Classes(Results { baselines, epochs, ..self.results(test) }.into()))
    }
}

/// Held-out edges, each followed by its non-edges, with the edges that carry messages meanwhile.
pub(super) struct LinkEvalSet {
    queries: Vec<Vec<[NodeId; 2]>>,
    links: StaticGraph,
}

impl LinkEvalSet {
    pub fn evaluate(&self, evaluator: &StaticEvaluator, progress: &dyn Progress) -> Result<(Breakdown, Vec<Outcome>)> {
        let mut logits = evaluator.scorer().logits(&self.links, &self.queries.concat(), progress)?.into_iter();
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
                new: pairs[0].map(|node| self.links.edges(node).is_empty()),
            }
        };
        let outcomes: Vec<_> = self.queries.iter().map(outcome).collect();
        let breakdown = Breakdown::of(&outcomes, 0)
            .context("the split leaves no edge with a non-edge to compare it with: the graph needs more")?;
        Ok((Breakdown { new_pairs: None, ..breakdown }, outcomes))
    }
}

pub(super) struct NodeEvalSet {
    nodes: Vec<LabelledNode>,
    links: StaticGraph,
}

impl NodeEvalSet {
    pub fn evaluate(
        &self,
        evaluator: &StaticEvaluator,
        known: &LabelSet,
        progress: &dyn Progress,
    ) -> Result<ByDegree<ClassMetrics>> {
        let nodes: Vec<_> = self.nodes.iter().map(|own| own.node).collect();
        Ok(self.measure(known, &evaluator.scorer().class_scores(&self.links, known, &nodes, progress)?))
    }

    fn measure(&self, known: &LabelSet, scores: &[Vec<f32>]) -> ByDegree<ClassMetrics> {
        ByDegree::of(&self.nodes.iter().map(|own| self.links.is_tail(own.node)).collect::<Vec<_>>(), |indices| {
            let (truths, scores): (Vec<_>, Vec<_>) =
                indices.iter().map(|&index| (self.nodes[index].classes.clone(), scores[index].clone())).unzip();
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
