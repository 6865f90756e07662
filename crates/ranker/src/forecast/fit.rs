//! All that is learned from the snapshots up to one time.

use anyhow::Result;
use cross_eval::{auc_terms, clustered_mean, has_both_outcomes};
use cross_graph::{NodeId, Time};
use cross_nn::simd::sigmoid;
use serde::{Deserialize, Serialize};

use super::{
    Amount, Plain, Rule, Validation,
    intervals::{Errors, IfActive},
    network::{Network, OUTPUTS},
    snapshots::{Described, Snapshot},
    traits::{TraitWeights, level},
};
use crate::calibrate::logistic::{self, Sample};

/// The prior variances of a trait's weight that validation chooses from, beside none at all.
const VARIANCES: [f32; 3] = [0.003, 0.05, 1.0];
/// A snapshot's weight falls to 1/e over this many horizons: in the calibration, which follows the season, and in the intervals.
const LEVEL_MEMORY: f32 = 0.7;
const ERROR_MEMORY: f32 = 2.0;

/// A network with what corrects it.
pub(super) struct Fit {
    pub network: Network,
    pub finish: Finish,
}

/// What turns a network's outputs into probabilities and intervals.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Finish {
    /// The time by which the windows of all its examples had ended.
    pub until: Time,
    /// The rule that gives the probabilities in place of the network.
    rule: Option<Rule>,
    /// Whether the count, and whether the sum, is expected to be as in the last period.
    repeats: [bool; 2],
    /// By group.
    pub traits: Vec<TraitWeights>,
    /// The intercept and the slope that make a score a logit.
    pub line: [f64; 2],
    errors: [Errors; 2],
}

/// What a network makes of some nodes.
struct Read<'a> {
    described: &'a Described,
    outputs: Vec<[f32; OUTPUTS]>,
}

impl<'a> Read<'a> {
    fn new(network: &Network, described: &'a Described) -> Result<Read<'a>> {
        Ok(Read { described, outputs: network.outputs(&described.rows)? })
    }

    fn logits(&self) -> Vec<f32> {
        self.outputs.iter().map(|own| own[0]).collect()
    }

    /// The count and the sum of a node if it is active.
    fn if_active(&self, network: &Network, node: usize) -> [IfActive; 2] {
        let [count, gains, losses] = network.scales.if_active(&self.described.plain[node], &self.outputs[node]);
        let (count, size) = (count.max(1.0), (gains + losses).max(f32::MIN_POSITIVE));
        [IfActive { mean: count, size: count }, IfActive { mean: gains - losses, size }]
    }
}

fn of_rule(rule: Rule, plain: &[Plain]) -> Vec<f32> {
    plain.iter().map(|own| own.scores[rule as usize]).collect()
}

impl Fit {
    /// Finishes a network that was fitted on these snapshots, in the way that validation chose.
    pub fn new(network: Network, snapshots: &[&Snapshot], until: Time, chosen: &Validation) -> Result<Fit> {
        let read = snapshots.iter().map(|own| Read::new(&network, &own.described)).collect::<Result<Vec<_>>>()?;
        let score = |own: &Read| chosen.rule.map_or_else(|| own.logits(), |rule| of_rule(rule, &own.described.plain));
        let mut scores = Vec::from_iter(read.iter().map(score));
        let variances = chosen.variances.iter().enumerate();
        let traits = Vec::from_iter(variances.map(|(group, &variance)| match variance {
            Some(variance) if chosen.rule.is_none() => add_traits(snapshots, &mut scores, group, variance),
            _ => TraitWeights::default(),
        }));

        let latest = snapshots[snapshots.len() - 1];
        let (mut samples, mut amounts) = (Vec::new(), [Vec::new(), Vec::new()]);
        for ((snapshot, read), scores) in snapshots.iter().zip(&read).zip(&scores) {
            for example in snapshot.listed() {
                let (outcome, is_positive) = (snapshot.outcomes[example], snapshot.is_active(example));
                let weight = snapshot.weight(latest, LEVEL_MEMORY) / snapshot.shares[usize::from(is_positive)];
                if snapshot.weight(latest, LEVEL_MEMORY) > 0.03 {
                    samples.push(Sample {
                        features: [1.0, scores[example].into()],
                        is_positive,
                        weight: weight.into(),
                    });
                }
                let truths =
                    read.if_active(&network, example).into_iter().zip([outcome.count as f32, outcome.sum() as f32]);
                for (all, (expected, truth)) in
                    amounts.iter_mut().zip(truths).filter(|_| is_positive && snapshot.has_values)
                {
                    all.push((expected, truth, snapshot.weight(latest, ERROR_MEMORY)));
                }
            }
        }
        let line = logistic::fit(&samples, [0.0, 1.0], [f64::MIN, 0.01]);
        let finish = Finish {
            until,
            rule: chosen.rule,
            repeats: chosen.repeats,
            traits,
            line,
            errors: amounts.map(Errors::new),
        };
        Ok(Fit { network, finish })
    }

    /// The logit of each row, without what traits add.
    pub fn dense_logits(&self, rows: &[f32], plain: &[Plain]) -> Result<Vec<f32>> {
        let scores = match self.finish.rule {
            Some(rule) => of_rule(rule, plain),
            None => self.network.outputs(rows)?.iter().map(|own| own[0]).collect(),
        };
        Ok(scores.into_iter().map(|score| self.logit(score)).collect())
    }

    fn logit(&self, score: f32) -> f32 {
        logistic::logit(&self.finish.line, &[1.0, score.into()]) as f32
    }

    /// Each node's probability, count and sum.
    pub fn forecast(&self, described: &Described) -> Result<Vec<(f32, [Amount; 2])>> {
        let (read, finish) = (Read::new(&self.network, described)?, &self.finish);
        let mut scores = finish.rule.map_or_else(|| read.logits(), |rule| of_rule(rule, &described.plain));
        finish.traits.iter().zip(&described.traits).for_each(|(weights, rows)| weights.correct(rows, &mut scores));
        let forecast = |(node, score): (usize, f32)| {
            let (probability, active) =
                (sigmoid(self.logit(score).clamp(-16.0, 12.0)), read.if_active(&self.network, node));
            let [mut count, sum] = [0, 1].map(|which| finish.errors[which].amount(probability, active[which]));
            (count.low, count.high) = (count.low.round(), count.high.round());
            let ([last_count, last_sum], repeats) = (described.plain[node].last_period, finish.repeats);
            count = count.around(if repeats[0] { last_count.max(probability) } else { count.expected });
            (count.low, count.high) = (count.low.floor(), count.high.ceil());
            (probability, [count, sum.around(if repeats[1] { last_sum } else { sum.expected })])
        };
        Ok(scores.into_iter().enumerate().map(forecast).collect())
    }
}

/// Learns a group's traits, and adds them to the logits.
fn add_traits(snapshots: &[&Snapshot], logits: &mut [Vec<f32>], group: usize, variance: f32) -> TraitWeights {
    let weights = TraitWeights::learn(snapshots, logits, group, variance);
    snapshots
        .iter()
        .zip(logits)
        .for_each(|(snapshot, logits)| weights.correct(&snapshot.described.traits[group], logits));
    weights
}

/// Each listed example's node, with a figure of it.
fn by_node(snapshots: &[&Snapshot], figures: impl Fn(usize, &Snapshot) -> Vec<f64>) -> Vec<(NodeId, f64)> {
    let of_one = |(index, own): (usize, &&Snapshot)| {
        Vec::from_iter(own.listed().map(|example| own.nodes[example]).zip(figures(index, own)))
    };
    snapshots.iter().enumerate().flat_map(of_one).collect()
}

/// Whether the first figures are higher than the second, by more than this many standard errors of the difference.
fn leads(first: &[(NodeId, f64)], second: &[(NodeId, f64)], errors: f64) -> bool {
    let (lead, interval) = clustered_mean(first.iter().zip(second).map(|(a, b)| (a.0, a.1 - b.1)));
    interval.is_some_and(|[low, _]| lead > errors * (lead - low) / 1.96)
}

fn mean(figures: &[(NodeId, f64)]) -> f64 {
    figures.iter().map(|own| own.1).sum::<f64>() / figures.len() as f64
}

impl Validation {
    /// Chooses how much traits count, and whether a plain rule does better than a network of the `training` snapshots.
    pub(super) fn new(
        network: Network,
        training: &[&Snapshot],
        held_out: &[&Snapshot],
        until: Time,
    ) -> Result<Validation> {
        let logits = |all: &[&Snapshot]| -> Result<Vec<_>> {
            all.iter().map(|own| Ok(Read::new(&network, &own.described)?.logits())).collect()
        };
        let likelihoods = |logits: &[Vec<f32>]| {
            by_node(held_out, |index, own| {
                let shift = own.bias() + level(own, &logits[index]);
                let right =
                    |example: usize| (logits[index][example] + shift) * if own.is_active(example) { 1.0 } else { -1.0 };
                own.listed().map(|example| f64::from(sigmoid(right(example)).max(1e-9).ln())).collect()
            })
        };
        let (mut learned, mut found) = (logits(training)?, logits(held_out)?);
        let mut chosen =
            Validation { variances: vec![None; training[0].described.traits.len()], ..Validation::default() };
        for (group, variance) in chosen.variances.iter_mut().enumerate() {
            if training.iter().all(|own| own.described.traits[group].is_empty()) {
                continue;
            }
            let (without, mut best) = (likelihoods(&found), None::<(f64, Vec<_>, TraitWeights)>);
            for tried in VARIANCES {
                let (weights, mut with) = (TraitWeights::learn(training, &learned, group, tried), found.clone());
                held_out
                    .iter()
                    .zip(&mut with)
                    .for_each(|(own, logits)| weights.correct(&own.described.traits[group], logits));
                let figures = likelihoods(&with);
                if !leads(&figures, &without, 1.0) || best.as_ref().is_some_and(|(best, ..)| mean(&figures) <= *best) {
                    continue;
                }
                (*variance, best) = (Some(tried), Some((mean(&figures), with, weights)));
            }
            if let Some((_, with, weights)) = best {
                training
                    .iter()
                    .zip(&mut learned)
                    .for_each(|(own, logits)| weights.correct(&own.described.traits[group], logits));
                found = with;
            }
        }

        let auc = |scores: &dyn Fn(usize, usize) -> f32| {
            by_node(held_out, |index, own| {
                auc_terms(&Vec::from_iter(own.listed().map(|example| (scores(index, example), own.is_active(example)))))
            })
        };
        let own = auc(&|index, example| found[index][example]);
        let rules = Rule::ALL
            .map(|rule| (rule, auc(&|index, example| held_out[index].described.plain[example].scores[rule as usize])));
        let best = rules.iter().max_by(|a, b| mean(&a.1).total_cmp(&mean(&b.1)));
        let outcomes = held_out.iter().flat_map(|own| own.listed().map(|example| own.is_active(example)));
        let best = best.filter(|_| has_both_outcomes(outcomes));
        // Cuts differ by more than their nodes' noise, so a rule must win at each.
        let wins_each = |theirs: &[(NodeId, f64)]| {
            let mut leads = theirs.iter().zip(&own).map(|(theirs, own)| theirs.1 - own.1);
            let mut counted = held_out.iter().filter(|own| own.has_both_outcomes());
            counted.all(|snapshot| leads.by_ref().take(snapshot.listed().count()).sum::<f64>() > 0.0)
        };
        chosen.rule = best.filter(|best| leads(&best.1, &own, 1.0) && wins_each(&best.1)).map(|best| best.0);
        chosen.auc = (!own.is_empty()).then(|| mean(&own));
        chosen.rules = rules.iter().filter(|own| !own.1.is_empty()).map(|own| (own.0, mean(&own.1))).collect();

        let fit = Fit::new(network, training, until, &chosen)?;
        let forecasts = held_out.iter().map(|own| fit.forecast(&own.described)).collect::<Result<Vec<_>>>()?;
        chosen.repeats = [0, 1].map(|which| {
            let closeness = |expected: &dyn Fn(usize, usize) -> f32| {
                by_node(held_out, |index, own| {
                    let of_one = |example: usize| {
                        let truth = [own.outcomes[example].count.into(), own.outcomes[example].sum()][which];
                        let share = own.shares[usize::from(own.is_active(example))];
                        -(truth - f64::from(expected(index, example))).powi(2) / f64::from(share)
                    };
                    own.listed().map(of_one).collect()
                })
            };
            let repeated = closeness(&|index, example| held_out[index].described.plain[example].last_period[which]);
            // A few large nodes decide a squared error, so the rule must win clearly.
            leads(&repeated, &closeness(&|index, example| forecasts[index][example].1[which].expected), 2.0)
        });
        Ok(chosen)
    }
}
