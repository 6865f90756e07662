//! How a dataset's export is written, so that it is read back with nothing guessed and nothing cleaned.

use std::{borrow::Cow, fmt};

use anyhow::{Context, Result, bail};
use cross_common::quote;
use cross_graph::{Clock, Column, ColumnKind};

use crate::{formula, labels::LabelOf, table::is_padding};

/// The column that marks a table as an export, and holds its [`Form`].
pub(crate) const MARK: &str = "cross_export";
/// Stands between a node's classes.
pub(crate) const BETWEEN_CLASSES: char = '|';
/// Begins a cell that is written as a JSON string.
const ESCAPED: &str = "json:";

const CLOCKS: [(Option<Clock>, &str); 4] =
    [(Some(Clock::Unix), "dates"), (Some(Clock::Steps), "steps"), (Some(Clock::Days), "days"), (None, "static")];
const LABELS: [(LabelOf, &str); 3] =
    [(LabelOf::Edge, "edge-labels"), (LabelOf::Source, "source-labels"), (LabelOf::Destination, "destination-labels")];
/// What the heading of a feature begins with.
const KINDS: [(ColumnKind, &str); 2] = [(ColumnKind::Number, "number:"), (ColumnKind::Category, "category:")];
pub(super) const DOMAINS: [&str; 3] = ["mail", "reviews", "events"];

/// What an export's other cells do not show. It is written as in `two-kinds/dates/reviews`.
#[derive(Clone, Default)]
pub(crate) struct Form {
    pub two_kinds: bool,
    /// `None` for a static graph.
    pub clock: Option<Clock>,
    pub label_of: Option<LabelOf>,
    pub domain: Option<&'static str>,
    /// Whether simultaneous events keep the order of their rows, as a benchmark's do.
    pub keeps_order: bool,
}

impl Form {
    pub fn parse(cell: &str) -> Result<Form> {
        let mut form = Form::default();
        for word in cell.split('/') {
            if let Some((clock, _)) = CLOCKS.iter().find(|(_, name)| *name == word) {
                form.clock = clock.clone();
            } else if let Some(&(of, _)) = LABELS.iter().find(|(_, name)| *name == word) {
                form.label_of = Some(of);
            } else if let Some(&domain) = DOMAINS.iter().find(|&&name| name == word) {
                form.domain = Some(domain);
            } else if let "one-kind" | "two-kinds" | "in-order" = word {
                form.two_kinds |= word == "two-kinds";
                form.keeps_order |= word == "in-order";
            } else {
                bail!("{} in the column {MARK} is unknown: update cross, or remove that column", quote(word));
            }
        }
        Ok(form)
    }
}

impl fmt::Display for Form {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let words = [
            Some(if self.two_kinds { "two-kinds" } else { "one-kind" }),
            CLOCKS.iter().find(|(clock, _)| *clock == self.clock).map(|(_, name)| *name),
            LABELS.iter().find(|(of, _)| Some(*of) == self.label_of).map(|(_, name)| *name),
            self.domain,
            self.keeps_order.then_some("in-order"),
        ];
        out.write_str(&Vec::from_iter(words.into_iter().flatten()).join("/"))
    }
}

/// The heading of a feature, such as `number:price`.
pub(super) fn heading(Column { name, kind }: &Column) -> String {
    let lead = KINDS.iter().find(|(own, _)| own == kind).map_or("", |(_, lead)| lead);
    [lead, &if formula::defuse(name) == **name { cell(name) } else { escaped(name).into() }].concat()
}

/// The feature that has this [`heading`], if any.
pub(crate) fn column(heading: &str) -> Result<Option<Column>> {
    let found = KINDS.iter().find_map(|&(kind, lead)| Some((kind, heading.strip_prefix(lead)?)));
    found.map(|(kind, name)| Ok(Column { name: text(name)?.into_owned(), kind })).transpose()
}

/// A text as a cell. The few that a reader of tables would change, such as those with spaces around them, are escaped.
pub(super) fn cell(text: &str) -> Cow<'_, str> {
    let is_fragile = text.trim_matches(is_padding).len() < text.len()
        || text.starts_with(ESCAPED)
        || text.bytes().any(|byte| byte < b' ' && byte != b'\n' && byte != b'\t')
        || text.contains('\'') && formula::restore(text) != text;
    if is_fragile { escaped(text).into() } else { text.into() }
}

/// A text as a JSON string in which no part can pass for a formula or a further class.
pub(super) fn escaped(text: &str) -> String {
    format!("{ESCAPED}{}", serde_json::Value::from(text)).replace(';', "\\u003b").replace(BETWEEN_CLASSES, "\\u007c")
}

/// The text that [`cell`] was given, in any format.
pub(crate) fn text(cell: &str) -> Result<Cow<'_, str>> {
    Ok(match cell.strip_prefix(ESCAPED) {
        Some(json) => serde_json::from_str::<String>(json)
            .with_context(|| format!("{} must go on with a JSON string", quote(cell)))?
            .into(),
        None if cell.contains('\'') => formula::restore(cell).into(),
        None => cell.into(),
    })
}
