//! Tests of the public API, one module a feature.

mod schedule;
mod summaries;
