//! `cross predict` for a static model.

use anyhow::Result;
use cross::{
    common::ensure_argument,
    data::{Column, Dataset, End, Format, Frame, find_node, read_timeless_pairs},
    graph::NodeId,
    train::{Run, StaticPredictor, Task},
};

use super::Args;
use crate::{app::App, run_args::node};

impl Args {
    pub(super) fn ask_static(&self, format: Option<Format>, run: &Run, dataset: &Dataset, app: &App) -> Result<()> {
        ensure_argument!(self.recall.is_none(), "a static model ranks every destination, so --recall does not apply");
        let predictor = self.moment.static_predictor(run, dataset, app)?;
        if let Some(path) = &self.pairs {
            let pairs = read_timeless_pairs(path, &dataset.graph)?;
            let side = |side: usize| Column::Text(pairs.iter().map(|pair| dataset.id(pair[side])).collect());
            let columns = vec![
                ("source", side(0)),
                ("destination", side(1)),
                ("score", Column::Number(predictor.score(&pairs)?)),
            ];
            return self.show(&Frame { columns }, format, app);
        }
        if run.config.task == Task::Node {
            return self.classify(&predictor, format, dataset, app);
        }
        let sources = if self.all { predictor.eligible(End::Source) } else { self.sources(dataset)? };
        self.show_ranked(&predictor.rank(&sources, &self.search(dataset)?)?, dataset, None, format, app)
    }

    /// With two kinds of node, only the kinds that have labels are meant.
    fn classify(
        &self,
        predictor: &StaticPredictor,
        format: Option<Format>,
        dataset: &Dataset,
        app: &App,
    ) -> Result<()> {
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
        let classes = predictor.classify(&nodes)?;
        let rows = || {
            nodes
                .iter()
                .zip(&classes)
                .flat_map(|(&node, own)| own.iter().map(move |(label, chance)| (node, label, *chance)))
        };
        let columns = vec![
            ("id", Column::Text(rows().map(|row| dataset.id(row.0)).collect())),
            ("label", Column::Text(rows().map(|row| row.1.as_str()).collect())),
            ("score", Column::Number(rows().map(|row| row.2).collect())),
            ("text", Column::Text(rows().map(|row| dataset.text(row.0)).collect())),
        ];
        self.show(&Frame { columns }, format, app)
    }
}
