//! Summaries in files: our own exports, and the CROSS authors' `chain_results.json`. Both are JSON Lines.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use cross_common::ensure_argument;
use cross_data::Dataset;
use cross_graph::{Graph, Time};
use cross_text::{GivenSummary, Recipe, Report, SetStatus};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::summaries::Summaries;
use crate::workspace::Workspace;

/// An export's first line. Each further one is a reply.
#[derive(Serialize, Deserialize)]
struct Header {
    dataset: String,
    replies: usize,
    recipe: Recipe,
}

#[derive(Deserialize)]
struct ChainResult {
    node_id: Value,
    timestamp: Value,
    prediction: Option<String>,
}

/// The authors' code casts both fields to integers, and writes them as numbers or as strings.
fn whole(value: &Value) -> Result<i64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    number.filter(|number| number.is_finite()).map(|number| number as i64).context("node_id and timestamp are numbers")
}

impl ChainResult {
    /// `None` if the prediction is empty.
    fn summary(self, graph: &Graph, time_factor: i64) -> Result<Option<GivenSummary>> {
        let (name, prediction) = (whole(&self.node_id)?.to_string(), self.prediction.unwrap_or_default());
        let text = prediction.split_once("Summary: ").map_or(&*prediction, |(_, text)| text).trim();
        ensure!(graph.nodes().find(&name).is_some(), "the dataset has no node {name}: is `dataset` the right one?");
        let time = Time::from(whole(&self.timestamp)?.saturating_mul(time_factor));
        Ok((!text.is_empty()).then(|| (time, name, text.to_owned())))
    }
}

/// Visits the value on each line that is not blank, but for the first `skipped`, up to the given count.
fn read_lines<T: DeserializeOwned, U>(
    path: &Path,
    [skipped, max]: [usize; 2],
    read: impl Fn(T) -> Result<U>,
) -> Result<Vec<U>> {
    let lines = BufReader::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?).lines();
    let lines = lines.zip(1..).filter(|(line, _)| !line.as_ref().is_ok_and(|line| line.trim().is_empty()));
    let parse = |line: std::io::Result<String>| read(serde_json::from_str(line?.trim_start_matches('\u{feff}'))?);
    let context = |number| {
        format!(
            "{}, line {number} (expected: JSON Lines from `cross summaries export`, or chain_results.json)",
            path.display()
        )
    };
    lines
        .skip(skipped)
        .take(max)
        .map(|(line, number): (_, usize)| parse(line).with_context(|| context(number)))
        .collect()
}

/// Writes the recipe and its replies.
pub fn export_summaries(workspace: &Workspace, dataset: &Dataset, recipe: &Recipe, path: &Path) -> Result<()> {
    let replies = workspace.summarizer()?.export(&dataset.graph, recipe)?;
    let header = Header { dataset: dataset.name.clone(), replies: replies.len(), recipe: recipe.clone() };
    let lines = [serde_json::to_string(&header)].into_iter().chain(replies.iter().map(serde_json::to_string));
    let lines = lines.map(|line| Ok(line? + "\n")).collect::<Result<String>>()?;
    cross_common::write_file(path, lines.as_bytes())
}

/// Makes a file's summaries the dataset's latest. The authors' times are multiplied by `time_factor`.
pub fn import_summaries(
    workspace: &Workspace,
    dataset: &Dataset,
    path: &Path,
    time_factor: i64,
) -> Result<(Recipe, Report)> {
    let workspace = &workspace.for_dataset(dataset)?;
    let (graph, summarizer, shown) = (&dataset.graph, workspace.summarizer()?, path.display());
    ensure_argument!(graph.has_text(), "{} has no text, so it reads no summaries", dataset.name);
    let is_export = read_lines(path, [0, 1], |first: Value| Ok(first.get("recipe").is_some()))? == [true];
    let recipe = if is_export {
        ensure_argument!(time_factor == 1, "`time_factor` applies only to chain_results.json");
        let Header { recipe, replies: expected, dataset: own } = read_lines(path, [0, 1], Ok)?.remove(0);
        let replies = read_lines(path, [1, usize::MAX], Ok)?;
        ensure!(replies.len() == expected, "{shown} has {} of its {expected} replies: copy it again", replies.len());
        summarizer.import(graph, &recipe, replies).with_context(|| format!("cannot import {shown}"))?;
        let report = summarizer.dry_run(graph, &recipe)?;
        ensure!(
            report.cached.min(report.summaries) > 0,
            "no summary in {shown} is about {}: it was made from {own}",
            dataset.name
        );
        recipe
    } else {
        let summaries = read_lines(path, [0, usize::MAX], |line: ChainResult| line.summary(graph, time_factor))?;
        let summaries: Vec<_> = summaries.into_iter().flatten().collect();
        ensure!(!summaries.is_empty(), "{shown} holds no summary");
        let is_at_an_event = |(time, name, _): &&GivenSummary| {
            let past = graph.before(time.shifted(time_factor as f64));
            let last = graph.nodes().find(name).and_then(|node| past.history(node).last());
            last.is_some_and(|&link| past.event(link).time >= *time)
        };
        ensure!(
            2 * summaries.iter().filter(is_at_an_event).count() > summaries.len(),
            "most times in {shown} are not those of their nodes' events. DTGB's loader divides GDELT's by 15: for \
                 that, add `time_factor=15`"
        );
        summarizer.adopt(summaries, &workspace.default_config().summaries)?
    };
    Summaries::of(workspace, dataset).record(&recipe, SetStatus::Finished)?;
    summarizer.dry_run(graph, &recipe).map(|report| (recipe, report))
}
