//! Tests of the public API, one module a feature.

mod hub;
mod schedule;
mod summaries;
