//! Graphs that are generated from a seed.

mod demo;
mod heavy_tailed;
mod toy_seq;

use crate::Dataset;
pub use heavy_tailed::HeavyTailed;

type Generator = fn() -> Dataset;

/// Stored runs refer to these by name, so what they generate must not change.
pub(crate) const BUILT_IN: [(&str, Generator); 2] = [("demo", demo::generate), ("toy-seq", toy_seq::generate)];
