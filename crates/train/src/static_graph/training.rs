//! Training a static model on mini-batches of edges or of labelled nodes.

use anyhow::Result;
use cross_common::{Progress, Silent};
use cross_engine::distinct_nodes;
use cross_eval::{LabelSet, LabelledNode, Role, SplitBy};
use cross_graph::{NodeId, Random, StaticGraph, mix};
use cross_models::statics::{Goal, StaticNetwork, StaticStep};
use cross_nn::Adam;

use super::evaluator::{LinkEvalSet, NodeEvalSet, NonEdges, StaticEvaluator};
use crate::fit::{Stage, Trainable, Validation};

pub(super) struct StaticTraining<'a> {
    evaluator: &'a StaticEvaluator<'a>,
    network: &'a StaticNetwork,
    messages: StaticGraph,
    examples: Examples<'a>,
}

enum Examples<'a> {
    Links(Vec<[NodeId; 2]>, NonEdges, LinkEvalSet),
    Nodes(Vec<LabelledNode>, &'a LabelSet, NodeEvalSet),
}

impl<'a> StaticTraining<'a> {
    /// Also has the encoder learn what needs no labels.
    pub fn new(
        evaluator: &'a StaticEvaluator,
        network: &'a StaticNetwork,
        progress: &dyn Progress,
    ) -> Result<StaticTraining<'a>> {
        let StaticEvaluator { run, dataset, static_graph, protocol } = evaluator;
        let examples = match &run.metadata.classes {
            Some(known) => Examples::Nodes(
                LabelledNode::all(dataset, protocol, known, Role::Message)?,
                known,
                evaluator.node_set(known, Role::Validation)?,
            ),
            None => {
                let pairs = static_graph.roles.pairs(
                    &static_graph.prepared.graph,
                    if protocol.supervision > 0.0 { Role::Supervision } else { Role::Message },
                );
                anyhow::ensure!(!pairs.is_empty(), "{} has too few edges to split", dataset.name);
                Examples::Links(
                    pairs,
                    NonEdges::new(static_graph, Role::Supervision),
                    evaluator.link_set(Role::Validation),
                )
            }
        };
        let messages = static_graph.links(Role::Message);
        progress.start("Preparing", 0);
        network.encoder.prepare(static_graph.view(&messages), run.config.train.seed, run.weights.device())?;
        Ok(StaticTraining { evaluator, network, messages, examples })
    }

    fn examples(&self) -> usize {
        match &self.examples {
            Examples::Links(pairs, ..) => pairs.len(),
            Examples::Nodes(nodes, ..) => nodes.len(),
        }
    }

    fn per_pass(&self) -> usize {
        self.examples().min(self.evaluator.run.config.train.events_per_epoch)
    }

    fn goal(&self, batch: &[usize], random: &mut Random) -> (Vec<NodeId>, Goal) {
        match &self.examples {
            Examples::Links(pairs, non_edges, _) => {
                let with_negative = |[source, destination]: [NodeId; 2]| {
                    Some([source, destination, source, non_edges.draw(source, random)?])
                };
                let ends: Vec<_> =
                    batch.iter().map(|&index| pairs[index]).filter_map(with_negative).flatten().collect();
                let (nodes, indices) = distinct_nodes(ends.iter().copied());
                (nodes, Goal::Pairs([0, 1].map(|side| indices.iter().copied().skip(side).step_by(2).collect())))
            }
            Examples::Nodes(nodes, known, _) => {
                let (nodes, sets): (_, Vec<_>) =
                    batch.iter().map(|&index| (nodes[index].node, nodes[index].classes.clone())).unzip();
                (nodes, if known.several { Goal::Sets(sets) } else { Goal::Classes(sets.concat()) })
            }
        }
    }
}

impl Trainable for StaticTraining<'_> {
    fn stages(&self) -> Vec<Stage> {
        let settings = &self.evaluator.run.config.train;
        let events = self.per_pass() * settings.passes_over(self.per_pass());
        vec![Stage { name: "model", max_epochs: settings.max_epochs(events, 1), events }]
    }

    fn epoch(&self, adam: &mut Adam, _: usize, epoch: usize, progress: &dyn Progress) -> Result<f64> {
        let (StaticEvaluator { run, static_graph, .. }, settings) = (self.evaluator, &self.evaluator.run.config.train);
        let (mut random, mut order, mut total) =
            (Random::new(mix(settings.seed, epoch as u64)), Vec::from_iter(0..self.examples()), 0.0);
        let passes = settings.passes_over(self.per_pass());
        for _ in 0..passes {
            random.shuffle(&mut order);
            for batch in order[..self.per_pass()].chunks(settings.batch) {
                let (nodes, goal) = &self.goal(batch, &mut random);
                let mut step = StaticStep {
                    network: self.network,
                    view: static_graph.view(&self.messages),
                    nodes,
                    goal,
                    adam,
                    device: run.weights.device(),
                    learning_rate: settings.learning_rate as f32,
                    dropout: settings.dropout as f32,
                    seed: random.bits(),
                };
                if !nodes.is_empty() {
                    total += self.network.encoder.learn(&mut step)? * batch.len() as f64;
                }
                progress.advance(batch.len() as u64);
            }
        }
        Ok(total / (self.per_pass() * passes) as f64)
    }

    fn validate(&self, _: usize) -> Result<Validation> {
        Ok(match &self.examples {
            Examples::Links(.., eval_set) => {
                let metrics = eval_set.evaluate(self.evaluator, &Silent)?.0.all;
                if self.evaluator.protocol.split == SplitBy::Tail { ("MRR", metrics.mrr) } else { ("AUC", metrics.auc) }
            }
            Examples::Nodes(_, known, eval_set) => {
                let metrics = eval_set.evaluate(self.evaluator, known, &Silent)?.all;
                metrics.auc.filter(|_| known.several).map_or(("accuracy", metrics.accuracy), |auc| ("AUC", auc))
            }
        })
    }
}
