//! Fitting a forecaster, storing it, and asking it.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use cross_common::{Progress, ensure_argument};
use cross_data::{Dataset, format_time};
use cross_graph::{NodeId, Past, Time};
use cross_models::Reason;
use cross_nn::{Device, Tensor};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    Amount, Periods, Plain, Population, Question, Rule,
    fit::{Finish, Fit},
    network::{Network, Scales},
    snapshots::{Described, Sampler, Snapshot},
};
use crate::{
    Context, Explained, FeatureGroup, PreparedQuery, Query, Tensors, features::rhythm, find_group, scorer::reasons,
};

/// The name of the tensor that holds all but the networks' weights, as JSON.
const LEARNED: &str = "learned";
/// The nodes that one thread describes at a time.
const CHUNK: usize = 1024;
/// The most traits that one reason names.
const NAMED_TRAITS: usize = 3;

/// What one node is expected to do within the horizon.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    /// The node.
    pub node: NodeId,
    /// The chance that it has any event.
    pub probability: f32,
    /// The number of its events.
    pub count: Amount,
    /// The sum of their values. It is 0 if the question has no sum.
    pub sum: Amount,
    /// What the plain rules make of the node.
    pub plain: Plain,
}

/// What the validation period showed, and what was chosen by it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// The network's AUC; `None` if all nodes fared alike.
    pub auc: Option<f64>,
    /// The AUC of each plain rule.
    pub rules: BTreeMap<Rule, f64>,
    /// The rule that won at every cut and by more than a standard error, and so gives the probabilities.
    pub rule: Option<Rule>,
    /// Whether the last period's count, and whether its sum, clearly beat the network's, and so is what is expected.
    pub repeats: [bool; 2],
    /// By group, the prior variance of its traits' weights; `None` where they did not help.
    pub variances: Vec<Option<f32>>,
}

/// What a forecaster is fitted on.
#[derive(Clone, Copy)]
pub struct Forecasting<'a> {
    /// The dataset, which knows the nodes' kinds and births.
    pub dataset: &'a Dataset,
    /// All that features and labels may read. A period that ends after it gets no fit.
    pub past: Past<'a>,
    /// What the groups read beside it.
    pub context: Context<'a>,
    /// The seed of every draw.
    pub seed: u64,
    /// Receives the stages.
    pub progress: &'a dyn Progress,
}

/// What tells each node's future from its past.
///
/// It holds a fit on the data before the test period, and another on all of it. A question is answered by the latest
/// that has seen nothing from the question's time on.
pub struct Forecaster {
    /// What it forecasts.
    pub question: Question,
    /// Where its data was cut.
    pub periods: Periods,
    /// What validation chose.
    pub validation: Validation,
    /// The groups that it reads.
    pub groups: Vec<&'static FeatureGroup>,
    fits: Vec<Fit>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    question: Question,
    periods: Periods,
    validation: Validation,
    groups: Vec<String>,
    fits: Vec<(Scales, Finish)>,
}

impl Forecasting<'_> {
    /// Fits a forecaster that reads a node's rhythm and these groups.
    pub fn fit(&self, question: &Question, periods: &Periods, groups: &[&'static FeatureGroup]) -> Result<Forecaster> {
        let Forecasting { dataset, past, context, seed, progress } = *self;
        let question = question.measured(past.rewind(periods.training))?;
        let others = groups.iter().copied().filter(|group| group.name != rhythm::GROUP.name);
        let groups = Vec::from_iter([&rhythm::GROUP].into_iter().chain(others));
        let (outlook, population) = (question.outlook(past)?, Population::new(dataset, past, question.end));
        let sampler = Sampler { groups: &groups, context, past, question: &question, outlook, population, seed };
        // A window without any event, such as a holiday or a gap in the export, says nothing about who stays.
        let is_whole =
            |end: Time, cut| end <= past.now() && past.rewind(end).events().last().is_some_and(|last| last.time >= cut);
        let cuts = Vec::from_iter(periods.cuts.iter().copied().filter(|&cut| is_whole(question.after(cut), cut)));
        progress.start("Taking snapshots", cuts.len() as u64);
        let mut snapshots = Vec::new();
        for some in cuts.chunks(2 * rayon::current_num_threads()) {
            snapshots.par_extend(some.par_iter().map(|&cut| sampler.snapshot(cut)));
            progress.advance(some.len() as u64);
        }

        let until = |end: Time| Vec::from_iter(snapshots.iter().filter(|own| own.end <= end));
        let has_events = |own: &Snapshot| own.listed().any(|example| own.is_active(example));
        ensure_argument!(
            !until(periods.training).is_empty() && until(periods.validation).into_iter().any(has_events),
            "before {}, no {} that was known at a cut had an event{} within the next horizon, so there is nothing to \
             learn from: {}",
            format_time(periods.validation, past.clock()),
            question.end.name(),
            if question.event_type.is_some() { " of that type" } else { "" },
            match outlook.outcomes(past.rewind(periods.validation), Time::MIN).is_empty() {
                true => "the type is newer than that, so try a shorter `horizon`, or wait for more data",
                false => "try a longer `horizon`",
            }
        );
        let mut ends = vec![periods.training, periods.validation, periods.end];
        ends.dedup();
        ends.retain(|&end| end <= past.now());
        progress.start("Fitting", 0);
        let networks = ends.par_iter().map(|&end| Network::fit(&until(end), seed)).collect::<Result<Vec<_>>>()?;
        let mut networks = networks.into_iter().zip(ends);
        let (first, _) = networks.next().context("the past ends before the training period")?;
        let validated = Vec::from_iter(periods.cuts_between(periods.training, periods.validation, question.horizon));
        let held_out = Vec::from_iter(snapshots.iter().filter(|own| validated.contains(&own.cut)));
        let validation = Validation::new(first, &until(periods.training), &held_out, periods.training)?;
        let finish = |(network, end)| Fit::new(network, &until(end), end, &validation);
        let fits = Vec::from_iter(networks).into_par_iter().map(finish).collect::<Result<_>>()?;
        Ok(Forecaster { question, periods: periods.clone(), validation, groups, fits })
    }
}

impl Forecaster {
    fn fit_at(&self, time: Time) -> &Fit {
        self.fits.iter().rfind(|fit| fit.finish.until <= time).unwrap_or(&self.fits[0])
    }

    /// The end of the data that its answer about this time rests on.
    pub fn fitted_until(&self, time: Time) -> Time {
        self.fit_at(time).finish.until
    }

    /// What each node will do in the horizon from `past.now()` on.
    pub fn forecast(&self, past: Past, context: Context, nodes: &[NodeId]) -> Result<Vec<Forecast>> {
        let (fit, outlook) = (self.fit_at(past.now()), self.question.outlook(past)?);
        let of_some = |nodes: &[NodeId]| {
            let described = Described::new(&self.groups, context, past, outlook, nodes);
            let each = nodes.iter().zip(fit.forecast(&described)?).zip(described.plain);
            Ok(each
                .map(|((&node, (probability, [count, sum])), plain)| Forecast { node, probability, count, sum, plain })
                .collect())
        };
        match nodes.len() {
            ..=CHUNK => of_some(nodes),
            _ => Ok(nodes.par_chunks(CHUNK).map(of_some).collect::<Result<Vec<Vec<_>>>>()?.concat()),
        }
    }

    /// The logit of a typical node, and what sets this one's apart from it, each with its facts in words.
    pub fn explain(
        &self,
        dataset: &Dataset,
        past: Past,
        context: Context,
        node: NodeId,
    ) -> Result<(f32, Vec<(Reason, String)>)> {
        let (fit, outlook) = (self.fit_at(past.now()), self.question.outlook(past)?);
        let (mut prepared, typical) =
            (PreparedQuery::new(&self.groups, Query::ahead(outlook, past), context), &fit.network.scales.means);
        let score = |rows: &[f32]| fit.dense_logits(rows, &[rhythm::plain(rows, outlook)]);
        let rows = [&prepared.rows(&[node], 0)[..], typical].concat();
        let dense = reasons(&self.groups, 0, &rows, |row| score(&row).map_err(cross_nn::Error::msg))?;
        let explained = Explained::ahead(dataset, past, node, outlook);
        let mut found =
            Vec::from_iter(dense.into_iter().map(|reason| (reason.clone(), explained.support(&reason).detail)));

        for ((group, features), weights) in self.groups.iter().zip(prepared.each()).zip(&fit.finish.traits) {
            let mut traits = BTreeMap::<String, f32>::new();
            if let Some(features) = features {
                features.traits(node, &mut |key, strength, name| {
                    *traits.entry(name()).or_default() += fit.finish.line[1] as f32 * weights.effect(key, strength)
                });
            }
            // A group's traits belong to its last kind.
            let Some((reason, detail)) =
                found.iter_mut().rfind(|own| own.0.origin.is_some_and(|own| own.0 == group.name))
            else {
                continue;
            };
            reason.effect += traits.values().sum::<f32>();
            let mut traits = Vec::from_iter(traits.into_iter().filter(|own| own.1 * reason.effect > 0.0));
            traits.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
            let least = traits.first().map_or(0.0, |own| own.1.abs() / 4.0);
            let named = traits.into_iter().take(NAMED_TRAITS).filter(|own| own.1.abs() >= least).map(|own| own.0);
            let facts = named.chain([std::mem::take(detail)]).filter(|fact| !fact.is_empty());
            *detail = Vec::from_iter(facts).join("; ");
        }
        found.retain(|own| own.0.effect != 0.0);
        found.sort_by(|a, b| b.0.effect.abs().total_cmp(&a.0.effect.abs()));
        Ok((score(typical)?[0], found))
    }

    /// All that is stored of it.
    pub fn snapshot(&self) -> Result<Tensors> {
        let stored = Stored {
            question: self.question.clone(),
            periods: self.periods.clone(),
            validation: self.validation.clone(),
            groups: self.groups.iter().map(|group| group.name.to_owned()).collect(),
            fits: self.fits.iter().map(|fit| (fit.network.scales.clone(), fit.finish.clone())).collect(),
        };
        let mut tensors =
            Tensors::from([(LEARNED.to_owned(), Tensor::new(serde_json::to_vec(&stored)?, &Device::Cpu)?)]);
        for (index, fit) in self.fits.iter().enumerate() {
            tensors.extend(
                fit.network.weights.snapshot()?.into_iter().map(|(name, own)| (format!("{index}/{name}"), own)),
            );
        }
        Ok(tensors)
    }

    /// The forecaster that [`Forecaster::snapshot`] stored.
    pub fn restore(tensors: &Tensors) -> Result<Forecaster> {
        let learned = tensors.get(LEARNED).context("it does not say what it has learned")?.to_vec1()?;
        let Stored { question, periods, validation, groups, fits } = serde_json::from_slice(&learned)?;
        let find = |name: &String| find_group(name).with_context(|| format!("there is no feature group named {name}"));
        let fit = |(index, (scales, finish))| {
            let network = Network::new(scales, 0)?;
            network.weights.restore(&crate::scorer::under(&format!("{index}/"), tensors))?;
            anyhow::Ok(Fit { network, finish })
        };
        let fits: Vec<Fit> = fits.into_iter().enumerate().map(fit).collect::<Result<_>>()?;
        ensure!(!fits.is_empty(), "it holds no fit");
        Ok(Forecaster { question, periods, validation, groups: groups.iter().map(find).collect::<Result<_>>()?, fits })
    }
}
