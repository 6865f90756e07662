//! `cross search` and `cross similar`

use anyhow::Result;
use cross_engine::{Engine, Hits, SearchOptions, SimilarOptions, node_text};
use cross_report::{Table, one_line};

use crate::{
    app::App,
    run_args::{RunArgs, engine_at},
};

#[derive(clap::Args)]
pub struct SearchArgs {
    #[command(flatten)]
    run: RunArgs<true>,
    #[command(flatten)]
    options: SearchOptions,
}

#[derive(clap::Args)]
pub struct SimilarArgs {
    #[command(flatten)]
    run: RunArgs<true>,
    #[command(flatten)]
    options: SimilarOptions,
}

pub fn search(SearchArgs { run, options }: SearchArgs, app: &App) -> Result<()> {
    let engine = engine_at(&run.open_any(app)?, options.at.as_deref(), app)?;
    show(&options.hits(&engine)?, &engine, app)
}

pub fn similar(SimilarArgs { run, options }: SimilarArgs, app: &App) -> Result<()> {
    let opened = run.open_any(app)?;
    let node = options.node(&opened.dataset)?;
    let engine = engine_at(&opened, options.at.as_deref(), app)?;
    let name = opened.dataset.graph.nodes().name(node);
    app.note(one_line(&format!("Like {name} {}", node_text(&engine, node, None)), 120));
    show(&options.hits(&engine)?, &engine, app)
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
