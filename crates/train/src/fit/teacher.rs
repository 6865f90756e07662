//! LKD4DyTAG's teacher: what the frozen text encoder makes of the two ends of a training event.

use std::collections::BTreeMap;

use anyhow::Result;
use cross_common::Progress;
use cross_engine::{Config, Workspace};
use cross_eval::{Request, sample};
use cross_graph::{Graph, Random, TextId, TextInterner};
use cross_nn::{Gradients, simd::dot};
use cross_text::{Vectors, Window};

use super::step::Step;

pub(crate) struct Teacher {
    vectors: Vectors,
    /// The descriptions of both ends, for a sample of the training events.
    taught: BTreeMap<usize, [TextId; 2]>,
    weight: f32,
}

/// exp(−cos(student, teacher)), and its gradient in the student.
fn disagreement(student: &[f32], teacher: &[f32]) -> (f32, Vec<f32>) {
    let [own, other] = [student, teacher].map(|vector| dot(vector, vector).sqrt().max(1e-12));
    let cosine = dot(student, teacher) / (own * other);
    let loss = (-cosine).exp();
    (loss, student.iter().zip(teacher).map(|(s, t)| -loss * (t / other - cosine * s / own) / own).collect())
}

impl Teacher {
    /// Each description ends before its event, which is one of the first `events`.
    pub fn new(
        workspace: &Workspace,
        config: &Config,
        graph: &Graph,
        events: usize,
        progress: &dyn Progress,
    ) -> Result<Teacher> {
        let mut texts = TextInterner::default();
        let describe = |index: usize| {
            let event = &graph.events()[index];
            let portrait = |node| {
                texts.intern(&Window::TEACHER.portrait(&graph.before(event.time), node, config.encoder.max_tokens))
            };
            (index, [event.source, event.destination].map(portrait))
        };
        let taught =
            sample(0..events, config.model.taught_events, &mut Random::new(0)).into_iter().map(describe).collect();
        let vectors = workspace.vectors_under(&texts.finish(), config, progress)?;
        Ok(Teacher { vectors, taught, weight: config.model.distillation as f32 })
    }

    pub fn learn(&self, step: &Step) -> Result<(f64, Gradients)> {
        let taught: Vec<_> = step.events.iter().filter_map(|event| self.taught.get_key_value(event)).collect();
        if taught.is_empty() {
            return Ok(Default::default());
        }
        let (scorer, events) = (step.scorer, step.scorer.prepared.graph.events());
        let queries: Vec<_> = taught
            .iter()
            .map(|&(&event, _)| scorer.query(&Request::of(&events[event]), vec![events[event].destination]))
            .collect();
        let output = scorer.model.project(&scorer.batch(step.pass(), &queries))?;
        let (mut total, mut grads) = (0.0, Vec::new());
        for (student, (_, ends)) in output.to_vec()?.chunks(output.cols()).zip(taught) {
            let [source, destination] =
                ends.map(|text| self.vectors.row(text).iter().map(|&x| f32::from(x) / Vectors::SCALE));
            let (loss, gradient) =
                disagreement(student, &source.zip(destination).map(|(a, b)| a * b).collect::<Vec<_>>());
            grads.extend(gradient.iter().map(|grad| step.scale * self.weight * grad));
            total += f64::from(self.weight * loss);
        }
        Ok((total, output.backward(&grads)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_loss_lies_between_1_over_e_and_e_and_has_its_gradient() {
        let loss = |student: [f32; 2]| disagreement(&student, &[3.0, 4.0]).0;
        assert!((loss([0.6, 0.8]) - (-1f32).exp()).abs() < 1e-6 && (loss([-6.0, -8.0]) - 1f32.exp()).abs() < 1e-6);
        assert!(
            ((loss([1.01, -2.0]) - loss([0.99, -2.0])) / 0.02 - disagreement(&[1.0, -2.0], &[3.0, 4.0]).1[0]).abs()
                < 1e-3
        );
    }
}
