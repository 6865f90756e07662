//! Batch normalisation (Ioffe and Szegedy, 2015).

use crate::{Init, Matrix, Result, Scope, Weight};

const MOMENTUM: f32 = 0.1;
const EPSILON: f32 = 1e-5;

/// Batch normalisation, with running statistics.
///
/// Training passes must not run side by side, since each moves those statistics. Scoring uses them alone, so there a
/// row does not depend on the others.
pub struct BatchNorm {
    gain: Weight,
    bias: Weight,
    /// The means, then the variances.
    running: Weight,
}

impl BatchNorm {
    /// Makes the layer for rows of `width` columns.
    pub fn new(scope: &Scope, width: usize) -> Result<BatchNorm> {
        let start = Init::Values([vec![0.0; width], vec![1.0; width]].concat());
        Ok(BatchNorm {
            gain: scope.weight("gain", (1, width), Init::Constant(1.0))?,
            bias: scope.weight("bias", (1, width), Init::Constant(0.0))?,
            running: scope.at("untrained").weight("running", (2, width), start)?,
        })
    }

    /// Normalises each column: in training by these rows' statistics, and otherwise by the running ones.
    pub fn forward(&self, x: &Matrix) -> Result<Matrix> {
        let pass = x.pass();
        let rows = x.rows();
        let width = x.cols();
        let each_row = |row: Matrix| row.gather(vec![0; rows]);
        let normed = if pass.is_training() && rows > 1 {
            let columns = x.transpose_blocks(rows)?;
            let values = columns.to_vec()?;
            self.running.edit(|running| {
                for (index, column) in values.chunks(rows).enumerate() {
                    let mean = column.iter().sum::<f32>() / rows as f32;
                    let variance = column.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / (rows - 1) as f32;
                    running[index] += MOMENTUM * (mean - running[index]);
                    running[width + index] += MOMENTUM * (variance - running[width + index]);
                }
            })?;
            columns
                .layer_norm(&pass.filled(1.0, 1, rows)?, &pass.filled(0.0, 1, rows)?, EPSILON)?
                .transpose_blocks(width)?
        } else {
            let mut means = self.running.to_vec()?;
            let scales = means.split_off(width).iter().map(|variance| (variance + EPSILON).sqrt().recip()).collect();
            x.subtract(&each_row(pass.constant(means, 1, width)?)?)?
                .multiply(&each_row(pass.constant(scales, 1, width)?)?)?
        };
        normed.multiply(&each_row(pass.weight(&self.gain))?)?.add(&each_row(pass.weight(&self.bias))?)
    }
}
