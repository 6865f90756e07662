//! Predictions as tables for a person.

use cross_data::{
    ArrayRef, RecordBatch,
    arrow_array::{cast::AsArray, types::Float32Type},
};
use cross_engine::{Engine, Prediction, node_text};
use cross_report::{Table, chance, one_line};

/// Columns of texts, numbers and flags, for a person.
pub fn table(batch: &RecordBatch) -> Table {
    let cell = |column: &ArrayRef, row| {
        let text = column.as_string_opt::<i32>().map(|texts| one_line(texts.value(row), 100));
        let number = column.as_primitive_opt::<Float32Type>().map(|numbers| format!("{:.2}", numbers.value(row)));
        text.or(number).or(column.as_boolean_opt().map(|flags| flags.value(row).to_string())).unwrap_or_default()
    };
    let mut table = Table::new(batch.schema_ref().fields().iter().map(|field| field.name()));
    for row in 0..batch.num_rows() {
        table.row(batch.columns().iter().map(|column| cell(column, row)));
    }
    table
}

pub fn tables(predictions: &[Prediction], engine: &Engine, is_draft: bool) -> String {
    let dataset = engine.dataset();
    let text = |node| node_text(engine, node, None);
    let table = |found: &[Prediction]| {
        let has_text = found.iter().any(|found| !text(found.destination).is_empty());
        let has_probability = found[0].probability.is_some();
        let header = ["rank", "destination", "score"].into_iter().chain(has_probability.then_some("probability"));
        let mut table = Table::new(header.chain(["link", if has_text { "text" } else { "" }]));
        for &Prediction { destination, rank, score, probability, new, cold_start, .. } in found {
            let link = if cold_start {
                "cold start"
            } else if new {
                "new"
            } else {
                "repeat"
            };
            let shown = one_line(text(destination), 70);
            let cells = [rank.to_string(), dataset.id(destination).to_owned(), format!("{score:.2}")].into_iter();
            table.row(cells.chain(probability.map(|own| chance(own.into()))).chain([link.to_owned(), shown]));
        }
        let from = match found[0].source {
            None => "From an unknown source".to_owned(),
            Some(source) => one_line(&format!("From {} {}", dataset.id(source), text(source)), 120),
        };
        format!("{from}{}\n{table}", if is_draft { ", given the draft" } else { "" })
    };
    let tables: Vec<_> = predictions.chunk_by(|a, b| a.rank < b.rank).map(table).collect();
    if tables.is_empty() { "There is no destination to rank.".to_owned() } else { tables.join("\n\n") }
}
