//! What the registry knows about one model.

use cross_nn::{Result, Scope};

use crate::{
    Backbone, Facts, Model, ModelConfig,
    statics::{Blueprint, StaticEncoder},
};

/// One model of the registry.
pub struct Entry {
    /// The name that `model.name` and `--model` take.
    pub name: &'static str,
    /// A one-line description, which `cross models` prints.
    pub about: &'static str,
    /// The keys of [`ModelConfig`] that the model reads.
    pub keys: &'static [&'static str],
    /// The kind of model, with its constructor.
    pub make: Make,
}

/// The kinds of model, each with the function that makes one.
pub enum Make {
    /// A temporal model that gives its own scores.
    Baseline(fn(&Scope, &ModelConfig, &Facts) -> Result<Box<dyn Model>>),
    /// A temporal network that runs alone or under the co-encoder.
    Backbone(fn(&Scope, &ModelConfig, &Facts) -> Result<Box<dyn Backbone>>),
    /// A temporal network that makes no use of its [`Fusion`](crate::Fusion), and so runs alone.
    Encoder(fn(&Scope, &ModelConfig, &Facts) -> Result<Box<dyn Backbone>>),
    /// The evidence, with no network to correct it.
    Evidence,
    /// A language model that is asked about temporal links.
    Prompted {
        /// Whether it is shown a solved example first.
        example: bool,
    },
    /// A network for graphs without time.
    Static(Family, fn(&Blueprint) -> Result<Box<dyn StaticEncoder>>),
    /// A language model on a static graph.
    StaticPrompted,
}

/// The benchmark whose settings and protocol a static model has by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// TEG-DB (Li et al., 2024).
    TegDb,
    /// Tail-GNN (Liu et al., 2021).
    Tail,
}

impl Entry {
    /// Whether the co-encoder can run over the model.
    pub fn is_backbone(&self) -> bool {
        matches!(self.make, Make::Backbone(_))
    }

    /// The kind that `cross models` prints: `static`, `backbone` or `baseline`.
    pub fn kind(&self) -> &'static str {
        match self.family() {
            Some(_) => "static",
            None if self.is_backbone() => "backbone",
            None => "baseline",
        }
    }

    /// The family of a static model; `None` for a temporal one.
    pub fn family(&self) -> Option<Family> {
        match self.make {
            Make::Static(family, _) => Some(family),
            Make::StaticPrompted => Some(Family::TegDb),
            _ => None,
        }
    }
}
