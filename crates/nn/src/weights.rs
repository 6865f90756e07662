//! Named parameters and their seeded initial values.

use std::{cell::RefCell, collections::HashMap, sync::Mutex};

use candle_core::{CpuStorage, Device, InplaceOp1, Layout, Result, Tensor, Var, bail};

use crate::{dropout::hash, kernel::values_of};

/// A handle on one matrix of parameters.
#[derive(Clone, Debug)]
pub struct Weight {
    index: usize,
    values: Var,
}

/// The initial values of a weight.
#[derive(Clone, Debug)]
pub enum Init {
    /// One value everywhere.
    Constant(f32),
    /// Uniform draws within ± this bound.
    Uniform(f32),
    /// These values, row by row.
    Values(Vec<f32>),
}

/// All parameters of a model. Initial values depend on the seed and the name, so adding a layer moves no other.
#[derive(Debug)]
pub struct Weights {
    seed: u64,
    device: Device,
    named: Mutex<Vec<(String, Weight)>>,
}

/// A prefix under which a layer names its parameters.
pub struct Scope<'a> {
    weights: &'a Weights,
    path: String,
}

impl Weight {
    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.values.dims()[1]
    }

    /// A copy of the values, row by row.
    pub fn to_vec(&self) -> Result<Vec<f32>> {
        values_of(&self.values)
    }

    /// Changes the values, in place on the CPU.
    pub fn edit(&self, change: impl FnMut(&mut [f32])) -> Result<()> {
        let edit = Edit(RefCell::new(change));
        if self.values.device().is_cpu() {
            return self.values.inplace_op1(&edit);
        }
        let copy = self.values.detach().to_device(&Device::Cpu)?;
        copy.inplace_op1(&edit)?;
        self.values.set(&copy.to_device(self.values.device())?)
    }

    pub(crate) fn len(&self) -> usize {
        self.values.elem_count()
    }

    pub(crate) fn index(&self) -> usize {
        self.index
    }

    pub(crate) fn tensor(&self) -> &Tensor {
        &self.values
    }
}

struct Edit<F>(RefCell<F>);

impl<F: FnMut(&mut [f32])> InplaceOp1 for Edit<F> {
    fn name(&self) -> &'static str {
        "edit"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, _: &Layout) -> Result<()> {
        let CpuStorage::F32(values) = storage else { bail!("weights are 32-bit floats") };
        self.0.borrow_mut()(values);
        Ok(())
    }
}

impl Weights {
    /// An empty set of parameters, whose initial values will follow from `seed`.
    pub fn new(seed: u64, device: &Device) -> Weights {
        Weights { seed, device: device.clone(), named: Mutex::default() }
    }

    /// The device that holds the values.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The scope of the weights whose names start with `name`.
    pub fn scope(&self, name: &str) -> Scope<'_> {
        Scope { weights: self, path: name.to_owned() }
    }

    /// Every weight with its name, in the order made.
    pub fn named(&self) -> Vec<(String, Weight)> {
        self.named.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).clone()
    }

    /// The number of parameters.
    pub fn count(&self) -> usize {
        self.named().iter().map(|(_, weight)| weight.len()).sum()
    }

    /// A copy of the values, as `candle_core::safetensors` saves them.
    pub fn snapshot(&self) -> Result<HashMap<String, Tensor>> {
        let copy = |weight: &Weight| Tensor::from_vec(weight.to_vec()?, weight.values.shape(), &Device::Cpu);
        self.named().into_iter().map(|(name, weight)| Ok((name, copy(&weight)?))).collect()
    }

    /// Sets every weight from the tensor of its name and shape.
    pub fn restore(&self, tensors: &HashMap<String, Tensor>) -> Result<()> {
        for (name, weight) in self.named() {
            let Some(tensor) = tensors.get(&name).filter(|tensor| tensor.shape() == weight.values.shape()) else {
                bail!("no weight named {name} of shape {:?}", weight.values.dims());
            };
            weight.values.set(&tensor.to_device(&self.device)?)?;
        }
        Ok(())
    }
}

impl<'a> Scope<'a> {
    /// The scope `name` within this one. The two are joined by a dot.
    pub fn at(&self, name: impl std::fmt::Display) -> Scope<'a> {
        Scope { weights: self.weights, path: format!("{}.{name}", self.path) }
    }

    /// Makes a weight in this scope. It is an error if its name is taken.
    pub fn weight(&self, name: &str, (rows, cols): (usize, usize), init: Init) -> Result<Weight> {
        let name = self.at(name).path;
        let start =
            name.bytes().fold(hash((self.weights.seed >> 32) as u32) ^ self.weights.seed as u32, |seed, byte| {
                hash(hash(seed) ^ u32::from(byte))
            });
        let unit = |index: usize| hash(hash(index as u32) ^ start) as f32 / u32::MAX as f32;
        let values = match init {
            Init::Constant(value) => vec![value; rows * cols],
            Init::Uniform(bound) => (0..rows * cols).map(|index| bound * (2.0 * unit(index) - 1.0)).collect(),
            Init::Values(values) => values,
        };
        let mut named = self.weights.named.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if named.iter().any(|(other, _)| *other == name) || values.len() != rows * cols {
            bail!("the weight {name} is made twice, or not of {rows} rows of {cols}");
        }
        let weight = Weight { index: named.len(), values: Var::from_vec(values, (rows, cols), &self.weights.device)? };
        named.push((name, weight.clone()));
        Ok(weight)
    }
}
