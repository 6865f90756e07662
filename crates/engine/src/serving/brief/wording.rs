//! Has a language model word a brief's claims, and drops what it makes up.

use anyhow::Result;
use cross_common::ensure_argument;
use cross_graph::lexical::{is_common, term, words};
use cross_text::{Prompt, SummarySettings, mark};
use rustc_hash::FxHashSet;
use serde_json::json;

use super::{Brief, Claim};
use crate::{Config, Engine, LlmPredictor, ResourceKind, Summaries};

/// A sentence that names three partners is longer than a summary.
const FEWEST_TOKENS: usize = 96;
/// Beside the commonest words, these name nobody and nothing.
const PLAIN_WORDS: &str = "account active activity additional appear appeared began begin change changed compared contact \
    contacts continue continued declined decrease decreased discuss discussed discussion dropped emerged end ended event \
    events exchange exchanged expected fell fewer frequent frequently grew higher increase increased interact interacted \
    interaction interactions involving likely longer lower mention message messages number none occurred partner partners \
    past period prior quiet reconnected remained resumed returned rose share similar stable start started stayed steady \
    stop stopped total touch type versus s t";

impl Claim {
    /// Whether a wording keeps the claim's numbers, and has no word that the claim or its events lack, but for plain ones.
    fn supports(&self, wording: &str, node: &str) -> bool {
        let cited = self.events.iter().flat_map(|own| {
            [&own.source, &own.destination, &own.event_type, &own.text, &own.source_text, &own.destination_text]
        });
        let known = cited.map(String::as_str).chain([&self.text, node, PLAIN_WORDS]);
        let known = FxHashSet::from_iter(known.flat_map(words).map(term));
        let numbers =
            |text| FxHashSet::from_iter(words(text).filter(|word| word.bytes().all(|own| own.is_ascii_digit())));
        let (needed, given) = (numbers(&self.text), numbers(wording));
        // A capital within a sentence makes a name even of a common word, such as May or Will.
        let is_name = |place: usize, word: &str| place > 0 && word.starts_with(char::is_uppercase);
        let is_known = |(place, word)| known.contains(&term(word)) || is_common(word) && !is_name(place, word);
        let has_numbers = needed.is_subset(&given) && given.is_subset(&(&needed | &numbers(node)));
        has_numbers && words(wording).nth(2).is_some() && words(wording).enumerate().all(is_known)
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
