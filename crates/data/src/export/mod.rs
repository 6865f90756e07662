//! Results as the files that other programs read.

#![allow(missing_docs)]

mod batch;
mod npy;
mod parquet;

use std::{
    io::{self, BufWriter, Write},
    path::Path,
};

use anyhow::Result;
use cross_common::write_atomically;
use serde::{Serialize, Serializer};

pub use self::{
    batch::{batch, text_array},
    npy::write_npy,
};

/// Named columns of equal length.
#[derive(Default)]
pub struct Frame<'a> {
    pub columns: Vec<(&'static str, Column<'a>)>,
}

pub enum Column<'a> {
    Text(Vec<&'a str>),
    Number(Vec<f32>),
    Count(Vec<i64>),
    Flag(Vec<bool>),
    Vector(Vec<&'a [f32]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Json,
    Parquet,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Cell<'a> {
    Text(&'a str),
    Number(f32),
    Count(i64),
    Flag(bool),
    Vector(&'a [f32]),
}

impl Column<'_> {
    fn cell(&self, row: usize) -> Option<Cell<'_>> {
        Some(match self {
            Column::Text(values) => Cell::Text(values.get(row)?),
            Column::Number(values) => Cell::Number(*values.get(row)?),
            Column::Count(values) => Cell::Count(*values.get(row)?),
            Column::Flag(values) => Cell::Flag(*values.get(row)?),
            Column::Vector(values) => Cell::Vector(values.get(row)?),
        })
    }
}

struct Object<'a>(&'a Frame<'a>, Vec<Cell<'a>>);

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.names().zip(&self.1))
    }
}

impl Frame<'_> {
    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.columns.iter().map(|(name, _)| *name)
    }

    fn rows(&self) -> impl Iterator<Item = Vec<Cell<'_>>> {
        let row = |row| self.columns.iter().map(|(_, column)| column.cell(row)).collect::<Option<Vec<_>>>();
        (0..).map_while(row).take_while(|cells| !cells.is_empty())
    }

    /// The file is whole or absent.
    pub fn save(&self, format: Format, path: &Path) -> Result<()> {
        write_atomically(path, |file| self.write(format, file))
    }

    pub fn write(&self, format: Format, out: impl Write + Send) -> Result<()> {
        self.write_shown(format, out, str::to_owned)
    }

    /// As [`Frame::write`], with CSV's texts passed through `shown`, for a terminal.
    pub fn write_shown(&self, format: Format, out: impl Write + Send, shown: fn(&str) -> String) -> Result<()> {
        let mut out = BufWriter::new(out);
        match format {
            Format::Parquet => parquet::write(self, &mut out)?,
            Format::Csv => self.write_csv(&mut out, shown).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })?,
            Format::Json => {
                let objects = self.rows().map(|cells| Object(self, cells));
                serde_json::Serializer::pretty(&mut out).collect_seq(objects).map_err(io::Error::from)?;
                writeln!(out)?;
            }
        }
        Ok(out.flush()?)
    }

    fn write_csv(&self, out: impl Write, shown: fn(&str) -> String) -> csv::Result<()> {
        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(self.names())?;
        for cells in self.rows() {
            csv.write_record(cells.into_iter().map(|cell| match cell {
                Cell::Text(text) => shown(&crate::formula::defuse(text)),
                other => serde_json::to_string(&other).unwrap_or_default(),
            }))?;
        }
        Ok(csv.flush()?)
    }
}
