//! A static encoder with the head for its task.

use cross_graph::{NodeId, mix};
use cross_nn::{
    Adam, Device, Joined, Losses, Matrix, Pass, Result, Rows, Scope,
    layers::{Linear, Mlp},
};

use super::{Output, Reading, View};

pub trait StaticEncoder: Send + Sync {
    /// A row for each of the nodes, which are distinct.
    fn encode(&self, reading: &Reading, nodes: &[NodeId]) -> Result<Matrix>;

    fn output(&self) -> Output;

    /// Learns what needs no labels, before the first step.
    fn prepare(&self, _view: View, _seed: u64, _device: &Device) -> Result<()> {
        Ok(())
    }

    /// Returns the loss.
    fn learn(&self, step: &mut StaticStep) -> Result<f64> {
        let mut losses = Losses::default();
        step.add_task(&mut losses, &self.encode(&step.reading(0), step.nodes)?, 1.0)?;
        step.descend(&losses)
    }
}

pub struct StaticNetwork {
    pub encoder: Box<dyn StaticEncoder>,
    head: Head,
}

enum Head {
    Hidden(Mlp),
    Probe(Linear),
    None,
}

/// What a step's nodes should give.
pub enum Goal {
    Classes(Vec<usize>),
    /// Any number of classes each.
    Sets(Vec<Vec<usize>>),
    /// The places of the two ends of pairs: an edge and a non-edge in turn.
    Pairs([Rows; 2]),
}

/// One step of training, which an encoder may take in its own way.
pub struct StaticStep<'a> {
    pub network: &'a StaticNetwork,
    pub view: View<'a>,
    pub nodes: &'a [NodeId],
    pub goal: &'a Goal,
    pub adam: &'a mut Adam,
    pub device: &'a Device,
    pub learning_rate: f32,
    pub dropout: f32,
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

    /// A logit for each class, from the encoder's rows.
    pub fn classify(&self, z: &Matrix) -> Result<Matrix> {
        match &self.head {
            Head::Hidden(head) => head.forward(z),
            Head::Probe(head) => head.forward(z),
            Head::None => Ok(z.clone()),
        }
    }

    /// One column: a logit for each pair of the encoder's rows.
    pub fn score(&self, z: &Matrix, [sources, destinations]: &[Rows; 2]) -> Result<Matrix> {
        let Head::Hidden(head) = &self.head else { return z.link_dots(sources, z, destinations, 1) };
        head.forward_joined(
            &Joined::default().with_rows(z, sources.iter().copied())?.with_rows(z, destinations.iter().copied())?,
        )
    }
}

impl<'a> StaticStep<'a> {
    /// A new pass; each `number` has its own dropout.
    pub fn reading(&self, number: u64) -> Reading<'a> {
        Reading {
            pass: Pass::training(self.device, self.dropout, mix(self.seed, number)).on_all_threads(),
            view: self.view,
            seed: self.seed,
        }
    }

    /// Dot products are ranked against each other (BPR), and a head's logits are classified.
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
