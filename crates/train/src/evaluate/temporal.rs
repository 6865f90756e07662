//! Testing a temporal run on its task.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use cross_common::{Progress, ensure_argument};
use cross_data::{Dataset, Split};
use cross_engine::{PreparedGraph, Run, Workspace};
use cross_eval::{Evaluator, LinkEvaluation, Protocol, Task};

use super::{
    Pooling,
    classes::test_classes,
    links::test_links,
    results::{Results, TaskResults},
    texts::test_texts,
    types::test_types,
};
use crate::fit::Epoch;

/// The protocol and the split under which a saved run can honestly be tested.
pub(crate) fn protocol_for_saved(
    run: &Run,
    dataset: &Dataset,
    protocol: &Protocol,
    progress: &dyn Progress,
) -> Result<(Protocol, Split)> {
    let (trained, own) = (run.manifest.split, &run.config.protocol);
    ensure_argument!(
        protocol.split == own.split,
        "the protocols {} and {} hold out other events, so one's run has learned from the other's test: train under {1}",
        own.name,
        protocol.name
    );
    ensure_argument!(
        own.both_ends || !protocol.both_ends || run.weights.count() < 2,
        "the run has not learned to rank from both ends: train one with `protocol={}`",
        protocol.name
    );
    if protocol.query_type {
        protocol.split(dataset)?;
    }
    run.manifest.unseen_events(dataset)?;
    let same_split = (protocol.training_end, protocol.validation_end) == (own.training_end, own.validation_end);
    let mut split = if same_split { trained } else { protocol.split(dataset)? };
    if split.validation_end < trained.validation_end {
        progress.note("The run was tuned on the start of this protocol's test period, which is therefore left out.");
        split.validation_end = trained.validation_end;
    }
    if protocol.hidden_nodes != own.hidden_nodes {
        progress.note(
            "Nodes are hidden during training, so the run keeps its own: train under this protocol to hide others.",
        );
    }
    ensure!(!split.test(&dataset.graph).is_empty(), "{} has no event after the run's validation period", dataset.name);
    Ok((Protocol { hidden_nodes: own.hidden_nodes, hidden_among: own.hidden_among, ..protocol.clone() }, split))
}

/// Tests a run on a graph that is prepared for it.
pub(crate) fn test_temporal(
    run: &Run,
    workspace: &Workspace,
    evaluator: &Evaluator,
    prepared: &PreparedGraph,
    epochs: Vec<Epoch>,
    progress: &dyn Progress,
) -> Result<TaskResults> {
    let Evaluator { protocol, split, dataset, .. } = *evaluator;
    let scorer = run.scorer(prepared)?;
    if let Some(classes) = run.classifier() {
        let [test, baseline] = test_classes(classes, evaluator, scorer, progress)?;
        let baselines = [("commonest class".to_owned(), baseline)].into();
        return Ok(TaskResults::Classes(
            Results { baselines, epochs, ..Results::new(run, protocol, split, dataset, prepared, test) }.into(),
        ));
    }
    if run.config.task == Task::EdgeText {
        let [test, baseline] = test_texts(run, workspace, evaluator, scorer, progress)?;
        let baselines = [("last text".to_owned(), baseline)].into();
        return Ok(TaskResults::Texts(
            Results { baselines, ..Results::new(run, protocol, split, dataset, prepared, test) }.into(),
        ));
    }
    let pooling = Pooling { dataset, config: &run.config.model, facts: &run.metadata.facts };
    let mut tested = test_links(evaluator, scorer, pooling, "Testing", progress)?;
    let mut baselines = BTreeMap::new();
    if protocol.query_text {
        let index = run.message_index(&prepared.graph);
        let mut scorer = run.draft_scorer(run.scorer(prepared)?.within(evaluator.cutoff()), &index)?;
        let mut with_text = evaluator.test(&mut scorer, "Testing with the text", progress)?;
        with_text.breakdown.all_destinations = evaluator.against_all(&mut scorer, progress)?;
        baselines.insert("without the text".to_owned(), std::mem::replace(&mut tested, with_text).breakdown);
    }
    let LinkEvaluation { breakdown, outcomes, negatives } = tested;
    Ok(TaskResults::Links(
        Results {
            negatives: Some(negatives),
            baselines,
            types: test_types(run, evaluator, prepared)?,
            outcomes,
            epochs,
            ..Results::new(run, protocol, split, dataset, prepared, breakdown)
        }
        .into(),
    ))
}
