//! Text with commas, tabs, semicolons, bars or spaces between its cells.
//!
//! The `csv` crate is lenient by design: after a stray quote it joins the following rows into one cell and says
//! nothing. Here those rows would be lost events, so cells are split strictly.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, bail, ensure};

use super::{MAX_ROW_BYTES, Row, Rows, header, peek, read_sample};

const SAMPLE_BYTES: u64 = 1 << 18;

/// With `one_column`, no separator is looked for.
pub(super) fn open<'a>(text: impl Read + 'a, one_column: bool) -> Result<Box<dyn Rows + 'a>> {
    let (start, text) = peek(text, SAMPLE_BYTES)?;
    let zeros = start.iter().filter(|&&byte| byte == 0).count();
    ensure!(zeros <= start.len() / 4, "it is not text in UTF-8; save it as CSV in UTF-8");
    let first_end = start.iter().position(|byte| b"\r\n".contains(byte));
    let old_mac = first_end.is_some_and(|at| start[at..].iter().find(|&&byte| byte != b'\r') != Some(&b'\n'));
    let line_end = if old_mac { b'\r' } else { b'\n' };
    let fit = |separator| {
        let mut sample = Vec::new();
        // The sample may end inside quotes; a real fault is reported when the file itself is read.
        let _ = read_sample(&mut Delimited::new(Lines::new(start.as_slice(), line_end), separator), &mut sample);
        header::fit(&sample)
    };
    // Of equal fits the last wins. Any prose splits at spaces, so they are the last resort.
    let fits = b",|;\t".map(|separator| (fit(separator), separator));
    let best = fits.into_iter().max_by_key(|&(fit, _)| fit).filter(|(fit, _)| fit.is_some());
    let separator = best.map_or(if fit(b' ').is_some() { b' ' } else { b',' }, |(_, separator)| separator);
    let separator = if one_column { line_end } else { separator };
    Ok(Box::new(Delimited::new(Lines::new(BufReader::with_capacity(1 << 16, text), line_end), separator)))
}

/// Numbered lines of bounded length.
pub(super) struct Lines<R> {
    text: R,
    line_end: u8,
    pub number: u64,
}

impl<R: BufRead> Lines<R> {
    pub fn new(text: R, line_end: u8) -> Lines<R> {
        Lines { text, line_end, number: 0 }
    }

    /// Adds the next line, without its end, to a row's bytes; false at the end of the file.
    pub fn append_to(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        let before = bytes.len();
        let room = (MAX_ROW_BYTES + 1).saturating_sub(before) as u64;
        self.text.by_ref().take(room).read_until(self.line_end, bytes)?;
        self.number += 1;
        let limit = MAX_ROW_BYTES >> 20;
        ensure!(bytes.len() <= MAX_ROW_BYTES, "line {}: the row is longer than the limit of {limit} MiB", self.number);
        let read = bytes.len() > before;
        while bytes.len() > before && matches!(bytes.last(), Some(b'\r' | b'\n')) {
            bytes.pop();
        }
        Ok(read)
    }
}

struct Delimited<R> {
    lines: Lines<R>,
    separator: u8,
    bytes: Vec<u8>,
}

impl<R: BufRead> Delimited<R> {
    fn new(lines: Lines<R>, separator: u8) -> Delimited<R> {
        Delimited { lines, separator, bytes: Vec::new() }
    }

    fn find(&self, from: usize, wanted: impl Fn(u8) -> bool) -> usize {
        self.bytes[from..].iter().position(|&byte| wanted(byte)).map_or(self.bytes.len(), |offset| from + offset)
    }

    /// The place of the quote that closes the cell opened at `opening`, reading more lines as needed. `None` if the
    /// quotes belong to the text, as in `"Weird Al" Yankovic`.
    fn closing_quote(&mut self, opening: usize) -> Result<Option<usize>> {
        let (first_line, mut at) = (self.lines.number, opening + 1);
        let unclosed = || format!("line {first_line}: a quote opens a cell and is never closed; close it or remove it");
        loop {
            at = self.find(at, |byte| byte == b'"');
            if at == self.bytes.len() {
                self.bytes.push(b'\n');
                ensure!(self.lines.append_to(&mut self.bytes).map_err(|error| error.context(unclosed()))?, unclosed());
            } else if self.bytes.get(at + 1) == Some(&b'"') {
                at += 2;
            } else {
                let next = self.find(at + 1, |byte| byte != b' ' || byte == self.separator);
                return match self.bytes.get(next).is_none_or(|&byte| byte == self.separator) {
                    true => Ok(Some(at)),
                    false if self.lines.number == first_line => Ok(None),
                    false => bail!(
                        "line {first_line}: a quote opens a cell, and the next one, on line {}, does not end it; \
                         write a quote inside a cell twice",
                        self.lines.number
                    ),
                };
            }
        }
    }
}

impl<R: BufRead> Rows for Delimited<R> {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        self.bytes.clear();
        if !self.lines.append_to(&mut self.bytes)? {
            return Ok(false);
        }
        row.start(self.lines.number);
        let mut at = 0;
        while at <= self.bytes.len() {
            let start = self.find(at, |byte| byte != b' ');
            if start == self.bytes.len() && self.separator == b' ' {
                break;
            }
            let closing = if self.bytes.get(start) == Some(&b'"') { self.closing_quote(start)? } else { None };
            let end = self.find(closing.unwrap_or(start), |byte| byte == self.separator);
            match str::from_utf8(&self.bytes[closing.map_or(start..end, |closing| start + 1..closing)]) {
                Ok(cell) if closing.is_some() && cell.contains('"') => row.push(&cell.replace("\"\"", "\"")),
                Ok(cell) => row.push(cell),
                Err(_) => {
                    row.push("\u{fffd}");
                    row.fault = Some("the text is not UTF-8; save the file as UTF-8".to_owned());
                }
            }
            at = end + 1;
        }
        Ok(true)
    }

    fn unit(&self) -> &'static str {
        "line"
    }
}
