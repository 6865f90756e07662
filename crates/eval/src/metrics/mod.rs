//! From scores to metrics.

mod chances;
mod classes;
mod difference;
mod links;
mod lists;
mod texts;

pub use chances::{CalibrationBin, auc_terms, calibration_bins, calibration_error, gains, has_both_outcomes};
pub use classes::{ClassMetrics, likeliest, log_odds};
pub use difference::Difference;
pub use links::{Breakdown, ByDegree, Metrics, Outcome, has_tail, rank};
pub use lists::{clustered_mean, ndcg, recall};
pub use texts::{Overlap, TextMetrics, bert_score, rouge_l};
