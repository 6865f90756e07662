//! The innermost product: every input row times one *strip*, two unpacked panels that make 32 outputs.

use std::ops::Range;

use super::BLOCK;
use super::activations::{Activations, Block};
use super::formats::Group;
use super::simd::{LANES, Simd, Word};

/// One input row's outputs from a strip.
pub type Outputs = [f32; BLOCK];

/// Fills `out`, one entry an input row. Meanwhile `upcoming` is fetched from memory.
#[inline(always)]
pub fn multiply<S: Simd>(
    simd: S,
    group: Group,
    strip: &[Word],
    upcoming: &[Word],
    inputs: &Activations,
    out: &mut [Outputs],
) {
    let mut tiles = Tiles { simd, strip, upcoming: upcoming.as_ptr_range(), inputs, out };
    match (group.quants, group.offsets) {
        (8, false) => tiles.all::<8, false>(),
        (8, true) => tiles.all::<8, true>(),
        (_, false) => tiles.all::<4, false>(),
        (_, true) => tiles.all::<4, true>(),
    }
}

struct Tiles<'a, S> {
    simd: S,
    strip: &'a [Word],
    upcoming: Range<*const Word>,
    inputs: &'a Activations,
    out: &'a mut [Outputs],
}

impl<S: Simd> Tiles<'_, S> {
    /// Covers the rows with the largest tiles that fit the registers.
    #[inline(always)]
    fn all<const QUANTS: usize, const OFFSETS: bool>(&mut self) {
        let mut row = 0;
        while row < self.inputs.rows {
            row += match self.inputs.rows - row {
                6.. if S::WIDE => self.rows::<6, QUANTS, OFFSETS>(row),
                3.. => self.rows::<3, QUANTS, OFFSETS>(row),
                _ => self.rows::<1, QUANTS, OFFSETS>(row),
            };
        }
    }

    #[inline(always)]
    fn rows<const ROWS: usize, const QUANTS: usize, const OFFSETS: bool>(&mut self, row: usize) -> usize {
        if S::WIDE {
            self.tile::<ROWS, 2, QUANTS, OFFSETS>(row, 0);
        } else {
            for panel in 0..2 {
                self.tile::<ROWS, 1, QUANTS, OFFSETS>(row, panel);
            }
        }
        ROWS
    }

    #[inline(always)]
    fn tile<const ROWS: usize, const PANELS: usize, const QUANTS: usize, const OFFSETS: bool>(
        &mut self,
        row: usize,
        panel: usize,
    ) {
        let simd = self.simd;
        let group = Group { quants: QUANTS, offsets: OFFSETS };
        let (blocks, panel_words) = (self.inputs.width / BLOCK, group.panel_words(self.inputs.width));
        let inputs: &[Block] = &self.inputs.blocks[row * blocks..][..ROWS * blocks];
        let weights = &self.strip[panel * panel_words..][..PANELS * panel_words];
        let groups_per_block = BLOCK / 4 / QUANTS;

        let mut totals = [[simd.splat(0.0); PANELS]; ROWS];
        for g in 0..blocks * groups_per_block {
            if self.upcoming.start < self.upcoming.end {
                for _ in 0..3 {
                    simd.prefetch(self.upcoming.start);
                    self.upcoming.start = self.upcoming.start.wrapping_add(1);
                }
            }
            // SAFETY: the slices above hold ROWS rows of `blocks` blocks, and PANELS panels of that many groups.
            let input = |r: usize| unsafe { inputs.get_unchecked(r * blocks + g / groups_per_block) };
            let word = |p: usize, w: usize| unsafe { weights.get_unchecked(p * panel_words + g * group.words() + w) };
            let part = g % groups_per_block;
            let correction = |r: usize| input(r).corrections[if groups_per_block == 1 { 2 } else { part }];

            let mut sums = [[simd.start(0); PANELS]; ROWS];
            for r in 0..ROWS {
                sums[r] = [simd.start(correction(r)); PANELS];
            }
            for j in 0..QUANTS {
                for r in 0..ROWS {
                    for p in 0..PANELS {
                        let quants = word(p, group.words() - QUANTS + j);
                        sums[r][p] = simd.dot(sums[r][p], quants, input(r).quants[part * QUANTS + j]);
                    }
                }
            }
            for r in 0..ROWS {
                for p in 0..PANELS {
                    let scale = simd.mul(simd.load(word(p, 0)), simd.splat(input(r).scale));
                    totals[r][p] = simd.mul_add(simd.to_floats(sums[r][p]), scale, totals[r][p]);
                    if OFFSETS {
                        let sum = simd.splat(correction(r) as f32 * input(r).scale);
                        totals[r][p] = simd.mul_add(simd.load(word(p, 1)), sum, totals[r][p]);
                    }
                }
            }
        }
        let out = &mut self.out[row..row + ROWS];
        for r in 0..ROWS {
            for p in 0..PANELS {
                out[r].as_chunks_mut::<LANES>().0[panel + p] = simd.to_array(totals[r][p]);
            }
        }
    }
}
