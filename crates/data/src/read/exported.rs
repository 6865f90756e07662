//! Reads back the tables that [`Dataset::export`](crate::Dataset::export) writes. Their cells are taken as they are.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, ensure};
use cross_common::{ensure_argument, invalid_argument, quote};
use cross_graph::{Clock, Event, MAX_EVENTS, Time};

use super::{
    bad_rows::{self, BadRows},
    events::{Events, name_nodes},
    repeats,
    request::Request,
};
use crate::{
    export::form::{self, BETWEEN_CLASSES, Form, MARK},
    ids::{self, End},
    labels::{LabelNumbers, LabelOf},
    mapping::{Kinds, Mapping, Unaided},
    records::Records,
    table::{Row, Table, located},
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
            (given.kinds.is_some() && given.kinds != own.kinds, "`kinds`"),
            (clock.is_some() && clock != self.form.clock, "`time_unit`"),
            (given.split != old.split && given.split.as_deref() != Some(""), "`split`"),
            (given.time_zone != old.time_zone, "`time_zone`"),
            (given.fill_down, "`fill_down`"),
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
    let mut notes = export.for_each(table, bad_rows, |row| {
        ensure!(records.events.len() < MAX_EVENTS, "more than the limit of {MAX_EVENTS} events");
        let [source, destination] = End::BOTH.map(|end| export.id(row, end.name()));
        let time = export.time(row, "time")?.or(mapping.timeless.then(Time::default)).context("the time is empty")?;
        let [text, label, key] = ["text", "label", "key"].map(|column| export.text(row, column));
        // A row that is skipped must leave nothing behind.
        let (ends, text, label, key) = ([source?, destination?], text?, label?, key?);
        let [source, destination] = ends.map(|name| records.nodes.intern(&name));
        records.keys.set(records.events.len(), &key);
        let (text, label) = (records.texts.intern(&text), classes.number(&label));
        records.events.push(Event { time, source, destination, text, label });
        Ok(())
    })?;
    let mut is_kept = vec![true; records.events.len()];
    let row = |event: usize| Event { destination: 0, ..records.events[event] };
    notes.extend(repeats::drop_replaced(&records.keys, &mut is_kept, row));
    let has_unused = repeats::retain(&mut records.events, &mut records.keys, &is_kept);
    records.labels = classes.finish(export.form.label_of.unwrap_or(LabelOf::Edge), &mut records.events);
    let ids = records.nodes.parts().0.clone();
    mapping.not_missing = ids.iter().filter(|id| ids::is_missing(id)).map(str::to_owned).collect();
    records.nodes = name_nodes(ids, &mut records.events, export.form.two_kinds, has_unused);
    mapping.text = mapping.text.filter(|_| records.texts.texts().len() > 1);
    let clock =
        export.form.clock.clone().or(request.onto.map(|known| known.outline().clock.clone())).unwrap_or_default();
    for twin in twins {
        notes.extend(nodes(request, twin, &mapping, &clock, &mut records, bad_rows)?);
    }
    let Form { domain, keeps_order, .. } = export.form;
    Ok(Events { records, clock, mapping, domain, keeps_order, notes, ..Events::default() })
}

/// Adds an export's nodes to records whose events were read by `mapping`, and returns notes on what was left out.
pub(super) fn nodes(
    request: &Request,
    table: Table,
    mapping: &Mapping,
    clock: &Clock,
    records: &mut Records,
    bad_rows: &mut BadRows,
) -> Result<Vec<String>> {
    let export = Export::of(&table)?;
    let fits = export.has("id")
        && export.form.two_kinds == (mapping.kinds == Some(Kinds::Two))
        && export.form.clock.as_ref().is_none_or(|own| own == clock);
    ensure!(fits, refusal(&table.name, "but not of nodes with these events' kinds and times"));
    let Mapping { node_id, node_text, node_label, node_time, .. } = &request.mapping;
    let given = [
        (node_id.as_slice(), "id"),
        (node_text, "text"),
        (node_label.as_slice(), "label"),
        (node_time.as_slice(), "since"),
    ];
    ensure!(
        given.iter().all(|(names, own)| names.iter().all(|name| name == own)),
        refusal(&table.name, "which says itself how it is read: name none of its columns")
    );
    export.for_each(table, bad_rows, |row| {
        let end = End::BOTH.into_iter().find(|end| end.name() == export.cell(row, "kind"));
        ensure!(end.is_some() || !export.form.two_kinds, "the kind is neither source nor destination");
        let name = [end.filter(|_| export.form.two_kinds).map_or("", End::prefix), &export.id(row, "id")?].concat();
        let text = export.text(row, "text")?;
        let (since, born) = (export.time(row, "since")?, export.time(row, "born")?);
        let classes = export.cell(row, "label").split(BETWEEN_CLASSES).filter(|class| !class.is_empty());
        let classes: Vec<String> = classes.map(|class| Ok(form::text(class)?.into_owned())).collect::<Result<_>>()?;
        let (node, text) = (records.nodes.intern(&name), records.texts.intern(&text));
        match since {
            Some(since) => records.nodes.set_text_from(node, since, text),
            None => records.nodes.set_text(node, text),
        }
        born.into_iter().for_each(|born| records.nodes.set_birth(node, born));
        records.node_labels.of.extend((!classes.is_empty()).then_some((name, classes)));
        Ok(())
    })
}
