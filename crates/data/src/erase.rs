//! Takes a node out of a dataset, or a dataset out of the workspace.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use cross_common::{invalid_argument, quote};
use cross_graph::{Event, Features, Graph, NO_TEXT, NodeId, Nodes, TextId, TextInterner};

use crate::{
    dataset::Dataset,
    ids::{self, End, find_node},
    labels,
    library::{Library, Origin, save},
    negatives::GivenNegatives,
};

/// The file of an imported dataset, which no other process can write to meanwhile.
pub struct ImportedFile {
    path: PathBuf,
    _lock: File,
}

impl ImportedFile {
    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts a new file with this dataset in its place, in one step.
    pub fn replace(self, dataset: Dataset) -> Result<()> {
        save(&self.path, dataset).map(drop)
    }

    /// Deletes it.
    pub fn remove(self) -> Result<()> {
        fs::remove_file(&self.path).with_context(|| format!("cannot delete {}", self.path.display()))
    }
}

impl Library {
    /// Takes the file that a name or a path means; `None` unless that is one of this workspace's imported datasets.
    pub fn imported_file(&self, name_or_path: &str) -> Result<Option<ImportedFile>> {
        let real = |path: &Path| fs::canonicalize(path).ok();
        let meant = match Path::new(name_or_path) {
            path if path.is_file() => real(path),
            _ => self.find(name_or_path).ok().and_then(|entry| real(&entry.path?)),
        };
        let mut imported = self.list()?.into_iter().filter(|entry| entry.origin == Origin::Workspace);
        let found = imported.find_map(|entry| Some((entry.name, entry.path.filter(|path| real(path) == meant)?)));
        found.map(|(name, path)| Ok(ImportedFile { path, _lock: self.lock(&name)? })).transpose()
    }
}

/// The names that a node could have which a user calls `id`.
pub fn possible_names(id: &str) -> Vec<String> {
    let cleaned = ids::clean(id.trim()).unwrap_or(id.into());
    ["", End::Source.prefix(), End::Destination.prefix()].map(|prefix| format!("{prefix}{cleaned}")).to_vec()
}

impl Dataset {
    /// The one node that `id` means at either end. An id that two kinds of node have needs its prefix.
    pub fn only_node(&self, id: &str) -> Result<NodeId> {
        match End::BOTH.map(|end| ids::lookup(&self.graph, id, end)) {
            [Some(source), Some(destination)] if source != destination => {
                let [source, destination] = [source, destination].map(|node| quote(self.graph.nodes().name(node)));
                Err(invalid_argument!(
                    "{} is both a source and a destination: write {source} or {destination}",
                    quote(id)
                ))
            }
            [Some(node), _] | [_, Some(node)] => Ok(node),
            [None, None] => find_node(&self.graph, id, End::Source),
        }
    }

    /// A copy without the node, its events, and the texts that nothing else has. A partner of which nothing else is
    /// known goes too, as it would from an import without those rows.
    pub fn without_node(&self, erased: NodeId) -> Dataset {
        let graph = &self.graph;
        let is_kept = |event: &Event| event.source != erased && event.destination != erased;
        let mut texts = TextCopies::new(graph);
        let mut nodes = Nodes::default();
        let mut copy_node = |node: NodeId| {
            let copy = nodes.intern(graph.nodes().name(node));
            nodes.copy_texts(copy, graph.nodes(), node, |text| texts.copy(text));
            copy
        };
        let all = 0..graph.nodes().len() as NodeId;
        let copies: Vec<_> = all.map(|node| self.outlives(node, erased).then(|| copy_node(node))).collect();

        let copy_event = |event: &Event| {
            let [source, destination] = [event.source, event.destination].map(|node| copies[node as usize]);
            Some(Event { source: source?, destination: destination?, text: texts.copy(event.text), ..*event })
        };
        let mut events: Vec<_> = graph.events().iter().filter(|event| is_kept(event)).filter_map(copy_event).collect();
        let kept: Vec<usize> = (0..graph.events().len()).filter(|&event| is_kept(&graph.events()[event])).collect();
        let negatives = self.negatives.as_ref().map(|given| {
            let first = kept.partition_point(|&event| event < given.first);
            let mut lists = GivenNegatives::starting_at(first);
            for &event in &kept[first..] {
                lists.push(given.of(event).iter().filter_map(|&node| copies[node as usize]));
            }
            lists
        });
        let unscored = self.unscored.iter().filter_map(|&event| kept.binary_search(&(event as usize)).ok());

        let name = graph.nodes().name(erased);
        let mut node_labels = self.node_labels.clone();
        node_labels.of.remove(name);
        if let Some((training, test)) = &mut node_labels.split {
            [training, test].into_iter().for_each(|names| names.retain(|other| other != name));
        }
        Dataset {
            labels: self.labels.clone().and_then(|labels| labels::sorted(labels, &mut events)),
            graph: texts.into_graph(nodes, events),
            negatives,
            unscored: unscored.map(|event| event as u32).collect(),
            node_labels,
            ..self.clone()
        }
    }

    /// Whether anything is known of `node` apart from its events with `erased`.
    fn outlives(&self, node: NodeId, erased: NodeId) -> bool {
        let nodes = self.graph.nodes();
        let history = self.graph.through(cross_graph::Time::MAX).history(node);
        node != erased
            && (history.is_empty()
                || history.iter().any(|link| link.partner() != erased)
                || nodes.text(node) != NO_TEXT
                || nodes.timeline(node).is_some()
                || self.node_labels.of.contains_key(nodes.name(node)))
    }
}

/// Those of a graph's texts, or of its rows of features, that are asked for.
struct TextCopies<'a> {
    graph: &'a Graph,
    /// By the original's id.
    ids: Vec<Option<TextId>>,
    texts: TextInterner,
    rows: Vec<i16>,
}

impl<'a> TextCopies<'a> {
    fn new(graph: &'a Graph) -> TextCopies<'a> {
        let rows = vec![0; graph.features().width()];
        TextCopies { graph, ids: vec![None; graph.texts().len()], texts: TextInterner::default(), rows }
    }

    fn copy(&mut self, text: TextId) -> TextId {
        if text == NO_TEXT {
            return NO_TEXT;
        }
        *self.ids[text as usize].get_or_insert_with(|| match self.graph.features().width() {
            0 => self.texts.intern(self.graph.texts().get(text)),
            width => {
                self.rows.extend(self.graph.features().row(text));
                (self.rows.len() / width - 1) as TextId
            }
        })
    }

    fn into_graph(self, nodes: Nodes, events: Vec<Event>) -> Graph {
        let (width, clock) = (self.graph.features().width(), self.graph.clock().clone());
        match Features::from_parts(width, self.rows).filter(|_| width > 0) {
            Some(features) => Graph::with_features(nodes, features, events, clock),
            None => Graph::new(nodes, self.texts.finish(), events, clock),
        }
    }
}
