//! Fits the head that reads a query's own text and its chosen destinations.

use std::ops::Range;

use anyhow::Result;
use cross_common::Progress;
use cross_data::Dataset;
use cross_engine::{
    Draft, DraftHead, DraftQuery, Example, ExampleSampler, Levelled, Message, MessageIndex, NO_NODE, PreparedGraph,
    Rows, Run, rivals, score_levelled,
};
use cross_graph::{NodeId, Random, mix};
use cross_nn::{Adam, Device, Pass, simd::sigmoid};
use rayon::prelude::*;

/// The latest messages that are learned from.
const MESSAGES: usize = 4_000;
const MESSAGES_AT_ONCE: usize = 64;
/// One message in this many is kept out of the fitting, to choose the epoch on.
const HELD_OUT: usize = 8;
/// The nodes that a draft points to most, which every list has.
const SUGGESTED: usize = 24;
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
const LEARNING_RATE: f32 = 0.004;
const WEIGHT_DECAY: f32 = 3e-4;
/// The weight of the binary loss, which makes the logits log-odds, beside that of the ranking loss.
const BINARY: f32 = 0.5;

/// One way of asking about one message.
struct List {
    /// The true destinations come first.
    rows: Rows,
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
    let Some(last) = messages.last() else { return Ok(head) };
    let asker = Asker {
        run,
        prepared,
        index: MessageIndex::new(graph),
        sampler: ExampleSampler::new(dataset, graph, last.time),
    };

    progress.start("Reading messages", messages.len() as u64);
    let mut scorer = run.scorer(prepared)?;
    let mut lists = Vec::new();
    for messages in messages.chunks(MESSAGES_AT_ONCE) {
        let (questions, examples): (Vec<_>, Vec<_>) = messages.par_iter().map(|message| asker.ask(message)).unzip();
        let requests = Vec::from_iter(examples.iter().map(|example| example.request.clone()));
        let scores = score_levelled(&mut scorer, &requests)?;
        lists.par_extend(questions.into_par_iter().zip(&examples).zip(&scores).map(
            |((questions, example), scores)| {
                Vec::from_iter(questions.iter().map(|(query, chosen)| List::new(query, *chosen, example, scores)))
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
    fit(&head, fitted, &held_out, run.config.train.seed, progress)?;
    Ok(head)
}

struct Asker<'a> {
    run: &'a Run,
    prepared: &'a PreparedGraph,
    index: MessageIndex,
    sampler: ExampleSampler<'a>,
}

impl Asker<'_> {
    /// The ways in which a message is asked about, each with how many of its first true destinations are chosen already,
    /// and the candidates that they share.
    fn ask(&self, message: &Message) -> (Vec<(DraftQuery<'_>, usize)>, Example) {
        let graph = &self.prepared.graph;
        let past = graph.before(message.time);
        let text = graph.texts().get(message.text);
        let mut random = Random::named(mix(self.run.config.train.seed, message.time.seed()), text);
        let mut message = message.clone();
        random.shuffle(&mut message.destinations);
        // The sampler keeps them all, in this order, unless there are very many.
        let destinations = self.sampler.example(&message, []);
        let destinations = &destinations.request.candidates[..destinations.positives];
        // Whether a number of chosen ones is asked about must not depend on how many there are in all, or the head would
        // misjudge how many are still to come.
        let mut ways = Vec::new();
        for chosen in 0..destinations.len().min(MOST_CHOSEN + 1) {
            if chosen > 1 && random.unit() >= WITH_SEVERAL {
                continue;
            }
            ways.push((message.source, text, chosen));
            if random.unit() < WITHOUT_SOURCE / (1 + chosen) as f64 {
                ways.push((NO_NODE, text, chosen));
            }
            if chosen > 0 && random.unit() < WITHOUT_TEXT {
                ways.push((if random.below(4) == 0 { NO_NODE } else { message.source }, "", chosen));
            }
        }
        let query = |(source, text, chosen): (NodeId, &str, usize)| {
            let draft = Draft { text: text.to_owned(), with: destinations[..chosen].to_vec() };
            let mut query = DraftQuery::new(&self.index, past, &self.run.metadata.facts, source, &draft);
            query.was_trained_on = message.time <= self.run.manifest.split.training_end;
            (query, chosen)
        };
        let queries: Vec<_> = ways.into_iter().map(query).collect();
        let suggested = queries.iter().flat_map(|(query, _)| query.suggestions(SUGGESTED, |_| true));
        let example = self.sampler.example(&message, rivals(past, message.source).into_iter().chain(suggested));
        (queries, example)
    }
}

impl List {
    fn new(query: &DraftQuery, chosen: usize, example: &Example, model: &Levelled) -> List {
        let model = Levelled { scores: model.scores[chosen..].to_vec(), level: model.level };
        List {
            rows: query.rows(&example.request.candidates[chosen..], &model),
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

/// Trains the head, and leaves it at the epoch with the lowest loss on the held-out lists.
fn fit(head: &DraftHead, mut lists: Vec<&List>, held_out: &[&List], seed: u64, progress: &dyn Progress) -> Result<()> {
    let steps = lists.len().div_ceil(LISTS_PER_STEP).max(1);
    let epochs = EPOCHS.max(LEAST_STEPS.div_ceil(steps)).min(4 * EPOCHS);
    let mut adam = Adam::new(&head.weights, 0.99)?.with_decay(WEIGHT_DECAY);
    let mut random = Random::new(seed);
    let mut best = (f32::INFINITY, head.weights.snapshot()?);
    progress.start("Fitting the query text", epochs as u64);
    for epoch in 0..epochs {
        random.shuffle(&mut lists);
        for step in lists.chunks(LISTS_PER_STEP) {
            let features = step.iter().flat_map(|list| &list.rows.features).copied().collect();
            let output = head.forward(&Pass::training(&Device::Cpu, 0.0, 0), features)?;
            let mut grads = output.to_vec()?;
            let mut rest = &mut grads[..];
            for list in step {
                list.loss(rest.split_off_mut(..list.weights.len()).unwrap_or_default());
            }
            grads.iter_mut().for_each(|grad| *grad /= LISTS_PER_STEP as f32);
            adam.step(&output.backward(&grads)?, LEARNING_RATE * (1.0 - epoch as f32 / epochs as f32))?;
        }
        adam.swap_average()?;
        let loss = |list: &&List| {
            let corrections = head.forward(&Pass::inference(&Device::Cpu), list.rows.features.clone())?;
            anyhow::Ok(list.loss(&mut corrections.to_vec()?))
        };
        let loss: f32 = held_out.par_iter().map(loss).collect::<Result<Vec<_>>>()?.iter().sum();
        if loss <= best.0 {
            best = (loss, head.weights.snapshot()?);
        }
        adam.swap_average()?;
        progress.advance(1);
    }
    Ok(head.weights.restore(&best.1)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let mut random = Random::new(0);
        let offsets: Vec<f32> = (0..7).map(|_| random.normal() - 2.0).collect();
        let weights = vec![1.5, 1.5, 1.0, 1.0, 9.0, 4.0, 20.0];
        let list = List { rows: Rows { features: Vec::new(), offsets }, positives: 2, weights };
        let mut grads = [0.0; 7];
        list.loss(&mut grads);
        for (index, grad) in grads.into_iter().enumerate() {
            let loss = |step: f32| list.loss(&mut std::array::from_fn::<_, 7, _>(|at| step * f32::from(at == index)));
            assert!(((loss(0.02) - loss(-0.02)) / 0.04 - grad).abs() < 2e-3, "{index}");
        }
    }
}
