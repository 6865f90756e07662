//! Sharing the rows of one output among the threads.

use rayon::prelude::*;

use crate::Pass;

/// The smallest output that is shared. Below it, waking a thread costs more than it saves.
const MIN_SHARED: usize = 1 << 14;

/// A division of an output's rows into bands, one for each thread.
#[derive(Clone, Copy, Debug)]
pub struct Bands(usize);

impl Pass {
    /// The bands that this pass's work is cut into: one, unless it is [on all threads](Pass::on_all_threads).
    pub fn bands(&self) -> Bands {
        Bands(if self.0.has_all_threads { rayon::current_num_threads() } else { 1 })
    }
}

impl Bands {
    /// Gives `work` each band of the rows of `out`, with the number of its first row.
    pub fn fill(self, out: &mut [f32], cols: usize, work: impl Fn(usize, &mut [f32]) + Sync) {
        if self.0 == 1 || out.len() < MIN_SHARED {
            return work(0, out);
        }
        let rows = (out.len() / cols).div_ceil(self.0);
        out.par_chunks_mut(rows * cols).enumerate().for_each(|(band, out)| work(band * rows, out));
    }
}

/// The row of this number, if it lies in the band that starts at row `first`.
#[inline(always)]
pub(crate) fn row_in(band: &mut [f32], first: usize, row: u32, cols: usize) -> Option<&mut [f32]> {
    let start = (row as usize).checked_sub(first)? * cols;
    band.get_mut(start..start + cols)
}
