//! Divides a candidate's lead over some others among the parts that made its score.

use anyhow::Result;
use cross_graph::NodeId;
use cross_models::Reason;
use cross_nn::Pass;
use cross_ranker::{Candidates, Query, Ranker, link_scores};

use super::{
    ranking::{RankOptions, query_of},
    snapshot::Snapshot,
};

/// The names of the parts that are no feature group's.
pub(super) const ENCODER: &str = "the encoder";
pub(super) const WHOLE_MODEL: &str = "the model as a whole";
pub(super) const TYPE: &str = "how likely this type is for the pair";
const RESCALING: &str = "turning the model's score into odds";

/// The first candidate's score, and the parts of its lead over the others' mean.
pub(super) struct Division {
    pub score: f32,
    pub typical_score: f32,
    pub reasons: Vec<Reason>,
    /// The facts behind [`TYPE`].
    pub type_detail: String,
}

fn typical(scores: &[f32]) -> f32 {
    scores[1..].iter().sum::<f32>() / (scores.len() - 1) as f32
}

/// Adds a part of this name, with all that the others leave of the first score's lead.
fn add_rest(reasons: &mut Vec<Reason>, name: &'static str, scores: &[f32]) {
    let effect = scores[0] - typical(scores) - reasons.iter().map(|reason| reason.effect).sum::<f32>();
    reasons.push(Reason { name, effect, origin: None });
}

/// The division of a score in a source's list.
pub(super) fn of_source<'a>(
    snapshot: &'a Snapshot,
    ranker: Ranker<'a>,
    source: NodeId,
    candidates: Vec<NodeId>,
    options: &'a RankOptions,
) -> Result<Division> {
    let (past, mut scorer) = (snapshot.past(), snapshot.scorer()?);
    let query = query_of(source, past, options);
    let model = link_scores(&mut scorer, &[(&query, &candidates)], |_| query.is_draft())?.remove(0);
    let (mut reasons, relation) = (Vec::new(), query.relation(&scorer));
    if query.source.is_some() {
        let asked = [cross_models::Query { past, source, relation, candidates: candidates.clone() }];
        reasons = scorer.model.reasons(&scorer.batch(Pass::inference(scorer.device), &asked))?;
        let rest = if reasons.is_empty() { WHOLE_MODEL } else { ENCODER };
        add_rest(&mut reasons, rest, &model.scores);
    }
    if !query.is_draft() && query.event_type.is_none() {
        let (score, typical_score) = (model.scores[0], typical(&model.scores));
        return Ok(Division { score, typical_score, reasons, type_detail: String::new() });
    }
    if query.is_draft() {
        reasons.extend(ranker.head()?.reasons(&mut ranker.prepare_draft(query.clone())?, &candidates, &model)?);
    }
    let pairs = candidates.iter().map(|&node| Query { destination: Some(node), ..query.clone() });
    let type_detail = add_type(&mut reasons, ranker, pairs.filter(|_| relation.event_type.is_none()))?;
    let scores = ranker.rate(&mut scorer, vec![Candidates::new(query, candidates)])?.remove(0).scores;
    add_rest(&mut reasons, RESCALING, &scores);
    Ok(Division { score: scores[0], typical_score: typical(&scores), reasons, type_detail })
}

/// The division of a score in a destination's list.
pub(super) fn of_destination<'a>(
    snapshot: &'a Snapshot,
    ranker: Ranker<'a>,
    destination: NodeId,
    candidates: Vec<NodeId>,
    options: &'a RankOptions,
) -> Result<Division> {
    let query = Query { event_type: options.event_type, ..Query::to(destination, snapshot.past()) };
    let mut prepared = ranker.prepare_sources(query.clone())?;
    let mut reasons = ranker.source_head()?.reasons(&mut prepared, &candidates)?;
    let pairs = candidates.iter().map(|&node| Query { source: Some(node), ..query.clone() });
    let type_detail = add_type(&mut reasons, ranker, pairs)?;
    let scores = ranker.rate_sources(&mut prepared, candidates)?.scores;
    add_rest(&mut reasons, RESCALING, &scores);
    Ok(Division { score: scores[0], typical_score: typical(&scores), reasons, type_detail })
}

/// Adds the part of the pairs' type, if they have one, and returns its facts.
fn add_type<'a>(
    reasons: &mut Vec<Reason>,
    ranker: Ranker<'a>,
    pairs: impl Iterator<Item = Query<'a>>,
) -> Result<String> {
    let typed = pairs.filter(|pair| pair.event_type.is_some());
    let logarithms = typed.map(|pair| ranker.log_probability_of_type(pair)).collect::<Result<Vec<_>>>()?;
    let Some(&own) = logarithms.first() else { return Ok(String::new()) };
    let usual = typical(&logarithms);
    reasons.push(Reason { name: TYPE, effect: own - usual, origin: None });
    Ok(format!("{:.1}% of its next event, where a typical pair has {:.1}%", 100.0 * own.exp(), 100.0 * usual.exp()))
}
