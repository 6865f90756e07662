//! Questions in the user's own ids and times. A field is at once the command's option, Python's keyword and a request's
//! key, and its comment is their help.

use anyhow::Result;
use clap::{Args, builder::RangedU64ValueParser};
use cross_common::{ensure_argument, invalid_argument};
use cross_data::{Candidates, Dataset, End, RecordBatch, find_node, parse_time};
use cross_eval::Task;
use cross_graph::{NodeId, Time};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    engine::Engine,
    explanation::Explanation,
    ranking::{Prediction, RankOptions},
    spelling::{Word, Words, optional_word, optional_words, word, words},
    surprises::Period,
    tables::{class_table, ranking_table},
};
use crate::run::Run;

/// The length of a list unless `top` says otherwise.
pub const DEFAULT_TOP: usize = 10;

/// Reads the value of the option `name` as a time on the dataset's clock.
pub fn time_option(dataset: &Dataset, name: &str, value: Option<&str>) -> Result<Option<Time>> {
    let parse =
        |text| parse_time(text, dataset.graph.clock()).map_err(|error| invalid_argument!("`{name}`: {error:#}"));
    value.map(parse).transpose()
}

pub(super) fn at_least_one() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=u32::MAX.into())
}

pub(super) fn top_option(top: Option<usize>) -> Result<usize> {
    ensure_argument!(top != Some(0), "top must be at least 1");
    Ok(top.unwrap_or(DEFAULT_TOP))
}

/// The options of `cross predict`, but for given pairs.
#[derive(Clone, Debug, Default, Args, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PredictOptions {
    /// Whose next destinations to list, or with a static node classifier whose class. There may be several.
    #[serde(deserialize_with = "words")]
    #[schemars(with = "Words")]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    pub source: Vec<String>,
    /// Ask about every source instead.
    #[arg(long)]
    pub all: bool,
    /// How many destinations a source; 10 by default.
    #[arg(long, value_name = "K", value_parser = at_least_one())]
    #[schemars(range(min = 1))]
    pub top: Option<usize>,
    /// The time to ask about, by default just after the last event. Only earlier events are read.
    #[serde(deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub at: Option<String>,
    /// Leave out the destinations that the source has gone to before.
    #[arg(long)]
    pub new_only: bool,
    /// The destinations to rank, in place of all that are eligible. Those that the dataset lacks are left out.
    #[serde(deserialize_with = "optional_words")]
    #[schemars(with = "Option<Words>")]
    #[arg(skip)]
    pub candidates: Option<Vec<String>>,
    /// Rank every destination, even where there are so many that a short list is the default.
    #[arg(long)]
    pub exhaustive: bool,
    /// The text of the message that the destinations are for. The source may then be new or left out.
    #[arg(long, allow_hyphen_values = true)]
    pub text: Option<String>,
    /// A destination that is chosen already. There may be several.
    #[serde(deserialize_with = "words")]
    #[schemars(with = "Words")]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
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
#[derive(Clone, Debug, Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExplainOptions {
    /// The link's source.
    #[serde(deserialize_with = "word")]
    #[schemars(with = "Word")]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    pub source: String,
    /// The link's destination.
    #[serde(deserialize_with = "word")]
    #[schemars(with = "Word")]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    pub destination: String,
    /// The time to ask about, by default just after the last event. Only earlier events are read.
    #[serde(default, deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub at: Option<String>,
}

impl ExplainOptions {
    /// The link's two nodes. It needs no engine, so a fault costs no embedding.
    pub fn ends(&self, dataset: &Dataset) -> Result<[NodeId; 2]> {
        let graph = &dataset.graph;
        Ok([find_node(graph, &self.source, End::Source)?, find_node(graph, &self.destination, End::Destination)?])
    }

    /// Why the link scores as it does.
    pub fn answer(&self, engine: &Engine) -> Result<Explanation> {
        let [source, destination] = self.ends(engine.dataset())?;
        engine.explain(source, destination, time_option(engine.dataset(), "at", self.at.as_deref())?)
    }
}

/// The options of `cross surprises`.
#[derive(Clone, Debug, Default, Args, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SurprisesOptions {
    /// The period's first time, by default the end of the run's validation period.
    #[serde(deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub since: Option<String>,
    /// The time before which the period ends, if it is not to run to the last event.
    #[serde(deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub until: Option<String>,
    /// How many messages; 10 by default.
    #[arg(long, value_name = "K", value_parser = at_least_one())]
    #[schemars(range(min = 1))]
    pub top: Option<usize>,
}

impl SurprisesOptions {
    /// The period on a dataset's clock.
    pub fn period(&self, dataset: &Dataset) -> Result<Period> {
        Ok(Period {
            since: time_option(dataset, "since", self.since.as_deref())?,
            until: time_option(dataset, "until", self.until.as_deref())?,
            top: top_option(self.top)?,
        })
    }

    /// The table that the command prints.
    pub fn answer(&self, engine: &Engine) -> Result<RecordBatch> {
        Ok(engine.surprises(&self.period(engine.dataset())?)?.to_batch(engine))
    }
}
