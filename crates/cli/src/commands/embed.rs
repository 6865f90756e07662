//! `cross embed`

use std::path::Path;

use anyhow::Result;
use cross_data::{Format, batch, write_npy};
use cross_engine::{id_columns, vector_table};
use cross_report::{count, printable};
use serde_json::json;

use crate::{
    app::App,
    run_args::{OutArgs, RunArgs, announce_time, engine_at},
};

#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.help(
    "NAME.npy (with NAME.ids.csv), NAME.parquet, or a bare NAME for all three [default: vectors]"
)))]
pub struct Args {
    #[command(flatten)]
    run: RunArgs<true>,
    /// The time to ask about, by default just after the last event. Only earlier events are read.
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    at: Option<String>,
    /// Write the model's own state of each node, in place of vectors whose cosines say how alike nodes are
    #[arg(long)]
    state: bool,
    #[command(flatten)]
    out: OutArgs,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    let out = args.out.out.as_deref().unwrap_or(Path::new("vectors"));
    let (npy, parquet) = match args.out.extension().as_deref() {
        Some("npy") => (Some(out.to_owned()), None),
        Some("parquet") => (None, Some(out.to_owned())),
        None => (Some(out.with_extension("npy")), Some(out.with_extension("parquet"))),
        Some(_) => return Err(cross_common::invalid_argument!("--out takes NAME.npy, NAME.parquet or a bare NAME")),
    };
    let ids = npy.as_ref().map(|path| path.with_extension("ids.csv"));
    let files: Vec<_> = [&npy, &ids, &parquet].into_iter().flatten().collect();
    args.out.check(&files)?;

    let opened = args.run.open_any(app)?;
    let engine = engine_at(&opened, args.at.as_deref(), app)?;
    let dataset = opened.dataset;
    let time = announce_time(&engine, app);
    let vectors = if args.state { engine.node_states(None)? } else { engine.node_vectors(None)? };
    if let Some((npy, ids)) = npy.as_ref().zip(ids.as_ref()) {
        write_npy(npy, &vectors.values, vectors.width)?;
        Format::Csv.save(&batch(id_columns(&dataset, &vectors.nodes)), ids)?;
    }
    if let Some(parquet) = &parquet {
        Format::Parquet.save(&vector_table(&dataset, &vectors), parquet)?;
    }

    let (nodes, width) = (vectors.nodes.len(), vectors.width);
    let files: Vec<_> = files.iter().map(|path| path.display().to_string()).collect();
    if app.json {
        return app.print_json(&json!({"nodes": nodes, "width": width, "time": time, "files": files}));
    }
    app.print(printable(&format!("Wrote {} vectors of {width} numbers: {}", count(nodes), files.join(", "))))
}
