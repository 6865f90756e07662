//! What a step of training asks of a model.

use anyhow::Result;
use cross_graph::{Random, mix};
use cross_nn::{Gradients, Pass};

use crate::{Request, Scorer, TrainSettings, negatives::Pool, teacher::Teacher};

/// A few events that are learned from in one pass.
pub(crate) struct Step<'a> {
    pub scorer: &'a Scorer<'a>,
    pub settings: &'a TrainSettings,
    pub events: &'a [usize],
    pub seed: u64,
    /// What each event's gradient is multiplied by.
    pub scale: f32,
}

impl Step<'_> {
    pub fn pass(&self) -> Pass {
        Pass::training(self.scorer.device, self.settings.dropout as f32, mix(self.seed, !(self.events[0] as u64)))
    }
}

pub(crate) trait Objective: Sync {
    /// The pairs that one event comes to.
    fn pairs(&self, settings: &TrainSettings) -> usize;

    /// The events' summed loss, and its gradients.
    fn learn(&self, step: &Step) -> Result<(f64, Gradients)>;
}

/// The true destination against drawn ones.
pub(crate) struct Linking<'a> {
    pub pool: Pool,
    pub teacher: Option<&'a Teacher>,
}

impl Objective for Linking<'_> {
    fn pairs(&self, settings: &TrainSettings) -> usize {
        1 + settings.negatives
    }

    fn learn(&self, step: &Step) -> Result<(f64, Gradients)> {
        let (Step { scorer, settings, .. }, graph) = (step, &step.scorer.scene.graph);
        let (mut queries, mut lessons) = (Vec::new(), Vec::new());
        for &place in step.events {
            let (event, mut random) = (&graph.events()[place], Random::new(mix(step.seed, place as u64)));
            let drawn = self.pool.for_training(graph, event, settings.negatives, settings.hard_negatives, &mut random);
            let request = Request { candidates: drawn.iter().map(|drawn| drawn.node).collect(), ..Request::of(event) };
            queries.push(scorer.query(&request, request.distinct()));
            lessons.push((request, drawn));
        }
        let output = scorer.model.score(&scorer.batch(step.pass(), &queries))?;
        let logits = output.to_vec()?;
        let (mut total, mut slopes, mut start) = (0.0, vec![0.0; logits.len()], 0);
        for (query, (request, drawn)) in queries.iter().zip(&lessons) {
            let rows: Vec<usize> = request.places(&query.candidates).map(|place| start + place).collect();
            let unbiased: Vec<f32> = rows.iter().zip(drawn).map(|(&row, drawn)| logits[row] - drawn.bias).collect();
            let (loss, gradient) = settings.loss.of(&unbiased);
            rows.iter().zip(gradient).for_each(|(&row, slope)| slopes[row] += step.scale * slope);
            (total, start) = (total + f64::from(loss), start + query.candidates.len());
        }
        let mut gradients = output.backward(&slopes)?;
        if let Some(teacher) = self.teacher {
            let (loss, more) = teacher.learn(step)?;
            gradients.add(more);
            total += loss;
        }
        Ok((total, gradients))
    }
}
