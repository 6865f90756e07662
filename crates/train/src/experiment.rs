//! From a dataset and a config to a finished run.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Result, ensure};
use cross_common::{Progress, Silent};
use cross_data::Dataset;
use cross_graph::{Event, NO_LABEL, Texts};
use cross_models::{Facts, Model};
use cross_nn::Weights;
use cross_text::{Recipe, Training};

use crate::{
    Choice, Config, Destination, Epoch, Known, Learned, Lessons, Manifest, Measured, ModelChoice, Periods, Results,
    Run, Scene, Scorer, Task, Workspace,
    examiner::{Examiner, Tested},
    files,
    fit::{Fit, LinkCourse},
    metrics::Breakdown,
    negatives::Pool,
    objective::Linking,
    questions,
    run::Network,
    run_folder::{CHECKPOINT, Claim, FORMAT, METRICS},
    scene::identities,
    tasks::{Classes, Classifying, VALIDATED},
    teacher::Teacher,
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
    /// For a language model that is asked about pairs.
    pub questions: Option<Recipe>,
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
    classes: Option<Classes>,
    teacher: Option<Teacher>,
}

impl Setup {
    pub fn lessons<'a>(&'a self, config: &'a Config) -> Lessons<'a> {
        let scene = self.reduced.as_ref().unwrap_or(&self.scene);
        let events = self.periods.training(&scene.graph).end;
        let objective = Box::new(Linking { pool: Pool::of(&scene.graph, events), teacher: self.teacher.as_ref() });
        Lessons {
            model: &*self.model,
            settings: &config.train,
            scene,
            device: self.weights.device(),
            events,
            objective,
        }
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
        mut config: Config,
        find: fn(&Workspace, &Dataset, Training, &Config) -> Result<Recipe>,
    ) -> Result<Experiment<'a>> {
        let training =
            Training { end: config.protocol.periods(dataset)?.training_end, share: config.protocol.training_end };
        let wanted = config.model.reads_summaries() && dataset.graph.has_text();
        let recipe = wanted.then(|| find(workspace, dataset, training, &config)).transpose()?;
        let questions =
            config.model.is_prompted().then(|| workspace.question_recipe(dataset, &mut config)).transpose()?;
        if matches!(config.task, Task::Node | Task::Edge) && config.model.family().is_none() {
            Known::among(config.task, dataset, &dataset.graph.events()[..dataset.graph.count_through(training.end)])?;
        }
        Ok(Experiment { workspace, dataset, config, recipe, questions })
    }

    /// [`Experiment::perform`], for the link task.
    pub fn train(&self, destination: &Destination, progress: &dyn Progress) -> Result<Results> {
        self.perform(destination, progress)?.links()
    }

    /// Trains, or resumes an interrupted run of this experiment, then tests and saves.
    pub fn perform(&self, destination: &Destination, progress: &dyn Progress) -> Result<Measured> {
        self.perform_in(self.claim(destination)?, progress)
    }

    /// Takes the run's folder, for a caller with long work to do before [`Experiment::perform_in`].
    pub fn claim(&self, destination: &Destination) -> Result<Claim> {
        Claim::new(destination, &self.workspace.home, &self.manifest()?, &self.config)
    }

    pub(crate) fn manifest(&self) -> Result<Manifest> {
        Ok(Manifest {
            format: FORMAT,
            dataset: self.dataset.name.clone(),
            reference: self.dataset.reference.clone(),
            fingerprint: self.dataset.fingerprint(),
            periods: self.config.protocol.periods(self.dataset)?,
            recipe: self.recipe.clone(),
            questions: self.questions.clone(),
        })
    }

    pub fn perform_in(&self, claim: Claim, progress: &dyn Progress) -> Result<Measured> {
        let (manifest, checkpoint) = (self.manifest()?, claim.folder.join(CHECKPOINT));
        let fit = if self.config.model.family().is_some() { Experiment::fit_static } else { Experiment::fit_temporal };
        let (run, results) = fit(self, manifest, &claim.folder, &checkpoint, progress)?;
        files::write_json(&run.folder.join(METRICS), &results)?;
        if checkpoint.exists() {
            fs::remove_file(checkpoint)?;
        }
        Ok(results)
    }

    /// Trains, tests and saves.
    fn fit_temporal(
        &self,
        manifest: Manifest,
        folder: &Path,
        checkpoint: &Path,
        progress: &dyn Progress,
    ) -> Result<(Run, Measured)> {
        let setup = self.setup(progress)?;
        let epochs = self.fit(&setup, Some(checkpoint), progress)?;
        let Setup { scene, periods, learned, weights, model, classes, .. } = setup;
        let network = Network::Temporal(model, classes.map(Box::new));
        let run = Run { folder: folder.to_owned(), manifest, config: self.config.clone(), learned, weights, network };
        let mut results = run.test(self.workspace, &self.examiner(&scene, periods), epochs, progress)?;
        if let Measured::Links(results) = &mut results {
            results.baselines = self.baselines(progress)?;
        }
        run.save(self.workspace, &scene)?;
        Ok((run, results))
    }

    pub fn setup(&self, progress: &dyn Progress) -> Result<Setup> {
        let (config, graph) = (&self.config, &self.dataset.graph);
        let periods = config.protocol.periods(self.dataset)?;
        let hidden = config.protocol.hidden(graph, periods);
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

        let labelled =
            matches!(config.task, Task::Node | Task::Edge).then(|| &training.events()[periods.training(training)]);
        let known = labelled.map(|events| Known::among(config.task, self.dataset, events)).transpose()?;

        let scene_of = |graph| {
            // Only a server named for this very run may be paid.
            let graph =
                self.workspace.with_summaries(graph, self.recipe.as_ref(), config.summaries.llm.is_some(), progress)?;
            let embed = |texts: &Texts| self.workspace.vectors(texts, &config.encoder, progress);
            Scene::new(graph.with_noise(config.model.noise), config.model.reads_text().then_some(embed), &identities)
        };
        let (mut scene, reduced) = (scene_of(graph)?, reduced.as_ref().map(scene_of).transpose()?);
        let training = reduced.as_ref().unwrap_or(&scene);
        let past = training.graph.through(periods.training_end);
        let facts = Facts::learn(past, training, identities.len());
        let weights = Weights::new(config.train.seed, &self.workspace.device);
        let model = cross_models::build(&config.model, &facts, &weights)?;

        let (graph, events) = (&training.graph, past.events().len());
        let classes =
            known.as_ref().map(|known| Classes::new(known, &*model, config.model.width, &weights)).transpose()?;
        let is_taught = config.model.has_teacher() && graph.has_text() && config.task != Task::Edge;
        let teacher = is_taught.then(|| Teacher::new(self.workspace, config, graph, events, progress)).transpose()?;
        let shown = self.questions.as_ref().filter(|_| config.model.is_shown_an_example());
        let example = shown.and_then(|recipe| questions::example(recipe, graph, events));
        scene.questions = self
            .questions
            .as_ref()
            .map(|recipe| self.workspace.questions(recipe, example.clone(), true))
            .transpose()?;
        let learned = Learned { encoder: scene.encoder(), facts, identities, classes: known, example };
        Ok(Setup { learned, scene, reduced, periods, weights, model, classes, teacher })
    }

    fn examiner<'b>(&'b self, scene: &'b Scene, periods: Periods) -> Examiner<'b> {
        Examiner { protocol: &self.config.protocol, periods, dataset: self.dataset, scene }
    }

    pub fn fit(&self, setup: &Setup, checkpoint: Option<&Path>, progress: &dyn Progress) -> Result<Vec<Epoch>> {
        let (examiner, settings, weights) =
            (self.examiner(&setup.scene, setup.periods), &self.config.train, &setup.weights);
        let links =
            LinkCourse { lessons: setup.lessons(&self.config), validation: examiner.validation(), scene: &setup.scene };
        if let Some(classes) = &setup.classes {
            let (class_of, validation) = (
                classes.known.of_labels(self.dataset),
                examiner.validation_events(VALIDATED, |event| event.label != NO_LABEL),
            );
            let course = &Classifying::new(links, classes, &class_of, validation)?;
            return Fit { course, settings, weights, checkpoint }.run(progress);
        }
        let fit = Fit { course: &links, settings, weights, checkpoint };
        match setup.model.choices() {
            Some((weight, values)) => fit.choose(weight, values, progress).map(|()| Vec::new()),
            None => fit.run(progress),
        }
    }

    /// Trains and tests links without keeping anything.
    pub(crate) fn try_out(&self, training: &dyn Progress, testing: &dyn Progress) -> Result<Tested> {
        let setup = self.setup(training)?;
        self.fit(&setup, None, training)?;
        self.examiner(&setup.scene, setup.periods).test(
            setup.scorer(),
            &format!("Testing {}", self.config.model.label()),
            testing,
        )
    }

    fn baselines(&self, progress: &dyn Progress) -> Result<BTreeMap<String, Breakdown>> {
        let measure = |name: &str| {
            let mut config =
                self.workspace.choose(&Choice { model: ModelChoice::Plain(name.to_owned()), ..Choice::default() })?;
            (config.protocol, config.train.seed) = (self.config.protocol.clone(), self.config.train.seed);
            Ok((
                name.to_owned(),
                Experiment { config, recipe: None, questions: None, ..*self }.try_out(&Silent, progress)?.breakdown,
            ))
        };
        BASELINES.into_iter().filter(|&name| name != self.config.model.name).map(measure).collect()
    }
}
