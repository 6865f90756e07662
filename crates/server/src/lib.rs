//! HTTP routes, a web page and tools for agents over an engine.
//!
//! A [`Server`] opens a run and answers with the JSON that the commands print. Its [`Options`] say where it listens and
//! whom it trusts. The routes only convert types: every answer comes from `cross_engine`.
//!
//! ```no_run
//! # fn serve(workspace: &cross_engine::Workspace) -> anyhow::Result<()> {
//! use cross_server::{Options, Server};
//!
//! let server = Server::open(workspace, "mail-run".as_ref(), Options::default(), std::sync::Arc::new(cross_common::Silent))?;
//! println!("{}", server.link());
//! server.run()
//! # }
//! ```

#![deny(missing_docs)]

mod access;
mod error;
mod lane;
mod limits;
mod mcp;
mod metrics;
mod openapi;
mod options;
mod page;
mod routes;
mod server;
mod service;
mod watch;

pub use mcp::serve_tools;
pub use options::Options;
pub use server::Server;
