//! Networks that share the backbones' head, and that the co-encoder does not join.

mod cawn;
mod dyrep;
mod freedyg;
mod jodie;
mod lkd4dytag;
mod message_passing;
mod pint;
mod tpnet;

pub use cawn::Cawn;
pub use dyrep::DyRep;
pub use freedyg::FreeDyG;
pub use jodie::Jodie;
pub use lkd4dytag::Lkd4DyTag;
pub use message_passing::MessagePassing;
pub use pint::Pint;
pub use tpnet::TpNet;
