//! Drives the built binary, one module a feature.

mod data;
mod general;
mod remote;
mod sandbox;
mod server;
mod summarize;
