//! Seeded draws.

/// A seeded random-number generator: SplitMix64 (Steele, Lea and Flood, 2014).
///
/// Stored runs name their negatives and splits by seed, so the sequence is part of their format, which a general
/// random-number crate does not promise to keep.
#[derive(Clone, Debug)]
pub struct Random(u64);

/// Combines two seeds into an unrelated third.
pub fn mix(a: u64, b: u64) -> u64 {
    Random(Random(a).bits() ^ b).bits()
}

impl Random {
    /// A generator that starts from `seed`.
    pub fn new(seed: u64) -> Random {
        Random(seed)
    }

    /// A generator that depends on a seed and a name, and on nothing else.
    pub fn named(seed: u64, name: &str) -> Random {
        Random(name.bytes().fold(seed, |seed, byte| mix(seed, byte.into())))
    }

    /// Draws 64 random bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    /// Draws uniformly from `0..bound`.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.bits()) * bound as u128) >> 64) as usize
    }

    /// Draws uniformly from [0, 1).
    #[inline]
    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Draws from the standard normal distribution.
    pub fn normal(&mut self) -> f32 {
        ((-2.0 * (1.0 - self.unit()).ln()).sqrt() * (std::f64::consts::TAU * self.unit()).cos()) as f32
    }

    /// Draws up to `max_items` of the items without replacement, and keeps their order.
    ///
    /// The cost does not grow with the number of items.
    pub fn some<'a, T>(&mut self, items: &'a [T], max_items: usize) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let all = if items.len() <= max_items { items } else { &[] };
        let mut indices = std::collections::BTreeSet::new();
        for last in (items.len().saturating_sub(max_items)..items.len()).filter(|_| all.is_empty()) {
            if !indices.insert(self.below(last + 1)) {
                indices.insert(last);
            }
        }
        all.iter().chain(indices.into_iter().map(|index| &items[index]))
    }

    /// Draws one of the items, of which there must be at least one.
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// Puts the items in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
