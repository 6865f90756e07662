//! A node's events as short lines of text.
//!
//! What this file returns is hashed into cache keys: a change here makes users pay for their summaries again.

use std::collections::BTreeMap;

use cross_graph::{Clock, Column, Link, NodeId, Past, Time, Value};
use serde::{Deserialize, Serialize};

use super::span::Span;
use crate::excerpt::{BYTES_PER_TOKEN, excerpt};

/// What an event's age, verb and punctuation take in a prompt.
const TOKENS_AROUND_EVENT: usize = 8;
const PARTNERS_NAMED: usize = 2;
/// Bounds the work for a message sent to a very long list.
const MAX_LINKS_PER_EVENT: usize = 256;

/// How much history a summary is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    /// The most events that are shown.
    pub events: usize,
    /// The most tokens for all events together. The latest event is shown whatever its length.
    pub tokens: usize,
    /// The most tokens for each node's or event's text.
    pub text_tokens: usize,
}

/// An event as a prompt shows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ShownEvent {
    pub age: String,
    pub outgoing: bool,
    pub partner: String,
    pub text: String,
    /// Runs of release 0.2.0 hold examples without these three.
    #[serde(default, rename = "type")]
    pub event_type: String,
    #[serde(default)]
    pub features: BTreeMap<String, String>,
    #[serde(default)]
    pub details: String,
}

impl ShownEvent {
    fn tokens(&self) -> usize {
        TOKENS_AROUND_EVENT + (self.partner.len() + self.text.len() + self.details.len()).div_ceil(BYTES_PER_TOKEN)
    }
}

impl Window {
    /// As many events as fit, oldest first, spread over those that `node` has had since its first `start`. If they are
    /// few, the latest before them are added.
    pub(super) fn spread(&self, past: &Past, node: NodeId, start: usize) -> Vec<ShownEvent> {
        let span = Span::new(*past, node, start);
        let mut recent = self.recent(past, node);
        if span.messages.len() <= recent.len() {
            recent.reverse();
            return recent;
        }
        let mut wanted = self.events.min(span.messages.len());
        loop {
            let messages = span.spread(wanted).into_iter();
            let events = Vec::from_iter(messages.map(|message| self.shown(past, &message.copies)));
            let tokens: usize = events.iter().map(ShownEvent::tokens).sum();
            if tokens <= self.tokens || wanted == 1 {
                return events;
            }
            wanted = (wanted * self.tokens).div_ceil(tokens).clamp(1, wanted - 1);
        }
    }

    fn shown(&self, past: &Past, copies: &[Link]) -> ShownEvent {
        let (event, text) = (copies[0].event(), excerpt(past.event_text(copies[0]), self.text_tokens));
        let event_type = excerpt(past.schema().type_name(past.event_type(event)), self.text_tokens);
        let lead = if event_type == text { "" } else { &event_type };
        let (features, details) =
            self.features(lead, past.schema().event_columns(), |column| past.event_value(event, column));
        ShownEvent {
            age: age(past.clock(), past.now().since(past.event(copies[0]).time)),
            outgoing: copies[0].outgoing(),
            partner: self.partners(past, copies),
            text,
            event_type,
            features,
            details,
        }
    }

    /// The value in each column as text, which is empty if it is missing, and one line with `lead` and those that are not.
    pub(super) fn features<'a>(
        &self,
        lead: &str,
        columns: &[Column],
        value: impl Fn(usize) -> Value<'a>,
    ) -> (BTreeMap<String, String>, String) {
        let shown =
            |(at, column): (usize, &Column)| (column.name.clone(), excerpt(&value(at).to_string(), self.text_tokens));
        let all = Vec::from_iter(columns.iter().enumerate().map(shown));
        let known = all.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name}: {value}"));
        let parts = Vec::from_iter((!lead.is_empty()).then(|| lead.to_owned()).into_iter().chain(known));
        (all.into_iter().collect(), excerpt(&parts.join(", "), self.text_tokens))
    }

    /// The latest events of `node`, most recent first. One message to many partners counts as one event.
    pub(super) fn recent(&self, past: &Past, node: NodeId) -> Vec<ShownEvent> {
        let mut events = Vec::new();
        let mut tokens = 0;
        for copies in self.latest_messages(past, node) {
            let event = self.shown(past, copies);
            tokens += event.tokens();
            if tokens > self.tokens && !events.is_empty() {
                break;
            }
            events.push(event);
        }
        events
    }

    /// The number of the node's events that come before any that [`Window::recent`] may show.
    pub(super) fn start(&self, past: &Past, node: NodeId) -> usize {
        past.history(node).len() - self.latest_messages(past, node).map(<[Link]>::len).sum::<usize>()
    }

    fn latest_messages<'a>(&self, past: &'a Past, node: NodeId) -> impl Iterator<Item = &'a [Link]> + use<'a> {
        let message = move |&link: &Link| {
            (past.event(link).time, link.outgoing(), past.event(link).text, past.event_row(link.event()))
        };
        let links = past.recent(node, self.events.saturating_mul(MAX_LINKS_PER_EVENT));
        links.chunk_by(move |a, b| message(a) == message(b)).rev().take(self.events)
    }

    /// A node's own text, or its name if it has none.
    pub(super) fn describe(&self, past: &Past, node: NodeId) -> String {
        let text = past.node_text(node);
        excerpt(if text.trim().is_empty() { past.name(node) } else { text }, self.text_tokens)
    }

    fn partners(&self, past: &Past, copies: &[Link]) -> String {
        let named = copies.iter().take(PARTNERS_NAMED).map(|link| self.describe(past, link.partner()));
        let mut named: Vec<String> = named.collect();
        named.dedup();
        match copies.len().saturating_sub(PARTNERS_NAMED) {
            0 => named.join(" and "),
            more => format!("{} and {more} more", named.join(", ")),
        }
    }
}

/// A time as people write it: a date if the clock has a known start, and else `day 12` or `step 12`.
pub(super) fn moment(clock: &Clock, time: Time) -> String {
    match (clock, jiff::Timestamp::from_nanosecond(time.billionths())) {
        (Clock::Unix, Ok(timestamp)) => timestamp.strftime("%Y-%m-%d %H:%M").to_string(),
        (Clock::Days, _) => format!("day {time}"),
        _ => format!("step {time}"),
    }
}

fn age(clock: &Clock, span: f64) -> String {
    let units: &[(f64, &str)] = match clock {
        Clock::Steps => &[(1.0, "step")],
        Clock::Days => &[(1.0, "day")],
        Clock::Unix => &[(86_400.0, "day"), (3600.0, "hour"), (60.0, "minute")],
    };
    match units.iter().find(|(length, _)| span >= *length) {
        None => "just now".into(),
        Some((length, unit)) => match (span / length) as u64 {
            1 => format!("1 {unit} ago"),
            count => format!("{count} {unit}s ago"),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_follow_the_clock() {
        assert_eq!(moment(&Clock::Unix, Time::from(1_000_000_000)), "2001-09-09 01:46");
        assert_eq!(moment(&Clock::Unix, Time::from(i64::MAX)), format!("step {}", i64::MAX));
        assert_eq!(
            [59.0, 3600.0, 260_000.0].map(|span| age(&Clock::Unix, span)),
            ["just now", "1 hour ago", "3 days ago"]
        );
        assert_eq!(age(&Clock::Steps, 7.0), "7 steps ago");
    }
}
