//! Tells when a run's weights are far older than the history that it reads.

use cross_data::format_time;
use cross_graph::{Past, Time};

/// Weights are stale once this share of the history's events, or of its span, came after their training period.
const STALE_SHARE: f64 = 0.2;

/// A warning, if much of `past` came after `training_end`.
pub(super) fn staleness(training_end: Time, past: Past) -> Option<String> {
    let events = past.regular_events();
    let (first, last) = (events.first()?.time, events.last()?.time);
    let unseen = 1.0 - events.partition_point(|event| event.time <= training_end) as f64 / events.len() as f64;
    let is_stale = unseen >= STALE_SHARE || last.since(training_end) > STALE_SHARE * last.since(first);
    let [trained, last] = [training_end, last].map(|time| format_time(time, past.clock()));
    is_stale.then(|| {
        format!(
            "The weights were fitted on events up to {trained}, and the history goes on to {last}: {:.0}% of its events \
             are newer. `cross refit` fits them on all.",
            100.0 * unseen
        )
    })
}
