//! Whose summaries a chain holds, single summaries on demand, and node texts that have a time.

use serde_json::Value;

use crate::{
    remote::counts,
    sandbox::{Sandbox, assert_says},
    server::{Server, completion},
};

/// `hub` writes 300 messages, first on gas and then on tennis, and `quiet` gets one.
fn hub() -> Sandbox {
    let topic = |time| if time <= 150 { "Gas pipeline tariffs" } else { "Tennis court booking" };
    let rows = (1..=300).map(|time| format!("hub,p{},{time},{}\n", time % 30, topic(time)));
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", format!("from,to,time,text\np1,quiet,1,Lunch\n{}", String::from_iter(rows)));
    sandbox
}

fn chain(sandbox: &Sandbox, node: &str) -> Vec<Value> {
    sandbox.json(&format!("summaries show {node}"))["summaries"].as_array().unwrap().clone()
}

#[test]
fn the_model_writes_for_busy_nodes_and_marked_extracts_fill_in_the_rest() {
    let (sandbox, server) = (hub(), Server::new(|_, _| completion("Busy with mail.")));
    let report = sandbox.json(&format!("summarize --dataset mail.csv {} --budget 12", server.options()));
    assert_eq!(report["coverage"]["node_share"], 1.0);
    assert!((3..=12).contains(&server.requests().len()));
    let first = report["schedule"]["first"].as_u64().unwrap();

    let mut before = 0;
    for summary in chain(&sandbox, "hub") {
        let events = summary["events"].as_u64().unwrap();
        assert_eq!(summary["extract"], events < first);
        assert_eq!(summary["text"] == "Busy with mail.", events >= first);
        assert!(events - before <= first.max(64));
        before = events;
    }
    assert!(300 - before < first.max(64));
    assert_says(&sandbox.ok("summaries show quiet").stdout, "event 1, extract\n  Topics: \"Lunch\". Partners: p1.");
    let shown = sandbox.ok("summaries show hub").stdout;
    assert_eq!(shown.matches("topics turned").count(), 1, "{shown}");
    assert_says(&shown, "pipeline, tariffs, Gas → booking, Tennis, court");
}

#[test]
fn a_summary_on_demand_joins_no_chain() {
    let (sandbox, server) = (hub(), Server::new(|_, _| completion("Asks about lunch.")));
    sandbox.ok("summarize --dataset mail.csv --llm extractive");
    let before = sandbox.json("summaries show quiet");
    let line = format!("summarize --node quiet {} --budget 9", server.options());
    assert_eq!(sandbox.json(&format!("{line} --dry-run"))["missing"], 1);
    assert_eq!(sandbox.ok(&line).stdout, "Asks about lunch.\n");
    assert_eq!((counts(&sandbox.json(&line)), server.requests().len()), ([0, 1, 0], 1));
    assert_eq!(sandbox.json("summaries show quiet"), before);

    let early = sandbox.ok("summarize --llm extractive --node hub --at 150").stdout;
    assert!(early.contains("Gas") && !early.contains("Tennis"), "{early}");
    assert_says(&sandbox.fails(2, "summarize --llm extractive --node hub --at 0"), "no event by then");
    assert_says(&sandbox.fails(2, "summarize --at 3"), "--node");
}

#[test]
fn a_reply_that_loops_or_is_cut_off_ends_where_it_is_sound() {
    let (sandbox, server) = (hub(), Server::new(|_, _| completion("Gas tariffs, tennis, tennis, tenn")));
    let line = format!("summarize --dataset mail.csv --node hub {}", server.options());
    assert_eq!(sandbox.json(&line)["summary"], "Gas tariffs, tennis.");
    let kept = sandbox.json(&format!("{line} --set summaries.style=latest"));
    assert_eq!(kept["summary"], "Gas tariffs, tennis, tennis, tenn");
}

#[test]
fn a_node_and_its_texts_count_from_their_own_times() {
    let sandbox = hub();
    let people = (0..30).map(|node| format!("p{node},a trader,\n"));
    sandbox.write("people.csv", format!("id,name,since\nnewcomer,a tennis coach,280\n{}", String::from_iter(people)));
    sandbox.write("late.csv", "from,to,time,text\nhub,newcomer,290,Welcome\n");
    sandbox.ok("data import mail.csv late.csv --nodes people.csv --node-time since --name mail");
    sandbox.ok("train --dataset mail --out run --set train.epochs=1");
    sandbox.write("list.txt", "newcomer\np3\n");
    for options in ["", "--candidates list.txt"] {
        let offers = |time| {
            let ranked = sandbox.json(&format!("predict run --source hub --top 99 --at {time} {options}"));
            ranked.as_array().unwrap().iter().any(|row| row["destination"] == "newcomer")
        };
        assert!(!offers(270) && offers(295), "{options}");
    }

    sandbox.write("pairs.csv", "source,destination,time\nhub,p3,250\nhub,p3,300\nhub,p3,310\n");
    let before = sandbox.json("predict run --pairs pairs.csv");
    sandbox.write("renamed.csv", "id,name\np3,the tennis club\n");
    sandbox.ok("data append mail --nodes renamed.csv");
    let after = sandbox.json("predict run --pairs pairs.csv");
    assert_eq!([0, 1, 2].map(|row| after[row]["score"] == before[row]["score"]), [true, true, false]);

    let audit = sandbox.json("audit run");
    let births = audit["checks"].as_array().unwrap().iter().find(|check| check["name"] == "births").unwrap();
    assert!(audit["passed"] == true && births["compared"].as_u64() > Some(0), "{audit}");
}
