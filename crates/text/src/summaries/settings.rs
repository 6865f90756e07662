//! The `[summaries]` section of a config.

use anyhow::Result;
use cross_common::ensure_within;
use serde::{Deserialize, Serialize};

use super::{Budget, Control, Spacing};

/// `configs/default.toml` says what each key does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SummarySettings {
    pub llm: Option<String>,
    pub prompt: Option<String>,
    pub schedule: Option<Spacing>,
    pub budget: Option<Budget>,
    pub first: Option<usize>,
    pub control: Option<Control>,
    pub growth: f64,
    pub parts: usize,
    pub history_events: usize,
    pub history_tokens: usize,
    pub text_tokens: usize,
    pub max_tokens: usize,
    pub default: SummaryDefaults,
}

/// What stands in for the writer and the budget while they are unset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SummaryDefaults {
    pub llm: String,
    pub budget: Budget,
    pub demo_llm: String,
    pub demo_budget: Budget,
    pub extractive_budget: Budget,
}

impl SummarySettings {
    pub fn check(&self) -> Result<()> {
        ensure_within("summaries.first", self.first.unwrap_or(1), 1, cross_graph::MAX_EVENTS)?;
        ensure_within("summaries.growth", self.growth, 1.01, 1000.0)?;
        ensure_within("summaries.parts", self.parts, 2, 1000)?;
        ensure_within("summaries.history_events", self.history_events, 1, 10_000)?;
        ensure_within("summaries.history_tokens", self.history_tokens, 8, 1_000_000)?;
        ensure_within("summaries.text_tokens", self.text_tokens, 2, 100_000)?;
        ensure_within("summaries.max_tokens", self.max_tokens, 4, 100_000)
    }
}
