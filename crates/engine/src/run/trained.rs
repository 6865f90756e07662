//! A trained model, read back from its folder.

use std::{
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use cross_common::{Progress, invalid_argument};
use cross_data::Dataset;
use cross_eval::Task;
use cross_graph::Graph;
use cross_models::{Model, statics::StaticNetwork};
use cross_nn::Weights;
use cross_ranker::{Calibration, DraftHead, Fitting, Forecaster, Heads, MessageIndex, PreRanker, Ranker};
use cross_text::Writer;

use super::{
    classifier_head::ClassifierHead,
    folder::{
        CALIBRATION, CONFIG, DRAFT_HEAD, FORECASTER, HEADS, METADATA, PRE_RANKER, REPLIES, VECTORS, WEIGHTS, damaged,
        run_files,
    },
    lock::RunLock,
    manifest::Manifest,
    metadata::RunMetadata,
    provenance::Lineage,
    record::RunRecord,
};
use crate::{
    config::Config,
    files,
    permit::ServerPermit,
    scoring::{DraftScorer, PreparedGraph, Scorer},
    workspace::Workspace,
};

/// The most messages that a calibration is fitted on.
const CALIBRATED_MESSAGES: usize = 1000;

/// A trained model with all that it was made from. Clones share the weights.
#[derive(Clone)]
pub struct Run {
    /// The folder that holds it.
    pub folder: PathBuf,
    /// The data, split and summaries that it was made from.
    pub manifest: Manifest,
    /// Its settings.
    pub config: Config,
    /// What training found out beside the weights.
    pub metadata: Arc<RunMetadata>,
    /// The model's parameters.
    pub weights: Arc<Weights>,
    /// What makes its short lists, if it has one.
    pub pre_ranker: Option<Arc<PreRanker>>,
    /// What turns its scores into probabilities. Only a temporal run of the link task has one, and none of 0.1.0.
    pub calibration: Option<Arc<Calibration>>,
    /// What reads a query's own text, if it was trained to.
    pub draft_head: Option<Arc<DraftHead>>,
    /// What answers its further questions, as far as training has fitted that.
    pub heads: Heads,
    /// The servers that it may call for new summaries and text vectors.
    pub permit: ServerPermit,
    network: Arc<Network>,
}

/// A run's model, built on its weights.
pub enum Network {
    /// A temporal model, with its classifier if the task has classes.
    Temporal(Box<dyn Model>, Option<Box<ClassifierHead>>),
    /// A static model, which is `None` for a language model.
    Static(Option<StaticNetwork>),
    /// What forecasts nodes. It holds its own weights.
    Forecast(Box<Forecaster>),
}

impl Network {
    /// Builds the config's model, and adds its parameters to `weights`.
    pub fn new(config: &Config, metadata: &RunMetadata, weights: &Weights) -> Result<Network> {
        let (model, known) = (&config.model, metadata.classes.as_ref());
        if model.family().is_some() {
            let network = (!model.is_prompted()).then(|| {
                cross_models::build_static(model, &metadata.facts, known.map(|known| known.names.len()), weights)
            });
            return Ok(Network::Static(network.transpose()?));
        }
        let built = cross_ranker::build(model, &metadata.facts, weights)?;
        let classes =
            known.map(|known| ClassifierHead::new(known, &*built, model.width, weights).map(Box::new)).transpose()?;
        Ok(Network::Temporal(built, classes))
    }
}

impl Run {
    /// A run from its parts, which [`Run::save`] then writes to `folder`.
    pub fn new(
        folder: &Path,
        manifest: Manifest,
        config: Config,
        metadata: RunMetadata,
        weights: Weights,
        network: Network,
    ) -> Run {
        let (metadata, weights, network) = (Arc::new(metadata), Arc::new(weights), Arc::new(network));
        Run {
            folder: folder.to_owned(),
            manifest,
            config,
            metadata,
            weights,
            pre_ranker: None,
            calibration: None,
            draft_head: None,
            heads: Heads::default(),
            permit: ServerPermit::default(),
            network,
        }
    }

    /// Reads the finished run in `folder`, and checks that its files are whole.
    pub fn open(workspace: &Workspace, folder: &Path) -> Result<Run> {
        let manifest = Manifest::read_finished(folder)?;
        let files = run_files(folder);
        let load = || -> Result<Run> {
            let config: Config = toml::from_str(&files::read_text(&files.join(CONFIG))?).context(CONFIG)?;
            let metadata = RunMetadata::read(folder)?;
            let weights = Weights::new(config.train.seed, &workspace.device);
            let network = match config.task {
                Task::Forecast => {
                    let forecaster = Forecaster::restore(&files::read_tensors(&files.join(FORECASTER))?);
                    Network::Forecast(Box::new(forecaster.context(FORECASTER)?))
                }
                _ => Network::new(&config, &metadata, &weights)?,
            };
            weights.restore(&files::read_tensors(&files.join(WEIGHTS))?).context(WEIGHTS)?;
            let tensors = |name| files.join(name).exists().then(|| files::read_tensors(&files.join(name))).transpose();
            let pre_ranker = tensors(PRE_RANKER)?.map(|own| PreRanker::restore(&own).map(Arc::new)).transpose()?;
            let draft_head = tensors(DRAFT_HEAD)?.map(|own| DraftHead::restore(&own).map(Arc::new)).transpose()?;
            let path = files.join(CALIBRATION);
            let calibration = path.exists().then(|| files::read_json(&path).map(Arc::new)).transpose()?;
            Ok(Run {
                pre_ranker,
                calibration,
                draft_head,
                heads: Heads::restore(&tensors(HEADS)?.unwrap_or_default()).context(HEADS)?,
                permit: workspace.permit.clone(),
                ..Run::new(folder, manifest, config, metadata, weights, network)
            })
        };
        load().with_context(|| damaged(folder))
    }

    /// Writes what was learned, and the summaries and vectors of `prepared`, which free the run from this workspace.
    pub fn save(&self, lock: &RunLock, workspace: &Workspace, prepared: &PreparedGraph) -> Result<()> {
        let files = lock.files();
        if let Some(recipe) = self.manifest.recipe.as_ref().filter(|recipe| recipe.writer != Writer::Extractive) {
            files::write_json(&files.join(REPLIES), &workspace.summarizer()?.export(&prepared.graph, recipe)?)?;
        }
        prepared.save_vectors(&files.join(VECTORS))?;
        files::write_json(&files.join(METADATA), &*self.metadata)?;
        files::write_tensors(&files.join(WEIGHTS), &self.weights.snapshot()?)?;
        self.pre_ranker.iter().try_for_each(|own| files::write_tensors(&files.join(PRE_RANKER), &own.snapshot()?))?;
        self.calibration
            .iter()
            .try_for_each(|calibration| files::write_json(&files.join(CALIBRATION), &**calibration))?;
        self.forecaster().iter().try_for_each(|own| files::write_tensors(&files.join(FORECASTER), &own.snapshot()?))?;
        let heads = Some(self.heads.snapshot()?).filter(|tensors| !tensors.is_empty());
        heads.iter().try_for_each(|tensors| files::write_tensors(&files.join(HEADS), tensors))?;
        self.draft_head.iter().try_for_each(|own| files::write_tensors(&files.join(DRAFT_HEAD), &own.snapshot()?))
    }

    /// The dataset of this name or path, or else the one that the run was trained on, as it is now. Unless that is the
    /// run's own data, with or without appended rows, a note says so.
    pub fn dataset(&self, workspace: &Workspace, name: Option<&str>, progress: &dyn Progress) -> Result<Dataset> {
        let (dataset, lineage) = match name {
            Some(name) => {
                let dataset = workspace.library().open(name)?;
                let lineage = self.metadata.lineage(&self.manifest, &dataset);
                (dataset, lineage)
            }
            None => self.metadata.dataset(&self.manifest, &self.folder, workspace)?,
        };
        // A run that an earlier release made here, or that has been moved, becomes known to erasures once it is used.
        let origin = workspace.library().origin(&dataset.reference);
        let stored = &self.manifest.reference;
        let is_own = *stored == dataset.reference || name.is_none() && !Path::new(stored).exists();
        if is_own && origin != dataset.reference {
            RunRecord::write(workspace, &self.folder, origin, &self.manifest).ok();
        }
        if lineage != Lineage::Same {
            progress.note(&format!(
                "The data ({}, {}) differs from what the run was trained on ({}).",
                dataset.name,
                dataset.fingerprint(),
                self.manifest.fingerprint
            ));
        }
        Ok(dataset)
    }

    /// Fails for a run that has learned on positions in place of times, and so is good for its figures alone.
    pub fn ensure_keeps_time(&self) -> Result<()> {
        cross_common::ensure_argument!(
            !self.config.protocol.reads_future(),
            "the run's protocol {} reads the future, so it only gives figures to compare with papers': train one \
             with `protocol=time-to-split`, or without a protocol",
            self.config.protocol.name
        );
        Ok(())
    }

    /// Whether its model is for graphs without times.
    pub fn is_static(&self) -> bool {
        self.config.model.family().is_some()
    }

    /// The network of a static model; `None` for any other, and for a language model.
    pub fn static_network(&self) -> Option<&StaticNetwork> {
        if let Network::Static(network) = &*self.network { network.as_ref() } else { None }
    }

    /// What forecasts nodes, if that is its task.
    pub fn forecaster(&self) -> Option<&Forecaster> {
        if let Network::Forecast(forecaster) = &*self.network { Some(forecaster) } else { None }
    }

    /// The indices of the events at which the model's scores are studied: those after its training period. A refit has
    /// none, and takes those that its protocol would hold out.
    pub fn late_events(&self, graph: &Graph) -> Range<usize> {
        let count = graph.events().len();
        match self.manifest.refit {
            Some(_) => (self.config.protocol.training_end * count as f64) as usize..count,
            None => self.manifest.split.training(graph).end..count,
        }
    }

    /// Whether its queries may carry a text.
    pub fn takes_drafts(&self) -> bool {
        self.draft_head.is_some()
    }

    /// What its feature groups read, on a graph that is prepared for it.
    pub fn context<'a>(&'a self, prepared: &'a PreparedGraph) -> cross_ranker::Context<'a> {
        cross_ranker::Context::new(&self.config.model, &self.metadata.facts, prepared.inputs())
    }

    /// Its ranker on such a graph. Drafts need the graph's [`Run::message_index`].
    pub fn ranker<'a>(&'a self, prepared: &'a PreparedGraph, messages: Option<&'a MessageIndex>) -> Ranker<'a> {
        Ranker {
            context: cross_ranker::Context { messages, ..self.context(prepared) },
            pre_ranker: self.pre_ranker.as_deref(),
            head: self.draft_head.as_deref(),
            calibration: self.calibration.as_deref(),
            sources: self.heads.sources.as_deref(),
            types: self.heads.types.as_deref(),
        }
    }

    /// The index that its drafts are compared with. It is empty for a run that takes none.
    pub fn message_index(&self, graph: &Graph) -> MessageIndex {
        self.draft_head.as_ref().map(|head| MessageIndex::new(graph, head.segmenter)).unwrap_or_default()
    }

    /// Adds the run's head to a scorer, whose graph `index` must be of.
    pub fn draft_scorer<'a>(&'a self, scorer: Scorer<'a>, index: &'a MessageIndex) -> Result<DraftScorer<'a>> {
        let ranker = self.ranker(scorer.prepared, Some(index));
        ranker.head().map(|_| DraftScorer { scorer, ranker, fitted_end: self.manifest.split.validation_end })
    }

    /// Whether it scores links in time, and cheaply enough to fit a [`Calibration`], which a language model does not.
    pub fn can_be_calibrated(&self) -> bool {
        !self.is_static() && self.config.task == Task::Link && !self.config.model.is_prompted()
    }

    /// What its heads are fitted on: the events of `prepared` up to the end of its validation period.
    pub fn fitting<'a>(
        &'a self,
        dataset: &'a Dataset,
        prepared: &'a PreparedGraph,
        progress: &'a dyn Progress,
    ) -> Fitting<'a> {
        let (split, graph) = (self.manifest.split, &prepared.graph);
        let held_out = split.validation(graph);
        // Nodes that training may not see are all over its period.
        let first = if self.config.protocol.hidden_nodes > 0.0 { held_out.start } else { 0 };
        let (context, seed) = (self.context(prepared), self.config.train.seed);
        Fitting { dataset, graph, context, held_out, first, trained_until: split.training_end, seed, progress }
    }

    /// Fits a calibration on a range of the events of `prepared`.
    pub fn calibrate(
        &self,
        dataset: &Dataset,
        prepared: &PreparedGraph,
        events: Range<usize>,
        progress: &dyn Progress,
    ) -> Result<Calibration> {
        let messages = self.config.protocol.validation_queries.min(CALIBRATED_MESSAGES);
        let graph = &prepared.graph;
        Calibration::fit(&mut self.scorer(prepared)?, dataset, graph, &graph.events()[events], messages, progress)
    }

    pub(crate) fn temporal_model(&self) -> Result<&dyn Model> {
        match &*self.network {
            Network::Temporal(model, _) => Ok(&**model),
            Network::Static(_) => Err(invalid_argument!(
                "{} is a static model, and this is about times and past events",
                self.config.model.name
            )),
            Network::Forecast(_) => Err(invalid_argument!(
                "the run forecasts what nodes will do, and this is about links: train one without `task` for it"
            )),
        }
    }

    /// The classifier of a temporal run whose task has classes.
    pub fn classifier(&self) -> Option<&ClassifierHead> {
        if let Network::Temporal(_, classes) = &*self.network { classes.as_deref() } else { None }
    }

    /// A scorer of the run's temporal model on a graph that is prepared for it.
    pub fn scorer<'a>(&'a self, prepared: &'a PreparedGraph) -> Result<Scorer<'a>> {
        Ok(Scorer::new(self.temporal_model()?, prepared, self.weights.device()))
    }
}
