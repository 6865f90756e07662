//! All that decides what the summaries of a graph are.

use anyhow::{Result, ensure};
use cross_graph::{Graph, NodeId, Time};
use serde::{Deserialize, Serialize};

use super::{Budget, Control, Prompt, Schedule, Spacing, SummarySettings, Window, plan::Plan};
use crate::llm::{LocalSettings, RemoteSettings};

/// Rises when the same recipe would give other prompts, or an older release could not read it.
const FORMAT: u32 = 1;

/// Stored with each run, so that its summaries can be made again for more or fewer events. It holds no key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    #[serde(deserialize_with = "known_format")]
    format: u32,
    pub max_tokens: usize,
    pub control: Option<Control>,
    /// The most that a server is asked for at one go.
    pub budget: Budget,
    /// The budget that picked `schedule.first`, unless the user did.
    pub fitted_to: Option<Budget>,
    pub schedule: Schedule,
    pub window: Window,
    pub writer: Writer,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Writer {
    /// No language model: the recent events' own texts.
    Extractive,
    /// A model on this machine, with the [`LocalModel::identity`](crate::LocalModel::identity) of its weights.
    Local { name: String, identity: String, settings: LocalSettings, prompt: Prompt },
    /// An OpenAI-compatible server.
    Remote { settings: RemoteSettings, prompt: Prompt },
    /// Summaries that were written elsewhere, with a hash of them all and the number of the cache's rows that hold them.
    Given { digest: String, pages: usize },
}

impl Recipe {
    /// The recipe that `settings` describe. Its `first` is 1 unless they set it: see [`Summarizer::fit`](super::Summarizer::fit).
    pub fn new(writer: Writer, budget: Budget, settings: &SummarySettings) -> Recipe {
        let &SummarySettings { max_tokens, control, growth, parts, text_tokens, .. } = settings;
        let spacing = settings.schedule.unwrap_or(Spacing::Growing);
        let schedule = Schedule { spacing, first: settings.first.unwrap_or(1), growth, parts };
        let window = Window { events: settings.history_events, tokens: settings.history_tokens, text_tokens };
        Recipe { format: FORMAT, max_tokens, control, budget, fitted_to: None, schedule, window, writer }
    }

    /// The writer's name, after the control's if there is one: `extractive`, `shuffled smollm2-360m`, `blank`.
    pub fn label(&self) -> String {
        match self.control {
            None => self.writer.name().to_owned(),
            Some(Control::Blank) => "blank".to_owned(),
            Some(Control::Shuffled) => format!("shuffled {}", self.writer.name()),
        }
    }

    /// The same reasoning times under a control.
    pub fn with_control(&self, control: Control) -> Recipe {
        Recipe { control: Some(control), ..self.clone() }
    }

    /// The same reasoning times with another writer.
    pub fn with_writer(&self, writer: Writer) -> Recipe {
        Recipe { writer, ..self.clone() }
    }

    /// Each distinct prompt that the writer would be given, oldest first.
    pub fn prompts(&self, graph: &Graph) -> Result<Vec<String>> {
        let plan = Plan::new(graph, self)?;
        (0..plan.calls.len()).map(|call| plan.prompt(call)).collect()
    }

    /// What the writer would be given for a summary of `node` at `time`.
    pub fn prompt_at(&self, graph: &Graph, time: Time, node: NodeId) -> Result<String> {
        Plan::at(graph, self, vec![(time, node)])?.prompt(0)
    }

    /// A recipe may come from a file, and a schedule that does not grow would never end.
    pub(super) fn check(&self) -> Result<()> {
        let Schedule { first, growth, parts, .. } = self.schedule;
        ensure!(first >= 1 && growth >= 1.01 && (2..=1000).contains(&parts), "the recipe's schedule is out of range");
        match &self.writer {
            Writer::Remote { settings, .. } => settings.check(),
            &Writer::Given { pages, .. } => cross_common::ensure_within("the recipe's pages", pages, 1, 1 << 20),
            _ => Ok(()),
        }
    }
}

impl Writer {
    pub fn name(&self) -> &str {
        match self {
            Writer::Extractive => "extractive",
            Writer::Given { .. } => "imported",
            Writer::Local { name, .. } => name,
            Writer::Remote { settings, .. } => settings.model.as_deref().unwrap_or_default(),
        }
    }

    /// Two writers with one identity give the same answers. A server's address is no part of it.
    pub fn identity(&self) -> String {
        match self {
            Writer::Extractive => "extractive".to_owned(),
            Writer::Given { digest, .. } => format!("given {digest}"),
            Writer::Local { identity, .. } => format!("local {identity}"),
            Writer::Remote { settings, .. } => {
                format!("remote {} at temperature {}", self.name(), settings.temperature)
            }
        }
    }

    pub fn prompt(&self) -> Option<&Prompt> {
        match self {
            Writer::Extractive | Writer::Given { .. } => None,
            Writer::Local { prompt, .. } | Writer::Remote { prompt, .. } => Some(prompt),
        }
    }

    pub fn prompt_mut(&mut self) -> Option<&mut Prompt> {
        match self {
            Writer::Extractive | Writer::Given { .. } => None,
            Writer::Local { prompt, .. } | Writer::Remote { prompt, .. } => Some(prompt),
        }
    }

    pub fn is_given(&self) -> bool {
        matches!(self, Writer::Given { .. })
    }

    /// Whether its calls may cost money.
    pub fn is_remote(&self) -> bool {
        matches!(self, Writer::Remote { .. })
    }
}

fn known_format<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        format @ ..=FORMAT => Ok(format),
        format => Err(serde::de::Error::custom(format!(
            "a newer release of cross made these summaries (recipe format {format}): upgrade to use them"
        ))),
    }
}
