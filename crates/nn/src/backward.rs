//! The backward pass and its result.

use std::collections::{BTreeMap, btree_map::Entry};

use candle_core::{Result, Tensor, bail};
use rustc_hash::FxHashSet;

use crate::{
    Matrix, Pass, Weight, buffers,
    kernel::values_of,
    matmul::View,
    matrix::{Leaf, with_views},
    simd::{add_scaled, dot, vectorised},
};

/// The gradients of the weights that a pass used.
#[derive(Default)]
pub struct Gradients {
    pub(crate) dense: BTreeMap<usize, Vec<f32>>,
    /// The gradients of tables, by weight and row.
    pub(crate) sparse: BTreeMap<(usize, u32), Vec<f32>>,
}

fn accumulate<K: Ord>(sums: &mut BTreeMap<K, Vec<f32>>, key: K, values: Vec<f32>) {
    match sums.entry(key) {
        Entry::Vacant(slot) => drop(slot.insert(values)),
        Entry::Occupied(sum) => {
            vectorised(
                #[inline(always)]
                || add_scaled(sum.into_mut(), 1.0, &values),
            );
            buffers::release(values);
        }
    }
}

impl Gradients {
    /// The gradient of a weight that the pass read whole; `None` for any other.
    pub fn dense(&self, weight: &Weight) -> Option<&[f32]> {
        self.dense.get(&weight.index()).map(Vec::as_slice)
    }

    /// The gradient in the weight's own shape: zero wherever the pass did not reach.
    pub fn whole(&self, weight: &Weight) -> Vec<f32> {
        let mut whole = self.dense(weight).map_or_else(|| vec![0.0; weight.len()], <[f32]>::to_vec);
        for (&(_, row), values) in self.sparse.range((weight.index(), 0)..(weight.index() + 1, 0)) {
            add_scaled(&mut whole[row as usize * values.len()..], 1.0, values);
        }
        whole
    }

    /// Adds the gradients of another pass.
    pub fn add(&mut self, other: Gradients) {
        other.dense.into_iter().for_each(|(key, values)| accumulate(&mut self.dense, key, values));
        other.sparse.into_iter().for_each(|(key, values)| accumulate(&mut self.sparse, key, values));
    }

    /// Scales each dense gradient down to a norm of at most `max_norm`.
    pub fn clipped(mut self, max_norm: f32) -> Gradients {
        for values in self.dense.values_mut() {
            let length = vectorised(
                #[inline(always)]
                || dot(values, values),
            )
            .sqrt();
            if length > max_norm {
                values.iter_mut().for_each(|value| *value *= max_norm / length);
            }
        }
        self
    }

    fn receive(&mut self, leaf: &Leaf, values: Vec<f32>) {
        let Some(rows) = &leaf.rows else { return accumulate(&mut self.dense, leaf.weight.index(), values) };
        for (&row, values) in rows.iter().zip(values.chunks(leaf.weight.cols())) {
            accumulate(&mut self.sparse, (leaf.weight.index(), row), values.to_vec());
        }
    }
}

impl Matrix {
    /// Runs the backward pass, given the gradient of the loss with respect to each of these values.
    pub fn backward(&self, gradient: &[f32]) -> Result<Gradients> {
        backward(&[(self, gradient)])
    }
}

/// Runs the backward pass from several values of one pass, each with its gradient.
pub(crate) fn backward(outputs: &[(&Matrix, &[f32])]) -> Result<Gradients> {
    if let Some((output, gradient)) =
        outputs.iter().find(|(output, gradient)| gradient.len() != output.rows() * output.cols())
    {
        bail!("{} gradients for {} rows of {}", gradient.len(), output.rows(), output.cols());
    }
    let outputs = &Vec::from_iter(outputs.iter().copied().filter(|(_, gradient)| !gradient.is_empty()));
    match outputs.first().map(|(output, _)| output.pass()) {
        None => Ok(Gradients::default()),
        Some(pass) if pass.0.composed => composed(pass, outputs),
        Some(pass) => fused(pass, outputs),
    }
}

fn composed(pass: &Pass, outputs: &[(&Matrix, &[f32])]) -> Result<Gradients> {
    let term = |&(output, gradient): &(&Matrix, &[f32])| {
        let tensor = &output.to_tensor()?;
        (tensor * Tensor::from_slice(gradient, tensor.shape(), tensor.device())?)?.sum_all()
    };
    let found = Tensor::stack(&outputs.iter().map(term).collect::<Result<Vec<_>>>()?, 0)?.sum_all()?.backward()?;
    let mut gradients = Gradients::default();
    let mut seen = FxHashSet::default();
    for leaf in pass.0.leaves.borrow().values().filter(|leaf| seen.insert(leaf.tensor.id())) {
        if let Some(gradient) = found.get(&leaf.tensor) {
            gradients.receive(leaf, values_of(gradient)?);
        }
    }
    Ok(gradients)
}

fn fused(pass: &Pass, outputs: &[(&Matrix, &[f32])]) -> Result<Gradients> {
    let mut gradients = Gradients::default();
    let mut waiting = BTreeMap::new();
    let mut values = BTreeMap::new();
    for &(output, gradient) in outputs {
        accumulate(&mut waiting, output.0.order, gradient.to_vec());
        values.insert(output.0.order, output);
    }
    // A value is made after its inputs, so the latest one waiting has all of its gradient.
    while let (Some((order, gradient)), Some((_, value))) = (waiting.pop_last(), values.pop_last()) {
        let Some((kernel, inputs)) = &value.0.made_by else {
            if let Some(leaf) = pass.0.leaves.borrow().get(&order) {
                gradients.receive(leaf, gradient);
            }
            continue;
        };
        let sum_for = |input: &Matrix| {
            let zeros = || buffers::zeros(input.rows() * input.cols());
            input.0.needs_gradient.then(|| waiting.remove(&input.0.order).unwrap_or_else(zeros))
        };
        let mut sums: Vec<_> = inputs.iter().map(sum_for).collect();
        let view = View::new(&gradient, value.rows(), value.cols());
        with_views(inputs.iter(), |views| kernel.backward(views, view, &mut sums))?;
        buffers::release(gradient);
        for (input, sum) in inputs.iter().zip(sums) {
            if let Some(sum) = sum {
                accumulate(&mut waiting, input.0.order, sum);
                values.insert(input.0.order, input);
            }
        }
    }
    Ok(gradients)
}
