//! Each source's likeliest next destinations.

use anyhow::Result;
use cross_data::End;
use cross_eval::{CANDIDATES_AT_ONCE, Request, sample};
use cross_graph::{NodeId, Random};
use cross_models::top_k;
use rayon::prelude::*;

use super::{
    candidates::{CandidateGenerator, FEW},
    predictor::Predictor,
};

/// About the length of a short list.
const SHORT: usize = 3000;

/// What to look for.
#[derive(Clone, Debug)]
pub struct Search {
    pub top: usize,
    /// Leave out the destinations that the source has gone to before.
    pub new_only: bool,
    /// Rank these, and not every eligible destination.
    pub candidates: Option<Vec<NodeId>>,
    /// Never use a short list.
    pub exhaustive: bool,
}

impl Search {
    pub fn top(top: usize) -> Search {
        Search { top, new_only: false, candidates: None, exhaustive: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    pub source: NodeId,
    pub destination: NodeId,
    /// From 1.
    pub rank: usize,
    pub score: f32,
    /// Whether the source has never gone there.
    pub new: bool,
    /// Whether one of the two has had no event, so that the score rests on texts and popularity.
    pub cold_start: bool,
}

#[derive(Clone, Debug)]
pub struct Ranking {
    /// By source, in the order asked, then by rank.
    pub predictions: Vec<Prediction>,
    pub destinations: usize,
    /// Whether each source's were found on a short list, which may miss some.
    pub shortlisted: bool,
}

impl Predictor<'_> {
    pub fn rank(&self, sources: &[NodeId], search: &Search) -> Result<Ranking> {
        let destinations = search.candidates.clone().unwrap_or_else(|| self.eligible(End::Destination));
        let shortlisted = !search.exhaustive && search.candidates.is_none() && destinations.len() > FEW.max(search.top);
        let past = self.past();
        let shortlist = shortlisted.then(|| CandidateGenerator::new(past, &self.prepared, &destinations, search.top));
        let time = self.time;
        let request = |&source: &NodeId| {
            let mut candidates = shortlist.as_ref().map_or_else(|| destinations.clone(), |list| list.of(source));
            let goes_to_itself = search.candidates.is_some() || past.has_met(source, source);
            candidates
                .retain(|&node| (node != source || goes_to_itself) && !(search.new_only && past.has_met(source, node)));
            Request { source, time, candidates }
        };

        let (mut scorer, mut predictions) = (self.scorer()?, Vec::new());
        self.progress.start("Ranking", sources.len() as u64);
        for sources in
            sources.chunks(1 + CANDIDATES_AT_ONCE / if shortlisted { SHORT } else { destinations.len().max(1) })
        {
            let requests: Vec<Request> = sources.par_iter().map(request).collect();
            for (Request { source, candidates, .. }, scores) in requests.iter().zip(scorer.score(&requests)?) {
                let best = top_k(candidates.iter().copied().zip(scores), search.top);
                predictions.extend(best.into_iter().zip(1..).map(|((destination, score), rank)| Prediction {
                    source: *source,
                    destination,
                    rank,
                    score,
                    new: !past.has_met(*source, destination),
                    cold_start: [*source, destination].iter().any(|&node| past.history(node).is_empty()),
                }));
            }
            self.progress.advance(sources.len() as u64);
        }
        Ok(Ranking { predictions, destinations: destinations.len(), shortlisted })
    }

    /// The share of the exhaustive ranking's top that short lists find, over `most` of the sources.
    pub fn recall(&self, sources: &[NodeId], search: &Search, max: usize) -> Result<f64> {
        let sources: Vec<_> =
            sample(0..sources.len(), max, &mut Random::new(0)).iter().map(|&at| sources[at]).collect();
        let links = |exhaustive| -> Result<std::collections::HashSet<_>> {
            let ranking = self.rank(&sources, &Search { exhaustive, ..search.clone() })?;
            Ok(ranking.predictions.iter().map(|found| (found.source, found.destination)).collect())
        };
        let (found, best) = (links(false)?, links(true)?);
        Ok(found.intersection(&best).count() as f64 / best.len().max(1) as f64)
    }
}
