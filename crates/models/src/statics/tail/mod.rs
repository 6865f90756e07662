//! Models for nodes with few neighbours.

mod demo_net;
mod missing;
mod tail_gnn;

pub use demo_net::DemoNet;
pub use tail_gnn::{Aggregator, TailGnn};
