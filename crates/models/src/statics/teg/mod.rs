//! The models of TEG-DB: Li et al., *A Comprehensive Dataset and Benchmark of Textual-Edge Graphs* (2024).

mod edgegnn;
mod gat;
mod gcn;
mod generalgnn;
mod gin;
mod gine;
mod graphsage;
mod graphtransformer;
mod mlp;
mod revgat;
mod stack;
#[cfg(test)]
mod tests;

pub use edgegnn::EdgeGnn;
pub use gat::Gat;
pub use gcn::Gcn;
pub use generalgnn::GeneralGnn;
pub use gin::Gin;
pub use gine::Gine;
pub use graphsage::GraphSage;
pub use graphtransformer::GraphTransformer;
pub use mlp::TextMlp;
pub use revgat::RevGat;
pub use stack::{Layer, Neighbourhood, Sizes, Stack};
