//! What datasets, model files and language-model servers need of HTTP: a [`client`], the wait that a server asks for
//! ([`retry_after`]), and a [`Download`] that carries on from where it broke off.
//!
//! ```
//! use std::time::Duration;
//!
//! use reqwest::header::{HeaderMap, RETRY_AFTER};
//!
//! let headers = HeaderMap::from_iter([(RETRY_AFTER, 6.into())]);
//! assert_eq!(cross_http::retry_after(&headers), Some(Duration::from_secs(6)));
//! assert!(cross_http::is_on_this_machine(&"http://[::1]:8080/v1".parse()?));
//! # anyhow::Ok(())
//! ```

#![deny(missing_docs)]

mod client;
mod download;

pub use client::{client, header, is_on_this_machine, retry_after};
pub use download::Download;
