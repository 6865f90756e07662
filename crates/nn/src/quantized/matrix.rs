//! Quantized weight matrices and their products.

use std::marker::PhantomData;

use bytemuck::Zeroable;
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Result, bail};
use rayon::prelude::*;

use super::BLOCK;
use super::activations::{Activations, Block};
use super::formats::{self, Group, OFFSET_UNIT};
use super::kernel::{Kernel, dispatch};
use super::simd::{LANES, Word, exp};
use super::tile::{self, Outputs};

/// The weights of a linear map, one row an output.
pub struct QMatrix {
    kernel: Kernel,
    /// The format of `words`, or `None` if they are unpacked already.
    packed: Option<GgmlDType>,
    group: Group,
    words: Vec<Word>,
    outputs: usize,
    inputs: usize,
}

/// What one thread needs to multiply a strip.
#[derive(Default)]
struct Scratch {
    unpacked: Vec<Word>,
    outputs: Vec<Outputs>,
}

impl QMatrix {
    /// Rearranges `weights` for `kernel`. Floating-point weights are quantized to Q8_0; others keep their values.
    pub fn new(kernel: Kernel, weights: &QTensor) -> Result<Self> {
        let (format, (outputs, inputs)) = (weights.dtype(), weights.shape().dims2()?);
        if outputs == 0 || inputs == 0 || !inputs.is_multiple_of(format.block_size().max(BLOCK)) {
            bail!("a {outputs} by {inputs} matrix does not divide into {format:?} blocks");
        }
        let Some(group) = Group::of(format) else {
            return Self::new(kernel, &QTensor::quantize(&weights.dequantize(&Device::Cpu)?, GgmlDType::Q8_0)?);
        };
        let blocks = inputs / format.block_size();
        let (row_bytes, panel_words) = (blocks * format.type_size(), blocks * formats::block_words(format));
        // Q8_0 is no larger unpacked, so it is unpacked once and for all.
        let packed = (format != GgmlDType::Q8_0).then_some(format);
        let mut words = vec![Word::zeroed(); outputs.next_multiple_of(BLOCK) / LANES * panel_words];
        words.par_chunks_mut(panel_words).zip(weights.data()?.par_chunks(LANES * row_bytes)).for_each(
            |(panel, rows)| {
                formats::interleave(format, rows, row_bytes, panel);
                if packed.is_none() {
                    let interleaved = panel.to_vec();
                    unpack(kernel, format, group, &interleaved, panel);
                }
            },
        );
        Ok(Self { kernel, packed, group, words, outputs, inputs })
    }

    /// The length of a product's rows: the number of outputs, rounded up to a multiple of [`BLOCK`].
    pub fn stride(&self) -> usize {
        self.outputs.next_multiple_of(BLOCK)
    }

    /// Writes the weights of one output to `out`, as an embedding table is read.
    pub fn row(&self, index: usize, out: &mut [f32]) {
        assert!(index < self.outputs && out.len() == self.inputs);
        let mut unpacked = Vec::new();
        let (lane, group) = (index % LANES, self.group);
        let panel = self.unpacked(self.panels(index / LANES, 1), 1, &mut unpacked);
        for (words, out) in panel.chunks_exact(group.words()).zip(out.chunks_exact_mut(4 * group.quants)) {
            let scale = f32::from_bits(words[0].0[lane]);
            let offset = if group.offsets { f32::from_bits(words[1].0[lane]) * OFFSET_UNIT } else { 0.0 };
            for (word, out) in words[group.words() - group.quants..].iter().zip(out.as_chunks_mut().0) {
                *out = word.0[lane].to_le_bytes().map(|quant| scale * (f32::from(quant) - 128.0) + offset);
            }
        }
    }

    /// Sets each row of `out` to that row's products with all of `matrices`, side by side.
    pub fn multiply(matrices: &[&Self], inputs: &Activations, out: &mut Vec<f32>) {
        let strips: Vec<_> = matrices.iter().flat_map(|&m| (0..m.stride() / BLOCK).map(move |s| (m, s))).collect();
        out.resize(inputs.rows * strips.len() * BLOCK, 0.0);
        for_each_column(out.as_chunks_mut().0, strips.len(), |scratch: &mut Scratch, index, column| {
            let (matrix, strip) = strips[index];
            column.zip(matrix.strip_product(strip, inputs, scratch)).for_each(|(out, product)| *out = *product);
        });
    }

    /// Adds the product to `out`, as a residual connection does.
    pub fn add_product(&self, inputs: &Activations, out: &mut [f32]) {
        assert_eq!(out.len(), inputs.rows * self.stride());
        for_each_column(
            out.as_chunks_mut::<BLOCK>().0,
            self.stride() / BLOCK,
            |scratch: &mut Scratch, strip, column| {
                let products = self.strip_product(strip, inputs, scratch);
                dispatch!(self.kernel, |_simd| for (out, product) in column.zip(products) {
                    let mut sum = *product;
                    for i in 0..BLOCK {
                        sum[i] += out[i];
                    }
                    *out = sum;
                });
            },
        );
    }

    /// Sets `out` to SiLU(gate × inputs) ⊙ (up × inputs). A strip's outputs make one block, so no floats are stored.
    pub fn swiglu(gate: &Self, up: &Self, inputs: &Activations, out: &mut Activations) {
        assert_eq!(gate.outputs, up.outputs);
        let blocks = out.reshape(inputs.rows, gate.outputs);
        for_each_column(blocks, gate.outputs / BLOCK, |(first, second): &mut (Scratch, Scratch), strip, column| {
            let (gates, ups) = (gate.strip_product(strip, inputs, first), up.strip_product(strip, inputs, second));
            dispatch!(gate.kernel, |_simd| {
                let values = gates.as_flattened_mut();
                for (value, up) in values.iter_mut().zip(ups.as_flattened()) {
                    *value = *value * up / (1.0 + exp(-*value));
                }
                for (block, values) in column.zip(&*gates) {
                    *block = Block::new(values);
                }
            });
        });
    }

    /// `count` panels as they are stored, or none if they pass the end.
    fn panels(&self, first: usize, count: usize) -> &[Word] {
        let panel_words = self.words.len() / (self.stride() / LANES);
        self.words.get(first * panel_words..(first + count) * panel_words).unwrap_or_default()
    }

    fn unpacked<'a>(&self, panels: &'a [Word], count: usize, scratch: &'a mut Vec<Word>) -> &'a [Word] {
        let Some(format) = self.packed else { return panels };
        scratch.resize(count * self.group.panel_words(self.inputs), Word::zeroed());
        unpack(self.kernel, format, self.group, panels, scratch);
        scratch
    }

    fn strip_product<'a>(&self, strip: usize, inputs: &Activations, scratch: &'a mut Scratch) -> &'a mut [Outputs] {
        assert_eq!(inputs.width, self.inputs);
        scratch.outputs.resize(inputs.rows, [0.0; BLOCK]);
        let weights = self.unpacked(self.panels(2 * strip, 2), 2, &mut scratch.unpacked);
        let (upcoming, out) = (self.panels(2 * strip + 2, 2), &mut scratch.outputs[..]);
        dispatch!(self.kernel, |simd| tile::multiply(simd, self.group, weights, upcoming, inputs, out));
        out
    }
}

fn unpack(kernel: Kernel, format: GgmlDType, group: Group, packed: &[Word], unpacked: &mut [Word]) {
    dispatch!(kernel, |simd| formats::unpack(simd, format, group, packed, unpacked));
}

/// The cells of one column of a row-major table, top to bottom.
struct Column<'a, T> {
    next: *mut T,
    stride: usize,
    left: usize,
    table: PhantomData<&'a mut T>,
}

// SAFETY: a column stands for exclusive references to its cells.
unsafe impl<T: Send> Send for Column<'_, T> {}

impl<'a, T> Iterator for Column<'a, T> {
    type Item = &'a mut T;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a mut T> {
        self.left = self.left.checked_sub(1)?;
        let cell = self.next;
        self.next = cell.wrapping_add(self.stride);
        // SAFETY: `for_each_column` gives each column of its table out once, and `left` counts the rows below.
        Some(unsafe { &mut *cell })
    }
}

/// Runs `work` on every column of `table` in parallel, with scratch space that neighbouring columns reuse.
fn for_each_column<T: Send, S: Default>(
    table: &mut [T],
    stride: usize,
    work: impl Fn(&mut S, usize, Column<T>) + Sync,
) {
    let (start, left) = (table.as_mut_ptr(), table.len() / stride);
    let columns: Vec<_> =
        (0..stride).map(|index| Column { next: start.wrapping_add(index), stride, left, table: PhantomData }).collect();
    columns
        .into_par_iter()
        .enumerate()
        .for_each_init(S::default, |scratch, (index, column)| work(scratch, index, column));
}
