//! The events of a node that a forecast does not count: those in the other direction, and those of each type.

use cross_data::{End, format_span};
use cross_graph::{EventType, Link, NO_TYPE, NodeId, Past};
use cross_models::{COMMON_TYPES, amount};
use cross_nn::simd::exp;

use crate::{Explained, FeatureGroup, Features, Kind, Note, Outlook, Role, Rows, Support, group::key, short};

/// The latest events of a node that are read, and those whose types are its traits.
const WINDOW: usize = 128;
const LATEST: usize = 8;
/// The ages, in horizons, at which an event's weight has fallen to 1/e.
const MEMORIES: [f32; 3] = [0.25, 1.0, 4.0];
const EACH: usize = 1 + MEMORIES.len();

pub static OTHER_DIRECTION: FeatureGroup = FeatureGroup {
    name: "other-direction",
    role: Role::Forecast,
    shared: 0,
    kinds: &[Kind { name: "its events in the other direction", columns: EACH + 1, support: other_direction }],
    rule: &[],
    prepare: |query, _| Some(Box::new(OtherEvents { past: query.past, outlook: query.outlook?, types: None })),
};

pub static TYPES: FeatureGroup = FeatureGroup {
    name: "own-types",
    role: Role::Forecast,
    shared: 0,
    kinds: &[Kind { name: "the types of its events", columns: EACH * (1 + COMMON_TYPES), support: types }],
    rule: &[],
    prepare: |query, context| {
        let names = Some(&context.facts.records.types).filter(|names| !names.is_empty())?;
        let types = Some(names.iter().map(|name| query.past.schema().find_type(name)).collect());
        Some(Box::new(OtherEvents { past: query.past, outlook: query.outlook?, types }))
    },
};

struct OtherEvents<'a> {
    past: Past<'a>,
    outlook: Outlook,
    /// The commonest types, for the group that reads types.
    types: Option<Vec<Option<EventType>>>,
}

impl OtherEvents<'_> {
    /// How fresh the first of some links is, and their decayed numbers. Those of one time count once.
    fn summary<'l>(&self, links: impl Iterator<Item = &'l Link>) -> [f32; EACH] {
        let (mut summary, mut last) = ([0.0; EACH], f32::NAN);
        for age in links.map(|&link| self.outlook.age(self.past, link)) {
            if std::mem::replace(&mut last, age) != age {
                summary[0] = f32::max(summary[0], (3.0 - 0.7 * amount(100.0 * age)).max(0.1));
                (0..MEMORIES.len()).for_each(|own| summary[1 + own] += exp(-(age / MEMORIES[own]).min(30.0)));
            }
        }
        summary[1..].iter_mut().for_each(|sum| *sum = amount(10.0 * *sum));
        summary
    }
}

impl Features for OtherEvents<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        for (&node, mut row) in candidates.iter().zip(rows) {
            let links = self.past.recent(node, WINDOW).iter().rev();
            let is_at_end = |link: &&Link| self.outlook.is_at_end(node, **link);
            let Some(types) = &self.types else {
                row.write(self.summary(links.clone().filter(|link| !is_at_end(link))));
                row.write([amount(links.take_while(|link| !is_at_end(link)).count() as f32)]);
                continue;
            };
            row.write(self.summary(links.clone().filter(is_at_end)));
            for &own in types {
                row.write(self.summary(links.clone().filter(|link| Some(self.past.event_type(link.event())) == own)));
            }
        }
    }

    fn traits(&self, node: NodeId, note: Note) {
        let links = self.past.recent(node, if self.types.is_some() { LATEST } else { 0 }).iter().rev();
        let mut seen = vec![NO_TYPE];
        for (&link, back) in links.zip(1u8..) {
            let own = self.past.event_type(link.event());
            if !seen.contains(&own) {
                seen.push(own);
                let name = self.past.schema().type_name(own);
                let strength = f32::from(back).sqrt().recip() / (1.0 + self.outlook.age(self.past, link) / MEMORIES[2]);
                note(key(link.outgoing().into(), name), strength, &|| {
                    format!("a late event is of the type {}", short(name, 40))
                });
            }
        }
    }
}

fn other_direction(&Explained { past, source: node, outlook, .. }: &Explained) -> Support {
    let Some(outlook) = outlook else { return Support::default() };
    let links = past.history(node).iter().rev().filter(|&&link| !outlook.is_at_end(node, link));
    let verb = if outlook.end == End::Source { "received" } else { "sent" };
    let lately = links.clone().take_while(|&&link| past.age(link) <= outlook.horizon).count();
    let span = |length| format_span(length, past.clock());
    Support::from(match links.copied().next() {
        Some(last) if lately == 0 => format!("it has {verb} nothing for {}", span(past.age(last))),
        Some(last) => format!(
            "it has {verb} {lately} in the last {}, the latest {} ago",
            span(outlook.horizon),
            span(past.age(last))
        ),
        None => format!("it has {verb} nothing so far"),
    })
}

fn types(&Explained { past, source: node, .. }: &Explained) -> Support {
    let mut names = Vec::from_iter(
        past.recent(node, WINDOW).iter().map(|link| past.schema().type_name(past.event_type(link.event()))),
    );
    names.sort_unstable();
    let mut counts = Vec::from_iter(names.chunk_by(PartialEq::eq).filter(|same| !same[0].is_empty()));
    counts.sort_by_key(|same| std::cmp::Reverse(same.len()));
    let shown =
        Vec::from_iter(counts.iter().take(COMMON_TYPES).map(|same| format!("{} {}", same.len(), short(same[0], 40))));
    if shown.is_empty() {
        Support::default()
    } else {
        format!("of its last {} events: {}", names.len(), shown.join(", ")).into()
    }
}
