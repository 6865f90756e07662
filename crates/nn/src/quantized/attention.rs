//! Causal attention for a ragged batch of sequences.

use rayon::prelude::*;

use super::BLOCK;
use super::activations::{Activations, Block};
use super::cache::KvCache;
use super::kernel::{Kernel, dispatch};
use super::simd::{Halves, LANES, Simd, exp, lanes};

/// The tokens that one thread takes at a time.
const TASK_TOKENS: usize = 12;

/// Consecutive tokens of one sequence, whose own keys and values are in `cache` already.
#[derive(Clone, Copy)]
pub struct Queries<'a> {
    /// The sequence's keys and values.
    pub cache: &'a KvCache,
    /// The first token's position.
    pub position: usize,
    /// A row of `stride` floats a token, which starts with its query heads.
    pub rows: &'a [f32],
    /// The length of a row.
    pub stride: usize,
}

/// Sets `out` to the attention of every query, in order, over its sequence up to itself.
pub fn attend(kernel: Kernel, layer: usize, sequences: &[Queries], out: &mut Activations) {
    let Some(heads) = sequences.first().map(|queries| queries.cache.heads) else { return };
    let width = heads.queries * heads.size;
    let mut blocks = out.reshape(sequences.iter().map(|queries| queries.rows.len() / queries.stride).sum(), width);
    let mut tasks = Vec::new();
    for queries in sequences {
        for (index, rows) in queries.rows.chunks(TASK_TOKENS * queries.stride).enumerate() {
            let (own, rest) = blocks.split_at_mut(rows.len() / queries.stride * width / BLOCK);
            tasks.push((Queries { position: queries.position + index * TASK_TOKENS, rows, ..*queries }, own));
            blocks = rest;
        }
    }
    tasks.into_par_iter().with_max_len(1).for_each(|(queries, out)| {
        let mut weights = Vec::new();
        for head in 0..heads.keys {
            dispatch!(kernel, |simd| Head { simd, queries, layer, head }.attend(&mut weights, out));
        }
    });
}

/// The queries that read one key head. A *row* is one query head of one token.
struct Head<'a, S> {
    simd: S,
    queries: Queries<'a>,
    layer: usize,
    head: usize,
}

impl<S: Simd> Head<'_, S> {
    #[inline(always)]
    fn attend(&self, weights: &mut Vec<f32>, out: &mut [Block]) {
        let heads = self.queries.cache.heads;
        let rows = self.queries.rows.len() / self.queries.stride * (heads.queries / heads.keys);
        let mut row = 0;
        while row < rows {
            row += match rows - row {
                6.. if S::WIDE => self.tile::<6>(row, weights, out),
                4.. if S::WIDE => self.tile::<4>(row, weights, out),
                3.. => self.tile::<3>(row, weights, out),
                _ => self.tile::<1>(row, weights, out),
            };
        }
    }

    /// A row's token and query head.
    #[inline(always)]
    fn locate(&self, row: usize) -> (usize, usize) {
        let heads = self.queries.cache.heads;
        let run = heads.queries / heads.keys;
        (row / run, self.head * run + row % run)
    }

    #[inline(always)]
    fn tile<const ROWS: usize>(&self, first: usize, weights: &mut Vec<f32>, out: &mut [Block]) -> usize {
        let (simd, Queries { cache, position, rows, stride }) = (self.simd, self.queries);
        let size = cache.heads.size;
        let pages = (position + self.locate(first + ROWS - 1).0 + 1).div_ceil(LANES);
        let span = pages.next_multiple_of(2) * LANES;
        weights.resize(ROWS * span, 0.0);

        let mut queries = [&rows[..0]; ROWS];
        for r in 0..ROWS {
            let (token, head) = self.locate(first + r);
            queries[r] = &rows[token * stride + head * size..][..size];
        }
        for page in (0..pages).step_by(2) {
            let at = |page: usize| cache.page(page.min(pages - 1), self.layer, self.head);
            let keys = [at(page).0, at(page + 1).0];
            // The first tile finds the pages in main memory, each too short for the hardware to see coming.
            if first == 0 {
                for upcoming in [at(page).1, at(page + 1).1, at(page + 2).0, at(page + 3).0] {
                    upcoming.iter().step_by(2).for_each(|vector| simd.prefetch(vector));
                }
            }
            let scores = accumulate(simd, [[simd.splat(0.0); 2]; ROWS], queries, keys, size);
            for r in 0..ROWS {
                weights[r * span + page * LANES..][..BLOCK].copy_from_slice(&to_block(simd, scores[r], 1.0));
            }
        }

        let mut totals = [0.0; ROWS];
        for r in 0..ROWS {
            let visible = position + self.locate(first + r).0 + 1;
            totals[r] = exponentiate(&mut weights[r * span..][..pages * LANES], visible, 1.0 / (size as f32).sqrt());
        }

        for block in 0..size / BLOCK {
            let mut sums = [[simd.splat(0.0); 2]; ROWS];
            for page in 0..pages {
                let values = &cache.page(page, self.layer, self.head).1[block * BLOCK..];
                let mut shares = [&weights[..0]; ROWS];
                for r in 0..ROWS {
                    shares[r] = &weights[r * span + page * LANES..];
                }
                sums = accumulate(simd, sums, shares, [values, &values[LANES..]], LANES);
            }
            for r in 0..ROWS {
                let (token, head) = self.locate(first + r);
                out[(token * cache.heads.queries + head) * size / BLOCK + block] =
                    Block::new(&to_block(simd, sums[r], 1.0 / totals[r]));
            }
        }
        ROWS
    }
}

/// Adds `factors[r][k] × vectors[c][k]` to `sums[r][c]` for each k below `depth`, in order.
#[inline(always)]
fn accumulate<S: Simd, const ROWS: usize>(
    simd: S,
    mut sums: [[S::Floats; 2]; ROWS],
    mut factors: [&[f32]; ROWS],
    vectors: [&[Halves]; 2],
    depth: usize,
) -> [[S::Floats; 2]; ROWS] {
    for r in 0..ROWS {
        factors[r] = &factors[r][..depth];
    }
    let (left, right) = (&vectors[0][..depth], &vectors[1][..depth]);
    for k in 0..depth {
        let (left, right) = (simd.widen(&left[k]), simd.widen(&right[k]));
        for r in 0..ROWS {
            // SAFETY: every row of factors was cut to `depth` above.
            let factor = simd.splat(unsafe { *factors[r].get_unchecked(k) });
            sums[r] = [simd.mul_add(factor, left, sums[r][0]), simd.mul_add(factor, right, sums[r][1])];
        }
    }
    sums
}

#[inline(always)]
fn to_block<S: Simd>(simd: S, [left, right]: [S::Floats; 2], factor: f32) -> [f32; BLOCK] {
    let factor = simd.splat(factor);
    bytemuck::cast([simd.to_array(simd.mul(left, factor)), simd.to_array(simd.mul(right, factor))])
}

/// Turns scores into softmax numerators, exactly zero from `visible` on, and returns their sum.
#[inline(always)]
fn exponentiate(scores: &mut [f32], visible: usize, scale: f32) -> f32 {
    scores[visible..].fill(f32::NEG_INFINITY);
    let mut largest = [f32::NEG_INFINITY; LANES];
    for scores in scores.as_chunks::<LANES>().0 {
        largest = lanes(|l| if scores[l] > largest[l] { scores[l] } else { largest[l] });
    }
    let largest = fold(largest, |a, b| if a > b { a } else { b });
    for score in scores.iter_mut() {
        *score = exp((*score - largest) * scale);
    }
    let mut total = [0.0; LANES];
    for scores in scores.as_chunks::<LANES>().0 {
        total = lanes(|l| total[l] + scores[l]);
    }
    fold(total, |a, b| a + b)
}

#[inline(always)]
fn fold(mut values: [f32; LANES], combine: impl Fn(f32, f32) -> f32) -> f32 {
    for half in [8, 4, 2, 1] {
        for l in 0..half {
            values[l] = combine(values[l], values[l + half]);
        }
    }
    values[0]
}
