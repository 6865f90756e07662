//! Turns cells into numbers and categories, and finds out which of the two a column holds.

use std::borrow::Cow;

use anyhow::{Result, bail, ensure};
use cross_common::{ensure_argument, invalid_argument, quote};
use cross_graph::{Column, ColumnKind, Value};

use super::{numerals::Numeral, request::Request};
use crate::{
    columns,
    export::form,
    ids::{self, MAX_ID_BYTES},
    table::{Decimal, LIST_SEPARATOR, Row, Table},
};

/// What stands for a missing value, besides what is never an id.
const MISSING: [&str; 14] =
    ["?", ".", "–", "—", "--", "na", "NAN", "n.a.", "#NA", "inf", "-inf", "Inf", "-Inf", "Infinity"];

/// A value that may own its name.
pub(super) enum Cell<'a> {
    Missing,
    Number(f64),
    Category(Cow<'a, str>),
}

impl Cell<'_> {
    pub fn value(&self) -> Value<'_> {
        match self {
            Cell::Missing => Value::Missing,
            Cell::Number(number) => Value::Number(*number),
            Cell::Category(name) => Value::Category(name),
        }
    }
}

pub(super) fn is_missing(cell: &str, request: &Request) -> bool {
    let is_missing = cell.is_empty() || ids::is_missing(cell) || MISSING.contains(&cell);
    is_missing && !request.mapping.not_missing.iter().any(|name| name == cell)
}

/// The name in a cell, in one form for all formats: `4.0` is `4`, and `TRUE` is `true`. It is empty if it is missing.
pub(super) fn category<'a>(cell: &'a str, request: &Request) -> Result<Cow<'a, str>> {
    ensure!(
        cell.len() <= MAX_ID_BYTES,
        "the category {} is longer than the limit of {MAX_ID_BYTES} bytes",
        quote(cell)
    );
    Ok(match ["true", "false"].into_iter().find(|flag| cell.eq_ignore_ascii_case(flag)) {
        _ if is_missing(cell, request) => "".into(),
        Some(flag) => flag.into(),
        None if cell.contains(LIST_SEPARATOR) => {
            ids::normalized(&cell.replace(LIST_SEPARATOR, ", ")).into_owned().into()
        }
        None => ids::normalized(ids::without_zero_decimal(cell)),
    })
}

/// What is known about one of the dataset's columns.
struct Slot {
    name: String,
    /// `None` until the column has a value.
    kind: Option<ColumnKind>,
    /// The cell that decided the kind, and where it is; `None` if the dataset or the user did.
    witness: Option<String>,
    /// The currency that its numbers have named so far.
    currency: &'static str,
}

/// A column of the table that is being read.
struct Bound {
    column: usize,
    slot: usize,
    /// The decimal mark of its numbers, once one has shown it or been read by it.
    mark: Option<Decimal>,
}

/// Reads the columns of events, or those of nodes, from one table after another.
#[derive(Default)]
pub(super) struct ValueReader {
    slots: Vec<Slot>,
    bound: Vec<Bound>,
    /// The decimal mark that the table's first rows show, if they show just one.
    table_mark: Option<Decimal>,
    /// Whether the table is written as programs write it where the decimal mark is a comma.
    has_semicolons: bool,
    /// The table and what its rows are called, as in `sales.csv, line`.
    location: String,
}

impl ValueReader {
    /// A reader that begins with the columns of a dataset.
    pub fn new(known: &[Column]) -> ValueReader {
        let slot = |Column { name, kind }: &Column| Slot {
            name: name.clone(),
            kind: Some(*kind),
            witness: None,
            currency: "",
        };
        ValueReader { slots: known.iter().map(slot).collect(), ..ValueReader::default() }
    }

    /// The position of a column among the dataset's, at whose end it is added if it is new.
    fn position(&mut self, name: &str, kind: Option<ColumnKind>) -> Result<usize> {
        let key = columns::key(name);
        let is_new = |index: &usize| self.bound.iter().all(|bound| bound.slot != *index);
        let find = |is_same: &dyn Fn(&str) -> bool| {
            (0..self.slots.len()).filter(is_new).find(|&at| is_same(&self.slots[at].name))
        };
        let found = find(&|own| own == name).or_else(|| find(&|own| !key.is_empty() && columns::key(own) == key));
        let index = found.unwrap_or(self.slots.len());
        self.slots.extend(found.is_none().then(|| Slot { name: name.to_owned(), kind, witness: None, currency: "" }));
        let own = &mut self.slots[index].kind;
        *own = own.or(kind);
        ensure_argument!(
            kind.is_none() || kind == *own,
            "an append cannot change whether the column {} holds numbers or categories: import again with `replace`",
            quote(name)
        );
        self.bound.push(Bound { column: 0, slot: index, mark: None });
        Ok(index)
    }

    /// Starts on a table, of which these columns are read.
    pub fn start(&mut self, table: &Table, chosen: &[usize], request: &Request) -> Result<()> {
        let are_codes = Vec::from_iter(request.mapping.as_category.iter().filter_map(|name| table.column(name).ok()));
        let mark_of = |column| {
            let mut marks = table.examples(column).filter_map(|cell| Numeral::parse(cell)?.shown_mark());
            marks.next()
        };
        self.bound.clear();
        for (index, &column) in chosen.iter().enumerate() {
            let slot =
                self.position(&table.name_of(column), are_codes.contains(&column).then_some(ColumnKind::Category))?;
            let is_named = self.slots[slot].kind == Some(ColumnKind::Category);
            self.bound[index] =
                Bound { column, slot, mark: request.options.decimal.or(mark_of(column)).filter(|_| !is_named) };
        }
        let mut marks = self.bound.iter().filter_map(|bound| bound.mark);
        self.table_mark = marks.next().filter(|&first| marks.all(|mark| mark == first));
        self.has_semicolons = table.separator() == Some(";");
        self.location = format!("{}, {}", table.name, table.unit());
        Ok(())
    }

    /// The name of the column at this position.
    pub fn name(&self, position: usize) -> &str {
        &self.slots[position].name
    }

    /// Starts on an export with this header, and returns the index, the position and the kind of each feature.
    pub fn start_export(&mut self, header: &[String]) -> Result<Vec<(usize, usize, ColumnKind)>> {
        self.bound.clear();
        let mut found = Vec::new();
        for (column, heading) in header.iter().enumerate() {
            if let Some(Column { name, kind }) = form::column(heading)? {
                found.push((column, self.position(&name, Some(kind))?, kind));
            }
        }
        Ok(found)
    }

    /// The table's columns that are read.
    pub fn chosen(&self) -> impl Iterator<Item = usize> {
        self.bound.iter().map(|bound| bound.column)
    }

    /// A cell for each of the dataset's columns so far.
    pub fn read<'a>(&mut self, row: &'a Row, request: &Request) -> Result<Vec<Cell<'a>>> {
        let mut cells = Vec::from_iter(self.slots.iter().map(|_| Cell::Missing));
        for index in 0..self.bound.len() {
            let Bound { column, slot, .. } = self.bound[index];
            if !is_missing(row.get(column), request) {
                cells[slot] = self.cell(index, row, request)?;
            }
        }
        Ok(cells)
    }

    fn cell<'a>(&mut self, index: usize, row: &'a Row, request: &Request) -> Result<Cell<'a>> {
        let (cell, slot) = (row.get(self.bound[index].column), &mut self.slots[self.bound[index].slot]);
        let is_given = slot.kind.is_some() && slot.witness.is_none();
        let may_be_number = !is_given || slot.kind == Some(ColumnKind::Number);
        let numeral =
            may_be_number.then(|| Numeral::parse(cell)).flatten().filter(|numeral| is_given || !numeral.is_padded);
        let kind = if numeral.is_some() { ColumnKind::Number } else { ColumnKind::Category };
        match (slot.kind, &slot.witness) {
            (Some(own), _) if own == kind => {}
            (None, _) => {
                slot.kind = Some(kind);
                slot.witness = Some(format!("{} {} has {}", self.location, row.number, quote(cell)));
            }
            (_, None) => bail!(
                "the column {} holds numbers, and {} is none; if it holds codes, import again with `as_category={}`",
                quote(&slot.name),
                quote(cell),
                quote(&slot.name)
            ),
            (_, Some(witness)) => bail!(invalid_argument!(
                "the column {} mixes numbers and categories: it has {} here, and {witness}. Correct the cell, or leave \
                 it empty if it is unknown; if the column holds codes, pass `as_category={}`",
                quote(&slot.name),
                quote(cell),
                quote(&slot.name)
            )),
        }
        let Some(numeral) = numeral else { return category(cell, request).map(Cell::Category) };
        if !numeral.currency.is_empty() {
            ensure!(
                ["", numeral.currency].contains(&slot.currency),
                "the column {} has {} here, and amounts in {} before: convert them to one currency",
                quote(&slot.name),
                quote(cell),
                slot.currency
            );
            slot.currency = numeral.currency;
        }
        numeral.under_both().map_or_else(|| self.by_mark(index, &numeral, cell), Ok).map(Cell::Number)
    }

    /// The value of a number that depends on the decimal mark. One column of a table has one mark.
    fn by_mark(&mut self, index: usize, numeral: &Numeral, cell: &str) -> Result<f64> {
        let bound = &mut self.bound[index];
        let name = || quote(&self.slots[bound.slot].name);
        let usual = (!self.has_semicolons && !cell.contains(',')).then_some(Decimal::Point);
        let Some(mark) = bound.mark.or(numeral.shown_mark()).or(self.table_mark).or(usual) else {
            bail!(invalid_argument!(
                "{} in the column {} could have decimals or thousands: say what comes before decimals with \
                 `decimal=point` or `decimal=comma`",
                quote(cell),
                name()
            ));
        };
        let Some(number) = numeral.under(mark) else {
            bail!(invalid_argument!(
                "the column {} is read with a decimal {}, and {} is then no number: correct it, or say what comes \
                 before decimals with `decimal=point` or `decimal=comma`",
                name(),
                if mark == Decimal::Point { "point" } else { "comma" },
                quote(cell)
            ));
        };
        bound.mark = Some(mark);
        Ok(number)
    }

    /// Adds a note on each column without any value, which then counts as one of numbers, and returns all the columns.
    pub fn finish(self, notes: &mut Vec<String>) -> Vec<Column> {
        let column = |Slot { name, kind, .. }| {
            let note =
                || format!("the column {} is empty, and is taken for one of numbers (see `as_category`)", quote(&name));
            notes.extend(kind.is_none().then(note));
            Column { name, kind: kind.unwrap_or(ColumnKind::Number) }
        };
        self.slots.into_iter().map(column).collect()
    }
}
