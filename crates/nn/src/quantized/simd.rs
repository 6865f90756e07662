//! Sixteen-lane vectors, whatever the instructions behind them.

use bytemuck::{Pod, Zeroable};
use half::f16;

pub const LANES: usize = 16;

/// One cache line: four bytes from each of sixteen matrix rows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Word(pub [u32; LANES]);

pub type Halves = [f16; LANES];

/// What the kernels need of an instruction set. Holding a value proves that the CPU has it.
pub trait Simd: Copy {
    /// Whether there are 32 registers of 16 lanes, which allows larger tiles.
    const WIDE: bool;
    type Floats: Copy;
    type Sums: Copy;

    /// Runs `work`, which must be inlined, with these instructions enabled.
    fn enable<T>(self, work: impl FnOnce() -> T) -> T;
    fn splat(self, value: f32) -> Self::Floats;
    /// Reads a word's bits as floats.
    fn load(self, word: &Word) -> Self::Floats;
    fn widen(self, halves: &Halves) -> Self::Floats;
    fn to_array(self, floats: Self::Floats) -> [f32; LANES];
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    /// Starts sums of products. `correction` cancels the weights' bias of 128, where `dot` leaves it in.
    fn start(self, correction: i32) -> Self::Sums;
    /// Adds to each lane the product of its four weights with the four signed bytes of `inputs`.
    fn dot(self, sums: Self::Sums, weights: &Word, inputs: i32) -> Self::Sums;
    fn to_floats(self, sums: Self::Sums) -> Self::Floats;
    /// Hints that `address`, which need not be valid, will be read soon.
    fn prefetch<T>(self, _address: *const T) {}
}

/// Plain Rust, for any CPU.
#[derive(Clone, Copy, Debug)]
pub struct Portable;

impl Simd for Portable {
    const WIDE: bool = false;
    type Floats = [f32; LANES];
    type Sums = [i32; LANES];

    fn enable<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }
    #[inline(always)]
    fn splat(self, value: f32) -> Self::Floats {
        [value; LANES]
    }
    #[inline(always)]
    fn load(self, word: &Word) -> Self::Floats {
        bytemuck::cast(word.0)
    }
    #[inline(always)]
    fn widen(self, halves: &Halves) -> Self::Floats {
        let mut floats = [0.0; LANES];
        half::slice::HalfFloatSliceExt::convert_to_f32_slice(&halves[..], &mut floats);
        floats
    }
    #[inline(always)]
    fn to_array(self, floats: Self::Floats) -> [f32; LANES] {
        floats
    }
    #[inline(always)]
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        lanes(|l| a[l] * b[l])
    }
    #[inline(always)]
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats {
        lanes(|l| a[l].mul_add(b[l], c[l]))
    }
    #[inline(always)]
    fn start(self, _correction: i32) -> Self::Sums {
        [0; LANES]
    }
    #[inline(always)]
    fn dot(self, mut sums: Self::Sums, weights: &Word, inputs: i32) -> Self::Sums {
        for byte in 0..4 {
            let input = i32::from((inputs >> (8 * byte)) as i8);
            sums = lanes(|l| sums[l] + ((weights.0[l] >> (8 * byte) & 0xff) as i32 - 128) * input);
        }
        sums
    }
    #[inline(always)]
    fn to_floats(self, sums: Self::Sums) -> Self::Floats {
        lanes(|l| sums[l] as f32)
    }
}

/// Like `array::from_fn`, but sure to be inlined, and so compiled with the caller's instructions.
#[inline(always)]
pub fn lanes<T: Copy + Default>(lane: impl Fn(usize) -> T) -> [T; LANES] {
    let mut values = [T::default(); LANES];
    for l in 0..LANES {
        values[l] = lane(l);
    }
    values
}

/// Adding this to a float below 2²² rounds it to an integer, which is then in the low bits of the sum.
pub const ROUNDER: f32 = 12_582_912.0;

/// eˣ to a relative 1e-6, without branches. Exactly 0 below -80, which keeps slow subnormals out of later products.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let bounded = x.clamp(-80.0, 80.0);
    let shifted = bounded.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let twos = shifted - ROUNDER;
    let rest = twos.mul_add(2.121_944_4e-4, twos.mul_add(-0.693_359_4, bounded));
    let mut series: f32 = 1.0 / 720.0;
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(rest, coefficient);
    }
    let power = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    if x < -80.0 { 0.0 } else { series * power }
}

/// x·Φ(x) to within 3e-4, which is ample for a value that is then rounded to 8 bits. Φ is a least-squares polynomial that
/// reaches 0 and 1 at ∓3.8.
#[inline(always)]
pub fn gelu(x: f32) -> f32 {
    let bounded = x.clamp(-3.8, 3.8);
    let square = bounded * bounded;
    let mut series: f32 = 3.560_509e-8;
    for coefficient in [-2.221_87e-6, 5.975_05e-5, -9.232_74e-4, 9.281_062e-3, -6.565_433e-2, 0.398_642_4] {
        series = series.mul_add(square, coefficient);
    }
    x * bounded.mul_add(series, 0.5)
}
