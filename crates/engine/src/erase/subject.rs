//! What is being erased, and which summaries could have read it.

use cross_data::Dataset;
use cross_graph::{Event, Graph, NO_TEXT, NodeId, Nodes, Time};
use rustc_hash::FxHashSet;

/// A name that no node has, as an id never starts with a space.
const MASK: &str = " (erased)";

/// One node of a dataset, or all of it.
pub(super) struct Subject<'a> {
    pub dataset: &'a Dataset,
    /// `None` for the whole dataset.
    pub node: Option<NodeId>,
    /// What will be left.
    pub after: &'a Graph,
    /// The texts that will not.
    pub texts: Vec<&'a str>,
}

impl<'a> Subject<'a> {
    pub fn node(dataset: &'a Dataset, node: NodeId, after: &'a Graph) -> Subject<'a> {
        Subject { node: Some(node), ..Subject::dataset(dataset, after) }
    }

    pub fn dataset(dataset: &'a Dataset, after: &'a Graph) -> Subject<'a> {
        let texts = dataset.graph.texts().iter().filter(|text| !text.is_empty() && after.find_text(text).is_none());
        Subject { dataset, node: None, after, texts: texts.collect() }
    }

    /// The node's name, if one node is erased.
    pub fn name(&self) -> Option<&'a str> {
        self.node.map(|node| self.dataset.graph.nodes().name(node))
    }

    /// A version of the dataset's graph in which the erased node has another name and no text, and its events no text;
    /// `None` if all is erased. The events stay, so that every summary falls at the same time as before.
    pub fn masked(&self, graph: &Graph) -> Option<Graph> {
        let erased = self.node?;
        let mut nodes = Nodes::default();
        for node in 0..graph.nodes().len() as NodeId {
            if node == erased {
                nodes.intern(MASK);
            } else {
                nodes.intern(graph.nodes().name(node));
                nodes.copy_texts(node, graph.nodes(), node, |text| text);
            }
        }
        let mask = |&event: &Event| match event.source == erased || event.destination == erased {
            true => Event { text: NO_TEXT, ..event },
            false => event,
        };
        Some(Graph::new(nodes, graph.texts().clone(), graph.events().iter().map(mask).collect(), graph.clock().clone()))
    }

    /// Whether a summary of the node of this name could have read the subject by `time`, whatever its prompt was.
    pub fn may_be_in(&self, name: &str, time: Time) -> bool {
        let (graph, Some(erased)) = (&self.dataset.graph, self.node) else { return true };
        graph
            .nodes()
            .find(name)
            .is_some_and(|node| node == erased || !graph.through(time).between(node, erased).is_empty())
    }

    /// The erased nodes and their partners in `graph`.
    pub fn touched_nodes(&self, graph: &Graph) -> Vec<NodeId> {
        let Some(node) = self.node else { return (0..graph.nodes().len() as NodeId).collect() };
        let partners = graph.through(Time::MAX).history(node).iter().map(|link| link.partner());
        partners.chain([node]).collect::<FxHashSet<_>>().into_iter().collect()
    }

    /// Each time of an event at which a text made of a node's last `window` messages could hold an erased one.
    pub fn touched_slots(&self, graph: &Graph, window: usize) -> Vec<(Time, NodeId)> {
        let all = graph.through(Time::MAX);
        let mut slots = Vec::new();
        for node in self.touched_nodes(graph) {
            let mut reach = 0;
            for links in all.history(node).chunk_by(|&a, &b| all.event(a).time == all.event(b).time) {
                if self.node.is_none_or(|erased| node == erased || links.iter().any(|link| link.partner() == erased)) {
                    reach = window.max(1);
                }
                if reach > 0 {
                    slots.push((all.event(links[0]).time, node));
                    reach -= 1;
                }
            }
        }
        slots
    }
}
