//! Metrics of top-k lists, and intervals for means over lists that share sources.

use std::collections::BTreeMap;

use cross_graph::NodeId;

/// The share of the `relevant` destinations, which are sorted, that the list holds.
pub fn recall(list: &[NodeId], relevant: &[NodeId]) -> f64 {
    list.iter().filter(|node| relevant.binary_search(node).is_ok()).count() as f64 / relevant.len() as f64
}

/// The normalised discounted cumulative gain of a list of at most `top`. The `relevant` destinations are sorted.
pub fn ndcg(list: &[NodeId], relevant: &[NodeId], top: usize) -> f64 {
    let gain = |index: usize| (index as f64 + 2.0).log2().recip();
    let hits = (0..list.len()).filter(|&index| relevant.binary_search(&list[index]).is_ok());
    hits.map(gain).fold(0.0, |sum, gain| sum + gain) / (0..relevant.len().min(top)).map(gain).sum::<f64>()
}

/// The mean of some values, each of one source, and its 95 % interval; `None` if there is only one source.
///
/// One source's values are alike, so the standard error is clustered by source (Liang and Zeger, 1986).
pub fn clustered_mean(values: impl Iterator<Item = (NodeId, f64)>) -> (f64, Option<[f64; 2]>) {
    let mut clusters: BTreeMap<NodeId, (f64, f64)> = BTreeMap::new();
    for (source, value) in values {
        let (sum, count) = clusters.entry(source).or_default();
        *sum += value;
        *count += 1.0;
    }
    let total: f64 = clusters.values().map(|(_, count)| count).sum();
    let mean = clusters.values().map(|(sum, _)| sum).sum::<f64>() / total;
    let squares: f64 = clusters.values().map(|(sum, count)| (sum - count * mean).powi(2)).sum();
    let sources = clusters.len() as f64;
    let margin = 1.96 * (squares * sources / (sources - 1.0)).sqrt() / total;
    (mean, (clusters.len() > 1).then_some([mean - margin, mean + margin]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Difference;

    #[test]
    fn a_list_scores_as_worked_by_hand() {
        assert_eq!(recall(&[7, 1, 4], &[1, 2, 4, 9]), 0.5);
        // Hits at ranks 2 and 3, where three were possible.
        let third = 3f64.log2().recip();
        assert!((ndcg(&[7, 1, 4], &[1, 2, 4, 9], 3) - (third + 0.5) / (1.0 + third + 0.5)).abs() < 1e-12);
        assert_eq!([ndcg(&[5], &[5], 10), ndcg(&[], &[5], 10)], [1.0, 0.0]);
    }

    #[test]
    fn repeating_a_source_does_not_narrow_the_interval() {
        let values = [0.0, 0.5, 1.0, 0.25];
        let plain = Difference::of(values.into_iter());
        let (mean, interval) = clustered_mean((0..4).zip(values).cycle().take(40));
        let [low, high] = interval.unwrap();
        assert!(mean == plain.mean && (low - plain.low).abs() < 1e-12 && (high - plain.high).abs() < 1e-12);
        assert_eq!(clustered_mean([(3, 0.5), (3, 1.0)].into_iter()), (0.75, None));
    }
}
