//! One node over time: how active it was, and what was written about it.

use std::collections::BTreeMap;

use anyhow::Result;
use clap::Args;
use cross_data::{Dataset, End, find_node, format_time};
use cross_graph::{Link, NodeId, Past, Time};
use cross_text::{Turn, turns};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    engine::Engine,
    info::NodeBrief,
    options::{kind_parser, time_option},
    predict::PredictOptions,
    spelling::{Word, optional_word, word},
};

/// A node's time is cut into at most this many periods.
const PERIODS: usize = 60;
/// A node is idle once the time since its last event is this many times that from its first to its last.
const IDLE: f64 = 3.0;
const RECENT_EVENTS: usize = 10;
/// The partners that are listed, and the latest events that they are counted in.
const PARTNERS: usize = 10;
const COUNTED_EVENTS: usize = 200;

/// Which node to describe, and when.
#[derive(Clone, Debug, Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeOptions {
    /// The node's id.
    #[serde(deserialize_with = "word")]
    #[schemars(with = "Word")]
    #[arg(allow_negative_numbers = true)]
    pub id: String,
    /// Which node is meant, where a source and a destination have the same id.
    #[serde(default)]
    #[arg(long, value_parser = kind_parser())]
    pub kind: Option<End>,
    /// The time to ask about, by default just after the last event. Only earlier events are read.
    #[serde(default, deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub at: Option<String>,
}

/// A node as it was known at one time.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Profile {
    /// Who it is.
    #[serde(flatten)]
    pub node: NodeBrief,
    /// The time that is asked about; `None` for a static run.
    pub time: Option<String>,
    /// Whether the model was fitted or chosen on events from that time on, so that its scores there are no forecast.
    pub fitted_on: bool,
    /// Whether the engine, as it is now, can list the node's next destinations.
    pub is_source: bool,
    /// Whether it has been the destination of an event by then.
    pub is_destination: bool,
    /// Its commonest partners in its latest 200 events, the commonest first.
    pub partners: Vec<Partner>,
    /// The pairs of those that have met each other, by their indices.
    pub ties: Vec<[usize; 2]>,
    /// Periods from its first event to that time. They are of equal length but for the last, which may hold a long silence.
    pub activity: Vec<Activity>,
    /// Its chain of summaries, oldest first.
    pub summaries: Vec<ChainEntry>,
    /// Its last events, newest first.
    pub recent: Vec<RecentEvent>,
}

/// A node that another has met.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Partner {
    /// Who it is.
    #[serde(flatten)]
    pub node: NodeBrief,
    /// The events to it.
    pub sent: usize,
    /// The events from it.
    pub received: usize,
}

/// A node's events in one period.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Activity {
    /// The first time of the period.
    pub start: String,
    /// The first time after it.
    pub end: String,
    /// The number of events.
    pub events: usize,
}

/// One summary of a node.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ChainEntry {
    /// When it was written.
    pub time: String,
    /// The index of that time's period in [`Profile::activity`].
    pub period: usize,
    /// What it says.
    pub text: String,
    /// Whether it is an extract of the events, and not a language model's.
    pub extract: bool,
    /// The turn that the node's topics had taken since the summary before, if any.
    #[schemars(with = "Option<std::collections::BTreeMap<String, Vec<String>>>")]
    pub turn: Option<Turn>,
}

/// An event of a node.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RecentEvent {
    /// When it happened; `None` for a static run.
    pub time: Option<String>,
    /// Who acted.
    pub source: String,
    /// Who or what was acted on.
    pub destination: String,
    /// Its type, if it has one.
    #[serde(rename = "type", skip_serializing_if = "String::is_empty")]
    pub event_type: String,
    /// What was said.
    pub text: String,
    /// The source's own text.
    pub source_text: String,
    /// The destination's own text.
    pub destination_text: String,
}

/// The node of this id and kind. Without a kind, a source comes before a destination.
pub fn node_option(dataset: &Dataset, id: &str, kind: Option<End>) -> Result<NodeId> {
    let find = |end| find_node(&dataset.graph, id, end);
    kind.map_or_else(|| find(End::Source).or_else(|error| find(End::Destination).map_err(|_| error)), find)
}

impl NodeOptions {
    /// The node's profile, which shows no event, text or summary from the time on.
    pub fn answer(&self, engine: &Engine) -> Result<Profile> {
        let dataset = engine.dataset();
        let graph = &dataset.graph;
        let node = node_option(dataset, &self.id, self.kind)?;
        cross_common::ensure_argument!(self.at.is_none() || engine.time().is_some(), "a static run has no times");
        let time = time_option(dataset, "at", self.at.as_deref())?.or(engine.time());
        let past = graph.before(time.unwrap_or(Time::MAX));
        let shown = |time| format_time(time, graph.clock());

        let history = past.history(node);
        let bounds = if time.is_some() { period_bounds(past, history) } else { Vec::new() };
        let before = |time| history.partition_point(|&link| past.event(link).time < time);
        let activity = bounds.windows(2).map(|ends| Activity {
            start: shown(ends[0]),
            end: shown(ends[1]),
            events: before(ends[1]) - before(ends[0]),
        });
        let chain = past.chain(node);
        let recipe = engine.run().manifest.recipe.as_ref();
        let summaries = chain.iter().zip(turns(graph, node, chain)).map(|(summary, turn)| {
            let text = graph.chains().texts().get(summary.text);
            ChainEntry {
                time: shown(summary.time),
                period: bounds.partition_point(|&bound| bound <= summary.time).saturating_sub(1),
                text: text.to_owned(),
                extract: recipe.is_some_and(|recipe| recipe.is_extract(graph, summary.time, node, text)),
                turn,
            }
        });
        let recent = past.recent(node, RECENT_EVENTS).iter().rev().map(|&link| RecentEvent {
            time: time.map(|_| shown(past.event(link).time)),
            source: dataset.id(past.event(link).source).to_owned(),
            destination: dataset.id(past.event(link).destination).to_owned(),
            event_type: past.schema().type_name(past.event_type(link.event())).to_owned(),
            text: past.event_text(link).to_owned(),
            source_text: past.node_text(past.event(link).source).to_owned(),
            destination_text: past.node_text(past.event(link).destination).to_owned(),
        });
        let partners = partners(past, node);
        let pairs = (0..partners.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        let partner = |&(node, [received, sent]): &(NodeId, [usize; 2])| Partner {
            node: NodeBrief::of(engine, node, time),
            sent,
            received,
        };
        Ok(Profile {
            is_destination: history.iter().any(|link| !link.outgoing()),
            ties: pairs.filter(|&[a, b]| !past.between(partners[a].0, partners[b].0).is_empty()).collect(),
            partners: partners.iter().map(partner).collect(),
            node: NodeBrief::of(engine, node, time),
            time: time.map(shown),
            fitted_on: time.is_some() && time <= engine.fitted_until(),
            is_source: !PredictOptions::asks_for_classes(engine.run())
                && engine.eligible(End::Source, None).is_ok_and(|sources| sources.binary_search(&node).is_ok()),
            activity: activity.collect(),
            summaries: summaries.collect(),
            recent: recent.collect(),
        })
    }
}

/// The commonest of a node's latest partners, each with the events from it and to it. Of equal ones, the latest comes first.
fn partners(past: Past, node: NodeId) -> Vec<(NodeId, [usize; 2])> {
    let mut counts = BTreeMap::<NodeId, ([usize; 2], usize)>::new();
    for (place, link) in past.recent(node, COUNTED_EVENTS).iter().enumerate().filter(|own| own.1.partner() != node) {
        let (own, latest) = counts.entry(link.partner()).or_default();
        own[usize::from(link.outgoing())] += 1;
        *latest = place;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, ([received, sent], latest))| std::cmp::Reverse((received + sent, latest)));
    counts.into_iter().take(PARTNERS).map(|(partner, (own, _))| (partner, own)).collect()
}

/// The times between periods, from the first event to the end of the view. They are whole units apart where they can be.
/// If the node has long been idle, that is one last period, so that its events do not all fall into the first.
fn period_bounds(past: Past, history: &[Link]) -> Vec<Time> {
    let Some((&first, &last)) = history.first().zip(history.last()) else { return Vec::new() };
    let [first, last] = [first, last].map(|link| past.event(link).time);
    let is_idle = first < last && past.now().since(last) > IDLE * last.since(first);
    let (span, periods) = if is_idle { (last.since(first), PERIODS - 2) } else { (past.now().since(first), PERIODS) };
    let length = if span > 2.0 { (span / periods as f64).ceil() } else { span / periods as f64 };
    let end = if is_idle { last.shifted(length).next().min(past.now()) } else { past.now() };
    let starts = (0..PERIODS).map(|period| first.shifted(period as f64 * length));
    let mut bounds: Vec<Time> = starts.take_while(|&start| start < end).chain([past.now()]).collect();
    bounds.dedup();
    bounds
}
