//! What a report shows of some runs.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use cross_data::{Dataset, format_time};
use cross_graph::NodeId;
use cross_text::Progress;
use serde::Serialize;
use serde_json::Value;

use super::{
    LISTING,
    figures::{Listed, headlines, look_up, mean_and_deviation},
};
use crate::{
    Config, Manifest, Results, Workspace,
    config::flattened,
    files,
    run_folder::{CONFIG, METRICS},
};

const PARTS: [&str; 6] = ["repeated_pairs", "new_pairs", "transductive", "inductive", "head", "tail"];
const STRETCHES: usize = 40;
const SAMPLED_NODES: usize = 3;
const SAMPLED_SUMMARIES: usize = 4;

/// One section for each dataset, protocol and task, so that unlike results never share a table.
#[derive(Serialize)]
pub struct Overview {
    sections: Vec<Section>,
}

#[derive(Serialize)]
struct Section {
    dataset: String,
    about: String,
    metrics: &'static [&'static str],
    parts: Vec<&'static str>,
    rows: Vec<Row>,
    charts: Vec<Chart>,
    writer: Option<String>,
    samples: Vec<Sample>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    seeds: usize,
    is_baseline: bool,
    reads_future: bool,
    /// The mean and deviation of each metric, and of the first in each part.
    figures: Vec<Option<(f64, Option<f64>)>>,
    parts: Vec<Option<(f64, Option<f64>)>>,
}

#[derive(Serialize)]
struct Chart {
    title: String,
    x: String,
    y: String,
    series: Vec<(String, Vec<(f64, f64)>)>,
}

#[derive(Serialize)]
struct Sample {
    id: String,
    text: String,
    /// Times and texts.
    summaries: Vec<[String; 2]>,
}

struct Finished {
    folder: PathBuf,
    /// Its row in a grid.
    row: Option<String>,
    manifest: Manifest,
    /// By dotted key, less the seed, and with the summaries' recipe.
    settings: BTreeMap<String, String>,
    results: Results<Value>,
}

impl Finished {
    fn read(folder: PathBuf, row: Option<String>) -> Result<Finished> {
        let manifest = Manifest::read_finished(&folder)?;
        let config: Config = toml::from_str(&files::read_text(&folder.join(CONFIG))?)
            .with_context(|| format!("cannot read {}", folder.join(CONFIG).display()))?;
        let table = toml::Table::try_from(&config)?;
        let read = flattened(&table).into_iter().filter(|(key, _)| config.reads(key) && key != "train.seed");
        let mut settings: BTreeMap<_, _> = read.map(|(key, value)| (key, value.to_string().replace('"', ""))).collect();
        if let Some(recipe) = manifest.recipe.as_ref().or(manifest.questions.as_ref()) {
            let prompt = recipe
                .writer
                .prompt()
                .map(|prompt| format!(" {}", &blake3::hash(prompt.source.as_bytes()).to_hex()[..4]));
            settings.insert(
                "written by".into(),
                format!("{}{} ({})", recipe.label(), prompt.unwrap_or_default(), recipe.schedule),
            );
        }
        Ok(Finished { results: files::read_json(&folder.join(METRICS))?, folder, row, manifest, settings })
    }

    /// Its model, with the settings, but for `ignored`, in which the same model differs among `all`.
    fn name(&self, all: &[&Finished], ignored: &str) -> String {
        let alike = || all.iter().filter(|other| other.results.model == self.results.model);
        let differs = |&(key, value): &(&String, &String)| {
            key != ignored && alike().any(|other| other.settings.get(key).is_some_and(|theirs| theirs != value))
        };
        self.settings
            .iter()
            .filter(differs)
            .fold(self.results.model.clone(), |name, (key, value)| format!("{name}, {key}={value}"))
    }
}

/// The items with equal keys, in the order in which each key first occurs.
fn grouped<T, K: PartialEq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for (key, item) in items.into_iter().map(|item| (key(&item), item)) {
        match groups.iter_mut().find(|(other, _)| *other == key) {
            Some((_, group)) => group.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}

fn figure<'a>(tests: impl IntoIterator<Item = &'a Value>, metric: &str) -> Option<(f64, Option<f64>)> {
    let values: Vec<_> = tests.into_iter().filter_map(|test| look_up(test, metric).ok()?).collect();
    (!values.is_empty()).then(|| mean_and_deviation(&values))
}

fn learning_curves(rows: &[(String, Vec<&Finished>)]) -> Vec<Chart> {
    let curves = rows.iter().map(|(name, runs)| (name, &runs[0].results.epochs)).filter(|(_, epochs)| epochs.len() > 1);
    let chart = |curves: Vec<(&String, &Vec<crate::Epoch>)>| Chart {
        title: "Learning curves, first seed".into(),
        x: "epoch".into(),
        y: format!("validation {}, %", curves[0].1[0].metric),
        series: curves
            .iter()
            .map(|&(name, epochs)| {
                (name.clone(), (1..).map(f64::from).zip(epochs.iter().map(|epoch| 100.0 * epoch.validation)).collect())
            })
            .collect(),
    };
    grouped(curves, |(_, epochs)| epochs[0].metric.clone()).into_iter().map(chart).collect()
}

/// For each numeric setting, a line through the runs that differ in it alone.
fn robustness_curves(runs: &[&Finished], metric: &str) -> Vec<Chart> {
    let chart = |key: &String| {
        let value = |run: &&Finished| run.settings.get(key)?.parse::<f64>().ok();
        let others =
            |run: &&Finished| Vec::from_iter(run.settings.clone().into_iter().filter(|(other, _)| other != key));
        let line = |line: Vec<&Finished>| {
            let point = |same: Vec<&Finished>| {
                Some((value(&same[0])?, 100.0 * figure(same.iter().map(|run| &run.results.test), metric)?.0))
            };
            let mut points: Vec<_> = grouped(line.iter().copied(), value).into_iter().filter_map(point).collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            (points.len() > 1).then(|| (line[0].name(runs, key), points))
        };
        let series: Vec<_> = grouped(runs.iter().copied(), others).into_iter().filter_map(line).collect();
        (!series.is_empty()).then(|| Chart {
            title: format!("Robustness to {key}"),
            x: key.clone(),
            y: format!("test {metric}, %"),
            series,
        })
    };
    std::collections::BTreeSet::from_iter(runs.iter().flat_map(|run| run.settings.keys()))
        .into_iter()
        .filter_map(chart)
        .collect()
}

fn repeat_pattern(dataset: &Dataset) -> Chart {
    let (events, mut seen) = (dataset.graph.events(), HashSet::new());
    let mut kinds = Vec::with_capacity(events.len());
    for together in events.chunk_by(|a, b| a.time == b.time) {
        let past = dataset.graph.before(together[0].time);
        kinds.extend(together.iter().map(|event| {
            let is_new = |&node: &NodeId| past.history(node).is_empty();
            [seen.contains(&(event.source, event.destination)), [event.source, event.destination].iter().any(is_new)]
        }));
        seen.extend(together.iter().map(|event| (event.source, event.destination)));
    }
    let size = events.len().div_ceil(STRETCHES);
    let line = |kind: usize| {
        let point = |(place, stretch): (usize, &[[bool; 2]])| {
            let share = |part: usize, whole: usize| 100.0 * part as f64 / whole as f64;
            (
                share(place * size + stretch.len(), events.len()),
                share(stretch.iter().filter(|own| own[kind]).count(), stretch.len()),
            )
        };
        kinds.chunks(size).enumerate().map(point).collect()
    };
    Chart {
        title: "Repeats over time".into(),
        x: "events so far, %".into(),
        y: "share of the events, %".into(),
        series: vec![("the pair has met before".into(), line(0)), ("a node is new".into(), line(1))],
    }
}

impl Section {
    fn new(runs: &[&Finished]) -> Section {
        let Results {
            dataset, data_fingerprint, protocol, protocol_fingerprint, task, negatives, test, baselines, ..
        } = &runs[0].results;
        let (metrics, parts) =
            (headlines(*task), Vec::from_iter(PARTS.into_iter().filter(|part| test[part].is_object())));
        let row = |name: &String, tests: Vec<&Value>, reads_future, is_baseline| Row {
            figures: metrics.iter().map(|metric| figure(tests.clone(), metric)).collect(),
            parts: parts.iter().map(|part| figure(tests.clone(), &format!("{part}.{}", metrics[0]))).collect(),
            name: name.clone(),
            seeds: tests.len(),
            reads_future,
            is_baseline,
        };
        let named = |same: Vec<_>| {
            let first: &Finished = same[0];
            (first.row.clone().unwrap_or_else(|| first.name(runs, "")), same)
        };
        let groups: Vec<_> = grouped(runs.iter().copied(), |run| run.settings.clone()).into_iter().map(named).collect();
        let own = groups.iter().map(|(name, same)| {
            row(name, same.iter().map(|run| &run.results.test).collect(), same[0].results.reads_future, false)
        });
        let baselines = baselines.iter().filter(|(name, _)| runs.iter().all(|run| run.results.model != **name));
        let rows = own.chain(baselines.map(|(name, test)| row(name, vec![test], false, true))).collect();
        let negatives = negatives.as_ref().map(|negatives| format!(", negatives: {negatives}")).unwrap_or_default();
        Section {
            dataset: dataset.clone(),
            about: format!(
                "Task {}, protocol {} ({protocol_fingerprint}){negatives}, data {data_fingerprint}",
                task.name(),
                protocol.name
            ),
            charts: learning_curves(&groups).into_iter().chain(robustness_curves(runs, metrics[0])).collect(),
            metrics,
            rows,
            parts,
            writer: None,
            samples: Vec::new(),
        }
    }

    fn describe_data(&mut self, workspace: &Workspace, runs: &[&Finished]) -> Result<()> {
        let dataset = runs[0].manifest.dataset(workspace)?;
        anyhow::ensure!(dataset.fingerprint() == runs[0].manifest.fingerprint, "it has changed since the runs");
        self.charts.extend((!dataset.is_static()).then(|| repeat_pattern(&dataset)));
        let recipes = runs.iter().filter_map(|run| Some((run, run.manifest.recipe.as_ref()?)));
        let telling = recipes.min_by_key(|(_, recipe)| (recipe.control.is_some(), recipe.writer.prompt().is_none()));
        let Some((run, recipe)) = telling else { return Ok(()) };
        workspace.restore_replies(&run.folder, recipe)?;
        let chains = workspace.cached_summaries(&dataset.graph, recipe)?.0;
        let mut nodes =
            Vec::from_iter((0..dataset.graph.nodes().len() as NodeId).filter(|&node| !chains.of(node).is_empty()));
        nodes.sort_by_key(|&node| usize::MAX - chains.of(node).len());
        let sample = |&node: &NodeId| {
            let latest = chains.of(node).iter().rev().take(SAMPLED_SUMMARIES).rev();
            let summaries = latest
                .map(|own| [format_time(own.time, dataset.graph.clock()), chains.texts().get(own.text).to_owned()]);
            Sample {
                id: dataset.id(node).to_owned(),
                text: dataset.text(node).to_owned(),
                summaries: summaries.collect(),
            }
        };
        (self.writer, self.samples) = (Some(recipe.label()), nodes.iter().take(SAMPLED_NODES).map(sample).collect());
        Ok(())
    }
}

impl Overview {
    /// Each folder is a run's or a study's. Where a dataset is not at hand, its charts and summaries are left out.
    pub fn of(workspace: &Workspace, folders: &[impl AsRef<Path>], progress: &dyn Progress) -> Result<Overview> {
        let mut runs = Vec::new();
        for folder in folders.iter().map(AsRef::as_ref) {
            let listed = match folder.join(LISTING) {
                path if path.exists() => files::read_json::<Vec<Listed>>(&path)?
                    .into_iter()
                    .map(|own| (folder.join(own.run), Some(own.row)))
                    .collect(),
                _ => vec![(folder.to_owned(), None)],
            };
            for (folder, row) in listed {
                runs.push(Finished::read(folder, row)?);
            }
        }
        anyhow::ensure!(!runs.is_empty(), "there is no finished run to report on");
        let kind = |run: &&Finished| {
            (run.results.data_fingerprint.clone(), run.results.protocol_fingerprint.clone(), run.results.task)
        };
        let section = |runs: Vec<&Finished>| {
            // A run that is given twice is one seed.
            let runs = grouped(runs, |run| (run.settings.clone(), run.results.seed));
            let runs: Vec<_> = runs.iter().map(|same| same[0]).collect();
            let mut section = Section::new(&runs);
            if let Err(error) = section.describe_data(workspace, &runs) {
                progress.note(&format!("The report leaves out the data of {}: {error:#}", section.dataset));
            }
            section
        };
        Ok(Overview { sections: grouped(&runs, kind).into_iter().map(section).collect() })
    }
}
