//! The trainer, its objectives and its checkpoints.

mod classifier;
mod epoch;
mod evidence;
mod heads;
mod links;
mod loss;
mod objective;
mod pre_ranker;
mod step;
mod teacher;
mod trainer;

pub(crate) use classifier::{ClassifierTraining, VALIDATED};
pub use epoch::EpochRunner;
pub(crate) use heads::fit_heads;
pub(crate) use links::LinkTraining;
pub(crate) use objective::{LinkObjective, NegativePool};
pub(crate) use pre_ranker::fit_pre_ranker;
pub(crate) use teacher::Teacher;
pub use trainer::Epoch;
pub(crate) use trainer::{Stage, Trainable, Trainer, Validation};
