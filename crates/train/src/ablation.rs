//! Did the LLM help? The same model with less and less to read.

use anyhow::Result;
use cross_common::{Progress, ensure_argument};
use cross_models::TextUse;
use cross_text::{Control, Usage, Writer};
use serde::Serialize;

use crate::{Experiment, Outcome, Results, Task};

/// What the summaries must beat to be worth anything: both are free.
const FREE: [&str; 2] = ["raw text", "extractive"];

#[derive(Clone, Debug, Serialize)]
pub struct Ablation {
    /// The run's own summaries come last.
    pub variants: Vec<Variant>,
    pub calls: usize,
    pub cost: Usage,
    pub verdict: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Variant {
    pub name: String,
    pub mrr: f64,
    /// The MRR with the run's own summaries, less this one.
    pub gain: Difference,
}

/// A mean of paired differences, with its 95 % interval over test events.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Difference {
    /// Of the reciprocal ranks of the same events.
    pub fn between(ours: &[Outcome], theirs: &[Outcome]) -> Difference {
        Difference::of(ours.iter().zip(theirs).map(|(ours, theirs)| ours.rank.recip() - theirs.rank.recip()))
    }

    pub(crate) fn of(differences: impl ExactSizeIterator<Item = f64> + Clone) -> Difference {
        let count = differences.len() as f64;
        let mean = differences.clone().sum::<f64>() / count;
        let variance = differences.map(|difference| (difference - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
        let margin = 1.96 * (variance / count).sqrt();
        Difference { mean, low: mean - margin, high: mean + margin }
    }
}

impl Experiment<'_> {
    /// Refuses an experiment that has no summaries to take away.
    pub fn check_ablation(&self) -> Result<()> {
        let real = self.recipe.as_ref().is_some_and(|recipe| recipe.control.is_none());
        ensure_argument!(real, "--ablate needs a dataset with text, and a CROSS model that reads its real summaries");
        ensure_argument!(self.config.task == Task::Link, "--ablate compares link predictions, so it takes no --task");
        Ok(())
    }

    /// Trains each variant with the same seed and reasoning times, and compares it with this experiment's `results`.
    pub fn ablate(&self, results: &Results, progress: &dyn Progress) -> Result<Ablation> {
        self.check_ablation()?;
        let Some(recipe) = &self.recipe else { unreachable!("checked above") };
        let mut plans = vec![
            ("no text", TextUse::None, None),
            (FREE[0], TextUse::Raw, None),
            ("blank", TextUse::Summaries, Some(recipe.with_control(Control::Blank))),
            ("shuffled", TextUse::Summaries, Some(recipe.with_control(Control::Shuffled))),
        ];
        if recipe.writer != Writer::Extractive {
            plans.push((FREE[1], TextUse::Summaries, Some(recipe.with_writer(Writer::Extractive))));
        }
        let mut variants = Vec::new();
        let mut add = |name: &str, mrr, outcomes: &[Outcome]| {
            variants.push(Variant {
                name: name.to_owned(),
                mrr,
                gain: Difference::between(&results.outcomes, outcomes),
            });
        };
        for (name, text, recipe) in plans {
            progress.note(&format!("Variant: {name}"));
            let mut variant = Experiment { recipe, ..self.clone() };
            variant.config.model.text = text;
            let tested = variant.try_out(progress, progress)?;
            add(name, tested.breakdown.all.mrr, &tested.outcomes);
        }
        add(&results.llm, results.test.all.mrr, &results.outcomes);
        let report = self.workspace.cached_summaries(&self.dataset.graph, recipe)?.1;
        let calls = if recipe.writer == Writer::Extractive { 0 } else { report.planned };
        Ok(Ablation { verdict: verdict(&variants), variants, calls, cost: report.total })
    }
}

fn verdict(variants: &[Variant]) -> String {
    let Some((own, others)) = variants.split_last() else { return String::new() };
    let free = others.iter().filter(|variant| FREE.contains(&&*variant.name));
    let Some(rival) = free.min_by(|a, b| a.gain.low.total_cmp(&b.gain.low)) else { return String::new() };
    let (subject, points) = (format!("The {} summaries", own.name), 100.0 * rival.gain.mean.abs());
    match rival.gain {
        Difference { low, .. } if low > 0.0 => {
            format!("{subject} were worth it: they add {points:.1} MRR points over {}.", rival.name)
        }
        Difference { high, .. } if high < 0.0 => {
            format!("{subject} were not worth it: {} is {points:.1} MRR points better.", rival.name)
        }
        _ => format!("{subject} were not worth it: their difference from {} is within the noise.", rival.name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_matches_a_hand_worked_case() {
        let ranked = |ranks: [f64; 4]| {
            ranks.map(|rank| Outcome {
                rank,
                positive: 0.0,
                negative: 0.0,
                repeated: false,
                inductive: false,
                tail: false,
            })
        };
        // The differences are ½, ½, 0 and 0: their variance is 1/12, and the standard error 1/√48.
        let found = Difference::between(&ranked([1.0, 1.0, 2.0, 4.0]), &ranked([2.0, 2.0, 2.0, 4.0]));
        assert_eq!(found.mean, 0.25);
        assert!((found.high - 0.25 - 1.96 / 48f64.sqrt()).abs() < 1e-12);
    }

    #[test]
    fn summaries_must_beat_every_free_alternative() {
        let variant = |name: &str, low: f64| Variant {
            name: name.into(),
            mrr: 0.5,
            gain: Difference { mean: low + 0.01, low, high: low + 0.02 },
        };
        let judged = |over_extractive| {
            verdict(&[variant("raw text", 0.05), variant("extractive", over_extractive), variant("llama", 0.0)])
        };
        assert_eq!(judged(0.01), "The llama summaries were worth it: they add 2.0 MRR points over extractive.");
        assert!(
            judged(-0.01).contains("within the noise") && judged(-0.05).contains("extractive is 4.0 MRR points better")
        );
    }
}
