//! Attention along the links of a graph, one number a link and head, without a row of values for each link.

use std::{ops::Range, rc::Rc};

use candle_core::{Result, Tensor};

use super::{Kernel, Sums, attention::through_softmax, sum_terms};
use crate::{
    Bands, Matrix,
    bands::row_in,
    matmul::View,
    simd::{add_scaled, dot, softmax},
};

/// The row that each link reads or writes.
pub type Rows = Rc<[u32]>;

fn select(x: &Tensor, rows: &[u32]) -> Result<Tensor> {
    super::select(x, rows.iter().copied())
}

fn sum_into(x: &Tensor, rows: &[u32], count: usize) -> Result<Tensor> {
    sum_terms(x, count, rows.iter().zip(0..).map(|(&to, from)| (to, from, 1.0)).collect())
}

/// `sums[to] += weights · table[from]`, head by head.
fn spread(bands: Bands, sums: &mut [f32], to: &[u32], weights: View, table: View, from: &[u32]) {
    let width = table.cols / weights.cols;
    bands.fill(sums, table.cols, |first, band| {
        wide! {
            for (link, (&to, &from)) in to.iter().zip(from).enumerate() {
                let Some(sum) = row_in(band, first, to, table.cols) else { continue };
                for (head, &weight) in weights.row(link).iter().enumerate() {
                    add_scaled(&mut sum[head * width..], weight, &table.row(from as usize)[head * width..][..width]);
                }
            }
        }
    });
}

/// `sums[link] += a[row] · b[row]`, head by head.
fn dots(bands: Bands, sums: &mut [f32], heads: usize, (a, a_rows): (View, &[u32]), (b, b_rows): (View, &[u32])) {
    let width = a.cols / heads;
    bands.fill(sums, heads, |first, band| {
        wide! {
            for (sums, (&left, &right)) in band.chunks_exact_mut(heads).zip(a_rows[first..].iter().zip(&b_rows[first..])) {
                for (head, sum) in sums.iter_mut().enumerate() {
                    *sum += dot(&a.row(left as usize)[head * width..][..width], &b.row(right as usize)[head * width..][..width]);
                }
            }
        }
    });
}

struct Dots([Rows; 2], usize, Bands);

impl Kernel for Dots {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        (select(&inputs[0], &self.0[0])? * select(&inputs[1], &self.0[1])?)?
            .reshape((self.0[0].len(), self.1, ()))?
            .sum(2)
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        out.resize(self.0[0].len() * self.1, 0.0);
        dots(self.2, out, self.1, (inputs[0], &self.0[0]), (inputs[1], &self.0[1]));
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        for (side, sum) in sums.iter_mut().enumerate() {
            sum.iter_mut()
                .for_each(|sum| spread(self.2, sum, &self.0[side], gradient, inputs[1 - side], &self.0[1 - side]));
        }
    }
}

/// The inputs are the table and the weights.
struct Carry {
    from: Rows,
    to: Rows,
    rows: usize,
    bands: Bands,
}

impl Kernel for Carry {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        let values = select(&inputs[0], &self.from)?.reshape((self.from.len(), inputs[1].dim(1)?, ()))?;
        sum_into(&values.broadcast_mul(&inputs[1].unsqueeze(2)?)?.flatten_from(1)?, &self.to, self.rows)
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        out.resize(self.rows * inputs[0].cols, 0.0);
        spread(self.bands, out, &self.to, inputs[1], inputs[0], &self.from);
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        sums[0].iter_mut().for_each(|sum| spread(self.bands, sum, &self.from, inputs[1], gradient, &self.to));
        sums[1]
            .iter_mut()
            .for_each(|sum| dots(self.bands, sum, inputs[1].cols, (gradient, &self.to), (inputs[0], &self.from)));
    }
}

struct Softmax {
    sets: Vec<Range<usize>>,
    weights: Vec<f32>,
}

impl Softmax {
    /// The positions of each set's numbers for each head.
    fn columns(&self, heads: usize) -> impl Iterator<Item = impl Iterator<Item = usize> + Clone> {
        let sets = self.sets.iter().filter(|set| !set.is_empty());
        sets.flat_map(move |set| (0..heads).map(move |head| set.clone().map(move |link| link * heads + head)))
    }
}

impl Kernel for Softmax {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        let x = &inputs[0];
        let values = crate::kernel::values_of(&inputs[0])?;
        let mut tops = values.clone();
        for positions in self.columns(x.dim(1)?) {
            let top = positions.clone().map(|position| values[position]).fold(f32::MIN, f32::max);
            positions.for_each(|position| tops[position] = top);
        }
        let weights = (x - Tensor::from_vec(tops, x.shape(), x.device())?)?.exp()?;
        let owners: Vec<u32> =
            self.sets.iter().zip(0..).flat_map(|(set, owner)| set.clone().map(move |_| owner)).collect();
        &weights / select(&sum_into(&weights, &owners, self.sets.len())?, &owners)?
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        let mut own = Vec::new();
        out.resize(inputs[0].data.len(), 0.0);
        for positions in self.columns(inputs[0].cols) {
            own.splice(.., positions.clone().map(|position| inputs[0].data[position]));
            wide! { softmax(&mut own) }
            positions.zip(&own).for_each(|(position, &weight)| out[position] = weight);
        }
        self.weights.clone_from(out);
    }

    fn backward(&self, _: &[View], gradient: View, sums: &mut Sums) {
        let Some(sum) = &mut sums[0] else { return };
        let mut grads = Vec::new();
        let mut weights = Vec::new();
        for positions in self.columns(gradient.cols) {
            grads.splice(.., positions.clone().map(|position| gradient.data[position]));
            weights.splice(.., positions.clone().map(|position| self.weights[position]));
            through_softmax(&mut grads, &weights, 1.0);
            positions.zip(&grads).for_each(|(position, grad)| sum[position] += grad);
        }
    }
}

impl Matrix {
    /// The dot product of two rows for each link, head by head, as `[links, heads]`.
    ///
    /// Link `i` joins row `rows[i]` of `self` to row `other_rows[i]` of `other`.
    pub fn link_dots(&self, rows: &Rows, other: &Matrix, other_rows: &Rows, heads: usize) -> Result<Matrix> {
        require!(self.cols() == other.cols() && self.cols().is_multiple_of(heads) && rows.len() == other_rows.len());
        Matrix::apply(
            Dots([rows.clone(), other_rows.clone()], heads, self.pass().bands()),
            &[self, other],
            (rows.len(), heads),
        )
    }

    /// Sums weighted rows along links, giving `count` rows.
    ///
    /// Link `i` adds row `from[i]` of `self` to row `to[i]`, with each head's columns times its entry in `weights`,
    /// `[links, heads]`.
    pub fn carry(&self, from: &Rows, weights: &Matrix, to: &Rows, count: usize) -> Result<Matrix> {
        require!(self.cols().is_multiple_of(weights.cols()) && from.len() == to.len() && from.len() == weights.rows());
        if from.is_empty() {
            return self.pass().filled(0.0, count, self.cols());
        }
        Matrix::apply(
            Carry { from: from.clone(), to: to.clone(), rows: count, bands: self.pass().bands() },
            &[self, weights],
            (count, self.cols()),
        )
    }

    /// A softmax down each column within each set of rows. The sets lie end to end.
    pub fn softmax_within(&self, sets: &[Range<usize>]) -> Result<Matrix> {
        require!(sets.iter().map(Range::len).sum::<usize>() == self.rows());
        Matrix::apply(Softmax { sets: sets.to_vec(), weights: Vec::new() }, &[self], (self.rows(), self.cols()))
    }
}
