//! The `[model]` section of a configuration.

use serde::{Deserialize, Serialize};

/// The settings of one model. Each model reads only some of the keys: see [`ModelConfig::reads`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    /// The name of an entry of the registry.
    pub name: String,
    /// Whether the co-encoder runs over the model.
    pub cross: bool,
    /// Whether the model is also given counts, walks and text similarities of each candidate.
    pub evidence: bool,
    /// The names of the evidence's feature groups.
    #[serde(default = "unlisted_features")]
    pub features: Vec<String>,
    /// The texts that the model may read.
    pub text: TextUse,
    /// Whether a node without a text is read by its id, if that has words. A stored run that does not say read none.
    #[serde(default)]
    pub ids_as_text: bool,
    /// The width of the hidden states.
    pub width: usize,
    /// The number of layers, which in a message-passing model is the number of hops.
    pub layers: usize,
    /// The number of attention heads.
    pub heads: usize,
    /// The width of the time encoding.
    pub time_width: usize,
    /// The number of a node's latest events that a layer reads.
    pub neighbours: usize,
    /// The maximum number of tokens in a node's chain, its own text included.
    pub chain: usize,
    /// How the co-encoder's chains meet the backbone.
    pub mixing: Mixing,
    /// What a chain's tokens are told about time.
    pub chain_time: ChainTime,
    /// The co-encoder's architecture.
    #[serde(default)]
    pub co_encoder: Architecture,
    /// The sides of their tokens by which the two ends' chains are compared.
    #[serde(default)]
    pub comparison: Comparison,
    /// Whether a chain ends with a token made of the node's latest events and partners.
    #[serde(default)]
    pub live_token: bool,
    /// The share of a backbone's neighbours that are replaced by random nodes.
    pub noise: f64,
    /// The width of each of DyGFormer's four channels.
    pub channel_width: usize,
    /// The number of events that DyGFormer puts in one token.
    pub patch: usize,
    /// The number of events between two commits of a stateful model.
    pub commit_every: usize,
    /// The width of the last hidden layer of the network that weighs the evidence.
    pub evidence_width: usize,
    /// Which pairs EdgeBank holds.
    pub memory: Bank,
    /// The share of its counts that PopTrack keeps at each commit. If it is unset, validation chooses.
    pub decay: Option<f64>,
    /// The time over which an event's weight fades, as a share of the training period.
    pub time_scale: f64,
    /// The weight of the distillation loss.
    pub distillation: f64,
    /// The number of training events that the teacher encodes.
    pub taught_events: usize,
    /// The number of neighbours that a static model samples at each hop; 0 for all.
    pub fan_out: Vec<usize>,
    /// The part of Tail-GNN that is left out.
    pub ablation: TailAblation,
    /// The number of random walks from each node, for the methods that use skip-gram.
    pub walks: usize,
    /// The number of training rounds of a model that learns without labels.
    pub rounds: usize,
    /// The number of a node's edges that a static graph's language model is shown.
    pub shown_neighbours: usize,
}

/// The feature groups of a stored run that lists none.
fn unlisted_features() -> Vec<String> {
    ["activity", "walks", "transitions", "dense"].map(String::from).into()
}

/// The texts that a model may read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TextUse {
    /// No text.
    None,
    /// The words of the nodes' and events' own texts, which needs no text encoder.
    Words,
    /// The nodes' and events' own texts.
    Raw,
    /// The raw texts, and the summaries too if the model has the co-encoder.
    Summaries,
    /// Each node's text joined with those of its edges and neighbours, for a static model.
    Entangled,
}

/// How the chain and the backbone meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mixing {
    /// The chain's last token is mixed with the backbone's state at each layer.
    Last,
    /// Every token of the chain is mixed with the backbone's state at each layer.
    All,
    /// The two meet only in the output.
    None,
    /// The output reads the chain alone.
    SemanticOnly,
    /// There is no chain: the backbone reads a node's latest summary in place of its text.
    StructuralOnly,
}

/// The co-encoder's architecture. A stored run that names none has the paper's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Architecture {
    /// A narrow chain corrects the backbone's states, and each correction starts at zero.
    Residual,
    /// The mixers' and the output's results replace the backbone's states.
    #[default]
    Paper,
}

/// The sides of their tokens by which the two ends' chains are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Comparison {
    /// Both of the next two.
    Both,
    /// Their TF-IDF vectors.
    Lexical,
    /// The text encoder's vectors.
    Dense,
    /// The chains are not compared, as in the paper.
    #[default]
    None,
}

/// What a chain's tokens are told about time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChainTime {
    /// Each summary carries an encoding of its age.
    Ages,
    /// The summaries carry no time.
    None,
    /// The summaries are shuffled while the ages keep their order, as an ablation.
    Scrambled,
}

/// The pairs that EdgeBank remembers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bank {
    /// Every pair that has occurred.
    Unlimited,
    /// The pairs among the latest 15% of the events.
    Proportion,
    /// The pairs seen within the usual time between a pair's events.
    Interval,
    /// The pairs with at least the mean number of events.
    Threshold,
}

/// The part of Tail-GNN that an ablation leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TailAblation {
    /// The full model.
    None,
    /// No missing information is added to a neighbourhood.
    NoMissing,
    /// The missing information is fixed noise.
    RandomMissing,
    /// All nodes share one relation vector, which is not adapted to each.
    GlobalRelation,
    /// There is no discriminator.
    NoAdversary,
    /// Heads keep all their edges when they play tails.
    NoForging,
    /// Every addition is left out, which gives the paper's plain baseline.
    Plain,
}

impl ModelConfig {
    /// Whether the co-encoder is built. The structural-only ablation reads summaries without it.
    pub(crate) fn has_co_encoder(&self) -> bool {
        self.cross && self.mixing != Mixing::StructuralOnly
    }

    /// Whether the chains are read without running the backbone. The paper's architecture keeps its weights even so.
    pub(crate) fn skips_backbone(&self) -> bool {
        self.cross && self.mixing == Mixing::SemanticOnly && self.co_encoder == Architecture::Residual
    }

    /// Whether the co-encoder compares the two ends' chains by their words, for which it needs [`Facts::with_idf`].
    ///
    /// [`Facts::with_idf`]: crate::Facts::with_idf
    pub fn compares_words(&self) -> bool {
        self.compares_chains() && self.comparison != Comparison::Dense
    }

    /// Whether the co-encoder compares the two ends' chains at all.
    pub fn compares_chains(&self) -> bool {
        self.has_co_encoder() && self.text != TextUse::None && self.comparison != Comparison::None
    }

    /// Whether the model has evidence, and may read words for it.
    pub fn may_read_words(&self) -> bool {
        self.evidence && self.text != TextUse::None
    }

    /// Whether the model reads summaries.
    pub fn reads_summaries(&self) -> bool {
        self.cross && self.text == TextUse::Summaries
    }

    /// The rough number of candidates whose trees of neighbours fill a core's cache.
    pub(crate) fn tree_batch(&self) -> usize {
        let states_per_candidate = (self.neighbours + 1).saturating_pow(self.layers as u32 - 1);
        (400_000 / self.width / states_per_candidate).clamp(2, self.width.max(128))
    }

    /// The model's name in a table, such as `cross(tgn)`.
    pub fn label(&self) -> String {
        let base = if self.cross { format!("cross({})", self.name) } else { self.name.clone() };
        if self.evidence && !self.is_evidence_alone() { format!("{base}+evidence") } else { base }
    }
}
