//! JSON Lines, or one array of objects. A nested object's keys become columns such as `user.id`.

use std::{
    collections::HashMap,
    fs::File,
    io::{BufRead, Seek},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{LIST_SEPARATOR, MAX_COLUMNS, Row, Rows, decoded, delimited::Lines};

/// JSON that is not one value a line has to be held whole.
const MAX_DOCUMENT_BYTES: u64 = 256 << 20;

/// Each value, or why it is not JSON, with its number.
type Values = Box<dyn Iterator<Item = Result<(u64, serde_json::Result<Value>)>>>;

struct Json {
    values: Values,
    columns: HashMap<String, usize>,
    unit: &'static str,
}

pub(super) fn open(mut file: File) -> Result<Box<dyn Rows>> {
    // A key may first appear on the last line, so the columns take a pass of their own.
    let mut columns = HashMap::new();
    for entry in values(file.try_clone()?)?.0 {
        if let (_, Ok(value @ Value::Object(_))) = entry? {
            flatten(String::new(), value, &mut |name, _| {
                let next = columns.len();
                columns.entry(name).or_insert(next);
            });
        }
        ensure!(columns.len() <= MAX_COLUMNS, "it has more than the limit of {MAX_COLUMNS} different keys");
    }
    file.rewind()?;
    let (values, unit) = values(file)?;
    Ok(Box::new(Json { values, columns, unit }))
}

fn values(file: File) -> Result<(Values, &'static str)> {
    let size = file.metadata()?.len();
    let mut text = decoded(file);
    let start = text.fill_buf()?.trim_ascii_start();
    if start.starts_with(b"[") || start.starts_with(b"{\n") || start.starts_with(b"{\r") {
        let limit = MAX_DOCUMENT_BYTES >> 20;
        ensure!(size <= MAX_DOCUMENT_BYTES, "JSON of more than {limit} MiB must have one object a line");
        let documents: serde_json::Result<Vec<Value>> =
            serde_json::Deserializer::from_reader(text).into_iter().collect();
        let items = documents.context("it is not valid JSON")?.into_iter().flat_map(|document| match document {
            Value::Array(items) => items,
            other => vec![other],
        });
        return Ok((Box::new((1..).zip(items).map(|(number, item)| Ok((number, Ok(item))))), "object"));
    }
    let (mut lines, mut line) = (Lines::new(text, b'\n'), Vec::new());
    let mut next = move || loop {
        line.clear();
        if !lines.append_to(&mut line)? {
            return Ok(None);
        }
        if !line.trim_ascii().is_empty() {
            return Ok(Some((lines.number, serde_json::from_slice(&line))));
        }
    };
    Ok((Box::new(std::iter::from_fn(move || next().transpose())), "line"))
}

fn flatten(name: String, value: Value, visit: &mut impl FnMut(String, Value)) {
    let Value::Object(fields) = value else { return visit(name, value) };
    for (key, value) in fields {
        flatten(if name.is_empty() { key } else { format!("{name}.{key}") }, value, visit);
    }
}

fn cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.replace("\r\n", "\n"),
        Value::Array(items) => items.into_iter().map(cell).collect::<Vec<_>>().join(&LIST_SEPARATOR.to_string()),
        other => other.to_string(),
    }
}

impl Rows for Json {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Some((number, value)) = self.values.next().transpose()? else { return Ok(false) };
        row.start(number);
        match value {
            Ok(object @ Value::Object(_)) => {
                let mut cells = vec![String::new(); self.columns.len()];
                flatten(String::new(), object, &mut |name, value| {
                    if let Some(&column) = self.columns.get(&name) {
                        cells[column] = cell(value);
                    }
                });
                cells.iter().for_each(|cell| row.push(cell));
            }
            Ok(_) => row.fault = Some("the value is not a JSON object".to_owned()),
            Err(error) => row.fault = Some(format!("the line is not valid JSON at character {}", error.column())),
        }
        Ok(true)
    }

    fn unit(&self) -> &'static str {
        self.unit
    }

    fn names(&self) -> Option<Vec<String>> {
        let mut names = vec![String::new(); self.columns.len()];
        self.columns.iter().for_each(|(name, &column)| names[column].clone_from(name));
        Some(names)
    }
}
