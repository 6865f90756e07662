//! `cross search`, `cross similar`, and the vectors of `cross embed`.

use anyhow::Result;
use cross::{
    Engine,
    common::Silent,
    engine::{Hits, Lookup},
};
use serde_json::Value;

use crate::{
    desks::{self, HEADER},
    sandbox::{Sandbox, assert_says},
};

fn trained(model: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", desks::table(300) + "clerk1,head0,80,the Xq7 gasket leaks\n");
    sandbox.ok("data import mail.csv --name mail --kinds one");
    sandbox.ok(&format!("train --dataset mail {model} --set protocol.test_queries=5 --out run"));
    sandbox
}

fn ids(hits: &Value) -> Vec<&str> {
    hits.as_array().unwrap().iter().map(|hit| hit["id"].as_str().unwrap()).collect()
}

#[test]
fn search_finds_meanings_and_exact_words_and_stores_no_query() {
    let sandbox = trained("--set train.epochs=1");
    // No message has any of these words.
    let by_meaning = sandbox.json("search run soccer game --among destinations --top 2");
    assert!(ids(&by_meaning).iter().all(|id| id.ends_with('3')) && ids(&by_meaning).len() == 2, "{by_meaning}");
    let by_word = sandbox.json("search run xq7 --top 2");
    assert_eq!(ids(&by_word), ["clerk1", "head0"]);
    assert_eq!(by_word[0]["why"], "to head0 at 80: the Xq7 gasket leaks");
    assert!(!sandbox.ok("search run xq7 --at 80").stdout.contains("Xq7"));
    assert_says(&sandbox.fails(2, "search run ?!"), "no word");

    let cache = || ["", "-wal"].map(|end| std::fs::read(sandbox.path(&format!(".cross/cache.sqlite{end}"))).ok());
    let before = cache();
    sandbox.ok("search run a private matter");
    assert!(cache() == before);
}

#[test]
fn search_finds_a_node_by_its_name_once_it_has_appeared() {
    let sandbox = Sandbox::new();
    let named = "clerk1,ann.lee@firm.org,80,hello\nclerk2,lee@firm.org,81,hello\nclerk3,head0,82,ask lee of the firm\n";
    sandbox.write("mail.csv", desks::table(300) + named);
    sandbox.ok("data import mail.csv --name mail --kinds one");
    sandbox.ok("train --dataset mail --model edgebank --out run");
    let found = sandbox.json("search run Lee --top 3");
    assert_eq!(ids(&found), ["lee@firm.org", "ann.lee@firm.org", "clerk3"]);
    assert_eq!((&found[1]["score"], &found[1]["why"]), (&0.75.into(), &"its id: ann.lee@firm.org".into()));
    assert_eq!(ids(&sandbox.json("search run ann.lee@firm.org --top 1")), ["ann.lee@firm.org"]);
    assert_eq!(ids(&sandbox.json("search run firm")), ["clerk3", "head0"]);
    assert!(ids(&sandbox.json("search run ann --at 80")).is_empty());
}

#[test]
fn search_finds_a_person_by_any_display_name_once_it_has_been_seen() {
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", desks::table(300) + "clerk1,Ann Quill <u7@firm.org>,80,hello\n");
    sandbox.write("more.csv", desks::table(0) + "Ann Roe <u7@firm.org>,clerk1,120,hello\n");
    sandbox.ok("data import mail.csv --name mail --kinds one");
    sandbox.ok("train --dataset mail --model edgebank --out run");
    sandbox.ok("data append mail more.csv");
    for (query, expected) in [("quill", 1), ("roe", 1), ("quill --at 80", 0), ("quill --at 81", 1), ("roe --at 120", 0)]
    {
        assert_eq!(ids(&sandbox.json(&format!("search run {query}"))), ["u7@firm.org"][..expected], "{query}");
    }
}

#[test]
fn similar_nodes_share_a_desk_and_score_the_cosine_of_their_vectors() -> Result<()> {
    let sandbox = trained("--model counts");
    for desk in 0..6 {
        let like = sandbox.json(&format!("similar run head{desk} --top 1"));
        assert_eq!(ids(&like), [format!("deputy{desk}")]);
        assert_says(like[0]["why"].as_str().unwrap(), "shared words");
    }
    assert!(ids(&sandbox.json("similar run clerk0 --top 20")).iter().all(|id| id.starts_with("clerk")));
    assert_says(&sandbox.fails(2, "similar run haed1"), "head1");
    assert_says(&sandbox.fails(2, "similar run head1 --at 0"), "no text and no event");

    let engine = Engine::open(&cross::workspace(sandbox.path(".cross")), &sandbox.path("run"), None, &Silent)?;
    let vectors = engine.node_vectors(None)?;
    let row = |node| vectors.values.chunks(vectors.width).nth(vectors.nodes.binary_search(&node).unwrap()).unwrap();
    let head = engine.any_node("head2")?;
    for hit in engine.similar(head, &Lookup::top(5))?.hits {
        let cosine: f32 = row(head).iter().zip(row(hit.node)).map(|(a, b)| a * b).sum();
        assert!((cosine - hit.score).abs() < 1e-4);
    }
    Ok(())
}

#[track_caller]
fn assert_alike(engines: [&Engine; 2], ask: impl Fn(&Engine) -> Result<Hits>) {
    let [ours, theirs] = engines.map(|engine| ask(engine).unwrap().hits);
    assert!(!ours.is_empty() && ours.len() == theirs.len());
    for (ours, theirs) in ours.iter().zip(&theirs) {
        assert_eq!(
            (engines[0].dataset().id(ours.node), &ours.why),
            (engines[1].dataset().id(theirs.node), &theirs.why)
        );
        assert!((ours.score - theirs.score).abs() < 1e-4, "{ours:?} and {theirs:?}");
    }
}

#[test]
fn lookups_follow_observed_events_and_read_nothing_later_than_their_time() -> Result<()> {
    let sandbox = trained("--set train.epochs=1");
    let workspace = cross::workspace(sandbox.path(".cross"));
    let open = || Engine::open(&workspace, &sandbox.path("run"), None, &Silent);
    let both = |engines: [&Engine; 2], lookup: Lookup| {
        assert_alike(engines, |engine| engine.search("zeppelin hotel", &lookup));
        assert_alike(engines, |engine| engine.similar(engine.any_node("head5")?, &lookup));
    };
    let (old, mut engine) = (open()?, open()?);
    both([&old, &engine], Lookup::top(4));
    let more = HEADER.to_owned() + &desks::rows(300..330) + "anna,zora,100,a zeppelin flight\n";
    let rows = sandbox.table("more.csv", more);
    engine.observe(&rows)?;
    workspace.library().append("mail", &rows)?;
    both([&engine, &open()?], Lookup::top(4));
    both([&engine, &old], Lookup { at: Some(100.into()), ..Lookup::top(4) });
    assert_eq!(engine.search("zeppelin", &Lookup::top(1))?.hits[0].node, engine.any_node("anna")?);
    Ok(())
}
