//! What an engine holds, for a person who has yet to ask it anything.

use cross_data::{End, format_time};
use cross_eval::Task;
use cross_graph::{NodeId, Time};
use cross_ranker::top_k;
use schemars::JsonSchema;
use serde::Serialize;

use super::{engine::Engine, tables::node_text};

/// The nodes that are offered as a start.
const BUSIEST: usize = 12;
/// The most types that are named.
const TYPES: usize = 300;

/// An engine's run and history, in brief.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct EngineInfo {
    /// The run's folder.
    pub run: String,
    /// Its model.
    pub model: String,
    /// What it predicts.
    #[schemars(with = "String")]
    pub task: Task,
    /// For a run of forecasts, what it counts, in words.
    pub forecast: Option<String>,
    /// For a run of forecasts, the end of the nodes that it is about.
    pub forecast_kind: Option<&'static str>,
    /// Whether it can say whom a text is for.
    pub takes_drafts: bool,
    /// Who wrote its summaries, if it reads any.
    pub llm: Option<String>,
    /// Whether they are on a schedule that reads the future.
    pub reads_future: bool,
    /// The history's name.
    pub dataset: String,
    /// The number of its nodes.
    pub nodes: usize,
    /// The number of its events.
    pub events: usize,
    /// Whether sources and destinations are two kinds of node.
    pub two_kinds: bool,
    /// The events' types, up to 300.
    pub types: Vec<String>,
    /// The nodes' features, which a list can be filtered by.
    pub node_features: Vec<String>,
    /// The time that is asked about by default; `None` for a static run.
    pub time: Option<String>,
    /// The last time of the events that the model was fitted or chosen on; `None` for a static run or a quick fit.
    pub fitted_until: Option<String>,
    /// A warning, if the weights are far older than the history.
    pub staleness: Option<String>,
    /// The nodes with the most events.
    pub busiest: Vec<NodeBrief>,
}

/// A node at one time.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NodeBrief {
    /// Its id.
    pub id: String,
    /// `source` or `destination`, where there are two kinds of node.
    pub kind: Option<&'static str>,
    /// Its own text.
    pub text: String,
    /// The number of its events.
    pub events: usize,
}

impl NodeBrief {
    pub(super) fn of(engine: &Engine, node: NodeId, at: Option<Time>) -> NodeBrief {
        let dataset = engine.dataset();
        NodeBrief {
            id: dataset.id(node).to_owned(),
            kind: dataset.kind(node).map(End::name),
            text: node_text(engine, node, at).to_owned(),
            events: dataset.graph.before(at.or(engine.time()).unwrap_or(Time::MAX)).history(node).len(),
        }
    }
}

impl EngineInfo {
    /// Describes an engine as it is now.
    pub fn of(engine: &Engine) -> EngineInfo {
        let run = engine.run();
        let graph = &engine.dataset().graph;
        let past = graph.before(engine.time().unwrap_or(Time::MAX));
        let degrees = (0..graph.nodes().len() as NodeId).map(|node| (node, past.history(node).len() as f32));
        EngineInfo {
            run: run.folder.display().to_string(),
            model: run.config.label(),
            task: run.config.task,
            forecast: run.forecaster().map(|own| own.question.to_string()),
            forecast_kind: run.forecaster().map(|own| own.question.end.name()),
            two_kinds: engine.dataset().two_kinds,
            types: past.types().take(TYPES).map(|own| graph.schema().type_name(own).to_owned()).collect(),
            node_features: graph.schema().node_columns().iter().map(|column| column.name.clone()).collect(),
            takes_drafts: run.takes_drafts(),
            llm: run.manifest.recipe.as_ref().map(|recipe| recipe.label()),
            reads_future: run.manifest.reads_future(),
            dataset: engine.dataset().name.clone(),
            nodes: graph.nodes().len(),
            events: graph.events().len(),
            time: engine.time().map(|time| format_time(time, graph.clock())),
            fitted_until: engine.fitted_until().map(|time| format_time(time, graph.clock())),
            staleness: engine.staleness(),
            busiest: top_k(degrees, BUSIEST).into_iter().map(|(node, _)| NodeBrief::of(engine, node, None)).collect(),
        }
    }
}
