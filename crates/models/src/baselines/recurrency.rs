//! The Recurrency baseline: Gastinger et al., *History Repeats Itself* (2024).
//!
//! The score is α·ψ + (1 − α)·ξ. ψ counts the earlier occurrences of the very fact, with weights that halve over 1/λ
//! steps, and ξ is the candidate's share among all answers of the relation. One λ serves every relation.

use cross_graph::{NodeId, Past, Relation};
use cross_nn::{Init, Matrix, Pass, Result, Scope, Weight};
use rustc_hash::FxHashMap;

use crate::{Batch, Facts, Inputs, Model, State, Stateful};

/// The values of λ that validation chooses from.
const RATES: &[f32] = &[0.001, 0.005, 0.02, 0.05, 0.1, 0.5, 1.0];
/// 1 − α. The authors' validation puts it this low, so that ξ mostly orders the candidates that ψ does not know.
const RELAXED: f64 = 1e-5;

/// A model that expects the facts of the past to recur.
pub struct Recurrency {
    rate: Weight,
    step: f64,
}

/// The number of each relation's events: with each answer, and in all.
#[derive(Clone, Default)]
struct Answers(FxHashMap<Relation, (FxHashMap<NodeId, u32>, u32)>);

impl Recurrency {
    pub fn new(scope: &Scope, facts: &Facts) -> Result<Recurrency> {
        let rate = scope.at("untrained").weight("rate", (1, 1), Init::Constant(RATES[0]))?;
        // Times that are far finer than the data's span would leave every rate too steep.
        Ok(Recurrency { rate, step: facts.tick.max(facts.span / 1000.0) })
    }
}

impl Model for Recurrency {
    fn score(&self, batch: &Batch) -> Result<Matrix> {
        let (Answers(answers), rate) = (batch.state()?, f64::from(self.rate.to_vec()?[0]));
        let (weight, mut scores) = (|age: f64| (-rate * age / self.step).exp2(), Vec::new());
        for query in batch.queries {
            let (past, answers) = (query.past, answers.get(&query.relation));
            let span = past.events().first().map_or(0.0, |first| past.now().since(first.time)).max(self.step);
            let all_steps = (1.0 - weight(span)) / (rate.exp2() - 1.0);
            scores.extend(query.candidates.iter().map(|&node| {
                let same = past.between(query.source, node).iter().filter(|&&link| query.relation.holds(past, link));
                let strict = same.map(|&link| weight(past.age(link))).sum::<f64>() / all_steps;
                let relaxed = answers.and_then(|(own, all)| Some(f64::from(*own.get(&node)?) / f64::from(*all)));
                ((1.0 - RELAXED) * strict + RELAXED * relaxed.unwrap_or(0.0)) as f32
            }));
        }
        batch.pass.constant(scores, batch.pairs().count(), 1)
    }

    fn choices(&self) -> Option<(&Weight, &[f32])> {
        Some((&self.rate, RATES))
    }

    fn stateful(&self) -> Option<&dyn Stateful> {
        Some(self)
    }
}

impl Stateful for Recurrency {
    fn commit_every(&self) -> usize {
        1
    }

    fn start(&self) -> State {
        State::new(Answers::default())
    }

    fn commit(&self, state: &mut State, _: &Pass, _: Inputs, past: Past, first: usize) -> Result<()> {
        let Answers(answers) = state.get_mut()?;
        for (index, event) in (first as u32..).zip(&past.events()[first..]) {
            for event_type in [None, Some(past.event_type(index))] {
                for (backward, answer) in [(false, event.destination), (true, event.source)] {
                    let (own, all) = answers.entry(Relation { event_type, backward }).or_default();
                    *own.entry(answer).or_default() += 1;
                    *all += 1;
                }
            }
        }
        Ok(())
    }
}
