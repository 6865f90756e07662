//! Prompt templates, in Jinja.

use anyhow::Result;
use cross_common::invalid_argument;
use cross_graph::{NodeId, Past};
use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::{Deserialize, Serialize};

use super::history::{ShownEvent, Window, moment};
use crate::{excerpt, llm::defuse};

const TEMPLATE: &str = "prompt";
/// The comment by which a template says that it asks for the model's own knowledge.
const OWN_KNOWLEDGE: &str = "{# own knowledge #}";
/// The comment by which a template says that it describes a node, and reads none of its events.
const NO_EVENTS: &str = "{# no events #}";
const DESCRIPTION_VARIABLES: &str = "only node, name, features and details, if it says {# no events #}";
const SUMMARY_VARIABLES: &str = "node, name, features, details, now, previous, events, earlier and recent";

/// A template, kept with its source so that a run does not depend on a file that may change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prompt {
    /// A built-in prompt's name, or the path of the file that it was read from.
    pub name: String,
    /// The template's text.
    pub source: String,
}

pub(super) struct CompiledPrompt<'a> {
    prompt: &'a Prompt,
    variables: &'static str,
    as_keyed: Environment<'a>,
    as_sent: Environment<'a>,
}

/// What a prompt shows of a node's past.
pub(super) struct History {
    /// What the node's previous summary was about, or nothing.
    pub previous: String,
    /// Oldest first.
    pub events: Vec<ShownEvent>,
}

/// The two forms of a prompt, which differ only where a user's text holds a chat template's control token.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// What is hashed. A wider rule for defusing therefore costs no new calls.
    Keyed,
    /// What the model is given, with those tokens defused.
    Sent,
}

impl Prompt {
    /// Whether the template asks for what the model itself knows, so that a reply may name what the prompt does not.
    pub fn asks_for_knowledge(&self) -> bool {
        self.source.contains(OWN_KNOWLEDGE)
    }

    /// Whether the template asks for a description of a node's own text and columns, in place of a summary of its events.
    pub fn describes(&self) -> bool {
        self.source.contains(NO_EVENTS)
    }

    pub(super) fn compile(&self) -> Result<CompiledPrompt<'_>> {
        self.compile_with(if self.describes() { DESCRIPTION_VARIABLES } else { SUMMARY_VARIABLES })
    }

    /// An error lists the `variables`.
    pub(super) fn compile_with(&self, variables: &'static str) -> Result<CompiledPrompt<'_>> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_trim_blocks(true);
        environment.set_lstrip_blocks(true);
        environment.add_template(TEMPLATE, &self.source).map_err(|error| self.fault(&error, variables))?;
        let mut as_sent = environment.clone();
        as_sent.set_formatter(|out, state, value| {
            let defused = if value.is_undefined() { None } else { Some(Value::from(defuse(&value.to_string()))) };
            minijinja::escape_formatter(out, state, defused.as_ref().unwrap_or(value))
        });
        Ok(CompiledPrompt { prompt: self, variables, as_keyed: environment, as_sent })
    }

    fn fault(&self, error: &minijinja::Error, variables: &str) -> anyhow::Error {
        let of_events = "; an event has age, outgoing, partner, text, type, features and details";
        let of_events = if self.describes() { "" } else { of_events };
        invalid_argument!(
            "the prompt {}, line {}: {}. A template may use {variables}{of_events}",
            self.name,
            error.line().unwrap_or(1),
            error.detail().map_or_else(|| error.kind().to_string(), str::to_owned),
        )
    }
}

impl CompiledPrompt<'_> {
    /// Without a `history`, the template has nothing but the node itself.
    pub fn render(
        &self,
        past: &Past,
        node: NodeId,
        window: Window,
        history: Option<History>,
        form: Form,
    ) -> Result<String> {
        let (features, details) =
            window.features("", past.schema().node_columns(), |column| past.node_value(node, column));
        let own = context! {
            node => window.describe(past, node),
            name => excerpt(past.name(node), window.text_tokens),
            features, details,
        };
        let Some(History { previous, events }) = history else { return self.fill(own, form) };
        let (earlier, recent) = events.split_at(events.len() / 2);
        self.fill(context! { now => moment(past.clock(), past.now()), previous, events, earlier, recent, ..own }, form)
    }

    pub fn fill(&self, values: Value, form: Form) -> Result<String> {
        let environment = match form {
            Form::Keyed => &self.as_keyed,
            Form::Sent => &self.as_sent,
        };
        let text = environment
            .get_template(TEMPLATE)?
            .render(values)
            .map_err(|error| self.prompt.fault(&error, self.variables))?;
        cross_common::ensure_argument!(!text.trim().is_empty(), "the prompt {} comes out empty", self.prompt.name);
        Ok(text.trim().to_owned())
    }
}
