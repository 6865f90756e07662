//! Reading ahead in tables that are larger than the processor's cache.

/// Asks the processor to bring values into its cache, without waiting for them.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        const LINE: usize = 64;
        let bytes = values.as_ptr_range();
        for line in (bytes.start.addr() & !(LINE - 1)..bytes.end.addr()).step_by(LINE) {
            simd.sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(bytes.start.with_addr(line).cast());
        }
    }
}
