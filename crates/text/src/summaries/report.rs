//! What summarising did, and what it would take.

use anyhow::{Result, bail};
use cross_graph::{Graph, NodeId, Time};
use serde::{Deserialize, Serialize};

use crate::Usage;

/// What a job did or would do. `planned` is `generated + cached + refused + failed + missing`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The recipe's label, or `none` for a graph without text.
    pub llm: String,
    /// The summaries that there are, or in a dry run would be. They can exceed `planned`, as equal prompts share a call.
    pub summaries: usize,
    /// The number of summaries that are extracts because the node is not yet busy enough for the language model.
    #[serde(default)]
    pub filled: usize,
    /// The nodes that have a description, or in a dry run would, if the prompt asks for descriptions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub described: Option<usize>,
    /// The calls that the recipe comes to.
    pub planned: usize,
    /// The calls that this job made.
    pub generated: usize,
    /// The calls that the cache had.
    pub cached: usize,
    /// Calls that a content filter refused, now or earlier. They leave gaps, and are made again only on request.
    #[serde(default)]
    pub refused: usize,
    /// Calls that gave no text, and those given up on after a failure that would repeat.
    pub failed: usize,
    /// Calls that the cache lacks, when only reading.
    pub missing: usize,
    /// How much of the graph the summaries reach.
    pub coverage: Coverage,
    /// What this job's calls took, failed ones included.
    pub spent: Usage,
    /// What this job's and the cached calls took, whenever they were made.
    pub total: Usage,
    /// What the missing calls would take, roughly.
    pub estimate: Usage,
    /// Why the job stopped, or else why the first failed call failed.
    pub failure: Option<String>,
    /// What the user should know of the replies, such as that another server wrote them.
    #[serde(default)]
    pub notes: Vec<String>,
}

/// How much of a graph a schedule reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    /// The nodes with a summary.
    pub nodes: usize,
    /// Their share of the nodes with an event.
    pub node_share: f64,
    /// The share of events with an endpoint that has an earlier summary.
    pub event_share: f64,
}

impl Report {
    /// Returns an error if a call failed or is missing. A refused one is no error, unless nearly all were.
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
