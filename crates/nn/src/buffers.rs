//! Room for a pass's values, used again while it is still in the processor's cache.
//!
//! A general allocator hands out each block of a large page in turn, so every new matrix would start outside the cache.

use std::cell::RefCell;

/// The capacities that are kept are the powers of two with these exponents.
const SIZES: std::ops::Range<usize> = 7..19;
/// A thread keeps at most this many values' worth of each capacity.
const MOST_VALUES: usize = 1 << 19;

thread_local! {
    /// By exponent, with the one that was freed last on top.
    static FREE: RefCell<[Vec<Vec<f32>>; SIZES.end]> = const { RefCell::new([const { Vec::new() }; SIZES.end]) };
}

/// An empty vector with room for `len` values. It is used again if it becomes a [`Matrix`](crate::Matrix).
pub fn with_capacity(len: usize) -> Vec<f32> {
    let size = len.next_power_of_two().ilog2() as usize;
    if !SIZES.contains(&size) {
        return Vec::with_capacity(len);
    }
    FREE.with_borrow_mut(|free| free[size].pop()).unwrap_or_else(|| Vec::with_capacity(1 << size))
}

/// As [`with_capacity`], filled with zeros.
pub fn zeros(len: usize) -> Vec<f32> {
    if len >= 1 << SIZES.end {
        // The system's fresh pages are zero already.
        return vec![0.0; len];
    }
    let mut values = with_capacity(len);
    values.resize(len, 0.0);
    values
}

/// As [`with_capacity`], filled with these values.
pub fn copy_of(values: &[f32]) -> Vec<f32> {
    let mut copy = with_capacity(values.len());
    copy.extend_from_slice(values);
    copy
}

/// Takes back a vector that is no longer needed.
pub(crate) fn release(mut values: Vec<f32>) {
    let size = values.capacity().trailing_zeros() as usize;
    if values.capacity().is_power_of_two() && SIZES.contains(&size) {
        values.clear();
        FREE.with_borrow_mut(|free| {
            if free[size].len() < MOST_VALUES >> size {
                free[size].push(values);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_released_buffer_comes_back_without_its_values() {
        let used = copy_of(&[1.0; 1000]);
        let address = used.as_ptr();
        release(used);
        let again = zeros(900);
        assert_eq!((again.as_ptr(), again), (address, vec![0.0; 900]));
    }

    #[test]
    fn a_thread_keeps_a_bounded_number() {
        (0..10).for_each(|_| release(Vec::with_capacity(MOST_VALUES / 4)));
        assert_eq!(FREE.with_borrow(|free| free.iter().flatten().map(Vec::capacity).sum::<usize>()), MOST_VALUES);
    }
}
