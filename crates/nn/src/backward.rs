//! The backward pass and its result.

use std::collections::{BTreeMap, btree_map::Entry};

use candle_core::{Result, Tensor, bail};
use rustc_hash::FxHashSet;

use crate::{
    Matrix, Weight,
    matmul::View,
    matrix::{Leaf, values_of, with_views},
    simd::{add_scaled, vectorised},
};

/// The gradients of the weights that a pass used.
#[derive(Default)]
pub struct Gradients {
    pub(crate) dense: BTreeMap<usize, Vec<f32>>,
    /// By weight and row, for tables.
    pub(crate) sparse: BTreeMap<(usize, u32), Vec<f32>>,
}

fn accumulate<K: Ord>(sums: &mut BTreeMap<K, Vec<f32>>, key: K, values: Vec<f32>) {
    match sums.entry(key) {
        Entry::Vacant(slot) => drop(slot.insert(values)),
        Entry::Occupied(sum) => vectorised(
            #[inline(always)]
            || add_scaled(sum.into_mut(), 1.0, &values),
        ),
    }
}

impl Gradients {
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

    pub fn add(&mut self, other: Gradients) {
        other.dense.into_iter().for_each(|(key, values)| accumulate(&mut self.dense, key, values));
        other.sparse.into_iter().for_each(|(key, values)| accumulate(&mut self.sparse, key, values));
    }

    fn receive(&mut self, leaf: &Leaf, values: Vec<f32>) {
        let Some(rows) = &leaf.rows else { return accumulate(&mut self.dense, leaf.weight.index(), values) };
        for (&row, values) in rows.iter().zip(values.chunks(leaf.weight.cols())) {
            accumulate(&mut self.sparse, (leaf.weight.index(), row), values.to_vec());
        }
    }
}

impl Matrix {
    /// The weights' gradients, given the gradient of the loss with respect to each of these values.
    pub fn backward(&self, gradient: &[f32]) -> Result<Gradients> {
        if gradient.len() != self.rows() * self.cols() {
            bail!("{} gradients for {} rows of {}", gradient.len(), self.rows(), self.cols());
        }
        if self.pass().0.composed { self.backward_composed(gradient) } else { self.backward_fused(gradient) }
    }

    fn backward_composed(&self, gradient: &[f32]) -> Result<Gradients> {
        let tensor = &self.0.tensor;
        let found = (tensor * Tensor::from_slice(gradient, tensor.shape(), tensor.device())?)?.sum_all()?.backward()?;
        let (mut gradients, mut seen) = (Gradients::default(), FxHashSet::default());
        for leaf in self.pass().0.leaves.borrow().values().filter(|leaf| seen.insert(leaf.tensor.id())) {
            if let Some(gradient) = found.get(&leaf.tensor) {
                gradients.receive(leaf, values_of(gradient)?);
            }
        }
        Ok(gradients)
    }

    fn backward_fused(&self, gradient: &[f32]) -> Result<Gradients> {
        let mut gradients = Gradients::default();
        // A value is made after its inputs, so the latest one waiting has all of its gradient.
        let mut waiting = BTreeMap::from([(self.0.order, gradient.to_vec())]);
        let mut values = BTreeMap::from([(self.0.order, self)]);
        while let (Some((order, gradient)), Some((_, value))) = (waiting.pop_last(), values.pop_last()) {
            let Some((kernel, inputs)) = &value.0.made_by else {
                if let Some(leaf) = self.pass().0.leaves.borrow().get(&order) {
                    gradients.receive(leaf, gradient);
                }
                continue;
            };
            let sum_for = |input: &Matrix| {
                let zeros = || vec![0.0; input.rows() * input.cols()];
                input.0.needs_gradient.then(|| waiting.remove(&input.0.order).unwrap_or_else(zeros))
            };
            let mut sums: Vec<_> = inputs.iter().map(sum_for).collect();
            let gradient = View::new(&gradient, value.rows(), value.cols());
            with_views(inputs.iter(), |views| kernel.backward(views, gradient, &mut sums))?;
            for (input, sum) in inputs.iter().zip(sums) {
                if let Some(sum) = sum {
                    accumulate(&mut waiting, input.0.order, sum);
                    values.insert(input.0.order, input);
                }
            }
        }
        Ok(gradients)
    }
}
