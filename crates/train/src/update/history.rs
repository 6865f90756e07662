//! A run's quality, period by period. It names no node.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    path::Path,
};

use anyhow::Result;
use cross_engine::{HISTORY, files, run_files};
use cross_graph::{Event, Graph, Random, Time, mix};
use serde::{Deserialize, Serialize};

use super::signals::Share;

/// The hashes that stand for a period's events, and the share of them that an unchanged period keeps.
const SKETCHED: usize = 64;
const UNCHANGED: f64 = 0.8;

/// What `cross update` has measured of a run and of those that it was refitted from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct QualityHistory {
    /// The periods, oldest first.
    pub checks: Vec<Check>,
    /// The results of the tested run that an update has replaced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tested: Option<serde_json::Value>,
}

/// One period's figures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    /// The time of its first event, as the user would write it.
    pub first: String,
    /// That of its last.
    pub last: String,
    /// The number of its events.
    pub events: usize,
    /// Each signal's figure, such as `recall`.
    pub figures: BTreeMap<String, Share>,
    /// Each signal's usual figure before this period.
    pub expected: BTreeMap<String, f64>,
    /// How the two compare.
    pub verdict: Verdict,
    /// After a drop, what is unusual, in sentences.
    pub changes: Vec<String>,
    /// Whether the run was refitted after it.
    pub refitted: bool,
    /// The period starts after the first time, and ends with the second.
    pub(super) bounds: [Time; 2],
    /// The end of the last period of the update that measured it.
    pub(super) update: Time,
    /// The [`sketch`] of its events when they were measured.
    pub(super) sketch: Vec<u32>,
}

/// How a period compares with the earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It came before the first update, and only shows what is usual.
    Replayed,
    /// It is within the usual range, or above it.
    Usual,
    /// It is clearly below.
    Dropped,
    /// It had dropped, and the user took it for what is usual from then on.
    Accepted,
}

/// The indices of the events within these bounds.
pub(super) fn events_within(graph: &Graph, [after, through]: [Time; 2]) -> Range<usize> {
    graph.count_through(after)..graph.count_through(through)
}

/// The smallest hashes of who met whom when. Two sets of events share about as many of them as they do events.
pub(super) fn sketch(graph: &Graph, events: Range<usize>) -> Vec<u32> {
    let name = |node| Random::named(0, graph.nodes().name(node)).bits();
    let hash = |own: &Event| mix(mix(own.time.seed(), name(own.source)), name(own.destination)) as u32;
    BTreeSet::from_iter(graph.events()[events].iter().map(hash)).into_iter().take(SKETCHED).collect()
}

impl Check {
    /// Whether a good part of its events have since been corrected, deleted or joined by late ones.
    fn has_changed(&self, graph: &Graph) -> bool {
        let now = sketch(graph, events_within(graph, self.bounds));
        let shared = now.iter().filter(|hash| self.sketch.contains(hash)).count();
        (shared as f64) < UNCHANGED * now.len().max(self.sketch.len()) as f64
    }
}

impl QualityHistory {
    /// The history in a run's folder, which is empty before its first update.
    pub fn read(folder: &Path) -> Result<QualityHistory> {
        let path = run_files(folder).join(HISTORY);
        if path.exists() { files::read_json(&path) } else { Ok(QualityHistory::default()) }
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        files::write_json(&run_files(folder).join(HISTORY), self)
    }

    /// The periods of the last update that had new events.
    fn last_update(&self) -> Range<usize> {
        let last = self.checks.last().map(|check| check.update);
        let earlier = |check: &Check| Some(check.update) != last || check.verdict == Verdict::Replayed;
        self.checks.iter().rposition(earlier).map_or(0, |index| index + 1)..self.checks.len()
    }

    /// Of the last update's periods, the last that dropped, or else the last.
    pub fn latest(&self) -> Option<&Check> {
        let own = &self.checks[self.last_update()];
        own.iter().rfind(|check| check.verdict == Verdict::Dropped).or(own.last())
    }

    /// The periods that show what is usual now, the latest first.
    pub(super) fn usual(&self) -> impl Iterator<Item = &Check> + Clone {
        let first = self.checks.iter().rposition(|check| check.verdict == Verdict::Accepted).unwrap_or(0);
        self.checks[first..].iter().rev().filter(|check| check.verdict != Verdict::Dropped)
    }

    /// The last measurement of each period, the latest first.
    fn current(&self) -> impl Iterator<Item = &Check> {
        let mut seen = BTreeSet::new();
        self.checks.iter().rev().filter(move |check| seen.insert(check.bounds))
    }

    /// Those of the `count` latest periods that are no longer as they were measured, the oldest first.
    pub(super) fn changed(&self, graph: &Graph, count: usize) -> Vec<[Time; 2]> {
        let changed = self.current().take(count).filter(|check| check.has_changed(graph));
        BTreeSet::from_iter(changed.map(|check| check.bounds)).into_iter().collect()
    }

    /// A period that dropped, and whose events a refit would still learn from.
    pub(super) fn unmended(&self, graph: &Graph) -> Option<&Check> {
        self.current().find(|check| check.verdict == Verdict::Dropped && !check.has_changed(graph))
    }

    pub(super) fn accept(&mut self) {
        let dropped = self.checks.iter_mut().filter(|check| check.verdict == Verdict::Dropped);
        dropped.for_each(|check| check.verdict = Verdict::Accepted);
    }

    /// Drops the last updates whose events have been taken back, or mended after an alarm, so that they are measured anew.
    pub(super) fn forget_undone(&mut self, graph: &Graph) {
        let end = graph.last_regular_time().unwrap_or(Time::MIN);
        let is_mended = |check: &Check| check.verdict == Verdict::Dropped && check.has_changed(graph);
        while self.checks[self.last_update()].iter().any(|check| check.bounds[1] > end || is_mended(check)) {
            self.checks.truncate(self.last_update().start);
        }
    }
}
