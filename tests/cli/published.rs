//! The protocols of published tables, and the grid that sets our figures beside theirs.

use std::fs;

use cross::{
    engine::Choice,
    graph::{NodeId, Random},
};

use crate::sandbox::{Sandbox, assert_says};

const FACTS: &str = "source,destination,time,type,period
a,b,0,likes,train
a,d,0,hates,train
a,b,1,likes,train
a,c,1,likes,train
a,d,1,hates,train
a,b,2,likes,valid
a,b,3,likes,test
a,c,3,likes,test
d,c,3,likes,test
";

/// Of the six questions, `(d, likes, ?)` has the often liked `b` above its answer, and `(?, likes, c)` has its answer
/// `d` tied with `b` and `c`. In the other four, the filter leaves the answer first.
#[test]
fn tkg_ranks_both_ends_against_all_but_the_other_true_answers() {
    let sandbox = Sandbox::new();
    sandbox.write("facts.csv", FACTS);
    sandbox.ok("data import facts.csv --name facts --type type --period period");
    let test = &sandbox.json("train --dataset facts --model recurrency --protocol tkg")["test"];
    assert_eq!(test["queries"], 6);
    assert!((test["mrr"].as_f64().unwrap() - 5.0 / 6.0).abs() < 1e-9, "{test}");
    assert!((test["ndcg_at_10"].as_f64().unwrap() - (4.0 + 2.0 / 3f64.log2()) / 6.0).abs() < 1e-9, "{test}");

    sandbox.ok("data import facts.csv --name untyped");
    assert_says(&sandbox.fails(2, "train --dataset untyped --protocol tkg"), "--type");
}

#[test]
fn periods_that_overlap_or_are_misspelled_are_refused_with_their_row() {
    let sandbox = Sandbox::new();
    for (from, to, complaint) in [("2,likes,valid", "1,likes,valid", "line 7"), ("valid", "dev", "write train, valid")]
    {
        sandbox.write("facts.csv", FACTS.replace(from, to));
        assert_says(&sandbox.fails(1, "data import facts.csv --name facts --period period"), complaint);
    }
}

/// Generated states. One that is invited pays its host a visit two steps later, and one that is accused does not.
#[test]
fn the_default_learns_what_one_type_means_for_another() {
    let (sandbox, mut random, mut rows) = (Sandbox::new(), Random::new(0), String::new());
    for time in 0..1500 {
        let guest = random.below(60);
        let [host, accuser] = [1 + random.below(29), 30 + random.below(30)].map(|step| (guest + step) % 60);
        rows += &format!("{host},{guest},{time},invite\n{accuser},{guest},{time},accuse\n");
        rows += &format!("{guest},{host},{},visit\n", time + 2);
    }
    sandbox.write("news.csv", format!("source,destination,time,type\n{rows}"));
    sandbox.ok("data import news.csv --name news --type type");
    let results = sandbox.json("train --dataset news --protocol tkg --set train.epochs=3 --out run");
    // A third of the events can be known, and the others have an MRR of 0.08. Not knowing the host from the accuser
    // would give 0.30 in all.
    let [ours, rule] = [&results["test"], &results["baselines"]["recurrency"]].map(|own| own["mrr"].as_f64().unwrap());
    assert!(ours > 0.34 && rule < 0.15, "{ours} and {rule}");
    sandbox.ok("audit run --times 2");
}

/// Generated reviews: 40 users, each with 5 to 9 distinct items.
fn reviews() -> Sandbox {
    let (sandbox, mut random, mut rows) = (Sandbox::new(), Random::new(1), String::new());
    for user in 0..40 {
        let (first, start) = (random.below(30), random.below(600));
        for place in 0..5 + random.below(5) {
            rows += &format!("u{user},i{},{}\n", (first + place) % 30, 40 * (start + 50 * place) + user);
        }
    }
    sandbox.write("reviews.csv", format!("user,item,time\n{rows}"));
    sandbox
}

#[test]
fn a_tested_user_sees_all_its_own_earlier_events_and_none_that_are_held_out_from_others() {
    let sandbox = reviews();
    let workspace = cross::workspace(sandbox.path(".cross"));
    let dataset = workspace.dataset(sandbox.path("reviews.csv").to_str()).unwrap();
    for name in ["leave-one-out", "time-to-split"] {
        let protocol = workspace.choose(&Choice { protocol: Some(name.into()), ..Choice::default() }).unwrap().protocol;
        let dataset = protocol.restated(&dataset);
        let (graph, split) = (&dataset.graph, protocol.split(&dataset).unwrap());
        let (asking, tested) = (protocol.asking(&dataset, split), split.test(graph));
        let own = |user: NodeId| graph.events().iter().filter(move |event| event.source == user);
        assert!(tested.len() > 20);
        for index in tested {
            let (event, request) = (graph.events()[index], asking.target(graph, index, false).request(graph, vec![]));
            let past = asking.cutoff.past(graph, event.source, request.time);
            for user in graph.events().iter().map(|other| other.source) {
                let expected = match name {
                    _ if user == event.source => own(user).filter(|other| other.time < event.time).count(),
                    "leave-one-out" => own(user).count() - 2,
                    _ => own(user).filter(|other| other.time <= split.validation_end).count(),
                };
                assert_eq!(past.history(user).len(), expected, "{name}");
            }
        }
    }
}

#[test]
fn a_table_stands_beside_published_figures_and_says_when_it_reads_the_future() {
    let sandbox = reviews();
    let table = |name: &str, dataset: &str, protocol: &str| {
        format!(
            "[[tables]]\nname = '{name}'\ndatasets = ['{dataset}']\nprotocol = '{protocol}'\nmodels = ['counts']\n\
             metrics = ['ndcg_at_10']\npublished = [{{ model = 'Theirs', figure = 12.5, source = 'Table 2' }}]\n"
        )
    };
    sandbox.ok("data import reviews.csv --name reviews");
    let tables = [["A", "reviews", "leave-one-out"], ["B", "reviews", "time-to-split"], ["C", "Sports", "tkg"]];
    sandbox.write("grid.toml", tables.map(|[name, dataset, protocol]| table(name, dataset, protocol)).concat());
    assert_says(&sandbox.ok("bench grid.toml --out g").stderr, "not installed (see `cross data list`): C");

    let alone = sandbox.json("train --dataset reviews --model counts --protocol leave-one-out");
    assert_eq!((&alone["reads_future"], &alone["test"]["queries"]), (&true.into(), &40.into()));
    let written = fs::read_to_string(sandbox.path("g/table.md")).unwrap().replace('\\', "");
    let ours = 100.0 * alone["test"]["ndcg_at_10"].as_f64().unwrap();
    assert_says(&written, &format!("| A (reads the future) | ndcg_at_10 | counts | {ours:.2}"));
    assert_says(&written, "| B | ndcg_at_10 | Theirs | 12.5 | Table 2 |");
}
