//! A language model's server that refuses prompts, or the key.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use serde_json::json;
use wiremock::ResponseTemplate;

use crate::{
    remote::counts,
    sandbox::{Sandbox, assert_says, expect},
    served::Served,
    server::{Server, echo},
};

/// A server that answers with the error `status` to the requests that `refuses` picks by their number and the mood,
/// which it is returned with.
fn moody(status: u16, refuses: fn(usize, usize) -> bool) -> (Server, Arc<AtomicUsize>) {
    let mood = Arc::new(AtomicUsize::new(0));
    let own = mood.clone();
    let server = Server::new(move |number, body| match refuses(number, own.load(Ordering::SeqCst)) {
        true => ResponseTemplate::new(status)
            .set_body_json(json!({"error": {"code": "invalid_prompt", "message": "Not today."}})),
        false => echo(body),
    });
    (server, mood)
}

/// Imports `mail`, and gives the options under which the server writes a summary for most of its events.
fn mail(events: usize, server: &Server) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let rows: String = (1..=events).map(|time| format!("n{},m{},{time},note {time}\n", time % 7, time % 9)).collect();
    sandbox.write("mail.csv", format!("source,destination,time,text\n{rows}"));
    sandbox.ok("data import mail.csv --name mail");
    (sandbox, format!("--dataset mail {} --budget all --set llm.concurrency=1", server.options()))
}

#[test]
fn wholesale_refusal_is_a_failure_that_the_same_command_tries_again() {
    // It refuses all, all but one, and all from some point on.
    type Refuses = fn(usize, usize) -> bool;
    let cases: [(Refuses, u64); 3] = [
        (|_, mood| mood == 0, 0),
        (|number, mood| mood == 0 && number != 40, 1),
        (|number, mood| mood == 0 && number >= 20, 20),
    ];
    for (refuses, answered) in cases {
        let (server, mood) = moody(400, refuses);
        let (sandbox, options) = mail(120, &server);
        let output = expect(1, &mut sandbox.command(&format!("summarize {options} --json")));
        assert_says(&output.stderr, "Not today.");
        let planned = output.json()["planned"].as_u64().unwrap();
        assert_eq!(counts(&output.json()), [answered, 0, planned - answered]);
        sandbox.fails(1, &format!("train {options}"));
        mood.store(1, Ordering::SeqCst);
        assert_eq!(counts(&sandbox.json(&format!("summarize {options}"))), [planned - answered, answered, 0]);
    }
}

#[test]
fn a_few_refusals_are_sent_again_on_request_and_a_saved_run_keeps_its_gaps() {
    let (server, mood) = moody(400, |number, mood| mood < 2 && number % 2 == 1);
    let (sandbox, options) = mail(60, &server);
    let refused = |flag: &str| sandbox.json(&format!("summarize {options} {flag}"))["refused"].as_u64().unwrap();
    let gaps = refused("");
    let requests = server.requests().len();
    assert_eq!((refused(""), server.requests().len()), (gaps, requests));
    sandbox.ok("train --dataset mail --out run --set train.epochs=1");
    let answers = || sandbox.json("explain run --source n0 --destination m0");
    let before = answers();

    let left = refused("--retry-refused");
    assert_eq!(server.requests().len(), requests + gaps as usize);
    assert!(0 < left && left < gaps && refused("") == left);
    mood.store(2, Ordering::SeqCst);
    assert_eq!([refused("--retry-refused"), refused("")], [0, 0]);
    assert_eq!(server.requests().len(), requests + (gaps + left) as usize);
    assert_eq!(answers(), before);
    assert_says(&sandbox.fails(2, "train --dataset mail --retry-refused"), "--llm");
}

#[test]
fn a_served_run_says_why_summaries_are_missing() {
    let (server, mood) = moody(401, |_, mood| mood == 1);
    let (sandbox, options) = mail(60, &server);
    sandbox.ok(&format!("train {options} --out run --set train.epochs=1"));
    let named = format!("--base-url {}/v1", server.address());
    let event = |id: &str| json!([{"source": id, "destination": "m0", "time": 61, "text": "hello"}]);
    let [with, without] = [&named, ""].map(|flag| Served::start(&sandbox, &format!("run {flag}")));
    mood.store(1, Ordering::SeqCst);
    for (served, id, cause) in [(with, "ann", "401"), (without, "bob", named.split(' ').nth(1).unwrap())] {
        let answer = served.ask("events", event(id));
        assert!(answer["summaries_missing"].as_u64() > Some(0));
        assert_says(&answer["notes"].to_string(), cause);
        assert_says(&served.kill(), cause);
    }
}
