//! From class probabilities to accuracy, F1 and AUC, as scikit-learn defines them.

use serde::{Deserialize, Serialize};

use crate::metrics::ap_and_auc;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassMetrics {
    pub queries: usize,
    /// It is also the micro-averaged precision, recall and F1, and the weighted recall.
    pub accuracy: f64,
    /// Averaged over the classes, each weighted by its events.
    pub precision: f64,
    pub f1: f64,
    /// Averaged over the classes that occur or are predicted.
    pub macro_precision: f64,
    pub macro_recall: f64,
    pub macro_f1: f64,
    /// One class against the rest, averaged over those that occur. `None` if all events have one class.
    pub auc: Option<f64>,
}

/// The first of equally likely classes.
pub(crate) fn likeliest(scores: &[f32]) -> usize {
    (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0)
}

impl ClassMetrics {
    /// Each event has its true class, and a score for each class that rises with its probability. A true class beyond the
    /// scores is one that training never saw.
    pub fn of(truths: &[usize], scores: &[Vec<f32>]) -> ClassMetrics {
        let classes = truths.iter().map(|class| class + 1).chain(scores.first().map(Vec::len)).max().unwrap_or(0);
        // For each class: the events rightly given it, those given it, and those that have it.
        let mut counts = vec![[0.0f64; 3]; classes];
        for (&truth, guess) in truths.iter().zip(scores.iter().map(|scores| likeliest(scores))) {
            counts[truth][0] += f64::from(truth == guess);
            counts[guess][1] += 1.0;
            counts[truth][2] += 1.0;
        }
        let total = truths.len() as f64;
        let auc_of = |class: usize| {
            let score = |scores: &Vec<f32>| scores.get(class).copied().unwrap_or(0.0);
            ap_and_auc(scores.iter().map(score).zip(truths.iter().map(|&truth| truth == class)).collect()).1
        };
        let aucs: Vec<f64> =
            (0..classes).filter(|&class| 0.0 < counts[class][2] && counts[class][2] < total).map(auc_of).collect();
        counts.retain(|[_, given, own]| given + own > 0.0);
        let means = |of: fn([f64; 3]) -> f64| {
            let weighted = counts.iter().map(|&counts| of(counts) * counts[2]).sum::<f64>() / total;
            (weighted, counts.iter().map(|&counts| of(counts)).sum::<f64>() / counts.len() as f64)
        };
        let (precision, macro_precision) = means(|[right, given, _]| right / given.max(1.0));
        let (accuracy, macro_recall) = means(|[right, _, own]| right / own.max(1.0));
        let (f1, macro_f1) = means(|[right, given, own]| 2.0 * right / (given + own));
        let auc = (!aucs.is_empty()).then(|| aucs.iter().sum::<f64>() / aucs.len() as f64);
        ClassMetrics { queries: truths.len(), accuracy, precision, f1, macro_precision, macro_recall, macro_f1, auc }
    }
}
