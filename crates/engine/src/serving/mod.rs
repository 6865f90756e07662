//! What a saved run says about a moment: likely links, node vectors and reasons.

mod candidates;
mod explanation;
mod pairs;
mod predictor;
mod ranking;
mod statics;
mod vectors;

pub use explanation::{Entry, Explanation, Party};
pub use pairs::PairPredictions;
pub use predictor::Predictor;
pub use ranking::{Prediction, Ranking, Search};
pub use statics::StaticPredictor;
pub use vectors::NodeVectors;
