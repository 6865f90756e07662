//! Makes the summaries that the cache lacks.

use anyhow::Result;
use candle_core::Device;
use cross_common::{Progress, Silent, invalid_argument};
use cross_graph::{Chains, Graph, NodeId, Time};

use super::{LoadedModel, Recipe, Report, Training, Usage, Writer, plan::Plan, store::StoredReply};
use crate::{Cache, Hub};

/// Assumed until a writer has been timed.
const SECONDS_PER_CALL: f64 = 2.0;
/// Extraction takes no time to speak of, but each summary is then embedded.
const SECONDS_PER_EXTRACT: f64 = 0.01;

/// Applies recipes to graphs. A graph without any text has no summaries.
pub struct Summarizer<'a> {
    pub cache: &'a Cache,
    pub hub: Hub,
    pub device: Device,
    /// Call no server outside this machine.
    pub offline: bool,
    /// Keeps a local model between calls. A long-lived caller gives each summarizer a clone of one.
    pub loaded: LoadedModel,
}

impl Summarizer<'_> {
    /// Counts the calls that the cache lacks, and estimates what they would take.
    pub fn dry_run(&self, graph: &Graph, recipe: &Recipe) -> Result<Report> {
        self.estimate(&self.plan(graph, recipe)?)
    }

    /// The summaries that need no call to a language model. The report counts the others as missing.
    pub fn read(&self, graph: &Graph, recipe: &Recipe) -> Result<(Chains, Report)> {
        if recipe.writer == Writer::Extractive {
            return self.write(graph, recipe, &Silent);
        }
        let plan = self.plan(graph, recipe)?;
        Ok((plan.chains(), self.estimate(&plan)?))
    }

    /// All the summaries. A model is loaded or a server called only if the cache lacks some, and each reply is stored
    /// as it comes. Failed calls are counted and leave gaps: see [`Report::ensure_complete`].
    pub fn write(&self, graph: &Graph, recipe: &Recipe, progress: &dyn Progress) -> Result<(Chains, Report)> {
        self.fill(self.plan(graph, recipe)?, progress)
    }

    /// [`Summarizer::write`], for these (time, node)s in place of the schedule's.
    pub fn write_at(
        &self,
        graph: &Graph,
        recipe: &Recipe,
        slots: &[(Time, NodeId)],
        progress: &dyn Progress,
    ) -> Result<(Chains, Report)> {
        self.fill(Plan::at(graph, recipe, slots.to_vec())?.answered(self.cache)?, progress)
    }

    /// [`Summarizer::read`], for these (time, node)s in place of the schedule's.
    pub fn read_at(&self, graph: &Graph, recipe: &Recipe, slots: &[(Time, NodeId)]) -> Result<(Chains, Report)> {
        let plan = Plan::at(graph, recipe, slots.to_vec())?.answered(self.cache)?;
        Ok((plan.chains(), plan.report()))
    }

    fn fill(&self, mut plan: Plan, progress: &dyn Progress) -> Result<(Chains, Report)> {
        let recipe = plan.recipe;
        if plan.unanswered().is_empty() {
            return Ok((plan.chains(), plan.report()));
        }
        // Two processes would pay for the same calls, so the second waits and then finds them made.
        let identity = recipe.writer.identity();
        let _turn = self.cache.take_turn(&identity, || {
            progress.note(&format!("Waiting for another process that is summarising with {}.", recipe.writer.name()));
        })?;
        self.cache.answer(&mut plan.calls)?;
        let before = plan.report();
        let missing = plan.unanswered();

        let failure = match &recipe.writer {
            _ if missing.is_empty() => None,
            Writer::Extractive => self.extract(&mut plan).map(|()| None)?,
            writer => {
                if writer.is_remote() {
                    self.keep_to_budget(recipe, missing.len())?;
                }
                let mut calls = std::mem::take(&mut plan.calls);
                let failure = self.call(recipe, &mut calls, |call| plan.prompt(call), progress)?;
                plan.calls = calls;
                failure
            }
        };
        let failed = plan.unanswered().len();
        let report = Report {
            generated: missing.len() - failed,
            failed,
            missing: 0,
            spent: plan.usage(missing),
            total: plan.usage(0..plan.calls.len()),
            failure,
            ..before
        };
        Ok((plan.chains(), report))
    }

    /// Picks the `first` that the recipe's budget affords, reading the training period alone.
    pub fn fit(&self, recipe: &mut Recipe, graph: &Graph, training: Training) -> Result<()> {
        let calls = recipe.budget.calls(self.seconds_per_call(recipe)?).unwrap_or(usize::MAX);
        // A server's budget is a hard limit, so room is left for the projection's error, which goes as its root.
        let room = if recipe.writer.is_remote() { calls.isqrt() * 3 / 2 } else { 0 };
        recipe.schedule = recipe.schedule.fitted((calls - room).max(1), graph, training);
        recipe.fitted_to = Some(recipe.budget);
        Ok(())
    }

    pub(super) fn plan<'a>(&self, graph: &'a Graph, recipe: &'a Recipe) -> Result<Plan<'a>> {
        Plan::new(graph, recipe)?.answered(self.cache)
    }

    fn estimate(&self, plan: &Plan) -> Result<Report> {
        let (missing, Recipe { writer, max_tokens, .. }) = (plan.unanswered(), plan.recipe);
        let calls = if *writer == Writer::Extractive { &[] } else { &missing[..] };
        let estimate = plan.priced(Usage {
            prompt_tokens: calls.iter().map(|&call| plan.calls[call].prompt_tokens).sum(),
            reply_tokens: calls.len() * max_tokens,
            seconds: calls.len() as f64 * self.seconds_per_call(plan.recipe)?,
            cost: None,
        });
        Ok(Report { estimate, ..plan.report() })
    }

    /// The wall time of one call: as measured in this workspace, or else a guess.
    pub fn seconds_per_call(&self, recipe: &Recipe) -> Result<f64> {
        let guess = match &recipe.writer {
            Writer::Extractive | Writer::Given { .. } => return Ok(SECONDS_PER_EXTRACT),
            Writer::Local { settings, .. } => {
                settings.seconds(recipe.window.tokens as u64, recipe.max_tokens as u64).unwrap_or(SECONDS_PER_CALL)
            }
            Writer::Remote { settings, .. } => SECONDS_PER_CALL / settings.concurrency as f64,
        };
        Ok(self.cache.seconds_per_call(&recipe.writer.identity())?.unwrap_or(guess))
    }

    /// A schedule is fitted without the later events, so it can come to more than the budget. Changing it now would
    /// let those events decide which earlier summaries exist, so the user decides.
    fn keep_to_budget(&self, recipe: &Recipe, calls: usize) -> Result<()> {
        let (name, first) = (recipe.writer.name(), recipe.schedule.first);
        match recipe.budget.calls(self.seconds_per_call(recipe)?) {
            Some(max_calls) if calls > max_calls => Err(invalid_argument!(
                "the schedule needs {calls} new calls to {name}, and the budget allows {max_calls}, so none was made. \
                 To make them all, add `--budget {calls} --set summaries.first={first}`; for fewer, give a smaller \
                 --budget"
            )),
            _ => Ok(()),
        }
    }

    fn extract(&self, plan: &mut Plan) -> Result<()> {
        let mut replies = Vec::new();
        for call in plan.unanswered() {
            let reply = StoredReply { text: plan.prompt(call)?, usage: Usage::default() };
            replies.push((plan.calls[call].key, reply.clone()));
            plan.calls[call].reply = Some(reply);
        }
        self.cache.keep(&plan.recipe.writer.identity(), &replies)
    }
}
