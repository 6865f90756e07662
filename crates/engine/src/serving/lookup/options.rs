//! The options of `cross search` and `cross similar`, in the user's own ids and times.

use anyhow::Result;
use clap::{Args, ValueEnum};
use cross_data::{Dataset, End, RecordBatch};
use cross_graph::NodeId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Hits, Lookup};
use crate::serving::{
    engine::Engine,
    options::{at_least_one, kind_parser, time_option, top_option},
    profile::node_option,
    spelling::{Word, Words, optional_word, word, words},
};

/// The nodes that have been at one end of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Among {
    /// The nodes that have acted.
    Sources,
    /// The nodes that have been acted on.
    Destinations,
}

impl Among {
    /// The end that these nodes have been at.
    pub fn end(self) -> End {
        if self == Among::Sources { End::Source } else { End::Destination }
    }
}

/// The options of `cross search`.
#[derive(Clone, Debug, Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchOptions {
    /// What to look for: a topic, a name or a sentence.
    #[serde(alias = "text", alias = "query", deserialize_with = "words")]
    #[schemars(with = "Words")]
    #[arg(required = true)]
    pub words: Vec<String>,
    /// How many nodes; 10 by default.
    #[arg(long, value_name = "K", value_parser = at_least_one())]
    #[schemars(range(min = 1))]
    pub top: Option<usize>,
    /// The time to ask about, by default just after the last event. Only earlier events are read.
    #[serde(default, deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub at: Option<String>,
    /// Find only the nodes that have been at this end of an event.
    #[arg(long)]
    pub among: Option<Among>,
}

/// The options of `cross similar`.
#[derive(Clone, Debug, Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SimilarOptions {
    /// The node to compare with.
    #[serde(deserialize_with = "word")]
    #[schemars(with = "Word")]
    #[arg(allow_negative_numbers = true)]
    pub id: String,
    /// Which node is meant, where a source and a destination have the same id.
    #[arg(long, value_parser = kind_parser())]
    pub kind: Option<End>,
    /// How many nodes; 10 by default.
    #[arg(long, value_name = "K", value_parser = at_least_one())]
    #[schemars(range(min = 1))]
    pub top: Option<usize>,
    /// The time to ask about, by default just after the last event. Only earlier events are read.
    #[serde(default, deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub at: Option<String>,
    /// Find only the nodes that have been at this end of an event.
    #[arg(long)]
    pub among: Option<Among>,
}

fn lookup(engine: &Engine, top: Option<usize>, at: Option<&str>, among: Option<Among>) -> Result<Lookup> {
    let among = among.map(|among| if among == Among::Sources { End::Source } else { End::Destination });
    Ok(Lookup { top: top_option(top)?, at: time_option(engine.dataset(), "at", at)?, among })
}

impl SearchOptions {
    /// The nodes that are found.
    pub fn hits(&self, engine: &Engine) -> Result<Hits> {
        engine.search(&self.words.join(" "), &lookup(engine, self.top, self.at.as_deref(), self.among)?)
    }

    /// The table that the command prints.
    pub fn answer(&self, engine: &Engine) -> Result<RecordBatch> {
        Ok(self.hits(engine)?.to_batch(engine))
    }
}

impl SimilarOptions {
    /// The node to compare with. It needs no engine, so a fault costs no embedding.
    pub fn node(&self, dataset: &Dataset) -> Result<NodeId> {
        node_option(dataset, &self.id, self.kind)
    }

    /// The nodes that are found.
    pub fn hits(&self, engine: &Engine) -> Result<Hits> {
        engine.similar(self.node(engine.dataset())?, &lookup(engine, self.top, self.at.as_deref(), self.among)?)
    }

    /// The table that the command prints.
    pub fn answer(&self, engine: &Engine) -> Result<RecordBatch> {
        Ok(self.hits(engine)?.to_batch(engine))
    }
}
