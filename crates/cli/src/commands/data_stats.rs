//! A dataset's statistics for a person, as `cross data stats` and an import print them.

use std::{cmp::Reverse, collections::BTreeMap};

use anyhow::Result;
use cross_common::quote;
use cross_data::{Dataset, format_time};
use cross_graph::{Column, ColumnKind, Degrees, Stats};
use cross_report::{Table, count};
use serde_json::{Value, json};

use crate::app::App;

const MAX_TYPES_SHOWN: usize = 5;

/// The number of types, and the commonest with their events.
fn types_row(types: &BTreeMap<String, usize>) -> String {
    let mut sorted = Vec::from_iter(types);
    sorted.sort_by_key(|&(_, &events)| Reverse(events));
    let shown =
        sorted.iter().take(MAX_TYPES_SHOWN).map(|&(name, &events)| format!("{} ({})", quote(name), count(events)));
    let more = if types.len() > MAX_TYPES_SHOWN { ", …" } else { "" };
    format!("{}: {}{more}", count(types.len()), Vec::from_iter(shown).join(", "))
}

fn features_row(columns: &[Column]) -> String {
    let shown = |Column { name, kind }: &Column| match kind {
        ColumnKind::Number => format!("{name} (numbers)"),
        ColumnKind::Category => format!("{name} (categories)"),
    };
    Vec::from_iter(columns.iter().map(shown)).join(", ")
}

/// The nodes that have events, those at each end if no node is at both, and the `idle` ones.
pub(super) fn nodes_row([nodes, sources, destinations]: [usize; 3], idle: usize) -> String {
    let mut row = count(nodes);
    if sources + destinations == nodes {
        row += &format!(" (sources {}, destinations {})", count(sources), count(destinations));
    }
    if idle > 0 {
        row += &format!(", and {} without events", count(idle));
    }
    row
}

/// Prints a dataset's notes and statistics.
pub(super) fn show(dataset: &Dataset, app: &App) -> Result<()> {
    dataset.notes.iter().for_each(|note| app.note(note));
    let (graph, stats) = (&dataset.graph, Stats { fingerprint: dataset.fingerprint(), ..Stats::of(&dataset.graph) });
    let [first, last] = [graph.events().first(), graph.events().last()]
        .map(|event| event.map(|event| format_time(event.time, graph.clock())).unwrap_or_default());
    if app.json {
        let about = json!({
            "first": first,
            "last": last,
            "has_text": graph.has_text(),
            "features": graph.schema().event_columns(),
            "node_features": graph.schema().node_columns(),
            "labels": dataset.labels,
            "labelled_nodes": dataset.node_labels.of.len(),
            "mapping": dataset.mapping,
        });
        let parts = [json!({ "name": dataset.name }), serde_json::to_value(stats)?, about];
        let keys = parts.iter().filter_map(Value::as_object).flat_map(Clone::clone);
        return app.print_json(&Value::Object(keys.collect()));
    }
    let nodes = nodes_row([stats.nodes, stats.sources, stats.destinations], graph.nodes().len() - stats.nodes);
    let mut table = Table::default();
    table.row(["dataset", &dataset.name]);
    if let Some(mapping) = &dataset.mapping {
        table.row(["columns", &mapping.to_string()]);
    }
    table.row(["nodes", &nodes]).row(["events", &count(stats.events)]);
    table.row(["timestamps", &format!("{}, from {first} to {last}", count(stats.timestamps))]);
    table.row(["repeat ratio", &format!("{:.2}%", 100.0 * stats.repeat_ratio)]);
    let decimals = (2.0 - (100.0 * stats.density).log10().floor()).clamp(0.0, 12.0) as usize;
    table.row(["density", &format!("{:.decimals$}%", 100.0 * stats.density)]);
    let Degrees { mean, median, most, histogram } = &stats.degrees;
    table.row(["degree", &format!("mean {mean:.1}, median {}, most {}", count(*median), count(*most))]);
    for (power, &nodes) in histogram.iter().enumerate().skip_while(|(_, nodes)| **nodes == 0) {
        let range =
            if power == 0 { "1".to_owned() } else { format!("{} to {}", count(1 << power), count((2 << power) - 1)) };
        let bar = "#".repeat((40 * nodes).div_ceil(stats.nodes));
        table.row([format!("- {range}"), format!("{bar} {}", count(nodes))]);
    }
    match graph.features().width() {
        0 => table.row(["distinct texts", &count(graph.texts().len().saturating_sub(1))]),
        width => table.row(["features", &count(width - 1)]),
    };
    if !stats.types.is_empty() {
        table.row(["types", &types_row(&stats.types)]);
    }
    let features =
        [("event features", graph.schema().event_columns()), ("node features", graph.schema().node_columns())];
    for (heading, columns) in features.into_iter().filter(|(_, columns)| !columns.is_empty()) {
        table.row([heading, &features_row(columns)]);
    }
    if let Some(labels) = &dataset.labels {
        table.row(["classes", &count(labels.names.len())]);
    }
    if !dataset.node_labels.of.is_empty() {
        table.row(["labelled nodes", &count(dataset.node_labels.of.len())]);
    }
    app.print(table.row(["fingerprint", &stats.fingerprint]))
}
