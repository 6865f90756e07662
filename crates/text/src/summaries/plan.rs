//! The calls that a recipe comes to on a graph, and the replies known so far.

use anyhow::Result;
use cross_graph::{Chains, Graph, NodeId, Time};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    control::{self, BLANK, Control},
    given,
    prompt::Form,
    recipe::{Recipe, Renderer, Writer},
    replies::{self, Call, Replies},
    report::{Coverage, Report},
};
use crate::{Cache, Usage};

pub(super) struct Plan<'a> {
    pub recipe: &'a Recipe,
    pub calls: Vec<Call>,
    graph: &'a Graph,
    render: Renderer<'a>,
    slots: Vec<(Time, NodeId)>,
    /// For each slot, its index in `calls`.
    call_of_slot: Vec<usize>,
    slot_of_call: Vec<usize>,
    /// For each slot, its summary if that was written elsewhere.
    given: Vec<String>,
}

impl<'a> Plan<'a> {
    pub fn new(graph: &'a Graph, recipe: &'a Recipe) -> Result<Plan<'a>> {
        Plan::at(graph, recipe, recipe.slots(graph)?)
    }

    /// With these (time, node)s in place of the schedule's.
    pub fn at(graph: &'a Graph, recipe: &'a Recipe, slots: Vec<(Time, NodeId)>) -> Result<Plan<'a>> {
        let mut plan = Plan {
            recipe,
            calls: Vec::new(),
            graph,
            render: recipe.renderer(graph)?,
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
            plan.slots.par_iter().map(|&slot| Ok(make(&(plan.render)(slot, Form::Keyed)?))).collect::<Result<_>>()?;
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
        (self.render)(self.slots[self.slot_of_call[call]], Form::Sent)
    }

    /// Takes the replies that the cache has.
    pub fn answered(mut self, cache: &Cache) -> Result<Plan<'a>> {
        Replies::new(cache, self.recipe).answer(&mut self.calls)?;
        if self.recipe.writer.is_given() {
            (self.slots, self.given) = given::entries(&self.calls, self.graph)?.into_iter().unzip();
        }
        Ok(self)
    }

    /// The calls without a reply, oldest first.
    pub fn unanswered(&self) -> Vec<usize> {
        replies::unanswered(&self.calls)
    }

    /// A slot whose call has no reply, or was refused, is left out.
    pub fn chains(&self) -> Chains {
        let entry = |(slot, &(time, node)): (usize, &(Time, NodeId))| match self.recipe.control {
            Some(Control::Blank) => Some((node, time, BLANK)),
            _ if slot < self.given.len() => Some((node, time, self.given[slot].as_str())),
            _ => Some((node, time, self.calls[self.call_of_slot[slot]].text()?)),
        };
        let mut entries: Vec<_> = self.slots.iter().enumerate().filter_map(entry).collect();
        if self.recipe.control == Some(Control::Shuffled) {
            control::shuffle(&mut entries, self.graph.nodes());
        }
        Chains::new(entries)
    }

    /// The report if every known reply came from the cache. Its coverage includes the missing calls if `is_projected`.
    pub fn report(&self, is_projected: bool) -> Report {
        let cached = self.calls.iter().filter_map(Call::text).count();
        let missing = self.unanswered().len();
        let is_filled = |&slot: &usize| {
            let call = self.call_of_slot.get(slot).map(|&call| &self.calls[call]);
            call.is_none_or(|call| call.text().is_some() || is_projected && call.reply.is_none())
        };
        let slots: Vec<_> = (0..self.slots.len()).filter(is_filled).map(|slot| self.slots[slot]).collect();
        Report {
            llm: if self.graph.has_text() { self.recipe.label() } else { "none".to_owned() },
            summaries: slots.len(),
            planned: self.calls.len(),
            cached,
            missing,
            refused: self.calls.len() - cached - missing,
            coverage: Coverage::of(&slots, self.graph),
            notes: replies::provenance(&self.calls, &self.recipe.writer),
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
