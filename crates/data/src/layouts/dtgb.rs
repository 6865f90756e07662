//! The layout of the Dynamic Text-attributed Graph Benchmark: three CSV files.

use anyhow::{Result, bail, ensure};
use cross_common::quote;
use cross_graph::{Event, GraphBuilder, NO_LABEL, NO_TEXT, TextId, TextInterner};

use super::{bundle::Bundle, by_id::ById, events::push};
use crate::{
    Dataset, LabelOf,
    ids::{self, without_zero_decimal},
    labels::LabelNumbers,
    table::Table,
};

pub(crate) const EDGES: &str = "edge_list.csv";
pub(crate) const NODE_TEXTS: &str = "entity_text.csv";
pub(crate) const EVENT_TEXTS: &str = "relation_text.csv";

pub(super) fn read(bundle: &Bundle) -> Result<Dataset> {
    let (mut builder, mut labels) = (GraphBuilder::default(), LabelNumbers::default());
    let (mut nodes, mut texts) = (ById::default(), ById::default());
    // Id 0 is padding, and becomes a node only if an event uses it.
    let mut text_of_zero = NO_TEXT;
    let has_node_texts = bundle.table(NODE_TEXTS, |table| {
        read_texts(table, &mut builder.texts, |id, text| {
            if id == "0" {
                text_of_zero = text;
                return true;
            }
            let node = builder.nodes.intern(id);
            builder.nodes.set_text(node, text);
            nodes.insert(id, node)
        })
    })?;
    let described = builder.nodes.len();
    let has_event_texts =
        bundle.table(EVENT_TEXTS, |table| read_texts(table, &mut builder.texts, |id, text| texts.insert(id, text)))?;
    bundle.table(EDGES, |table| {
        let (source, destination, time) = (table.column("u")?, table.column("i")?, table.column("ts")?);
        let (text, label) = (has_event_texts.map(|()| table.column("r")).transpose()?, table.column("label").ok());
        table.for_each(|row| {
            let [source, destination] = [source, destination].map(|end| nodes.node(&mut builder.nodes, row.get(end)));
            let (source, destination) = (source?, destination?);
            let text = match text.map(|column| without_zero_decimal(row.get(column))).map(|id| (id, texts.get(id))) {
                Some((_, Some(text))) => text,
                None | Some(("0", None)) => NO_TEXT,
                Some((id, None)) => bail!("r is {}, but {EVENT_TEXTS} has no text with that id", quote(id)),
            };
            let label = label.map_or(NO_LABEL, |column| labels.number(row.get(column)));
            push(&mut builder.events, Event { time: row.get(time).parse()?, source, destination, text, label })
        })
    })?;
    let zero = builder.nodes.find("0").inspect(|&node| builder.nodes.set_text(node, text_of_zero));
    let missing = builder.nodes.len() - described - usize::from(zero.is_some());
    let note = has_node_texts.filter(|()| missing > 0).map(|()| format!("{NODE_TEXTS} lacks {missing} of the nodes"));
    let labels = labels.finish_unless_constant(LabelOf::Edge, &mut builder.events);
    Ok(Dataset { labels, notes: note.into_iter().collect(), ..Dataset::new(builder.build()) })
}

/// `keep` takes each id with its text, and says whether the id is new.
fn read_texts(table: Table, texts: &mut TextInterner, mut keep: impl FnMut(&str, TextId) -> bool) -> Result<()> {
    let (id, text) = (table.column("i")?, table.column("text")?);
    table.for_each(|row| {
        let id = ids::clean(row.get(id))?;
        ensure!(keep(&id, texts.intern(row.get(text))), "the id {} already has a text; remove one", quote(&id));
        Ok(())
    })
}
