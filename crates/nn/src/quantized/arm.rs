//! NEON with its dot-product extension, which Apple silicon and Graviton 2 and later have.
//!
//! Safety, throughout: only `detect` makes a `NeonDot`, so whoever holds one may use its instructions.

use std::arch::{aarch64::*, asm, is_aarch64_feature_detected};

use bytemuck::cast;

use super::simd::{Halves, LANES, Portable, Simd, Word};

/// Four 128-bit registers a vector.
#[derive(Clone, Copy, Debug)]
pub struct NeonDot(());

impl NeonDot {
    pub fn detect() -> Option<Self> {
        is_aarch64_feature_detected!("dotprod").then_some(Self(()))
    }
}

/// `sdot`, whose intrinsic is not in stable Rust.
#[inline]
#[target_feature(enable = "dotprod")]
fn signed_dot(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) sums, in(vreg) a, in(vreg) b,
            options(pure, nomem, nostack, preserves_flags)
        );
    }
    sums
}

#[inline(always)]
fn quarters<T>(quarter: impl Fn(usize) -> T) -> [T; 4] {
    [quarter(0), quarter(1), quarter(2), quarter(3)]
}

impl Simd for NeonDot {
    const WIDE: bool = false;
    type Floats = [float32x4_t; 4];
    type Sums = [int32x4_t; 4];

    #[inline(always)]
    fn enable<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "dotprod")]
        fn with_dot_products<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        unsafe { with_dot_products(work) }
    }
    #[inline(always)]
    fn splat(self, value: f32) -> Self::Floats {
        unsafe { [vdupq_n_f32(value); 4] }
    }
    #[inline(always)]
    fn load(self, word: &Word) -> Self::Floats {
        cast(word.0)
    }
    #[inline(always)]
    fn widen(self, halves: &Halves) -> Self::Floats {
        cast(Portable.widen(halves))
    }
    #[inline(always)]
    fn to_array(self, floats: Self::Floats) -> [f32; LANES] {
        cast(floats)
    }
    #[inline(always)]
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        quarters(|q| unsafe { vmulq_f32(a[q], b[q]) })
    }
    #[inline(always)]
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats {
        quarters(|q| unsafe { vfmaq_f32(c[q], a[q], b[q]) })
    }
    #[inline(always)]
    fn start(self, _correction: i32) -> Self::Sums {
        unsafe { [vdupq_n_s32(0); 4] }
    }
    #[inline(always)]
    fn dot(self, sums: Self::Sums, weights: &Word, inputs: i32) -> Self::Sums {
        let biased: [int8x16_t; 4] = cast(weights.0);
        unsafe {
            let inputs = vreinterpretq_s8_s32(vdupq_n_s32(inputs));
            // Flipping the top bit takes the bias of 128 off a weight.
            let bias = vdupq_n_s8(i8::MIN);
            [
                signed_dot(sums[0], veorq_s8(biased[0], bias), inputs),
                signed_dot(sums[1], veorq_s8(biased[1], bias), inputs),
                signed_dot(sums[2], veorq_s8(biased[2], bias), inputs),
                signed_dot(sums[3], veorq_s8(biased[3], bias), inputs),
            ]
        }
    }
    #[inline(always)]
    fn to_floats(self, sums: Self::Sums) -> Self::Floats {
        quarters(|q| unsafe { vcvtq_f32_s32(sums[q]) })
    }
}
