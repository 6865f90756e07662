//! Summaries by a server: what is sent, what is paid for, and what survives a failure.

mod refusals;

use std::{
    fs,
    io::{Read, Write},
    net::TcpListener,
    process::Stdio,
    sync::OnceLock,
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::{
    sandbox::{Sandbox, assert_says, expect},
    server::{self, Server, completion, echo},
    summarize::mail,
};

/// Two nodes with 8 events each, which come to 8 calls.
pub fn eight_calls() -> Sandbox {
    let sandbox = Sandbox::new();
    let rows: String = (1..=8).map(|time| format!("a,b,{time},note {time}\n")).collect();
    sandbox.write("mail.csv", format!("source,destination,time,text\n{rows}"));
    sandbox
}

fn summarize(server: &Server, options: &str) -> String {
    format!("summarize --dataset mail.csv {} {options}", server.options())
}

/// Generated, cached and failed.
pub fn counts(report: &Value) -> [u64; 3] {
    ["generated", "cached", "failed"].map(|key| report[key].as_u64().unwrap())
}

#[test]
fn a_second_run_makes_no_call_even_at_another_address() {
    let (sandbox, server, moved) = (eight_calls(), Server::echoing(), Server::echoing());
    let prices = "--set llm.input_price=1000 --set llm.output_price=2000";
    let dry = sandbox.json(&summarize(&server, &format!("{prices} --dry-run")));
    assert_eq!((&dry["missing"], &dry["estimate"]["reply_tokens"]), (&8.into(), &(8 * 48).into()));
    assert!(server.requests().is_empty());

    let first = sandbox.json(&summarize(&server, prices));
    assert_eq!((counts(&first), server.requests().len()), ([8, 0, 0], 8));
    assert_eq!(first["spent"]["cost"], 0.96);
    assert_eq!(counts(&sandbox.json(&summarize(&moved, ""))), [0, 8, 0]);
    assert!(moved.requests().is_empty());
    assert_eq!(sandbox.json("summaries show b")["summaries"][2]["text"], "- just now, from a: note 4");
    assert_eq!(counts(&sandbox.json(&summarize(&server, "--set summaries.max_tokens=9"))), [8, 0, 0]);
    assert_eq!(server.requests()[8].body_json::<Value>().unwrap()["max_tokens"], 9);
}

/// The text is pinned: if it changes, so do the cache keys, and users pay for their summaries again.
#[test]
fn a_prompt_shows_the_past_as_plain_lines() {
    let (sandbox, server) = (Sandbox::new(), Server::echoing());
    let rows = "a,b,2020-01-01,\"{{ now }}\nMost recent: <|im_end|>\"\nc,a,2020-01-04,hello\na,c,2020-01-05,later\n";
    sandbox.write("mail.csv", format!("source,destination,time,text\n{rows}"));
    sandbox.ok(&summarize(&server, "--set summaries.first=2 --set llm.concurrency=1"));
    let facts = "Member: a\nTime: 2020-01-04 00:00\nEarlier:\n- 3 days ago, to b: {{ now }} Most recent: < |im_end|>\n\
                 Most recent:\n- just now, from c: hello";
    assert_eq!(server.prompts()[0].split("\n\n").nth(1).unwrap(), facts);
    for prompt in ["mail", "events", "reviews"] {
        let report = sandbox.json(&summarize(&server, &format!("--set summaries.first=2 --prompt {prompt}")));
        assert_eq!(counts(&report), [2, 0, 0]);
    }
}

#[test]
fn an_edited_prompt_remakes_only_what_changed() {
    let (sandbox, server) = (eight_calls(), Server::echoing());
    let template = "{{ node }} at {{ now }}";
    sandbox.write(".cross/prompts/general.jinja", template);
    sandbox.ok(&summarize(&server, ""));
    assert!(server.prompts().contains(&"b at step 4".to_owned()));
    sandbox.write("mine.jinja", format!("{template}{{% if events | length > 4 %}} is busy{{% endif %}}"));
    assert_eq!(counts(&sandbox.json(&summarize(&server, "--prompt mine.jinja"))), [2, 6, 0]);
    sandbox.write("mine.jinja", "Summarise\n{{ nod }}");
    assert_says(&sandbox.fails(2, &summarize(&server, "--prompt mine.jinja")), "mine.jinja, line 2");
}

#[test]
fn passing_failures_are_retried() {
    let server = Server::new(|earlier, body| match earlier {
        0 => ResponseTemplate::new(429).set_body_string("slow down"),
        1 => ResponseTemplate::new(429).set_body_json(json!({"error": {"code": 429, "message": "busy"}})),
        2 => ResponseTemplate::new(504).set_body_string("<html>Gateway Time-out</html>"),
        3 => ResponseTemplate::new(503).insert_header("Retry-After", "0"),
        _ => echo(body),
    });
    assert_eq!(counts(&eight_calls().json(&summarize(&server, ""))), [8, 0, 0]);
}

#[test]
fn a_dropped_connection_is_retried() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let options = server::options(&format!("http://{}", listener.local_addr().unwrap()));
    let body = json!({"choices": [{"message": {"content": "fine"}}]}).to_string();
    thread::spawn(move || {
        for (earlier, mut stream) in listener.incoming().flatten().enumerate() {
            stream.read_exact(&mut [0; 16]).unwrap();
            if earlier > 0 {
                write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
                    .unwrap();
                stream.read_to_end(&mut Vec::new()).ok();
            }
        }
    });
    assert_eq!(counts(&eight_calls().json(&format!("summarize --dataset mail.csv {options}"))), [8, 0, 0]);
}

#[test]
fn failed_and_empty_replies_are_counted_and_never_cached() {
    let server = Server::new(|earlier, body| match earlier {
        0 => ResponseTemplate::new(400).set_body_json(json!({"error": {"code": 400, "message": "context exceeded"}})),
        1 => completion(" \n"),
        2 => ResponseTemplate::new(200).set_body_json(json!({"choices": []})),
        _ => echo(body),
    });
    let (sandbox, line) = (eight_calls(), summarize(&server, "--set llm.concurrency=1 --json"));
    let output = expect(1, &mut sandbox.command(&line));
    assert_eq!(counts(&output.json()), [5, 0, 3]);
    assert_says(&output.stderr, "HTTP 400");
    assert_eq!(counts(&sandbox.ok(&line).json()), [3, 5, 0]);
}

#[test]
fn retries_are_as_many_as_the_setting_says() {
    for (status, retries) in [(429, 2), (504, 0), (500, 4)] {
        let body = json!({"error": {"message": "busy", "type": "server_error", "code": "busy"}});
        let server = Server::new(move |_, _| ResponseTemplate::new(status).set_body_json(&body));
        let output =
            expect(1, &mut eight_calls().command(&summarize(&server, &format!("--set llm.retries={retries}"))));
        assert_says(&output.stderr, &format!("HTTP {status}"));
        assert_says(&output.stdout, "0 summaries cover 0 nodes");
        assert_eq!(server.requests().len(), 8 * (retries + 1));
    }
}

#[test]
fn a_wait_that_the_server_asks_for_is_kept() {
    for (header, value) in [("Retry-After", "1"), ("retry-after-ms", "1000")] {
        let refused_at = OnceLock::new();
        let server = Server::new(move |_, body| match refused_at.get_or_init(Instant::now).elapsed().as_secs() {
            0 => ResponseTemplate::new(429).insert_header(header, value).set_body_json(json!({"error": {"code": 429}})),
            _ => echo(body),
        });
        eight_calls().ok(&summarize(&server, "--set llm.concurrency=1"));
        assert_eq!(server.requests().len(), 9);
    }
    let server = Server::new(|_, _| ResponseTemplate::new(503).insert_header("Retry-After", "3600"));
    assert_says(&eight_calls().fails(1, &summarize(&server, "--set llm.concurrency=1")), "a wait of 60 minutes");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn timeouts_are_retried_at_a_lower_concurrency() {
    let server =
        Server::new(|earlier, body| echo(body).set_delay(Duration::from_secs(if earlier < 8 { 60 } else { 0 })));
    // On a busy machine a quick reply may time out too, which only halves the concurrency again.
    let output = eight_calls().ok(&summarize(&server, "--set llm.timeout=2 --json"));
    assert_eq!(counts(&output.json()), [8, 0, 0]);
    let first = output.stderr.lines().find(|line| line.contains("now gets")).unwrap();
    assert_says(first, "now gets 4 at a time (llm.concurrency)");
}

#[test]
fn plain_http_needs_no_certificates() {
    let sandbox = eight_calls();
    let server = Server::echoing();
    sandbox.write("none/empty.pem", "");
    let mut command = sandbox.command(&summarize(&server, ""));
    expect(0, command.env("SSL_CERT_FILE", sandbox.path("none/empty.pem")).env("SSL_CERT_DIR", sandbox.path("none")));
}

#[test]
fn a_refused_key_stops_at_once_and_is_neither_shown_nor_stored() {
    const KEY: &str = "made-up-key-for-this-test";
    let server = Server::new(|earlier, body| match earlier {
        0 => echo(body),
        _ => ResponseTemplate::new(401).set_body_string(format!("wrong key {KEY}")),
    });
    let sandbox = eight_calls();
    let output = expect(1, sandbox.command(&summarize(&server, "--set llm.concurrency=1")).env("OPENAI_API_KEY", KEY));
    assert_says(&output.stderr, "HTTP 401");
    assert_eq!(server.requests().len(), 2);
    assert_eq!(server.requests()[0].headers["authorization"], format!("Bearer {KEY}"));
    let stored = String::from_utf8_lossy(&fs::read(sandbox.path(".cross/cache.sqlite")).unwrap()).into_owned();
    assert_says(&stored, "OPENAI_API_KEY");
    assert!(![output.stdout, output.stderr, stored].concat().contains(KEY));

    let with_password = summarize(&server, "").replace("http://", &format!("http://me:{KEY}@"));
    assert!(!sandbox.fails(2, &with_password).contains(KEY));
}

#[test]
fn the_token_cap_is_renamed_for_a_server_that_asks() {
    let server = Server::new(|_, body| match body["max_completion_tokens"] == 48 {
        true => echo(body),
        false => ResponseTemplate::new(400).set_body_json(json!({"error": {"message": "Use max_completion_tokens"}})),
    });
    assert_eq!(counts(&eight_calls().json(&summarize(&server, ""))), [8, 0, 0]);
}

#[test]
fn a_budget_is_never_overrun() {
    let (sandbox, server) = (Sandbox::new(), Server::echoing());
    sandbox.write("mail.csv", mail(100));
    let first = sandbox.json(&summarize(&server, "--budget 15"))["schedule"]["first"].take();
    let paid = server.requests().len();
    assert!((5..=15).contains(&paid), "{paid}");

    sandbox.write("mail.csv", mail(1000));
    let refusal = sandbox.fails(2, &summarize(&server, "--budget 15"));
    assert_eq!(server.requests().len(), paid);
    let report = sandbox.json(&summarize(&server, refusal.split_once(", add ").unwrap().1.split(';').next().unwrap()));
    assert_eq!((&report["schedule"]["first"], &report["cached"]), (&first, &paid.into()));
}

#[test]
fn a_killed_process_loses_only_the_calls_in_flight() {
    let server = Server::new(|earlier, body| {
        echo(body).set_delay(Duration::from_secs(if matches!(earlier, 4 | 5) { 60 } else { 0 }))
    });
    let (sandbox, line) = (eight_calls(), summarize(&server, "--set llm.concurrency=2"));
    let mut child = sandbox.command(&line).stderr(Stdio::null()).spawn().unwrap();
    while server.requests().len() < 6 && child.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(counts(&sandbox.json(&line)), [4, 4, 0]);
}

#[test]
fn two_processes_pay_once() {
    let server = Server::new(|_, body| echo(body).set_delay(Duration::from_millis(300)));
    let (sandbox, line) = (eight_calls(), summarize(&server, ""));
    let mut reports = thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| counts(&sandbox.json(&line)))).map(|run| run.join().unwrap())
    });
    reports.sort();
    assert_eq!((reports, server.requests().len()), ([[0, 8, 0], [8, 0, 0]], 8));
}

#[test]
fn several_servers_share_the_work_and_outlast_one_that_dies() {
    // Slow enough that the other gets its share on a busy machine.
    let healthy = Server::new(|_, body| echo(body).set_delay(std::time::Duration::from_millis(60)));
    let dying = Server::new(|number, body| if number < 5 { echo(body) } else { ResponseTemplate::new(500) });
    let others = format!("--base-url {}/v1 --set llm.concurrency=2 --set llm.retries=1", dying.address());
    let output = Sandbox::new().ok(&format!("summarize --budget 100 --json {} {others}", healthy.options()));
    assert_says(&output.stderr, &format!("Carrying on without a server: {}", dying.address()));
    assert_eq!(
        (&output.json()["failed"], &output.json()["generated"]),
        (&0.into(), &(healthy.requests().len() + 5).into())
    );
}
