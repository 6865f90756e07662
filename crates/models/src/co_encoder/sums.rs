//! Running sums of a chain's views, by text or by term.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

/// The number of vectors that stand for a chain.
pub const VIEWS: usize = 8;
/// A number for each view: the node's own text, its summaries, its events' texts (lasting, fresh), and its partners'
/// texts (lasting, fresh, those that it went to, the very latest). The last six are the live token.
pub type Views = [f32; VIEWS];

const EMPTY: u32 = u32::MAX;

/// Sums by key, in the order of first addition, so that no result depends on the table's size.
///
/// Whether a key is new is a coin toss, so unlike a general hash map it adds to one without a branch on that.
#[derive(Default)]
pub struct Sums<K> {
    /// An open-addressed table of each key with its index among the entries.
    slots: Vec<(K, u32)>,
    /// Those from `len` on are spare.
    entries: Vec<(K, Views)>,
    len: usize,
}

/// The means to add to some [`Sums`].
pub struct Adder<'a, K> {
    slots: &'a mut [(K, u32)],
    entries: &'a mut [(K, Views)],
    len: &'a mut usize,
}

#[inline(always)]
pub fn add(sums: &mut Views, scale: f32, values: &Views) {
    for view in 0..VIEWS {
        sums[view] += scale * values[view];
    }
}

/// The index of the key's slot, or else of the empty one that it would take.
#[inline(always)]
fn probe<K: Copy + Eq + Hash>(slots: &[(K, u32)], key: K) -> usize {
    let mut index = FxBuildHasher.hash_one(key) as usize;
    loop {
        index &= slots.len() - 1;
        if (slots[index].0 == key) | (slots[index].1 == EMPTY) {
            return index;
        }
        index += 1;
    }
}

impl<K: Copy + Default + Eq + Hash> Sums<K> {
    /// Forgets all sums, and makes room for this many additions.
    #[inline(always)]
    pub fn restart(&mut self, additions: usize) -> Adder<'_, K> {
        self.len = 0;
        self.slots.clear();
        self.slots.resize((2 * additions + 1).next_power_of_two(), (K::default(), EMPTY));
        if self.entries.len() < additions {
            self.entries.resize(additions, Default::default());
        }
        Adder { slots: &mut self.slots, entries: &mut self.entries, len: &mut self.len }
    }

    #[inline(always)]
    pub fn entries(&self) -> &[(K, Views)] {
        &self.entries[..self.len]
    }

    /// The key's index among the entries, which is past their end if it has none.
    #[inline(always)]
    pub fn index_of(&self, key: K) -> u32 {
        self.slots[probe(&self.slots, key)].1
    }
}

impl<K: Copy + Eq + Hash> Adder<'_, K> {
    #[inline(always)]
    pub fn add(&mut self, key: K, scale: f32, values: &Views) {
        let next = *self.len;
        self.entries[next] = (key, [0.0; VIEWS]);
        let slot = &mut self.slots[probe(self.slots, key)];
        *slot = (key, slot.1.min(next as u32));
        *self.len += usize::from(slot.1 as usize == next);
        add(&mut self.entries[slot.1 as usize].1, scale, values);
    }
}

#[cfg(test)]
mod tests {
    use cross_graph::Random;

    use super::*;

    #[test]
    fn sums_equal_those_of_a_plain_list() {
        let (mut random, mut sums) = (Random::new(0), Sums::default());
        for (additions, keys) in [(300, 40), (0, 1), (1, 1), (64, 1000), (500, 3)] {
            let (mut adder, mut expected) = (sums.restart(additions), Vec::<(usize, Views)>::new());
            for value in 0..additions {
                let key = random.below(keys);
                adder.add(key, 2.0, &[value as f32; VIEWS]);
                match expected.iter_mut().find(|entry| entry.0 == key) {
                    Some((_, sum)) => *sum = sum.map(|sum| sum + 2.0 * value as f32),
                    None => expected.push((key, [2.0 * value as f32; VIEWS])),
                }
            }
            assert_eq!(sums.entries(), expected);
            for key in 0..keys + 5 {
                assert_eq!(expected.get(sums.index_of(key) as usize), expected.iter().find(|entry| entry.0 == key));
            }
        }
    }
}
