//! Testing a classifier of events or of their ends.

use anyhow::{Result, ensure};
use cross_common::Progress;
use cross_engine::{ClassifierHead, Scorer};
use cross_eval::{ByDegree, ClassMetrics, Evaluator, Request, has_tail};
use cross_graph::NO_LABEL;
use cross_models::Part;

/// The classifier's metrics, and those of always guessing the commonest class of training.
pub(super) fn test_classes(
    head: &ClassifierHead,
    evaluator: &Evaluator,
    scorer: Scorer,
    progress: &dyn Progress,
) -> Result<[ByDegree<ClassMetrics>; 2]> {
    let (events, class_of) = (evaluator.dataset.graph.events(), head.known.of_labels(evaluator.dataset));
    let asked = evaluator.test_events(|event| event.label != NO_LABEL);
    ensure!(!asked.is_empty(), "no test event of {} has a label", evaluator.dataset.name);
    let (requests, truths): (Vec<_>, Vec<_>) =
        asked.iter().map(|&at| (Request::of(&events[at]), class_of[events[at].label as usize])).unzip();
    let scores = head.scores(&mut scorer.within(evaluator.cutoff()), &requests, "Testing", progress)?;
    let is_tail = |&at: &usize| {
        let ends = [(Part::Destination, events[at].source), (Part::Source, events[at].destination)];
        has_tail(
            &evaluator.dataset.graph,
            events[at].time,
            ends.iter().filter(|end| end.0 != head.part).map(|end| end.1),
        )
    };
    let tails: Vec<_> = asked.iter().map(is_tail).collect();
    Ok([scores, vec![head.known.prior(); truths.len()]].map(|scores| {
        ByDegree::of(&tails, |indices| {
            let (truths, scores): (Vec<_>, Vec<_>) =
                indices.iter().map(|&index| (truths[index], scores[index].clone())).unzip();
            ClassMetrics::of(&truths, &scores, head.known.commonest())
        })
    }))
}
