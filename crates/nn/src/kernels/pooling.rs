//! Attention with one query for each set of keys, reading the keys where they lie.

use std::ops::Range;

use candle_core::{Result, Tensor};

use super::{
    Dropout, Group, Kernel, Sums,
    attention::{Attend, PADDING, through_softmax},
    select,
};
use crate::{
    Matrix,
    matmul::View,
    simd::{Lanes, add_pairs, add_scaled, softmax_rows, totals},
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

/// The columns of a key that each table has.
#[inline(always)]
fn columns(tables: &[View]) -> impl Iterator<Item = Range<usize>> {
    tables.iter().scan(0, |end, table| {
        *end += table.cols;
        Some(*end - table.cols..*end)
    })
}

impl Pool {
    /// Writes the dot product of `vector` with each key of the set. `sums` is room to work in.
    #[inline(always)]
    fn dot_keys(&self, tables: &[View], set: &Range<usize>, vector: &[f32], sums: &mut Vec<Lanes>, out: &mut [f32]) {
        sums.clear();
        sums.resize(set.len(), Lanes::default());
        for (part, columns) in columns(tables).enumerate() {
            let vector = &vector[columns];
            for (sums, &row) in sums.iter_mut().zip(&self.rows[part][set.clone()]) {
                add_pairs(sums, vector, tables[part].row(row as usize), |a, b| a * b);
            }
        }
        totals(sums, out);
    }

    /// Adds the keys of the set to `sum`, each times its weight.
    #[inline(always)]
    fn add_keys(&self, tables: &[View], set: &Range<usize>, weights: &[f32], sum: &mut [f32]) {
        for (part, columns) in columns(tables).enumerate() {
            let (table, rows) = (tables[part], &self.rows[part][set.clone()]);
            let (chunks, rest) = sum[columns].as_chunks_mut::<PADDING>();
            for (index, chunk) in chunks.iter_mut().enumerate() {
                let mut own = *chunk;
                for (&row, &weight) in rows.iter().zip(weights) {
                    add_scaled(&mut own, weight, &table.row(row as usize)[index * PADDING..][..PADDING]);
                }
                *chunk = own;
            }
            for (&row, &weight) in rows.iter().zip(weights).filter(|_| table.cols % PADDING > 0) {
                add_scaled(rest, weight, &table.row(row as usize)[chunks.len() * PADDING..]);
            }
        }
    }
}

impl Kernel for Pool {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        if self.rows[0].is_empty() {
            return inputs[0].zeros_like();
        }
        let parts = inputs[1..].iter().zip(&self.rows);
        let parts = parts.map(|(table, rows)| select(table, rows.iter().copied()));
        let keys = Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 1)?.contiguous()?;
        let group = |(query, keys): (usize, &Range<usize>)| Group { queries: query..query + 1, keys: keys.clone() };
        let groups = self.sets.iter().enumerate().map(group).collect();
        let &Pool { scale, dropout, .. } = self;
        let attend = Attend { groups, heads: 1, scale, dropout, is_training: false, weights: Vec::new() };
        attend.composed(&[inputs[0].clone(), keys.clone(), keys])
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        let queries = inputs[0];
        let tables = &inputs[1..];
        out.resize(queries.data.len(), 0.0);
        let mut all = vec![f32::MIN; self.sets.iter().map(padded).sum()];
        let (mut start, mut lanes, mut dropped) = (0, Vec::new(), Vec::new());
        wide! {
            for (query, (set, out)) in self.sets.iter().zip(out.chunks_exact_mut(queries.cols)).enumerate() {
                let weights = &mut all[start..][..padded(set)];
                self.dot_keys(tables, set, queries.row(query), &mut lanes, weights);
                softmax_rows(weights, padded(set).max(1), self.scale);
                self.dropout.apply_to_copy(weights, start, &mut dropped);
                self.add_keys(tables, set, &dropped, out);
                start += padded(set);
            }
        }
        self.weights = all;
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        let queries = inputs[0];
        let tables = &inputs[1..];
        let (mut start, mut lanes, mut dropped, mut grads) = (0, Vec::new(), Vec::new(), Vec::new());
        wide! {
            for (query, set) in self.sets.iter().enumerate() {
                let weights = &self.weights[start..][..padded(set)];
                let gradient = gradient.row(query);
                grads.clear();
                grads.resize(weights.len(), 0.0);
                self.dot_keys(tables, set, gradient, &mut lanes, &mut grads);
                self.dropout.apply(&mut grads, start);
                through_softmax(&mut grads, weights, self.scale);
                self.dropout.apply_to_copy(weights, start, &mut dropped);
                if let Some(sum) = &mut sums[0] {
                    self.add_keys(tables, set, &grads, &mut sum[query * queries.cols..]);
                }
                for (part, columns) in columns(tables).enumerate() {
                    let Some(sum) = &mut sums[1 + part] else { continue };
                    let (query, gradient) = (&queries.row(query)[columns.clone()], &gradient[columns.clone()]);
                    for (&row, (&grad, &weight)) in self.rows[part][set.clone()].iter().zip(grads.iter().zip(&dropped)) {
                        let sum = &mut sum[row as usize * columns.len()..][..columns.len()];
                        add_scaled(sum, grad, query);
                        add_scaled(sum, weight, gradient);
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
