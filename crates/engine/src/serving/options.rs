//! Questions in the user's own ids and times. Their fields are the command's options, and the keys of a request in JSON.

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument};
use cross_data::{Candidates, Dataset, End, RecordBatch, find_node, parse_time};
use cross_eval::Task;
use cross_graph::{NodeId, Time};
use serde::Deserialize;

use super::{
    engine::Engine,
    explanation::Explanation,
    ranking::{Prediction, RankOptions},
    surprises::Period,
    tables::{class_table, ranking_table},
    words::{optional_word, optional_words, word, words},
};
use crate::run::Run;

/// The length of a list unless `top` says otherwise.
pub const DEFAULT_TOP: usize = 10;

/// Reads the value of the option `name` as a time on the dataset's clock.
pub fn time_option(dataset: &Dataset, name: &str, value: Option<&str>) -> Result<Option<Time>> {
    let parse = |text| parse_time(text, dataset.graph.clock()).map_err(|error| invalid_argument!("{name}: {error:#}"));
    value.map(parse).transpose()
}

pub(super) fn top_option(top: Option<usize>) -> Result<usize> {
    ensure_argument!(top != Some(0), "top must be at least 1");
    Ok(top.unwrap_or(DEFAULT_TOP))
}

/// The options of `cross predict`, but for given pairs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PredictOptions {
    /// Whose next destinations to list, or with a static node classifier whose class.
    #[serde(deserialize_with = "words")]
    pub source: Vec<String>,
    /// Whether to ask about every source instead.
    pub all: bool,
    /// How many destinations a source.
    pub top: Option<usize>,
    /// The time to ask about, in place of the engine's.
    #[serde(deserialize_with = "optional_word")]
    pub at: Option<String>,
    /// Whether to leave out the destinations that the source has gone to before.
    pub new_only: bool,
    /// The destinations to rank, in place of all that are eligible. Those that the dataset lacks are left out.
    #[serde(deserialize_with = "optional_words")]
    pub candidates: Option<Vec<String>>,
    /// Whether to rank every destination, even where a short list is the default.
    pub exhaustive: bool,
    /// The text of the message that the destinations are for. With it or `with`, the source may be unknown or left out.
    pub text: Option<String>,
    /// The destinations that are chosen already.
    #[serde(deserialize_with = "words")]
    pub with: Vec<String>,
}

impl PredictOptions {
    /// Whether the run answers with classes of nodes, and not with destinations.
    pub fn asks_for_classes(run: &Run) -> bool {
        run.is_static() && run.config.task == Task::Node
    }

    /// The sources that are named, and what to look for. It needs no engine, so a fault costs no embedding.
    pub fn resolve(&self, dataset: &Dataset) -> Result<(Vec<NodeId>, RankOptions)> {
        let nodes = |ids: &[String], end| -> Result<Vec<NodeId>> {
            ids.iter().map(|id| find_node(&dataset.graph, id, end)).collect()
        };
        let candidates = self.known_candidates(dataset)?.map(|found| found.nodes);
        let ranking = RankOptions {
            new_only: self.new_only,
            candidates,
            exhaustive: self.exhaustive,
            at: time_option(dataset, "at", self.at.as_deref())?,
            text: self.text.clone(),
            with: nodes(&self.with, End::Destination)?,
            ..RankOptions::top(top_option(self.top)?)
        };
        // A draft's one source may be a newcomer. Among several, an unknown id is likelier a slip.
        let may_be_unknown = self.has_draft() && self.source.len() == 1;
        let sources = nodes(&self.source, End::Source)
            .or_else(|error| if may_be_unknown { Ok(Vec::new()) } else { Err(error) })?;
        Ok((sources, ranking))
    }

    /// Which of the `candidates` the dataset has, and which are left out.
    pub fn known_candidates(&self, dataset: &Dataset) -> Result<Option<Candidates>> {
        self.candidates.as_deref().map(|ids| Candidates::find(&dataset.graph, ids)).transpose()
    }

    fn has_draft(&self) -> bool {
        self.text.is_some() || !self.with.is_empty()
    }

    /// A ranking of the sources that [`PredictOptions::resolve`] gave, as a table. An unknown source keeps its id.
    pub fn table(&self, engine: &Engine, predictions: &[Prediction], ranking: &RankOptions) -> RecordBatch {
        let unknown = self.source.iter().find(|id| engine.node(id, End::Source).is_err());
        ranking_table(engine, predictions, ranking.at, unknown.map(String::as_str), ranking.is_draft())
    }

    /// The table that the command prints.
    pub fn answer(&self, engine: &Engine) -> Result<RecordBatch> {
        let is_named = !self.source.is_empty();
        ensure_argument!(!(self.all && is_named), "ask about all sources or name some, but not both");
        ensure_argument!(self.all || is_named || self.has_draft(), "name a source, or give a text");
        if PredictOptions::asks_for_classes(engine.run()) {
            let ranks = self.top.is_some() || self.new_only || self.candidates.is_some() || self.exhaustive;
            ensure_argument!(
                !ranks && self.at.is_none() && !self.has_draft(),
                "the run classifies nodes, so the options that rank destinations do not apply"
            );
            return class_table(engine, (!self.all).then_some(&self.source));
        }
        let (named, ranking) = self.resolve(engine.dataset())?;
        let sources = if self.all { engine.eligible(End::Source, ranking.at)? } else { named };
        Ok(self.table(engine, &engine.rank(&sources, &ranking)?.predictions, &ranking))
    }
}

/// The options of `cross explain`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExplainOptions {
    /// The link's source.
    #[serde(deserialize_with = "word")]
    pub source: String,
    /// The link's destination.
    #[serde(deserialize_with = "word")]
    pub destination: String,
    /// The time to ask about, in place of the engine's.
    #[serde(default, deserialize_with = "optional_word")]
    pub at: Option<String>,
}

impl ExplainOptions {
    /// Why the link scores as it does.
    pub fn answer(&self, engine: &Engine) -> Result<Explanation> {
        let source = engine.node(&self.source, End::Source)?;
        let destination = engine.node(&self.destination, End::Destination)?;
        engine.explain(source, destination, time_option(engine.dataset(), "at", self.at.as_deref())?)
    }
}

/// The options of `cross surprises`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SurprisesOptions {
    /// The period's first time, in place of the end of the run's validation period.
    #[serde(deserialize_with = "optional_word")]
    pub since: Option<String>,
    /// The time before which the period ends, if it is not to run to the last event.
    #[serde(deserialize_with = "optional_word")]
    pub until: Option<String>,
    /// How many messages.
    pub top: Option<usize>,
}

impl SurprisesOptions {
    /// The table that the command prints.
    pub fn answer(&self, engine: &Engine) -> Result<RecordBatch> {
        let period = Period {
            since: time_option(engine.dataset(), "since", self.since.as_deref())?,
            until: time_option(engine.dataset(), "until", self.until.as_deref())?,
            top: top_option(self.top)?,
        };
        Ok(engine.surprises(&period)?.to_batch(engine))
    }
}
