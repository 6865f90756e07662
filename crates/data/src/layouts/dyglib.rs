//! DyGLib's processed files: `ml_NAME.csv`, and the features of its events and nodes.

use anyhow::Result;
use cross_graph::{Event, NO_LABEL, Nodes};

use super::{
    bundle::Bundle,
    by_id::ById,
    events::{featured, push},
    npy::FeatureFiles,
};
use crate::{Dataset, LabelOf, ids::without_zero_decimal, labels::LabelNumbers};

pub(super) fn companions(stem: &str) -> [String; 2] {
    [format!("{stem}.npy"), format!("{stem}_node.npy")]
}

pub(super) fn read(bundle: &Bundle, stem: &str) -> Result<Dataset> {
    let [of_events, of_nodes] = companions(stem);
    let mut files = FeatureFiles::read(bundle, &of_events, &of_nodes)?;
    let (mut nodes, mut ids, mut labels, mut events) =
        (Nodes::default(), ById::default(), LabelNumbers::default(), Vec::new());
    bundle.table(&format!("{stem}.csv"), |table| {
        let (source, destination, time) = (table.column("u")?, table.column("i")?, table.column("ts")?);
        let (index, label) = (table.column("idx")?, table.column("label").ok());
        table.for_each(|row| {
            let event = Event {
                time: row.get(time).parse()?,
                source: ids.node(&mut nodes, row.get(source))?,
                destination: ids.node(&mut nodes, row.get(destination))?,
                text: files.event(|| without_zero_decimal(row.get(index)).parse().ok())?,
                label: label.map_or(NO_LABEL, |column| labels.number(row.get(column))),
            };
            push(&mut events, event)
        })
    })?;
    let (labels, of_nodes) = (labels.finish_unless_constant(LabelOf::Source, &mut events), files.nodes(&nodes, 0)?);
    Ok(Dataset { labels, ..Dataset::new(featured(nodes, files.features, events, &of_nodes)) })
}
