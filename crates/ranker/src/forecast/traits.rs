//! Weights for words and categories, which correct the network's logit.
//!
//! There are far more traits than examples to spare, so each weight has a Gaussian belief that starts at 0, and one pass
//! over the examples updates it (after Graepel et al., 2010).

use cross_graph::NodeId;
use cross_nn::simd::sigmoid;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::snapshots::Snapshot;
use crate::Features;

/// A weight below this is dropped, which keeps a run small.
const NEGLIGIBLE: f32 = 2e-3;

/// One group's traits of some nodes, each as a key and a strength.
#[derive(Default)]
pub(super) struct TraitRows {
    entries: Vec<(u32, f32)>,
    /// Where each node's entries start, and then where the last end. It is empty if no node has any.
    starts: Vec<usize>,
}

impl TraitRows {
    pub fn new(features: Option<&dyn Features>, nodes: &[NodeId]) -> TraitRows {
        let (mut entries, mut starts) = (Vec::new(), vec![0]);
        for (features, &node) in features.into_iter().flat_map(|own| nodes.iter().map(move |node| (own, node))) {
            features.traits(node, &mut |key, strength, _| entries.push((key, strength)));
            starts.push(entries.len());
        }
        if entries.is_empty() { TraitRows::default() } else { TraitRows { entries, starts } }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    fn of(&self, node: usize) -> &[(u32, f32)] {
        if self.is_empty() { &[] } else { &self.entries[self.starts[node]..self.starts[node + 1]] }
    }
}

/// The weights of one group's traits.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<(u32, f32)>", into = "Vec<(u32, f32)>")]
pub(super) struct TraitWeights(FxHashMap<u32, f32>);

impl From<Vec<(u32, f32)>> for TraitWeights {
    fn from(weights: Vec<(u32, f32)>) -> TraitWeights {
        TraitWeights(weights.into_iter().collect())
    }
}

impl From<TraitWeights> for Vec<(u32, f32)> {
    fn from(weights: TraitWeights) -> Vec<(u32, f32)> {
        let mut sorted = Vec::from_iter(weights.0);
        sorted.sort_unstable_by_key(|&(key, _)| key);
        sorted
    }
}

impl TraitWeights {
    /// Learns what the traits of a group add to the `logits` of each snapshot, from a prior of this `variance`.
    pub fn learn(snapshots: &[&Snapshot], logits: &[Vec<f32>], group: usize, variance: f32) -> TraitWeights {
        let mut beliefs = FxHashMap::<u32, (f32, f32)>::default();
        for (snapshot, logits) in snapshots.iter().zip(logits) {
            let (rows, bias) = (&snapshot.described.traits[group], snapshot.bias() + level(snapshot, logits));
            for example in snapshot.listed() {
                let (mut logit, mut doubt) = (logits[example] + bias, 0.0);
                for &(key, strength) in rows.of(example) {
                    let (mean, variance) = beliefs.get(&key).copied().unwrap_or((0.0, variance));
                    logit += mean * strength;
                    doubt += variance * strength * strength;
                }
                let probability = sigmoid(logit);
                let curvature = probability * (1.0 - probability);
                let step = (f32::from(snapshot.is_active(example)) - probability) / (1.0 + curvature * doubt);
                for &(key, strength) in rows.of(example) {
                    let (mean, variance) = beliefs.entry(key).or_insert((0.0, variance));
                    *mean += *variance * strength * step;
                    *variance /= 1.0 + *variance * curvature * strength * strength;
                }
            }
        }
        let weights = beliefs.into_iter().map(|(key, (mean, _))| (key, mean));
        TraitWeights(weights.filter(|(_, mean)| mean.abs() > NEGLIGIBLE).collect())
    }

    /// What one trait adds to a logit.
    pub fn effect(&self, key: u32, strength: f32) -> f32 {
        self.0.get(&key).map_or(0.0, |weight| weight * strength)
    }

    /// Adds to each node's logit what its traits do.
    pub fn correct(&self, rows: &TraitRows, logits: &mut [f32]) {
        for (node, logit) in logits.iter_mut().enumerate().filter(|_| !self.0.is_empty()) {
            *logit += rows.of(node).iter().map(|&(key, strength)| self.effect(key, strength)).sum::<f32>();
        }
    }
}

/// The shift of all logits that suits a snapshot best. A busy season must not pass for the merit of a common word.
pub(super) fn level(snapshot: &Snapshot, logits: &[f32]) -> f32 {
    let bias = snapshot.bias();
    (0..3).fold(0.0, |level, _| {
        let (mut gradient, mut curvature) = (0.0, 1.0);
        for example in snapshot.listed() {
            let probability = sigmoid(logits[example] + bias + level);
            gradient += f32::from(snapshot.is_active(example)) - probability;
            curvature += probability * (1.0 - probability);
        }
        level + (gradient / curvature).clamp(-1.0, 1.0)
    })
}
