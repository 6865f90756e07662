//! A run's figures for a person.

use anyhow::Result;
use cross_eval::{ByDegree, ClassMetrics, Difference, History, Metrics, Scored, SplitBy, TextMetrics};
use cross_report::{Table, count, printable};
use cross_train::{Results, TaskResults, TypeResults};

use crate::{app::App, forecasts};

const AGAINST_ALL: &str = "- against all destinations";
const HEADS: &str = "- heads (degree above 5)";
const TAILS: &str = "- tails";

pub fn print(measured: &TaskResults, app: &App) -> Result<()> {
    if app.json {
        return app.print_json(measured);
    }
    app.print(printable(&match measured {
        TaskResults::Links(results) => page(results, links(results)),
        TaskResults::Classes(results) => page(results, classes(results)),
        TaskResults::Texts(results) => page(results, texts(results)),
        TaskResults::Forecasts(results) => forecasts::page(results),
    }))
}

fn row(table: &mut Table, name: &str, queries: usize, figures: impl IntoIterator<Item = f64>) {
    table.row(
        [name.to_owned(), count(queries)].into_iter().chain(figures.into_iter().map(|figure| format!("{figure:.4}"))),
    );
}

/// The model's metrics with their breakdown, then the baselines'.
fn all<T>(results: &Results<ByDegree<T>>) -> impl Iterator<Item = (&str, &T)> {
    let ByDegree { all, head, tail } = &results.test;
    let own = [(&*results.model, Some(all)), (HEADS, head.as_ref()), (TAILS, tail.as_ref())];
    let own = own.into_iter().filter_map(|(name, metrics)| Some((name, metrics?)));
    own.chain(results.baselines.iter().map(|(name, baseline)| (&**name, &baseline.all)))
}

fn links(results: &Results) -> Table {
    let mut table = Table::new(["", "events", "MRR", "Hits@1", "Hits@3", "Hits@10", "NDCG@10", "AP", "AUC", "F1"]);
    let (test, settings) = (&results.test, results.protocol.batch > 0 && results.protocol.events == Scored::All);
    let parts = [
        (results.model.as_str(), Some(test.all)),
        (AGAINST_ALL, test.all_destinations),
        ("- pairs that have met", test.repeated_pairs),
        ("- new pairs", test.new_pairs),
        ("- nodes seen in training", test.transductive.filter(|_| !settings)),
        (if settings { "- inductive setting" } else { "- with an unseen node" }, test.inductive),
        (HEADS, test.head),
        (TAILS, test.tail),
        ("- new sources", test.new_sources),
        ("- new destinations", test.new_destinations),
    ];
    let baselines = results
        .baselines
        .iter()
        .flat_map(|(name, own)| [(name.as_str(), Some(own.all)), (AGAINST_ALL, own.all_destinations)]);
    for (name, metrics) in parts.into_iter().chain(baselines).filter_map(|(name, metrics)| Some((name, metrics?))) {
        let Metrics { queries, mrr, hits_at_1, hits_at_3, hits_at_10, ndcg_at_10, ap, auc, f1, .. } = metrics;
        row(&mut table, name, queries, [mrr, hits_at_1, hits_at_3, hits_at_10, ndcg_at_10, ap, auc, f1]);
    }
    table
}

fn classes(results: &Results<ByDegree<ClassMetrics>>) -> Table {
    let mut table = Table::new(["", "queries", "accuracy", "precision", "F1", "macro F1", "AUC"]);
    for (name, own) in all(results) {
        row(
            &mut table,
            name,
            own.queries,
            [own.accuracy, own.precision, own.f1, own.macro_f1].into_iter().chain(own.auc),
        );
    }
    table
}

fn texts(results: &Results<ByDegree<TextMetrics>>) -> Table {
    let mut table = Table::new(["", "events", "ROUGE-L F1", "BERTScore P", "BERTScore R", "BERTScore F1"]);
    for (name, TextMetrics { queries, rouge_l, bert_score }) in all(results) {
        row(&mut table, name, *queries, [rouge_l.f1, bert_score.precision, bert_score.recall, bert_score.f1]);
    }
    table
}

fn page<T>(results: &Results<T>, table: Table) -> String {
    let Results { dataset, data_fingerprint, protocol, protocol_fingerprint, llm, .. } = results;
    let about = [
        Some(format!("protocol {} ({protocol_fingerprint})", protocol.name)),
        Some(
            results
                .negatives
                .as_ref()
                .map_or(format!("task {}", results.task.name()), |negatives| format!("negatives: {negatives}")),
        ),
        (protocol.history == History::Frozen).then(|| "history frozen".to_owned()),
        Some(format!("{}: {llm}", if results.answers.is_some() { "asked" } else { "summaries" })),
    ];
    let notes = [
        protocol.query_text.then(|| "\nQueries carry the event's own text, so these figures cannot be compared with those of runs without --query-text.".to_owned()),
        results.reads_future.then(|| {
            let what = if protocol.reads_future() { "protocol" } else { "summaries' schedule" };
            format!("\nThe {what} reads the future, so these figures are not leak-free.")
        }),
        protocol.test_queries.filter(|&most| results.outcomes.len() == most).map(|_| {
            let Difference { low, high, .. } = Difference::of(results.outcomes.iter().map(|one| one.rank.recip()));
            format!("\nThe events are a sample (protocol.test_queries): the 95% interval of MRR is {low:.4} to {high:.4}.")
        }),
        results.types.as_ref().map(|TypeResults { events, log_loss, accuracy, pair_counts_log_loss, .. }| {
            format!(
                "\nThe type of {} events, given the pair: log loss {log_loss:.4} (smoothed pair counts: {pair_counts_log_loss:.4}), accuracy {accuracy:.4}.",
                count(*events)
            )
        }),
        results.was_cut_short().then(|| "\nThe best epoch was the last: --set train.epochs=N allows more.".to_owned()),
        results.answers.map(|answers| {
            let [questions, calls, unparsed] = [answers.asked.questions, answers.asked.calls, answers.unparsed].map(count);
            let unparsed = if answers.unparsed > 0 { format!(", and {unparsed} of the answers could not be read") } else { String::new() };
            format!("\n{questions} questions took {calls} new calls{unparsed}. --budget sets how many events are asked about.")
        }),
    ];
    format!(
        "\nTest {} of {dataset} ({data_fingerprint}), {}\n\n{table}\n{}\nRun: {}",
        match protocol.split {
            SplitBy::Time => "period",
            SplitBy::Position => "events",
            SplitBy::Random | SplitBy::Tail => "split",
        },
        about.into_iter().flatten().collect::<Vec<_>>().join(", "),
        String::from_iter(notes.into_iter().flatten()),
        results.run.display()
    )
}
