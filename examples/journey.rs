//! From a CSV of mail to whom someone will write next, and why.
//!
//! `cargo run --release --example journey`

use cross::{
    data::{End, Import, find_node},
    engine::{Destination, Engine, RankOptions, Run},
    text::Silent,
    train::Experiment,
};

fn main() -> anyhow::Result<()> {
    let home = tempfile::tempdir()?;
    let workspace = cross::workspace(home.path());
    let library = workspace.library();
    library.import("mail", &Import::file("examples/mail.csv"), false)?;

    let mail = library.open("mail")?;
    let experiment = Experiment::new(&workspace, &mail, workspace.default_config())?;
    let results = experiment.run(&Destination::Workspace, &Silent)?.links()?;
    println!("Test MRR {:.3}, against EdgeBank's {:.3}", results.test.all.mrr, results.baselines["edgebank"].all.mrr);

    library.append("mail", &Import::file("examples/more-mail.csv"))?;
    let (mail, run) = (library.open("mail")?, Run::open(&workspace, &results.run)?);
    let engine = Engine::new(&workspace, run, mail.clone(), None, &Silent)?;
    let source = find_node(&mail.graph, "gas1@example.org", End::Source)?;
    for found in engine.rank(&[source], &RankOptions::top(3))?.predictions {
        let reasons = engine.explain(source, found.destination, None)?.reasons;
        println!("{}. {} ({:.2}): {}", found.rank, mail.id(found.destination), found.score, reasons[0].name);
    }
    Ok(())
}
