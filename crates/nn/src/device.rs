//! The devices that this build can compute on.

use candle_core::{Device, Result, utils::metal_is_available};

/// Opens `cpu`, `cuda` or `metal` for use by several threads; `None` if this build has no such device.
pub fn open_device(name: &str) -> Option<Result<Device>> {
    match name {
        "cpu" => Some(Ok(Device::Cpu)),
        #[cfg(feature = "cuda")]
        "cuda" => Some(crate::cuda::device()),
        "metal" if metal_is_available() => Some(Device::new_metal(0)),
        _ => None,
    }
}

/// Opens the GPU that this build was made for, or the CPU if there is none. Tests check the composed operations on it.
pub fn gpu_or_cpu() -> Result<Device> {
    open_device("cuda").or_else(|| open_device("metal")).unwrap_or(Ok(Device::Cpu))
}
