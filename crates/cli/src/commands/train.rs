//! `cross train`

use anyhow::Result;
use cross::train::Experiment;

use crate::{
    app::App,
    results,
    train_args::{TrainArgs, announce},
};

pub fn run(args: TrainArgs, app: &App) -> Result<()> {
    let config = args.config(app)?;
    let dataset = app.dataset(args.dataset.as_deref())?;
    let experiment = Experiment::new(&app.workspace, &dataset, config)?;
    announce(&experiment, app);
    results::print(&experiment.run(&args.destination(), &app.progress)?, app)
}
