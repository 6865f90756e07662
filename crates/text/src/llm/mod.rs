//! Language models: a Llama on this machine, or any model behind an OpenAI-compatible server.

pub(crate) mod local;
pub(crate) mod remote;
mod reply;

pub use local::{LocalModel, LocalSettings};
pub(crate) use remote::RemoteModel;
pub use remote::RemoteSettings;
pub use reply::Reply;
