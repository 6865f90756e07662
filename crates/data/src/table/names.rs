//! Finds a table's columns by their names, which may repeat: Jira writes `Watchers` once for each watcher.

use anyhow::Result;
use cross_common::{invalid_argument, quote};

use super::Table;
use crate::columns;

/// A name without the number that pandas, R or Polars adds to a repeated one, as in `Watchers.1`.
fn unnumbered(name: &str) -> &str {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let plain = ["...", ".", "_duplicated_"].iter().find_map(|mark| stem.strip_suffix(mark));
    plain.filter(|plain| stem.len() < name.len() && plain.contains(char::is_alphabetic)).unwrap_or(name)
}

impl Table<'_> {
    fn matching(&self, is_same: impl Fn(&str) -> bool) -> Vec<usize> {
        (0..self.columns.len()).filter(|&column| is_same(&self.columns[column])).collect()
    }

    /// The columns of exactly this name, or else of this name in any spelling.
    pub(super) fn named(&self, name: &str) -> Vec<usize> {
        let key = columns::key(name);
        match self.matching(|column| column == name) {
            found if found.is_empty() && !key.is_empty() => self.matching(|column| columns::key(column) == key),
            found => found,
        }
    }

    /// The one column of this name, in any spelling, or at this position from 1.
    pub fn column(&self, name: &str) -> Result<usize> {
        let position = name.parse::<usize>().ok().filter(|position| (1..=self.columns.len()).contains(position));
        match (self.named(name).as_slice(), position) {
            (&[column], _) => Ok(column),
            ([], Some(position)) => Ok(position - 1),
            ([], None) => Err(invalid_argument!("{} has no column {}. {}", self.name, quote(name), self.describe())),
            (several, _) => Err(invalid_argument!(
                "{} has several columns named {}: choose one by its position, which is {}",
                self.name,
                quote(name),
                Vec::from_iter(several.iter().take(20).map(|column| (column + 1).to_string())).join(" or ")
            )),
        }
    }

    /// The column of a name that an earlier table had. A position says nothing about a table with a header.
    pub fn recalled(&self, name: &str) -> Option<usize> {
        self.column(name).ok().filter(|_| !self.has_header || !self.named(name).is_empty())
    }

    /// A column with those that repeat its name.
    pub fn with_repeats(&self, column: usize) -> Vec<usize> {
        match self.columns[column].as_str() {
            "" => vec![column],
            name => self.matching(|other| other == name || unnumbered(other) == name),
        }
    }

    /// Every column of these names, each once, for a role that several can have. A position means one column.
    pub fn columns_named(&self, names: &[String]) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        for name in names {
            let own = match self.named(name)[..] {
                [first, ref rest @ ..] if rest.iter().all(|&other| self.columns[other] == self.columns[first]) => {
                    self.with_repeats(first)
                }
                _ => vec![self.column(name)?],
            };
            found.extend(Vec::from_iter(own.into_iter().filter(|column| !found.contains(column))));
        }
        Ok(found)
    }

    /// What finds a column again: its name, or its position if it has no name of its own.
    pub fn name_of(&self, column: usize) -> String {
        let name = &self.columns[column];
        let is_own = !name.is_empty() && self.named(name) == [column];
        if is_own { name.clone() } else { (column + 1).to_string() }
    }

    /// As [`Table::name_of`], but a repeated name stands for its columns if all are `chosen`. It then finds them in a
    /// later file too, however many there are.
    pub fn name_among(&self, column: usize, chosen: &[usize]) -> String {
        let name = unnumbered(&self.columns[column]).to_owned();
        let all = self.columns_named(std::slice::from_ref(&name)).unwrap_or_default();
        let is_whole = !name.is_empty() && all.contains(&column) && all.iter().all(|other| chosen.contains(other));
        if is_whole { name } else { self.name_of(column) }
    }
}
