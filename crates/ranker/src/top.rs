//! The best few of many scored nodes.

use cross_graph::{NodeId, Past};

/// The `k` nodes with the highest weights, the highest first. Equal weights go by id.
pub fn top_k(weights: impl IntoIterator<Item = (NodeId, f32)>, k: usize) -> Vec<(NodeId, f32)> {
    // Each entry becomes one integer, the least for the best, since those compare several times faster.
    let flip = |bits: u32| if bits >> 31 == 0 { bits ^ (u32::MAX >> 1) } else { bits };
    let most = k.saturating_mul(2).max(32);
    let mut best = Vec::with_capacity(most.min(1024) + 1);
    // The best that has been dropped. Most of a long input is no better, and is passed over at once.
    let mut dropped = u64::MAX;
    for (node, weight) in weights {
        let entry = u64::from(flip(weight.to_bits())) << 32 | u64::from(node);
        if entry <= dropped {
            best.push(entry);
        }
        if best.len() > most {
            dropped = *best.select_nth_unstable(k).1;
            best.truncate(k);
        }
    }
    best.sort_unstable();
    best.into_iter().take(k).map(|entry| (entry as NodeId, f32::from_bits(flip((entry >> 32) as u32)))).collect()
}

/// As [`top_k`], but equal weights go by name. Ids follow the nodes' first events, so among nodes that have had none they
/// would give the future away.
pub fn top_by_name(past: Past, weights: impl Iterator<Item = (NodeId, f32)> + Clone, k: usize) -> Vec<(NodeId, f32)> {
    let mut best = top_k(weights.clone(), k.saturating_add(1));
    let order =
        |a: &(NodeId, f32), b: &(NodeId, f32)| b.1.total_cmp(&a.1).then_with(|| past.name(a.0).cmp(past.name(b.0)));
    if k > 0 && best.len() > k && best[k].1 == best[k - 1].1 {
        let least = best[k].1;
        best = weights.filter(|&(_, weight)| weight >= least).collect();
        best.select_nth_unstable_by(k, order);
    }
    best.truncate(k);
    best.sort_by(order);
    best
}

#[cfg(test)]
mod tests {
    use cross_graph::Random;

    use super::*;

    #[test]
    fn the_top_k_are_the_start_of_the_sorted_weights() {
        let mut random = Random::new(0);
        for (count, k) in [(0, 3), (5, 9), (500, 0), (500, 1), (500, 40), (500, usize::MAX)] {
            let mut weights = Vec::from_iter((0..count).map(|node| (node, random.below(50) as f32 - 25.0)));
            let mut sorted = weights.clone();
            sorted.sort_by_key(|&(_, weight)| -(weight as i32));
            sorted.truncate(k);
            random.shuffle(&mut weights);
            assert_eq!(top_k(weights, k), sorted);
        }
    }
}
