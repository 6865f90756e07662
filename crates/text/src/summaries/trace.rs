//! Which nodes a summary may show, and which of the cache's rows a graph still leads to.

use anyhow::Result;
use cross_graph::{Chains, Graph, NodeId, Past, Time};

use super::{
    given::{self, GivenSummary},
    history::Window,
    plan::Plan,
    recipe::{Recipe, Style, Writer},
    replies::{Call, Replies, Variant},
};
use crate::{Cache, Mark, RowKey, mark};

/// The rows that could hold the reply to one prompt.
pub fn reply_keys(prompt: RowKey) -> [RowKey; 3] {
    [Variant::Plain, Variant::Vetted, Variant::OwnTemperature].map(|variant| variant.key(prompt))
}

/// The marks of a node, and of the partners that it has had in `past` since its first `start` events.
pub fn marks_since(past: &Past, node: NodeId, start: usize) -> Vec<Mark> {
    let mut nodes: Vec<_> = past.history(node)[start..].iter().map(|link| link.partner()).chain([node]).collect();
    nodes.sort_unstable();
    nodes.dedup();
    nodes.into_iter().map(|node| mark(past.name(node))).collect()
}

impl Window {
    /// The marks of the nodes that [`Window::pair`] may show.
    pub fn pair_marks(&self, past: &Past, source: NodeId, destination: NodeId) -> Vec<Mark> {
        [source, destination].map(|node| marks_since(past, node, self.start(past, node))).concat()
    }
}

/// The replies that a recipe leads to on a graph, as far as the cache has them.
pub struct Traced {
    /// The summaries that they give.
    pub chains: Chains,
    /// The key of each prompt, with the nodes that it may show.
    pub prompts: Vec<(RowKey, Vec<Mark>)>,
}

impl Recipe {
    /// The marks of the nodes whose names or words a summary may show. Its prompt draws on its own span, on the previous
    /// summary's, and on the latest events. Earlier ones only tell which of those words are new. A description
    /// shows its own node alone.
    pub(super) fn marks(&self, graph: &Graph, (time, node): (Time, NodeId)) -> Vec<Mark> {
        let past = graph.through(time);
        let start_of = |time| self.previous(graph, time, node);
        let start = match (self.style, &self.writer) {
            _ if self.describes() => past.history(node).len(),
            (Style::Latest, _) => self.window.start(&past, node),
            (Style::Span, Writer::Extractive) => start_of(time).map_or(0, |(_, events)| events),
            (Style::Span, _) => start_of(time)
                .and_then(|(previous, _)| start_of(previous))
                .map_or(0, |(_, events)| events.min(self.window.start(&past, node))),
        };
        marks_since(&past, node, start)
    }

    /// What the cache has of the summaries that the schedule asks for. No reply is made.
    pub fn traced(&self, cache: &Cache, graph: &Graph) -> Result<Traced> {
        let plan = Plan::new(graph, self)?.answered(cache)?;
        let answered = plan.calls.iter().enumerate().filter(|(_, call)| call.reply.is_some());
        let prompts = answered.map(|(index, call)| (call.key, plan.marks(index))).collect();
        Ok(Traced { chains: plan.chains(), prompts })
    }

    /// The keys of the rows that hold summaries that were written elsewhere; none for any other writer.
    pub fn given_pages(&self) -> Vec<RowKey> {
        let Writer::Given { pages, .. } = self.writer else { return Vec::new() };
        given::calls(self, pages).iter().map(|call| call.key).collect()
    }

    /// The summaries in those rows, as far as the cache has them, each with the key that its origin is recorded under.
    pub fn given_summaries(&self, cache: &Cache) -> Result<Vec<(RowKey, GivenSummary)>> {
        let Writer::Given { pages, .. } = self.writer else { return Ok(Vec::new()) };
        let mut calls = given::calls(self, pages);
        Replies::new(cache, self).answer(&mut calls)?;
        let summaries = given::read(calls.iter().filter_map(Call::text))?;
        Ok(summaries.into_iter().map(|summary| (given::key(&summary), summary)).collect())
    }
}
