//! Networks that run alone or under the co-encoder.

mod craft;
mod dygformer;
mod graphmixer;
mod tcl;
mod tgat;
mod tgn;

pub use craft::Craft;
pub use dygformer::DyGFormer;
pub use graphmixer::GraphMixer;
pub use tcl::Tcl;
pub use tgat::Tgat;
pub use tgn::Tgn;
