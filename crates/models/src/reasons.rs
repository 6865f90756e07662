//! Dividing a score among the kinds of evidence behind it.

use cross_nn::Result;
use serde::Serialize;

/// One kind of evidence, and its part in a score.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reason {
    /// The kind of evidence, in words for a person.
    pub name: &'static str,
    /// The logits that it adds to the score.
    pub effect: f32,
}

/// A kind of evidence: its name, and the number of consecutive feature columns that it takes.
pub(crate) type Kind = (&'static str, usize);

/// The exact Shapley value of each kind, for the first row of `features` against each of the others in turn.
/// The effects sum to that row's score less the others' mean. A kind that is the same in all rows is left out.
pub(crate) fn shapley(
    kinds: &[Kind],
    features: &[f32],
    score: impl Fn(Vec<f32>) -> Result<Vec<f32>>,
) -> Result<Vec<Reason>> {
    let width = kinds.iter().map(|(_, columns)| columns).sum();
    let (own, others) = features.split_at(width);
    let ranges = kinds.iter().scan(0, |end, &(name, columns)| {
        *end += columns;
        Some((name, *end - columns..*end))
    });
    let differs =
        |range: &std::ops::Range<usize>| others.chunks(width).any(|row| row[range.clone()] != own[range.clone()]);
    let players: Vec<_> = ranges.filter(|(_, range)| differs(range)).collect();

    let worth = |coalition: usize| {
        let mut mixed = others.to_vec();
        for (_, (_, range)) in players.iter().enumerate().filter(|(player, _)| coalition >> player & 1 == 1) {
            mixed.chunks_mut(width).for_each(|row| row[range.clone()].copy_from_slice(&own[range.clone()]));
        }
        score(mixed).map(|scores| scores.iter().sum::<f32>() / scores.len() as f32)
    };
    let worths = (0..1 << players.len()).map(worth).collect::<Result<Vec<f32>>>()?;
    let factorial = |count: usize| (1..=count).product::<usize>() as f32;
    let effect = |player: usize| {
        let joins = (0..worths.len()).filter(|coalition| coalition >> player & 1 == 0).map(|coalition| {
            let before = coalition.count_ones() as usize;
            let orders = factorial(before) * factorial(players.len() - 1 - before) / factorial(players.len());
            orders * (worths[coalition | 1 << player] - worths[coalition])
        });
        joins.sum()
    };
    Ok(players.iter().enumerate().map(|(player, &(name, _))| Reason { name, effect: effect(player) }).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_is_shared_and_a_term_is_not() {
        let kinds = [("a", 1), ("b", 1), ("same", 1), ("c", 1)];
        let score = |rows: Vec<f32>| Ok(rows.chunks(4).map(|row| row[0] * row[1] + row[2] * row[3]).collect());
        let reasons = shapley(&kinds, &[2.0, 3.0, 1.0, 5.0, 0.0, 0.0, 1.0, 1.0], score).unwrap();
        let found: Vec<_> = reasons.iter().map(|reason| (reason.name, (1e3 * reason.effect).round())).collect();
        assert_eq!(found, [("a", 3e3), ("b", 3e3), ("c", 4e3)]);
    }
}
