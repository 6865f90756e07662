//! Which of one table's columns make its events.
//!
//! Each table is judged by itself, so that files give the same events in any order and grouping. An option of this
//! call comes first, then what the user chose for the dataset, and then what the table's names say.

use anyhow::{Result, bail};
use cross_common::{ensure_argument, invalid_argument, quote};

use super::{
    display_names,
    guess::{self, Bare},
    request::Request,
    time_columns::TimeColumns,
};
use crate::{
    columns::{self, COPIES, EVENT_TEXTS, MAIL},
    labels::LabelOf,
    mail,
    mapping::{Mapping, Unaided},
    table::{FillDown, Source, Table},
    time,
};

/// The indices of the columns that make events.
pub(crate) struct EventColumns {
    pub source: usize,
    pub destinations: Vec<usize>,
    /// Whether the destinations are named like a mail's recipients.
    pub are_recipients: bool,
    /// For the source and then each destination, the column of the names that are shown beside its addresses.
    pub names: Vec<Option<usize>>,
    pub time: TimeColumns,
    pub texts: Vec<usize>,
    /// The columns of text that are known to describe the destination.
    pub destination_texts: Vec<usize>,
    pub label: Option<(usize, LabelOf)>,
    pub key: Option<usize>,
    pub period: Option<usize>,
    pub event_type: Option<usize>,
    pub features: Vec<usize>,
}

/// Finds a dataset's remembered columns in a new table.
struct Memory<'a> {
    table: &'a Table<'a>,
    mapping: &'a Mapping,
}

impl Memory<'_> {
    /// Positions in a table without a header say nothing about a table with one.
    fn is_comparable(&self) -> bool {
        !self.table.has_header || !self.mapping.event_names().iter().all(|name| time::is_number(name))
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.table.column(name).ok().filter(|_| self.is_comparable())
    }

    /// Every column that the table has of these names.
    fn present(&self, names: &[String]) -> Vec<usize> {
        let has = |name: &&String| self.is_comparable() && self.table.columns_named(std::slice::from_ref(name)).is_ok();
        self.table.columns_named(&Vec::from_iter(names.iter().filter(has).cloned())).unwrap_or_default()
    }

    fn columns(&self, names: &[String]) -> Option<Vec<usize>> {
        names.iter().map(|name| self.column(name)).collect::<Option<Vec<_>>>().filter(|found| !found.is_empty())
    }

    /// What the user chose for the dataset comes before a guess, and what was only guessed comes after.
    fn or_guess<T>(&self, part: Unaided, recalled: Option<T>, guessed: Option<T>) -> Option<T> {
        if self.mapping.unaided.contains(&part) { guessed.or(recalled) } else { recalled.or(guessed) }
    }
}

/// The source and the destinations, if they are given or can be found.
fn ends(table: &Table, given: &Mapping, memory: &Memory) -> Result<(Option<usize>, Vec<usize>)> {
    let source = given.source.as_deref().map(|name| table.column(name)).transpose()?;
    let destinations = table.columns_named(&given.destination)?;
    let guessed = guess::ends(table, [source, destinations.first().copied()]);
    let guessed = guessed.map(|[source, destination]| (source, guess::with_copies(table, destination)));
    let recalled = || {
        let old = memory.mapping;
        let source = source.or_else(|| memory.column(old.source.as_deref()?))?;
        destinations.first().copied().or_else(|| memory.present(old.destination.get(..1)?).pop())?;
        Some((source, memory.present(&old.destination)))
    };
    Ok(match memory.or_guess(Unaided::Ends, recalled(), guessed) {
        Some((source, found)) => (Some(source), if destinations.is_empty() { found } else { destinations }),
        None => (source, destinations),
    })
}

/// The time's columns: none in a table without times, and `None` if the user has to say.
fn time(table: &Table, request: &Request, memory: &Memory, ends: &[usize]) -> Result<Option<Vec<usize>>> {
    let given = &request.mapping;
    if given.timeless || !given.time.is_empty() {
        return given.time.iter().map(|name| table.column(name)).collect::<Result<_>>().map(Some);
    }
    if memory.mapping.timeless && !memory.mapping.unaided.contains(&Unaided::Time) {
        return Ok(Some(Vec::new()));
    }
    // Only a table with no column that could be its time is taken for one without.
    let texts = guess::texts(table, EVENT_TEXTS, ends);
    let named = given.event_type.iter().chain(given.features.iter().flatten());
    let named = Vec::from_iter(named.filter_map(|name| table.column(name).ok()));
    let has_none = table.others(&[ends, &texts, &named].concat()).is_empty()
        || matches!(guess::bare(table), Some(Bare::Konect(_)));
    let found = memory.or_guess(Unaided::Time, memory.columns(&memory.mapping.time), guess::time(table));
    Ok(found.or((has_none || memory.mapping.timeless).then(Vec::new)))
}

/// The columns of the type and the features. None may be one of the `roles` that a prediction is about.
fn attributes(
    table: &Table,
    request: &Request,
    memory: &Memory,
    roles: &[usize],
) -> Result<(Option<usize>, Vec<usize>)> {
    let given = &request.mapping;
    let named = |name: &str| {
        let column = table.column(name)?;
        ensure_argument!(
            !roles.contains(&column),
            "{}: column {} is the source, the destination or the time, so it cannot be a `type` or a `feature` too",
            table.name,
            quote(&table.columns[column])
        );
        Ok(column)
    };
    let recalled = |name: &str| table.recalled(name).filter(|column| !roles.contains(column));
    let event_type = match given.event_type.as_deref() {
        Some("") => None,
        Some(name) => Some(named(name)?),
        None => memory.mapping.event_type.as_deref().and_then(recalled),
    };
    let known = request.columns().into_iter().flat_map(|columns| &columns.events);
    let mut features = Vec::from_iter(known.filter_map(|column| recalled(&column.name)));
    features.retain(|_| !given.features.as_ref().is_some_and(Vec::is_empty));
    for name in given.features.iter().flatten() {
        let column = named(name)?;
        features.extend((!features.contains(&column)).then_some(column));
    }
    Ok((event_type, features))
}

impl EventColumns {
    /// `remembered` says how earlier tables were read. An error asks for the options that are needed.
    pub fn find(table: &Table, request: &Request, remembered: Option<&Mapping>) -> Result<EventColumns> {
        let given = &request.mapping;
        let none = Mapping::default();
        let memory = Memory { table, mapping: remembered.unwrap_or(&none) };
        let (source, destinations) = ends(table, given, &memory)?;
        let mut taken = [source.as_slice(), &destinations].concat();
        let time = time(table, request, &memory, &taken)?;
        let (Some(source), Some(time), false) = (source, &time, destinations.is_empty()) else {
            let needs = [
                (source.is_none(), "`source=COLUMN`"),
                (destinations.is_empty(), "`destination=COLUMN`"),
                (time.is_none(), "`time=COLUMN` (or `no_time`)"),
            ];
            let options = Vec::from_iter(needs.iter().filter(|(is_needed, _)| *is_needed).map(|&(_, option)| option));
            bail!(invalid_argument!(
                "{}: say which column is which with {}. {}",
                table.name,
                options.join(" "),
                table.describe()
            ));
        };
        taken.extend(time);
        if let Some(&twice) = taken.iter().find(|column| taken.iter().filter(|other| other == column).count() > 1) {
            bail!(invalid_argument!(
                "{}: column {} has two roles; name `source`, `destination` and `time`",
                table.name,
                quote(&table.columns[twice])
            ));
        }
        let (event_type, features) = attributes(table, request, &memory, &taken)?;
        let label = match (&given.label, &memory.mapping.label) {
            (Some((name, of)), _) => Some((table.column(name)?, *of)),
            (None, Some((name, of))) => memory.column(name).map(|column| (column, *of)),
            (None, None) => None,
        };
        let key = match given.key.as_deref() {
            Some("") => None,
            Some(name) => Some(table.column(name)?),
            None => memory.mapping.key.as_deref().and_then(|name| memory.column(name)),
        };
        ensure_argument!(
            given.period.is_none() || request.onto.is_none(),
            "a dataset keeps the periods of its import, so `period` does not apply: later events join its test"
        );
        let period = given.period.as_deref().map(|name| table.column(name)).transpose()?;
        taken.extend(label.map(|(column, _)| column).into_iter().chain(key).chain(period));
        let mut texts = match &given.text {
            Some(names) => table.columns_named(names)?,
            None => texts(table, &memory, &taken),
        };
        let (recalled, own): (Vec<_>, Vec<_>) =
            given.destination_text.iter().cloned().partition(|name| memory.mapping.destination_text.contains(name));
        let destination_texts = [table.columns_named(&own)?, memory.present(&recalled)].concat();
        texts.extend(Vec::from_iter(destination_texts.iter().copied().filter(|column| !texts.contains(column))));
        let are_recipients =
            [MAIL.destinations, COPIES].iter().any(|list| columns::is_among(&table.columns[destinations[0]], list));
        let ends = [source].into_iter().chain(destinations.iter().copied());
        let names = ends
            .map(|end| display_names::name_column(table, source, end).filter(|name| !taken.contains(name)))
            .collect();
        let time = TimeColumns::new(table, time, &request.time_rules())?;
        Ok(EventColumns {
            source,
            destinations,
            are_recipients,
            names,
            time,
            texts,
            destination_texts,
            label,
            key,
            period,
            event_type,
            features,
        })
    }

    /// The columns of a table that lists nothing but destinations.
    pub fn of_recipients(column: usize) -> EventColumns {
        let time = TimeColumns::default();
        EventColumns {
            source: column,
            destinations: vec![column],
            are_recipients: true,
            names: Vec::new(),
            time,
            texts: Vec::new(),
            destination_texts: Vec::new(),
            label: None,
            key: None,
            period: None,
            event_type: None,
            features: Vec::new(),
        }
    }

    /// What completes the rows that continue the one above, if the user said that there are such. A dataset's own
    /// answer holds for files alone, since rows from a program do not follow one another.
    pub fn fill_down(&self, table: &Table, source: &Source, request: &Request) -> Option<FillDown> {
        let is_usual = matches!(source, Source::File(_)) && request.remembered().is_some_and(|old| old.fill_down);
        (request.mapping.fill_down || is_usual)
            .then(|| FillDown::new(table, self.source, self.time.all(), &self.destinations))
    }

    /// Asks where a table lacks a column that the dataset uses and has another, which may be that one renamed.
    pub fn ensure_nothing_is_lost(&self, table: &Table, request: &Request) -> Result<()> {
        let Some(old) = request.remembered().filter(|_| !self.unused(table).is_empty()) else { return Ok(()) };
        let text = old.text.iter().flatten().next().filter(|_| self.texts.is_empty() && request.mapping.text.is_none());
        let label = old.label.as_ref().map(|(name, _)| name).filter(|_| self.label.is_none());
        let key = old.key.as_ref().filter(|_| self.key.is_none() && request.mapping.key.is_none());
        let given = &request.mapping;
        let event_type = old.event_type.as_ref().filter(|_| self.event_type.is_none() && given.event_type.is_none());
        let is_lost = |name: &&String| !table.recalled(name).is_some_and(|column| self.features.contains(&column));
        let feature = old.features.iter().flatten().find(is_lost).filter(|_| given.features.is_none());
        let parts = [
            (text, "`text=COLUMN` or `no_text`"),
            (label, "`label=COLUMN`"),
            (key, "`key=COLUMN` or `no_key`"),
            (event_type, "`type=COLUMN` or `no_type`"),
            (
                feature,
                "a file with that name in its header, `feature=COLUMN` for a feature that it has, or `no_features`",
            ),
        ];
        for (lost, options) in parts {
            let name = lost.map(|name| quote(name)).unwrap_or_default();
            ensure_argument!(
                lost.is_none(),
                "{} has no column {name}, as the dataset's files have: pass {options}. {}",
                table.name,
                table.describe()
            );
        }
        Ok(())
    }

    /// Adds these columns to the mapping that a dataset remembers. The first table decides, and later ones may add.
    pub fn record(&self, table: &Table, mapping: &mut Mapping) {
        let chosen = [&self.destinations[..], &self.texts].concat();
        let add = |names: &mut Vec<String>, columns: &[usize]| {
            for name in columns.iter().map(|&column| table.name_among(column, &chosen)) {
                if !names.iter().any(|known| columns::key(known) == columns::key(&name)) {
                    names.push(name);
                }
            }
        };
        if mapping.source.is_none() {
            mapping.source = Some(table.name_of(self.source));
            add(&mut mapping.destination, &self.destinations[..1]);
            add(&mut mapping.time, &self.time.all());
            mapping.timeless = self.time.is_empty();
            mapping.label = self.label.map(|(column, of)| (table.name_of(column), of));
        }
        mapping.key = mapping.key.take().or(self.key.map(|column| table.name_of(column)));
        mapping.event_type = mapping.event_type.take().or(self.event_type.map(|column| table.name_of(column)));
        add(&mut mapping.destination, &self.destinations[1..]);
        if !self.texts.is_empty() {
            add(mapping.text.get_or_insert_default(), &self.texts);
        }
    }

    /// The prompt that the columns point to, if any.
    pub fn domain(&self, table: &Table) -> Option<&'static str> {
        let has_text = |list| self.texts.iter().any(|&column| columns::is_among(&table.columns[column], list));
        let is_addressed = table.examples(self.source).next().and_then(mail::address).is_some();
        let is_mail =
            columns::is_among(&table.columns[self.source], MAIL.sources) && (is_addressed || has_text("subject"));
        let domains = [
            (is_mail, "mail"),
            (has_text("review reviewtext"), "reviews"),
            (has_text("relation") || guess::bare(table) == Some(Bare::Facts), "events"),
        ];
        domains.into_iter().find(|&(fits, _)| fits).map(|(_, domain)| domain)
    }

    /// The columns that play no part.
    pub fn unused(&self, table: &Table) -> Vec<usize> {
        let single =
            [self.label.map(|(column, _)| column), self.key, self.period, self.event_type].into_iter().flatten();
        let single = Vec::from_iter(single.chain(self.features.iter().copied()));
        let names = Vec::from_iter(self.names.iter().flatten().copied());
        table.others(&[&[self.source], &self.destinations[..], &names, &self.time.all(), &self.texts, &single].concat())
    }
}

fn texts(table: &Table, memory: &Memory, taken: &[usize]) -> Vec<usize> {
    let recalled = memory.mapping.text.as_ref().and_then(|names| {
        let present = Vec::from_iter(memory.present(names).into_iter().filter(|column| !taken.contains(column)));
        (names.is_empty() || !present.is_empty()).then_some(present)
    });
    let named = match guess::bare(table) {
        Some(Bare::Facts) if !taken.contains(&1) => vec![1],
        _ => guess::texts(table, EVENT_TEXTS, taken),
    };
    // A remark that the dataset has taken stays, or an overlapping export would add its events again.
    let is_safe = |&column: &usize| {
        !guess::is_later_remark(table, column, &named) || recalled.iter().any(|old| old.contains(&column))
    };
    let guessed = Vec::from_iter(named.iter().copied().filter(is_safe));
    memory.or_guess(Unaided::Text, recalled, Some(guessed).filter(|found| !found.is_empty())).unwrap_or_default()
}
