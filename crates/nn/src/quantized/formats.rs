//! GGUF's block formats, as ggml defines them, and their expansion to the one form that the tiles multiply.
//!
//! A *panel* is sixteen matrix rows, interleaved four bytes at a time. Each lane of a [`Word`] is then one row, and
//! the same shifts and masks unpack all sixteen. An unpacked panel is a run of *groups*: a word of scales, perhaps a
//! word of offsets, and words of quants, where weight = scale × (quant − 128) + offset × `OFFSET_UNIT`.

use bytemuck::cast;
use candle_core::quantized::GgmlDType;
use half::f16;

use super::simd::{LANES, Simd, Word, lanes};

/// Offsets are stored in this unit so that an input block's correction can stand for its sum.
pub const OFFSET_UNIT: f32 = -128.0;

/// The shape of an unpacked group.
#[derive(Clone, Copy)]
pub struct Group {
    /// Words of quants: 8 where 32 weights share a scale, 4 where 16 do.
    pub quants: usize,
    pub offsets: bool,
}

impl Group {
    /// `None` for a format that is not unpacked here.
    pub fn of(format: GgmlDType) -> Option<Self> {
        use GgmlDType::*;
        let (quants, offsets) = match format {
            Q8_0 | Q4_0 | Q5_0 => (8, false),
            Q4_1 | Q5_1 | Q4K | Q5K => (8, true),
            Q3K | Q6K => (4, false),
            Q2K => (4, true),
            F32 | F16 | BF16 | Q8_1 | Q8K => return None,
        };
        Some(Self { quants, offsets })
    }

    pub const fn words(self) -> usize {
        1 + self.offsets as usize + self.quants
    }

    /// The words in an unpacked panel whose rows have `width` weights.
    pub fn panel_words(self, width: usize) -> usize {
        width / (4 * self.quants) * self.words()
    }
}

/// The words that a block takes in a packed panel.
pub fn block_words(format: GgmlDType) -> usize {
    format.type_size().div_ceil(4)
}

/// Interleaves up to sixteen `rows` of `row_bytes` each into a zeroed `panel`.
pub fn interleave(format: GgmlDType, rows: &[u8], row_bytes: usize, panel: &mut [Word]) {
    let size = format.type_size();
    // These start with a lone 16-bit scale; padding in front keeps their quants on word boundaries.
    let padding = if matches!(format, GgmlDType::Q8_0 | GgmlDType::Q4_0 | GgmlDType::Q5_0) { 2 } else { 0 };
    let mut padded = vec![0; 4 * block_words(format)];
    for (lane, row) in rows.chunks_exact(row_bytes).enumerate() {
        for (block, words) in row.chunks_exact(size).zip(panel.chunks_exact_mut(block_words(format))) {
            padded[padding..padding + size].copy_from_slice(block);
            for (word, bytes) in words.iter_mut().zip(padded.as_chunks().0) {
                word.0[lane] = u32::from_le_bytes(*bytes);
            }
        }
    }
}

/// Expands whole panels of `packed` into `unpacked`.
#[inline(always)]
pub fn unpack<S: Simd>(simd: S, format: GgmlDType, group: Group, packed: &[Word], unpacked: &mut [Word]) {
    use GgmlDType::*;
    let blocks = packed.chunks_exact(block_words(format));
    for (block, out) in blocks.zip(unpacked.chunks_exact_mut(group.panel_words(format.block_size()))) {
        match format {
            Q8_0 => {
                out[0] = Word(cast(half(simd, &block[0], 1)));
                for j in 0..8 {
                    out[1 + j] = Word(lanes(|l| block[1 + j].0[l] ^ each_byte(128)));
                }
            }
            Q4_0 | Q4_1 | Q5_0 | Q5_1 => unpack_small(simd, matches!(format, Q5_0 | Q5_1), group.offsets, block, out),
            Q4K | Q5K => unpack_q4k_q5k(simd, format == Q5K, block, out),
            Q6K => unpack_q6k(simd, block, out),
            Q3K => unpack_q3k(simd, block, out),
            Q2K => unpack_q2k(simd, block, out),
            F32 | F16 | BF16 | Q8_1 | Q8K => unreachable!("{format:?} has no group"),
        }
    }
}

const fn each_byte(byte: u32) -> u32 {
    byte * 0x0101_0101
}

/// The first or second 16-bit float of each lane.
#[inline(always)]
fn half<S: Simd>(simd: S, word: &Word, which: usize) -> [f32; LANES] {
    simd.to_array(simd.widen(&lanes(|l| f16::from_bits((word.0[l] >> (16 * which)) as u16))))
}

/// `count` bits, from bit `shift` up, of byte `index` of each lane's `words`.
#[inline(always)]
fn field(words: &[Word], index: usize, shift: usize, count: u32) -> [u32; LANES] {
    let word = &words[index / 4];
    lanes(|l| word.0[l] >> (8 * (index % 4) + shift) & ((1 << count) - 1))
}

/// `count` bits, from bit `shift` up, of every byte.
#[inline(always)]
fn bits(word: &Word, shift: usize, count: u32) -> [u32; LANES] {
    lanes(|l| word.0[l] >> shift & each_byte((1 << count) - 1))
}

/// Puts `high` above the `count` bits of `low`.
#[inline(always)]
fn join(low: [u32; LANES], count: u32, high: [u32; LANES]) -> [u32; LANES] {
    lanes(|l| low[l] | high[l] << count)
}

/// Moves the quant that stands for zero from `zero` to 128.
#[inline(always)]
fn biased(quants: [u32; LANES], zero: u32) -> Word {
    Word(lanes(|l| quants[l] + each_byte(128 - zero)))
}

#[inline(always)]
fn scaled(unit: [f32; LANES], multiples: [u32; LANES], zero: i32) -> Word {
    Word(cast(lanes(|l| unit[l] * (multiples[l] as i32 - zero) as f32)))
}

/// The unit of a K-format's minima, which are subtracted, as a unit of offsets.
#[inline(always)]
fn offset_unit<S: Simd>(simd: S, word: &Word) -> [f32; LANES] {
    let unit = half(simd, word, 1);
    lanes(|l| -unit[l] / OFFSET_UNIT)
}

/// Scale and perhaps offset; perhaps 32 fifth bits; 16 bytes of nibbles.
#[inline(always)]
fn unpack_small<S: Simd>(simd: S, five_bits: bool, offsets: bool, block: &[Word], out: &mut [Word]) {
    out[0] = Word(cast(half(simd, &block[0], usize::from(!offsets))));
    if offsets {
        let offset = half(simd, &block[0], 1);
        out[1] = Word(cast(lanes(|l| offset[l] / OFFSET_UNIT)));
    }
    let zero = if offsets { 0 } else { 8 << u32::from(five_bits) };
    for j in 0..8 {
        let mut quants = bits(&block[1 + usize::from(five_bits) + j % 4], 4 * (j / 4), 4);
        if five_bits {
            // The product moves each of four bits to the bottom of its own byte.
            quants = join(quants, 4, lanes(|l| ((block[1].0[l] >> (4 * j) & 15) * 0x0020_4081) & each_byte(1)));
        }
        out[1 + usize::from(offsets) + j] = biased(quants, zero);
    }
}

/// Two units; 12 bytes of 6-bit scales and minima; perhaps 32 bytes of fifth bits; 128 bytes of nibbles.
#[inline(always)]
fn unpack_q4k_q5k<S: Simd>(simd: S, five_bits: bool, block: &[Word], out: &mut [Word]) {
    let units = [half(simd, &block[0], 0), offset_unit(simd, &block[0])];
    let (packed, nibbles) = (&block[1..4], &block[if five_bits { 12 } else { 4 }..]);
    for (g, out) in out.as_chunks_mut::<10>().0.iter_mut().enumerate() {
        for which in 0..2 {
            let multiples = match g {
                0..4 => field(packed, g + 4 * which, 0, 6),
                _ => join(field(packed, g + 4, 4 * which, 4), 4, field(packed, g - 4 + 4 * which, 6, 2)),
            };
            out[which] = scaled(units[which], multiples, 0);
        }
        for j in 0..8 {
            let low = bits(&nibbles[g / 2 * 8 + j], 4 * (g % 2), 4);
            out[2 + j] = biased(if five_bits { join(low, 4, bits(&block[4 + j], g, 1)) } else { low }, 0);
        }
    }
}

/// 128 bytes of nibbles; 64 bytes of upper bit pairs; 16 signed scales; their unit.
#[inline(always)]
fn unpack_q6k<S: Simd>(simd: S, block: &[Word], out: &mut [Word]) {
    let unit = half(simd, &block[52], 0);
    for (g, out) in out.as_chunks_mut::<5>().0.iter_mut().enumerate() {
        let scales = field(&block[48..], g, 0, 8);
        out[0] = scaled(unit, lanes(|l| scales[l] ^ 128), 128);
        for j in 0..4 {
            let low = bits(&block[g / 8 * 16 + g % 4 * 4 + j], g % 8 / 4 * 4, 4);
            out[1 + j] = biased(join(low, 4, bit_pairs(&block[32..], g, j)), 32);
        }
    }
}

/// 32 bytes of third bits; 64 bytes of bit pairs; 12 bytes of 6-bit scales; their unit.
#[inline(always)]
fn unpack_q3k<S: Simd>(simd: S, block: &[Word], out: &mut [Word]) {
    let (packed, unit) = (&block[24..27], half(simd, &block[27], 0));
    for (g, out) in out.as_chunks_mut::<5>().0.iter_mut().enumerate() {
        out[0] = scaled(unit, join(field(packed, g % 8, g / 8 * 4, 4), 4, field(packed, 8 + g % 4, g / 4 * 2, 2)), 32);
        for j in 0..4 {
            out[1 + j] = biased(join(bit_pairs(&block[8..], g, j), 2, bits(&block[g % 2 * 4 + j], g / 2, 1)), 4);
        }
    }
}

/// 16 bytes of 4-bit scales and minima; 64 bytes of bit pairs; two units.
#[inline(always)]
fn unpack_q2k<S: Simd>(simd: S, block: &[Word], out: &mut [Word]) {
    let units = [half(simd, &block[20], 0), offset_unit(simd, &block[20])];
    for (g, out) in out.as_chunks_mut::<6>().0.iter_mut().enumerate() {
        for which in 0..2 {
            out[which] = scaled(units[which], field(block, g, 4 * which, 4), 0);
        }
        for j in 0..4 {
            out[2 + j] = biased(bit_pairs(&block[4..], g, j), 0);
        }
    }
}

/// Word `j` of the 16-weight group `g`, from the 64 bytes in which K-formats keep two bits a weight.
#[inline(always)]
fn bit_pairs(words: &[Word], g: usize, j: usize) -> [u32; LANES] {
    bits(&words[g / 8 * 8 + g % 2 * 4 + j], g % 8 / 2 * 2, 2)
}
