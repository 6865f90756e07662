//! What summarising did, and what it would take.

use std::ops::AddAssign;

use anyhow::{Result, bail};
use cross_graph::{Graph, NodeId, Time};
use serde::{Deserialize, Serialize};

/// The counts are of calls, and `planned` is `generated + cached + failed + missing`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub llm: String,
    /// It can exceed `planned`, since equal prompts share a call.
    pub summaries: usize,
    pub planned: usize,
    pub generated: usize,
    pub cached: usize,
    /// Calls that gave no text, and those given up on after a failure that would repeat.
    pub failed: usize,
    /// Calls that the cache lacks, when only reading.
    pub missing: usize,
    pub coverage: Coverage,
    /// What the generated calls took.
    pub spent: Usage,
    /// What the generated and the cached calls took, whenever they were made.
    pub total: Usage,
    /// What the missing calls would take, roughly.
    pub estimate: Usage,
    /// Why the first failed call failed.
    pub failure: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub prompt_tokens: usize,
    pub reply_tokens: usize,
    pub seconds: f64,
    /// In the currency of the configured prices; `None` for a server without them.
    pub cost: Option<f64>,
}

/// How much of a graph a schedule reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub nodes: usize,
    /// Of the nodes with an event.
    pub node_share: f64,
    /// The share of events with an endpoint that has an earlier summary.
    pub event_share: f64,
}

impl Report {
    /// An error if a call failed or is missing, so that the chains have gaps.
    pub fn ensure_complete(&self) -> Result<()> {
        let Report { llm, planned, failed, missing, .. } = self;
        if let Some(failure) = &self.failure {
            bail!(
                "{failed} of {planned} summaries failed: {failure}\n\
                 The others are in the cache, and the same command tries the failed ones again."
            );
        }
        if *missing > 0 {
            bail!("the cache lacks {missing} of {planned} summaries by {llm}: `cross summarize` makes them");
        }
        Ok(())
    }
}

impl AddAssign for Usage {
    /// Leaves the cost alone: it follows from the tokens.
    fn add_assign(&mut self, other: Usage) {
        self.prompt_tokens += other.prompt_tokens;
        self.reply_tokens += other.reply_tokens;
        self.seconds += other.seconds;
    }
}

impl Coverage {
    /// `slots` are oldest first.
    pub(super) fn of(slots: &[(Time, NodeId)], graph: &Graph) -> Coverage {
        let mut since = vec![Time::MAX; graph.nodes().len()];
        slots.iter().rev().for_each(|&(time, node)| since[node as usize] = time);
        let nodes = since.iter().filter(|&&time| time < Time::MAX).count();
        let all = graph.through(Time::MAX);
        let active = (0..since.len() as NodeId).filter(|&node| !all.history(node).is_empty()).count();
        let events = graph.events().iter();
        let covered =
            events.filter(|event| since[event.source as usize].min(since[event.destination as usize]) < event.time);
        let share = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        Coverage { nodes, node_share: share(nodes, active), event_share: share(covered.count(), graph.events().len()) }
    }
}
