//! Questions about nodes and pairs, through the writers and the cache of the summaries.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use candle_core::Device;
use cross_common::{Progress, ensure_argument};
use cross_graph::{NodeId, Past};
use minijinja::context;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{
    history::{ShownEvent, Window, moment},
    prompt::Form,
    recipe::Recipe,
    replies::{Call, Replies, provenance, unanswered},
    summarizer::Summarizer,
};
use crate::{ANYONE, Cache, Hub, LoadedModel, Mark, excerpt};

const VARIABLES: &str = "question and example, as the prompts in prompts/pairs do";
const MAX_NOTES: usize = 16;

/// Two nodes as a prompt shows them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShownPair {
    now: String,
    source: ShownNode,
    destination: ShownNode,
    /// In a solved example, the text of the event that followed.
    text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct ShownNode {
    text: String,
    /// Oldest first.
    events: Vec<ShownEvent>,
}

impl Window {
    /// Two nodes, each with its latest events in `past`.
    pub fn pair(&self, past: &Past, source: NodeId, destination: NodeId) -> ShownPair {
        let node = |node| ShownNode {
            text: self.describe(past, node),
            events: self.recent(past, node).into_iter().rev().collect(),
        };
        ShownPair {
            now: moment(past.clock(), past.now()),
            source: node(source),
            destination: node(destination),
            text: String::new(),
        }
    }

    /// `pair` as a solved example, with the text of the event that followed.
    pub fn solved(&self, pair: ShownPair, text: &str) -> ShownPair {
        ShownPair { text: excerpt(text, self.text_tokens), ..pair }
    }
}

/// How many questions there were, and how many of them were new to the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asked {
    /// The questions that were asked.
    pub questions: usize,
    /// The number of questions that needed a call.
    pub calls: usize,
}

/// Puts questions to a language model through the cache, a batch at a time.
pub struct PromptRunner {
    /// Where answers are kept.
    pub cache: Arc<Cache>,
    /// Where a local model runs.
    pub device: Device,
    /// Whether downloads, and servers outside this machine, are forbidden.
    pub offline: bool,
    /// The recipe whose writer, window and token cap apply.
    pub recipe: Recipe,
    /// The solved example that each prompt shows, if any.
    pub example: Option<ShownPair>,
    /// The most new calls, over all questions.
    pub allowed: usize,
    /// What is kept between batches.
    pub session: Session,
}

/// What a [`PromptRunner`] keeps from one batch of questions to the next.
#[derive(Default)]
pub struct Session {
    asked: Mutex<Asked>,
    loaded: LoadedModel,
    notes: Notes,
}

/// Receives a line for the user, where no [`Progress`] is at hand.
pub type OnNote = Arc<dyn Fn(&str) + Send + Sync>;

impl Session {
    /// A session that tells `on_note` of downloads, refusals and the like.
    pub fn new(on_note: Option<OnNote>) -> Session {
        Session { notes: Notes { on_note, told: Mutex::default() }, ..Session::default() }
    }
}

/// Passes on the first few distinct notes, as each batch would repeat them.
#[derive(Default)]
struct Notes {
    on_note: Option<OnNote>,
    told: Mutex<Vec<String>>,
}

impl Progress for Notes {
    fn start(&self, _: &str, _: u64) {}
    fn advance(&self, _: u64) {}
    fn note(&self, message: &str) {
        let mut told = self.told.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(on_note) =
            self.on_note.as_ref().filter(|_| told.len() < MAX_NOTES && !told.iter().any(|note| note == message))
        {
            told.push(message.to_owned());
            on_note(message);
        }
    }
}

impl PromptRunner {
    /// The answer to each question, which the prompt gets as `question`. A refused one's is empty. Each question comes
    /// with the marks of the nodes that it shows.
    pub fn ask(&self, questions: impl Iterator<Item = (impl Serialize, Vec<Mark>)>) -> Result<Vec<String>> {
        let recipe = &self.recipe;
        let name = recipe.writer.name();
        let template = recipe.writer.prompt().context("a question needs a language model")?.compile_with(VARIABLES)?;
        let make = Call::maker(recipe);
        let mut index_of_key = FxHashMap::default();
        let mut variables = Vec::new();
        let mut calls = Vec::new();
        let mut shown = Vec::new();
        let index = |(question, marks)| {
            let values = context! { question, example => self.example };
            let call = make(&template.fill(values.clone(), Form::Keyed)?);
            Ok(*index_of_key.entry(call.key).or_insert_with(|| {
                variables.push(values);
                // Whom a solved example shows is not stored with it.
                shown.push(if self.example.is_some() { vec![ANYONE] } else { marks });
                calls.push(call);
                calls.len() - 1
            }))
        };
        let indices: Vec<usize> = questions.map(index).collect::<Result<_>>()?;

        let Session { asked, loaded, notes } = &self.session;
        let asked = &mut *asked.lock().unwrap_or_else(PoisonError::into_inner);
        // Two processes would pay for the same calls, so they take turns.
        let _turn = self.cache.take_turn(&recipe.writer.identity(), || {})?;
        Replies::new(&self.cache, recipe).answer(&mut calls)?;
        let missing = unanswered(&calls).len();
        ensure_argument!(
            missing <= self.allowed - asked.calls,
            "this needs {missing} more calls to {name}, and the `budget` leaves {}: ask for less, or raise it. A saved \
             run calls no server",
            self.allowed - asked.calls
        );
        let keys = Vec::from_iter(calls.iter().map(|call| call.key));
        self.cache.record_replies(&keys, |call| shown[call].clone())?;
        *asked = Asked { questions: asked.questions + indices.len(), calls: asked.calls + missing };
        if missing > 0 {
            let summarizer = Summarizer {
                cache: &self.cache,
                hub: Hub::new(self.offline),
                device: self.device.clone(),
                offline: self.offline,
                loaded: loaded.clone(),
            };
            let prompt = |call: usize| template.fill(variables[call].clone(), Form::Sent);
            if let Some(failure) = summarizer.call(recipe, &mut calls, prompt, notes)?.reason {
                bail!(
                    "a call to {name} failed: {failure}\nThe answers so far are in the cache, and the same command carries on."
                );
            }
        }
        provenance(&calls, &recipe.writer).iter().for_each(|note| notes.note(note));
        Ok(indices.iter().map(|&index| calls[index].text().unwrap_or_default().to_owned()).collect())
    }

    /// The counts of questions and calls so far.
    pub fn asked(&self) -> Asked {
        *self.session.asked.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
