//! How often and how lately the source, the candidate and the pair were active.

use cross_graph::{EventId, Link, NEWCOMER, NodeId, Past};
use cross_models::{Facets, Facts, NodeCache, NodeFacet, amount, share};
use cross_nn::simd::{exp, ln_1p, vectorised};

use crate::{Explained, FeatureGroup, Features, Kind, Role, Row, Rows, Support};

/// Ages are given for the events this far back.
const STEPS_BACK: [usize; 5] = [1, 2, 5, 20, 100];
/// Recent activity is counted over these shares of the training period, and of its events.
const WINDOWS: [f64; 3] = [0.003, 0.03, 0.3];
const RECENT: usize = 32;
const PAIR_WINDOW: usize = 128;

const NODE: usize = 7 + STEPS_BACK.len() + 2 * WINDOWS.len();
/// A candidate is compared with this many of the source's latest destinations.
const HABITS: [usize; 3] = [1, 4, 16];
const TRAITS: usize = 3;
const LIKENESS: usize = 2 * TRAITS * HABITS.len();
const DIRECTION: usize = 12 + 2 * WINDOWS.len();
/// The latest events of the source in which an explanation looks for its destinations.
const EXPLAINED_EVENTS: usize = 256;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "activity",
    role: Role::Evidence,
    shared: NODE,
    kinds: &[
        Kind {
            name: "the destination's activity",
            columns: NODE,
            support: |pair| pair.count(pair.past.history(pair.destination).iter(), "event"),
        },
        Kind { name: "earlier links to the destination", columns: DIRECTION, support: |pair| links(pair, true) },
        Kind { name: "earlier links back from it", columns: DIRECTION + 1, support: |pair| links(pair, false) },
        Kind { name: "the source's taste in popularity and age", columns: LIKENESS, support: habits },
    ],
    rule: &[],
    prepare: |query, context| Some(Box::new(Activity::of(query.past, query.source?, context.facts, context.cache))),
};

/// The same columns with the ends exchanged, for ranking sources.
pub static OF_SOURCES: FeatureGroup = FeatureGroup {
    name: "source-activity",
    role: Role::Sources,
    kinds: &[
        Kind {
            name: "the source's activity",
            columns: NODE,
            support: |pair| pair.count(pair.past.history(pair.source).iter(), "event"),
        },
        Kind {
            name: "earlier links back from the destination",
            columns: DIRECTION,
            support: |pair| links(pair, false),
        },
        Kind {
            name: "the times of earlier links",
            columns: DIRECTION + 1 + LIKENESS,
            support: |pair| links(pair, true),
        },
    ],
    prepare: |query, context| {
        Some(Box::new(Activity::of(query.past, query.destination?, context.facts, context.cache)))
    },
    ..GROUP
};

/// The columns of a candidate alone, for forecasts.
pub static OF_NODES: FeatureGroup = FeatureGroup {
    name: "node-activity",
    role: Role::Forecast,
    shared: 0,
    kinds: &[Kind {
        name: "all of its events",
        columns: NODE,
        support: |node| node.count(node.past.history(node.source).iter(), "event"),
    }],
    rule: &[],
    prepare: |query, context| Some(Box::new(OfNodes(Activity::of(query.past, NEWCOMER, context.facts, None)))),
};

struct OfNodes<'a>(Activity<'a>);

impl Features for OfNodes<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        candidates.iter().zip(rows).for_each(|(&node, mut row)| row.write(self.0.node(self.0.past.history(node))));
    }
}

struct Activity<'a> {
    past: Past<'a>,
    cache: Option<&'a NodeCache>,
    source: NodeId,
    history: &'a [Link],
    /// The mean traits of the source's latest destinations, if it has any.
    habits: Option<[[f32; TRAITS]; HABITS.len()]>,
    /// The first event of each window.
    starts: [[EventId; 2]; WINDOWS.len()],
    per_tick: f32,
    per_span: f32,
    age_scale: f32,
}

/// The part of a candidate's evidence that is the same for every source.
struct NodeActivity {
    features: [f32; NODE],
    traits: [f32; TRAITS],
}

impl NodeFacet for NodeActivity {
    fn bytes(&self) -> usize {
        size_of::<NodeActivity>()
    }
}

/// The links of `history` from event `first` on.
fn since(history: &[Link], first: EventId) -> f32 {
    (history.len() - history.partition_point(|link| link.event() < first)) as f32
}

impl Features for Activity<'_> {
    fn share(&self, row: &mut Row) {
        row.write(self.node(self.history));
    }

    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        let mut known = Facets::of(self.cache, candidates);
        vectorised(
            #[inline(always)]
            || {
                for (&candidate, mut row) in candidates.iter().zip(rows) {
                    self.write(candidate, &known.next(candidate, || self.of_candidate(candidate)), &mut row);
                }
            },
        )
    }
}

impl<'a> Activity<'a> {
    fn of(past: Past<'a>, source: NodeId, facts: &Facts, cache: Option<&'a NodeCache>) -> Activity<'a> {
        let starts = WINDOWS.map(|window| {
            let by_time = past.rewind(past.now().shifted(-(window * facts.span).max(facts.tick))).events().len();
            [by_time, past.events().len().saturating_sub((window * facts.events as f64 / 3.0) as usize)]
                .map(|first| first as EventId)
        });
        let mut activity = Activity {
            past,
            cache,
            source,
            history: past.history(source),
            habits: None,
            starts,
            per_tick: facts.tick.recip() as f32,
            per_span: facts.span.recip() as f32,
            age_scale: 3.0 / ln_1p((facts.span / facts.tick) as f32),
        };
        let sent = activity.history.iter().rev().take(PAIR_WINDOW).filter(|link| link.outgoing());
        let chosen: Vec<_> = sent.take(HABITS[2]).map(|link| activity.traits(past.history(link.partner()))).collect();
        activity.habits = (!chosen.is_empty()).then(|| {
            HABITS.map(|most| {
                let latest = &chosen[..most.min(chosen.len())];
                std::array::from_fn(|place| {
                    latest.iter().map(|traits| traits[place]).sum::<f32>() / latest.len() as f32
                })
            })
        });
        activity
    }

    /// How many events a node has had, how many lately, and how long ago it began.
    fn traits(&self, history: &[Link]) -> [f32; TRAITS] {
        let start = history.first().map_or(0.0, |&link| self.past.age(link) as f32 * self.per_span);
        [amount(history.len() as f32), amount(since(history, self.starts[2][1])), 2.0 * start.min(2.0).sqrt()]
    }

    fn of_candidate(&self, candidate: NodeId) -> NodeActivity {
        let history = self.past.history(candidate);
        NodeActivity { features: self.node(history), traits: self.traits(history) }
    }

    #[inline(always)]
    fn write(&self, candidate: NodeId, own: &NodeActivity, out: &mut Row) {
        out.write(own.features);
        let links = self.past.between(self.source, candidate);
        if links.is_empty() {
            out.write([0.0; 2 * DIRECTION]);
        } else {
            for outgoing in [true, false] {
                self.pair(links, outgoing, self.past.history(candidate), out);
            }
        }
        out.write([f32::from(candidate == self.source)]);
        let mut gaps = [[0.0; 2]; TRAITS * HABITS.len()];
        for (index, usual) in self.habits.iter().flatten().flatten().enumerate() {
            let gap = own.traits[index % TRAITS] - usual;
            gaps[index] = [2.0 * gap.max(0.0), 2.0 * (-gap).max(0.0)];
        }
        out.write(gaps.as_flattened());
    }

    /// A link's age as 3.5 for this instant, falling to 0.5 over the training period. It is 0 for what never happened.
    fn freshness(&self, link: Option<&Link>) -> f32 {
        link.map_or(0.0, |&link| (3.5 - self.age_scale * ln_1p(self.past.age(link) as f32 * self.per_tick)).max(0.25))
    }

    fn node(&self, history: &[Link]) -> [f32; NODE] {
        let recent = &history[history.len().saturating_sub(RECENT)..];
        let sent = recent.iter().filter(|link| link.outgoing()).count();
        let mut partners = [NodeId::MAX; RECENT];
        let mut variety = 0;
        for (slot, link) in recent.iter().enumerate() {
            variety += usize::from(!partners.contains(&link.partner()));
            partners[slot] = link.partner();
        }
        let among_recent = |count: usize| 2.0 * count as f32 / (recent.len() + 1) as f32;
        let latest = |outgoing| self.freshness(recent.iter().rfind(|link| link.outgoing() == outgoing));
        let mut out = [0.0; NODE];
        let (overall, rest) = out.split_at_mut(7);
        overall[..3].copy_from_slice(&[
            f32::from(history.is_empty()),
            amount(history.len() as f32),
            self.freshness(history.first()),
        ]);
        overall[3..].copy_from_slice(&[among_recent(sent), among_recent(variety), latest(true), latest(false)]);
        let (ages, counts) = rest.split_at_mut(STEPS_BACK.len());
        for (age, back) in ages.iter_mut().zip(STEPS_BACK) {
            *age = self.freshness(history.len().checked_sub(back).map(|place| &history[place]));
        }
        for (count, &first) in counts.iter_mut().zip(self.starts.as_flattened()) {
            *count = amount(since(history, first));
        }
        out
    }

    fn pair(&self, links: &[Link], outgoing: bool, candidate: &[Link], out: &mut Row) {
        let mut matching = links.iter().rev().take(PAIR_WINDOW).filter(|link| link.outgoing() == outgoing);
        let Some(last) = matching.clone().next() else { return out.write([0.0; DIRECTION]) };
        // Events at one time often have one cause, so their distinct times are counted too.
        let (mut count, mut times, mut decayed) = (0.0, 0.0, [[0.0; 2]; WINDOWS.len()]);
        let (mut oldest, mut at_last_time) = (f32::NAN, 0.0);
        for &link in matching.clone() {
            let age = self.past.age(link) as f32 * self.per_span;
            let is_new_time = f32::from(age != oldest);
            (count, times, oldest) = (count + 1.0, times + is_new_time, age);
            at_last_time += f32::from(times == 1.0);
            for (sums, window) in decayed.iter_mut().zip(WINDOWS) {
                let weight = exp(-age / window as f32);
                *sums = [sums[0] + weight, sums[1] + is_new_time * weight];
            }
        }
        let count = count * (links.len() as f32 / PAIR_WINDOW as f32).max(1.0);
        out.write([1.0, amount(count), amount(times), amount(at_last_time), self.freshness(links.first())]);
        out.write(decayed.map(|sums| sums.map(|sum| amount(10.0 * sum))).as_flattened());
        out.write([0, 0, 2].map(|skipped| self.freshness(matching.nth(skipped))));
        for history in [self.history, candidate] {
            out.write([share(count / history.len() as f32), (3.5 - amount(since(history, last.event()))).max(0.0)]);
        }
    }
}

fn links(pair: &Explained, outgoing: bool) -> Support {
    let links = pair.past.between(pair.source, pair.destination).iter().filter(|link| link.outgoing() == outgoing);
    let lacking =
        if outgoing { "having no earlier link to the destination" } else { "having no earlier link back from it" };
    Support { name: links.clone().next().is_none().then_some(lacking), ..pair.count(links, "link") }
}

/// How busy the source's latest destinations were when it went to them, beside this one now.
fn habits(&Explained { past, source, destination, .. }: &Explained) -> Support {
    let chosen = past.recent(source, EXPLAINED_EVENTS).iter().rev().filter(|link| link.outgoing()).take(HABITS[2]);
    let mut counts =
        Vec::from_iter(chosen.map(|&link| past.rewind(past.event(link).time).history(link.partner()).len()));
    counts.sort_unstable();
    let own = past.history(destination).len();
    let detail =
        |median| format!("its latest destinations had a median of {median} earlier events, and this one has {own}");
    counts.get(counts.len() / 2).map(detail).unwrap_or_default().into()
}
