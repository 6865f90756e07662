//! What a feature group declares and does.

use std::{ops::Range, slice::ChunksExactMut};

use cross_graph::{NodeId, Random};

use crate::{Context, Explained, Query, Support};

/// Some related numbers about a query's candidates.
pub struct FeatureGroup {
    /// The name that a run stores. Its weights depend on what each column means, so a changed group takes a new name.
    pub name: &'static str,
    /// Which scorer reads it.
    pub role: Role,
    /// The number of columns that are the same for all of a query's candidates.
    pub shared: usize,
    /// The candidates' own columns, in order.
    pub kinds: &'static [Kind],
    /// The weights of its first columns in a plain rule. A head corrects that rule, so it ranks sensibly on little data.
    /// The link model and the pre-ranker learn from nothing, and ignore it.
    pub rule: &'static [f32],
    /// Does the work that a query's candidates share. If the query lacks what the group reads, it returns `None`, and the
    /// group's columns are 0.
    pub prepare: for<'a> fn(&Query<'a>, Context<'a>) -> Option<Box<dyn Features + 'a>>,
}

impl FeatureGroup {
    /// The number of a candidate's own columns.
    pub fn columns(&self) -> usize {
        self.kinds.iter().map(|kind| kind.columns).sum()
    }
}

/// The scorer that reads a group, which bounds what the group may cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The model's evidence, which may take about a microsecond for a candidate.
    Evidence,
    /// The co-encoder's comparison of the two ends' chains.
    Comparison,
    /// The pre-ranker, which reads thousands of candidates and may take a few dozen nanoseconds for each.
    ShortList,
    /// The draft head, which alone sees a query's text.
    Draft,
    /// The head that continues a basket or a session from its chosen destinations.
    Session,
    /// The head that ranks sources. Its queries have a destination, and its candidates are sources.
    Sources,
    /// The head that tells an event's type. Its queries may have either end or both, and its candidates are types.
    Types,
    /// The forecaster. Its queries have an outlook and no end, and its candidates are the nodes to forecast.
    Forecast,
}

/// Consecutive columns that an explanation shows as one reason.
pub struct Kind {
    /// The reason, in words for a person.
    pub name: &'static str,
    /// The number of columns.
    pub columns: usize,
    /// States what the past holds of it for one pair.
    pub support: fn(&Explained) -> Support,
}

impl Kind {
    /// A kind that has no short statement of its facts.
    pub const fn new(name: &'static str, columns: usize) -> Kind {
        Kind { name, columns, support: |_| Support::default() }
    }
}

/// A group that has been prepared for one query. Its numbers lie between about 0 and 3.
pub trait Features: Send {
    /// Writes the columns that all candidates share.
    fn share(&self, _: &mut Row) {}

    /// Writes a row for each candidate. No row may depend on which other candidates there are.
    fn describe(&mut self, candidates: &[NodeId], rows: Rows);

    /// Returns about `count` likely candidates for each way that it has of finding them, as far as `keep` agrees.
    fn suggest(&self, _count: usize, _keep: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
        Vec::new()
    }

    /// Follows a change of the query's chosen destinations. Only a group that reads them needs to.
    fn choose(&mut self, _: &Query) {}

    /// What speaks against a candidate, as a clause about it.
    fn objection(&self, _: NodeId) -> Option<&'static str> {
        None
    }

    /// Notes a candidate's words and categories, of which there are too many for columns. Only a forecaster reads them,
    /// and it credits them to the group's last kind.
    fn traits(&self, _: NodeId, _: Note) {}
}

/// What takes a trait: a number that stands for it, its strength of about 1 at most, and what says it in words.
pub type Note<'a> = &'a mut dyn FnMut(u32, f32, &dyn Fn() -> String);

/// The number that stands for a name as a trait. The `salt` tells the columns of a group apart.
pub(crate) fn key(salt: u64, name: &str) -> u32 {
    Random::named(salt, name).bits() as u32
}

/// A group's columns of one row, which are written from left to right. They start as 0.
pub struct Row<'a>(pub(crate) &'a mut [f32]);

impl Row<'_> {
    /// Writes the next columns.
    #[inline(always)]
    pub fn write(&mut self, values: impl AsRef<[f32]>) {
        let values = values.as_ref();
        self.0
            .split_off_mut(..values.len())
            .expect("a group writes the columns that it declares")
            .copy_from_slice(values);
    }
}

/// A group's columns of each candidate's row.
pub struct Rows<'a> {
    pub(crate) rows: ChunksExactMut<'a, f32>,
    pub(crate) columns: Range<usize>,
}

impl<'a> Iterator for Rows<'a> {
    type Item = Row<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Row<'a>> {
        self.rows.next().map(|row| Row(&mut row[self.columns.clone()]))
    }
}
