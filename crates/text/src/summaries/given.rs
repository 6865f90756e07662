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
};

const PAGE: usize = 1000;

/// A summary that was written elsewhere: its time, its node's name and its text.
pub type GivenSummary = (Time, String, String);

pub(super) fn calls(recipe: &Recipe, pages: usize) -> Vec<Call> {
    let make = Call::maker(recipe);
    (0..pages).map(|page| make(&page.to_string())).collect()
}

/// Those about the graph's nodes, oldest first.
pub(super) fn entries(pages: &[Call], graph: &Graph) -> Result<Vec<((Time, NodeId), String)>> {
    let mut entries = Vec::new();
    for page in pages.iter().filter_map(|page| page.reply.as_ref()) {
        let page = serde_json::from_str::<Vec<GivenSummary>>(&page.text)?.into_iter();
        entries.extend(page.filter_map(|(time, name, text)| Some(((time, graph.nodes().find(&name)?), text))));
    }
    Ok(entries)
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
