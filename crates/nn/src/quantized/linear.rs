//! A linear map whose float weights are rounded to 8 bits, for a text encoder.
//!
//! Both operands have one scale for every [`SPAN`] values. That is four times a GGUF block, so the integer sums are
//! turned into floats a quarter as often, and an outlier still spoils only a part of its row.

use bytemuck::{Pod, Zeroable};

use super::activations::round;
use super::kernel::{Kernel, dispatch};
use super::simd::{LANES, Simd, Word, gelu};
use crate::buffers;

/// The values that share one scale in an [`Int8Linear`], whose widths must be multiples of it.
pub const SPAN: usize = 128;
/// The words of four bytes in a span.
const QUANTS: usize = SPAN / 4;
/// The panels of sixteen outputs that make a strip, whose weights are stored together.
const PANELS: usize = 4;
const STRIP: usize = PANELS * LANES;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Span {
    pub quants: [i32; QUANTS],
    pub scale: f32,
    /// -128 times the sum of the quants.
    correction: i32,
}

impl Span {
    #[inline(always)]
    fn new(values: &[f32; SPAN]) -> Span {
        let (quants, scale) = round(values);
        let mut sum = 0;
        for quant in quants {
            sum += i32::from(quant);
        }
        Span { quants: bytemuck::cast(quants), scale, correction: -128 * sum }
    }
}

/// Rows that are ready to be mapped by an [`Int8Linear`].
pub struct Int8Rows(pub(super) Vec<Span>);

impl Int8Rows {
    /// Rounds rows that lie end to end.
    pub fn new(kernel: Kernel, rows: &[f32]) -> Int8Rows {
        let mut spans = Vec::with_capacity(rows.len() / SPAN);
        dispatch!(kernel, |_simd| for values in rows.as_chunks().0 {
            spans.push(Span::new(values));
        });
        Int8Rows(spans)
    }
}

/// The weights from one span of inputs to one strip of outputs.
#[derive(Clone, Copy)]
struct Patch {
    scales: [Word; PANELS],
    /// Each byte is a weight plus 128.
    quants: [[Word; PANELS]; QUANTS],
}

/// The map x·Wᵀ + b. It runs on the calling thread, for a caller whose threads each have a batch of their own.
pub struct Int8Linear {
    kernel: Kernel,
    /// By strip, and then by span.
    patches: Vec<Patch>,
    bias: Vec<f32>,
    /// The spans of one input row.
    spans: usize,
}

impl Int8Linear {
    /// Rounds `weights`, which have a row for each entry of `bias`.
    pub fn new(kernel: Kernel, weights: &[f32], bias: Vec<f32>) -> Int8Linear {
        assert!(bias.len().is_multiple_of(SPAN) && weights.len().is_multiple_of(bias.len() * SPAN));
        let spans = weights.len() / bias.len() / SPAN;
        let empty = Patch { scales: [Word::zeroed(); PANELS], quants: [[Word::zeroed(); PANELS]; QUANTS] };
        let mut patches = vec![empty; bias.len() / STRIP * spans];
        for (index, span) in Int8Rows::new(kernel, weights).0.iter().enumerate() {
            let output = index / spans;
            let patch = &mut patches[output / STRIP * spans + index % spans];
            let (panel, lane) = (output % STRIP / LANES, output % LANES);
            patch.scales[panel].0[lane] = span.scale.to_bits();
            for (words, quants) in patch.quants.iter_mut().zip(span.quants) {
                words[panel].0[lane] = quants as u32 ^ 0x8080_8080;
            }
        }
        Int8Linear { kernel, patches, bias, spans }
    }

    /// The number of outputs.
    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    /// Returns the mapped rows, end to end.
    pub fn forward(&self, inputs: &Int8Rows) -> Vec<f32> {
        let mut out = buffers::zeros(inputs.0.len() / self.spans * self.outputs());
        for column in 0..self.outputs() / SPAN {
            let cells = out.as_chunks_mut().0.get_mut(column..).unwrap_or_default();
            dispatch!(self.kernel, |simd| self.fill_column(simd, inputs, column, cells, self.outputs() / SPAN));
        }
        out
    }

    /// Returns the GELU of the mapped rows, rounded for the next map.
    pub fn gelu(&self, inputs: &Int8Rows) -> Int8Rows {
        let (rows, columns) = (inputs.0.len() / self.spans, self.outputs() / SPAN);
        let mut cells = vec![[0.0; SPAN]; rows];
        let mut out = vec![Span::zeroed(); rows * columns];
        for column in 0..columns {
            dispatch!(self.kernel, |simd| {
                self.fill_column(simd, inputs, column, &mut cells, 1);
                for (row, values) in cells.iter_mut().enumerate() {
                    for value in values.iter_mut() {
                        *value = gelu(*value);
                    }
                    out[row * columns + column] = Span::new(values);
                }
            });
        }
        Int8Rows(out)
    }

    /// Writes one span of each row's outputs to every `step`th cell, in the largest tiles that fit the registers.
    #[inline(always)]
    fn fill_column<S: Simd>(&self, simd: S, inputs: &Int8Rows, column: usize, cells: &mut [[f32; SPAN]], step: usize) {
        let rows = inputs.0.len() / self.spans;
        let panels = if S::WIDE { PANELS } else { 1 };
        for first in (column * SPAN..(column + 1) * SPAN).step_by(panels * LANES) {
            let mut row = 0;
            while row < rows {
                let (inputs, cells) = (&inputs.0[row * self.spans..], &mut cells[row * step..]);
                row += match rows - row {
                    6.. if S::WIDE => self.tile::<S, 6, PANELS>(simd, inputs, first, cells, step),
                    2.. if S::WIDE => self.tile::<S, 2, PANELS>(simd, inputs, first, cells, step),
                    _ if S::WIDE => self.tile::<S, 1, PANELS>(simd, inputs, first, cells, step),
                    4.. => self.tile::<S, 4, 1>(simd, inputs, first, cells, step),
                    _ => self.tile::<S, 1, 1>(simd, inputs, first, cells, step),
                };
            }
        }
    }

    /// Computes `WIDTH` panels of outputs, from output `first` on, for the first `ROWS` rows, and returns `ROWS`.
    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const WIDTH: usize>(
        &self,
        simd: S,
        inputs: &[Span],
        first: usize,
        cells: &mut [[f32; SPAN]],
        step: usize,
    ) -> usize {
        let panel = if WIDTH == PANELS { 0 } else { first % STRIP / LANES };
        let mut totals = [[simd.splat(0.0); WIDTH]; ROWS];
        for (p, bias) in self.bias[first..][..WIDTH * LANES].as_chunks::<LANES>().0.iter().enumerate() {
            for r in 0..ROWS {
                totals[r][p] = simd.load(&Word(bytemuck::cast(*bias)));
            }
        }
        for (span, patch) in self.patches[first / STRIP * self.spans..][..self.spans].iter().enumerate() {
            let mut rows = [&inputs[span]; ROWS];
            let mut sums = [[simd.start(0); WIDTH]; ROWS];
            for r in 0..ROWS {
                rows[r] = &inputs[r * self.spans + span];
                sums[r] = [simd.start(rows[r].correction); WIDTH];
            }
            for j in 0..QUANTS {
                for r in 0..ROWS {
                    for p in 0..WIDTH {
                        sums[r][p] = simd.dot(sums[r][p], &patch.quants[j][panel + p], rows[r].quants[j]);
                    }
                }
            }
            for r in 0..ROWS {
                for p in 0..WIDTH {
                    let scale = simd.mul(simd.load(&patch.scales[panel + p]), simd.splat(rows[r].scale));
                    totals[r][p] = simd.mul_add(simd.to_floats(sums[r][p]), scale, totals[r][p]);
                }
            }
        }
        for r in 0..ROWS {
            for p in 0..WIDTH {
                cells[r * step].as_chunks_mut::<LANES>().0[first % SPAN / LANES + p] = simd.to_array(totals[r][p]);
            }
        }
        ROWS
    }
}
