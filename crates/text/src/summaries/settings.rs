//! The `[summaries]` section of a config.

use anyhow::Result;
use cross_common::ensure_within;
use serde::{Deserialize, Serialize};

use super::{Budget, Control, Spacing, Style};

/// The `[summaries]` section of a config, whose defaults are in `configs/default.toml`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SummarySettings {
    /// Who writes: a preset, a GGUF file, a hub repository or `extractive`.
    pub llm: Option<String>,
    /// The prompt's name or file.
    pub prompt: Option<String>,
    /// The rule that spreads the summaries.
    pub schedule: Option<Spacing>,
    /// What the schedule is fitted to.
    pub budget: Option<Budget>,
    /// The event at which a node's first summary comes, if the budget is not to pick it.
    pub first: Option<usize>,
    /// With `first`: the [`Schedule`](crate::Schedule)'s `fill`.
    pub fill: Option<usize>,
    /// What takes the meaning out of the summaries, if anything.
    pub control: Option<Control>,
    /// What a summary is about. Unset, it is the span, unless the writer has summarised the dataset in the other style.
    pub style: Option<Style>,
    /// The [`Schedule`](crate::Schedule)'s `max_gap`.
    #[serde(default = "usual::<64>")]
    pub max_gap: usize,
    /// An extract's greatest length in tokens, under [`Style::Span`].
    #[serde(default = "usual::<96>")]
    pub extract_tokens: usize,
    /// The [`Schedule`](crate::Schedule)'s `growth`.
    pub growth: f64,
    /// The [`Schedule`](crate::Schedule)'s `parts`.
    pub parts: usize,
    /// The most events that a prompt shows.
    pub history_events: usize,
    /// Roughly the most tokens that those events take together.
    pub history_tokens: usize,
    /// Roughly the tokens that each text in a prompt is cut to.
    pub text_tokens: usize,
    /// A summary's greatest length in tokens.
    pub max_tokens: usize,
    /// Whether the prompts that a server has refused are sent again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retry_refused: bool,
    /// What stands in for `llm` and `budget` while they are unset.
    pub default: SummaryDefaults,
}

/// What stands in for the writer and the budget while they are unset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SummaryDefaults {
    /// The usual writer.
    pub llm: String,
    /// A language model's usual budget.
    pub budget: Budget,
    /// The writer for the dataset `demo`.
    pub demo_llm: String,
    /// The budget for the dataset `demo`.
    pub demo_budget: Budget,
    /// The budget of the extractive writer.
    pub extractive_budget: Budget,
}

/// A value for the configs that were stored before its key existed. Their runs' recipes do not read it.
fn usual<const VALUE: usize>() -> usize {
    VALUE
}

impl SummarySettings {
    /// Refuses values that are out of range.
    pub fn check(&self) -> Result<()> {
        ensure_within("summaries.first", self.first.unwrap_or(1), 1, cross_graph::MAX_EVENTS)?;
        ensure_within("summaries.fill", self.fill.unwrap_or(1), 1, cross_graph::MAX_EVENTS)?;
        ensure_within("summaries.growth", self.growth, 1.01, 1000.0)?;
        ensure_within("summaries.max_gap", self.max_gap, 1, cross_graph::MAX_EVENTS)?;
        ensure_within("summaries.extract_tokens", self.extract_tokens, 40, 100_000)?;
        ensure_within("summaries.parts", self.parts, 2, 1000)?;
        ensure_within("summaries.history_events", self.history_events, 1, 10_000)?;
        ensure_within("summaries.history_tokens", self.history_tokens, 8, 1_000_000)?;
        ensure_within("summaries.text_tokens", self.text_tokens, 2, 100_000)?;
        ensure_within("summaries.max_tokens", self.max_tokens, 4, 100_000)
    }
}
