//! Tail-GNN's baselines that learn a vector for each node without labels, which a probe then reads.

mod arga;
mod ddgcn;
mod deepwalk;
mod embedding;
mod meta_tail2vec;
mod reconstruction;
mod refiners;
mod role2vec;
mod sdne;
mod skipgram;
#[cfg(test)]
mod tests;

pub use arga::arga;
pub use ddgcn::ddgcn;
pub use deepwalk::deepwalk;
pub use embedding::Embedding;
use embedding::{Study, Table, standardised, table_of};
pub use meta_tail2vec::meta_tail2vec;
pub use refiners::{a_la_carte, additive};
pub use role2vec::role2vec;
pub use sdne::sdne;
