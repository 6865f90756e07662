//! TEG-DB's graphs: a pickle of a PyG object, read as data.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use cross_graph::{Event, GraphBuilder, NO_LABEL, NodeId, Time};

use super::{
    bundle::Bundle,
    events::push,
    pickle::{Pickle, Value},
};
use crate::{Dataset, NodeLabels};

/// PyG 2 keeps an object's fields two levels down, and PyG 1 in the object itself.
fn field<'a>(pickle: &Pickle<'a>, name: &str) -> Option<Value<'a>> {
    let fields = || pickle.attribute(pickle.attribute(pickle.root, "_store")?, "_mapping");
    fields().map_or_else(|| pickle.attribute(pickle.root, name), |fields| pickle.attribute(fields, name))
}

/// A missing text is `None` or NaN, and a lone surrogate makes one that is not UTF-8.
fn text(value: Value<'_>) -> Cow<'_, str> {
    match value {
        Value::Text(text) => text.into(),
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes),
        _ => "".into(),
    }
}

/// A node's labels are a class, a list of classes, or -1 for none.
fn labels(pickle: &Pickle, value: Value) -> Vec<Vec<String>> {
    let number = |number: Time| (number != Time::from(-1)).then(|| number.to_string());
    let one = |&value: &Value| {
        pickle
            .number(value)
            .map_or(Some(text(value).into_owned()).filter(|name| !name.is_empty() && name != "-1"), number)
    };
    match pickle.items(value) {
        Some(nodes) => nodes
            .iter()
            .map(|own| {
                pickle.items(*own).unwrap_or(std::slice::from_ref(own)).iter().take(1000).filter_map(one).collect()
            })
            .collect(),
        None => pickle.numbers(value).into_iter().flatten().map(|class| Vec::from_iter(number(class))).collect(),
    }
}

fn graph_of(pickle: &Pickle) -> Result<Dataset> {
    let ends = field(pickle, "edge_index").and_then(|index| pickle.numbers(index));
    let ends = ends
        .filter(|ends| ends.len() % 2 == 0)
        .context("it is not a PyG graph with an edge_index, as TEG-DB's files are")?;
    let texts = |name| field(pickle, name).and_then(|texts| pickle.items(texts)).unwrap_or_default();
    let (of_nodes, of_edges, count) = (texts("text_nodes"), texts("text_edges"), ends.len() / 2);
    ensure!(of_edges.is_empty() || of_edges.len() == count, "it has {} text_edges for {count} edges", of_edges.len());
    let given = ["text_node_labels", "node_labels"].into_iter().find_map(|name| field(pickle, name));
    let labels = given.map(|given| labels(pickle, given)).unwrap_or_default();

    let ids: Option<Vec<usize>> = ends.iter().map(|end| end.whole()?.try_into().ok()).collect();
    let most = of_nodes.len().max(labels.len()).max(100 * ends.len());
    let ids = ids
        .filter(|ids| ids.iter().all(|&id| id < most))
        .context("its edge_index names a node that it does not have")?;
    // Reddit's lists hold both ends of each edge in turn.
    let nodes = ids.iter().max().map_or(0, |last| last + 1);
    let by_edge = |length: usize| length == ids.len() && length > nodes;
    let owner = |length: usize, place: usize| if by_edge(length) { ids[place % 2 * count + place / 2] } else { place };

    let (mut builder, mut node_labels) = (GraphBuilder::default(), NodeLabels::default());
    for id in 0..nodes {
        builder.nodes.intern(&id.to_string());
    }
    for (place, &own) in of_nodes.iter().enumerate() {
        builder.node(&owner(of_nodes.len(), place).to_string(), &text(own));
    }
    for (place, own) in labels.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
        node_labels.of.insert(owner(labels.len(), place).to_string(), own.clone());
    }
    for edge in 0..count {
        let text = builder.texts.intern(&of_edges.get(edge).map(|&own| text(own)).unwrap_or_default());
        let (source, destination) = (ids[edge] as NodeId, ids[count + edge] as NodeId);
        push(&mut builder.events, Event { time: Time::default(), source, destination, text, label: NO_LABEL })?;
    }
    Ok(Dataset { node_labels, ..Dataset::new(builder.build()) })
}

pub(super) fn read(bundle: &Bundle, name: &str) -> Result<Dataset> {
    let read = |file: &mut dyn std::io::Read| {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        graph_of(&Pickle::parse(&bytes)?)
    };
    bundle.bytes(name, read)?.context("the pickle is gone")
}
