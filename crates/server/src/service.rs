//! What each route does, on a thread that may block.

use std::{
    fmt::Write,
    fs, iter,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
};

use anyhow::{Context, Result};
use axum::http::StatusCode;
use cross_common::{Progress, ensure_argument, invalid_argument};
use cross_data::{Format, RecordBatch};
use cross_engine::{
    BriefOptions, Engine, EngineInfo, EventRow, ExplainOptions, NamesOptions, NodeOptions, PredictOptions,
    SearchOptions, SharedEngine, SimilarOptions, SurprisesOptions, Workspace,
};
use cross_train::{QualityHistory, RunOrData, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    error::Refusal,
    lane::Lane,
    limits::{self, at_most},
    metrics::{Metrics, describe},
    watch::{Stamp, stamp},
};

/// The largest `top`, the most candidates and the longest draft of a quick prediction.
const QUICK_TOP: usize = 100;
const QUICK_CANDIDATES: usize = 1000;
const QUICK_TEXT_BYTES: usize = 8 << 10;
const LOGGED_NOTES: usize = 16;

/// The JSON of a response.
pub(crate) type Answer = Result<Vec<u8>, Refusal>;

/// The engine, with all that requests share.
pub(crate) struct Service {
    engine: SharedEngine,
    workspace: Workspace,
    /// The folder that was last opened, as it was named, so that a link is followed anew, and how it was then.
    run: Mutex<(PathBuf, Stamp)>,
    dataset: Option<String>,
    /// The latest notes on new events, so that the log does not repeat one for each request.
    logged: Mutex<Vec<String>>,
    pub progress: Arc<dyn Progress + Send>,
    pub predictions: Lane,
    /// The lane of [long](is_long) predictions, so that no quick one waits behind them.
    pub long_predictions: Lane,
    pub lookups: Lane,
    pub scans: Lane,
    pub changes: Lane,
    /// For `/metrics`, which must answer when the others are full.
    pub reports: Lane,
    pub metrics: Metrics,
}

/// The body of a request that takes no option.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NoOptions {}

/// Which run to go over to.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReloadOptions {
    /// The new run's folder. By default, the present one.
    run: Option<PathBuf>,
}

fn json(value: &impl Serialize) -> Answer {
    Ok(serde_json::to_vec(value).context("cannot write the answer")?)
}

fn rows(table: &RecordBatch) -> Answer {
    let mut json = Vec::new();
    Format::Json.write(table, &mut json)?;
    Ok(json)
}

/// Whether a prediction may take many times as long as one source's top 10 at the engine's own time.
pub(crate) fn is_long(options: &PredictOptions) -> bool {
    options.exhaustive
        || options.all
        || options.at.is_some()
        || options.asked().len() > 1
        || options.exclude.len() > QUICK_CANDIDATES
        || !options.conditions.is_empty()
        || options.top.is_some_and(|top| top > QUICK_TOP)
        || options.candidates.as_ref().is_some_and(|candidates| candidates.len() > QUICK_CANDIDATES)
        || options.text.as_ref().is_some_and(|text| text.len() > QUICK_TEXT_BYTES)
}

/// Opens a run or fits one on data.
fn open_engine(workspace: &Workspace, run: &Path, dataset: Option<&str>, progress: &dyn Progress) -> Result<Engine> {
    let engine = RunOrData::open(workspace, run, dataset, progress)?.engine(workspace, None, progress)?;
    if engine.run().manifest.reads_future() {
        progress.note("The run's summaries are on a schedule that reads the future, so its scores are not leak-free.");
    }
    engine.staleness().iter().for_each(|warning| progress.note(warning));
    Ok(engine)
}

impl Service {
    pub fn open(
        workspace: &Workspace,
        run: &Path,
        dataset: Option<String>,
        progress: Arc<dyn Progress + Send>,
    ) -> Result<Service> {
        let opened = (run.to_owned(), stamp(run));
        let engine = open_engine(workspace, run, dataset.as_deref(), &progress)?;
        engine.warm_up();
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Ok(Service {
            engine: SharedEngine::following(engine),
            workspace: workspace.clone(),
            run: Mutex::new(opened),
            dataset,
            logged: Mutex::default(),
            progress,
            predictions: Lane::new("predictions", 128, cores.max(2))?,
            long_predictions: Lane::new("long predictions", 128, cores + 1)?,
            lookups: Lane::new("lookups", 64, cores + 1)?,
            scans: Lane::new("scans", 4, 1)?,
            changes: Lane::new("changes", 64, 1)?,
            reports: Lane::new("requests for metrics", 16, 1)?,
            metrics: Metrics::default(),
        })
    }

    pub fn overview(&self, _: NoOptions) -> Answer {
        json(&self.engine.ask(|engine| Ok(EngineInfo::of(engine)))?)
    }

    pub fn node(&self, options: NodeOptions) -> Answer {
        json(&self.engine.ask(|engine| options.answer(engine))?)
    }

    pub fn brief(&self, options: BriefOptions) -> Answer {
        json(&self.engine.ask_slowly(|engine| options.answer(engine))?)
    }

    pub fn names(&self, options: NamesOptions) -> Answer {
        at_most("the length of the text in bytes", options.text.len(), limits::TEXT_BYTES)?;
        json(&self.engine.ask_slowly(|engine| Ok(options.answer(engine)))?)
    }

    /// Whether the dataset is one that new events can be stored in.
    pub fn takes_events(&self) -> bool {
        self.engine.ask(|engine| self.workspace.library().appendable(&engine.dataset().reference)).is_ok()
    }

    /// The answer, and the number of candidates that are left out because the dataset lacks them.
    pub fn predict(&self, options: PredictOptions) -> Result<(Vec<u8>, usize), Refusal> {
        let ask = || {
            at_most("top", options.top.unwrap_or(0), limits::TOP)?;
            at_most("the number of sources", options.source.len(), limits::SOURCES)?;
            at_most("the number of destinations", options.destination.len(), limits::SOURCES)?;
            at_most("the number of ids in `exclude`", options.exclude.len(), limits::CANDIDATES)?;
            at_most("the number of conditions in `where`", options.conditions.len(), limits::CONDITIONS)?;
            at_most("the number of candidates", options.candidates.as_ref().map_or(0, Vec::len), limits::CANDIDATES)?;
            at_most("the number of destinations in `with`", options.with.len(), limits::CHOSEN)?;
            at_most(
                "the length of the text in bytes",
                options.text.as_ref().map_or(0, String::len),
                limits::TEXT_BYTES,
            )?;
            let question = |engine: &Engine| {
                if options.all {
                    ensure_argument!(
                        engine.run().forecaster().is_some(),
                        "a request names its sources: for all of them, use `cross predict --all`"
                    );
                    let most = options.top.unwrap_or(engine.dataset().graph.nodes().len());
                    at_most("without `top`, the number of nodes", most, limits::FORECASTS)?;
                }
                let unknown = options.known_candidates(engine.dataset())?.map_or(0, |found| found.unknown.len());
                Ok((options.answer(engine)?, unknown))
            };
            if is_long(&options) { self.engine.ask_slowly(question) } else { self.engine.ask(question) }
        };
        let (table, unknown) = ask()?;
        Ok((rows(&table)?, unknown))
    }

    pub fn explain(&self, options: ExplainOptions) -> Answer {
        at_most("the number of destinations in `with`", options.with.len(), limits::CHOSEN)?;
        json(&self.engine.ask_slowly(|engine| options.answer(engine))?)
    }

    pub fn search(&self, options: SearchOptions) -> Answer {
        at_most("top", options.top.unwrap_or(0), limits::TOP)?;
        at_most("the length of the words in bytes", options.words.iter().map(String::len).sum(), limits::TEXT_BYTES)?;
        rows(&self.engine.ask_slowly(|engine| options.answer(engine))?)
    }

    pub fn similar(&self, options: SimilarOptions) -> Answer {
        at_most("top", options.top.unwrap_or(0), limits::TOP)?;
        rows(&self.engine.ask_slowly(|engine| options.answer(engine))?)
    }

    pub fn surprises(&self, options: SurprisesOptions) -> Answer {
        at_most("top", options.top.unwrap_or(0), limits::TOP)?;
        rows(&self.engine.ask_slowly(|engine| options.answer(engine))?)
    }

    pub fn events(&self, rows: Vec<EventRow>) -> Answer {
        let library = self.workspace.library();
        let reference = self.engine.ask(|engine| Ok(engine.dataset().reference.clone()))?;
        library.appendable(&reference).map_err(|error| Refusal::new(StatusCode::CONFLICT, format!("{error:#}")))?;
        let read = |engine: &Engine| {
            let import = EventRow::import(&rows, engine.dataset())?;
            // One string may list several destinations, though never more than it has bytes.
            if rows.iter().flat_map(|row| &row.destination).map(String::len).sum::<usize>() > limits::EVENTS {
                let events = import.read_for(engine.dataset())?.graph.events().len();
                at_most("the number of events", events, limits::EVENTS)?;
            }
            Ok(import)
        };
        let observed = self.engine.ask(read).and_then(|import| self.engine.observe(&import, Some(&library)));
        let observed = observed.map_err(Refusal::of_events)?;
        let mut logged = self.logged.lock().unwrap_or_else(PoisonError::into_inner);
        observed.notes.iter().filter(|note| !logged.contains(note)).for_each(|note| self.progress.note(note));
        logged.extend(observed.notes.iter().cloned());
        let surplus = logged.len().saturating_sub(LOGGED_NOTES);
        logged.drain(..surplus);
        json(&observed)
    }

    pub fn reload(&self, options: ReloadOptions) -> Answer {
        let reference = self.engine.ask(|engine| Ok(engine.dataset().reference.clone())).ok();
        let open = || {
            let current = self.folder().0.clone();
            let run = options.run.map_or_else(|| Ok(current.clone()), |run| self.find_run(&run, &current))?;
            let found = stamp(&run);
            let engine = open_engine(&self.workspace, &run, self.dataset.as_deref(), &self.progress)?;
            ensure_argument!(
                reference.is_none_or(|reference| reference == engine.dataset().reference),
                "that run is of another dataset: start a server of its own"
            );
            *self.folder() = (run, found);
            Ok(engine)
        };
        let refusal = |error| Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, format!("{error:#}"));
        self.engine.replace(open).map_err(refusal)?;
        self.overview(NoOptions {})
    }

    fn folder(&self) -> MutexGuard<'_, (PathBuf, Stamp)> {
        self.run.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Opens the run again if a fit or an update has ended in its folder. A failure is not tried again until another has.
    pub fn follow_folder(&self) {
        let mut folder = self.folder();
        let found = stamp(&folder.0);
        if found[0].is_some() && std::mem::replace(&mut folder.1, found) != found {
            drop(folder);
            self.progress.note(&match self.reload(ReloadOptions { run: None }) {
                Ok(_) => "The run has changed, and the server has gone over to it.".to_owned(),
                Err(refusal) => format!("The run has changed, and the old one stays: {}", refusal.message),
            });
        }
    }

    fn history(&self) -> Result<QualityHistory> {
        let folder = self.folder().0.clone();
        QualityHistory::read(&folder)
    }

    pub fn quality(&self, _: NoOptions) -> Answer {
        json(&self.history()?.checks)
    }

    /// The run of this path or name. A client may not have the server read any folder that it likes.
    fn find_run(&self, run: &Path, current: &Path) -> Result<PathBuf> {
        let parent = |path: &Path| Some(fs::canonicalize(path).ok()?.parent()?.to_owned());
        let allowed = [parent(current), fs::canonicalize(self.workspace.home.join("runs")).ok()];
        let is_within_reach =
            |path: &PathBuf| path == current || parent(path).is_some_and(|parent| allowed.contains(&Some(parent)));
        let named = allowed.iter().flatten().map(|folder| folder.join(run));
        iter::once(run.to_owned()).chain(named).find(is_within_reach).ok_or_else(|| {
            invalid_argument!("there is no such run beside the one that is served, or among the workspace's runs")
        })
    }

    /// The text of `/metrics`.
    pub fn metrics_text(&self) -> Result<String> {
        let mut out = String::new();
        self.metrics.write(&mut out)?;
        describe(&mut out, "cross_requests_in_flight", "gauge", "Requests that are being answered.")?;
        for lane in [&self.predictions, &self.long_predictions, &self.lookups, &self.scans, &self.changes] {
            writeln!(out, r#"cross_requests_in_flight{{kind="{}"}} {}"#, lane.name, lane.in_flight())?;
        }
        let sizes = |engine: &Engine| Ok([engine.dataset().graph.events().len(), engine.dataset().graph.nodes().len()]);
        for (name, size) in ["events", "nodes"].into_iter().zip(self.engine.ask(sizes)?) {
            describe(&mut out, &format!("cross_{name}"), "gauge", &format!("The {name} of the history."))?;
            writeln!(out, "cross_{name} {size}")?;
        }
        if let Some(check) = self.history().ok().as_ref().and_then(QualityHistory::latest) {
            let dropped = ("quality_dropped".to_owned(), f64::from(check.verdict == Verdict::Dropped));
            let measured = check.figures.iter().map(|(name, share)| (name.clone(), share.value));
            let expected = check.expected.iter().map(|(name, &usual)| (format!("{name}_expected"), usual));
            for (name, figure) in measured.chain(expected).chain([dropped]) {
                describe(&mut out, &format!("cross_{name}"), "gauge", "What the last update found.")?;
                writeln!(out, "cross_{name} {figure}")?;
            }
        }
        Ok(out)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_small_question_about_the_present_is_quick() {
        let ids = |count: usize| Vec::from_iter(0..count);
        let is_long = |options| is_long(&serde_json::from_value(options).unwrap());
        for options in [json!({"source": "ann", "top": 100, "text": "gas"}), json!({"candidates": ids(1000)})] {
            assert!(!is_long(options));
        }
        let long = [
            json!({"top": 101}),
            json!({"candidates": ids(1001)}),
            json!({"source": ids(2)}),
            json!({"exhaustive": true}),
            json!({"at": 5}),
            json!({"text": "gas ".repeat(3000)}),
        ];
        assert!(long.into_iter().all(is_long));
    }
}
