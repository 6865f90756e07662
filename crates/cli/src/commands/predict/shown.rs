//! Predictions as columns, and as tables for a person.

use cross::{
    Engine,
    data::{Column, Frame},
    graph::{NodeId, Time},
    report::{Table, one_line},
    train::Prediction,
};

/// Of columns of texts and numbers.
pub fn table(frame: &Frame) -> Table {
    let cells = |column: &Column| match column {
        Column::Text(cells) => cells.iter().map(|cell| one_line(cell, 100)).collect(),
        Column::Number(cells) => cells.iter().map(|cell| format!("{cell:.2}")).collect(),
        Column::Flag(cells) => cells.iter().map(bool::to_string).collect(),
        _ => Vec::new(),
    };
    let (names, columns): (Vec<_>, Vec<Vec<String>>) =
        frame.columns.iter().map(|(name, column)| (*name, cells(column))).unzip();
    let mut table = Table::new(names);
    for row in 0..columns[0].len() {
        table.row(columns.iter().filter_map(|cells| cells.get(row)));
    }
    table
}

/// A static graph's have no time.
pub fn frame<'a>(predictions: &[Prediction], engine: &'a Engine, time: Option<&'a str>) -> Frame<'a> {
    let dataset = engine.dataset();
    let each = || predictions.iter();
    let columns = vec![
        ("source", Column::Text(each().map(|found| dataset.id(found.source)).collect())),
        ("destination", Column::Text(each().map(|found| dataset.id(found.destination)).collect())),
        ("time", Column::Text(vec![time.unwrap_or_default(); predictions.len()])),
        ("score", Column::Number(each().map(|found| found.score).collect())),
        ("rank", Column::Count(each().map(|found| found.rank as i64).collect())),
        ("new", Column::Flag(each().map(|found| found.new).collect())),
        ("cold_start", Column::Flag(each().map(|found| found.cold_start).collect())),
        ("source_text", Column::Text(each().map(|found| text(engine, found.source)).collect())),
        ("destination_text", Column::Text(each().map(|found| text(engine, found.destination)).collect())),
    ];
    Frame {
        columns: columns
            .into_iter()
            .filter(|(name, _)| *name != "time" || time.is_some())
            .chain(leak_mark(engine, predictions.len()))
            .collect(),
    }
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
pub fn leak_mark(engine: &Engine, rows: usize) -> Option<(&'static str, Column<'static>)> {
    engine.run().manifest.reads_future().then(|| ("reads_future", Column::Flag(vec![true; rows])))
}
