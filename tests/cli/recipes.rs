//! Which summaries training gets, through the library.

use cross::{
    engine::{Summaries, default_training},
    text::{Recipe, Silent},
};

use crate::{sandbox::Sandbox, server::Server, summarize::mail};

#[test]
fn training_keeps_to_the_latest_summaries_unless_told_otherwise() {
    let (sandbox, server) = (Sandbox::new(), Server::echoing());
    sandbox.write("mail.csv", mail(200));
    let workspace = cross::workspace(sandbox.path(".cross"));
    let dataset = workspace.dataset(sandbox.path("mail.csv").to_str()).unwrap();
    let recipe = |sets: &[&str]| -> Recipe {
        let config = workspace.config(&[], &sets.iter().map(|&set| set.to_owned()).collect::<Vec<_>>()).unwrap();
        Summaries::of(&workspace, &dataset).training_recipe(default_training(&dataset), &config).unwrap()
    };
    assert_eq!(recipe(&[]).label(), "extractive");

    let report = sandbox.json(&format!("summarize --dataset mail.csv {} --prompt mail --budget 25", server.options()));
    let all = report["summaries"].as_u64().unwrap() as usize;
    let (latest, paid) = (recipe(&[]), server.requests().len());
    assert_eq!(latest.label(), "mock");
    assert_eq!(recipe(&["summaries.llm=extractive"]).label(), "extractive");
    let wider = recipe(&["summaries.budget=all"]);
    assert_eq!((&wider.writer, wider.schedule.first), (&latest.writer, 1));
    assert!(workspace.summarizer().unwrap().read(&dataset.graph, &wider).unwrap().1.ensure_complete().is_err());

    for control in ["summaries.control=shuffled", "summaries.control=blank"] {
        let (chains, report) =
            workspace.summarizer().unwrap().write(&dataset.graph, &recipe(&[control]), &Silent).unwrap();
        assert_eq!((chains.len(), report.generated), (all, 0));
    }
    assert_eq!(server.requests().len(), paid);
}
