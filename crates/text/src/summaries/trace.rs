//! Traces the cache's replies to the events that they were made from.
//!
//! A row holds only the hash of its prompt, so the prompts are rendered again.

use anyhow::Result;
use cross_graph::{Chains, Graph, NodeId, Time};

use super::{
    given::{self, GivenSummary},
    plan::Plan,
    prompt::Form,
    recipe::{Recipe, Writer},
    replies::{Call, Key, Replies, Variant},
};
use crate::{Cache, RowKey};

/// The rows that could hold the reply to one prompt.
pub type RowKeys = [RowKey; 3];

fn row_keys(key: Key) -> RowKeys {
    [Variant::Plain, Variant::Vetted, Variant::OwnTemperature].map(|variant| variant.key(key))
}

impl Recipe {
    /// The rows that could hold the summaries that the schedule asks for on `graph`.
    pub fn scheduled_rows(&self, graph: &Graph) -> Result<Vec<RowKey>> {
        Ok(Plan::new(graph, self)?.calls.iter().flat_map(|call| row_keys(call.key)).collect())
    }

    /// What gives the rows that could hold a summary of a node at a time, on the schedule or not.
    pub fn rows_at<'a>(&'a self, graph: &'a Graph) -> Result<impl Fn((Time, NodeId)) -> Result<RowKeys> + Sync + 'a> {
        let render = self.renderer(graph)?;
        let make = Call::maker(self);
        Ok(move |slot| Ok(row_keys(make(&render(slot, Form::Keyed)?).key)))
    }

    /// The chains of these nodes as far as the cache has them. Nothing is written or called.
    pub fn cached_chains(&self, cache: &Cache, graph: &Graph, nodes: &[NodeId]) -> Result<Chains> {
        Ok(Plan::at(graph, self, self.schedule.slots_of(graph, nodes), true)?.answered(cache)?.chains())
    }

    /// The summaries that were written elsewhere, as far as the cache has them; none for any other writer.
    pub fn given_summaries(&self, cache: &Cache) -> Result<Vec<GivenSummary>> {
        let Writer::Given { pages, .. } = self.writer else { return Ok(Vec::new()) };
        let mut calls = given::calls(self, pages);
        Replies::new(cache, self).answer(&mut calls)?;
        let pages = calls.iter().filter_map(Call::text).map(serde_json::from_str::<Vec<GivenSummary>>);
        Ok(pages.collect::<Result<Vec<_>, _>>()?.concat())
    }
}
