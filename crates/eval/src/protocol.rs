//! How a result is measured: the split, the hidden nodes and the negatives.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use cross_common::ensure_argument;
use cross_data::{Dataset, Split};
use cross_graph::{Graph, NodeId, Random, Time};
use serde::{Deserialize, Serialize};

use crate::{Asking, Cuts, HistoryCutoff};

/// How a result is measured: the split, the hidden nodes and the negatives. It is the `[protocol]` section of a config.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Protocol {
    /// The name that results show.
    pub name: String,
    /// How the data is split.
    pub split: SplitBy,
    /// In a random split, the share of the training edges that are trained on and carry no message.
    pub supervision: f64,
    /// The share of the events at which the training period ends.
    pub training_end: f64,
    /// The share at which the validation period ends.
    pub validation_end: f64,
    /// The share of the nodes whose events training never sees.
    pub hidden_nodes: f64,
    /// The nodes from which those are drawn.
    pub hidden_among: HiddenAmong,
    /// The number of negatives for each event.
    pub negatives: usize,
    /// How the negatives are drawn.
    pub sampler: Sampler,
    /// Whether the dataset's own negatives are used instead, if it has any.
    pub given_negatives: bool,
    /// Whether each test event is ranked against every destination instead.
    pub all_destinations: bool,
    /// DyGLib's batch size, over which AP and AUC are averaged and by which EdgeBank lags; 0 for none.
    pub batch: usize,
    /// Which events are scored.
    pub events: Scored,
    /// Whether test events join the history.
    pub history: History,
    /// The most validation events that are ranked.
    pub validation_queries: usize,
    /// The most test events that are ranked; `None` for all.
    pub test_queries: Option<usize>,
    /// Whether a query carries its event's own text. It is left out when off, so that other fingerprints stay as they are.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub query_text: bool,
    /// Whether a query tells its event's type.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub query_type: bool,
    /// Whether each event is also asked about from its destination, against all nodes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub both_ends: bool,
    /// Whether only the destinations that the source has not gone to compete. An event that repeats one is a miss.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub new_only: bool,
    /// Whether validation ranks against all destinations too, and both from a short list where there are thousands.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub short_list: bool,
}

/// How data is split into training, validation and test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SplitBy {
    /// Into three periods.
    Time,
    /// By the position in each source's sequence: its last event is tested, and the one before it validates.
    Position,
    /// By lot, over the edges of a static graph or its labelled nodes.
    Random,
    /// By degree: a static graph's heads train, and its tails are held out.
    Tail,
}

/// The nodes from which the hidden ones are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HiddenAmong {
    /// All nodes.
    All,
    /// The nodes with an event after the training period.
    Later,
}

/// How negatives are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampler {
    /// Destinations drawn uniformly.
    Random,
    /// Links that have occurred before.
    Historical,
    /// Links that have occurred before, but not until the test period.
    Inductive,
}

impl Sampler {
    /// Its name in a config.
    pub fn name(self) -> &'static str {
        ["random", "historical", "inductive"][self as usize]
    }
}

/// Which events are asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scored {
    /// All of them.
    All,
    /// The events between nodes that training saw.
    Known,
    /// The others.
    New,
    /// Each source's last of the period.
    Last,
}

/// Whether the events of the test period join the history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum History {
    /// Each joins once its time has passed.
    Streamed,
    /// None joins.
    Frozen,
    /// Each joins its own source's history alone, and the model is not told when the next comes.
    Own,
}

impl SplitBy {
    /// Whether it is for graphs without times.
    pub fn is_static(self) -> bool {
        matches!(self, SplitBy::Random | SplitBy::Tail)
    }
}

impl Protocol {
    /// Refuses values that are out of range or do not go together.
    pub fn check(&self) -> Result<()> {
        let ordered = 0.0 < self.training_end && self.training_end < self.validation_end && self.validation_end < 1.0;
        ensure_argument!(ordered, "the protocol needs 0 < training_end < validation_end < 1");
        ensure_argument!((0.0..=0.9).contains(&self.hidden_nodes), "protocol.hidden_nodes must lie between 0 and 0.9");
        ensure_argument!((0.0..=0.9).contains(&self.supervision), "protocol.supervision must lie between 0 and 0.9");
        ensure_argument!((1..=100_000).contains(&self.negatives), "protocol.negatives must lie between 1 and 100,000");
        ensure_argument!(
            self.validation_queries > 0 && self.test_queries != Some(0),
            "a protocol needs at least one query"
        );
        ensure_argument!(
            self.sampler != Sampler::Inductive || self.draws_pairs(),
            "inductive negatives are drawn one an event, by batch: use `protocol=dyglib` or dtgb"
        );
        ensure_argument!(
            self.sampler == Sampler::Random || self.draws_pairs() || self.negatives > 1,
            "historical negatives need protocol.negatives of at least 2, or `protocol=dyglib` or dtgb"
        );
        ensure_argument!(
            self.split != SplitBy::Position || self.history == History::Own,
            "a split by position keeps each source's last events from the others, so its `history` is own"
        );
        ensure_argument!(
            !self.both_ends || self.sampler == Sampler::Random && self.history != History::Own && !self.new_only,
            "protocol.both_ends takes random negatives or all, no protocol.new_only, and no `history=own`"
        );
        ensure_argument!(
            !self.query_text || !(self.query_type || self.both_ends || self.history == History::Own),
            "`query_text` does not go with the protocol {}, whose queries are not a source's drafts",
            self.name
        );
        Ok(())
    }

    /// Whether a model sees events that came after those it is asked about.
    pub fn reads_future(&self) -> bool {
        self.split == SplitBy::Position
    }

    /// The dataset as a model is trained and tested on it: itself, or else by position. Doing that twice changes nothing.
    pub fn restated<'a>(&self, dataset: &'a Dataset) -> Cow<'a, Dataset> {
        if self.split != SplitBy::Position {
            return Cow::Borrowed(dataset);
        }
        let (graph, keys) = (dataset.graph.by_position(), Default::default());
        Cow::Owned(Dataset { graph, keys, split: None, negatives: None, unscored: Vec::new(), ..dataset.clone() })
    }

    /// How the events of a dataset with this split become queries.
    pub fn asking(&self, dataset: &Dataset, split: Split) -> Asking {
        let cuts = if self.split == SplitBy::Position { Cuts::StepBefore } else { Cuts::Periods(split) };
        let cutoff = match self.history {
            History::Own => HistoryCutoff::Own { cuts, two_kinds: dataset.two_kinds },
            History::Streamed | History::Frozen => HistoryCutoff::Open,
        };
        Asking { query_type: self.query_type, both_ends: self.both_ends, new_only: self.new_only, cutoff }
    }

    /// Whether a negative is a whole pair, with a source of its own.
    pub fn draws_pairs(&self) -> bool {
        self.sampler != Sampler::Random && self.batch > 0 && self.negatives == 1
    }

    /// The periods of a dataset: its own, or else the protocol's quantiles. A static protocol gives an empty split.
    pub fn split(&self, dataset: &Dataset) -> Result<Split> {
        if self.split.is_static() {
            return Ok(Split::default());
        }
        let graph = &dataset.graph;
        cross_common::ensure_argument!(
            !dataset.is_static(),
            "{} needs more distinct times for a temporal model: choose a static one, such as `model=graphsage`",
            dataset.name
        );
        ensure_argument!(
            !self.query_type || graph.schema().type_count() > 0,
            "the protocol {} tells each query its event's type, and {} has none: import it with `type`",
            self.name,
            dataset.name
        );
        if self.split == SplitBy::Position {
            let whole = graph.through(Time::MAX);
            let has_three = |node| whole.history(node).iter().filter(|link| link.outgoing()).nth(2).is_some();
            ensure_argument!(
                (0..graph.nodes().len() as NodeId).any(has_three),
                "no source of {} has three events, to learn from, validate and test: choose another `protocol`",
                dataset.name
            );
            return Ok(Split { training_end: Time::from(-2), validation_end: Time::from(-1) });
        }
        let quantile = |share| graph.time_quantile(share).unwrap_or_default();
        let split = match dataset.split {
            Some(own) => own,
            None => Split { training_end: quantile(self.training_end), validation_end: quantile(self.validation_end) },
        };
        let sizes = [split.training(graph), split.validation(graph), split.test(graph)].map(|events| events.len());
        ensure!(
            !sizes.contains(&0),
            "{} splits into {} training, {} validation and {} test events, and each period needs some. Events at the same \
             time stay together, so it needs more distinct times, or other protocol.training_end and protocol.validation_end",
            dataset.name,
            sizes[0],
            sizes[1],
            sizes[2]
        );
        Ok(split)
    }

    /// Which nodes training must not see. Among all nodes that follows from a name alone, so it reads no event.
    pub fn hidden(&self, graph: &Graph, split: Split) -> Vec<bool> {
        let (nodes, mut hidden) = (0..graph.nodes().len() as NodeId, vec![false; graph.nodes().len()]);
        let lot = |node| Random::named(1, graph.nodes().name(node)).unit();
        let chosen: Vec<_> = match self.hidden_among {
            _ if self.hidden_nodes == 0.0 => Vec::new(),
            HiddenAmong::All => nodes.filter(|&node| lot(node) < self.hidden_nodes).collect(),
            HiddenAmong::Later => {
                let whole = graph.through(Time::MAX);
                let is_later = |&node: &NodeId| {
                    whole.history(node).last().is_some_and(|&link| whole.event(link).time > split.training_end)
                };
                let mut later: Vec<_> = nodes.filter(is_later).collect();
                later.sort_by_cached_key(|&node| lot(node).to_bits());
                later.into_iter().take((self.hidden_nodes * hidden.len() as f64) as usize).collect()
            }
        };
        chosen.into_iter().for_each(|node| hidden[node as usize] = true);
        hidden
    }

    /// A short hash that is equal for two results only if they were measured the same way.
    pub fn fingerprint(&self, split: Split, dataset: &Dataset) -> String {
        let given_negatives = self.given_negatives && dataset.negatives.is_some();
        let essence = Protocol { name: String::new(), validation_queries: 0, given_negatives, ..self.clone() };
        blake3::hash(serde_json::json!([essence, split, dataset.unscored]).to_string().as_bytes()).to_hex()[..8]
            .to_owned()
    }
}
