//! Did the LLM help? The same model with less and less to read.

use anyhow::Result;
use cross_common::{Progress, ensure_argument};
use cross_eval::{Difference, Outcome, Task};
use cross_models::TextUse;
use cross_text::{Control, Usage, Writer};
use serde::Serialize;

use crate::{evaluate::Results, experiment::Experiment};

/// What the summaries must beat to be worth anything: both are free.
const FREE: [&str; 2] = ["raw text", "extractive"];

/// A run compared with the same model on less text.
#[derive(Clone, Debug, Serialize)]
pub struct Ablation {
    /// Each variant's result. The run's own summaries come last.
    pub variants: Vec<Variant>,
    /// The calls to a language model that the summaries took.
    pub calls: usize,
    /// The tokens, time and money that those took.
    pub cost: Usage,
    /// Whether the summaries were worth it, in one sentence.
    pub verdict: String,
}

/// One variant of an ablation.
#[derive(Clone, Debug, Serialize)]
pub struct Variant {
    /// What the model read.
    pub name: String,
    /// Its test MRR.
    pub mrr: f64,
    /// The MRR with the run's own summaries, less this one.
    pub gain: Difference,
}

/// Refuses an experiment that has no summaries to take away.
pub fn check_ablation(experiment: &Experiment) -> Result<()> {
    let real = experiment.recipe.as_ref().is_some_and(|recipe| recipe.control.is_none());
    ensure_argument!(real, "`ablate` needs a dataset with text, and a CROSS model that reads its real summaries");
    ensure_argument!(experiment.config.task == Task::Link, "`ablate` compares link predictions, so it takes no `task`");
    ensure_argument!(
        !experiment.config.protocol.query_text,
        "`ablate` compares models that know only the past, so it takes no `query_text`"
    );
    Ok(())
}

/// Trains each variant with the same seed and reasoning times, and compares it with this experiment's `results`.
pub fn ablate(experiment: &Experiment, results: &Results, progress: &dyn Progress) -> Result<Ablation> {
    check_ablation(experiment)?;
    let Some(recipe) = &experiment.recipe else { unreachable!("checked above") };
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
        variants.push(Variant { name: name.to_owned(), mrr, gain: Difference::between(&results.outcomes, outcomes) });
    };
    for (name, text, recipe) in plans {
        progress.note(&format!("Variant: {name}"));
        let mut variant = Experiment { recipe, ..experiment.clone() };
        variant.config.model.text = text;
        let tested = variant.try_out(experiment.config.protocol.split(experiment.dataset)?, progress, progress)?;
        add(name, tested.breakdown.all.mrr, &tested.outcomes);
    }
    add(&results.llm, results.test.all.mrr, &results.outcomes);
    let workspace = experiment.workspace.for_dataset(experiment.dataset)?;
    let report = workspace.summarizer()?.read(&experiment.dataset.graph, recipe)?.1;
    let calls = if recipe.writer == Writer::Extractive { 0 } else { report.planned };
    Ok(Ablation { verdict: verdict(&variants), variants, calls, cost: report.total })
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
