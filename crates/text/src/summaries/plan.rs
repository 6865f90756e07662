//! The calls that a recipe comes to on a graph, and the replies known so far.

use anyhow::Result;
use cross_graph::{Chains, Graph, NodeId, Time};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    Control, Coverage, Prompt, Recipe, Report, Usage, Writer,
    calls::{self, Call},
    control::{self, BLANK},
    extractive, given,
    prompt::CompiledPrompt,
};
use crate::Cache;

pub(super) struct Plan<'a> {
    pub recipe: &'a Recipe,
    pub calls: Vec<Call>,
    graph: &'a Graph,
    template: Option<CompiledPrompt<'a>>,
    slots: Vec<(Time, NodeId)>,
    /// For each slot, its index in `calls`.
    call_of_slot: Vec<usize>,
    slot_of_call: Vec<usize>,
    /// For each slot, its summary if that was written elsewhere.
    given: Vec<String>,
}

impl<'a> Plan<'a> {
    pub fn new(graph: &'a Graph, recipe: &'a Recipe) -> Result<Plan<'a>> {
        recipe.check()?;
        let is_scheduled = graph.has_text() && !recipe.writer.is_given();
        Plan::at(graph, recipe, if is_scheduled { recipe.schedule.slots(graph) } else { Vec::new() })
    }

    /// With these (time, node)s in place of the schedule's.
    pub fn at(graph: &'a Graph, recipe: &'a Recipe, slots: Vec<(Time, NodeId)>) -> Result<Plan<'a>> {
        let template = recipe.writer.prompt().map(Prompt::compile).transpose()?;
        let mut plan = Plan {
            recipe,
            calls: Vec::new(),
            graph,
            template,
            slots,
            call_of_slot: Vec::new(),
            slot_of_call: Vec::new(),
            given: Vec::new(),
        };
        if let Writer::Given { pages, .. } = recipe.writer {
            return Ok(Plan { calls: given::calls(recipe, pages), ..plan });
        }
        if recipe.control == Some(Control::Blank) {
            return Ok(plan);
        }

        let make = Call::maker(recipe);
        let calls: Vec<Call> =
            plan.slots.par_iter().map(|&slot| Ok(make(&plan.render(slot)?))).collect::<Result<_>>()?;
        let mut indices = FxHashMap::default();
        for (slot, call) in calls.into_iter().enumerate() {
            let index = *indices.entry(call.key).or_insert_with(|| {
                plan.calls.push(call);
                plan.slot_of_call.push(slot);
                plan.calls.len() - 1
            });
            plan.call_of_slot.push(index);
        }
        Ok(plan)
    }

    /// What the writer is given for a call. The extractive writer is given its own answer.
    pub fn prompt(&self, call: usize) -> Result<String> {
        self.render(self.slots[self.slot_of_call[call]])
    }

    fn render(&self, (time, node): (Time, NodeId)) -> Result<String> {
        let (past, Recipe { window, max_tokens, .. }) = (self.graph.through(time), self.recipe);
        match &self.template {
            Some(template) => template.render(&past, node, *window),
            None => Ok(extractive::summary(&past, node, *window, *max_tokens)),
        }
        .map(|text| if text.is_empty() { BLANK.to_owned() } else { text })
    }

    /// Takes the replies that the cache has.
    pub fn answered(mut self, cache: &Cache) -> Result<Plan<'a>> {
        cache.answer(&mut self.calls)?;
        if self.recipe.writer.is_given() {
            (self.slots, self.given) = given::entries(&self.calls, self.graph)?.into_iter().unzip();
        }
        Ok(self)
    }

    /// The calls without a reply, oldest first.
    pub fn unanswered(&self) -> Vec<usize> {
        calls::unanswered(&self.calls)
    }

    /// A slot whose call has no reply is left out.
    pub fn chains(&self) -> Chains {
        let entry = |(slot, &(time, node)): (usize, &(Time, NodeId))| match self.recipe.control {
            Some(Control::Blank) => Some((node, time, BLANK)),
            _ if slot < self.given.len() => Some((node, time, self.given[slot].as_str())),
            _ => Some((node, time, self.calls[self.call_of_slot[slot]].reply.as_ref()?.text.as_str())),
        };
        let mut entries: Vec<_> = self.slots.iter().enumerate().filter_map(entry).collect();
        if self.recipe.control == Some(Control::Shuffled) {
            control::shuffle(&mut entries, self.graph.nodes());
        }
        Chains::new(entries)
    }

    /// The report if every known reply came from the cache.
    pub fn report(&self) -> Report {
        let cached = self.calls.iter().filter(|call| call.reply.is_some()).count();
        Report {
            llm: if self.graph.has_text() { self.recipe.label() } else { "none".to_owned() },
            summaries: self.slots.len(),
            planned: self.calls.len(),
            cached,
            missing: self.calls.len() - cached,
            coverage: Coverage::of(&self.slots, self.graph),
            spent: self.usage([]),
            total: self.usage(0..self.calls.len()),
            estimate: self.usage([]),
            ..Report::default()
        }
    }

    /// What the replies to these calls took.
    pub fn usage(&self, calls: impl IntoIterator<Item = usize>) -> Usage {
        let mut usage = Usage::default();
        calls.into_iter().filter_map(|call| self.calls[call].reply.as_ref()).for_each(|reply| usage += reply.usage);
        self.priced(usage)
    }

    pub fn priced(&self, usage: Usage) -> Usage {
        let cost = match &self.recipe.writer {
            Writer::Remote { settings, .. } => settings.cost(usage.prompt_tokens, usage.reply_tokens),
            _ => Some(0.0),
        };
        Usage { cost, ..usage }
    }
}
