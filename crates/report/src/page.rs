//! Self-contained HTML pages. Every text is escaped.

use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value, value::ViaDeserialize};
use serde::Serialize;

use crate::{
    chart::{Chart, colour},
    one_line, plus_minus,
};

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("line", |text: &str, max_chars: usize| one_line(text, max_chars));
    environment.add_filter("heading", |key: &str| {
        let word = |word: &str| {
            if ["mrr", "ap", "auc", "ece", "f1", "l"].contains(&word) { word.to_uppercase() } else { word.to_owned() }
        };
        Vec::from_iter(key.replace("hits_at_", "Hits@").split(['_', '.']).map(word)).join(" ")
    });
    environment.add_filter("colour", |series: usize| format!("#{:06x}", colour(series)));
    environment.add_filter("figure", |figure: ViaDeserialize<Option<(f64, Option<f64>)>>| {
        figure.0.map_or(String::new(), |(mean, deviation)| plus_minus(mean, deviation))
    });
    environment.add_filter("svg", |chart: ViaDeserialize<Chart>| {
        chart
            .svg()
            .map(Value::from_safe_string)
            .map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))
    });
    environment
}

/// The page for an explanation, as `cross explain --json` describes it.
pub fn explanation_page(explanation: &impl Serialize) -> Result<String, Error> {
    environment().render_named_str("explanation.html", include_str!("explanation.html"), explanation)
}

/// The page for an overview of runs, as `cross report --json` describes it.
pub fn report_page(overview: &impl Serialize) -> Result<String, Error> {
    environment().render_named_str("report.html", include_str!("report.html"), overview)
}
