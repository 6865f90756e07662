//! Which summaries a command gets: from a config and a dataset's past to a [`Recipe`], and from that to chains.

use std::path::{self, Path};

use anyhow::{Context, Result};
use cross_common::{Progress, ensure_argument};
use cross_data::Dataset;
use cross_eval::Task;
use cross_graph::{Chains, Graph, NodeId, Time};
use cross_text::{
    Budget, Hub, LocalModel, LocalSettings, Prompt, Recipe, RemoteSettings, Report, Schedule, SetStatus, Spacing,
    Style, SummarySet, SummarySettings, Training, Writer,
};

use crate::{
    config::{Config, ResourceKind},
    files,
    workspace::{EXTRACTS, Workspace},
};

const DEMO: &str = "generated/demo";

/// The default protocol's training share.
const TRAINING_SHARE: f64 = 0.70;

/// The period that a budget reads when no protocol is named.
pub fn default_training(dataset: &Dataset) -> Training {
    let period = Training::first(TRAINING_SHARE, &dataset.graph);
    Training { end: dataset.split.map_or(period.end, |split| split.training_end.min(period.end)), ..period }
}

/// The summaries of one dataset in a workspace.
#[derive(Clone, Copy)]
pub struct Summaries<'a> {
    workspace: &'a Workspace,
    dataset: &'a Dataset,
}

impl<'a> Summaries<'a> {
    /// The summaries of `dataset`.
    pub fn of(workspace: &'a Workspace, dataset: &'a Dataset) -> Summaries<'a> {
        Summaries { workspace, dataset }
    }

    /// Makes what the cache lacks, after which these are the dataset's latest summaries, unless every call failed.
    pub fn write(&self, recipe: &Recipe, progress: &dyn Progress) -> Result<(Chains, Report)> {
        let workspace = self.workspace.for_dataset(self.dataset)?;
        self.record(recipe, SetStatus::Begun)?;
        let (chains, report) = workspace.summarizer()?.write(&self.dataset.graph, recipe, progress)?;
        if report.failed == 0 || report.summaries > report.filled || report.described > Some(0) {
            self.record(recipe, SetStatus::Finished)?;
        }
        Ok((chains, report))
    }

    /// One summary of `node` from its events through `time`. It is cached, and joins no chain. The text is `None` if the
    /// call failed or was refused.
    pub fn write_one(
        &self,
        recipe: &Recipe,
        node: NodeId,
        time: Time,
        progress: &dyn Progress,
    ) -> Result<(Option<String>, Report)> {
        let slots = [self.slot(recipe, node, time)?];
        let (chains, report) = self.write_at(recipe, &slots, progress)?;
        Ok((chains.iter().next().map(|(.., text)| text.to_owned()), report))
    }

    /// Summaries at these (time, node)s, off the schedule.
    pub fn write_at(
        &self,
        recipe: &Recipe,
        slots: &[(Time, NodeId)],
        progress: &dyn Progress,
    ) -> Result<(Chains, Report)> {
        self.workspace.for_dataset(self.dataset)?.summarizer()?.write_at(&self.dataset.graph, recipe, slots, progress)
    }

    /// What [`Summaries::write_one`] would take.
    pub fn dry_run_one(&self, recipe: &Recipe, node: NodeId, time: Time) -> Result<Report> {
        self.workspace.summarizer()?.dry_run_at(&self.dataset.graph, recipe, &[self.slot(recipe, node, time)?])
    }

    fn slot(&self, recipe: &Recipe, node: NodeId, time: Time) -> Result<(Time, NodeId)> {
        let graph = &self.dataset.graph;
        ensure_argument!(graph.has_text(), "{} has no text to summarise", self.dataset.name);
        if recipe.describes() {
            let has_text = !graph.through(time).node_text(node).trim().is_empty();
            ensure_argument!(has_text, "the node {} has no text by then to describe", self.dataset.id(node));
            return Ok((time, node));
        }
        let has_events = !graph.through(time).history(node).is_empty();
        ensure_argument!(has_events, "the node {} has no event by then to summarise", self.dataset.id(node));
        Ok((time, node))
    }

    /// Notes in the cache that the dataset has summaries of this recipe.
    pub fn record(&self, recipe: &Recipe, status: SetStatus) -> Result<()> {
        let Dataset { name, reference, graph, .. } = self.dataset;
        self.workspace.cache()?.record_set(name, reference, graph, &SummarySet { recipe: recipe.clone(), status })
    }

    /// The recipe of the latest summaries that there are to read: those that summarising made, or else training.
    pub fn latest(&self) -> Result<Option<Recipe>> {
        let latest = self.recipes(SetStatus::Finished)?.chain(self.recipes(SetStatus::Trained)?).next();
        latest.map(|recipe| self.workspace.summarizer()?.vet(recipe)).transpose()
    }

    /// The dataset's recipes of this status, latest first.
    fn recipes(&self, status: SetStatus) -> Result<impl Iterator<Item = Recipe> + use<>> {
        let sets = self.workspace.cache()?.sets(&self.dataset.name, &self.dataset.graph)?;
        Ok(sets.into_iter().filter(move |set| set.status == status).map(|set| set.recipe))
    }

    /// The recipe that `config` asks for, with the default local model if it names no writer.
    pub fn recipe(&self, training: Training, config: &Config) -> Result<Recipe> {
        let name = self.llm_name(config);
        let writer = if self.dataset.graph.has_text() { self.writer(name, config)? } else { Writer::Extractive };
        self.recipe_with(writer, training, config)
    }

    /// The recipe to train on. Unless `config` names a writer, that is the dataset's latest, or `extractive` if there
    /// is none; other `[summaries]` keys then keep the writer and change the rest. Summaries on a schedule that reads the
    /// future are passed over unless `config` names that schedule.
    ///
    /// A server that `config` does not name has not been asked for, so only its cached replies may be read.
    pub fn training_recipe(&self, training: Training, config: &Config) -> Result<Recipe> {
        let settings = &config.summaries;
        if settings.llm.is_some() {
            return self.recipe(training, config);
        }
        let is_allowed =
            |recipe: &Recipe| !recipe.schedule.reads_future() || settings.schedule == Some(recipe.schedule.spacing);
        let Some(latest) = self.recipes(SetStatus::Finished)?.find(is_allowed) else {
            return self.recipe_with(self.writer("extractive", config)?, training, config);
        };
        self.refuse_server_settings(config)?;
        let schedule = settings.schedule.filter(|&spacing| spacing != latest.schedule.spacing);
        if (SummarySettings { control: None, schedule, ..settings.clone() })
            == self.workspace.default_config().summaries
        {
            return self.workspace.summarizer()?.vet(match settings.control {
                Some(control) => latest.with_control(control),
                None => latest,
            });
        }
        ensure_argument!(
            !latest.writer.is_given(),
            "the latest summaries were imported as they are: to make others, add `llm`"
        );
        let mut writer = latest.writer;
        match writer.prompt_mut() {
            Some(prompt) if settings.prompt.is_some() => *prompt = self.prompt(config)?,
            Some(_) => {}
            None => writer = self.writer("extractive", config)?,
        }
        self.recipe_with(writer, training, config)
    }

    pub(crate) fn llm_name<'c>(&self, config: &'c Config) -> &'c str {
        let defaults = &config.summaries.default;
        config.summaries.llm.as_ref().unwrap_or(if self.dataset.reference == DEMO {
            &defaults.demo_llm
        } else {
            &defaults.llm
        })
    }

    pub(crate) fn writer(&self, name: &str, config: &Config) -> Result<Writer> {
        if let Some(preset) = self.workspace.presets().server(name)? {
            return Ok(Writer::remote(preset.apply(name, &config.llm)?, preset.thinking_off, self.prompt(config)?));
        }
        self.refuse_server_settings(config)?;
        if name.eq_ignore_ascii_case("extractive") {
            ensure_argument!(
                config.summaries.prompt.is_none(),
                "extractive summaries have no prompt: choose a model with `llm`"
            );
            return Ok(Writer::Extractive);
        }
        let (settings, prompt) = (self.local_settings(name)?, self.prompt(config)?);
        let identity = LocalModel::identity(&settings, &Hub::new(self.workspace.offline))?;
        Ok(Writer::Local { name: name.to_owned(), identity, settings, prompt })
    }

    /// `name` is a preset, a preset's file, or what a preset's `model` may be.
    fn local_settings(&self, name: &str) -> Result<LocalSettings> {
        let is_model = name.contains('/') || name.ends_with(".gguf") || Path::new(name).exists();
        let mut settings = if is_model && !name.ends_with(".toml") {
            LocalSettings::new(name)
        } else {
            let preset = self
                .workspace
                .resource(ResourceKind::Llms, name)
                .context("`llm` takes a preset, a GGUF file, a folder, a hub repository (owner/name) or extractive")?;
            toml::from_str(&preset.text).map_err(|error| cross_common::invalid_argument!("{name}: {error}"))?
        };
        // A recipe is used again from other working directories.
        if Path::new(&settings.model).exists() {
            settings.model = path::absolute(&settings.model)?.display().to_string();
        }
        Ok(settings)
    }

    fn prompt(&self, config: &Config) -> Result<Prompt> {
        let (kind, usual) = match config.model.is_prompted() {
            true if config.model.family().is_some() => {
                (ResourceKind::PairPrompts, if config.task == Task::Node { "static-node" } else { "static-link" })
            }
            true => (ResourceKind::PairPrompts, config.task.name()),
            false => (ResourceKind::Prompts, self.dataset.domain.as_deref().unwrap_or("general")),
        };
        let file = self.workspace.resource(kind, config.summaries.prompt.as_deref().unwrap_or(usual))?;
        Ok(Prompt { name: file.name, source: file.text })
    }

    fn refuse_server_settings(&self, config: &Config) -> Result<()> {
        let mut usual = self.workspace.default_config().llm;
        usual.keep_temperature = config.llm.keep_temperature;
        if config.encoder.base_url.is_some() {
            let RemoteSettings { timeout, retries, backoff, max_cost, .. } = config.llm;
            usual = RemoteSettings { timeout, retries, backoff, max_cost, ..usual };
            ensure_argument!(
                config.llm.api_key_env == usual.api_key_env,
                "llm.api_key_env is for a language model's server: name the encoder's key with encoder.api_key_env"
            );
        }
        ensure_argument!(
            config.llm == usual,
            "`base_url`, `llm_model` and the llm.* keys describe a server: add `llm=openai`, or a preset such as ollama"
        );
        Ok(())
    }

    fn recipe_with(&self, writer: Writer, training: Training, config: &Config) -> Result<Recipe> {
        let style = config.summaries.style.map_or_else(|| self.kept_style(&writer), Ok)?;
        let settings = &SummarySettings { style: Some(style), ..config.summaries.clone() };
        self.refuse_idle_settings(settings, &writer)?;
        let default_budget = match (&writer, self.dataset.reference.as_str()) {
            (Writer::Extractive, _) => settings.default.extractive_budget,
            (_, DEMO) => settings.default.demo_budget,
            _ => settings.default.budget,
        };
        let mut recipe =
            self.workspace.summarizer()?.recipe(writer, settings.budget.unwrap_or(default_budget), settings)?;
        if settings.first.is_none() {
            match self.kept_recipe(&recipe, settings.budget)? {
                Some(kept) => {
                    (recipe.schedule, recipe.reach, recipe.fitted_to) = (kept.schedule, kept.reach, kept.fitted_to)
                }
                None => {
                    let summarizer = self.workspace.summarizer()?;
                    summarizer.fit(&mut recipe, &self.dataset.graph, training)?;
                    summarizer.fit_fill(&mut recipe, settings.default.extractive_budget, &self.dataset.graph, training);
                }
            }
        }
        Ok(recipe)
    }

    /// The style in which this language model last summarised the dataset. Another would have its replies paid for again.
    fn kept_style(&self, writer: &Writer) -> Result<Style> {
        let sets = self.workspace.cache()?.sets(&self.dataset.name, &self.dataset.graph)?;
        let summarises = |writer: &Writer| writer.prompt().is_some() && !writer.describes();
        let is_own = |set: &&SummarySet| {
            summarises(writer) && !set.recipe.describes() && set.recipe.writer.name() == writer.name()
        };
        Ok(sets.iter().find(is_own).map_or(Style::Span, |set| set.recipe.style))
    }

    /// `first` is picked once for a dataset, writer and budget: picking again after an append would move every
    /// reasoning time. With no budget given, the writer's latest schedule stays.
    fn kept_recipe(&self, wanted: &Recipe, budget: Option<Budget>) -> Result<Option<Recipe>> {
        let fits = |SummarySet { recipe, status }: &SummarySet| {
            *status != SetStatus::Trained
                && recipe.writer.identity() == wanted.writer.identity()
                && recipe.style == wanted.style
                && recipe.describes() == wanted.describes()
                && (!wanted.describes() || recipe.window == wanted.window)
                && Schedule { first: wanted.schedule.first, fill: wanted.schedule.fill, ..recipe.schedule }
                    == wanted.schedule
                && (recipe.fitted_to == Some(wanted.budget) || budget.is_none() && *status == SetStatus::Finished)
        };
        Ok(self
            .workspace
            .cache()?
            .sets(&self.dataset.name, &self.dataset.graph)?
            .into_iter()
            .find(fits)
            .map(|set| set.recipe))
    }

    fn refuse_idle_settings(&self, settings: &SummarySettings, writer: &Writer) -> Result<()> {
        let defaults = self.workspace.default_config().summaries;
        ensure_argument!(
            !settings.retry_refused || writer.is_remote() && settings.llm.is_some(),
            "`retry_refused` is for a server: name it with `llm`"
        );
        let growing = matches!(settings.schedule, None | Some(Spacing::Growing));
        ensure_argument!(
            growing || settings.growth == defaults.growth,
            "summaries.growth applies only to `schedule=growing`"
        );
        ensure_argument!(
            !growing || settings.parts == defaults.parts,
            "summaries.parts does not apply to `schedule=growing`"
        );
        let is_span = settings.style == Some(Style::Span);
        ensure_argument!(
            growing && is_span || settings.max_gap == defaults.max_gap,
            "summaries.max_gap applies only to `schedule=growing`, with summaries.style = \"span\""
        );
        ensure_argument!(
            growing && is_span && settings.first.is_some() || settings.fill.is_none(),
            "summaries.fill goes with summaries.first, under `schedule=growing` and summaries.style = \"span\""
        );
        ensure_argument!(
            is_span || settings.extract_tokens == defaults.extract_tokens,
            "summaries.extract_tokens applies only with summaries.style = \"span\""
        );
        let history = |own: &SummarySettings| (own.first, own.history_events, own.history_tokens);
        ensure_argument!(
            !writer.describes() || growing && is_span && history(settings) == history(&defaults),
            "this prompt describes a node without its events, and leaves the chains to the usual extracts: leave out \
             `schedule`, summaries.style, first, history_events and history_tokens"
        );
        let lengths = |own: &SummarySettings| [own.history_events, own.history_tokens, own.text_tokens, own.max_tokens];
        ensure_argument!(
            !is_span || *writer != Writer::Extractive || lengths(settings) == lengths(&defaults),
            "summaries.history_events, history_tokens, text_tokens and max_tokens are for a language model: an \
             extract's length is summaries.extract_tokens"
        );
        ensure_argument!(
            settings.first.is_none() || settings.budget.is_none() || writer.is_remote(),
            "a budget picks summaries.first, so give only one of the two"
        );
        Ok(())
    }
}

/// `graph` with its chains. What the cache lacks is made, but by a server only if `may_pay`.
pub fn with_summaries(
    workspace: &Workspace,
    graph: &Graph,
    recipe: Option<&Recipe>,
    may_pay: bool,
    progress: &dyn Progress,
) -> Result<Graph> {
    let Some(recipe) = recipe else { return Ok(graph.clone()) };
    // Extracts follow from the graph and the recipe alone, and to make them again would take most of a command's time.
    let is_extract = recipe.writer == Writer::Extractive && !recipe.describes();
    let file =
        workspace.in_use.as_ref().filter(|_| is_extract).map(|own| workspace.derived_file(EXTRACTS, &own.origin));
    let key = || serde_json::json!([graph.fingerprint(), format!("{:?}", graph.clock()), recipe]).to_string();
    if let Some(chains) = file.as_ref().and_then(|file| chains_by_name(graph, files::recall(file, &key())?)) {
        return Ok(graph.with_chains(chains));
    }
    let summarizer = workspace.summarizer()?;
    let (chains, report) = match recipe.writer.is_remote() && !may_pay {
        true => summarizer.read(graph, recipe)?,
        false => summarizer.write(graph, recipe, progress)?,
    };
    report.ensure_complete()?;
    if let Some(file) = file {
        let named = chains.iter().map(|(node, time, text)| (graph.nodes().name(node), time, text));
        files::remember(&file, &key(), &Vec::from_iter(named));
    }
    Ok(graph.with_chains(chains))
}

/// Two graphs of one fingerprint may number their nodes differently.
fn chains_by_name(graph: &Graph, summaries: Vec<(String, Time, String)>) -> Option<Chains> {
    let numbered = summaries.into_iter().map(|(name, time, text)| Some((graph.nodes().find(&name)?, time, text)));
    numbered.collect::<Option<_>>().map(Chains::new)
}
