//! From a user's choice of model, presets and protocol to one config.

use anyhow::Result;
use cross_models::registry;
use cross_text::{ensure_call, wrong_call};

use crate::{Config, Protocol, Shelf, Workspace};

/// The preset under which backbones are compared: the same training for all, and no evidence.
const COMPARISON: &str = "comparison";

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

/// Applied in the order of the fields, over the defaults.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub model: ModelChoice,
    /// Names of presets, or files.
    pub presets: Vec<String>,
    pub protocol: Option<String>,
    /// Each `KEY=VALUE`.
    pub sets: Vec<String>,
}

fn registered(name: &str, backbone: bool) -> Result<&'static str> {
    let names = || registry().into_iter().filter(|entry| entry.is_backbone() || !backbone).map(|entry| entry.name);
    names().find(|known| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let kind = if backbone { "backbone" } else { "model" };
        wrong_call!("`{name}` is not a {kind}: choose {}", names().collect::<Vec<_>>().join(", "))
    })
}

impl Workspace {
    /// Refuses a `KEY=VALUE` that would make no difference to the model chosen.
    pub fn choose(&self, choice: &Choice) -> Result<Config> {
        let named = match &choice.model {
            ModelChoice::Configured => None,
            ModelChoice::Backbone(name) => Some((registered(name, true)?, true)),
            ModelChoice::Plain(name) => Some((registered(name, false)?, false)),
        };
        let presets = named.map(|_| COMPARISON).into_iter().chain(choice.presets.iter().map(String::as_str));
        let presets = presets.map(|name| self.resource(Shelf::Configs, name));
        let protocol = choice.protocol.iter().map(|name| self.resource(Shelf::Protocols, name));
        let files = presets.chain(protocol).collect::<Result<Vec<_>>>()?;
        let model =
            named.iter().flat_map(|(name, cross)| [format!("model.name={name}"), format!("model.cross={cross}")]);
        let config =
            self.default_config().with(&files, &model.chain(choice.sets.iter().cloned()).collect::<Vec<_>>())?;
        config.check()?;
        for key in choice.sets.iter().filter_map(|set| Some(set.split_once('=')?.0.trim())) {
            let counts = match key.split_once('.') {
                Some(("model", key)) => config.model.reads(key),
                Some(("summaries" | "llm", _)) => config.model.reads_summaries(),
                Some(("encoder", _)) => config.model.reads_text(),
                _ => true,
            };
            ensure_call!(counts, "{key} makes no difference to {}, so leave it out", config.model.label());
        }
        Ok(config)
    }

    /// The protocol to measure a saved run under: its own or a named one, with each `protocol.KEY=VALUE` of `sets`.
    pub fn protocol_for(&self, trained: &Config, name: Option<&str>, sets: &[String]) -> Result<Protocol> {
        if let Some(set) = sets.iter().find(|set| !set.trim_start().starts_with("protocol.")) {
            return Err(wrong_call!("{set}: a saved run keeps its settings, and only protocol.* keys can change"));
        }
        let mut config = trained.clone();
        if let Some(name) = name {
            config.protocol = self.default_config().with(&[self.resource(Shelf::Protocols, name)?], &[])?.protocol;
        }
        let protocol = config.with(&[], sets)?.protocol;
        protocol.check()?;
        Ok(protocol)
    }
}
