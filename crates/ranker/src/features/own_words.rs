//! The words of a node's text, of its latest events' texts, and of its latest summary, as traits.

use cross_graph::{NO_TEXT, NodeId, Past, TextId, lexical};
use cross_models::{TextKind, TextVectors};

use crate::{Context, FeatureGroup, Features, Kind, Note, Query, Role, Rows, short};

/// The latest distinct texts of events that are read, and the events among which they are sought.
const TEXTS: usize = 2;
const WINDOW: usize = 16;

pub static OF_TEXTS: FeatureGroup = FeatureGroup {
    name: "own-texts",
    role: Role::Forecast,
    shared: 0,
    kinds: &[Kind::new("its texts", 0)],
    rule: &[],
    prepare: |query, context| OwnWords::prepare(query, context, false),
};

pub static OF_SUMMARIES: FeatureGroup = FeatureGroup {
    name: "own-summaries",
    kinds: &[Kind::new("its summaries", 0)],
    prepare: |query, context| OwnWords::prepare(query, context, true),
    ..OF_TEXTS
};

struct OwnWords<'a> {
    past: Past<'a>,
    vectors: &'a dyn TextVectors,
    reads_summaries: bool,
}

impl<'a> OwnWords<'a> {
    fn prepare(query: &Query<'a>, context: Context<'a>, reads_summaries: bool) -> Option<Box<dyn Features + 'a>> {
        context.facts.idf.as_ref().filter(|_| !reads_summaries || context.config.reads_summaries())?;
        Some(Box::new(OwnWords { past: query.past, vectors: context.inputs.vectors, reads_summaries }))
    }

    /// Notes a text's heaviest words. The same word in another kind of text is another trait.
    fn read(&self, kind: TextKind, id: TextId, text: &str, strength: f32, note: Note) {
        let place = ["its text", "a late event", "its latest summary"][kind as usize];
        for &(term, weight) in self.vectors.terms(kind, id) {
            let word = || lexical::words(text).find(|word| lexical::term(word) == term).unwrap_or_default();
            note(term.wrapping_add(kind as u32), strength * weight, &|| {
                format!("{place} says \"{}\"", short(word(), 40))
            });
        }
    }
}

impl Features for OwnWords<'_> {
    fn describe(&mut self, _: &[NodeId], _: Rows) {}

    fn traits(&self, node: NodeId, note: Note) {
        let past = self.past;
        if self.reads_summaries {
            if let Some(description) = past.description(node) {
                self.read(TextKind::Node, past.node_content(node), description, 1.0, note);
            }
            if let Some(&summary) = past.chain(node).last() {
                self.read(TextKind::Summary, summary.text, past.summary_text(summary), 1.0, note);
            }
            return;
        }
        self.read(TextKind::Node, past.node_text_id(node), past.node_text(node), 1.0, note);
        let mut read = Vec::with_capacity(TEXTS);
        for event in past.recent(node, WINDOW).iter().rev().map(|&link| past.event(link)) {
            if event.text != NO_TEXT && !read.contains(&event.text) && read.len() < TEXTS {
                read.push(event.text);
                self.read(TextKind::Event, event.text, past.text(event), 1.0 / read.len() as f32, note);
            }
        }
    }
}
