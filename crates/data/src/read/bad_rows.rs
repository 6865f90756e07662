//! Rows that cannot be read.

use anyhow::{Result, anyhow};
use cross_common::{invalid_data, quote};

const SHOWN: usize = 5;

/// Stops at a bad row, or counts it if the user asked for that.
pub(super) struct BadRows {
    skip: bool,
    count: usize,
    first: Vec<String>,
}

impl BadRows {
    pub fn new(skip: bool) -> BadRows {
        BadRows { skip, count: 0, first: Vec::new() }
    }

    /// Whether a bad row is now only counted, so that nobody needs to say what is wrong with it.
    pub fn only_counts(&self) -> bool {
        self.first.len() == SHOWN
    }

    /// Counts a bad row, once they are [only counted](BadRows::only_counts).
    pub fn count(&mut self) {
        self.count += 1;
    }

    /// `error` names the file and the row. It is made only if it is shown, since an error may capture a backtrace.
    pub fn meet(&mut self, error: impl FnOnce() -> anyhow::Error) -> Result<()> {
        if !self.skip {
            return Err(invalid_data!(
                "{:#}\nCorrect the row, or import with `skip_bad_rows` to leave out such rows.",
                error()
            ));
        }
        self.count();
        if !self.only_counts() {
            self.first.push(format!("{:#}", error()));
        }
        Ok(())
    }

    pub fn note(&self) -> Option<String> {
        (self.count > 0).then(|| format!("bad rows skipped: {}\n  {}", self.count, self.first.join("\n  ")))
    }
}

/// Why a row is bad that has `cell` where `what` must be.
pub(super) fn missing(what: &str, cell: &str) -> anyhow::Error {
    match cell {
        "" => anyhow!("the {what} is empty"),
        _ => anyhow!(
            "the {what} is {}, which stands for a missing value; if it is an id, pass `not_missing={cell:?}`",
            quote(cell)
        ),
    }
}
