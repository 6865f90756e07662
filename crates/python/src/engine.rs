//! An engine, which several Python threads may ask at once.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::Result;
use cross::{
    Workspace,
    common::{Progress, ensure_argument, invalid_argument},
    data::{RecordBatch, extend},
    engine::{
        BriefOptions, EngineInfo, EventRow, ExplainOptions, METRICS, NodeOptions, PredictOptions, Run, SearchOptions,
        ServerPermit, SharedEngine, SimilarOptions, SurprisesOptions, files, pair_probability_table, pair_table,
        run_files, time_option, vector_table,
    },
    train::RunOrData,
};
use pyo3::prelude::*;
use pyo3_arrow::PyRecordBatch;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    job::{self, CurrentJob, Reporter},
    rows::{Rows, is_empty},
};

/// An open run. Options are JSON, with the keys that the server takes.
#[pyclass(frozen, module = "cross_ttag._native")]
pub struct Engine {
    shared: SharedEngine,
    workspace: Workspace,
    /// Whether it has ever observed rows without storing them.
    has_diverged: AtomicBool,
}

/// An error names its keyword. A place in the JSON would mean nothing to the caller, who never saw it.
pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    let options: serde_json::Value = serde_json::from_str(json)?;
    serde_path_to_error::deserialize(options).map_err(|error| invalid_argument!("{error}"))
}

impl Engine {
    fn table(
        &self,
        reporter: &Reporter,
        question: impl FnOnce(&cross::Engine) -> Result<RecordBatch> + Send,
    ) -> PyResult<PyRecordBatch> {
        job::run(reporter, |_| self.shared.ask(question)).map(PyRecordBatch::new)
    }

    fn json<T: Serialize>(
        &self,
        reporter: &Reporter,
        question: impl FnOnce(&cross::Engine) -> Result<T> + Send,
    ) -> PyResult<String> {
        job::run(reporter, |_| Ok(serde_json::to_string(&self.shared.ask(question)?)?))
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn open(
        place: &str,
        run: PathBuf,
        dataset: Option<String>,
        servers: Vec<String>,
        reporter: Reporter,
    ) -> PyResult<Engine> {
        job::run(&reporter, |progress| {
            let mut workspace = crate::call(place, Arc::new(CurrentJob))?.workspace()?;
            if !servers.is_empty() {
                workspace.permit = ServerPermit::for_run(&Run::open(&workspace, &run)?, &servers)?;
            }
            let engine = RunOrData::open(&workspace, &run, dataset.as_deref(), &progress)?
                .engine(&workspace, None, &progress)?;
            engine.staleness().iter().for_each(|warning| progress.note(warning));
            let shared = SharedEngine::new(engine.reporting_to(Arc::new(CurrentJob)));
            Ok(Engine { shared, workspace, has_diverged: AtomicBool::new(false) })
        })
    }

    /// An engine with the same history, which then goes its own way.
    fn copy(&self, reporter: Reporter) -> PyResult<Engine> {
        job::run(&reporter, |_| {
            let workspace = self.workspace.clone();
            let engine = self.shared.ask(cross::Engine::duplicate)?;
            let shared = SharedEngine::new(engine.reporting_to(Arc::new(CurrentJob)));
            Ok(Engine { shared, workspace, has_diverged: self.has_diverged.load(Ordering::Relaxed).into() })
        })
    }

    fn overview(&self, reporter: Reporter) -> PyResult<String> {
        self.json(&reporter, |engine| Ok(EngineInfo::of(engine)))
    }

    fn metrics(&self, reporter: Reporter) -> PyResult<String> {
        self.json(&reporter, |engine| {
            ensure_argument!(
                engine.has_saved_run(),
                "a quick fit has no test results: train the config quick for them"
            );
            files::read_json::<serde_json::Value>(&run_files(&engine.run().folder).join(METRICS))
        })
    }

    fn predict(&self, options: &str, reporter: Reporter) -> PyResult<PyRecordBatch> {
        self.table(&reporter, |engine| {
            let options = parse::<PredictOptions>(options)?;
            let note = options.known_candidates(engine.dataset())?.and_then(|candidates| candidates.note());
            note.iter().for_each(|note| CurrentJob.note(note));
            options.answer(engine)
        })
    }

    fn predict_pairs(&self, rows: Rows, probability: bool, reporter: Reporter) -> PyResult<PyRecordBatch> {
        self.table(&reporter, |engine| {
            let (_, import) = rows.into_import()?;
            let pairs = match engine.run().is_static() {
                _ if is_empty(&import) => Vec::new(),
                true => import.read_timeless_pairs(engine.dataset())?,
                false => import.read_pairs(engine.dataset())?,
            };
            if probability { pair_probability_table(engine, &pairs) } else { pair_table(engine, &pairs) }
        })
    }

    fn explain(&self, options: &str, reporter: Reporter) -> PyResult<String> {
        self.json(&reporter, |engine| parse::<ExplainOptions>(options)?.answer(engine))
    }

    fn search(&self, options: &str, reporter: Reporter) -> PyResult<PyRecordBatch> {
        self.table(&reporter, |engine| parse::<SearchOptions>(options)?.answer(engine))
    }

    fn similar(&self, options: &str, reporter: Reporter) -> PyResult<PyRecordBatch> {
        self.table(&reporter, |engine| parse::<SimilarOptions>(options)?.answer(engine))
    }

    fn surprises(&self, options: &str, reporter: Reporter) -> PyResult<PyRecordBatch> {
        self.table(&reporter, |engine| parse::<SurprisesOptions>(options)?.answer(engine))
    }

    fn brief(&self, options: &str, reporter: Reporter) -> PyResult<String> {
        self.json(&reporter, |engine| parse::<BriefOptions>(options)?.answer(engine))
    }

    fn node(&self, options: &str, reporter: Reporter) -> PyResult<String> {
        self.json(&reporter, |engine| parse::<NodeOptions>(options)?.answer(engine))
    }

    fn vectors(&self, at: Option<&str>, state: bool, reporter: Reporter) -> PyResult<PyRecordBatch> {
        self.table(&reporter, |engine| {
            let at = time_option(engine.dataset(), "at", at)?;
            let vectors = if state { engine.node_states(at)? } else { engine.node_vectors(at)? };
            Ok(vector_table(engine.dataset(), &vectors))
        })
    }

    fn observe(&self, rows: Rows, store: bool, reporter: Reporter) -> PyResult<String> {
        job::run(&reporter, |progress| {
            let (_, mut import) = rows.into_import()?;
            if is_empty(&import) {
                import = self.shared.ask(|engine| EventRow::import(&[], engine.dataset()))?;
            }
            let library = store.then(|| self.workspace.library());
            let observed = self.shared.observe(&import, library.as_ref())?;
            observed.notes.iter().for_each(|note| progress.note(note));
            self.has_diverged.fetch_or(!store, Ordering::Relaxed);
            Ok(serde_json::to_string(&observed)?)
        })
    }

    /// Whether it has observed anything that the stored dataset still lacks.
    fn has_unstored_rows(&self, reporter: Reporter) -> PyResult<bool> {
        let compare = |engine: &cross::Engine| {
            let mut stored = self.workspace.dataset(Some(&engine.dataset().reference))?;
            let lacking = extend(&mut stored, engine.dataset(), false)?;
            Ok(lacking.events_added + lacking.nodes_added + lacking.node_texts_changed > 0)
        };
        job::run(&reporter, |_| Ok(self.has_diverged.load(Ordering::Relaxed) && self.shared.ask(compare)?))
    }
}
