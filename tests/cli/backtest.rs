use std::{collections::BTreeSet, fs};

use serde_json::Value;

use crate::{
    sandbox::{Sandbox, assert_says},
    small,
};

/// The small graph's test period starts here.
const FIRST: usize = 51;

fn trained(model: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    small::write_plain(&sandbox, "small");
    sandbox.ok(&format!("train --dataset small --out run --model {model}"));
    sandbox
}

/// The mean recall of the lists that `list` makes of a source and the earlier (source, destination)s.
fn recall_of(every: usize, new_only: bool, list: impl Fn(usize, usize, &[(usize, usize)]) -> Vec<usize>) -> f64 {
    let during = |times: std::ops::Range<usize>| -> Vec<_> {
        small::events().iter().filter(|event| times.contains(&event[3])).map(|event| (event[0], event[2])).collect()
    };
    let mut recalls = Vec::new();
    for start in (FIRST..60).step_by(every) {
        let past = during(0..start);
        let wanted = BTreeSet::from_iter(
            during(start..start + every).into_iter().filter(|pair| !new_only || !past.contains(pair)),
        );
        for source in BTreeSet::from_iter(wanted.iter().map(|pair| pair.0)) {
            if past.iter().any(|pair| pair.0 == source || pair.1 == source) {
                let hits =
                    list(start, source, &past).into_iter().filter(|&node| wanted.contains(&(source, node))).count();
                recalls.push(hits as f64 / wanted.iter().filter(|pair| pair.0 == source).count() as f64);
            }
        }
    }
    recalls.iter().sum::<f64>() / recalls.len() as f64
}

#[track_caller]
fn assert_recall(results: &Value, method: &str, expected: f64) {
    let found = results["methods"][method]["recall"].as_f64().unwrap();
    assert!((found - expected).abs() < 1e-9, "{method}: {found} is not {expected}");
}

#[test]
fn the_models_lists_are_those_of_predict_on_the_data_of_the_time() {
    for model in ["counts", "tgn --set train.epochs=1"] {
        let sandbox = trained(model);
        let lists = [51, 55, 59].map(|start| {
            let earlier: Vec<_> = small::events().into_iter().filter(|event| event[3] < start).collect();
            let rows =
                earlier.iter().map(|[source, _, destination, time]| format!("{source},0,{destination},{time},0\n"));
            sandbox.write("then/edge_list.csv", format!("u,r,i,ts,label\n{}", String::from_iter(rows)));
            sandbox.json(&format!("predict run --dataset then --all --top 3 --at {start}"))
        });
        let listed = |start: usize, source: usize, _: &[_]| {
            let id = source.to_string();
            let own = lists[(start - FIRST) / 4].as_array().unwrap().iter().filter(|row| row["source"] == id);
            own.map(|row| row["destination"].as_str().unwrap().parse().unwrap()).collect()
        };
        let results = sandbox.json("backtest run --every 4 --top 3");
        assert_eq!(results["periods"], 3);
        assert_recall(&results, "model", recall_of(4, false, listed));
    }
}

#[test]
fn the_baselines_match_a_plain_count() {
    let sandbox = trained("edgebank");
    for (new_only, flag) in [(false, ""), (true, "--new-only")] {
        let popular = |source: usize, past: &[(usize, usize)]| {
            let count = |node, events: &[(usize, usize)]| -(events.iter().filter(|pair| pair.1 == node).count() as i32);
            let mut nodes = Vec::from_iter(BTreeSet::from_iter(past.iter().flat_map(|pair| [pair.0, pair.1])));
            nodes.retain(|&node| node != source && !(new_only && past.contains(&(source, node))));
            let latest = &past[past.len() - past.len().div_ceil(10)..];
            nodes.sort_by_key(|&node| (count(node, latest), count(node, past), node.to_string()));
            nodes
        };
        let recent = |_, source: usize, past: &[(usize, usize)]| {
            let own = past.iter().rev().filter(|pair| pair.0 == source && !new_only).map(|pair| pair.1);
            let mut seen = BTreeSet::new();
            own.chain(popular(source, past)).filter(|&node| seen.insert(node)).take(2).collect()
        };
        let results = sandbox.json(&format!("backtest run --every 2 --top 2 {flag}"));
        assert_recall(
            &results,
            "popularity",
            recall_of(2, new_only, |_, source, past| popular(source, past)[..2].to_vec()),
        );
        assert_recall(&results, "recent", recall_of(2, new_only, recent));
    }
}

#[test]
fn written_lists_score_the_same_when_compared_and_the_report_plots_them() {
    let sandbox = trained("counts");
    sandbox.ok("backtest run --every 3 --top 2 --out again.csv");
    let results = sandbox.json("backtest run --every 3 --top 2 --compare again.csv");
    assert_eq!(results["methods"]["again"], results["methods"]["model"]);
    assert_says(&results["notes"].to_string(), "not clearly above that of: again");
    assert_says(&sandbox.fails(2, "backtest run --every 2 --compare again.csv"), "is for 54, when no period");

    sandbox.ok("report run");
    let page = fs::read_to_string(sandbox.path("report.html")).unwrap();
    assert_says(&page, "Recall by period");
    sandbox.ok("train --dataset small --out run --model edgebank --overwrite");
    assert!(!sandbox.path("run/backtest.json").exists());
}

#[test]
fn lists_that_all_start_alike_are_called_hardly_personal() {
    let is_impersonal = |model| trained(model).ok("backtest run --every 9").stdout.contains("hardly personal");
    assert_eq!(["poptrack", "counts"].map(is_impersonal), [true, false]);
}

#[test]
fn a_period_must_suit_the_clock() {
    let sandbox = trained("edgebank");
    assert_says(&sandbox.fails(2, "backtest run --every 7d"), "write a number of steps");
    sandbox.fails(2, "backtest run --every 0");
    assert_eq!(sandbox.json("backtest run --every 1e15 --max-sources 4")["lists"], 4);
}

#[test]
fn the_period_that_training_suggests_suits_the_length_of_a_step() {
    // The test period is the last 15 of 100 events, so it spans 14 gaps.
    for (gap, every) in [(0.01, "0.01"), (1.0, "1"), (3000.0, "1000")] {
        let sandbox = Sandbox::new();
        let row = |event: u32| format!("{},0,{},{:.2},0\n", 1 + event % 3, 4 + event % 5, f64::from(event) * gap);
        sandbox.write("steps/edge_list.csv", format!("u,r,i,ts,label\n{}", String::from_iter((0..100).map(row))));
        let trained = sandbox.ok("train --dataset steps --model edgebank --out run");
        let command = format!("backtest run --every {every}");
        assert_says(&trained.stderr, &format!("`cross {command}`"));
        assert!((5..=50).contains(&sandbox.json(&command)["periods"].as_u64().unwrap()));
    }
}
