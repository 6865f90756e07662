//! Types and features, from the command to the server and the prompts.

use std::collections::BTreeSet;

use cross::{Engine, common::Silent, engine::EventRow, graph::Value};
use serde_json::json;

use crate::{
    sandbox::{Sandbox, assert_says, expect},
    served::Served,
};

fn with_shop() -> Sandbox {
    let sandbox = Sandbox::new();
    let row =
        |at: usize| format!("u{};i{};{at};{};{at},5;1011{}\n", at % 7, at % 5, ["view", "view", "buy"][at % 3], at % 2);
    sandbox.write("shop.csv", format!("user;item;time;action;price;text\n{}", String::from_iter((0..300).map(row))));
    sandbox.write("items.csv", "item,title,shelf\ni0,Blue mug,kitchen\ni1,Spade,garden\n");
    let options = "--no-text --type action --feature price --feature text --as-category text --nodes items.csv --node-feature shelf";
    let imported = sandbox.json(&format!("data import shop.csv --name shop {options}"));
    assert_eq!(imported["types"], json!({"buy": 100, "view": 200}));
    assert_eq!(
        imported["features"],
        json!([{"name": "price", "kind": "number"}, {"name": "text", "kind": "category"}])
    );
    sandbox
}

#[test]
fn posted_and_observed_events_keep_their_types_and_features() -> anyhow::Result<()> {
    let sandbox = with_shop();
    let encoder = concat!("encoder.model=", env!("CARGO_MANIFEST_DIR"), "/crates/text/tests/fixtures/encoders/bert");
    let settings = "--set train.epochs=1 --set encoder.max_tokens=16 --set summaries.first=4 --set";
    expect(0, sandbox.command(&format!("train --dataset shop --out run {settings}")).arg(encoder));
    let workspace = cross::workspace(sandbox.path(".cross"));
    let mut engine = Engine::open(&workspace, &sandbox.path("run"), None, &Silent)?;
    let served = Served::start(&sandbox, "run");
    let event = |more: serde_json::Value| {
        let mut event = json!({"source": "u1", "destination": "i1", "time": 298});
        event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        event
    };
    let events = json!([
        event(json!({"type": "return", "features": {"price": 1.234, "text": 10115}})),
        event(json!({"features": {"price": null}}))
    ]);
    assert_eq!([0, 1].map(|_| served.ask("events", events.clone())["events_added"].clone()), [2, 0]);
    served.refuses(422, "events", json!([event(json!({"features": {"cost": 1}}))]), "\"price\", \"text\"");
    served.refuses(422, "events", json!([event(json!({"features": {"price": "dear"}}))]), "holds numbers");

    engine.observe(&EventRow::import(&serde_json::from_value::<Vec<EventRow>>(events)?, engine.dataset())?)?;
    let fresh = Engine::open(&workspace, &sandbox.path("run"), None, &Silent)?;
    let state = |engine: &Engine| {
        let graph = &engine.dataset().graph;
        let summaries =
            graph.chains().iter().map(|(node, time, text)| format!("{} {time} {text}", graph.nodes().name(node)));
        (graph.fingerprint().to_owned(), BTreeSet::from_iter(summaries))
    };
    assert_eq!(state(&engine), state(&fresh));
    assert!(state(&engine).1.iter().any(|summary| summary.contains("buy")));
    let graph = &engine.dataset().graph;
    let returned = (0..302).find(|&event| graph.schema().type_name(graph.event_type(event)) == "return").unwrap();
    assert_eq!(
        [0, 1].map(|column| graph.event_value(returned, column)),
        [Value::Number(1.234), Value::Category("10115")]
    );
    Ok(())
}

#[test]
fn a_prompt_shows_the_types_and_features_that_are_known_by_then() {
    let sandbox = with_shop();
    let render =
        |prompt| sandbox.ok(&format!("prompts render --dataset shop --node i0 --at 5 --prompt {prompt}")).stdout;
    let shipped = render("general");
    assert_says(&shipped, "Member: Blue mug (shelf: kitchen)\n");
    assert_says(&shipped, "from user:u5 (buy, price: 5.5, text: 10111)\n");
    sandbox.write(
        "own.jinja",
        "{{ features.shelf }}{% for event in events %} {{ event.type }} {{ event.features.price }}{% endfor %}",
    );
    assert_says(&render("own.jinja"), "kitchen view 0.5 buy 5.5\n");
}
