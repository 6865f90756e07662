//! Descriptions of things: a model reads them before a node's first event, and they follow appends and erasure.

use std::fmt::Write;

use anyhow::Result;
use cross::{
    Engine,
    common::Silent,
    data::Import,
    engine::{RankOptions, Run, ServerPermit},
    graph::Random,
};

use crate::{
    engine::assert_alike,
    forget::holding,
    sandbox::{Sandbox, assert_says},
    server::{Server, completion},
};

const KINDS: [&str; 4] = ["A garden spade.", "A jazz record.", "A frying pan.", "A football."];
const ITEMS: usize = 600;

/// An item's kind, which nothing in its title tells.
fn kind(item: usize) -> usize {
    Random::new(item as u64).below(KINDS.len())
}

/// A model that knows each item by the number in its title.
fn expert() -> Server {
    Server::new(|_, body| {
        let prompt = body["messages"][0]["content"].as_str().unwrap();
        completion(KINDS[kind(prompt.rsplit(' ').next().unwrap().parse().unwrap())])
    })
}

/// The dataset `shop`, in which each of 16 customers keeps to one kind, and each item sells twice.
fn shop() -> Sandbox {
    let (sandbox, mut random) = (Sandbox::new(), Random::new(0));
    let (mut sales, mut items) = ("user,item,time\n".to_owned(), "item,title\n".to_owned());
    for item in 0..ITEMS {
        writeln!(items, "i{item},Article {item}").unwrap();
        let first = random.below(4);
        for (buyer, time) in [(first, 2 * item), ((first + 1) % 4, 2 * item + 1 + random.below(80))] {
            writeln!(sales, "u{},i{item},{time}", kind(item) + 4 * buyer).unwrap();
        }
    }
    sandbox.write("sales.csv", sales);
    sandbox.write("items.csv", items);
    sandbox.ok("data import sales.csv --nodes items.csv --name shop");
    sandbox
}

fn things(server: &Server) -> String {
    within("all", server)
}

fn within(budget: &str, server: &Server) -> String {
    format!("--dataset shop --prompt things --budget {budget} {}", server.options())
}

#[test]
fn an_ablation_shows_what_descriptions_add_for_new_nodes() {
    let (sandbox, server) = (shop(), expert());
    let split = "--set protocol.training_end=0.5 --set protocol.validation_end=0.6";
    let line = format!("run --ablate {} {split} --set train.epochs=4", things(&server));
    let ablation = &sandbox.json(&line)["ablation"];
    assert_eq!((server.requests().len(), &ablation["calls"]), (ITEMS, &ITEMS.into()));
    for variant in &ablation["variants"].as_array().unwrap()[..5] {
        assert!(variant["new_nodes"]["gain"]["low"].as_f64() > Some(0.0), "{variant}");
    }
    assert_says(ablation["verdict"].as_str().unwrap(), "For new nodes, they were worth it");
    assert_says(ablation["caveat"].as_str().unwrap(), "may know these nodes from later");
}

#[test]
fn descriptions_pass_the_audit_and_follow_new_rows() -> Result<()> {
    for budget in ["all", "200"] {
        let (sandbox, server) = (shop(), expert());
        sandbox.ok(&format!("train {} --out run --set train.epochs=1", within(budget, &server)));
        assert_eq!(sandbox.json("audit run")["passed"], true);

        let mut workspace = cross::workspace(sandbox.path(".cross"));
        workspace.permit =
            ServerPermit::for_run(&Run::open(&workspace, &sandbox.path("run"))?, &[server.address() + "/v1"])?;
        let open = || Engine::open(&workspace, &sandbox.path("run"), None, &Silent);
        let items = |name, rows: &str| Import {
            nodes: vec![(sandbox.table(name, format!("item,title\n{rows}")).files.remove(0), None)],
            ..Import::default()
        };
        let new = items("new.csv", "late,Lot 901\n");
        let sale = sandbox.table("sale.csv", "user,item,time\nu1,late,2000\n");
        let mut engine = open()?;
        for (rows, title) in [(new, "Lot 901"), (sale, "Lot 901"), (items("renamed.csv", "late,Lot 902\n"), "Lot 902")]
        {
            assert_eq!(engine.observe(&rows)?.summaries_missing, 0);
            let calls = server.requests().len();
            workspace.library().append("shop", &rows)?;
            assert_alike(&engine, &open()?, &["u1", "u2"], &RankOptions::top(2 * ITEMS), title);
            assert_eq!(server.requests().len(), calls);

            // The budget reaches only nodes without an event, so the renamed one loses its description.
            let graph = &engine.dataset().graph;
            let expected = format!("{title}: {}", KINDS[kind(title[4..].parse()?)]);
            let expected = (budget == "all" || title == "Lot 901").then_some(expected.as_str());
            assert_eq!(graph.before(engine.time().unwrap()).description(engine.any_node("late")?), expected);
            assert_eq!(graph.before(0.into()).description(engine.any_node("late")?), None);
        }
    }
    Ok(())
}

#[test]
fn descriptions_are_shown_exported_and_erased() {
    let (sandbox, server) = (shop(), expert());
    let written = sandbox.ok(&format!("summarize {}", things(&server)));
    assert_says(&written.stdout, "describes 600 nodes");
    assert_says(&written.stderr, "may know these nodes from later");
    let described = format!("Article 177: {}", KINDS[kind(177)]);
    let shown = sandbox.json("summaries show i177");
    assert_eq!(shown["descriptions"], serde_json::json!([{"time": null, "text": described}]));
    assert_eq!(shown["summaries"][0]["extract"], true);
    sandbox.ok("summaries export --out all.csv");
    assert_says(&std::fs::read_to_string(sandbox.path("all.csv")).unwrap(), &format!("i177,,{described},mock"));
    let one = sandbox.json(&format!("summarize {} --node i177 --at 0", things(&server)));
    assert_eq!((&one["summary"], server.requests().len()), (&KINDS[kind(177)].into(), ITEMS));
    assert_says(&sandbox.fails(2, &format!("summarize {} --node u1", things(&server))), "no text by then");
    assert_says(&sandbox.fails(2, &format!("summarize {} --schedule paper", things(&server))), "without its events");

    let telling = Server::new(|_, body| {
        let is_asked = body["messages"][0]["content"].as_str().unwrap().ends_with(" 177");
        completion(if is_asked { "A zebra." } else { "A thing." })
    });
    let other = format!("summarize {} --set summaries.max_tokens=9", things(&telling));
    sandbox.ok(&other);
    assert!(!holding(&sandbox, "A zebra.").is_empty());
    sandbox.ok("data forget shop i177");
    assert!(holding(&sandbox, "A zebra.").is_empty());
    assert_eq!((&sandbox.json(&other)["cached"], telling.requests().len()), (&(ITEMS - 1).into(), ITEMS));
}
