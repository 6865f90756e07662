//! A run's figures for a person.

use anyhow::Result;
use cross::{
    report::{Table, count, printable},
    train::{Metrics, Results},
};

use crate::app::App;

pub fn print(results: &Results, app: &App) -> Result<()> {
    if app.json {
        return app.print_json(results);
    }
    let mut table = Table::new(["", "events", "MRR", "Hits@1", "Hits@3", "Hits@10", "AP", "AUC"]);
    let mut row = |name: &str, metrics: &Metrics| {
        let &Metrics { queries, mrr, hits_at_1, hits_at_3, hits_at_10, ap, auc } = metrics;
        let figures = [mrr, hits_at_1, hits_at_3, hits_at_10, ap, auc].map(|figure| format!("{figure:.4}"));
        table.row([name.to_owned(), count(queries)].into_iter().chain(figures));
    };
    let test = &results.test;
    row(&results.model, &test.all);
    let parts = [
        ("- pairs that have met", test.repeated_pairs),
        ("- new pairs", test.new_pairs),
        ("- nodes seen in training", test.transductive),
        ("- with an unseen node", test.inductive),
    ];
    parts
        .iter()
        .filter_map(|(name, metrics)| Some((name, metrics.as_ref()?)))
        .for_each(|(name, metrics)| row(name, metrics));
    results.baselines.iter().for_each(|(name, baseline)| row(name, &baseline.all));

    let Results { dataset, data_fingerprint, protocol, protocol_fingerprint, llm, .. } = results;
    let leak = if results.reads_future {
        "\nThe summaries' schedule reads the future, so these figures are not leak-free."
    } else {
        ""
    };
    app.print(printable(&format!(
        "\nTest period of {dataset} ({data_fingerprint}), protocol {} ({protocol_fingerprint}), negatives: {}, summaries: {llm}\n\n\
         {table}\n{leak}\nRun: {}",
        protocol.name,
        if protocol.all_destinations { "all destinations".to_owned() } else { protocol.negatives.to_string() },
        results.run.display()
    )))
}
