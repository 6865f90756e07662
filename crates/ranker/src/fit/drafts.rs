//! Fits the head that reads a query's chosen destinations, and perhaps its text.

use anyhow::Result;
use cross_eval::{LinkScorer, sample};
use cross_graph::{Graph, NO_TEXT, Random, mix};
use rayon::prelude::*;

use super::{Fitting, Schedule, odds::OddsList};
use crate::{
    Context, DraftHead, Example, ExampleSampler, HeadRows, Message, MessageIndex, Normalised, PreparedQuery, Query,
    link_scores, reference_set,
};

/// The latest messages that are learned from: with their texts, and as baskets or sessions alone.
const MESSAGES: usize = 4_000;
const SESSIONS: usize = 400;
const MESSAGES_AT_ONCE: usize = 64;
/// If at least this share of the events are in messages to several, those are the baskets. Otherwise sessions are learned.
const IN_BASKETS: f64 = 0.3;
/// A session is this many of a source's destinations in a row, among at most so many events.
const SESSION_LENGTH: usize = 5;
const SESSION_EVENTS: usize = 64;
/// The ways in which one basket or session is asked.
const WAYS: usize = 3;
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
/// Little data gets more epochs, up to this many steps in all.
const LEAST_STEPS: usize = 600;

type Ways = for<'a> fn(&Message, &'a Graph, &ExampleSampler, u64) -> Vec<Query<'a>>;

impl DraftHead {
    /// Fits a head that reads texts too, on the latest held-out messages. If they are few, earlier ones are added. The
    /// model has been trained on those and scores them too well, which a feature tells the head.
    pub fn fit(model: &mut dyn LinkScorer, fitting: &Fitting) -> Result<DraftHead> {
        let (graph, seed, end) = (fitting.graph, fitting.seed, fitting.held_out.end);
        let head = DraftHead::new(seed)?;
        let mut messages = Vec::from_iter(Message::group(&graph.events()[earliest(fitting, 50 * MESSAGES)..end]));
        messages.drain(..messages.len().saturating_sub(MESSAGES));
        let mut random = Random::new(seed);
        messages.iter_mut().for_each(|message| random.shuffle(&mut message.destinations));
        let index = MessageIndex::new(graph, head.segmenter);
        let fitting = &Fitting { context: Context { messages: Some(&index), ..fitting.context }, ..fitting.clone() };
        let lists = head.lists(model, fitting, &messages, ways_to_ask)?;

        // Neighbouring messages are often of one thread, so they are held out together.
        let (mut fitted, mut held_out) = (Vec::new(), Vec::new());
        for (index, (message, lists)) in messages.iter().zip(&lists).enumerate() {
            let is_held_out = message.time > fitting.trained_until && (index / HELD_OUT).is_multiple_of(HELD_OUT);
            if is_held_out { held_out.extend(lists) } else { fitted.extend(lists) }
        }
        let schedule = Schedule { passes: EPOCHS, learning_rate: 0.004, averaging: 0.99, ..Schedule::short(seed) };
        fitting.progress.start("Fitting the query text", 0);
        head.scorer.fit(schedule.at_least(LEAST_STEPS, fitted.len()), &fitted, &held_out)?;
        Ok(head)
    }

    /// Fits a head that reads only chosen destinations: on baskets if the data has them, and else on sessions.
    pub fn fit_sessions(model: &mut dyn LinkScorer, fitting: &Fitting) -> Result<DraftHead> {
        let (graph, seed, end) = (fitting.graph, fitting.seed, fitting.held_out.end);
        let head = DraftHead::for_sessions(seed)?;
        let first = earliest(fitting, fitting.held_out.len().clamp(10 * SESSIONS, 100 * SESSIONS));
        let mut messages = Vec::from_iter(Message::group(&graph.events()[first..end]));
        let is_basket = |message: &Message| message.destinations.len() > 1;
        let in_baskets = messages.iter().filter(|own| is_basket(own)).map(|own| own.destinations.len()).sum::<usize>();
        let mut random = Random::new(seed);
        let has_baskets = in_baskets as f64 >= IN_BASKETS * (end - first) as f64;
        messages.retain(|message| !has_baskets || is_basket(message));
        let drawn = sample(0..messages.len(), SESSIONS, &mut random).into_iter().map(|index| messages[index].clone());
        let mut messages = Vec::from_iter(drawn);
        for message in &mut messages {
            if has_baskets { random.shuffle(&mut message.destinations) } else { lengthen(message, graph, end) }
        }
        messages.retain(is_basket);
        let lists = head.lists(model, fitting, &messages, ways_to_continue)?;
        let lists = Vec::from_iter(lists.iter().flatten());
        head.scorer.fit(Schedule::short(seed).at_least(LEAST_STEPS, lists.len()), &lists, &[])?;
        Ok(head)
    }

    /// For each message, a list for each of the `ways` to ask it.
    fn lists(
        &self,
        model: &mut dyn LinkScorer,
        &Fitting { dataset, graph, context, trained_until, seed, progress, .. }: &Fitting,
        messages: &[Message],
        ways: Ways,
    ) -> Result<Vec<Vec<OddsList>>> {
        let Some(last) = messages.last() else { return Ok(Vec::new()) };
        let sampler = ExampleSampler::new(dataset, graph, last.time);
        let ask = |message: &Message| {
            let drafts = ways(message, graph, &sampler, seed).into_iter();
            let drafts = Vec::from_iter(drafts.map(|query| self.scorer.prepare(query, context)));
            let query = Query::of(message.source, graph.before(message.time));
            let suggested = drafts.iter().flat_map(|draft| draft.suggestions(SUGGESTED, |_| true));
            let example = sampler.example(message, reference_set(&query).into_iter().chain(suggested));
            (drafts, (query, example))
        };
        progress.start("Reading messages", messages.len() as u64);
        let mut lists = Vec::new();
        for messages in messages.chunks(MESSAGES_AT_ONCE) {
            let (drafts, examples): (Vec<_>, Vec<_>) = messages.par_iter().map(ask).unzip();
            let asked = Vec::from_iter(examples.iter().map(|(query, example)| (query, &example.candidates[..])));
            let scores = link_scores(model, &asked, |_| true)?;
            lists.par_extend(drafts.into_par_iter().zip(&examples).zip(&scores).map(
                |((drafts, (query, example)), scores)| {
                    let was_trained_on = query.past.now() <= trained_until;
                    Vec::from_iter(drafts.into_iter().map(|draft| list(draft, example, scores, was_trained_on)))
                },
            ));
            progress.advance(messages.len() as u64);
        }
        Ok(lists)
    }
}

/// The first of at most `events` to learn from. The first quarter has too little past to be like later events.
fn earliest(Fitting { held_out, first, .. }: &Fitting, events: usize) -> usize {
    held_out.start.min(held_out.end / 4).max(*first).max(held_out.end.saturating_sub(events))
}

/// Makes a message a session, by adding where its source went next among the graph's first `end` events.
fn lengthen(message: &mut Message, graph: &Graph, end: usize) {
    let history = graph.through(graph.events()[end - 1].time).history(message.source);
    let later = &history[graph.before(message.time).history(message.source).len()..];
    for link in later.iter().take(SESSION_EVENTS).filter(|link| link.outgoing()) {
        if message.destinations.len() < SESSION_LENGTH && !message.destinations.contains(&link.partner()) {
            message.destinations.push(link.partner());
        }
    }
    message.text = NO_TEXT;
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

/// The queries that a basket or a session is asked as: a few of its beginnings, half of them without the source.
fn ways_to_continue<'a>(message: &Message, graph: &'a Graph, sampler: &ExampleSampler, seed: u64) -> Vec<Query<'a>> {
    let past = graph.before(message.time);
    let mut random = Random::named(mix(seed, message.time.seed()), past.name(message.source));
    let Example { candidates, positives, .. } = sampler.example(message, []);
    let lengths: [usize; WAYS] = [1, 1 + random.below(3), 2 + random.below(MOST_CHOSEN - 1)];
    let ask = |chosen: usize| Query {
        source: Some(message.source).filter(|_| random.below(2) > 0),
        chosen: candidates[..chosen].to_vec(),
        ..Query::of(message.source, past)
    };
    lengths.into_iter().filter(|&chosen| chosen < positives).map(ask).collect()
}

fn list(mut draft: PreparedQuery, example: &Example, model: &Normalised, was_trained_on: bool) -> OddsList {
    let (chosen, all) = (draft.query.chosen.len(), example.candidates.len());
    let model = &model.part(chosen..all);
    let rows = HeadRows::of_draft(&mut draft, &example.candidates[chosen..], model, was_trained_on);
    OddsList::new(&rows, example.positives - chosen, example.weights[chosen..].to_vec())
}
