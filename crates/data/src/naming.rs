//! Tells a text that only names its event's destination, as a shop's description of the item does, from a message.
//!
//! Such a text gives the answer away to a query that carries it.

use std::hash::BuildHasher;

use cross_graph::{Event, TextId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::dataset::Dataset;

/// The judgement rests on up to about this many events, spread over all of them.
const SAMPLE: usize = 20_000;
/// An agreement counts only if it is less likely than this to come about by chance.
const MAX_CHANCE: f64 = 1e-3;

/// Whether the texts of a dataset's events only name their destinations, in whole or in their first or last line.
pub fn texts_name_destinations(dataset: &Dataset) -> bool {
    let graph = &dataset.graph;
    let parts: [fn(&str) -> Option<&str>; 3] =
        [|text| Some(text), |text| text.lines().next(), |text| text.lines().next_back()];
    may_name_destinations(dataset.domain.as_deref())
        && parts.iter().any(|part| {
            names_destinations(graph.events(), dataset.two_kinds, |text| part(graph.texts().get(text)).unwrap_or(""))
        })
}

/// A mail's subject and a fact's relation are the event's own, however well they predict its destination.
pub(crate) fn may_name_destinations(domain: Option<&str>) -> bool {
    !matches!(domain, Some("mail" | "events"))
}

/// Whether `part` of the events' texts goes with the destination, whoever the source is.
pub(crate) fn names_destinations<'a>(events: &[Event], two_kinds: bool, part: impl Fn(TextId) -> &'a str) -> bool {
    let sample = events.iter().step_by(events.len() / SAMPLE + 1).filter(|event| !part(event.text).is_empty());
    let seen = |event: &Event| (u64::from(event.destination), FxBuildHasher.hash_one(part(event.text)), event.source);
    let mut seen = Vec::from_iter(sample.map(seen));
    // What one source repeats to one destination is a habit, and no name.
    seen.sort_unstable();
    seen.dedup();
    let same_text = agreement(seen.iter().map(|&(destination, text, _)| (destination, text)).collect());
    let same_destination = agreement(seen.iter().map(|&(destination, text, _)| (text, destination)).collect());
    // Several sizes of a product may share one name, or one product may have a name for each colour.
    same_text >= 0.8 && same_destination >= 0.1 || two_kinds && same_text >= 0.3 && same_destination >= 0.9
}

/// How often two pairs with one key have one value, as Fleiss' kappa: 0 is chance, and 1 is always.
fn agreement(mut pairs: Vec<(u64, u64)>) -> f64 {
    pairs.sort_unstable();
    let twos = |count: usize| (count * (count - 1)) as f64;
    let mut totals = FxHashMap::<u64, usize>::default();
    let (mut count, mut repeats, mut agreeing) = (0, 0, 0.0);
    for group in pairs.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1) {
        let alike: f64 = group.chunk_by(|a, b| a.1 == b.1).map(|equal| twos(equal.len())).sum();
        agreeing += group.len() as f64 * alike / twos(group.len());
        count += group.len();
        repeats += group.len() as i32 - 1;
        group.iter().for_each(|&(_, value)| *totals.entry(value).or_default() += 1);
    }
    if count == 0 {
        return 0.0;
    }
    let chance = totals.into_values().map(twos).sum::<f64>() / twos(count);
    let is_telling = chance < 0.9 && chance.powi(repeats) < MAX_CHANCE;
    if is_telling { (agreeing / count as f64 - chance) / (1.0 - chance) } else { 0.0 }
}
