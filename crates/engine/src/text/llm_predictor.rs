//! A language model that is asked about pairs: how likely they are, or what one will write to the other.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use cross_common::ensure_argument;
use cross_data::Dataset;
use cross_eval::Task;
use cross_graph::{Graph, NO_TEXT};
use cross_models::{LlmScorer, Query};
use cross_text::{Asked, Budget, PromptRunner, Recipe, Session, ShownPair, Writer};
use serde::{Deserialize, Serialize};

use super::summaries::Summaries;
use crate::{config::Config, workspace::Workspace};

/// The score of an answer that holds no probability.
const MIDPOINT: f32 = 50.0;

/// The number of questions between two reports of progress: as many as a local model answers together.
pub const QUESTIONS_AT_ONCE: usize = 48;

/// A language model that is asked about pairs, through the cache.
pub struct LlmPredictor {
    /// What puts the questions.
    pub runner: PromptRunner,
    unparsed: AtomicUsize,
}

/// What the language model was asked during a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answers {
    /// The counts of questions and calls.
    #[serde(flatten)]
    pub asked: Asked,
    /// The number of answers that held no probability or class.
    pub unparsed: usize,
}

/// The first number of an answer, if it is from 0 to 100. A fraction of 1 is taken as one.
fn probability(answer: &str) -> Option<f32> {
    let start = answer.find(|letter: char| letter.is_ascii_digit())?;
    let digits =
        answer[start..].split(|letter: char| !letter.is_ascii_digit() && letter != '.').next()?.trim_end_matches('.');
    let number: f32 = digits.parse().ok()?;
    let is_fraction =
        digits.contains('.') && number <= 1.0 && !answer[start + digits.len()..].trim_start().starts_with('%');
    (number <= 100.0).then_some(if is_fraction { 100.0 * number } else { number })
}

impl LlmPredictor {
    /// A predictor that asks under this recipe. A server is called only if `may_pay`.
    pub fn new(
        workspace: &Workspace,
        recipe: &Recipe,
        example: Option<ShownPair>,
        may_pay: bool,
    ) -> Result<LlmPredictor> {
        let allowed =
            if recipe.writer.is_remote() && !may_pay { 0 } else { recipe.budget.calls(1.0).unwrap_or(usize::MAX) };
        let (cache, device, offline) = (workspace.cache()?.clone(), workspace.device.clone(), workspace.offline);
        let runner = PromptRunner {
            cache,
            device,
            offline,
            recipe: recipe.clone(),
            example,
            allowed,
            session: Session::new(workspace.on_note.clone()),
        };
        Ok(LlmPredictor { runner, unparsed: AtomicUsize::new(0) })
    }

    /// The counts of what it has been asked so far.
    pub fn answers(&self) -> Answers {
        Answers { asked: self.runner.asked(), unparsed: self.unparsed.load(Ordering::Relaxed) }
    }

    /// What `read` makes of each answer. Those that it cannot are counted.
    pub fn parsed<T>(&self, answers: &[String], read: impl Fn(&str) -> Option<T>) -> Vec<Option<T>> {
        let parsed: Vec<_> = answers.iter().map(|answer| read(answer)).collect();
        self.unparsed.fetch_add(parsed.iter().filter(|one| one.is_none()).count(), Ordering::Relaxed);
        parsed
    }

    /// The answer about each candidate of each query.
    pub fn ask(&self, queries: &[Query]) -> Result<Vec<String>> {
        let window = self.runner.recipe.window;
        let pairs = queries.iter().flat_map(|Query { past, source, candidates, .. }| {
            let question = move |&other| (window.pair(past, *source, other), window.pair_marks(past, *source, other));
            candidates.iter().map(question)
        });
        self.runner.ask(pairs)
    }
}

impl LlmScorer for LlmPredictor {
    fn scores(&self, queries: &[Query]) -> cross_nn::Result<Vec<f32>> {
        let answers = self.ask(queries).map_err(|error| cross_nn::Error::msg(format!("{error:#}")))?;
        Ok(self.parsed(&answers, probability).into_iter().map(|chance| chance.unwrap_or(MIDPOINT)).collect())
    }
}

/// The example that a one-shot prompt shows. It is the last of the first `events` that has a text and a pair that had
/// met, or failing that the very last.
pub fn solved_example(recipe: &Recipe, graph: &Graph, events: usize) -> Option<ShownPair> {
    let events = &graph.events()[..events];
    let telling = events
        .iter()
        .rfind(|event| event.text != NO_TEXT && graph.before(event.time).has_met(event.source, event.destination));
    let event = telling.or(events.last())?;
    let pair = recipe.window.pair(&graph.before(event.time), event.source, event.destination);
    Some(recipe.window.solved(pair, graph.texts().get(event.text)))
}

/// The recipe of the language model that is asked about pairs. Unless `config` says how many test events to ask about,
/// it is given as many as the budget affords.
pub fn question_recipe(workspace: &Workspace, dataset: &Dataset, config: &mut Config) -> Result<Recipe> {
    let (settings, protocol) = (&config.summaries, &config.protocol);
    let summaries = Summaries::of(workspace, dataset);
    let writer = summaries.writer(summaries.llm_name(config), config)?;
    ensure_argument!(
        writer != Writer::Extractive,
        "{} asks a language model: choose one with `llm`",
        config.model.name
    );
    let mut recipe =
        workspace.summarizer()?.recipe(writer, settings.budget.unwrap_or(settings.default.budget), settings)?;
    let given = dataset.negatives.as_ref().filter(|_| protocol.given_negatives);
    let each = match config.task {
        Task::EdgeText | Task::Node => 1,
        _ if protocol.all_destinations => dataset.graph.nodes().len(),
        // A batched protocol tests the events with a new node a second time.
        _ => (1 + given.map_or(protocol.negatives, |given| given.longest())) * if protocol.batch > 0 { 2 } else { 1 },
    };
    let Some(calls) = recipe.budget.calls(workspace.summarizer()?.seconds_per_call(&recipe)?) else {
        return Ok(recipe);
    };
    let queries = protocol.test_queries.unwrap_or((calls / each).max(1));
    let (needed, is_free) = (queries.saturating_mul(each), settings.budget.is_none() && !recipe.writer.is_remote());
    ensure_argument!(
        needed <= calls || is_free && protocol.test_queries.is_some(),
        "the test needs up to {needed} calls to {} ({each} an event), and the budget allows {calls}: raise `budget`",
        recipe.writer.name()
    );
    config.protocol.test_queries = Some(queries);
    recipe.budget = Budget::Calls(calls.max(needed));
    Ok(recipe)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_gives_its_first_number() {
        let answers = ["85", "Probability: 7.", "0.25", "0.5 %", "about 12.5%", "in 2014", "no"];
        assert_eq!(answers.map(probability), [Some(85.0), Some(7.0), Some(25.0), Some(0.5), Some(12.5), None, None]);
    }
}
