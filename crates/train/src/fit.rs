//! Epochs, early stopping and checkpoints.

use std::{collections::HashMap, path::Path, time::Instant};

use anyhow::{Context, Result};
use cross_nn::{Adam, Device, Tensor, Weights};
use cross_text::{Progress, Silent};
use serde::{Deserialize, Serialize};

use crate::{Exam, Lessons, Scene, Scorer, files};

/// A point of the learning curve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    pub stage: String,
    pub epoch: usize,
    pub loss: f64,
    pub validation_mrr: f64,
    pub seconds: f64,
}

/// Where training stands after an epoch.
#[derive(Default, Serialize, Deserialize)]
struct Standing {
    stage: usize,
    epoch: usize,
    epochs_without_gain: usize,
    best_mrr: f64,
    curve: Vec<Epoch>,
}

type Tensors = HashMap<String, Tensor>;

const STANDING: &str = "standing";
const BEST: &str = "best.";

pub(crate) struct Fit<'a> {
    pub lessons: Lessons<'a>,
    pub weights: &'a Weights,
    pub validation: &'a Exam<'a>,
    /// The scene that validation sees, which has the events that training had hidden.
    pub scene: &'a Scene,
    /// Written after each epoch, and carried on from if it is there.
    pub checkpoint: Option<&'a Path>,
}

impl Fit<'_> {
    /// Leaves the weights at those of the last stage that validated best.
    pub fn run(&self, progress: &dyn Progress) -> Result<Vec<Epoch>> {
        let (settings, stages) = (self.lessons.settings, self.lessons.model.stages());
        let new_adam = || Adam::new(self.weights, settings.averaging as f32);
        let mut adam = new_adam()?;
        let (mut standing, mut best) = self.resume(&mut adam, progress)?;
        while standing.stage < stages.len() && self.weights.count() > 0 {
            if standing.epoch == self.lessons.most_epochs(standing.stage)
                || standing.epochs_without_gain == settings.patience
            {
                self.weights.restore(&best)?;
                adam = new_adam()?;
                standing =
                    Standing { stage: standing.stage + 1, epoch: 0, epochs_without_gain: 0, best_mrr: 0.0, ..standing };
                continue;
            }
            standing.epoch += 1;
            let (started, stage, epoch) = (Instant::now(), stages[standing.stage], standing.epoch);
            let title =
                if stages.len() > 1 { format!("Epoch {epoch} of the {stage}") } else { format!("Epoch {epoch}") };
            progress.start(&title, self.lessons.events_per_epoch() as u64);
            let loss = self.lessons.epoch(&mut adam, standing.stage, epoch, progress)?;

            adam.swap_average()?;
            let mut scorer =
                Scorer::new(self.lessons.model, self.scene, self.weights.device()).at_stage(standing.stage);
            let validation_mrr = self.validation.take(&mut scorer, "", &Silent)?.0.all.mrr;
            standing.epochs_without_gain += 1;
            if validation_mrr > standing.best_mrr {
                (best, standing.best_mrr, standing.epochs_without_gain) = (self.weights.snapshot()?, validation_mrr, 0);
            }
            adam.swap_average()?;

            let seconds = started.elapsed().as_secs_f64();
            standing.curve.push(Epoch { stage: stage.to_owned(), epoch, loss, validation_mrr, seconds });
            self.save(&standing, &adam, &best)?;
            progress.note(&format!("{title}: loss {loss:.4}, validation MRR {validation_mrr:.4} ({seconds:.0} s)"));
        }
        Ok(standing.curve)
    }

    fn save(&self, standing: &Standing, adam: &Adam, best: &Tensors) -> Result<()> {
        let Some(path) = self.checkpoint else { return Ok(()) };
        let mut tensors = self.weights.snapshot()?;
        tensors.extend(adam.snapshot()?);
        tensors.extend(best.iter().map(|(name, tensor)| (format!("{BEST}{name}"), tensor.clone())));
        tensors.insert(STANDING.to_owned(), Tensor::new(serde_json::to_vec(standing)?, &Device::Cpu)?);
        files::write_tensors(path, &tensors)
    }

    fn resume(&self, adam: &mut Adam, progress: &dyn Progress) -> Result<(Standing, Tensors)> {
        let Some(path) = self.checkpoint.filter(|path| path.exists()) else { return Ok(Default::default()) };
        let mut read = || -> Result<(Standing, Tensors)> {
            let tensors = files::read_tensors(path)?;
            self.weights.restore(&tensors)?;
            adam.restore(&tensors)?;
            let standing =
                serde_json::from_slice(&tensors.get(STANDING).context("it has no epoch count")?.to_vec1::<u8>()?)?;
            let best =
                tensors.iter().filter_map(|(name, tensor)| Some((name.strip_prefix(BEST)?.to_owned(), tensor.clone())));
            Ok((standing, best.collect()))
        };
        let (standing, best) =
            read().with_context(|| format!("cannot resume from {}; delete it to start again", path.display()))?;
        progress.note(&format!("Resuming after {} finished epochs.", standing.curve.len()));
        Ok((standing, best))
    }
}
