//! From a config to summaries, and to a language model that predicts.

mod llm_predictor;
mod summaries;
mod summary_files;

pub(crate) use llm_predictor::QUESTIONS_AT_ONCE;
pub use llm_predictor::{Answers, LlmPredictor, question_recipe, solved_example};
pub use summaries::{Summaries, default_training, with_summaries};
pub use summary_files::{export_summaries, import_summaries};
