//! The head that predicts a class from a model's vector of a pair, or of one of its ends.

use cross_nn::{Activation, Matrix, Result, Weights, layers::Linear};

/// The hidden widths of DyGLib's node classifier.
const NODE_WIDTHS: [usize; 2] = [80, 10];

/// The part of an event that a label describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The event's source.
    Source,
    /// The event's destination.
    Destination,
    /// The event itself.
    Pair,
}

/// A network with two hidden layers that turns a model's vectors into class logits.
pub struct Classifier {
    hidden: [Linear; 2],
    output: Linear,
}

impl Classifier {
    /// Makes the classifier, and adds its parameters to `weights`.
    ///
    /// `inputs` is the model's [`Model::width_of`](crate::Model::width_of) the part. `width` is the hidden width for a
    /// pair; for a node the widths are DyGLib's.
    pub fn new(weights: &Weights, part: Part, inputs: usize, width: usize, classes: usize) -> Result<Classifier> {
        let scope = weights.scope("classifier");
        let [first, second] = if part == Part::Pair { [width; 2] } else { NODE_WIDTHS };
        Ok(Classifier {
            hidden: [Linear::new(&scope.at(0), inputs, first)?, Linear::new(&scope.at(1), first, second)?],
            output: Linear::new(&scope.at("output"), second, classes)?,
        })
    }

    /// Maps `[rows, inputs]` to logits, `[rows, classes]`.
    pub fn forward(&self, rows: &Matrix) -> Result<Matrix> {
        let layer = |rows: Matrix, layer: &Linear| layer.forward(&rows)?.activate_and_drop(Activation::Relu);
        self.output.forward(&self.hidden.iter().try_fold(rows.clone(), layer)?)
    }
}
