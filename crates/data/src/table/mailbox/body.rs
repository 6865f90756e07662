//! The text that a mail program shows for a message.

use std::borrow::Cow;

use encoding_rs::Encoding;
use mail_parser::{
    Encoding as Transfer, Message, MessagePart, MimeHeaders, PartType,
    decoders::{base64::base64_decode, html::html_to_text, quoted_printable::quoted_printable_decode},
};

/// Parts that are nested deeper than this are not read.
const MAX_DEPTH: usize = 32;

/// The tags of HTML that begin or end a line.
const BLOCKS: &str = "address article aside blockquote br caption center dd div dl dt figcaption figure footer form h1 h2 \
                      h3 h4 h5 h6 header hr li main nav ol p pre section table tr ul";

/// All the parts that are text and no attachment. `unnamed` is the encoding of those that are not UTF-8 and name none.
pub(super) fn text(message: &Message, unnamed: &'static Encoding) -> String {
    text_of(message, 0, unnamed, 0).replace("\r\n", "\n")
}

fn text_of(message: &Message, id: u32, unnamed: &'static Encoding, depth: usize) -> String {
    let Some(part) = message.part(id) else { return String::new() };
    let is_shown = [&message.text_body, &message.html_body].iter().any(|ids| ids.binary_search(&id).is_ok());
    match &part.body {
        PartType::Text(text) if is_shown => recoded(message, part, text, unnamed).into_owned(),
        PartType::Html(html) if is_shown => without_tags(&recoded(message, part, html, unnamed)),
        PartType::Multipart(inner) if depth < MAX_DEPTH => {
            let mut inner = Vec::from_iter(inner.iter().copied().filter(|&other| other > id));
            // Of alternatives only one counts, and plain text is preferred.
            let are_alternatives = part.is_content_type("multipart", "alternative");
            inner.sort_by_key(|&other| are_alternatives && message.part(other).is_some_and(MessagePart::is_text_html));
            let texts = inner.into_iter().map(|other| text_of(message, other, unnamed, depth + 1));
            let texts = texts.map(|text| text.trim_end().to_owned()).filter(|text| !text.is_empty());
            Vec::from_iter(texts.take(if are_alternatives { 1 } else { usize::MAX })).join("\n")
        }
        _ => String::new(),
    }
}

/// A part's text, decoded again if it names no character set and has lost letters by being taken for UTF-8.
fn recoded<'a>(message: &Message, part: &MessagePart, text: &'a str, unnamed: &'static Encoding) -> Cow<'a, str> {
    let decode_again = || {
        let is_named = part.content_type().is_some_and(|kind| kind.has_attribute("charset"));
        (!is_named && text.contains(char::REPLACEMENT_CHARACTER)).then_some(())?;
        let raw = message.raw_message.get(part.offset_body as usize..part.offset_end as usize)?;
        let bytes = match part.encoding {
            Transfer::QuotedPrintable => quoted_printable_decode(raw)?,
            Transfer::Base64 => base64_decode(raw)?,
            Transfer::None => raw.to_vec(),
        };
        str::from_utf8(&bytes).is_err().then(|| unnamed.decode_without_bom_handling(&bytes).0.into_owned())
    };
    decode_again().map_or(text.into(), Cow::Owned)
}

/// The parser's own conversion ends a line only at `<br>` and `</p>`, and knows no tag that has attributes.
fn without_tags(html: &str) -> String {
    let mut pieces = html.split('<');
    let mut simple = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (tag, after) = piece.split_once('>').unwrap_or_default();
        let tag = tag.split_whitespace().next().unwrap_or_default().to_ascii_lowercase();
        match tag.trim_matches('/') {
            name if BLOCKS.split(' ').any(|block| block == name) => simple.extend(["<br>", after]),
            "td" | "th" => simple.extend([" ", after]),
            "head" | "style" | "script" => simple.extend(["<", &tag, ">", after]),
            _ => simple.extend(["<", piece]),
        }
    }
    Vec::from_iter(html_to_text(&simple).lines().map(str::trim).filter(|line| !line.is_empty())).join("\n")
}
