//! The calls that a recipe comes to on a graph, and the replies known so far.

use std::{borrow::Cow, ops::Range};

use anyhow::Result;
use cross_graph::{Chains, Graph, NodeId, Time};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    control::{self, BLANK, Control},
    given,
    prompt::Form,
    recipe::{Recipe, Renderer, Style, Writer},
    replies::{self, Call, Replies},
    report::{Coverage, Report},
    tidy::tidy,
};
use crate::{Cache, Mark, Usage};

pub(super) struct Plan<'a> {
    pub recipe: &'a Recipe,
    pub calls: Vec<Call>,
    graph: &'a Graph,
    render: Renderer<'a>,
    /// Those of the summaries, and then those of the descriptions.
    slots: Vec<(Time, NodeId)>,
    /// The number of slots that are descriptions.
    descriptions: usize,
    /// Where a node's description ends without a successor.
    lapses: Vec<(Time, NodeId)>,
    /// For each slot, its index in `calls`, unless an extract fills it.
    call_of_slot: Vec<Option<usize>>,
    slot_of_call: Vec<usize>,
    /// For each slot, its summary if that was written elsewhere.
    given: Vec<String>,
    /// For each call, the extractive writer's answer, which would otherwise be made twice.
    extracts: Vec<String>,
}

impl<'a> Plan<'a> {
    pub fn new(graph: &'a Graph, recipe: &'a Recipe) -> Result<Plan<'a>> {
        Plan::at(graph, recipe, recipe.slots(graph)?, Some(&Vec::from_iter(0..graph.nodes().len() as NodeId)))
    }

    /// For these (time, node)s. If they are the schedule of some nodes, `scheduled` names those, and their descriptions
    /// are added. Otherwise the writer gets them all, and none is filled in.
    pub fn at(
        graph: &'a Graph,
        recipe: &'a Recipe,
        mut slots: Vec<(Time, NodeId)>,
        scheduled: Option<&[NodeId]>,
    ) -> Result<Plan<'a>> {
        let [described, lapses] = recipe.descriptions(graph, scheduled.unwrap_or_default());
        let summaries = slots.len();
        slots.extend(&described);
        let mut plan = Plan {
            recipe,
            calls: Vec::new(),
            graph,
            render: recipe.renderer(graph)?,
            slots,
            descriptions: described.len(),
            lapses,
            call_of_slot: Vec::new(),
            slot_of_call: Vec::new(),
            given: Vec::new(),
            extracts: Vec::new(),
        };
        if let Writer::Given { pages, .. } = recipe.writer {
            return Ok(Plan { calls: given::calls(recipe, pages), ..plan });
        }
        if recipe.control == Some(Control::Blank) {
            return Ok(plan);
        }

        let make = Call::maker(recipe);
        let call = |(index, &slot): (usize, &(Time, NodeId))| {
            if scheduled.is_some() && index < summaries && recipe.is_filled(graph, slot) {
                return Ok(None);
            }
            let prompt = (plan.render)(slot, Form::Keyed)?;
            Ok(Some((make(&prompt), (recipe.writer == Writer::Extractive).then_some(prompt))))
        };
        let calls: Vec<_> = plan.slots.par_iter().enumerate().map(call).collect::<Result<_>>()?;
        let mut indices = FxHashMap::default();
        for (slot, call) in calls.into_iter().enumerate() {
            let index = call.map(|(call, extract)| {
                *indices.entry(call.key).or_insert_with(|| {
                    plan.calls.push(call);
                    plan.extracts.extend(extract);
                    plan.slot_of_call.push(slot);
                    plan.calls.len() - 1
                })
            });
            plan.call_of_slot.push(index);
        }
        Ok(plan)
    }

    /// What the writer is given for a call. The extractive writer is given its own answer.
    pub fn prompt(&self, call: usize) -> Result<String> {
        match self.extracts.get(call) {
            Some(extract) => Ok(extract.clone()),
            None => (self.render)(self.slots[self.slot_of_call[call]], Form::Sent),
        }
    }

    /// Takes the replies that the cache has.
    pub fn answered(mut self, cache: &Cache) -> Result<Plan<'a>> {
        Replies::new(cache, self.recipe).answer(&mut self.calls)?;
        if self.recipe.writer.is_given() {
            (self.slots, self.given) = given::entries(&self.calls, self.graph, cache)?.into_iter().unzip();
        }
        self.record(cache, &Vec::from_iter((0..self.calls.len()).filter(|&call| self.calls[call].reply.is_some())))?;
        Ok(self)
    }

    /// Records what the replies to these calls are made from.
    pub fn record(&self, cache: &Cache, calls: &[usize]) -> Result<()> {
        let keys = Vec::from_iter(calls.iter().map(|&call| self.calls[call].key));
        cache.record_replies(&keys, |index| self.marks(calls[index]))
    }

    /// The nodes that a call's prompt may show. A page of summaries that were written elsewhere has no prompt.
    pub fn marks(&self, call: usize) -> Vec<Mark> {
        self.slot_of_call.get(call).map_or_else(Vec::new, |&slot| self.recipe.marks(self.graph, self.slots[slot]))
    }

    /// The calls without a reply, oldest first.
    pub fn unanswered(&self) -> Vec<usize> {
        replies::unanswered(&self.calls)
    }

    /// A slot whose call has no reply, or was refused, is left out.
    pub fn chains(&self) -> Chains {
        let text = |slot: usize| match self.recipe.control {
            Some(Control::Blank) => Some(BLANK.into()),
            _ if slot < self.given.len() => Some(self.given[slot].as_str().into()),
            _ => self.summary(slot),
        };
        let texts: Vec<Option<Cow<str>>> = (0..self.slots.len()).into_par_iter().map(text).collect();
        let entries = |slots: Range<usize>| {
            let entry = |slot: usize| Some((self.slots[slot].1, self.slots[slot].0, texts[slot].as_deref()?));
            let mut entries = Vec::from_iter(slots.filter_map(entry));
            if self.recipe.control == Some(Control::Shuffled) {
                control::shuffle(&mut entries, self.graph.nodes());
            }
            entries
        };
        let described = self.summaries()..self.slots.len();
        let joined = |(node, time, text): (NodeId, Time, &str)| {
            (node, time, format!("{}: {text}", self.graph.before(time).node_text(node).trim()))
        };
        // A description that was not written ends the one before it all the same, which is of another text.
        let gaps = described.clone().filter(|&slot| texts[slot].is_none()).map(|slot| &self.slots[slot]);
        let ends = gaps.chain(&self.lapses).map(|&(time, node)| (node, time, String::new()));
        let descriptions = entries(described).into_iter().map(joined).chain(ends).collect();
        Chains::new(entries(0..self.summaries())).with_descriptions(descriptions)
    }

    /// The number of slots that are summaries.
    fn summaries(&self) -> usize {
        self.slots.len() - self.descriptions
    }

    /// A slot's reply as far as it is sound, or else a summary's extract. Only a local model is held to the names in its prompt:
    /// those are the small ones that invent them, while a large one rightly says `Middle East` of Iran and Iraq.
    fn summary(&self, slot: usize) -> Option<Cow<'_, str>> {
        let extract = || self.recipe.extract(self.graph, self.slots[slot]);
        let Some(index) = self.call_of_slot[slot] else { return Some(extract().into()) };
        let call = &self.calls[index];
        let text = call.text()?;
        if self.recipe.style == Style::Latest || self.recipe.writer == Writer::Extractive {
            return Some(text.into());
        }
        let was_cut = call.reply.as_ref()?.usage.reply_tokens >= self.recipe.max_tokens;
        let writer = &self.recipe.writer;
        let may_add_names = writer.is_remote() || writer.prompt().is_some_and(|prompt| prompt.asks_for_knowledge());
        let prompt = if may_add_names { None } else { self.prompt(index).ok() };
        tidy(text, was_cut, prompt.as_deref()).or_else(|| (!writer.describes()).then(extract)).map(Cow::from)
    }

    /// The report if every known reply came from the cache. Its coverage includes the missing calls if `is_projected`.
    pub fn report(&self, is_projected: bool) -> Report {
        let cached = self.calls.iter().filter_map(Call::text).count();
        let missing = self.unanswered().len();
        let has_text = |&slot: &usize| {
            let call = self.call_of_slot.get(slot).and_then(|&call| Some(&self.calls[call?]));
            call.is_none_or(|call| call.text().is_some() || is_projected && call.reply.is_none())
        };
        let slots: Vec<_> = (0..self.summaries()).filter(has_text).map(|slot| self.slots[slot]).collect();
        let described = (self.summaries()..self.slots.len()).filter(has_text).map(|slot| self.slots[slot].1);
        Report {
            llm: if self.graph.has_text() { self.recipe.label() } else { "none".to_owned() },
            summaries: slots.len(),
            filled: self.call_of_slot.iter().filter(|call| call.is_none()).count(),
            described: self.recipe.describes().then(|| FxHashSet::from_iter(described).len()),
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
