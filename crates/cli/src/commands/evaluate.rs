//! `cross evaluate`

use anyhow::Result;
use cross_train::evaluate;

use crate::{app::App, protocol_args::ProtocolArgs, results, run_args::RunArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    protocol: ProtocolArgs,
    /// Score at most this many test events, spread over the period
    #[arg(long, value_name = "N")]
    max_queries: Option<u32>,
    /// Rank each event against every destination, as production will, and not against a sample of them
    #[arg(long, visible_alias = "all")]
    all_destinations: bool,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    let (run, dataset) = args.run.open_with_sets(app)?;
    let limit = args.max_queries.map(|max| format!("protocol.test_queries={max}"));
    let all = args.all_destinations.then(|| "protocol.all_destinations=true".to_owned());
    let sets: Vec<String> =
        limit.into_iter().chain(all).chain(args.protocol.flags()).chain(app.sets.iter().cloned()).collect();
    let protocol = app.workspace.presets().protocol_for(&run.config, args.protocol.protocol.as_deref(), &sets)?;
    results::print(&evaluate(&run, &app.workspace, &dataset, &protocol, &app.progress)?, app)
}
