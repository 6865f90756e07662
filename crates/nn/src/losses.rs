//! A sum of losses over the values of one pass.

use candle_core::{Result, bail};

use crate::{Gradients, Matrix, simd::dot};

/// Each term is a mean over rows, times its weight.
#[derive(Default)]
pub struct Losses {
    /// Values, and the loss's gradient in them.
    terms: Vec<(Matrix, Vec<f32>)>,
    pub total: f64,
}

impl Losses {
    /// `of_row` gets a row's place and values, turns those into the gradient of its loss, and returns that loss.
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

    pub fn cross_entropy(&mut self, logits: &Matrix, classes: &[usize], weight: f32) -> Result<()> {
        self.add(logits, weight, |index, row| {
            let top = row.iter().copied().fold(f32::MIN, f32::max);
            let log_total = top + row.iter().map(|logit| (logit - top).exp()).sum::<f32>().ln();
            let loss = log_total - row[classes[index]];
            row.iter_mut()
                .enumerate()
                .for_each(|(class, logit)| *logit = (*logit - log_total).exp() - f32::from(class == classes[index]));
            loss
        })
    }

    /// Binary cross-entropy, summed along a row. `truth` gets a row and a column.
    pub fn binary(&mut self, logits: &Matrix, truth: impl Fn(usize, usize) -> bool, weight: f32) -> Result<()> {
        self.add(logits, weight, |index, row| {
            let of_cell = |(column, logit): (usize, &mut f32)| {
                let sign = if truth(index, column) { -1.0 } else { 1.0 };
                let x = sign * std::mem::replace(logit, sign / (1.0 + (-sign * *logit).exp()));
                x.max(0.0) + (-x.abs()).exp().ln_1p()
            };
            row.iter_mut().enumerate().map(of_cell).sum()
        })
    }

    /// The rows' squared lengths.
    pub fn squares(&mut self, values: &Matrix, weight: f32) -> Result<()> {
        self.add(values, weight, |_, row| {
            let squared = dot(row, row);
            row.iter_mut().for_each(|value| *value *= 2.0);
            squared
        })
    }

    pub fn lengths(&mut self, values: &Matrix, weight: f32) -> Result<()> {
        self.add(values, weight, |_, row| {
            let length = (dot(row, row) + 1e-12).sqrt();
            row.iter_mut().for_each(|value| *value /= length);
            length
        })
    }

    pub fn backward(&self) -> Result<Gradients> {
        if !self.total.is_finite() {
            bail!("the loss is no longer a number: lower train.learning_rate");
        }
        crate::backward::backward(&self.terms.iter().map(|(values, grads)| (values, &grads[..])).collect::<Vec<_>>())
    }
}
