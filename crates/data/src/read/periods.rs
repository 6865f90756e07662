//! A table's own split into training, validation and test.

use anyhow::{Result, anyhow};
use cross_common::{invalid_data, quote};
use cross_graph::{Clock, Event, Time};

use crate::{dataset::Split, time::format_time};

const NAMES: [&str; 3] = ["train", "valid", "test"];

/// The index of the period that a cell names.
pub(super) fn period(cell: &str) -> Result<u8> {
    let spellings = [["train", "training", ""], ["valid", "validation", "val"], ["test", "testing", ""]];
    let found =
        spellings.iter().position(|own| !cell.is_empty() && own.iter().any(|name| name.eq_ignore_ascii_case(cell)));
    found.map(|index| index as u8).ok_or_else(|| anyhow!("the period is {}: write train, valid or test", quote(cell)))
}

/// The split of the events that are kept, each of which comes with its index and its period. A period that reaches into
/// the next is an error, since a model would then learn from its test's future.
pub(crate) fn split<'a>(
    events: impl Iterator<Item = (usize, &'a Event, u8)>,
    clock: &Clock,
    location: impl Fn(usize) -> String,
) -> Result<Split> {
    let mut spans = [None::<[(Time, usize); 2]>; 3];
    for (index, event, period) in events {
        let (own, span) = ((event.time, index), &mut spans[usize::from(period)]);
        *span = Some(span.map_or([own; 2], |[first, last]| [first.min(own), last.max(own)]));
    }
    let [Some(training), Some(validation), Some(test)] = spans else {
        let lacking = NAMES[spans.iter().position(Option::is_none).unwrap_or(0)];
        return Err(invalid_data!(
            "no row has the period {lacking}: give each of train, valid and test some, or leave `period` out"
        ));
    };
    for (names, [(last, earlier), (first, later)]) in
        NAMES.windows(2).zip([[training[1], validation[0]], [validation[1], test[0]]])
    {
        if first <= last {
            return Err(invalid_data!(
                "{}: its period is {}, and its time {} is no later than the {} of a row of {} ({}). Each period must \
                 end before the next begins: mend the rows, or leave `period` out to split by time",
                location(later),
                names[1],
                format_time(first, clock),
                format_time(last, clock),
                names[0],
                location(earlier)
            ));
        }
    }
    Ok(Split { training_end: training[1].0, validation_end: validation[1].0 })
}
