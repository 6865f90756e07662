//! The kinds of error that a caller can act on. They travel inside `anyhow::Error`, which adds the context.
//!
//! A message names an option as Rust, Python and JSON spell it, in backticks: `time_zone` or `kinds=two`. The command
//! turns these into its flags when it prints them.

use std::fmt::Display;

/// A failure that the caller can mend. Any other error, such as a full disk, has no kind.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A value is out of range, options do not go together, or the input can be read in several ways and no option
    /// says which.
    #[error("{0}")]
    InvalidArgument(String),
    /// A name means no node, dataset, run, model or preset.
    #[error("{0}")]
    NotFound(String),
    /// The contents of a file are malformed or damaged.
    #[error("{0}")]
    InvalidData(String),
}

impl Error {
    /// The kind of `error`, under any context. Of several kinds, the outermost counts.
    pub fn of(error: &anyhow::Error) -> Option<&Error> {
        error.downcast_ref()
    }

    /// Whether `error` is of the kind [`Error::InvalidArgument`].
    pub fn is_invalid_argument(error: &anyhow::Error) -> bool {
        matches!(Error::of(error), Some(Error::InvalidArgument(_)))
    }
}

/// Makes an `anyhow::Error` of the kind [`Error::InvalidArgument`], from the arguments of `format!`.
#[macro_export]
macro_rules! invalid_argument {
    ($($message:tt)*) => { ::anyhow::Error::new($crate::Error::InvalidArgument(format!($($message)*))) };
}

/// Makes an `anyhow::Error` of the kind [`Error::NotFound`], from the arguments of `format!`.
#[macro_export]
macro_rules! not_found {
    ($($message:tt)*) => { ::anyhow::Error::new($crate::Error::NotFound(format!($($message)*))) };
}

/// Makes an `anyhow::Error` of the kind [`Error::InvalidData`], from the arguments of `format!`.
#[macro_export]
macro_rules! invalid_data {
    ($($message:tt)*) => { ::anyhow::Error::new($crate::Error::InvalidData(format!($($message)*))) };
}

/// Returns an [`Error::InvalidArgument`] unless the condition holds, as `anyhow::ensure!` does for other errors.
#[macro_export]
macro_rules! ensure_argument {
    ($condition:expr, $($message:tt)*) => {
        match $condition {
            true => {}
            false => return Err($crate::invalid_argument!($($message)*)),
        }
    };
}

/// Refuses the value of a config key unless it is from `min` to `max`.
pub fn ensure_within<T: PartialOrd + Display>(key: &str, value: T, min: T, max: T) -> anyhow::Result<()> {
    ensure_argument!(min <= value && value <= max, "{key} is {value}, and must be from {min} to {max}");
    Ok(())
}
