//! Training and testing the models of graphs without time.

mod evaluator;
mod run;
mod training;

pub(crate) use run::{evaluate_static, fit_static, prepare_static};
