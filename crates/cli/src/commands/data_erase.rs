//! `cross data forget`, `cross data allow` and `cross data remove`

use anyhow::Result;
use cross_engine::{Erased, Erasure};
use cross_report::{Table, count, printable};

use crate::{app::App, spelling::as_flags};

#[derive(clap::Args)]
pub struct RemoveArgs {
    /// A name or a path
    dataset: String,
    /// Also delete the runs that saw it, wherever the workspace put them
    #[arg(long)]
    runs: bool,
    /// Also delete the cached replies of earlier releases that lead to no dataset, though they may have been paid for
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
    /// Accept an id that nothing in the workspace has, to keep it out
    #[arg(long)]
    in_advance: bool,
}

#[derive(clap::Args)]
pub struct AllowArgs {
    /// The dataset's name
    dataset: String,
    /// The id that was forgotten
    #[arg(allow_negative_numbers = true)]
    id: String,
}

impl RemoveArgs {
    fn erasure(&self) -> Erasure {
        Erasure { runs: self.runs, untraced: self.untraced, dry_run: self.dry_run, in_advance: false }
    }
}

pub fn remove(args: RemoveArgs, app: &App) -> Result<()> {
    let erased = cross_engine::remove_dataset(&app.workspace, &args.dataset, args.erasure(), &app.progress)?;
    print(&erased, app)
}

pub fn forget(ForgetArgs { from, id, in_advance }: ForgetArgs, app: &App) -> Result<()> {
    let erasure = Erasure { in_advance, ..from.erasure() };
    print(&cross_engine::forget(&app.workspace, &from.dataset, &id, erasure, &app.progress)?, app)?;
    if !erasure.dry_run {
        app.note("The id stays out of later imports and appends, until `cross data allow` lets it back in.");
    }
    Ok(())
}

pub fn allow(AllowArgs { dataset, id }: AllowArgs, app: &App) -> Result<()> {
    app.workspace.library().allow(&dataset, &id)?;
    match app.json {
        true => app.print_json(&serde_json::json!({"dataset": dataset, "allowed": id})),
        false => app.print(printable(&format!("Later imports and appends of {dataset} take {id} again."))),
    }
}

fn print(erased: &Erased, app: &App) -> Result<()> {
    if app.json {
        return app.print_json(erased);
    }
    let mut table = Table::default();
    let Erased { nodes, events, texts, summaries, vectors, derived_files, .. } = *erased;
    let names = ["nodes", "events", "texts", "summaries", "text vectors", "snapshots and tables"];
    for (name, number) in names.into_iter().zip([nodes, events, texts, summaries, vectors, derived_files]) {
        table.row([name, &count(number)]);
    }
    if erased.untraced_erased > 0 {
        table.row(["rows of unknown origin", &count(erased.untraced_erased)]);
    }
    let mut page =
        format!("{} from {}:\n\n{table}", if erased.dry_run { "Would erase" } else { "Erased" }, erased.dataset);
    if !erased.partners.is_empty() {
        page += "\n\nAmong those nodes are these partners, of which nothing else was known:";
        page.extend(erased.partners.iter().map(|id| format!("\n- {id}")));
    }
    if !erased.runs.is_empty() {
        page += &match (erased.runs_deleted, erased.dry_run) {
            (true, true) => "\n\nWould delete these runs, which saw it:".to_owned(),
            (true, false) => "\n\nDeleted these runs, which saw it:".to_owned(),
            (false, true) => "\n\nThese runs saw it, and would be kept without --runs:".to_owned(),
            (false, false) => "\n\nThese runs saw it, and still hold what they made of it. To delete them, repeat \
                               the command with --runs."
                .to_owned(),
        };
        page.extend(erased.runs.iter().map(|run| format!("\n- {}", run.display())));
    }
    if !erased.out_of_reach.is_empty() {
        page += "\n\nOut of reach:";
        page.extend(erased.out_of_reach.iter().map(|note| format!("\n- {}", as_flags(note))));
    }
    app.print(printable(&page))
}
