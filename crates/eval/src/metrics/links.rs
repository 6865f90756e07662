//! From scores to MRR, Hits@k, AP and AUC.

use cross_graph::{Graph, NodeId, TAIL_DEGREE, Time};
use serde::{Deserialize, Serialize};

/// How one event fared against its negatives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// The true destination's [`rank`] among the negatives. It is infinite for one that was not ranked at all.
    pub rank: f64,
    /// The true destination's score, less the scorer's [threshold](crate::LinkScorer::threshold).
    pub positive: f32,
    /// The first negative's, likewise. AP and AUC take one negative an event, as the field does.
    pub negative: f32,
    /// Whether the source had gone to this destination before.
    pub repeated: bool,
    /// Whether training never saw one of the endpoints.
    pub inductive: bool,
    /// Whether one of them has few events or neighbours.
    pub tail: bool,
    /// Whether the source, and the destination, had had no event.
    pub new: [bool; 2],
}

/// The metrics of link prediction, each a fraction of 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    /// The number of events that were ranked.
    pub queries: usize,
    /// The mean reciprocal rank of the true destination.
    pub mrr: f64,
    /// The share of the events whose true destination came first.
    pub hits_at_1: f64,
    /// The share with it among the first 3.
    pub hits_at_3: f64,
    /// The share with it among the first 10.
    pub hits_at_10: f64,
    /// The average precision, with one negative an event.
    pub ap: f64,
    /// The area under the ROC curve, with one negative an event.
    pub auc: f64,
    /// The F1 of calling a score above the threshold a link.
    pub f1: f64,
    /// The normalised discounted cumulative gain.
    pub ndcg: f64,
    /// The same, with no gain beyond the first 10. Results of 0.2.0 and earlier have 0.
    #[serde(default)]
    pub ndcg_at_10: f64,
}

/// Metrics of all events, and of those of each kind; `None` for a kind without events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakdown {
    /// The metrics of all events.
    #[serde(flatten)]
    pub all: Metrics,
    /// The metrics of the events whose source had gone to the destination before.
    pub repeated_pairs: Option<Metrics>,
    /// The metrics of the events whose source had never gone to the destination.
    pub new_pairs: Option<Metrics>,
    /// The metrics of the events between nodes that training saw.
    pub transductive: Option<Metrics>,
    /// The metrics of the events with a node that training did not see.
    pub inductive: Option<Metrics>,
    /// The metrics of the events between well connected nodes.
    pub head: Option<Metrics>,
    /// The metrics of the events with a node that has few events or neighbours.
    pub tail: Option<Metrics>,
    /// The metrics of the events that were their source's first.
    pub new_sources: Option<Metrics>,
    /// The metrics of the events that were their destination's first.
    pub new_destinations: Option<Metrics>,
    /// Beside sampled negatives, the metrics against all destinations, of as many of the events as time allows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub all_destinations: Option<Metrics>,
}

/// Any metrics, of all queries and of those about well and poorly connected nodes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ByDegree<T> {
    /// The metrics of all queries.
    #[serde(flatten)]
    pub all: T,
    /// The metrics of the queries about well connected nodes, if there are any.
    pub head: Option<T>,
    /// The metrics of the queries about nodes with few events, if there are any.
    pub tail: Option<T>,
}

impl<T> ByDegree<T> {
    /// Measures all queries, the heads and the tails. `measure` gets the indices of each group.
    pub fn of(is_tail: &[bool], measure: impl Fn(&[usize]) -> T) -> ByDegree<T> {
        let all = Vec::from_iter(0..is_tail.len());
        let (tail, head): (Vec<_>, Vec<_>) = all.iter().partition(|&&index| is_tail[index]);
        let [head, tail] = [head, tail].map(|indices| (!indices.is_empty()).then(|| measure(&indices)));
        ByDegree { all: measure(&all), head, tail }
    }
}

/// Whether one of the nodes has had few events before the time.
pub fn has_tail(graph: &Graph, time: Time, nodes: impl IntoIterator<Item = NodeId>) -> bool {
    nodes.into_iter().any(|node| graph.before(time).history(node).len() <= TAIL_DEGREE)
}

/// The rank of a score: 1, plus the negatives scored higher, plus half of those tied. A constant scorer thus lands in
/// the middle.
pub fn rank(positive: f32, negatives: &[f32]) -> f64 {
    let halves: usize =
        negatives.iter().map(|&negative| usize::from(negative > positive) + usize::from(negative >= positive)).sum();
    1.0 + halves as f64 / 2.0
}

impl Metrics {
    /// The metrics of some outcomes, or `None` if there are none. AP and AUC are the means of those of each `batch`
    /// outcomes; with 0, they are taken over all.
    pub fn of(outcomes: &[Outcome], batch: usize) -> Option<Metrics> {
        let queries = Some(outcomes.len()).filter(|&queries| queries > 0)?;
        let mean = |value: &dyn Fn(f64) -> f64| {
            outcomes.iter().map(|outcome| value(outcome.rank)).sum::<f64>() / queries as f64
        };
        let hits = |k: f64| mean(&|rank| f64::from(rank <= k));
        let of_batch = |outcomes: &[Outcome]| {
            ap_and_auc(
                outcomes.iter().flat_map(|outcome| [(outcome.positive, true), (outcome.negative, false)]).collect(),
            )
        };
        let (aps, aucs): (Vec<_>, Vec<_>) =
            outcomes.chunks(if batch == 0 { queries } else { batch }).map(of_batch).unzip();
        let [ap, auc] = [aps, aucs].map(|each| each.iter().sum::<f64>() / each.len() as f64);
        let called = |score: fn(&Outcome) -> f32| outcomes.iter().filter(|outcome| score(outcome) > 0.0).count() as f64;
        let (found, mistaken) = (called(|outcome| outcome.positive), called(|outcome| outcome.negative));
        Some(Metrics {
            queries,
            mrr: mean(&f64::recip),
            hits_at_1: hits(1.0),
            hits_at_3: hits(3.0),
            hits_at_10: hits(10.0),
            ap,
            auc,
            f1: 2.0 * found / (found + mistaken + queries as f64),
            ndcg: mean(&|rank| (1.0 + rank).log2().recip()),
            ndcg_at_10: mean(&|rank| f64::from(rank <= 10.0) / (1.0 + rank).log2()),
        })
    }
}

impl Breakdown {
    /// The breakdown of some outcomes, or `None` if there are none. `batch` is as in [`Metrics::of`].
    pub fn of(outcomes: &[Outcome], batch: usize) -> Option<Breakdown> {
        let part =
            |keep: fn(&Outcome) -> bool| Metrics::of(&outcomes.iter().copied().filter(keep).collect::<Vec<_>>(), batch);
        Some(Breakdown {
            all: part(|_| true)?,
            repeated_pairs: part(|outcome| outcome.repeated),
            new_pairs: part(|outcome| !outcome.repeated),
            transductive: part(|outcome| !outcome.inductive),
            inductive: part(|outcome| outcome.inductive),
            head: part(|outcome| !outcome.tail),
            tail: part(|outcome| outcome.tail),
            new_sources: part(|outcome| outcome.new[0]),
            new_destinations: part(|outcome| outcome.new[1]),
            all_destinations: None,
        })
    }
}

/// Equal scores form one threshold, and count as half in the AUC.
pub(super) fn ap_and_auc(mut scored: Vec<(f32, bool)>) -> (f64, f64) {
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut positives, mut negatives, mut precision, mut pairs) = (0.0, 0.0, 0.0, 0.0);
    for tied in scored.chunk_by(|a, b| a.0 == b.0) {
        let right = tied.iter().filter(|(_, is_positive)| *is_positive).count() as f64;
        let wrong = tied.len() as f64 - right;
        pairs += wrong * (positives + right / 2.0);
        (positives, negatives) = (positives + right, negatives + wrong);
        precision += right * positives / (positives + negatives);
    }
    (precision / positives, pairs / (positives * negatives))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_count_as_half() {
        assert_eq!(rank(0.0, &[0.0; 100]), 51.0);
        assert_eq!(rank(2.0, &[3.0, 2.0, 1.0]), 2.5);
    }

    #[test]
    fn ap_and_auc_match_a_hand_worked_case() {
        // Precision is 1, 2/3 and 3/5 at the positives; they beat 3, 2.5 and 1 of the 3 negatives.
        let scored = vec![(0.9, true), (0.7, false), (0.7, true), (0.4, false), (0.3, true), (0.1, false)];
        let (ap, auc) = ap_and_auc(scored);
        assert!((ap - (1.0 + 2.0 / 3.0 + 0.6) / 3.0).abs() < 1e-12 && (auc - 6.5 / 9.0).abs() < 1e-12);
    }
}
