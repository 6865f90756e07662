//! How much a user will spend on summaries.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// How much work a schedule is fitted to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "toml::Value")]
pub enum Budget {
    /// A number of calls.
    Calls(usize),
    /// A wall time.
    Seconds(f64),
    /// No limit.
    All,
}

impl Budget {
    /// The calls that this buys at the given speed; `None` for no limit.
    pub fn calls(self, seconds_per_call: f64) -> Option<usize> {
        match self {
            Budget::Calls(calls) => Some(calls),
            Budget::Seconds(seconds) => Some(((seconds / seconds_per_call) as usize).max(1)),
            Budget::All => None,
        }
    }
}

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Budget, String> {
        let budget = match text.trim().to_lowercase().as_str() {
            "all" => Some(Budget::All),
            amount => match amount.parse::<usize>() {
                Ok(calls) => (calls > 0).then_some(Budget::Calls(calls)),
                Err(_) => {
                    let time = amount.parse::<jiff::SignedDuration>().ok().filter(|time| time.is_positive());
                    time.map(|time| Budget::Seconds(time.as_secs_f64()))
                }
            },
        };
        budget.ok_or_else(|| format!("`{text}` is no budget: give calls (500), a time (90s, 30m, 2h) or `all`"))
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Budget::Calls(calls) => write!(out, "{calls}"),
            Budget::Seconds(seconds) => write!(out, "{seconds}s"),
            Budget::All => out.write_str("all"),
        }
    }
}

impl From<Budget> for String {
    fn from(budget: Budget) -> String {
        budget.to_string()
    }
}

impl TryFrom<toml::Value> for Budget {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Budget, String> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_is_calls_a_time_or_all() {
        let read = |text: &str| text.parse::<Budget>().ok();
        assert_eq!(read("500"), Some(Budget::Calls(500)));
        assert_eq!(read("ALL"), Some(Budget::All));
        for half_an_hour in ["30m", "30 min", "0.5h", "1800s"] {
            assert_eq!(read(half_an_hour).unwrap().calls(4.0), Some(450));
        }
        for wrong in ["0", "-3", "-5m", "1.5", "", "lots"] {
            assert_eq!(read(wrong), None, "{wrong}");
        }
    }
}
