//! Types, sources, baskets, filters and new items, mostly on the generated shop.

use std::{collections::HashMap, fs};

use anyhow::Result;
use cross::{
    Engine,
    common::Silent,
    data::End,
    engine::{Condition, RankOptions},
    graph::{NodeId, Random},
};
use serde_json::{Value, json};

use crate::{
    sandbox::{Sandbox, assert_says, expect},
    served::Served,
};

const IMPORT: &str = "data import examples/shop.csv --name shop --type action --feature quantity --destination-nodes \
                      examples/shop-items.csv --node-text title --node-feature category --node-feature price";

fn read(name: &str) -> String {
    fs::read_to_string(format!("{}/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn with_examples() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["examples/shop.csv", "examples/shop-items.csv", "examples/shop-new-items.csv"] {
        sandbox.write(name, read(name));
    }
    sandbox
}

/// The shop with a run named `run`, and that run's results.
fn with_run() -> (Sandbox, Value) {
    let sandbox = with_examples();
    sandbox.ok(IMPORT);
    let results = sandbox.json("train --dataset shop --config quick --out run");
    (sandbox, results)
}

fn column<'a>(rows: &'a Value, name: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[name].as_str().unwrap()).collect()
}

fn numbers(rows: &Value, name: &str) -> Vec<f64> {
    rows.as_array().unwrap().iter().map(|row| row[name].as_f64().unwrap()).collect()
}

/// The generator numbers the items by category, 15 of each: 1 is tea, and 7 is clothing.
fn category(item: &str) -> usize {
    item[1..].parse::<usize>().unwrap() / 15
}

/// What the commands of a page print.
fn follow(page: &str) -> String {
    let (sandbox, guide) = (with_examples(), read(page).replace("\\\n", ""));
    let run = |line: &str| expect(0, sandbox.command("").args(shlex::split(line).unwrap())).stdout;
    guide.lines().filter_map(|line| line.strip_prefix("cross ")).map(run).collect()
}

#[test]
fn every_command_of_the_guide_works() {
    let printed = follow("docs/shop.md");
    let phrases =
        ["of the type purchase", "an unknown source guest", "To n1 red enamel teapot", "columns    passed", "words  "];
    phrases.into_iter().chain(["Expected sum", "what it was worth"]).for_each(|phrase| assert_says(&printed, phrase));
}

#[test]
fn a_type_changes_the_odds_by_bayes_rule() {
    let (sandbox, results) = with_run();
    let [own, counted] = ["log_loss", "pair_counts_log_loss"].map(|key| results["types"][key].as_f64().unwrap());
    assert!(own < 0.8 * counted, "{own} against {counted}");
    assert_eq!(category(column(&sandbox.json("predict run --source c7 --type RETURN"), "destination")[0]), 7);

    let odds = |more: &str| {
        let rows = sandbox.json(&format!("predict run --source c7 --top 200 {more}"));
        let odds = numbers(&rows, "probability").into_iter().map(|chance| chance / (1.0 - chance));
        HashMap::<String, f64>::from_iter(column(&rows, "destination").into_iter().map(str::to_owned).zip(odds))
    };
    let (plain, typed) = (odds(""), odds("--type return"));
    let [first, second] = ["i115", "i15"].map(|item| {
        let types = sandbox.json(&format!("predict run --source c7 --destination {item}"));
        let chances = numbers(&types, "probability");
        assert!((chances.iter().sum::<f64>() - 1.0).abs() < 1e-5 && chances.is_sorted_by(|a, b| a >= b));
        typed[item] / plain[item] / chances[column(&types, "type").iter().position(|&own| own == "return").unwrap()]
    });
    assert!((first / second - 1.0).abs() < 1e-3, "{first} and {second}");
}

#[test]
fn a_type_is_unknown_until_its_first_event() {
    let sandbox = Sandbox::new();
    let row =
        |step: usize| format!("u{},i{},{step},{}\n", step % 7, step % 5, ["a", "b", "late"][step % 2 + step / 290]);
    let table = |end| format!("user,item,time,kind\n{}", String::from_iter((0..end).map(row)));
    let [whole, early] = [("whole", 300), ("early", 280)].map(|(name, end)| {
        sandbox.write("events.csv", table(end));
        sandbox.ok(&format!("data import events.csv --name {name} --type kind"));
        sandbox.json(&format!("predict {name} --source u1 --destination i1 --at 280"))
    });
    assert_eq!((&whole, whole.as_array().unwrap().len()), (&early, 2));
    assert_says(&sandbox.fails(2, "predict whole --source u1 --type late --at 280"), "no event of that type");
}

#[test]
fn as_many_sources_come_as_their_probabilities_say() {
    let (sandbox, _) = with_run();
    let asked = String::from_iter((0..120).map(|item| format!(" --destination i{item}")));
    let rows = sandbox.json(&format!("predict run --top 200 --at 2024-06-01{asked}"));
    let (events, until) = (read("examples/shop.csv"), &rows[0]["until"].as_str().unwrap()[..10]);
    let later = events.lines().filter(|line| ("2024-06-01"..until).contains(&&line[..10]));
    let came = Vec::from_iter(later.map(|line| Vec::from_iter(line.split(',').skip(1).take(2))));
    let pairs =
        column(&rows, "source").into_iter().zip(column(&rows, "destination")).zip(numbers(&rows, "probability"));
    // The expected and the true number of pairs, among the unlikely and the likely ones.
    let mut sums = [[0.0; 2]; 2];
    for ((source, destination), chance) in pairs {
        let [expected, found] = &mut sums[usize::from(chance > 0.05)];
        (*expected, *found) = (*expected + chance, *found + f64::from(came.contains(&vec![source, destination])));
    }
    assert!(sums.iter().all(|[expected, found]| (0.5..2.0).contains(&(found / expected))), "{sums:?}");
}

#[test]
fn a_basket_and_a_new_item_are_placed_by_what_they_are() {
    let (sandbox, _) = with_run();
    for source in ["", "--source c56"] {
        let next = sandbox.json(&format!("predict run --with i15 --with i20 --top 5 {source}"));
        let next = column(&next, "destination");
        assert!(next[0] == "i25" && next.iter().filter(|&&item| category(item) == 1).count() >= 3, "{next:?}");
        assert!(!next.contains(&"i15") && !next.contains(&"i20"));
    }
    assert_eq!(sandbox.json("predict run --with i15 --with i20"), sandbox.json("predict run --with i20 --with i15"));

    sandbox.ok("data append shop --destination-nodes examples/shop-new-items.csv");
    let events = read("examples/shop.csv");
    let likes_tea = |customer: &str| {
        let own = events.lines().map(|line| Vec::from_iter(line.split(','))).filter(|cells| cells[1] == customer);
        own.filter(|cells| category(cells[2]) == 1).count() > 5
    };
    assert!(column(&sandbox.json("predict run --destination n1 --top 5"), "source").into_iter().all(likes_tea));
    sandbox.ok("train --dataset shop --out default");
    let lists = sandbox.json("predict default --all --new-only");
    let holders = |item| {
        let rows = column(&lists, "source").into_iter().zip(column(&lists, "destination"));
        Vec::from_iter(rows.filter(|&(_, listed)| listed == item).map(|(customer, _)| customer))
    };
    assert!(holders("n1").len() >= 4 && holders("n2").len() <= 2, "{:?} and {:?}", holders("n1"), holders("n2"));
}

#[test]
fn an_explanation_adds_up_to_the_score_of_its_list() {
    let (sandbox, _) = with_run();
    for (list, more) in [
        ("--source c7 --type purchase", "--type purchase"),
        ("--source c7 --with i20", "--with i20"),
        ("--destination i15 --type view", "--for destinations --type view"),
    ] {
        let why = sandbox.json(&format!("explain run --source c7 --destination i15 {more}"));
        let rows = sandbox.json(&format!("predict run {list} --top 200"));
        let row =
            rows.as_array().unwrap().iter().find(|row| row["source"] == "c7" && row["destination"] == "i15").unwrap();
        let [score, typical] = ["score", "typical_score"].map(|key| why[key].as_f64().unwrap());
        assert!((row["score"].as_f64().unwrap() - score).abs() < 1e-4, "{more}");
        assert!((numbers(&why["reasons"], "effect").iter().sum::<f64>() - (score - typical)).abs() < 0.02, "{more}");
    }
}

#[test]
fn a_newcomers_list_is_explained_too() {
    let (sandbox, _) = with_run();
    for (list, link, listed) in [
        ("--with i20", "--source guest --with i20", "destination"),
        ("--source guest", "--source guest", "destination"),
        ("--destination novel", "--destination novel --for destinations", "source"),
    ] {
        let rows = sandbox.json(&format!("predict run {list} --allow-unknown --top 100"));
        let link = &format!("{link} --{listed} {} ", rows[6][listed].as_str().unwrap());
        let why = sandbox.json(&format!("explain run {link}--allow-unknown"));
        assert_eq!(rows[why["rank"].as_u64().unwrap() as usize - 1]["score"], why["score"], "{link}");
        assert_says(link, &format!("--source {} ", why["source"]["id"].as_str().unwrap()));
    }
}

#[test]
fn a_server_that_has_observed_answers_as_a_fresh_command_does() {
    let (sandbox, _) = with_run();
    let served = Served::start(&sandbox, "run");
    sandbox.write("gone.txt", "i35\nnothing\n");
    let questions = [
        (
            json!({"source": "c7", "type": "purchase", "exclude": ["i35", "nothing"]}),
            "--source c7 --type purchase --exclude gone.txt",
        ),
        (json!({"destination": "i15", "type": "view"}), "--destination i15 --type view"),
        (json!({"source": "c7", "destination": "i15"}), "--source c7 --destination i15"),
        (json!({"with": ["i15"], "where": "price<6"}), "--with i15 --where price<6"),
        (json!({"source": ["guest", "c7"], "allow_unknown": true}), "--source guest --source c7 --allow-unknown"),
    ];
    for (day, kind) in [(1, "purchase"), (2, "gift")] {
        for (body, line) in &questions {
            assert_eq!(served.ask("predict", body.clone()), sandbox.json(&format!("predict run {line}")), "{line}");
        }
        let time = format!("2024-07-0{day}");
        served.ask("events", json!([{"source": "c7", "destination": "i15", "time": time, "type": kind}]));
    }
    assert!(column(&served.ask("predict", questions[2].0.clone()), "type").contains(&"gift"));
    served.refuses(404, "predict", json!({"source": "guest"}), "no node");
}

#[test]
fn what_cannot_apply_is_refused() {
    let (sandbox, _) = with_run();
    sandbox.ok("data import examples/shop.csv --name plain");
    for (line, phrase) in [
        ("run --source c7 --type buy", "\"purchase\""),
        ("run --source c7 --where colour=red", "\"category\", \"price\""),
        ("run --source c7 --where category<bags", "only = and !="),
        ("run --source c7 --where price=low", "holds numbers"),
        ("run --source c7 --destination i15 --new-only", "do not apply"),
        ("run --destination i15 --with i20", "not sources"),
        ("plain --source c7 --type view", "--type"),
        ("plain --source c7 --destination i15", "cross explain"),
        ("plain --source c7 --where price<5", "--node-feature"),
    ] {
        assert_says(&sandbox.fails(2, &format!("predict {line}")), phrase);
    }
}

#[test]
fn a_backtest_for_destinations_counts_what_predict_gives() {
    let (sandbox, _) = with_run();
    let results = sandbox.json("backtest run --every 100d --for destinations --type purchase --top 5 --out lists.json");
    let lists: Value = serde_json::from_slice(&fs::read(sandbox.path("lists.json")).unwrap()).unwrap();
    let (start, item) = (lists[0]["time"].as_str().unwrap(), lists[0]["destination"].as_str().unwrap());
    let asked = sandbox.json(&format!("predict run --destination {item} --type purchase --top 5 --at {start}"));
    assert_eq!(column(&asked, "source"), column(&lists, "source")[..5]);

    let (events, start) = (read("examples/shop.csv"), start[..16].replace('T', " "));
    let mut buyers = HashMap::<&str, Vec<&str>>::new();
    for cells in events.lines().skip(1).map(|line| Vec::from_iter(line.split(','))) {
        if cells[0] >= &*start && cells[3] == "purchase" && !buyers.entry(cells[2]).or_default().contains(&cells[1]) {
            buyers.entry(cells[2]).or_default().push(cells[1]);
        }
    }
    let hits = column(&lists, "source").into_iter().zip(column(&lists, "destination"));
    let total: f64 =
        hits.map(|(source, item)| f64::from(buyers[item].contains(&source)) / buyers[item].len() as f64).sum();
    let recall = |method: &str| results["methods"][method]["recall"].as_f64().unwrap();
    assert!((recall("model") - total / buyers.len() as f64).abs() < 1e-9);
    assert!(recall("decayed").min(recall("words")) > 2.0 * recall("popularity"), "{results}");
}

/// Both ends are too many to rank whole, and most items are unpopular.
#[test]
fn a_filtered_list_is_full_and_all_of_it_passes() -> Result<()> {
    let (sandbox, mut random) = (Sandbox::new(), Random::new(0));
    let event = |step: usize| {
        let bound = if step.is_multiple_of(2) { 5000 } else { 50 };
        format!("u{},i{},{step}\n", random.below(3000), random.below(bound))
    };
    sandbox.write("sales.csv", format!("user,item,time\n{}", String::from_iter((0..12_000).map(event))));
    for (kind, count) in [("u", 3000), ("i", 5000)] {
        let rows = String::from_iter((0..count).map(|number| format!("{kind}{number},thing,{number}\n")));
        sandbox.write(&format!("{kind}.csv"), format!("id,text,size\n{rows}"));
    }
    sandbox.ok("data import sales.csv --name shop --source-nodes u.csv --destination-nodes i.csv --node-feature size");
    sandbox.ok("train --dataset shop --config quick --set protocol.test_queries=5 --out run");
    let engine = Engine::open(&cross::workspace(sandbox.path(".cross")), &sandbox.path("run"), None, &Silent)?;
    let size = |node: NodeId| engine.dataset().id(node)[1..].parse::<usize>().unwrap();
    for (given, id, count) in [(End::Source, "u1", 5000), (End::Destination, "i1", 3000)] {
        let (owner, eligible) = (engine.node(id, given)?, engine.eligible(given.other(), None)?);
        for passing in [0, 3, 12, 40, 900, 2500] {
            let excluded = Vec::from_iter(random.some(&eligible, count / 2).copied());
            let is_wanted = |node: NodeId| size(node) >= count - passing && !excluded.contains(&node);
            let conditions = vec![Condition::parse(&format!("size >= {}", count - passing), &engine.dataset().graph)?];
            let options = RankOptions { conditions, excluded: excluded.clone(), ..RankOptions::top(10) };
            let ranking = engine.rank_for(given, &[owner], &options)?;
            let listed =
                ranking.predictions.iter().map(|found| [found.destination, found.source.unwrap()][given as usize]);
            assert!(ranking.shortlisted && listed.clone().all(is_wanted));
            assert_eq!(
                listed.count(),
                eligible.iter().filter(|&&node| is_wanted(node)).take(10).count(),
                "{id}, {passing}"
            );
        }
    }
    Ok(())
}

/// Every item has the same title and one event, so nothing but a leak could tell which is next.
#[test]
fn ties_among_new_nodes_do_not_follow_their_first_events() {
    let sandbox = Sandbox::new();
    let mut items = Vec::from_iter(0..1500);
    sandbox.write(
        "items.csv",
        format!("id,title\n{}", String::from_iter(items.iter().map(|item| format!("i{item},ticket\n")))),
    );
    Random::new(0).shuffle(&mut items[..]);
    let [first, second] = [0, 50].map(|shift| {
        let mut items = items[..900].to_vec();
        items[800..].rotate_left(shift);
        let rows = items.iter().enumerate().map(|(step, item)| format!("u{},i{item},{step}\n", step % 9));
        sandbox.write("tickets.csv", format!("user,item,time\n{}", String::from_iter(rows)));
        sandbox.ok("data import tickets.csv --name tickets --replace --destination-nodes items.csv");
        sandbox.json("predict tickets --source u1 --at 800")
    });
    assert_eq!(column(&first, "destination"), column(&second, "destination"));
}

#[test]
fn loops_and_untyped_events_do_not_inflate_a_sources_probability() {
    let (sandbox, mut random) = (Sandbox::new(), Random::new(0));
    let row =
        |step| format!("n{},n{},{step},{}\n", random.below(20), random.below(20), ["k", ""][random.below(10).min(1)]);
    sandbox.write("even.csv", format!("source,destination,time,kind\n{}", String::from_iter((0..1500).map(row))));
    sandbox.ok("data import even.csv --name even --type kind");
    // Each of the 400 pairs has 150 chances within the horizon, and a tenth of those for the type.
    for (more, chances) in [("", 150), ("--type k", 15)] {
        let expected = 1.0 - (1.0 - 1.0 / 400f64).powi(chances);
        let found = numbers(&sandbox.json(&format!("predict even --destination n7 --top 20 {more}")), "probability");
        assert!(found.iter().all(|chance| (0.5..1.6).contains(&(chance / expected))), "{found:?} for {expected}");
    }
}

#[test]
fn a_type_narrows_what_counts_as_new_and_a_value_makes_a_node_eligible() {
    let sandbox = with_examples();
    sandbox.write("examples/shop-items.csv", read("examples/shop-items.csv") + "n1,,tea,99\n");
    sandbox.write("examples/shop.csv", read("examples/shop.csv") + "2024-06-28 07:00,c7,i0,view,\n");
    sandbox.ok(IMPORT);
    let lists_it = |more| {
        column(&sandbox.json(&format!("predict shop --source c7 --new-only --top 200 {more}")), "destination")
            .contains(&"i0")
    };
    assert_eq!(["", "--type view", "--type purchase"].map(lists_it), [false, false, true]);
    assert_eq!(
        column(&sandbox.json("predict shop --source c7 --where price>50 --where Category=TEA"), "destination"),
        ["n1"]
    );
}

#[test]
fn a_served_quick_fit_is_made_again_once_the_data_has_grown() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "early.csv",
        format!(
            "user,item,time\n{}",
            String::from_iter((0..50).map(|step| format!("u{},i{},{step}\n", step % 7, step % 5)))
        ),
    );
    sandbox.ok("data import early.csv --name early");
    let served = Served::start(&sandbox, "early");
    let event = |step: usize| json!({"source": format!("u{}", step % 7), "destination": format!("i{}", step % 5), "time": step});
    served.ask("events", (50..400).map(event).collect());
    let live = served.ask("predict", json!({"source": "u1"}));
    assert!(live[0]["probability"].is_number() && live == sandbox.json("predict early --source u1"), "{live}");
}
