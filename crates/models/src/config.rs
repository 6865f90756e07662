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

/// Which pairs the bank holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bank {
    Unlimited,
    /// Those among the latest 15 % of the events.
    Proportion,
    /// Those seen within the usual time between a pair's events.
    Interval,
    /// Those with at least the mean number of events.
    Threshold,
}

/// What is taken away from Tail-GNN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TailAblation {
    None,
    NoMissing,
    RandomMissing,
    /// Every node has the same relation.
    GlobalRelation,
    NoAdversary,
    NoForging,
    /// All of it, which leaves the paper's plain baseline.
    Plain,
}

impl ModelConfig {
    pub(crate) fn has_co_encoder(&self) -> bool {
        self.cross && self.mixing != Mixing::StructuralOnly
    }

    pub fn reads_summaries(&self) -> bool {
        self.cross && self.text == TextUse::Summaries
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
