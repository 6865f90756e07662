//! Each node's chain of summaries.
//!
//! A [`Recipe`] says who writes ([`Writer`]), when ([`Schedule`]) and from what ([`Prompt`], [`Window`]). A
//! [`Summarizer`] applies it to a graph through the cache, and returns the chains with a [`Report`]. Under the
//! `growing` schedule, a summary at time t depends on the recipe and its node's events through t, and on nothing else.
//! With a prompt that [describes](Prompt::describes), the writer is asked about the nodes themselves, within a [`Reach`].

mod budget;
mod calls;
mod control;
mod descriptions;
mod extract;
mod given;
mod history;
mod latest;
mod phrases;
mod plan;
mod prompt;
mod prompt_runner;
mod recipe;
mod replies;
mod report;
mod saved;
mod schedule;
mod sets;
mod settings;
mod span;
mod summarizer;
mod tidy;
mod trace;
mod turns;

pub use budget::Budget;
pub use control::Control;
pub use descriptions::Reach;
pub use given::GivenSummary;
pub use history::Window;
pub use prompt::Prompt;
pub use prompt_runner::{Asked, OnNote, PromptRunner, Session, ShownPair};
pub use recipe::{Recipe, Style, Writer};
pub use report::{Coverage, Report};
pub use saved::SavedReply;
pub use schedule::{Schedule, Spacing, Training};
pub use sets::{SetStatus, SummarySet};
pub(crate) use sets::{holds_landmark, landmark_of};
pub use settings::{SummaryDefaults, SummarySettings};
pub use summarizer::Summarizer;
pub use trace::{Traced, marks_since, reply_keys};
pub use turns::{Turn, turns};
