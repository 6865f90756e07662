//! The x86-64 instruction sets.
//!
//! Safety, throughout: only `detect` makes an `Avx512` or an `Avx2`, so whoever holds one may use its instructions.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::simd::{Halves, LANES, Simd, Word};

#[derive(Clone, Copy, Debug)]
pub struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let found = Avx2::<false>::detect().is_some()
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vnni");
        found.then_some(Self(()))
    }
}

impl Simd for Avx512 {
    const WIDE: bool = true;
    type Floats = __m512;
    type Sums = __m512i;

    #[inline(always)]
    fn enable<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
        fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        unsafe { with_avx512(work) }
    }
    #[inline(always)]
    fn splat(self, value: f32) -> __m512 {
        unsafe { _mm512_set1_ps(value) }
    }
    #[inline(always)]
    fn load(self, word: &Word) -> __m512 {
        cast(*word)
    }
    #[inline(always)]
    fn widen(self, halves: &Halves) -> __m512 {
        unsafe { _mm512_cvtph_ps(cast(*halves)) }
    }
    #[inline(always)]
    fn to_array(self, floats: __m512) -> [f32; LANES] {
        cast(floats)
    }
    #[inline(always)]
    fn mul(self, a: __m512, b: __m512) -> __m512 {
        unsafe { _mm512_mul_ps(a, b) }
    }
    #[inline(always)]
    fn mul_add(self, a: __m512, b: __m512, c: __m512) -> __m512 {
        unsafe { _mm512_fmadd_ps(a, b, c) }
    }
    #[inline(always)]
    fn start(self, correction: i32) -> __m512i {
        unsafe { _mm512_set1_epi32(correction) }
    }
    #[inline(always)]
    fn dot(self, sums: __m512i, weights: &Word, inputs: i32) -> __m512i {
        unsafe { _mm512_dpbusd_epi32(sums, cast(*weights), _mm512_set1_epi32(inputs)) }
    }
    #[inline(always)]
    fn to_floats(self, sums: __m512i) -> __m512 {
        unsafe { _mm512_cvtepi32_ps(sums) }
    }
    #[inline(always)]
    fn prefetch<T>(self, address: *const T) {
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }
}

/// Two 256-bit registers a vector, with or without the byte products of AVX-VNNI.
#[derive(Clone, Copy, Debug)]
pub struct Avx2<const VNNI: bool>(());

impl<const VNNI: bool> Avx2<VNNI> {
    pub fn detect() -> Option<Self> {
        let found = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
            && (!VNNI || is_x86_feature_detected!("avxvnni"));
        found.then_some(Self(()))
    }

    #[inline(always)]
    fn dot_half(self, sums: __m256i, weights: __m256i, inputs: __m256i) -> __m256i {
        unsafe {
            if VNNI {
                return _mm256_dpbusd_avx_epi32(sums, weights, inputs);
            }
            // Biased weights would saturate the 16-bit pair sums, so the weights' signs move to the inputs.
            let signed = _mm256_xor_si256(weights, _mm256_set1_epi8(i8::MIN));
            let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(signed), _mm256_sign_epi8(inputs, signed));
            _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
        }
    }
}

impl<const VNNI: bool> Simd for Avx2<VNNI> {
    const WIDE: bool = false;
    type Floats = [__m256; 2];
    type Sums = [__m256i; 2];

    #[inline(always)]
    fn enable<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[target_feature(enable = "avx2,fma,f16c,avxvnni")]
        fn with_avx_vnni<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        unsafe { if VNNI { with_avx_vnni(work) } else { with_avx2(work) } }
    }
    #[inline(always)]
    fn splat(self, value: f32) -> Self::Floats {
        unsafe { [_mm256_set1_ps(value); 2] }
    }
    #[inline(always)]
    fn load(self, word: &Word) -> Self::Floats {
        cast(*word)
    }
    #[inline(always)]
    fn widen(self, halves: &Halves) -> Self::Floats {
        let [low, high]: [__m128i; 2] = cast(*halves);
        unsafe { [_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)] }
    }
    #[inline(always)]
    fn to_array(self, floats: Self::Floats) -> [f32; LANES] {
        cast(floats)
    }
    #[inline(always)]
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        unsafe { [_mm256_mul_ps(a[0], b[0]), _mm256_mul_ps(a[1], b[1])] }
    }
    #[inline(always)]
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats {
        unsafe { [_mm256_fmadd_ps(a[0], b[0], c[0]), _mm256_fmadd_ps(a[1], b[1], c[1])] }
    }
    #[inline(always)]
    fn start(self, correction: i32) -> Self::Sums {
        unsafe { [_mm256_set1_epi32(if VNNI { correction } else { 0 }); 2] }
    }
    #[inline(always)]
    fn dot(self, sums: Self::Sums, weights: &Word, inputs: i32) -> Self::Sums {
        let [low, high]: [__m256i; 2] = cast(*weights);
        let inputs = unsafe { _mm256_set1_epi32(inputs) };
        [self.dot_half(sums[0], low, inputs), self.dot_half(sums[1], high, inputs)]
    }
    #[inline(always)]
    fn to_floats(self, sums: Self::Sums) -> Self::Floats {
        unsafe { [_mm256_cvtepi32_ps(sums[0]), _mm256_cvtepi32_ps(sums[1])] }
    }
    #[inline(always)]
    fn prefetch<T>(self, address: *const T) {
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }
}
