//! A node's events since its previous summary, set against those before.
//!
//! What this file returns is hashed into cache keys: a change here makes users pay for their summaries again.

use std::cmp::Reverse;

use cross_graph::{Link, NodeId, Past, lexical::Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::phrases::{keywords, split_headline};

/// A longer span is sampled evenly, which bounds the work for one summary.
const MAX_LINKS: usize = 512;
/// The earlier events are sampled more thinly, as only what recurs in them matters.
const MAX_EARLIER_LINKS: usize = 48;

/// One text at one time, to or from one or more partners.
pub(super) struct Message<'a> {
    pub copies: Vec<Link>,
    /// The event's text, or else the name of its type.
    pub text: &'a str,
    /// The distinct keywords of the text, and of what the first partner's text says after its headline.
    pub words: Vec<(Term, &'a str)>,
}

/// The messages that a summary is about.
pub(super) struct Span<'a> {
    pub past: Past<'a>,
    pub node: NodeId,
    /// The node's links before the span.
    pub earlier: &'a [Link],
    /// Oldest first.
    pub messages: Vec<Message<'a>>,
    /// The number of messages that have each term.
    counts: FxHashMap<Term, usize>,
    earlier_terms: FxHashSet<Term>,
}

/// The messages of an even sample of `links` that includes the last.
fn messages<'a>(past: &Past<'a>, links: &[Link], max_links: usize) -> Vec<Message<'a>> {
    let kept = links.len().min(max_links);
    let sample = Vec::from_iter((1..=kept).map(|number| links[number * links.len() / kept - 1]));
    let key =
        |&link: &Link| (past.event(link).time, link.outgoing(), past.event_text(link), past.event_row(link.event()));
    let message = |copies: &[Link]| {
        let type_name = past.schema().type_name(past.event_type(copies[0].event()));
        let text = Some(past.event_text(copies[0])).filter(|text| !text.is_empty()).unwrap_or(type_name);
        let about_partner = split_headline(past.node_text(copies[0].partner())).1;
        let mut words: Vec<(Term, &str)> = Vec::new();
        // A word before a colon is a field's name, such as `Genres`.
        let fields = about_partner.split_inclusive(": ").take(8);
        let values =
            fields.map(|part| part.strip_suffix(": ").map_or(part, |part| part.trim_end_matches(char::is_alphabetic)));
        for word in keywords(text).chain(values.flat_map(keywords)) {
            if words.iter().all(|known| known.0 != word.0) {
                words.push(word);
            }
        }
        Message { copies: copies.to_vec(), text, words }
    };
    sample.chunk_by(|a, b| key(a) == key(b)).map(message).collect()
}

impl<'a> Span<'a> {
    /// The events of `node` in `past`, but for its first `start`.
    pub fn new(past: Past<'a>, node: NodeId, start: usize) -> Span<'a> {
        let (earlier, links) = past.history(node).split_at(start);
        let earlier_words = messages(&past, earlier, MAX_EARLIER_LINKS).into_iter().flat_map(|message| message.words);
        let earlier_terms = earlier_words.map(|(term, _)| term).collect();
        let messages = messages(&past, links, MAX_LINKS);
        let mut counts = FxHashMap::default();
        messages.iter().flat_map(|message| &message.words).for_each(|word| *counts.entry(word.0).or_default() += 1);
        Span { past, node, earlier, messages, counts, earlier_terms }
    }

    /// The number of the span's messages that have this term.
    pub fn count(&self, term: Term) -> usize {
        self.counts.get(&term).copied().unwrap_or(0)
    }

    /// Whether the term came up before the span too.
    pub fn lasts(&self, term: Term) -> bool {
        self.earlier_terms.contains(&term)
    }

    /// Whether the node had met this partner before the span.
    pub fn had_met(&self, partner: NodeId) -> bool {
        let first = self.past.between(self.node, partner).first();
        first.zip(self.earlier.last()).is_some_and(|(first, last)| first.event() <= last.event())
    }

    /// The distinct keywords, those in most messages first. Among equals a longer word is likelier to be rare.
    pub fn keywords(&self) -> Vec<(Term, &'a str)> {
        let mut seen = FxHashSet::default();
        let all = self.messages.iter().rev().flat_map(|message| &message.words);
        let mut words = Vec::from_iter(all.copied().filter(|word| seen.insert(word.0)));
        words.sort_by_cached_key(|&(term, word)| Reverse((self.count(term), word.len().min(8))));
        words
    }

    /// How well these words stand for the span: they recur in it, and count double if they are new to the node.
    pub fn weight(&self, terms: impl Iterator<Item = Term>) -> f64 {
        let weigh = |term| (self.count(term) as f64).sqrt() * if self.lasts(term) { 1.0 } else { 2.0 };
        let (sum, words) = terms.fold((0.0, 0.0), |(sum, words), term| (sum + weigh(term), words + 1.0));
        sum / f64::sqrt(words + 4.0)
    }

    /// Up to `wanted` messages, oldest first: the latest, and from each equal part of the rest the one that adds most.
    pub fn spread(&self, wanted: usize) -> Vec<&Message<'a>> {
        let Some((latest, rest)) = self.messages.split_last() else { return Vec::new() };
        let parts = rest.len().min(wanted.saturating_sub(1));
        let mut shown: FxHashSet<Term> = latest.words.iter().map(|word| word.0).collect();
        let mut partners = vec![latest.copies[0].partner()];
        let mut chosen = Vec::new();
        for part in 0..parts {
            let gain = |message: &Message| {
                let partner = message.copies[0].partner();
                let share = |other: &&Message| other.copies[0].partner() == partner;
                let meetings = if partners.contains(&partner) { 0 } else { rest.iter().filter(share).count() };
                let terms = message.words.iter().map(|word| word.0).filter(|term| !shown.contains(term));
                self.weight(terms) + (meetings as f64).sqrt()
            };
            let messages = &rest[part * rest.len() / parts..(part + 1) * rest.len() / parts];
            let gains = messages.iter().map(|message| (gain(message), message));
            if let Some((_, best)) = gains.max_by(|a, b| a.0.total_cmp(&b.0)) {
                shown.extend(best.words.iter().map(|word| word.0));
                partners.push(best.copies[0].partner());
                chosen.push(best);
            }
        }
        chosen.push(latest);
        chosen
    }
}
