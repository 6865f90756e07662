//! Training a small network on lists of candidates whose features are worked out once.

use anyhow::Result;
use cross_graph::{Random, mix};
use cross_nn::{Adam, Device, Gradients, Pass, layers::FeatureScorer};
use rayon::prelude::*;

use crate::GroupScorer;

/// One query's candidates, with what is to be learned about them.
pub trait List: Sync {
    /// Returns the columns that the candidates share, the rows of those to learn from, and their loss. The loss is given
    /// their scores, and replaces them by its gradient.
    fn draw(&self, random: &mut Random) -> (&[f32], Vec<f32>, impl Fn(&mut [f32]) -> f32);
}

/// How a network goes over its lists.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// The seed of the order of the lists.
    pub seed: u64,
    /// The passes over the lists, during which the learning rate falls to 0.
    pub passes: usize,
    /// The lists of one step.
    pub batch: usize,
    /// Adam's learning rate in the first pass.
    pub learning_rate: f32,
    /// Adam's weight decay.
    pub weight_decay: f32,
    /// The decay of the running average of the weights, which is what is kept; 0 for none.
    pub averaging: f32,
}

impl Schedule {
    /// The schedule of a head that corrects a plain rule.
    pub(super) fn short(seed: u64) -> Schedule {
        Schedule { seed, passes: 5, batch: 16, learning_rate: 0.008, weight_decay: 3e-4, averaging: 0.0 }
    }

    /// The schedule with more passes, up to four times as many, if so few lists would come to fewer than `steps`.
    pub(super) fn at_least(self, steps: usize, lists: usize) -> Schedule {
        let passes = steps.div_ceil(lists.div_ceil(self.batch).max(1)).clamp(self.passes, 4 * self.passes);
        Schedule { passes, ..self }
    }

    /// Makes the pass of this number, from 1, and returns its mean loss.
    pub fn pass<L: List>(
        &self,
        pass: usize,
        network: &FeatureScorer,
        device: &Device,
        adam: &mut Adam,
        lists: &[&L],
    ) -> Result<f64> {
        let mut random = Random::new(mix(self.seed, pass as u64));
        let mut lists = lists.to_vec();
        random.shuffle(&mut lists);
        let rate = self.learning_rate * (1.0 - (pass - 1) as f32 / self.passes as f32);
        let mut total = 0.0;
        for step in lists.chunks(self.batch) {
            let mut gradients = Gradients::default();
            for list in step {
                let (shared, rows, loss) = list.draw(&mut random);
                let output = network.forward_beside(&Pass::training(device, 0.0, 0), shared, rows)?.0;
                let mut grads = output.to_vec()?;
                total += f64::from(loss(&mut grads));
                grads.iter_mut().for_each(|grad| *grad /= self.batch as f32);
                gradients.add(output.backward(&grads)?);
            }
            adam.step(&gradients, rate)?;
        }
        Ok(total / lists.len().max(1) as f64)
    }
}

impl GroupScorer {
    /// Trains the scorer, and leaves it at the pass that does best on the `held_out` lists, or without any at the last.
    pub fn fit<L: List>(&self, schedule: Schedule, lists: &[&L], held_out: &[&L]) -> Result<()> {
        let loss = |list: &&L| {
            let mut random = Random::new(0);
            let (shared, rows, loss) = list.draw(&mut random);
            anyhow::Ok(loss(&mut self.scores(shared, rows)?))
        };
        let mut adam = Adam::new(&self.weights, schedule.averaging)?.with_decay(schedule.weight_decay);
        let (mut best, mut least) = (self.weights.snapshot()?, f32::INFINITY);
        for pass in (1..=schedule.passes).filter(|_| !lists.is_empty()) {
            schedule.pass(pass, &self.network, &Device::Cpu, &mut adam, lists)?;
            adam.swap_average()?;
            let total: f32 = held_out.par_iter().map(loss).collect::<Result<Vec<f32>>>()?.iter().sum();
            if total <= least {
                (best, least) = (self.weights.snapshot()?, total);
            }
            adam.swap_average()?;
        }
        Ok(self.weights.restore(&best)?)
    }
}
