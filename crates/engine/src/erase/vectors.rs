//! Finds the cache's vectors of the erased texts.

use anyhow::Result;
use cross_data::readable_id;
use cross_graph::{Graph, NodeId, Past, Time};
use cross_text::{Cache, Embedding, Recipe, RowKey, Window};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::subject::Subject;

/// How many erased texts the encoders' settings are tried on.
const PROBES: usize = 3;

/// The vectors that are to go.
pub(super) struct ErasedVectors {
    stored: FxHashSet<RowKey>,
    embeddings: Vec<Embedding>,
    pub keys: FxHashSet<RowKey>,
}

impl ErasedVectors {
    /// Starts with those of the subject's own texts and ids. `encoders` are digests that the cache may not remember.
    pub fn new(cache: &Cache, subject: &Subject, encoders: impl Iterator<Item = String>) -> Result<ErasedVectors> {
        let stored = cache.all_vector_keys()?;
        let mut probes = subject.texts.clone();
        probes.sort_by_key(|text| text.len());
        probes.truncate(PROBES);
        // Texts are embedded in order, so even an interrupted job did the first.
        probes.extend(subject.dataset.graph.texts().iter().find(|text| !text.is_empty()));
        let encoders: Vec<_> = cache.all_encoders()?.into_iter().chain(encoders).collect();
        let embeddings = Embedding::in_use(&encoders, &probes, &stored);
        let mut vectors = ErasedVectors { stored, embeddings, keys: FxHashSet::default() };
        vectors.add(subject.texts.iter().copied());
        let names = subject.dataset.graph.nodes().parts().0.iter();
        vectors.add(names.filter(|&name| subject.name().is_none_or(|erased| name == erased)).filter_map(readable_id));
        Ok(vectors)
    }

    fn stored_keys(&self, text: &str) -> Vec<RowKey> {
        self.embeddings.iter().map(|embedding| embedding.key(text)).filter(|key| self.stored.contains(key)).collect()
    }

    pub fn add<'a>(&mut self, texts: impl Iterator<Item = &'a str>) {
        let keys: Vec<_> = texts.flat_map(|text| self.stored_keys(text)).collect();
        self.keys.extend(keys);
    }

    /// Takes back those of texts that remain.
    pub fn keep<'a>(&mut self, texts: impl Iterator<Item = &'a str>) {
        for text in texts {
            self.stored_keys(text).iter().for_each(|key| _ = self.keys.remove(key));
        }
    }

    /// Adds those of the summaries that could have read the subject. What is embedded may be an extract or a shortened
    /// reply, and so in no row of the cache.
    pub fn add_chains(&mut self, cache: &Cache, subject: &Subject, recipe: &Recipe, graph: &Graph) -> Result<()> {
        if !self.embeddings.is_empty() {
            let chains = recipe.cached_chains(cache, graph, &subject.touched_nodes(graph))?;
            let touched = chains.iter().filter(|&(node, time, _)| subject.may_be_in(graph.nodes().name(node), time));
            self.add(touched.map(|(.., text)| text));
        }
        Ok(())
    }

    /// Adds those of the portraits that a teacher reads, if they show the subject.
    pub fn add_portraits(&mut self, subject: &Subject, graph: &Graph) {
        let caps: FxHashSet<_> = self.embeddings.iter().map(|embedding| embedding.max_tokens).collect();
        for cap in caps {
            let masked = subject.masked(graph);
            let keys = |(time, node): (Time, NodeId)| {
                // A portrait ends before its event, so the first one of a node has its own text alone.
                [Graph::before, Graph::through]
                    .into_iter()
                    .flat_map(|view: fn(&Graph, Time) -> Past| {
                        let portrait = |graph| Window::TEACHER.portrait(&view(graph, time), node, cap);
                        let text = portrait(graph);
                        let mut keys = self.stored_keys(&text);
                        keys.retain(|_| masked.as_ref().is_none_or(|masked| portrait(masked) != text));
                        keys
                    })
                    .collect::<Vec<_>>()
            };
            let slots = subject.touched_slots(graph, Window::TEACHER.events);
            let keys: Vec<_> = slots.into_par_iter().flat_map_iter(keys).collect();
            self.keys.extend(keys);
        }
    }
}
