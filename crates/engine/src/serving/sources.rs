//! Each destination's likeliest next sources.

use anyhow::Result;
use cross_data::End;
use cross_graph::NodeId;
use cross_ranker::{Query, Ranker, top_by_name};
use rayon::prelude::*;

use super::{
    ranking::{Prediction, RankOptions, Ranking},
    snapshot::Snapshot,
};

/// Ranks each destination's sources by whether they will go to it within the head's horizon.
pub(super) fn rank_sources_at<'a>(
    snapshot: &'a Snapshot,
    ranker: Ranker<'a>,
    destinations: &[NodeId],
    options: &RankOptions,
) -> Result<Ranking> {
    let (past, passes) = (snapshot.past(), options.filter(snapshot.past()));
    let shortlisted = ranker.needs_short_list_of_sources(options.top) && options.may_shortlist();
    let listed = if shortlisted { Vec::new() } else { options.listed(snapshot, End::Source) };
    let rank = |&destination: &NodeId| {
        let query = Query { event_type: options.event_type, ..Query::to(destination, past) };
        let mut prepared = ranker.prepare_sources(query)?;
        let is_wanted = |node| options.admits(past, [node, destination]);
        let nodes = match shortlisted {
            true => ranker.retrieve_sources(&prepared, options.top, |node| is_wanted(node) && passes(node)),
            false => listed.iter().copied().filter(|&node| is_wanted(node)).collect(),
        };
        let rated = ranker.rate_sources(&mut prepared, nodes)?;
        let best = top_by_name(past, rated.nodes.iter().copied().zip(rated.scores.iter().copied()), options.top);
        snapshot.progress.advance(1);
        Ok(Vec::from_iter(best.into_iter().zip(1..).map(|((source, score), rank)| Prediction {
            source: Some(source),
            destination,
            rank,
            score,
            probability: rated.probability(score),
            new: !past.has_met_as(source, destination, options.event_type),
            cold_start: [source, destination].iter().any(|&node| past.history(node).is_empty()),
        })))
    };
    snapshot.progress.start("Ranking", destinations.len() as u64);
    Ok(Ranking {
        predictions: destinations.par_iter().map(rank).collect::<Result<Vec<_>>>()?.concat(),
        candidates: if shortlisted { snapshot.catalogue.count(End::Source) } else { listed.len() },
        shortlisted,
        until: Some(snapshot.time.shifted(ranker.source_head()?.horizon)),
    })
}
