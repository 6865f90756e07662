//! The engine: a saved run with its history in memory, which observes new events and answers questions.

mod brief;
mod conditions;
mod engine;
mod event_rows;
mod explanation;
mod forecasts;
mod heads;
mod history;
mod indexes;
mod info;
mod lookup;
mod observation;
mod observe;
mod on_the_spot;
mod options;
mod pairs;
mod predict;
mod profile;
mod ranking;
mod reasons;
mod replay;
mod shared;
mod snapshot;
mod sources;
mod spelling;
mod staleness;
mod statics;
mod surprises;
mod tables;
mod vectors;

pub use brief::{Brief, BriefOptions, Citation, Claim, word_brief};
pub use conditions::Condition;
pub use engine::Engine;
pub use event_rows::{EventRow, FeatureValue};
pub use explanation::{Contribution, Entry, Explanation, Party};
pub use forecasts::{ForecastExplanation, NodeForecast, forecast_table};
pub use info::{EngineInfo, NodeBrief};
pub use lookup::{Among, Hit, Hits, Lookup, NamesOptions, SearchOptions, SimilarOptions};
pub use observe::{Observation, Observed};
pub use on_the_spot::Fit;
pub use options::{DEFAULT_TOP, ExplainOptions, Explained, SurprisesOptions, time_option, type_option};
pub use pairs::PairPredictions;
pub use predict::PredictOptions;
pub use profile::{Activity, ChainEntry, NodeOptions, Partner, Profile, RecentEvent, node_option};
pub use ranking::{Prediction, RankOptions, Ranking};
pub use replay::Replay;
pub use shared::SharedEngine;
pub use snapshot::query_time;
pub use surprises::{Period, Surprise, Surprises};
pub use tables::{
    class_table, id_columns, leak_mark, node_text, pair_probability_table, pair_table, prediction_table, vector_table,
};
pub use vectors::NodeVectors;
