//! Drives the built binary, one module a feature.

#[allow(unused)]
mod sandbox;
