//! The objective of link prediction.

use anyhow::Result;
use cross_engine::TrainSettings;
use cross_eval::{NegativeSampler, Request};
use cross_graph::{Random, mix};
use cross_nn::Gradients;

use super::{
    loss::link_loss,
    step::{Objective, Step},
    teacher::Teacher,
};

/// The true destination against drawn ones.
pub(crate) struct LinkObjective<'a> {
    pub pool: NegativeSampler,
    pub teacher: Option<&'a Teacher>,
}

impl Objective for LinkObjective<'_> {
    fn pairs(&self, settings: &TrainSettings) -> usize {
        1 + settings.negatives
    }

    fn learn(&self, step: &Step) -> Result<(f64, Gradients)> {
        let (Step { scorer, settings, .. }, graph) = (step, &step.scorer.prepared.graph);
        let (mut queries, mut runner) = (Vec::new(), Vec::new());
        for &index in step.events {
            let (event, mut random) = (&graph.events()[index], Random::new(mix(step.seed, index as u64)));
            let drawn = self.pool.for_training(graph, event, settings.negatives, settings.hard_negatives, &mut random);
            let request = Request { candidates: drawn.iter().map(|drawn| drawn.node).collect(), ..Request::of(event) };
            queries.push(scorer.query(&request, request.distinct()));
            runner.push((request, drawn));
        }
        let output = scorer.model.score(&scorer.batch(step.pass(), &queries))?;
        let logits = output.to_vec()?;
        let (mut total, mut grads, mut start) = (0.0, vec![0.0; logits.len()], 0);
        for (query, (request, drawn)) in queries.iter().zip(&runner) {
            let rows: Vec<usize> = request.indices(&query.candidates).map(|index| start + index).collect();
            let unbiased: Vec<f32> = rows.iter().zip(drawn).map(|(&row, drawn)| logits[row] - drawn.bias).collect();
            let (loss, gradient) = link_loss(settings.loss, &unbiased);
            rows.iter().zip(gradient).for_each(|(&row, grad)| grads[row] += step.scale * grad);
            (total, start) = (total + f64::from(loss), start + query.candidates.len());
        }
        let mut gradients = output.backward(&grads)?;
        if let Some(teacher) = self.teacher {
            let (loss, more) = teacher.learn(step)?;
            gradients.add(more);
            total += loss;
        }
        Ok((total, gradients))
    }
}
