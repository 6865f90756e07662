//! Rows made from other rows: gathers, sums and means.

use std::{ops::Range, rc::Rc};

use candle_core::{Result, Tensor};

use super::{Kernel, Sums, select, sum_terms};
use crate::{Bands, Matrix, bands::row_in, kernel::Term, matmul::View, simd::add_scaled};

/// A sparse matrix: for each output row, the input rows that it sums and their weights.
///
/// A row with no terms is zero.
#[derive(Clone, Debug, Default)]
pub struct Blend {
    rows: usize,
    /// The terms are shared, since one blend is often applied to several matrices.
    terms: Rc<Vec<Term>>,
}

impl Blend {
    /// An empty one with room for this many terms.
    pub fn with_capacity(terms: usize) -> Blend {
        Blend { rows: 0, terms: Rc::new(Vec::with_capacity(terms)) }
    }

    /// One output row for each index.
    pub fn gather(rows: impl IntoIterator<Item = u32>) -> Blend {
        let terms: Vec<_> = rows.into_iter().zip(0..).map(|(from, to)| (to, from, 1.0)).collect();
        Blend { rows: terms.len(), terms: Rc::new(terms) }
    }

    /// One output row for each range: the mean of its rows.
    pub fn means(ranges: impl IntoIterator<Item = Range<usize>>) -> Blend {
        let ranges = ranges.into_iter();
        let mut blend = Blend::with_capacity(ranges.size_hint().0);
        for range in ranges {
            let share = 1.0 / range.len() as f32;
            blend.push(range.map(|row| (row as u32, share)));
        }
        blend
    }

    /// One output row for each range: the sum of its rows, each times its weight.
    pub fn sums(ranges: impl IntoIterator<Item = Range<usize>>, weight: impl Fn(usize) -> f32) -> Blend {
        let mut blend = Blend::default();
        ranges.into_iter().for_each(|range| blend.push(range.map(|row| (row as u32, weight(row)))));
        blend
    }

    /// One output row for each item: the input row that it names, or zeros.
    pub fn pick(rows: impl IntoIterator<Item = Option<u32>>) -> Blend {
        let rows = rows.into_iter();
        let mut blend = Blend::with_capacity(rows.size_hint().0);
        rows.for_each(|row| blend.push(row.map(|row| (row, 1.0))));
        blend
    }

    /// Adds an output row, as its (input row, weight) terms.
    pub fn push(&mut self, terms: impl IntoIterator<Item = (u32, f32)>) {
        let to = self.rows as u32;
        Rc::make_mut(&mut self.terms).extend(terms.into_iter().map(|(from, weight)| (to, from, weight)));
        self.rows += 1;
    }
}

struct Blending(Blend, Bands);

/// `sums[to] += weight · table[from]`, for each (to, from, weight).
fn add_terms(bands: Bands, sums: &mut [f32], table: View, terms: impl Iterator<Item = Term> + Clone + Sync) {
    bands.fill(sums, table.cols, |first, band| {
        wide! {
            for (to, from, weight) in terms.clone() {
                if let Some(sum) = row_in(band, first, to, table.cols) {
                    add_scaled(sum, weight, table.row(from as usize));
                }
            }
        }
    });
}

impl Kernel for Blending {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        let Blend { rows, terms } = &self.0;
        // A plain gather needs no sums.
        if terms.iter().map(|&(to, _, weight)| (to, weight)).eq((0..*rows as u32).map(|row| (row, 1.0))) {
            return select(&inputs[0], terms.iter().map(|term| term.1));
        }
        sum_terms(&inputs[0], *rows, terms.to_vec())
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        out.resize(self.0.rows * inputs[0].cols, 0.0);
        add_terms(self.1, out, inputs[0], self.0.terms.iter().copied());
    }

    fn backward(&self, _: &[View], gradient: View, sums: &mut Sums) {
        let Some(sum) = &mut sums[0] else { return };
        add_terms(self.1, sum, gradient, self.0.terms.iter().map(|&(to, from, weight)| (from, to, weight)));
    }
}

struct Stack;

impl Kernel for Stack {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        Tensor::cat(inputs, 0)
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        inputs.iter().for_each(|input| out.extend_from_slice(input.data));
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        let mut start = 0;
        for (input, sum) in inputs.iter().zip(sums) {
            if let Some(sum) = sum {
                wide! { add_scaled(sum, 1.0, &gradient.data[start..]) }
            }
            start += input.data.len();
        }
    }
}

impl Matrix {
    /// The rows that `blend` makes from these.
    pub fn blend(&self, blend: &Blend) -> Result<Matrix> {
        require!(blend.terms.iter().all(|term| (term.1 as usize) < self.rows()));
        if self.rows() == 0 {
            return self.pass().filled(0.0, blend.rows, self.cols());
        }
        Matrix::apply(Blending(blend.clone(), self.pass().bands()), &[self], (blend.rows, self.cols()))
    }

    /// The rows at these indices, which may repeat.
    pub fn gather(&self, rows: impl IntoIterator<Item = u32>) -> Result<Matrix> {
        self.blend(&Blend::gather(rows))
    }

    /// The rows in this range.
    pub fn slice_rows(&self, rows: Range<usize>) -> Result<Matrix> {
        if rows == (0..self.rows()) { Ok(self.clone()) } else { self.gather(rows.start as u32..rows.end as u32) }
    }

    /// A copy in which the rows at `indices` are those of `new`, in order.
    pub fn replace_rows(&self, indices: impl IntoIterator<Item = usize>, new: &Matrix) -> Result<Matrix> {
        let mut rows: Vec<u32> = (0..self.rows() as u32).collect();
        indices.into_iter().zip(self.rows() as u32..).for_each(|(index, row)| rows[index] = row);
        self.stack(new)?.gather(rows)
    }

    /// These rows, then those of `below`.
    pub fn stack(&self, below: &Matrix) -> Result<Matrix> {
        require!(self.cols() == below.cols());
        match (self.rows(), below.rows()) {
            (0, _) => Ok(below.clone()),
            (_, 0) => Ok(self.clone()),
            (upper, lower) => Matrix::apply(Stack, &[self, below], (upper + lower, self.cols())),
        }
    }
}
