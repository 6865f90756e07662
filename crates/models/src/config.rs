//! The `[model]` section of a configuration.

use serde::{Deserialize, Serialize};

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
    /// The width of each of DyGFormer's four channels.
    pub channel_width: usize,
    /// The events that DyGFormer puts in one token.
    pub patch: usize,
    /// The events between two commits of a stateful model.
    pub commit_every: usize,
    pub evidence_width: usize,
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
}

impl ModelConfig {
    /// Says which key is out of range, if one is.
    pub fn check(&self) -> Result<(), String> {
        let entry = crate::find(&self.name).ok_or_else(|| format!("there is no model named {:?}", self.name))?;
        if (self.cross || self.evidence) && !entry.is_backbone() {
            return Err(format!("{} is not a backbone, so it cannot take the co-encoder or the evidence", self.name));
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
        ];
        if let Some((key, value, least, most)) = sizes.iter().find(|size| !(size.2..=size.3).contains(&size.1)) {
            return Err(format!("model.{key} is {value}; it must lie between {least} and {most}"));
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
            "text" => self.is_backbone(),
            "chain" => self.reads_summaries(),
            "time_width" if self.cross => true,
            "evidence_width" => self.evidence,
            _ => crate::find(&self.name).is_some_and(|entry| entry.keys.contains(&key)),
        }
    }

    pub fn reads_text(&self) -> bool {
        self.is_backbone() && self.text != TextUse::None
    }

    pub fn reads_summaries(&self) -> bool {
        self.cross && self.text == TextUse::Summaries
    }

    fn is_backbone(&self) -> bool {
        crate::find(&self.name).is_some_and(crate::Entry::is_backbone)
    }

    /// The model as a table names it.
    pub fn label(&self) -> String {
        let base = if self.cross { format!("cross({})", self.name) } else { self.name.clone() };
        if self.evidence { format!("{base}+evidence") } else { base }
    }
}
