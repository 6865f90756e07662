//! The run-time choice of an instruction set.

#[cfg(target_arch = "aarch64")]
use super::arm::NeonDot;
use super::simd::Portable;
#[cfg(target_arch = "x86_64")]
use super::x86::{Avx2, Avx512};

/// An instruction set that this CPU has. All give the same results.
#[derive(Clone, Copy, Debug)]
pub struct Kernel(pub(super) Instructions);

#[derive(Clone, Copy, Debug)]
pub enum Instructions {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    AvxVnni(Avx2<true>),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2<false>),
    #[cfg(target_arch = "aarch64")]
    NeonDot(NeonDot),
    Portable(Portable),
}

impl Kernel {
    /// Every kernel that this CPU can run, fastest first.
    pub fn available() -> Vec<Self> {
        let found = [
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Instructions::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Instructions::AvxVnni),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Instructions::Avx2),
            #[cfg(target_arch = "aarch64")]
            NeonDot::detect().map(Instructions::NeonDot),
            Some(Instructions::Portable(Portable)),
        ];
        found.into_iter().flatten().map(Self).collect()
    }

    /// The fastest kernel that this machine can run.
    pub fn fastest() -> Self {
        Self::available()[0]
    }

    /// The name of its instruction set.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512(_) => "avx512-vnni",
            #[cfg(target_arch = "x86_64")]
            Instructions::AvxVnni(_) => "avx-vnni",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Instructions::NeonDot(_) => "neon-dotprod",
            Instructions::Portable(_) => "portable",
        }
    }
}

/// Compiles `$work` once per instruction set, and runs the copy that `$kernel` names.
macro_rules! dispatch {
    ($kernel:expr, |$simd:ident| $work:expr) => {{
        use $crate::quantized::kernel::Instructions;
        match $kernel.0 {
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512($simd) => dispatch!(@enable $simd, $work),
            #[cfg(target_arch = "x86_64")]
            Instructions::AvxVnni($simd) => dispatch!(@enable $simd, $work),
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2($simd) => dispatch!(@enable $simd, $work),
            #[cfg(target_arch = "aarch64")]
            Instructions::NeonDot($simd) => dispatch!(@enable $simd, $work),
            Instructions::Portable($simd) => dispatch!(@enable $simd, $work),
        }
    }};
    (@enable $simd:ident, $work:expr) => {
        $crate::quantized::simd::Simd::enable($simd, #[inline(always)] || $work)
    };
}
pub(super) use dispatch;
