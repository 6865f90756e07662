//! Tests of the public API, one module a feature.

mod descriptions;
mod encoder;
mod hub;
mod schedule;
mod spans;
mod summaries;
