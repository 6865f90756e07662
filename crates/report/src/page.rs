//! Self-contained HTML pages.

use minijinja::{Environment, Error, UndefinedBehavior};
use serde::Serialize;

use crate::one_line;

/// The page for an explanation, as `cross explain --json` describes it. Every text is escaped.
pub fn explanation_page(explanation: &impl Serialize) -> Result<String, Error> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("line", |text: &str, most: usize| one_line(text, most));
    environment.render_named_str("explanation.html", include_str!("explanation.html"), explanation)
}
