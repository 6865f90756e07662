//! The `[forecast]` section of a config.

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument, quote};
use cross_data::{Dataset, End, parse_span};
use cross_graph::{Column, ColumnKind, Time};
use cross_ranker::{FeatureGroup, Question, Role, groups, whole_horizon};
use serde::{Deserialize, Serialize};

use super::settings::Config;
use crate::serving::{Among, type_option};

/// What is forecast, in the user's words. It is the `[forecast]` section of a config.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForecastSettings {
    /// How far ahead, as [`parse_span`] reads it.
    pub horizon: Option<String>,
    /// The one type of event that counts.
    #[serde(rename = "type")]
    pub event_type: Option<String>,
    /// The events' column of numbers that is summed.
    pub sum: Option<String>,
    /// Whose events; `None` for the sources'.
    pub among: Option<Among>,
    /// The feature groups that are read beside a node's rhythm; `None` for all.
    pub features: Option<Vec<String>>,
}

impl ForecastSettings {
    pub(super) fn is_unset(&self) -> bool {
        *self == ForecastSettings::default()
    }

    /// The feature groups that it names.
    pub fn groups(&self) -> Vec<&'static FeatureGroup> {
        let is_named =
            |group: &&FeatureGroup| self.features.as_ref().is_none_or(|all| all.iter().any(|own| own == group.name));
        groups(Role::Forecast).into_iter().filter(is_named).collect()
    }

    /// The question about a dataset. An error says what would work.
    pub fn question(&self, dataset: &Dataset) -> Result<Question> {
        let (clock, schema) = (dataset.graph.clock(), dataset.graph.schema());
        let horizon = parse_span(self.horizon.as_deref().unwrap_or_default(), clock);
        let horizon = Time::from_billionths(horizon.map_err(|error| invalid_argument!("`horizon`: {error}"))?);
        let event_type = type_option(dataset, self.event_type.as_deref())?.map(|own| schema.type_name(own).to_owned());
        let sum = self.sum.as_deref().map(|name| summed(schema.event_columns(), name.trim())).transpose()?;
        Ok(Question::new(
            self.among.map_or(End::Source, Among::end),
            whole_horizon(&dataset.graph, horizon.unwrap_or(Time::MAX)),
            clock,
            event_type,
            sum,
        ))
    }
}

/// The name of the column of numbers that `name` means. Letter case matters only where it tells two apart.
fn summed(columns: &[Column], name: &str) -> Result<String> {
    let alike = || columns.iter().find(|own| own.name.to_lowercase() == name.to_lowercase());
    let numbers =
        Vec::from_iter(columns.iter().filter(|own| own.kind == ColumnKind::Number).map(|own| quote(&own.name)));
    let remedy = match &numbers[..] {
        [] => {
            "import the events with a column of numbers as `feature`, or leave `sum` out to get their count".to_owned()
        }
        _ => format!("their columns of numbers are {}", numbers.join(", ")),
    };
    match columns.iter().find(|own| own.name == name).or_else(alike) {
        Some(Column { name, kind: ColumnKind::Number }) => Ok(name.clone()),
        Some(own) => Err(invalid_argument!(
            "`sum`: the events' {} holds categories, which have no sum; {remedy}",
            quote(&own.name)
        )),
        None => Err(invalid_argument!("`sum`: the events have no column {}; {remedy}", quote(name))),
    }
}

impl Config {
    pub(super) fn check_forecast(&self) -> Result<()> {
        ensure_argument!(self.forecast.horizon.is_some(), "a forecast needs a `horizon`, such as 30d");
        ensure_argument!(
            self.model.family().is_none() && !self.model.is_prompted(),
            "a forecast has a model of its own, so it takes no {}",
            self.model.name
        );
        ensure_argument!(
            self.protocol.name == "default",
            "a forecast is tested on its last snapshots, and takes no `protocol`"
        );
        let known = Vec::from_iter(groups(Role::Forecast).iter().map(|group| group.name));
        let unknown = self.forecast.features.iter().flatten().find(|name| !known.contains(&name.as_str()));
        unknown.map_or(Ok(()), |name| {
            Err(invalid_argument!("forecast.features has {}; it takes {}", quote(name), known.join(", ")))
        })
    }
}
