//! From a question to a ranked list with probabilities and reasons. No I/O.
//!
//! A [`Query`] is what is known of an event of which a part is sought. A [`FeatureGroup`] turns it into a few numbers
//! for each candidate, may suggest candidates, and states the facts behind its numbers. One kind of small network weighs
//! any list of groups: the evidence of the model that [`build`] makes, the [`PreRanker`] that cuts a short list, and the
//! [`Heads`] that read a query's text or basket, rank sources and tell types. The [`Ranker`] takes a query through them.
//! A [`Forecaster`] reads groups too, for what each node will do within a horizon.
//!
//! ```
//! let group = cross_ranker::find_group("transitions").unwrap();
//! assert_eq!((group.role, group.columns()), (cross_ranker::Role::Evidence, 5));
//! ```

#![deny(missing_docs)]

mod calibrate;
mod explain;
mod features;
mod fit;
mod forecast;
mod group;
mod heads;
mod index;
mod message;
mod model;
mod normalise;
mod query;
mod ranker;
mod retrieve;
mod rivals;
mod scorer;
mod top;
mod typed_history;

pub use calibrate::{Calibration, Example, ExampleSampler, probability_of};
pub use explain::{Explained, Support, node_name, short};
pub use features::{find_group, groups, register_group};
pub use fit::{Fitting, List, Schedule};
pub use forecast::{
    Amount, Forecast, Forecaster, Forecasting, Outcome, Outlook, Periods, Plain, Population, Question, Rule,
    Validation, says_anything, whole_horizon,
};
pub use group::{FeatureGroup, Features, Kind, Note, Role, Row, Rows};
pub use heads::{DraftHead, Heads, SourceHead, TypeHead};
pub use index::{Catalogue, MessageIndex, Posting, TermIndex, rarity};
pub use message::Message;
pub use model::{build, check_groups, evidence, reads_words};
pub use normalise::{Normalised, link_scores, reference_set};
pub use query::{Context, Query, is_listable};
pub use ranker::{Candidates, DIVERGED, Ranker, Rated};
pub use retrieve::{ALL_RANKED, PreRanker, pool, test_pool};
pub use rivals::Rivals;
pub(crate) use scorer::HeadRows;
pub use scorer::{GroupScorer, PreparedQuery, Tensors};
pub use top::{top_by_name, top_k};
