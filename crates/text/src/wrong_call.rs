//! The error for a request that cannot be right, whatever the data.

use std::fmt;

/// An unknown name, a value out of range, or options that do not go together. The command line exits with 2.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrongCall(pub String);

impl WrongCall {
    /// Whether this is the cause of `error`, under any context.
    pub fn caused(error: &anyhow::Error) -> bool {
        error.chain().any(|cause| cause.is::<WrongCall>())
    }
}

impl fmt::Display for WrongCall {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for WrongCall {}

/// Makes an `anyhow::Error` that is a [`WrongCall`], from the arguments of `format!`.
#[macro_export]
macro_rules! wrong_call {
    ($($message:tt)*) => {
        ::anyhow::Error::new($crate::WrongCall(format!($($message)*)))
    };
}

/// Returns a [`WrongCall`] unless the condition holds, as `anyhow::ensure!` does for other errors.
#[macro_export]
macro_rules! ensure_call {
    ($condition:expr, $($message:tt)*) => {
        match $condition {
            true => {}
            false => return Err($crate::wrong_call!($($message)*)),
        }
    };
}
