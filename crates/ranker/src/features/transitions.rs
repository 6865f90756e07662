//! Where others went around their visits to the source's latest destinations.

use std::sync::Arc;

use cross_graph::NodeId;
use cross_models::{CONTEXTS, Transitions, amount, share};
use cross_nn::simd::vectorised;

use crate::{Explained, FeatureGroup, Features, Kind, Role, Rows, Support};

/// The latest events of the source in which an explanation looks for a destination.
const RECENT: usize = 256;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "transitions",
    role: Role::Evidence,
    shared: 0,
    kinds: &[Kind { name: "where others went next", columns: 5, support }],
    rule: &[],
    prepare: |query, context| {
        let source = query.source?;
        // The short list has often counted them already.
        let counted = context.cache.and_then(|cache| cache.take(source));
        Some(Box::new(
            counted.unwrap_or_else(|| Arc::new(Transitions::of(query.past, source, context.facts.visit_memory()))),
        ))
    },
};

impl Features for Arc<Transitions> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        vectorised(
            #[inline(always)]
            || {
                for (&candidate, mut row) in candidates.iter().zip(rows) {
                    let (visits, totals) = (self.to(candidate), self.totals);
                    let next = |context: usize| visits.next[context] / (totals.next[context] + 1.0);
                    row.write([
                        share(next(0)),
                        share((0..CONTEXTS).map(next).sum::<f32>() / CONTEXTS as f32),
                        amount(10.0 * visits.after),
                        share(visits.after / (totals.after + 1.0)),
                        share(visits.before / (totals.before + 1.0)),
                    ]);
                }
            },
        )
    }
}

fn support(pair: &Explained) -> Support {
    let latest = pair.past.recent(pair.source, RECENT).iter().rfind(|link| link.outgoing());
    let detail =
        latest.map(|link| format!("after the source's latest destinations, such as {}", pair.name(link.partner())));
    detail.unwrap_or_default().into()
}
