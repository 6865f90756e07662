//! Models behind one or more OpenAI-compatible servers.
//!
//! A `Server` makes one attempt, and a `Pool` of them retries, fails over and keeps to the cap on money. On top of
//! that, [`RemoteModel`] answers prompts in the `Dialect` that the server turns out to accept, and [`RemoteEncoder`]
//! embeds texts.

mod completion;
mod dialect;
mod embeddings;
mod failure;
mod model;
mod pool;
mod preset;
mod server;
mod settings;

pub(crate) use dialect::Dialect;
pub(crate) use embeddings::RemoteEncoder;
pub(crate) use model::RemoteModel;
pub(crate) use pool::Access;
pub use preset::ServerPreset;
pub(crate) use settings::is_placeholder;
pub use settings::is_same_server;
pub use settings::{RemoteSettings, RequestFields};
