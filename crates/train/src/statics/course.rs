//! Training a static model on mini-batches of edges or of labelled nodes.

use anyhow::Result;
use cross_common::{Progress, Silent};
use cross_graph::{NodeId, Random, StaticGraph, mix};
use cross_models::statics::{Goal, StaticNetwork, StaticStep};
use cross_nn::Adam;

use super::{
    distinct,
    exam::{LinkExam, NodeExam, NonEdges, Sitting},
    split::{Labelled, Role},
};
use crate::{
    Known, SplitBy,
    fit::{Course, Stage, Validation},
};

pub(super) struct StaticCourse<'a> {
    sitting: &'a Sitting<'a>,
    network: &'a StaticNetwork,
    messages: StaticGraph,
    material: Material<'a>,
}

enum Material<'a> {
    Links(Vec<[NodeId; 2]>, NonEdges, LinkExam),
    Nodes(Vec<Labelled>, &'a Known, NodeExam),
}

impl<'a> StaticCourse<'a> {
    /// Also has the encoder learn what needs no labels.
    pub fn new(sitting: &'a Sitting, network: &'a StaticNetwork, progress: &dyn Progress) -> Result<StaticCourse<'a>> {
        let Sitting { run, dataset, field, protocol } = sitting;
        let material = match &run.learned.classes {
            Some(known) => Material::Nodes(
                Labelled::all(dataset, protocol, known, Role::Message)?,
                known,
                sitting.node_exam(known, Role::Validation)?,
            ),
            None => {
                let pairs = field.roles.pairs(
                    &field.scene.graph,
                    if protocol.supervision > 0.0 { Role::Supervision } else { Role::Message },
                );
                anyhow::ensure!(!pairs.is_empty(), "{} has too few edges to split", dataset.name);
                Material::Links(pairs, NonEdges::new(field, Role::Supervision), sitting.link_exam(Role::Validation))
            }
        };
        let messages = field.links(Role::Message);
        progress.start("Preparing", 0);
        network.encoder.prepare(field.view(&messages), run.config.train.seed, run.weights.device())?;
        Ok(StaticCourse { sitting, network, messages, material })
    }

    fn examples(&self) -> usize {
        match &self.material {
            Material::Links(pairs, ..) => pairs.len(),
            Material::Nodes(nodes, ..) => nodes.len(),
        }
    }

    fn per_pass(&self) -> usize {
        self.examples().min(self.sitting.run.config.train.events_per_epoch)
    }

    fn goal(&self, batch: &[usize], random: &mut Random) -> (Vec<NodeId>, Goal) {
        match &self.material {
            Material::Links(pairs, non_edges, _) => {
                let with_negative = |[source, destination]: [NodeId; 2]| {
                    Some([source, destination, source, non_edges.draw(source, random)?])
                };
                let ends: Vec<_> =
                    batch.iter().map(|&place| pairs[place]).filter_map(with_negative).flatten().collect();
                let (nodes, places) = distinct(ends.iter().copied());
                (nodes, Goal::Pairs([0, 1].map(|side| places.iter().copied().skip(side).step_by(2).collect())))
            }
            Material::Nodes(nodes, known, _) => {
                let (nodes, sets): (_, Vec<_>) =
                    batch.iter().map(|&place| (nodes[place].node, nodes[place].classes.clone())).unzip();
                (nodes, if known.several { Goal::Sets(sets) } else { Goal::Classes(sets.concat()) })
            }
        }
    }
}

impl Course for StaticCourse<'_> {
    fn stages(&self) -> Vec<Stage> {
        let settings = &self.sitting.run.config.train;
        let events = self.per_pass() * settings.passes;
        vec![Stage { name: "model", most_epochs: settings.most_epochs(events, 1), events }]
    }

    fn epoch(&self, adam: &mut Adam, _: usize, epoch: usize, progress: &dyn Progress) -> Result<f64> {
        let (Sitting { run, field, .. }, settings) = (self.sitting, &self.sitting.run.config.train);
        let (mut random, mut order, mut total) =
            (Random::new(mix(settings.seed, epoch as u64)), Vec::from_iter(0..self.examples()), 0.0);
        for _ in 0..settings.passes {
            random.shuffle(&mut order);
            for batch in order[..self.per_pass()].chunks(settings.batch) {
                let (nodes, goal) = &self.goal(batch, &mut random);
                let mut step = StaticStep {
                    network: self.network,
                    view: field.view(&self.messages),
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
        Ok(total / (self.per_pass() * settings.passes) as f64)
    }

    fn validate(&self, _: usize) -> Result<Validation> {
        Ok(match &self.material {
            Material::Links(.., exam) => {
                let metrics = exam.take(self.sitting, &Silent)?.0.all;
                if self.sitting.protocol.split == SplitBy::Tail { ("MRR", metrics.mrr) } else { ("AUC", metrics.auc) }
            }
            Material::Nodes(_, known, exam) => {
                let metrics = exam.take(self.sitting, known, &Silent)?.all;
                metrics.auc.filter(|_| known.several).map_or(("accuracy", metrics.accuracy), |auc| ("AUC", auc))
            }
        })
    }
}
