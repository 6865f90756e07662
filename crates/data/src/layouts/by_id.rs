//! A benchmark's ids.

use std::{collections::HashMap, ops::Range};

use anyhow::{Result, ensure};
use cross_common::quote;
use cross_graph::{NodeId, Nodes};

use crate::ids;

/// Our numbers for the file's ids. Those usually ascend from 1 in step with ours, and then no table is needed. Otherwise
/// an array finds them with one cache miss, where a hash table takes three.
#[derive(Default)]
pub(super) struct ById {
    /// The numbers of the ids from 1.
    in_step: Range<u32>,
    dense: Vec<Option<u32>>,
    other: HashMap<String, u32>,
}

impl ById {
    /// Only a number in its shortest form, so that `07` and `7` stay two ids.
    fn index(id: &str) -> Option<usize> {
        id.parse::<usize>()
            .ok()
            .filter(|&id_number| id_number < 1 << 25 && !id.starts_with(['0', '+']))
            .map(|id| id - 1)
    }

    pub fn get(&self, id: &str) -> Option<u32> {
        match ById::index(id) {
            Some(index) => self.at(index),
            None => self.other.get(id).copied(),
        }
    }

    fn at(&self, index: usize) -> Option<u32> {
        self.in_step.clone().nth(index).or_else(|| *self.dense.get(index)?)
    }

    /// The node of this id, added if it is new.
    pub fn node(&mut self, nodes: &mut Nodes, id: &str) -> Result<NodeId> {
        if let Some(node) = self.get(id) {
            return Ok(node);
        }
        ensure!(!ids::is_missing(id), "{} stands for a missing value, not for an id", quote(id));
        let node = nodes.intern(&ids::clean(id)?);
        self.insert(id, node);
        Ok(node)
    }

    pub fn numbered_node(&mut self, nodes: &mut Nodes, id: i64) -> Result<NodeId> {
        let known = usize::try_from(id).ok().and_then(|id| self.at(id.checked_sub(1)?));
        known.map_or_else(|| self.node(nodes, &id.to_string()), Ok)
    }

    /// Whether the id was new.
    pub fn insert(&mut self, id: &str, number: u32) -> bool {
        let is_new = self.get(id).is_none();
        match ById::index(id) {
            Some(0) if self.in_step.is_empty() => self.in_step = number..number + 1,
            Some(index) if index == self.in_step.len() && number == self.in_step.end => self.in_step.end += 1,
            Some(index) => {
                self.dense.resize(self.dense.len().max(index + 1), None);
                self.dense[index] = Some(number);
            }
            None => drop(self.other.insert(id.to_owned(), number)),
        }
        is_new
    }
}
