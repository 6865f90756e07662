//! A run's classifier, and its test.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use cross_data::{Dataset, LabelOf};
use cross_graph::{Event, NO_LABEL};
use cross_models::{Classifier, Model, Part};
use cross_nn::{Matrix, Weights};
use cross_text::{Progress, wrong_call};
use serde::{Deserialize, Serialize};

use super::{ClassMetrics, Task};
use crate::{Request, Scorer, examiner::Examiner};

/// A column with more is no set of classes, and each would cost a score for every test event.
const MOST_CLASSES: usize = 10_000;

/// The classes that training saw.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Known {
    pub of: LabelOf,
    pub names: Vec<String>,
    /// Each one's training events.
    pub counts: Vec<usize>,
}

impl Known {
    /// Labels that are not said to be the destination's are taken as the source's by the node task.
    pub(crate) fn among(task: Task, dataset: &Dataset, training: &[Event]) -> Result<Known> {
        let labels = dataset.labels.as_ref().ok_or_else(|| {
            wrong_call!("{} has no labels for --task {}: import it with --label COLUMN", dataset.name, task.name())
        })?;
        let mut counts = BTreeMap::<_, usize>::new();
        training
            .iter()
            .filter(|event| event.label != NO_LABEL)
            .for_each(|event| *counts.entry(event.label).or_default() += 1);
        let classes = counts.len();
        ensure!(
            (2..=MOST_CLASSES).contains(&classes),
            "the training period has {classes} classes, and needs 2 to {MOST_CLASSES}"
        );
        let of = match (task, labels.of) {
            (Task::Edge, _) => LabelOf::Edge,
            (_, LabelOf::Destination) => LabelOf::Destination,
            _ => LabelOf::Source,
        };
        let (names, counts) =
            counts.into_iter().map(|(label, count)| (labels.names[label as usize].clone(), count)).unzip();
        Ok(Known { of, names, counts })
    }

    /// The class of each of the dataset's labels. Those that training never saw follow the known ones.
    pub(crate) fn of_labels(&self, dataset: &Dataset) -> Vec<usize> {
        let (known, mut unknown): (BTreeMap<_, _>, _) = (self.names.iter().zip(0..).collect(), self.names.len()..);
        let names = dataset.labels.iter().flat_map(|labels| &labels.names);
        names.filter_map(|name| known.get(name).copied().or_else(|| unknown.next())).collect()
    }
}

pub(crate) struct Classes {
    pub known: Known,
    pub part: Part,
    pub classifier: Classifier,
}

/// ln(p / (1 − p)) of each class, which keeps its order where p would round to 1.
pub(super) fn log_odds(logits: &[f32]) -> Vec<f32> {
    let top = super::class_metrics::likeliest(logits);
    let weights: Vec<f64> = logits.iter().map(|&logit| f64::from(logit - logits[top]).exp()).collect();
    let others: f64 = (0..logits.len()).filter(|&class| class != top).map(|class| weights[class]).sum();
    let rest = |class: usize| if class == top { others } else { 1.0 + others - weights[class] };
    (0..logits.len())
        .map(|class| logits[class] - logits[top] - rest(class).max(f64::MIN_POSITIVE).ln() as f32)
        .collect()
}

impl Classes {
    /// Adds the classifier's parameters to `weights`.
    pub fn new(known: &Known, model: &dyn Model, width: usize, weights: &Weights) -> Result<Classes> {
        let part = match known.of {
            LabelOf::Edge => Part::Pair,
            LabelOf::Source => Part::Source,
            LabelOf::Destination => Part::Destination,
        };
        let inputs = model.width_of(part).context("the model has no vectors to classify")?;
        Ok(Classes {
            known: known.clone(),
            part,
            classifier: Classifier::new(weights, part, inputs, width, known.names.len())?,
        })
    }

    pub fn logits(&self, model: &dyn Model, batch: &cross_models::Batch) -> cross_nn::Result<Matrix> {
        self.classifier.forward(&model.represent(batch, self.part)?)
    }

    /// The log-odds of each class, for each candidate of each request.
    pub fn scores(
        &self,
        scorer: &mut Scorer,
        requests: &[Request],
        stage: &str,
        progress: &dyn Progress,
    ) -> Result<Vec<Vec<f32>>> {
        let model = scorer.model;
        Ok(scorer
            .rows(requests, |batch| self.logits(model, batch), stage, progress)?
            .iter()
            .map(|logits| log_odds(logits))
            .collect())
    }

    /// With the metrics of always guessing the commonest class of training.
    pub fn test(&self, examiner: &Examiner, scorer: Scorer, progress: &dyn Progress) -> Result<[ClassMetrics; 2]> {
        let (events, class_of) = (examiner.dataset.graph.events(), self.known.of_labels(examiner.dataset));
        let asked = examiner.test_events(|event| event.label != NO_LABEL);
        ensure!(!asked.is_empty(), "no test event of {} has a label", examiner.dataset.name);
        let (requests, truths): (Vec<_>, Vec<_>) =
            asked.iter().map(|&at| (Request::of(&events[at]), class_of[events[at].label as usize])).unzip();
        let scores = self.scores(&mut scorer.within(examiner.horizon()), &requests, "Testing", progress)?;
        let commonest = vec![self.known.counts.iter().map(|&count| count as f32).collect(); truths.len()];
        Ok([scores, commonest].map(|scores| ClassMetrics::of(&truths, &scores)))
    }

    /// The likeliest class, and its probability.
    pub fn choose(&self, log_odds: &[f32]) -> (String, f32) {
        let class = super::class_metrics::likeliest(log_odds);
        (self.known.names[class].clone(), 1.0 / (1.0 + (-log_odds[class]).exp()))
    }
}
