//! A span's summary without a language model: its main topics and partners, the new apart from the lasting.
//!
//! What this file returns is hashed into cache keys: a change here makes users pay for their summaries again.

use std::cmp::Reverse;

use cross_graph::NodeId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    phrases::{headline, keywords, title},
    span::Span,
};
use crate::excerpt::BYTES_PER_TOKEN;

const MAX_HEADLINES: usize = 3;
const MAX_KEYWORDS: usize = 8;
/// In a span of at least this many messages, a word of one message alone is no topic.
const MANY_MESSAGES: usize = 6;
/// The labels of new and of lasting topics, and then of partners.
const LABELS: [[&str; 2]; 2] = [["New topics", "Lasting topics"], ["New partners", "Known partners"]];
const PLAIN_LABELS: [[&str; 2]; 2] = [["Topics"; 2], ["Partners"; 2]];

/// A topic or a partner.
struct Item {
    text: String,
    lasts: bool,
}

/// Takes each item, in order, that still fits.
fn fitting(items: impl Iterator<Item = Item>, room: &mut usize) -> Vec<Item> {
    items.filter(|item| room.checked_sub(item.text.len() + 2).map(|left| *room = left).is_some()).collect()
}

impl Span<'_> {
    /// Whole sentences within about `tokens`. What is new stands apart if the span has a past and `contrasts` is set.
    pub fn extract(&self, tokens: usize, contrasts: bool) -> String {
        let contrasts = contrasts && !self.earlier.is_empty();
        let labels = if contrasts { LABELS } else { PLAIN_LABELS };
        let used_labels = labels.iter().flat_map(|pair| &pair[..1 + usize::from(contrasts)]);
        let room = (tokens * BYTES_PER_TOKEN).saturating_sub(used_labels.map(|label| label.len() + 2).sum());

        // Partners get half of the room, and whatever the topics leave.
        let partners = self.partners();
        let wanted: usize = partners.iter().map(|item| item.text.len() + 2).sum();
        let reserved = wanted.min(room / 2);
        let mut left = room - reserved;
        let topics = self.topics(&mut left);
        left += reserved;
        let partners = fitting(partners.into_iter(), &mut left);

        let mut sentences = Vec::new();
        for (items, labels) in [topics, partners].iter().zip(labels) {
            for (label, lasts) in labels.into_iter().zip([false, true]) {
                let own = items.iter().filter(|item| (item.lasts && contrasts) == lasts);
                let texts = Vec::from_iter(own.map(|item| item.text.as_str()));
                let has_comma = texts.iter().any(|text| !text.starts_with('"') && text.contains(','));
                let list = texts.join(if has_comma { "; " } else { ", " });
                if !list.is_empty() {
                    sentences.push(format!("{label}: {list}{}", if list.ends_with('.') { "" } else { "." }));
                }
            }
        }
        sentences.join(" ")
    }

    /// The most frequent first, and among equals the latest.
    fn partners(&self) -> Vec<Item> {
        let mut counts = FxHashMap::<NodeId, usize>::default();
        let mut partners = Vec::new();
        for link in self.messages.iter().rev().flat_map(|message| &message.copies) {
            let count = counts.entry(link.partner()).or_default();
            partners.extend((*count == 0).then_some(link.partner()));
            *count += 1;
        }
        partners.sort_by_key(|partner| Reverse(counts[partner]));
        let item = |partner| {
            let text = Some(title(self.past.node_text(partner))).filter(|text| !text.is_empty());
            Item { text: text.unwrap_or_else(|| headline(self.past.name(partner))), lasts: self.had_met(partner) }
        };
        let mut named = FxHashSet::default();
        partners.into_iter().map(item).filter(|item| !item.text.is_empty() && named.insert(item.text.clone())).collect()
    }

    /// The headlines that stand best for the span and say different things, then the keywords that they lack.
    fn topics(&self, room: &mut usize) -> Vec<Item> {
        let mut counts = FxHashMap::<String, usize>::default();
        let mut lines = Vec::new();
        for line in self.messages.iter().rev().map(|message| headline(message.text)) {
            if line.len() > 1 && line.contains(char::is_alphanumeric) {
                let count = counts.entry(line.clone()).or_default();
                lines.extend((*count == 0).then_some(line));
                *count += 1;
            }
        }
        let terms = |line: &str| Vec::from_iter(keywords(line).map(|word| word.0));
        let score = |line: &String| (counts[line] as f64).sqrt() * (0.5 + self.weight(terms(line).into_iter()));
        let mut lines = Vec::from_iter(lines.into_iter().map(|line| (score(&line), line)));
        lines.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut said = FxHashSet::default();
        let mut topics = Vec::new();
        // A third of the room is kept for keywords, once there is a headline.
        let kept = *room / 3;
        for (_, line) in lines {
            let terms = terms(&line);
            let repeated = terms.iter().filter(|term| said.contains(*term)).count();
            let needed = line.len() + 4;
            let fits = needed + if topics.is_empty() { 0 } else { kept } <= *room;
            if fits && 2 * repeated <= terms.len() && repeated < 3 && topics.len() < MAX_HEADLINES {
                let lasts = terms.iter().all(|&term| self.lasts(term)) && !terms.is_empty();
                said.extend(terms);
                *room -= needed;
                topics.push(Item { text: format!("\"{line}\""), lasts });
            }
        }

        let least = if self.messages.len() < MANY_MESSAGES { 1 } else { 2 };
        let words = self.keywords().into_iter().filter(|&(term, _)| self.count(term) >= least && !said.contains(&term));
        let words = words.map(|(term, word)| Item { text: word.to_owned(), lasts: self.lasts(term) });
        topics.extend(fitting(words.take(MAX_KEYWORDS), room));
        topics
    }
}
