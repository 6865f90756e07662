//! `cross run` and `cross train`

use anyhow::Result;
use cross_engine::Summaries;
use cross_eval::{Difference, Task};
use cross_report::{Table, count, printable};
use cross_train::{Ablation, Experiment, Variant, ablate, ablate_forecast, check_ablation};

use crate::{
    app::App,
    forecasts, results, summary_args,
    train_args::{TrainArgs, announce, name_next_step},
};

#[derive(clap::Args)]
pub struct Args {
    /// Also train on less, and say what the summaries were worth, or for a forecast each group of features
    #[arg(long)]
    ablate: bool,
    #[command(flatten)]
    pub train: TrainArgs,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    train_and_test(args, true, app)
}

pub fn train(args: Args, app: &App) -> Result<()> {
    train_and_test(args, false, app)
}

fn train_and_test(args: Args, summarises: bool, app: &App) -> Result<()> {
    let config = args.train.config(app)?;
    let (is_forecast, dataset) = (config.task == Task::Forecast, app.dataset(args.train.dataset.as_deref())?);
    let experiment = if summarises { Experiment::with_llm } else { Experiment::new }(&app.workspace, &dataset, config)?;
    if args.ablate && !is_forecast {
        check_ablation(&experiment)?;
    }
    announce(&experiment, app);
    let lock = experiment.lock(&args.train.destination())?;
    if let Some(recipe) = experiment.recipe.as_ref().filter(|_| summarises) {
        let report = Summaries::of(&app.workspace, &dataset).write(recipe, &app.progress)?.1;
        report.ensure_complete()?;
        app.note(summary_args::coverage(recipe, &report));
    }
    let folder = lock.folder().to_owned();
    let measured = experiment.run_in(lock, &app.progress)?;
    if !args.ablate {
        return results::print(&measured, app).map(|()| name_next_step(&experiment, &folder, app));
    }
    let (ablation, described) = if is_forecast {
        let groups = ablate_forecast(&experiment, &app.progress)?;
        (serde_json::json!({ "groups": groups }), forecasts::ablation(&groups))
    } else {
        let results = measured.clone().links()?;
        let ablation = ablate(&experiment, &results, &app.progress)?;
        (serde_json::to_value(&ablation)?, describe(&ablation, &experiment, &results.llm))
    };
    if app.json {
        let mut json = serde_json::to_value(&measured)?;
        json["ablation"] = ablation;
        return app.print_json(&json);
    }
    results::print(&measured, app)?;
    app.print(printable(&described))
}

fn describe(ablation: &Ablation, experiment: &Experiment, llm: &str) -> String {
    let table = |title: &str, figures: fn(&Variant) -> Option<(f64, Difference)>| {
        let mut table = Table::new([title, "MRR", &format!("gain of {llm}"), "95% interval"]);
        for variant in &ablation.variants {
            let (mrr, gain) = figures(variant)?;
            let compared = [format!("{:+.4}", gain.mean), format!("{:+.4} to {:+.4}", gain.low, gain.high)];
            let compared = compared.into_iter().filter(|_| variant.name != llm);
            table.row([variant.name.clone(), format!("{mrr:.4}")].into_iter().chain(compared));
        }
        Some(format!("\n{table}\n"))
    };
    let new = ablation.variants.iter().find_map(|variant| variant.new_nodes).map_or(0, |new| new.queries);
    let tables = [
        table("reads", |variant| Some((variant.mrr, variant.gain))),
        table(&format!("new nodes, {} events", count(new)), |variant| variant.new_nodes.map(|new| (new.mrr, new.gain))),
    ];
    let tables = String::from_iter(tables.into_iter().flatten());
    let cost = match &experiment.recipe {
        Some(recipe) if ablation.calls > 0 => {
            format!("{} calls, {}", count(ablation.calls), summary_args::usage(recipe, &ablation.cost))
        }
        _ => "no call to a language model".to_owned(),
    };
    let caveat = ablation.caveat.as_ref().map(|caveat| format!("\n{caveat}")).unwrap_or_default();
    format!("{tables}\nThe summaries took {cost}.\n{}{caveat}", ablation.verdict)
}
