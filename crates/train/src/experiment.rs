//! From a dataset and a config to a finished run.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use anyhow::{Result, ensure};
use cross_common::{Progress, Silent, ensure_argument};
use cross_data::{Dataset, Split, texts_name_destinations};
use cross_engine::{
    Choice, ClassifierHead, Config, Destination, LlmPredictor, Manifest, ModelChoice, Network, PreparedGraph,
    Provenance, Run, RunLock, RunMetadata, Scorer, Summaries, Workspace, identities, question_recipe, solved_example,
    with_summaries,
};
use cross_eval::{Asking, Breakdown, Evaluator, LabelSet, LinkEvaluation, Protocol, Task};
use cross_graph::{Event, NO_LABEL, Texts};
use cross_models::{Facts, Model};
use cross_nn::Weights;
use cross_ranker::Periods;
use cross_text::{Recipe, SetStatus, Training};

use crate::{
    evaluate::{Pooling, TaskResults, protocol_for_saved, test_links, test_temporal},
    fit::{
        ClassifierTraining, Epoch, EpochRunner, LinkObjective, LinkTraining, NegativePool, Teacher, Trainer, VALIDATED,
        fit_heads, fit_pre_ranker,
    },
    forecast,
    static_graph::{evaluate_static, fit_static, prepare_static},
};

/// Every run is shown beside these, or where queries tell their types, beside a model that reads them.
const BASELINES: [&str; 2] = ["counts", "edgebank"];
const TYPED_BASELINES: [&str; 1] = ["recurrency"];
/// The default protocol ranks a test period of up to this many events whole, and of a longer one a sample of this many,
/// which gives MRR to about half a point.
const WHOLE_TEST: usize = 50_000;
const SAMPLED_TEST: usize = 20_000;

/// A dataset, a config and the recipes of its texts: all that decides a run.
#[derive(Clone)]
pub struct Experiment<'a> {
    /// The workspace whose cache is used.
    pub workspace: &'a Workspace,
    /// The data to train and test on.
    pub dataset: &'a Dataset,
    /// The settings.
    pub config: Config,
    /// How the summaries are made; `None` for a model that reads none.
    pub recipe: Option<Recipe>,
    /// How a language model is asked about pairs; `None` for any other model.
    pub questions: Option<Recipe>,
}

/// An untrained model with what it will learn from and be measured on.
pub struct Setup {
    /// The whole graph, prepared for the model.
    pub prepared: PreparedGraph,
    /// What training sees instead, if the protocol hides nodes.
    pub(crate) reduced: Option<PreparedGraph>,
    /// Where the periods end.
    pub split: Split,
    /// What the run will store beside its weights.
    pub metadata: RunMetadata,
    /// The model's parameters.
    pub weights: Weights,
    /// The model.
    pub model: Box<dyn Model>,
    pub(crate) classes: Option<ClassifierHead>,
    teacher: Option<Teacher>,
    asking: Asking,
    pool: NegativePool,
}

impl Setup {
    /// What runs the model's epochs on the training period.
    pub fn runner<'a>(&'a self, config: &'a Config) -> EpochRunner<'a> {
        let prepared = self.reduced.as_ref().unwrap_or(&self.prepared);
        let events = self.split.training(&prepared.graph).end;
        let objective =
            Box::new(LinkObjective { pool: &self.pool, asking: self.asking, teacher: self.teacher.as_ref() });
        EpochRunner {
            model: &*self.model,
            settings: &config.train,
            prepared,
            device: self.weights.device(),
            events,
            asking: self.asking,
            pool: &self.pool,
            objective,
        }
    }

    /// A scorer of the model, as its weights are now, on the whole graph.
    pub fn scorer(&self) -> Scorer<'_> {
        Scorer::new(&*self.model, &self.prepared, self.weights.device())
    }
}

impl<'a> Experiment<'a> {
    /// An experiment with the summaries that `config` asks for, or else the dataset's latest, or else extractive ones.
    /// A forecast reads no extracts unless it is asked to, since it reads the texts that they come from.
    pub fn new(workspace: &'a Workspace, dataset: &'a Dataset, config: Config) -> Result<Experiment<'a>> {
        if config.task == Task::Forecast && !forecast::has_summaries(workspace, dataset, &config)? {
            split_of(&config, dataset)?;
            return Ok(Experiment { workspace, dataset, config, recipe: None, questions: None });
        }
        Experiment::with_recipe(workspace, dataset, config, Summaries::training_recipe)
    }

    /// An experiment with the summaries that `config` asks for, or else the default local model's.
    pub fn with_llm(workspace: &'a Workspace, dataset: &'a Dataset, config: Config) -> Result<Experiment<'a>> {
        Experiment::with_recipe(workspace, dataset, config, Summaries::recipe)
    }

    fn with_recipe(
        workspace: &'a Workspace,
        dataset: &'a Dataset,
        mut config: Config,
        find: fn(&Summaries<'a>, Training, &Config) -> Result<Recipe>,
    ) -> Result<Experiment<'a>> {
        ensure_argument!(
            !config.protocol.query_text || !texts_name_destinations(dataset),
            "the texts of {}'s events only name their destinations, so `query_text` would give each query its answer: \
             train without it. Importing the files again without `text` makes those texts the destinations' own",
            dataset.name
        );
        let split = split_of(&config, dataset)?;
        let is_long = config.protocol.name == "default" && split.test(&dataset.graph).len() > WHOLE_TEST;
        if is_long && config.task == Task::Link {
            config.protocol.test_queries.get_or_insert(SAMPLED_TEST);
        }
        let training = Training { end: split.training_end, share: config.protocol.training_end };
        let wanted = config.model.reads_summaries() && dataset.graph.has_text();
        let recipe = wanted.then(|| find(&Summaries::of(workspace, dataset), training, &config)).transpose()?;
        let questions =
            config.model.is_prompted().then(|| question_recipe(workspace, dataset, &mut config)).transpose()?;
        if matches!(config.task, Task::Node | Task::Edge) && config.model.family().is_none() {
            LabelSet::among(
                config.task,
                dataset,
                &dataset.graph.events()[..dataset.graph.count_through(training.end)],
            )?;
        }
        Ok(Experiment { workspace, dataset, config, recipe, questions })
    }

    /// Trains, or resumes an interrupted run of this experiment, then tests and saves.
    pub fn run(&self, destination: &Destination, progress: &dyn Progress) -> Result<TaskResults> {
        self.run_in(self.lock(destination)?, progress)
    }

    /// Takes the run's folder, for a caller with long work to do before [`Experiment::run_in`].
    pub fn lock(&self, destination: &Destination) -> Result<RunLock> {
        RunLock::new(destination, self.workspace, self.dataset, &self.manifest()?, &self.config)
    }

    pub(crate) fn manifest(&self) -> Result<Manifest> {
        let split = split_of(&self.config, self.dataset)?;
        Ok(Manifest::new(self.dataset, split, self.recipe.clone(), self.questions.clone()))
    }

    /// [`Experiment::run`], in a folder that has been taken already.
    pub fn run_in(&self, lock: RunLock, progress: &dyn Progress) -> Result<TaskResults> {
        let Experiment { workspace, dataset, config, .. } = self;
        let results = match config.model.family() {
            Some(_) => fit_static(workspace, dataset, config, self.manifest()?, &lock, progress)?,
            None if config.task == Task::Forecast => forecast::train(self, &lock, progress)?,
            None => self.restated(|own| own.fit_temporal(self, &lock, progress))?,
        };
        lock.finish(&results)?;
        Ok(results)
    }

    /// Trains, tests and saves. The run names the dataset of the `original` experiment.
    fn fit_temporal(&self, original: &Experiment, lock: &RunLock, progress: &dyn Progress) -> Result<TaskResults> {
        let setup = self.setup(progress)?;
        let epochs = self.fit(&setup, Some(&lock.checkpoint()), progress)?;
        let Setup { prepared, split, mut metadata, weights, model, classes, .. } = setup;
        let network = Network::Temporal(model, classes.map(Box::new));
        let is_for_use = !self.config.protocol.reads_future();
        if !is_for_use {
            metadata.provenance = Some(Provenance::of(&original.dataset.graph));
        }
        let mut run = Run::new(lock.folder(), original.manifest()?, self.config.clone(), metadata, weights, network);
        if is_for_use {
            fit_heads(&mut run, self.dataset, &prepared, progress)?;
            run.pre_ranker = fit_pre_ranker(&run, self.dataset, &prepared, progress)?.map(Arc::new);
        }
        let mut results =
            test_temporal(&run, self.workspace, &self.evaluator(&prepared, split), &prepared, epochs, progress)?;
        if let TaskResults::Links(results) = &mut results {
            results.data_fingerprint = original.dataset.fingerprint();
            results.baselines.extend(baselines(
                &run,
                self.workspace,
                self.dataset,
                &self.config.protocol,
                split,
                progress,
            )?);
        }
        run.save(lock, self.workspace, &prepared)?;
        if let Some(recipe) = self.recipe.as_ref().filter(|recipe| recipe.control.is_none()) {
            Summaries::of(self.workspace, self.dataset).record(recipe, SetStatus::Trained)?;
        }
        Ok(results)
    }

    /// Makes the summaries and text vectors that the run will read.
    pub(crate) fn fill_cache(&self, progress: &dyn Progress) -> Result<()> {
        match self.config.model.family() {
            Some(_) => prepare_static(self.workspace, self.dataset, &self.config, &[], progress).map(drop),
            None if self.config.task == Task::Forecast => forecast::Prepared::new(self, true, progress).map(drop),
            None => self.restated(|own| own.setup(progress).map(drop)),
        }
    }

    /// Makes the summaries and vectors, and builds the untrained model.
    pub fn setup(&self, progress: &dyn Progress) -> Result<Setup> {
        ensure_argument!(self.config.task != Task::Forecast, "a forecast has no model of links to set up");
        self.setup_on(self.config.protocol.split(self.dataset)?, progress)
    }

    fn setup_on(&self, split: Split, progress: &dyn Progress) -> Result<Setup> {
        let (config, graph) = (&self.config, &self.dataset.graph);
        let hidden = config.protocol.hidden(graph, split);
        // A schedule that reads the future needs the later events to place the earlier summaries.
        let keep_later = self.recipe.as_ref().is_some_and(|recipe| recipe.schedule.reads_future());
        let visible = |event: &Event| match event.time <= split.training_end {
            true => !hidden[event.source as usize] && !hidden[event.destination as usize],
            false => keep_later,
        };
        let reduced = hidden.contains(&true).then(|| graph.filter(visible));
        let training = reduced.as_ref().unwrap_or(graph);
        let identities = identities(training, &training.events()[split.training(training)]);
        ensure!(
            !identities.is_empty(),
            "the protocol hides an endpoint of every training event: lower protocol.hidden_nodes"
        );

        let known = self.label_set(&training.events()[split.training(training)])?;

        let workspace = &self.workspace.for_dataset(self.dataset)?;
        let prepare = |graph| {
            // Only a server named for this very run may be paid.
            let graph =
                with_summaries(workspace, graph, self.recipe.as_ref(), config.summaries.llm.is_some(), progress)?;
            let embed = |texts: &Texts| workspace.vectors_under(texts, config, progress);
            PreparedGraph::for_model(&config.model, &graph, config.model.reads_text().then_some(embed), &identities)
        };
        let (prepared, reduced) = (prepare(graph)?, reduced.as_ref().map(prepare).transpose()?);
        self.setup_with(prepared, reduced, split, identities, known, progress)
    }

    /// The classes of the training events, if the task has any.
    pub(crate) fn label_set(&self, events: &[Event]) -> Result<Option<LabelSet>> {
        let task = self.config.task;
        matches!(task, Task::Node | Task::Edge).then(|| LabelSet::among(task, self.dataset, events)).transpose()
    }

    /// Builds the untrained model for graphs that are prepared with these `identities`.
    pub(crate) fn setup_with(
        &self,
        mut prepared: PreparedGraph,
        mut reduced: Option<PreparedGraph>,
        split: Split,
        identities: Vec<String>,
        known: Option<LabelSet>,
        progress: &dyn Progress,
    ) -> Result<Setup> {
        let config = &self.config;
        let training = reduced.as_ref().unwrap_or(&prepared);
        let past = training.graph.through(split.training_end);
        let mut facts = Facts::learn(past, training, identities.len());
        if cross_ranker::reads_words(&config.model) && training.graph.has_text() {
            facts = facts.with_idf(past);
        }
        reduced.iter_mut().chain([&mut prepared]).for_each(|prepared| prepared.weigh_words(&facts));
        let training = reduced.as_ref().unwrap_or(&prepared);
        let past = training.graph.through(split.training_end);
        let weights = Weights::new(config.train.seed, &self.workspace.device);
        let model = cross_ranker::build(&config.model, &facts, &weights)?;

        let (graph, events) = (&training.graph, past.events().len());
        let classes = known
            .as_ref()
            .map(|known| ClassifierHead::new(known, &*model, config.model.width, &weights))
            .transpose()?;
        let workspace = &self.workspace.for_dataset(self.dataset)?;
        let is_taught = config.model.has_teacher() && graph.has_text() && config.task != Task::Edge;
        let teacher = is_taught.then(|| Teacher::new(workspace, config, graph, events, progress)).transpose()?;
        let asking = config.protocol.asking(self.dataset, split);
        let pool = NegativePool::new(training, events, asking, config, &facts);
        let shown = self.questions.as_ref().filter(|_| config.model.is_shown_an_example());
        let example = shown.and_then(|recipe| solved_example(recipe, graph, events));
        prepared.llm = self
            .questions
            .as_ref()
            .map(|recipe| LlmPredictor::new(workspace, recipe, example.clone(), true))
            .transpose()?;
        let provenance = Some(Provenance::of(&self.dataset.graph));
        let metadata =
            RunMetadata { encoder: prepared.encoder(), facts, identities, classes: known, example, provenance };
        Ok(Setup { metadata, prepared, reduced, split, weights, model, classes, teacher, asking, pool })
    }

    fn evaluator<'b>(&'b self, prepared: &'b PreparedGraph, split: Split) -> Evaluator<'b> {
        Evaluator { protocol: &self.config.protocol, split, dataset: self.dataset, seen: prepared.seen_in_training() }
    }

    fn pooling<'b>(&'b self, setup: &'b Setup) -> Pooling<'b> {
        Pooling { dataset: self.dataset, config: &self.config.model, facts: &setup.metadata.facts }
    }

    /// Hands `work` the experiment on the dataset as its protocol [restates](Protocol::restated) it.
    fn restated<T>(&self, work: impl FnOnce(&Experiment) -> T) -> T {
        work(&Experiment { dataset: &self.config.protocol.restated(self.dataset), ..self.clone() })
    }

    /// Trains the setup's model with early stopping, and returns its learning curve.
    pub fn fit(&self, setup: &Setup, checkpoint: Option<&Path>, progress: &dyn Progress) -> Result<Vec<Epoch>> {
        let evaluator = self.evaluator(&setup.prepared, setup.split);
        let is_measurable = setup.classes.is_none() || !evaluator.validation_events(1, has_label).is_empty();
        ensure!(is_measurable, "no validation event has a label");
        self.with_trainer(setup, checkpoint, |trainer| match setup.model.choices() {
            Some((weight, values)) => trainer.choose(weight, values, progress).map(|()| Vec::new()),
            None => trainer.run(progress),
        })
    }

    /// Hands `work` the trainer of the setup's model, for the config's task.
    pub(crate) fn with_trainer<T>(
        &self,
        setup: &Setup,
        checkpoint: Option<&Path>,
        work: impl FnOnce(Trainer) -> Result<T>,
    ) -> Result<T> {
        let evaluator = self.evaluator(&setup.prepared, setup.split);
        let (settings, weights) = (&self.config.train, &setup.weights);
        let links = LinkTraining {
            runner: setup.runner(&self.config),
            validation: evaluator.validation(),
            prepared: &setup.prepared,
            pooling: self.pooling(setup),
        };
        let Some(classes) = &setup.classes else {
            return work(Trainer { trainable: &links, settings, weights, checkpoint });
        };
        let class_of = classes.known.of_labels(self.dataset);
        let validation = evaluator.validation_events(VALIDATED, has_label);
        let trainable = &ClassifierTraining::new(links, classes, &class_of, validation);
        work(Trainer { trainable, settings, weights, checkpoint })
    }

    /// Trains and tests links on this split, without keeping anything.
    pub(crate) fn try_out(
        &self,
        split: Split,
        training: &dyn Progress,
        testing: &dyn Progress,
    ) -> Result<LinkEvaluation> {
        self.restated(|own| {
            let setup = own.setup_on(split, training)?;
            own.fit(&setup, None, training)?;
            let stage = format!("Testing {}", own.config.model.label());
            test_links(&own.evaluator(&setup.prepared, split), setup.scorer(), own.pooling(&setup), &stage, testing)
        })
    }
}

/// Where the periods end: by the protocol, or for a forecast by its horizon.
fn split_of(config: &Config, dataset: &Dataset) -> Result<Split> {
    match config.task {
        Task::Forecast => Ok(Periods::new(&dataset.graph, config.forecast.question(dataset)?.horizon, true)?.split()),
        _ => config.protocol.split(dataset),
    }
}

fn has_label(event: &Event) -> bool {
    event.label != NO_LABEL
}

/// The metrics of the simple models that a run is shown beside, trained on the spot and asked the same questions.
fn baselines(
    run: &Run,
    workspace: &Workspace,
    dataset: &Dataset,
    protocol: &Protocol,
    split: Split,
    progress: &dyn Progress,
) -> Result<BTreeMap<String, Breakdown>> {
    let measure = |name: &str| {
        let mut config =
            workspace.choose(&Choice { model: ModelChoice::Plain(name.to_owned()), ..Choice::default() })?;
        config.protocol = protocol.clone();
        config.train.seed = run.config.train.seed;
        let experiment = Experiment { workspace, dataset, config, recipe: None, questions: None };
        Ok((name.to_owned(), experiment.try_out(split, &Silent, progress)?.breakdown))
    };
    let names = if protocol.query_type { &TYPED_BASELINES[..] } else { &BASELINES };
    names.iter().copied().filter(|&name| name != run.config.model.name).map(measure).collect()
}

/// Tests a saved run on the protocol's test period, less any part of it that the run was trained or validated on.
pub fn evaluate(
    run: &Run,
    workspace: &Workspace,
    dataset: &Dataset,
    protocol: &Protocol,
    progress: &dyn Progress,
) -> Result<TaskResults> {
    if run.is_static() {
        return evaluate_static(run, workspace, dataset, protocol, progress);
    }
    if run.forecaster().is_some() {
        return forecast::evaluate(run, workspace, dataset, progress);
    }
    let (fingerprint, dataset) = (dataset.fingerprint(), &*run.config.protocol.restated(dataset));
    let (protocol, split) = protocol_for_saved(run, dataset, protocol, progress)?;
    let workspace = &workspace.for_dataset(dataset)?;
    let prepared = run.prepare(workspace, &dataset.graph, progress)?;
    let evaluator = Evaluator { protocol: &protocol, split, dataset, seen: prepared.seen_in_training() };
    let mut results = test_temporal(run, workspace, &evaluator, &prepared, Vec::new(), progress)?;
    // Other data may have no event in the run's training period for the baselines to learn from.
    if let TaskResults::Links(results) = &mut results
        && !split.training(&dataset.graph).is_empty()
        && !split.validation(&dataset.graph).is_empty()
    {
        results.data_fingerprint = fingerprint;
        results.baselines.extend(baselines(run, workspace, dataset, &protocol, split, progress)?);
    }
    Ok(results)
}
