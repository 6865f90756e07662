//! What an engine keeps in memory for a temporal run, so that no query goes through the whole graph.

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
};

use anyhow::Result;
use cross_common::Progress;
use cross_data::{Added, Dataset};
use cross_graph::{Graph, Time};
use cross_models::NodeCache;
use cross_ranker::Catalogue;
use cross_text::LazyEncoder;
use rustc_hash::FxHashMap;

use super::{
    observation::{Derived, NewRows},
    snapshot::{Snapshot, query_time},
};
use crate::{
    run::Run,
    scoring::{ModelState, PreparedGraph, Scorer},
    workspace::Workspace,
};

/// The most events that a late one may move in place. Queries wait while that is done, but not for a rebuild.
const MOVED_EVENTS: usize = 10_000;

/// A temporal run's history, prepared for its model.
pub(super) struct TemporalHistory {
    /// Its graph is a clone of the dataset's, so the two share all their parts.
    pub prepared: PreparedGraph,
    pub encoder: Option<LazyEncoder>,
    /// The nodes that training saw and the graph lacks, with their rows.
    absent: FxHashMap<String, u32>,
    /// These three are for the time after the last event, and are made on first use.
    states: OnceLock<States>,
    catalogue: OnceLock<Catalogue>,
    nodes: Arc<NodeCache>,
}

/// A commit extends to the end of a timestamp, so one at the last timestamp is undone by a further event at that time.
struct States {
    /// At the last commit before the last timestamp.
    settled: ModelState,
    /// At a commit at the last timestamp, if there is one.
    provisional: Option<ModelState>,
}

impl States {
    fn after(run: &Run, prepared: &PreparedGraph, start: ModelState) -> Result<States> {
        let last = prepared.graph.last_regular_time().unwrap_or(Time::MIN);
        let settled = run.scorer(prepared)?.resuming(Cow::Owned(start)).into_state_at(last)?.into_owned();
        let provisional = match run.scorer(prepared)?.resuming(Cow::Borrowed(&settled)).into_state_at(last.next())? {
            Cow::Owned(state) => Some(state),
            Cow::Borrowed(_) => None,
        };
        Ok(States { settled, provisional })
    }

    fn latest(&self) -> &ModelState {
        self.provisional.as_ref().unwrap_or(&self.settled)
    }
}

impl TemporalHistory {
    /// Makes the summaries and vectors that the cache lacks, and gives the dataset's graph its summaries.
    pub fn new(
        workspace: &Workspace,
        run: &Run,
        dataset: &mut Dataset,
        progress: &dyn Progress,
    ) -> Result<TemporalHistory> {
        let prepared = run.prepare(workspace, &dataset.graph, progress)?;
        dataset.graph = prepared.graph.clone();
        let identities = run.metadata.identities.iter().zip(0..);
        let absent = identities.filter(|(name, _)| dataset.graph.nodes().find(name).is_none());
        Ok(TemporalHistory {
            encoder: prepared.lazy_encoder(&run.config.encoder),
            absent: absent.map(|(name, row)| (name.clone(), row)).collect(),
            prepared,
            states: OnceLock::new(),
            catalogue: OnceLock::new(),
            nodes: Arc::default(),
        })
    }

    /// The time just after the last event that is no stray.
    pub fn latest_time(&self, run: &Run) -> Time {
        let graph = &self.prepared.graph;
        let of_links = || query_time(graph.last_regular_time().unwrap_or(Time::MIN), &run.metadata.facts);
        run.forecaster().map_or_else(of_links, |forecaster| forecaster.periods.end_of(graph))
    }

    /// A scorer for queries from `first` on. It starts from the kept state, unless that has seen too much.
    pub fn scorer<'a>(&'a self, run: &'a Run, first: Time) -> Result<Scorer<'a>> {
        let scorer = run.scorer(&self.prepared)?;
        if self.prepared.graph.last_regular_time().is_some_and(|last| first <= last) {
            return Ok(scorer);
        }
        let states = match self.states.get() {
            Some(states) => states,
            None => {
                let states = States::after(run, &self.prepared, ModelState::start(scorer.model))?;
                self.states.get_or_init(|| states)
            }
        };
        Ok(scorer.resuming(Cow::Borrowed(states.latest())))
    }

    /// The view of one time. Only an earlier time than the latest, or a change of nodes in between, costs a pass.
    pub fn snapshot<'a>(
        &'a self,
        run: &'a Run,
        dataset: &'a Dataset,
        time: Time,
        progress: &'a dyn Progress,
    ) -> Result<Snapshot<'a>> {
        let graph = &self.prepared.graph;
        let latest = self.latest_time(run);
        let kept =
            (time >= latest).then(|| self.catalogue.get_or_init(|| Catalogue::new(dataset, graph.before(latest))));
        let catalogue = match kept.filter(|kept| time == latest || kept.is_lasting()) {
            Some(kept) => Cow::Borrowed(kept),
            None => Cow::Owned(Catalogue::new(dataset, graph.before(time))),
        };
        let state = self.scorer(run, time)?.into_state_at(time)?;
        let nodes = if time == latest { self.nodes.clone() } else { Arc::default() };
        Ok(Snapshot { run, dataset, prepared: &self.prepared, time, state, catalogue, nodes, progress })
    }

    /// Whether it should [`extend`](Self::extend) to rows that come after its `first` events, and not be made anew.
    pub fn can_catch_up(&self, run: &Run, first: usize) -> bool {
        let events = self.prepared.graph.events().len();
        // A state that has seen later events is replayed from the start.
        let is_replayed = self.states.get().is_some_and(|states| states.settled.committed > first);
        let moved = if is_replayed { events } else { events - first };
        // A rebuild needs every summary, and a server that is down must not cost the events.
        moved <= MOVED_EVENTS || run.manifest.recipe.as_ref().is_some_and(|recipe| recipe.writer.is_remote())
    }

    /// Adds new rows to the dataset, and catches up with them. `first` is the number of events before the earliest.
    pub fn extend(
        &mut self,
        run: &Run,
        dataset: &mut Dataset,
        new: &NewRows,
        first: usize,
        derived: &Derived,
    ) -> Result<Added> {
        let known = std::mem::take(&mut self.nodes);
        let nodes = new.rows.graph.nodes();
        let mut node_texts_stay = !nodes.are_described() && self.catalogue.get().is_some_and(Catalogue::is_lasting);
        let late_strays = |graph: &Graph| graph.events()[graph.regular().end..].to_vec();
        let strays = late_strays(&dataset.graph);
        // A graph that shares its parts would copy them all in order to change.
        self.prepared.graph = Graph::default();
        let added = new.add_to(dataset);
        for (name, original) in derived.nodes.iter().filter(|_| added.is_ok()) {
            if let Some(node) = dataset.graph.nodes().find(name) {
                node_texts_stay &= !dataset.graph.chains_mut().replace(node, &derived.chains, *original);
            }
        }
        let vector = |text: &str| derived.vectors.get(text).cloned().unwrap_or_default();
        self.prepared.grow(dataset.graph.clone(), vector, |name| self.absent.get(name).copied());
        let added = added?;

        // The present has then moved past other events than the new ones.
        let has_other_strays = strays != late_strays(&dataset.graph);
        if has_other_strays {
            self.catalogue.take();
        }
        let (past, context) = (self.prepared.graph.before(self.latest_time(run)), run.context(&self.prepared));
        let named: Vec<_> = nodes.parts().0.iter().filter_map(|name| dataset.graph.nodes().find(name)).collect();
        if let Some(catalogue) = self.catalogue.get_mut() {
            catalogue.catch_up(dataset, past, context, first.min(dataset.graph.regular().end), &named);
        }
        if node_texts_stay && !has_other_strays {
            known.advance(&named);
            self.nodes = known;
        }
        if added.events_added > 0
            && let Some(States { settled, provisional }) = self.states.take()
        {
            // After a late event, or after a failure here, the next query replays the stream.
            let start = provisional.into_iter().chain([settled]).find(|state| state.committed <= first);
            let states = start.and_then(|start| States::after(run, &self.prepared, start).ok());
            self.states = states.map_or_else(OnceLock::new, OnceLock::from);
        }
        Ok(added)
    }
}
