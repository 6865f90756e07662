//! Cuts a file of mail into its messages.

use std::{
    borrow::Cow,
    io::{BufRead, Read},
    ops::Range,
};

use anyhow::{Result, ensure};

use super::unwanted::{self, Unwanted};
use crate::table::text::{buffered, decoded, peek};

/// The most bytes in one message, with its attachments.
const MAX_MESSAGE_BYTES: usize = 256 << 20;

/// Fields of which any message has some.
const USUAL_FIELDS: &str = "from to cc date subject received return-path delivered-to message-id mime-version";

/// The date that git gives every patch, which may be quoted in a message's body.
const PATCH_DATE: &[u8] = b"Mon Sep 17 00:00:00 2001";

/// How a file holds its messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::table) enum Packing {
    /// Each after a `From ` line.
    Mbox,
    /// Each after a line of equals signs.
    Listserv,
    /// One, after its length and before Apple Mail's notes on it.
    Emlx,
    /// One and nothing else.
    Single,
}

/// The name of the field that a header's line starts.
fn field(line: &[u8]) -> Option<&[u8]> {
    let length = line.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)).count();
    (line.first()?.is_ascii_alphabetic() && line.get(length) == Some(&b':')).then(|| &line[..length])
}

fn ends_header(line: &[u8]) -> bool {
    line.trim_ascii().is_empty() || line.starts_with(b"From ") || is_rule(line.trim_ascii())
}

/// Whether a line of a header says that a whole message follows, as an attached one does.
fn announces_message(line: &[u8]) -> bool {
    field(line).is_some_and(|name| name.eq_ignore_ascii_case(b"content-type"))
        && line["content-type:".len()..].trim_ascii().to_ascii_lowercase().starts_with(b"message/rfc822")
}

/// How many of [`USUAL_FIELDS`] the header has with which the text starts.
fn usual_fields(text: &[u8]) -> usize {
    let lines = text.split(|&byte| byte == b'\n').take_while(|line| !ends_header(line));
    let names = Vec::from_iter(lines.filter_map(field).filter(|_| field(text).is_some()));
    USUAL_FIELDS.split(' ').filter(|usual| names.iter().any(|name| name.eq_ignore_ascii_case(usual.as_bytes()))).count()
}

/// Whether a file's lines end with a carriage return alone, as those of the first Macs' mail programs do.
fn ends_lines_with_returns(start: &[u8]) -> bool {
    start.trim_ascii().contains(&b'\r') && !start.contains(&b'\n')
}

fn with_line_feeds(bytes: &[u8], has_returns: bool) -> Cow<'_, [u8]> {
    match has_returns {
        true => bytes.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect(),
        false => bytes.into(),
    }
}

fn is_rule(line: &[u8]) -> bool {
    line.len() >= 40 && line.iter().all(|&byte| byte == b'=')
}

fn number(text: &[u8]) -> Option<usize> {
    str::from_utf8(text).ok()?.trim().parse().ok()
}

/// Whether a line that starts with `From ` goes on as a mailbox has it: with a date, or with no more than a sender.
fn is_envelope(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    let words = Vec::from_iter(line.split_whitespace().skip(1));
    let is_clock = |word: &&str| word.contains(':') && word.starts_with(|letter: char| letter.is_ascii_digit());
    match words[..] {
        [] | ["-" | "MAILER-DAEMON" | "nobody"] => true,
        [sender] => sender.contains('@') && !sender.ends_with(':'),
        // A sentence that introduces a quoted message ends with a mark.
        _ => words.iter().any(is_clock) && words.len() >= 3 && !line.trim_end().ends_with([':', '.']),
    }
}

impl Packing {
    /// How a file that starts with these bytes holds mail, if it does.
    pub fn of(start: &[u8]) -> Option<Packing> {
        let start = with_line_feeds(start, ends_lines_with_returns(start));
        let start = start.trim_ascii_start();
        let (first, rest) = start.split_at(memchr::memchr(b'\n', start)? + 1);
        match first.trim_ascii() {
            _ if first.starts_with(b"From ") && field(rest).is_some() => Some(Packing::Mbox),
            line if is_rule(line) && usual_fields(rest) >= 2 => Some(Packing::Listserv),
            line if number(line).is_some() && usual_fields(rest) >= 1 => Some(Packing::Emlx),
            _ => (usual_fields(start) >= 2).then_some(Packing::Single),
        }
    }
}

/// A message as its file has it.
#[derive(Default)]
pub(super) struct Packed {
    /// The header and the body.
    pub bytes: Vec<u8>,
    /// What follows `From ` on the line before it: who delivered it, and when.
    pub envelope: String,
    /// Why Apple Mail's notes rule it out.
    pub unwanted: Option<Unwanted>,
}

/// The messages of one file, read as a stream.
pub(super) struct Splitter {
    file: Box<dyn BufRead>,
    packing: Packing,
    /// What has been read, of which the bytes from `start` on are not handed out yet.
    buffer: Vec<u8>,
    start: usize,
    /// The line before the file's first message.
    first_line: Vec<u8>,
    /// What [`ends_lines_with_returns`] says of the file.
    has_returns: bool,
}

impl Splitter {
    pub fn new(bytes: impl Read + 'static, packing: Packing) -> Result<Splitter> {
        let (start, text) = peek(decoded(bytes, None), 4096)?;
        let has_returns = ends_lines_with_returns(&start);
        let file = Box::new(buffered(text));
        Ok(Splitter { file, packing, buffer: Vec::new(), start: 0, first_line: Vec::new(), has_returns })
    }

    /// Reads more; false at the end of the file.
    fn fill(&mut self) -> Result<bool> {
        let more = self.file.fill_buf()?;
        let length = more.len();
        self.buffer.extend_from_slice(&with_line_feeds(more, self.has_returns));
        self.file.consume(length);
        let limit = MAX_MESSAGE_BYTES >> 20;
        ensure!(self.buffer.len() - self.start <= MAX_MESSAGE_BYTES, "it is longer than the limit of {limit} MiB");
        Ok(length > 0)
    }

    /// The line that starts at this place, with its end. It is empty at the end of the file.
    fn line(&mut self, at: usize) -> Result<Range<usize>> {
        let mut searched = at;
        loop {
            if let Some(length) = memchr::memchr(b'\n', &self.buffer[searched..]) {
                return Ok(at..searched + length + 1);
            }
            searched = self.buffer.len();
            if !self.fill()? {
                return Ok(at..searched);
            }
        }
    }

    /// The first line from this place on that is not blank, or the end of the file.
    fn filled_line(&mut self, at: usize) -> Result<Range<usize>> {
        let mut line = self.line(at)?;
        while !line.is_empty() && self.buffer[line.clone()].trim_ascii().is_empty() {
            line = self.line(line.end)?;
        }
        Ok(line)
    }

    /// Whether a message starts after this line. Bodies often have unquoted lines that only begin as such a line does.
    fn is_separator(&mut self, line: Range<usize>) -> Result<bool> {
        let text = &self.buffer[line.clone()];
        let is_patch = |line: &[u8]| line.trim_ascii_end().ends_with(PATCH_DATE);
        let (fits, fields) = match self.packing {
            Packing::Mbox => {
                (text.starts_with(b"From ") && is_envelope(text) && (!is_patch(text) || is_patch(&self.first_line)), 1)
            }
            _ => (text.trim_ascii_end() == self.first_line.trim_ascii_end(), 2),
        };
        let mut end = line.end;
        let mut goes_on = fits;
        while goes_on {
            let next = self.line(end)?;
            end = next.end;
            goes_on = !ends_header(&self.buffer[next]);
        }
        Ok(fits && usual_fields(&self.buffer[line.end..end]) >= fields)
    }

    /// Where the message ends whose header starts at this place.
    fn end_of_message(&mut self, header: usize) -> Result<usize> {
        let mut line = self.line(header)?;
        let (mut is_header, mut length) = (true, None);
        // An attached message may have kept its own `From ` line, which then follows the header of its part.
        let (mut is_announced, mut starts_attached) = (false, false);
        while !line.is_empty() && (starts_attached || !self.is_separator(line.clone())?) {
            let text = &self.buffer[line.clone()];
            starts_attached = text.trim_ascii().is_empty() && std::mem::take(&mut is_announced);
            is_announced |= announces_message(text);
            if is_header && field(text).is_some_and(|name| name.eq_ignore_ascii_case(b"content-length")) {
                length = number(&text["content-length:".len()..]).filter(|&length| length < MAX_MESSAGE_BYTES / 2);
            } else if is_header && text.trim_ascii().is_empty() {
                is_header = false;
                if let Some(end) = length.map(|length| line.end + length)
                    && self.is_boundary(end)?
                {
                    return Ok(end);
                }
            }
            line = self.line(line.end)?;
        }
        Ok(line.start)
    }

    /// Whether the file ends here, or its next message starts. A stated length is often wrong, and is trusted only then.
    fn is_boundary(&mut self, at: usize) -> Result<bool> {
        while self.buffer.len() < at {
            if !self.fill()? {
                return Ok(false);
            }
        }
        let line = self.filled_line(at)?;
        Ok(line.is_empty() || self.buffer[line.start - 1] == b'\n' && self.is_separator(line)?)
    }

    pub fn next(&mut self) -> Result<Option<Packed>> {
        if self.start > self.buffer.len() / 2 {
            self.buffer.drain(..std::mem::take(&mut self.start));
        }
        let first = self.filled_line(self.start)?;
        if first.is_empty() {
            return Ok(None);
        }
        if matches!(self.packing, Packing::Single | Packing::Emlx) {
            while self.fill()? {}
            self.start = self.buffer.len();
            let is_emlx = self.packing == Packing::Emlx;
            let rest = &self.buffer[if is_emlx { first.end } else { first.start }..];
            // The stated length no longer holds once a copy has changed the lines' ends.
            let notes = is_emlx.then(|| memchr::memmem::rfind(rest, b"<?xml")).flatten();
            let (message, notes) = rest.split_at(notes.unwrap_or(rest.len()));
            return Ok(Some(Packed {
                bytes: message.to_vec(),
                unwanted: unwanted::by_emlx(notes),
                ..Packed::default()
            }));
        }
        if self.first_line.is_empty() {
            self.first_line = self.buffer[first.clone()].to_vec();
        }
        self.start = self.end_of_message(first.end)?;
        let envelope = self.buffer[first.clone()].strip_prefix(b"From ").unwrap_or_default();
        let mut packed = Packed { envelope: String::from_utf8_lossy(envelope).trim().to_owned(), ..Packed::default() };
        for line in self.buffer[first.end..self.start].split_inclusive(|&byte| byte == b'\n') {
            let quotes = line.iter().take_while(|&&byte| byte == b'>').count();
            let is_escaped = self.packing == Packing::Mbox && quotes > 0 && line[quotes..].starts_with(b"From ");
            packed.bytes.extend_from_slice(&line[is_escaped.into()..]);
        }
        Ok(Some(packed))
    }
}
