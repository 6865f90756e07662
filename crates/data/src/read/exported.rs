//! Reads back the tables that [`Dataset::export`](crate::Dataset::export) writes. Their cells are taken as they are.

use std::{borrow::Cow, collections::BTreeSet};

use anyhow::{Context, Result, anyhow, ensure};
use cross_common::{ensure_argument, invalid_argument, quote};
use cross_graph::{Clock, ColumnKind, Event, MAX_EVENTS, NO_TEXT, Time, Value, unpack};

use super::{
    bad_rows::{self, BadRows},
    event_rows::EventRows,
    events::{Events, name_nodes},
    repeats,
    request::Request,
    values::{self, Cell, ValueReader},
};
use crate::{
    export::{
        form::{self, BETWEEN_CLASSES, Form, MARK},
        nodes_path,
    },
    ids::{self, End},
    labels::{LabelNumbers, LabelOf},
    mapping::{Kinds, Mapping, Unaided},
    records::Records,
    table::{Row, Source, Table, located},
    time::{self, TimeUnit},
};

/// Whether a table is an export, of events or of nodes.
pub(super) fn is_export(table: &Table) -> bool {
    table.columns.iter().any(|name| name == MARK)
}

/// An export whose header has been read.
struct Export {
    form: Form,
    mark: String,
    columns: Vec<String>,
}

impl Export {
    fn of(table: &Table) -> Result<Export> {
        let mark = table.examples(table.column(MARK)?).next().unwrap_or_default().to_owned();
        let form = Form::parse(&mark).map_err(|error| located(error, &table.name))?;
        Ok(Export { form, mark, columns: table.columns.clone() })
    }

    fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|name| name == column)
    }

    /// A cell, which is empty if there is no such column.
    fn cell<'a>(&self, row: &'a Row, column: &str) -> &'a str {
        self.columns.iter().position(|name| name == column).map_or("", |column| row.get(column))
    }

    fn text<'a>(&self, row: &'a Row, column: &str) -> Result<Cow<'a, str>> {
        form::text(self.cell(row, column))
    }

    fn id<'a>(&self, row: &'a Row, column: &str) -> Result<Cow<'a, str>> {
        ensure!(!self.cell(row, column).is_empty(), bad_rows::missing(column, ""));
        self.text(row, column)
    }

    fn time(&self, row: &Row, column: &str) -> Result<Option<Time>> {
        let cell = self.text(row, column)?;
        let clock = self.form.clock.as_ref().unwrap_or(&Clock::Steps);
        let exact = match cell.parse::<jiff::Timestamp>() {
            _ if cell.is_empty() => return Ok(None),
            Ok(moment) if *clock == Clock::Unix => Time::from_billionths(moment.as_nanosecond()),
            _ => None,
        };
        exact.map_or_else(|| time::parse_time(&cell, clock), Ok).map(Some).map_err(|error| anyhow!("{error:#}"))
    }

    /// A cell for each position, up to the last of these features.
    fn values<'a>(&self, row: &'a Row, features: &[(usize, usize, ColumnKind)]) -> Result<Vec<Cell<'a>>> {
        let mut cells = Vec::new();
        for &(column, position, kind) in features.iter().filter(|&&(column, ..)| !row.get(column).is_empty()) {
            let (cell, heading) = (row.get(column), &self.columns[column]);
            let number = || cell.parse().ok().filter(|number: &f64| number.is_finite());
            cells.resize_with(cells.len().max(position + 1), || Cell::Missing);
            cells[position] = match kind {
                ColumnKind::Category => Cell::Category(form::text(cell)?),
                ColumnKind::Number => Cell::Number(
                    number()
                        .with_context(|| format!("{} in the column {} is no number", quote(cell), quote(heading)))?,
                ),
            };
        }
        Ok(cells)
    }

    /// Visits the rows. Those of an export of another form would be misread, so they are bad.
    fn for_each(
        &self,
        table: Table,
        bad_rows: &mut BadRows,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<Vec<String>> {
        let checked = |row: &Row| {
            let mark = self.cell(row, MARK);
            ensure!(mark.is_empty() || mark == self.mark, "{MARK} is {}, and {} above", quote(mark), quote(&self.mark));
            visit(row)
        };
        table.for_each_or(checked, |error| bad_rows.meet(error))
    }

    /// The mapping that its dataset remembers, under which later files may have any obvious columns.
    fn mapping(&self) -> Mapping {
        let column = |name: &str| self.has(name).then(|| name.to_owned());
        Mapping {
            source: column("source"),
            destination: column("destination").into_iter().collect(),
            time: column("time").into_iter().collect(),
            timeless: self.form.clock.is_none(),
            text: column("text").map(|name| vec![name]),
            label: column("label").zip(self.form.label_of),
            key: column("key"),
            event_type: column("type"),
            kinds: Some(if self.form.two_kinds { Kinds::Two } else { Kinds::One }),
            unaided: vec![Unaided::Ends, Unaided::Time, Unaided::Text],
            ..Mapping::default()
        }
    }

    /// The first option that would have the export read in another way than it was written.
    fn contrary_option(&self, request: &Request) -> Option<&'static str> {
        let (given, own) = (&request.mapping, self.mapping());
        let old = request.remembered().cloned().unwrap_or_default();
        let clock = given.time_unit.filter(|_| given.time_unit != old.time_unit).map(TimeUnit::clock);
        let contrary = [
            (given.source.is_some() && given.source != own.source, "`source`"),
            (!given.destination.is_empty() && given.destination != own.destination, "`destination`"),
            (!given.time.is_empty() && given.time != own.time, "`time`"),
            (given.timeless && !own.timeless, "`no_time`"),
            (given.text.is_some() && given.text != own.text, "`text` or `no_text`"),
            (given.destination_text != old.destination_text, "`destination_text`"),
            (given.label.is_some() && given.label != own.label, "`label`"),
            (given.key.is_some() && given.key != own.key, "`key` or `no_key`"),
            (given.event_type.is_some() && given.event_type != own.event_type, "`type` or `no_type`"),
            (given.features.is_some(), "`feature` or `no_features`"),
            (!given.as_category.is_empty(), "`as_category`"),
            (request.options.decimal.is_some(), "`decimal`"),
            (given.kinds.is_some() && given.kinds != own.kinds, "`kinds`"),
            (clock.is_some() && clock != self.form.clock, "`time_unit`"),
            (given.split != old.split && given.split.as_deref() != Some(""), "`split`"),
            (given.time_zone != old.time_zone, "`time_zone`"),
            (given.fill_down, "`fill_down`"),
            (given.period.is_some(), "`period`"),
        ];
        contrary.into_iter().find(|&(is_contrary, _)| is_contrary).map(|(_, option)| option)
    }
}

fn refusal(table: &str, what: &str) -> anyhow::Error {
    invalid_argument!("{table} is an export, {what}. Without its column {MARK}, it is read as any other table")
}

/// The events of an export, with the nodes of its twin if that is among the tables too.
pub(super) fn events(
    request: &Request,
    tables: Vec<Table>,
    has_others: bool,
    bad_rows: &mut BadRows,
) -> Result<Events> {
    let first = tables[0].name.clone();
    let (twins, mut tables): (Vec<_>, Vec<_>) =
        tables.into_iter().partition(|table| !table.columns.iter().any(|name| name == "source"));
    ensure!(
        !has_others && tables.len() <= 1,
        refusal(&first, "which is read alone: append any other files afterwards")
    );
    let table = tables.pop().ok_or_else(|| invalid_argument!("{first} is a table of nodes: give it as `nodes`"))?;
    let export = Export::of(&table)?;
    if let Some(option) = export.contrary_option(request) {
        return Err(refusal(&table.name, &format!("which says itself how it is read: leave out {option}")));
    }
    let mut mapping = export.mapping();
    ensure_argument!(
        request.onto.is_none_or(|known| known.outline().is_timeless() == mapping.timeless),
        "{}: either its events or the dataset's have no times",
        table.name
    );

    let mut records = Records::default();
    let mut classes = LabelNumbers::default();
    let mut rows = EventRows::new(request);
    let features = rows.values.start_export(&export.columns)?;
    let mut notes = export.for_each(table, bad_rows, |row| {
        ensure!(records.events.len() < MAX_EVENTS, "more than the limit of {MAX_EVENTS} events");
        let [source, destination] = End::BOTH.map(|end| export.id(row, end.name()));
        let time = export.time(row, "time")?.or(mapping.timeless.then(Time::default)).context("the time is empty")?;
        let [text, label, key] = ["text", "label", "key"].map(|column| export.text(row, column));
        // A row that is skipped must leave nothing behind.
        let (ends, text, label, key) = ([source?, destination?], text?, label?, key?);
        let packed = rows.intern(&export.text(row, "type")?, &export.values(row, &features)?)?;
        rows.set(records.events.len(), packed);
        let [source, destination] = ends.map(|name| records.nodes.intern(&name));
        records.keys.set(records.events.len(), &key);
        let (text, label) = (records.texts.intern(&text), classes.number(&label));
        records.events.push(Event { time, source, destination, text, label });
        Ok(())
    })?;
    (records.rows, records.columns.events) = rows.finish(&mut notes);
    mapping.set_features(&records.columns.events);
    let mut is_kept = vec![true; records.events.len()];
    let row = |event: usize| Event { destination: 0, ..records.events[event] };
    notes.extend(repeats::drop_replaced(&records.keys, &mut is_kept, row));
    let has_unused = repeats::retain(&mut records.events, [&mut records.keys, &mut records.rows], &is_kept);
    records.labels = classes.finish(export.form.label_of.unwrap_or(LabelOf::Edge), &mut records.events);
    let ids = records.nodes.parts().0.clone();
    mapping.not_missing = ids.iter().filter(|id| ids::is_missing(id)).map(str::to_owned).collect();
    let names = records
        .rows
        .names
        .texts()
        .iter()
        .flat_map(unpack)
        .filter_map(|value| if let Value::Category(name) = value { Some(name) } else { None });
    let names = BTreeSet::from_iter(names.filter(|name| values::is_missing(name, &Request::default())));
    mapping.not_missing.extend(names.into_iter().map(str::to_owned));
    records.nodes = name_nodes(ids, &mut records.events, export.form.two_kinds, has_unused);
    mapping.text = mapping.text.filter(|_| records.texts.texts().len() > 1);
    let clock =
        export.form.clock.clone().or(request.onto.map(|known| known.outline().clock.clone())).unwrap_or_default();
    notes.extend(unread_twin(request).filter(|_| twins.is_empty() && request.nodes.is_empty()));
    let mut values = ValueReader::new(request.columns().map_or(&[], |columns| &columns.nodes));
    for twin in twins {
        notes.extend(nodes(request, twin, &mapping, &clock, &mut records, &mut values, bad_rows)?);
    }
    records.columns.nodes = values.finish(&mut notes);
    let Form { domain, keeps_order, .. } = export.form;
    Ok(Events { records, clock, mapping, domain, keeps_order, notes, ..Events::default() })
}

/// The note on a twin that lies beside the export.
fn unread_twin(request: &Request) -> Option<String> {
    let twin_of = |source: &Source| if let Source::File(path) = source { Some(nodes_path(path)) } else { None };
    let twin = request.events.iter().flatten().filter_map(twin_of).find(|twin| twin.is_file())?;
    Some(format!(
        "the nodes' texts and values are in the file beside it, which is not read: import it too, with `nodes={}`",
        twin.display()
    ))
}

/// Adds an export's nodes to records whose events were read by `mapping`, and returns notes on what was left out.
pub(super) fn nodes(
    request: &Request,
    table: Table,
    mapping: &Mapping,
    clock: &Clock,
    records: &mut Records,
    values: &mut ValueReader,
    bad_rows: &mut BadRows,
) -> Result<Vec<String>> {
    let export = Export::of(&table)?;
    let fits = export.has("id")
        && export.form.two_kinds == (mapping.kinds == Some(Kinds::Two))
        && export.form.clock.as_ref().is_none_or(|own| own == clock);
    ensure!(fits, refusal(&table.name, "but not of nodes with these events' kinds and times"));
    let Mapping { node_id, node_text, node_label, node_time, node_features, .. } = &request.mapping;
    let given = [
        (node_id.as_slice(), "id"),
        (node_text, "text"),
        (node_label.as_slice(), "label"),
        (node_time.as_slice(), "since"),
    ];
    ensure!(
        node_features.is_empty() && given.iter().all(|(names, own)| names.iter().all(|name| name == own)),
        refusal(&table.name, "which says itself how it is read: name none of its columns")
    );
    let features = values.start_export(&export.columns)?;
    export.for_each(table, bad_rows, |row| {
        let end = End::BOTH.into_iter().find(|end| end.name() == export.cell(row, "kind"));
        ensure!(end.is_some() || !export.form.two_kinds, "the kind is neither source nor destination");
        let name = [end.filter(|_| export.form.two_kinds).map_or("", End::prefix), &export.id(row, "id")?].concat();
        let text = export.text(row, "text")?;
        let (since, born) = (export.time(row, "since")?, export.time(row, "born")?);
        let classes = export.cell(row, "label").split(BETWEEN_CLASSES).filter(|class| !class.is_empty());
        let classes: Vec<String> = classes.map(|class| Ok(form::text(class)?.into_owned())).collect::<Result<_>>()?;
        let cells = export.values(row, &features)?;
        let (node, text) = (records.nodes.intern(&name), records.texts.intern(&text));
        cells.iter().enumerate().for_each(|(column, cell)| records.nodes.set_value(node, column, since, cell.value()));
        match since {
            _ if text == NO_TEXT && !cells.is_empty() => {}
            Some(since) => records.nodes.set_text_from(node, since, text),
            None => records.nodes.set_text(node, text),
        }
        born.into_iter().for_each(|born| records.nodes.set_birth(node, born));
        records.node_labels.of.extend((!classes.is_empty()).then_some((name, classes)));
        Ok(())
    })
}
