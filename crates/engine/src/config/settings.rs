//! Every setting, resolved from the defaults, presets and single assignments.

use std::collections::BTreeMap;

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument};
use cross_eval::{History, Protocol, SplitBy, Task};
use cross_models::ModelConfig;
use cross_text::{EmbeddingServer, EncoderSettings, RemoteSettings, SummarySettings};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::{forecast::ForecastSettings, resources::Resource, training::TrainSettings};

/// Every setting of a run. `configs/default.toml` gives each key its default and says what it does.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// What to predict.
    pub task: Task,
    /// The model and its sizes.
    pub model: ModelConfig,
    /// How it is trained.
    pub train: TrainSettings,
    /// How it is measured.
    pub protocol: Protocol,
    /// Who writes the summaries, and when.
    pub summaries: SummarySettings,
    /// How a language model's server is called.
    pub llm: RemoteSettings,
    /// How texts become vectors.
    pub encoder: EncoderSettings,
    /// What is forecast, under that task.
    #[serde(default, skip_serializing_if = "ForecastSettings::is_unset")]
    pub forecast: ForecastSettings,
}

impl Config {
    /// The name of what is trained, in a table.
    pub fn label(&self) -> String {
        if self.task == Task::Forecast { "forecaster".to_owned() } else { self.model.label() }
    }

    /// Refuses values that are out of range.
    pub fn check(&self) -> Result<()> {
        self.model.check().map_err(|problem| invalid_argument!("{problem}"))?;
        cross_ranker::check_groups(&self.model).map_err(|problem| invalid_argument!("{problem}"))?;
        let (task, name) = (self.task.name(), &self.model.name);
        let is_static = self.model.family().is_some();
        ensure_argument!(
            is_static == self.protocol.split.is_static(),
            "the protocol {} is not for {name}: static models take teg-db or tail, and temporal ones the others",
            self.protocol.name
        );
        match self.task {
            Task::Link => {}
            Task::Forecast => self.check_forecast()?,
            _ if is_static => {
                ensure_argument!(self.task == Task::Node, "{name} is a static model, whose `task` is link or node")
            }
            Task::EdgeText => {
                ensure_argument!(self.model.is_prompted(), "{name} writes no text: use llm-zero-shot or llm-one-shot")
            }
            _ => ensure_argument!(
                self.model.is_network(),
                "{name} has no vectors for `task` {task} to classify: use a model such as tgn"
            ),
        }
        ensure_argument!(
            !self.protocol.query_text || self.reads("protocol.query_text"),
            "protocol.query_text is for a temporal model that ranks links, and not for another task or a language model"
        );
        ensure_argument!(
            self.task == Task::Forecast || self.forecast.is_unset(),
            "`horizon`, `sum`, `among` and the other settings of a forecast need `task=forecast`"
        );
        let Protocol { query_type, both_ends, new_only, history, .. } = self.protocol;
        ensure_argument!(
            !(query_type || both_ends || new_only || history == History::Own)
                || self.task == Task::Link && !self.model.is_prompted(),
            "the protocol {} ranks links, and is neither for another `task` nor for a language model",
            self.protocol.name
        );
        self.train.check()?;
        self.protocol.check()?;
        self.summaries.check()?;
        self.encoder.check()?;
        self.llm.check()?;
        EmbeddingServer::new(&self.encoder, &self.llm, false).map(drop)
    }

    /// Whether a dotted key makes a difference to this model and task.
    pub fn reads(&self, key: &str) -> bool {
        let (model, links) = (&self.model, matches!(self.task, Task::Link | Task::Node));
        let (is_static, by_lot) = (model.family().is_some(), self.protocol.split == SplitBy::Random);
        match key.split_once('.') {
            Some(("forecast", _)) => self.task == Task::Forecast,
            Some(("model" | "train" | "protocol" | "encoder", _)) if self.task == Task::Forecast => {
                ["model.text", "train.seed"].contains(&key)
            }
            Some(("train", "passes")) => is_static || model.is_evidence_alone(),
            Some(("train", "near_negatives")) => self.train.hard_negatives > 0.0 && self.reads("train.hard_negatives"),
            Some(("train", "lateness")) => !is_static && !model.is_evidence_alone() && !model.reads("commit_every"),
            Some(("train", "dropout")) if model.is_evidence_alone() => false,
            Some(("protocol", "split")) => is_static,
            Some(("protocol", "query_text")) => !is_static && self.task == Task::Link && !model.is_prompted(),
            Some(("protocol", "supervision")) => by_lot && self.task == Task::Link,
            Some(("protocol", key)) if is_static => match key {
                "training_end" | "validation_end" => by_lot,
                "negatives" => self.task == Task::Link,
                _ => ["name", "validation_queries", "test_queries"].contains(&key),
            },
            Some(("train", "loss" | "negatives" | "hard_negatives" | "hidden_histories")) if is_static => false,
            Some(("model", "distillation" | "taught_events")) if !links => false,
            Some(("model", key)) => model.reads(key),
            Some((
                "summaries",
                "schedule" | "first" | "control" | "growth" | "parts" | "style" | "fill" | "max_gap" | "extract_tokens",
            )) => model.reads_summaries(),
            Some(("llm", "timeout" | "retries" | "backoff" | "max_cost"))
                if self.encoder.base_url.is_some() && self.reads("encoder.model") =>
            {
                true
            }
            Some(("summaries" | "llm", _)) => model.reads_summaries() || model.is_prompted(),
            Some(("encoder", "precision")) if self.encoder.base_url.is_some() => false,
            Some(("encoder", _)) => model.reads_text() || self.task == Task::EdgeText,
            Some(("train", "loss" | "negatives" | "hard_negatives" | "hidden_histories"))
            | Some(("protocol", "negatives" | "validation_queries")) => links,
            Some(("protocol", "sampler" | "given_negatives" | "all_destinations" | "batch")) => self.task == Task::Link,
            Some(("protocol", "short_list")) => self.protocol.all_destinations,
            _ => true,
        }
    }

    /// This config under each of `files` in turn, then under each `KEY=VALUE` of `sets`. Keys and types are checked
    /// here, and ranges by [`Config::check`].
    pub fn with(self, files: &[Resource], sets: &[String]) -> Result<Config> {
        // A file's `only.NAME` tables depend on the model, which a later file or assignment may choose.
        let model = self.clone().with_for("", files, sets)?.model.name;
        self.with_for(&model, files, sets)
    }

    fn with_for(mut self, model: &str, files: &[Resource], sets: &[String]) -> Result<Config> {
        for file in files {
            let layer = file.text.parse().map_err(|error| invalid_argument!("{}: {error}", file.name))?;
            self = self.under_file(layer, model).map_err(|problem| invalid_argument!("{}: {problem}", file.name))?;
        }
        for set in sets {
            let (key, value) = set
                .split_once('=')
                .ok_or_else(|| invalid_argument!("`set` takes KEY=VALUE, and `{set}` has no `=`"))?;
            self = self.assigned(key.trim(), value.trim()).map_err(|problem| invalid_argument!("{set}: {problem}"))?;
        }
        Ok(self)
    }

    fn under_file(&self, mut layer: Table, model: &str) -> Result<Config, String> {
        let only: BTreeMap<String, Table> =
            layer.remove("only").map_or(Ok(BTreeMap::new()), Value::try_into).map_err(|error| error.to_string())?;
        let mut config = self.under(layer)?;
        for (name, layer) in only {
            cross_models::find(&name).ok_or_else(|| format!("only.{name}: there is no such model"))?;
            let changed = config.under(layer)?;
            if name == model {
                config = changed;
            }
        }
        Ok(config)
    }

    /// A value is read as TOML if the key takes that, and else as text, so that names need no quotes.
    fn assigned(&self, key: &str, value: &str) -> Result<Config, String> {
        let as_text = || self.under(nested(key, value.into()));
        match value.parse::<Value>() {
            Ok(typed @ Value::String(_)) => self.under(nested(key, typed)),
            Ok(typed) => self.under(nested(key, typed)).or_else(|problem| as_text().or(Err(problem))),
            Err(_) => as_text(),
        }
    }

    fn under(&self, layer: Table) -> Result<Config, String> {
        let current = Table::try_from(self).map_err(|error| error.to_string())?;
        let mut merged = current.clone();
        merge(&mut merged, layer.clone());
        // A temperature of 0 that the user sets would otherwise pass for the default, which a server may go without.
        let temperature = layer.get("llm").and_then(|llm| f64::deserialize(llm.get("temperature")?.clone()).ok());
        if temperature == Some(0.0) {
            merge(&mut merged, nested("llm.keep_temperature", true.into()));
        }
        merged.try_into().map_err(|error: toml::de::Error| {
            unknown_key(error.message(), &layer, &current)
                .unwrap_or_else(|| error.to_string().trim().replace('\n', " "))
        })
    }
}

fn nested(key: &str, value: Value) -> Table {
    match key.split_once('.') {
        Some((section, rest)) => Table::from_iter([(section.to_owned(), nested(rest, value).into())]),
        None => Table::from_iter([(key.to_owned(), value)]),
    }
}

fn merge(base: &mut Table, layer: Table) {
    for (key, value) in layer {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(section)), Value::Table(changes)) => merge(section, changes),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

/// Each value of a table and of its sections, with its dotted key.
pub fn flattened(table: &Table) -> Vec<(String, &Value)> {
    let mut all = Vec::new();
    for (key, value) in table {
        match value {
            Value::Table(section) => {
                all.extend(flattened(section).into_iter().map(|(inner, value)| (format!("{key}.{inner}"), value)))
            }
            _ => all.push((key.clone(), value)),
        }
    }
    all
}

fn keys(table: &Table) -> Vec<String> {
    flattened(table).into_iter().map(|(key, _)| key).collect()
}

/// Rewords serde's complaint about an unknown field, naming the nearest key.
fn unknown_key(complaint: &str, layer: &Table, current: &Table) -> Option<String> {
    let mut quoted = complaint.strip_prefix("unknown field ")?.split('`').skip(1).step_by(2);
    let field = quoted.next()?;
    let mut known = keys(current);
    let typed = keys(layer).into_iter().find(|key| !known.contains(key) && key.split('.').any(|part| part == field))?;
    // A key that is unset by default is missing from `current`, but serde lists it beside the unknown one.
    known.extend(quoted.map(|sibling| {
        typed.split('.').map(|part| if part == field { sibling } else { part }).collect::<Vec<_>>().join(".")
    }));
    let similarity = |key: &String| {
        let name = key.rsplit('.').next().unwrap_or(key);
        let [whole, last] = [key, name].map(|candidate| strsim::normalized_damerau_levenshtein(&typed, candidate));
        whole.max(last)
    };
    let nearest = known.iter().rev().max_by(|a, b| similarity(a).total_cmp(&similarity(b)))?;
    Some(format!("there is no config key `{typed}`; did you mean `{nearest}`?"))
}
