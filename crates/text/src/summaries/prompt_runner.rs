//! Questions about nodes and pairs, through the writers and the cache of the summaries.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use candle_core::Device;
use cross_common::{Silent, ensure_argument};
use cross_graph::{NodeId, Past};
use minijinja::context;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{
    LoadedModel, Recipe, Summarizer, Window,
    calls::{Call, unanswered},
    history::{ShownEvent, moment},
};
use crate::{Cache, Hub, excerpt};

const VARIABLES: &str = "question and example, as the prompts in prompts/pairs do";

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

    pub fn solved(&self, pair: ShownPair, text: &str) -> ShownPair {
        ShownPair { text: excerpt(text, self.text_tokens), ..pair }
    }
}

/// How many questions there were, and how many of them were new to the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asked {
    pub questions: usize,
    pub calls: usize,
}

pub struct PromptRunner {
    pub cache: Arc<Cache>,
    pub device: Device,
    pub offline: bool,
    /// Its writer, window and token cap apply.
    pub recipe: Recipe,
    pub example: Option<ShownPair>,
    /// The most new calls, over all questions.
    pub allowed: usize,
    pub session: Session,
}

/// What a [`PromptRunner`] keeps from one batch of questions to the next.
#[derive(Default)]
pub struct Session(Mutex<Asked>, LoadedModel);

impl PromptRunner {
    pub fn ask(&self, questions: impl Iterator<Item = impl Serialize>) -> Result<Vec<String>> {
        let (recipe, name) = (&self.recipe, self.recipe.writer.name());
        let template = recipe.writer.prompt().context("a question needs a language model")?.compile_with(VARIABLES)?;
        let (make, mut indices, mut prompts, mut calls) =
            (Call::maker(recipe), FxHashMap::default(), Vec::new(), Vec::new());
        let index = |question| {
            let prompt = template.fill(context! { question, example => self.example })?;
            let call = make(&prompt);
            Ok(*indices.entry(call.key).or_insert_with(|| {
                prompts.push(prompt);
                calls.push(call);
                calls.len() - 1
            }))
        };
        let indices: Vec<usize> = questions.map(index).collect::<Result<_>>()?;

        let asked = &mut *self.session.0.lock().unwrap_or_else(PoisonError::into_inner);
        // Two processes would pay for the same calls, so they take turns.
        let _turn = self.cache.take_turn(&recipe.writer.identity(), || {})?;
        self.cache.answer(&mut calls)?;
        let missing = unanswered(&calls).len();
        ensure_argument!(
            missing <= self.allowed - asked.calls,
            "this needs {missing} more calls to {name}, and {} are allowed. A saved run calls no server, and a local \
             model only within its --budget: ask about fewer pairs",
            self.allowed - asked.calls
        );
        *asked = Asked { questions: asked.questions + indices.len(), calls: asked.calls + missing };
        if missing > 0 {
            let summarizer = Summarizer {
                cache: &self.cache,
                hub: Hub::new(self.offline),
                device: self.device.clone(),
                offline: self.offline,
                loaded: self.session.1.clone(),
            };
            if let Some(failure) = summarizer.call(recipe, &mut calls, |call| Ok(prompts[call].clone()), &Silent)? {
                bail!(
                    "a call to {name} failed: {failure}\nThe answers so far are in the cache, and the same command carries on."
                );
            }
        }
        indices
            .iter()
            .map(|&index| Ok(calls[index].reply.as_ref().context("a call was not made")?.text.clone()))
            .collect()
    }

    pub fn asked(&self) -> Asked {
        *self.session.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
