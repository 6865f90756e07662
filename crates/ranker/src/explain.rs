//! The facts of the past behind a reason, in a reader's words.

use cross_data::{Dataset, format_time};
use cross_graph::{EventId, EventType, Link, NodeId, Past};
use cross_models::Reason;

use crate::{Outlook, find_group};

/// The characters of a node's text that follow its id.
const NAME_CHARS: usize = 60;

/// A pair whose score is being explained.
#[derive(Clone, Copy)]
pub struct Explained<'a> {
    /// The dataset, which knows the nodes' ids as the user wrote them.
    pub(crate) dataset: &'a Dataset,
    /// The graph up to the time that is asked about.
    pub past: Past<'a>,
    /// The pair's source.
    pub source: NodeId,
    /// The pair's destination.
    pub destination: NodeId,
    /// The destinations that the event has already.
    pub chosen: &'a [NodeId],
    /// The type that is asked about.
    pub event_type: Option<EventType>,
    /// What is counted, if a forecast is explained. Its node is then both ends of the pair.
    pub outlook: Option<Outlook>,
}

/// What the past holds of one kind of evidence.
#[derive(Clone, Debug, Default)]
pub struct Support {
    /// The facts in a few words; empty if there is no short answer.
    pub detail: String,
    /// The events that show them.
    pub events: Vec<EventId>,
    /// What to call the kind, where its own name would claim what the past lacks.
    pub name: Option<&'static str>,
}

impl From<String> for Support {
    fn from(detail: String) -> Support {
        Support { detail, ..Support::default() }
    }
}

impl<'a> Explained<'a> {
    /// The pair of a source and a destination at `past.now()`.
    pub fn new(dataset: &'a Dataset, past: Past<'a>, [source, destination]: [NodeId; 2]) -> Explained<'a> {
        Explained { dataset, past, source, destination, chosen: &[], event_type: None, outlook: None }
    }

    /// A node whose forecast is being explained.
    pub fn ahead(dataset: &'a Dataset, past: Past<'a>, node: NodeId, outlook: Outlook) -> Explained<'a> {
        Explained { outlook: Some(outlook), ..Explained::new(dataset, past, [node; 2]) }
    }

    /// The pair as part of a basket or a session that has these destinations already, and perhaps with a type.
    pub fn beside(self, chosen: &'a [NodeId], event_type: Option<EventType>) -> Explained<'a> {
        Explained { chosen, event_type, ..self }
    }

    /// Asks the group that a reason comes from for its facts.
    pub fn support(&self, reason: &Reason) -> Support {
        let kind = reason.origin.and_then(|(group, kind)| find_group(group)?.kinds.get(kind));
        kind.map(|kind| (kind.support)(self)).unwrap_or_default()
    }

    /// A node as a sentence names it.
    pub fn name(&self, node: NodeId) -> String {
        node_name(self.dataset, self.past, node)
    }

    /// How many links there are, and when the last was.
    pub fn count<'l>(&self, links: impl Iterator<Item = &'l Link> + Clone, noun: &str) -> Support {
        let when = |&link: &Link| format_time(self.past.event(link).time, self.past.clock());
        Support::from(match (links.clone().count(), links.last()) {
            (_, None) => format!("no {noun} so far"),
            (1, Some(link)) => format!("one {noun}, at {}", when(link)),
            (count, Some(link)) => format!("{count} {noun}s, the last at {}", when(link)),
        })
    }
}

/// An id may tell a reader nothing, so the start of the node's text stands before it.
pub fn node_name(dataset: &Dataset, past: Past, node: NodeId) -> String {
    match (dataset.id(node), past.node_text(node).lines().next()) {
        (id, Some(text)) if text.trim() != id => format!("{} ({id})", short(text, NAME_CHARS)),
        (id, _) => id.to_owned(),
    }
}

/// A text on one line, cut with an ellipsis after `max_chars` characters.
pub fn short(text: &str, max_chars: usize) -> String {
    let mut letters = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut kept: String = letters.by_ref().take(max_chars).collect();
    kept.extend(letters.next().map(|_| '…'));
    kept
}
