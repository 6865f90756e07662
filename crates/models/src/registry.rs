//! Every model by name.

use std::sync::{PoisonError, RwLock};

use cross_nn::{Error, Result, Scope, Weights};

use crate::{
    Backbone, Facts, Model, ModelConfig,
    backbones::{Craft, DyGFormer, Tgat, Tgn},
    baselines::{Counts, EdgeBank},
    network::Network,
};

pub struct Entry {
    pub name: &'static str,
    pub about: &'static str,
    /// The keys of [`ModelConfig`] that it reads.
    pub keys: &'static [&'static str],
    pub make: Make,
}

pub enum Make {
    Baseline(fn(&Scope, &ModelConfig, &Facts) -> Result<Box<dyn Model>>),
    Backbone(fn(&Scope, &ModelConfig, &Facts) -> Result<Box<dyn Backbone>>),
}

static BUILT_IN: &[Entry] = &[
    Entry {
        name: "edgebank",
        about: "a link recurs if it has occurred (Poursafaei et al., 2022)",
        keys: &[],
        make: Make::Baseline(|_, _, _| Ok(Box::new(EdgeBank))),
    },
    Entry {
        name: "counts",
        about: "a linear score on smoothed, decayed counts (Qarkaxhija and Scholtes)",
        keys: &[],
        make: Make::Baseline(|scope, _, facts| Ok(Box::new(Counts::new(scope, facts)?))),
    },
    Entry {
        name: "tgat",
        about: "attention over past neighbours (Xu et al., 2020)",
        keys: &["width", "layers", "heads", "time_width", "neighbours"],
        make: Make::Backbone(|scope, config, facts| Ok(Box::new(Tgat::new(scope, config, facts)?))),
    },
    Entry {
        name: "tgn",
        about: "a recurrent memory under that attention (Rossi et al., 2020)",
        keys: &["width", "layers", "heads", "time_width", "neighbours", "commit_every"],
        make: Make::Backbone(|scope, config, facts| Ok(Box::new(Tgn::new(scope, config, facts)?))),
    },
    Entry {
        name: "dygformer",
        about: "one Transformer over both nodes' histories (Yu et al., 2023)",
        keys: &["width", "layers", "heads", "time_width", "neighbours", "channel_width", "patch"],
        make: Make::Backbone(|scope, config, facts| Ok(Box::new(DyGFormer::new(scope, config, facts)?))),
    },
    Entry {
        name: "craft",
        about: "each candidate attends to the source's recent partners (Yi et al., 2025)",
        keys: &["width", "layers", "heads", "neighbours"],
        make: Make::Backbone(|scope, config, facts| Ok(Box::new(Craft::new(scope, config, facts)?))),
    },
];

impl Entry {
    pub fn is_backbone(&self) -> bool {
        matches!(self.make, Make::Backbone(_))
    }

    pub fn kind(&self) -> &'static str {
        if self.is_backbone() { "backbone" } else { "baseline" }
    }
}

static ADDED: RwLock<Vec<&'static Entry>> = RwLock::new(Vec::new());

/// The built-in models, then those that this program has registered.
pub fn registry() -> Vec<&'static Entry> {
    BUILT_IN.iter().chain(ADDED.read().unwrap_or_else(PoisonError::into_inner).iter().copied()).collect()
}

/// Adds a model of your own. Its runs open only in a program that has registered it.
pub fn register(entry: &'static Entry) -> Result<()> {
    if find(entry.name).is_some() {
        return Err(Error::msg(format!("there is a model named {} already", entry.name)));
    }
    ADDED.write().unwrap_or_else(PoisonError::into_inner).push(entry);
    Ok(())
}

pub fn find(name: &str) -> Option<&'static Entry> {
    registry().into_iter().find(|entry| entry.name == name)
}

/// Makes the model, and adds its parameters to `weights`.
pub fn build(config: &ModelConfig, facts: &Facts, weights: &Weights) -> Result<Box<dyn Model>> {
    config.check().map_err(Error::msg)?;
    let entry = find(&config.name).ok_or_else(|| Error::msg("unknown model"))?;
    let scope = weights.scope(entry.name);
    match entry.make {
        Make::Baseline(make) => make(&scope, config, facts),
        Make::Backbone(make) => Ok(Box::new(Network::new(make(&scope, config, facts)?, weights, config, facts)?)),
    }
}
