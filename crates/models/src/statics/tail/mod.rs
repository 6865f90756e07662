//! Models for nodes with few neighbours.

mod demo_net;
mod missing;
mod tail_gnn;

pub use demo_net::DemoNet;
pub use tail_gnn::{Aggregator, TailAblation, TailGnn};

/// The outputs of these models when their dot products score links.
const LINK_WIDTH: usize = 16;
