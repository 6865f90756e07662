//! From queries with their candidates to scores and probabilities.

use anyhow::Result;
use cross_common::invalid_argument;
use cross_eval::LinkScorer;
use cross_graph::NodeId;
use rayon::prelude::*;

use crate::{
    Calibration, Context, DraftHead, Normalised, PreRanker, PreparedQuery, Query, link_scores, probability_of,
};

/// The error for a score that is not finite.
pub const DIVERGED: &str = "the model gave a score that is not a number: its weights have diverged";

/// The parts of a run that stand around its link model.
#[derive(Clone, Copy)]
pub struct Ranker<'a> {
    /// What the feature groups read.
    pub context: Context<'a>,
    /// What cuts a pool to a short list. Without one, the whole pool is scored.
    pub pre_ranker: Option<&'a PreRanker>,
    /// What reads drafts. Without one, they are refused.
    pub head: Option<&'a DraftHead>,
    /// What turns the model's scores into probabilities. Without one, only drafts have any.
    pub calibration: Option<&'a Calibration>,
}

/// A query with the destinations to score for it.
pub struct Candidates<'a> {
    /// The query.
    pub query: Query<'a>,
    /// The destinations.
    pub nodes: Vec<NodeId>,
    /// The head's groups, if retrieval has prepared them. Otherwise they are held only while the query is scored.
    pub(crate) draft: Option<PreparedQuery<'a>>,
}

impl<'a> Candidates<'a> {
    /// A query with given candidates. [`Ranker::retrieve`] finds them instead.
    pub fn new(query: Query<'a>, nodes: Vec<NodeId>) -> Candidates<'a> {
        Candidates { query, nodes, draft: None }
    }
}

/// The scores of one query's candidates.
pub struct Rated {
    /// The candidates.
    pub nodes: Vec<NodeId>,
    /// The logit of each.
    pub scores: Vec<f32>,
    scale: Scale,
}

/// How logits become probabilities.
enum Scale {
    Unknown,
    LogOdds,
    /// The map, and the level of the query's source.
    Calibrated(Calibration, f32),
}

impl Rated {
    /// The probability that the query's event goes to a candidate with this score, if the run can tell.
    pub fn probability(&self, score: f32) -> Option<f32> {
        match &self.scale {
            Scale::Unknown => None,
            Scale::LogOdds => Some(probability_of(score)),
            Scale::Calibrated(calibration, level) => Some(calibration.probability(score, *level)),
        }
    }
}

impl<'a> Ranker<'a> {
    /// The head, or else the error for a run that takes no drafts.
    pub fn head(&self) -> Result<&'a DraftHead> {
        self.head.ok_or_else(|| {
            invalid_argument!(
                "the run has not learned to read a query's text or its chosen destinations: train one with `query_text`"
            )
        })
    }

    /// Prepares the head's groups for a draft.
    pub fn prepare_draft(&self, query: Query<'a>) -> Result<PreparedQuery<'a>> {
        Ok(self.head()?.scorer.prepare(query, self.context))
    }

    /// Scores each query's candidates by the model, and a draft's by the head too.
    pub fn rate(&self, model: &mut dyn LinkScorer, lists: Vec<Candidates<'a>>) -> Result<Vec<Rated>> {
        let asked = Vec::from_iter(lists.iter().map(|list| (&list.query, &list.nodes[..])));
        let scores = link_scores(model, &asked, |query| query.is_draft() || self.calibration.is_some())?;
        let rate = |(Candidates { query, nodes, draft }, model): (Candidates<'a>, Normalised)| {
            if !query.is_draft() {
                let scale = self.calibration.map_or(Scale::Unknown, |map| Scale::Calibrated(map.clone(), model.level));
                return Ok(Rated { nodes, scores: model.scores, scale });
            }
            let mut draft = draft.map_or_else(|| self.prepare_draft(query), Ok)?;
            Ok(Rated { scores: self.head()?.logits(&mut draft, &nodes, &model)?, nodes, scale: Scale::LogOdds })
        };
        lists.into_par_iter().zip(scores).map(rate).collect()
    }
}
