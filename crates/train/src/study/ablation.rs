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
    /// Whether the summaries were worth it, in a sentence, and another for new nodes if there were any.
    pub verdict: String,
    /// That the language model may know the nodes from later, if it was asked for its own knowledge.
    pub caveat: Option<String>,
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
    /// The same on the events that were their source's or their destination's first, if there are two or more.
    pub new_nodes: Option<NewNodes>,
}

/// How a variant fared on the first events of nodes.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct NewNodes {
    /// The number of those events.
    pub queries: usize,
    /// The variant's MRR on them.
    pub mrr: f64,
    /// The MRR with the run's own summaries, less this one.
    pub gain: Difference,
}

impl NewNodes {
    fn between(ours: &[Outcome], theirs: &[Outcome]) -> Option<NewNodes> {
        let [ours, theirs] =
            [ours, theirs].map(|all| Vec::from_iter(all.iter().copied().filter(|one| one.new.contains(&true))));
        let queries = theirs.len();
        let mrr = theirs.iter().map(|one| one.rank.recip()).sum::<f64>() / queries as f64;
        (queries > 1).then(|| NewNodes { queries, mrr, gain: Difference::between(&ours, &theirs) })
    }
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
        let (gain, new_nodes) =
            (Difference::between(&results.outcomes, outcomes), NewNodes::between(&results.outcomes, outcomes));
        variants.push(Variant { name: name.to_owned(), mrr, gain, new_nodes });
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
    Ok(Ablation { verdict: verdict(&variants), caveat: recipe.caveat(), variants, calls, cost: report.total })
}

fn verdict(variants: &[Variant]) -> String {
    let Some((own, others)) = variants.split_last() else { return String::new() };
    let all = judge(&format!("The {} summaries", own.name), others, |variant| Some(variant.gain));
    let new = judge("For new nodes, they", others, |variant| Some(variant.new_nodes?.gain));
    Vec::from_iter(all.into_iter().chain(new)).join(" ")
}

/// A sentence on the gain over the free variant that is hardest to beat.
fn judge(subject: &str, variants: &[Variant], gain: impl Fn(&Variant) -> Option<Difference>) -> Option<String> {
    let free = variants.iter().filter(|variant| FREE.contains(&&*variant.name));
    let gains = free.filter_map(|variant| Some((&variant.name, gain(variant)?)));
    let (rival, gain) = gains.min_by(|a, b| a.1.low.total_cmp(&b.1.low))?;
    let points = 100.0 * gain.mean.abs();
    Some(match gain {
        Difference { low, .. } if low > 0.0 => {
            format!("{subject} were worth it: they add {points:.1} MRR points over {rival}.")
        }
        Difference { high, .. } if high < 0.0 => {
            format!("{subject} were not worth it: {rival} is {points:.1} MRR points better.")
        }
        _ => format!("{subject} were not worth it: their difference from {rival} is within the noise."),
    })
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
            new_nodes: None,
        };
        let judged = |over_extractive| {
            verdict(&[variant("raw text", 0.05), variant("extractive", over_extractive), variant("llama", 0.0)])
        };
        assert_eq!(judged(0.01), "The llama summaries were worth it: they add 2.0 MRR points over extractive.");
        assert!(
            judged(-0.01).contains("within the noise") && judged(-0.05).contains("extractive is 4.0 MRR points better")
        );
    }

    #[test]
    fn new_nodes_are_judged_on_their_own_events() {
        let new = [[true, false], [false, false], [false, true], [true, true]];
        let ranked = |ranks: [f64; 4]| {
            let usual = Outcome {
                rank: 0.0,
                positive: 0.0,
                negative: 0.0,
                repeated: false,
                inductive: false,
                tail: false,
                new: new[1],
            };
            [0, 1, 2, 3].map(|event| Outcome { rank: ranks[event], new: new[event], ..usual })
        };
        let (ours, theirs) = (ranked([1.0, 9.0, 1.0, 1.0]), ranked([2.0, 1.0, 4.0, 4.0]));
        // The differences are ½, ¾ and ¾: their mean is ⅔, and its standard error 1/12.
        let found = NewNodes::between(&ours, &theirs).unwrap();
        assert_eq!((found.queries, found.mrr), (3, 1.0 / 3.0));
        assert!((found.gain.low - (2.0 / 3.0 - 1.96 / 12.0)).abs() < 1e-12);
        assert!(NewNodes::between(&ours[..2], &theirs[..2]).is_none());

        let gain = Difference::between(&ours, &theirs);
        let variants =
            ["raw text", "llama"].map(|name| Variant { name: name.into(), mrr: 0.5, gain, new_nodes: Some(found) });
        assert!(
            verdict(&variants)
                .ends_with("noise. For new nodes, they were worth it: they add 66.7 MRR points over raw text.")
        );
    }
}
