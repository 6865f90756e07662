//! A grid's file, and the cells that it comes to.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use cross_common::{ensure_argument, invalid_argument};
use cross_engine::{Choice, Config, ModelChoice, ResourceKind, Workspace, assigned_keys};
use serde::{Deserialize, Serialize};

const MAX_CELLS: usize = 100_000;

/// A table of experiments, as its TOML file describes it. `docs/research.md` explains the keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grid {
    /// For one of a grid's `tables`: its name, which several may share.
    pub name: Option<String>,
    /// The datasets' names or paths.
    #[serde(default)]
    pub datasets: Vec<String>,
    /// The models, each as a name, `cross(BACKBONE)` or `default`.
    #[serde(default)]
    pub models: Vec<String>,
    /// The seeds of each row.
    #[serde(default = "first_seed")]
    pub seeds: Vec<u32>,
    /// The protocol's name or file.
    pub protocol: Option<String>,
    /// The names or files of config presets.
    #[serde(default)]
    pub config: Vec<String>,
    /// Single settings for every cell, each as `KEY=VALUE`.
    #[serde(default)]
    pub set: Vec<String>,
    /// The metrics to show, as dotted paths in a result's `test`; by default, the task's usual one.
    #[serde(default)]
    pub metrics: Vec<String>,
    #[serde(default)]
    variants: Vec<Variant>,
    /// For each of some keys, its values.
    #[serde(default)]
    sweep: toml::Table,
    /// For one of a grid's `tables`: the figures that others have published.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub published: Vec<Published>,
    /// For such a table: what a reader must know before comparing ours with them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
    /// Grids of one dataset each, in place of its own datasets and models, so that each can have its own protocol.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<Grid>,
}

/// A figure from a paper or a leaderboard.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Published {
    /// The model's name.
    pub model: String,
    /// Its figure, in percent.
    pub figure: f64,
    /// Where that stands.
    pub source: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Variant {
    name: String,
    #[serde(default)]
    set: Vec<String>,
}

fn first_seed() -> Vec<u32> {
    vec![0]
}

/// One run of a grid.
#[derive(Clone, Debug)]
pub struct Cell {
    /// The name of its row.
    pub row: String,
    /// The name of its table, in a grid that has several.
    pub table: Option<String>,
    /// The metrics to show; none for the task's usual one.
    pub metrics: Vec<String>,
    /// Its dataset's name or path.
    pub dataset: String,
    /// Its settings, with its seed.
    pub config: Config,
}

fn model_choice(name: &str) -> ModelChoice {
    match name.strip_prefix("cross(").and_then(|rest| rest.strip_suffix(')')) {
        Some(backbone) => ModelChoice::Backbone(backbone.to_owned()),
        None if name == "default" => ModelChoice::Configured,
        None => ModelChoice::Plain(name.to_owned()),
    }
}

/// Each dotted key with its `KEY=VALUE`s, whether the keys were quoted or not.
fn swept(table: &toml::Table, prefix: &str) -> Result<Vec<Vec<String>>> {
    let of_key = |(key, value): (&String, &toml::Value)| match value {
        toml::Value::Table(inner) => swept(inner, &format!("{prefix}{key}.")),
        toml::Value::Array(values) if !values.is_empty() => {
            let shown = |value: &toml::Value| value.as_str().map_or(value.to_string(), str::to_owned);
            Ok(vec![values.iter().map(|value| format!("{prefix}{key}={}", shown(value))).collect()])
        }
        _ => Err(invalid_argument!("sweep.{prefix}{key} takes a list of values")),
    };
    Ok(table.iter().map(of_key).collect::<Result<Vec<_>>>()?.concat())
}

impl Grid {
    /// Reads a file, or a built-in grid.
    pub fn open(workspace: &Workspace, name: &str) -> Result<Grid> {
        let file = workspace.resource(ResourceKind::Grids, name)?;
        toml::from_str(&file.text).map_err(|error| invalid_argument!("{}: {error}", file.name))
    }

    /// Puts these datasets and seeds, unless there are none, in place of its own, and adds settings to every cell. Of
    /// `tables` it keeps those that have one of the datasets, or else one that is installed, and returns the others' names.
    pub fn narrow(
        &mut self,
        workspace: &Workspace,
        datasets: &[String],
        seeds: &[u32],
        sets: &[String],
    ) -> Result<Vec<String>> {
        if self.tables.is_empty() {
            self.set.extend_from_slice(sets);
            self.datasets = if datasets.is_empty() { std::mem::take(&mut self.datasets) } else { datasets.to_vec() };
            self.seeds = if seeds.is_empty() { std::mem::take(&mut self.seeds) } else { seeds.to_vec() };
            return Ok(Vec::new());
        }
        let has = |table: &Grid, name: &String| table.datasets.iter().any(|own| own.eq_ignore_ascii_case(name));
        let known = BTreeSet::from_iter(self.tables.iter().flat_map(|table| table.datasets.iter().cloned()));
        if let Some(name) = datasets.iter().find(|name| !self.tables.iter().any(|table| has(table, name))) {
            return Err(invalid_argument!(
                "the grid has no table of {name}, but of {}",
                Vec::from_iter(known).join(", ")
            ));
        }
        self.tables.retain(|table| datasets.is_empty() || datasets.iter().any(|name| has(table, name)));
        for table in &mut self.tables {
            let installed = table.datasets.iter().find(|name| workspace.library().is_installed(name)).cloned();
            table.datasets = Vec::from_iter(installed);
            table.narrow(workspace, &[], seeds, sets)?;
        }
        let absent = self.tables.extract_if(.., |table| table.datasets.is_empty()).filter_map(|table| table.name);
        let absent = Vec::from_iter(BTreeSet::from_iter(absent));
        ensure_argument!(
            !self.tables.is_empty(),
            "none of the grid's datasets is installed: `cross data fetch NAME` gets one, and `data_dir` names a folder of them"
        );
        Ok(absent)
    }

    /// Each variant under each combination of the swept values.
    fn settings(&self) -> Result<Vec<Variant>> {
        let mut settings = if self.variants.is_empty() { vec![Variant::default()] } else { self.variants.clone() };
        let sweeps = swept(&self.sweep, "")?;
        let sizes = [self.datasets.len(), self.models.len(), self.seeds.len(), settings.len()];
        let cells = sweeps.iter().map(Vec::len).chain(sizes).fold(1, usize::saturating_mul);
        ensure_argument!(cells > 0, "a grid needs at least one dataset, one model and one seed");
        ensure_argument!(cells <= MAX_CELLS, "the grid has over {MAX_CELLS} cells: split it");
        for sets in &sweeps {
            let with = |own: &Variant, set: &String| Variant {
                name: if own.name.is_empty() { set.clone() } else { format!("{}, {set}", own.name) },
                set: own.set.iter().chain([set]).cloned().collect(),
            };
            settings = settings.iter().flat_map(|own| sets.iter().map(move |set| with(own, set))).collect();
        }
        Ok(settings)
    }

    /// The grid's cells by dataset, row and seed. A setting is left out for the models that do not read it, and a row
    /// that is then like an earlier one is dropped. A setting that no model reads is refused.
    pub fn cells(&self, workspace: &Workspace) -> Result<Vec<Cell>> {
        if !self.tables.is_empty() {
            let Grid { datasets, models, protocol, config, set, metrics, variants, sweep, .. } = self;
            let is_bare = [datasets, models, config, set, metrics].iter().all(|own| own.is_empty()) && sweep.is_empty();
            ensure_argument!(
                is_bare && protocol.is_none() && variants.is_empty() && self.seeds == first_seed(),
                "a grid with `tables` has its other keys in each of them"
            );
            ensure_argument!(
                self.tables.iter().all(|own| own.name.is_some()),
                "each of a grid's `tables` needs a `name`"
            );
            return Ok(self.tables.iter().map(|own| own.cells(workspace)).collect::<Result<Vec<_>>>()?.concat());
        }
        let (settings, mut rows, mut seen) = (self.settings()?, Vec::new(), BTreeSet::new());
        let all_sets =
            || settings.iter().flat_map(|variant| assigned_keys(&variant.set)).chain(assigned_keys(&self.set));
        ensure_argument!(!all_sets().any(|key| key == "train.seed"), "a grid's seeds are in `seeds`, not train.seed");
        ensure_argument!(BTreeSet::from_iter(&self.seeds).len() == self.seeds.len(), "the grid has a seed twice");
        let mut unread: BTreeSet<&str> = all_sets().collect();
        for (model, variant) in self.models.iter().flat_map(|model| settings.iter().map(move |own| (model, own))) {
            let row = match &*variant.name {
                "" => model.clone(),
                name if self.models.len() == 1 => name.to_owned(),
                name => format!("{model}, {name}"),
            };
            let (presets, protocol, sets) =
                (self.config.clone(), self.protocol.clone(), [&self.set[..], &variant.set].concat());
            let mut choice = Choice { model: model_choice(model), presets, protocol, sets };
            let context = || format!("the grid's row `{row}`");
            let rough = workspace.presets().resolve(&choice).with_context(context)?;
            choice.sets.retain(|set| assigned_keys(std::slice::from_ref(set)).all(|key| rough.reads(key)));
            unread.retain(|&key| !assigned_keys(&choice.sets).any(|read| read == key));
            let config = workspace.choose(&choice).with_context(context)?;
            if seen.insert(toml::to_string(&config)?) {
                ensure_argument!(rows.iter().all(|(other, _)| *other != row), "the grid has two rows named `{row}`");
                rows.push((row, config));
            }
        }
        ensure_argument!(
            unread.is_empty(),
            "{} makes no difference to any model of the grid",
            unread.first().unwrap_or(&"")
        );
        let mut cells = Vec::new();
        for (dataset, (row, config)) in
            self.datasets.iter().flat_map(|dataset| rows.iter().map(move |row| (dataset, row)))
        {
            for &seed in &self.seeds {
                let mut cell = Cell {
                    row: row.clone(),
                    table: self.name.clone(),
                    metrics: self.metrics.clone(),
                    dataset: dataset.clone(),
                    config: config.clone(),
                };
                cell.config.train.seed = seed.into();
                cells.push(cell);
            }
        }
        Ok(cells)
    }
}
