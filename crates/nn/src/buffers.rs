//! Room for a pass's values, used again while it is still in the processor's cache.
//!
//! A general allocator hands out each block of a large page in turn, so every new matrix would start outside the cache.

use std::{cell::RefCell, collections::VecDeque, ops::RangeInclusive};

/// The capacities that are kept are the powers of two in this range.
const CAPACITIES: RangeInclusive<usize> = 1 << 7..=1 << 18;
/// A thread keeps at most this many values in this many buffers. Older ones would have left the cache anyway.
const MOST_VALUES: usize = 1 << 20;
const MOST_BUFFERS: usize = 256;

struct Free {
    /// The one that was released last comes last.
    buffers: VecDeque<Vec<f32>>,
    /// The sum of their capacities.
    values: usize,
}

thread_local! {
    static FREE: RefCell<Free> = const { RefCell::new(Free { buffers: VecDeque::new(), values: 0 }) };
}

/// An empty vector with room for at least `len` values.
///
/// One of middling size is used again once it has served as a [`Matrix`](crate::Matrix) of a fused pass.
pub fn with_capacity(len: usize) -> Vec<f32> {
    let capacity = len.next_power_of_two();
    if !CAPACITIES.contains(&capacity) {
        return Vec::with_capacity(len);
    }
    let kept = FREE.with_borrow_mut(|free| {
        let index = free.buffers.iter().rposition(|buffer| buffer.capacity() == capacity)?;
        free.values -= capacity;
        free.buffers.remove(index)
    });
    kept.unwrap_or_else(|| Vec::with_capacity(capacity))
}

/// As [`with_capacity`], filled with zeros.
pub fn zeros(len: usize) -> Vec<f32> {
    if len > *CAPACITIES.end() {
        // The system's fresh pages are zero already.
        return vec![0.0; len];
    }
    let mut values = with_capacity(len);
    values.resize(len, 0.0);
    values
}

/// Takes back a vector that is no longer needed.
pub(crate) fn release(mut values: Vec<f32>) {
    if values.capacity().is_power_of_two() && CAPACITIES.contains(&values.capacity()) {
        values.clear();
        FREE.with_borrow_mut(|free| {
            free.values += values.capacity();
            free.buffers.push_back(values);
            while free.values > MOST_VALUES || free.buffers.len() > MOST_BUFFERS {
                free.values -= free.buffers.pop_front().map_or(0, |oldest| oldest.capacity());
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_released_buffer_comes_back_without_its_values() {
        let mut used = with_capacity(1000);
        used.resize(1000, 1.0);
        let address = used.as_ptr();
        release(used);
        let again = zeros(900);
        assert_eq!((again.as_ptr(), again), (address, vec![0.0; 900]));
    }

    #[test]
    fn a_thread_keeps_a_bounded_number() {
        let kept = || FREE.with_borrow(|free| (free.buffers.len(), free.buffers.iter().map(Vec::capacity).sum()));
        (0..10).for_each(|_| release(Vec::with_capacity(MOST_VALUES / 4)));
        assert_eq!(kept(), (4, MOST_VALUES));
        (0..1000).for_each(|_| release(Vec::with_capacity(128)));
        assert_eq!(kept(), (MOST_BUFFERS, 128 * MOST_BUFFERS));
    }
}
