//! Predictions as tables for a person.

use cross_data::{
    ArrayRef, RecordBatch,
    arrow_array::{cast::AsArray, types::Float32Type},
    format_time,
};
use cross_engine::{Engine, Prediction, RankOptions, Ranking, node_text};
use cross_graph::NEWCOMER;
use cross_report::{Table, chance, one_line};

/// Columns of texts, numbers and flags, for a person.
pub fn table(batch: &RecordBatch) -> Table {
    let cell = |column: &ArrayRef, is_chance: bool, row| {
        let shown = |number: f32| if is_chance { chance(number.into()) } else { format!("{number:.2}") };
        let text = column.as_string_opt::<i32>().map(|texts| one_line(texts.value(row), 100));
        let number = column.as_primitive_opt::<Float32Type>().map(|numbers| shown(numbers.value(row)));
        text.or(number).or(column.as_boolean_opt().map(|flags| flags.value(row).to_string())).unwrap_or_default()
    };
    let mut table = Table::new(batch.schema_ref().fields().iter().map(|field| field.name()));
    for row in 0..batch.num_rows() {
        table.row(
            batch
                .columns()
                .iter()
                .zip(batch.schema_ref().fields())
                .map(|(column, field)| cell(column, field.name() == "probability", row)),
        );
    }
    table
}

/// A table for each list. Those of newcomers get the `unknown` ids in turn.
pub fn tables(ranking: &Ranking, engine: &Engine, options: &RankOptions, unknown: &[&str]) -> String {
    let (dataset, of_sources, mut unknown) = (engine.dataset(), ranking.until.is_some(), unknown.iter());
    let text = |node| node_text(engine, node, None);
    let [own, other] = if of_sources { ["destination", "source"] } else { ["source", "destination"] };
    // A list's owner, and the node that one of its entries names.
    let ends = |found: &Prediction| match (found.source.unwrap_or(NEWCOMER), found.destination) {
        (source, destination) if of_sources => [destination, source],
        (source, destination) => [source, destination],
    };
    let about = [
        options
            .is_draft()
            .then(|| if options.text.is_some() { "given the draft" } else { "beside those chosen" }.to_owned()),
        options.event_type.map(|own| format!("of the type {}", one_line(dataset.graph.schema().type_name(own), 70))),
        ranking.until.map(|until| format!("until {}", format_time(until, dataset.graph.clock()))),
    ];
    let about = String::from_iter(about.into_iter().flatten().map(|part| format!(", {part}")));
    let table = |list: &[Prediction]| {
        let has_text = list.iter().any(|found| !text(ends(found)[1]).is_empty());
        let has_probability = list[0].probability.is_some();
        let header = ["rank", other, "score"].into_iter().chain(has_probability.then_some("probability"));
        let mut table = Table::new(header.chain(["link", if has_text { "text" } else { "" }]));
        for found @ &Prediction { rank, score, probability, new, cold_start, .. } in list {
            let link = if cold_start {
                "cold start"
            } else if new {
                "new"
            } else {
                "repeat"
            };
            let node = ends(found)[1];
            let shown = one_line(text(node), 70);
            let cells = [rank.to_string(), dataset.id(node).to_owned(), format!("{score:.2}")].into_iter();
            table.row(cells.chain(probability.map(|own| chance(own.into()))).chain([link.to_owned(), shown]));
        }
        let owner = match ends(&list[0])[0] {
            NEWCOMER => format!("an unknown {own} {}", unknown.next().unwrap_or(&"")),
            node => format!("{} {}", dataset.id(node), text(node)),
        };
        format!("{} {}{about}\n{table}", if of_sources { "To" } else { "From" }, one_line(&owner, 115))
    };
    let tables: Vec<_> = ranking.predictions.chunk_by(|a, b| a.rank < b.rank).map(table).collect();
    if tables.is_empty() { format!("There is no {other} to rank.") } else { tables.join("\n\n") }
}
