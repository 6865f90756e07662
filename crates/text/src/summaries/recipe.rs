//! All that decides what the summaries of a graph are.

use anyhow::{Result, ensure};
use cross_graph::{Graph, NodeId, Time};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    budget::Budget,
    control::{BLANK, Control},
    descriptions::{self, Reach},
    history::Window,
    latest,
    prompt::{Form, History, Prompt},
    schedule::{Schedule, Spacing},
    settings::SummarySettings,
    span::Span,
};
use crate::llm::{LocalSettings, RemoteSettings, RequestFields};

/// Rises when the same recipe would give other prompts, or an older release could not read it.
const FORMAT: u32 = 3;
/// The length of the previous summary in a prompt.
const PREVIOUS_TOKENS: usize = 48;
/// What precedes the origin in an identity.
pub(super) const ORIGIN: &str = " from ";

/// Who summarises a graph, when and from what. It is stored with each run, so that its summaries can be made again for
/// more or fewer events. It holds no key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    #[serde(deserialize_with = "known_format")]
    format: u32,
    /// What a summary is about.
    #[serde(default, skip_serializing_if = "Style::is_latest")]
    pub style: Style,
    /// A reply's greatest length.
    pub max_tokens: usize,
    /// An extract's greatest length. Under [`Style::Latest`] that is `max_tokens`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extract_tokens: Option<usize>,
    /// What takes the meaning out of the summaries, if anything.
    pub control: Option<Control>,
    /// The most that a server is asked for at one go.
    pub budget: Budget,
    /// The budget that picked `schedule.first`, unless the user did.
    pub fitted_to: Option<Budget>,
    /// When each node is summarised.
    pub schedule: Schedule,
    /// Which nodes are described, if the recipe [describes](Recipe::describes) them and its budget does not afford all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reach>,
    /// How much history a summary is made from.
    pub window: Window,
    /// Who writes.
    pub writer: Writer,
    /// Whether cached replies that hold thinking count as missing: see [`Summarizer::vet`](crate::Summarizer::vet).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) skips_thinking: bool,
    /// How often the writer's refused prompts have been sent again. Older refusals count as missing, and later answers
    /// to them as refusals, so that a saved run keeps its gaps.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(super) round: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// What a summary is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    /// The node's latest few events. Gaps grow without bound, quiet nodes have no chain, and replies stay as they came.
    /// It is what a stored recipe means if it names no style.
    #[default]
    Latest,
    /// All that has happened since the node's previous summary, with what is new apart from what lasts.
    Span,
}

impl Style {
    fn is_latest(&self) -> bool {
        *self == Style::Latest
    }
}

/// Who writes summaries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Writer {
    /// No language model: words and names from the events themselves.
    Extractive,
    /// A model on this machine.
    Local {
        /// What the user calls it.
        name: String,
        /// The [`LocalModel::identity`](crate::LocalModel::identity) of its weights.
        identity: String,
        /// Where it is found.
        settings: LocalSettings,
        /// What it is asked.
        prompt: Prompt,
    },
    /// An OpenAI-compatible server.
    Remote {
        /// How it is called.
        settings: Box<RemoteSettings>,
        /// What it is asked.
        prompt: Prompt,
        /// The request fields that switch thinking off there, if they are known.
        #[serde(default, skip_serializing_if = "RequestFields::is_empty")]
        thinking_off: RequestFields,
        /// The address that tells the model from others, if its name does not.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        origin: Option<String>,
    },
    /// Summaries that were written elsewhere.
    Given {
        /// A hash of them all.
        digest: String,
        /// The number of the cache's rows that hold them.
        pages: usize,
    },
}

pub(super) type Renderer<'a> = Box<dyn Fn((Time, NodeId), Form) -> Result<String> + Sync + 'a>;

impl Recipe {
    /// The recipe that `settings` describe. Its `first` is 1 unless they set it: see [`Summarizer::fit`](crate::Summarizer::fit).
    pub fn new(writer: Writer, budget: Budget, settings: &SummarySettings) -> Recipe {
        let &SummarySettings { max_tokens, control, growth, parts, text_tokens, .. } = settings;
        let spacing = settings.schedule.unwrap_or(Spacing::Growing);
        let style = settings.style.unwrap_or(Style::Span);
        let is_bounded = style == Style::Span && spacing == Spacing::Growing;
        let max_gap = is_bounded.then_some(settings.max_gap);
        let fill = if settings.first.is_some() { settings.fill } else { Some(1) }.filter(|_| is_bounded);
        let schedule = Schedule { spacing, first: settings.first.unwrap_or(1), growth, parts, max_gap, fill };
        let window = Window { events: settings.history_events, tokens: settings.history_tokens, text_tokens };
        Recipe {
            format: match style {
                _ if writer.describes() => FORMAT,
                Style::Span => 2,
                Style::Latest => 1,
            },
            style,
            extract_tokens: (style == Style::Span).then_some(settings.extract_tokens),
            max_tokens,
            control,
            budget,
            fitted_to: None,
            schedule,
            reach: None,
            window,
            writer,
            skips_thinking: false,
            round: 0,
        }
    }

    /// The writer's name, after the control's if there is one: `extractive`, `shuffled smollm2-360m`, `blank`.
    pub fn label(&self) -> String {
        match self.control {
            None => self.writer.name().to_owned(),
            Some(Control::Blank) => "blank".to_owned(),
            Some(Control::Shuffled) => format!("shuffled {}", self.writer.name()),
        }
    }

    /// Whether the writer describes the nodes, and leaves their chains to extracts.
    pub fn describes(&self) -> bool {
        self.writer.describes()
    }

    /// What the user should know of any figure that comes from these texts.
    pub fn caveat(&self) -> Option<String> {
        let is_read = self.control != Some(Control::Blank);
        (is_read && self.writer.prompt()?.asks_for_knowledge()).then(|| {
            format!(
                "{} answers from its own knowledge, and may know these nodes from later than the events. A gain \
                 then holds for what is new to the data, and not for what is new to the world.",
                self.writer.name()
            )
        })
    }

    /// A recipe with these reasoning times, under a control.
    pub fn with_control(&self, control: Control) -> Recipe {
        Recipe { control: Some(control), ..self.clone() }
    }

    /// A recipe with these reasoning times and another writer.
    pub fn with_writer(&self, writer: Writer) -> Recipe {
        Recipe { writer, skips_thinking: false, round: 0, ..self.clone() }
    }

    /// Each distinct prompt that the writer would be given, oldest first.
    pub fn prompts(&self, graph: &Graph) -> Result<Vec<String>> {
        let render = self.renderer(graph)?;
        let mut seen = FxHashSet::default();
        let slots = self.slots(graph)?.into_iter().filter(|&slot| !self.is_filled(graph, slot));
        let [described, _] = self.descriptions(graph, &Vec::from_iter(0..graph.nodes().len() as NodeId));
        let mut prompts = slots.chain(described).map(|slot| render(slot, Form::Sent)).collect::<Result<Vec<_>>>()?;
        prompts.retain(|prompt| seen.insert(blake3::hash(prompt.as_bytes())));
        Ok(prompts)
    }

    /// What the writer would be given for a summary of `node` at `time`.
    pub fn prompt_at(&self, graph: &Graph, time: Time, node: NodeId) -> Result<String> {
        self.renderer(graph)?((time, node), Form::Sent)
    }

    /// Whether `text`, the summary of `node` at `time`, is an extract and not a language model's.
    pub fn is_extract(&self, graph: &Graph, time: Time, node: NodeId, text: &str) -> bool {
        self.writer == Writer::Extractive || self.style == Style::Span && text == self.extract(graph, (time, node))
    }

    /// Whether the schedule has an extract here in place of a call to a language model.
    pub(super) fn is_filled(&self, graph: &Graph, (time, node): (Time, NodeId)) -> bool {
        self.describes()
            || self.writer.prompt().is_some() && self.schedule.fills(graph.through(time).history(node).len())
    }

    /// The (time, node)s at which these nodes get a description, and those at which they lose it.
    pub(super) fn descriptions(&self, graph: &Graph, nodes: &[NodeId]) -> [Vec<(Time, NodeId)>; 2] {
        descriptions::slots(graph, if self.describes() { nodes } else { &[] }, self.reach, self.window)
    }

    /// The summary that needs no language model.
    pub(super) fn extract(&self, graph: &Graph, (time, node): (Time, NodeId)) -> String {
        let past = graph.through(time);
        let text = match self.style {
            Style::Latest => latest::summary(&past, node, self.window, self.max_tokens),
            Style::Span => {
                let span = Span::new(past, node, self.previous(graph, time, node).map_or(0, |(_, events)| events));
                span.extract(self.extract_tokens.unwrap_or(self.max_tokens), true)
            }
        };
        if text.is_empty() { BLANK.to_owned() } else { text }
    }

    /// The time of the summary before the one at `time`, and the node's events by then. Between two reasoning times it
    /// is the last but one, so that a summary on demand never has only a few events to go on.
    pub(super) fn previous(&self, graph: &Graph, time: Time, node: NodeId) -> Option<(Time, usize)> {
        let known = graph.through(if self.schedule.reads_future() { Time::MAX } else { time });
        let previous = self.schedule.times(&known, node).into_iter().rev().filter(|&own| own <= time).nth(1)?;
        Some((previous, graph.through(previous).history(node).len()))
    }

    /// The previous summary is given as an extract. No call then waits for another, a failed one spoils no later prompt,
    /// and a model's mistakes are not handed on.
    fn history(&self, graph: &Graph, (time, node): (Time, NodeId)) -> History {
        let past = graph.through(time);
        if self.style == Style::Latest {
            let events = self.window.recent(&past, node).into_iter().rev().collect();
            return History { previous: String::new(), events };
        }
        let previous = self.previous(graph, time, node);
        let extract = |(time, _)| {
            let start = self.previous(graph, time, node).map_or(0, |(_, events)| events);
            Span::new(graph.through(time), node, start).extract(PREVIOUS_TOKENS, false)
        };
        let events = self.window.spread(&past, node, previous.map_or(0, |(_, events)| events));
        History { previous: previous.map(extract).unwrap_or_default(), events }
    }

    /// The time and node of each summary that the schedule asks for, oldest first.
    pub(super) fn slots(&self, graph: &Graph) -> Result<Vec<(Time, NodeId)>> {
        self.check()?;
        Ok(if graph.has_text() && !self.writer.is_given() { self.schedule.slots(graph) } else { Vec::new() })
    }

    /// What renders the prompt of a slot. The extractive writer's prompt is its own answer.
    pub(super) fn renderer<'a>(&'a self, graph: &'a Graph) -> Result<Renderer<'a>> {
        let template = self.writer.prompt().map(Prompt::compile).transpose()?;
        let reads_events = !self.describes();
        Ok(Box::new(move |slot @ (time, node), form| match &template {
            Some(template) => {
                let history = reads_events.then(|| self.history(graph, slot));
                template.render(&graph.through(time), node, self.window, history, form)
            }
            None => Ok(self.extract(graph, slot)),
        }))
    }

    /// A recipe may come from a file, and a schedule that does not grow would never end.
    fn check(&self) -> Result<()> {
        let Schedule { first, growth, parts, fill, .. } = self.schedule;
        let starts = first >= 1 && fill != Some(0);
        ensure!(starts && growth >= 1.01 && (2..=1000).contains(&parts), "the recipe's schedule is out of range");
        match &self.writer {
            Writer::Remote { settings, .. } => settings.check(),
            &Writer::Given { pages, .. } => cross_common::ensure_within("the recipe's pages", pages, 1, 1 << 20),
            _ => Ok(()),
        }
    }
}

impl Writer {
    /// A server with these settings. `thinking_off` is its [preset's](crate::ServerPreset), or empty.
    pub fn remote(settings: RemoteSettings, thinking_off: RequestFields, prompt: Prompt) -> Writer {
        Writer::Remote { settings: Box::new(settings), prompt, thinking_off, origin: None }
    }

    /// The name that results show.
    pub fn name(&self) -> &str {
        match self {
            Writer::Extractive => "extractive",
            Writer::Given { .. } => "imported",
            Writer::Local { name, .. } => name,
            Writer::Remote { settings, .. } => settings.model.as_deref().unwrap_or_default(),
        }
    }

    /// The name that the writer's replies are cached under. Two writers with one identity give the same answers. A
    /// server's address is part of it only as an `origin`.
    pub fn identity(&self) -> String {
        match self {
            Writer::Extractive => "extractive".to_owned(),
            Writer::Given { digest, .. } => format!("given {digest}"),
            Writer::Local { identity, .. } => format!("local {identity}"),
            Writer::Remote { settings, origin, .. } => {
                let mut identity = format!("remote {} at temperature {}", self.name(), settings.temperature);
                if !settings.extra.is_empty() {
                    let mut extra = Value::from(settings.extra.clone());
                    extra.sort_all_objects();
                    identity += &format!(" with {extra}");
                }
                identity + &origin.as_ref().map(|origin| format!("{ORIGIN}{origin}")).unwrap_or_default()
            }
        }
    }

    /// The addresses of its servers, with commas between them, if it has any.
    pub fn server(&self) -> Option<&str> {
        if let Writer::Remote { settings, .. } = self { settings.base_url.as_deref() } else { None }
    }

    /// Its prompt, if it is a language model.
    pub fn prompt(&self) -> Option<&Prompt> {
        match self {
            Writer::Extractive | Writer::Given { .. } => None,
            Writer::Local { prompt, .. } | Writer::Remote { prompt, .. } => Some(prompt),
        }
    }

    /// Whether its prompt [describes](Prompt::describes) nodes.
    pub fn describes(&self) -> bool {
        self.prompt().is_some_and(Prompt::describes)
    }

    /// Its prompt, to be replaced.
    pub fn prompt_mut(&mut self) -> Option<&mut Prompt> {
        match self {
            Writer::Extractive | Writer::Given { .. } => None,
            Writer::Local { prompt, .. } | Writer::Remote { prompt, .. } => Some(prompt),
        }
    }

    /// Whether its summaries were written elsewhere.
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
