//! From bytes to numbered lines of UTF-8.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use anyhow::{Result, ensure};
use cross_common::{invalid_argument, quote};
use encoding_rs::{Encoding, UTF_8};

use super::{options::FileOptions, row::MAX_ROW_BYTES};

pub(super) const NOT_UTF8: &str =
    "the text is not UTF-8: name its encoding, as in `encoding=windows-1252`, or save the file as UTF-8";

/// The encoding that the options name, unless that is UTF-8.
pub(super) fn encoding(options: &FileOptions) -> Result<Option<&'static Encoding>> {
    let Some(label) = &options.encoding else { return Ok(None) };
    // Python writes `latin-1` and `utf_8` for the standard's `latin1` and `utf-8`.
    let spellings = [label.clone(), label.replace('_', "-"), label.replace(['-', '_'], "")];
    match spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes())) {
        Some(encoding) => Ok(Some(encoding).filter(|&encoding| encoding != UTF_8)),
        None => Err(invalid_argument!(
            "there is no encoding {}: give one such as windows-1252, utf-16le, shift_jis or gbk",
            quote(label)
        )),
    }
}

/// The bytes as UTF-8. A byte-order mark wins over `encoding`. Bad UTF-8 passes, so that its line can be named.
pub(super) fn decoded<'a>(bytes: impl Read + 'a, encoding: Option<&'static Encoding>) -> impl Read + 'a {
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true).build(bytes)
}

pub(super) fn buffered<R: Read>(bytes: R) -> BufReader<R> {
    BufReader::with_capacity(1 << 16, bytes)
}

/// The first `count` bytes, and a reader that still starts with them.
pub(super) fn peek<'a>(mut bytes: impl Read + 'a, count: u64) -> io::Result<(Vec<u8>, Box<dyn Read + 'a>)> {
    let mut start = Vec::new();
    bytes.by_ref().take(count).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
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
    #[inline]
    pub fn append_to(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        let before = bytes.len();
        self.number += 1;
        loop {
            let buffer = self.text.fill_buf()?;
            let end = memchr::memchr(self.line_end, buffer);
            let taken = end.map_or(buffer.len(), |end| end + 1);
            bytes.extend_from_slice(&buffer[..taken]);
            self.text.consume(taken);
            let limit = MAX_ROW_BYTES >> 20;
            ensure!(
                bytes.len() <= MAX_ROW_BYTES,
                "line {}: the row is longer than the limit of {limit} MiB",
                self.number
            );
            if end.is_some() || taken == 0 {
                break;
            }
        }
        let has_line = bytes.len() > before;
        while bytes.len() > before && matches!(bytes.last(), Some(b'\r' | b'\n')) {
            bytes.pop();
        }
        Ok(has_line)
    }
}
