//! A run's classifier, and its test.

use anyhow::{Context, Result, ensure};
use cross_common::Progress;
use cross_data::LabelOf;
use cross_graph::NO_LABEL;
use cross_models::{Classifier, Model, Part};
use cross_nn::{Matrix, Weights};

use super::{ClassMetrics, Known};
use crate::{ByDegree, Request, Scorer, examiner::Examiner, metrics::has_tail};

pub(crate) struct Classes {
    pub known: Known,
    pub part: Part,
    pub classifier: Classifier,
}

/// ln(p / (1 − p)) of each class, which keeps its order where p would round to 1.
pub(crate) fn log_odds(logits: &[f32]) -> Vec<f32> {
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
    pub fn test(
        &self,
        examiner: &Examiner,
        scorer: Scorer,
        progress: &dyn Progress,
    ) -> Result<[ByDegree<ClassMetrics>; 2]> {
        let (events, class_of) = (examiner.dataset.graph.events(), self.known.of_labels(examiner.dataset));
        let asked = examiner.test_events(|event| event.label != NO_LABEL);
        ensure!(!asked.is_empty(), "no test event of {} has a label", examiner.dataset.name);
        let (requests, truths): (Vec<_>, Vec<_>) =
            asked.iter().map(|&at| (Request::of(&events[at]), class_of[events[at].label as usize])).unzip();
        let scores = self.scores(&mut scorer.within(examiner.horizon()), &requests, "Testing", progress)?;
        let is_tail = |&at: &usize| {
            let ends = [(Part::Destination, events[at].source), (Part::Source, events[at].destination)];
            has_tail(
                &examiner.dataset.graph,
                events[at].time,
                ends.iter().filter(|end| end.0 != self.part).map(|end| end.1),
            )
        };
        let tails: Vec<_> = asked.iter().map(is_tail).collect();
        Ok([scores, vec![self.known.prior(); truths.len()]].map(|scores| {
            ByDegree::of(&tails, |places| {
                let (truths, scores): (Vec<_>, Vec<_>) =
                    places.iter().map(|&place| (truths[place], scores[place].clone())).unzip();
                ClassMetrics::of(&truths, &scores, self.known.commonest())
            })
        }))
    }
}
