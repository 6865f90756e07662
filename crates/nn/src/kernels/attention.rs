//! Multi-head attention within groups of rows of any length.

use std::ops::Range;

use candle_core::{Result, Tensor};

use super::{Dropout, Kernel, Sums, indices};
use crate::{
    Matrix,
    matmul::{View, multiply_add},
    simd::{dot, softmax},
};

/// Query rows and the key rows that they attend to.
#[derive(Clone, Debug)]
pub struct Group {
    pub queries: Range<usize>,
    pub keys: Range<usize>,
}

impl Group {
    /// Rows that attend to one another.
    pub fn within(rows: Range<usize>) -> Group {
        Group { queries: rows.clone(), keys: rows }
    }
}

/// Rows of weights are padded to whole vectors: the scalar tail of a short row would cost more than the rest.
pub(super) const PADDING: usize = 16;

pub(super) struct Attend {
    pub groups: Vec<Group>,
    pub heads: usize,
    pub scale: f32,
    pub dropout: Dropout,
    /// For each group, head and query, the weights on the keys before dropout.
    pub weights: Vec<f32>,
}

impl Attend {
    /// Each group and head, with the padded row length and the place of its weights.
    fn blocks(&self) -> impl Iterator<Item = (&Group, usize, usize, Range<usize>)> {
        let heads = self.groups.iter().flat_map(|group| (0..self.heads).map(move |head| (group, head)));
        heads.filter(|(group, _)| !group.keys.is_empty() && !group.queries.is_empty()).scan(0, |end, (group, head)| {
            let (start, step) = (*end, group.keys.len().next_multiple_of(PADDING));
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
        let (q, blocks) = (&inputs[0], self.blocks().collect::<Vec<_>>());
        let longest = |side: fn(&Group) -> usize| blocks.iter().map(|block| side(block.0)).max();
        let (Some(most_queries), Some(most_keys)) = (longest(|g| g.queries.len()), longest(|g| g.keys.len())) else {
            return q.zeros_like();
        };
        let width = q.dim(1)? / self.heads;
        let padded = |x: &Tensor, side: fn(&Group) -> &Range<usize>, length: usize| {
            let rows = blocks.iter().flat_map(|&(group, head, ..)| {
                (0..length).map(move |place| (side(group).start + place.min(side(group).len() - 1)) * self.heads + head)
            });
            x.reshape(((), width))?.index_select(&indices(rows, x)?, 0)?.reshape((blocks.len(), length, width))
        };
        let (keys, values) = (padded(&inputs[1], |g| &g.keys, most_keys)?, padded(&inputs[2], |g| &g.keys, most_keys)?);
        let scores = (padded(q, |g| &g.queries, most_queries)?.matmul(&keys.t()?)? * f64::from(self.scale))?;
        let mask =
            blocks.iter().flat_map(|b| (0..most_keys).map(|key| if key < b.0.keys.len() { 0f32 } else { -1e30 }));
        let mask = Tensor::from_iter(mask, q.device())?.reshape((blocks.len(), 1, most_keys))?;
        let places = blocks.iter().flat_map(|(_, _, step, place)| {
            (0..most_queries).flat_map(move |query| (0..most_keys).map(move |key| place.start + query * step + key))
        });
        let weights = self.dropout.composed(&candle_nn::ops::softmax(&scores.broadcast_add(&mask)?, 2)?, places)?;
        let outputs = weights.matmul(&values)?.reshape(((), width))?;
        // Queries without keys read the row of zeros that is added at the end.
        let mut from = vec![outputs.dim(0)?; q.dim(0)? * self.heads];
        for (block, &(group, head, ..)) in blocks.iter().enumerate() {
            for (place, query) in group.queries.clone().enumerate() {
                from[query * self.heads + head] = block * most_queries + place;
            }
        }
        outputs.pad_with_zeros(0, 0, 1)?.index_select(&indices(from.into_iter(), q)?, 0)?.reshape(q.shape())
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        let &[q, k, v] = inputs else { return };
        let width = q.cols / self.heads;
        out.resize(q.data.len(), 0.0);
        let mut all = vec![0.0; self.blocks().last().map_or(0, |block| block.3.end)];
        let mut dropped = Vec::new();
        for (group, head, step, place) in self.blocks() {
            let (col, weights) = (head * width, &mut all[place.clone()]);
            multiply_add(
                weights,
                step,
                q.block(&group.queries, col, width),
                k.block(&group.keys, col, width).transposed(),
            );
            wide! {
                for row in weights.chunks_exact_mut(step) {
                    for (key, score) in row.iter_mut().enumerate() {
                        *score = if key < group.keys.len() { *score * self.scale } else { f32::MIN };
                    }
                    softmax(row);
                }
                dropped.clear();
                dropped.extend_from_slice(weights);
                self.dropout.apply(&mut dropped, place.start);
            }
            let out = &mut out[group.queries.start * q.cols + col..];
            multiply_add(out, q.cols, unpadded(&dropped, group, step), v.block(&group.keys, col, width));
        }
        self.weights = all;
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        let (&[q, k, v], [q_sum, k_sum, v_sum]) = (inputs, sums) else { return };
        let width = q.cols / self.heads;
        let (mut dropped, mut slopes) = (Vec::new(), Vec::new());
        for (group, head, step, place) in self.blocks() {
            let (col, weights) = (head * width, &self.weights[place.clone()]);
            let gradient = gradient.block(&group.queries, col, width);
            slopes.clear();
            slopes.resize(weights.len(), 0.0);
            multiply_add(&mut slopes, step, gradient, v.block(&group.keys, col, width).transposed());
            wide! {
                dropped.clear();
                dropped.extend_from_slice(weights);
                self.dropout.apply(&mut dropped, place.start);
                self.dropout.apply(&mut slopes, place.start);
                for (slopes, weights) in slopes.chunks_exact_mut(step).zip(weights.chunks_exact(step)) {
                    through_softmax(slopes, weights, self.scale);
                }
            }
            let (dropped, slopes) = (unpadded(&dropped, group, step), unpadded(&slopes, group, step));
            let add = |sum: &mut Option<Vec<f32>>, rows: &Range<usize>, a: View, b: View| {
                if let Some(sum) = sum {
                    multiply_add(&mut sum[rows.start * q.cols + col..], q.cols, a, b);
                }
            };
            add(q_sum, &group.queries, slopes, k.block(&group.keys, col, width));
            add(k_sum, &group.keys, slopes.transposed(), q.block(&group.queries, col, width));
            add(v_sum, &group.keys, dropped.transposed(), gradient);
        }
    }
}

/// Turns the gradient of `softmax(scale · scores)`, whose values are `weights`, into that of the scores.
#[inline(always)]
pub(super) fn through_softmax(slopes: &mut [f32], weights: &[f32], scale: f32) {
    let mean = dot(slopes, weights);
    for (slope, weight) in slopes.iter_mut().zip(weights) {
        *slope = weight * (*slope - mean) * scale;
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
        let kernel =
            Attend { groups: groups.to_vec(), heads, scale, dropout: self.pass().dropout(), weights: Vec::new() };
        Matrix::apply(kernel, &[self, keys, values], (self.rows(), self.cols()))
    }
}
