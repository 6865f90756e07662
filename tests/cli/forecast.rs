//! Forecasts for nodes: their labels, their figures, what they read, and what else works with such a run.

use std::{collections::BTreeSet, fs};

use cross::graph::Random;
use serde_json::{Value, json};

use crate::{
    sandbox::{Sandbox, assert_says},
    served::Served,
};

const IMPORT: &str = "data import sales.csv --name shop --type action --feature amount --feature channel --kinds two";
const TRAIN: &str = "train --dataset shop --task forecast --horizon 10";

struct Sale {
    customer: String,
    item: String,
    time: usize,
    is_return: bool,
    amount: f64,
}

/// Generated customers, each of which buys at a rate of its own from when it comes until it leaves.
fn sales() -> Vec<Sale> {
    let (mut random, mut sales) = (Random::new(7), Vec::new());
    for customer in 0..600 {
        let (rate, size, start) = (0.02 + 0.3 * random.unit().powi(2), 5.0 + 50.0 * random.unit(), random.below(160));
        for time in start..(start + 10 + random.below(200)).min(200) {
            if random.unit() < rate {
                let (is_return, amount) = (random.unit() < 0.1, (size * (0.5 + random.unit())).round());
                let (customer, item) = (format!("c{customer}"), format!("i{}", random.below(30)));
                sales.push(Sale { customer, item, time, is_return, amount: if is_return { -amount } else { amount } });
            }
        }
    }
    sales
}

fn table<'a>(sales: impl IntoIterator<Item = &'a Sale>) -> String {
    let row = |Sale { customer, item, time, is_return, amount }: &Sale| {
        let (action, channel) = (if *is_return { "return" } else { "purchase" }, ["web", "till"][time % 2]);
        format!("{customer},{item},{time},{action},{amount},{channel}\n")
    };
    format!("customer,item,time,action,amount,channel\n{}", String::from_iter(sales.into_iter().map(row)))
}

fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("sales.csv", table(&sales()));
    sandbox.ok(IMPORT);
    sandbox
}

fn number(row: &Value, key: &str) -> f64 {
    row[key].as_f64().unwrap_or_else(|| panic!("no {key} in {row}"))
}

fn rows(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// A backtest's forecasts at the cuts of the test.
fn backtested(sandbox: &Sandbox) -> Value {
    sandbox.ok("backtest run --every 10 --out forecasts.json --overwrite");
    serde_json::from_str(&fs::read_to_string(sandbox.path("forecasts.json")).unwrap()).unwrap()
}

#[test]
fn labels_and_figures_are_those_of_a_plain_count() {
    let (sandbox, sales) = (shop(), sales());
    for (options, of_items, purchases_only) in [("--type PURCHASE", false, true), ("--among destinations", true, false)]
    {
        let test = &sandbox.json(&format!("{TRAIN} --sum amount {options} --out run --overwrite"))["test"];
        let node = |sale: &Sale| if of_items { sale.item.clone() } else { sale.customer.clone() };
        let (found, mut aucs) = (backtested(&sandbox), Vec::new());
        for cut in [170, 180, 190] {
            let found = Vec::from_iter(rows(&found).iter().filter(|row| row["time"] == json!(cut.to_string())));
            let known = BTreeSet::from_iter(sales.iter().filter(|sale| sale.time < cut).map(node));
            assert_eq!(BTreeSet::from_iter(found.iter().map(|row| row["id"].as_str().unwrap().to_owned())), known);
            for row in &found {
                let counts = |sale: &&Sale| (cut..cut + 10).contains(&sale.time) && !(purchases_only && sale.is_return);
                let own = sales.iter().filter(counts).filter(|sale| row["id"] == node(sale)).map(|sale| sale.amount);
                assert_eq!(
                    [number(row, "true_count"), number(row, "true_sum")],
                    [own.clone().count() as f64, own.sum()]
                );
            }
            let (active, quiet): (Vec<&Value>, Vec<_>) = found.iter().partition(|row| row["true_count"] != 0);
            let pairs =
                active.iter().flat_map(|a| quiet.iter().map(|b| number(a, "probability") - number(b, "probability")));
            let wins = pairs.map(|gap| if gap == 0.0 { 0.5 } else { f64::from(gap > 0.0) }).sum::<f64>();
            aucs.push((wins / (active.len() * quiet.len()) as f64, found.len() as f64));
        }
        if of_items {
            assert!(test["auc"].is_null(), "every item sells in every period");
        } else {
            let auc = aucs.iter().map(|(auc, size)| auc * size).sum::<f64>() / rows(&found).len() as f64;
            assert!((auc - number(test, "auc")).abs() < 1e-6, "{auc} against {test}");
        }
        let squares = rows(&found).iter().map(|row| (number(row, "sum") - number(row, "true_sum")).powi(2));
        let rmse = (squares.sum::<f64>() / rows(&found).len() as f64).sqrt();
        assert!((rmse / number(&test["sum"], "rmse") - 1.0).abs() < 1e-4);
    }
}

#[test]
fn forecasts_are_calibrated_and_beat_the_rules() {
    let sandbox = shop();
    let test = &sandbox.json(&format!("{TRAIN} --type purchase --sum amount --out run"))["test"];
    assert!(number(test, "ece") < 0.05, "{test}");
    for rule in ["recency", "decayed_activity", "last_period"] {
        assert!(number(test, "auc") > number(&test["baselines"][rule], "auc"), "{test}");
    }
    for amount in ["count", "sum"] {
        assert!(number(&test[amount], "rmse") < number(&test["baselines"]["last_period"][amount], "rmse"));
        assert!((0.75..0.93).contains(&number(&test[amount], "coverage")), "{}", test[amount]);
    }
    assert_eq!(sandbox.json("evaluate run")["test"], *test);

    let all = sandbox.json("predict run --all");
    assert!(rows(&all).is_sorted_by(|a, b| number(a, "probability") >= number(b, "probability")));
    for row in rows(&all) {
        assert!(number(row, "count") >= number(row, "probability") && number(row, "sum_low") >= 0.0, "{row}");
        for amount in ["count", "sum"] {
            assert!(["_low", "", "_high"].map(|end| number(row, &format!("{amount}{end}"))).is_sorted(), "{row}");
        }
    }
    let quiet = rows(&all).last().unwrap();
    let id = quiet["id"].as_str().unwrap();
    assert_eq!(sandbox.json(&format!("predict run --source {id}")), json!([quiet]));
    let why = sandbox.json(&format!("explain run --source {id}"));
    let logit = |key| (number(&why, key) / (1.0 - number(&why, key))).ln();
    let effects = rows(&why["reasons"]).iter().map(|reason| number(reason, "effect")).sum::<f64>();
    assert!((logit("probability") - logit("typical_probability") - effects).abs() < 1e-2, "{why}");
    let last = sales().iter().filter(|sale| sale.customer == id && !sale.is_return).map(|sale| sale.time).max();
    assert_says(
        &sandbox.ok(&format!("explain run --source {id}")).stdout,
        &format!("silent for {}", 200 - last.unwrap()),
    );
}

/// Each person writes once, and half of them once more a horizon later. Only one thing tells which half.
#[test]
fn it_reads_what_a_table_of_recency_and_frequency_cannot_hold() {
    for (group, options, phrase) in [
        ("own-texts", "--text note", "says \"cancel\""),
        ("own-types", "--type kind", "complaint"),
        ("own-columns", "--nodes people.csv --node-feature plan", "its plan is trial"),
        ("partners", "", "has been silent"),
    ] {
        let (sandbox, mut random) = (Sandbox::new(), Random::new(3));
        let (mut events, mut people, mut latest) = (String::new(), "id,plan\n".to_owned(), [0, 0]);
        for (person, time) in (0..1200).map(|person| (person, person / 10)) {
            let stays = random.below(2);
            let told = |name: &str| if group == name { stays } else { 0 };
            let (desk, note) =
                (["closed", "open"][told("partners")], ["please cancel", "many thanks"][told("own-texts")]);
            let kind = ["complaint", "question"][told("own-types")];
            for time in [time, time + 10].into_iter().take(1 + stays).filter(|&time| time < 120) {
                events += &format!("p{person},{desk},{time},{note},{kind}\n");
            }
            people += &format!("p{person},{}\n", ["trial", "paid"][told("own-columns")]);
            latest[stays] = person;
        }
        events.extend((0..120).map(|time| format!("{},office,{time},ok,log\n", ["closed", "open"][time.min(1)])));
        sandbox.write("events.csv", format!("from,to,time,note,kind\n{events}"));
        sandbox.write("people.csv", people);
        sandbox.ok(&format!("data import events.csv --name desk --kinds one {options}"));
        let results = sandbox.json("train --dataset desk --task forecast --horizon 10 --ablate --out run");
        let worth = rows(&results["ablation"]["groups"]).iter().find(|own| own["without"] == group).unwrap();
        assert!(worth["gain_interval"][0].as_f64().unwrap() > 0.0, "{worth}");
        let [leaves, stays] = latest.map(|person| sandbox.json(&format!("explain run --source p{person}")));
        assert!(number(&leaves, "probability") < 0.25 && number(&stays, "probability") > 0.75, "{leaves}\n{stays}");
        let details = Vec::from_iter(rows(&leaves["reasons"]).iter().map(|own| own["detail"].as_str().unwrap()));
        assert_says(&details.join("\n"), phrase);
    }
}

#[test]
fn the_test_period_changes_nothing_that_is_said_about_its_start() {
    let (sandbox, sales) = (shop(), sales());
    sandbox.ok(&format!("{TRAIN} --sum amount --out run"));
    let audit = sandbox.json("audit run");
    let checks = Vec::from_iter(rows(&audit["checks"]).iter().map(|check| check["name"].as_str().unwrap()));
    assert!(audit["passed"] == true && checks.contains(&"windows") && checks.contains(&"labels"), "{audit}");

    let other = Sandbox::new();
    other.write("sales.csv", table(sales.iter().filter(|sale| sale.time < 170 || sale.amount > 40.0)));
    other.ok(IMPORT);
    other.ok(&format!("{TRAIN} --sum amount --out run"));
    assert_eq!(sandbox.json("predict run --all --at 170"), other.json("predict run --all --at 170"));
    assert_ne!(sandbox.json("predict run --all"), other.json("predict run --all"));
}

#[test]
fn a_run_is_served_appended_to_refitted_reported_and_erased() {
    let sandbox = shop();
    sandbox.ok(&format!("{TRAIN} --sum amount --out run"));
    let before = sandbox.json("predict run --all");
    let id = rows(&before).last().unwrap()["id"].as_str().unwrap();
    let served = Served::start(&sandbox, "run");
    assert_eq!(served.ask("predict", json!({"all": true})), before);
    let event = json!({"source": id, "destination": "i1", "time": 200, "type": "purchase", "features": {"amount": 9}});
    served.ask("events", json!([event]));
    let after = served.ask("explain", json!({"source": id}));
    assert!(number(&after, "probability") > 2.0 * number(rows(&before).last().unwrap(), "probability"), "{after}");
    served.refuses(422, "predict", json!({"source": id, "new_only": true}), "the run forecasts nodes");
    drop(served);
    assert_eq!(sandbox.json(&format!("explain run --source {id}")), after);

    assert_says(&sandbox.ok("backtest run --every 5").stdout, "5 cuts");
    sandbox.ok("report run --out report.html");
    let page = fs::read_to_string(sandbox.path("report.html")).unwrap();
    ["Calibration", "Gains"].into_iter().for_each(|title| assert_says(&page, title));
    sandbox.ok("refit run --out again");
    assert_eq!(rows(&sandbox.json("predict again --all")).len(), rows(&before).len());
    assert_says(&sandbox.fails(2, "backtest again --every 5"), "append later ones");

    sandbox.ok(&format!("data forget shop {id}"));
    assert!(rows(&sandbox.json("predict again --all")).iter().all(|row| row["id"] != id));
}

#[test]
fn a_question_that_cannot_be_answered_says_what_would_work() {
    let sandbox = shop();
    for (options, phrase) in [
        ("--horizon 50", "at most 49 would work"),
        ("--horizon 30d", "write a number of steps"),
        ("--horizon 0.5", "1 step or more would work"),
        ("--horizon 10 --sum channel", "their columns of numbers are \"amount\""),
        ("--horizon 10 --sum price", "their columns of numbers are \"amount\""),
        ("--horizon 10 --type refund", "return"),
        ("--horizon 10 --model tgn", "a model of its own"),
        ("--horizon 10 --set train.epochs=2", "makes no difference"),
        ("", "needs a --horizon"),
    ] {
        assert_says(&sandbox.fails(2, &format!("train --dataset shop --task forecast {options}")), phrase);
    }
    assert_says(&sandbox.fails(2, "train --dataset shop --horizon 10"), "--task forecast");
    sandbox.ok("train --dataset shop --task forecast --horizon 49 --out run");
    sandbox.write("pairs.csv", "source,destination,time\nc1,i1,200\n");
    for line in [
        "predict run --source c1 --destination i1",
        "predict run --source c1 --type return",
        "predict run --pairs pairs.csv",
        "backtest run --every 10 --top 5",
        "surprises run",
    ] {
        assert_says(&sandbox.fails(2, line), "forecast");
    }
}

/// Generated subscribers, who pay on each date from when they come until they leave, as 4% do each time.
fn subscriptions(dates: &[String]) -> String {
    let (mut random, mut rows) = (Random::new(0), "customer,item,date\n".to_owned());
    for customer in 0..500 {
        let start = random.below(2 * dates.len()).saturating_sub(dates.len());
        let paid = dates[start..].iter().take_while(|_| random.unit() > 0.04);
        rows.extend(paid.map(|date| format!("c{customer},plan,{date}\n")));
    }
    rows
}

#[test]
fn a_window_holds_whole_months_and_years() {
    let months =
        |count: usize| Vec::from_iter((0..count).map(|own| format!("{}-{:02}-01", 2021 + own / 12, 1 + own % 12)));
    let years = Vec::from_iter((2000..2020).map(|year| format!("{year}-01-01")));
    for (dates, horizon, payments) in
        [(months(25), 30, 1.0), (months(26), 30, 1.0), (months(34), 90, 3.0), (years, 365, 1.0)]
    {
        let sandbox = Sandbox::new();
        sandbox.write("paid.csv", subscriptions(&dates));
        let test =
            &sandbox.json(&format!("train --dataset paid.csv --task forecast --horizon {horizon}d --out run"))["test"];
        assert!(number(test, "ece") < 0.05 && number(test, "auc") > 0.9, "{test}");
        let first = &sandbox.json("predict run --all")[0];
        assert!(number(first, "probability") > 0.85 && number(first, "count_high") == payments, "{first}");
    }
}

#[test]
fn odd_rows_spoil_no_forecast() {
    let expected = |sales: &str, key: &str| {
        let sandbox = Sandbox::new();
        sandbox.write("sales.csv", sales);
        sandbox.ok(IMPORT);
        sandbox.ok(&format!("{TRAIN} --sum amount --out run"));
        let printed = sandbox.ok("predict run --all --json");
        (rows(&printed.json()).iter().map(|row| number(row, key)).sum::<f64>(), printed.stderr)
    };
    let (sales, clean) = (sales(), table(&sales()));
    let unfilled = |row: &str| match Vec::from_iter(row.split(','))[..] {
        [customer, item, time, action, _, channel] if time.parse().is_ok_and(|time: u32| time < 100) => {
            format!("{customer},{item},{time},{action},,{channel}\n")
        }
        _ => format!("{row}\n"),
    };
    for (odd, key, note) in [
        (format!("{clean}c1,i1,135,purchase,4006381333931,web\n"), "sum", ""),
        (format!("{clean}c1,i1,135,purchase,1e39,web\n"), "sum", ""),
        (clean.lines().map(unfilled).collect(), "sum", ""),
        (format!("{clean}c1,i1,50.01,purchase,5,web\n"), "probability", "Time: 200\n"),
        (format!("{clean}c1,i1,225,purchase,5,web\n"), "probability", "counts as ending at 200"),
    ] {
        let ((usual, _), (found, notes)) = (expected(&clean, key), expected(&odd, key));
        assert!((found / usual - 1.0).abs() < 0.15, "{found} against {usual}");
        assert_says(&notes, note);
    }

    let sandbox = shop();
    let test = &sandbox.json(&format!("{TRAIN} --out run"))["test"];
    assert_says(&sandbox.ok("predict run --all --at 230").stderr, "The data ends at 200");
    sandbox.write("more.csv", table(sales.first()).replace(&format!(",{},", sales[0].time), ",199.25,"));
    sandbox.ok("data append shop more.csv");
    assert_eq!(sandbox.json("evaluate run")["test"]["examples"], test["examples"]);
    assert_eq!(sandbox.json("audit run")["passed"], true);
}

#[test]
fn a_single_case_gives_no_interval_and_a_new_column_no_sum() {
    let sandbox = Sandbox::new();
    let rare = String::from_iter([20, 60, 100, 130, 150, 180].map(|time| format!("c1,i1,{time},claim,,web\n")));
    sandbox.write("sales.csv", table(&sales()) + "c1,i1,5,purchase,1,web\n" + &rare);
    sandbox.ok(IMPORT);
    let test = &sandbox.json(&format!("{TRAIN} --type claim"))["test"];
    assert!(test["auc"].is_number() && test["auc_interval"].is_null(), "{test}");
    assert_says(&sandbox.fails(2, &format!("{TRAIN} --type claim --sum amount")), "has no value");
}
