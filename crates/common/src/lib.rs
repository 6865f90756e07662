//! What every other crate needs: the kinds of [`Error`], a [`Progress`] to report to, files that are whole or absent
//! ([`write_file`], [`Draft`]), and the [`nearest`] name for a "did you mean".
//!
//! ```
//! use anyhow::Context;
//! use cross_common::{Error, nearest, not_found};
//!
//! let meant = nearest("TGM", ["tgn", "craft"].into_iter()).unwrap();
//! let failed: anyhow::Result<()> = Err(not_found!("did you mean {meant}?")).context("cannot choose a model");
//! assert_eq!(Error::of(&failed.unwrap_err()), Some(&Error::NotFound("did you mean tgn?".into())));
//! ```

#![deny(missing_docs)]

mod error;
mod files;
mod names;
mod progress;

pub use error::{Error, ensure_within};
pub use files::{Draft, write_atomically, write_file};
pub use names::{nearest, quote};
pub use progress::{Progress, Silent, ensure_awaited, work_for};
