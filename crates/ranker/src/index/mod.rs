//! What is kept about a whole graph, so that no query goes through it. Each index catches up with new events in place.

mod catalogue;
mod messages;
mod node_texts;
mod node_words;
mod popularity;
mod terms;

pub use catalogue::Catalogue;
pub use messages::MessageIndex;
pub(crate) use messages::{Field, Messages};
pub(crate) use node_texts::{NodeTexts, Profile};
pub(crate) use node_words::NodeWords;
pub(crate) use popularity::{ACTIVITY_FEATURES, Popularity, freshness};
pub(crate) use terms::term_weight;
pub use terms::{Posting, TermIndex, rarity};
