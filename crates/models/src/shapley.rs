//! Dividing a score among the kinds of evidence behind it.

use std::ops::Range;

use cross_nn::Result;

/// The exact Shapley value of each run of columns of these `sizes`, for the first row of `features` against each of the
/// others in turn. The values sum to that row's score less the others' mean.
pub fn shapley(sizes: &[usize], features: &[f32], score: impl Fn(Vec<f32>) -> Result<Vec<f32>>) -> Result<Vec<f32>> {
    let width = sizes.iter().sum();
    let (own, others) = features.split_at(width);
    let ranges = sizes.iter().scan(0, |end, &columns| {
        *end += columns;
        Some(*end - columns..*end)
    });
    // Columns that are the same in all rows have no effect, and each run that is left out halves the work.
    let differs = |range: &Range<usize>| others.chunks(width).any(|row| row[range.clone()] != own[range.clone()]);
    let players: Vec<_> = ranges.enumerate().filter(|(_, range)| differs(range)).collect();

    let worth = |coalition: usize| {
        let mut mixed = others.to_vec();
        for (_, (_, range)) in players.iter().enumerate().filter(|(player, _)| coalition >> player & 1 == 1) {
            mixed.chunks_mut(width).for_each(|row| row[range.clone()].copy_from_slice(&own[range.clone()]));
        }
        score(mixed).map(|scores| scores.iter().sum::<f32>() / scores.len() as f32)
    };
    let worths = (0..1 << players.len()).map(worth).collect::<Result<Vec<f32>>>()?;
    let factorial = |count: usize| (1..=count).product::<usize>() as f32;
    let mut effects = vec![0.0; sizes.len()];
    for (player, &(index, _)) in players.iter().enumerate() {
        let joins = (0..worths.len()).filter(|coalition| coalition >> player & 1 == 0).map(|coalition| {
            let before = coalition.count_ones() as usize;
            let orders = factorial(before) * factorial(players.len() - 1 - before) / factorial(players.len());
            orders * (worths[coalition | 1 << player] - worths[coalition])
        });
        effects[index] = joins.sum();
    }
    Ok(effects)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_is_shared_and_a_term_is_not() {
        let score = |rows: Vec<f32>| Ok(rows.chunks(4).map(|row| row[0] * row[1] + row[2] * row[3]).collect());
        let effects = shapley(&[1; 4], &[2.0, 3.0, 1.0, 5.0, 0.0, 0.0, 1.0, 1.0], score).unwrap();
        assert_eq!(Vec::from_iter(effects.iter().map(|effect| (1e3 * effect).round())), [3e3, 3e3, 0.0, 4e3]);
    }
}
