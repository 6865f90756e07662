//! Predictions as columns, and as tables for a person.

use cross::{
    data::{Column, Dataset, Frame},
    report::{Table, one_line},
    train::Prediction,
};

/// Of columns of texts and numbers.
pub fn table(frame: &Frame) -> Table {
    let cells = |column: &Column| match column {
        Column::Text(cells) => cells.iter().map(|cell| one_line(cell, 100)).collect(),
        Column::Number(cells) => cells.iter().map(|cell| format!("{cell:.2}")).collect(),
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
pub fn frame<'a>(predictions: &[Prediction], dataset: &'a Dataset, time: Option<&'a str>) -> Frame<'a> {
    let each = || predictions.iter();
    let columns = vec![
        ("source", Column::Text(each().map(|found| dataset.id(found.source)).collect())),
        ("destination", Column::Text(each().map(|found| dataset.id(found.destination)).collect())),
        ("time", Column::Text(vec![time.unwrap_or_default(); predictions.len()])),
        ("score", Column::Number(each().map(|found| found.score).collect())),
        ("rank", Column::Count(each().map(|found| found.rank as i64).collect())),
        ("new", Column::Flag(each().map(|found| found.new).collect())),
        ("cold_start", Column::Flag(each().map(|found| found.cold_start).collect())),
        ("source_text", Column::Text(each().map(|found| dataset.text(found.source)).collect())),
        ("destination_text", Column::Text(each().map(|found| dataset.text(found.destination)).collect())),
    ];
    Frame { columns: columns.into_iter().filter(|(name, _)| *name != "time" || time.is_some()).collect() }
}

pub fn tables(predictions: &[Prediction], dataset: &Dataset) -> String {
    let table = |found: &[Prediction]| {
        let has_text = found.iter().any(|found| !dataset.text(found.destination).is_empty());
        let mut table = Table::new(["rank", "destination", "score", "link", if has_text { "text" } else { "" }]);
        for &Prediction { destination, rank, score, new, cold_start, .. } in found {
            let link = if cold_start {
                "cold start"
            } else if new {
                "new"
            } else {
                "repeat"
            };
            let text = one_line(dataset.text(destination), 70);
            table.row([&rank.to_string(), dataset.id(destination), &format!("{score:.2}"), link, &text]);
        }
        let source = found[0].source;
        format!("{}\n{table}", one_line(&format!("From {} {}", dataset.id(source), dataset.text(source)), 120))
    };
    let tables: Vec<_> = predictions.chunk_by(|a, b| a.rank < b.rank).map(table).collect();
    if tables.is_empty() { "There is no destination to rank.".to_owned() } else { tables.join("\n\n") }
}
