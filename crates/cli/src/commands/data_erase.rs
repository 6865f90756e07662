//! `cross data forget` and `cross data remove`

use anyhow::Result;
use cross::{
    report::{Table, count, printable},
    train::{self, Erased, Erasure},
};

use crate::app::App;

#[derive(clap::Args)]
pub struct RemoveArgs {
    /// A name or a path
    dataset: String,
    /// Also delete the workspace's runs that saw it
    #[arg(long)]
    runs: bool,
    /// Also delete the cached replies that cannot be traced to any dataset, though they may have been paid for
    #[arg(long)]
    untraced: bool,
    /// Say what would be erased, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct ForgetArgs {
    #[command(flatten)]
    from: RemoveArgs,
    /// The node's id
    #[arg(allow_negative_numbers = true)]
    id: String,
}

impl RemoveArgs {
    fn erasure(&self) -> Erasure {
        Erasure { runs: self.runs, untraced: self.untraced, dry_run: self.dry_run }
    }
}

pub fn remove(args: RemoveArgs, app: &App) -> Result<()> {
    let erased = train::remove_dataset(&app.workspace, &args.dataset, args.erasure(), &app.progress)?;
    print(&erased, "To erase them too, delete these folders.", app)
}

pub fn forget(ForgetArgs { from, id }: ForgetArgs, app: &App) -> Result<()> {
    let erased = train::forget(&app.workspace, &from.dataset, &id, from.erasure(), &app.progress)?;
    print(&erased, "To delete them, repeat the command with --runs.", app)
}

/// `later` says how to get rid of the runs that are kept.
fn print(erased: &Erased, later: &str, app: &App) -> Result<()> {
    if app.json {
        return app.print_json(erased);
    }
    let mut table = Table::default();
    let Erased { nodes, events, texts, summaries, vectors, derived_files, .. } = *erased;
    let names = ["nodes", "events", "texts", "summaries", "text vectors", "snapshots and tables"];
    for (name, number) in names.into_iter().zip([nodes, events, texts, summaries, vectors, derived_files]) {
        table.row([name, &count(number)]);
    }
    let mut page =
        format!("{} from {}:\n\n{table}", if erased.dry_run { "Would erase" } else { "Erased" }, erased.dataset);
    if !erased.runs.is_empty() {
        page += &match (erased.runs_deleted, erased.dry_run) {
            (true, true) => "\n\nWould delete these runs, which saw it:".to_owned(),
            (true, false) => "\n\nDeleted these runs, which saw it:".to_owned(),
            (false, true) => "\n\nThese runs saw it, and would be kept without --runs:".to_owned(),
            (false, false) => format!("\n\nThese runs saw it, and still hold what they made of it. {later}"),
        };
        page.extend(erased.runs.iter().map(|run| format!("\n- {}", run.display())));
    }
    if !erased.out_of_reach.is_empty() {
        page += "\n\nOut of reach:";
        page.extend(erased.out_of_reach.iter().map(|note| format!("\n- {note}")));
    }
    app.print(printable(&page))
}
