//! Dropout masks that are computed, never stored.

use candle_core::{D, Result, Tensor};

/// The finaliser of MurmurHash3: cheap enough to run on every element, in vector registers.
#[inline(always)]
pub(crate) fn hash(x: u32) -> u32 {
    let x = (x ^ (x >> 16)).wrapping_mul(0x85eb_ca6b);
    let x = (x ^ (x >> 13)).wrapping_mul(0xc2b2_ae35);
    x ^ (x >> 16)
}

/// One dropout mask, as a function of an element's index.
#[derive(Clone, Copy)]
pub(crate) struct Dropout {
    seed: u32,
    threshold: u32,
    scale: f32,
}

impl Dropout {
    pub const NONE: Dropout = Dropout { seed: 0, threshold: 0, scale: 1.0 };

    pub fn new(rate: f32, seed: u64, site: u32) -> Dropout {
        let seed = hash(hash(hash(site) ^ seed as u32) ^ (seed >> 32) as u32);
        Dropout { seed, threshold: (f64::from(rate) * f64::from(u32::MAX)) as u32, scale: 1.0 / (1.0 - rate) }
    }

    #[inline(always)]
    pub fn is_active(self) -> bool {
        self.threshold > 0
    }

    /// What the element at `index` is multiplied by.
    #[inline(always)]
    pub fn factor(self, index: usize) -> f32 {
        if !self.is_active() || hash(self.seed.wrapping_add(index as u32)) >= self.threshold { self.scale } else { 0.0 }
    }

    /// Multiplies values that stand at `first` and after by their factors.
    #[inline(always)]
    pub fn apply(self, values: &mut [f32], first: usize) {
        if self.is_active() {
            for (index, value) in values.iter_mut().enumerate() {
                *value *= self.factor(first + index);
            }
        }
    }

    /// Does the same to a copy, which replaces what `copy` held.
    #[inline(always)]
    pub fn apply_to_copy(self, values: &[f32], first: usize, copy: &mut Vec<f32>) {
        copy.clear();
        copy.extend_from_slice(values);
        self.apply(copy, first);
    }

    /// The composed twin of [`Dropout::apply`] on all of `x`.
    pub fn composed(self, x: &Tensor) -> Result<Tensor> {
        self.composed_at(x, (0..x.elem_count()).step_by(x.dim(D::Minus1)?))
    }

    /// Dropout from candle's operations, where `starts` gives the index of each row's first element.
    pub fn composed_at(self, x: &Tensor, starts: impl Iterator<Item = usize>) -> Result<Tensor> {
        if !self.is_active() {
            return Ok(x.clone());
        }
        #[cfg(feature = "cuda")]
        if x.device().is_cuda() {
            let head = [self.seed, self.threshold, self.scale.to_bits()];
            return crate::cuda::dropout(x, head.into_iter().chain(starts.map(|start| start as u32)).collect());
        }
        let cols = x.dim(D::Minus1)?;
        let factors = starts.flat_map(|start| start..start + cols).map(|index| self.factor(index)).collect();
        x * Tensor::from_vec(factors, x.shape(), x.device())?
    }
}
