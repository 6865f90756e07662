//! Skip-gram with negative sampling (Mikolov et al., 2013). Plain loops suit it better than a backward pass.

use cross_graph::Random;
use cross_nn::simd::{add_scaled, dot, sigmoid, vectorised};

use super::Table;

const NEGATIVES: usize = 5;
const FIRST_RATE: f32 = 0.025;

/// A vector for each token, which predicts the labels of the tokens around it. Each of the `labellings` gives every token
/// one, and they take turns. The reach of a context is drawn from 1 to `window`, as in word2vec.
pub(super) fn skip_gram(
    sequences: &[Vec<u32>],
    labellings: &[Vec<u32>],
    width: usize,
    window: usize,
    random: &mut Random,
) -> Table {
    let (tokens, labels) =
        (labellings[0].len(), labellings.iter().flatten().max().map_or(0, |&last| last as usize + 1));
    let mut vectors: Table =
        (0..tokens).map(|_| (0..width).map(|_| (random.unit() as f32 - 0.5) / width as f32).collect()).collect();
    let mut contexts = vec![0.0; labels * width];
    let mut counts = vec![0f64; labels];
    let mut change = vec![0.0; width];
    for labelling in labellings {
        sequences.iter().flatten().for_each(|&token| counts[labelling[token as usize] as usize] += 1.0);
    }
    let scale = 32.0 * labels as f64 / counts.iter().map(|count| count.powf(0.75)).sum::<f64>();
    let urn: Vec<u32> = counts
        .iter()
        .zip(0..)
        .flat_map(|(count, token)| vec![token; (scale * count.powf(0.75)).ceil() as usize])
        .collect();
    vectorised(
        #[inline(always)]
        || {
            for (done, sequence) in sequences.iter().enumerate() {
                let rate = FIRST_RATE * (1.0 - done as f32 / sequences.len() as f32);
                for (position, &token) in sequence.iter().enumerate() {
                    let reach = 1 + random.below(window);
                    let vector = &mut vectors[token as usize];
                    for other in (position.saturating_sub(reach)..sequence.len().min(position + reach + 1))
                        .filter(|&other| other != position)
                    {
                        change.fill(0.0);
                        let label = labellings[(done + other) % labellings.len()][sequence[other] as usize];
                        for draw in 0..=NEGATIVES {
                            let context = if draw == 0 { label } else { *random.pick(&urn) };
                            let context = &mut contexts[context as usize * width..][..width];
                            let step = rate * (f32::from(draw == 0) - sigmoid(dot(vector, context)));
                            add_scaled(&mut change, step, context);
                            add_scaled(context, step, vector);
                        }
                        add_scaled(vector, 1.0, &change);
                    }
                }
            }
        },
    );
    vectors
}
