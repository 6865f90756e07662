//! Fits the head that reads a query's own text and its chosen destinations.

use std::ops::Range;

use anyhow::Result;
use cross_common::Progress;
use cross_data::Dataset;
use cross_engine::{PreparedGraph, Run, TrainSettings};
use cross_graph::{Graph, Random, mix};
use cross_nn::{Device, simd::sigmoid};
use cross_ranker::{
    Context, DraftHead, Example, ExampleSampler, HeadRows, Message, MessageIndex, Normalised, PreparedQuery, Query,
    link_scores, reference_set,
};
use rayon::prelude::*;

use super::lists::{List, ListTraining};

/// The latest messages that are learned from.
const MESSAGES: usize = 4_000;
const MESSAGES_AT_ONCE: usize = 64;
/// One message in this many is kept out of the fitting, to choose the epoch on.
const HELD_OUT: usize = 8;
/// Every list has this many of the nodes that each of the draft's groups points to most.
const SUGGESTED: usize = 12;
/// The share of the messages that are also asked without their source, and without their text.
const WITHOUT_SOURCE: f64 = 0.4;
const WITHOUT_TEXT: f64 = 0.3;
/// The share that are asked with each number of chosen destinations above one, and the highest such number.
const WITH_SEVERAL: f64 = 0.3;
const MOST_CHOSEN: usize = 10;
const EPOCHS: usize = 10;
const LISTS_PER_STEP: usize = 16;
/// Little data gets more epochs, up to this many steps in all.
const LEAST_STEPS: usize = 600;
const LEARNING_RATE: f64 = 0.004;
const WEIGHT_DECAY: f64 = 3e-4;
const AVERAGING: f64 = 0.99;
/// The weight of the binary loss, which makes the logits log-odds, beside that of the ranking loss.
const BINARY: f32 = 0.5;

/// One way of asking about one message.
struct DraftList {
    /// The true destinations come first.
    rows: HeadRows,
    positives: usize,
    weights: Vec<f32>,
}

/// Fits a head on the latest messages of `events`. If they are few, earlier ones are added. The model has been trained on
/// those and scores them too well, which a feature tells the head. It reads no event after `events`.
pub(crate) fn fit_draft_head(
    run: &Run,
    dataset: &Dataset,
    prepared: &PreparedGraph,
    events: Range<usize>,
    progress: &dyn Progress,
) -> Result<DraftHead> {
    let graph = &prepared.graph;
    let head = DraftHead::new(run.config.train.seed)?;
    // The first events have too little past to be like later ones, and nodes that training may not see are in them all.
    let first = if run.config.protocol.hidden_nodes > 0.0 { events.start } else { events.start.min(events.end / 4) };
    let first = first.max(events.end.saturating_sub(50 * MESSAGES));
    let mut messages = Vec::from_iter(Message::group(&graph.events()[first..events.end]));
    messages.drain(..messages.len().saturating_sub(MESSAGES));
    let mut random = Random::new(run.config.train.seed);
    messages.iter_mut().for_each(|message| random.shuffle(&mut message.destinations));
    let Some(last) = messages.last() else { return Ok(head) };
    let index = MessageIndex::new(graph, head.segmenter);
    let context = Context { messages: Some(&index), ..run.context(prepared) };
    let sampler = ExampleSampler::new(dataset, graph, last.time);
    let ask = |message: &Message| {
        let drafts = ways_to_ask(message, graph, &sampler, run.config.train.seed).into_iter();
        let drafts = Vec::from_iter(drafts.map(|query| head.scorer.prepare(query, context)));
        let query = Query::of(message.source, graph.before(message.time));
        let suggested = drafts.iter().flat_map(|draft| draft.suggestions(SUGGESTED, |_| true));
        let example = sampler.example(message, reference_set(&query).into_iter().chain(suggested));
        (drafts, (query, example))
    };

    progress.start("Reading messages", messages.len() as u64);
    let mut scorer = run.scorer(prepared)?;
    let mut lists = Vec::new();
    for messages in messages.chunks(MESSAGES_AT_ONCE) {
        let (drafts, examples): (Vec<_>, Vec<_>) = messages.par_iter().map(ask).unzip();
        let asked = Vec::from_iter(examples.iter().map(|(query, example)| (query, &example.candidates[..])));
        let scores = link_scores(&mut scorer, &asked, |_| true)?;
        lists.par_extend(drafts.into_par_iter().zip(&examples).zip(&scores).map(
            |((drafts, (query, example)), scores)| {
                let was_trained_on = query.past.now() <= run.manifest.split.training_end;
                Vec::from_iter(drafts.into_iter().map(|draft| DraftList::new(draft, example, scores, was_trained_on)))
            },
        ));
        progress.advance(messages.len() as u64);
    }

    // Neighbouring messages are often of one thread, so they are held out together.
    let start = graph.events().get(events.start).map_or(last.time, |event| event.time);
    let (mut fitted, mut held_out) = (Vec::new(), Vec::new());
    for (index, (message, lists)) in messages.iter().zip(&lists).enumerate() {
        let is_held_out = message.time >= start && (index / HELD_OUT).is_multiple_of(HELD_OUT);
        if is_held_out { held_out.extend(lists) } else { fitted.extend(lists) }
    }
    let passes = EPOCHS.max(LEAST_STEPS.div_ceil(fitted.len().div_ceil(LISTS_PER_STEP).max(1))).min(4 * EPOCHS);
    let settings = &TrainSettings {
        batch: LISTS_PER_STEP,
        learning_rate: LEARNING_RATE,
        weight_decay: WEIGHT_DECAY,
        averaging: AVERAGING,
        ..run.config.train.clone()
    };
    progress.start("Fitting the query text", 0);
    let network = &head.scorer.network;
    ListTraining { network, device: &Device::Cpu, settings, passes, lists: fitted, held_out }.fit(&head.scorer)?;
    Ok(head)
}

/// The queries that a message is asked as. Each hides some of its source, its text and its destinations, at random.
fn ways_to_ask<'a>(message: &Message, graph: &'a Graph, sampler: &ExampleSampler, seed: u64) -> Vec<Query<'a>> {
    let (past, text) = (graph.before(message.time), graph.texts().get(message.text));
    let mut random = Random::named(mix(seed, message.time.seed()), text);
    // The sampler keeps them all, in this order, unless there are very many.
    let Example { candidates, positives, .. } = sampler.example(message, []);
    // Whether a number of chosen ones is asked about must not depend on how many there are in all, or the head would
    // misjudge how many are still to come.
    let mut ways = Vec::new();
    for chosen in 0..positives.min(MOST_CHOSEN + 1) {
        if chosen > 1 && random.unit() >= WITH_SEVERAL {
            continue;
        }
        let whole =
            Query { text: Some(text), chosen: candidates[..chosen].to_vec(), ..Query::of(message.source, past) };
        if random.unit() < WITHOUT_SOURCE / (1 + chosen) as f64 {
            ways.push(Query { source: None, ..whole.clone() });
        }
        if chosen > 0 && random.unit() < WITHOUT_TEXT {
            ways.push(Query { source: whole.source.filter(|_| random.below(4) > 0), text: None, ..whole.clone() });
        }
        ways.push(whole);
    }
    ways
}

impl List for DraftList {
    fn draw(&self, _: &mut Random) -> (&[f32], Vec<f32>, impl Fn(&mut [f32]) -> f32) {
        (&self.rows.shared, self.rows.rows.clone(), |corrections| self.loss(corrections))
    }
}

impl DraftList {
    fn new(mut draft: PreparedQuery, example: &Example, model: &Normalised, was_trained_on: bool) -> DraftList {
        let (chosen, all) = (draft.query.chosen.len(), example.candidates.len());
        DraftList {
            rows: HeadRows::new(&mut draft, &example.candidates[chosen..], &model.part(chosen..all), was_trained_on),
            positives: example.positives - chosen,
            weights: example.weights[chosen..].to_vec(),
        }
    }

    /// The loss, given the head's corrections, which are replaced by its gradient. Each true destination competes with
    /// all the wrong ones in a softmax, and each candidate is also classified on its own.
    fn loss(&self, corrections: &mut [f32]) -> f32 {
        let logits: Vec<f32> = corrections.iter().zip(&self.rows.offsets).map(|(own, offset)| own + offset).collect();
        let softplus = |logit: f32| logit.max(0.0) + (-logit.abs()).exp().ln_1p();
        let (right, wrong) = logits.split_at(self.positives);
        let top = wrong.iter().copied().fold(-30.0, f32::max);
        let masses: Vec<f32> = wrong
            .iter()
            .zip(&self.weights[self.positives..])
            .map(|(logit, weight)| weight * (logit - top).exp())
            .collect();
        let total = masses.iter().sum::<f32>() + 1e-9;
        let level = top + total.ln();

        let mut loss = 0.0;
        let mut missed = 0.0;
        for (index, &logit) in right.iter().enumerate() {
            let binary = BINARY * self.weights[index];
            loss += softplus(level - logit) + binary * softplus(-logit);
            missed += sigmoid(level - logit);
            corrections[index] = -sigmoid(level - logit) - binary * sigmoid(-logit);
        }
        for (index, mass) in (self.positives..).zip(masses) {
            let binary = BINARY * self.weights[index];
            loss += binary * softplus(logits[index]);
            corrections[index] = missed * mass / total + binary * sigmoid(logits[index]);
        }
        loss
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let mut random = Random::new(0);
        let offsets: Vec<f32> = (0..7).map(|_| random.normal() - 2.0).collect();
        let weights = vec![1.5, 1.5, 1.0, 1.0, 9.0, 4.0, 20.0];
        let list =
            DraftList { rows: HeadRows { shared: Vec::new(), rows: Vec::new(), offsets }, positives: 2, weights };
        let mut grads = [0.0; 7];
        list.loss(&mut grads);
        for (index, grad) in grads.into_iter().enumerate() {
            let loss = |step: f32| list.loss(&mut std::array::from_fn::<_, 7, _>(|at| step * f32::from(at == index)));
            assert!(((loss(0.02) - loss(-0.02)) / 0.04 - grad).abs() < 2e-3, "{index}");
        }
    }
}
