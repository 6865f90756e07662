//! A study's figures as tables.

use std::collections::BTreeSet;

use anyhow::Result;
use cross_common::write_file;
use cross_data::{Format, batch, count_array, flag_array, number_array, text_array};
use cross_report::{Table, plus_minus};
use cross_train::{Figure, Grid, Outcomes, Study};

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}

/// Figures under different protocols never share a column.
fn column(figure: &Figure) -> (&str, &str, &str) {
    (&figure.dataset, &figure.metric, &figure.protocol_fingerprint)
}

/// A figure with whatever qualifies it.
fn cell(figure: &Figure, seeds: usize) -> String {
    let mut cell = plus_minus(figure.mean, figure.deviation);
    if figure.values.len() < seeds {
        cell += &format!(" ({} of {seeds} seeds)", figure.values.len());
    }
    if figure.cut_short {
        cell += " (cut short)";
    }
    cell
}

/// For each of a grid's tables, a row for each of our models and then for each published figure.
fn beside_published(grid: &Grid, study: &Study, figures: &[Figure]) -> Table {
    let mut table = Table::new(["table", "metric", "model", "figure", "source"]);
    for name in distinct(grid.tables.iter().map(|own| &own.name)) {
        let cells = || study.cells.iter().filter(|cell| cell.table == *name);
        let is_leaky = cells().any(|cell| cell.config.protocol.reads_future())
            || figures.iter().any(|figure| figure.table == *name && figure.reads_future);
        let shown = name.clone().unwrap_or_default() + if is_leaky { " (reads the future)" } else { "" };
        let caveats = grid.tables.iter().filter(|own| own.name == *name).filter_map(|own| own.caveat.as_ref());
        let caveat = String::from_iter(caveats.map(|caveat| format!("; {caveat}")));
        for figure in figures.iter().filter(|figure| figure.table == *name) {
            let (seeds, times) = (cells().filter(|cell| cell.row == figure.row).count(), &figure.thread_seconds);
            let minutes = times.iter().sum::<f64>() / 60.0 / times.len() as f64;
            let time = if times.is_empty() { String::new() } else { format!(", {minutes:.1} thread-minutes a run") };
            table.row([&shown, &figure.metric, &figure.row, &cell(figure, seeds), &format!("cross{time}{caveat}")]);
        }
        for own in grid.tables.iter().filter(|own| own.name == *name) {
            for published in &own.published {
                let (metric, figure) = (own.metrics.first().cloned().unwrap_or_default(), published.figure.to_string());
                table.row([&shown, &metric, &published.model, &figure, &published.source]);
            }
        }
    }
    table
}

/// A row for each model and setting, and a column for each dataset and metric.
pub fn rendered(
    grid: &Grid,
    study: &Study,
    Outcomes { figures, .. }: &Outcomes,
    render: fn(&Table) -> String,
) -> String {
    if !grid.tables.is_empty() {
        return render(&beside_published(grid, study, figures));
    }
    let (columns, seeds) = (
        distinct(figures.iter().map(column)),
        BTreeSet::from_iter(study.cells.iter().map(|cell| cell.config.train.seed)).len(),
    );
    let heading = |&(dataset, metric, protocol): &(&str, &str, &str)| {
        let is_alone = columns.iter().all(|other| other.0 != dataset || other.2 == protocol);
        if is_alone { format!("{dataset} {metric}") } else { format!("{dataset} {metric} (protocol {protocol})") }
    };
    let mut table = Table::new([String::new()].into_iter().chain(columns.iter().map(heading)));
    for row in distinct(study.cells.iter().map(|cell| &cell.row)) {
        let own: Vec<_> = figures.iter().filter(|figure| figure.row == *row).collect();
        let cell = |&wanted| {
            let figure = own.iter().find(|figure| column(figure) == wanted);
            figure.map_or("-".to_owned(), |figure| cell(figure, seeds))
        };
        let leak = if own.iter().any(|figure| figure.reads_future) { " (reads the future)" } else { "" };
        table.row([format!("{row}{leak}")].into_iter().chain(columns.iter().map(cell)));
    }
    render(&table)
}

/// The CSV has a row for each figure, in fractions of 1.
pub fn save(grid: &Grid, study: &Study, outcomes: &Outcomes) -> Result<()> {
    write_file(&study.folder.join("table.md"), rendered(grid, study, outcomes, Table::markdown).as_bytes())?;
    write_file(&study.folder.join("table.tex"), rendered(grid, study, outcomes, Table::latex).as_bytes())?;
    let each = || outcomes.figures.iter();
    let deviations: Vec<_> =
        each().map(|figure| figure.deviation.map_or(String::new(), |value| (value as f32).to_string())).collect();
    let text = |field: fn(&Figure) -> &str| text_array(each().map(field));
    let mut columns = vec![
        ("row", text(|figure| &figure.row)),
        ("dataset", text(|figure| &figure.dataset)),
        ("metric", text(|figure| &figure.metric)),
        ("mean", number_array(each().map(|figure| figure.mean as f32))),
        ("deviation", text_array(deviations)),
        ("seeds", count_array(each().map(|figure| figure.values.len()))),
        ("reads_future", flag_array(each().map(|figure| figure.reads_future))),
        ("data_fingerprint", text(|figure| &figure.data_fingerprint)),
        ("protocol_fingerprint", text(|figure| &figure.protocol_fingerprint)),
        ("cut_short", flag_array(each().map(|figure| figure.cut_short))),
    ];
    columns.extend(
        (!grid.tables.is_empty()).then(|| ("table", text(|figure| figure.table.as_deref().unwrap_or_default()))),
    );
    Format::Csv.save(&batch(columns), &study.folder.join("table.csv"))
}
