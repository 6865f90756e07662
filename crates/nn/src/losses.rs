//! Losses of one row, and sums of them over the values of a pass.

use candle_core::{Result, bail};

use crate::{Gradients, Matrix, simd::dot};

/// Returns the cross-entropy of a softmax over `logits`, and replaces them by its gradient.
///
/// A softmax ignores a shift of all its logits. `z_loss` weighs a penalty that pins the shift: the square of the
/// logarithm of the mean of e^logit.
///
/// ```
/// let mut logits = [0.0, 0.0];
/// assert_eq!(cross_nn::softmax_cross_entropy(&mut logits, 0, 0.0), 2f32.ln());
/// assert_eq!(logits, [-0.5, 0.5]);
/// ```
pub fn softmax_cross_entropy(logits: &mut [f32], class: usize, z_loss: f32) -> f32 {
    let top = logits.iter().copied().fold(f32::MIN, f32::max);
    let log_total = top + logits.iter().map(|logit| (logit - top).exp()).sum::<f32>().ln();
    let shift = log_total - (logits.len() as f32).ln();
    let loss = log_total - logits[class] + z_loss * shift * shift;
    for logit in logits.iter_mut() {
        *logit = (*logit - log_total).exp() * (1.0 + 2.0 * z_loss * shift);
    }
    logits[class] -= 1.0;
    loss
}

/// Returns the binary cross-entropy summed over `logits`, and replaces them by its gradient.
///
/// `is_positive` gives the truth for the logit at an index.
///
/// ```
/// let mut logits = [0.0, 0.0];
/// assert_eq!(cross_nn::binary_cross_entropy(&mut logits, |index| index == 0), 2.0 * 2f32.ln());
/// assert_eq!(logits, [-0.5, 0.5]);
/// ```
pub fn binary_cross_entropy(logits: &mut [f32], is_positive: impl Fn(usize) -> bool) -> f32 {
    let mut loss = 0.0;
    for (index, logit) in logits.iter_mut().enumerate() {
        let sign = if is_positive(index) { -1.0 } else { 1.0 };
        let error = sign * *logit;
        loss += error.max(0.0) + (-error.abs()).exp().ln_1p();
        *logit = sign / (1.0 + (-error).exp());
    }
    loss
}

/// A sum of losses. Each term is a mean over rows, times its weight.
#[derive(Default)]
pub struct Losses {
    /// Values, and the loss's gradient in them.
    terms: Vec<(Matrix, Vec<f32>)>,
    /// The value of the sum.
    pub total: f64,
}

impl Losses {
    /// Adds a loss of your own.
    ///
    /// `of_row` is given a row's index and values. It replaces the values by the gradient of the row's loss, and
    /// returns that loss.
    pub fn add(
        &mut self,
        values: &Matrix,
        weight: f32,
        mut of_row: impl FnMut(usize, &mut [f32]) -> f32,
    ) -> Result<()> {
        let mut grads = values.to_vec()?;
        let share = weight / values.rows() as f32;
        for (index, row) in grads.chunks_mut(values.cols()).enumerate() {
            self.total += f64::from(share * of_row(index, row));
            row.iter_mut().for_each(|grad| *grad *= share);
        }
        self.terms.push((values.clone(), grads));
        Ok(())
    }

    /// Adds [`softmax_cross_entropy`], given each row's true class.
    pub fn cross_entropy(&mut self, logits: &Matrix, classes: &[usize], weight: f32) -> Result<()> {
        self.add(logits, weight, |index, row| softmax_cross_entropy(row, classes[index], 0.0))
    }

    /// Adds [`binary_cross_entropy`]. `truth` is given a row and a column.
    pub fn binary(&mut self, logits: &Matrix, truth: impl Fn(usize, usize) -> bool, weight: f32) -> Result<()> {
        self.add(logits, weight, |index, row| binary_cross_entropy(row, |column| truth(index, column)))
    }

    /// Adds the rows' squared norms.
    pub fn squares(&mut self, values: &Matrix, weight: f32) -> Result<()> {
        self.add(values, weight, |_, row| {
            let squared = dot(row, row);
            row.iter_mut().for_each(|value| *value *= 2.0);
            squared
        })
    }

    /// Adds the rows' norms.
    pub fn lengths(&mut self, values: &Matrix, weight: f32) -> Result<()> {
        self.add(values, weight, |_, row| {
            let length = (dot(row, row) + 1e-12).sqrt();
            row.iter_mut().for_each(|value| *value /= length);
            length
        })
    }

    /// Runs the backward pass of the sum. It is an error if the sum is not finite.
    pub fn backward(&self) -> Result<Gradients> {
        if !self.total.is_finite() {
            bail!("the loss is no longer a number: lower train.learning_rate");
        }
        crate::backward::backward(&self.terms.iter().map(|(values, grads)| (values, &grads[..])).collect::<Vec<_>>())
    }
}
