//! Turns the rows of a user's tables into events.

use std::{borrow::Cow, cell::RefCell};

use anyhow::{Result, anyhow, ensure};
use cross_common::{Error, ensure_argument, invalid_argument, quote};
use cross_graph::{Clock, Columns, Event, MAX_EVENTS, NO_LABEL, NO_TEXT, NodeId, Nodes, TextInterner, Texts, Time};
use rustc_hash::FxHashSet;

use super::{
    bad_rows::{self, BadRows},
    destinations,
    display_names::DisplayNames,
    event_columns::EventColumns,
    event_rows::EventRows,
    event_tables::{self, EventTable},
    event_texts::EventTexts,
    exported, guess,
    interner::{BATCH, Interner},
    periods,
    repeats::{self, Origins},
    request::Request,
    sightings::Sightings,
    unused,
};
use crate::{
    dataset::Split,
    ids::{self, End},
    keys,
    known::{BOTH_ENDS, ends_by_node},
    labels::{LabelNumbers, LabelOf},
    mail,
    mapping::{Kinds, Mapping, Unaided},
    records::{Records, Renumbering},
    table::{LIST_SEPARATOR, Row, located},
    time::{self, TimeColumn, Times},
};

/// The events of all tables.
#[derive(Default)]
pub(super) struct Events {
    pub records: Records,
    pub clock: Clock,
    /// How they were read.
    pub mapping: Mapping,
    pub domain: Option<&'static str>,
    pub split: Option<Split>,
    /// Whether simultaneous events keep the order of their rows.
    pub keeps_order: bool,
    /// The texts that the events give their nodes.
    pub sightings: Sightings,
    pub display_names: DisplayNames,
    pub notes: Vec<String>,
}

struct Reader<'a> {
    request: &'a Request<'a>,
    /// Their ends are filled in a batch at a time, and their times once the whole column has been seen.
    events: Vec<Event>,
    ids: Interner,
    numbers: Vec<NodeId>,
    times: TimeColumn,
    origins: Origins,
    texts: TextInterner,
    event_texts: EventTexts,
    display_names: DisplayNames,
    labels: LabelNumbers,
    /// By event, if the tables name them.
    periods: Vec<u8>,
    rows: EventRows,
    /// What the tables' names say about the kinds of node.
    kinds: Vec<Kinds>,
    mapping: Mapping,
    domain: Option<&'static str>,
    /// The columns that a note has named as unused.
    unused: FxHashSet<String>,
    notes: Vec<String>,
}

pub(super) fn read(request: &Request, bad_rows: &mut BadRows) -> Result<Events> {
    let given = &request.mapping;
    let unaided = [
        (given.source.is_none() && given.destination.is_empty(), Unaided::Ends),
        (given.time.is_empty() && !given.timeless, Unaided::Time),
        (given.text.is_none(), Unaided::Text),
    ];
    let mut reader = Reader {
        request,
        events: Vec::new(),
        ids: Interner::default(),
        numbers: Vec::new(),
        times: TimeColumn::new(request.time_rules()),
        origins: Origins::default(),
        texts: TextInterner::default(),
        event_texts: EventTexts::default(),
        display_names: DisplayNames::default(),
        labels: LabelNumbers::default(),
        periods: Vec::new(),
        rows: EventRows::new(request),
        kinds: Vec::new(),
        mapping: Mapping {
            source: None,
            destination: Vec::new(),
            time: Vec::new(),
            key: None,
            event_type: None,
            text: given.text.as_ref().map(|_| Vec::new()),
            unaided: unaided.into_iter().filter(|&(is_unaided, _)| is_unaided).map(|(_, part)| part).collect(),
            ..given.clone()
        },
        domain: None,
        unused: FxHashSet::default(),
        notes: Vec::new(),
    };
    let mut exports = Vec::new();
    let notes = event_tables::for_each(request, &mut exports, |table| reader.read_table(table, bad_rows))?;
    if !exports.is_empty() {
        return exported::events(request, exports, reader.mapping.source.is_some(), bad_rows);
    }
    reader.notes.extend(notes);
    reader.finish(bad_rows)
}

/// The cleaned ids of a row's destinations, each once. A missing value is none, and a row must have one.
pub(crate) fn destinations_of<'a>(
    row: &'a Row,
    columns: &EventColumns,
    request: &Request,
) -> Result<Vec<Cow<'a, str>>> {
    let mut names: Vec<Cow<str>> = Vec::new();
    for &column in &columns.destinations {
        let listed = destinations::split(row.get(column), request.mapping.split.as_deref(), columns.are_recipients)?;
        for id in listed.into_iter().filter(|id| !request.is_missing(id)) {
            names.push(match id {
                Cow::Borrowed(id) => ids::clean(id)?,
                Cow::Owned(id) => ids::clean(&id)?.into_owned().into(),
            });
        }
    }
    if names.len() > 1 {
        // Someone who is in both `to` and `cc` gets the message once.
        let mut seen = FxHashSet::default();
        names.retain(|name| seen.insert(name.clone()));
    }
    let first = row.get(columns.destinations[0]);
    ensure!(!names.is_empty(), bad_rows::missing("destination", if request.is_missing(first) { first } else { "" }));
    Ok(names)
}

fn source_of<'a>(cell: &'a str, request: &Request) -> Result<Cow<'a, str>> {
    ensure!(!cell.is_empty() && !request.is_missing(cell), bad_rows::missing("source", cell));
    let people = mail::recipients(cell, Some(false))?.unwrap_or_default();
    ensure!(!cell.contains(LIST_SEPARATOR) && people.len() <= 1, "the source is a list, and an event has one source");
    ids::clean(cell)
}

/// The id in a cell, if that takes no more than one look. A column with gaps has ids such as `17850.0`.
#[inline]
fn plain_id(cell: &str) -> Option<&str> {
    Some(ids::without_zero_decimal(cell)).filter(|id| ids::is_plain(id))
}

/// Whether a row has no source, no destination or no time, which is what is wrong with most bad ones.
fn has_gap(row: &Row, columns: &EventColumns, times: &[usize], request: &Request) -> bool {
    let is_missing = |&column: &usize| row.get(column).is_empty() || request.is_missing(row.get(column));
    is_missing(&columns.source)
        || columns.destinations.iter().all(is_missing)
        || !times.is_empty() && times.iter().all(is_missing)
}

impl Reader<'_> {
    fn read_table(&mut self, table: EventTable, bad_rows: &mut BadRows) -> Result<()> {
        let EventTable { table, columns, source, export } = table;
        columns.record(&table, &mut self.mapping);
        self.kinds.extend(guess::kinds(&table, [columns.source, columns.destinations[0]]));
        self.domain = self.domain.or(columns.domain(&table));
        self.times.expect(columns.time.promise(&table));
        self.event_texts.start(&table, &columns);
        let mut unused = columns.unused(&table);
        unused.retain(|&column| self.unused.insert(table.columns[column].clone()));
        let mut likely = unused::likely_of_events(&table, &unused, columns.event_type.is_some());
        likely.retain(|_| self.request.onto.is_none());
        self.notes.extend(unused::note(&table, &unused, "`text` and `label`", &likely));
        self.rows.start(&table, &columns, self.request)?;
        // Growing step by step would have the system clear twice the memory, which can take as long as parsing does.
        let rows = table.likely_lines(source);
        self.events.reserve(rows);
        self.origins.start(self.request, &table, export, &columns.unused(&table), rows);
        self.times.reserve(rows);
        let fill_down = columns.fill_down(&table, source, self.request);
        let may_continue = fill_down.is_none() && table.unit() != "message";
        let first = self.events.len();
        let (bad_rows, times) = (RefCell::new(bad_rows), columns.time.all());
        let add = |row: &Row| {
            if bad_rows.borrow().only_counts() && has_gap(row, &columns, &times, self.request) {
                bad_rows.borrow_mut().count();
                return Ok(());
            }
            self.add_row(row, &columns).map_err(|error| {
                let is_blank = row.get(columns.source).is_empty() || times.iter().any(|&at| row.get(at).is_empty());
                match may_continue && is_blank && self.events.len() > first && Error::of(&error).is_none() {
                    true => anyhow!("{error:#}; if the row continues the one above, pass `fill_down`"),
                    false => error,
                }
            })
        };
        let notes = table.with_fill_down(fill_down).for_each_or(add, |error| bad_rows.borrow_mut().meet(error))?;
        self.notes.extend(notes);
        Ok(())
    }

    #[inline]
    fn add_row(&mut self, row: &Row, columns: &EventColumns) -> Result<()> {
        let source = row.get(columns.source);
        let source = plain_id(source).map_or_else(|| source_of(source, self.request), |id| Ok(id.into()))?;
        let is_one = columns.destinations.len() == 1 && self.request.mapping.split.is_none();
        match plain_id(row.get(columns.destinations[0])).filter(|_| is_one) {
            Some(destination) => self.add_events(row, columns, &source, &[destination]),
            None => self.add_events(row, columns, &source, &destinations_of(row, columns, self.request)?),
        }
    }

    /// Checks the rest of the row before adding any of it, so that a skipped row leaves nothing behind.
    #[inline]
    fn add_events(
        &mut self,
        row: &Row,
        columns: &EventColumns,
        source: &str,
        destinations: &[impl AsRef<str>],
    ) -> Result<()> {
        ensure!(self.events.len() + destinations.len() <= MAX_EVENTS, "more than the limit of {MAX_EVENTS} events");
        let key =
            columns.key.map(|column| row.get(column)).filter(|key| !key.is_empty() && !self.request.is_missing(key));
        let key = key.map(keys::clean).transpose()?.unwrap_or_default();
        let period = columns.period.map(|column| periods::period(row.get(column))).transpose()?;
        let time = columns.time.read(row, &mut self.times)?;
        let packed = self.rows.read(row, self.request)?;
        let text = self.event_texts.read(row, &mut self.texts);
        let label = columns.label.map_or(NO_LABEL, |(column, _)| self.labels.number(row.get(column)));
        self.display_names.read(row, columns, self.request, self.events.len());
        for destination in destinations {
            self.rows.set(self.events.len(), packed);
            self.ids.push(source);
            self.ids.push(destination.as_ref());
            self.events.push(Event { time: Time::default(), source: 0, destination: 0, text, label });
            self.origins.push(row, &key);
            self.periods.extend(period);
            time.into_iter().for_each(|time| self.times.keep(time));
        }
        if self.ids.waiting() >= BATCH {
            self.number_ends();
        }
        Ok(())
    }

    fn number_ends(&mut self) {
        self.ids.flush(&mut self.numbers);
        let first = self.events.len() - self.numbers.len() / 2;
        for (event, ends) in self.events[first..].iter_mut().zip(self.numbers.chunks_exact(2)) {
            event.source = ends[0];
            event.destination = ends[1];
        }
    }

    fn finish(mut self, bad_rows: &mut BadRows) -> Result<Events> {
        self.number_ends();
        let Reader {
            request,
            mut events,
            ids,
            times,
            origins,
            texts,
            event_texts,
            mut display_names,
            labels,
            periods,
            rows,
            kinds,
            mut mapping,
            domain,
            mut notes,
            ..
        } = self;
        let times = times.finish().map_err(|error| located(error, &request.shown()))?;
        events.iter_mut().zip(&times.times).for_each(|(event, &time)| event.time = time);
        // A row with several destinations has several events.
        for misfits in times.misfits.chunk_by(|&a, &b| origins.row(a) == origins.row(b)) {
            bad_rows.meet(|| times.fault(misfits[0]).context(origins.location(misfits[0])))?;
        }
        let mut is_kept = origins.counting(&times.misfits, &mut notes);
        display_names.date(|index| is_kept[index].then(|| events[index].time));
        let (mut rows, columns) = rows.finish(&mut notes);
        mapping.set_features(&columns);
        notes.extend(origins.drop_repeats(request, &events, &rows, &mut is_kept)?);
        let kept = events.iter().zip(periods).enumerate().filter(|&(index, _)| is_kept[index]);
        let kept = kept.map(|(index, (event, period))| (index, event, period));
        let split =
            mapping.period.as_ref().map(|_| periods::split(kept, &times.clock, |index| origins.location(index)));
        let split = split.transpose()?;
        let mut keys = origins.keys;
        let has_unused = repeats::retain(&mut events, [&mut keys, &mut rows], &is_kept);
        ensure_steps_stay_steps(request, &events)?;

        let names = ids.finish();
        settle_kinds(request, &kinds, &events, &names, &mut mapping)?;
        let nodes = name_nodes(names, &mut events, mapping.kinds == Some(Kinds::Two), has_unused);
        let labels = labels.finish(mapping.label.as_ref().map_or(LabelOf::Edge, |&(_, of)| of), &mut events);
        let Times { clock, order, .. } = times;
        mapping.date_order = order;
        let clock = if mapping.timeless && request.onto.is_none() { Clock::Steps } else { clock };
        let columns = Columns { events: columns, nodes: Vec::new() };
        let mut records = Records { nodes, texts, events, labels, keys, rows, columns, ..Records::default() };
        let mut sightings = Sightings::default();
        notes.extend(event_texts.settle(request, domain, &mut records, &mut mapping, &mut sightings)?);
        Ok(Events { records, clock, mapping, domain, split, keeps_order: false, sightings, display_names, notes })
    }
}

/// Refuses Unix times for a dataset whose times are small steps.
fn ensure_steps_stay_steps(request: &Request, events: &[Event]) -> Result<()> {
    let Some(old) = request.onto.map(|known| known.outline()) else { return Ok(()) };
    let Some(([_, last], new)) = old.span.zip(events.first()) else { return Ok(()) };
    ensure_argument!(
        *old.clock == Clock::Unix || request.mapping.time_unit.is_some() || !time::is_date_among_steps(new.time, last),
        "{}: the time {} looks like a date, and this dataset's times are steps up to {last}: \
         if it is a step too, say so with `time_unit`",
        request.shown(),
        new.time
    );
    Ok(())
}

/// Decides how many kinds of node there are. Where nothing says so, the two ends must not share an id.
fn settle_kinds(
    request: &Request,
    named: &[Kinds],
    events: &[Event],
    names: &Texts,
    mapping: &mut Mapping,
) -> Result<()> {
    let named = named.first().copied().filter(|first| named.iter().all(|kinds| kinds == first));
    let settled = match request.onto.map(|known| known.outline()) {
        Some(old) if old.mapping.is_some_and(Mapping::has_open_kinds) => named.filter(|&kinds| kinds == Kinds::One),
        Some(old) => Some(if old.two_kinds { Kinds::Two } else { Kinds::One }),
        None if request.nodes.iter().any(|(_, end)| end.is_some()) => Some(Kinds::Two),
        None => named,
    };
    mapping.kinds = mapping.kinds.or(settled);
    if mapping.kinds.is_some() {
        return Ok(());
    }
    mapping.kinds = Some(Kinds::One);
    mapping.unaided.push(Unaided::Kinds);
    // An append is checked against the dataset's own nodes too, when it is added.
    let ends = if request.onto.is_some() { Vec::new() } else { ends_by_node(events, names.len()) };
    match names.iter().zip(ends).find(|&(name, ends)| ends == BOTH_ENDS && !mail::is_bare_address(name)) {
        Some((name, _)) => Err(invalid_argument!(
            "{}: {} is both a source and a destination. If it is the same node at both ends, pass `kinds=one`; \
             if they are different things, such as a user and an item, pass `kinds=two`",
            request.shown(),
            quote(name)
        )),
        None => Ok(()),
    }
}

/// Makes nodes of the ids. With two kinds, an id is a node for each end at which it occurs.
pub(super) fn name_nodes(ids: Texts, events: &mut [Event], two_kinds: bool, has_unused: bool) -> Nodes {
    let mut names = ids;
    if two_kinds || has_unused {
        let mut nodes = Renumbering::new(2 * names.len());
        for event in events {
            event.source = nodes.number(2 * event.source);
            event.destination = nodes.number(2 * event.destination + u32::from(two_kinds));
        }
        let ids = std::mem::take(&mut names);
        for old in nodes.old {
            let prefix = if two_kinds { End::BOTH[old as usize % 2].prefix() } else { "" };
            names.push(&[prefix, ids.get(old / 2)].concat());
        }
    }
    let texts = vec![NO_TEXT; names.len()];
    Nodes::from_parts(names, texts).expect("each node has a text")
}
