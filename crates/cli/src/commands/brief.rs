//! `cross brief`

use std::path::PathBuf;

use anyhow::Result;
use cross_common::ensure_argument;
use cross_engine::{Brief, BriefOptions, assigned_keys, node_option, word_brief};
use cross_report::one_line;
use cross_train::RunOrData;

use crate::{
    app::App,
    run_args::{RUN_OR_DATA, engine_at, warn_of_leak},
    summary_args::flag,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = RUN_OR_DATA)]
    run: PathBuf,
    #[command(flatten)]
    options: BriefOptions,
    /// The history to read [default: the run's own dataset]
    #[arg(long)]
    dataset: Option<String>,
    /// Have this language model word the claims: a local one, or a server, as for `cross summarize`
    #[arg(long)]
    llm: Option<String>,
    /// For a server: its address [default: the preset's]
    #[arg(long, value_name = "URL", requires = "llm")]
    base_url: Option<String>,
    /// For a server: its name for the model
    #[arg(long, value_name = "NAME", requires = "llm")]
    llm_model: Option<String>,
    /// A template file, in place of the built-in prompts/briefs/claim.jinja
    #[arg(long, requires = "llm")]
    prompt: Option<String>,
    /// The most new calls
    #[arg(long, requires = "llm")]
    budget: Option<String>,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    ensure_argument!(
        assigned_keys(&app.sets).all(|key| args.llm.is_some() && key.starts_with("llm.")),
        "`set` takes only the llm.* keys here, and those only with `llm`"
    );
    let flags = [
        ("summaries.llm", &args.llm),
        ("llm.base_url", &args.base_url),
        ("llm.model", &args.llm_model),
        ("summaries.prompt", &args.prompt),
        ("summaries.budget", &args.budget),
    ];
    let config = app.config(&[], &Vec::from_iter(flags.into_iter().filter_map(flag)))?;
    let opened = RunOrData::open(&app.workspace, &args.run, args.dataset.as_deref(), &app.progress)?;
    opened.run.iter().for_each(|run| warn_of_leak(run, app));
    node_option(&opened.dataset, &args.options.id, args.options.kind)?;
    let engine = engine_at(&opened, None, app)?;
    let mut brief = args.options.answer(&engine)?;
    let dropped = if args.llm.is_some() { word_brief(&mut brief, &engine, &config)? } else { 0 };
    if dropped > 0 {
        let all = brief.claims.len();
        app.note(format!(
            "Of {all} wordings, {dropped} did not keep to their events, so those claims stand as computed."
        ));
    }
    if app.json { app.print_json(&brief) } else { app.print(describe(&brief)) }
}

/// The sentences, each with the numbers of its events, and then those events.
fn describe(Brief { node, since, until, compared_since, claims }: &Brief) -> String {
    let name = one_line(&format!("{} {}", node.id, node.text), 100);
    let mut lines = vec![format!("{name}\nFrom {since} to {until}, beside the period from {compared_since}\n")];
    let mut cited = Vec::new();
    for claim in claims {
        let mut number = |event: String| {
            cited.extend((!cited.contains(&event)).then(|| event.clone()));
            1 + cited.iter().take_while(|&own| *own != event).count()
        };
        let numbers = Vec::from_iter(claim.events.iter().map(|own| {
            let text = [&own.text, if own.source == node.id { &own.destination_text } else { &own.source_text }];
            let text =
                format!("{} {}", own.event_type, text.into_iter().find(|text| !text.is_empty()).unwrap_or(text[0]));
            let [source, destination] = [&own.source, &own.destination].map(|id| one_line(id, 40));
            number(format!("{}  {source} → {destination}  {}", own.time, one_line(&text, 60))).to_string()
        }));
        lines.push(format!("- {} [{}]", one_line(&claim.text, 600), numbers.join(", ")));
    }
    lines.push(if claims.is_empty() { "It has had no event in either period.".to_owned() } else { String::new() });
    lines.extend((1..).zip(cited).map(|(number, event)| format!("{number:>3}  {}", event.trim_end())));
    lines.join("\n")
}
