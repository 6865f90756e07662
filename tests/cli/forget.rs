mod damage;
mod lasting;
mod places;
mod sequences;

use std::{
    fs,
    path::{Path, PathBuf},
};

use cross::{
    data::{Dataset, Import},
    engine::Run,
    graph::{NodeId, Texts, Time},
    text::Silent,
};
use serde_json::Value;

use crate::{
    sandbox::{Sandbox, assert_says},
    server::{Server, completion},
    small,
};

const ZED: &str = "zed@example.org";
const QUICK: &str = concat!(
    "--set train.epochs=1 --set model.width=8 --set protocol.test_queries=5 --set protocol.validation_queries=5 \
     --set encoder.max_tokens=32 --set encoder.model=",
    env!("CARGO_MANIFEST_DIR"),
    "/crates/text/tests/fixtures/encoders/bert"
);

/// The small graph's first events, in which person 3 is `ZED`, and all mail of theirs is about a zebra.
fn mail(keep: impl Fn(usize, &str) -> bool) -> String {
    let name = |person: usize| if person == 3 { ZED.to_owned() } else { format!("p{person}@example.org") };
    let rows = small::events().into_iter().take(100).enumerate().map(|(number, [from, topic, to, _])| {
        let subject = if from == 3 || to == 3 { format!("a private zebra {topic}") } else { format!("topic {topic}") };
        format!("{},{},{number},{subject}\n", name(from), name(to))
    });
    let rows = rows.enumerate().filter(|(number, row)| keep(*number, row)).map(|(_, row)| row);
    format!("from,to,time,subject\n{}", String::from_iter(rows))
}

/// A sandbox whose dataset `mail` has all of [`mail`].
fn imported() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", mail(|_, _| true));
    sandbox.write("without.csv", mail(|_, row| !row.contains(ZED)));
    sandbox.ok("data import mail.csv --name mail");
    sandbox
}

/// The options for summaries of `mail` by this server.
fn paid(server: &Server) -> String {
    format!("--dataset mail --set summaries.first=8 {}", server.options())
}

/// Copies a folder with all that is in it.
fn copy(sandbox: &Sandbox, from: &str, to: &str) {
    for (path, bytes) in files(&sandbox.path(from)) {
        sandbox.write(&format!("{to}/{}", path.strip_prefix(sandbox.path(from)).unwrap().display()), bytes);
    }
}

/// A server whose summaries are whole prompts, so that each shows what it was made from.
fn parrot() -> Server {
    Server::new(|_, body| completion(body["messages"][0]["content"].as_str().unwrap()))
}

fn files(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| if path.is_dir() { files(&path) } else { vec![(path.clone(), fs::read(path).unwrap())] };
    let mut all: Vec<_> = paths.flat_map(read).collect();
    all.sort();
    all
}

/// The workspace's files that hold these bytes.
pub fn holding(sandbox: &Sandbox, bytes: impl AsRef<[u8]>) -> Vec<PathBuf> {
    let bytes = bytes.as_ref();
    let found =
        files(&sandbox.path(".cross")).into_iter().filter(|file| file.1.windows(bytes.len()).any(|part| part == bytes));
    found.map(|file| file.0).collect()
}

#[track_caller]
fn assert_gone(sandbox: &Sandbox, traces: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    for trace in traces {
        assert_eq!(holding(sandbox, &trace), [""; 0].map(PathBuf::from), "{}", String::from_utf8_lossy(trace.as_ref()));
    }
}

/// The first bytes of the vectors of the run's texts and summaries that have this word.
fn vectors_about(sandbox: &Sandbox, run: &str, word: &str) -> Vec<Vec<u8>> {
    let workspace = cross::workspace(sandbox.path(".cross"));
    let run = Run::open(&workspace, &sandbox.path(run)).unwrap();
    let graph = run.prepare(&workspace, &run.dataset(&workspace, None, &Silent).unwrap().graph, &Silent).unwrap().graph;
    let mut found = Vec::new();
    for texts in [graph.texts(), graph.chains().texts()] {
        let vectors = workspace.vectors(texts, &run.config.encoder, &Silent).unwrap();
        // An encoder reads only the start of a text, and a later word leaves no trace in the vector.
        let about = (0..).zip(texts.iter()).filter(|(_, text)| text[..text.len().min(60)].contains(word));
        found.extend(
            about.map(|(id, _)| vectors.row(id)[..16].iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>()),
        );
    }
    found.truncate(12);
    assert!(found.iter().all(|vector| !holding(sandbox, vector).is_empty()) && found.len() > 4);
    found
}

/// The first bytes of the vector that training made of an id.
fn vector_of_id(sandbox: &Sandbox, run: &str, id: &str) -> Vec<u8> {
    let elsewhere = Sandbox::new();
    let workspace = cross::workspace(elsewhere.path(".cross"));
    let mut texts = Texts::default();
    texts.push(id);
    let settings = Run::open(&workspace, &sandbox.path(run)).unwrap().config.encoder;
    let vectors = workspace.vectors(&texts, &settings, &Silent).unwrap();
    let bytes = Vec::from_iter(vectors.row(0)[..16].iter().flat_map(|x| x.to_le_bytes()));
    assert!(!holding(sandbox, &bytes).is_empty());
    bytes
}

#[test]
fn no_byte_of_a_forgotten_node_stays_and_other_paid_summaries_do() {
    let (sandbox, server) = (Sandbox::new(), parrot());
    sandbox.write("mail.csv", mail(|number, _| number < 90));
    sandbox.write("later.csv", mail(|number, _| number >= 90));
    sandbox.ok("data import mail.csv --name mail");
    sandbox.ok("data append mail later.csv");
    // Hidden nodes give training other summaries than the whole graph has.
    sandbox.ok(&format!(
        "train --dataset mail --out .cross/runs/a {QUICK} --set protocol.hidden_nodes=0.2 --set summaries.first=6"
    ));
    let summarize = format!(
        "summarize --dataset mail --set summaries.first=2 --set summaries.history_events=3 {}",
        server.options()
    );
    sandbox.ok(&summarize);
    let mut vectors = vectors_about(&sandbox, ".cross/runs/a", "zebra");
    vectors.push(vector_of_id(&sandbox, ".cross/runs/a", ZED));
    let paid = server.prompts();

    let before = files(&sandbox.path(".cross"));
    let mut planned = sandbox.json(&format!("data forget mail {ZED} --runs --dry-run"));
    assert!(files(&sandbox.path(".cross")) == before);
    let erased = sandbox.json("data forget mail Zed@Example.org --runs");
    planned["dry_run"] = false.into();
    assert_eq!(erased, planned);
    assert_eq!(erased["events"], mail(|_, row| row.contains(ZED)).lines().count() - 1);
    assert_eq!(erased["runs"], Value::from([".cross/runs/a"]));
    assert_gone(&sandbox, [ZED, "zebra"]);
    assert_gone(&sandbox, vectors);

    sandbox.write("without.csv", mail(|_, row| !row.contains(ZED)));
    assert_eq!(sandbox.json("data stats mail")["fingerprint"], sandbox.json("data stats without.csv")["fingerprint"]);
    assert_eq!(sandbox.json("summaries show --dataset mail")["llm"], "mock");
    // No prompt that the remaining events give is paid for a second time.
    let again = sandbox.json(&summarize);
    assert!(again["cached"].as_u64() > Some(10) && again["generated"].as_u64() > Some(0), "{again}");
    assert!(server.prompts()[paid.len()..].iter().all(|prompt| !paid.contains(prompt)));

    // The summaries that the first erasure left off the schedule are still found by a second.
    assert_eq!(sandbox.json("data forget mail p4@example.org")["untraced_kept"], 0);
    assert_gone(&sandbox, ["p4@example.org"]);
}

#[test]
fn a_kept_run_gives_nothing_back_to_the_cache_and_can_be_deleted_later() {
    let (sandbox, server) = (Sandbox::new(), parrot());
    sandbox.write("mail.csv", mail(|_, _| true));
    sandbox.ok("data import mail.csv --name mail");
    let options = format!("--dataset mail --set summaries.first=16 {}", server.options());
    sandbox.ok(&format!("train --out .cross/runs/a {QUICK} {options}"));
    sandbox.ok("refit .cross/runs/a --out outside");
    sandbox.write(".cross/runs/a/notes.txt", "mine");
    assert_says(
        &sandbox.ok(&format!("data forget mail {ZED}")).stdout,
        "repeat the command with --runs.\n- .cross/runs/a",
    );
    sandbox.ok(&format!("summarize {options}"));
    sandbox.ok("predict .cross/runs/a --source p1@example.org");
    sandbox.ok("predict outside --source p1@example.org");
    let holders = holding(&sandbox, ZED);
    assert!(
        !holders.is_empty() && holders.iter().all(|path| path.starts_with(sandbox.path(".cross/runs/a"))),
        "{holders:?}"
    );

    assert_says(&sandbox.fails(2, "data forget mail nobody --runs"), "there is no node");
    assert_says(&sandbox.ok(&format!("data forget mail {ZED} --runs")).stdout, "that were not the run's");
    assert_gone(&sandbox, [ZED]);
    assert_eq!(files(&sandbox.path(".cross/runs")).len(), 1);
}

#[test]
fn a_released_workspace_forgets_too() {
    let sandbox = Sandbox::new();
    let release = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/workspaces/0.1.0"));
    for (path, bytes) in
        files(release).into_iter().filter(|(path, _)| path.parent() != Some(release) || path.ends_with("cache.sqlite"))
    {
        sandbox.write(&format!(".cross/{}", path.strip_prefix(release).unwrap().display()), bytes);
    }
    let summary = "writing a report on the audit report and hearing from ann";
    assert_eq!(holding(&sandbox, summary).len(), 2);
    let erased = sandbox.json("data forget notes ann --runs --offline");
    assert!(
        erased["summaries"].as_u64() > Some(0) && erased["vectors"].as_u64() > Some(0) && erased["untraced_kept"] == 0,
        "{erased}"
    );
    assert_gone(&sandbox, [summary, "from ann", "\"ann\""]);
    sandbox.ok("data stats notes");
}

#[test]
fn removing_a_dataset_keeps_what_another_shares() {
    let (sandbox, server) = (Sandbox::new(), parrot());
    sandbox.write("mail.csv", mail(|_, _| true));
    sandbox.write("other.csv", mail(|_, row| !row.contains(ZED)));
    let summarize =
        |name| sandbox.json(&format!("summarize --dataset {name} --set summaries.first=2 {}", server.options()));
    sandbox.ok("data import mail.csv --name mail");
    let shared = [summarize("mail"), summarize("other.csv")][1]["cached"].clone();
    assert_says(&sandbox.fails(2, "data forget other.csv p1@example.org"), "was not imported");

    assert_eq!(sandbox.json("data remove MAIL")["events"], 100);
    assert_gone(&sandbox, [ZED, "zebra"]);
    sandbox.fails(2, "data stats mail");
    assert!(shared.as_u64() > Some(0) && summarize("other.csv")["generated"] == 0);

    assert_says(&sandbox.ok("data remove other.csv").stdout, "The data itself, which was not imported");
    assert_gone(&sandbox, ["example.org"]);
    assert!(sandbox.path("other.csv").exists());
}

#[test]
fn summaries_on_demand_and_answers_about_pairs_go_if_they_showed_the_node() {
    let (sandbox, server) = (imported(), Server::new(|number, _| completion(&format!("paraphrase {number}."))));
    sandbox.ok(&format!("summarize --dataset mail --node {ZED} {}", server.options()));
    let questions = "--model llm-zero-shot --set protocol.test_queries=8 --set protocol.negatives=2 --out run";
    sandbox.ok(&format!("train --dataset mail {questions} --set summaries.history_events=2 {}", server.options()));
    assert_eq!(sandbox.json(&format!("data forget mail {ZED}"))["untraced_kept"], 0);
    let prompts = server.prompts();
    let showed = Vec::from_iter(prompts.iter().map(|prompt| prompt.contains("zed") || prompt.contains("zebra")));
    assert!(showed[1..].contains(&true) && showed.contains(&false));
    for (number, showed) in showed.into_iter().enumerate() {
        assert_eq!(holding(&sandbox, format!("paraphrase {number}.")).is_empty(), showed, "{}", prompts[number]);
    }
}

#[test]
fn a_released_workspace_is_traced_before_its_data_is_replaced() {
    let sandbox = crate::released::unzipped("0.2.0-runs");
    let vectors =
        |sandbox: &Sandbox| cross::workspace(sandbox.path(".cross")).cache().unwrap().all_vector_keys().unwrap();
    let before = vectors(&sandbox);
    sandbox.ok("predict drafts --source ann --offline");
    sandbox.write("cleaned.csv", "from,to,time,subject\nbob,cy,1,hello\ncy,bob,2,hello again\n");
    sandbox.ok("data import cleaned.csv --name notes --replace");
    let erased = sandbox.json("data forget notes ann --runs --offline");
    assert!(erased["summaries"].as_u64() > Some(0) && erased["untraced_erased"] == 0, "{erased}");
    assert!((1..before.len()).contains(&vectors(&sandbox).len()));
    let gone = ["drafts", ".cross/runs/default", ".cross/runs/compared", ".cross/runs/refit"];
    assert!(gone.iter().all(|run| !sandbox.path(run).exists()), "{erased}");
    assert!(sandbox.path(".cross/runs/static").exists());
}

#[test]
fn a_reply_of_unknown_origin_goes_if_it_names_the_node_or_on_request() {
    let sandbox = imported();
    let server = Server::new(|number, _| completion(&if number == 0 { format!("of {ZED}") } else { "vague".into() }));
    let workspace = cross::workspace(sandbox.path(".cross"));
    let dataset = workspace.dataset(Some("mail")).unwrap();
    let sets = ["summaries.llm=openai", "llm.model=mock", &format!("llm.base_url={}/v1", server.address())];
    let config = workspace.config(&[], &sets.map(str::to_owned)).unwrap();
    let summaries = cross::engine::Summaries::of(&workspace, &dataset);
    let recipe = summaries.recipe(cross::engine::default_training(&dataset), &config).unwrap();
    let slots = [0, 1].map(|node| (Time::from(99), node));
    workspace.summarizer().unwrap().write_at(&dataset.graph, &recipe, &slots, &Silent).unwrap();
    drop(workspace);

    let erased = sandbox.json(&format!("data forget mail {ZED}"));
    assert_eq!([&erased["summaries"], &erased["untraced_erased"], &erased["untraced_kept"]], [0, 1, 1]);
    assert_gone(&sandbox, [ZED]);
    sandbox.ok(&format!("data forget mail {ZED} --untraced"));
    assert_gone(&sandbox, ["vague"]);
}

#[test]
fn imported_summaries_lose_those_that_may_have_read_the_node() {
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", "from,to,time,subject\nann,bo,1,hi\nzed,ann,2,psst\nann,bo,3,again\nbo,cy,4,so\n");
    sandbox.ok("data import mail.csv --name mail");
    let workspace = cross::workspace(sandbox.path(".cross"));
    let given = [(1, "ann", "early"), (3, "ann", "tainted"), (2, "zed", "own words"), (4, "bo", "stranger")];
    let given = given.map(|(time, node, text)| (Time::from(time), node.to_owned(), text.to_owned())).to_vec();
    let recipe = workspace.summarizer().unwrap().adopt(given, &workspace.default_config().summaries).unwrap();
    cross::engine::Summaries::of(&workspace, &workspace.dataset(Some("mail")).unwrap())
        .write(&recipe, &Silent)
        .unwrap();
    drop(workspace);

    sandbox.ok("data forget mail zed");
    assert_gone(&sandbox, ["zed", "tainted", "own words", "psst"]);
    for (node, text) in [("ann", "early"), ("bo", "stranger")] {
        assert_eq!(sandbox.json(&format!("summaries show {node}"))["summaries"][0]["text"], text);
    }
}

#[test]
fn an_id_of_both_kinds_needs_its_prefix_and_a_damaged_dataset_can_be_removed() {
    let sandbox = Sandbox::new();
    sandbox.write("ratings.csv", "user,item,time\n1,1,1\n1,2,2\n2,1,3\n");
    sandbox.ok("data import ratings.csv --name films");
    assert_says(&sandbox.fails(2, "data forget films 1"), "user:1");
    assert_eq!(sandbox.json("data forget films item:2")["events"], 1);
    assert_says(&sandbox.fails(2, "data forget films item:1"), "cross data remove films");
    sandbox.write(".cross/data/films.graph", "damaged");
    sandbox.ok("data remove films");
    assert!(!sandbox.path(".cross/data/films.graph").exists());
}

/// Each event with all that hangs on it, by name.
fn described(dataset: &Dataset, without: &str) -> Vec<String> {
    let graph = &dataset.graph;
    let name = |node: NodeId| graph.nodes().name(node);
    let events = graph
        .events()
        .iter()
        .enumerate()
        .filter(|(_, event)| name(event.source) != without && name(event.destination) != without);
    let describe = |(index, event): (usize, &cross::graph::Event)| {
        let negatives = dataset.negatives.iter().flat_map(|given| given.of(index)).map(|&node| name(node));
        let has_others = |other: &&str| {
            let history = graph.through(Time::MAX).history(graph.nodes().find(other).unwrap());
            *other != without && history.iter().any(|link| name(link.partner()) != without)
        };
        let negatives = Vec::from_iter(negatives.filter(has_others));
        let is_scored = !dataset.unscored.contains(&(index as u32));
        let features = graph.features().row(event.text);
        format!(
            "{} {} {} {features:?} {negatives:?} {is_scored}",
            name(event.source),
            name(event.destination),
            event.time
        )
    };
    events.map(describe).collect()
}

#[test]
fn a_benchmark_keeps_the_features_and_negatives_of_its_other_events() {
    let sandbox = Sandbox::new();
    let library = cross::workspace(sandbox.path(".cross")).library();
    for name in ["tgbl-wiki/tgbl-wiki_edgelist_v2.csv", "seq/Tiny.csv", "dyglib/ml_tiny.csv"] {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/data/tests/data/files/layouts").join(name);
        let bench = &name[..3];
        let before = library.import(bench, &Import::file(file), true).unwrap();
        let node = before.graph.nodes().name(before.graph.events()[0].source);
        sandbox.ok(&format!("data forget {bench} {node}"));
        assert_eq!(described(&library.open(bench).unwrap(), node), described(&before, node), "{name}");
    }
}
