//! Drives the built binary, one module a feature.

mod audit;
mod data;
mod defining;
mod every_model;
mod every_static_model;
mod expressiveness;
mod fetch;
mod general;
mod metrics;
mod predict;
mod prompted;
mod protocols;
mod recipes;
mod remote;
mod sandbox;
mod saved_runs;
mod server;
mod small;
mod statics;
mod summarize;
mod tasks;
mod toy;
mod train;
mod tutorial;
