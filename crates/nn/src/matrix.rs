//! The values of a forward pass.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use candle_core::{Device, Result, Storage, Tensor, Var, bail};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{
    Weight, buffers,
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
    values: Values,
    shape: (usize, usize),
    pub pass: Pass,
    pub order: u32,
    pub needs_gradient: bool,
    pub made_by: Option<Origin>,
}

/// The kernel that made a matrix, and its inputs.
type Origin = (Box<dyn Kernel>, Vec<Matrix>);

/// Where a matrix has its numbers.
enum Values {
    /// A fused kernel reads a plain vector, which costs far less to make than a tensor does.
    Plain(Vec<f32>),
    Tensor(Tensor),
}

impl Drop for Node {
    fn drop(&mut self) {
        if let Values::Plain(values) = &mut self.values {
            buffers::release(std::mem::take(values));
        }
    }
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
        if self.0.composed && !values.is_empty() {
            return Ok(self.tensor_node(Tensor::from_vec(values, (rows, cols), &self.0.device)?, false));
        }
        Ok(self.node(Values::Plain(values), (rows, cols), false, None))
    }

    /// A constant matrix with one value everywhere.
    pub fn filled(&self, value: f32, rows: usize, cols: usize) -> Result<Matrix> {
        self.constant(vec![value; rows * cols], rows, cols)
    }

    /// A weight as a matrix of this pass. In training it gets a gradient.
    pub fn weight(&self, weight: &Weight) -> Matrix {
        match (self.learns(), self.0.composed) {
            (true, _) => self.leaf(weight, weight.tensor().clone(), None),
            (false, true) => self.tensor_node(weight.tensor().detach(), false),
            (false, false) => self.tensor_node(weight.tensor().clone(), false),
        }
    }

    /// Some rows of a table. Their gradient and its update cost the same however long the table is.
    pub fn table_rows(&self, table: &Weight, rows: Vec<u32>) -> Result<Matrix> {
        if rows.is_empty() {
            return self.constant(Vec::new(), 0, table.cols());
        }
        let picked = table.tensor().detach().index_select(&Tensor::new(&rows[..], &self.0.device)?, 0)?;
        Ok(match (self.learns(), self.0.composed) {
            (false, _) => self.tensor_node(picked, false),
            (true, false) => self.leaf(table, picked, Some(rows)),
            (true, true) => self.leaf(table, Var::from_tensor(&picked)?.into_inner(), Some(rows)),
        })
    }

    fn leaf(&self, weight: &Weight, tensor: Tensor, rows: Option<Vec<u32>>) -> Matrix {
        let matrix = self.tensor_node(tensor.clone(), true);
        self.0.leaves.borrow_mut().insert(matrix.0.order, Leaf { weight: weight.clone(), tensor, rows });
        matrix
    }

    pub(crate) fn dropout(&self) -> Dropout {
        Dropout::new(self.0.dropout, self.0.seed, self.0.clock.get())
    }

    fn tensor_node(&self, tensor: Tensor, needs_gradient: bool) -> Matrix {
        let shape = (tensor.dims()[0], tensor.dims()[1]);
        self.node(Values::Tensor(tensor), shape, needs_gradient, None)
    }

    fn node(&self, values: Values, shape: (usize, usize), needs_gradient: bool, made_by: Option<Origin>) -> Matrix {
        let order = self.0.clock.replace(self.0.clock.get() + 1);
        Matrix(Rc::new(Node { values, shape, pass: self.clone(), order, needs_gradient, made_by }))
    }
}

impl Matrix {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.0.shape.0
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.0.shape.1
    }

    /// The pass that the matrix belongs to.
    pub fn pass(&self) -> &Pass {
        &self.0.pass
    }

    /// The values, row by row.
    pub fn to_vec(&self) -> Result<Vec<f32>> {
        match &self.0.values {
            Values::Plain(values) => Ok(values.clone()),
            Values::Tensor(tensor) => values_of(tensor),
        }
    }

    pub(crate) fn to_tensor(&self) -> Result<Tensor> {
        match &self.0.values {
            Values::Plain(values) => Tensor::from_slice(values, self.0.shape, &Device::Cpu),
            Values::Tensor(tensor) => Ok(tensor.clone()),
        }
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
            let tensors: Vec<_> = inputs.iter().map(|input| input.to_tensor()).collect::<Result<_>>()?;
            return Ok(pass.tensor_node(kernel.composed(&tensors)?.contiguous()?, needs_gradient));
        }
        let mut values = buffers::with_capacity(rows * cols);
        with_views(inputs.iter().copied(), |views| kernel.forward(views, &mut values))?;
        debug_assert_eq!(values.len(), rows * cols);
        let made_by =
            needs_gradient.then(|| (Box::new(kernel) as _, inputs.iter().map(|&input| input.clone()).collect()));
        Ok(pass.node(Values::Plain(values), (rows, cols), needs_gradient, made_by))
    }
}

/// Lends the CPU storage of some matrices.
pub(crate) fn with_views<'a, R>(
    matrices: impl Iterator<Item = &'a Matrix> + Clone,
    read: impl FnOnce(&[View]) -> R,
) -> Result<R> {
    let guard = |matrix: &'a Matrix| match &matrix.0.values {
        Values::Plain(_) => None,
        Values::Tensor(tensor) => Some(tensor.storage_and_layout()),
    };
    let guards: SmallVec<[_; 4]> = matrices.clone().map(guard).collect();
    let mut views = SmallVec::<[View; 4]>::new();
    for (matrix, guard) in matrices.zip(&guards) {
        let stored = guard.as_ref().map(|(storage, layout)| (&**storage, layout.contiguous_offsets()));
        let values = match (&matrix.0.values, stored) {
            (Values::Plain(values), _) => &values[..],
            (_, Some((Storage::Cpu(storage), Some((start, end))))) => &storage.as_slice()?[start..end],
            _ => bail!("a fused kernel needs contiguous values on the CPU"),
        };
        views.push(View::new(values, matrix.rows(), matrix.cols()));
    }
    Ok(read(&views))
}
