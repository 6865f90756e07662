//! A finished run, read without its weights, and what tells it from others.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result};
use cross_engine::{CONFIG, Config, METRICS, Manifest, files, flattened, run_files};
use serde_json::Value;

use super::figures::{look_up, mean_and_deviation};
use crate::evaluate::Results;

pub(super) struct Finished {
    pub folder: PathBuf,
    /// Its row in a grid.
    pub row: Option<String>,
    pub manifest: Manifest,
    /// By dotted key, less the seed, and with the summaries' recipe.
    pub settings: BTreeMap<String, String>,
    pub results: Results<Value>,
}

impl Finished {
    pub fn read(folder: PathBuf, row: Option<String>) -> Result<Finished> {
        let manifest = Manifest::read_finished(&folder)?;
        let files = run_files(&folder);
        let config: Config = toml::from_str(&files::read_text(&files.join(CONFIG))?)
            .with_context(|| format!("cannot read {}", files.join(CONFIG).display()))?;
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
        Ok(Finished { results: files::read_json(&files.join(METRICS))?, folder, row, manifest, settings })
    }

    /// Its model, with the settings, but for `ignored`, in which the same model differs among `all`.
    pub fn name(&self, all: &[&Finished], ignored: &str) -> String {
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
pub(super) fn grouped<T, K: PartialEq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for (key, item) in items.into_iter().map(|item| (key(&item), item)) {
        match groups.iter_mut().find(|(other, _)| *other == key) {
            Some((_, group)) => group.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}

pub(super) fn figure<'a>(tests: impl IntoIterator<Item = &'a Value>, metric: &str) -> Option<(f64, Option<f64>)> {
    let values: Vec<_> = tests.into_iter().filter_map(|test| look_up(test, metric).ok()?).collect();
    (!values.is_empty()).then(|| mean_and_deviation(&values))
}
