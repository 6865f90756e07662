//! From class scores to accuracy, F1 and AUC, as scikit-learn defines them.

use serde::{Deserialize, Serialize};

use super::links::ap_and_auc;

/// The metrics of a classifier.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassMetrics {
    /// The number of events or nodes that were classified.
    pub queries: usize,
    /// The share that got the right class; with several labels each, the share whose labels are all right.
    pub accuracy: f64,
    /// The precision, averaged over the classes, each weighted by its size.
    pub precision: f64,
    /// The recall, averaged likewise.
    pub recall: f64,
    /// The F1, averaged likewise.
    pub f1: f64,
    /// The precision, averaged evenly over the classes that occur or are predicted.
    pub macro_precision: f64,
    /// The recall, averaged likewise.
    pub macro_recall: f64,
    /// The F1, averaged likewise.
    pub macro_f1: f64,
    /// The AUC of one class against the rest, averaged over those that occur; with several labels each, over all cells
    /// at once. It is `None` if all queries have one class.
    pub auc: Option<f64>,
    /// The accuracy outside the commonest class, which Tail-GNN calls Micro-F.
    pub rarer_accuracy: Option<f64>,
}

/// The class with the highest score, or the first of several that tie.
pub fn likeliest(scores: &[f32]) -> usize {
    (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0)
}

/// The log-odds ln(p / (1 − p)) of each class under a softmax. They keep their order where p would round to 1.
pub fn log_odds(logits: &[f32]) -> Vec<f32> {
    let top = likeliest(logits);
    let weights: Vec<f64> = logits.iter().map(|&logit| f64::from(logit - logits[top]).exp()).collect();
    let others: f64 = (0..logits.len()).filter(|&class| class != top).map(|class| weights[class]).sum();
    let rest = |class: usize| if class == top { others } else { 1.0 + others - weights[class] };
    (0..logits.len())
        .map(|class| logits[class] - logits[top] - rest(class).max(f64::MIN_POSITIVE).ln() as f32)
        .collect()
}

/// The AUC of labelled scores; `None` unless some are true and some are not.
fn auc(scored: Vec<(f32, bool)>) -> Option<f64> {
    scored.iter().any(|one| one.1 != scored[0].1).then(|| ap_and_auc(scored).1)
}

fn score(scores: &[f32], class: usize) -> f32 {
    scores.get(class).copied().unwrap_or(f32::MIN)
}

impl ClassMetrics {
    /// The metrics of queries with one class each. Each query has its true class, and a score for each class that rises
    /// with its probability. A true class beyond the scores is one that training never saw, and scores that are all −∞
    /// choose nothing.
    pub fn of(truths: &[usize], scores: &[Vec<f32>], commonest: usize) -> ClassMetrics {
        let guess = |scores: &Vec<f32>| {
            Vec::from_iter(Some(likeliest(scores)).filter(|&class| scores[class] > f32::NEG_INFINITY))
        };
        let (sets, guesses): (Vec<_>, Vec<_>) =
            truths.iter().zip(scores).map(|(&truth, scores)| (vec![truth], guess(scores))).unzip();
        let against_rest = |class| {
            auc(scores.iter().zip(truths).map(|(scores, &truth)| (score(scores, class), truth == class)).collect())
        };
        let aucs: Vec<_> = std::collections::BTreeSet::from_iter(truths.iter().copied())
            .into_iter()
            .filter_map(against_rest)
            .collect();
        let rarer: Vec<_> = sets
            .iter()
            .zip(&guesses)
            .filter(|(set, _)| set[0] != commonest)
            .map(|(set, guess)| f64::from(set == guess))
            .collect();
        let [auc, rarer_accuracy] =
            [aucs, rarer].map(|all| (!all.is_empty()).then(|| all.iter().sum::<f64>() / all.len() as f64));
        ClassMetrics { auc, rarer_accuracy, ..ClassMetrics::of_guesses(&sets, &guesses) }
    }

    /// The metrics of queries with any number of true classes, from the log-odds of each class.
    pub fn of_sets(truths: &[Vec<usize>], scores: &[Vec<f32>]) -> ClassMetrics {
        let guesses: Vec<_> =
            scores.iter().map(|scores| (0..scores.len()).filter(|&class| scores[class] > 0.0).collect()).collect();
        let classes =
            truths.iter().flatten().map(|class| class + 1).chain(scores.first().map(Vec::len)).max().unwrap_or(0);
        let cells = truths
            .iter()
            .zip(scores)
            .flat_map(|(truth, scores)| (0..classes).map(|class| (score(scores, class), truth.contains(&class))));
        ClassMetrics { auc: auc(cells.collect()), ..ClassMetrics::of_guesses(truths, &guesses) }
    }

    fn of_guesses(truths: &[Vec<usize>], guesses: &[Vec<usize>]) -> ClassMetrics {
        // For each class: the queries rightly given it, those given it, and those that have it.
        let (mut counts, mut exact) = (std::collections::BTreeMap::<usize, [f64; 3]>::new(), 0.0);
        for (truth, guess) in truths.iter().zip(guesses) {
            let right = guess.iter().filter(|class| truth.contains(class)).copied().collect();
            for (column, classes) in [&right, guess, truth].into_iter().enumerate() {
                classes.iter().for_each(|&class| counts.entry(class).or_default()[column] += 1.0);
            }
            exact += f64::from(right.len() == truth.len().max(guess.len()));
        }
        let total: f64 = counts.values().map(|counts| counts[2]).sum();
        let means = |of: fn([f64; 3]) -> f64| {
            let weighted = counts.values().map(|&counts| of(counts) * counts[2]).sum::<f64>() / total;
            (weighted, counts.values().map(|&counts| of(counts)).sum::<f64>() / counts.len() as f64)
        };
        let (precision, macro_precision) = means(|[right, given, _]| right / given.max(1.0));
        let (recall, macro_recall) = means(|[right, _, own]| right / own.max(1.0));
        let (f1, macro_f1) = means(|[right, given, own]| 2.0 * right / (given + own));
        let (queries, accuracy) = (truths.len(), exact / truths.len() as f64);
        ClassMetrics {
            queries,
            accuracy,
            precision,
            recall,
            f1,
            macro_precision,
            macro_recall,
            macro_f1,
            auc: None,
            rarer_accuracy: None,
        }
    }
}
