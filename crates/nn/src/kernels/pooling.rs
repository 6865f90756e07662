//! Attention with one query for each set of keys, reading the keys where they lie.

use std::ops::Range;

use candle_core::{Result, Tensor};

use super::{
    Dropout, Group, Kernel, Sums,
    attention::{Attend, PADDING, through_softmax},
    indices,
};
use crate::{
    Matrix,
    matmul::View,
    simd::{add_scaled, dot, softmax},
};

/// Some columns of the keys: key `i` has row `rows[i]` of `table` there.
pub struct KeyPart<'a> {
    /// The distinct values of these columns.
    pub table: &'a Matrix,
    /// Each key's row in `table`.
    pub rows: &'a [u32],
}

/// The inputs are the queries, then the table of each part.
struct Pool {
    sets: Vec<Range<usize>>,
    rows: Vec<Vec<u32>>,
    scale: f32,
    dropout: Dropout,
    /// The weights before dropout, laid out as [`Attend`] does so that the twins drop the same ones.
    weights: Vec<f32>,
}

fn padded(set: &Range<usize>) -> usize {
    set.len().next_multiple_of(PADDING)
}

impl Pool {
    /// Each part of a key: its number, its first column, and its row in the table.
    #[inline(always)]
    fn parts(&self, tables: &[View], key: usize) -> impl Iterator<Item = (usize, usize, usize)> {
        self.rows.iter().zip(tables).enumerate().scan(0, move |end, (part, (rows, table))| {
            *end += table.cols;
            Some((part, *end - table.cols, rows[key] as usize))
        })
    }

    #[inline(always)]
    fn dot_key(&self, tables: &[View], key: usize, vector: &[f32]) -> f32 {
        let mut sum = 0.0;
        for (part, col, row) in self.parts(tables, key) {
            sum += dot(&vector[col..][..tables[part].cols], tables[part].row(row));
        }
        sum
    }

    #[inline(always)]
    fn add_key(&self, tables: &[View], key: usize, scale: f32, sum: &mut [f32]) {
        for (part, col, row) in self.parts(tables, key) {
            add_scaled(&mut sum[col..], scale, tables[part].row(row));
        }
    }
}

impl Kernel for Pool {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        if self.rows[0].is_empty() {
            return inputs[0].zeros_like();
        }
        let parts = inputs[1..].iter().zip(&self.rows);
        let parts =
            parts.map(|(table, rows)| table.index_select(&indices(rows.iter().map(|&row| row as usize), table)?, 0));
        let keys = Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 1)?.contiguous()?;
        let group = |(query, keys): (usize, &Range<usize>)| Group { queries: query..query + 1, keys: keys.clone() };
        let groups = self.sets.iter().enumerate().map(group).collect();
        let attend = Attend { groups, heads: 1, scale: self.scale, dropout: self.dropout, weights: Vec::new() };
        attend.composed(&[inputs[0].clone(), keys.clone(), keys])
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        let queries = inputs[0];
        let tables = &inputs[1..];
        out.resize(queries.data.len(), 0.0);
        let mut all = vec![f32::MIN; self.sets.iter().map(padded).sum()];
        let mut start = 0;
        wide! {
            for (query, (set, out)) in self.sets.iter().zip(out.chunks_exact_mut(queries.cols)).enumerate() {
                let weights = &mut all[start..][..padded(set)];
                for (weight, key) in weights.iter_mut().zip(set.clone()) {
                    *weight = self.scale * self.dot_key(tables, key, queries.row(query));
                }
                softmax(weights);
                for (index, key) in set.clone().enumerate() {
                    self.add_key(tables, key, weights[index] * self.dropout.factor(start + index), out);
                }
                start += padded(set);
            }
        }
        self.weights = all;
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        let queries = inputs[0];
        let tables = &inputs[1..];
        let mut grads = Vec::new();
        let mut start = 0;
        wide! {
            for (query, set) in self.sets.iter().enumerate() {
                let weights = &self.weights[start..][..set.len()];
                let gradient = gradient.row(query);
                grads.clear();
                for (index, key) in set.clone().enumerate() {
                    grads.push(self.dot_key(tables, key, gradient) * self.dropout.factor(start + index));
                }
                through_softmax(&mut grads, weights, self.scale);
                for (index, key) in set.clone().enumerate() {
                    if let Some(sum) = &mut sums[0] {
                        self.add_key(tables, key, grads[index], &mut sum[query * queries.cols..]);
                    }
                    for (part, col, row) in self.parts(tables, key) {
                        let Some(sum) = &mut sums[1 + part] else { continue };
                        let sum = &mut sum[row * tables[part].cols..][..tables[part].cols];
                        add_scaled(sum, grads[index], &queries.row(query)[col..]);
                        add_scaled(sum, weights[index] * self.dropout.factor(start + index), &gradient[col..]);
                    }
                }
                start += padded(set);
            }
        }
    }
}

impl Matrix {
    /// For each row q of `self` and its set of keys, Σ softmax(scale · q·k) k, with dropout on the weights.
    ///
    /// With the key map folded into q and the value map applied afterwards, this is attention in which no matrix is
    /// applied per key. An empty set gives zeros.
    pub fn pool(&self, keys: &[KeyPart], sets: &[Range<usize>], scale: f32) -> Result<Matrix> {
        require!(self.rows() == sets.len() && self.cols() == keys.iter().map(|part| part.table.cols()).sum::<usize>());
        require!(keys.iter().all(|part| sets.iter().all(|set| set.end <= part.rows.len())));
        let rows = keys.iter().map(|part| part.rows.to_vec()).collect();
        let kernel = Pool { sets: sets.to_vec(), rows, scale, dropout: self.pass().dropout(), weights: Vec::new() };
        let inputs: Vec<_> = [self].into_iter().chain(keys.iter().map(|part| part.table)).collect();
        Matrix::apply(kernel, &inputs, (self.rows(), self.cols()))
    }
}
