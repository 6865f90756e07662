//! Running values by node, text or term.

use std::hint::select_unpredictable;

const EMPTY: u32 = u32::MAX;

/// A value for each key, in the order of first use, so that no result depends on the table's size.
///
/// In a walk over a graph, whether a key is new is a coin toss. Unlike a general hash map, this reads and writes a value
/// without a branch on that.
pub struct Tally<K, V> {
    /// An open-addressed table of each key with its index among the entries.
    slots: Vec<(K, u32)>,
    /// The entries from `len` on are spare. The last is never used, and stands for every absent key.
    entries: Vec<(K, V)>,
    len: usize,
}

/// The means to change the values of a [`Tally`], for as many new keys as it has made room for.
pub struct Adder<'a, K, V> {
    slots: &'a mut [(K, u32)],
    entries: &'a mut [(K, V)],
    len: &'a mut usize,
}

/// The index of the key's slot, or else of the empty one that it would take.
#[inline(always)]
fn probe<K: Copy + Eq + Into<u64>>(slots: &[(K, u32)], key: K) -> usize {
    // Multiples of the golden ratio spread a range of ids so evenly that they hardly collide.
    let mut index = (key.into().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - slots.len().trailing_zeros())) as usize;
    loop {
        index &= slots.len() - 1;
        if (slots[index].0 == key) | (slots[index].1 == EMPTY) {
            return index;
        }
        index += 1;
    }
}

impl<K: Copy + Default + Eq + Into<u64>, V: Copy + Default> Default for Tally<K, V> {
    fn default() -> Self {
        Tally::with_capacity(0)
    }
}

impl<K: Copy + Default + Eq + Into<u64>, V: Copy + Default> Tally<K, V> {
    /// An empty one that holds this many keys before it has to grow.
    pub fn with_capacity(keys: usize) -> Tally<K, V> {
        let mut tally = Tally { slots: Vec::new(), entries: Vec::with_capacity(keys + 1), len: 0 };
        tally.entries.push(Default::default());
        tally.make_slots(keys);
        tally
    }

    /// Forgets all values, and makes room for this many additions.
    #[inline(always)]
    pub fn restart(&mut self, additions: usize) -> Adder<'_, K, V> {
        self.len = 0;
        self.make_slots(additions);
        self.reserve(additions)
    }

    /// Makes room for this many further additions.
    #[inline(always)]
    pub fn reserve(&mut self, additions: usize) -> Adder<'_, K, V> {
        let keys = self.len + additions;
        if self.slots.len() < 2 * keys {
            self.make_slots(keys);
        }
        if self.entries.len() <= keys {
            self.entries.resize(keys + 1, Default::default());
        }
        Adder { slots: &mut self.slots, entries: &mut self.entries[..keys], len: &mut self.len }
    }

    fn make_slots(&mut self, keys: usize) {
        self.slots.clear();
        self.slots.resize((2 * keys + 2).next_power_of_two(), (K::default(), EMPTY));
        for (&(key, _), index) in self.entries[..self.len].iter().zip(0..) {
            let slot = probe(&self.slots, key);
            self.slots[slot] = (key, index);
        }
    }

    /// Each key with its value.
    #[inline(always)]
    pub fn entries(&self) -> &[(K, V)] {
        &self.entries[..self.len]
    }

    /// Each key with its value, which may be changed.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (K, &mut V)> {
        self.entries[..self.len].iter_mut().map(|(key, value)| (*key, value))
    }

    /// The key's index among the entries, or their number if it has none. So a list of one value for each entry, and then
    /// one for any other key, can be read without a branch too.
    #[inline(always)]
    pub fn index_of(&self, key: K) -> usize {
        self.len.min(self.slots[probe(&self.slots, key)].1 as usize)
    }

    /// The key's value, or the default.
    #[inline(always)]
    pub fn get(&self, key: K) -> &V {
        self.value(self.index_of(key))
    }

    /// The value of the entry at an index, or past their end the default.
    #[inline(always)]
    pub fn value(&self, index: usize) -> &V {
        &self.entries[select_unpredictable(index < self.len, index, self.entries.len() - 1)].1
    }
}

impl<K: Copy + Eq + Into<u64>, V: Default> Adder<'_, K, V> {
    /// The key's value, which starts as the default.
    #[inline(always)]
    pub fn at(&mut self, key: K) -> &mut V {
        let next = *self.len;
        self.entries[next] = (key, V::default());
        let slot = &mut self.slots[probe(self.slots, key)];
        *slot = (key, slot.1.min(next as u32));
        *self.len += usize::from(slot.1 as usize == next);
        &mut self.entries[slot.1 as usize].1
    }
}

#[cfg(test)]
mod tests {
    use cross_graph::Random;

    use super::*;

    #[test]
    fn sums_equal_those_of_a_plain_list_as_it_grows_and_restarts() {
        let (mut random, mut tally) = (Random::new(0), Tally::<u32, usize>::default());
        for (rounds, additions, keys) in [(1, 300, 40), (1, 0, 1), (1, 1, 1), (30, 7, 1000), (2, 250, 3), (9, 1, 999)] {
            let mut expected = Vec::<(u32, usize)>::new();
            for round in 0..rounds {
                let mut adder = if round == 0 { tally.restart(additions) } else { tally.reserve(additions) };
                for value in 1..=additions {
                    let key = random.below(keys) as u32;
                    *adder.at(key) += value;
                    match expected.iter_mut().find(|entry| entry.0 == key) {
                        Some((_, sum)) => *sum += value,
                        None => expected.push((key, value)),
                    }
                }
            }
            assert_eq!(tally.entries(), expected);
            for key in 0..keys as u32 + 5 {
                let found = expected.iter().find(|entry| entry.0 == key);
                assert_eq!(expected.get(tally.index_of(key)), found);
                assert!(tally.index_of(key) <= expected.len());
                assert_eq!(*tally.get(key), found.map_or(0, |entry| entry.1));
            }
        }
    }
}
