//! `cross search` and `cross similar`

use anyhow::Result;
use cross::{
    Engine,
    data::End,
    engine::{Hits, Lookup, node_text},
    report::{Table, one_line},
};

use crate::{
    app::App,
    run_args::{MomentArgs, RUN_OR_DATA, RunArgs, any_node},
};

#[derive(clap::Args)]
#[command(mut_arg("run", |run| run.help(RUN_OR_DATA)))]
pub struct SearchArgs {
    #[command(flatten)]
    run: RunArgs,
    /// What to look for: a topic, a name or a sentence
    #[arg(required = true)]
    words: Vec<String>,
    #[command(flatten)]
    lookup: LookupArgs,
}

#[derive(clap::Args)]
#[command(mut_arg("run", |run| run.help(RUN_OR_DATA)))]
pub struct SimilarArgs {
    #[command(flatten)]
    run: RunArgs,
    /// The node to compare with; where two kinds share the id, write user:ID for a source and item:ID for a destination
    #[arg(allow_negative_numbers = true)]
    id: String,
    #[command(flatten)]
    lookup: LookupArgs,
}

#[derive(clap::Args)]
struct LookupArgs {
    #[command(flatten)]
    moment: MomentArgs,
    /// How many nodes
    #[arg(long, value_name = "K", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
    /// Find only the nodes that have been at this end of an event
    #[arg(long, value_parser = ["sources", "destinations"])]
    among: Option<String>,
}

impl LookupArgs {
    fn lookup(&self) -> Lookup {
        let among = self.among.as_ref().map(|end| if end == "sources" { End::Source } else { End::Destination });
        Lookup { among, ..Lookup::top(self.top as usize) }
    }
}

pub fn search(args: SearchArgs, app: &App) -> Result<()> {
    let opened = args.run.open_any(app)?;
    let engine = args.lookup.moment.engine(&opened, app)?;
    show(&engine.search(&args.words.join(" "), &args.lookup.lookup())?, &engine, app)
}

pub fn similar(args: SimilarArgs, app: &App) -> Result<()> {
    let opened = args.run.open_any(app)?;
    let node = any_node(&opened.dataset, &args.id)?;
    let engine = args.lookup.moment.engine(&opened, app)?;
    app.note(one_line(
        &format!("Like {} {}", opened.dataset.graph.nodes().name(node), node_text(&engine, node, None)),
        120,
    ));
    show(&engine.similar(node, &args.lookup.lookup())?, &engine, app)
}

fn show(found: &Hits, engine: &Engine, app: &App) -> Result<()> {
    if app.json {
        return app.print_rows(&found.to_batch(engine));
    }
    if found.hits.is_empty() {
        return app.print("No node matches.");
    }
    let has_text = found.hits.iter().any(|hit| !hit.text.is_empty());
    let mut table = Table::new(["id", "score"].into_iter().chain(has_text.then_some("text")).chain(["why"]));
    for hit in &found.hits {
        let id = engine.dataset().graph.nodes().name(hit.node).to_owned();
        let text = has_text.then(|| one_line(&hit.text, 40));
        table.row([id, format!("{:.2}", hit.score)].into_iter().chain(text).chain([one_line(&hit.why, 170)]));
    }
    app.print(table)
}
