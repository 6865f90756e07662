//! A trained model, read back from its folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cross_common::{Progress, invalid_argument};
use cross_data::Dataset;
use cross_graph::{Graph, Texts};
use cross_models::{Facts, Model, TextVectors, statics::StaticNetwork};
use cross_nn::Weights;
use cross_text::{Recipe, ShownPair, Vectors, Writer};
use serde::{Deserialize, Serialize};

use crate::{
    Config, Known, Manifest, Scene, Scorer, Workspace, files,
    run_folder::{CONFIG, LEARNED, REPLIES, VECTORS, WEIGHTS},
    tasks::Classes,
};

/// What training found out, beside the weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Learned {
    /// The identity of the text encoder whose vectors the weights expect.
    pub encoder: Option<String>,
    pub facts: Facts,
    /// The nodes that training saw, in the order of their rows.
    pub identities: Vec<String>,
    pub classes: Option<Known>,
    /// The solved example that a language model is shown.
    pub example: Option<ShownPair>,
}

pub struct Run {
    pub folder: PathBuf,
    pub manifest: Manifest,
    pub config: Config,
    pub learned: Learned,
    pub weights: Weights,
    pub(crate) network: Network,
}

pub(crate) enum Network {
    Temporal(Box<dyn Model>, Option<Box<Classes>>),
    /// `None` for a language model.
    Static(Option<StaticNetwork>),
}

impl Network {
    /// Adds its parameters to `weights`.
    pub fn new(config: &Config, learned: &Learned, weights: &Weights) -> Result<Network> {
        let (model, known) = (&config.model, learned.classes.as_ref());
        if model.family().is_some() {
            let network = (!model.is_prompted())
                .then(|| StaticNetwork::new(model, &learned.facts, known.map(|known| known.names.len()), weights));
            return Ok(Network::Static(network.transpose()?));
        }
        let built = cross_models::build(model, &learned.facts, weights)?;
        let classes =
            known.map(|known| Classes::new(known, &*built, model.width, weights).map(Box::new)).transpose()?;
        Ok(Network::Temporal(built, classes))
    }
}

impl Run {
    pub fn open(workspace: &Workspace, folder: &Path) -> Result<Run> {
        let manifest = Manifest::read_finished(folder)?;
        let load = || -> Result<Run> {
            let config: Config = toml::from_str(&files::read_text(&folder.join(CONFIG))?).context(CONFIG)?;
            let learned: Learned = files::read_json(&folder.join(LEARNED))?;
            ensure!(learned.identities.len() == learned.facts.identities, "{LEARNED} does not list every node");
            let weights = Weights::new(config.train.seed, &workspace.device);
            let network = Network::new(&config, &learned, &weights)?;
            weights.restore(&files::read_tensors(&folder.join(WEIGHTS))?).context(WEIGHTS)?;
            Ok(Run { folder: folder.to_owned(), manifest, config, learned, weights, network })
        };
        load().with_context(|| format!("the run in {} is damaged; copy it again, or train a new one", folder.display()))
    }

    /// Writes what was learned, and the summaries and vectors of `scene`, which free the run from this workspace.
    pub(crate) fn save(&self, workspace: &Workspace, scene: &Scene) -> Result<()> {
        if let Some(recipe) = self.manifest.recipe.as_ref().filter(|recipe| recipe.writer != Writer::Extractive) {
            files::write_json(&self.folder.join(REPLIES), &workspace.summarizer()?.export(&scene.graph, recipe)?)?;
        }
        scene.save_vectors(&self.folder.join(VECTORS))?;
        files::write_json(&self.folder.join(LEARNED), &self.learned)?;
        files::write_tensors(&self.folder.join(WEIGHTS), &self.weights.snapshot()?)
    }

    /// The dataset of this name or path, or else the one that the run was trained on, as it is now.
    pub fn dataset(&self, workspace: &Workspace, name: Option<&str>) -> Result<Dataset> {
        match name {
            Some(name) => workspace.library().open(name),
            None => self
                .manifest
                .dataset(workspace)
                .context("cannot open the run's dataset; say where it is with --dataset"),
        }
    }

    /// `graph` as the run's history, with summaries on the run's own schedule.
    pub fn scene(&self, workspace: &Workspace, graph: &Graph, progress: &dyn Progress) -> Result<Scene> {
        let recipe = self.manifest.recipe.as_ref();
        recipe.map(|recipe| workspace.restore_replies(&self.folder, recipe)).transpose()?;
        self.scene_of(workspace, workspace.with_summaries(graph, recipe, false, progress)?, progress)
    }

    /// For a graph that has its summaries.
    pub(crate) fn scene_of(&self, workspace: &Workspace, graph: Graph, progress: &dyn Progress) -> Result<Scene> {
        let graph = graph.with_noise(self.config.model.noise);
        let mut scene = Scene::new(graph, self.embedder(workspace, progress), &self.learned.identities)?;
        self.complete(workspace, &mut scene)?;
        Ok(scene)
    }

    /// What gives texts the vectors that the weights expect; `None` if they expect none.
    pub(crate) fn embedder(
        &self,
        workspace: &Workspace,
        progress: &dyn Progress,
    ) -> Option<impl Fn(&Texts) -> Result<Vectors>> {
        let (settings, width) = (&self.config.encoder, self.learned.facts.text_width());
        (width > 0).then_some(move |texts: &Texts| match &self.learned.encoder {
            Some(encoder) => Vectors::saved(&self.folder.join(VECTORS), texts, settings, encoder, width)
                .map_or_else(|| workspace.vector_store()?.vectors(texts, settings, progress), Ok),
            None => Ok(Vectors::default()),
        })
    }

    /// Gives a scene the run's language model, and refuses one whose vectors are of another kind than the run's.
    pub(crate) fn complete(&self, workspace: &Workspace, scene: &mut Scene) -> Result<()> {
        let ask = |recipe| workspace.questions(recipe, self.learned.example.clone(), false);
        scene.questions = self.manifest.questions.as_ref().map(ask).transpose()?;
        ensure!(
            scene.encoder().is_none_or(|found| Some(found) == self.learned.encoder),
            "{} is no longer the text encoder that the run was trained with: restore it, or train again",
            self.config.encoder.model
        );
        let (width, has_features) = (self.learned.facts.text_width(), scene.graph.features().width() > 0);
        ensure!(
            width == 0 || has_features == self.learned.encoder.is_none() && (!has_features || scene.width() == width),
            "the run was trained on other kinds of features or text than this dataset has"
        );
        Ok(())
    }

    pub(crate) fn temporal_model(&self) -> Result<&dyn Model> {
        let Network::Temporal(model, _) = &self.network else {
            return Err(invalid_argument!(
                "{} is a static model, and this is about times and past events",
                self.config.model.name
            ));
        };
        Ok(&**model)
    }

    pub(crate) fn classifier(&self) -> Option<&Classes> {
        if let Network::Temporal(_, classes) = &self.network { classes.as_deref() } else { None }
    }

    pub fn scorer<'a>(&'a self, scene: &'a Scene) -> Result<Scorer<'a>> {
        Ok(Scorer::new(self.temporal_model()?, scene, self.weights.device()))
    }
}

impl Workspace {
    /// Gives the cache the replies that a run's folder holds.
    pub(crate) fn restore_replies(&self, run: &Path, recipe: &Recipe) -> Result<()> {
        let replies = run.join(REPLIES);
        if replies.exists() { self.summarizer()?.import(recipe, files::read_json(&replies)?) } else { Ok(()) }
    }

    /// `graph` with its chains. What the cache lacks is made, but by a server only if `may_pay`.
    pub(crate) fn with_summaries(
        &self,
        graph: &Graph,
        recipe: Option<&Recipe>,
        may_pay: bool,
        progress: &dyn Progress,
    ) -> Result<Graph> {
        let Some(recipe) = recipe else { return Ok(graph.clone()) };
        let (chains, report) = match recipe.writer.is_remote() && !may_pay {
            true => self.cached_summaries(graph, recipe)?,
            false => self.summarize(graph, recipe, progress)?,
        };
        report.ensure_complete()?;
        Ok(graph.with_chains(chains))
    }
}
