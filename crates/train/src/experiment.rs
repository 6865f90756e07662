//! From a dataset and a config to a finished run.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Result, ensure};
use cross_data::Dataset;
use cross_graph::{Event, Texts};
use cross_models::{Facts, Model};
use cross_nn::Weights;
use cross_text::{Progress, Recipe, Silent, Training};

use crate::{
    Breakdown, Choice, Config, Destination, Epoch, Exam, Learned, Lessons, Manifest, ModelChoice, Outcome, Periods,
    Results, Run, Scene, Scorer, Workspace, files,
    fit::Fit,
    run_folder::{CHECKPOINT, Claim, FORMAT, METRICS},
    scene::identities,
};

/// Every run is shown beside these.
const BASELINES: [&str; 2] = ["counts", "edgebank"];

/// All that decides a run.
#[derive(Clone)]
pub struct Experiment<'a> {
    pub workspace: &'a Workspace,
    pub dataset: &'a Dataset,
    pub config: Config,
    /// `None` for a model that reads no summaries.
    pub recipe: Option<Recipe>,
}

/// An untrained model with what it will learn from and be measured on.
pub struct Setup {
    pub scene: Scene,
    /// What training sees instead, if the protocol hides nodes.
    reduced: Option<Scene>,
    pub periods: Periods,
    pub learned: Learned,
    pub weights: Weights,
    pub model: Box<dyn Model>,
}

impl Setup {
    pub fn lessons<'a>(&'a self, config: &'a Config) -> Lessons<'a> {
        let scene = self.reduced.as_ref().unwrap_or(&self.scene);
        Lessons::new(&*self.model, scene, self.periods.training(&scene.graph).end, &config.train, self.weights.device())
    }

    pub fn scorer(&self) -> Scorer<'_> {
        Scorer::new(&*self.model, &self.scene, self.weights.device())
    }
}

impl<'a> Experiment<'a> {
    /// With the summaries that `config` asks for, or else the dataset's latest, or else extractive ones.
    pub fn new(workspace: &'a Workspace, dataset: &'a Dataset, config: Config) -> Result<Experiment<'a>> {
        Experiment::with_recipe(workspace, dataset, config, Workspace::training_recipe)
    }

    /// With the summaries that `config` asks for, or else the default local model's.
    pub fn with_llm(workspace: &'a Workspace, dataset: &'a Dataset, config: Config) -> Result<Experiment<'a>> {
        Experiment::with_recipe(workspace, dataset, config, Workspace::recipe)
    }

    fn with_recipe(
        workspace: &'a Workspace,
        dataset: &'a Dataset,
        config: Config,
        find: fn(&Workspace, &Dataset, Training, &Config) -> Result<Recipe>,
    ) -> Result<Experiment<'a>> {
        let training =
            Training { end: config.protocol.periods(dataset)?.training_end, share: config.protocol.training_end };
        let wanted = config.model.reads_summaries() && dataset.graph.has_text();
        let recipe = wanted.then(|| find(workspace, dataset, training, &config)).transpose()?;
        Ok(Experiment { workspace, dataset, config, recipe })
    }

    /// Trains, or resumes an interrupted run of this experiment, then tests and saves.
    pub fn train(&self, destination: &Destination, progress: &dyn Progress) -> Result<Results> {
        self.train_in(self.claim(destination)?, progress)
    }

    /// Takes the run's folder, for a caller with long work to do before [`Experiment::train_in`].
    pub fn claim(&self, destination: &Destination) -> Result<Claim> {
        Claim::new(destination, &self.workspace.home, &self.manifest()?, &self.config)
    }

    fn manifest(&self) -> Result<Manifest> {
        Ok(Manifest {
            format: FORMAT,
            dataset: self.dataset.name.clone(),
            reference: self.dataset.reference.clone(),
            fingerprint: self.dataset.graph.fingerprint().to_owned(),
            periods: self.config.protocol.periods(self.dataset)?,
            recipe: self.recipe.clone(),
        })
    }

    pub fn train_in(&self, claim: Claim, progress: &dyn Progress) -> Result<Results> {
        let manifest = self.manifest()?;
        let (setup, checkpoint) = (self.setup(progress)?, claim.folder.join(CHECKPOINT));
        let epochs = self.fit(&setup, Some(&checkpoint), progress)?;
        let Setup { scene, periods, learned, weights, model, .. } = setup;
        let run = Run { folder: claim.folder.clone(), manifest, config: self.config.clone(), learned, weights, model };
        let results = run.results(self.dataset, &scene, self.config.protocol.clone(), periods, progress)?;
        let results = Results { epochs, baselines: self.baselines(progress)?, ..results };

        run.save(self.workspace, &scene)?;
        files::write_json(&run.folder.join(METRICS), &results)?;
        if checkpoint.exists() {
            fs::remove_file(checkpoint)?;
        }
        Ok(results)
    }

    pub fn setup(&self, progress: &dyn Progress) -> Result<Setup> {
        let (config, graph) = (&self.config, &self.dataset.graph);
        let periods = config.protocol.periods(self.dataset)?;
        let hidden = config.protocol.hidden(graph);
        // A schedule that reads the future needs the later events to place the earlier summaries.
        let keep_later = self.recipe.as_ref().is_some_and(|recipe| recipe.schedule.reads_future());
        let visible = |event: &Event| match event.time <= periods.training_end {
            true => !hidden[event.source as usize] && !hidden[event.destination as usize],
            false => keep_later,
        };
        let reduced = hidden.contains(&true).then(|| graph.filter(visible));
        let training = reduced.as_ref().unwrap_or(graph);
        let identities = identities(training, &training.events()[periods.training(training)]);
        ensure!(
            !identities.is_empty(),
            "the protocol hides an endpoint of every training event: lower protocol.hidden_nodes"
        );

        let scene_of = |graph| {
            // Only a server named for this very run may be paid.
            let graph =
                self.workspace.with_summaries(graph, self.recipe.as_ref(), config.summaries.llm.is_some(), progress)?;
            let embed = |texts: &Texts| self.workspace.vectors(texts, &config.encoder, progress);
            Scene::new(graph, config.model.reads_text().then_some(embed), &identities)
        };
        let (scene, reduced) = (scene_of(graph)?, reduced.as_ref().map(scene_of).transpose()?);
        let training = reduced.as_ref().unwrap_or(&scene);
        let facts = Facts::learn(training.graph.through(periods.training_end), training, identities.len());
        let weights = Weights::new(config.train.seed, &self.workspace.device);
        let model = cross_models::build(&config.model, &facts, &weights)?;
        Ok(Setup {
            learned: Learned { encoder: scene.encoder(), facts, identities },
            scene,
            reduced,
            periods,
            weights,
            model,
        })
    }

    pub fn fit(&self, setup: &Setup, checkpoint: Option<&Path>, progress: &dyn Progress) -> Result<Vec<Epoch>> {
        let (protocol, events) = (&self.config.protocol, setup.periods.validation(&self.dataset.graph));
        let validation = &Exam::new(self.dataset, events, Some(protocol.validation_queries), protocol.negatives);
        Fit {
            lessons: setup.lessons(&self.config),
            weights: &setup.weights,
            validation,
            scene: &setup.scene,
            checkpoint,
        }
        .run(progress)
    }

    /// Trains and tests without keeping anything.
    pub(crate) fn measure(&self, training: &dyn Progress, testing: &dyn Progress) -> Result<(Breakdown, Vec<Outcome>)> {
        let setup = self.setup(training)?;
        self.fit(&setup, None, training)?;
        let stage = format!("Testing {}", self.config.model.label());
        self.config.protocol.test(self.dataset, setup.periods).take(&mut setup.scorer(), &stage, testing)
    }

    fn baselines(&self, progress: &dyn Progress) -> Result<BTreeMap<String, Breakdown>> {
        let measure = |name: &str| {
            let mut config =
                self.workspace.choose(&Choice { model: ModelChoice::Plain(name.to_owned()), ..Choice::default() })?;
            (config.protocol, config.train.seed) = (self.config.protocol.clone(), self.config.train.seed);
            Ok((name.to_owned(), Experiment { config, recipe: None, ..*self }.measure(&Silent, progress)?.0))
        };
        BASELINES.into_iter().filter(|&name| name != self.config.model.name).map(measure).collect()
    }
}
