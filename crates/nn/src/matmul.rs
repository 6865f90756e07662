//! Matrix products for many small, ragged operands on one thread.
//!
//! Each output is one chain of multiply-adds in index order, whatever the sizes. So a row's result does not depend on
//! the rows beside it, bit for bit, which general libraries do not promise and the rule of time asks for.
#![allow(unsafe_code)]

use std::{cell::Cell, mem::MaybeUninit};

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

/// Columns `0..cols` of `rows` rows that start `step` apart, or the transpose of that.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub data: &'a [f32],
    pub rows: usize,
    pub cols: usize,
    row_step: usize,
    col_step: usize,
}

impl<'a> View<'a> {
    #[inline(always)]
    pub fn new(data: &'a [f32], rows: usize, cols: usize) -> View<'a> {
        View { data, rows, cols, row_step: cols, col_step: 1 }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [f32] {
        &self.data[row * self.row_step..][..self.cols]
    }

    #[inline(always)]
    pub fn block(&self, rows: &std::ops::Range<usize>, first_col: usize, cols: usize) -> View<'a> {
        View { data: &self.data[rows.start * self.row_step + first_col..], rows: rows.len(), cols, ..*self }
    }

    #[inline(always)]
    pub fn transposed(&self) -> View<'a> {
        View { data: self.data, rows: self.cols, cols: self.rows, row_step: self.col_step, col_step: self.row_step }
    }

    fn fits(&self) -> bool {
        (self.rows - 1) * self.row_step + (self.cols - 1) * self.col_step < self.data.len()
    }
}

thread_local! {
    static FLOPS: Cell<u64> = const { Cell::new(0) };
}

/// The number of floating-point operations in this thread's matrix products so far, to compare with a machine's peak.
pub fn matmul_flops() -> u64 {
    FLOPS.get()
}

/// `out += a · b`, where the rows of `out` start `step` apart.
pub(crate) fn multiply_add(out: &mut [f32], step: usize, a: View, b: View) {
    assert_eq!(a.cols, b.rows);
    if a.rows > 0 && a.cols > 0 && b.cols > 0 {
        assert!(a.fits() && b.fits() && (a.rows - 1) * step + b.cols <= out.len());
        FLOPS.set(FLOPS.get() + 2 * (a.rows * a.cols * b.cols) as u64);
        pulp::Arch::new().dispatch(Product { out, step, a, b });
    }
}

/// Gives the result of [`multiply_add`] to the last bit, with the rows shared among the threads if there is enough
/// work.
pub(crate) fn multiply_add_on_all_threads(out: &mut [f32], step: usize, a: View, b: View) {
    const WORTH_SHARING: usize = 1 << 21;
    // Few enough rows that theirs of `a` stay in the cache from one panel of `b` to the next.
    const ROWS: usize = 32 * TILE_ROWS;
    if a.rows * a.cols * b.cols < WORTH_SHARING {
        return multiply_add(out, step, a, b);
    }
    let rows = ROWS.min(a.rows.div_ceil(rayon::current_num_threads()).next_multiple_of(TILE_ROWS));
    out.par_chunks_mut(rows * step).take(a.rows.div_ceil(rows)).enumerate().for_each(|(part, out)| {
        multiply_add(out, step, a.block(&(part * rows..a.rows.min((part + 1) * rows)), 0, a.cols), b);
    });
}

/// A panel of `b`, this deep and at most four vectors wide, stays in the first-level cache.
const DEPTH: usize = 128;
const TILE_ROWS: usize = 6;

struct Product<'a> {
    out: &'a mut [f32],
    step: usize,
    a: View<'a>,
    b: View<'a>,
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let widest = if S::REGISTER_COUNT >= 32 { 4 } else { 2 };
        let mut col = 0;
        while col < self.b.cols {
            let left = (self.b.cols - col).div_ceil(S::F32_LANES);
            // A panel of one vector cannot keep the multipliers busy, so five are split as three and two.
            let vectors = if left == 5 && widest == 4 { 3 } else { left.min(widest) };
            match vectors {
                1 => self.panel::<S, 1>(simd, col),
                2 => self.panel::<S, 2>(simd, col),
                3 => self.panel::<S, 3>(simd, col),
                _ => self.panel::<S, 4>(simd, col),
            }
            col += vectors * S::F32_LANES;
        }
    }
}

impl Product<'_> {
    #[inline(always)]
    fn panel<S: Simd, const VECTORS: usize>(&mut self, simd: S, col: usize) {
        let a = self.a;
        let b = self.b;
        let cols = (b.cols - col).min(VECTORS * S::F32_LANES);
        let mut buffer = [const { MaybeUninit::<[S::f32s; VECTORS]>::uninit() }; DEPTH];
        for first in (0..a.cols).step_by(DEPTH) {
            let packed = &mut buffer[..DEPTH.min(a.cols - first)];
            for (k, slot) in packed.iter_mut().enumerate() {
                let source = &b.data[(first + k) * b.row_step + col * b.col_step..];
                slot.write(if b.col_step == 1 { load(simd, &source[..cols]) } else { [simd.splat_f32s(0.0); VECTORS] });
            }
            // SAFETY: the loop above wrote every element.
            let packed = unsafe { packed.assume_init_mut() };
            if b.col_step != 1 {
                transpose_into(
                    bytemuck::cast_slice_mut(packed.as_flattened_mut()),
                    VECTORS * S::F32_LANES,
                    b,
                    first,
                    col,
                );
            }
            let mut row = 0;
            while row < a.rows {
                row += match a.rows - row {
                    1 => self.tile::<S, VECTORS, 1>(simd, packed, (row, first), (col, cols)),
                    2 | 3 => self.tile::<S, VECTORS, 2>(simd, packed, (row, first), (col, cols)),
                    4 | 5 | 8 => self.tile::<S, VECTORS, 4>(simd, packed, (row, first), (col, cols)),
                    _ => self.tile::<S, VECTORS, TILE_ROWS>(simd, packed, (row, first), (col, cols)),
                };
            }
        }
    }

    /// Adds one block of outputs, held in registers, and returns its height.
    #[inline(always)]
    fn tile<S: Simd, const VECTORS: usize, const ROWS: usize>(
        &mut self,
        simd: S,
        packed: &[[S::f32s; VECTORS]],
        (row, first): (usize, usize),
        (col, cols): (usize, usize),
    ) -> usize {
        let a = self.a;
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        for (r, sum) in sums.iter_mut().enumerate() {
            *sum = load(simd, &self.out[(row + r) * self.step + col..][..cols]);
        }
        for (k, b) in packed.iter().enumerate() {
            for (r, sum) in sums.iter_mut().enumerate() {
                // SAFETY: row + r < a.rows and first + k < a.cols, and `multiply_add` checked that those fit.
                let a = unsafe { *a.data.get_unchecked((row + r) * a.row_step + (first + k) * a.col_step) };
                for v in 0..VECTORS {
                    sum[v] = simd.mul_add_e_f32s(simd.splat_f32s(a), b[v], sum[v]);
                }
            }
        }
        for (r, sum) in sums.iter().enumerate() {
            let out = &mut self.out[(row + r) * self.step + col..][..cols];
            store(simd, out, sum);
        }
        ROWS
    }
}

/// Only the last vector may be partly filled; its other lanes are zero. A partial read is a call, so a
/// full vector avoids it.
#[inline(always)]
fn load<S: Simd, const VECTORS: usize>(simd: S, values: &[f32]) -> [S::f32s; VECTORS] {
    let whole = |values: &[f32]| bytemuck::pod_read_unaligned(bytemuck::cast_slice(values));
    let mut vectors = [match &values[(VECTORS - 1) * S::F32_LANES..] {
        last if last.len() == S::F32_LANES => whole(last),
        last => simd.partial_load_f32s(last),
    }; VECTORS];
    for (v, vector) in vectors[..VECTORS - 1].iter_mut().enumerate() {
        *vector = whole(&values[v * S::F32_LANES..][..S::F32_LANES]);
    }
    vectors
}

/// The inverse of [`load`].
#[inline(always)]
fn store<S: Simd, const VECTORS: usize>(simd: S, out: &mut [f32], vectors: &[S::f32s; VECTORS]) {
    for (v, &vector) in vectors[..VECTORS - 1].iter().enumerate() {
        out[v * S::F32_LANES..][..S::F32_LANES].copy_from_slice(bytemuck::cast_slice(&[vector]));
    }
    match &mut out[(VECTORS - 1) * S::F32_LANES..] {
        last if last.len() == S::F32_LANES => last.copy_from_slice(bytemuck::cast_slice(&[vectors[VECTORS - 1]])),
        last => simd.partial_store_f32s(last, vectors[VECTORS - 1]),
    }
}

/// Fills a panel `width` wide from a transposed `b`, whose columns are contiguous.
fn transpose_into(panel: &mut [f32], width: usize, b: View, first: usize, col: usize) {
    assert_eq!(b.row_step, 1);
    let depth = panel.len() / width;
    let cols = width.min(b.cols - col);
    let column = |c: usize| &b.data[(col + c) * b.col_step + first..][..depth];
    for c in (0..cols - cols % 4).step_by(4) {
        let four = [column(c), column(c + 1), column(c + 2), column(c + 3)];
        for (k, row) in panel.chunks_exact_mut(width).enumerate().take(depth) {
            row[c..c + 4].copy_from_slice(&[four[0][k], four[1][k], four[2][k], four[3][k]]);
        }
    }
    for c in cols - cols % 4..cols {
        panel.chunks_exact_mut(width).zip(column(c)).for_each(|(row, &value)| row[c] = value);
    }
}
