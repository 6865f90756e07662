//! Has a language model word a brief's claims, and drops what it makes up.

use anyhow::Result;
use cross_common::ensure_argument;
use cross_graph::lexical::{Term, is_common, term, words};
use cross_text::{Prompt, SummarySettings, mark};
use rustc_hash::FxHashSet;
use serde_json::json;

use super::{Brief, Claim};
use crate::{Config, Engine, LlmPredictor, ResourceKind, Summaries};

/// A sentence that names three partners is longer than a summary.
const FEWEST_TOKENS: usize = 96;
/// Beside the commonest words, these name nobody and nothing.
const PLAIN_WORDS: &str = "a account active activity additional after against an before change changed compared contact \
    contacts discuss discussed discussion event events exchange exchanged frequent frequently in interact \
    interacted interaction interactions involving it its main mention message messages next number occurred often over \
    partner partners past period prior share the there topic total touch type versus was s t";
/// The ways in which something can move, each with its words. A claim's is the first that its opening has a word of.
const DIRECTIONS: [&str; 6] = [
    "not clearly continue continued remained similar stable stayed steady",
    "no stop stopped end ended longer none quiet",
    "new back resumed appear appeared began begin emerged reconnected returned start started",
    "rose rising more larger grew higher increase increased",
    "fell fading less smaller declined decrease decreased dropped fewer lower",
    "likely expected chance",
];
/// The words of a claim's opening.
const OPENING: usize = 4;

fn terms(text: &str) -> FxHashSet<Term> {
    words(text).map(term).collect()
}

fn numbers(text: &str) -> Vec<&str> {
    words(text).filter(|word| word.bytes().all(|own| own.is_ascii_digit())).collect()
}

/// A claim without its counts in brackets, such as `(3 events before)`, which a wording may leave out.
fn without_counts(claim: &str) -> String {
    let is_count = |inside: &str| inside.starts_with("in ") || inside.contains(" event");
    let kept = |part| str::split_once(part, ')').filter(|(inside, _)| is_count(inside)).map_or(part, |(_, rest)| rest);
    Vec::from_iter(claim.split('(').map(kept)).join(" ")
}

impl Claim {
    /// Whether a wording keeps the claim's direction, names and numbers, and adds no word that its events lack, but for plain ones.
    fn supports(&self, wording: &str, node: &str) -> bool {
        let (stated, given, directions) = (terms(&self.text), terms(wording), DIRECTIONS.map(terms));
        let opening = FxHashSet::from_iter(words(&self.text).take(OPENING).map(term));
        let direction = directions.iter().find(|own| !own.is_disjoint(&opening));
        let is_unstated = |word: &Term| !stated.contains(word) && !direction.is_some_and(|own| own.contains(word));
        let keeps_direction = direction.is_none_or(|own| !own.is_disjoint(&given))
            && !directions.iter().flatten().any(|word| given.contains(word) && is_unstated(word));

        let plain = FxHashSet::from_iter(terms(PLAIN_WORDS).into_iter().chain(directions.iter().flatten().copied()));
        // A capital makes a name even of a common word, such as May or Will.
        let is_plain =
            |word: &str| plain.contains(&term(word)) || is_common(word) && !word.starts_with(char::is_uppercase);
        let cited = self.events.iter().flat_map(|own| {
            [&own.source, &own.destination, &own.event_type, &own.text, &own.source_text, &own.destination_text]
        });
        let known = FxHashSet::from_iter(cited.map(String::as_str).chain([&self.text, node]).flat_map(words).map(term));
        keeps_direction
            && [&self.text, &without_counts(&self.text)].iter().any(|claim| numbers(wording) == numbers(claim))
            && words(&self.text).all(|word| is_plain(word) || given.contains(&term(word)))
            && words(wording).all(|word| is_plain(word) || known.contains(&term(word)))
    }
}

/// Has the config's language model word each claim, through the cache and within the limits on calls and money. A wording
/// that names anything that the claim's events lack is dropped, and the computed sentence stays. Returns how many were.
pub fn word_brief(brief: &mut Brief, engine: &Engine, config: &Config) -> Result<usize> {
    let (dataset, settings) = (engine.dataset(), &config.summaries);
    let workspace = &engine.workspace.refreshed().for_dataset(dataset)?;
    let (summaries, mut plain) = (Summaries::of(workspace, dataset), config.clone());
    let name = plain.summaries.prompt.take();
    let file = workspace.resource(ResourceKind::BriefPrompts, name.as_deref().unwrap_or("claim"))?;
    let mut writer = summaries.writer(summaries.llm_name(config), &plain)?;
    ensure_argument!(
        writer.prompt().is_some(),
        "only a language model can word a brief: leave out `llm` for the computed one"
    );
    writer
        .prompt_mut()
        .into_iter()
        .for_each(|own| *own = Prompt { name: file.name.clone(), source: file.text.clone() });
    let settings = &SummarySettings { max_tokens: settings.max_tokens.max(FEWEST_TOKENS), ..settings.clone() };
    let recipe =
        workspace.summarizer()?.recipe(writer, settings.budget.unwrap_or(settings.default.budget), settings)?;

    let node = format!("{} {}", brief.node.id, brief.node.text.lines().next().unwrap_or_default());
    let question = |claim: &Claim| {
        let marks = claim.nodes.iter().map(|&node| mark(dataset.graph.nodes().name(node)));
        (json!({"node": node.trim(), "fact": claim.text, "events": claim.events}), marks.collect())
    };
    let replies = LlmPredictor::new(workspace, &recipe, None, true)?.runner.ask(brief.claims.iter().map(question))?;
    let mut dropped = 0;
    for (claim, reply) in brief.claims.iter_mut().zip(&replies) {
        match reply.trim().lines().next().filter(|wording| claim.supports(wording, &node)) {
            Some(wording) => claim.computed = Some(std::mem::replace(&mut claim.text, wording.to_owned())),
            None => dropped += 1,
        }
    }
    Ok(dropped)
}
