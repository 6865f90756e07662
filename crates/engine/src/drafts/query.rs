//! A draft compared with the past, and the features that it gives each candidate.

use cross_graph::{Link, NodeId, Past};
use cross_models::Facts;
use rustc_hash::FxHashMap;

use super::{
    Draft, NO_NODE,
    alike::{self, Alike},
    amount,
    company::{self, Company},
    cues::{self, Cues},
    index::{Field, MessageIndex, Messages},
    recency,
};
use crate::probability::Levelled;

/// The latest events of a candidate, and of the pair, whose times are read.
const RECENT: usize = 32;
/// The head's logit starts from this where the model gives no score, for want of a source.
const PRIOR: f32 = -6.0;

/// Those that all candidates of a query share, and those of the candidate's and the pair's activity.
const SHARED: usize = 12;
const ACTIVITY: usize = 12;
/// The numbers in a row. Stored heads depend on their order and meaning.
pub(super) const FEATURES: usize = SHARED + 2 + ACTIVITY + 2 * alike::FEATURES + cues::FEATURES + company::FEATURES;

/// The features of some candidates.
pub struct Rows {
    /// A row for each, end to end.
    pub features: Vec<f32>,
    /// The logit of each before the head corrects it.
    pub offsets: Vec<f32>,
}

/// One draft of one source, compared with the messages before one time.
pub struct DraftQuery<'a> {
    messages: Messages<'a>,
    facts: &'a Facts,
    source: NodeId,
    /// The number of the draft's distinct words.
    words: usize,
    /// By the whole text, and by the title.
    alike: [Alike; 2],
    cues: Cues,
    chosen: usize,
    company: Company,
    /// Whether the model's weights were trained on the draft's event, which only the fitting of a head may say.
    pub was_trained_on: bool,
}

impl<'a> DraftQuery<'a> {
    /// Looks the draft up. `source` may be [`NO_NODE`].
    pub fn new(index: &'a MessageIndex, past: Past<'a>, facts: &'a Facts, source: NodeId, draft: &Draft) -> Self {
        let messages = index.within(past);
        DraftQuery {
            messages,
            facts,
            source,
            words: Field::Whole.terms(&draft.text).len(),
            alike: [Field::Whole, Field::Title].map(|field| Alike::new(messages, field, &draft.text, source, facts)),
            cues: Cues::new(messages, &draft.text, source),
            chosen: distinct(&draft.with),
            company: Company::new(past, source, &draft.with, facts),
            was_trained_on: false,
        }
    }

    /// Puts other chosen destinations in place of the draft's.
    pub fn choose(&mut self, with: &[NodeId]) {
        self.chosen = distinct(with);
        self.company = Company::new(self.messages.past, self.source, with, self.facts);
    }

    /// The `count` nodes that the draft points to most, as far as `keep` agrees.
    pub fn suggestions(&self, count: usize, keep: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let mut sums = FxHashMap::<NodeId, f32>::default();
        let votes = self.alike.iter().flat_map(Alike::voted).chain(self.cues.voted()).chain(self.company.voted());
        votes.filter(|&(node, _)| keep(node)).for_each(|(node, vote)| *sums.entry(node).or_default() += vote);
        let mut nodes = Vec::from_iter(sums);
        let name = |node| self.messages.past.name(node);
        nodes.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then_with(|| name(a.0).cmp(name(b.0))));
        nodes.into_iter().take(count).map(|(node, _)| node).collect()
    }

    /// Whether the draft has words, and none of the most alike messages was from or to this node.
    pub(crate) fn is_off_topic_for(&self, node: NodeId) -> bool {
        self.words > 0 && !self.alike.iter().any(|alike| alike.has_voted_for(node))
    }

    /// Whether the draft has chosen destinations, and this node has no tie with any of them.
    pub(crate) fn is_stranger(&self, node: NodeId) -> bool {
        self.chosen > 0 && !self.company.is_tied(node)
    }

    /// The features of each candidate. `model` holds the run's own scores for them, which are not read without a source.
    pub fn rows(&self, candidates: &[NodeId], model: &Levelled) -> Rows {
        let has_source = self.source != NO_NODE;
        let source_events = if has_source { self.messages.past.history(self.source).len() } else { 0 };
        let [whole, title] = [0, 1].map(|field| self.alike[field].best());
        let shared: [f32; SHARED] = [
            f32::from(has_source),
            amount(source_events as f32),
            f32::from(has_source && self.was_trained_on),
            if has_source { (0.2 * model.level).clamp(-4.0, 4.0) } else { 0.0 },
            amount(self.words as f32),
            f32::from(self.chosen > 0),
            amount(self.chosen as f32),
            amount(self.company.events),
            whole[0],
            whole[1],
            title[0],
            title[1],
        ];
        let mut rows = Rows { features: Vec::with_capacity(candidates.len() * FEATURES), offsets: Vec::new() };
        for (&candidate, score) in candidates.iter().zip(&model.scores) {
            let relative = if has_source { (score - model.level).clamp(-30.0, 5.0) } else { PRIOR };
            rows.offsets.push(relative);
            let out = &mut rows.features;
            out.extend(shared);
            out.extend([0.3 * (relative - PRIOR), 3.0 * relative.min(0.0).exp()]);
            self.describe_activity(candidate, out);
            self.alike.iter().for_each(|alike| alike.describe(self.messages, self.source, candidate, self.facts, out));
            self.cues.describe(self.messages, candidate, out);
            self.company.describe(candidate, out);
        }
        rows
    }

    /// How much and how lately the candidate, and the pair, have sent and received.
    fn describe_activity(&self, candidate: NodeId, out: &mut Vec<f32>) {
        let past = self.messages.past;
        let pair = if self.source == NO_NODE { &[] } else { past.between(self.source, candidate) };
        for links in [past.history(candidate), pair] {
            let mut weights = [0.0; 2];
            let mut ages = [None; 2];
            let latest: &[Link] = &links[links.len().saturating_sub(RECENT)..];
            for &link in latest {
                let age = past.age(link);
                weights[usize::from(link.outgoing())] += recency(age, self.facts);
                ages[usize::from(link.outgoing())] = Some(age);
            }
            let sent = latest.iter().filter(|link| link.outgoing()).count();
            out.extend([amount(links.len() as f32), 2.0 * sent as f32 / (latest.len() + 1) as f32]);
            out.extend(weights.map(|weight| amount(10.0 * weight)));
            out.extend(ages.map(|age| age.map_or(0.0, |age| (3.5 - 3.0 * self.facts.log_age(age)).max(0.1))));
        }
    }
}

fn distinct(nodes: &[NodeId]) -> usize {
    nodes.iter().collect::<rustc_hash::FxHashSet<_>>().len()
}
