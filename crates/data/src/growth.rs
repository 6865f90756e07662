//! Columns that grow by a row at a time.

/// Makes a full column four times as long. Doubling would copy, and have the system clear, three times as much, while room
/// that is never filled costs no memory.
#[inline]
pub(crate) fn make_room<T>(column: &mut Vec<T>) {
    if column.len() == column.capacity() {
        column.reserve(3 * column.len());
    }
}
