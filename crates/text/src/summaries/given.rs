//! Summaries that were written elsewhere. The cache keeps them as replies, a page of them to a row, so that runs and
//! exports carry them like any others.

use anyhow::Result;
use cross_graph::{Graph, NodeId, Time};

use super::{
    budget::Budget,
    recipe::{Recipe, Style, Writer},
    replies::{Call, Key, StoredReply},
    schedule::Spacing,
    settings::SummarySettings,
    trace::marks_since,
};
use crate::{Cache, mark};

const PAGE: usize = 1000;

/// A summary that was written elsewhere: its time, its node's name and its text.
pub type GivenSummary = (Time, String, String);

pub(super) fn calls(recipe: &Recipe, pages: usize) -> Vec<Call> {
    let make = Call::maker(recipe);
    (0..pages).map(|page| make(&page.to_string())).collect()
}

pub(super) fn read<'a>(pages: impl Iterator<Item = &'a str>) -> Result<Vec<GivenSummary>> {
    Ok(pages.map(serde_json::from_str::<Vec<GivenSummary>>).collect::<Result<Vec<_>, _>>()?.concat())
}

/// The key that a summary's origin is recorded under, as it has no row of its own.
pub(super) fn key((time, name, text): &GivenSummary) -> Key {
    blake3::hash(format!("{time}\0{name}\0{text}").as_bytes()).into()
}

/// The given summaries of the graph's nodes, oldest first. The prompts are not known, so each is recorded as showing every partner
/// that its node had had.
pub(super) fn entries(pages: &[Call], graph: &Graph, cache: &Cache) -> Result<Vec<((Time, NodeId), String)>> {
    let summaries = read(pages.iter().filter_map(Call::text))?;
    cache.record_replies(&Vec::from_iter(summaries.iter().map(key)), |index| {
        let (time, name, _) = &summaries[index];
        graph.nodes().find(name).map_or_else(|| vec![mark(name)], |node| marks_since(&graph.through(*time), node, 0))
    })?;
    let entry = |(time, name, text): GivenSummary| Some(((time, graph.nodes().find(&name)?), text));
    Ok(summaries.into_iter().filter_map(entry).collect())
}

/// The recipe that reads `summaries`, and the rows that hold them.
pub(super) fn paged(
    mut summaries: Vec<GivenSummary>,
    settings: &SummarySettings,
) -> Result<(Recipe, Vec<(Key, StoredReply)>)> {
    summaries.sort();
    summaries.dedup_by(|a, b| (a.0, &a.1) == (b.0, &b.1));
    let pages = summaries.chunks(PAGE).map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
    let digest = pages.iter().fold(&mut blake3::Hasher::new(), |hash, page| hash.update(page.as_bytes())).finalize();
    let settings = SummarySettings { schedule: Some(Spacing::Paper), style: Some(Style::Latest), ..settings.clone() };
    let recipe = Recipe::new(Writer::Given { digest: digest.to_string(), pages: pages.len() }, Budget::All, &settings);
    let rows = calls(&recipe, pages.len()).into_iter().zip(pages);
    Ok((recipe, rows.map(|(call, text)| (call.key, StoredReply { text, ..StoredReply::default() })).collect()))
}
