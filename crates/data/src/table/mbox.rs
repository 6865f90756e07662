//! A mailbox, as a table with a row for each message.

use std::io::{BufRead, Read};

use anyhow::Result;
use mail_parser::{Address, MessageParser, mailbox::mbox::MessageIterator};

use super::{
    row::{LIST_SEPARATOR, Row, Rows},
    text::buffered,
};
use crate::time;

const COLUMNS: [&str; 7] = ["from", "to", "cc", "bcc", "date", "subject", "body"];

struct Mailbox<R> {
    messages: MessageIterator<R>,
    parser: MessageParser,
    number: u64,
    /// The messages that name no recipient, such as drafts.
    unaddressed: usize,
}

/// Whether text that starts like this is a mailbox: a `From ` line, and then a header's field.
pub(super) fn is_mbox(start: &[u8]) -> bool {
    let mut lines = start.split(|&byte| byte == b'\n');
    let is_field = |line: &[u8]| {
        let name = line.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'-').count();
        line.first().is_some_and(u8::is_ascii_alphabetic) && line.get(name) == Some(&b':')
    };
    lines.next().is_some_and(|line| line.starts_with(b"From ")) && lines.next().is_some_and(is_field)
}

pub(super) fn open(bytes: impl Read + 'static) -> Box<dyn Rows> {
    let messages = MessageIterator::new(buffered(bytes));
    Box::new(Mailbox { messages, parser: MessageParser::default(), number: 0, unaddressed: 0 })
}

/// Each person's address, or the name of one who has none.
fn people<'a>(lists: impl Iterator<Item = &'a Address<'a>>) -> Vec<&'a str> {
    let mut people = Vec::new();
    for list in lists {
        let entries: Vec<_> = list.iter().collect();
        for (index, entry) in entries.iter().enumerate() {
            // A surname and a comma may stand before a name without quotes around them.
            let before_name =
                entries.get(index + 1).is_some_and(|next| next.name().is_some() && next.address().is_some());
            people.extend(entry.address().or(entry.name().filter(|name| !before_name || name.contains(' '))));
        }
    }
    people
}

impl<R: BufRead> Rows for Mailbox<R> {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Some(envelope) = self.messages.next().transpose()? else { return Ok(false) };
        self.number += 1;
        row.start(self.number);
        let message = self.parser.parse(envelope.contents()).unwrap_or_default();
        let recipients = [people(message.all_to()), people(message.all_cc()), people(message.all_bcc())];
        if recipients.iter().all(Vec::is_empty) {
            self.unaddressed += 1;
            return Ok(true);
        }
        row.push(people(message.from().or(message.sender()).into_iter()).first().unwrap_or(&envelope.from()));
        recipients.iter().for_each(|people| row.push(&people.join(&LIST_SEPARATOR.to_string())));
        // The line that starts a message says when it arrived, which serves if its own date is missing or broken.
        let sent = message.date().filter(|date| date.is_valid()).map(|date| date.to_timestamp());
        let seconds = sent.or(Some(envelope.internal_date() as i64).filter(|&seconds| seconds > 0));
        let moment = seconds.and_then(|seconds| time::calendar(i128::from(seconds) * 1_000_000_000));
        row.push(&moment.map(|moment| moment.to_string()).unwrap_or_default());
        row.push(message.subject().unwrap_or_default());
        row.push(&message.body_text(0).unwrap_or_default());
        Ok(true)
    }

    fn unit(&self) -> &'static str {
        "message"
    }

    fn names(&self) -> Option<Vec<String>> {
        Some(COLUMNS.map(String::from).to_vec())
    }

    fn note(&self) -> Option<String> {
        (self.unaddressed > 0)
            .then(|| format!("messages without a recipient, which are no events: {}", self.unaddressed))
    }
}
