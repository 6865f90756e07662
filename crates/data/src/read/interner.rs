//! Numbers ids a batch at a time.
//!
//! Finding an id among many takes three reads that miss the processor's cache: its slot, its bounds and its bytes. One
//! id's reads wait for each other, but those of different ids need not, so each is made for a whole batch in turn.

use std::{hash::BuildHasher, hint::black_box};

use cross_graph::Texts;
use rustc_hash::FxBuildHasher;

/// Enough ids to keep the memory busy, and few enough that what they touch stays in the cache.
pub(super) const BATCH: usize = 512;

const EMPTY: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    number: u32,
}

/// The distinct ids, in an open-addressed table that is at most half full.
#[derive(Default)]
pub(super) struct Interner {
    slots: Vec<Slot>,
    ids: Texts,
    /// The ids that wait for their numbers, joined, with the hash and the end of each.
    waiting: String,
    bounds: Vec<(u32, usize)>,
}

impl Interner {
    /// Adds an id to the batch.
    #[inline]
    pub fn push(&mut self, id: &str) {
        self.waiting += id;
        self.bounds.push((FxBuildHasher.hash_one(id) as u32, self.waiting.len()));
    }

    pub fn waiting(&self) -> usize {
        self.bounds.len()
    }

    /// Fills `numbers` with those of the batch's ids, in order, and starts a new batch.
    pub fn flush(&mut self, numbers: &mut Vec<u32>) {
        self.reserve(self.bounds.len());
        let mask = self.slots.len() - 1;
        numbers.clear();
        numbers.extend(self.bounds.iter().map(|&(hash, _)| self.slots[hash as usize & mask].number));
        for (number, &(hash, _)) in numbers.iter_mut().zip(&self.bounds) {
            *number = self.slots[self.probe(hash, |_| true)].number;
        }
        let (bytes, ends) = self.ids.parts();
        let end_of = |&number: &u32| ends.get(number as usize).map_or(0, |&end| end as usize);
        black_box(numbers.iter().map(end_of).fold(0, usize::wrapping_add));
        let last_bytes = numbers.iter().filter_map(|number| bytes.as_bytes().get(end_of(number).wrapping_sub(1)));
        black_box(last_bytes.fold(0, |all, byte| all ^ byte));

        let mut start = 0;
        for (number, &(hash, end)) in numbers.iter_mut().zip(&self.bounds) {
            let id = &self.waiting[std::mem::replace(&mut start, end)..end];
            if *number != EMPTY && self.ids.get(*number) == id {
                continue;
            }
            let index = self.probe(hash, |number| self.ids.get(number) == id);
            if self.slots[index].number == EMPTY {
                self.slots[index] = Slot { hash, number: self.ids.push(id) };
            }
            *number = self.slots[index].number;
        }
        self.waiting.clear();
        self.bounds.clear();
    }

    /// The index of the first slot with this hash whose number `is_wanted`, or else of the empty one after them.
    #[inline]
    fn probe(&self, hash: u32, is_wanted: impl Fn(u32) -> bool) -> usize {
        let mask = self.slots.len() - 1;
        let mut index = hash as usize & mask;
        loop {
            let slot = self.slots[index];
            if slot.number == EMPTY || slot.hash == hash && is_wanted(slot.number) {
                return index;
            }
            index = (index + 1) & mask;
        }
    }

    fn reserve(&mut self, more: usize) {
        let needed = (2 * (self.ids.len() + more) + 1).next_power_of_two();
        if needed > self.slots.len() {
            let old = std::mem::replace(&mut self.slots, vec![Slot { hash: 0, number: EMPTY }; needed]);
            for slot in old.into_iter().filter(|slot| slot.number != EMPTY) {
                let index = self.probe(slot.hash, |_| false);
                self.slots[index] = slot;
            }
        }
    }

    /// The ids, by number.
    pub fn finish(self) -> Texts {
        self.ids
    }
}
