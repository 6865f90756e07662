//! Language models: a Llama on this machine, or any model behind an OpenAI-compatible server.

mod loaded;
mod local;
mod markers;
mod remote;
mod reply;
mod thinking;

pub use loaded::LoadedModel;
pub use local::{LocalModel, LocalSettings};
pub(crate) use markers::defuse;
pub use remote::is_same_server;
pub(crate) use remote::{Access, RemoteEncoder, RemoteModel, is_placeholder};
pub use remote::{RemoteSettings, RequestFields, ServerPreset};
pub use reply::Reply;
pub(crate) use reply::{Answer, Outcome};
pub(crate) use thinking::holds_thinking;
