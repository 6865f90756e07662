//! Testing how well a run tells the type of a pair's next event.

use anyhow::Result;
use cross_engine::{PreparedGraph, Run};
use cross_eval::{Evaluator, sample};
use cross_graph::{EventId, Graph, NO_TYPE, Random, Time};
use cross_ranker::{Query, TypeHead};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The most events that are tested, and that the baseline's smoothing is chosen on.
const EVENTS: usize = 10_000;
/// The numbers of a pair's events that the overall shares may count for.
const SMOOTHINGS: [f64; 9] = [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0];
/// The latest events of a pair that the baseline counts.
const PAIR_WINDOW: usize = 10_000;

/// How well the types of the test events were told, given their pairs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypeResults {
    /// The number of events.
    pub events: usize,
    /// The mean negative logarithm of the true type's probability.
    pub log_loss: f64,
    /// The share of the events whose type was the likeliest.
    pub accuracy: f64,
    /// The log loss of each pair's earlier types, smoothed towards the overall shares.
    pub pair_counts_log_loss: f64,
    /// The number of events that those shares count for, which validation chose.
    pub smoothing: f64,
}

/// The results, if the run has a head for types and some test events have one.
pub(super) fn test_types(run: &Run, evaluator: &Evaluator, prepared: &PreparedGraph) -> Result<Option<TypeResults>> {
    let (Some(head), graph) = (&run.heads.types, &prepared.graph) else { return Ok(None) };
    let [validation, test] =
        [evaluator.validation_events(usize::MAX, |_| true), evaluator.test_events(|_| true)].map(|all| {
            let typed = Vec::from_iter(all.into_iter().filter(|&index| graph.event_type(index) != NO_TYPE));
            Vec::from_iter(sample(0..typed.len(), EVENTS, &mut Random::new(0)).into_iter().map(|index| typed[index]))
        });
    let cutoff = evaluator.cutoff();
    let judge = |&index: &usize| {
        let (event, own) = (graph.events()[index], graph.event_type(index));
        let past = graph.lagging(event.time, cutoff.at(graph, event.time));
        let query = Query { destination: Some(event.destination), ..Query::of(event.source, past) };
        let types = head.distribution(query, run.context(prepared))?;
        let logarithm = types.iter().find(|&&(other, _)| other == own).map_or(TypeHead::UNSEEN, |found| found.1);
        Ok((-f64::from(logarithm), types.iter().max_by(|a, b| a.1.total_cmp(&b.1)).is_some_and(|best| best.0 == own)))
    };
    let judged = test.par_iter().map(judge).collect::<Result<Vec<_>>>()?;
    let tried = pair_counts(graph, &validation, |time| time);
    let best = (0..SMOOTHINGS.len()).min_by(|&a, &b| tried[a].total_cmp(&tried[b])).unwrap_or(0);
    let mean = |value: fn(&(f64, bool)) -> f64| judged.iter().map(value).sum::<f64>() / judged.len() as f64;
    Ok((!judged.is_empty()).then(|| TypeResults {
        events: judged.len(),
        log_loss: mean(|own| own.0),
        accuracy: mean(|own| own.1.into()),
        pair_counts_log_loss: pair_counts(graph, &test, |time| cutoff.at(graph, time))[best],
        smoothing: SMOOTHINGS[best],
    }))
}

/// The baseline's log loss under each smoothing, on some events in order. Each sees those before its `horizon`.
fn pair_counts(graph: &Graph, events: &[usize], horizon: impl Fn(Time) -> Time) -> [f64; SMOOTHINGS.len()] {
    let (mut overall, mut counted) = (vec![0.0; graph.schema().type_count() + 1], 0);
    let mut losses = [0.0; SMOOTHINGS.len()];
    for &index in events {
        let (event, own) = (graph.events()[index], graph.event_type(index));
        let past = graph.before(horizon(event.time).min(event.time));
        (counted..past.events().len()).for_each(|event| overall[usize::from(past.event_type(event as EventId))] += 1.0);
        counted = past.events().len();
        let share = overall[usize::from(own)] / (counted as f64 - overall[usize::from(NO_TYPE)]).max(1.0);
        let links = past.between(event.source, event.destination).iter().rev().take(PAIR_WINDOW);
        let types = links.filter(|link| link.outgoing()).map(|link| past.event_type(link.event()));
        let (all, same) =
            (types.clone().filter(|&other| other != NO_TYPE).count(), types.filter(|&other| other == own).count());
        for (loss, smoothing) in losses.iter_mut().zip(SMOOTHINGS) {
            let probability = (same as f64 + smoothing * share) / (all as f64 + smoothing);
            *loss -= probability.ln().max(TypeHead::UNSEEN.into()) / events.len() as f64;
        }
    }
    losses
}
