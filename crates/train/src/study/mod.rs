//! Many runs as one table.
//!
//! A [`Grid`] names models, settings, datasets and seeds. A [`Study`] is its [`Cell`]s in a folder, and running it gives
//! [`Outcomes`]. An [`Overview`] is what a report shows of any finished runs.

mod charts;
mod figures;
mod finished;
mod grid;
mod overview;
mod runner;

pub use figures::{Figure, Outcomes};
pub use grid::{Cell, Grid};
pub use overview::Overview;
pub use runner::{Shard, Study};

/// In a study's folder: the list of its finished runs.
const LISTING: &str = "cells.json";
