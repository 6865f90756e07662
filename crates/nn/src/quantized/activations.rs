//! The inputs of a matrix product, rounded to 8 bits in blocks.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::BLOCK;
use super::kernel::{Kernel, dispatch};
use super::simd::{LANES, ROUNDER, lanes};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Block {
    /// 32 signed bytes, never -128.
    pub quants: [i32; BLOCK / 4],
    pub scale: f32,
    /// -128 times the sum of the first 16 quants, of the last 16, and of all.
    pub corrections: [i32; 3],
}

/// Signed bytes, never -128, and the scale that brings them back to about `values`.
#[inline(always)]
pub fn round<const N: usize>(values: &[f32; N]) -> ([i8; N], f32) {
    // Magnitudes order as their bits do, and an integer maximum vectorises.
    let mut largest = 0;
    for value in values {
        largest = largest.max(value.abs().to_bits());
    }
    let scale = f32::from_bits(largest) / 127.0;
    let inverse = if scale >= f32::MIN_POSITIVE { 1.0 / scale } else { 0.0 };
    let mut quants = [0i8; N];
    for i in 0..N {
        quants[i] = values[i].mul_add(inverse, ROUNDER).to_bits() as i8;
    }
    (quants, scale)
}

impl Block {
    #[inline(always)]
    pub fn new(values: &[f32; BLOCK]) -> Self {
        let (quants, scale) = round(values);
        let (mut low, mut high) = (0, 0);
        for i in 0..LANES {
            low += i32::from(quants[i]);
            high += i32::from(quants[LANES + i]);
        }
        Self { quants: bytemuck::cast(quants), scale, corrections: [-128 * low, -128 * high, -128 * (low + high)] }
    }
}

/// Rows ready to be multiplied by a [`QMatrix`](super::QMatrix). Refilling one reuses its memory.
#[derive(Default)]
pub struct Activations {
    pub(super) blocks: Vec<Block>,
    pub(super) rows: usize,
    pub(super) width: usize,
}

impl Activations {
    pub(super) fn reshape(&mut self, rows: usize, width: usize) -> &mut [Block] {
        assert!(width > 0 && width.is_multiple_of(BLOCK));
        (self.rows, self.width) = (rows, width);
        self.blocks.resize(rows * width / BLOCK, Block::zeroed());
        &mut self.blocks
    }

    /// Becomes the RMS norm of `rows`, each as wide as `gains`.
    pub fn set_normalized(&mut self, kernel: Kernel, rows: &[f32], gains: &[f32], epsilon: f32) {
        let width = gains.len();
        let blocks = self.reshape(rows.len() / width, width);
        blocks.par_chunks_mut(width / BLOCK).zip(rows.par_chunks(width)).with_min_len(16).for_each(|(blocks, row)| {
            dispatch!(kernel, |_simd| normalize(row, gains, epsilon, blocks));
        });
    }
}

#[inline(always)]
fn normalize(row: &[f32], gains: &[f32], epsilon: f32, blocks: &mut [Block]) {
    let mut squares = [0f32; LANES];
    for values in row.as_chunks::<LANES>().0 {
        squares = lanes(|l| values[l].mul_add(values[l], squares[l]));
    }
    let factor = 1.0 / (squares.iter().sum::<f32>() / row.len() as f32 + epsilon).sqrt();
    for ((block, values), gains) in blocks.iter_mut().zip(row.as_chunks::<BLOCK>().0).zip(gains.as_chunks::<BLOCK>().0)
    {
        let mut scaled = [0.0; BLOCK];
        for i in 0..BLOCK {
            scaled[i] = values[i] * factor * gains[i];
        }
        *block = Block::new(&scaled);
    }
}
