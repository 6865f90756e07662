//! The slow part of observing: the summaries that new events make due, and the vectors of new texts.

use anyhow::Result;
use cross_data::{Added, Dataset, extend, next_text_time, readable_id, supersedes};
use cross_graph::{Chains, Graph, NodeId, Time, Timeline};
use cross_text::{Control, LazyEncoder, Recipe, Report, Summarizer};
use rustc_hash::FxHashMap;

use crate::{run::Run, workspace::Workspace};

/// Rows that have been read for a dataset.
pub(super) struct NewRows {
    pub rows: Dataset,
    /// Whether an event that the dataset has is added again.
    pub keep_repeats: bool,
    /// The number of events that were left out, since they are those of a forgotten id.
    pub events_forgotten: usize,
}

impl NewRows {
    /// The number of a graph's events that come before all of these.
    pub fn first_in(&self, graph: &Graph) -> usize {
        self.rows.graph.events().first().map_or(graph.events().len(), |event| graph.count_before(event.time))
    }

    pub fn add_to(&self, dataset: &mut Dataset) -> Result<Added> {
        Ok(Added { events_forgotten: self.events_forgotten, ..extend(dataset, &self.rows, self.keep_repeats)? })
    }
}

/// What new rows need beside themselves. Nodes go by name, as new ones have no id yet.
#[derive(Default)]
pub(super) struct Derived {
    /// The whole chain and the descriptions of each node for which they may have changed.
    pub chains: Chains,
    /// The names of those nodes, with their ids in `chains`.
    pub nodes: Vec<(String, NodeId)>,
    /// The summaries that are due and that only a server could write.
    pub summaries_missing: usize,
    /// Why they are missing, if any are.
    pub failure: Option<String>,
    /// The vector of each text that the graph lacks.
    pub vectors: FxHashMap<String, Vec<i16>>,
}

/// Whether the rows reach further than their own nodes' chains, so that everything has to be prepared again.
pub(super) fn needs_rebuild(run: &Run, dataset: &Dataset, new: &NewRows, has_encoder: bool) -> bool {
    let NewRows { rows: new, keep_repeats, .. } = new;
    let has_first_text = new.graph.has_text() && !has_encoder && run.metadata.facts.text_width() > 0;
    let is_shared = |recipe: &Recipe| recipe.writer.is_given() || recipe.control == Some(Control::Shuffled);
    let future = next_text_time(dataset);
    let is_backdated = |(node, timeline): (NodeId, &Timeline)| {
        dataset.graph.nodes().find(new.graph.nodes().name(node)).is_some()
            && timeline.times().any(|time| Some(time) < future)
    };
    has_first_text
        || future.is_none()
        || supersedes(dataset, new, *keep_repeats)
        || run.manifest.recipe.as_ref().is_some_and(is_shared)
        || new.graph.nodes().timelines().into_iter().any(is_backdated)
}

impl Derived {
    /// Writes the summaries and embeds the texts, through the cache. It calls no server that the run has no permit for.
    pub fn new(
        workspace: &Workspace,
        summarizer: &Summarizer,
        run: &Run,
        dataset: &Dataset,
        new: &NewRows,
        encoder: Option<&LazyEncoder>,
    ) -> Result<Derived> {
        let mut derived = Derived::default();
        if let Some(recipe) = run.manifest.recipe.as_ref().filter(|_| dataset.graph.has_text()) {
            derived.summarise(summarizer, recipe, run.permit.allows(recipe), dataset, new)?;
        }
        let Some(encoder) = encoder else { return Ok(derived) };
        let (graph, new) = (&dataset.graph, &new.rows);
        let summaries = derived.chains.texts().iter();
        let names = new.graph.nodes().parts().0.iter().filter(|name| graph.nodes().find(name).is_none());
        let texts: Vec<&str> = (new.graph.texts().iter().filter(|text| graph.find_text(text).is_none()))
            .chain(summaries.filter(|text| !graph.chains().has_text(text)))
            .chain(names.filter_map(readable_id).filter(|_| run.config.model.reads_ids()))
            .collect();
        let rows = run.vector_store(workspace)?.rows(&texts, encoder)?;
        let rows = rows.chunks(run.metadata.facts.text_width()).map(<[i16]>::to_vec);
        derived.vectors = texts.into_iter().map(str::to_owned).zip(rows).collect();
        Ok(derived)
    }

    /// A summary or a description reads only its own node and that node's events, so a copy of those is enough to write it on.
    fn summarise(
        &mut self,
        summarizer: &Summarizer,
        recipe: &Recipe,
        may_pay: bool,
        dataset: &Dataset,
        new: &NewRows,
    ) -> Result<()> {
        let mut local = surroundings(dataset, &new.rows);
        new.add_to(&mut local)?;
        let (graph, new) = (&local.graph, &new.rows);
        let is_active = |&node: &NodeId| recipe.describes() || !new.graph.through(Time::MAX).history(node).is_empty();
        let active = (0..new.graph.nodes().len() as NodeId).filter(is_active);
        let nodes: Vec<NodeId> = active.filter_map(|node| graph.nodes().find(new.graph.nodes().name(node))).collect();
        // A server that is down must not cost the events, so its summaries then count as missing.
        let (chains, report) = match may_pay.then(|| summarizer.write_chains_of(graph, recipe, &nodes)) {
            Some(Ok(written)) => written,
            unpaid => {
                let failure = unpaid.and_then(Result::err).map(|error| format!("{error:#}"));
                let (chains, report) = summarizer.chains_of(graph, recipe, &nodes)?;
                (chains, Report { failure, ..report })
            }
        };
        if !recipe.writer.is_remote() {
            report.ensure_complete()?;
        }
        self.summaries_missing = report.missing.max(report.failed);
        self.failure = recipe.writer.server().filter(|_| self.summaries_missing > 0).map(|server| {
            let unnamed = || format!("their server is called only if the run is opened with `base_url={server}`");
            format!("Some summaries are missing: {}", report.failure.unwrap_or_else(unnamed))
        });
        self.chains = chains;
        self.nodes = nodes.into_iter().map(|node| (graph.nodes().name(node).to_owned(), node)).collect();
        Ok(())
    }
}

/// The part of the dataset that the nodes of `new` have been in. It has its fringe too, by which texts are dated.
fn surroundings(dataset: &Dataset, new: &Dataset) -> Dataset {
    let graph = &dataset.graph;
    let known: Vec<NodeId> = new.graph.nodes().parts().0.iter().filter_map(|name| graph.nodes().find(name)).collect();
    let histories = known.iter().flat_map(|&node| graph.through(Time::MAX).history(node));
    let mut events: Vec<usize> = histories.map(|link| link.event() as usize).chain(graph.fringe()).collect();
    events.sort_unstable();
    events.dedup();
    Dataset {
        graph: graph.excerpt(&known, &events),
        keys: dataset.keys.select(events).into(),
        name: dataset.name.clone(),
        labels: dataset.labels.clone(),
        two_kinds: dataset.two_kinds,
        mapping: dataset.mapping.clone(),
        ..Dataset::new(Graph::default())
    }
}
