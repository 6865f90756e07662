//! A static encoder with the head for its task.

use cross_graph::{NodeId, mix};
use cross_nn::{
    Adam, Device, Joined, Losses, Matrix, Pass, Result, Rows, Scope,
    layers::{Linear, Mlp},
};

use super::{Output, Reading, View};

/// A model that turns the nodes of a static graph into rows.
pub trait StaticEncoder: Send + Sync {
    /// Returns a row for each of the nodes, which must be distinct.
    fn encode(&self, reading: &Reading, nodes: &[NodeId]) -> Result<Matrix>;

    /// The kind and the width of its rows.
    fn output(&self) -> Output;

    /// Learns what needs no labels, before the first step.
    fn prepare(&self, _view: View, _seed: u64, _device: &Device) -> Result<()> {
        Ok(())
    }

    /// Takes one step of training, and returns its loss.
    fn learn(&self, step: &mut StaticStep) -> Result<f64> {
        let mut losses = Losses::default();
        step.add_task(&mut losses, &self.encode(&step.reading(0), step.nodes)?, 1.0)?;
        step.descend(&losses)
    }
}

/// A static encoder with the head that its task needs.
pub struct StaticNetwork {
    /// The encoder, whose rows the head reads.
    pub encoder: Box<dyn StaticEncoder>,
    head: Head,
}

enum Head {
    Hidden(Mlp),
    Probe(Linear),
    None,
}

/// The targets of one training step.
pub enum Goal {
    /// One class for each node.
    Classes(Vec<usize>),
    /// Any number of classes for each node.
    Sets(Vec<Vec<usize>>),
    /// The sources and the destinations of pairs, as indices among the step's nodes. Edges and non-edges alternate.
    Pairs([Rows; 2]),
}

/// One step of training, which an encoder may take in its own way.
pub struct StaticStep<'a> {
    /// The network that is trained.
    pub network: &'a StaticNetwork,
    /// The graph that it reads.
    pub view: View<'a>,
    /// The distinct nodes to encode.
    pub nodes: &'a [NodeId],
    /// The targets.
    pub goal: &'a Goal,
    /// The optimiser.
    pub adam: &'a mut Adam,
    /// The device that computes.
    pub device: &'a Device,
    /// The optimiser's learning rate.
    pub learning_rate: f32,
    /// The share of values that dropout removes.
    pub dropout: f32,
    /// The seed of this step's sampling and dropout.
    pub seed: u64,
}

impl StaticNetwork {
    /// Adds the head that suits the encoder and the task. `hidden` is the width of its hidden layer, if it has one.
    pub(crate) fn new(
        encoder: Box<dyn StaticEncoder>,
        scope: &Scope,
        hidden: usize,
        classes: Option<usize>,
    ) -> Result<StaticNetwork> {
        let head = match (encoder.output(), classes) {
            (Output::Final(_), _) => Head::None,
            (Output::Frozen(width), Some(classes)) => Head::Probe(Linear::new(scope, width, classes)?),
            (Output::States(width), Some(classes)) => Head::Hidden(Mlp::new(scope, width, hidden, classes)?),
            (Output::States(width) | Output::Frozen(width), None) => {
                Head::Hidden(Mlp::new(scope, 2 * width, hidden, 1)?)
            }
        };
        Ok(StaticNetwork { encoder, head })
    }

    /// Turns the encoder's rows into logits, `[nodes, classes]`.
    pub fn classify(&self, z: &Matrix) -> Result<Matrix> {
        match &self.head {
            Head::Hidden(head) => head.forward(z),
            Head::Probe(head) => head.forward(z),
            Head::None => Ok(z.clone()),
        }
    }

    /// Returns a logit for each pair of the encoder's rows, `[pairs, 1]`.
    pub fn score(&self, z: &Matrix, [sources, destinations]: &[Rows; 2]) -> Result<Matrix> {
        let Head::Hidden(head) = &self.head else { return z.link_dots(sources, z, destinations, 1) };
        head.forward_joined(
            &Joined::default().with_rows(z, sources.iter().copied())?.with_rows(z, destinations.iter().copied())?,
        )
    }
}

impl<'a> StaticStep<'a> {
    /// Starts a training pass. Each `number` gives other dropout masks.
    pub fn reading(&self, number: u64) -> Reading<'a> {
        Reading {
            pass: Pass::training(self.device, self.dropout, mix(self.seed, number)).on_all_threads(),
            view: self.view,
            seed: self.seed,
        }
    }

    /// Adds the task's loss on the encoder's rows `z`.
    ///
    /// Links that are scored by dot products get the BPR ranking loss, and everything else a cross-entropy.
    pub fn add_task(&self, losses: &mut Losses, z: &Matrix, weight: f32) -> Result<()> {
        match (self.goal, &self.network.head) {
            (Goal::Classes(classes), _) => losses.cross_entropy(&self.network.classify(z)?, classes, weight),
            (Goal::Sets(sets), _) => {
                losses.binary(&self.network.classify(z)?, |row, class| sets[row].contains(&class), weight)
            }
            (Goal::Pairs(pairs), Head::None) => {
                let logits = self.network.score(z, pairs)?;
                let side = |first| logits.gather((first..logits.rows() as u32).step_by(2));
                losses.binary(&side(0)?.subtract(&side(1)?)?, |_, _| true, weight)
            }
            (Goal::Pairs(pairs), _) => losses.binary(&self.network.score(z, pairs)?, |row, _| row % 2 == 0, weight),
        }
    }

    /// Moves the weights that the losses reach, and returns their total.
    pub fn descend(&mut self, losses: &Losses) -> Result<f64> {
        self.adam.step(&losses.backward()?, self.learning_rate)?;
        Ok(losses.total)
    }
}
