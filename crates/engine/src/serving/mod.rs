//! The engine: a saved run with its history in memory, which observes new events and answers questions.

mod engine;
mod explanation;
mod history;
mod moment;
mod observation;
mod pairs;
mod ranking;
mod statics;
mod vectors;

pub use engine::{Engine, Observation, Observed};
pub use explanation::{Entry, Explanation, Party};
pub use moment::query_time;
pub use pairs::PairPredictions;
pub use ranking::{ALL_RANKED, Prediction, Ranking, Search};
pub use vectors::NodeVectors;
