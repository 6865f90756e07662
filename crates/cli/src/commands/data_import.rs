//! `cross data import`, `append` and `sync`.

use std::path::PathBuf;

use anyhow::Result;
use cross_data::{Appended, Decimal, End, Import, Kinds, LabelOf, Mapping, SqlQuery, SyncOptions, format_time};
use cross_engine::ResourceKind;
use cross_report::{Table, count};
use serde_json::json;

use super::data_stats::{nodes_row, show};
use crate::{
    app::App,
    table_args::{TableArgs, choice},
};

#[derive(clap::Args)]
pub struct ImportArgs {
    /// CSV, TSV, JSON, Parquet, xlsx or mail files, folders of them, a benchmark's folder or zip, or with --query sqlite:FILE or postgres://…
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
    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
pub struct SyncArgs {
    /// The name of a dataset that was imported from a database
    dataset: String,
    /// The database's address from now on; a password in it is not stored
    #[arg(long)]
    url: Option<String>,
    /// The query from now on, as after a change of its columns
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    query: Option<String>,
    /// From now on, the column that only grows
    #[arg(long, value_name = "COLUMN")]
    cursor: Option<String>,
    /// Leave out the rows that cannot be read, and count them
    #[arg(long)]
    skip_bad_rows: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "How to read (a COLUMN is a name, or a position from 1; obvious ones are found unaided)")]
pub struct Reading {
    /// The SELECT that gives a database's events
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    query: Option<String>,
    /// A column of the query that only grows, such as a serial id or updated_at, so that a sync reads only new rows
    #[arg(long, value_name = "COLUMN", requires = "query")]
    cursor: Option<String>,
    /// Who acts
    #[arg(long, value_name = "COLUMN")]
    source: Option<String>,
    /// Who or what is acted on; may be repeated
    #[arg(long, value_name = "COLUMN")]
    destination: Vec<String>,
    /// When; repeat it for a date and a time of day, or for a year, a month and a day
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
    /// A text that describes the destination and not the event, such as an item's name; may be repeated
    #[arg(long, value_name = "COLUMN")]
    destination_text: Vec<String>,
    /// What kind of event it is, such as a view, a purchase or a return
    #[arg(id = "type", long = "type", value_name = "COLUMN")]
    event_type: Option<String>,
    /// Give these rows no types, although the dataset's have some
    #[arg(long, conflicts_with = "type")]
    no_type: bool,
    /// A number or a category that was known when the event happened, such as a price; may be repeated
    #[arg(long, value_name = "COLUMN")]
    feature: Vec<String>,
    /// Give these rows no features, although the dataset's have some
    #[arg(long, conflicts_with = "feature")]
    no_features: bool,
    /// A feature of events or nodes whose cells are codes, although they look like numbers; may be repeated
    #[arg(long, value_name = "COLUMN")]
    as_category: Vec<String>,
    /// What comes before a feature's decimals, where numbers such as 1,234 do not show it
    #[arg(long, value_name = "MARK", value_parser = choice::<Decimal>("point comma"))]
    decimal: Option<Decimal>,
    /// A class to keep with each event
    #[arg(long, value_name = "COLUMN", requires = "label_of")]
    label: Option<String>,
    /// What the label describes
    #[arg(long, value_name = "WHAT", requires = "label", value_parser = choice::<LabelOf>("edge source destination"))]
    label_of: Option<LabelOf>,
    /// A row's identity, such as an order's number: a later row with the same key replaces it
    #[arg(long, value_name = "COLUMN")]
    key: Option<String>,
    /// Give these rows no keys, although the dataset's have some
    #[arg(long, conflicts_with = "key")]
    no_key: bool,
    /// The dataset's own split: a column that says train, valid or test
    #[arg(long, value_name = "COLUMN")]
    period: Option<String>,
    /// Whether an id means the same node at both ends (one), or two things such as a user and an item (two)
    #[arg(long, value_parser = choice::<Kinds>("one two"))]
    kinds: Option<Kinds>,
    /// An id, a type or a category that looks like a missing value, such as NA; may be repeated
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    not_missing: Vec<String>,
    /// A table of the nodes' own texts; may be repeated
    #[arg(long, value_name = "FILE")]
    nodes: Vec<PathBuf>,
    /// A table of the sources' own texts, where there are two kinds of node
    #[arg(long, value_name = "FILE")]
    source_nodes: Vec<PathBuf>,
    /// A table of the destinations' own texts, where there are two kinds of node
    #[arg(long, value_name = "FILE")]
    destination_nodes: Vec<PathBuf>,
    /// The id in a table of nodes
    #[arg(long, value_name = "COLUMN")]
    node_id: Option<String>,
    /// The text in a table of nodes; may be repeated
    #[arg(long, value_name = "COLUMN")]
    node_text: Vec<String>,
    /// A number or a category in a table of nodes; may be repeated
    #[arg(long, value_name = "COLUMN")]
    node_feature: Vec<String>,
    /// The classes in a table of nodes, with | or ; between several; they are kept out of the text
    #[arg(long, value_name = "COLUMN")]
    node_label: Option<String>,
    /// When a node came to exist, or got the row's text and features, in a table of nodes; `none` if they never changed
    #[arg(long, value_name = "COLUMN")]
    node_time: Option<String>,
    /// The prompt that summarises this dataset by default, such as mail, events or reviews
    #[arg(long, value_name = "PROMPT")]
    domain: Option<String>,
    /// Leave out the rows that cannot be read, and count them
    #[arg(long)]
    skip_bad_rows: bool,
    /// Also add the events that equal ones in another file or in the dataset
    #[arg(long)]
    keep_repeats: bool,
    /// Count equal events of several files once, even if their rows differ in a column that is not used
    #[arg(long, conflicts_with = "keep_repeats")]
    merge_repeats: bool,
    #[command(flatten)]
    table: TableArgs,
}

impl Reading {
    pub fn of(self, files: Vec<PathBuf>, app: &App) -> Result<Import> {
        if let Some(prompt) = &self.domain {
            app.workspace.resource(ResourceKind::Prompts, prompt)?;
        }
        let mut plain = self.table.import(files);
        plain.options.decimal = self.decimal;
        let mapping = Mapping {
            source: self.source,
            destination: self.destination,
            time: self.time,
            timeless: self.no_time,
            text: (self.no_text || !self.text.is_empty()).then_some(self.text),
            destination_text: self.destination_text,
            label: self.label.zip(self.label_of),
            period: self.period,
            key: self.key.or(self.no_key.then(String::new)),
            event_type: self.event_type.or(self.no_type.then(String::new)),
            features: (self.no_features || !self.feature.is_empty()).then_some(self.feature),
            as_category: self.as_category,
            node_features: self.node_feature,
            kinds: self.kinds,
            not_missing: self.not_missing,
            node_id: self.node_id,
            node_text: self.node_text,
            node_label: self.node_label,
            node_time: self.node_time,
            ..plain.mapping
        };
        let tables = [
            (self.nodes, None),
            (self.source_nodes, Some(End::Source)),
            (self.destination_nodes, Some(End::Destination)),
        ];
        let nodes =
            tables.into_iter().flat_map(|(paths, end)| paths.into_iter().map(move |path| (path, end))).collect();
        Ok(Import {
            query: self.query.map(|sql| SqlQuery { sql, cursor: self.cursor, offline: app.workspace.offline }),
            nodes,
            mapping,
            domain: self.domain,
            skip_bad_rows: self.skip_bad_rows,
            keep_repeats: self.keep_repeats,
            merge_repeats: self.merge_repeats,
            ..plain
        })
    }
}

pub fn import(args: ImportArgs, app: &App) -> Result<()> {
    let dataset = app.workspace.library().import(&args.name, &args.reading.of(args.files, app)?, args.replace)?;
    show(&dataset, app)?;
    let command = if dataset.is_static() { "train --model graphsage" } else { "run" };
    app.note(format!("imported; next: cross {command} --dataset {}", dataset.name));
    Ok(())
}

pub fn append(args: AppendArgs, app: &App) -> Result<()> {
    let appended = app.workspace.library().append(&args.dataset, &args.reading.of(args.files, app)?)?;
    let present = appended.added.events_present;
    show_appended(appended, app)?;
    if present > 0 {
        app.note(format!("events there already: {} (--keep-repeats adds such events)", count(present)));
    }
    Ok(())
}

pub fn sync(SyncArgs { dataset, url, query, cursor, skip_bad_rows }: SyncArgs, app: &App) -> Result<()> {
    let options = SyncOptions { url, query, cursor, skip_bad_rows, offline: app.workspace.offline };
    show_appended(app.workspace.library().sync(&dataset, &options)?, app)
}

/// Prints only the figures that an append knows without reading the whole dataset.
fn show_appended(
    Appended { name, added, totals, types, clock, mapping, notes, .. }: Appended,
    app: &App,
) -> Result<()> {
    notes.iter().for_each(|note| app.note(note));
    let [first, last] = totals.span.unwrap_or_default().map(|time| format_time(time, &clock));
    if app.json {
        app.print_json(&json!({
            "name": name,
            "nodes": totals.nodes,
            "events": totals.events,
            "timestamps": totals.timestamps,
            "density": totals.density(),
            "sources": totals.sources,
            "destinations": totals.destinations,
            "bipartite": totals.is_bipartite(),
            "first": first,
            "last": last,
            "has_text": totals.has_text,
            "types": types,
            "mapping": mapping,
            "events_added": added.events_added,
            "events_present": added.events_present,
            "events_replaced": added.events_replaced,
            "events_forgotten": added.events_forgotten,
            "nodes_added": added.nodes_added,
            "node_texts_changed": added.node_texts_changed,
        }))?;
    } else {
        let mut table = Table::default();
        table.row(["dataset", &name]);
        if let Some(mapping) = &mapping {
            table.row(["columns", &mapping.to_string()]);
        }
        table.row(["nodes", &nodes_row([totals.nodes, totals.sources, totals.destinations], totals.idle_nodes)]);
        table.row(["events", &count(totals.events)]);
        app.print(table.row(["timestamps", &format!("{}, from {first} to {last}", count(totals.timestamps))]))?;
    }
    app.note(format!("events added: {}; nodes added: {}", count(added.events_added), count(added.nodes_added)));
    if added.events_replaced > 0 {
        app.note(format!("events that a row with their key replaced: {}", count(added.events_replaced)));
    }
    if added.node_texts_changed > 0 {
        app.note(format!("nodes whose text or features changed: {}", count(added.node_texts_changed)));
    }
    Ok(())
}
