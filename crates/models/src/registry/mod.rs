//! Every model by name, and what a config means for the model that it names.

mod entry;
mod statics;
mod temporal;

use std::sync::{PoisonError, RwLock};

use cross_nn::{Error, Result, Weights};
pub use entry::{Entry, Family, Make};

use crate::{
    Facts, FeatureModels, Mixing, Model, ModelConfig, TextUse,
    baselines::Prompted,
    co_encoder::NoBackbone,
    network::Network,
    statics::{Blueprint, StaticNetwork},
};

static ADDED: RwLock<Vec<&'static Entry>> = RwLock::new(Vec::new());

/// The built-in models, then those that this program has registered.
pub fn registry() -> Vec<&'static Entry> {
    temporal::ENTRIES
        .iter()
        .chain(statics::ENTRIES)
        .chain(ADDED.read().unwrap_or_else(PoisonError::into_inner).iter().copied())
        .collect()
}

/// Adds a model of your own. Its runs open only in a program that has registered it.
pub fn register(entry: &'static Entry) -> Result<()> {
    if find(entry.name).is_some() {
        return Err(Error::msg(format!("there is a model named {} already", entry.name)));
    }
    ADDED.write().unwrap_or_else(PoisonError::into_inner).push(entry);
    Ok(())
}

/// The entry of exactly this name.
pub fn find(name: &str) -> Option<&'static Entry> {
    registry().into_iter().find(|entry| entry.name == name)
}

/// Makes a temporal model, and adds its parameters to `weights`. The ranker's `build` makes the `terms` too.
pub fn build(config: &ModelConfig, facts: &Facts, weights: &Weights, terms: FeatureModels) -> Result<Box<dyn Model>> {
    config.check().map_err(Error::msg)?;
    let no_evidence = || Error::msg("a model with evidence is built by the ranker");
    if config.evidence != terms.evidence.is_some() {
        return Err(no_evidence());
    }
    let entry = find(&config.name).ok_or_else(|| Error::msg("unknown model"))?;
    let scope = weights.scope(entry.name);
    match entry.make {
        Make::Baseline(make) => make(&scope, config, facts),
        Make::Static(..) | Make::StaticPrompted => Err(Error::msg(format!("{} is a static model", entry.name))),
        Make::Evidence => Ok(terms.evidence.ok_or_else(no_evidence)?),
        Make::Prompted { .. } => Ok(Box::new(Prompted)),
        Make::Backbone(_) if config.skips_backbone() => {
            Ok(Box::new(Network::new(Box::new(NoBackbone::new(config)), weights, config, facts, terms)?))
        }
        Make::Backbone(make) | Make::Encoder(make) => {
            Ok(Box::new(Network::new(make(&scope, config, facts)?, weights, config, facts, terms)?))
        }
    }
}

/// Makes a static model, and adds its parameters to `weights`. Without `classes` it scores links.
pub fn build_static(
    config: &ModelConfig,
    facts: &Facts,
    classes: Option<usize>,
    weights: &Weights,
) -> Result<StaticNetwork> {
    config.check().map_err(Error::msg)?;
    let Some(Make::Static(_, make)) = find(&config.name).map(|entry| &entry.make) else {
        return Err(Error::msg(format!("{} is not a static network", config.name)));
    };
    let encoder = make(&Blueprint { scope: weights.scope(&config.name), config, facts, classes })?;
    StaticNetwork::new(encoder, &weights.scope("head"), config.width, classes)
}

// These methods consult the registry, whose models all read the config, so they cannot stand beside it.
impl ModelConfig {
    /// Checks the keys against their ranges and against the model. The error names the first that is wrong.
    pub fn check(&self) -> std::result::Result<(), String> {
        let entry = find(&self.name).ok_or_else(|| format!("there is no model named {:?}", self.name))?;
        if self.is_evidence_alone() && !self.evidence {
            return Err("the model evidence needs model.evidence=true".to_owned());
        }
        if (self.cross || self.evidence && !self.is_evidence_alone()) && !entry.is_backbone() {
            return Err(format!("{} is not a backbone, so it cannot take the co-encoder or the evidence", self.name));
        }
        let foreign = if self.family().is_some() { TextUse::Summaries } else { TextUse::Entangled };
        if self.text == foreign {
            return Err(format!(
                "for {}, model.text is none, raw or {}",
                self.name,
                if self.family().is_some() { "entangled" } else { "summaries" }
            ));
        }
        if self.text == TextUse::Words && !self.evidence && !self.compares_words() {
            return Err(format!("{} reads no words without the evidence: model.text is none or raw", self.name));
        }
        if self.mixing == Mixing::StructuralOnly && self.name != "dygformer" {
            return Err("model.mixing=structural-only needs `backbone=dygformer`".to_owned());
        }
        let sizes = [
            ("width", self.width, 2, 4096),
            ("layers", self.layers, 1, 8),
            ("heads", self.heads, 1, 64),
            ("time_width", self.time_width, 1, 1024),
            ("neighbours", self.neighbours, 1, 4096),
            ("chain", self.chain, 1, 256),
            ("channel_width", self.channel_width, 1, 1024),
            ("patch", self.patch, 1, 256),
            ("commit_every", self.commit_every, 1, 1 << 20),
            ("evidence_width", self.evidence_width, 1, 4096),
            ("walks", self.walks, 1, 1000),
            ("rounds", self.rounds, 1, 1 << 20),
            ("shown_neighbours", self.shown_neighbours, 0, 1000),
            ("taught_events", self.taught_events, 1, 1 << 30),
        ];
        if let Some((key, value, min, max)) = sizes.iter().find(|size| !(size.2..=size.3).contains(&size.1)) {
            return Err(format!("model.{key} is {value}; it must lie between {min} and {max}"));
        }
        let shares = [
            ("decay", self.decay.unwrap_or(1.0), 0.001, 1.0),
            ("time_scale", self.time_scale, 1e-9, 1e9),
            ("noise", self.noise, 0.0, 1.0),
            ("distillation", self.distillation, 0.0, 1e3),
        ];
        if let Some((key, value, min, max)) = shares.iter().find(|share| !(share.2..=share.3).contains(&share.1)) {
            return Err(format!("model.{key} is {value}; it must lie between {min} and {max}"));
        }
        if !self.reads("heads") {
            return Ok(());
        }
        let split = [("width", self.width), ("time_width", self.time_width), ("channel_width", 4 * self.channel_width)];
        match split.iter().find(|(key, width)| self.reads(key) && !width.is_multiple_of(self.heads)) {
            Some((key, _)) => Err(format!("model.{key} cannot be shared evenly among {} heads", self.heads)),
            None => Ok(()),
        }
    }

    /// Whether the key of this name makes a difference to this model.
    pub fn reads(&self, key: &str) -> bool {
        match key {
            "name" | "cross" | "evidence" => true,
            "text" if self.entry_is(Entry::is_backbone) => true,
            "ids_as_text" => self.reads_text() && self.family().is_none(),
            "mixing" => self.cross,
            "co_encoder" => self.has_co_encoder(),
            "comparison" | "live_token" => self.has_co_encoder() && self.text != TextUse::None,
            "chain" | "chain_time" => self.reads_summaries() && self.has_co_encoder(),
            "time_width" | "heads" if self.cross => true,
            "evidence_width" | "features" => self.evidence,
            _ => find(&self.name).is_some_and(|entry| entry.keys.contains(&key)),
        }
    }

    /// Whether the model reads the vectors of texts, for which it needs an encoder.
    pub fn reads_text(&self) -> bool {
        self.reads("text") && !matches!(self.text, TextUse::None | TextUse::Words)
    }

    /// Whether the model reads the ids of nodes that have no text.
    pub fn reads_ids(&self) -> bool {
        self.reads("ids_as_text") && self.ids_as_text
    }

    /// Whether the model has vectors of pairs, which a classifier can read.
    pub fn is_network(&self) -> bool {
        self.entry_is(|entry| matches!(entry.make, Make::Backbone(_) | Make::Encoder(_)))
    }

    /// Whether the model is the evidence and nothing else.
    pub fn is_evidence_alone(&self) -> bool {
        self.entry_is(|entry| matches!(entry.make, Make::Evidence))
    }

    /// Whether a language model gives the scores.
    pub fn is_prompted(&self) -> bool {
        self.entry_is(|entry| matches!(entry.make, Make::Prompted { .. } | Make::StaticPrompted))
    }

    /// The family of a static model; `None` for a temporal one.
    pub fn family(&self) -> Option<Family> {
        find(&self.name).and_then(Entry::family)
    }

    /// Whether the model is a language model that is shown a solved example first.
    pub fn is_shown_an_example(&self) -> bool {
        self.entry_is(|entry| matches!(entry.make, Make::Prompted { example: true }))
    }

    /// Whether training distils a teacher's text vectors into the model.
    pub fn has_teacher(&self) -> bool {
        self.reads("distillation") && self.distillation > 0.0 && self.reads_text()
    }

    fn entry_is(&self, test: impl Fn(&Entry) -> bool) -> bool {
        find(&self.name).is_some_and(test)
    }
}
