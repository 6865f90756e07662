//! The examples at the end of each command's help.

/// Each belongs to the commands that it begins with.
const EXAMPLES: &str = "\
run
run --dataset emails.csv --budget 30m
run --dataset enron --ablate
train --dataset emails.csv --out mail-run
train --dataset emails.csv --query-text
train --dataset enron --backbone dygformer --seed 1
train --dataset uci --model tgn --protocol dyglib
evaluate mail-run --all-destinations --max-queries 2000
backtest mail-run --every 7d
backtest films-run --every 4w --new-only --compare als.csv
refit mail-run --out mail-live
update mail-live
predict mail-run --source ann@example.org --top 5
predict mail-run --all --new-only --out next.csv
predict mail-run --source ann@example.org --text invoice --with bo@example.org
explain mail-run --source ann@example.org --destination bo@example.org --out why.html
search mail-run gas pipeline --top 5
similar mail-run ann@example.org
surprises mail-run --since 2024-03-01
brief mail-run ann@example.org --since 2024-03-01
node mail-run ann@example.org
mcp mail-run
embed mail-run --out people
serve mail-run
serve mail-run --port 0
audit mail-run
bench cross-ablation --dataset enron --seed 0
bench my-grid.toml --slurm 8
report mail-run other-run --out report.html
models
summarize --dataset enron --dry-run
summarize --dataset enron --llm openai --base-url http://localhost:8080/v1 --llm-model my-model
data list
data stats demo
data fetch uci
data import emails.csv --name mail
data import ratings.csv --nodes movies.csv --name films
data import postgres://ann@localhost/shop --query 'SELECT * FROM orders' --cursor id --name shop
data sync shop
data append mail this-week.csv
data export mail --out mail.csv
data undo mail
data delete mail --since 2042-01-01 --dry-run
data forget mail ann@example.org --runs --dry-run
data remove mail --runs
data generate large --events 2000000
summaries show ann@example.org
summaries export --dataset enron --out enron.jsonl
summaries import enron.jsonl --dataset enron
prompts list
prompts new mine --from mail
prompts render --dataset enron --prompt mine
prompts try --dataset enron --prompt mine
prompts compare --dataset enron --prompt mail --prompt mine
wl a-b@1,b-c@2 --nodes a@2 c@2
completions bash";

/// `path` is the names of the commands down to this one, each followed by a space.
pub fn attach(command: clap::Command, path: &str) -> clap::Command {
    let own =
        EXAMPLES.lines().filter(|line| format!("{line} ").starts_with(path)).take(if path.is_empty() { 4 } else { 8 });
    let help = own.fold("Examples:".to_owned(), |help, line| format!("{help}\n  cross {line}"));
    command.after_help(help).mut_subcommands(|inner| {
        let path = format!("{path}{} ", inner.get_name());
        attach(inner, &path)
    })
}
