//! How close a written text is to the real one.

use cross_nn::simd::dot;
use serde::{Deserialize, Serialize};

/// Bounds the table of the longest common subsequence.
const MAX_WORDS: usize = 10_000;

/// How much a written text and the real one have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overlap {
    /// The share of the written text that is matched.
    pub precision: f64,
    /// The share of the real text that is matched.
    pub recall: f64,
    /// The harmonic mean of the two.
    pub f1: f64,
}

/// The metrics of written texts, as means over the events.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TextMetrics {
    /// The number of texts that were written.
    pub queries: usize,
    /// The mean [`rouge_l`].
    pub rouge_l: Overlap,
    /// The mean [`bert_score`].
    pub bert_score: Overlap,
}

impl Overlap {
    fn of(precision: f64, recall: f64) -> Overlap {
        Overlap {
            precision,
            recall,
            f1: if precision + recall > 0.0 { 2.0 * precision * recall / (precision + recall) } else { 0.0 },
        }
    }

    /// The mean of each of the three figures.
    pub fn mean(all: &[Overlap]) -> Overlap {
        let mean = |of: fn(&Overlap) -> f64| all.iter().map(of).sum::<f64>() / all.len() as f64;
        Overlap { precision: mean(|one| one.precision), recall: mean(|one| one.recall), f1: mean(|one| one.f1) }
    }
}

/// ROUGE-L: the longest common subsequence of words, over each text's length (Lin, 2004). Letter case and punctuation
/// do not count.
pub fn rouge_l(written: &str, real: &str) -> Overlap {
    let [written, real] = [written, real].map(|text| {
        let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
        words.take(MAX_WORDS).map(str::to_lowercase).collect::<Vec<_>>()
    });
    let mut longest = vec![0; real.len() + 1];
    for word in &written {
        let mut diagonal = 0;
        for (index, other) in real.iter().enumerate() {
            let best = if word == other { diagonal + 1 } else { longest[index].max(longest[index + 1]) };
            diagonal = std::mem::replace(&mut longest[index + 1], best);
        }
    }
    let share = |words: usize| f64::from(longest[real.len()]) / words.max(1) as f64;
    Overlap::of(share(written.len()), share(real.len()))
}

/// BERTScore: each token's best cosine with a token of the other text (Zhang et al., 2020), from rows of `width`
/// numbers. The tokens that mark a text's ends can be matched, and are not counted.
pub fn bert_score(written: &[f32], real: &[f32], width: usize) -> Overlap {
    if written.len().min(real.len()) <= 2 * width {
        return Overlap::default();
    }
    let matched = |own: &[f32], other: &[f32]| {
        let cosine = |a: &[f32], b: &[f32]| dot(a, b) / (dot(a, a) * dot(b, b)).sqrt();
        let inner = own[width..own.len() - width].chunks(width);
        let best = inner.clone().map(|a| other.chunks(width).map(|b| cosine(a, b)).fold(f32::MIN, f32::max));
        f64::from(best.sum::<f32>()) / inner.len() as f64
    };
    Overlap::of(matched(written, real), matched(real, written))
}
