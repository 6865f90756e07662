//! Predictions as columns, and as tables for a person.

use cross::{
    Engine,
    data::{
        ArrayRef, RecordBatch,
        arrow_array::{cast::AsArray, types::Float32Type},
        batch, count_array, flag_array, number_array, text_array,
    },
    graph::{NodeId, Time},
    report::{Table, one_line},
    train::Prediction,
};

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

/// A static graph's have no time.
pub fn columns(predictions: &[Prediction], engine: &Engine, time: Option<&str>) -> RecordBatch {
    let dataset = engine.dataset();
    let each = || predictions.iter();
    let columns = vec![
        ("source", text_array(each().map(|found| dataset.id(found.source)))),
        ("destination", text_array(each().map(|found| dataset.id(found.destination)))),
        ("time", text_array(vec![time.unwrap_or_default(); predictions.len()])),
        ("score", number_array(each().map(|found| found.score))),
        ("rank", count_array(each().map(|found| found.rank))),
        ("new", flag_array(each().map(|found| found.new))),
        ("cold_start", flag_array(each().map(|found| found.cold_start))),
        ("source_text", text_array(each().map(|found| text(engine, found.source)))),
        ("destination_text", text_array(each().map(|found| text(engine, found.destination)))),
    ];
    let columns = columns.into_iter().filter(|(name, _)| *name != "time" || time.is_some());
    batch(columns.chain(leak_mark(engine, predictions.len())))
}

pub fn tables(predictions: &[Prediction], engine: &Engine) -> String {
    let dataset = engine.dataset();
    let table = |found: &[Prediction]| {
        let has_text = found.iter().any(|found| !text(engine, found.destination).is_empty());
        let mut table = Table::new(["rank", "destination", "score", "link", if has_text { "text" } else { "" }]);
        for &Prediction { destination, rank, score, new, cold_start, .. } in found {
            let link = if cold_start {
                "cold start"
            } else if new {
                "new"
            } else {
                "repeat"
            };
            let shown = one_line(text(engine, destination), 70);
            table.row([&rank.to_string(), dataset.id(destination), &format!("{score:.2}"), link, &shown]);
        }
        let source = found[0].source;
        format!("{}\n{table}", one_line(&format!("From {} {}", dataset.id(source), text(engine, source)), 120))
    };
    let tables: Vec<_> = predictions.chunk_by(|a, b| a.rank < b.rank).map(table).collect();
    if tables.is_empty() { "There is no destination to rank.".to_owned() } else { tables.join("\n\n") }
}

/// The text that a node has at the time that is asked about.
fn text(engine: &Engine, node: NodeId) -> &str {
    engine.dataset().graph.before(engine.time().unwrap_or(Time::MAX)).node_text(node)
}

/// A column that marks every row, for a run whose summaries read the future.
pub fn leak_mark(engine: &Engine, rows: usize) -> Option<(&'static str, ArrayRef)> {
    engine.run().manifest.reads_future().then(|| ("reads_future", flag_array(vec![true; rows])))
}
