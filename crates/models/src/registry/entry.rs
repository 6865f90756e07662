//! What the registry knows about one model.

use cross_nn::{Result, Scope};

use crate::{
    Backbone, Facts, Model, ModelConfig,
    statics::{Blueprint, StaticEncoder},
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
    /// One that makes no use of its [`Fusion`](crate::Fusion), and so runs alone.
    Encoder(fn(&Scope, &ModelConfig, &Facts) -> Result<Box<dyn Backbone>>),
    /// A language model, which may be shown a solved example first.
    Prompted {
        example: bool,
    },
    Static(Family, fn(&Blueprint) -> Result<Box<dyn StaticEncoder>>),
    /// A language model on a static graph.
    StaticPrompted,
}

/// Whose settings and protocol a static model has by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    TegDb,
    Tail,
}

impl Entry {
    pub fn is_backbone(&self) -> bool {
        matches!(self.make, Make::Backbone(_))
    }

    pub fn kind(&self) -> &'static str {
        match self.family() {
            Some(_) => "static",
            None if self.is_backbone() => "backbone",
            None => "baseline",
        }
    }

    /// `None` for a temporal model.
    pub fn family(&self) -> Option<Family> {
        match self.make {
            Make::Static(family, _) => Some(family),
            Make::StaticPrompted => Some(Family::TegDb),
            _ => None,
        }
    }
}
