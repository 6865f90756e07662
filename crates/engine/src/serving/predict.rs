//! The options of `cross predict`, and which question they ask.

use anyhow::Result;
use clap::Args;
use cross_common::ensure_argument;
use cross_data::{Candidates, Dataset, End, RecordBatch, lookup_node};
use cross_eval::Task;
use cross_graph::{NEWCOMER, NodeId};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    conditions::Condition,
    engine::Engine,
    options::{at_least_one, node_or_newcomer, time_option, top_option, type_option},
    ranking::{RankOptions, Ranking},
    spelling::{Word, Words, optional_word, optional_words, words},
    tables::{class_table, ranking_table, type_table},
};
use crate::run::Run;

/// The options of `cross predict`, but for given pairs.
#[derive(Clone, Debug, Default, Args, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PredictOptions {
    /// Whose next destinations to list, or with a run of another task whose forecast or class. There may be several.
    #[serde(deserialize_with = "words")]
    #[schemars(with = "Words")]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    pub source: Vec<String>,
    /// Ask about every source instead.
    #[arg(long)]
    pub all: bool,
    /// The length of each list; 10 by default.
    #[arg(long, value_name = "K", value_parser = at_least_one())]
    #[schemars(range(min = 1))]
    pub top: Option<usize>,
    /// The time to ask about, by default just after the last event. Only earlier events are read.
    #[serde(deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub at: Option<String>,
    /// Leave out the pairs that have met before.
    #[arg(long)]
    pub new_only: bool,
    /// The nodes to rank, in place of all that are eligible. Those that the dataset lacks are left out.
    #[serde(deserialize_with = "optional_words")]
    #[schemars(with = "Option<Words>")]
    #[arg(skip)]
    pub candidates: Option<Vec<String>>,
    /// Rank every node, even where there are so many that a short list is the default.
    #[arg(long)]
    pub exhaustive: bool,
    /// The text of the message that the destinations are for. The source may then be new or left out.
    #[arg(long, allow_hyphen_values = true)]
    pub text: Option<String>,
    /// A destination that the basket, session or message has already. There may be several, with or without a source.
    #[serde(deserialize_with = "words")]
    #[schemars(with = "Words")]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    pub with: Vec<String>,
    /// Whose likeliest next sources to list; there may be several. With a source: what type their next event will have.
    #[serde(deserialize_with = "words")]
    #[schemars(with = "Words")]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    pub destination: Vec<String>,
    /// Ask about events of this type only.
    #[serde(rename = "type", deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    #[arg(id = "type", long = "type", value_name = "TYPE", allow_negative_numbers = true)]
    pub event_type: Option<String>,
    /// List only the nodes whose column passes this, such as category=bags or 'price<5'. With several, all must hold.
    #[serde(rename = "where", deserialize_with = "words")]
    #[schemars(with = "Words")]
    #[arg(id = "where", long = "where", value_name = "CONDITION")]
    pub conditions: Vec<String>,
    /// The nodes to leave out of every list. Those that the dataset lacks make no difference.
    #[serde(deserialize_with = "words")]
    #[schemars(with = "Words")]
    #[arg(skip)]
    pub exclude: Vec<String>,
    /// Take an id that the dataset lacks for a newcomer, of which nothing is known.
    #[arg(long)]
    pub allow_unknown: bool,
    /// With forecasts of all: only the nodes that were active in the last horizon, first the likeliest to go quiet.
    #[arg(long)]
    pub at_risk: bool,
}

impl PredictOptions {
    /// Whether the run answers with classes of nodes, and not with destinations.
    pub fn asks_for_classes(run: &Run) -> bool {
        run.is_static() && run.config.task == Task::Node
    }

    /// Whether they name both ends, and so ask what type the event will have.
    pub fn asks_for_types(&self) -> bool {
        !self.source.is_empty() && !self.destination.is_empty()
    }

    /// The end at which the nodes are that each get a list.
    pub fn given(&self) -> End {
        if self.destination.is_empty() { End::Source } else { End::Destination }
    }

    /// The ids that each get a list.
    pub fn asked(&self) -> &[String] {
        if self.destination.is_empty() { &self.source } else { &self.destination }
    }

    fn nodes(&self, dataset: &Dataset, ids: &[String], end: End, may_be_unknown: bool) -> Result<Vec<NodeId>> {
        ids.iter().map(|id| node_or_newcomer(dataset, id, end, may_be_unknown || self.allow_unknown)).collect()
    }

    /// The nodes that each get a list, and what to look for. It needs no engine, so a fault costs no embedding.
    pub fn resolve(&self, dataset: &Dataset) -> Result<(Vec<NodeId>, RankOptions)> {
        ensure_argument!(!self.all || self.asked().is_empty(), "ask about all sources or name some, but not both");
        ensure_argument!(!self.at_risk, "`at_risk` needs a run of `task=forecast`");
        let is_asked = self.all || !self.asked().is_empty() || self.has_draft();
        ensure_argument!(is_asked, "name a source or a destination, or give a text");
        let (graph, listed) = (&dataset.graph, self.given().other());
        let mut with = self.nodes(dataset, &self.with, End::Destination, false)?;
        with.retain(|&node| node != NEWCOMER);
        let ranking = RankOptions {
            new_only: self.new_only,
            candidates: self.known_candidates(dataset)?.map(|found| found.nodes),
            exhaustive: self.exhaustive,
            at: time_option(dataset, "at", self.at.as_deref())?,
            text: self.text.clone(),
            with,
            event_type: type_option(dataset, self.event_type.as_deref())?,
            conditions: self.conditions.iter().map(|text| Condition::parse(text, graph)).collect::<Result<_>>()?,
            excluded: self.exclude.iter().filter_map(|id| lookup_node(graph, id, listed)).collect(),
            ..RankOptions::top(top_option(self.top)?)
        };
        // A draft's one source may be a newcomer. Among several, an unknown id is likelier a slip.
        let mut nodes = self.nodes(dataset, self.asked(), self.given(), self.has_draft() && self.source.len() == 1)?;
        nodes.extend((nodes.is_empty() && !self.all).then_some(NEWCOMER));
        Ok((nodes, ranking))
    }

    /// Which of the `candidates` the dataset has, and which are left out.
    pub fn known_candidates(&self, dataset: &Dataset) -> Result<Option<Candidates>> {
        self.candidates.as_deref().map(|ids| Candidates::find(&dataset.graph, ids, self.given().other())).transpose()
    }

    pub(super) fn has_draft(&self) -> bool {
        self.text.is_some() || !self.with.is_empty()
    }

    fn narrows_a_list(&self) -> bool {
        let is_filtered = self.candidates.is_some() || !self.conditions.is_empty() || !self.exclude.is_empty();
        is_filtered || self.at_risk || self.new_only || self.exhaustive || self.has_draft() || self.event_type.is_some()
    }

    /// A ranking of the nodes that [`PredictOptions::resolve`] gave, as a table. An unknown node keeps its id.
    pub fn table(&self, engine: &Engine, ranking: &Ranking, options: &RankOptions) -> RecordBatch {
        ranking_table(engine, &ranking.predictions, options, ranking.until, &self.unknown(engine.dataset()))
    }

    /// The ids that get a list and that the dataset lacks, in order.
    pub fn unknown(&self, dataset: &Dataset) -> Vec<&str> {
        let is_unknown = |id: &&str| lookup_node(&dataset.graph, id, self.given()).is_none();
        self.asked().iter().map(String::as_str).filter(is_unknown).collect()
    }

    /// The table that the command prints.
    pub fn answer(&self, engine: &Engine) -> Result<RecordBatch> {
        let dataset = engine.dataset();
        if engine.run().forecaster().is_some() {
            return self.forecasts(engine);
        }
        if PredictOptions::asks_for_classes(engine.run()) {
            ensure_argument!(self.all == self.source.is_empty(), "ask about all sources or name some, but not both");
            let ranks = self.narrows_a_list() || self.top.is_some() || !self.destination.is_empty();
            ensure_argument!(
                !ranks && self.at.is_none() && !self.allow_unknown,
                "the run classifies nodes, so the options that rank destinations do not apply"
            );
            return class_table(engine, (!self.all).then_some(&self.source));
        }
        if self.asks_for_types() {
            let ends = [(&self.source, End::Source), (&self.destination, End::Destination)];
            let [source, destination] = ends.map(|(ids, end)| self.nodes(dataset, ids, end, false));
            let (source, destination) = (source?, destination?);
            ensure_argument!(
                source.len() + destination.len() == 2 && !self.all && !self.narrows_a_list(),
                "a `source` with a `destination` asks what type that one pair's next event will have, so the options of \
                 lists do not apply"
            );
            let mut types = engine.types(source[0], destination[0], time_option(dataset, "at", self.at.as_deref())?)?;
            types.truncate(self.top.map_or(Ok(usize::MAX), |top| top_option(Some(top)))?);
            return Ok(type_table(engine, &types));
        }
        let (named, options) = self.resolve(dataset)?;
        let nodes = if self.all { engine.eligible(End::Source, options.at)? } else { named };
        Ok(self.table(engine, &engine.rank_for(self.given(), &nodes, &options)?, &options))
    }
}
