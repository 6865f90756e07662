//! Tells a file's format from its first bytes.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::Path,
};

use anyhow::{Result, bail, ensure};
use cross_common::ensure_argument;

use super::{
    delimited, json,
    mailbox::{self, Packing},
    options::Hints,
    parquet,
    row::Rows,
    sheet,
    text::{self, decoded, peek},
};

const START_BYTES: u64 = 4096;
/// Signatures and spam reports may fill this much of a message's header before the fields that show it to be mail.
const HEADER_BYTES: u64 = 1 << 20;

const UNPACK: &str = "unpack it first";
const EXPORT: &str = "export the table as CSV, JSON Lines or Parquet";

/// The formats that are not read: how each starts, what it is, and what to do.
const UNREAD: [(&[u8], &str, &str); 20] = [
    (b"BZh9", "a bzip2 archive", UNPACK),
    (b"\xfd7zXZ", "an xz archive", UNPACK),
    (b"\x28\xb5\x2f\xfd", "a Zstandard archive", UNPACK),
    (b"\x04\x22\x4d\x18", "an LZ4 archive", UNPACK),
    (b"7z\xbc\xaf", "a 7z archive", UNPACK),
    (b"Rar!\x1a", "a RAR archive", UNPACK),
    (b"SQLite format 3", "an SQLite database", "say which rows are its events, with `query`"),
    (b"ARROW1", "an Arrow or Feather file", EXPORT),
    (b"Obj\x01", "an Avro file", EXPORT),
    (b"ORC\x0a", "an ORC file", EXPORT),
    (b"\x89HDF", "an HDF5 file", EXPORT),
    (b"\x93NUMPY", "a NumPy array", EXPORT),
    (b"\x80\x04\x95", "a Python pickle", EXPORT),
    (b"\x80\x05\x95", "a Python pickle", EXPORT),
    (b"%PDF", "a PDF document", EXPORT),
    (b"%%MatrixMarket", "a Matrix Market file", EXPORT),
    (b"*Vertices", "a Pajek network", EXPORT),
    (b"graph [", "a GML graph", EXPORT),
    (b"{'", "a list of Python dictionaries", "write them with json.dumps"),
    (b"!BDN", "an Outlook data file", "export the mail as mbox"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Workbook,
    Parquet,
    Mail(Packing),
    Json,
    Delimited,
}

fn refuse_duckdb(start: &[u8]) -> Result<()> {
    ensure!(
        start.get(8..12) != Some(b"DUCK") || !start[12..].contains(&0),
        "it is a DuckDB database, which is not read: write the events with COPY (SELECT …) TO 'events.parquet', or pass \
         them from Python as an Arrow table"
    );
    Ok(())
}

/// Names the way for a DuckDB file, which is easily taken for SQLite's.
pub(crate) fn ensure_not_duckdb(path: &Path) -> Result<()> {
    refuse_duckdb(&peek(File::open(path)?, START_BYTES)?.0)
}

/// `start` is the file's first bytes, and `text` the same bytes decoded.
fn format_of(start: &[u8], text: &[u8]) -> Result<Format> {
    refuse_duckdb(start)?;
    let has = |part: &[u8]| memchr::memmem::find(text, part).is_some();
    let is_markup = text.trim_ascii_start().starts_with(b"<") && (has(b"<?xml") || has(b"</") || has(b" />"));
    let unread = UNREAD.iter().find(|(magic, ..)| start.starts_with(magic)).map(|&(_, what, remedy)| (what, remedy));
    let tar = (start.get(257..262) == Some(b"ustar") && start[..257].contains(&0)).then_some(("a tar archive", UNPACK));
    if let Some((what, remedy)) = unread.or(tar).or(is_markup.then_some(("XML or HTML", EXPORT))) {
        bail!("it is {what}, which is not read: {remedy}");
    }
    let is_remark = |line: &&[u8]| [&b"```"[..], b"// ", b"# "].iter().any(|mark| line.starts_with(mark));
    let remarks: usize = text.split_inclusive(|&byte| byte == b'\n').take_while(is_remark).map(<[u8]>::len).sum();
    if remarks > 0 && json::is_json(&text[remarks..]) {
        bail!("it is JSON below a comment or a Markdown fence, which is not read: leave only the JSON");
    }
    Ok(match start {
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Format::Workbook,
        [b'P', b'A', b'R', b'1', ..] => Format::Parquet,
        _ if json::is_json(text) => Format::Json,
        _ => Format::Delimited,
    })
}

/// Refuses the options that can have no effect on this format.
fn check_options(format: Format, hints: &Hints) -> Result<()> {
    let options = hints.options;
    let has_header = matches!(format, Format::Delimited | Format::Workbook);
    let uses = [
        ("`sheet`", options.sheet.is_some(), format == Format::Workbook, "a workbook"),
        ("`separator`", options.separator.is_some(), format == Format::Delimited, "CSV and the like"),
        ("`quotes` or `no_quotes`", options.quotes.is_some(), format == Format::Delimited, "CSV and the like"),
        (
            "`encoding`",
            options.encoding.is_some(),
            matches!(format, Format::Delimited | Format::Json | Format::Mail(_)),
            "CSV, JSON and the like",
        ),
        ("`no_header`", options.header == Some(false), has_header, "CSV, a workbook and the like"),
    ];
    for (option, is_given, applies, formats) in uses {
        ensure_argument!(!is_given || applies || hints.is_shared, "{option} applies only to {formats}");
    }
    Ok(())
}

/// Refuses the options that can have no effect on mail.
pub(super) fn check_mail_options(hints: &Hints) -> Result<()> {
    check_options(Format::Mail(Packing::Single), hints)
}

/// A file's first bytes and all of them, unzipped if it is gzipped, and whether it is.
fn unzipped(path: &Path) -> io::Result<(Vec<u8>, Box<dyn Read>, bool)> {
    let (start, bytes) = peek(File::open(path)?, START_BYTES)?;
    let is_gzipped = start.starts_with(b"\x1f\x8b");
    let (start, bytes) =
        if is_gzipped { peek(flate2::read::MultiGzDecoder::new(bytes), START_BYTES)? } else { (start, bytes) };
    Ok((start, bytes, is_gzipped))
}

/// How these bytes hold mail, if they do, and a reader that still starts with them.
fn packing(mut bytes: Box<dyn Read>) -> io::Result<(Option<Packing>, Box<dyn Read>)> {
    for count in [START_BYTES, HEADER_BYTES] {
        let start;
        (start, bytes) = peek(bytes, count)?;
        if let Some(packing) = Packing::of(&peek(decoded(start.as_slice(), None), count)?.0) {
            return Ok((Some(packing), bytes));
        }
    }
    Ok((None, bytes))
}

/// How a file holds mail, if it does, and its bytes.
pub(super) fn open_mail(path: &Path) -> io::Result<(Option<Packing>, Box<dyn Read>)> {
    packing(unzipped(path)?.1)
}

/// Opens a file, which may be gzipped or a pipe.
pub(super) fn open(path: &Path, hints: &Hints) -> Result<Box<dyn Rows>> {
    let encoding = text::encoding(hints.options)?;
    let (start, bytes, is_gzipped) = unzipped(path)?;
    let seekable = |mut bytes: Box<dyn Read>| -> io::Result<File> {
        if !is_gzipped && path.is_file() {
            return File::open(path);
        }
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut bytes, &mut copy)?;
        copy.rewind()?;
        Ok(copy)
    };
    let (text, _) = peek(decoded(start.as_slice(), encoding), START_BYTES)?;
    let (packing, bytes) = packing(bytes)?;
    let format = packing.map_or_else(|| format_of(&start, &text), |packing| Ok(Format::Mail(packing)))?;
    check_options(format, hints)?;
    match format {
        Format::Workbook => sheet::open(seekable(bytes)?, hints),
        Format::Parquet => parquet::open(seekable(bytes)?),
        Format::Mail(packing) => mailbox::open_stream(bytes, packing, hints),
        Format::Json => json::open(seekable(bytes)?, encoding),
        Format::Delimited => delimited::open(decoded(bytes, encoding), hints),
    }
}
