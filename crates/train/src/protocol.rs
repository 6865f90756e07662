//! How a result is measured: the split, the hidden nodes and the negatives.

use std::ops::Range;

use anyhow::{Result, ensure};
use cross_data::Dataset;
use cross_graph::{Event, Graph, NodeId, Random, Time};
use cross_text::ensure_call;
use serde::{Deserialize, Serialize};

/// The `[protocol]` section of a configuration; `configs/protocols/default.toml` explains the keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Protocol {
    pub name: String,
    pub training_end: f64,
    pub validation_end: f64,
    pub hidden_nodes: f64,
    pub negatives: usize,
    pub all_destinations: bool,
    pub validation_queries: usize,
    pub test_queries: Option<usize>,
}

/// The last times of the training and validation periods. The test period is all that follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Periods {
    pub training_end: Time,
    pub validation_end: Time,
}

impl Protocol {
    pub(crate) fn check(&self) -> Result<()> {
        let ordered = 0.0 < self.training_end && self.training_end < self.validation_end && self.validation_end < 1.0;
        ensure_call!(ordered, "the protocol needs 0 < training_end < validation_end < 1");
        ensure_call!((0.0..=0.9).contains(&self.hidden_nodes), "protocol.hidden_nodes must lie between 0 and 0.9");
        ensure_call!((1..=100_000).contains(&self.negatives), "protocol.negatives must lie between 1 and 100,000");
        ensure_call!(
            self.validation_queries > 0 && self.test_queries != Some(0),
            "a protocol needs at least one query"
        );
        Ok(())
    }

    pub fn periods(&self, dataset: &Dataset) -> Result<Periods> {
        let graph = &dataset.graph;
        let quantile = |share| graph.time_quantile(share).unwrap_or_default();
        let periods = match dataset.split {
            Some(own) => Periods { training_end: own.training_end, validation_end: own.validation_end },
            None => {
                Periods { training_end: quantile(self.training_end), validation_end: quantile(self.validation_end) }
            }
        };
        let sizes =
            [periods.training(graph), periods.validation(graph), periods.test(graph)].map(|events| events.len());
        ensure!(
            !sizes.contains(&0),
            "{} splits into {} training, {} validation and {} test events, and each period needs some. Events at the same \
             time stay together, so it needs more distinct times, or other protocol.training_end and protocol.validation_end",
            dataset.name,
            sizes[0],
            sizes[1],
            sizes[2]
        );
        Ok(periods)
    }

    /// Which nodes training must not see. That follows from a node's name alone, so it reads no event.
    pub(crate) fn hidden(&self, graph: &Graph) -> Vec<bool> {
        let is_hidden =
            |node| self.hidden_nodes > 0.0 && Random::named(1, graph.nodes().name(node)).unit() < self.hidden_nodes;
        (0..graph.nodes().len() as NodeId).map(is_hidden).collect()
    }

    /// Equal for two results only if they were measured the same way.
    pub fn fingerprint(&self, periods: Periods) -> String {
        let described =
            serde_json::json!([self.hidden_nodes, self.negatives, self.all_destinations, self.test_queries, periods]);
        blake3::hash(described.to_string().as_bytes()).to_hex()[..8].to_owned()
    }
}

impl Periods {
    pub fn training(&self, graph: &Graph) -> Range<usize> {
        0..graph.count_through(self.training_end)
    }

    pub fn validation(&self, graph: &Graph) -> Range<usize> {
        graph.count_through(self.training_end)..graph.count_through(self.validation_end)
    }

    pub fn test(&self, graph: &Graph) -> Range<usize> {
        graph.count_through(self.validation_end)..graph.events().len()
    }
}

/// At most `most` of the events, in order: one drawn from each of `most` equal stretches.
pub(crate) fn sample(events: Range<usize>, most: usize, random: &mut Random) -> Vec<usize> {
    let count = most.min(events.len());
    let edge = |part: usize| events.start + part * events.len() / count;
    (0..count).map(|part| edge(part) + random.below(edge(part + 1) - edge(part))).collect()
}

/// A generator that depends on the event, and not on its place in the data, the model or the seed.
pub(crate) fn random_for(graph: &Graph, event: &Event) -> Random {
    let source = Random::named(event.time.seed(), graph.nodes().name(event.source)).bits();
    Random::named(source, graph.nodes().name(event.destination))
}
