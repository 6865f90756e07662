//! `cross train`

use anyhow::Result;
use cross_train::Experiment;

use crate::{
    app::App,
    results,
    train_args::{TrainArgs, announce, name_next_step},
};

pub fn run(args: TrainArgs, app: &App) -> Result<()> {
    let config = args.config(app)?;
    let dataset = app.dataset(args.dataset.as_deref())?;
    let experiment = Experiment::new(&app.workspace, &dataset, config)?;
    announce(&experiment, app);
    let lock = experiment.lock(&args.destination())?;
    let folder = lock.folder().to_owned();
    results::print(&experiment.run_in(lock, &app.progress)?, app)?;
    name_next_step(&experiment, &folder, app);
    Ok(())
}
