//! Sorts the cache's replies into those that were made from the erased data, and those that were not.

use anyhow::Result;
use cross_graph::{Graph, NodeId, Time};
use cross_text::{CachedReply, Recipe, ReplyOrigin, RowKey, Writer};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{mentions::Mentions, subject::Subject};

/// What is known of each cached reply's origin.
pub(super) struct Origins {
    replies: Vec<CachedReply>,
    stored: FxHashSet<RowKey>,
    /// Those whose prompts showed the erased data.
    involved: FxHashSet<RowKey>,
    /// Those whose prompts are known. They stay unless they are involved.
    traced: FxHashSet<RowKey>,
    /// Those that stay in any case, as the data that is left gives the very same prompts.
    needed: FxHashSet<RowKey>,
    /// The partners' summaries that are not involved.
    spared: Vec<ReplyOrigin>,
}

/// The replies by their fate.
#[derive(Default)]
pub(super) struct Sorted {
    pub erased: Vec<CachedReply>,
    pub kept: Vec<CachedReply>,
    /// How many of the kept ones are of unknown origin.
    pub untraced: usize,
    /// The kept ones that no schedule will lead to any more, since their nodes have fewer events.
    pub unscheduled: Vec<ReplyOrigin>,
}

impl Origins {
    pub fn new(replies: Vec<CachedReply>) -> Origins {
        let stored = replies.iter().map(|reply| reply.key).collect();
        Origins {
            replies,
            stored,
            involved: FxHashSet::default(),
            traced: FxHashSet::default(),
            needed: FxHashSet::default(),
            spared: Vec::new(),
        }
    }

    fn scheduled(&self, recipe: &Recipe, graph: &Graph) -> Result<Vec<RowKey>> {
        Ok(recipe.scheduled_rows(graph)?.into_iter().filter(|key| self.stored.contains(key)).collect())
    }

    /// Notes the recipe's summaries of `graph` as needed.
    pub fn keep(&mut self, recipe: &Recipe, graph: &Graph) -> Result<()> {
        self.needed.extend(self.scheduled(recipe, graph)?);
        Ok(())
    }

    /// Notes the recipe's summaries of `graph` as being of known origin.
    pub fn trace(&mut self, recipe: &Recipe, graph: &Graph) -> Result<()> {
        self.traced.extend(self.scheduled(recipe, graph)?);
        Ok(())
    }

    /// Notes all the recipe's summaries of `graph` as involved.
    pub fn involve(&mut self, recipe: &Recipe, graph: &Graph) -> Result<()> {
        self.involved.extend(self.scheduled(recipe, graph)?);
        Ok(())
    }

    /// Finds the involved summaries of a version of the subject's graph: those whose prompts change when it is masked.
    pub fn compare(&mut self, subject: &Subject, recipe: &Recipe, graph: &Graph) -> Result<()> {
        if recipe.writer.is_given() || !graph.has_text() {
            return Ok(());
        }
        let Some(masked) = subject.masked(graph) else { return self.involve(recipe, graph) };
        let (rows, masked_rows) = (recipe.rows_at(graph)?, recipe.rows_at(&masked)?);
        let judge = |slot: (Time, NodeId)| {
            let keys = rows(slot)?;
            let is_stored = keys.iter().any(|key| self.stored.contains(key));
            let is_involved = is_stored && (subject.node == Some(slot.1) || keys != masked_rows(slot)?);
            Ok((slot, keys, is_involved))
        };
        let slots = recipe.schedule.slots_of(graph, &subject.touched_nodes(graph));
        for ((time, node), keys, is_involved) in slots.into_par_iter().map(judge).collect::<Result<Vec<_>>>()? {
            let keys = keys.into_iter().filter(|key| self.stored.contains(key));
            if is_involved {
                self.involved.extend(keys);
            } else if recipe.writer != Writer::Extractive {
                self.spared.extend(keys.map(|key| ReplyOrigin {
                    key,
                    node: graph.nodes().name(node).to_owned(),
                    time,
                }));
            }
        }
        Ok(())
    }

    /// Judges by their noted origins the replies that no prompt has led to.
    pub fn recall(&mut self, subject: &Subject, noted: Vec<(String, ReplyOrigin)>) {
        for (dataset, ReplyOrigin { key, node, time }) in noted {
            let is_own = dataset.eq_ignore_ascii_case(&subject.dataset.name);
            if is_own && !self.traced.contains(&key) && subject.may_be_in(&node, time) {
                self.involved.insert(key);
            }
            self.traced.insert(key);
        }
    }

    /// A reply of unknown origin goes if it costs nothing to make again, if it gives the subject away, or if all such
    /// replies are to go.
    pub fn sort(self, mentions: &Mentions, erases_untraced: bool) -> Sorted {
        let extractive = Writer::Extractive.identity();
        let unscheduled = self.spared.into_iter().filter(|origin| !self.needed.contains(&origin.key)).collect();
        let mut sorted = Sorted { unscheduled, ..Sorted::default() };
        for reply in self.replies {
            let is_erased = match &reply.key {
                key if self.needed.contains(key) => false,
                key if self.involved.contains(key) => true,
                key if self.traced.contains(key) => false,
                _ => {
                    let is_free = reply.writer == extractive;
                    let goes =
                        erases_untraced || is_free || mentions.names(&reply.text) || mentions.quotes(&reply.text);
                    sorted.untraced += usize::from(!goes);
                    goes
                }
            };
            if is_erased { &mut sorted.erased } else { &mut sorted.kept }.push(reply);
        }
        sorted
    }
}
