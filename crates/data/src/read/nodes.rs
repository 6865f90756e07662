//! Turns the rows of a user's tables into node texts, values, classes and births.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail, ensure};
use cross_common::{ensure_argument, invalid_argument, quote};
use cross_graph::{NO_TEXT, NodeId, TextId, Time, Value, pack, unpack};

use super::{
    bad_rows::{self, BadRows},
    exported, guess,
    request::Request,
    unused,
    values::{Cell, ValueReader},
};
use crate::{
    columns::{self, NODE_IDS, NODE_LABELS, NODE_TEXTS},
    ids::{self, End},
    mapping::{Kinds, Mapping},
    records::Records,
    table::{LIST_SEPARATOR, Row, Source, Table, located},
    time::{Promise, TimeColumn, TimeRules},
};

/// The indices of the columns of a table of nodes. Others are not taken unasked: a total or a class may have been
/// worked out from the future.
pub(super) struct NodeColumns {
    id: usize,
    texts: Vec<usize>,
    features: Vec<usize>,
    label: Option<usize>,
    time: Option<usize>,
    /// Whether the time says when the row was last written, and so not when the node came to exist.
    dates_text_alone: bool,
    /// The columns that may say so, where the user has not said whether they date the texts.
    updates: Vec<usize>,
}

/// What `node_time` takes to say that the texts hold at all times.
const NO_TIME: &str = "none";

/// The end whose column has this name, or whose nodes usually go by it.
fn end_named(name: &str, mappings: &[&Mapping]) -> Option<End> {
    let is = |column: &String| !crate::time::is_number(column) && columns::words(name) == columns::words(column);
    let ends = [
        (End::Source, mappings.iter().any(|mapping| mapping.source.iter().any(is))),
        (End::Destination, mappings.iter().any(|mapping| mapping.destination.iter().any(is))),
        (End::Source, columns::families().any(|family| columns::is_among(name, family.sources))),
        (End::Destination, columns::families().any(|family| columns::is_among(name, family.destinations))),
    ];
    // A bare `i` is the id of any node, as in DTGB.
    ends.into_iter().find(|&(_, named)| named && !columns::is_among(name, NODE_IDS)).map(|(end, _)| end)
}

impl NodeColumns {
    /// `events` says how the events were read, and `is_id` knows their nodes.
    pub fn find(
        table: &Table,
        request: &Request,
        events: &Mapping,
        is_id: &dyn Fn(&str) -> bool,
    ) -> Result<NodeColumns> {
        let given = &request.mapping;
        let old = request.remembered().unwrap_or(given);
        let ask = |option| {
            invalid_argument!("{}: say which column is which with {option} COLUMN. {}", table.name, table.describe())
        };
        let recalled =
            |name: &String| table.column(name).ok().filter(|_| !table.has_header || !crate::time::is_number(name));
        let chosen = |given: &Option<String>, old: &Option<String>| match given {
            Some(name) => table.column(name).map(Some),
            None => Ok(old.as_ref().and_then(recalled)),
        };
        let id = match chosen(&given.node_id, &old.node_id)? {
            Some(column) => column,
            None => id_column(table, &[events, old], is_id).ok_or_else(|| ask("`node_id`"))?,
        };
        let is_undated = given.node_time.as_ref().or(old.node_time.as_ref()).is_some_and(|name| name == NO_TIME);
        let time = if is_undated { None } else { chosen(&given.node_time, &old.node_time)? };
        let mut texts = table.columns_named(&given.node_text)?;
        if texts.is_empty() {
            texts = old.node_text.iter().filter_map(recalled).collect();
        }
        let label = chosen(&given.node_label, &old.node_label)?;
        let label = label.or_else(|| guess::only(table.among(NODE_LABELS)).filter(|label| !texts.contains(label)));
        let taken = [Some(id), label, time].into_iter().flatten().collect::<Vec<_>>();
        if texts.is_empty() {
            texts = guess::texts(table, NODE_TEXTS, &taken);
        }
        if texts.is_empty() {
            let is_text = |&column: &usize| columns::has_word(&table.columns[column], "name title description");
            texts = table.others(&taken).into_iter().filter(is_text).collect();
        }
        let known = request.columns().into_iter().flat_map(|columns| &columns.nodes);
        let mut features =
            Vec::from_iter(known.filter_map(|column| table.recalled(&column.name)).filter(|at| !taken.contains(at)));
        for column in given.node_features.iter().filter_map(|name| table.column(name).ok()) {
            ensure_argument!(
                !taken.contains(&column),
                "{}: column {} is the node's id, label or time, so it cannot be a `node_feature` too",
                table.name,
                quote(&table.columns[column])
            );
            features.extend((!features.contains(&column)).then_some(column));
        }
        let describes = !texts.is_empty() || !features.is_empty();
        ensure!(describes || label.is_some() || time.is_some(), ask("`node_feature` or `node_text`"));
        ensure_argument!(
            label.is_none_or(|label| !texts.contains(&label)),
            "a node's text must not hold its label: choose another `node_text`"
        );
        let is_update = |&column: &usize| columns::is_update_time(&table.columns[column]);
        let is_open = time.is_none() && !is_undated && describes;
        let may_date = |&column: &usize| is_open && columns::is_row_time(&table.columns[column]);
        let updates = table.others(&taken).into_iter().filter(may_date).collect();
        Ok(NodeColumns {
            id,
            texts,
            features,
            label,
            time,
            dates_text_alone: time.as_ref().is_some_and(is_update),
            updates,
        })
    }

    /// Asks about a row that says when it was written, since its text would otherwise be read before that.
    fn ensure_text_is_dated(&self, row: &Row, names: &[String]) -> Result<()> {
        for &column in &self.updates {
            let (name, cell) = (&names[column], row.get(column));
            // A small number is a time only under a name that says so, and otherwise a flag or a count.
            let is_time = crate::time::is_calendar_time(cell)
                || crate::time::is_number(cell) && columns::has_word(name, "at on date time timestamp ts since t");
            ensure_argument!(
                !is_time,
                "column {} dates the text at {}, and earlier events must not see it: pass \
                 `node_time={name:?}` to use each text from that time on, or `node_time={NO_TIME}` if the texts have not changed",
                quote(name),
                quote(cell)
            );
        }
        Ok(())
    }

    fn describe(&self, table: &Table) -> String {
        let texts = Vec::from_iter(self.texts.iter().map(|&column| table.name_of(column))).join(" + ");
        let part = |what, column: Option<usize>| {
            column.map(|column| format!(", {what} = {}", table.name_of(column))).unwrap_or_default()
        };
        let features = Vec::from_iter(self.features.iter().map(|&column| table.name_of(column))).join(" + ");
        let features = if features.is_empty() { features } else { format!(", features = {features}") };
        let texts = if texts.is_empty() { "(none)" } else { &texts };
        format!(
            "{}: node id = {}, text = {texts}{features}{}{}",
            table.name,
            table.name_of(self.id),
            part("label", self.label),
            part("time", self.time)
        )
    }
}

/// Among the columns that are named like an id, the first that holds known ones. A table of newcomers has none, but if
/// a column of another name does, the user has to choose.
fn id_column(table: &Table, mappings: &[&Mapping], is_id: &dyn Fn(&str) -> bool) -> Option<usize> {
    let all = table.others(&[]);
    let of_end =
        guess::only(all.iter().copied().filter(|&column| end_named(&table.columns[column], mappings).is_some()));
    let by_name = NODE_IDS.split(' ').chain(["name"]).filter_map(|name| guess::only(table.among(name)));
    let named: Vec<usize> = of_end.into_iter().chain(by_name).collect();
    let known = |column: usize| table.examples(column).filter(|cell| ids::clean(cell).is_ok_and(|id| is_id(&id)));
    let holds_names = |&column: &usize| known(column).any(|cell| !crate::time::is_number(cell));
    // Numbers match by chance, so a column of them never wins over one with a better name.
    let first = *named.first()?;
    if known(first).next().is_some() {
        return Some(first);
    }
    let is_in_doubt = all.iter().take(100).any(holds_names);
    named.iter().copied().find(holds_names).or((!is_in_doubt).then_some(first))
}

/// One row, which waits until the column of times has been read whole.
struct NodeRow {
    number: u64,
    name: String,
    text: TextId,
    /// Its packed values.
    values: String,
    classes: BTreeSet<String>,
    is_dated: bool,
}

/// How one file of nodes was read.
struct Report {
    columns: String,
    rows: usize,
    /// The rows whose node is known from events.
    matched: usize,
    /// The question to ask if no row's is.
    if_unmatched: String,
    notes: Vec<String>,
}

/// Reads tables of nodes into records that hold the events already.
pub(super) struct NodeReader<'a> {
    pub request: &'a Request<'a>,
    /// How the events were read.
    pub mapping: &'a Mapping,
    pub time_rules: TimeRules,
    pub records: &'a mut Records,
    /// The nodes that have events come first in the records, and are this many.
    pub active: usize,
    pub values: ValueReader,
    /// The features that the user named, and that no table has had so far.
    pub unmet: Vec<String>,
}

impl NodeReader<'_> {
    fn is_known(&self, name: &str) -> bool {
        self.records.nodes.find(name).is_some_and(|node| (node as usize) < self.active)
            || self.request.onto.is_some_and(|known| known.has_node(name).unwrap_or(false))
    }

    /// Whether a user's id means a known node, at either end.
    fn is_id(&self, id: &str) -> bool {
        match self.mapping.kinds {
            Some(Kinds::Two) => End::BOTH.iter().any(|end| self.is_known(&[end.prefix(), id].concat())),
            _ => self.is_known(id),
        }
    }

    /// Gives the records the columns of their nodes.
    pub fn finish(self, notes: &mut Vec<String>) -> Result<()> {
        if let Some(name) = self.unmet.first() {
            bail!(invalid_argument!("no table of nodes has one column {}, which `node_feature` names", quote(name)));
        }
        self.records.columns.nodes = self.values.finish(notes);
        Ok(())
    }

    /// Reads the parts of one table, and returns notes on how.
    pub fn read(&mut self, parts: &[Source], end: Option<End>, bad_rows: &mut BadRows) -> Result<Vec<String>> {
        let mut reports = Vec::new();
        let mut notes = Vec::new();
        for part in parts {
            let table = self.request.open_nodes(part, &|id| self.is_id(id))?;
            if exported::is_export(&table) {
                ensure_argument!(
                    end.is_none(),
                    "{} is an export, which has both kinds of node: use `nodes`",
                    table.name
                );
                let clock = self.time_rules.clock.clone().unwrap_or_default();
                notes.extend(exported::nodes(
                    self.request,
                    table,
                    self.mapping,
                    &clock,
                    self.records,
                    &mut self.values,
                    bad_rows,
                )?);
            } else {
                reports.push(self.read_part(table, end, bad_rows)?);
            }
        }
        let rows: usize = reports.iter().map(|report| report.rows).sum();
        let matched: usize = reports.iter().map(|report| report.matched).sum();
        let Some(first) = reports.into_iter().next() else { return Ok(notes) };
        // An append may bring nodes that have no events yet.
        let is_append = self.request.onto.is_some();
        ensure_argument!(matched > 0 || is_append || self.active == 0, "{}", first.if_unmatched);
        let summary = format!(
            "{}; {matched} of its {rows} ids are {}",
            first.columns,
            if is_append { "known" } else { "in the events" }
        );
        Ok([summary].into_iter().chain(first.notes).chain(notes).collect())
    }

    fn read_part(&mut self, table: Table, end: Option<End>, bad_rows: &mut BadRows) -> Result<Report> {
        let request = self.request;
        let two_kinds = self.mapping.kinds == Some(Kinds::Two);
        ensure_argument!(two_kinds || end.is_none(), "with one kind of node, use `nodes`");
        let mut columns = NodeColumns::find(&table, request, self.mapping, &|id| self.is_id(id))?;
        let mappings = [self.mapping, request.remembered().unwrap_or(self.mapping)];
        let prefix = match end.or_else(|| end_named(&table.columns[columns.id], &mappings)) {
            _ if !two_kinds => "",
            Some(end) => end.prefix(),
            None => bail!(invalid_argument!(
                "{}: there are two kinds of node; give this table as `source_nodes` or `destination_nodes`",
                table.name
            )),
        };
        let is_timeless = request.onto.map_or(self.mapping.timeless, |known| known.outline().is_timeless());
        ensure_argument!(columns.time.is_none() || !is_timeless, "`node_time` needs events that have times");
        columns.updates.retain(|_| !is_timeless);

        self.unmet.retain(|name| table.column(name).is_err());
        self.values.start(&table, &columns.features, request)?;
        let single = [Some(columns.id), columns.label, columns.time].into_iter().flatten();
        let unused = table.others(&[single.collect(), columns.texts.clone(), columns.features.clone()].concat());
        let mut likely = unused::likely(&table, &unused, "node_feature");
        likely.retain(|_| request.onto.is_none());
        let unused = unused::note(&table, &unused, "`node_text`, `node_label` and `node_time`", &likely);
        let lead = columns.describe(&table);
        let if_unmatched = format!(
            "{}: none of its ids is in the events: choose their column with `node_id`. {}",
            table.name,
            table.describe()
        );
        let name = table.name.clone();
        let location = format!("{name}, {}", table.unit());
        let mut times = TimeColumn::new(self.time_rules.clone());
        columns
            .time
            .into_iter()
            .for_each(|column| times.expect(Promise::of(&table.columns[column]).max(Promise::Dates)));
        let mut rows = Vec::new();
        let names = table.columns.clone();
        let parse = |row: &Row| {
            columns.ensure_text_is_dated(row, &names)?;
            self.parse(row, &columns, prefix, &mut times).map(|row| rows.push(row))
        };
        let left_out = table.for_each_or(parse, |error| bad_rows.meet(error))?;
        let times = times.finish().map_err(|error| located(error, &name))?;

        let count = rows.len();
        let matched = rows.iter().filter(|row| self.is_known(&row.name)).count();
        let mut dated = 0..;
        for row in rows {
            let number = row.number;
            let outcome = match row.is_dated.then(|| dated.next()).flatten() {
                Some(index) if times.misfits.binary_search(&index).is_ok() => Err(times.fault(index)),
                index => self.add(row, index.map(|index| times.times[index]), &columns),
            };
            outcome.or_else(|error| bad_rows.meet(|| error.context(format!("{location} {number}"))))?;
        }
        Ok(Report {
            columns: lead,
            rows: count,
            matched,
            if_unmatched,
            notes: unused.into_iter().chain(left_out).collect(),
        })
    }

    fn parse(&mut self, row: &Row, columns: &NodeColumns, prefix: &str, times: &mut TimeColumn) -> Result<NodeRow> {
        let id = row.get(columns.id);
        ensure!(!id.is_empty() && !self.request.is_missing(id), bad_rows::missing("id", id));
        let name = [prefix, &ids::clean(id)?].concat();
        let time = columns.time.map(|column| row.get(column)).filter(|cell| !cell.is_empty() && !ids::is_missing(cell));
        let time = time.map(|cell| times.read(cell)).transpose()?;
        let values = pack(self.values.read(row, self.request)?.iter().map(Cell::value));
        time.into_iter().for_each(|time| times.keep(time));
        let classes = columns.label.into_iter().flat_map(|label| row.get(label).split(['|', ';', LIST_SEPARATOR]));
        let classes = classes.map(str::trim).filter(|class| !class.is_empty());
        Ok(NodeRow {
            number: row.number,
            name,
            text: self.records.texts.intern(&ids::normalized(&row.joined(&columns.texts, "\n"))),
            values,
            classes: classes.map(|class| ids::without_zero_decimal(class).to_owned()).collect(),
            is_dated: time.is_some(),
        })
    }

    /// Refuses a row that gives a node a second value in one column for one time.
    fn ensure_values_agree(&self, node: NodeId, row: &NodeRow, time: Option<Time>) -> Result<()> {
        for (column, value) in unpack(&row.values).enumerate().filter(|&(_, value)| value != Value::Missing) {
            let remedy =
                if time.is_some() { " at that time" } else { "; if it changes over time, pass `node_time=COLUMN`" };
            ensure!(
                [Value::Missing, value].contains(&self.records.nodes.value_from(node, column, time)),
                "{} already has another {}{remedy}",
                quote(&row.name),
                quote(self.values.name(column))
            );
        }
        Ok(())
    }

    /// A node is born at the earliest of its rows' times, and has each row's text and values from that row's time on.
    fn add(&mut self, row: NodeRow, time: Option<Time>, columns: &NodeColumns) -> Result<()> {
        let node = self.records.nodes.intern(&row.name);
        self.ensure_values_agree(node, &row, time)?;
        let nodes = &mut self.records.nodes;
        let timeline = nodes.timeline(node);
        let earlier = match time {
            Some(time) => timeline
                .and_then(|own| own.texts.iter().find(|&&(from, _)| from == time))
                .map_or(NO_TEXT, |&(_, text)| text),
            None => nodes.parts().1[node as usize],
        };
        if !columns.texts.is_empty() && ![NO_TEXT, row.text].contains(&earlier) {
            let remedy = if time.is_some() {
                " at that time"
            } else {
                "; if its text changes over time, pass `node_time=COLUMN`"
            };
            return Err(anyhow!("{} already has another text{remedy}", quote(&row.name)));
        }
        match time {
            Some(time) => {
                if !columns.dates_text_alone {
                    nodes.set_birth(node, timeline.and_then(|own| own.birth).map_or(time, |birth| birth.min(time)));
                }
                if row.text != NO_TEXT {
                    nodes.set_text_from(node, time, row.text);
                }
            }
            None if row.text != NO_TEXT => nodes.set_text(node, row.text),
            None => {}
        }
        unpack(&row.values).enumerate().for_each(|(column, value)| nodes.set_value(node, column, time, value));
        if !row.classes.is_empty() {
            self.records.node_labels.of.insert(row.name, row.classes.into_iter().collect());
        }
        Ok(())
    }
}
