//! Models that are not backbones.

mod counts;
mod edgebank;

pub use counts::Counts;
pub use edgebank::EdgeBank;
