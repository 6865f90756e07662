//! What one message says about who wrote what to whom, and when.

use std::borrow::Cow;

use cross_graph::Time;
use encoding_rs::{Encoding, WINDOWS_1252};
use mail_parser::{HeaderName, Message as Parsed, MessageParser};

use super::{
    body,
    split::Packed,
    unwanted::{self, Unwanted},
};
use crate::{
    mail::{self, Person},
    time,
};

/// A sender's clock is taken to be wrong if a message is dated this many seconds after it arrived.
const MOST_AHEAD: f64 = 30.0 * 86_400.0;

/// A clock that was never set shows the first year of Unix time.
const YEAR_1971: i64 = 365 * 86_400;

pub(super) type Hash = [u8; 16];

pub(super) struct Message {
    pub from: Option<Person>,
    /// The people in `To`, `Cc` and `Bcc`.
    pub recipients: [Vec<Person>; 3],
    /// The time in ISO 8601, or else the `Date` field as it stands.
    pub date: String,
    pub subject: String,
    pub body: String,
    pub id: Option<String>,
    /// The ids of the message that it answers and of those before that in its thread, nearest first. There are none
    /// unless it lacks a field of recipients, as in a list's archive.
    pub answers: Vec<String>,
    /// What its copies in other folders share, although a list may have added to their subject and body.
    pub identity: Option<Hash>,
    /// What its copies share if they have no id, or if an export gave each its own.
    pub contents: Hash,
    pub unwanted: Option<Unwanted>,
}

fn hash(parts: &[&str]) -> Hash {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part.as_bytes()).update(b"\0");
    }
    let mut hash = Hash::default();
    hasher.finalize_xof().fill(&mut hash);
    hash
}

/// The message with the text that names no character set in UTF-8. Mail programs take such text for windows-1252.
fn recoded<'a>(bytes: &'a [u8], encoding: Option<&'static Encoding>) -> Cow<'a, [u8]> {
    if str::from_utf8(bytes).is_ok() {
        return bytes.into();
    }
    let lines = bytes.split_inclusive(|&byte| byte == b'\n');
    let header: usize = lines.take_while(|line| !line.trim_ascii().is_empty()).map(<[u8]>::len).sum();
    let named = bytes.windows(8).position(|word| word.eq_ignore_ascii_case(b"charset=")).and_then(|at| {
        let label = bytes[at + 8..].split(|byte| b"\"; \r\n".contains(byte)).find(|label| !label.is_empty())?;
        Encoding::for_label(label)
    });
    let (unnamed, rest) = bytes.split_at(if named.is_some() { header } else { bytes.len() });
    if str::from_utf8(unnamed).is_ok() {
        return bytes.into();
    }
    let (text, _) = named.or(encoding).unwrap_or(WINDOWS_1252).decode_without_bom_handling(unnamed);
    [text.as_bytes(), rest].concat().into()
}

/// The values of the fields of one name, as they are written.
fn fields<'a>(message: &'a Parsed, name: HeaderName<'static>) -> impl Iterator<Item = Cow<'a, str>> {
    let named = message.headers().iter().filter(move |header| header.name == name);
    named
        .filter_map(|header| message.raw_message.get(header.offset_start as usize..header.offset_end as usize))
        .map(String::from_utf8_lossy)
}

/// The date of a `From ` line, which follows a sender that may have spaces of its own.
fn envelope_date(envelope: &str) -> Option<Time> {
    let words = Vec::from_iter(envelope.split_whitespace().take(20));
    let month = words.iter().position(|word| word.contains(':'))?.checked_sub(2)?;
    (month.saturating_sub(1)..=month).rev().find_map(|first| time::parse_in_mail(&words[first..].join(" ")))
}

/// When it was sent. When it arrived serves if its own date is missing or broken.
fn date(message: &Parsed, envelope: &str) -> Option<Time> {
    let is_set = |time: &Time| *time >= Time::from(YEAR_1971);
    let received = fields(message, HeaderName::Received)
        .find_map(|field| time::parse_in_mail(field.rsplit_once(';')?.1).filter(is_set));
    let sent = fields(message, HeaderName::Date).find_map(|field| time::parse_in_mail(&field));
    let is_plausible = |sent: &Time| is_set(sent) && received.is_none_or(|arrival| *sent < arrival.shifted(MOST_AHEAD));
    sent.filter(is_plausible).or(received).or_else(|| envelope_date(envelope).filter(is_set)).or(sent)
}

impl Message {
    /// `None` if it has no header. `encoding` is that of text that is not UTF-8 and names no other.
    pub fn read(packed: &Packed, encoding: Option<&'static Encoding>) -> Option<Message> {
        let bytes = recoded(&packed.bytes, encoding);
        let message = MessageParser::default().parse(&bytes)?;
        let people = |name| Vec::from_iter(fields(&message, name).flat_map(|field| mail::in_header(&field)));
        let delivered_by = packed.envelope.split(' ').next().filter(|sender| mail::is_bare_address(sender));
        let authors = [HeaderName::From, HeaderName::Sender, HeaderName::ReturnPath].into_iter().map(people);
        // A name with a comma in it may have come apart, and the address is then in its last part.
        let author = |mut people: Vec<Person>| {
            let index = people.iter().position(|person| person.id.contains('@')).unwrap_or(0);
            (!people.is_empty()).then(|| people.swap_remove(index))
        };
        let from = authors.into_iter().find_map(author);
        let from = from.or(delivered_by.map(|sender| Person { id: sender.to_owned(), name: None }));
        let written_date = fields(&message, HeaderName::Date).next().unwrap_or_default();
        let moment = date(&message, &packed.envelope).and_then(|time| time::calendar(time.billionths()));
        let date = moment.map_or_else(|| written_date.trim().to_owned(), |moment| moment.to_string());
        let subject = message.subject().unwrap_or_default().to_owned();
        let body = body::text(&message, encoding.unwrap_or(WINDOWS_1252));
        let id = message.message_id().map(str::to_owned);
        // The id in `In-Reply-To` may be followed by the author's address, in the same brackets.
        let in_reply_to = message.in_reply_to().as_text_list().and_then(|ids| ids.first());
        let ancestors =
            in_reply_to.into_iter().chain(message.references().as_text_list().unwrap_or_default().iter().rev());

        let author = from.as_ref().map(|person| person.id.to_lowercase()).unwrap_or_default();
        let sent = time::parse_in_mail(&written_date).map(|time| time.to_string()).unwrap_or_default();
        let identity = id.as_ref().map(|id| hash(&[&author, &sent, id]));
        let contents = hash(&[&author, &date, &subject, body.trim()]);
        let lists = [HeaderName::To, HeaderName::Cc, HeaderName::Bcc];
        let is_unaddressed = lists.iter().all(|name| fields(&message, name.clone()).all(|list| list.trim().is_empty()));
        Some(Message {
            from,
            recipients: lists.map(people),
            answers: ancestors.filter(|_| is_unaddressed).map(|id| id.to_string()).collect(),
            unwanted: packed.unwanted.or_else(|| unwanted::by_header(&message)),
            date,
            subject,
            body,
            id,
            identity,
            contents,
        })
    }
}
