//! What every registered feature group must do.

use anyhow::Result;
use cross::{
    common::Silent,
    data::End,
    engine::Run,
    graph::{Graph, NodeId, Time},
    ranker::{Catalogue, Context, FeatureGroup, PreparedQuery, Query, Question, Role, groups},
};

use crate::{desks, sandbox::Sandbox};

#[test]
fn no_group_reads_the_future_or_another_candidate() -> Result<()> {
    let sandbox = Sandbox::new();
    let rows = desks::rows(0..300);
    let rows =
        rows.lines().enumerate().map(|(index, row)| format!("{row},{},{}\n", ["to", "cc"][index % 2], index % 7));
    sandbox.write("mail.csv", format!("source,destination,time,text,kind,size\n{}", String::from_iter(rows)));
    sandbox.write(
        "desks.csv",
        "id,text,time\nhead0,the pipeline desk,0\nhead0,the lunch desk,70\nhead1,pizza and salad,0\n",
    );
    sandbox.ok(
        "data import mail.csv --name mail --kinds one --type kind --feature size --nodes desks.csv --node-time time",
    );
    sandbox.ok("train --dataset mail --query-text --set train.epochs=1 --set protocol.test_queries=5 --out run");
    let workspace = cross::workspace(sandbox.path(".cross"));
    let run = Run::open(&workspace, &sandbox.path("run"))?;
    let dataset = run.dataset(&workspace, None, &Silent)?;
    let [source, chosen] = ["clerk1", "head0"].map(|name| dataset.graph.nodes().find(name).unwrap());
    let nodes = Vec::from_iter(0..dataset.graph.nodes().len() as NodeId);
    let of_links =
        [Role::Evidence, Role::Comparison, Role::ShortList, Role::Draft, Role::Session, Role::Sources, Role::Types];
    let mut all: Vec<&FeatureGroup> = of_links.map(groups).concat();
    all.extend(groups(Role::Forecast).into_iter().filter(|group| group.columns() > 0));
    let question = Question::new(End::Source, Time::from(5), dataset.graph.clock(), None, Some("size".to_owned()));

    // For each group: its shared columns, its rows, the same rows made one by one, and its suggestions.
    let describe = |graph: &Graph, time: Time| -> Result<Vec<_>> {
        let prepared = run.prepare(&workspace, graph, &Silent)?;
        let (past, messages) = (prepared.graph.before(time), run.message_index(&prepared.graph));
        let catalogue = Catalogue::new(&dataset, past);
        let context = Context { catalogue: Some(&catalogue), messages: Some(&messages), ..run.context(&prepared) };
        let query = Query {
            text: Some("head1, mind the valve"),
            chosen: vec![chosen],
            destination: Some(chosen),
            event_type: past.schema().find_type("cc"),
            outlook: Some(question.outlook(past)?),
            ..Query::of(source, past)
        };
        let describe = |group: &'static FeatureGroup| {
            let types = Vec::from_iter(past.types().map(NodeId::from));
            let nodes = if group.role == Role::Types { &types } else { &nodes };
            let mut prepared = PreparedQuery::new(&[group], query.clone(), context);
            let singly = Vec::from_iter(nodes.iter().flat_map(|&node| prepared.rows(&[node], 0)));
            (prepared.shared(), prepared.rows(nodes, 0), singly, prepared.suggestions(5, |_| true))
        };
        Ok(all.iter().copied().map(describe).collect())
    };
    for time in [20, 70, 90].map(Time::from) {
        let (whole, cut) = (describe(&dataset.graph, time)?, describe(&dataset.graph.known_at(time), time)?);
        for ((group, whole), cut) in all.iter().zip(whole).zip(cut) {
            assert!(whole == cut, "{} reads the future at {time}", group.name);
            let (_, rows, singly, _) = whole;
            assert!(rows == singly, "a row of {} depends on the other candidates", group.name);
            assert!(rows.iter().all(|value| value.abs() < 20.0), "{} is out of scale", group.name);
            assert!(rows.iter().any(|&value| value != 0.0), "{} says nothing", group.name);
        }
    }
    Ok(())
}

/// Every item is bought once, by the customer whose theme is in its title, so nothing but words can tell.
#[test]
fn words_find_an_item_that_nobody_has_bought() {
    let sandbox = Sandbox::new();
    let mut random = cross::graph::Random::new(1);
    let buyers = Vec::from_iter((0..1500).map(|_| random.below(40)));
    let rows = |row: fn(usize, usize) -> String| {
        String::from_iter(buyers.iter().enumerate().map(|(item, &buyer)| row(item, buyer)))
    };
    sandbox.write("sales.csv", format!("user,item,time\n{}", rows(|item, buyer| format!("u{buyer},i{item},{item}\n"))));
    sandbox.write("items.csv", format!("id,title\n{}", rows(|item, buyer| format!("i{item},a theme{buyer} mug\n"))));
    sandbox.ok("data import sales.csv --name shop --destination-nodes items.csv");
    let mrr = |more: &str| {
        sandbox.json(&format!("train --dataset shop --config quick {more}"))["test"]["mrr"].as_f64().unwrap()
    };
    let (with, without) = (mrr(""), mrr("--set model.features=['activity','walks','transitions']"));
    assert!(with > without + 0.3, "{with} against {without}");
}
