//! The messages of a period that a run expected least.

use anyhow::Result;
use cross_common::Progress;
use cross_data::{Dataset, format_time};
use cross_eval::{CANDIDATES_AT_ONCE, Request};
use cross_graph::{NO_TEXT, NodeId, Past, Time};
use rayon::prelude::*;

use super::names::node_name;
use crate::{
    drafts::{Draft, DraftHead, DraftQuery, MessageIndex},
    probability::{Calibration, Levelled, Message, probability_of, rivals, score_levelled},
    run::Run,
    scoring::Scorer,
};

/// About the candidates of one message: its destinations and its source's rivals.
const CANDIDATES_EACH: usize = 50;
/// The fellow recipients that each destination is judged beside.
const FELLOWS: usize = 32;
/// The latest events of a node that a reason looks at.
const RECENT: usize = 256;
/// Another destination is named in a reason if it was this likely, and this many times likelier.
const LIKELY: f32 = 0.1;
const LIKELIER: f32 = 10.0;

/// The options of [`Engine::surprises`](crate::Engine::surprises).
#[derive(Clone, Debug)]
pub struct Period {
    /// Its first time; by default, that of the first event that the run was not fitted or validated on. If there
    /// is none, as after a refit, the period is as long as a test period would be.
    pub since: Option<Time>,
    /// The time before which it ends; by default it runs to the last event.
    pub until: Option<Time>,
    /// The most messages to list.
    pub top: usize,
}

impl Period {
    /// The `top` oddest of all messages that came after the run's validation period.
    pub fn top(top: usize) -> Period {
        Period { since: None, until: None, top }
    }
}

/// A message, with the destination of it that was expected least.
#[derive(Clone, Debug, PartialEq)]
pub struct Surprise {
    /// The message.
    pub message: Message,
    /// The least expected of its destinations.
    pub destination: NodeId,
    /// That destination's logit.
    pub score: f32,
    /// The probability that the message would go there.
    pub probability: f32,
    /// What the past lacks that would have made it likely.
    pub why: String,
}

/// The oddest messages of a period.
#[derive(Clone, Debug, PartialEq)]
pub struct Surprises {
    /// The oddest first.
    pub surprises: Vec<Surprise>,
    /// The number of messages in the period.
    pub messages: usize,
}

/// How one destination of a message was judged.
#[derive(Clone, Copy)]
struct Verdict {
    destination: NodeId,
    score: f32,
    probability: f32,
    /// The likeliest of the rivals that the message did not go to.
    expected: Option<(NodeId, f32)>,
    is_off_topic: bool,
    is_stranger: bool,
}

/// What judges messages, each from the events before it.
pub(super) struct Judge<'a> {
    pub run: &'a Run,
    pub dataset: &'a Dataset,
    pub calibration: &'a Calibration,
    /// For a run that reads drafts.
    pub drafts: Option<(&'a DraftHead, &'a MessageIndex)>,
}

impl Judge<'_> {
    /// The `top` oddest of some messages, which are in time order.
    pub fn surprises(
        &self,
        mut scorer: Scorer,
        messages: Vec<Message>,
        top: usize,
        progress: &dyn Progress,
    ) -> Result<Surprises> {
        let graph = &self.dataset.graph;
        let mut verdicts = Vec::with_capacity(messages.len());
        progress.start("Judging messages", messages.len() as u64);
        for messages in messages.chunks(CANDIDATES_AT_ONCE / CANDIDATES_EACH) {
            let request = |&Message { source, time, ref destinations, .. }: &Message| {
                let others = rivals(graph.before(time), source).into_iter().filter(|node| !destinations.contains(node));
                Request { source, time, candidates: destinations.iter().copied().chain(others).collect() }
            };
            let requests: Vec<Request> = messages.par_iter().map(request).collect();
            let scores = score_levelled(&mut scorer, &requests)?;
            let judged = messages.par_iter().zip(&requests).zip(&scores);
            let judged = judged.map(|((message, request), model)| self.judge(message, &request.candidates, model));
            verdicts.extend(judged.collect::<Result<Vec<_>>>()?);
            progress.advance(messages.len() as u64);
        }

        let count = messages.len();
        let mut judged = Vec::from_iter(messages.into_iter().zip(verdicts));
        judged.sort_by(|a, b| a.1.probability.total_cmp(&b.1.probability));
        let surprise = |(message, verdict): (Message, Verdict)| {
            let Verdict { destination, score, probability, .. } = verdict;
            let why = self.why(graph.before(message.time), message.source, &verdict);
            Surprise { message, destination, score, probability, why }
        };
        Ok(Surprises { surprises: judged.into_iter().take(top).map(surprise).collect(), messages: count })
    }

    /// The verdict on a message's least expected destination. `candidates` begins with its destinations.
    fn judge(&self, message: &Message, candidates: &[NodeId], model: &Levelled) -> Result<Verdict> {
        let own = message.destinations.len();
        let expected = |probabilities: &[f32]| {
            candidates[own..].iter().copied().zip(probabilities.iter().copied()).max_by(|a, b| a.1.total_cmp(&b.1))
        };
        let Some((head, index)) = self.drafts.filter(|_| message.text != NO_TEXT || own > 1) else {
            let probabilities = self.calibration.probabilities(model);
            let oddest = lowest(&model.scores[..own]);
            return Ok(Verdict {
                destination: candidates[oddest],
                score: model.scores[oddest],
                probability: probabilities[oddest],
                expected: expected(&probabilities[own..]),
                is_off_topic: false,
                is_stranger: false,
            });
        };

        // Each destination is judged as the one that was added last.
        let graph = &self.dataset.graph;
        let draft = Draft::of(graph.texts().get(message.text));
        let mut query =
            DraftQuery::new(index, graph.before(message.time), &self.run.metadata.facts, message.source, &draft);
        let fellows = |left_out: usize| {
            Vec::from_iter((0..own).filter(|&other| other != left_out).take(FELLOWS).map(|other| candidates[other]))
        };
        let part =
            |range: std::ops::Range<usize>| Levelled { scores: model.scores[range].to_vec(), level: model.level };
        let mut scores = Vec::with_capacity(own);
        for judged in 0..own {
            // Beyond the first few, all have the same fellows.
            if judged <= FELLOWS {
                query.choose(&fellows(judged));
            }
            scores.extend(head.logits(query.rows(&candidates[judged..=judged], &part(judged..judged + 1)))?);
        }
        let oddest = lowest(&scores);
        query.choose(&fellows(oddest));
        let others = head.logits(query.rows(&candidates[own..], &part(own..candidates.len())))?;
        let destination = candidates[oddest];
        Ok(Verdict {
            destination,
            score: scores[oddest],
            probability: probability_of(scores[oddest]),
            expected: expected(&Vec::from_iter(others.into_iter().map(probability_of))),
            is_off_topic: query.is_off_topic_for(destination),
            is_stranger: query.is_stranger(destination),
        })
    }

    /// What the past says against a destination.
    fn why(&self, past: Past, source: NodeId, verdict: &Verdict) -> String {
        let destination = verdict.destination;
        let when = |&link| format_time(past.event(link).time, past.clock());
        let sent = past.between(source, destination).iter().rfind(|link| link.outgoing());
        let mut reasons = vec![match (sent, past.history(destination).last()) {
            (Some(link), _) => format!("the source last went there at {}", when(link)),
            (None, None) => "the destination's first event".to_owned(),
            (None, Some(_)) if past.history(source).is_empty() => "the source's first event".to_owned(),
            (None, Some(_)) if past.has_met(destination, source) => "the source has never answered it".to_owned(),
            (None, Some(_)) if are_far_apart(past, source, destination) => {
                "the two have never met, and share no recent partner".to_owned()
            }
            (None, Some(_)) => "the two have never met".to_owned(),
        }];
        if let Some(link) = past.history(destination).last() {
            if past.age(*link) > 0.1 * self.run.metadata.facts.span {
                reasons.push(format!("the destination had been silent since {}", when(link)));
            }
            reasons.extend(verdict.is_stranger.then(|| "it has no recent tie with the other recipients".to_owned()));
            reasons.extend(verdict.is_off_topic.then(|| "it had no part in the most alike messages".to_owned()));
        }
        let is_notable = |&(_, probability): &(NodeId, f32)| probability >= LIKELY.max(LIKELIER * verdict.probability);
        reasons.extend(verdict.expected.filter(is_notable).map(|(node, probability)| {
            format!("{} was likelier, at {:.0}%", node_name(self.dataset, past, node), 100.0 * probability)
        }));
        reasons.join("; ")
    }
}

/// The index of the lowest score.
fn lowest(scores: &[f32]) -> usize {
    (0..scores.len()).min_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0)
}

/// Whether the two are of one kind, as far as their latest events tell, and none of the source's partners there has met
/// the destination.
fn are_far_apart(past: Past, source: NodeId, destination: NodeId) -> bool {
    let [ours, theirs] = [source, destination].map(|node| past.recent(node, RECENT));
    let is_one_kind = ours.iter().any(|link| !link.outgoing()) || theirs.iter().any(|link| link.outgoing());
    is_one_kind && ours.iter().all(|link| past.between(link.partner(), destination).is_empty())
}
