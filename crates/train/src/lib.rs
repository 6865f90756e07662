//! Protocols, metrics, the training loop and run folders.
//!
//! A [`Workspace`] finds datasets, holds the cache and resolves a [`Config`]. An [`Experiment`] trains a model on a
//! dataset and leaves a folder, which opens as a [`Run`]. Whether it trains, tests or predicts, a model is asked through
//! a [`Scorer`], on a [`Scene`]: a graph with its summaries and text vectors. A [`Predictor`] ranks and
//! explains links in the terms of a user's data.

mod ablation;
mod audit;
mod choice;
mod config;
mod epoch;
mod exam;
mod examiner;
mod experiment;
mod files;
mod fit;
mod horizon;
mod loss;
mod metrics;
mod negatives;
mod objective;
mod predict;
mod protocol;
mod questions;
mod resources;
mod results;
mod run;
mod run_folder;
mod scene;
mod scorer;
mod statics;
mod study;
mod summaries;
mod summary_files;
mod tasks;
mod teacher;
mod trial;
mod vectors;
mod workspace;

pub use ablation::{Ablation, Difference, Variant};
pub use audit::{Audit, Audited, Check, audit};
pub use choice::{Choice, ModelChoice};
pub use config::Config;
pub use epoch::{Lessons, TrainSettings};
pub use exam::Exam;
pub use experiment::{Experiment, Setup};
pub use fit::Epoch;
pub use horizon::Horizon;
pub use loss::Loss;
pub use metrics::{Breakdown, ByDegree, Metrics, Outcome, rank};
pub use predict::{Entry, Explanation, NodeVectors, Party, Prediction, Predictor, Ranking, Said, Search};
pub use protocol::{HiddenAmong, History, Periods, Protocol, Sampler, Scored, SplitBy};
pub use questions::Answers;
pub use resources::{Resource, Resources, Shelf};
pub use results::{Measured, Results};
pub use run::{Learned, Run};
pub use run_folder::{Claim, Destination, Manifest};
pub use scene::Scene;
pub use scorer::{Request, Scorer};
pub use statics::StaticPredictor;
pub use study::{Cell, Figure, Grid, Outcomes, Overview, Shard, Study};
pub use summaries::default_training;
pub use tasks::{ClassMetrics, Known, Overlap, Task, TextMetrics, bert_score, rouge_l};
pub use trial::{Standing, Trial};
pub use workspace::Workspace;
