//! Text with commas, tabs, semicolons, bars, spaces or anything else between its cells.
//!
//! The `csv` crate is lenient by design: after a stray quote it joins the following rows into one cell and says
//! nothing. Here those rows would be lost events, so cells are split strictly.

use std::{
    io::{BufRead, Read},
    ops::Range,
};

use anyhow::{Result, bail, ensure};
use cross_common::ensure_argument;
use memchr::{memchr, memmem};

use super::{
    header::{self, Fit},
    options::Hints,
    row::{Row, Rows, read_sample},
    text::{Lines, NOT_UTF8, buffered, peek},
};
use crate::time;

const SAMPLE_BYTES: u64 = 1 << 18;

#[derive(Clone, PartialEq, Eq)]
enum Separator {
    Text(String),
    /// Any run of spaces and tabs.
    Spaces,
    /// Each line is one cell.
    None,
}

impl Separator {
    fn named(name: &str) -> Result<Separator> {
        ensure_argument!(!name.is_empty() && !name.contains(['"', '\n', '\r']), "`separator` cannot be {name:?}");
        Ok(match name {
            "tab" | "\\t" => Separator::Text("\t".to_owned()),
            "space" | " " => Separator::Spaces,
            text => Separator::Text(text.to_owned()),
        })
    }

    /// Where the first one is in `bytes`.
    fn find(&self, bytes: &[u8]) -> Option<Range<usize>> {
        match self {
            Separator::Text(text) => match *text.as_bytes() {
                [byte] => memchr(byte, bytes).map(|at| at..at + 1),
                _ => memmem::find(bytes, text.as_bytes()).map(|at| at..at + text.len()),
            },
            Separator::Spaces => memchr::memchr2(b' ', b'\t', bytes).map(|at| at..at + 1),
            Separator::None => None,
        }
    }

    fn starts(&self, bytes: &[u8]) -> bool {
        match self {
            Separator::Text(text) => bytes.starts_with(text.as_bytes()),
            Separator::Spaces => matches!(bytes.first(), Some(b' ' | b'\t')),
            Separator::None => false,
        }
    }

    /// The cells of a line if quotes meant nothing.
    fn split<'a>(&self, line: &'a str) -> Vec<&'a str> {
        match self {
            Separator::Text(text) => line.split(text.as_str()).collect(),
            Separator::Spaces => line.split_whitespace().collect(),
            Separator::None => vec![line],
        }
    }
}

/// Opens decoded text, with the separator that the options name or that its first lines show.
pub(super) fn open<'a>(text: impl Read + 'a, hints: &Hints) -> Result<Box<dyn Rows + 'a>> {
    let (start, text) = peek(text, SAMPLE_BYTES)?;
    let zeros = start.iter().filter(|&&byte| byte == 0).count();
    ensure!(zeros <= start.len() / 4, "it is not text in UTF-8: if it is text, name its encoding with `encoding`");
    let first_end = start.iter().position(|byte| b"\r\n".contains(byte));
    let old_mac = first_end.is_some_and(|at| start[at..].iter().find(|&&byte| byte != b'\r') != Some(&b'\n'));
    let line_end = if old_mac { b'\r' } else { b'\n' };
    let sample = |separator: &Separator| {
        let mut rows = Vec::new();
        let quotes = hints.options.quotes.or(Some(true));
        // The sample may end inside quotes; a real fault is reported when the file itself is read.
        read_sample(&mut Delimited::new(Lines::new(start.as_slice(), line_end), separator.clone(), quotes), &mut rows)
            .ok();
        rows
    };
    let separator = match hints.options.separator.as_deref().map(Separator::named).transpose()? {
        Some(named) if !hints.is_shared || named.find(&start).is_some() => named,
        _ => likeliest_separator(sample, hints),
    };
    Ok(Box::new(Delimited::new(Lines::new(buffered(text), line_end), separator, hints.options.quotes)))
}

fn likeliest_separator(sample: impl Fn(&Separator) -> Vec<Row>, hints: &Hints) -> Separator {
    let lines = sample(&Separator::None);
    if 2 * lines.iter().filter(|line| (hints.is_id)(line.get(0))).count() >= lines.len().max(1) {
        return Separator::None;
    }
    let is_used = |text: &&str| lines.is_empty() || lines.iter().any(|line| line.get(0).contains(text));
    let fit_of = |text: &str| {
        let separator = Separator::Text(text.to_owned());
        let fit = header::fit(&sample(&separator), hints)?;
        // Two colons are also part of an IPv6 address, so they never win by making more columns.
        Some((Fit { width: if text == "::" { 0 } else { fit.width }, ..fit }, separator))
    };
    // Of equal fits the last wins.
    let best = ["::", ",", "|", ";", "\t"].into_iter().filter(is_used).filter_map(fit_of).max_by_key(|&(fit, _)| fit);
    if best.as_ref().is_some_and(|(fit, _)| fit.names > 0 && fit.width != 1) {
        return best.map_or(Separator::None, |(_, separator)| separator);
    }
    // A list of ids may hold many that are not known, and a few of those may have a comma.
    let split =
        |separator: &Separator| lines.iter().filter(|line| separator.find(line.get(0).as_bytes()).is_some()).count();
    let is_list = best.as_ref().is_none_or(|(_, separator)| 2 * split(separator) <= lines.len());
    if is_list && lines.iter().any(|line| (hints.is_id)(line.get(0))) {
        return Separator::None;
    }
    // Any prose splits at spaces, so they are the last resort, unless there is nothing but numbers between them.
    let words = sample(&Separator::Spaces);
    let by_spaces = header::fit(&words, hints);
    let are_numbers = words.iter().filter(|row| !header::is_comment(row)).all(|row| row.filled().all(time::is_number));
    let has_spaces = lines.iter().any(|line| !header::is_comment(line) && line.get(0).contains(' '));
    match (best, by_spaces) {
        (Some((fit, _)), Some(spaced)) if are_numbers && has_spaces && spaced.regularity >= fit.regularity => {
            Separator::Spaces
        }
        (Some((_, separator)), _) => separator,
        (None, Some(_)) => Separator::Spaces,
        (None, None) => Separator::Text(",".to_owned()),
    }
}

struct Delimited<R> {
    lines: Lines<R>,
    separator: Separator,
    quotes: Option<bool>,
    /// The lines of the current row.
    bytes: Vec<u8>,
    /// Whether the file has shown that its writer doubles quotes, or else that it leaves them as they are.
    escapes_quotes: Option<bool>,
    /// The first lines that were taken for one row, though each looks like a row.
    joined: Option<[u64; 2]>,
}

/// The end of a cell in quotes.
struct Closing {
    at: usize,
    /// Whether a quote inside it has a backslash before it, as Spark writes it, and is not doubled.
    has_backslashes: bool,
}

impl<R: BufRead> Delimited<R> {
    fn new(lines: Lines<R>, separator: Separator, quotes: Option<bool>) -> Delimited<R> {
        Delimited { lines, separator, quotes, bytes: Vec::new(), escapes_quotes: None, joined: None }
    }

    fn skip_spaces(&self, from: usize) -> usize {
        let is_space = |&&byte: &&u8| byte == b' ' || byte == b'\t' && self.separator == Separator::Spaces;
        from + self.bytes[from..].iter().take_while(is_space).count()
    }

    fn ends_cell(&self, quote: usize) -> bool {
        let next = self.skip_spaces(quote + 1);
        next == self.bytes.len()
            || self.separator.starts(&self.bytes[quote + 1..])
            || self.separator.starts(&self.bytes[next..])
    }

    /// The quote that closes the cell opened at `opening`, reading more lines as needed. `None` if the quotes belong to
    /// the text, as in `"Weird Al" Yankovic`.
    fn closing_quote(&mut self, opening: usize) -> Result<Option<Closing>> {
        let first_line = self.lines.number;
        let unclosed = || {
            format!(
                "line {first_line}: a quote opens a cell and is never closed; close it, or if quotes are part of the text pass `no_quotes`"
            )
        };
        let mut has_backslashes = false;
        let mut at = opening + 1;
        loop {
            let Some(offset) = memchr(b'"', &self.bytes[at..]) else {
                self.bytes.push(b'\n');
                at = self.bytes.len();
                ensure!(self.lines.append_to(&mut self.bytes).map_err(|error| error.context(unclosed()))?, unclosed());
                continue;
            };
            at += offset;
            let is_escaped = self.bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
            let is_doubled = self.bytes.get(at + 1) == Some(&b'"');
            if is_escaped && (has_backslashes || !is_doubled && !self.ends_cell(at)) {
                has_backslashes = true;
                at += 1;
            } else if is_doubled {
                at += 2;
            } else if self.ends_cell(at) {
                return Ok(Some(Closing { at, has_backslashes }));
            } else if self.lines.number == first_line {
                return Ok(None);
            } else {
                bail!(
                    "line {first_line}: a quote opens a cell, and the next one, on line {}, does not end it; \
                     write a quote inside a cell twice, or if quotes are part of the text pass `no_quotes`",
                    self.lines.number
                );
            }
        }
    }

    /// Splits the current line, and any that a cell in quotes goes on to.
    fn split(&mut self, row: &mut Row) -> Result<()> {
        let mut at = 0;
        loop {
            let start = self.skip_spaces(at);
            if start == self.bytes.len() && self.separator == Separator::Spaces {
                return Ok(());
            }
            let opens = self.bytes.get(start) == Some(&b'"') && self.quotes != Some(false);
            let closing = if opens { self.closing_quote(start)? } else { None };
            let from = closing
                .as_ref()
                .map_or(if self.separator == Separator::Spaces { start } else { at }, |closing| closing.at);
            let next = self.separator.find(&self.bytes[from..]).map(|found| from + found.start..from + found.end);
            let bare = from..next.as_ref().map_or(self.bytes.len(), |next| next.start);
            let cell = &self.bytes[closing.as_ref().map_or(bare, |closing| start + 1..closing.at)];
            if self.escapes_quotes != Some(false) && memchr(b'"', cell).is_some() {
                self.escapes_quotes = Some(closing.is_some());
            }
            match (str::from_utf8(cell), closing) {
                (Ok(cell), Some(Closing { has_backslashes: true, .. })) => {
                    row.push(&cell.replace("\\\"", "\"").replace("\\\\", "\\"))
                }
                (Ok(cell), Some(_)) if cell.contains('"') => row.push(&cell.replace("\"\"", "\"")),
                (Ok(cell), _) => row.push(cell),
                (Err(_), _) => {
                    row.push(&String::from_utf8_lossy(cell));
                    row.fault = Some(NOT_UTF8.to_owned());
                }
            }
            let Some(next) = next else { return Ok(()) };
            at = next.end;
        }
    }

    /// Whether cells in quotes are to be expected: in CSV proper they are, while tabs and bars often go without.
    fn is_quoting_usual(&self) -> bool {
        matches!(&self.separator, Separator::Text(text) if text == "," || text == ";")
    }

    /// Whether the first and the last line of a row would each be a whole row, were it not for the quotes.
    fn looks_like_several(&self, row: &Row) -> bool {
        let text = String::from_utf8_lossy(&self.bytes);
        let [first, last] =
            [text.lines().next(), text.lines().last()].map(|line| self.separator.split(line.unwrap_or_default()));
        if first.len() < 2 || first.len() != last.len() || first.len() != row.len() {
            return false;
        }
        let mut timed = first.iter().zip(&last).filter(|(cell, _)| time::is_time(cell.trim())).peekable();
        // Two lines of prose often have as many commas or spaces as each other, and hardly ever as many tabs.
        let is_rare_in_prose = !self.is_quoting_usual() && self.separator != Separator::Spaces;
        if timed.peek().is_some() { timed.all(|(_, cell)| time::is_time(cell.trim())) } else { is_rare_in_prose }
    }
}

impl<R: BufRead> Rows for Delimited<R> {
    fn separator(&self) -> Option<&str> {
        if let Separator::Text(text) = &self.separator { Some(text) } else { None }
    }

    fn read(&mut self, row: &mut Row) -> Result<bool> {
        self.bytes.clear();
        if !self.lines.append_to(&mut self.bytes)? {
            return Ok(false);
        }
        row.start(self.lines.number);
        if let Separator::Text(separator) = &self.separator
            && let &[separator] = separator.as_bytes()
            && memchr(b'"', &self.bytes).is_none()
            && let Ok(line) = str::from_utf8(&self.bytes)
        {
            row.split(line, separator);
            return Ok(true);
        }
        self.split(row)?;
        if self.lines.number > row.number && self.quotes.is_none() && self.looks_like_several(row) {
            ensure_argument!(
                self.escapes_quotes.unwrap_or(self.is_quoting_usual()),
                "lines {} to {} could be one row with a cell in quotes, or rows with a quote in their texts: \
                 say which with `quotes` or `no_quotes`",
                row.number,
                self.lines.number
            );
            self.joined.get_or_insert([row.number, self.lines.number]);
        }
        Ok(true)
    }

    fn unit(&self) -> &'static str {
        "line"
    }

    fn note(&self) -> Option<String> {
        let [first, last] = self.joined?;
        Some(format!("lines {first} to {last} are one row with a cell in quotes; if each is a row, pass `no_quotes`"))
    }
}
