//! Scalar code that the compiler turns into the widest vector instructions of the machine that runs it.

/// Runs `work` with this CPU's vector instructions. Only code inlined into it gains, so mark it `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

const LANES: usize = 16;

/// Sixteen running sums, since a compiler may not reorder one.
pub(crate) type Lanes = [f32; LANES];

/// Adds each term(aᵢ, bᵢ) to one of the running sums.
#[inline(always)]
pub(crate) fn add_pairs(sums: &mut Lanes, a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) {
    let (a_chunks, a_rest) = a.as_chunks::<LANES>();
    let (b_chunks, b_rest) = b.as_chunks::<LANES>();
    let mut own = *sums;
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..LANES {
            own[lane] += term(a[lane], b[lane]);
        }
    }
    *sums = own;
    for (sum, (&a, &b)) in sums.iter_mut().zip(a_rest.iter().zip(b_rest)) {
        *sum += term(a, b);
    }
}

/// Σ term(aᵢ, bᵢ).
#[inline(always)]
pub fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let mut sums = [0.0; LANES];
    add_pairs(&mut sums, a, b, term);
    let mut total = [0.0];
    totals(&[sums], &mut total);
    total[0]
}

/// The most rows of [`row_sums`].
pub(crate) const ROWS: usize = 8;

/// For each row of `cols` values, Σ term(the row's index, value).
#[inline(always)]
pub(crate) fn row_sums(rows: &[f32], cols: usize, term: impl Fn(usize, f32) -> f32) -> [f32; ROWS] {
    let mut sums = [Lanes::default(); ROWS];
    for (index, (sums, row)) in sums.iter_mut().zip(rows.chunks_exact(cols)).enumerate() {
        add_pairs(sums, row, row, |value, _| term(index, value));
    }
    let mut out = [0.0; ROWS];
    totals(&sums[..rows.len() / cols], &mut out);
    out
}

/// The total of each set of running sums. It is out of line, or the compiler narrows the loop that feeds it to suit
/// this sum. The call costs more than a short row's terms, so such rows share one.
#[inline(never)]
pub(crate) fn totals(sums: &[Lanes], out: &mut [f32]) {
    for (sums, out) in sums.iter().zip(out) {
        let quarter: [f32; 4] = std::array::from_fn(|i| (sums[i] + sums[i + 4]) + (sums[i + 8] + sums[i + 12]));
        *out = (quarter[0] + quarter[2]) + (quarter[1] + quarter[3]);
    }
}

/// The dot product of two vectors of 16-bit integers, which must fit 32 bits.
#[inline(always)]
pub fn dot_i16(a: &[i16], b: &[i16]) -> f32 {
    let plain = |a: &[i16], b: &[i16]| {
        a.iter().zip(b).fold(0i32, |sum, (&a, &b)| sum.wrapping_add(i32::from(a) * i32::from(b)))
    };
    // The compiler fills only half of a 512-bit register for this loop.
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V4::try_new().filter(|_| a.len() == b.len()) {
        let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
        let sum = simd.vectorize(
            #[inline(always)]
            || {
                let mut sums = simd.splat_i32x16(0);
                for (&a, &b) in a_chunks.iter().zip(b_chunks) {
                    let products = simd.multiply_wrapping_add_adjacent_i16x32(pulp::cast(a), pulp::cast(b));
                    sums = simd.wrapping_add_i32x16(sums, products);
                }
                simd.avx512f._mm512_reduce_add_epi32(pulp::cast(sums))
            },
        );
        return sum.wrapping_add(plain(a_rest, b_rest)) as f32;
    }
    plain(a, b) as f32
}

/// The dot product of two slices of one length.
#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_pairs(a, b, |a, b| a * b)
}

/// Adds `scale` times `values` to `sum`, as far as the shorter of the two goes.
#[inline(always)]
pub fn add_scaled(sum: &mut [f32], scale: f32, values: &[f32]) {
    for (sum, value) in sum.iter_mut().zip(values) {
        *sum += scale * value;
    }
}

/// Adding this leaves a small float's nearest integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// eˣ to a relative 2·10⁻⁷, saturating near e^±87.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let x = x.clamp(-87.0, 87.0);
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let twos = rounded - ROUNDER;
    let r = (x - twos * 0.693_359_4) + twos * 2.121_944_4e-4;
    let series = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * series)));
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

/// The logistic function, 1 / (1 + e⁻ˣ).
#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// The standard normal distribution function and density (Abramowitz and Stegun, 7.1.26; error under 2·10⁻⁷).
#[inline(always)]
pub(crate) fn normal(x: f32) -> (f32, f32) {
    let t = 1.0 / (1.0 + 0.231_641_9 * x.abs());
    let bell = exp(-0.5 * x * x);
    let tail = bell * t * (0.127_414_8 + t * (-0.142_248_37 + t * (0.710_706_9 + t * (-0.726_576 + t * 0.530_702_7))));
    (if x < 0.0 { tail } else { 1.0 - tail }, bell * 0.398_942_3)
}

/// cos(x + quarter_turns·π/2). The angle is reduced in 64 bits, since ages in seconds reach 10⁹.
#[inline(always)]
pub(crate) fn cos(x: f32, quarter_turns: f64) -> f32 {
    let turns = f64::from(x) * (0.5 / std::f64::consts::PI) + 0.25 * quarter_turns;
    let fraction = (turns - turns.round_ties_even()) as f32;
    let y = (0.25 - fraction.abs()) * std::f32::consts::TAU;
    let s = y * y;
    let series = -1.0 / 5040.0 + s * (1.0 / 362_880.0 - s * (1.0 / 39_916_800.0));
    y * (1.0 + s * (-1.0 / 6.0 + s * (1.0 / 120.0 + s * series)))
}

/// Replaces scores by their softmax.
#[inline(always)]
pub fn softmax(scores: &mut [f32]) {
    softmax_rows(scores, scores.len().max(1), 1.0);
}

/// Replaces each row of `cols` scores by the softmax of `scale` times them.
///
/// Each step is taken for all rows before the next, so that the processor never waits for one row's sum.
#[inline(always)]
pub(crate) fn softmax_rows(scores: &mut [f32], cols: usize, scale: f32) {
    // Floats order as these integers do, and only an integer maximum vectorises.
    let flip = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    for row in scores.chunks_exact_mut(cols) {
        let top = row.iter().fold(i32::MIN, |top, score| top.max(flip(score.to_bits() as i32)));
        let top = f32::from_bits(flip(top) as u32);
        for score in row {
            *score -= top;
        }
    }
    for score in scores.iter_mut() {
        // An exact zero keeps slow subnormal numbers out of later products.
        *score = if scale * *score < -80.0 { 0.0 } else { exp(scale * *score) };
    }
    for rows in scores.chunks_mut(ROWS * cols) {
        let mut shares = row_sums(rows, cols, |_, score| score);
        for share in &mut shares {
            *share = share.recip();
        }
        for (row, share) in rows.chunks_exact_mut(cols).zip(shares) {
            for score in row {
                *score *= share;
            }
        }
    }
}

/// ln(1 + x) to about three digits. The exact one would be most of the cost of a candidate's features.
#[inline(always)]
pub fn ln_1p(x: f32) -> f32 {
    let bits = (1.0 + x).to_bits();
    let fraction = f32::from_bits(bits & 0x007f_ffff | 0x3f80_0000) - 1.0;
    let log2 = ((bits >> 23) as i32 - 127) as f32
        + fraction * (1.420_864_5 + fraction * (-0.577_250_6 + fraction * 0.156_386_1));
    log2 * std::f32::consts::LN_2
}
