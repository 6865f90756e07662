//! When a node has had the events that a forecast counts, and how many: its recency, frequency and amounts.
//!
//! Times are in horizons. This group reads a node's whole history, since a hub's count must be exact.

use cross_data::format_span;
use cross_graph::{Clock, NodeId, Past};
use cross_nn::simd::{exp, ln_1p};

use crate::{Explained, FeatureGroup, Features, Kind, Outcome, Outlook, Plain, Role, Row, Rows, Support};

/// Events within one such part of a horizon are one occasion, as the lines of a day's order are.
const PARTS: f64 = 30.0;
/// The ages at which an occasion's weight has fallen to 1/e.
const MEMORIES: [f32; 4] = [3.0, 0.25, 1.0, 10.0];
/// What a node usually does when it is active forgets over this many horizons.
const USUAL_MEMORY: f32 = 4.0;
/// The silence of a node that has never had such an event.
const NEVER: f32 = 1e3;
/// A day, a week and a year, in days.
const CYCLES: [f64; 3] = [1.0, 7.0, 365.25];
/// The latest gaps that tell how regular a node is.
const GAPS: usize = 12;

/// Each of a node's first few events and occasions has a column, since a second or third visit says more than a tenth.
const FIRST: [f32; 5] = [1.0, 2.0, 3.0, 4.0, 6.0];

const SILENCE: usize = 9;
const FREQUENCY: usize = MEMORIES.len() + 10 + CYCLES.len() + FIRST.len();
const AMOUNTS: usize = 5 + 2 * MEMORIES.len() + 3 + FIRST.len();

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "rhythm",
    role: Role::Forecast,
    shared: 0,
    kinds: &[
        Kind { name: "how long it has been silent", columns: SILENCE, support: silence },
        Kind { name: "how often it is active", columns: FREQUENCY, support: frequency },
        Kind { name: "how much it does", columns: AMOUNTS, support: amounts },
        Kind { name: "how long it has been here", columns: 2, support: tenure },
    ],
    rule: &[],
    prepare: |query, _| Some(Box::new(Rhythm { past: query.past, outlook: query.outlook? })),
};

struct Rhythm<'a> {
    past: Past<'a>,
    outlook: Outlook,
}

/// The events of one part of a horizon.
#[derive(Clone, Copy)]
struct Occasion {
    /// The age of its latest event.
    age: f32,
    /// How many parts back it is, from 0.
    part: u64,
    outcome: Outcome,
}

impl Occasion {
    /// How many whole horizons back it is.
    fn period(&self) -> u64 {
        self.part / PARTS as u64
    }
}

/// The mantissa of a float is kept in the logarithm of 1 plus this many times it, down to small amounts.
const FINE: f32 = 10.0;

fn fine(amount: f32) -> f32 {
    0.3 * (FINE * amount).min(1e20).ln_1p()
}

fn unfine(column: f32) -> f32 {
    (column / 0.3).exp_m1() / FINE
}

fn rough(amount: f32) -> f32 {
    0.3 * ln_1p((FINE * amount).min(1e20))
}

/// Reads the plain rules from a row that starts with this group's columns.
pub(crate) fn plain(row: &[f32], outlook: Outlook) -> Plain {
    let amount =
        |column: usize| unfine(row[SILENCE + FREQUENCY + column].abs()).copysign(row[SILENCE + FREQUENCY + column]);
    let unit = outlook.values.unit as f32;
    Plain {
        scores: [-row[0] / 0.3, row[SILENCE] / 0.3, row[SILENCE + FREQUENCY] / 0.3],
        last_period: [amount(0).round(), unit * amount(1)],
        usual: [amount(2), unit * amount(3), unit * amount(4)],
        occasions: unfine(row[SILENCE + MEMORIES.len()]).round(),
    }
}

impl Rhythm<'_> {
    /// Fills in a node's occasions, the latest first.
    fn occasions(&self, node: NodeId, occasions: &mut Vec<Occasion>) {
        let Rhythm { past, outlook } = *self;
        occasions.clear();
        for &link in past.history(node).iter().rev().filter(|&&link| outlook.counts(past, node, link)) {
            let age = past.age(link) / outlook.horizon;
            // An event that is exactly a horizon old belongs to the last one.
            let part = ((age * PARTS).ceil() as u64).saturating_sub(1);
            if occasions.last().is_none_or(|last| last.part != part) {
                occasions.push(Occasion { age: age as f32, part, outcome: Outcome::default() });
            }
            let last = occasions.len() - 1;
            occasions[last].outcome.add(outlook.value(past, link.event()) / outlook.values.unit);
        }
    }

    /// The lengths of the calendar's cycles in horizons, as far as they are longer than the horizon.
    fn cycles(&self) -> [Option<f32>; CYCLES.len()] {
        let day = match self.past.clock() {
            Clock::Steps => None,
            Clock::Days => Some(1.0),
            Clock::Unix => Some(86_400.0),
        };
        CYCLES.map(|days| Some((days * day? / self.outlook.horizon) as f32).filter(|&cycle| cycle > 1.3))
    }

    fn write(&self, occasions: &[Occasion], row: &mut Row) {
        let (Some(latest), Some(first)) = (occasions.first(), occasions.last()) else {
            return row.write([fine(10.0 * NEVER), 1.0]);
        };
        let (silence, age, count) = (latest.age.min(NEVER), first.age.min(NEVER), occasions.len() as f32);
        let gaps = occasions.windows(2).take(GAPS).map(|two| (two[1].age - two[0].age).min(NEVER));
        let known = gaps.len() as f32;
        let gap = gaps.clone().sum::<f32>() / known.max(1.0);
        let spread = (gaps.clone().map(|own| (own - gap).powi(2)).sum::<f32>() / known.max(1.0)).sqrt();
        let regularity = (known - 1.0).max(0.0) / known.max(1.0) * gap / (gap + 4.0 * spread + 1e-6);
        let against = |length: f32| if known > 0.0 { rough((silence / (length + 1e-3)).min(100.0)) } else { 0.0 };
        // The share of the usual gap's error that falls within the next horizon.
        let below =
            |edge: f32| cross_nn::simd::sigmoid((1.7 * (edge + silence - gap) / (spread + 0.05)).clamp(-20.0, 20.0));
        row.write([
            fine(10.0 * silence),
            0.0,
            2.0 * fade(silence, 1.0),
            2.0 * fade(silence, 5.0),
            2.0 * silence / (age + 0.1),
        ]);
        row.write([
            against(gap),
            against(gaps.clone().fold(0.0, f32::max)),
            against(gaps.clone().next().unwrap_or(0.0)),
        ]);
        row.write([3.0 * regularity * (below(1.0) - below(0.0))]);

        let (mut decayed, mut lately, mut seasons) = ([[0.0; 3]; MEMORIES.len()], [0.0; 3], [0.0; CYCLES.len()]);
        let (mut usual, mut active_weight, mut active, mut last_period, mut events) =
            ([0.0; 3], 0.0, [0.0; 2], [0.0; 2], 0.0);
        let (cycles, unfilled) =
            (self.cycles(), self.past.now().since(self.outlook.values.since) / self.outlook.horizon);
        for period in occasions.chunk_by(|a, b| a.period() == b.period()) {
            let back = period[0].period();
            let weight = fade((back - latest.period()) as f32, USUAL_MEMORY);
            active_weight += weight;
            active = [active[0] + fade(back as f32, MEMORIES[0]), active[1] + fade(back as f32, MEMORIES[3])];
            lately.get_mut(back as usize).into_iter().for_each(|own| *own = period.len() as f32);
            for &Occasion { age, outcome, .. } in period {
                // An event from before the column was filled in counts with the usual value.
                let [gains, losses] =
                    if f64::from(age) > unfilled { [outcome.count.into(), 0.0] } else { outcome.parts };
                let own = [outcome.count as f32, gains as f32, losses as f32];
                (0..3).for_each(|part| usual[part] += weight * own[part]);
                for (sums, weight) in decayed.iter_mut().zip(MEMORIES.map(|memory| fade(age, memory))) {
                    *sums = [sums[0] + weight, sums[1] + weight * own[0], sums[2] + weight * own[1]];
                }
                for (season, cycle) in seasons.iter_mut().zip(cycles).filter_map(|(own, cycle)| Some((own, cycle?))) {
                    // A whole number of cycles ago, this occasion was within the coming horizon.
                    let turns = (age / cycle).ceil();
                    *season += f32::from(turns * cycle - age < 1.0) * fade(turns - 1.0, 6.0);
                }
                last_period =
                    if back == 0 { [last_period[0] + own[0], last_period[1] + own[1] - own[2]] } else { last_period };
                events += own[0];
            }
        }
        // The weight that a node would have if it had been active in every horizon since its first.
        let possible = |memory: f32| (1.0 - fade(first.period() as f32 + 1.0, memory)) / (1.0 - fade(1.0, memory));
        row.write([0.3 * (1e3 * decayed[0][0]).ln_1p()]);
        row.write([1, 2, 3].map(|memory| rough(decayed[memory][0])));
        row.write([rough(count), rough(count / (age + 0.5)), rough(gap), 2.0 * regularity, f32::from(known > 0.0)]);
        row.write([2.0 * active[0] / (possible(MEMORIES[0]) + 0.5), 2.0 * active[1] / (possible(MEMORIES[3]) + 0.5)]);
        row.write(lately.map(rough));
        row.write(seasons.map(rough));
        row.write(FIRST.map(|first| f32::from(count > first)));

        row.write([fine(last_period[0]), fine(last_period[1].abs()).copysign(last_period[1])]);
        row.write(usual.map(|sum| fine(sum / active_weight)));
        row.write(decayed.map(|sums| [rough(sums[1]), rough(sums[2])]).as_flattened());
        row.write([rough(events), rough(latest.outcome.count as f32), rough(latest.outcome.parts[0] as f32)]);
        row.write(FIRST.map(|first| f32::from(events > first)));
        row.write([rough(age), 2.0 * fade(age, 1.0)]);
    }
}

fn fade(age: f32, memory: f32) -> f32 {
    exp(-(age / memory).min(60.0))
}

impl Features for Rhythm<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        let mut occasions = Vec::new();
        for (&node, mut row) in candidates.iter().zip(rows) {
            self.occasions(node, &mut occasions);
            self.write(&occasions, &mut row);
        }
    }
}

/// The explained node's occasions, in words for a person.
struct Told<'a> {
    rhythm: Rhythm<'a>,
    occasions: Vec<Occasion>,
    /// What one counted event is called.
    noun: String,
}

impl Told<'_> {
    fn tell(node: &Explained, tell: fn(&Told) -> String) -> Support {
        let Some(outlook) = node.outlook.map(Outlook::uncapped) else { return Support::default() };
        let (rhythm, mut occasions) = (Rhythm { past: node.past, outlook }, Vec::new());
        rhythm.occasions(node.source, &mut occasions);
        let typed = |own| format!("{} event", crate::short(node.past.schema().type_name(own), 40));
        let noun = outlook.event_type.map_or("event".to_owned(), typed);
        if occasions.is_empty() { format!("no such {noun} so far") } else { tell(&Told { rhythm, occasions, noun }) }
            .into()
    }

    fn span(&self, horizons: f32) -> String {
        format_span(f64::from(horizons) * self.rhythm.outlook.horizon, self.rhythm.past.clock())
    }

    /// The occasions of one horizon, counted back from 0.
    fn of_period(&self, back: u64) -> impl Iterator<Item = &Occasion> + Clone {
        self.occasions.iter().filter(move |own| own.period() == back)
    }
}

fn silence(node: &Explained) -> Support {
    Told::tell(node, |told| {
        let mut gaps = Vec::from_iter(told.occasions.windows(2).take(GAPS).map(|two| two[1].age - two[0].age));
        gaps.sort_by(f32::total_cmp);
        let (silence, noun) = (told.span(told.occasions[0].age), &told.noun);
        match gaps.get(gaps.len() / 2) {
            Some(&gap) if gaps.len() == 1 => {
                format!("last active {silence} ago, and once {} before that", told.span(gap))
            }
            Some(&gap) if told.occasions[0].age > gap => {
                format!("silent for {silence}, where its {noun}s usually come every {}", told.span(gap))
            }
            Some(&gap) => format!("last active {silence} ago, and its {noun}s usually come every {}", told.span(gap)),
            None => format!("silent for {silence}, after being active only once"),
        }
    })
}

fn frequency(node: &Explained) -> Support {
    Told::tell(node, |told| {
        let periods = (told.occasions[told.occasions.len() - 1].period() + 1).min(6);
        let active = (0..periods).filter(|&back| told.of_period(back).next().is_some()).count();
        let times =
            if told.occasions.len() == 1 { "once".to_owned() } else { format!("{} times", told.occasions.len()) };
        match periods {
            1 => format!("active {times}, all in the last {}", told.span(1.0)),
            _ => format!("active in {active} of the last {periods} periods of {}, and {times} in all", told.span(1.0)),
        }
    })
}

fn amounts(node: &Explained) -> Support {
    Told::tell(node, |told| {
        let Rhythm { past, outlook } = told.rhythm;
        let [last, earlier] = [0, 1].map(|back| told.of_period(back).map(|own| own.outcome.count).sum::<u32>());
        let sums = outlook.sum.map(|column| {
            let add = |sum: f64, own: &Occasion| sum + own.outcome.sum() * outlook.values.unit;
            let [last, earlier] = [0, 1].map(|back| told.of_period(back).fold(0.0, add));
            let name = crate::short(&past.schema().event_columns()[column].name, 40);
            format!("; their {name} came to {last:.2}, {earlier:.2} and {:.2}", told.occasions.iter().fold(0.0, add))
        });
        let plural = if last == 1 { "" } else { "s" };
        let all = told.occasions.iter().map(|own| own.outcome.count).sum::<u32>();
        format!(
            "{last} {}{plural} in the last {}, {earlier} in the period before, and {all} in all{}",
            told.noun,
            told.span(1.0),
            sums.unwrap_or_default()
        )
    })
}

fn tenure(node: &Explained) -> Support {
    Told::tell(node, |told| format!("first active {} ago", told.span(told.occasions[told.occasions.len() - 1].age)))
}
