//! The values of a forward pass.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use candle_core::{Device, Result, Storage, Tensor, Var, bail};
use rustc_hash::FxHashMap;

use crate::{
    Weight,
    dropout::Dropout,
    kernel::{Kernel, values_of},
    matmul::View,
};

/// One forward run, on one thread.
#[derive(Clone)]
pub struct Pass(pub(crate) Rc<PassState>);

pub(crate) struct PassState {
    device: Device,
    pub composed: bool,
    pub has_all_threads: bool,
    training: bool,
    frozen: Cell<bool>,
    dropout: f32,
    seed: u64,
    /// Counts values, which orders the backward pass and gives each dropout mask its own seed.
    clock: Cell<u32>,
    /// The trainable values that the pass has read, by their `order`.
    pub leaves: RefCell<FxHashMap<u32, Leaf>>,
}

pub(crate) struct Leaf {
    pub weight: Weight,
    pub tensor: Tensor,
    /// The rows that were read; `None` for the whole weight.
    pub rows: Option<Vec<u32>>,
}

/// Rows of numbers, with what is needed to send gradients back through them. Cloning is cheap.
#[derive(Clone)]
pub struct Matrix(pub(crate) Rc<Node>);

pub(crate) struct Node {
    pub tensor: Tensor,
    pub pass: Pass,
    pub order: u32,
    pub needs_gradient: bool,
    pub made_by: Option<(Box<dyn Kernel>, Vec<Matrix>)>,
}

impl Pass {
    /// A pass without gradients and without dropout.
    pub fn inference(device: &Device) -> Pass {
        Pass::new(device, false, 0.0, 0)
    }

    /// A pass with gradients. Layers drop the share `dropout` of their values, by masks that depend on `seed` alone.
    pub fn training(device: &Device, dropout: f32, seed: u64) -> Pass {
        Pass::new(device, true, dropout, seed)
    }

    /// A fresh pass like this one that uses candle's operations even on the CPU, as any pass on a GPU does.
    pub fn composed(&self) -> Pass {
        Pass(Rc::new(PassState { composed: true, ..self.fresh() }))
    }

    /// A fresh pass like this one whose kernels use every thread.
    ///
    /// It suits work that is too large and too connected to be cut into a pass for each thread.
    pub fn on_all_threads(&self) -> Pass {
        Pass(Rc::new(PassState { has_all_threads: true, ..self.fresh() }))
    }

    fn fresh(&self) -> PassState {
        PassState {
            device: self.0.device.clone(),
            clock: Cell::default(),
            leaves: RefCell::default(),
            frozen: Cell::default(),
            ..*self.0
        }
    }

    fn new(device: &Device, training: bool, dropout: f32, seed: u64) -> Pass {
        Pass(Rc::new(PassState {
            device: device.clone(),
            composed: !device.is_cpu(),
            has_all_threads: false,
            training,
            frozen: Cell::default(),
            dropout,
            seed,
            clock: Cell::default(),
            leaves: RefCell::default(),
        }))
    }

    /// Whether this is a [training](Pass::training) pass.
    pub fn is_training(&self) -> bool {
        self.0.training
    }

    /// Runs `work` so that the weights it reads get no gradient, though its inputs still do.
    pub fn with_frozen_weights<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.0.frozen.replace(true);
        let result = work();
        self.0.frozen.set(before);
        result
    }

    fn learns(&self) -> bool {
        self.0.training && !self.0.frozen.get()
    }

    /// The device that holds the pass's values.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// A matrix of these values, row by row, which gets no gradient.
    pub fn constant(&self, values: Vec<f32>, rows: usize, cols: usize) -> Result<Matrix> {
        if values.len() != rows * cols {
            bail!("{} values do not make {rows} rows of {cols}", values.len());
        }
        // Metal makes no buffer of 0 bytes, so an empty matrix stays on the CPU. No kernel reads one.
        let device = if values.is_empty() { &Device::Cpu } else { &self.0.device };
        Ok(self.node(Tensor::from_vec(values, (rows, cols), device)?, false, None))
    }

    /// A constant matrix with one value everywhere.
    pub fn filled(&self, value: f32, rows: usize, cols: usize) -> Result<Matrix> {
        self.constant(vec![value; rows * cols], rows, cols)
    }

    /// A weight as a matrix of this pass. In training it gets a gradient.
    pub fn weight(&self, weight: &Weight) -> Matrix {
        if self.learns() {
            self.leaf(weight, weight.tensor().clone(), None)
        } else {
            self.node(weight.tensor().detach(), false, None)
        }
    }

    /// Some rows of a table. Their gradient and its update cost the same however long the table is.
    pub fn table_rows(&self, table: &Weight, rows: Vec<u32>) -> Result<Matrix> {
        if rows.is_empty() {
            return self.constant(Vec::new(), 0, table.cols());
        }
        let picked = table.tensor().detach().index_select(&Tensor::new(&rows[..], &self.0.device)?, 0)?;
        Ok(match (self.learns(), self.0.composed) {
            (false, _) => self.node(picked, false, None),
            (true, false) => self.leaf(table, picked, Some(rows)),
            (true, true) => self.leaf(table, Var::from_tensor(&picked)?.into_inner(), Some(rows)),
        })
    }

    fn leaf(&self, weight: &Weight, tensor: Tensor, rows: Option<Vec<u32>>) -> Matrix {
        let matrix = self.node(tensor.clone(), true, None);
        self.0.leaves.borrow_mut().insert(matrix.0.order, Leaf { weight: weight.clone(), tensor, rows });
        matrix
    }

    pub(crate) fn dropout(&self) -> Dropout {
        Dropout::new(self.0.dropout, self.0.seed, self.0.clock.get())
    }

    fn node(&self, tensor: Tensor, needs_gradient: bool, made_by: Option<(Box<dyn Kernel>, Vec<Matrix>)>) -> Matrix {
        let order = self.0.clock.replace(self.0.clock.get() + 1);
        Matrix(Rc::new(Node { tensor, pass: self.clone(), order, needs_gradient, made_by }))
    }
}

impl Matrix {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.0.tensor.dims()[0]
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.0.tensor.dims()[1]
    }

    /// The pass that the matrix belongs to.
    pub fn pass(&self) -> &Pass {
        &self.0.pass
    }

    /// The values, row by row.
    pub fn to_vec(&self) -> Result<Vec<f32>> {
        values_of(&self.0.tensor)
    }

    /// Lends the values of a matrix on the CPU, row by row.
    pub fn read<R>(&self, read: impl FnOnce(&[f32]) -> R) -> Result<R> {
        with_views([self].into_iter(), |views| read(views[0].data))
    }

    /// Runs a kernel whose result has the given shape.
    pub(crate) fn apply(mut kernel: impl Kernel, inputs: &[&Matrix], (rows, cols): (usize, usize)) -> Result<Matrix> {
        let pass = inputs[0].pass();
        if rows * cols == 0 {
            return pass.constant(Vec::new(), rows, cols);
        }
        let needs_gradient = inputs.iter().any(|input| input.0.needs_gradient);
        if pass.0.composed {
            let tensors: Vec<_> = inputs.iter().map(|input| input.0.tensor.clone()).collect();
            return Ok(pass.node(kernel.composed(&tensors)?.contiguous()?, needs_gradient, None));
        }
        let mut values = Vec::with_capacity(rows * cols);
        with_views(inputs.iter().copied(), |views| kernel.forward(views, &mut values))?;
        debug_assert_eq!(values.len(), rows * cols);
        let made_by =
            needs_gradient.then(|| (Box::new(kernel) as _, inputs.iter().map(|&input| input.clone()).collect()));
        Ok(pass.node(Tensor::from_vec(values, (rows, cols), &Device::Cpu)?, needs_gradient, made_by))
    }
}

/// Lends the CPU storage of some matrices.
pub(crate) fn with_views<'a, R>(
    matrices: impl Iterator<Item = &'a Matrix>,
    read: impl FnOnce(&[View]) -> R,
) -> Result<R> {
    let guards: Vec<_> = matrices.map(|matrix| matrix.0.tensor.storage_and_layout()).collect();
    let mut views = Vec::with_capacity(guards.len());
    for (storage, layout) in &guards {
        let (Storage::Cpu(storage), Some((start, end))) = (&**storage, layout.contiguous_offsets()) else {
            bail!("a fused kernel needs contiguous values on the CPU");
        };
        views.push(View::new(&storage.as_slice()?[start..end], layout.dims()[0], layout.dims()[1]));
    }
    Ok(read(&views))
}
