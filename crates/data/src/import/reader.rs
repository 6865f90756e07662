//! Turns the rows of a user's tables into events and node texts.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Result, bail, ensure};
use cross_common::{invalid_argument, quote};
use cross_graph::{Clock, Event, GraphBuilder, MAX_EVENTS, NO_LABEL, NO_TEXT, NodeId, Time};

use super::{
    Import, Kinds, Mapping, canonical, guess,
    plan::{self, Plan},
    recipients,
};
use crate::{
    Dataset, End, LabelOf, NodeLabels,
    columns::{self, COPIES, FAMILIES, MAIL, NODE_IDS, NODE_LABELS, NODE_TEXTS},
    dataset::LabelNumbers,
    ids,
    table::{LIST_SEPARATOR, Row, Table},
    time::TimeColumn,
};

const SKIPPED_ROWS_SHOWN: usize = 5;
/// With fewer events than this, it means nothing that no id repeats.
const FEWEST_EVENTS_TO_JUDGE: usize = 10;

/// Reads an import's tables. `clock` is that of the dataset that they are added to, if any.
pub(super) fn read(import: &Import, mapping: Mapping, clock: Option<Clock>) -> Result<Dataset> {
    let mut reader = Reader {
        builder: GraphBuilder::default(),
        labels: LabelNumbers::default(),
        node_labels: NodeLabels::default(),
        times: TimeColumn::for_import(clock, mapping.time_unit, mapping.date_order),
        mapping,
        domain: None,
        notes: Vec::new(),
    };
    let mut bad_rows = BadRows { skip: import.skip_bad_rows, count: 0, first: Vec::new() };
    for path in &import.files {
        reader.read_events(Table::open(path, import.sheet.as_deref())?, &mut bad_rows)?;
    }
    let Reader { builder, notes, .. } = &mut reader;
    notes.extend(never_repeating(builder));
    for (path, end) in &import.nodes {
        reader.read_nodes(path, *end, &mut bad_rows)?;
    }
    let Reader { mut builder, labels, node_labels, times, mut mapping, domain, mut notes } = reader;
    let files = import.files.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
    let times = times.finish().map_err(|error| error.context(files))?;
    builder.events.iter_mut().zip(times.times).for_each(|(event, time)| event.time = time);
    (builder.clock, mapping.date_order) = (if mapping.timeless { Clock::Steps } else { times.clock }, times.order);
    if bad_rows.count > 0 {
        notes.push(format!("bad rows skipped: {}\n  {}", bad_rows.count, bad_rows.first.join("\n  ")));
    }
    let labels = labels.finish(mapping.label.as_ref().map_or(LabelOf::Edge, |&(_, of)| of), &mut builder.events);
    let (two_kinds, domain) = (mapping.kinds == Some(Kinds::Two), domain.map(str::to_owned));
    Ok(Dataset {
        domain,
        notes,
        labels,
        node_labels,
        two_kinds,
        mapping: Some(mapping),
        ..Dataset::new(canonical::build(builder)?)
    })
}

struct BadRows {
    skip: bool,
    count: usize,
    first: Vec<String>,
}

impl BadRows {
    fn meet(&mut self, error: anyhow::Error) -> Result<()> {
        ensure!(self.skip, "{error:#}\nCorrect the row, or import with --skip-bad-rows to leave out such rows.");
        self.count += 1;
        if self.first.len() < SKIPPED_ROWS_SHOWN {
            self.first.push(format!("{error:#}"));
        }
        Ok(())
    }
}

struct Reader {
    builder: GraphBuilder,
    labels: LabelNumbers,
    node_labels: NodeLabels,
    /// The times of `builder.events`, which are known only once the whole column has been seen.
    times: TimeColumn,
    mapping: Mapping,
    domain: Option<&'static str>,
    notes: Vec<String>,
}

impl Reader {
    fn read_events(&mut self, table: Table, bad_rows: &mut BadRows) -> Result<()> {
        let is_nodes = guess::time(&table).is_none() && node_columns(&table, &self.mapping).is_ok();
        let plan = Plan::new(&table, &mut self.mapping).map_err(|error| match is_nodes {
            true => invalid_argument!("{error:#}\nIf it is a table of nodes, give it as --nodes {}", table.name),
            false => error,
        })?;
        self.domain = self.domain.or(plan.domain(&table));
        self.times.named_date =
            plan.time.first().is_some_and(|&time| columns::key(&table.columns[time]).contains("date"));
        let unused = plan.unused(&table);
        if !unused.is_empty() {
            let shown = unused[..unused.len().min(20)].join(", ");
            self.notes.push(format!("{}: columns not used: {shown} (see --text and --label)", table.name));
        }
        let is_mail = |list| columns::is_among(&table.columns[plan.destinations[0]], list);
        let of_recipients = is_mail(MAIL.destinations) || is_mail(COPIES);
        table.for_each_or(|row| self.add_events(row, &plan, of_recipients), |error| bad_rows.meet(error))
    }

    /// Checks the whole row before adding any of it, so that a skipped row leaves nothing behind.
    fn add_events(&mut self, row: &Row, plan: &Plan, of_recipients: bool) -> Result<()> {
        let source = row.get(plan.source);
        ensure!(!source.is_empty(), "the source is empty");
        ensure!(!source.contains(LIST_SEPARATOR), "the source is a list, and an event has one source");
        let source = ids::clean(source)?;
        let mut names = Vec::new();
        for &column in &plan.destinations {
            for id in recipients::split(row.get(column), self.mapping.split.as_deref(), of_recipients)? {
                names.push(ids::clean(id)?);
            }
        }
        ensure!(!names.is_empty(), "the destination is empty");
        ensure!(self.builder.events.len() + names.len() <= MAX_EVENTS, "more than the limit of {MAX_EVENTS} events");
        let time = (!plan.time.is_empty()).then(|| self.times.read(&row.joined(&plan.time, " "))).transpose()?;
        // Someone who is in both `to` and `cc` gets the message once.
        names.sort_unstable();
        names.dedup();
        let source = self.node(&source, End::Source);
        let text = self.builder.texts.intern(&row.joined(&plan.texts, "\n"));
        let label = plan.label.map_or(NO_LABEL, |column| self.labels.number(row.get(column)));
        for name in names {
            let destination = self.node(&name, End::Destination);
            self.builder.events.push(Event { time: Time::default(), source, destination, text, label });
            time.into_iter().for_each(|time| self.times.keep(time));
        }
        Ok(())
    }

    fn node(&mut self, id: &str, end: End) -> NodeId {
        match self.mapping.kinds {
            Some(Kinds::Two) => self.builder.nodes.intern(&[end.prefix(), id].concat()),
            _ => self.builder.nodes.intern(id),
        }
    }

    fn read_nodes(&mut self, path: &Path, end: Option<End>, bad_rows: &mut BadRows) -> Result<()> {
        let table = Table::open(path, None)?;
        let (id, texts, label) = node_columns(&table, &self.mapping)?;
        let end = match (end.or_else(|| end_named(&table.columns[id], &self.mapping)), self.mapping.kinds) {
            (Some(end), _) => end,
            (None, Some(Kinds::Two)) => bail!(invalid_argument!(
                "{}: there are two kinds of node; give this table as --source-nodes or --destination-nodes",
                table.name
            )),
            (None, _) => End::Source,
        };
        let names = texts.iter().map(|&column| table.columns[column].as_str()).collect::<Vec<_>>().join(" + ");
        let labelled = label.map(|label| format!(", label = {}", table.columns[label])).unwrap_or_default();
        let lead = format!("{}: node id = {}, text = {names}{labelled}", table.name, table.columns[id]);
        let (known, mut rows, mut matched) = (self.builder.nodes.len(), 0, 0);
        let add = |row: &Row| {
            let id = ids::clean(row.get(id))?;
            let node = self.node(&id, end);
            let text = self.builder.texts.intern(&row.joined(&texts, "\n"));
            let earlier = self.builder.nodes.text(node);
            ensure!([NO_TEXT, text].contains(&earlier), "{} already has another text", quote(&id));
            self.builder.nodes.set_text(node, text);
            let classes =
                label.into_iter().flat_map(|label| row.get(label).split(['|', ';', LIST_SEPARATOR])).map(str::trim);
            let classes = BTreeSet::from_iter(
                classes.filter(|class| !class.is_empty()).map(|class| ids::without_zero_decimal(class).to_owned()),
            );
            if !classes.is_empty() {
                self.node_labels.of.insert(self.builder.nodes.name(node).to_owned(), classes.into_iter().collect());
            }
            (rows, matched) = (rows + 1, matched + usize::from((node as usize) < known));
            Ok(())
        };
        table.for_each_or(add, |error| bad_rows.meet(error))?;
        self.notes.push(if known > 0 {
            format!("{lead}; {matched} of its {rows} ids are in the events read")
        } else {
            lead
        });
        Ok(())
    }
}

/// The end whose column has this name, or whose nodes usually go by it.
fn end_named(name: &str, mapping: &Mapping) -> Option<End> {
    let is = |column: &String| columns::is_among(name, &columns::key(column));
    let ends = [
        (End::Source, mapping.source.iter().any(is)),
        (End::Destination, mapping.destination.iter().any(is)),
        (End::Source, FAMILIES.iter().any(|family| columns::is_among(name, family.sources))),
        (End::Destination, FAMILIES.iter().any(|family| columns::is_among(name, family.destinations))),
    ];
    // A bare `i` is the id of any node, as in DTGB.
    ends.into_iter().find(|&(_, named)| named && !columns::is_among(name, NODE_IDS)).map(|(end, _)| end)
}

/// The id, the texts and the label. Other columns are not taken unasked: a total or a class may have been worked out from the future.
fn node_columns(table: &Table, mapping: &Mapping) -> Result<(usize, Vec<usize>, Option<usize>)> {
    let all = || (0..table.columns.len()).filter(|&column| !table.columns[column].is_empty());
    let ask = |option| {
        invalid_argument!("{}: say which column is which with {option} COLUMN. {}", table.name, table.describe())
    };
    let id = match &mapping.node_id {
        Some(name) => table.column(name)?,
        None => guess::only(all().filter(|&column| end_named(&table.columns[column], mapping).is_some()))
            .or_else(|| NODE_IDS.split(' ').chain(["name"]).find_map(|name| guess::only(table.among(name))))
            .ok_or_else(|| ask("--node-id"))?,
    };
    let label = match &mapping.node_label {
        Some(name) => Some(table.column(name)?),
        None => guess::only(table.among(NODE_LABELS))
            .filter(|&label| !mapping.node_text.iter().any(|name| table.column(name).is_ok_and(|text| text == label))),
    };
    let texts = match mapping.node_text.as_slice() {
        [] => guess::texts(table, NODE_TEXTS, &[id, label.unwrap_or(id)]),
        names => plan::columns_named(table, names)?,
    };
    ensure!(!texts.is_empty() || label.is_some(), ask("--node-text"));
    ensure!(
        label.is_none_or(|label| !texts.contains(&label)),
        invalid_argument!("a node's text must not hold its label: choose another --node-text")
    );
    Ok((id, texts, label))
}

/// A row number taken for an id gives a graph in which nothing can be learned.
fn never_repeating(builder: &GraphBuilder) -> Vec<String> {
    let repeats = |end: fn(&Event) -> NodeId| {
        let mut seen = vec![false; builder.nodes.len()];
        builder.events.iter().any(|event| std::mem::replace(&mut seen[end(event) as usize], true))
    };
    let ends = [("source", repeats(|event| event.source)), ("destination", repeats(|event| event.destination))];
    ends.into_iter()
        .filter(|&(_, repeats)| !repeats && builder.events.len() >= FEWEST_EVENTS_TO_JUDGE)
        .map(|(end, _)| {
            format!("no {end} id ever repeats: if that column is a row number, choose another with --{end}")
        })
        .collect()
}
