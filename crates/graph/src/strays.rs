//! Tells the events whose times lie far from all others, as a mistyped year or a placeholder does.
//!
//! Such *strays* stay in the graph. But whatever is chosen by default follows the other, *regular* events: the present,
//! the periods of a split, and the scales of time. A *row* is the events of one source at one time, such as one mail.

use std::ops::Range;

use crate::{Clock, Event, Graph, Past, Time};

/// Only this many rows at each end of a stream decide which of its events are strays.
pub const FRINGE_ROWS: usize = 64;
/// The most rows at one end that can be strays.
const MAX_STRAY_ROWS: usize = 25;
const YEAR: f64 = 366.0 * 86_400.0;
/// The longest time over which the lines of one basket are entered.
const BASKET_SECONDS: f64 = 600.0;

/// The index of the first event of each of the first and the last [`FRINGE_ROWS`] rows, in order.
fn fringe(events: &[Event]) -> Vec<usize> {
    let lengths = |range: Range<usize>| {
        events[range].chunk_by(|a, b| (a.time, a.source) == (b.time, b.source)).map(<[Event]>::len)
    };
    let mut starts = Vec::with_capacity(2 * FRINGE_ROWS);
    let mut middle = 0..events.len();
    for length in lengths(middle.clone()).take(FRINGE_ROWS) {
        starts.push(middle.start);
        middle.start += length;
    }
    for length in lengths(middle.clone()).rev().take(FRINGE_ROWS) {
        middle.end -= length;
        starts.push(middle.end);
    }
    starts.sort_unstable();
    starts
}

/// The longest gap that does not cut a time off from data of this span.
fn longest_gap(span: f64, clock: &Clock) -> f64 {
    if *clock == Clock::Unix { span.min((span / 4.0).max(2.0 * YEAR)) } else { span }
}

/// How many rows must follow one another after a pause to be data that resumes. The longer one is less believable.
fn resuming_rows(pause: f64, span: f64, clock: &Clock) -> usize {
    let longest = if *clock == Clock::Unix { 10.0 * YEAR } else { 100.0 * span };
    if pause <= longest { 3 } else { 6 }
}

/// The regular events grow from the middle outwards, so that one stray cannot vouch for another.
fn regular(events: &[Event], clock: &Clock) -> Range<usize> {
    let starts = fringe(events);
    let times = Vec::from_iter(starts.iter().map(|&start| events[start].time));
    let are_one_basket = |rows: &[usize]| {
        let first = &events[rows[0]];
        let is_beside = |row: &Event| row.source == first.source && row.time.since(first.time) <= BASKET_SECONDS;
        *clock == Clock::Unix && rows.iter().all(|&start| is_beside(&events[start]))
    };
    let outer = MAX_STRAY_ROWS.min(times.len() / 5);
    if outer == 0 || times[outer] == times[times.len() - 1 - outer] {
        return 0..events.len();
    }
    let (mut first, mut last) = (outer, times.len() - 1 - outer);
    loop {
        let span = times[last].since(times[first]);
        let gap = longest_gap(span, clock);
        let is_near = |two: &[Time]| two[1].since(two[0]) <= gap;
        let resumes = |&row: &usize| {
            let rows = row..row + resuming_rows(times[row].since(times[last]), span, clock);
            // The lines of one basket share a mistake, so they do not vouch for one another.
            times.get(rows.clone()).is_some_and(|rows| rows.windows(2).all(is_near))
                && !are_one_basket(&starts[rows.start..])
        };
        if first > 0 && is_near(&times[first - 1..]) {
            first -= 1;
        } else if last + 1 < times.len() && is_near(&times[last..]) {
            last += 1;
        } else if let Some(row) = (last + 1..times.len()).find(resumes) {
            last = row;
        } else {
            return starts[first]..starts.get(last + 1).copied().unwrap_or(events.len());
        }
    }
}

impl Graph {
    /// The indices of the events that are no strays.
    ///
    /// A stray is one of a few rows at either end that a gap longer than the span of the rest cuts off. Among dates, a
    /// gap of over two years and over a quarter of the span does too. Three late rows together are data that resumes, unless
    /// they are one source's within ten minutes. After ten years, or a hundred spans of steps, it takes six.
    pub fn regular(&self) -> Range<usize> {
        self.regular.get_or_init(|| regular(self.events(), self.clock())).clone()
    }

    /// The time of the last event that is no stray, after which the present begins.
    pub fn last_regular_time(&self) -> Option<Time> {
        self.events()[self.regular()].last().map(|event| event.time)
    }

    /// The indices of the events that decide [`Graph::regular`]. An excerpt that has them has the same strays.
    pub fn fringe(&self) -> Vec<usize> {
        fringe(self.events())
    }
}

impl<'a> Past<'a> {
    /// The visible events without those that are [strays](Graph::regular) among them.
    pub fn regular_events(&self) -> &'a [Event] {
        &self.events()[regular(self.events(), self.clock())]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::NO_LABEL;

    /// The times of the strays among `usual` and `further` ones, each of which is a mail to three.
    fn strays(usual: Range<i64>, further: &[i64], unit: i64, clock: Clock) -> Vec<i64> {
        let mut times = Vec::from_iter(usual.chain(further.iter().copied()));
        times.sort_unstable();
        let event = |time: i64, destination| Event {
            time: (time * unit).into(),
            source: 0,
            destination,
            text: 0,
            label: NO_LABEL,
        };
        let events = Vec::from_iter(times.iter().flat_map(|&time| [1, 2, 3].map(|to| event(time, to))));
        let regular = regular(&events, &clock);
        [&times[..regular.start / 3], &times[regular.end / 3..]].concat()
    }

    #[test]
    fn a_few_rows_beyond_the_span_are_strays_and_data_that_resumes_is_not() {
        for count in [30, 100, 1000] {
            let strays = |further: &[i64]| strays(0..count + 1, further, 1, Clock::Steps);
            let far = 5 * count;
            assert_eq!(strays(&[2 * count]), [0; 0]);
            assert_eq!(strays(&[far, far + 1, far + 2]), [0; 0]);
            assert_eq!(strays(&[far, far + 1, far + 2, 9 * far]), [9 * far]);
            assert_eq!(strays(&Vec::from_iter(99 * far..99 * far + 6)), [0; 0]);
            for further in [
                &[2 * count + 1][..],
                &[far, far + 1],
                &[-count - 1],
                &[-9 * far, far],
                &[99 * far, 99 * far + 1, 99 * far + 2],
                &[far, 2 * far, 3 * far, 4 * far, 5 * far],
            ] {
                assert_eq!(strays(further), further);
            }
        }
        assert_eq!(strays(0..3, &[99], 1, Clock::Steps), [0; 0]);
    }

    #[test]
    fn rows_with_a_mistyped_year_do_not_vouch_for_each_other() {
        let count_strays = |sources: &[u32]| {
            let event = |(second, source): (i64, u32)| Event {
                time: second.into(),
                source,
                destination: 9,
                text: 0,
                label: NO_LABEL,
            };
            let usual = (0..1000).map(|hour| (3600 * hour, hour as u32 % 7));
            let events = Vec::from_iter(usual.chain((365 * 86_400..).zip(sources.iter().copied())).map(event));
            events.len() - regular(&events, &Clock::Unix).len()
        };
        assert_eq!([&[1, 2][..], &[1; 20], &[1, 2, 1]].map(count_strays), [2, 20, 0]);
    }

    #[test]
    fn among_dates_a_gap_of_years_cuts_off_less_than_the_span() {
        let months = |further| strays(0..240, &[further], 30 * 86_400, Clock::Unix);
        assert_eq!((months(240 + 36), months(240 + 96)), (vec![], vec![336]));
    }
}
