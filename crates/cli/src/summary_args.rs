//! The options that choose summaries, and the lines that describe them, for every command that has them.

use cross_graph::{Graph, NodeId, Time};
use cross_report::{count, duration, percent};
use cross_text::{Recipe, Report, Style, Usage};

#[derive(clap::Args)]
#[command(next_help_heading = "Summaries")]
pub struct SummaryArgs {
    /// Who writes: a local preset, a GGUF file, a hub repository, `extractive` (no LLM), or a server: ollama, vllm, llama-server, deepseek, openrouter, azure, or `openai` for any other
    #[arg(long)]
    llm: Option<String>,
    /// For a server: its address, such as http://localhost:8080/v1; repeat it to share the work among several [default: the preset's]
    #[arg(long, value_name = "URL")]
    base_url: Vec<String>,
    /// For a server: its name for the model
    #[arg(long, value_name = "NAME")]
    llm_model: Option<String>,
    /// One of `cross prompts list`, or a template file [default: the one that suits the dataset]
    #[arg(long)]
    prompt: Option<String>,
    /// When nodes are summarised; all but `growing`, the default, read the future
    #[arg(long, value_parser = ["growing", "paper", "fixed-interval"])]
    schedule: Option<String>,
    /// What the schedule is fitted to: calls (2000), a time (30m) or `all`
    #[arg(long)]
    budget: Option<String>,
    /// For a server: send the prompts that it has refused again
    #[arg(long)]
    retry_refused: bool,
}

/// A config key with an option's value, if that was given, as `KEY=VALUE`.
pub fn flag((key, value): (&str, &Option<String>)) -> Option<String> {
    Some(format!("{key}={}", toml::Value::from(value.as_deref()?)))
}

impl SummaryArgs {
    /// The options given, as `KEY=VALUE` for `App::config`.
    pub fn flags(&self) -> Vec<String> {
        let servers = Some(self.base_url.join(",")).filter(|urls| !urls.is_empty());
        let keys = [
            ("summaries.llm", &self.llm),
            ("llm.base_url", &servers),
            ("llm.model", &self.llm_model),
            ("summaries.prompt", &self.prompt),
            ("summaries.schedule", &self.schedule),
            ("summaries.budget", &self.budget),
        ];
        let retry = self.retry_refused.then(|| "summaries.retry_refused=true".to_owned());
        keys.into_iter().filter_map(flag).chain(retry).collect()
    }
}

/// Such as `smollm2-360m, prompt mail, schedule growing, first = 64`, with the recipe's caveat on a line of its own.
pub fn describe(recipe: &Recipe) -> String {
    if recipe.writer.is_given() {
        return format!("{}, made on the paper's schedule (reads the future)", recipe.label());
    }
    let prompt = recipe.writer.prompt().map(|prompt| format!(", prompt {}", prompt.name)).unwrap_or_default();
    let style = if recipe.style == Style::Latest { ", style latest" } else { "" };
    let extracts = if recipe.describes() { ", with extracts on the" } else { "," };
    let caveat = recipe.caveat().map(|caveat| format!("\n{caveat}")).unwrap_or_default();
    format!("{}{prompt}{style}{extracts} schedule {}{caveat}", recipe.label(), recipe.schedule)
}

/// What share of the graph the summaries reach, and how to get more.
pub fn coverage(recipe: &Recipe, report: &Report) -> String {
    let mut line = format!(
        "{} summaries cover {} nodes ({}); {} of the events have an endpoint with an earlier summary.",
        count(report.summaries),
        count(report.coverage.nodes),
        percent(report.coverage.node_share),
        percent(report.coverage.event_share),
    );
    if let Some(described) = report.described {
        let which = match recipe.reach {
            None => "each with a short text of its own.".to_owned(),
            Some(reach) => format!(
                "new or rare ones (events so far: at most {}) with a short text of their own. For more, raise --budget.",
                count(reach.max_events())
            ),
        };
        return format!("{} describes {} nodes: {which}\nAs extracts, {line}", recipe.writer.name(), count(described));
    }
    let first = recipe.schedule.first;
    let limit = match recipe.schedule.fill {
        _ if first == 1 => return line,
        None => format!("A node needs {first} events for a summary."),
        Some(_) if report.filled == 0 => format!("A node's second summary comes at {first} events."),
        Some(_) => {
            let (name, filled) = (recipe.writer.name(), count(report.filled));
            format!("{name} writes once a node has {first} events; the {filled} summaries before that are extracts.")
        }
    };
    line += &format!("\n{limit} For more, raise --budget: calls, a time such as 1h, or all.");
    line
}

/// A time at which the node has its latest text and values.
pub fn latest_time(graph: &Graph, node: NodeId) -> Time {
    let changes = graph.nodes().timeline(node).into_iter().flat_map(|timeline| timeline.times());
    changes.chain(graph.last_regular_time()).max().unwrap_or_default()
}

/// Such as `30,000 tokens in and 4,800 out, 2 min, costing 0.0074`.
pub fn usage(recipe: &Recipe, usage: &Usage) -> String {
    let cost = match usage.cost {
        _ if !recipe.writer.is_remote() => "at no cost".to_owned(),
        Some(cost) => format!("costing {cost:.4}"),
        None => "cost unknown (set llm.input_price and llm.output_price)".to_owned(),
    };
    let (read, written) = (count(usage.prompt_tokens), count(usage.reply_tokens));
    format!("{read} tokens in and {written} out, {}, {cost}", duration(usage.seconds))
}

/// Such as `Servers billed 30,000 tokens in and 4,800 out, costing 0.0074.`
pub fn bill(usage: &Usage) -> String {
    let cost = usage.cost.map(|cost| format!(", costing {cost:.4}")).unwrap_or_default();
    format!("Servers billed {} tokens in and {} out{cost}.", count(usage.prompt_tokens), count(usage.reply_tokens))
}
