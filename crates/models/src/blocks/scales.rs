//! Counts and shares on a scale that suits a small network.

use cross_nn::simd::ln_1p;

/// A count on a scale of about 0 to 3.
#[inline(always)]
pub fn amount(count: f32) -> f32 {
    0.5 * ln_1p(count)
}

/// A share of 0 to 1 on the same scale, on which 1 in 1,000 is well clear of none.
#[inline(always)]
pub fn share(part: f32) -> f32 {
    0.3 * ln_1p(1e4 * part)
}
