//! Adam (Kingma and Ba, 2015), with a running average of the weights.

use std::collections::HashMap;

use candle_core::{Device, Result, Tensor, bail};
use rayon::prelude::*;

use crate::{Gradients, Weight, Weights, kernel::values_of, simd::vectorised};

const DECAYS: (f32, f32) = (0.9, 0.999);
const EPSILON: f32 = 1e-8;

/// The Adam optimiser. It touches only the weights, and the rows of tables, that have a gradient.
pub struct Adam {
    slots: Vec<Slot>,
    averaging: f32,
    decay: f32,
}

struct Slot {
    name: String,
    weight: Weight,
    /// The steps so far, counted for each weight, since one may join training late. A float is exact for 16M steps.
    steps: f32,
    first: Vec<f32>,
    second: Vec<f32>,
    average: Vec<f32>,
}

impl Adam {
    /// Makes an optimiser of all of `weights`.
    ///
    /// The running average keeps the share `averaging` of itself at each step; at 0 it is the weights themselves.
    pub fn new(weights: &Weights, averaging: f32) -> Result<Adam> {
        let slot = |(name, weight): (String, Weight)| {
            let zeros = vec![0.0; weight.len()];
            Ok(Slot { name, steps: 0.0, first: zeros.clone(), second: zeros, average: weight.to_vec()?, weight })
        };
        Ok(Adam { slots: weights.named().into_iter().map(slot).collect::<Result<_>>()?, averaging, decay: 0.0 })
    }

    /// Sets the weight decay: `decay` times a weight is added to its gradient.
    pub fn with_decay(self, decay: f32) -> Adam {
        Adam { decay, ..self }
    }

    /// Moves the weights that have a gradient by one step, at the learning rate `rate`.
    pub fn step(&mut self, gradients: &Gradients, rate: f32) -> Result<()> {
        self.slots.par_iter_mut().enumerate().try_for_each(|(index, slot)| {
            let whole = gradients.dense.get(&index).map(|values| (0, values));
            let rows = gradients.sparse.range((index, 0)..(index + 1, 0));
            let parts = whole.into_iter().chain(rows.map(|(&(_, row), values)| (row as usize * values.len(), values)));
            if parts.clone().next().is_none() {
                return Ok(());
            }
            slot.steps += 1.0;
            // Early weights are poor, so the average starts with a short memory. Rows move too seldom to be averaged.
            let keep = if whole.is_some() { self.averaging.min(slot.steps / (slot.steps + 9.0)) } else { 0.0 };
            slot.weight.clone().edit(|values| {
                for (start, gradient) in parts.clone() {
                    slot.update(values, start, gradient, [rate, keep, self.decay]);
                }
            })
        })
    }

    /// Exchanges the weights with their averages. Doing it again changes them back.
    pub fn swap_average(&mut self) -> Result<()> {
        // A weight that has had no step may be kept up by other means, as running statistics are.
        let mut stepped = self.slots.iter_mut().filter(|slot| slot.steps > 0.0);
        stepped.try_for_each(|slot| slot.weight.edit(|values| values.swap_with_slice(&mut slot.average)))
    }

    /// The optimiser's state, which with the weights is all that is needed to carry on later.
    pub fn snapshot(&self) -> Result<HashMap<String, Tensor>> {
        let state = |slot: &Slot| [&[slot.steps][..], &slot.first, &slot.second, &slot.average].concat();
        self.slots
            .iter()
            .map(|slot| Ok((format!("adam.{}", slot.name), Tensor::new(state(slot), &Device::Cpu)?)))
            .collect()
    }

    /// Takes up the state that [`Adam::snapshot`] gave.
    pub fn restore(&mut self, tensors: &HashMap<String, Tensor>) -> Result<()> {
        for slot in &mut self.slots {
            let size = slot.weight.len();
            let Some(state) = tensors.get(&format!("adam.{}", slot.name)).filter(|t| t.elem_count() == 1 + 3 * size)
            else {
                bail!("no optimiser state for {}", slot.name);
            };
            let state = values_of(state)?;
            slot.steps = state[0];
            for (part, values) in [&mut slot.first, &mut slot.second, &mut slot.average].into_iter().enumerate() {
                values.copy_from_slice(&state[1 + part * size..][..size]);
            }
        }
        Ok(())
    }
}

impl Slot {
    fn update(&mut self, values: &mut [f32], start: usize, gradient: &[f32], [rate, keep, decay]: [f32; 3]) {
        let rate = rate / (1.0 - DECAYS.0.powf(self.steps));
        let unbias = 1.0 / (1.0 - DECAYS.1.powf(self.steps));
        let moments = self.first[start..].iter_mut().zip(&mut self.second[start..]);
        let targets = values[start..].iter_mut().zip(&mut self.average[start..]);
        // Moments that decay for ever would turn subnormal, and arithmetic on those is very slow on some CPUs.
        let flushed = |x: f32| if x.abs() < 1e-30 { 0.0 } else { x };
        vectorised(
            #[inline(always)]
            || {
                for ((gradient, (first, second)), (value, average)) in gradient.iter().zip(moments).zip(targets) {
                    let gradient = gradient + decay * *value;
                    *first = flushed(DECAYS.0 * *first + (1.0 - DECAYS.0) * gradient);
                    *second = flushed(DECAYS.1 * *second + (1.0 - DECAYS.1) * gradient * gradient);
                    *value -= rate * *first / ((*second * unbias).sqrt() + EPSILON);
                    *average = keep * *average + (1.0 - keep) * *value;
                }
            },
        );
    }
}
