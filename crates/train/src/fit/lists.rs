//! Training a small network on lists of candidates whose features are worked out once.

use anyhow::Result;
use cross_common::{Progress, Silent};
use cross_engine::TrainSettings;
use cross_graph::{Random, mix};
use cross_nn::{Adam, Device, Gradients, Pass, layers::FeatureScorer};
use cross_ranker::GroupScorer;
use rayon::prelude::*;

use super::trainer::{Stage, Trainable, Trainer, Validation};

/// One query's candidates, with what is to be learned about them.
pub(super) trait List: Sync {
    /// Returns the columns that the candidates share, the rows of those to learn from, and their loss. The loss is given
    /// their scores, and replaces them by its gradient.
    fn draw(&self, random: &mut Random) -> (&[f32], Vec<f32>, impl Fn(&mut [f32]) -> f32);
}

/// A network with its lists. It reads the seed, batch, learning rate, decay and averaging of its settings.
pub(super) struct ListTraining<'a, L> {
    pub network: &'a FeatureScorer,
    pub device: &'a Device,
    pub settings: &'a TrainSettings,
    /// The passes over the lists, during which the learning rate falls to 0.
    pub passes: usize,
    pub lists: Vec<&'a L>,
    /// The lists on which the best pass is chosen. Without any, it is the last.
    pub held_out: Vec<&'a L>,
}

impl<L: List> ListTraining<'_, L> {
    /// Trains the scorer whose network this is.
    pub fn fit(&self, scorer: &GroupScorer) -> Result<()> {
        let settings = &TrainSettings { patience: usize::MAX, ..self.settings.clone() };
        let trainer = Trainer { trainable: self, settings, weights: &scorer.weights, checkpoint: None };
        if self.held_out.is_empty() { trainer.run_for(&[self.passes], &Silent) } else { trainer.run(&Silent).map(drop) }
    }
}

impl<L: List> Trainable for ListTraining<'_, L> {
    fn stages(&self) -> Vec<Stage> {
        vec![Stage { name: "lists", max_epochs: self.passes, events: 0 }]
    }

    fn epoch(&self, adam: &mut Adam, _: usize, pass: usize, _: &dyn Progress) -> Result<f64> {
        let mut random = Random::new(mix(self.settings.seed, pass as u64));
        let mut lists = self.lists.clone();
        random.shuffle(&mut lists);
        let rate = self.settings.learning_rate as f32 * (1.0 - (pass - 1) as f32 / self.passes as f32);
        let mut total = 0.0;
        for step in lists.chunks(self.settings.batch) {
            let mut gradients = Gradients::default();
            for list in step {
                let (shared, rows, loss) = list.draw(&mut random);
                let output = self.network.forward_beside(&Pass::training(self.device, 0.0, 0), shared, rows)?.0;
                let mut grads = output.to_vec()?;
                total += f64::from(loss(&mut grads));
                grads.iter_mut().for_each(|grad| *grad /= self.settings.batch as f32);
                gradients.add(output.backward(&grads)?);
            }
            adam.step(&gradients, rate)?;
        }
        Ok(total / lists.len().max(1) as f64)
    }

    fn validate(&self, _: usize) -> Result<Validation> {
        let loss = |list: &&L| {
            let mut random = Random::new(0);
            let (shared, rows, loss) = list.draw(&mut random);
            anyhow::Ok(loss(&mut self.network.forward_beside(&Pass::inference(self.device), shared, rows)?.0.to_vec()?))
        };
        let losses = self.held_out.par_iter().map(loss).collect::<Result<Vec<f32>>>()?;
        Ok(("likelihood", -f64::from(losses.iter().sum::<f32>())))
    }
}
