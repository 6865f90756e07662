//! Models that give their own scores, without the backbones' head.

mod counts;
mod edgebank;
mod poptrack;
mod prompted;
mod recurrency;
mod sgnn_hn;

pub use counts::Counts;
pub use edgebank::EdgeBank;
pub use poptrack::PopTrack;
pub use prompted::Prompted;
pub use recurrency::Recurrency;
pub use sgnn_hn::SgnnHn;
