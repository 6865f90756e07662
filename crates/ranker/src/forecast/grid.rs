//! How fine the timestamps are, such as days or months.

use cross_data::parse_span;
use cross_graph::{Clock, Event, Graph, Time};

/// The days of a mean month.
const MONTH: f64 = 30.436_875;

/// The spacing of some events' timestamps, in billionths.
pub(super) struct Grid {
    /// A short gap between two, which a few odd rows do not change.
    pub resolution: i128,
    /// How long after a timestamp the data is cut. Months differ in length, so they are cut in the middle, where a
    /// window of mean months always holds as many of them.
    pub tick: i128,
    is_monthly: bool,
}

impl Grid {
    pub fn of(events: &[Event], clock: &Clock) -> Grid {
        let gaps = events.windows(2).map(|two| two[1].time.billionths() - two[0].time.billionths());
        let mut gaps = Vec::from_iter(gaps.filter(|&gap| gap > 0));
        let short = gaps.len().div_ceil(10).min(gaps.len().saturating_sub(1));
        let gap = if gaps.is_empty() { 1 } else { *gaps.select_nth_unstable(short).1 };
        let months = parse_span("1d", clock).ok().and_then(|day| {
            let months = (gap as f64 / day as f64 / MONTH).round();
            let is_near = (gap as f64 / day as f64 - months * MONTH).abs() < 3.0;
            // Four weeks are about a month too, but always as long.
            let is_uneven = gaps.iter().any(|own| own % gap != 0);
            (months > 0.0 && is_near && is_uneven).then(|| 2 * (months * MONTH * day as f64 / 2e3) as i128 * 1000)
        });
        Grid {
            resolution: months.unwrap_or(gap),
            tick: months.map_or(gap, |own| own / 2),
            is_monthly: months.is_some(),
        }
    }
}

/// The horizon, or for data by the month, the quarter or the year, the nearest whole number of those.
pub fn whole_horizon(graph: &Graph, horizon: Time) -> Time {
    let Grid { resolution, is_monthly, .. } = Grid::of(&graph.events()[graph.regular()], graph.clock());
    let whole = (horizon.billionths() + resolution / 2) / resolution * resolution;
    Time::from_billionths(whole).filter(|_| is_monthly && whole > 0).unwrap_or(horizon)
}
