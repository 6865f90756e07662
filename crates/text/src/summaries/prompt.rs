//! Prompt templates, in Jinja.

use anyhow::Result;
use cross_common::invalid_argument;
use cross_graph::{NodeId, Past};
use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::{Deserialize, Serialize};

use super::history::{Window, moment};

const TEMPLATE: &str = "prompt";
const SUMMARY_VARIABLES: &str = "node, name, now, events, earlier and recent";

/// A template, kept with its source so that a run does not depend on a file that may change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prompt {
    pub name: String,
    pub source: String,
}

pub(super) struct CompiledPrompt<'a> {
    prompt: &'a Prompt,
    variables: &'static str,
    environment: Environment<'a>,
}

impl Prompt {
    pub(super) fn compile(&self) -> Result<CompiledPrompt<'_>> {
        self.compile_with(SUMMARY_VARIABLES)
    }

    /// An error lists the `variables`.
    pub(super) fn compile_with(&self, variables: &'static str) -> Result<CompiledPrompt<'_>> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_trim_blocks(true);
        environment.set_lstrip_blocks(true);
        environment.add_template(TEMPLATE, &self.source).map_err(|error| self.fault(&error, variables))?;
        Ok(CompiledPrompt { prompt: self, variables, environment })
    }

    fn fault(&self, error: &minijinja::Error, variables: &str) -> anyhow::Error {
        invalid_argument!(
            "the prompt {}, line {}: {}. A template may use {variables}; \
             an event has age, outgoing, partner and text",
            self.name,
            error.line().unwrap_or(1),
            error.detail().map_or_else(|| error.kind().to_string(), str::to_owned),
        )
    }
}

impl CompiledPrompt<'_> {
    pub fn render(&self, past: &Past, node: NodeId, window: Window) -> Result<String> {
        let mut events = window.recent(past, node);
        events.reverse();
        let (earlier, recent) = events.split_at(events.len() / 2);
        self.fill(context! {
            node => window.describe(past, node),
            name => crate::excerpt(past.name(node), window.text_tokens),
            now => moment(past.clock(), past.now()),
            events, earlier, recent,
        })
    }

    pub fn fill(&self, values: Value) -> Result<String> {
        let text = self
            .environment
            .get_template(TEMPLATE)?
            .render(values)
            .map_err(|error| self.prompt.fault(&error, self.variables))?;
        cross_common::ensure_argument!(!text.trim().is_empty(), "the prompt {} comes out empty", self.prompt.name);
        Ok(text.trim().to_owned())
    }
}
