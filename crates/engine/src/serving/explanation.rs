//! Why a pair scores as it does.

use std::collections::BTreeMap;

use anyhow::Result;
use cross_common::ensure_argument;
use cross_data::{End, format_time};
use cross_eval::sample;
use cross_graph::{EventId, NEWCOMER, NodeId, Random, Time};
use cross_models::{AttentionTrace, Batch, Reason};
use cross_nn::Pass;
use cross_ranker::{Explained, node_name};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    engine::Engine,
    ranking::RankOptions,
    reasons::{Division, ENCODER, TYPE, WHOLE_MODEL, of_destination, of_source},
    snapshot::Snapshot,
};

/// The other nodes that the pair is compared with.
const OTHERS: usize = 64;
const RANKED: usize = 100;
/// The most that are shown of the attended events, of the links between the two, and of each one's other events.
const ATTENDED: usize = 8;
const LINKS: usize = 5;
const LATEST: usize = 3;
/// A kind of evidence gets room in the timeline if it has this share of all that moved the score.
const NOTABLE: f32 = 0.15;
/// A smaller part of a score is rounding error.
const NEGLIGIBLE: f32 = 1e-3;

/// Why a link scores as it does.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Explanation {
    /// The model's label.
    pub model: String,
    /// Whether the run's summaries are on a schedule that reads the future.
    pub reads_future: bool,
    /// What a reader must know before trusting the score, in sentences.
    pub warnings: Vec<String>,
    /// The link's source.
    pub source: Party,
    /// The link's destination.
    pub destination: Party,
    /// The time that was asked about, as the user would write it.
    pub time: String,
    /// The link's logit.
    pub score: f32,
    /// Its rank in the list that was asked about; `None` below the first 100.
    pub rank: Option<usize>,
    /// The mean score of some other candidates of that list.
    pub typical_score: f32,
    /// What moved the score, the largest first. The effects add up to the difference between the two scores.
    pub reasons: Vec<Contribution>,
    /// The events and summaries that bear on the link, oldest first.
    pub timeline: Vec<Entry>,
}

/// One kind of evidence, with its part in a score.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Contribution {
    /// The kind, in words for a person.
    pub name: &'static str,
    /// The logits that it adds.
    pub effect: f32,
    /// What the past holds of it, such as the number of earlier links; empty if there is no short answer.
    pub detail: String,
}

/// One end of an explained link.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Party {
    /// Its id, as the user wrote it.
    pub id: String,
    /// Its text at the time.
    pub text: String,
    /// The number of its earlier events.
    pub events: usize,
    /// How many of them went from this node to the other.
    pub events_to_other: usize,
}

/// An event around the two nodes, or a summary of one of them.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Entry {
    /// Its time, as the user would write it.
    pub time: String,
    /// Whose history it is in: `source`, `destination` or `both`.
    pub side: &'static str,
    /// Why it is shown: `link` between the two, `path` through a third node, `attended`, `latest` or `summary`.
    pub shown_as: &'static str,
    /// An event's source and destination. A summary has none.
    pub link: Option<[String; 2]>,
    /// The event's text, or the summary.
    pub text: String,
    /// The share of the last layer's attention, if that layer had a notable part in the score.
    pub attention: Option<f32>,
}

pub(super) fn explain_at(
    engine: &Engine,
    snapshot: &Snapshot,
    given: End,
    link @ [source, destination]: [NodeId; 2],
    options: &RankOptions,
) -> Result<Explanation> {
    let (past, time, listed) = (snapshot.past(), snapshot.time, given.other());
    let mut others = snapshot.eligible(listed);
    others.retain(|node| !link.contains(node) && !options.with.contains(node));
    ensure_argument!(!others.is_empty(), "there is no other {} to compare with at that time", listed.name());
    ensure_argument!(!options.with.contains(&destination), "the destination is among those of `with` already");
    let others = sample(0..others.len(), OTHERS, &mut Random::new(0)).into_iter().map(|index| others[index]);
    let candidates = Vec::from_iter([link[listed as usize]].into_iter().chain(others));
    let divide = if given == End::Source { of_source } else { of_destination };
    let Division { score, typical_score, mut reasons, type_detail } =
        divide(snapshot, engine.ranker(snapshot, given, options)?, link[given as usize], candidates, options)?;
    let notable = NOTABLE * reasons.iter().map(|reason| reason.effect.abs()).sum::<f32>();
    let encoder_matters =
        reasons.iter().any(|own| own.name == WHOLE_MODEL || own.name == ENCODER && own.effect.abs() >= notable);
    reasons.retain(|reason| reason.effect.abs() > NEGLIGIBLE);
    reasons.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));

    let trace = AttentionTrace::default();
    if encoder_matters {
        let (scorer, pair) = (snapshot.scorer()?, [cross_models::Query::new(past, source, vec![destination])]);
        scorer.model.score(&Batch { trace: Some(&trace), ..scorer.batch(Pass::inference(scorer.device), &pair) })?;
    }
    let pair = Explained::new(snapshot.dataset, past, link).beside(&options.with, options.event_type);
    let mut supporting = Vec::new();
    let contribution = |reason: &Reason| {
        let support = pair.support(reason);
        supporting.extend(support.events.into_iter().filter(|_| reason.effect >= notable));
        let detail = if reason.name == TYPE { type_detail.clone() } else { support.detail };
        Contribution { name: support.name.unwrap_or(reason.name), effect: reason.effect, detail }
    };
    let reasons = reasons.iter().map(contribution).collect();
    let ranked = RankOptions { top: RANKED, ..options.clone() };
    let ranked = engine.rank_in(snapshot, given, &[link[given as usize]], &ranked)?.predictions;
    let is_fitted = engine.fitted_until().is_some_and(|end| time <= end);
    let fitted = is_fitted
        .then(|| "The model was fitted on events from that time on, so its score there is no forecast.".to_owned());
    Ok(Explanation {
        warnings: fitted.into_iter().chain(engine.staleness().filter(|_| engine.time() == Some(time))).collect(),
        model: snapshot.run.config.model.label(),
        reads_future: snapshot.run.manifest.reads_future(),
        source: party(snapshot, source, destination),
        destination: party(snapshot, destination, source),
        time: format_time(time, past.clock()),
        score,
        rank: ranked
            .iter()
            .find(|found| [found.source.unwrap_or(NEWCOMER), found.destination] == link)
            .map(|found| found.rank),
        typical_score,
        reasons,
        timeline: timeline(snapshot, [source, destination], trace.take(), supporting, encoder_matters),
    })
}

fn party(snapshot: &Snapshot, node: NodeId, other: NodeId) -> Party {
    Party {
        id: if node == NEWCOMER { String::new() } else { snapshot.dataset.id(node).to_owned() },
        text: snapshot.past().node_text(node).to_owned(),
        events: snapshot.past().history(node).len(),
        events_to_other: snapshot.past().between(node, other).iter().filter(|link| link.outgoing()).count(),
    }
}

/// The events and summaries behind the notable parts of a score, and the latest of each end. Only the encoder reads a
/// whole chain, so each end's last summary is enough unless `whole_chains`.
fn timeline(
    snapshot: &Snapshot,
    ends: [NodeId; 2],
    attended: Vec<(EventId, f32)>,
    supporting: Vec<EventId>,
    whole_chains: bool,
) -> Vec<Entry> {
    let (past, graph) = (snapshot.past(), &snapshot.prepared.graph);
    let mut attention = BTreeMap::<EventId, f32>::new();
    attended.into_iter().for_each(|(event, weight)| *attention.entry(event).or_default() += weight);
    let mut attended: Vec<EventId> = attention.keys().copied().collect();
    attended.sort_by(|a, b| attention[b].total_cmp(&attention[a]));

    // Where an event is shown on several grounds, the last one is named.
    let mut events = BTreeMap::<EventId, &'static str>::new();
    for [node, other] in [ends, [ends[1], ends[0]]] {
        let mut links =
            Vec::from_iter(past.recent(node, 16 * LATEST).iter().rev().filter(|link| link.partner() != other));
        // A message to several is shown once.
        links.dedup_by_key(|link| (past.event(**link).time, past.event(**link).text));
        events.extend(links.into_iter().take(LATEST).map(|link| (link.event(), "latest")));
    }
    events.extend(attended.into_iter().take(ATTENDED).map(|event| (event, "attended")));
    events.extend(supporting.into_iter().map(|event| (event, "path")));
    events.extend(past.between(ends[0], ends[1]).iter().rev().take(LINKS).map(|link| (link.event(), "link")));

    let entry = |time: Time, about: &[NodeId], text: &str| {
        let side = match ends.map(|end| about.contains(&end)) {
            [true, true] => "both",
            [true, false] => "source",
            _ => "destination",
        };
        Entry {
            time: format_time(time, past.clock()),
            side,
            shown_as: "summary",
            link: None,
            text: text.to_owned(),
            attention: None,
        }
    };
    let events = events.into_iter().map(|(id, shown_as)| {
        let event = &past.events()[id as usize];
        let nodes = [event.source, event.destination];
        let (link, attention) =
            (Some(nodes.map(|node| node_name(snapshot.dataset, past, node))), attention.get(&id).copied());
        (event.time, Entry { shown_as, link, attention, ..entry(event.time, &nodes, graph.texts().get(event.text)) })
    });
    let chain = |node| {
        let chain = past.chain(node);
        if whole_chains { chain } else { &chain[chain.len().saturating_sub(1)..] }
    };
    let summaries = ends.iter().flat_map(|&node| chain(node).iter().map(move |summary| (node, summary)));
    let summaries = summaries
        .map(|(node, summary)| (summary.time, entry(summary.time, &[node], graph.chains().texts().get(summary.text))));
    let mut entries: Vec<_> = events.chain(summaries).collect();
    entries.sort_by_key(|(time, _)| *time);
    entries.into_iter().map(|(_, entry)| entry).collect()
}
