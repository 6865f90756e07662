//! Mail, as a table with a row for each message.

mod body;
mod files;
mod message;
mod split;
mod unwanted;

use std::{io::Read, path::PathBuf};

use anyhow::{Context, Result};
use encoding_rs::Encoding;
use rustc_hash::FxHashMap;

pub(crate) use self::files::Mailboxes;
pub(super) use self::split::Packing;
use self::{
    files::MailFile,
    message::{Hash, Message},
    split::Splitter,
    unwanted::Unwanted,
};
use super::{
    formats,
    options::Hints,
    row::{LIST_SEPARATOR, Row, Rows},
    text,
};
use crate::mail::Person;

const COLUMNS: &str = "from to cc bcc date subject body from_name to_name cc_name bcc_name";

/// The messages that gave no row.
#[derive(Default)]
struct LeftOut {
    /// By [`Unwanted`].
    unwanted: [usize; 3],
    copies: usize,
    /// Replies in a list's archive whose thread has no earlier message there.
    orphans: usize,
    unaddressed: usize,
}

#[derive(Default)]
struct Mail {
    files: Vec<MailFile>,
    strangers: Vec<PathBuf>,
    /// For each file that has been opened, the number of messages before it.
    starts: Vec<u64>,
    open: Option<Splitter>,
    count: u64,
    encoding: Option<&'static Encoding>,
    keep_repeats: bool,
    /// By a message's id, its author's.
    authors: FxHashMap<String, String>,
    /// The numbered replies whose recipients are known only when all files have been read.
    waiting: Vec<(u64, Message)>,
    /// Who has been given which message, and from which file. A sender's copy may name more people than another does.
    delivered: FxHashMap<(Hash, String), usize>,
    left_out: LeftOut,
}

impl Mail {
    fn new(hints: &Hints) -> Result<Mail> {
        Ok(Mail { encoding: text::encoding(hints.options)?, keep_repeats: hints.keep_repeats, ..Mail::default() })
    }
}

pub(super) fn open(mailboxes: &Mailboxes, hints: &Hints) -> Result<Box<dyn Rows>> {
    formats::check_mail_options(hints)?;
    let Mailboxes { files, strangers, .. } = mailboxes.clone();
    Ok(Box::new(Mail { files, strangers, ..Mail::new(hints)? }))
}

/// Opens mail that was not known to be mail until it was read, as that in a pipe.
pub(super) fn open_stream(bytes: impl Read + 'static, packing: Packing, hints: &Hints) -> Result<Box<dyn Rows>> {
    Ok(Box::new(Mail { open: Some(Splitter::new(bytes, packing)?), ..Mail::new(hints)? }))
}

impl Mail {
    /// The next message with its number, or `None` in its place if it has no header. The waiting replies come last.
    fn next(&mut self) -> Result<Option<(u64, Option<Message>)>> {
        loop {
            let packed = self.open.as_mut().map(Splitter::next).transpose();
            let number = self.count + 1;
            let place = || self.place(number).unwrap_or_else(|| format!("message {number}"));
            let Some(packed) = packed.with_context(place)?.flatten() else {
                self.open = None;
                let Some(MailFile { path, .. }) = self.files.get(self.starts.len()) else {
                    return Ok(self.waiting.pop().map(|(number, message)| (number, Some(message))));
                };
                let (packing, bytes) =
                    formats::open_mail(path).with_context(|| format!("cannot read {}", path.display()))?;
                self.open = Some(Splitter::new(bytes, packing.unwrap_or(Packing::Single))?);
                self.starts.push(self.count);
                continue;
            };
            self.count = number;
            let of_file = self.file_of(number).and_then(|index| self.files[index].unwanted);
            let message = Message::read(&packed, self.encoding);
            if let Some(Message { id: Some(id), from: Some(author), .. }) = &message {
                self.authors.entry(id.clone()).or_insert_with(|| author.id.clone());
            }
            let is_early = |parent: &String| !self.authors.contains_key(parent);
            match (of_file.or(message.as_ref().and_then(|message| message.unwanted)), message) {
                (Some(unwanted), _) => self.left_out.unwanted[unwanted as usize] += 1,
                (_, Some(reply)) if reply.answers.first().is_some_and(is_early) => self.waiting.push((number, reply)),
                (_, message) => return Ok(Some((number, message))),
            }
        }
    }

    /// The index of the file that has the message of this number.
    fn file_of(&self, number: u64) -> Option<usize> {
        self.starts.partition_point(|&before| before < number).checked_sub(1)
    }

    /// Settles who gets a message that has not got it yet; false if no one does.
    fn address(&mut self, number: u64, message: &mut Message) -> bool {
        let answered = message.answers.iter().find_map(|ancestor| self.authors.get(ancestor));
        message.recipients[0].extend(answered.map(|author| Person { id: author.clone(), name: None }));
        if message.recipients.iter().all(Vec::is_empty) {
            *if message.answers.is_empty() { &mut self.left_out.unaddressed } else { &mut self.left_out.orphans } += 1;
            return false;
        }
        let file = self.file_of(number).unwrap_or(0);
        for people in message.recipients.iter_mut().filter(|_| !self.keep_repeats) {
            people.retain(|person| {
                let id = person.id.to_lowercase();
                let is_known =
                    message.identity.is_some_and(|own| self.delivered.insert((own, id.clone()), file).is_some());
                // Equal messages in one file all count, as equal rows do, and so do those of one folder with different ids.
                let first = *self.delivered.entry((message.contents, id)).or_insert(file);
                let is_apart = || message.identity.is_some() && self.files[first].folder == self.files[file].folder;
                !is_known && (first == file || is_apart())
            });
        }
        let is_copy = message.recipients.iter().all(Vec::is_empty);
        self.left_out.copies += usize::from(is_copy);
        !is_copy
    }
}

/// A cell that is a list even if it has one item, so that no comma in an item can split it.
fn list<'a>(items: impl Iterator<Item = &'a str>) -> String {
    items.map(|item| format!("{}{LIST_SEPARATOR}", item.replace(LIST_SEPARATOR, " "))).collect()
}

fn name_of(person: &Person) -> &str {
    person.name.as_deref().unwrap_or_default()
}

impl Rows for Mail {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Some((number, message)) = self.next()? else { return Ok(false) };
        row.start(number);
        let Some(mut message) = message.filter(|message| message.from.is_some() || !message.date.is_empty()) else {
            row.fault = Some("it is no mail, since it has neither a sender nor a date".to_owned());
            return Ok(true);
        };
        if self.address(number, &mut message) {
            let Message { from, recipients, date, subject, body, .. } = &message;
            row.push(from.as_ref().map_or("", |author| &author.id));
            recipients.iter().for_each(|people| row.push(&list(people.iter().map(|person| person.id.as_str()))));
            [date, subject, body].into_iter().for_each(|cell| row.push(cell));
            row.push(from.as_ref().map_or("", name_of));
            recipients.iter().for_each(|people| row.push(&list(people.iter().map(name_of))));
        }
        Ok(true)
    }

    fn unit(&self) -> &'static str {
        "message"
    }

    fn place(&self, number: u64) -> Option<String> {
        let index = self.file_of(number)?;
        Some(format!("{}, message {}", self.files[index].path.display(), number - self.starts[index]))
    }

    fn names(&self) -> Option<Vec<String>> {
        Some(COLUMNS.split(' ').map(String::from).collect())
    }

    fn note(&self) -> Option<String> {
        let LeftOut { unwanted, copies, orphans, unaddressed } = self.left_out;
        let kinds = Unwanted::ALL.into_iter().filter(|&(kind, _)| unwanted[kind as usize] > 0);
        let kinds = Vec::from_iter(kinds.map(|(kind, name)| format!("{name}: {}", unwanted[kind as usize]))).join(", ");
        let stranger = self.strangers.first().map(|file| file.display().to_string()).unwrap_or_default();
        let counts = [
            (unwanted.iter().sum(), "spam, drafts and deleted messages left out", format!(" ({kinds})")),
            (copies, "further copies of messages, which count once", " (`keep_repeats` adds each)".to_owned()),
            (unaddressed, "messages without a recipient, which are no events", String::new()),
            (
                orphans,
                "replies left out, since the message that they answer is missing",
                " (if it is in an earlier file, give that too)".to_owned(),
            ),
            (
                self.strangers.len(),
                "files that hold no mail, and are left out",
                format!(" (such as {stranger}; to read a table, name it)"),
            ),
        ];
        let counts = counts.into_iter().filter(|(count, ..)| *count > 0);
        counts.map(|(count, what, more)| format!("{what}: {count}{more}")).reduce(|all, one| format!("{all}; {one}"))
    }
}
