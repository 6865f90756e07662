//! From a static graph to a tested run.

use anyhow::{Context, Result, ensure};
use cross_common::{Progress, ensure_argument};
use cross_data::Dataset;
use cross_engine::{
    Config, LlmPredictor, Manifest, Network, PreparedStaticGraph, Provenance, Run, RunLock, RunMetadata, Workspace,
};
use cross_eval::{LabelledNode, Protocol, Role, Task};
use cross_graph::{Texts, Time};
use cross_models::Facts;
use cross_nn::Weights;

use super::{evaluator::StaticEvaluator, training::StaticTraining};
use crate::{evaluate::TaskResults, fit::Trainer};

/// The dataset as the config's model may see it.
pub(crate) fn prepare_static(
    workspace: &Workspace,
    dataset: &Dataset,
    config: &Config,
    identities: &[String],
    progress: &dyn Progress,
) -> Result<PreparedStaticGraph> {
    let workspace = workspace.for_dataset(dataset)?;
    let embed = |texts: &Texts| workspace.vectors_under(texts, config, progress);
    PreparedStaticGraph::new(dataset, config, config.model.reads_text().then_some(embed), identities)
}

/// Trains, tests and saves in the folder of `lock`.
pub(crate) fn fit_static(
    workspace: &Workspace,
    dataset: &Dataset,
    config: &Config,
    manifest: Manifest,
    lock: &RunLock,
    progress: &dyn Progress,
) -> Result<TaskResults> {
    let workspace = &workspace.for_dataset(dataset)?;
    let known = (config.task == Task::Node).then(|| LabelledNode::known(dataset, &config.protocol)).transpose()?;
    let identities: Vec<String> = dataset.graph.nodes().parts().0.iter().map(str::to_owned).collect();
    let mut static_graph = prepare_static(workspace, dataset, config, &identities, progress)?;
    static_graph.prepared.llm =
        manifest.questions.as_ref().map(|recipe| LlmPredictor::new(workspace, recipe, None, true)).transpose()?;
    let messages = static_graph.prepared.graph.filter(|event| static_graph.roles.of(event) == Role::Message);
    ensure!(!messages.events().is_empty(), "{} has too few edges to split", dataset.name);
    let facts = Facts::learn(messages.through(Time::MAX), &static_graph.prepared, identities.len());
    let metadata = RunMetadata {
        encoder: static_graph.prepared.encoder(),
        facts,
        identities,
        classes: known,
        example: None,
        provenance: Some(Provenance::of(&dataset.graph)),
    };
    let weights = Weights::new(config.train.seed, &workspace.device);
    let network = Network::new(config, &metadata, &weights)?;
    let run = Run::new(lock.folder(), manifest, config.clone(), metadata, weights, network);

    let evaluator = StaticEvaluator { run: &run, dataset, static_graph: &static_graph, protocol: &config.protocol };
    let mut epochs = Vec::new();
    if let Some(network) = run.static_network() {
        let trainable = &StaticTraining::new(&evaluator, network, progress)?;
        let checkpoint = Some(&*lock.checkpoint());
        epochs = Trainer { trainable, settings: &config.train, weights: &run.weights, checkpoint }.run(progress)?;
    }
    let results = evaluator.test(epochs, progress)?;
    run.save(lock, workspace, &static_graph.prepared)?;
    Ok(results)
}

/// Tests a saved run. The split stays the run's own, since any other would test on what it was trained on.
pub(crate) fn evaluate_static(
    run: &Run,
    workspace: &Workspace,
    dataset: &Dataset,
    protocol: &Protocol,
    progress: &dyn Progress,
) -> Result<TaskResults> {
    let split =
        |protocol: &Protocol| (protocol.split, protocol.training_end, protocol.validation_end, protocol.supervision);
    ensure_argument!(
        split(protocol) == split(&run.config.protocol),
        "a static run keeps its split: train again for another"
    );
    let static_graph = &run.prepare_static(workspace, dataset, progress).context("cannot prepare the graph")?;
    StaticEvaluator { run, dataset, static_graph, protocol }.test(Vec::new(), progress)
}
