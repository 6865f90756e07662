//! JSON Lines, or an array, read one value at a time. A nested object's keys become columns such as `user.id`.

use std::{
    fmt,
    fs::File,
    io::{BufRead, BufReader, Read, Seek},
};

use anyhow::{Result, bail, ensure};
use encoding_rs::Encoding;
use rustc_hash::FxHashMap;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::{
    row::{LIST_SEPARATOR, MAX_COLUMNS, MAX_ROW_BYTES, Row, Rows},
    text::{Lines, NOT_UTF8, buffered, decoded, peek},
};

type Text = BufReader<Box<dyn Read>>;

/// Whether text that starts like this is JSON.
pub(super) fn is_json(start: &[u8]) -> bool {
    let start = start.trim_ascii_start();
    let second = start.get(1..).and_then(|rest| rest.trim_ascii_start().first());
    match (start.first(), second) {
        (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{')) => true,
        (Some(b'['), _) => serde_json::from_slice::<IgnoredAny>(start).map_or_else(|error| error.is_eof(), |_| true),
        _ => false,
    }
}

/// Follows bytes of JSON, to tell which are inside a string.
#[derive(Default)]
struct Strings {
    is_inside: bool,
    is_escaped: bool,
}

impl Strings {
    /// Whether the next byte belongs to a string, its quotes included.
    #[inline]
    fn holds(&mut self, byte: u8) -> bool {
        let was_inside = self.is_inside;
        self.is_inside ^= byte == b'"' && !self.is_escaped;
        self.is_escaped = self.is_inside && byte == b'\\' && !self.is_escaped;
        was_inside || self.is_inside
    }
}

/// The bytes of each value that is a row.
enum Values {
    Lines(Lines<Text>),
    /// The items of an array, or objects that each span lines.
    Items {
        text: Text,
        number: u64,
        is_in_array: bool,
    },
}

impl Values {
    fn open(mut file: File, encoding: Option<&'static Encoding>) -> Result<Values> {
        file.rewind()?;
        let (start, text) = peek(decoded(file, encoding), 4096)?;
        let text = buffered(text);
        let first_line = start.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii();
        let has_items = first_line.starts_with(b"[") || first_line == b"{";
        let old_mac = !start.contains(&b'\n') && start.contains(&b'\r');
        Ok(match has_items || old_mac {
            true => Values::Items { text, number: 0, is_in_array: false },
            false => Values::Lines(Lines::new(text, b'\n')),
        })
    }

    /// Fills `bytes` with the next value, and returns its number.
    fn next(&mut self, bytes: &mut Vec<u8>) -> Result<Option<u64>> {
        bytes.clear();
        match self {
            Values::Lines(lines) => {
                while bytes.trim_ascii().is_empty() {
                    if !lines.append_to(bytes)? {
                        return Ok(None);
                    }
                }
                Ok(Some(lines.number))
            }
            Values::Items { text, number, is_in_array } => {
                *number += 1;
                next_item(text, is_in_array, bytes).map_err(|error| error.context(format!("object {number}")))?;
                Ok((!bytes.is_empty()).then_some(*number))
            }
        }
    }
}

/// Cuts the next item from the text by its brackets alone. `item` stays empty at the end.
fn next_item(text: &mut Text, is_in_array: &mut bool, item: &mut Vec<u8>) -> Result<()> {
    let mut strings = Strings::default();
    let mut depth = 0usize;
    loop {
        let buffer = text.fill_buf()?;
        if buffer.is_empty() {
            ensure!(!*is_in_array && depth == 0, "the JSON ends before its brackets are closed: copy the file again");
            return Ok(());
        }
        let mut ends_item = |&byte: &u8| {
            match (byte, depth) {
                _ if strings.holds(byte) => {}
                (b'[', 0) if !*is_in_array => {
                    *is_in_array = true;
                    return false;
                }
                (b']' | b',', 0) => {
                    *is_in_array &= byte == b',';
                    return !item.is_empty();
                }
                (b'[' | b'{', _) => depth += 1,
                (b']' | b'}', 1..) => {
                    depth -= 1;
                    item.push(byte);
                    return depth == 0;
                }
                (_, 0) if byte.is_ascii_whitespace() => return false,
                _ => {}
            }
            item.push(byte);
            false
        };
        let end = buffer.iter().position(&mut ends_item);
        let taken = end.map_or(buffer.len(), |end| end + 1);
        text.consume(taken);
        ensure!(item.len() <= MAX_ROW_BYTES, "it is longer than the limit of {} MiB", MAX_ROW_BYTES >> 20);
        if end.is_some() {
            return Ok(());
        }
    }
}

/// Puts numbers in quotes, so that a long id keeps its digits, and writes Python's `NaN` and `Infinity` as `null`.
fn prepare(json: &[u8], prepared: &mut Vec<u8>) {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let mut strings = Strings::default();
    let mut rest = json;
    prepared.clear();
    while !rest.is_empty() {
        let (plain, after) =
            rest.split_at(rest.iter().take_while(|&byte| strings.holds(*byte) || !is_word(byte)).count());
        let (word, after) = after.split_at(after.iter().take_while(|byte| is_word(byte)).count());
        prepared.extend_from_slice(plain);
        match word {
            b"NaN" | b"Infinity" | b"-Infinity" => prepared.extend_from_slice(b"null"),
            [b'0'..=b'9' | b'-', ..] => [b"\"", word, b"\""].iter().for_each(|part| prepared.extend_from_slice(part)),
            _ => prepared.extend_from_slice(word),
        }
        rest = after;
    }
}

/// Hands each plain value to `visit` with its path. The items of a list share the list's path.
struct Leaves<'a, F> {
    path: &'a mut String,
    visit: &'a mut F,
}

impl<F: FnMut(&str, &str)> Leaves<'_, F> {
    fn inner(&mut self) -> Leaves<'_, F> {
        Leaves { path: self.path, visit: self.visit }
    }
}

impl<'de, F: FnMut(&str, &str)> DeserializeSeed<'de> for Leaves<'_, F> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de, F: FnMut(&str, &str)> Visitor<'de> for Leaves<'_, F> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a JSON value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        (self.visit)(self.path, text);
        Ok(())
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<(), E> {
        self.visit_str(if flag { "true" } else { "false" })
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.visit_str("")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let mut is_empty = true;
        while items.next_element_seed(self.inner())?.is_some() {
            is_empty = false;
        }
        if is_empty { self.visit_str("") } else { Ok(()) }
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<(), A::Error> {
        let length = self.path.len();
        while let Some(key) = fields.next_key::<String>()? {
            self.path.extend([if length == 0 { "" } else { "." }, &key]);
            fields.next_value_seed(self.inner())?;
            self.path.truncate(length);
        }
        Ok(())
    }
}

struct Json {
    values: Values,
    /// The index of each path. It is empty where the rows are lists or plain values, whose cells go by position.
    columns: FxHashMap<String, usize>,
    bytes: Vec<u8>,
    prepared: Vec<u8>,
    cells: Vec<String>,
}

/// Visits the leaves of a value, or says why it is not JSON.
fn parse(json: &[u8], prepared: &mut Vec<u8>, mut visit: impl FnMut(&str, &str)) -> Result<(), String> {
    prepare(json, prepared);
    let mut parser = serde_json::Deserializer::from_str(str::from_utf8(prepared).map_err(|_| NOT_UTF8)?);
    let parsed = Leaves { path: &mut String::new(), visit: &mut visit }.deserialize(&mut parser);
    parsed.and_then(|()| parser.end()).map_err(|error| {
        let reason = error.to_string();
        format!("it is not valid JSON: {}", reason.split(" at line ").next().unwrap_or_default())
    })
}

fn is_object(json: &[u8]) -> bool {
    json.trim_ascii_start().starts_with(b"{")
}

pub(super) fn open(file: File, encoding: Option<&'static Encoding>) -> Result<Box<dyn Rows>> {
    // A key may first appear in the last row, so the columns take a pass of their own.
    let mut values = Values::open(file.try_clone()?, encoding)?;
    let mut columns = FxHashMap::default();
    let mut bytes = Vec::new();
    let mut prepared = Vec::new();
    let mut count = 0;
    let mut is_listed = false;
    while values.next(&mut bytes)?.is_some() && columns.len() <= MAX_COLUMNS {
        count += 1;
        is_listed = matches!(values, Values::Items { is_in_array: true, .. });
        let add = |path: &str, _: &str| {
            if !columns.contains_key(path) {
                columns.insert(path.to_owned(), columns.len());
            }
        };
        if is_object(&bytes) {
            parse(&bytes, &mut prepared, add).ok();
        }
    }
    if count == 1 && !is_listed && is_whole_table(&prepared) {
        bail!(
            "it is one JSON object that holds the whole table: write an array of objects, or one object a line, \
             as pandas does with orient=\"records\""
        );
    }
    ensure!(columns.len() <= MAX_COLUMNS, "it has more than the limit of {MAX_COLUMNS} different keys");
    Ok(Box::new(Json { values: Values::open(file, encoding)?, columns, bytes, prepared, cells: Vec::new() }))
}

/// Whether an object holds a table's rows or columns, and is not one row itself.
fn is_whole_table(json: &[u8]) -> bool {
    let Ok(serde_json::Value::Object(fields)) = serde_json::from_slice(json) else { return false };
    let holds_rows =
        |value: &serde_json::Value| value[0].is_array() || value[0].as_object().is_some_and(|row| row.len() >= 3);
    !fields.is_empty()
        && (fields.values().all(|value| value.is_object() || value.is_array()) || fields.values().any(holds_rows))
}

impl Rows for Json {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Some(number) = self.values.next(&mut self.bytes)? else { return Ok(false) };
        row.start(number);
        let Json { columns, bytes, prepared, cells, .. } = self;
        let parsed = if columns.is_empty() {
            parse(bytes, prepared, |_, cell| row.push(cell))
        } else if is_object(bytes) {
            cells.resize(columns.len(), String::new());
            let parsed = parse(bytes, prepared, |path, value| {
                let Some(cell) = columns.get(path).map(|&column| &mut cells[column]) else { return };
                cell.extend((!cell.is_empty() && !value.is_empty()).then_some(LIST_SEPARATOR));
                *cell += value;
            });
            for cell in cells {
                row.push(cell);
                cell.clear();
            }
            parsed
        } else {
            Err("it is not a JSON object".to_owned())
        };
        row.fault = parsed.err().or(row.fault.take());
        Ok(true)
    }

    fn unit(&self) -> &'static str {
        if matches!(self.values, Values::Lines(_)) { "line" } else { "object" }
    }

    fn has_optional_keys(&self) -> bool {
        true
    }

    fn names(&self) -> Option<Vec<String>> {
        let mut names = vec![String::new(); self.columns.len()];
        self.columns.iter().for_each(|(name, &column)| names[column].clone_from(name));
        (!names.is_empty()).then_some(names)
    }
}
