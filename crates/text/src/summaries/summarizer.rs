//! Makes the summaries that the cache lacks.

use anyhow::{Result, bail, ensure};
use candle_core::Device;
use cross_common::{Progress, Silent, invalid_argument};
use cross_graph::{Chains, Graph, NodeId, Time};
use rustc_hash::FxHashMap;

use super::{
    budget::Budget,
    calls::{Failures, collect},
    descriptions::Reach,
    given::{self, GivenSummary},
    plan::Plan,
    recipe::{ORIGIN, Recipe, Writer},
    replies::{Call, Replies, StoredReply, Tally},
    report::Report,
    saved::SavedReply,
    schedule::{Schedule, Training},
    settings::SummarySettings,
    trace::reply_keys,
};
use crate::{
    Cache, Hub, Usage,
    llm::{Access, LoadedModel, LocalModel, Outcome, RemoteModel, is_placeholder, is_same_server},
};

/// Assumed until a writer has been timed.
const SECONDS_PER_CALL: f64 = 2.0;
/// Extraction takes no time to speak of, but each summary is then embedded.
const SECONDS_PER_EXTRACT: f64 = 0.01;

/// Applies recipes to graphs. A graph without any text has no summaries.
pub struct Summarizer<'a> {
    /// Where replies are kept.
    pub cache: &'a Cache,
    /// Where a local model's files come from.
    pub hub: Hub,
    /// Where a local model runs.
    pub device: Device,
    /// Whether only servers on this machine may be called.
    pub offline: bool,
    /// Keeps a local model between calls. A long-lived caller gives each summarizer a clone of one.
    pub loaded: LoadedModel,
}

impl Summarizer<'_> {
    /// [`Recipe::new`], fitted to this cache. The recipe is [vetted](Summarizer::vet), and a server's model with a
    /// name such as `default` goes by its address too.
    pub fn recipe(&self, writer: Writer, budget: Budget, settings: &SummarySettings) -> Result<Recipe> {
        let mut recipe = Recipe::new(writer, budget, settings);
        if matches!(recipe.writer, Writer::Remote { origin: None, .. }) && is_placeholder(recipe.writer.name()) {
            let found = self.origin(&recipe)?;
            if let Writer::Remote { origin, .. } = &mut recipe.writer {
                *origin = found;
            }
        }
        if recipe.writer.is_remote() {
            let Tally { round, refusals, .. } = Replies::new(self.cache, &recipe).tally()?;
            recipe.round = round + u32::from(settings.retry_refused && refusals > 0);
        }
        self.vet(recipe)
    }

    /// The origin that a server's replies are cached under already, or else its address. 0.1.0's have none.
    fn origin(&self, recipe: &Recipe) -> Result<Option<String>> {
        let identity = recipe.writer.identity();
        let address = recipe.writer.server().unwrap_or_default();
        for (writer, server) in Replies::new(self.cache, recipe).servers()? {
            if server.is_none_or(|server| is_same_server(&server, address)) {
                match writer.strip_prefix(&identity) {
                    Some("") => return Ok(None),
                    Some(rest) if rest.starts_with(ORIGIN) => return Ok(Some(rest[ORIGIN.len()..].to_owned())),
                    _ => {}
                }
            }
        }
        Ok(Some(address.to_owned()))
    }

    /// `recipe`, made to pass over any of its writer's cached replies that hold thinking, as 0.1.0 stored some, and over
    /// the refusals of a server that has never answered, as 0.2.0 did. A saved run's recipe
    /// is not vetted again, so that the run keeps its scores.
    pub fn vet(&self, mut recipe: Recipe) -> Result<Recipe> {
        if recipe.writer.prompt().is_some() && !recipe.skips_thinking {
            recipe.skips_thinking = Replies::new(self.cache, &recipe).has_thinking()?;
        }
        if recipe.writer.is_remote()
            && let Tally { round, refusals: 1.., texts: 0, .. } = Replies::new(self.cache, &recipe).tally()?
        {
            recipe.round = round + 1;
        }
        Ok(recipe)
    }

    /// Counts the calls that the cache lacks, and estimates what they would take.
    pub fn dry_run(&self, graph: &Graph, recipe: &Recipe) -> Result<Report> {
        let plan = self.plan(graph, recipe)?;
        Ok(Report { estimate: self.estimate(&plan)?, ..plan.report(true) })
    }

    /// The summaries that need no call to a language model. The report counts the others as missing.
    pub fn read(&self, graph: &Graph, recipe: &Recipe) -> Result<(Chains, Report)> {
        if recipe.writer == Writer::Extractive {
            return self.write(graph, recipe, &Silent);
        }
        let plan = self.plan(graph, recipe)?;
        Ok((plan.chains(), Report { estimate: self.estimate(&plan)?, ..plan.report(false) }))
    }

    /// Returns all the summaries. A model is loaded or a server called only if the cache lacks some, and each reply is
    /// stored as it comes. Failed calls are counted and leave gaps: see [`Report::ensure_complete`].
    pub fn write(&self, graph: &Graph, recipe: &Recipe, progress: &dyn Progress) -> Result<(Chains, Report)> {
        self.fill(self.plan(graph, recipe)?, progress)
    }

    /// [`Summarizer::write`], with the writer's own summaries at these (time, node)s in place of the schedule's.
    pub fn write_at(
        &self,
        graph: &Graph,
        recipe: &Recipe,
        slots: &[(Time, NodeId)],
        progress: &dyn Progress,
    ) -> Result<(Chains, Report)> {
        self.fill(Plan::at(graph, recipe, slots.to_vec(), None)?.answered(self.cache)?, progress)
    }

    /// [`Summarizer::dry_run`] for [`Summarizer::write_at`].
    pub fn dry_run_at(&self, graph: &Graph, recipe: &Recipe, slots: &[(Time, NodeId)]) -> Result<Report> {
        let plan = Plan::at(graph, recipe, slots.to_vec(), None)?.answered(self.cache)?;
        Ok(Report { estimate: self.estimate(&plan)?, ..plan.report(true) })
    }

    /// The chains of these nodes alone. No server is called: what only one could write is counted as missing.
    pub fn chains_of(&self, graph: &Graph, recipe: &Recipe, nodes: &[NodeId]) -> Result<(Chains, Report)> {
        let plan = self.plan_of(graph, recipe, nodes)?;
        if recipe.writer.is_remote() { Ok((plan.chains(), plan.report(false))) } else { self.fill(plan, &Silent) }
    }

    /// [`Summarizer::chains_of`], which does call the recipe's server.
    pub fn write_chains_of(&self, graph: &Graph, recipe: &Recipe, nodes: &[NodeId]) -> Result<(Chains, Report)> {
        self.fill(self.plan_of(graph, recipe, nodes)?, &Silent)
    }

    fn plan_of<'p>(&self, graph: &'p Graph, recipe: &'p Recipe, nodes: &[NodeId]) -> Result<Plan<'p>> {
        Plan::at(graph, recipe, recipe.schedule.slots_of(graph, nodes), Some(nodes))?.answered(self.cache)
    }

    fn fill(&self, mut plan: Plan, progress: &dyn Progress) -> Result<(Chains, Report)> {
        let writer = &plan.recipe.writer;
        if is_placeholder(writer.name()) && writer.is_remote() && plan.unanswered().len() < plan.calls.len() {
            let name = writer.name();
            progress.note(&format!("The cached replies are by whichever model was served as `{name}` at the time."));
        }
        let report = if plan.unanswered().is_empty() { plan.report(false) } else { self.make(&mut plan, progress)? };
        report.notes.iter().for_each(|note| progress.note(note));
        Ok((plan.chains(), report))
    }

    fn make(&self, plan: &mut Plan, progress: &dyn Progress) -> Result<Report> {
        let recipe = plan.recipe;
        // Two processes would pay for the same calls, so the second waits and then finds them made.
        let _turn = self.cache.take_turn(&recipe.writer.identity(), || {
            progress.note(&format!("Waiting for another process that is summarising with {}.", recipe.writer.name()));
        })?;
        plan.record(self.cache, &plan.unanswered())?;
        Replies::new(self.cache, recipe).answer(&mut plan.calls)?;
        let missing = plan.unanswered();
        let failures = match &recipe.writer {
            _ if missing.is_empty() => Failures::default(),
            Writer::Extractive => self.extract(plan).map(|()| Failures::default())?,
            writer => {
                if writer.is_remote() {
                    self.keep_to_budget(recipe, missing.len())?;
                }
                let mut calls = std::mem::take(&mut plan.calls);
                let failures = self.call(recipe, &mut calls, |call| plan.prompt(call), progress)?;
                plan.calls = calls;
                failures
            }
        };
        let generated = missing.iter().filter_map(|&call| plan.calls[call].text()).count();
        let with_failures = |mut usage: Usage| {
            usage += failures.usage;
            plan.priced(usage)
        };
        let report = plan.report(false);
        Ok(Report {
            generated,
            cached: report.cached - generated,
            failed: report.missing,
            missing: 0,
            spent: with_failures(plan.usage(missing)),
            total: with_failures(report.total),
            failure: failures.reason,
            ..report
        })
    }

    /// Makes the calls that lack a reply. `prompt` renders a call by its index.
    pub(super) fn call(
        &self,
        recipe: &Recipe,
        calls: &mut [Call],
        prompt: impl Fn(usize) -> Result<String>,
        progress: &dyn Progress,
    ) -> Result<Failures> {
        match &recipe.writer {
            Writer::Extractive => bail!("extractive summaries need no call"),
            Writer::Given { .. } => bail!("the cache lacks imported summaries: repeat `cross summaries import`"),
            Writer::Local { name, identity, settings, .. } => {
                let load = || {
                    let unchanged = LocalModel::identity(settings, &self.hub)? == *identity;
                    ensure!(unchanged, "the weights of {name} are not those that this work was begun with");
                    LocalModel::load(settings, &self.hub, &self.device, progress)
                };
                self.loaded.with_local(identity, load, |model| {
                    collect(self.cache, recipe, calls, prompt, progress, |prompts, on_outcome| {
                        model.generate(prompts, recipe.max_tokens, &mut |index, reply| {
                            on_outcome(index, Outcome::of(reply))
                        })
                    })
                })
            }
            Writer::Remote { settings, thinking_off, .. } => {
                self.cache.ensure_writable()?;
                let access = Access { offline: self.offline, meter: self.cache.meter(), progress };
                self.loaded.with_dialect(&serde_json::to_string(&(settings, thinking_off))?, |dialect| {
                    let model = RemoteModel::new(settings, thinking_off, recipe.max_tokens, *dialect, access)?;
                    if calls.iter().flat_map(|call| &call.reply).any(|reply| reply.other_server.is_none()) {
                        model.assume_access();
                    }
                    let failures = collect(self.cache, recipe, calls, prompt, progress, |prompts, on_outcome| {
                        model.generate(prompts, on_outcome);
                        Ok(())
                    });
                    *dialect = model.dialect();
                    failures
                })
            }
        }
    }

    /// The replies that the cache has to the recipe's prompts on `graph`.
    pub fn export(&self, graph: &Graph, recipe: &Recipe) -> Result<Vec<SavedReply>> {
        Ok(self.plan(graph, recipe)?.calls.into_iter().filter_map(SavedReply::of).collect())
    }

    /// Adds those of `replies` that the cache lacks and that answer the recipe's prompts on `graph`. A reply that was
    /// made from events which have been erased answers none of them, and so never comes back.
    pub fn import(&self, graph: &Graph, recipe: &Recipe, replies: Vec<SavedReply>) -> Result<()> {
        let mut rows = replies.into_iter().map(SavedReply::into_row).collect::<Result<FxHashMap<_, _>>>()?;
        let stored = Replies::new(self.cache, recipe);
        stored.drop_stored(&mut rows)?;
        // Summaries that were written elsewhere have no prompts, so only their nodes tell which data they are of.
        let pages = rows.values().filter(|_| recipe.writer.is_given()).map(|page| page.text.as_str());
        if rows.is_empty() || given::read(pages)?.iter().any(|(_, name, _)| graph.nodes().find(name).is_none()) {
            return Ok(());
        }
        let plan = Plan::new(graph, recipe)?;
        let (mut calls, mut wanted) = (Vec::new(), Vec::new());
        for (index, call) in plan.calls.iter().enumerate() {
            for row in reply_keys(call.key).iter().filter_map(|key| rows.remove_entry(key)) {
                calls.push(index);
                wanted.push(row);
            }
        }
        plan.record(self.cache, &calls)?;
        stored.keep(&wanted)
    }

    /// Stores summaries that were written elsewhere, and returns the recipe that reads them. It is marked as being on
    /// the `paper` schedule.
    pub fn adopt(&self, summaries: Vec<GivenSummary>, settings: &SummarySettings) -> Result<Recipe> {
        self.cache.ensure_writable()?;
        let (recipe, rows) = given::paged(summaries, settings)?;
        Replies::new(self.cache, &recipe).keep(&rows)?;
        Ok(recipe)
    }

    /// Picks the `first`, or for descriptions the [`Reach`], that the recipe's budget affords, reading the training period alone.
    pub fn fit(&self, recipe: &mut Recipe, graph: &Graph, training: Training) -> Result<()> {
        let calls = recipe.budget.calls(self.seconds_per_call(recipe)?).unwrap_or(usize::MAX);
        // A server's budget is a hard limit, so room is left for the projection's error, which goes as its root.
        let room = if recipe.writer.is_remote() { calls.isqrt() * 3 / 2 } else { 0 };
        let calls = (calls - room).max(1);
        match recipe.describes() {
            true => recipe.reach = Reach::fitted(calls, graph, training, recipe.window),
            false => recipe.schedule = recipe.schedule.fitted(calls, graph, training),
        }
        recipe.fitted_to = Some(recipe.budget);
        Ok(())
    }

    /// Has the extracts before a language model's `first` come as often as `budget` affords, if the recipe has any.
    /// Beside descriptions, they are the whole chain.
    pub fn fit_fill(&self, recipe: &mut Recipe, budget: Budget, graph: &Graph, training: Training) {
        if recipe.writer.prompt().is_some() && recipe.schedule.fill.is_some() {
            let extracts = budget.calls(SECONDS_PER_EXTRACT).unwrap_or(usize::MAX);
            let fitted = recipe.schedule.fitted(extracts, graph, training);
            recipe.schedule =
                if recipe.describes() { fitted } else { Schedule { fill: fitted.fill, ..recipe.schedule } };
        }
    }

    fn plan<'a>(&self, graph: &'a Graph, recipe: &'a Recipe) -> Result<Plan<'a>> {
        Plan::new(graph, recipe)?.answered(self.cache)
    }

    fn estimate(&self, plan: &Plan) -> Result<Usage> {
        let (missing, Recipe { writer, max_tokens, .. }) = (plan.unanswered(), plan.recipe);
        let calls = if *writer == Writer::Extractive { &[] } else { &missing[..] };
        Ok(plan.priced(Usage {
            prompt_tokens: calls.iter().map(|&call| plan.calls[call].prompt_tokens).sum(),
            reply_tokens: calls.len() * max_tokens,
            seconds: calls.len() as f64 * self.seconds_per_call(plan.recipe)?,
            cost: None,
        }))
    }

    /// The wall time of one call: as measured in this workspace, or else a guess.
    pub fn seconds_per_call(&self, recipe: &Recipe) -> Result<f64> {
        let guess = match &recipe.writer {
            Writer::Extractive | Writer::Given { .. } => return Ok(SECONDS_PER_EXTRACT),
            Writer::Local { settings, .. } => {
                let read = if recipe.describes() { 2 * recipe.window.text_tokens } else { recipe.window.tokens };
                settings.seconds(read as u64, recipe.max_tokens as u64).unwrap_or(SECONDS_PER_CALL)
            }
            Writer::Remote { settings, .. } => SECONDS_PER_CALL / settings.concurrency as f64,
        };
        Ok(Replies::new(self.cache, recipe).seconds_per_call()?.unwrap_or(guess))
    }

    /// A schedule is fitted without the later events, so it can come to more than the budget. Changing it now would
    /// let those events decide which earlier summaries exist, so the user decides.
    fn keep_to_budget(&self, recipe: &Recipe, calls: usize) -> Result<()> {
        let (name, first) = (recipe.writer.name(), recipe.schedule.first);
        let fill = recipe.schedule.fill.map(|fill| format!(" `set` summaries.fill={fill}")).unwrap_or_default();
        match recipe.budget.calls(self.seconds_per_call(recipe)?) {
            Some(max_calls) if calls > max_calls && recipe.describes() => Err(invalid_argument!(
                "the descriptions need {calls} new calls to {name}, and the budget allows {max_calls}, so none was \
                 made. To describe every node, add `budget=all`; for fewer, give a smaller `budget`"
            )),
            Some(max_calls) if calls > max_calls => Err(invalid_argument!(
                "the schedule needs {calls} new calls to {name}, and the budget allows {max_calls}, so none was made. \
                 To make them all, add `budget={calls}` `set` summaries.first={first}{fill}; for fewer, give a \
                 smaller `budget`"
            )),
            _ => Ok(()),
        }
    }

    fn extract(&self, plan: &mut Plan) -> Result<()> {
        let mut replies = Vec::new();
        for call in plan.unanswered() {
            let reply = StoredReply { text: plan.prompt(call)?, ..StoredReply::default() };
            replies.push((plan.calls[call].key, reply.clone()));
            plan.calls[call].reply = Some(reply);
        }
        Replies::new(self.cache, plan.recipe).keep(&replies)
    }
}
