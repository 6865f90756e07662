//! From queries with their candidates to scores and probabilities.

use anyhow::{Context as _, Result};
use cross_common::invalid_argument;
use cross_eval::LinkScorer;
use cross_graph::NodeId;
use rayon::prelude::*;

use crate::{
    Calibration, Context, DraftHead, Normalised, PreRanker, PreparedQuery, Query, SourceHead, TypeHead,
    heads::{log_size_ratio, log_typed_share},
    link_scores, probability_of,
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
    /// What reads drafts, or else baskets and sessions. Without one, they are refused.
    pub head: Option<&'a DraftHead>,
    /// What turns the model's scores into probabilities. Without one, only drafts have any.
    pub calibration: Option<&'a Calibration>,
    /// What ranks sources.
    pub sources: Option<&'a SourceHead>,
    /// What tells types.
    pub types: Option<&'a TypeHead>,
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

    /// Multiplies each candidate's odds by a factor, which is given as its logarithm.
    fn weighted(mut self, logarithms: Vec<f32>) -> Rated {
        if let Scale::Calibrated(calibration, level) = &self.scale {
            self.scores.iter_mut().for_each(|score| *score = calibration.log_odds(*score, *level));
            self.scale = Scale::LogOdds;
        }
        self.scores.iter_mut().zip(logarithms).for_each(|(score, logarithm)| *score += logarithm);
        self
    }
}

impl<'a> Ranker<'a> {
    /// The head, or else the error for a run that takes no drafts.
    pub fn head(&self) -> Result<&'a DraftHead> {
        self.head.ok_or_else(|| {
            invalid_argument!("the run has not learned to read a query's text: train one with `query_text`")
        })
    }

    /// Prepares the head's groups for a draft.
    pub fn prepare_draft(&self, query: Query<'a>) -> Result<PreparedQuery<'a>> {
        Ok(self.head()?.scorer.prepare(query, self.context))
    }

    /// Scores each query's candidates by the model, and a draft's by the head too. With a type, a score is the log-odds
    /// of the destination given that type: as the model has learned it, or else by Bayes' rule.
    pub fn rate(&self, model: &mut dyn LinkScorer, lists: Vec<Candidates<'a>>) -> Result<Vec<Rated>> {
        let asked = Vec::from_iter(lists.iter().map(|list| (&list.query, &list.nodes[..])));
        let scores = link_scores(model, &asked, |query| query.is_draft() || self.calibration.is_some())?;
        let is_told = Vec::from_iter(asked.iter().map(|(query, _)| query.relation(model).event_type.is_some()));
        let rate = |((Candidates { query, nodes, draft }, model), is_told): ((Candidates<'a>, Normalised), bool)| {
            let rated = if query.is_draft() {
                let mut draft = draft.map_or_else(|| self.prepare_draft(query.clone()), Ok)?;
                Rated { scores: self.head()?.logits(&mut draft, &nodes, &model)?, nodes, scale: Scale::LogOdds }
            } else {
                let scale = self.calibration.map_or(Scale::Unknown, |map| Scale::Calibrated(map.clone(), model.level));
                Rated { nodes, scores: model.scores, scale }
            };
            let Some(event_type) = query.event_type else { return Ok(rated) };
            // A message of returns is shorter than one of purchases, so each destination is less likely to be in it.
            let size = log_size_ratio(query.past, event_type);
            if is_told {
                let lifts = vec![size; rated.nodes.len()];
                return Ok(rated.weighted(lifts));
            }
            let usual = self.log_probability_of_type(query.clone())? - size;
            let lift =
                |&node| Ok(self.log_probability_of_type(Query { destination: Some(node), ..query.clone() })? - usual);
            let lifts = rated.nodes.par_iter().map(lift).collect::<Result<_>>()?;
            Ok(rated.weighted(lifts))
        };
        lists.into_par_iter().zip(scores).zip(is_told).map(rate).collect()
    }

    /// Prepares the source head's groups for a query that has a destination.
    pub fn prepare_sources(&self, query: Query<'a>) -> Result<PreparedQuery<'a>> {
        Ok(self.source_head()?.scorer.prepare(query, self.context))
    }

    /// Scores some sources by the log-odds that each goes to the query's destination within the source head's horizon,
    /// and does so with the query's type if it has one.
    pub fn rate_sources(&self, prepared: &mut PreparedQuery<'a>, nodes: Vec<NodeId>) -> Result<Rated> {
        let rated = Rated { scores: self.source_head()?.logits(prepared, &nodes)?, nodes, scale: Scale::LogOdds };
        let query = &prepared.query;
        if query.event_type.is_none() {
            return Ok(rated);
        }
        // The two probabilities multiply.
        let typed = log_typed_share(query.past);
        let factor = |(&node, &score): (&NodeId, &f32)| {
            let of_type = typed + self.log_probability_of_type(Query { source: Some(node), ..query.clone() })?;
            Ok(of_type - (score.min(30.0).exp() * -of_type.exp_m1()).ln_1p())
        };
        let factors = rated.nodes.par_iter().zip(&rated.scores).map(factor).collect::<Result<_>>()?;
        Ok(rated.weighted(factors))
    }

    /// The head that ranks sources.
    pub fn source_head(&self) -> Result<&'a SourceHead> {
        self.sources.context("the ranker has no head that ranks sources")
    }

    /// The head that tells types.
    pub fn type_head(&self) -> Result<&'a TypeHead> {
        self.types.context("the ranker has no head that tells types")
    }

    /// The logarithm of the probability of the query's type, given its ends.
    pub fn log_probability_of_type(&self, query: Query<'a>) -> Result<f32> {
        self.type_head()?.log_probability(query, self.context)
    }
}
