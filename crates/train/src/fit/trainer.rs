//! Epochs, early stopping and checkpoints.

use std::{
    collections::HashMap,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use cross_common::Progress;
use cross_engine::{TrainSettings, files};
use cross_nn::{Adam, Device, Tensor, Weight, Weights};
use serde::{Deserialize, Serialize};

/// A point of the learning curve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// The name of its stage of training.
    pub stage: String,
    /// Its number within the stage, from 1.
    pub epoch: usize,
    /// The mean training loss.
    pub loss: f64,
    /// The value of `metric` on the validation set.
    pub validation: f64,
    /// The name of the metric that is validated.
    pub metric: String,
    /// The wall time that it took.
    pub seconds: f64,
}

/// Where training stands after an epoch.
#[derive(Default, Serialize, Deserialize)]
struct TrainerState {
    stage: usize,
    epoch: usize,
    epochs_without_gain: usize,
    best: Option<f64>,
    /// The validation at which patience last started.
    to_beat: Option<f64>,
    curve: Vec<Epoch>,
}

type Tensors = HashMap<String, Tensor>;

/// The checkpoint's tensor that holds the [`TrainerState`], under the name that 0.1.0 gave it.
const STATE: &str = "standing";
const BEST: &str = "best.";
/// Past this many, epochs that take a moment are neither each saved nor each reported.
const ALWAYS_REPORTED: usize = 10;
const REPORT_EVERY: Duration = Duration::from_secs(2);

pub(crate) struct Stage {
    pub name: &'static str,
    pub max_epochs: usize,
    /// The events of one epoch; 0 if it reports no progress.
    pub events: usize,
}

/// A metric's name and value. Higher is better.
pub(crate) type Validation = (&'static str, f64);

/// What is fitted, in stages that follow one another.
pub(crate) trait Trainable {
    fn stages(&self) -> Vec<Stage>;

    /// Returns the mean loss.
    fn epoch(&self, adam: &mut Adam, stage: usize, epoch: usize, progress: &dyn Progress) -> Result<f64>;

    fn validate(&self, stage: usize) -> Result<Validation>;
}

pub(crate) struct Trainer<'a> {
    pub trainable: &'a dyn Trainable,
    pub settings: &'a TrainSettings,
    pub weights: &'a Weights,
    /// Written after each epoch, and carried on from if it is there.
    pub checkpoint: Option<&'a Path>,
}

impl Trainer<'_> {
    /// Leaves `weight` at the value that validates best.
    pub fn choose(&self, weight: &Weight, values: &[f32], progress: &dyn Progress) -> Result<()> {
        let validate = |&value: &f32| {
            weight.edit(|own| own.fill(value))?;
            Ok((value, self.trainable.validate(0)?))
        };
        let tried: Vec<_> = values.iter().map(validate).collect::<Result<_>>()?;
        let (value, (metric, best)) =
            tried.into_iter().max_by(|a, b| a.1.1.total_cmp(&b.1.1)).context("there is no value")?;
        progress.note(&format!("Setting {value}: validation {metric} {best:.4}"));
        Ok(weight.edit(|own| own.fill(value))?)
    }

    /// Leaves the weights at those of the last stage that validated best.
    pub fn run(&self, progress: &dyn Progress) -> Result<Vec<Epoch>> {
        self.run_stages(self.trainable.stages(), true, progress)
    }

    /// Trains each stage for just these epochs, and validates nothing.
    pub fn run_for(&self, stage_epochs: &[usize], progress: &dyn Progress) -> Result<()> {
        let stages = self.trainable.stages();
        anyhow::ensure!(
            self.weights.count() == 0 || stage_epochs.len() == stages.len(),
            "the run's learning curve does not cover each stage of its training: train it again"
        );
        let stages = stages.into_iter().zip(stage_epochs).map(|(stage, &max_epochs)| Stage { max_epochs, ..stage });
        self.run_stages(stages.collect(), false, progress).map(drop)
    }

    /// Unless it `validates`, the last epoch of a stage counts as its best.
    fn run_stages(&self, stages: Vec<Stage>, validates: bool, progress: &dyn Progress) -> Result<Vec<Epoch>> {
        let settings = self.settings;
        let new_adam = || {
            Adam::new(self.weights, settings.averaging as f32).map(|adam| adam.with_decay(settings.weight_decay as f32))
        };
        let mut adam = new_adam()?;
        let (mut state, mut best) = self.resume(&mut adam, progress)?;
        let mut reported = Instant::now();
        while state.stage < stages.len() && self.weights.count() > 0 {
            if state.epoch == stages[state.stage].max_epochs || state.epochs_without_gain == settings.patience {
                self.weights.restore(&best)?;
                adam = new_adam()?;
                state = TrainerState { stage: state.stage + 1, curve: state.curve, ..TrainerState::default() };
                continue;
            }
            state.epoch += 1;
            let (started, stage, epoch) = (Instant::now(), stages[state.stage].name, state.epoch);
            let title =
                if stages.len() > 1 { format!("Epoch {epoch} of the {stage}") } else { format!("Epoch {epoch}") };
            progress.start(&title, stages[state.stage].events as u64);
            let loss = self.trainable.epoch(&mut adam, state.stage, epoch, progress)?;

            adam.swap_average()?;
            let (metric, validation) = if validates { self.trainable.validate(state.stage)? } else { ("", 0.0) };
            state.epochs_without_gain += 1;
            if !validates || state.best.is_none_or(|best| validation > best) {
                (best, state.best) = (self.weights.snapshot()?, Some(validation));
            }
            if !validates || state.to_beat.is_none_or(|earlier| validation > earlier + settings.min_gain) {
                (state.to_beat, state.epochs_without_gain) = (Some(validation), 0);
            }
            adam.swap_average()?;

            let seconds = started.elapsed().as_secs_f64();
            state.curve.push(Epoch {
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
            self.save(&state, &adam, &best)?;
            reported = Instant::now();
            let validated = if validates { format!(", validation {metric} {validation:.4}") } else { String::new() };
            progress.note(&format!("{title}: loss {loss:.4}{validated} ({seconds:.0} s)"));
        }
        Ok(state.curve)
    }

    fn save(&self, state: &TrainerState, adam: &Adam, best: &Tensors) -> Result<()> {
        let Some(path) = self.checkpoint else { return Ok(()) };
        let mut tensors = self.weights.snapshot()?;
        tensors.extend(adam.snapshot()?);
        tensors.extend(best.iter().map(|(name, tensor)| (format!("{BEST}{name}"), tensor.clone())));
        tensors.insert(STATE.to_owned(), Tensor::new(serde_json::to_vec(state)?, &Device::Cpu)?);
        files::write_tensors(path, &tensors)
    }

    fn resume(&self, adam: &mut Adam, progress: &dyn Progress) -> Result<(TrainerState, Tensors)> {
        let Some(path) = self.checkpoint.filter(|path| path.exists()) else { return Ok(Default::default()) };
        let mut read = || -> Result<(TrainerState, Tensors)> {
            let tensors = files::read_tensors(path)?;
            self.weights.restore(&tensors)?;
            adam.restore(&tensors)?;
            let state = serde_json::from_slice(&tensors.get(STATE).context("it has no epoch count")?.to_vec1::<u8>()?)?;
            let best =
                tensors.iter().filter_map(|(name, tensor)| Some((name.strip_prefix(BEST)?.to_owned(), tensor.clone())));
            Ok((state, best.collect()))
        };
        let (state, best) =
            read().with_context(|| format!("cannot resume from {}; delete it to start again", path.display()))?;
        progress.note(&format!("Resuming after {} finished epochs.", state.curve.len()));
        Ok((state, best))
    }
}
