//! `cross prompts`

use std::fs;

use anyhow::{Context, Result};
use cross_common::{ensure_argument, invalid_argument, write_file};
use cross_data::{Dataset, format_time, parse_time};
use cross_engine::{ResourceKind, Summaries, default_training};
use cross_eval::Difference;
use cross_graph::{NodeId, Time};
use cross_report::{Table, count, duration, one_line, printable};
use cross_text::{Recipe, Writer};
use cross_train::PromptEval;
use serde_json::json;

use crate::{
    app::App,
    summary_args::{self, SummaryArgs},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the built-in prompts and the workspace's
    List,
    /// Copy a prompt into the workspace, to edit and then use as --prompt NAME
    New {
        /// A built-in prompt's name replaces that prompt
        name: String,
        /// The prompt to copy [default: the one of that name, else general]
        #[arg(long, value_name = "PROMPT")]
        from: Option<String>,
    },
    /// Print exactly what the language model will be given for a node
    Render(RenderArgs),
    /// Have a few of the busiest nodes summarised
    Try {
        /// How many
        #[arg(long, default_value = "4", value_parser = clap::value_parser!(u16).range(1..=5000))]
        nodes: u16,
        #[command(flatten)]
        chosen: Chosen,
    },
    /// Score prompts and language models without training, by how well a summary foretells its node's later events
    Compare(CompareArgs),
}

#[derive(clap::Args)]
struct Chosen {
    /// A name or a path [default: the one last summarised, else demo]
    #[arg(long)]
    dataset: Option<String>,
    #[command(flatten)]
    summaries: SummaryArgs,
}

#[derive(clap::Args)]
struct RenderArgs {
    /// A node's id [default: the busiest node]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    node: Option<String>,
    /// The time of the summary [default: that of the node's last summary, else of its last event]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    at: Option<String>,
    #[command(flatten)]
    chosen: Chosen,
}

#[derive(clap::Args)]
struct CompareArgs {
    /// A name or a path [default: the one last summarised, else demo]
    #[arg(long)]
    dataset: Option<String>,
    /// May be repeated [default: the one that suits the dataset]
    #[arg(long)]
    prompt: Vec<String>,
    /// May be repeated; each is tried with each prompt [default: the default local model]
    #[arg(long)]
    llm: Vec<String>,
    /// For a server: its address
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// For a server: its name for the model; may be repeated
    #[arg(long, value_name = "NAME")]
    llm_model: Vec<String>,
    /// How many of the busiest nodes to summarise; each takes one call for each prompt and model
    #[arg(long, default_value = "60", value_parser = clap::value_parser!(u16).range(2..=5000))]
    nodes: u16,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    match args.action {
        Action::List => list(app),
        Action::New { name, from } => new(&name, from.as_deref(), app),
        Action::Render(args) => render(args, app),
        Action::Try { nodes, chosen } => try_out(nodes, &chosen, app),
        Action::Compare(args) => compare(args, app),
    }
}

fn list(app: &App) -> Result<()> {
    let (mut rows, mut table) = (Vec::new(), Table::new(["name", "where", "about"]));
    for name in app.workspace.prompt_names() {
        let file = app.workspace.resource(ResourceKind::Prompts, &name)?;
        let about =
            file.text.strip_prefix("{#").and_then(|rest| rest.split(['.', '#']).next()).unwrap_or_default().trim();
        let place = if file.name == name { "built in" } else { &file.name };
        table.row([&name, place, &one_line(about, 80)]);
        rows.push(json!({"name": name, "where": place, "about": about}));
    }
    if app.json { app.print_json(&rows) } else { app.print(table) }
}

fn new(name: &str, from: Option<&str>, app: &App) -> Result<()> {
    let is_name = !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    ensure_argument!(is_name, "a prompt's name has letters, digits, - and _");
    let path = ResourceKind::Prompts.path(&app.workspace.home, name);
    ensure_argument!(!path.exists(), "{} exists: edit it, or choose another name", path.display());
    let usual = if app.workspace.prompt_names().contains(name) { name } else { "general" };
    let original = app.workspace.resource(ResourceKind::Prompts, from.unwrap_or(usual))?;
    path.parent().map(fs::create_dir_all).transpose().with_context(|| format!("cannot write {}", path.display()))?;
    write_file(&path, original.text.as_bytes())?;
    app.note(format!("Edit this file, then: cross prompts try --prompt {name}"));
    if app.json { app.print_json(&json!({"path": path})) } else { app.print(path.display()) }
}

impl Chosen {
    fn open(&self, app: &App) -> Result<(Dataset, Recipe)> {
        let (config, dataset) = (app.config(&[], &self.summaries.flags())?, app.dataset(self.dataset.as_deref())?);
        ensure_argument!(dataset.graph.has_text(), "{} has no text to summarise", dataset.name);
        ensure_argument!(config.summaries.control.is_none(), "summaries.control does not apply to a prompt");
        let recipe = Summaries::of(&app.workspace, &dataset).recipe(default_training(&dataset), &config)?;
        Ok((dataset, recipe))
    }
}

fn render(args: RenderArgs, app: &App) -> Result<()> {
    let (dataset, recipe) = args.chosen.open(app)?;
    let (graph, all) = (&dataset.graph, dataset.graph.through(Time::MAX));
    let rank = |&node: &NodeId| (recipe.describes() && !all.node_text(node).is_empty(), all.history(node).len());
    let busiest = || (0..graph.nodes().len() as u32).max_by_key(rank).context("no nodes");
    let node = args.node.map_or_else(busiest, |id| cross_engine::node_option(&dataset, &id, None))?;
    let last = recipe.schedule.times(&all, node).pop().or_else(|| Some(all.event(*all.history(node).last()?).time));
    let time = match args.at {
        Some(time) => parse_time(&time, graph.clock()).map_err(|error| invalid_argument!("--at: {error:#}"))?,
        None if recipe.describes() => summary_args::latest_time(graph, node),
        None => last.ok_or_else(|| invalid_argument!("the node has no event: give a time with --at"))?,
    };
    let (prompt, id, time) = (recipe.prompt_at(graph, time, node)?, dataset.id(node), format_time(time, graph.clock()));
    app.note(format!("Summaries: {}\nNode {} at {time}:", summary_args::describe(&recipe), one_line(id, 80)));
    if app.json {
        app.print_json(&json!({"node": id, "time": time, "prompt": prompt}))
    } else {
        app.print(printable(&prompt))
    }
}

fn try_out(nodes: u16, chosen: &Chosen, app: &App) -> Result<()> {
    let (dataset, recipe) = chosen.open(app)?;
    let is_scheduled = |flag: &String| {
        flag.starts_with("summaries.schedule") || flag.starts_with("summaries.budget") && !recipe.writer.is_remote()
    };
    ensure_argument!(
        !chosen.summaries.flags().iter().any(is_scheduled),
        "each of --nodes is tried once, halfway through its events: leave out --schedule and --budget"
    );
    let eval = PromptEval::new(&app.workspace, &dataset, nodes.into(), recipe.describes())?;
    let (summaries, usage) = eval.write(&recipe, &app.progress)?;
    app.note(format!("{} took {}.", recipe.label(), summary_args::usage(&recipe, &usage)));
    let graph = &dataset.graph;
    let rows = eval.moments.iter().zip(summaries);
    if app.json {
        let row = |(&(time, node), text): (&(Time, NodeId), String)| {
            Ok(json!({
                "node": dataset.id(node),
                "time": format_time(time, graph.clock()),
                "prompt": recipe.writer.prompt().map(|_| recipe.prompt_at(graph, time, node)).transpose()?,
                "extract": recipe.is_extract(graph, time, node, &text),
                "summary": text,
            }))
        };
        return app.print_json(&rows.map(row).collect::<Result<Vec<_>>>()?);
    }
    let shown = rows.map(|(&(time, node), text)| {
        let is_replaced = recipe.writer != Writer::Extractive && recipe.is_extract(graph, time, node, &text);
        let mark = if is_replaced { " (an extract, as the reply was unusable)" } else { "" };
        let time = format_time(time, graph.clock());
        format!(
            "{} at {time}{mark}\n  {}",
            one_line(&format!("{} {}", dataset.id(node), dataset.text(node)), 100),
            one_line(&text, usize::MAX)
        )
    });
    app.print(Vec::from_iter(shown).join("\n\n"))
}

/// Each of the flags so far with each of the values, if there are any.
fn each(so_far: Vec<Vec<String>>, key: &str, values: &[String]) -> Vec<Vec<String>> {
    let with = |flags: &Vec<String>, value: &String| {
        [flags.clone(), vec![format!("{key}={}", toml::Value::from(&**value))]].concat()
    };
    if values.is_empty() {
        so_far
    } else {
        so_far.iter().flat_map(|flags| values.iter().map(|value| with(flags, value))).collect()
    }
}

fn compare(args: CompareArgs, app: &App) -> Result<()> {
    let (servers, local): (Vec<_>, Vec<_>) =
        args.llm.iter().cloned().partition(|llm| !matches!(app.workspace.presets().server(llm), Ok(None)));
    let (base, dataset) = (app.config(&[], &[])?, app.dataset(args.dataset.as_deref())?);
    let has_server_options = args.base_url.is_some() || !args.llm_model.is_empty();
    ensure_argument!(
        !has_server_options || !servers.is_empty(),
        "--base-url and --llm-model describe a server: add --llm openai"
    );
    ensure_argument!(base.summaries.control.is_none(), "summaries.control does not apply to a prompt");
    let local = Vec::from_iter(local.into_iter().filter(|llm| !llm.eq_ignore_ascii_case("extractive")));
    let mut writers = if local.is_empty() && !args.llm.is_empty() {
        Vec::new()
    } else {
        each(vec![Vec::new()], "summaries.llm", &local)
    };
    if !servers.is_empty() {
        ensure_argument!(
            servers.len() == 1,
            "--base-url and --llm-model describe one server, so --llm may name only one"
        );
        let server = each(each(vec![Vec::new()], "summaries.llm", &servers), "llm.base_url", args.base_url.as_slice());
        writers.extend(each(server, "llm.model", &args.llm_model));
    }
    let recipe = |flags: Vec<String>| {
        Summaries::of(&app.workspace, &dataset).recipe(default_training(&dataset), &app.config(&[], &flags)?)
    };
    let mut recipes =
        each(writers, "summaries.prompt", &args.prompt).into_iter().map(recipe).collect::<Result<Vec<_>>>()?;
    let extractive = recipes
        .first()
        .ok_or_else(|| invalid_argument!("`extractive` is always compared: name a language model"))?
        .with_writer(Writer::Extractive);
    recipes.insert(0, extractive);
    let eval = PromptEval::new(&app.workspace, &dataset, args.nodes.into(), recipes.iter().any(Recipe::describes))?;
    // A fault in the last template should not come after the others have been paid for.
    recipes
        .iter()
        .try_for_each(|recipe| recipe.prompt_at(&dataset.graph, eval.moments[0].0, eval.moments[0].1).map(drop))?;

    let (scores, nodes, chance) = (eval.compare(&recipes, &base, &app.progress)?, eval.moments.len(), eval.chance());
    if app.json {
        return app.print_json(&json!({"nodes": nodes, "chance": chance, "results": scores}));
    }
    let mut table = Table::new(["writer", "prompt", "score", "over extractive", "tokens in", "out", "time", "cost"]);
    let interval = |Difference { mean, high, .. }: Difference| (mean, high - mean);
    for own in scores {
        let ((score, spread), (gain, margin)) = (interval(own.score), interval(own.gain));
        let paid = own.prompt.map(|prompt| {
            let (cost, gain) = (
                own.cost.cost.map_or("unknown".to_owned(), |cost| format!("{cost:.4}")),
                format!("{gain:+.3} ± {margin:.3}"),
            );
            (
                prompt,
                [gain, count(own.cost.prompt_tokens), count(own.cost.reply_tokens), duration(own.cost.seconds), cost],
            )
        });
        let (prompt, rest) = paid.unwrap_or_default();
        table.row([own.llm, prompt, format!("{score:.3} ± {spread:.3}")].into_iter().chain(rest));
    }
    app.print(format!(
        "{table}\n\nThe score is the MRR of a node's own later events among {nodes} nodes', by likeness to its summary; guessing \
         gives {chance:.3}.\n± is a 95% interval over the nodes. Only the training period is read."
    ))
}
