//! What a run of forecasts answers: what nodes will do within its horizon, and why.

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument};
use cross_data::{ArrayRef, End, RecordBatch, batch, find_node, format_time, lookup_node, number_array, text_array};
use cross_graph::{NodeId, Past, Time};
use cross_nn::simd::sigmoid;
use cross_ranker::{Amount, Forecast, Forecaster, Population};
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    conditions::Condition,
    engine::Engine,
    explanation::Contribution,
    options::{ExplainOptions, time_option, top_option, type_option},
    predict::PredictOptions,
    tables::{leak_mark, node_text},
};

/// One node's forecast, with the keys of a row of `cross predict`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NodeForecast {
    /// The node's id.
    pub id: String,
    /// The chance that it has any event from `time` until `until`.
    pub probability: f32,
    /// The expected number of its events.
    pub count: f32,
    /// The lower end of that number's 80% interval.
    pub count_low: f32,
    /// The upper end.
    pub count_high: f32,
    /// The expected sum of their values, if the run has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sum: Option<f32>,
    /// The lower end of that sum's 80% interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sum_low: Option<f32>,
    /// The upper end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sum_high: Option<f32>,
    /// The time that is asked about.
    pub time: String,
    /// The time at which the horizon has ended.
    pub until: String,
    /// The node's own text.
    pub text: String,
}

/// Why a node has its chance of an event.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ForecastExplanation {
    /// The forecast.
    #[serde(flatten)]
    pub forecast: NodeForecast,
    /// What is forecast, in words.
    pub question: String,
    /// The chance of a node whose every feature is average.
    pub typical_probability: f32,
    /// What sets the node apart from that one, the largest first. The effects sum to the difference of the logits.
    pub reasons: Vec<Contribution>,
    /// The plain rule that gives the chance, if one won on validation.
    pub rule: Option<&'static str>,
    /// Those of `count` and `sum` that are the last period's, since that won on validation.
    pub repeats: Vec<&'static str>,
}

impl Engine {
    fn forecasting(&self, at: Option<Time>) -> Result<(&Forecaster, Past<'_>)> {
        let found = self.run().forecaster().zip(at.or(self.time()));
        let (forecaster, time) = found.ok_or_else(|| invalid_argument!("this takes a run of `task=forecast`"))?;
        Ok((forecaster, self.prepared().graph.before(time)))
    }

    /// The nodes that a forecast for all is about, at a time or else at the engine's: every one that has been at the
    /// run's end of an event, however long ago.
    pub fn population(&self, at: Option<Time>) -> Result<Vec<NodeId>> {
        let (forecaster, past) = self.forecasting(at)?;
        Ok(Population::new(self.dataset(), past, forecaster.question.end).listed(past.now()))
    }

    /// What each node will do within the run's horizon, from a time or else from the engine's.
    pub fn forecast(&self, nodes: &[NodeId], at: Option<Time>) -> Result<Vec<Forecast>> {
        self.check_nodes(nodes)?;
        let (forecaster, past) = self.forecasting(at)?;
        forecaster.forecast(past, self.run().context(self.prepared()), nodes)
    }

    /// Why a node has its chance of an event, at a time or else at the engine's.
    pub fn explain_forecast(&self, node: NodeId, at: Option<Time>) -> Result<ForecastExplanation> {
        let ((forecaster, past), dataset) = (self.forecasting(at)?, self.dataset());
        let Forecast { probability, count, sum, .. } = self.forecast(&[node], at)?[0];
        let (typical, reasons) = forecaster.explain(dataset, past, self.run().context(self.prepared()), node)?;
        let (question, shown) = (&forecaster.question, |time| format_time(time, past.clock()));
        let sum = question.sum.as_ref().map(|_| sum);
        Ok(ForecastExplanation {
            forecast: NodeForecast {
                id: dataset.id(node).to_owned(),
                probability,
                count: count.expected,
                count_low: count.low,
                count_high: count.high,
                sum: sum.map(|own| own.expected),
                sum_low: sum.map(|own| own.low),
                sum_high: sum.map(|own| own.high),
                time: shown(past.now()),
                until: shown(question.after(past.now())),
                text: past.node_text(node).to_owned(),
            },
            question: question.to_string(),
            typical_probability: sigmoid(typical),
            reasons: reasons
                .into_iter()
                .map(|(own, detail)| Contribution { name: own.name, effect: own.effect, detail })
                .collect(),
            rule: forecaster.validation.rule.map(|rule| rule.name()),
            repeats: ["count", "sum"]
                .into_iter()
                .zip(forecaster.validation.repeats)
                .filter_map(|(name, own)| own.then_some(name))
                .collect(),
        })
    }

    /// The nodes that some ids name for a forecast. `source` serves whichever end the run is about.
    fn forecast_nodes(&self, ids: [&[String]; 2], event_type: Option<&str>, at: Option<Time>) -> Result<Vec<NodeId>> {
        let ((forecaster, past), dataset) = (self.forecasting(at)?, self.dataset());
        let question = &forecaster.question;
        ensure_argument!(
            ids[1].is_empty() || ids[0].is_empty() && question.end == End::Destination,
            "the run forecasts {question}: name a node as `{}`, and no other end",
            question.end.name()
        );
        ensure_argument!(
            event_type.is_none() || type_option(dataset, event_type)? == question.outlook(past)?.event_type,
            "the run forecasts {question}: train another for that `type`"
        );
        let find = |id: &String| {
            let node = find_node(&dataset.graph, id, question.end)?;
            ensure_argument!(
                dataset.kind(node) != Some(question.end.other()),
                "the run forecasts {question}, and {id} is a {}: train one with `among={0}s`",
                question.end.other().name()
            );
            let is_born =
                dataset.graph.nodes().timeline(node).is_some_and(|own| own.birth.is_some()) && past.exists(node);
            ensure_argument!(
                is_born || !past.history(node).is_empty(),
                "{id} has had no event before {}, and a forecast needs one, or a row whose `node_time` is earlier",
                format_time(past.now(), past.clock())
            );
            Ok(node)
        };
        ids.concat().iter().map(find).collect()
    }
}

/// The columns of some forecasts, each made at its own time, in the order of [`NodeForecast`].
pub fn forecast_table(engine: &Engine, forecasts: &[(Time, &[Forecast])]) -> Vec<(&'static str, ArrayRef)> {
    let (dataset, question) = (engine.dataset(), engine.run().forecaster().map(|own| &own.question));
    let each = || forecasts.iter().flat_map(|&(time, all)| all.iter().map(move |own| (time, own)));
    let numbers = |figure: &dyn Fn(&Forecast) -> f32| number_array(each().map(|(_, own)| figure(own)));
    let amount = |names: [&'static str; 3], of: fn(&Forecast) -> Amount| {
        let figures = [numbers(&|own| of(own).expected), numbers(&|own| of(own).low), numbers(&|own| of(own).high)];
        names.into_iter().zip(figures)
    };
    let times = |moved: &dyn Fn(Time) -> Time| {
        let shown = Vec::from_iter(forecasts.iter().map(|&(time, _)| format_time(moved(time), dataset.graph.clock())));
        text_array(shown.iter().zip(forecasts).flat_map(|(time, own)| std::iter::repeat_n(time, own.1.len())))
    };
    let mut columns = vec![
        ("id", text_array(each().map(|(_, own)| dataset.id(own.node)))),
        ("probability", numbers(&|own| own.probability)),
    ];
    columns.extend(amount(["count", "count_low", "count_high"], |own| own.count));
    if question.is_some_and(|own| own.sum.is_some()) {
        columns.extend(amount(["sum", "sum_low", "sum_high"], |own| own.sum));
    }
    columns.extend([
        ("time", times(&|time| time)),
        ("until", times(&|time| question.map_or(time, |own| own.after(time)))),
        ("text", text_array(each().map(|(time, own)| node_text(engine, own.node, Some(time))))),
    ]);
    columns.extend(leak_mark(engine, each().count()));
    columns
}

impl PredictOptions {
    /// The forecasts of the named nodes in their order, or of all with the likeliest first.
    pub(super) fn forecasts(&self, engine: &Engine) -> Result<RecordBatch> {
        let dataset = engine.dataset();
        let at = time_option(dataset, "at", self.at.as_deref())?;
        let (forecaster, past) = engine.forecasting(at)?;
        ensure_argument!(
            !(self.has_draft() || self.new_only || self.exhaustive || self.allow_unknown),
            "the run forecasts nodes, so `text`, `with`, `new_only`, `exhaustive` and `allow_unknown` do not apply"
        );
        ensure_argument!(self.all == self.asked().is_empty(), "ask about all nodes or name some, but not both");
        let named = engine.forecast_nodes([&self.source, &self.destination], self.event_type.as_deref(), at)?;
        let mut nodes = if self.all { engine.population(at)? } else { named };

        let find = |id: &String| lookup_node(&dataset.graph, id, forecaster.question.end);
        let [excluded, kept] = [&self.exclude, self.candidates.as_ref().unwrap_or(&Vec::new())]
            .map(|ids| FxHashSet::from_iter(ids.iter().filter_map(find)));
        nodes.retain(|node| !excluded.contains(node) && (self.candidates.is_none() || kept.contains(node)));
        for condition in &self.conditions {
            let condition = Condition::parse(condition, &dataset.graph)?;
            let passes = condition.test(past);
            nodes.retain(|&node| passes(node));
        }
        if self.at_risk {
            ensure_argument!(self.all, "`at_risk` goes with `all`");
            let (question, now) = (&forecaster.question, past.now().billionths());
            let start = Time::from_billionths(now - question.horizon.billionths()).unwrap_or(Time::MIN);
            let active = question.outlook(past)?.outcomes(past, start);
            nodes.retain(|node| active.contains_key(node));
        }
        let mut forecasts = engine.forecast(&nodes, at)?;
        if self.all || self.top.is_some() {
            forecasts.sort_by(|a, b| {
                let order = a.probability.total_cmp(&b.probability);
                (if self.at_risk { order } else { order.reverse() })
                    .then_with(|| past.name(a.node).cmp(past.name(b.node)))
            });
            forecasts.truncate(self.top.map_or(Ok(usize::MAX), |top| top_option(Some(top)))?);
        }
        Ok(batch(forecast_table(engine, &[(past.now(), &forecasts)])))
    }
}

impl ExplainOptions {
    pub(super) fn of_forecast(&self, engine: &Engine) -> Result<ForecastExplanation> {
        ensure_argument!(
            self.with.is_empty() && self.lists_for.is_none() && !self.allow_unknown,
            "the run forecasts nodes, so `with`, `for` and `allow_unknown` do not apply"
        );
        let at = time_option(engine.dataset(), "at", self.at.as_deref())?;
        let ids = [self.source.as_slice(), self.destination.as_slice()];
        match engine.forecast_nodes(ids, self.event_type.as_deref(), at)?[..] {
            [node] => engine.explain_forecast(node, at),
            _ => Err(invalid_argument!("name the node whose forecast to explain as `source`")),
        }
    }
}
