//! The feature groups, one file each, and their registry.
//!
//! Every group of a list reads a bounded number of the latest events of a node or a pair, so the cost of a query does not
//! grow with the graph.

mod activity;
mod affinity;
pub(crate) mod asked_type;
mod cadence;
pub(crate) mod chain_words;
mod co_recipients;
pub(crate) mod columns;
pub(crate) mod dense;
mod draft;
mod mentions;
pub(crate) mod nearby;
mod neighbours;
mod other_events;
mod own_columns;
mod own_words;
mod partners;
mod popularity;
pub(crate) mod rare_words;
pub(crate) mod rhythm;
mod session;
mod similar_messages;
mod transitions;
mod type_counts;
pub(crate) mod types;
mod walks;
pub(crate) mod words;

use std::sync::{PoisonError, RwLock};

use anyhow::{Result, ensure};

use crate::{FeatureGroup, Role};

static BUILT_IN: &[&FeatureGroup] = &[
    &activity::GROUP,
    &walks::GROUP,
    &transitions::GROUP,
    &dense::GROUP,
    &words::GROUP,
    &types::GROUP,
    &asked_type::GROUP,
    &columns::GROUP,
    &chain_words::GROUP,
    &dense::OF_CHAINS,
    &popularity::GROUP,
    &nearby::GROUP,
    &rare_words::GROUP,
    &draft::GROUP,
    &similar_messages::GROUP,
    &mentions::GROUP,
    &co_recipients::GROUP,
    &session::GROUP,
    &cadence::GROUP,
    &activity::OF_SOURCES,
    &affinity::GROUP,
    &type_counts::GROUP,
    &rhythm::GROUP,
    &activity::OF_NODES,
    &other_events::OTHER_DIRECTION,
    &partners::GROUP,
    &other_events::TYPES,
    &own_columns::GROUP,
    &own_words::OF_TEXTS,
    &own_words::OF_SUMMARIES,
];

static ADDED: RwLock<Vec<&'static FeatureGroup>> = RwLock::new(Vec::new());

fn registry() -> impl Iterator<Item = &'static FeatureGroup> {
    BUILT_IN.iter().copied().chain(ADDED.read().unwrap_or_else(PoisonError::into_inner).clone())
}

/// The groups of one role: the built-in ones, then those that this program has registered.
pub fn groups(role: Role) -> Vec<&'static FeatureGroup> {
    registry().filter(|group| group.role == role).collect()
}

/// The group of exactly this name.
pub fn find_group(name: &str) -> Option<&'static FeatureGroup> {
    registry().find(|group| group.name == name)
}

/// Adds a group of your own. The runs that read it open only in a program that has registered it.
pub fn register_group(group: &'static FeatureGroup) -> Result<()> {
    ensure!(find_group(group.name).is_none(), "there is a feature group named {} already", group.name);
    ensure!(!group.name.contains(' '), "the name of a feature group has no spaces");
    ensure!(
        group.role != Role::Comparison,
        "the comparison of chains is the co-encoder's own, and takes no other group"
    );
    ADDED.write().unwrap_or_else(PoisonError::into_inner).push(group);
    Ok(())
}
