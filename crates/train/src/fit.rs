//! Epochs, early stopping and checkpoints.

use std::{
    collections::HashMap,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use cross_common::{Progress, Silent};
use cross_nn::{Adam, Device, Tensor, Weight, Weights};
use serde::{Deserialize, Serialize};

use crate::{Exam, Lessons, Scene, Scorer, TrainSettings, files};

/// A point of the learning curve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    pub stage: String,
    pub epoch: usize,
    pub loss: f64,
    /// Its value of the metric named.
    pub validation: f64,
    pub metric: String,
    pub seconds: f64,
}

/// Where training stands after an epoch.
#[derive(Default, Serialize, Deserialize)]
struct Standing {
    stage: usize,
    epoch: usize,
    epochs_without_gain: usize,
    best: Option<f64>,
    curve: Vec<Epoch>,
}

type Tensors = HashMap<String, Tensor>;

const STANDING: &str = "standing";
const BEST: &str = "best.";
/// Past this many, epochs that take a moment are neither each saved nor each reported.
const ALWAYS_REPORTED: usize = 10;
const REPORT_EVERY: Duration = Duration::from_secs(2);

pub(crate) struct Stage {
    pub name: &'static str,
    pub most_epochs: usize,
    /// Those of one epoch; 0 if it reports no progress.
    pub events: usize,
}

/// A metric's name and value. Higher is better.
pub(crate) type Validation = (&'static str, f64);

/// What is fitted, in stages that follow one another.
pub(crate) trait Course {
    fn stages(&self) -> Vec<Stage>;

    /// Returns the mean loss.
    fn epoch(&self, adam: &mut Adam, stage: usize, epoch: usize, progress: &dyn Progress) -> Result<f64>;

    fn validate(&self, stage: usize) -> Result<Validation>;
}

pub(crate) struct LinkCourse<'a> {
    pub lessons: Lessons<'a>,
    pub validation: Exam<'a>,
    /// The scene that validation sees, which has the events that training had hidden.
    pub scene: &'a Scene,
}

impl Course for LinkCourse<'_> {
    fn stages(&self) -> Vec<Stage> {
        let (lessons, names) = (&self.lessons, self.lessons.model.stages().iter().enumerate());
        names
            .map(|(stage, name)| Stage {
                name,
                most_epochs: lessons.most_epochs(stage),
                events: lessons.events_per_epoch(),
            })
            .collect()
    }

    fn epoch(&self, adam: &mut Adam, stage: usize, epoch: usize, progress: &dyn Progress) -> Result<f64> {
        self.lessons.epoch(adam, stage, epoch, progress)
    }

    /// Against one negative there is hardly a rank, and protocols report AP.
    fn validate(&self, stage: usize) -> Result<Validation> {
        let mut scorer = Scorer::new(self.lessons.model, self.scene, self.lessons.device).at_stage(stage);
        let metrics = self.validation.take(&mut scorer, "", &Silent)?.0.all;
        Ok(if self.validation.negatives_each() == 1 { ("AP", metrics.ap) } else { ("MRR", metrics.mrr) })
    }
}

pub(crate) struct Fit<'a> {
    pub course: &'a dyn Course,
    pub settings: &'a TrainSettings,
    pub weights: &'a Weights,
    /// Written after each epoch, and carried on from if it is there.
    pub checkpoint: Option<&'a Path>,
}

impl Fit<'_> {
    /// Leaves `weight` at the value that validates best.
    pub fn choose(&self, weight: &Weight, values: &[f32], progress: &dyn Progress) -> Result<()> {
        let validate = |&value: &f32| {
            weight.edit(|own| own.fill(value))?;
            Ok((value, self.course.validate(0)?))
        };
        let tried: Vec<_> = values.iter().map(validate).collect::<Result<_>>()?;
        let (value, (metric, best)) =
            tried.into_iter().max_by(|a, b| a.1.1.total_cmp(&b.1.1)).context("there is no value")?;
        progress.note(&format!("Setting {value}: validation {metric} {best:.4}"));
        Ok(weight.edit(|own| own.fill(value))?)
    }

    /// Leaves the weights at those of the last stage that validated best.
    pub fn run(&self, progress: &dyn Progress) -> Result<Vec<Epoch>> {
        let (settings, stages) = (self.settings, self.course.stages());
        let new_adam = || {
            Adam::new(self.weights, settings.averaging as f32).map(|adam| adam.with_decay(settings.weight_decay as f32))
        };
        let mut adam = new_adam()?;
        let (mut standing, mut best) = self.resume(&mut adam, progress)?;
        let mut reported = Instant::now();
        while standing.stage < stages.len() && self.weights.count() > 0 {
            if standing.epoch == stages[standing.stage].most_epochs || standing.epochs_without_gain == settings.patience
            {
                self.weights.restore(&best)?;
                adam = new_adam()?;
                standing =
                    Standing { stage: standing.stage + 1, epoch: 0, epochs_without_gain: 0, best: None, ..standing };
                continue;
            }
            standing.epoch += 1;
            let (started, stage, epoch) = (Instant::now(), stages[standing.stage].name, standing.epoch);
            let title =
                if stages.len() > 1 { format!("Epoch {epoch} of the {stage}") } else { format!("Epoch {epoch}") };
            progress.start(&title, stages[standing.stage].events as u64);
            let loss = self.course.epoch(&mut adam, standing.stage, epoch, progress)?;

            adam.swap_average()?;
            let (metric, validation) = self.course.validate(standing.stage)?;
            standing.epochs_without_gain += 1;
            if standing.best.is_none_or(|best| validation > best) {
                (best, standing.best, standing.epochs_without_gain) = (self.weights.snapshot()?, Some(validation), 0);
            }
            adam.swap_average()?;

            let seconds = started.elapsed().as_secs_f64();
            standing.curve.push(Epoch {
                stage: stage.to_owned(),
                epoch,
                loss,
                validation,
                metric: metric.to_owned(),
                seconds,
            });
            if epoch > ALWAYS_REPORTED && reported.elapsed() < REPORT_EVERY {
                continue;
            }
            self.save(&standing, &adam, &best)?;
            reported = Instant::now();
            progress.note(&format!("{title}: loss {loss:.4}, validation {metric} {validation:.4} ({seconds:.0} s)"));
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
