//! The options of `cross search` and `cross similar`, in the user's own ids and times.

use anyhow::Result;
use cross_data::{End, RecordBatch};
use serde::Deserialize;

use super::Lookup;
use crate::serving::{
    engine::Engine,
    options::{time_option, top_option},
    profile::node_option,
    words::{optional_word, word},
};

/// The nodes that have been at one end of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Among {
    /// Those that have acted.
    Sources,
    /// Those that have been acted on.
    Destinations,
}

/// The options of `cross search`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchOptions {
    /// A topic, a name or a sentence.
    #[serde(alias = "text", alias = "query")]
    pub words: String,
    /// How many nodes.
    pub top: Option<usize>,
    /// The time to ask about, in place of the engine's.
    #[serde(default, deserialize_with = "optional_word")]
    pub at: Option<String>,
    /// Which nodes may be found, if not all.
    pub among: Option<Among>,
}

/// The options of `cross similar`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SimilarOptions {
    /// The node to compare with.
    #[serde(deserialize_with = "word")]
    pub id: String,
    /// Which node is meant, where a source and a destination have the same id.
    pub kind: Option<End>,
    /// How many nodes.
    pub top: Option<usize>,
    /// The time to ask about, in place of the engine's.
    #[serde(default, deserialize_with = "optional_word")]
    pub at: Option<String>,
    /// Which nodes may be found, if not all.
    pub among: Option<Among>,
}

fn lookup(engine: &Engine, top: Option<usize>, at: Option<&str>, among: Option<Among>) -> Result<Lookup> {
    let among = among.map(|among| if among == Among::Sources { End::Source } else { End::Destination });
    Ok(Lookup { top: top_option(top)?, at: time_option(engine.dataset(), "at", at)?, among })
}

impl SearchOptions {
    /// The table that the command prints.
    pub fn answer(&self, engine: &Engine) -> Result<RecordBatch> {
        let lookup = lookup(engine, self.top, self.at.as_deref(), self.among)?;
        Ok(engine.search(&self.words, &lookup)?.to_batch(engine))
    }
}

impl SimilarOptions {
    /// The table that the command prints.
    pub fn answer(&self, engine: &Engine) -> Result<RecordBatch> {
        let lookup = lookup(engine, self.top, self.at.as_deref(), self.among)?;
        Ok(engine.similar(node_option(engine, &self.id, self.kind)?, &lookup)?.to_batch(engine))
    }
}
