//! What each feature group adds to a forecast.

use anyhow::Result;
use cross_common::{Progress, Silent};
use cross_ranker::{FeatureGroup, says_anything};
use serde::Serialize;

use super::{Prepared, metrics::Terms, trials::Trials};
use crate::Experiment;

/// How a forecaster fared without some of its features.
#[derive(Clone, Debug, Serialize)]
pub struct GroupWorth {
    /// The feature group that was left out, or `all but rhythm`.
    pub without: &'static str,
    /// What it reads, in words.
    pub about: &'static str,
    /// The test's AUC without it.
    pub auc: Option<f64>,
    /// The whole forecaster's AUC less that.
    pub gain: Option<f64>,
    /// The 95% interval of the gain over the test's nodes. It leaves out the luck of training.
    pub gain_interval: Option<[f64; 2]>,
}

/// Fits the experiment's forecaster again without each group that has anything to read, and without all of them.
pub fn ablate_forecast(experiment: &Experiment, progress: &dyn Progress) -> Result<Vec<GroupWorth>> {
    let prepared = Prepared::new(experiment, true, progress)?;
    let Prepared { question, periods, graph, .. } = &prepared;
    let forecasting = prepared.forecasting(periods.validation, &Silent);
    let tried = |groups: &[&'static FeatureGroup]| {
        let forecaster = forecasting.fit(question, periods, groups)?;
        let trials = Trials::new(
            &forecaster,
            experiment.dataset,
            &graph.graph,
            forecasting.context,
            question.horizon,
            None,
            &Silent,
        )?;
        anyhow::Ok((Terms::new(&trials, |own| own.probability), trials, forecaster.groups))
    };
    let (whole, trials, groups) = tried(&experiment.config.forecast.groups())?;
    let past = graph.graph.before(periods.validation);
    let nodes = Vec::from_iter(trials.each[0].forecasts.iter().map(|own| own.node));
    let outlook = question.outlook(past)?;
    let read = groups[1..].iter().filter(|group| says_anything(group, forecasting.context, past, outlook, &nodes));
    let without = |left: &&'static FeatureGroup| {
        (left.name, left.kinds[0].name, Vec::from_iter(groups.iter().copied().filter(|own| own.name != left.name)))
    };
    let plans = Vec::from_iter(read.map(without).chain([("all but rhythm", "all of these", Vec::new())]));
    progress.start("Leaving out each group", plans.len() as u64);
    let measure = |(without, about, kept): (_, _, Vec<_>)| {
        let own = tried(&kept)?.0;
        progress.advance(1);
        let (gain, gain_interval) = whole.estimate(&trials, Some(&own));
        Ok(GroupWorth { without, about, auc: own.estimate(&trials, None).0, gain, gain_interval })
    };
    plans.into_iter().map(measure).collect()
}
