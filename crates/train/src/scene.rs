//! A graph made ready for a model: summaries attached, texts embedded, identities assigned.

use anyhow::Result;
use cross_graph::{Event, Graph, NodeId, TextId};
use cross_models::{Inputs, NO_ID, TextKind, TextVectors};
use cross_text::{Progress, Vectors};

use crate::{Config, Workspace};

pub struct Scene {
    pub graph: Graph,
    /// Of the graph's texts and of its summaries.
    vectors: Option<(Vectors, Vectors)>,
    ids: Vec<u32>,
}

impl Scene {
    /// `identities` names the nodes that training saw, in the order of their rows.
    pub fn new(
        workspace: &Workspace,
        graph: Graph,
        config: &Config,
        identities: &[String],
        progress: &dyn Progress,
    ) -> Result<Scene> {
        let embed = |texts| workspace.vectors(texts, &config.encoder, progress);
        let vectors = if config.model.reads_text() {
            Some((embed(graph.texts())?, embed(graph.chains().texts())?))
        } else {
            None
        };
        let mut ids = vec![NO_ID; graph.nodes().len()];
        for (id, name) in identities.iter().enumerate() {
            if let Some(node) = graph.nodes().find(name) {
                ids[node as usize] = id as u32;
            }
        }
        Ok(Scene { graph, vectors, ids })
    }

    pub fn inputs(&self) -> Inputs<'_> {
        Inputs { vectors: self, ids: &self.ids }
    }

    pub fn was_trained_on(&self, node: NodeId) -> bool {
        self.ids[node as usize] != NO_ID
    }

    /// The identity of the text encoder, if one was needed.
    pub(crate) fn encoder(&self) -> Option<String> {
        self.vectors.as_ref().and_then(|(texts, _)| texts.encoder())
    }
}

impl TextVectors for Scene {
    fn width(&self) -> usize {
        self.vectors.as_ref().map_or(0, |(texts, _)| texts.width())
    }

    fn vector(&self, kind: TextKind, text: TextId) -> &[i16] {
        self.vectors
            .as_ref()
            .map_or(&[], |(texts, summaries)| if kind == TextKind::Summary { summaries } else { texts }.row(text))
    }
}

/// The names of the events' endpoints, in order of first appearance.
pub(crate) fn identities(graph: &Graph, events: &[Event]) -> Vec<String> {
    let mut seen = vec![false; graph.nodes().len()];
    let nodes = events.iter().flat_map(|event| [event.source, event.destination]);
    nodes
        .filter(|&node| !std::mem::replace(&mut seen[node as usize], true))
        .map(|node| graph.nodes().name(node).to_owned())
        .collect()
}
