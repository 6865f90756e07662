//! Questions in the user's own ids and times. A field is at once the command's option, Python's keyword and a request's
//! key, and its comment is their help.

use anyhow::Result;
use clap::{
    Args,
    builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser},
};
use cross_common::{ensure_argument, invalid_argument, nearest, quote};
use cross_data::{Dataset, End, RecordBatch, find_node, lookup_node, parse_time};
use cross_graph::{EventType, NEWCOMER, NodeId, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    engine::Engine,
    explanation::Explanation,
    forecasts::ForecastExplanation,
    lookup::Among,
    ranking::RankOptions,
    spelling::{Word, Words, optional_word, words},
    surprises::Period,
};

/// The length of a list unless `top` says otherwise.
pub const DEFAULT_TOP: usize = 10;
/// The most types that an error lists.
const LISTED_TYPES: usize = 8;

/// Reads the value of the option `name` as a time on the dataset's clock.
pub fn time_option(dataset: &Dataset, name: &str, value: Option<&str>) -> Result<Option<Time>> {
    let parse =
        |text| parse_time(text, dataset.graph.clock()).map_err(|error| invalid_argument!("`{name}`: {error:#}"));
    value.map(parse).transpose()
}

pub(super) fn at_least_one() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=u32::MAX.into())
}

pub(super) fn kind_parser() -> impl TypedValueParser<Value = End> {
    PossibleValuesParser::new(["source", "destination"]).try_map(|end| serde_json::from_value::<End>(end.into()))
}

pub(super) fn top_option(top: Option<usize>) -> Result<usize> {
    ensure_argument!(top != Some(0), "top must be at least 1");
    Ok(top.unwrap_or(DEFAULT_TOP))
}

/// The node of this id. If there is none, it is the [`NEWCOMER`] where that `is_allowed`, and else an error.
pub(super) fn node_or_newcomer(dataset: &Dataset, id: &str, end: End, is_allowed: bool) -> Result<NodeId> {
    if is_allowed {
        Ok(lookup_node(&dataset.graph, id, end).unwrap_or(NEWCOMER))
    } else {
        find_node(&dataset.graph, id, end)
    }
}

/// Reads the value of the option `type`. Letter case matters only where it tells two types apart.
pub fn type_option(dataset: &Dataset, name: Option<&str>) -> Result<Option<EventType>> {
    let (Some(name), schema) = (name.map(str::trim), dataset.graph.schema()) else { return Ok(None) };
    ensure_argument!(schema.type_count() > 0, "the events of {} have no types: import it with `type`", dataset.name);
    let types = || (1..=schema.type_count() as EventType).map(|own| (own, schema.type_name(own)));
    let alike = Vec::from_iter(types().filter(|(_, own)| own.to_lowercase() == name.to_lowercase()));
    match (schema.find_type(name), &alike[..]) {
        (Some(found), _) | (None, &[(found, _)]) => Ok(Some(found)),
        _ => {
            let names = || types().map(|(_, own)| own);
            let hint = match nearest(name, names()).filter(|_| schema.type_count() > LISTED_TYPES) {
                Some(nearest) => format!("the nearest is {}", quote(nearest)),
                None => {
                    format!("the types include {}", Vec::from_iter(names().take(LISTED_TYPES).map(quote)).join(", "))
                }
            };
            Err(invalid_argument!("there is no type {}; {hint}", quote(name)))
        }
    }
}

/// The options of `cross explain`.
#[derive(Clone, Debug, Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExplainOptions {
    /// The link's source, or the node whose forecast to explain.
    #[serde(default, deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    pub source: Option<String>,
    /// The link's destination.
    #[serde(default, deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    pub destination: Option<String>,
    /// The time to ask about, by default just after the last event. Only earlier events are read.
    #[serde(default, deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub at: Option<String>,
    /// Explain the link's score as an event of this type.
    #[serde(default, rename = "type", deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    #[arg(id = "type", long = "type", value_name = "TYPE", allow_negative_numbers = true)]
    pub event_type: Option<String>,
    /// Explain its score beside a destination that the basket, session or message has already. There may be several.
    #[serde(default, deserialize_with = "words")]
    #[schemars(with = "Words")]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    pub with: Vec<String>,
    /// Whose list the score is in: the source's, which is the default, or the destination's.
    #[serde(default, rename = "for")]
    #[arg(id = "for", long = "for", value_name = "END")]
    pub lists_for: Option<Among>,
    /// Take an id that the dataset lacks for a newcomer. That also explains a basket's list without a source.
    #[serde(default)]
    #[arg(long)]
    pub allow_unknown: bool,
}

/// The reasons for an answer.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Explained {
    /// Those for a link's score.
    Link(Box<Explanation>),
    /// Those for a node's forecast.
    Forecast(Box<ForecastExplanation>),
}

impl ExplainOptions {
    fn ids(&self) -> Result<[&String; 2]> {
        let both = self.source.as_ref().zip(self.destination.as_ref());
        both.map(Into::into).ok_or_else(|| invalid_argument!("name the link's `source` and its `destination`"))
    }

    /// The link's two nodes. It needs no engine, so a fault costs no embedding.
    pub fn ends(&self, dataset: &Dataset) -> Result<[NodeId; 2]> {
        let ([source, destination], find) =
            (self.ids()?, |id, end| node_or_newcomer(dataset, id, end, self.allow_unknown));
        Ok([find(source, End::Source)?, find(destination, End::Destination)?])
    }

    /// Why the link scores as it does, or with a run of forecasts why the node's is as it is.
    pub fn answer(&self, engine: &Engine) -> Result<Explained> {
        if engine.run().forecaster().is_some() {
            return self.of_forecast(engine).map(|own| Explained::Forecast(Box::new(own)));
        }
        let [source, destination] = self.ends(engine.dataset())?;
        let dataset = engine.dataset();
        let options = RankOptions {
            at: time_option(dataset, "at", self.at.as_deref())?,
            event_type: type_option(dataset, self.event_type.as_deref())?,
            with: self.with.iter().map(|id| find_node(&dataset.graph, id, End::Destination)).collect::<Result<_>>()?,
            ..RankOptions::top(1)
        };
        let given = self.lists_for.map_or(End::Source, Among::end);
        let mut found = engine.explain_for(given, [source, destination], &options)?;
        for (party, id) in [&mut found.source, &mut found.destination].into_iter().zip(self.ids()?) {
            if party.id.is_empty() {
                party.id.clone_from(id);
            }
        }
        Ok(Explained::Link(Box::new(found)))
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
