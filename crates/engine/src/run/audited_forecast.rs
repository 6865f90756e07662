//! A run of forecasts under an audit, which also checks that no label reaches beyond its period.

use anyhow::Result;
use cross_common::{Progress, Silent};
use cross_data::Dataset;
use cross_eval::{Request, sample};
use cross_graph::{Graph, NodeId, Random, Time};
use cross_ranker::{Forecast, Forecaster, Forecasting, Population};

use super::{Audit, Audited, Check, Run, audit};
use crate::{scoring::PreparedGraph, workspace::Workspace};

/// The nodes that are forecast at each audited time.
const AUDITED_NODES: usize = 40;

pub(super) struct AuditedForecast<'a> {
    pub run: &'a Run,
    pub forecaster: &'a Forecaster,
    pub workspace: &'a Workspace,
    pub dataset: &'a Dataset,
}

/// One number that moves if any part of a forecast does.
fn digest(forecast: Forecast) -> f32 {
    let amounts = [forecast.count, forecast.sum].into_iter().flat_map(|own| [own.expected, own.low, own.high]);
    10.0 * forecast.probability + amounts.map(f32::asinh).sum::<f32>()
}

impl AuditedForecast<'_> {
    /// Audits the forecasts at `times` cuts, spread over the events after the training period.
    pub fn audit(&self, times: usize, progress: &dyn Progress) -> Result<Audit> {
        let (graph, mut random) = (&self.dataset.graph, Random::new(0));
        let prepared = self.run.prepare(self.workspace, graph, progress)?;
        let late = graph.count_before(self.forecaster.periods.training)..graph.regular().end;
        anyhow::ensure!(!late.is_empty(), "{} has no event after the run's training period", self.dataset.name);
        let mut requests = Vec::new();
        for event in sample(late, times, &mut random).into_iter().map(|index| graph.events()[index]) {
            let listed = self.candidates(event.time);
            let drawn = sample(0..listed.len(), AUDITED_NODES, &mut random).into_iter().map(|index| listed[index]);
            // The event's own ends are where a glance at the future would show.
            let candidates = [event.source, event.destination].into_iter().chain(drawn).collect();
            requests.push(Request::new(event.source, event.time, candidates));
        }
        let mut audit = audit(self, graph, &requests, progress)?;
        audit.checks.extend([self.windows(), self.labels(&prepared)?]);
        audit.passed = audit.checks.iter().all(|check| check.differing == 0);
        Ok(audit)
    }

    fn windows(&self) -> Check {
        let mut check = Check::new("windows", "every label's window ends within its own period, and within the data");
        let Forecaster { periods, question, .. } = self.forecaster;
        let data_end = periods.end_of(&self.dataset.graph);
        let held_out = [[periods.training, periods.validation], [periods.validation, periods.end]];
        for [start, end] in held_out {
            check.count(
                periods.cuts_between(start, end, question.horizon).map(|cut| question.after(cut) <= end.min(data_end)),
            );
        }
        check.count(periods.cuts.iter().map(|&cut| question.after(cut) <= data_end));
        check
    }

    /// Fits twice, on the whole graph and on one that ends with a period, and compares the forecasts at that end.
    fn labels(&self, whole: &PreparedGraph) -> Result<Check> {
        let mut check = Check::new("labels", "training gives the same forecaster once all after its period is cut off");
        let Forecaster { periods, question, groups, .. } = self.forecaster;
        let end = periods.validation;
        let cut = self.summarise(&self.dataset.graph.known_at(end))?;
        let cut = self.run.prepare_summarised(self.workspace, cut, &Silent)?;
        let nodes = self.candidates(end);
        let forecasts = |prepared: &PreparedGraph, until: Time| -> Result<Vec<f32>> {
            let (context, seed) = (self.run.context(prepared), self.run.config.train.seed);
            let dataset = &Dataset { graph: prepared.graph.clone(), ..self.dataset.clone() };
            let fitting = Forecasting { dataset, past: prepared.graph.before(until), context, seed, progress: &Silent };
            let found =
                fitting.fit(question, periods, groups)?.forecast(prepared.graph.before(end), context, &nodes)?;
            Ok(found.into_iter().map(digest).collect())
        };
        check.compare(forecasts(whole, periods.end)?, forecasts(&cut, end)?);
        Ok(check)
    }
}

impl Audited for AuditedForecast<'_> {
    fn summarise(&self, graph: &Graph) -> Result<Graph> {
        self.run.with_cached_summaries(self.workspace, self.dataset, graph)
    }

    fn candidates(&self, time: Time) -> Vec<NodeId> {
        Population::new(self.dataset, self.dataset.graph.before(time), self.forecaster.question.end).listed(time)
    }

    fn score(&self, graph: &Graph, batches: &[Vec<Request>]) -> Result<Vec<f32>> {
        let prepared = self.run.prepare_summarised(self.workspace, graph.clone(), &Silent)?;
        let context = self.run.context(&prepared);
        let ask = |own: &Request| self.forecaster.forecast(prepared.graph.before(own.time), context, &own.candidates);
        let found = batches.iter().flatten().map(ask).collect::<Result<Vec<_>>>()?;
        Ok(found.into_iter().flatten().map(digest).collect())
    }
}
