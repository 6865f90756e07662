//! Multi-head attention within groups of rows of any length.

use std::ops::Range;

use candle_core::{Result, Tensor};

use super::{Dropout, Kernel, Sums, select};
use crate::{
    Matrix,
    matmul::{View, multiply_add},
    simd::{dot, softmax_rows},
};

/// Query rows and the key rows that they attend to.
#[derive(Clone, Debug)]
pub struct Group {
    /// The rows of the queries.
    pub queries: Range<usize>,
    /// The rows of the keys and values.
    pub keys: Range<usize>,
}

impl Group {
    /// A group of rows that attend to one another.
    pub fn within(rows: Range<usize>) -> Group {
        Group { queries: rows.clone(), keys: rows }
    }
}

/// The multiple that rows of weights are padded to, since the scalar tail of a short row would cost more than the rest.
pub(super) const PADDING: usize = 16;

pub(super) struct Attend {
    pub groups: Vec<Group>,
    pub heads: usize,
    pub scale: f32,
    pub dropout: Dropout,
    pub is_training: bool,
    /// In training, for each group, head and query, the weights on the keys before dropout.
    pub weights: Vec<f32>,
}

impl Attend {
    /// Each group and head, with the padded row length and the range of its weights.
    fn blocks(&self) -> impl Iterator<Item = (&Group, usize, usize, Range<usize>)> {
        let heads = self.groups.iter().flat_map(|group| (0..self.heads).map(move |head| (group, head)));
        heads.filter(|(group, _)| !group.keys.is_empty() && !group.queries.is_empty()).scan(0, |end, (group, head)| {
            let start = *end;
            let step = group.keys.len().next_multiple_of(PADDING);
            *end += group.queries.len() * step;
            Some((group, head, step, start..*end))
        })
    }
}

fn unpadded<'a>(weights: &'a [f32], group: &Group, step: usize) -> View<'a> {
    View::new(weights, group.queries.len(), step).block(&(0..group.queries.len()), 0, group.keys.len())
}

impl Kernel for Attend {
    /// Pads every block to the largest, since a GPU wants one batched product.
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        let q = &inputs[0];
        let blocks = self.blocks().collect::<Vec<_>>();
        let longest = |side: fn(&Group) -> usize| blocks.iter().map(|block| side(block.0)).max();
        let (Some(max_queries), Some(max_keys)) = (longest(|g| g.queries.len()), longest(|g| g.keys.len())) else {
            return q.zeros_like();
        };
        let width = q.dim(1)? / self.heads;
        let padded = |x: &Tensor, side: fn(&Group) -> &Range<usize>, length: usize| {
            let rows = blocks.iter().flat_map(|&(group, head, ..)| {
                (0..length).map(move |index| (side(group).start + index.min(side(group).len() - 1)) * self.heads + head)
            });
            select(&x.reshape(((), width))?, rows.map(|row| row as u32))?.reshape((blocks.len(), length, width))
        };
        let keys = padded(&inputs[1], |g| &g.keys, max_keys)?;
        let values = padded(&inputs[2], |g| &g.keys, max_keys)?;
        let scores = (padded(q, |g| &g.queries, max_queries)?.matmul(&keys.t()?)? * f64::from(self.scale))?;
        let mask = blocks.iter().flat_map(|b| (0..max_keys).map(|key| if key < b.0.keys.len() { 0f32 } else { -1e30 }));
        let mask = Tensor::from_iter(mask, q.device())?.reshape((blocks.len(), 1, max_keys))?;
        let starts =
            blocks.iter().flat_map(|(_, _, step, span)| (0..max_queries).map(move |query| span.start + query * step));
        let weights = self.dropout.composed_at(&candle_nn::ops::softmax(&scores.broadcast_add(&mask)?, 2)?, starts)?;
        let outputs = weights.matmul(&values)?.reshape(((), width))?;
        // Queries without keys read the row of zeros that is added at the end.
        let mut from = vec![outputs.dim(0)?; q.dim(0)? * self.heads];
        for (block, &(group, head, ..)) in blocks.iter().enumerate() {
            for (index, query) in group.queries.clone().enumerate() {
                from[query * self.heads + head] = block * max_queries + index;
            }
        }
        select(&outputs.pad_with_zeros(0, 0, 1)?, from.into_iter().map(|row| row as u32))?.reshape(q.shape())
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        let &[q, k, v] = inputs else { return };
        let width = q.cols / self.heads;
        out.resize(q.data.len(), 0.0);
        let (mut kept, mut weights) = (Vec::new(), Vec::new());
        if self.is_training {
            kept.reserve(self.blocks().last().map_or(0, |block| block.3.end));
        }
        // The scores that a block starts from: 0 for a key, and the least float for the padding.
        let (mut start, mut start_shape) = (Vec::new(), (0, 0));
        for (group, head, step, span) in self.blocks() {
            let col = head * width;
            if std::mem::replace(&mut start_shape, (span.len(), group.keys.len())) != start_shape {
                start.clear();
                start.resize(span.len(), 0.0);
                start.chunks_exact_mut(step).for_each(|row| row[group.keys.len()..].fill(f32::MIN));
            }
            weights.clone_from(&start);
            let keys = k.block(&group.keys, col, width).transposed();
            multiply_add(&mut weights, step, q.block(&group.queries, col, width), keys);
            wide! {
                softmax_rows(&mut weights, step, self.scale);
                if self.is_training {
                    kept.extend_from_slice(&weights);
                    self.dropout.apply(&mut weights, span.start);
                }
            }
            let out = &mut out[group.queries.start * q.cols + col..];
            multiply_add(out, q.cols, unpadded(&weights, group, step), v.block(&group.keys, col, width));
        }
        self.weights = kept;
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        let &[q, k, v] = inputs else { return };
        let [q_sum, k_sum, v_sum] = sums else { return };
        let width = q.cols / self.heads;
        let mut dropped = Vec::new();
        let mut grads = Vec::new();
        for (group, head, step, span) in self.blocks() {
            let col = head * width;
            let weights = &self.weights[span.clone()];
            let gradient = gradient.block(&group.queries, col, width);
            grads.clear();
            grads.resize(weights.len(), 0.0);
            multiply_add(&mut grads, step, gradient, v.block(&group.keys, col, width).transposed());
            wide! {
                self.dropout.apply_to_copy(weights, span.start, &mut dropped);
                self.dropout.apply(&mut grads, span.start);
                for (grads, weights) in grads.chunks_exact_mut(step).zip(weights.chunks_exact(step)) {
                    through_softmax(grads, weights, self.scale);
                }
            }
            let dropped = unpadded(&dropped, group, step);
            let grads = unpadded(&grads, group, step);
            let add = |sum: &mut Option<Vec<f32>>, rows: &Range<usize>, a: View, b: View| {
                if let Some(sum) = sum {
                    multiply_add(&mut sum[rows.start * q.cols + col..], q.cols, a, b);
                }
            };
            add(q_sum, &group.queries, grads, k.block(&group.keys, col, width));
            add(k_sum, &group.keys, grads.transposed(), q.block(&group.queries, col, width));
            add(v_sum, &group.keys, dropped.transposed(), gradient);
        }
    }
}

/// Turns the gradient of `softmax(scale · scores)`, whose values are `weights`, into that of the scores.
#[inline(always)]
pub(super) fn through_softmax(grads: &mut [f32], weights: &[f32], scale: f32) {
    let mean = dot(grads, weights);
    for (grad, weight) in grads.iter_mut().zip(weights) {
        *grad = weight * (*grad - mean) * scale;
    }
}

impl Matrix {
    /// Scaled dot-product attention with `self` as the queries, and dropout on the weights.
    ///
    /// Groups may share keys but not queries. A query in no group, or without keys, gives zeros.
    pub fn attend(&self, keys: &Matrix, values: &Matrix, heads: usize, groups: &[Group]) -> Result<Matrix> {
        require!(self.cols().is_multiple_of(heads) && keys.cols() == self.cols() && values.cols() == self.cols());
        require!(keys.rows() == values.rows());
        require!(groups.iter().all(|group| group.queries.end <= self.rows() && group.keys.end <= keys.rows()));
        let scale = ((self.cols() / heads) as f32).sqrt().recip();
        let (dropout, is_training) = (self.pass().dropout(), self.pass().is_training());
        let kernel = Attend { groups: groups.to_vec(), heads, scale, dropout, is_training, weights: Vec::new() };
        Matrix::apply(kernel, &[self, keys, values], (self.rows(), self.cols()))
    }
}
