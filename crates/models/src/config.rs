//! The `[model]` section of a configuration.

use serde::{Deserialize, Serialize};

use crate::{Bank, Entry, Family, Make, TailAblation};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    /// An entry of the registry.
    pub name: String,
    /// Whether the co-encoder runs over it.
    pub cross: bool,
    /// Whether it is also given counts, walks and text similarities of each candidate.
    pub evidence: bool,
    pub text: TextUse,
    pub width: usize,
    pub layers: usize,
    pub heads: usize,
    pub time_width: usize,
    /// The most recent events that a node's layer reads.
    pub neighbours: usize,
    /// The most tokens in a node's chain, its own text included.
    pub chain: usize,
    pub mixing: Mixing,
    pub chain_time: ChainTime,
    /// The share of a backbone's neighbours that are replaced by random nodes.
    pub noise: f64,
    /// The width of each of DyGFormer's four channels.
    pub channel_width: usize,
    /// The events that DyGFormer puts in one token.
    pub patch: usize,
    /// The events between two commits of a stateful model.
    pub commit_every: usize,
    pub evidence_width: usize,
    /// Which pairs EdgeBank holds.
    pub memory: Bank,
    /// What PopTrack keeps of its counts at each commit; unset, validation chooses.
    pub decay: Option<f64>,
    /// The time over which an event's weight fades, as a share of the training period.
    pub time_scale: f64,
    /// The weight of the teacher's loss, and the training events that it is asked about.
    pub distillation: f64,
    pub taught_events: usize,
    /// The neighbours that a static model samples at each hop; 0 for all.
    pub fan_out: Vec<usize>,
    pub ablation: TailAblation,
    /// The walks from each node, and the rounds of training, of a model that learns without labels.
    pub walks: usize,
    pub rounds: usize,
    /// The neighbours that a static graph's language model is shown.
    pub shown_neighbours: usize,
}

/// What a model may read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TextUse {
    None,
    /// The nodes' and events' own texts.
    Raw,
    /// Those, and the summaries if it has the co-encoder.
    Summaries,
    /// For a static model: each node's text together with those of its edges and neighbours.
    Entangled,
}

/// How the chain and the backbone meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mixing {
    /// At each layer, by the chain's last token.
    Last,
    /// At each layer, by all its tokens.
    All,
    /// Only in the output.
    None,
    /// The output reads the chain alone.
    SemanticOnly,
    /// There is no chain: the backbone reads a node's latest summary in place of its text.
    StructuralOnly,
}

/// What a chain tells of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChainTime {
    Ages,
    None,
    /// The summaries change places, and the ages stay.
    Scrambled,
}

impl ModelConfig {
    /// Says which key is out of range, if one is.
    pub fn check(&self) -> Result<(), String> {
        let entry = crate::find(&self.name).ok_or_else(|| format!("there is no model named {:?}", self.name))?;
        if (self.cross || self.evidence) && !entry.is_backbone() {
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
        if self.mixing == Mixing::StructuralOnly && self.name != "dygformer" {
            return Err("model.mixing=structural-only needs --backbone dygformer".to_owned());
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
        if let Some((key, value, least, most)) = sizes.iter().find(|size| !(size.2..=size.3).contains(&size.1)) {
            return Err(format!("model.{key} is {value}; it must lie between {least} and {most}"));
        }
        let shares = [
            ("decay", self.decay.unwrap_or(1.0), 0.001, 1.0),
            ("time_scale", self.time_scale, 1e-9, 1e9),
            ("noise", self.noise, 0.0, 1.0),
            ("distillation", self.distillation, 0.0, 1e3),
        ];
        if let Some((key, value, least, most)) = shares.iter().find(|share| !(share.2..=share.3).contains(&share.1)) {
            return Err(format!("model.{key} is {value}; it must lie between {least} and {most}"));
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
            "mixing" => self.cross,
            "chain" | "chain_time" => self.reads_summaries() && self.has_co_encoder(),
            "time_width" | "heads" if self.cross => true,
            "evidence_width" => self.evidence,
            _ => crate::find(&self.name).is_some_and(|entry| entry.keys.contains(&key)),
        }
    }

    pub fn reads_text(&self) -> bool {
        self.reads("text") && self.text != TextUse::None
    }

    pub(crate) fn has_co_encoder(&self) -> bool {
        self.cross && self.mixing != Mixing::StructuralOnly
    }

    pub fn reads_summaries(&self) -> bool {
        self.cross && self.text == TextUse::Summaries
    }

    /// Whether it has vectors of pairs, which a classifier can read.
    pub fn is_network(&self) -> bool {
        self.entry_is(|entry| matches!(entry.make, Make::Backbone(_) | Make::Encoder(_)))
    }

    /// Whether a language model gives its scores.
    pub fn is_prompted(&self) -> bool {
        self.entry_is(|entry| matches!(entry.make, Make::Prompted { .. } | Make::StaticPrompted))
    }

    /// `None` for a temporal model.
    pub fn family(&self) -> Option<Family> {
        crate::find(&self.name).and_then(Entry::family)
    }

    pub fn is_shown_an_example(&self) -> bool {
        self.entry_is(|entry| matches!(entry.make, Make::Prompted { example: true }))
    }

    pub fn has_teacher(&self) -> bool {
        self.reads("distillation") && self.distillation > 0.0 && self.reads_text()
    }

    fn entry_is(&self, test: impl Fn(&Entry) -> bool) -> bool {
        crate::find(&self.name).is_some_and(test)
    }

    /// About how many candidates' trees of neighbours fill a core's cache.
    pub(crate) fn tree_batch(&self) -> usize {
        let states_per_candidate = (self.neighbours + 1).saturating_pow(self.layers as u32 - 1);
        (400_000 / self.width / states_per_candidate).clamp(2, self.width.max(128))
    }

    /// The model as a table names it.
    pub fn label(&self) -> String {
        let base = if self.cross { format!("cross({})", self.name) } else { self.name.clone() };
        if self.evidence { format!("{base}+evidence") } else { base }
    }
}
