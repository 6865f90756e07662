//! The classes that training saw.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use cross_common::invalid_argument;
use cross_data::{Dataset, LabelOf};
use cross_graph::{Event, NO_LABEL};
use serde::{Deserialize, Serialize};

use crate::{metrics::likeliest, task::Task};

/// A column with more is no set of classes, and each would cost a score for every test event.
const MAX_CLASSES: usize = 10_000;

/// The classes that training saw, which are those that a classifier can predict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LabelSet {
    /// What the labels describe.
    pub of: LabelOf,
    /// Whether one node may have several.
    pub several: bool,
    /// The name of each class.
    pub names: Vec<String>,
    /// How often training saw each.
    pub counts: Vec<usize>,
}

impl LabelSet {
    /// The set of these classes, each given with its count. Too few or too many are refused.
    pub fn new(of: LabelOf, several: bool, counts: Vec<(String, usize)>) -> Result<LabelSet> {
        ensure!(
            (2..=MAX_CLASSES).contains(&counts.len()),
            "training would see {} classes, and needs 2 to {MAX_CLASSES}",
            counts.len()
        );
        let (names, counts) = counts.into_iter().unzip();
        Ok(LabelSet { of, several, names, counts })
    }

    /// The classes of the `training` events. The node task takes labels as the source's, unless the dataset has them as
    /// the destination's.
    pub fn among(task: Task, dataset: &Dataset, training: &[Event]) -> Result<LabelSet> {
        let labels = dataset.labels.as_ref().ok_or_else(|| match dataset.node_labels.of.is_empty() {
            true => {
                invalid_argument!(
                    "{} has no labels for `task={}`: import it with `label=COLUMN`",
                    dataset.name,
                    task.name()
                )
            }
            false => invalid_argument!(
                "the labels of {} are on its nodes: use `task=node` with a static model, such as gcn",
                dataset.name
            ),
        })?;
        let mut counts = BTreeMap::<_, usize>::new();
        training
            .iter()
            .filter(|event| event.label != NO_LABEL)
            .for_each(|event| *counts.entry(event.label).or_default() += 1);
        let of = match (task, labels.of) {
            (Task::Edge, _) => LabelOf::Edge,
            (_, LabelOf::Destination) => LabelOf::Destination,
            _ => LabelOf::Source,
        };
        LabelSet::new(
            of,
            false,
            counts.into_iter().map(|(label, count)| (labels.names[label as usize].clone(), count)).collect(),
        )
    }

    /// The class of each of the labels of the dataset's events. Those that training never saw follow the known ones.
    pub fn of_labels(&self, dataset: &Dataset) -> Vec<usize> {
        let (known, mut unknown): (BTreeMap<_, _>, _) = (self.names.iter().zip(0..).collect(), self.names.len()..);
        let names = dataset.labels.iter().flat_map(|labels| &labels.names);
        names.filter_map(|name| known.get(name).copied().or_else(|| unknown.next())).collect()
    }

    /// Scores that choose the commonest class alone, and rank the others by their counts.
    pub fn prior(&self) -> Vec<f32> {
        let max = self.counts.iter().copied().max().unwrap_or(0) as f32;
        self.counts.iter().map(|&count| count as f32 - max + 0.5).collect()
    }

    /// The class that training saw most often.
    pub fn commonest(&self) -> usize {
        likeliest(&self.prior())
    }

    /// The likeliest class, and if there may be several, each other that is likelier than not; with their probabilities.
    pub fn choose(&self, log_odds: &[f32]) -> Vec<(String, f32)> {
        let first = likeliest(log_odds);
        let others = (0..log_odds.len()).filter(|&class| self.several && class != first && log_odds[class] > 0.0);
        [first]
            .into_iter()
            .chain(others)
            .map(|class| (self.names[class].clone(), 1.0 / (1.0 + (-log_odds[class]).exp())))
            .collect()
    }
}
