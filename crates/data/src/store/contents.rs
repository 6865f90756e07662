//! A file's arrays on their way to a dataset. A checksum does not show that they fit together, so that is checked here.

use cross_graph::{
    Event, EventId, Features, Graph, MAX_EVENTS, MAX_TYPES, NO_LABEL, NodeId, Nodes, TextId, Texts, type_in,
};
use rustc_hash::FxHashSet;

use super::manifest::About;
use crate::{
    dataset::Dataset,
    labels::{Labels, NodeLabels},
    negatives::GivenNegatives,
    records::Records,
};

pub(super) fn texts(joined: Vec<u8>, ends: Vec<u64>) -> Option<Texts> {
    Texts::from_parts(String::from_utf8(joined).ok()?, ends)
}

/// `None` if anything names a node, a text or a label that is not there.
pub(super) fn records(
    names: Texts,
    node_texts: Vec<TextId>,
    texts: Texts,
    events: Vec<Event>,
    labels: Option<Labels>,
    node_labels: NodeLabels,
) -> Option<Records> {
    let classes = labels.as_ref().map_or(0, |labels| labels.names.len());
    let is_text = |&text: &TextId| (text as usize) < texts.len();
    let is_sound = |event: &Event| {
        (event.source.max(event.destination) as usize) < names.len()
            && is_text(&event.text)
            && (event.label == NO_LABEL || (event.label as usize) < classes)
    };
    (events.len() <= MAX_EVENTS && node_texts.iter().all(is_text) && events.iter().all(is_sound)).then_some(())?;
    let nodes = Nodes::from_parts(names, node_texts)?;
    Some(Records { nodes, texts: texts.into(), events, labels, node_labels, ..Records::default() })
}

/// What a benchmark brings besides its events and nodes.
#[derive(Default)]
pub(super) struct Extras {
    pub features: Features,
    pub negative_ends: Vec<u64>,
    pub negatives: Vec<NodeId>,
    pub unscored: Vec<EventId>,
}

/// `None` if the extras do not fit the records.
pub(super) fn dataset(about: About, mut records: Records, extras: Extras) -> Option<Dataset> {
    let About { clock, domain, notes, two_kinds, mapping, split, negatives_from, columns, revision, .. } = about;
    records.columns = columns;
    (FxHashSet::from_iter(records.rows.names.texts().iter().map(type_in)).len() <= 1 + MAX_TYPES).then_some(())?;
    let Extras { features, negative_ends, negatives, unscored } = extras;
    let negatives = negatives_from.map(|first| GivenNegatives { first, ends: negative_ends, nodes: negatives });
    negatives.iter().all(|negatives| negatives.is_sound(records.nodes.len())).then_some(())?;
    let plain = if features.width() == 0 {
        records.into_dataset(clock)
    } else {
        let Records { nodes, texts, events, labels, node_labels, .. } = records;
        (features.rows() == texts.texts().len()).then_some(())?;
        Dataset { labels, node_labels, ..Dataset::new(Graph::with_features(nodes, features, events, clock)) }
    };
    Some(Dataset { domain, notes, two_kinds, mapping, split, negatives, unscored, revision, ..plain })
}
