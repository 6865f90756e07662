//! Summaries by language models, text vectors and their cache.

mod cache;
mod progress;
mod wrong_call;

pub use cache::Cache;
pub use progress::{Progress, Silent};
pub use sqlx::migrate::Migrator;
pub use wrong_call::WrongCall;
