//! Numbers ids a batch at a time.
//!
//! Finding an id among many takes reads that miss the processor's cache: its slot, and for a long id its bounds and its
//! bytes too. The slot arrives while later rows are parsed. Each of the other reads is made for a whole batch in turn.

use std::{hash::BuildHasher, hint::black_box};

use cross_graph::{Texts, mix, prefetch};
use rustc_hash::FxBuildHasher;

/// Enough ids to keep the memory busy, and few enough that what they touch stays in the cache.
pub(super) const BATCH: usize = 512;

const EMPTY: u32 = u32::MAX;
/// The most bytes of an id that its [`Key`] holds whole.
const SHORT: u32 = 16;

/// An id's length, with its first and last eight bytes if it is short, and else with its hash.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C, packed(4))]
struct Key(u32, u64, u64);

impl Key {
    #[inline]
    fn of(id: &str) -> Key {
        let (bytes, length) = (id.as_bytes(), id.len() as u32);
        match bytes.first_chunk().zip(bytes.last_chunk()) {
            _ if length > SHORT => Key(length, FxBuildHasher.hash_one(id), 0),
            Some((&first, &last)) => Key(length, u64::from_le_bytes(first), u64::from_le_bytes(last)),
            None => Key(length, bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0),
        }
    }

    #[inline]
    fn hash(self) -> usize {
        mix(self.1 ^ u64::from(self.0), self.2) as usize
    }

    /// Whether no other id has this key.
    fn is_exact(self) -> bool {
        self.0 <= SHORT
    }
}

#[derive(Clone, Copy)]
struct Slot {
    key: Key,
    number: u32,
}

/// The distinct ids, in an open-addressed table that is at most half full.
#[derive(Default)]
pub(super) struct Interner {
    slots: Vec<Slot>,
    ids: Texts,
    /// The ids that wait for their numbers, joined, with the key of each and its hash.
    waiting: String,
    keys: Vec<(Key, usize)>,
}

impl Interner {
    /// Adds an id to the batch.
    #[inline]
    pub fn push(&mut self, id: &str) {
        self.waiting += id;
        let key = Key::of(id);
        self.keys.push((key, key.hash()));
        let home = key.hash() & self.slots.len().wrapping_sub(1);
        prefetch(self.slots.get(home..home.saturating_add(2)).unwrap_or_default());
    }

    pub fn waiting(&self) -> usize {
        self.keys.len()
    }

    /// Fills `numbers` with those of the batch's ids, in order, and starts a new batch.
    pub fn flush(&mut self, numbers: &mut Vec<u32>) {
        self.reserve(self.keys.len());
        numbers.clear();
        if !self.keys.iter().all(|(key, _)| key.is_exact()) {
            numbers.extend(self.keys.iter().map(|&(key, hash)| self.slots[self.probe(key, hash, |_| true)].number));
            let (bytes, ends) = self.ids.parts();
            let end_of = |&number: &u32| ends.get(number as usize).map_or(0, |&end| end as usize);
            black_box(numbers.iter().map(end_of).fold(0, usize::wrapping_add));
            let last_bytes = numbers.iter().filter_map(|number| bytes.as_bytes().get(end_of(number).wrapping_sub(1)));
            black_box(last_bytes.fold(0, |all, byte| all ^ byte));
        }

        let mut end = 0;
        numbers.resize(self.keys.len(), EMPTY);
        for (number, &(key, hash)) in numbers.iter_mut().zip(&self.keys) {
            end += key.0 as usize;
            let id = || &self.waiting[end - key.0 as usize..end];
            let index = self.probe(key, hash, |number| key.is_exact() || self.ids.get(number) == id());
            if self.slots[index].number == EMPTY {
                self.slots[index] = Slot { key, number: self.ids.push(id()) };
            }
            *number = self.slots[index].number;
        }
        self.waiting.clear();
        self.keys.clear();
    }

    /// The index of the first slot with this key whose number `is_wanted`, or else of the empty one after them.
    #[inline]
    fn probe(&self, key: Key, hash: usize, is_wanted: impl Fn(u32) -> bool) -> usize {
        let mut index = hash & (self.slots.len() - 1);
        loop {
            let slot = &self.slots[index];
            if slot.number == EMPTY || slot.key == key && is_wanted(slot.number) {
                return index;
            }
            index = (index + 1) & (self.slots.len() - 1);
        }
    }

    fn reserve(&mut self, more: usize) {
        let needed = (2 * (self.ids.len() + more) + 1).next_power_of_two();
        if needed > self.slots.len() {
            let old = std::mem::replace(&mut self.slots, vec![Slot { key: Key::default(), number: EMPTY }; needed]);
            for slot in old.into_iter().filter(|slot| slot.number != EMPTY) {
                let index = self.probe(slot.key, slot.key.hash(), |_| false);
                self.slots[index] = slot;
            }
        }
    }

    /// The ids, by number.
    pub fn finish(self) -> Texts {
        self.ids
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use cross_graph::Random;

    use super::*;

    #[test]
    fn ids_of_every_length_are_numbered_as_a_hash_map_does() {
        let mut random = Random::new(0);
        let (mut interner, mut expected, mut numbers) = (Interner::default(), HashMap::new(), Vec::new());
        for _ in 0..40 {
            // Ids that differ in one letter, or only in their length, are the likeliest to be confused.
            let mut id = || {
                let (length, odd) = (random.below(24), random.below(24));
                let letters = [*random.pick(&['\0', 'a', 'é']), *random.pick(&['\0', 'a', 'b'])];
                String::from_iter((0..length).map(|index| letters[usize::from(index == odd)]))
            };
            let ids = Vec::from_iter((0..100).map(|_| id()));
            ids.iter().for_each(|id| interner.push(id));
            interner.flush(&mut numbers);
            for (id, &number) in ids.into_iter().zip(&numbers) {
                let next = expected.len() as u32;
                assert_eq!(number, *expected.entry(id).or_insert(next));
            }
        }
        assert!(interner.finish().iter().zip(0..).all(|(id, number)| expected[id] == number));
    }
}
