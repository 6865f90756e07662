//! Fits a [`Mapping`] to one table's columns.

use anyhow::{Result, ensure};
use cross_common::{invalid_argument, quote};

use super::{
    Kinds, Mapping,
    guess::{self, Bare},
};
use crate::{
    columns::{self, COPIES, EVENT_TEXTS, MAIL, TWO_KINDS},
    ids,
    table::Table,
};

/// The places of the columns that make events.
pub(super) struct Plan {
    pub source: usize,
    pub destinations: Vec<usize>,
    pub time: Vec<usize>,
    pub texts: Vec<usize>,
    pub label: Option<usize>,
}

impl Plan {
    /// Also completes the mapping, so that later files are read in the same way.
    pub fn new(table: &Table, mapping: &mut Mapping) -> Result<Plan> {
        let mut missing = Vec::new();
        let mut given_or = |names: &[String], guess: Option<Vec<usize>>, option| match guess {
            _ if !names.is_empty() => columns_named(table, names),
            Some(columns) => Ok(columns),
            None => {
                missing.push(format!("--{option} COLUMN"));
                Ok(Vec::new())
            }
        };
        let [source, destination] = guess::ends(table);
        let with_copies = |column: usize| match columns::is_among(&table.columns[column], MAIL.destinations) {
            true => [vec![column], table.among(COPIES)].concat(),
            false => vec![column],
        };
        let source = given_or(mapping.source.as_slice(), source.map(|column| vec![column]), "source")?;
        let destinations = given_or(&mapping.destination, destination.map(with_copies), "destination")?;
        // Only a table with no column that could be its time is taken for one without.
        let accounted = source.len()
            + destinations.len()
            + guess::texts(table, EVENT_TEXTS, &[&source[..], &destinations].concat()).len();
        mapping.timeless |= mapping.time.is_empty()
            && !source.is_empty()
            && !destinations.is_empty()
            && accounted == table.columns.len();
        let time = if mapping.timeless { Vec::new() } else { given_or(&mapping.time, guess::time(table), "time")? };
        let or_none =
            if missing.last().is_some_and(|last| last.starts_with("--time")) { " (or --no-time)" } else { "" };
        ensure!(
            missing.is_empty(),
            invalid_argument!(
                "{}: say which column is which with {}{or_none}. {}",
                table.name,
                missing.join(" "),
                table.describe()
            )
        );
        let mut taken = [source.as_slice(), &destinations, &time].concat();
        if let Some(&twice) = taken.iter().find(|column| taken.iter().filter(|other| other == column).count() > 1) {
            return Err(invalid_argument!(
                "{}: column {} has two roles; name --source, --destination and --time",
                table.name,
                quote(&table.columns[twice])
            ));
        }
        let label = mapping.label.as_ref().map(|(name, _)| table.column(name)).transpose()?;
        taken.extend(label);
        let texts = match &mapping.text {
            Some(names) => columns_named(table, names)?,
            None if guess::bare(table) == Some(Bare::Facts) && !taken.contains(&1) => vec![1],
            None => guess::texts(table, EVENT_TEXTS, &taken),
        };
        let plan = Plan { source: source[0], destinations, time, texts, label };
        plan.record(table, mapping);
        Ok(plan)
    }

    fn record(&self, table: &Table, mapping: &mut Mapping) {
        // A column without a name of its own can only be found again by position.
        let name = |&column: &usize| match table.column(&table.columns[column]) {
            Ok(found) if found == column && !table.columns[column].is_empty() => table.columns[column].clone(),
            _ => (column + 1).to_string(),
        };
        mapping.source = Some(name(&self.source));
        mapping.destination = self.destinations.iter().map(name).collect();
        if let Some(((label, _), column)) = mapping.label.as_mut().zip(self.label) {
            *label = name(&column);
        }
        mapping.time = self.time.iter().map(name).collect();
        if !self.texts.is_empty() {
            mapping.text = Some(self.texts.iter().map(name).collect());
        }
        let is_thing = |column: usize| columns::is_among(&table.columns[column], TWO_KINDS.destinations);
        let two = is_thing(self.destinations[0]) != is_thing(self.source);
        mapping.kinds.get_or_insert(if two { Kinds::Two } else { Kinds::One });
    }

    /// The prompt that the columns point to, if any.
    pub fn domain(&self, table: &Table) -> Option<&'static str> {
        let has_text = |list| self.texts.iter().any(|&column| columns::is_among(&table.columns[column], list));
        let addressed = table.examples(self.source).next().and_then(ids::address).is_some();
        let mailed = columns::is_among(&table.columns[self.source], MAIL.sources) && (addressed || has_text("subject"));
        let domains = [
            (mailed, "mail"),
            (has_text("review reviewtext"), "reviews"),
            (has_text("relation") || guess::bare(table) == Some(Bare::Facts), "events"),
        ];
        domains.into_iter().find(|&(fits, _)| fits).map(|(_, domain)| domain)
    }

    pub fn unused<'t>(&self, table: &'t Table) -> Vec<&'t str> {
        let used = [&[self.source], &self.destinations[..], &self.time, &self.texts, self.label.as_slice()].concat();
        let unused =
            table.columns.iter().enumerate().filter(|(column, name)| !used.contains(column) && !name.is_empty());
        unused.map(|(_, name)| name.as_str()).collect()
    }
}

pub(super) fn columns_named(table: &Table, names: &[String]) -> Result<Vec<usize>> {
    names.iter().map(|name| table.column(name)).collect()
}
