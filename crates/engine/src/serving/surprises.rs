//! The messages of a period that a run expected least.

use anyhow::Result;
use cross_common::Progress;
use cross_data::{Dataset, format_time};
use cross_eval::CANDIDATES_AT_ONCE;
use cross_graph::{NO_TEXT, NodeId, Past, Time};
use cross_ranker::{
    Calibration, Message, Normalised, Query, Ranker, link_scores, node_name, probability_of, reference_set,
};
use rayon::prelude::*;

use crate::scoring::Scorer;

/// About the candidates of one message: its destinations and its source's reference set.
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
    /// The logit of the unexpected destination.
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
    /// The time of the first of them.
    pub first: Time,
}

/// How one destination of a message was judged.
struct Verdict {
    destination: NodeId,
    score: f32,
    probability: f32,
    /// The likeliest node of the reference set that the message did not go to.
    expected: Option<(NodeId, f32)>,
    /// What the draft's feature groups hold against the destination.
    objections: Vec<&'static str>,
}

/// What judges messages, each from the events before it.
pub(super) struct SurpriseScorer<'a> {
    pub ranker: Ranker<'a>,
    pub dataset: &'a Dataset,
    pub calibration: &'a Calibration,
}

impl SurpriseScorer<'_> {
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
            cross_common::ensure_awaited()?;
            let ask = |&Message { source, time, ref destinations, .. }: &Message| {
                let query = Query::of(source, graph.before(time));
                let others = reference_set(&query).into_iter().filter(|node| !destinations.contains(node));
                (query, Vec::from_iter(destinations.iter().copied().chain(others)))
            };
            let lists: Vec<_> = messages.par_iter().map(ask).collect();
            let asked = Vec::from_iter(lists.iter().map(|(query, candidates)| (query, &candidates[..])));
            let judged = messages.par_iter().zip(&asked).zip(link_scores(&mut scorer, &asked, |_| true)?);
            let judged = judged.map(|((message, (_, candidates)), model)| self.judge(message, candidates, &model));
            verdicts.extend(judged.collect::<Result<Vec<_>>>()?);
            progress.advance(messages.len() as u64);
        }

        let (count, first) = (messages.len(), messages.first().map_or(Time::MIN, |message| message.time));
        let mut judged = Vec::from_iter(messages.into_iter().zip(verdicts));
        judged.sort_by(|a, b| a.1.probability.total_cmp(&b.1.probability));
        let surprise = |(message, verdict): (Message, Verdict)| {
            let Verdict { destination, score, probability, .. } = verdict;
            let why = self.why(graph.before(message.time), message.source, &verdict);
            Surprise { message, destination, score, probability, why }
        };
        Ok(Surprises { surprises: judged.into_iter().take(top).map(surprise).collect(), messages: count, first })
    }

    /// The verdict on a message's least expected destination. `candidates` begins with its destinations.
    fn judge(&self, message: &Message, candidates: &[NodeId], model: &Normalised) -> Result<Verdict> {
        let own = message.destinations.len();
        let expected = |probabilities: &[f32]| {
            candidates[own..].iter().copied().zip(probabilities.iter().copied()).max_by(|a, b| a.1.total_cmp(&b.1))
        };
        let Some(head) = self.ranker.head.filter(|_| message.text != NO_TEXT || own > 1) else {
            let probability = |&score: &f32| self.calibration.probability(score, model.level);
            let oddest = lowest(&model.scores[..own]);
            return Ok(Verdict {
                destination: candidates[oddest],
                score: model.scores[oddest],
                probability: probability(&model.scores[oddest]),
                expected: expected(&Vec::from_iter(model.scores[own..].iter().map(probability))),
                objections: Vec::new(),
            });
        };

        // Each destination is judged as the one that was added last.
        let graph = &self.dataset.graph;
        let query = Query::of(message.source, graph.before(message.time));
        let mut draft = self.ranker.prepare_draft(Query { text: Some(graph.texts().get(message.text)), ..query })?;
        let fellows = |left_out: usize| {
            Vec::from_iter((0..own).filter(|&other| other != left_out).take(FELLOWS).map(|other| candidates[other]))
        };
        let mut scores = Vec::with_capacity(own);
        for judged in 0..own {
            // Beyond the first few, all have the same fellows.
            if judged <= FELLOWS {
                draft.choose(fellows(judged));
            }
            scores.extend(head.logits(&mut draft, &candidates[judged..=judged], &model.part(judged..judged + 1))?);
        }
        let oddest = lowest(&scores);
        draft.choose(fellows(oddest));
        let others = head.logits(&mut draft, &candidates[own..], &model.part(own..candidates.len()))?;
        Ok(Verdict {
            destination: candidates[oddest],
            score: scores[oddest],
            probability: probability_of(scores[oddest]),
            expected: expected(&Vec::from_iter(others.into_iter().map(probability_of))),
            objections: draft.objections(candidates[oddest]),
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
            if past.age(*link) > 0.1 * self.ranker.context.facts.span {
                reasons.push(format!("the destination had been silent since {}", when(link)));
            }
            reasons.extend(verdict.objections.iter().map(|&objection| objection.to_owned()));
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
