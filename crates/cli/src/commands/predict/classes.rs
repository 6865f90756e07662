//! `cross predict` for a static classifier of nodes.

use anyhow::Result;
use cross::{
    Engine,
    common::ensure_argument,
    data::{Dataset, End, Format, batch, find_node, number_array, text_array},
    graph::NodeId,
};

use super::Args;
use crate::{app::App, run_args::node};

impl Args {
    /// With two kinds of node, only the kinds that have labels are meant.
    pub(super) fn classify(&self, engine: &Engine, format: Option<Format>, dataset: &Dataset, app: &App) -> Result<()> {
        let ranks = self.top.is_some() || self.new_only || self.candidates.is_some() || self.exhaustive;
        ensure_argument!(!ranks, "the run classifies nodes, so the options that rank destinations do not apply");
        let (graph, all) = (&dataset.graph, 0..dataset.graph.nodes().len() as NodeId);
        let labelled = || dataset.node_labels.of.keys().filter_map(|name| graph.nodes().find(name));
        let mut ends = vec![End::Source, End::Destination];
        ends.retain(|&end| {
            labelled().next().is_none() || labelled().any(|node| dataset.kind(node).is_none_or(|kind| kind == end))
        });
        let named = |id: &String| find_node(graph, id, ends[0]).or_else(|_| node(dataset, id, ends[ends.len() - 1]));
        let nodes: Vec<_> = match self.all {
            true => all.filter(|&node| dataset.kind(node).is_none_or(|kind| ends.contains(&kind))).collect(),
            false => self.source.iter().map(named).collect::<Result<_>>()?,
        };
        let classes = engine.classify(&nodes)?;
        let rows = || {
            nodes
                .iter()
                .zip(&classes)
                .flat_map(|(&node, own)| own.iter().map(move |(label, chance)| (node, label, *chance)))
        };
        let columns = vec![
            ("id", text_array(rows().map(|row| dataset.id(row.0)))),
            ("label", text_array(rows().map(|row| row.1.as_str()))),
            ("score", number_array(rows().map(|row| row.2))),
            ("text", text_array(rows().map(|row| dataset.text(row.0)))),
        ];
        self.show(&batch(columns), format, app)
    }
}
