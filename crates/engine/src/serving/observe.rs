//! How an engine takes in new rows: a slow half beside its queries, and a quick half that changes it.

use anyhow::Result;
use cross_common::{Silent, ensure_argument, invalid_argument};
use cross_data::{Added, Import, check_addition};
use cross_graph::Time;
use cross_text::Summarizer;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    engine::{Engine, History},
    observation::{Derived, NewRows, needs_rebuild},
    on_the_spot::OnTheSpot,
};

/// New rows with all that is slow about them done, which [`Engine::commit`] takes in.
pub struct Observation {
    version: u64,
    change: Change,
}

enum Change {
    InPlace(Box<NewRows>, Box<Derived>),
    Rebuilt(Box<Engine>, Added),
}

/// What an engine took in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Observed {
    /// The counts of events and nodes.
    #[serde(flatten)]
    pub added: Added,
    /// The summaries that are due and were left out, as only a server could write them.
    pub summaries_missing: usize,
    /// Sentences that name the history's stray events, and say why summaries are missing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Engine {
    /// Takes in new events and node texts, read as the dataset's own were. An event that it has already is not added
    /// again, unless [`Import::keep_repeats`]. Nothing is stored, which is `Library::append`'s job, and no server is
    /// called but one that the workspace permits.
    pub fn observe(&mut self, rows: &Import) -> Result<Observed> {
        self.commit(self.prepare(rows)?)
    }

    /// The slow half of [`Engine::observe`], during which the engine can go on answering.
    pub fn prepare(&self, rows: &Import) -> Result<Observation> {
        let Engine { run, dataset, .. } = self;
        let (workspace, forgotten) = &self.workspace.resumed()?;
        let mut read = rows.read_for(dataset)?;
        let events_forgotten = forgotten.leave_out(&mut read);
        let new = NewRows { rows: read, keep_repeats: rows.keep_repeats, events_forgotten };
        check_addition(dataset, &new.rows)?;
        let refit = self.refit_due(new.rows.graph.events().len());
        let change = match &self.history {
            History::Temporal(history)
                if refit.is_none()
                    && history.can_catch_up(run, new.first_in(&dataset.graph))
                    && !needs_rebuild(run, dataset, &new, history.encoder.is_some()) =>
            {
                let summarizer = Summarizer { loaded: self.writer.clone(), ..workspace.summarizer()? };
                let derived = Derived::new(workspace, &summarizer, run, dataset, &new, history.encoder.as_ref())?;
                Change::InPlace(Box::new(new), Box::new(derived))
            }
            _ => {
                let mut dataset = dataset.clone();
                let added = new.add_to(&mut dataset)?;
                let run = refit.map_or(Ok(run.clone()), |fit| fit(workspace, &dataset, Some(Time::MAX), &Silent))?;
                let history = History::new(workspace, &run, &mut dataset, &*self.progress)?;
                let rebuilt = Engine::of(self.workspace.clone(), run, dataset, history, self.time);
                rebuilt.warm_up();
                Change::Rebuilt(Box::new(rebuilt), added)
            }
        };
        Ok(Observation { version: self.version, change })
    }

    /// The quick half of [`Engine::observe`]. No other observation may have been committed since this one was prepared.
    pub fn commit(&mut self, observation: Observation) -> Result<Observed> {
        ensure_argument!(
            observation.version == self.version,
            "the engine has changed since these rows were prepared: prepare them again"
        );
        self.version += 1;
        self.on_the_spot.iter_mut().for_each(OnTheSpot::forget_earlier);
        match (observation.change, &mut self.history) {
            (Change::InPlace(new, derived), History::Temporal(history)) => {
                let first = new.first_in(&self.dataset.graph);
                let added = history.extend(&self.run, &mut self.dataset, &new, first, &derived)?;
                let graph = &history.prepared.graph;
                self.indexes.catch_up(graph, first, self.run.manifest.split.validation(graph).end);
                let notes = self.dataset.stray_notes().into_iter().chain(derived.failure).collect();
                Ok(Observed { added, summaries_missing: derived.summaries_missing, notes })
            }
            (Change::InPlace(..), History::Static(_)) => {
                Err(invalid_argument!("these rows were prepared for another engine"))
            }
            (Change::Rebuilt(rebuilt, added), _) => {
                Engine { run: self.run, dataset: self.dataset, history: self.history, indexes: self.indexes, .. } =
                    *rebuilt;
                Ok(Observed { added, summaries_missing: 0, notes: self.dataset.stray_notes() })
            }
        }
    }
}
