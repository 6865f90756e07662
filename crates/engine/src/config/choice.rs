//! From a user's choice of model, presets and protocol to one config.

use std::path::Path;

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument, not_found};
use cross_eval::{Protocol, Task};
use cross_models::{Family, find, registry};
use cross_text::ServerPreset;

use super::{
    resources::{Resource, ResourceKind, Resources},
    settings::Config,
};

/// The preset under which backbones are compared: the same training for all, and no evidence.
const COMPARISON: &str = "comparison";

/// Which model to train.
#[derive(Clone, Debug, Default)]
pub enum ModelChoice {
    /// The model that the config names: by default CROSS over CRAFT, with the evidence.
    #[default]
    Configured,
    /// CROSS over this backbone.
    Backbone(String),
    /// This model alone.
    Plain(String),
}

/// What a user asks for, from which a [`Config`] is resolved. The fields are applied over the defaults in their order.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// The model.
    pub model: ModelChoice,
    /// The names of config presets, or their files.
    pub presets: Vec<String>,
    /// The name of a protocol, or its file.
    pub protocol: Option<String>,
    /// Single settings, each as `KEY=VALUE`.
    pub sets: Vec<String>,
}

/// The presets within a workspace's reach: its own files, and the built-in ones.
#[derive(Clone, Copy)]
pub struct Presets<'a> {
    pub(crate) home: &'a Path,
    pub(crate) resources: &'a Resources,
}

fn registered(name: &str, backbone: bool) -> Result<&'static str> {
    let names = || registry().into_iter().filter(|entry| entry.is_backbone() || !backbone).map(|entry| entry.name);
    names().find(|known| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let kind = if backbone { "backbone" } else { "model" };
        let (meant, all) =
            (cross_common::nearest(name, names()).unwrap_or_default(), Vec::from_iter(names()).join(", "));
        not_found!("`{name}` is not a {kind}; did you mean `{meant}`? There are {all}")
    })
}

impl Presets<'_> {
    /// The server preset that `--llm` means by `name`, or `None` if it means no server.
    pub fn server(&self, name: &str) -> Result<Option<ServerPreset>> {
        // A file of a preset's name, such as the program `ollama`, is no preset.
        let text = if Path::new(name).is_file() && !name.ends_with(".toml") {
            let mut built_in = self.resources.built_in(ResourceKind::Llms);
            built_in.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, text)| text.to_owned())
        } else {
            self.resources.find(self.home, ResourceKind::Llms, name).ok().map(|file| file.text)
        };
        let server = text.and_then(|text| text.parse::<toml::Table>().ok()?.remove("server"));
        server.map(|server| server.try_into().map_err(|error| invalid_argument!("{name}: {error}"))).transpose()
    }

    fn find(&self, kind: ResourceKind, name: &str) -> Result<Resource> {
        self.resources.find(self.home, kind, name)
    }

    /// Every setting at its default.
    pub fn default_config(&self) -> Config {
        let read = |path| self.resources.configs.get_file(path).expect("the defaults are embedded").contents();
        toml::from_slice(&["default.toml", "protocols/default.toml"].map(read).concat())
            .expect("the defaults set every key")
    }

    /// The config of a choice. A `KEY=VALUE` that would make no difference to its model is refused.
    pub fn choose(&self, choice: &Choice) -> Result<Config> {
        let config = self.resolve(choice)?;
        ensure_argument!(
            config.task != Task::Forecast || matches!(choice.model, ModelChoice::Configured),
            "a forecast has a model of its own, so `model` and `backbone` do not apply"
        );
        config.check()?;
        if let Some(key) = assigned_keys(&choice.sets).find(|key| !config.reads(key)) {
            let task =
                if config.task == Task::Link { String::new() } else { format!(" under `task={}`", config.task.name()) };
            return Err(invalid_argument!("{key} makes no difference to {}{task}, so leave it out", config.label()));
        }
        Ok(config)
    }

    /// [`Presets::choose`], without its checks.
    pub fn resolve(&self, choice: &Choice) -> Result<Config> {
        let base = self.default_config();
        let task = base.clone().with(&[], &choice.sets)?.task;
        let named = match &choice.model {
            ModelChoice::Configured if task == Task::EdgeText => Some(("llm-zero-shot", false)),
            ModelChoice::Configured => None,
            ModelChoice::Backbone(name) => Some((registered(name, true)?, true)),
            ModelChoice::Plain(name) => Some((registered(name, false)?, false)),
        };
        let config = |name| self.find(ResourceKind::Configs, name);
        let (preset, usual) = match named.and_then(|(name, _)| find(name)?.family()) {
            None => (COMPARISON, None),
            Some(Family::TegDb) => ("teg-db-models", Some("teg-db")),
            Some(Family::Tail) => ("tail-models", Some("tail")),
        };
        let protocol = choice.protocol.as_deref().filter(|&name| usual.is_none() || name != "default").or(usual);
        let protocol = protocol.map(|name| self.find(ResourceKind::Protocols, name)).transpose()?;
        // A protocol's way of training is for the models that are compared under it, and yields to the user's presets.
        let files = named.map(|_| config(preset)).into_iter().chain(named.and(protocol.clone()).map(Ok));
        let files = files.chain((task == Task::EdgeText).then(|| config(task.name())));
        let files = files.chain(choice.presets.iter().map(|name| config(name))).collect::<Result<Vec<_>>>()?;
        let model =
            named.iter().flat_map(|(name, cross)| [format!("model.name={name}"), format!("model.cross={cross}")]);
        let mut config = base.clone().with(&files, &model.chain(choice.sets.iter().cloned()).collect::<Vec<_>>())?;
        if let Some(protocol) = protocol {
            config.protocol = Config { protocol: base.protocol, ..config.clone() }.with(&[protocol], &[])?.protocol;
        }
        config.protocol = changed(&config, &choice.sets)?;
        Ok(config)
    }

    /// The protocol to measure a saved run under: its own or a named one, with each `protocol.KEY=VALUE` of `sets`.
    pub fn protocol_for(&self, trained: &Config, name: Option<&str>, sets: &[String]) -> Result<Protocol> {
        if let Some(set) = sets.iter().find(|set| !set.trim_start().starts_with("protocol.")) {
            return Err(invalid_argument!(
                "{set}: a saved run keeps its settings, and only protocol.* keys can change"
            ));
        }
        let mut config = trained.clone();
        if let Some(name) = name {
            config.protocol = self.default_config().protocol;
            config.protocol = config.clone().with(&[self.find(ResourceKind::Protocols, name)?], &[])?.protocol;
            config.protocol.query_text |= trained.protocol.query_text;
        }
        if let Some(key) = assigned_keys(sets).find(|key| !config.reads(key)) {
            return Err(invalid_argument!(
                "{key} makes no difference to `task={}`, so leave it out",
                config.task.name()
            ));
        }
        let protocol = changed(&config, sets)?;
        Config { protocol: protocol.clone(), ..config }.check()?;
        Ok(protocol)
    }
}

/// The key of each `KEY=VALUE`.
pub fn assigned_keys(sets: &[String]) -> impl Iterator<Item = &str> {
    sets.iter().filter_map(|set| Some(set.split_once('=')?.0.trim()))
}

/// The config's protocol under `sets`. Negatives that the user describes replace whichever it would use.
fn changed(config: &Config, sets: &[String]) -> Result<Protocol> {
    let mut protocol = config.clone().with(&[], sets)?.protocol;
    let is_set = |name: &str| assigned_keys(sets).any(|key| key.strip_prefix("protocol.") == Some(name));
    if is_set("negatives") || is_set("sampler") {
        let clash = protocol.all_destinations && is_set("all_destinations")
            || protocol.given_negatives && is_set("given_negatives");
        ensure_argument!(!clash, "negatives are either drawn, or the dataset's own, or all destinations: choose one");
        (protocol.given_negatives, protocol.all_destinations) = (false, false);
    }
    Ok(protocol)
}
