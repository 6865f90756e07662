//! What changed for one node in a period, in sentences that each cite their events.
//!
//! The period is compared with the one of equal length before it. Every fact is counted, so no model is needed.

mod claims;
mod topics;
mod wording;

use anyhow::Result;
use clap::Args;
use cross_common::{ensure_argument, invalid_argument};
use cross_data::{End, format_time};
use cross_graph::{Link, NodeId, Past, Time};
use cross_ranker::{node_name, short};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::wording::word_brief;
use super::{
    engine::Engine,
    info::NodeBrief,
    options::{kind_parser, time_option},
    profile::node_option,
    spelling::{Word, optional_word, word},
};

/// The characters of a cited event's text that are shown.
const CITED_CHARS: usize = 300;

/// The options of `cross brief`.
#[derive(Clone, Debug, Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BriefOptions {
    /// The node's id.
    #[serde(deserialize_with = "word")]
    #[schemars(with = "Word")]
    #[arg(allow_negative_numbers = true)]
    pub id: String,
    /// Which node is meant, where a source and a destination have the same id.
    #[serde(default)]
    #[arg(long, value_parser = kind_parser())]
    pub kind: Option<End>,
    /// The period's first time. It is compared with the period of the same length before it.
    #[serde(deserialize_with = "word")]
    #[schemars(with = "Word")]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub since: String,
    /// The time before which the period ends, if it is not to run to the last event.
    #[serde(default, deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub until: Option<String>,
}

/// What changed for a node.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Brief {
    /// Who it is.
    #[serde(flatten)]
    pub node: NodeBrief,
    /// The period's first time.
    pub since: String,
    /// The time before which it ends.
    pub until: String,
    /// The first time of the earlier period, which ends where this one starts.
    pub compared_since: String,
    /// What can be said. There is nothing if the node has had no event in either period.
    pub claims: Vec<Claim>,
}

/// One sentence, with its grounds.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Claim {
    /// What it is about: `activity`, `came`, `went`, `more`, `less`, `type`, `new_topic`, `stopped_topic` or `next`.
    pub about: &'static str,
    /// The sentence.
    pub text: String,
    /// The computed sentence, if `text` is a language model's wording of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub computed: Option<String>,
    /// The events that show it, oldest first. Each is in the period or in the earlier one.
    pub events: Vec<Citation>,
    /// The nodes that it shows, by which an erasure finds a model's wording.
    #[serde(skip)]
    nodes: Vec<NodeId>,
}

/// An event that a claim rests on.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Citation {
    /// Who acted.
    pub source: String,
    /// Who or what was acted on.
    pub destination: String,
    /// When.
    pub time: String,
    /// Its type, if it has one.
    #[serde(rename = "type", skip_serializing_if = "String::is_empty")]
    pub event_type: String,
    /// The start of its text.
    pub text: String,
    /// The start of the source's own text.
    pub source_text: String,
    /// The start of the destination's own text.
    pub destination_text: String,
}

/// A node's events in the two periods.
#[derive(Clone, Copy)]
struct Periods<'a> {
    engine: &'a Engine,
    node: NodeId,
    /// The graph up to the end of the later one.
    past: Past<'a>,
    /// Those of the earlier period, and then those of the one that is asked about.
    links: [&'a [Link]; 2],
    /// The times at which the two start.
    starts: [Time; 2],
}

impl Periods<'_> {
    fn name(&self, node: NodeId) -> String {
        short(&node_name(self.engine.dataset(), self.past, node), 100)
    }

    fn claim(&self, about: &'static str, text: String, cited: impl IntoIterator<Item = Link>) -> Claim {
        let (dataset, past, mut cited) = (self.engine.dataset(), self.past, Vec::from_iter(cited));
        cited.sort_by_key(|link| link.event());
        cited.dedup_by_key(|link| link.event());
        let citation = |&link: &Link| {
            let event = past.event(link);
            Citation {
                source: dataset.id(event.source).to_owned(),
                destination: dataset.id(event.destination).to_owned(),
                time: format_time(event.time, past.clock()),
                event_type: past.schema().type_name(past.event_type(link.event())).to_owned(),
                text: short(past.event_text(link), CITED_CHARS),
                source_text: short(past.node_text(event.source), CITED_CHARS),
                destination_text: short(past.node_text(event.destination), CITED_CHARS),
            }
        };
        let nodes = cited.iter().map(|link| link.partner()).chain([self.node]).collect();
        Claim { about, text, computed: None, events: cited.iter().map(citation).collect(), nodes }
    }
}

/// How far a count's share of the later total is from its share of the earlier, in standard deviations: the signed root
/// of the likelihood-ratio statistic.
fn shift([before, now]: [usize; 2], totals: [f64; 2]) -> f64 {
    let (counts, rate) = ([before as f64, now as f64], (before + now) as f64 / (totals[0] + totals[1]));
    let term = |count: f64, total: f64| if count > 0.0 { count * (count / (rate * total)).ln() } else { 0.0 };
    (2.0 * (term(counts[0], totals[0]) + term(counts[1], totals[1])))
        .max(0.0)
        .sqrt()
        .copysign(counts[1] - rate * totals[1])
}

impl BriefOptions {
    /// The brief, which reads no event from `until` on.
    pub fn answer(&self, engine: &Engine) -> Result<Brief> {
        let (dataset, graph) = (engine.dataset(), &engine.dataset().graph);
        let present = engine.time().filter(|_| !dataset.is_static());
        let present =
            present.ok_or_else(|| invalid_argument!("a brief needs events with times, and a temporal run"))?;
        let (node, shown) = (node_option(dataset, &self.id, self.kind)?, |time| format_time(time, graph.clock()));
        let since = time_option(dataset, "since", Some(&self.since))?.unwrap_or(present);
        // Time after the data's end is no silence.
        let until = time_option(dataset, "until", self.until.as_deref())?.map_or(present, |until| until.min(present));
        ensure_argument!(since < until, "`since` must be before the end of the period, which is {}", shown(until));
        let earlier = Time::from_billionths(2 * since.billionths() - until.billionths()).unwrap_or(Time::MIN);
        let (past, first) = (graph.before(until), graph.events()[graph.regular().start].time);
        let starts = [earlier.max(first).min(since), since];
        let history = past.history(node);
        let [from, middle] = starts.map(|start| history.partition_point(|&link| past.event(link).time < start));
        let periods = Periods { engine, node, past, links: [&history[from..middle], &history[middle..]], starts };
        let mut claims = Vec::new();
        if from < history.len() {
            claims.push(periods.activity());
            claims.extend([periods.partners(), periods.types(), periods.topics()].into_iter().flatten());
            claims.extend(periods.next((until < present).then_some(until))?);
        }
        let [compared_since, since] = starts.map(shown);
        Ok(Brief { node: NodeBrief::of(engine, node, Some(until)), since, until: shown(until), compared_since, claims })
    }
}
