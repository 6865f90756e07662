//! The two operations that candle leaves slow on a CUDA device: sums of picked rows, and dropout.
//!
//! candle's `index_add`, which is the backward pass of every gather, has only one thread for each column. A dropout
//! mask would have to be made on the CPU and copied.

#![allow(unsafe_code)]

use std::sync::LazyLock;

use candle_core::{
    CpuStorage, CudaDevice, CudaStorage, CustomOp1, Device, Error, Layout, Result, Shape, Tensor, bail,
    cuda_backend::cudarc::{
        driver::{LaunchConfig, PushKernelArg},
        nvrtc::compile_ptx,
    },
};

use crate::kernel::Term;

static PTX: LazyLock<std::result::Result<String, String>> = LazyLock::new(|| {
    compile_ptx(include_str!("kernels.cu")).map(|ptx| ptx.to_src()).map_err(|error| error.to_string())
});

/// The first CUDA device, with one stream for all threads.
///
/// `Device::new_cuda` gives each thread its own stream, so one thread could read a weight while another writes it.
pub(crate) fn device() -> Result<Device> {
    let device = CudaDevice::new_with_stream(0)?;
    // SAFETY: the events only order work between streams, and there is one.
    unsafe { device.disable_event_tracking() };
    Ok(Device::Cuda(device))
}

/// Sums the terms, whose rows of `x` must exist, into a matrix of `rows` rows.
pub(crate) fn blend(x: &Tensor, rows: usize, terms: Vec<Term>) -> Result<Tensor> {
    x.contiguous()?.apply_op1(LinearMap::Blend { rows, terms })
}

/// Applies a dropout mask, given as the kernel reads it, along the last dimension of `x`.
pub(crate) fn dropout(x: &Tensor, mask: Vec<u32>) -> Result<Tensor> {
    x.contiguous()?.apply_op1(LinearMap::Dropout { mask })
}

/// A kernel that is linear in its input, so that its backward pass is its transpose.
enum LinearMap {
    Blend { rows: usize, terms: Vec<Term> },
    Dropout { mask: Vec<u32> },
}

/// The terms in compressed sparse rows, by a counting sort.
fn compressed(rows: usize, terms: &[Term]) -> Vec<u32> {
    let mut sparse = vec![0; rows + 1 + 2 * terms.len()];
    let (starts, sorted) = sparse.split_at_mut(rows + 1);
    terms.iter().for_each(|&(to, ..)| starts[to as usize] += 1);
    (0..rows).for_each(|row| starts[row + 1] += starts[row]);
    for &(to, from, weight) in terms.iter().rev() {
        starts[to as usize] -= 1;
        sorted[2 * starts[to as usize] as usize..][..2].copy_from_slice(&[from, weight.to_bits()]);
    }
    sparse
}

impl CustomOp1 for LinearMap {
    fn name(&self) -> &'static str {
        match self {
            LinearMap::Blend { .. } => "blend",
            LinearMap::Dropout { .. } => "dropout",
        }
    }

    fn cpu_fwd(&self, _: &CpuStorage, _: &Layout) -> Result<(CpuStorage, Shape)> {
        bail!("a CUDA kernel was given values on the CPU")
    }

    fn cuda_fwd(&self, input: &CudaStorage, layout: &Layout) -> Result<(CudaStorage, Shape)> {
        let (device, cols) = (&input.device, layout.dims()[layout.dims().len() - 1]);
        let input_rows = layout.shape().elem_count() / cols;
        let (shape, argument) = match self {
            LinearMap::Blend { rows, terms } if terms.iter().all(|&(_, from, _)| (from as usize) < input_rows) => {
                (Shape::from((*rows, cols)), device.clone_htod(&compressed(*rows, terms))?)
            }
            LinearMap::Dropout { mask } if mask.len() == 3 + input_rows => {
                (layout.shape().clone(), device.clone_htod(mask)?)
            }
            _ => bail!("the rows of {} do not match its input", self.name()),
        };
        let count = u32::try_from(shape.elem_count()).map_err(Error::wrap)?;
        let rows = shape.elem_count() / cols;
        let input = input.as_cuda_slice::<f32>()?.slice(layout.start_offset()..);
        let kernel = device.get_or_load_custom_func(self.name(), "cross", PTX.as_ref().map_err(Error::msg)?)?;
        // SAFETY: the kernel writes every value before anything reads it.
        let mut out = unsafe { device.alloc::<f32>(shape.elem_count())? };
        let mut launch = kernel.builder();
        launch.arg(&mut out).arg(&rows).arg(&cols).arg(&input).arg(&argument);
        // SAFETY: the arguments have the kernel's types, the input is contiguous, and its rows were checked above.
        unsafe { launch.launch(LaunchConfig::for_num_elems(count)) }.map_err(Error::wrap)?;
        Ok((CudaStorage::wrap_cuda_slice(out, device.clone()), shape))
    }

    fn bwd(&self, input: &Tensor, _: &Tensor, gradient: &Tensor) -> Result<Option<Tensor>> {
        let gradient = gradient.contiguous()?;
        Ok(Some(match self {
            LinearMap::Blend { terms, .. } => gradient.apply_op1_no_bwd(&LinearMap::Blend {
                rows: input.dim(0)?,
                terms: terms.iter().map(|&(to, from, weight)| (from, to, weight)).collect(),
            })?,
            LinearMap::Dropout { .. } => gradient.apply_op1_no_bwd(self)?,
        }))
    }
}
