//! Drives the built binary, one module a feature.

mod audit;
mod backbones;
mod data;
mod every_model;
mod general;
mod predict;
mod recipes;
mod remote;
mod sandbox;
mod saved_runs;
mod server;
mod small;
mod summarize;
mod train;
mod tutorial;
