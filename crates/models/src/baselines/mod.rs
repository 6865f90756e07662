//! Models that give their own scores, without the backbones' head.

mod counts;
mod edgebank;
mod poptrack;
mod prompted;
mod sgnn_hn;

pub use counts::Counts;
pub use edgebank::EdgeBank;
pub use poptrack::PopTrack;
pub use prompted::Prompted;
pub use sgnn_hn::SgnnHn;
