//! The migration that gives the rows of releases up to 0.2.0 their origins.
//!
//! Such a row holds only a hash of its prompt or its text, so every dataset's prompts are rendered again.

use std::path::Path;

use anyhow::Result;
use cross_common::Progress;
use cross_data::{Dataset, Origin, readable_id};
use cross_graph::Graph;
use cross_text::{ANYONE, Cache, Embedding, RowKey, marks_since, reply_keys};
use rustc_hash::FxHashSet;

use super::records::{Records, is_imported};
use crate::{
    config::{Config, ResourceKind},
    files,
    run::{CONFIG, saved_replies},
    workspace::Workspace,
};

/// How many of a dataset's texts the encoders' settings are tried on.
const PROBES: usize = 3;

/// Records the origins of the rows that earlier releases stored, as far as the datasets still lead to them. It does
/// nothing after the first time, and is best done before any dataset loses events.
pub fn trace_earlier_rows(workspace: &Workspace, progress: &dyn Progress) -> Result<()> {
    let Some(cache) = workspace.existing_cache()? else { return Ok(()) };
    if !cache.needs_tracing()? {
        return Ok(());
    }
    let (records, library) = (Records::as_they_are(workspace)?, workspace.library());
    // Each dataset's origin, with what opens it.
    let imported = library.list()?.into_iter().filter(|entry| entry.origin == Origin::Workspace);
    let imported = imported.filter_map(|entry| Some((entry.name.to_lowercase(), entry.path?.display().to_string())));
    let others = records.datasets().filter(|origin| !is_imported(origin));
    let datasets = Vec::from_iter(imported.chain(others.map(|origin| (origin.to_owned(), origin.to_owned()))));
    let mut encoders = cache.all_encoders()?;
    encoders.extend(records.runs.iter().filter_map(|run| run.metadata()?.encoder));
    let tracer = Tracer { workspace, records: &records, encoders, vectors: cache.all_vector_keys()? };

    progress.start("Tracing the cache of an earlier release", datasets.len() as u64);
    for (origin, reference) in &datasets {
        // A data folder may have moved, and then the name finds the dataset.
        let name = Path::new(origin).file_stem().unwrap_or_default().to_string_lossy();
        if let Ok(dataset) = library.open(reference).or_else(|_| library.open(&name)) {
            tracer.trace(&cache.for_dataset(origin), origin, &dataset)?;
        }
        progress.advance(1);
    }

    // A run's replies are its dataset's, even if the events that they were made from are gone.
    let traced: FxHashSet<_> = cache.all_origins()?.iter().flat_map(|origin| reply_keys(origin.key)).collect();
    for (origin, run) in records.runs.iter().filter_map(|run| Some((run.dataset.as_ref()?, run))) {
        let replies = saved_replies(&run.folder).unwrap_or_default();
        let keys = replies.iter().filter_map(|reply| reply.key().ok()).filter(|key| !traced.contains(key));
        cache.for_dataset(origin).record_replies(&Vec::from_iter(keys), |_| vec![ANYONE])?;
    }
    cache.finish_tracing()
}

struct Tracer<'a> {
    workspace: &'a Workspace,
    records: &'a Records<'a>,
    /// The digests of the encoders that may have written vectors.
    encoders: Vec<String>,
    vectors: FxHashSet<RowKey>,
}

impl Tracer<'_> {
    fn trace(&self, cache: &Cache, origin: &String, dataset: &Dataset) -> Result<()> {
        let (graph, origin) = (&dataset.graph, std::slice::from_ref(origin));
        let mut chains = Vec::new();
        for graph in self.versions(dataset, origin) {
            for recipe in self.records.recipes_of(origin) {
                chains.push(recipe.traced(cache, &graph)?.chains);
            }
        }
        let noted = cache.noted_replies(&dataset.name)?;
        cache.record_replies(&Vec::from_iter(noted.iter().map(|reply| reply.key)), |index| {
            let node = graph.nodes().find(&noted[index].node);
            node.map_or(vec![ANYONE], |node| marks_since(&graph.through(noted[index].time), node, 0))
        })?;

        let mut texts = Vec::from_iter(graph.texts().iter().filter(|text| !text.is_empty()));
        let probes = Vec::from_iter(texts.iter().copied().step_by(texts.len().div_ceil(PROBES).max(1)));
        texts.extend(graph.nodes().parts().0.iter().filter_map(readable_id));
        texts.extend(chains.iter().flat_map(|chains| chains.texts().iter()));
        for embedding in Embedding::in_use(&self.encoders, &probes, &self.vectors) {
            let keyed = texts.iter().map(|&text| (embedding.key(text), text));
            let (keys, texts): (Vec<_>, Vec<_>) = keyed.filter(|(key, _)| self.vectors.contains(key)).unzip();
            cache.record_vectors(&keys, |index| texts[index])?;
        }
        Ok(())
    }

    /// The dataset's graph, and that graph as training sees it under each protocol that hides nodes.
    fn versions(&self, dataset: &Dataset, origin: &[String]) -> Vec<Graph> {
        let (presets, config) = (self.workspace.presets(), self.workspace.default_config());
        let names = self.workspace.resources.built_in(ResourceKind::Protocols);
        let built_in = names.filter_map(|(name, _)| presets.protocol_for(&config, Some(name), &[]).ok());
        let of_runs = self.records.runs_of(origin).filter_map(|run| {
            Some(toml::from_str::<Config>(&files::read_text(&run.folder.join(CONFIG)).ok()?).ok()?.protocol)
        });
        let (graph, mut hidings) = (&dataset.graph, Vec::new());
        for protocol in built_in.chain(of_runs).filter(|protocol| protocol.hidden_nodes > 0.0) {
            let hiding = protocol.split(dataset).map(|split| (split.training_end, protocol.hidden(graph, split)));
            hidings.extend(hiding.ok().filter(|hiding| !hidings.contains(hiding)));
        }
        let reduced = hidings.iter().map(|(end, hidden)| {
            graph.filter(|event| {
                event.time > *end || !hidden[event.source as usize] && !hidden[event.destination as usize]
            })
        });
        [graph.clone()].into_iter().chain(reduced).collect()
    }
}
