//! `cross serve`, asked over loopback.

mod read_only;

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    sandbox::{Sandbox, assert_says},
    served::{JSON, Served},
    server::{Server, echo},
};

const TRAIN: &str = "train --dataset mail --out run --set train.epochs=1";
const ANN: &str = "gas1@example.org";

fn with_mail() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", include_str!("../../examples/mail.csv"));
    sandbox.ok("data import mail.csv --name mail");
    sandbox
}

/// A run that reads no text, and so is trained at once.
fn with_counts() -> Sandbox {
    let sandbox = with_mail();
    sandbox.ok("train --dataset mail --model counts --out run");
    sandbox
}

fn event(destination: &str, minute: usize) -> Value {
    let time = format!("2025-01-01T{:02}:{:02}:00Z", minute / 60, minute % 60);
    json!({"source": ANN, "destination": destination, "time": time, "text": format!("Storage report {minute}")})
}

#[test]
fn answers_are_the_commands_and_stored_events_outlive_a_kill() {
    let sandbox = with_mail();
    sandbox.ok(TRAIN);
    let served = Served::start(&sandbox, "run");
    let predict = format!("predict run --source {ANN} --top 5");
    assert_eq!(served.ask("predict", json!({"source": ANN, "top": 5})), sandbox.json(&predict));
    let among = |candidates: &[&str]| json!({"source": ANN, "candidates": candidates});
    let stock = among(&["gas2@example.org", "unsold"]);
    assert_eq!(served.ask("predict", stock.clone()), served.ask("predict", among(&["gas2@example.org"])));
    assert_says(&served.exchange("POST /v1/predict", JSON, &stock.to_string()), "cross-unknown-candidates: 1");
    served.refuses(404, "predict", among(&["unsold"]), "none of the candidates is known");
    assert_eq!(
        served.ask("predict", json!({"source": [ANN], "top": 5, "at": "2024-02-01", "new_only": true})),
        sandbox.json(&format!("{predict} --at 2024-02-01 --new-only"))
    );
    assert_eq!(
        served.ask("explain", json!({"source": ANN, "destination": "gas2@example.org", "at": "2024-02-01"})),
        sandbox.json(&format!("explain run --source {ANN} --destination gas2@example.org --at 2024-02-01"))
    );

    let events = json!([event("new@example.org", 1), event("gas2@example.org", 2)]);
    let counts = |answer: Value| ["events_added", "events_present", "nodes_added"].map(|key| answer[key].as_u64());
    assert_eq!(counts(served.ask("events", events.clone())), [2, 0, 1].map(Some));
    assert_eq!(counts(served.ask("events", events.clone())), [0, 2, 0].map(Some));
    let headers = json!(["Cy <cy@example.org>, di@example.org", "CY@example.org"]);
    let to_and_cc = json!([{"source": "gas2@example.org", "destination": headers, "time": "2024-12-31"}]);
    assert_eq!(counts(served.ask("events", to_and_cc)), [2, 0, 2].map(Some));
    let live = served.ask("predict", json!({"source": ANN, "top": 5}));
    drop(served);
    assert_eq!(live, sandbox.json(&predict));
    let served = Served::start(&sandbox, "run");
    assert_eq!(counts(served.ask("events", events)), [0, 2, 0].map(Some));

    let whole = served.ask("node", json!({"id": ANN}));
    let periods = whole["activity"].as_array().unwrap();
    assert_eq!(Some(periods.iter().map(|period| period["events"].as_u64().unwrap()).sum()), whole["events"].as_u64());
    assert_eq!(whole["recent"][0]["text"], "Storage report 2");
    // A summary is hidden at its own time, as are that time's events.
    let chain = whole["summaries"].as_array().unwrap();
    let earlier = served.ask("node", json!({"id": ANN, "at": chain[1]["time"]}));
    assert_eq!(earlier["summaries"].as_array().unwrap().len(), 1);
    assert!(earlier["recent"][0]["time"].as_str() < chain[1]["time"].as_str());
}

#[test]
fn a_bad_request_is_refused_with_its_reason_and_stores_nothing() {
    let sandbox = with_counts();
    let served = Served::start(&sandbox, "run");
    let before = sandbox.json("data stats mail");
    served.refuses(404, "predict", json!({"source": "gas1@example.com"}), "the nearest is");
    served.refuses(422, "predict", json!({"source": ANN, "top": 1001}), "limit of one request is 1000");
    served.refuses(422, "predict", json!({"source": ANN, "top": 0}), "at least 1");
    served.refuses(422, "predict", json!({"source": ANN, "tpo": 3}), "unknown field `tpo`");
    served.refuses(422, "predict", json!({"source": ANN, "at": "soon"}), "`at`: ");
    served.refuses(422, "predict", json!({"source": vec![ANN; 101]}), "number of sources");
    served.refuses(422, "predict", json!({}), "source");
    served.refuses(422, "events", json!([{"source": "a", "destination": "b"}]), "event 1 has no time");
    let to_all = |all: Value| json!({"source": ANN, "destination": all, "time": "2025-01-01"});
    let undated = json!({"source": "a", "destination": "b", "time": "x"});
    served.refuses(422, "events", json!([to_all(json!(["a", "b", "c"])), undated]), "event 2: ");
    served.refuses(422, "events", json!([event("a", 1), event("", 2)]), "event 2: ");
    let crowd = Vec::from_iter((0..10_001).map(|number| format!("p{number}@example.org")));
    for all in [json!(crowd), json!(crowd.join(", "))] {
        served.refuses(422, "events", json!([to_all(all)]), "number of events");
    }
    served.refuses(413, "events", json!([{"text": "x".repeat(1 << 20)}]), "bytes at most");
    served.refuses(404, "nothing", json!({}), "no such route");
    assert_eq!(served.send("POST /v1/predict", JSON, "{").0, 400);
    assert_eq!(served.send("POST /v1/predict", "Content-Type: text/plain\r\n", "{}").0, 415);
    assert_eq!(served.send("GET /v1/predict", "", "").0, 405);
    assert_eq!(served.ask("events", json!([]))["events_added"], 0);
    assert_eq!(sandbox.json("data stats mail"), before);

    let (_, metrics) = served.send("GET /metrics", "", "");
    assert_says(&metrics, r#"cross_requests_total{route="/v1/predict",status="422"} 6"#);
    assert_says(&metrics, &format!("cross_events {}", before["events"]));
    assert_says(&metrics, r#"cross_requests_in_flight{kind="long predictions"} 0"#);
    assert!(!metrics.contains("nothing"));
}

#[test]
fn a_users_own_file_takes_no_events() {
    let sandbox = with_counts();
    let served = Served::start(&sandbox, "run --dataset mail.csv");
    served.refuses(409, "events", json!([event("a", 1)]), "data import");
    assert_eq!(fs::read_to_string(sandbox.path("mail.csv")).unwrap(), include_str!("../../examples/mail.csv"));
}

#[test]
fn numbers_are_ids_and_the_two_kinds_stay_apart() {
    let sandbox = Sandbox::new();
    let rows: String = (0..200).map(|step| format!("{},{},{step}\n", step % 7, step % 11)).collect();
    sandbox.write("views.csv", format!("user,item,step\n{rows}"));
    sandbox.ok("data import views.csv --name views --time step");
    sandbox.ok("train --dataset views --model counts --out run");
    let served = Served::start(&sandbox, "run");
    assert_eq!(served.ask("events", json!([{"source": 9, "destination": [3, 9, 3], "time": 200}]))["nodes_added"], 1);
    served.refuses(422, "events", json!([{"source": 1, "destination": "item:6", "time": 201}]), "write \"6\"");
    assert_eq!(served.ask("predict", json!({"source": 9})), sandbox.json("predict run --source 9"));
    assert_eq!(served.ask("node", json!({"id": 9}))["events"], 2);
    assert_eq!(served.ask("node", json!({"id": 9, "kind": "destination"}))["events"], 19);

    // User 0 acts at every seventh step up to 196. A long silence after that is one period, and squeezes no other.
    served.ask("events", json!([{"source": 9, "destination": 3, "time": 100_000}]));
    let profile = served.ask("node", json!({"id": 0}));
    let periods = profile["activity"].as_array().unwrap();
    assert_eq!(periods.iter().filter(|period| period["events"] == 1).count(), 29);
    assert_eq!(periods.last(), Some(&json!({"start": "200", "end": profile["time"], "events": 0})));
}

#[test]
fn other_sites_and_requests_without_the_token_are_refused() {
    let sandbox = with_counts();
    for options in ["--host 0.0.0.0", "--allow-host mail.example.org", "--token sesame"] {
        assert_says(&sandbox.fails(2, &format!("serve run --no-token {options} --port 0")), "--no-token");
    }

    let served = Served::start(&sandbox, "run --no-token");
    let status = |served: &Served, headers: &str| served.send("GET /v1/run", headers, "").0;
    for host in ["other.example", "localhost.other.example", "127.0.0.1.other.example", "192.0.2.1", ""] {
        assert_eq!(status(&served, &format!("Host: {host}\r\n")), 403, "{host}");
    }
    for origin in ["http://other.example", "null", "http://127.0.0.1:1"] {
        let headers = format!("{JSON}Origin: {origin}\r\n");
        assert_eq!(served.send("POST /v1/events", &headers, &json!([event("a", 1)]).to_string()).0, 403, "{origin}");
    }
    assert_eq!(status(&served, &format!("Origin: http://{}\r\n", served.address)), 200);
    assert_eq!(status(&served, "Host: localhost:9\r\n"), 200);

    let served = Served::start(&sandbox, "run --token sesame --allow-host mail.example.org");
    for request in ["GET /v1/run", "GET /metrics", "POST /v1/predict", "POST /v1/events", "POST /v1/reload"] {
        assert_eq!(served.send(request, "", "").0, 401, "{request}");
        assert_eq!(served.send(request, "Authorization: Bearer sesam\r\n", "").0, 401, "{request}");
    }
    assert_eq!(status(&served, "Authorization: Bearer sesame\r\nHost: mail.example.org\r\n"), 200);
    assert_eq!(status(&served, "Authorization: Bearer sesame\r\nHost: other.example\r\n"), 403);
    assert_eq!(served.send("GET /health", "", "").0, 200);
}

#[test]
fn a_server_makes_a_token_unless_it_is_given_one() {
    let sandbox = with_counts();
    let before = sandbox.json("data stats mail");
    let [mut served, other] = [(); 2].map(|()| Served::start(&sandbox, "run"));
    assert_eq!(served.post("predict", &json!({"source": ANN})).0, 200);
    assert!(served.token.as_ref().unwrap().len() >= 32);
    for token in [None, other.token.clone()] {
        served.token = token;
        served.refuses(401, "predict", json!({"source": ANN}), "the link that the server printed");
        served.refuses(401, "events", json!([event("a", 1)]), "Bearer");
    }
    assert_eq!(sandbox.json("data stats mail"), before);

    let mut served = Served::spawn(sandbox.command("serve run --port 0").env("CROSS_TOKEN", "sesame"));
    assert_eq!(served.post("predict", &json!({"source": ANN})).0, 401);
    served.token = Some("sesame".to_owned());
    assert_eq!(served.post("predict", &json!({"source": ANN})).0, 200);
    assert!(!served.kill().contains("sesame"));
}

#[cfg(unix)]
#[test]
fn a_signal_just_after_the_address_is_a_clean_stop() {
    let sandbox = with_counts();
    for signal in ["TERM", "INT"].repeat(4) {
        // The shell's own `kill` comes sooner than a new process could, and the second line finds the pipe closed.
        let script = format!(
            r#"{{ sh -c 'echo $$; exec "$0" serve run --port 0' "$0"; echo $? > code; }} |
               {{ read process; read address; kill -{signal} $process; }}"#
        );
        let mut shell = std::process::Command::new("sh");
        shell.current_dir(sandbox.path("")).env_remove("CROSS_HOME").args(["-c", &script, env!("CARGO_BIN_EXE_cross")]);
        crate::sandbox::expect(0, &mut shell);
        assert_eq!(fs::read_to_string(sandbox.path("code")).unwrap(), "0\n", "{signal}");
    }
}

#[test]
fn a_run_is_swapped_in_while_queries_and_events_go_on() {
    let sandbox = with_counts();
    sandbox.ok("refit run --out next");
    sandbox.ok("train --dataset mail --model edgebank --out elsewhere/run");
    sandbox.ok("train --dataset demo --model edgebank --out foreign");
    let served = Served::start(&sandbox, "run");
    served.refuses(422, "reload", json!({"run": "elsewhere/run"}), "beside the one");
    served.refuses(422, "reload", json!({"run": "foreign"}), "another dataset");
    served.refuses(422, "reload", json!({"run": "elsewhere"}), "is not a run");
    served.refuses(422, "reload", json!({"run": "../run"}), "no such run");
    sandbox.ok("train --dataset mail --model poptrack --out elsewhere/sibling");
    assert_eq!(Served::start(&sandbox, "elsewhere/run").ask("reload", json!({"run": "sibling"}))["model"], "poptrack");

    let events = sandbox.json("data stats mail")["events"].as_u64().unwrap();
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                served.ask("predict", json!({"source": ANN}));
            }
        });
        let writer = scope.spawn(|| (0..30).for_each(|at| drop(served.ask("events", json!([event("b", at)])))));
        let swaps = ["next", "run", "next"].map(|run| served.post("reload", &json!({ "run": run })).0);
        let written = writer.join();
        is_over.store(true, Ordering::Relaxed);
        assert!(written.is_ok() && swaps == [200; 3]);
    });
    assert_eq!(served.ask("reload", json!({}))["events"], events + 30);
    assert_eq!(served.ask("predict", json!({"source": ANN})), sandbox.json(&format!("predict next --source {ANN}")));
}

#[test]
fn an_llm_server_is_called_only_if_named_and_holds_up_no_query() {
    static IS_HELD: AtomicBool = AtomicBool::new(false);
    static IS_CALLED: AtomicBool = AtomicBool::new(false);
    let llm = Server::new(|_, body| {
        while IS_HELD.load(Ordering::SeqCst) {
            IS_CALLED.store(true, Ordering::SeqCst);
            thread::sleep(Duration::from_millis(5));
        }
        echo(body)
    });
    let sandbox = with_mail();
    sandbox.ok(&format!("{TRAIN} {} --set summaries.first=32", llm.options()));
    let calls = llm.requests().len();
    let burst = |first: usize, count: usize| Value::from_iter((first..first + count).map(|at| event("new", at)));

    let served = Served::start(&sandbox, "run");
    assert!(served.ask("events", burst(0, 40))["summaries_missing"].as_u64() > Some(0));
    assert_eq!(llm.requests().len(), calls);
    drop(served);

    assert_says(&sandbox.fails(2, &format!("serve run --base-url {}/v2", llm.address())), "were written by");
    let served = Served::start(&sandbox, &format!("run --base-url {}/v1", llm.address()));
    assert!(llm.requests().len() > calls);
    IS_HELD.store(true, Ordering::SeqCst);
    thread::scope(|scope| {
        let writer = scope.spawn(|| served.ask("events", burst(40, 200)));
        while !IS_CALLED.load(Ordering::SeqCst) && !writer.is_finished() {
            thread::sleep(Duration::from_millis(5));
        }
        let answered = [json!({"source": ANN}), json!({"source": ANN, "at": "2024-02-01"})];
        let answered = answered.map(|options| served.post("predict", &options).0);
        // Of 64 more changes behind the one that waits, the last has no place.
        let waiting = Vec::from_iter((0..64).map(|_| scope.spawn(|| served.post("events", &json!([])).0)));
        while !waiting.iter().any(|request| request.is_finished()) {
            thread::sleep(Duration::from_millis(5));
        }
        IS_HELD.store(false, Ordering::SeqCst);
        assert_eq!(answered, [200; 2]);
        assert_eq!(waiting.into_iter().map(|request| request.join().unwrap()).filter(|&found| found == 429).count(), 1);
        assert_eq!(writer.join().unwrap()["summaries_missing"], 0);
    });
    assert_eq!(served.ask("predict", json!({"source": ANN})), sandbox.json(&format!("predict run --source {ANN}")));
}
