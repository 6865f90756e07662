//! `cross data import` and `cross data append`.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use cross::{
    data::{DateOrder, End, Import, Kinds, LabelOf, Mapping, TimeUnit},
    report::count,
    train::ResourceKind,
};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::data::show;
use crate::app::App;

#[derive(clap::Args)]
pub struct ImportArgs {
    /// CSV, TSV, JSON Lines, Parquet or xlsx files with the same columns, or a benchmark's folder or zip
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What to call the dataset
    #[arg(long)]
    name: String,
    /// Replace the dataset of that name, with all that was appended to it
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
pub struct AppendArgs {
    /// The name of an imported dataset
    dataset: String,
    /// More events, read as the dataset's own files were unless an option says otherwise
    #[arg(value_name = "FILE", required_unless_present_any = ["nodes", "source_nodes", "destination_nodes"])]
    files: Vec<PathBuf>,
    /// Also add the events that equal ones already there
    #[arg(long)]
    keep_repeats: bool,
    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
#[command(next_help_heading = "How to read (a COLUMN is a name, or a position from 1; obvious ones are found unaided)")]
struct Reading {
    /// Who acts
    #[arg(long, value_name = "COLUMN")]
    source: Option<String>,
    /// Who or what is acted on; may be repeated
    #[arg(long, value_name = "COLUMN")]
    destination: Vec<String>,
    /// When; twice for a date and a time of day
    #[arg(long, value_name = "COLUMN")]
    time: Vec<String>,
    /// Read a static graph, whose edges have no times
    #[arg(long, conflicts_with_all = ["time", "time_unit", "date_order"])]
    no_time: bool,
    /// The event's text; may be repeated
    #[arg(long, value_name = "COLUMN")]
    text: Vec<String>,
    /// Give events no text
    #[arg(long, conflicts_with = "text")]
    no_text: bool,
    /// A class to keep with each event
    #[arg(long, value_name = "COLUMN", requires = "label_of")]
    label: Option<String>,
    /// What the label describes
    #[arg(long, value_name = "WHAT", requires = "label", value_parser = choice::<LabelOf>("edge source destination"))]
    label_of: Option<LabelOf>,
    /// Whether an id means the same node at both ends (one), or two things such as a user and an item (two)
    #[arg(long, value_parser = choice::<Kinds>("one two"))]
    kinds: Option<Kinds>,
    /// What stands between several destinations in a cell, or `none`
    #[arg(long, value_name = "TEXT")]
    split: Option<String>,
    /// How to read a date such as 01/02/2024
    #[arg(long, value_name = "ORDER", value_parser = choice::<DateOrder>("day-first month-first year-first"))]
    date_order: Option<DateOrder>,
    /// What times written as numbers count; seconds and smaller units count from 1970
    #[arg(long, value_name = "UNIT", value_parser = choice::<TimeUnit>(TIME_UNITS))]
    time_unit: Option<TimeUnit>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// A table of the nodes' own texts; may be repeated
    #[arg(long, value_name = "FILE")]
    nodes: Vec<PathBuf>,
    /// The same for the sources alone, where there are two kinds of node
    #[arg(long, value_name = "FILE")]
    source_nodes: Vec<PathBuf>,
    /// The same for the destinations alone
    #[arg(long, value_name = "FILE")]
    destination_nodes: Vec<PathBuf>,
    /// The id in a table of nodes
    #[arg(long, value_name = "COLUMN")]
    node_id: Option<String>,
    /// The text in a table of nodes; may be repeated
    #[arg(long, value_name = "COLUMN")]
    node_text: Vec<String>,
    /// The classes in a table of nodes, with | or ; between several; they are kept out of the text
    #[arg(long, value_name = "COLUMN")]
    node_label: Option<String>,
    /// The prompt that summarises this dataset by default, such as mail, events or reviews
    #[arg(long, value_name = "PROMPT")]
    domain: Option<String>,
    /// Leave out the rows that cannot be read, and count them
    #[arg(long)]
    skip_bad_rows: bool,
}

const TIME_UNITS: &str = "steps days seconds milliseconds microseconds nanoseconds yyyymmdd spreadsheet-days";

/// One of the names under which the library stores a value of `T`.
fn choice<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names.split(' ')).try_map(|name| serde_json::from_value(name.into()))
}

impl Reading {
    fn of(self, files: Vec<PathBuf>, app: &App) -> Result<Import> {
        if let Some(prompt) = &self.domain {
            app.workspace.resource(ResourceKind::Prompts, prompt)?;
        }
        let mapping = Mapping {
            source: self.source,
            destination: self.destination,
            time: self.time,
            timeless: self.no_time,
            text: (self.no_text || !self.text.is_empty()).then_some(self.text),
            label: self.label.zip(self.label_of),
            kinds: self.kinds,
            split: self.split.map(|between| if between == "none" { String::new() } else { between }),
            date_order: self.date_order,
            time_unit: self.time_unit,
            node_id: self.node_id,
            node_text: self.node_text,
            node_label: self.node_label,
        };
        let tables = [
            (self.nodes, None),
            (self.source_nodes, Some(End::Source)),
            (self.destination_nodes, Some(End::Destination)),
        ];
        let nodes =
            tables.into_iter().flat_map(|(paths, end)| paths.into_iter().map(move |path| (path, end))).collect();
        Ok(Import { files, nodes, mapping, sheet: self.sheet, domain: self.domain, skip_bad_rows: self.skip_bad_rows })
    }
}

pub fn import(args: ImportArgs, app: &App) -> Result<()> {
    let dataset = app.workspace.library().import(&args.name, &args.reading.of(args.files, app)?, args.replace)?;
    show(&dataset, json!({}), app)?;
    let command = if dataset.is_static() { "train --model graphsage" } else { "run" };
    app.note(format!("imported; next: cross {command} --dataset {}", dataset.name));
    Ok(())
}

pub fn append(args: AppendArgs, app: &App) -> Result<()> {
    let done = app.workspace.library().append(&args.dataset, &args.reading.of(args.files, app)?, args.keep_repeats)?;
    let counts = serde_json::to_value(done.added)?;
    show(&done.dataset, counts, app)?;
    app.note(format!(
        "events added: {}; nodes added: {}",
        count(done.added.events_added),
        count(done.added.nodes_added)
    ));
    if done.added.events_present > 0 {
        app.note(format!(
            "events there already: {} (--keep-repeats adds such events)",
            count(done.added.events_present)
        ));
    }
    if done.added.node_texts_changed > 0 {
        app.note(format!("nodes whose text changed: {}", count(done.added.node_texts_changed)));
    }
    Ok(())
}
