//! Static graphs, from the tables to the predictions, and what their models may not see.

use std::{collections::HashSet, fs};

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::{
    sandbox::{Sandbox, assert_says},
    server::{Server, completion},
};

const TOPICS: [&str; 3] = ["gas pipelines", "football scores", "apple recipes"];

/// 300 papers on three topics cite their own kind. Each pair is given in both directions, with texts that name it.
fn edges() -> Vec<[usize; 2]> {
    let (mut random, mut seen) = (cross::graph::Random::new(0), HashSet::new());
    let pairs = (0..600).map(|edge| [edge % 300, edge % 3 + 3 * random.below(100)]);
    pairs.filter(|&[a, b]| a != b && seen.insert([a.min(b), a.max(b)])).flat_map(|[a, b]| [[a, b], [b, a]]).collect()
}

fn import(sandbox: &Sandbox, name: &str, text: impl Fn([usize; 2]) -> String, label: impl Fn(usize) -> String) {
    let edges = edges().into_iter().map(|[a, b]| format!("{a},{b},{}\n", text([a.min(b), a.max(b)])));
    let nodes = (0..300).map(|node| format!("{node},{},<{node}> on {}\n", label(node), TOPICS[node % 3]));
    sandbox.write("edges.csv", format!("src,dst,text\n{}", String::from_iter(edges)));
    sandbox.write("nodes.csv", format!("id,genres,title\n{}", String::from_iter(nodes)));
    sandbox.ok(&format!("data import edges.csv --no-time --nodes nodes.csv --node-label genres --name {name}"));
}

fn named([a, b]: [usize; 2]) -> String {
    format!("[{a}-{b}]")
}

fn papers() -> Sandbox {
    let sandbox = Sandbox::new();
    import(&sandbox, "papers", named, |node| format!("kind{}", node % 3));
    sandbox
}

/// The two nodes that a prompt asks about, the lower first.
fn asked(prompt: &str) -> [usize; 2] {
    let node = |role| prompt.split_once(role).unwrap().1.split_once('>').unwrap().0.parse::<usize>().unwrap();
    let [a, b] = ["A: <", "B: <"].map(node);
    [a.min(b), a.max(b)]
}

/// The edges that are tested, as a language model that is shown all it may see learns of them.
fn tested(sandbox: &Sandbox) -> HashSet<[usize; 2]> {
    let server = Server::new(|_, body| {
        let is_edge = edges().contains(&asked(body["messages"][0]["content"].as_str().unwrap()));
        completion(if is_edge { "1, surely" } else { "0" })
    });
    let options = format!("--model llm-predictor --set model.shown_neighbours=50 {}", server.options());
    assert_eq!(sandbox.json(&format!("train --dataset papers {options}"))["test"]["auc"], 1.0);
    let (prompts, edges) = (server.prompts(), edges());
    let tested: HashSet<_> = prompts.iter().map(|prompt| asked(prompt)).filter(|pair| edges.contains(pair)).collect();
    let is_shown = |pair: &[usize; 2]| prompts.iter().any(|prompt| prompt.contains(&named(*pair)));
    assert!(tested.len() > 30 && !tested.iter().any(is_shown) && edges.iter().any(is_shown));
    tested
}

#[test]
fn a_tested_edge_its_reverse_and_its_text_reach_nothing() {
    let sandbox = papers();
    let (tested, label) = (tested(&sandbox), |node| format!("kind{}", node % 3));
    import(&sandbox, "hidden", |pair| if tested.contains(&pair) { "a secret".into() } else { named(pair) }, label);
    import(&sandbox, "shown", |pair| if tested.contains(&pair) { named(pair) } else { "a secret".into() }, label);
    for model in ["mlp", "graphtransformer", "gcn --set model.text=entangled"] {
        let [first, hidden, shown] = ["papers", "hidden", "shown"].map(|dataset| {
            let train = format!("train --dataset {dataset} --model {model} --set train.epochs=2 --out run --overwrite");
            (sandbox.json(&train)["test"].take(), fs::read(sandbox.path("run/weights.safetensors")).unwrap())
        });
        assert!(first == hidden && first != shown, "{model}");
    }
}

#[test]
fn links_are_predicted_in_the_users_ids() {
    let sandbox = papers();
    let results = sandbox.json("train --dataset papers --model graphsage --set train.batch=32 --out run");
    assert!(results["test"]["auc"].as_f64() > Some(0.7), "{results}");
    let top = sandbox.json("predict run --source 4 --top 5 --new-only");
    let destination = |row: &Value| row["destination"].as_str().unwrap().parse::<usize>().unwrap();
    assert!(top.as_array().unwrap().iter().map(destination).all(|to| to % 3 == 1 && !edges().contains(&[4, to])));
    sandbox.write("pairs.csv", format!("source,destination\n4,{}\n", destination(&top[0])));
    assert_eq!(sandbox.json("predict run --pairs pairs.csv")[0]["score"], top[0]["score"]);
    sandbox.ok("embed run --out vectors");
    assert_eq!(fs::read_to_string(sandbox.path("vectors.ids.csv")).unwrap().lines().count(), 301);
    for refused in
        ["predict run --source 4 --at 3", "train --dataset papers --model tgn", "train --model gcn --protocol tgb"]
    {
        assert_says(&sandbox.fails(2, refused), "static");
    }
}

#[test]
fn nodes_get_one_class_or_several_and_the_classes_stay_out_of_their_texts() {
    let sandbox = papers();
    import(&sandbox, "films", named, |node| ["Drama|War", "Drama", "Comedy|War"][node % 3].into());
    for (dataset, expected) in [("papers", json!(["kind2"])), ("films", json!(["Comedy", "War"]))] {
        let train =
            format!("train --dataset {dataset} --model gcn --task node --set train.batch=16 --out run --overwrite");
        assert!(sandbox.json(&train)["test"]["f1"].as_f64() > Some(0.95));
        let rows = sandbox.json("predict run --source 5");
        let mut labels: Vec<_> = rows.as_array().unwrap().iter().map(|row| row["label"].as_str()).collect();
        labels.sort();
        assert_eq!((json!(labels), &rows[0]["text"]), (expected, &"<5> on apple recipes".into()));
    }
}

#[test]
fn a_language_model_is_shown_no_label_and_an_answer_without_a_class_is_wrong() {
    let (sandbox, server) = (papers(), Server::new(|_, _| completion("It is hard to say")));
    let options = format!("--model llm-predictor --task node --set model.shown_neighbours=5 {}", server.options());
    assert_eq!(sandbox.json(&format!("train --dataset papers {options}"))["test"]["accuracy"], 0.0);
    assert!(server.prompts().len() > 10 && server.prompts().iter().all(|prompt| prompt.matches("kind").count() == 3));
}

#[test]
fn a_server_embeds_each_text_once_whatever_the_order_of_its_answer() {
    let server = Server::new(|number, body| {
        let vector = |text: &Value| TOPICS.map(|topic| 0.1 + f32::from(text.as_str().unwrap().contains(topic)));
        let texts = body["input"].as_array().unwrap().iter().enumerate().rev();
        let data: Vec<_> = texts.map(|(index, text)| json!({"index": index, "embedding": vector(text)})).collect();
        ResponseTemplate::new(if number == 1 { 503 } else { 200 }).set_body_json(json!({"data": data}))
    });
    let encoder = format!("--set encoder.model=mock --set encoder.base_url={}/v1", server.address());
    let train = format!("train --dataset papers --model mlp --task node --set train.batch=16 {encoder}");
    let sandbox = papers();
    assert_eq!(sandbox.json(&train)["test"]["accuracy"], 1.0);
    let requests = server.requests().len();
    sandbox.ok(&train);
    assert_eq!(server.requests().len(), requests);
}

#[test]
fn tail_gnn_is_tested_on_tails_and_each_ablation_makes_a_difference() {
    let (sandbox, mut losses) = (papers(), HashSet::new());
    for ablation in ["none", "no-missing", "random-missing", "global-relation", "no-adversary", "no-forging", "plain"] {
        let sets = format!("--set model.ablation={ablation} --set train.epochs=3");
        let results = sandbox.json(&format!("train --dataset papers --model tail-gcn --task node {sets}"));
        let test = &results["test"];
        assert!(test["accuracy"].as_f64() > Some(0.8) && test["tail"]["queries"] == test["queries"], "{results}");
        assert!(losses.insert(results["epochs"][0]["loss"].to_string()), "{ablation}");
    }
}

/// Each class is a ring. All fit into one batch, and one step an epoch would end training before anything was learned.
#[test]
fn a_graph_of_one_batch_is_trained_for_enough_steps() {
    let sandbox = Sandbox::new();
    let pairs = (0..200).flat_map(|node| [10, 20, 30, 50].map(|gap| format!("n{node},n{}\n", (node + gap) % 200)));
    sandbox.write("graph/edges.csv", format!("source,target\n{}", String::from_iter(pairs)));
    let nodes = (0..200).map(|node| format!("n{node},class{}\n", node % 10));
    sandbox.write("graph/nodes.csv", format!("id,label\n{}", String::from_iter(nodes)));
    let accuracy = |options: &str| {
        let command = format!("train --dataset graph --model gcn --task node --set train.epochs=2 {options}");
        sandbox.json(&command)["test"]["accuracy"].as_f64().unwrap()
    };
    let (default, one_step) = (accuracy(""), accuracy("--set train.passes=1"));
    assert!(default > 0.9 && one_step < 0.7, "{default}, and {one_step} with one step an epoch");
}
