//! The objective of link prediction.

use anyhow::Result;
use cross_engine::{Config, Loss, PreparedGraph, Scorer, TrainSettings};
use cross_eval::{Asking, NegativeSampler, Target};
use cross_graph::{NO_TEXT, NodeId, Random, mix, twin};
use cross_models::{Facts, ModelConfig, Query};
use cross_nn::Gradients;
use cross_ranker::{Context, Rivals};

use super::{
    loss::link_loss,
    step::{Objective, Step},
    teacher::Teacher,
};

/// The share of its training queries that tell a model their types: so that it can be asked either way, and under a
/// protocol that always tells them.
const TYPES_TOLD: [f64; 2] = [0.35, 0.95];

/// The true destination against drawn ones.
pub(crate) struct LinkObjective<'a> {
    pub pool: &'a NegativePool,
    pub asking: Asking,
    pub teacher: Option<&'a Teacher>,
}

/// What training draws its negatives from.
pub(crate) struct NegativePool {
    sampler: NegativeSampler,
    /// What finds the nodes near a source, and what it reads, if negatives are drawn from those.
    near: Option<(Rivals, ModelConfig, Facts)>,
}

impl NegativePool {
    /// The pool of the graph's first `events`.
    pub fn new(
        prepared: &PreparedGraph,
        events: usize,
        asking: Asking,
        config: &Config,
        facts: &Facts,
    ) -> NegativePool {
        let graph = &prepared.graph;
        let sampler = match asking.both_ends {
            true => NegativeSampler::of_both_ends(graph, Some(events)),
            false => NegativeSampler::of(graph, events),
        };
        let near = (config.train.near_negatives && config.train.hard_negatives > 0.0).then(|| {
            let training = graph.through(graph.events()[events - 1].time);
            (Rivals::new(training, prepared, sampler.holds().to_vec()), config.model.clone(), facts.clone())
        });
        NegativePool { sampler, near }
    }

    fn rivals(&self, scorer: &Scorer, target: Target) -> Vec<(NodeId, f32)> {
        let Some((rivals, config, facts)) = &self.near else { return Vec::new() };
        let asked = scorer.query(&target.request(&scorer.prepared.graph, Vec::new()), Vec::new());
        let context = Context::new(config, facts, scorer.prepared.inputs());
        rivals.of(&cross_ranker::Query::asking(&asked), context)
    }
}

/// An event's true destination and its negatives, as they were drawn.
pub(super) struct Draws {
    /// The index of each among the query's candidates, with the logarithm of how much likelier it was drawn than by chance.
    draws: Vec<(usize, f32)>,
    loss: Loss,
}

impl Draws {
    /// Draws the negatives of the event at this index, and returns its query. Some of the candidates that the source has
    /// not met are asked about without their histories, true or not, so that having none is no reason by itself.
    pub fn of<'a>(
        pool: &NegativePool,
        asking: Asking,
        scorer: &Scorer<'a>,
        settings: &TrainSettings,
        seed: u64,
        index: usize,
    ) -> (Query<'a>, Draws) {
        let graph = &scorer.prepared.graph;
        let mut random = Random::new(mix(seed, index as u64));
        let query_type = match scorer.model.reads_type() {
            true => random.unit() < TYPES_TOLD[usize::from(asking.query_type)],
            false => asking.query_type,
        };
        let target = Asking { query_type, ..asking }.target(graph, index, asking.both_ends && random.below(2) == 1);
        let event = &target.event;
        let (count, hard, rivals) = (settings.negatives, settings.hard_negatives, pool.rivals(scorer, target));
        let mut drawn = pool.sampler.for_training(graph, target, count, hard, &rivals, &mut random);
        if settings.hidden_histories > 0.0 {
            let (past, salt) = (graph.before(event.time), random.bits());
            // A node that is drawn twice is hidden both times or not at all.
            let is_hidden = |node: NodeId| {
                Random::new(mix(salt, node.into())).unit() < settings.hidden_histories
                    && (past.node_input(node) != NO_TEXT || past.has_values(node))
                    && node != event.source
                    && past.between(event.source, node).is_empty()
            };
            drawn.iter_mut().filter(|drawn| is_hidden(drawn.node)).for_each(|drawn| drawn.node = twin(drawn.node));
        }
        let request = target.request(graph, drawn.iter().map(|drawn| drawn.node).collect());
        let query = scorer.query(&request, request.distinct());
        let draws = request.indices(&query.candidates).zip(drawn).map(|(row, drawn)| (row, drawn.bias)).collect();
        (query, Draws { draws, loss: settings.loss })
    }

    /// Returns the loss of the query's logits, and replaces them by `scale` times its gradient.
    pub fn loss(&self, logits: &mut [f32], scale: f32) -> f32 {
        let (loss, gradient) =
            link_loss(self.loss, &Vec::from_iter(self.draws.iter().map(|&(row, bias)| logits[row] - bias)));
        logits.fill(0.0);
        self.draws.iter().zip(gradient).for_each(|(&(row, _), grad)| logits[row] += scale * grad);
        loss
    }
}

impl Objective for LinkObjective<'_> {
    fn pairs(&self, settings: &TrainSettings) -> usize {
        1 + settings.negatives
    }

    fn learn(&self, step: &Step) -> Result<(f64, Gradients)> {
        let Step { scorer, settings, seed, .. } = *step;
        let (queries, draws): (Vec<_>, Vec<_>) =
            step.events.iter().map(|&index| Draws::of(self.pool, self.asking, scorer, settings, seed, index)).unzip();
        let output = scorer.model.score(&scorer.batch(step.pass(), &queries))?;
        let mut grads = output.to_vec()?;
        let (mut total, mut rest) = (0.0, &mut grads[..]);
        for (query, draws) in queries.iter().zip(&draws) {
            total +=
                f64::from(draws.loss(rest.split_off_mut(..query.candidates.len()).unwrap_or_default(), step.scale));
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
