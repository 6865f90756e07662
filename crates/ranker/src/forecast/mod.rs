//! Forecasts for nodes: whether each will have an event within a horizon, how many, and what they will sum to.
//!
//! A [`Question`] says what is counted, and [`Periods`] where the data is cut. An example is a node at a cut: what the
//! feature groups make of its past, and its [`Outcome`] in the horizon after that. A [`Forecaster`] learns from such
//! snapshots. It reads a `Past` that ends where its labels must, so no label can reach further.

mod fit;
mod forecaster;
mod grid;
mod intervals;
mod network;
mod periods;
mod population;
mod question;
mod rules;
mod snapshots;
mod traits;

pub use forecaster::{Forecast, Forecaster, Forecasting, Validation};
pub use grid::whole_horizon;
pub use intervals::Amount;
pub use periods::Periods;
pub use population::Population;
pub use question::{Outcome, Outlook, Question};
pub use rules::{Plain, Rule};
pub use snapshots::says_anything;
