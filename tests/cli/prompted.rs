//! A language model as the link predictor, and as the writer of an event's text.

use crate::{
    sandbox::{Sandbox, assert_says},
    server::{Server, completion},
};

/// Forty events with texts that tell their time. From 34 on they are tested.
fn notes() -> Sandbox {
    let sandbox = Sandbox::new();
    let rows = (0..40).map(|time| format!("p{},q{},{time},note {time}\n", time % 2, time % 4));
    sandbox.write("notes.csv", format!("source,destination,time,text\n{}", String::from_iter(rows)));
    sandbox
}

fn numbers_after(word: &str, prompt: &str) -> Vec<usize> {
    prompt
        .split(word)
        .skip(1)
        .filter_map(|rest| rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok())
        .collect()
}

#[test]
fn no_prompt_holds_an_event_from_its_own_time_on() {
    for options in ["--model llm-zero-shot", "--model llm-one-shot", "--task edge-text --model llm-one-shot"] {
        let (sandbox, server) = (notes(), Server::new(|_, _| completion("40")));
        sandbox.ok(&format!("train --dataset notes.csv {options} {} --budget 1000", server.options()));
        assert!(server.prompts().len() >= 6);
        for prompt in server.prompts() {
            let (example, question) = prompt.split_once("Now, at").unwrap();
            let now = numbers_after("step ", question)[0];
            assert!(numbers_after("note ", question).into_iter().max().is_some_and(|last| last < now), "{prompt}");
            assert_eq!(
                numbers_after("note ", example).iter().max().map(|&last| last <= 27),
                options.contains("one-shot").then_some(true)
            );
        }
    }
}

#[test]
fn a_constant_answer_lands_in_the_middle_and_is_paid_for_once() {
    let (sandbox, server) = (notes(), Server::new(|_, _| completion("I cannot tell")));
    let train = format!("train --dataset notes.csv --model llm-zero-shot {}", server.options());
    let results = sandbox.json(&format!("{train} --out run"));
    assert!((results["test"]["mrr"].as_f64().unwrap() - 1.0 / 51.0).abs() < 1e-12);
    // 400 calls afford three events, each of which has four distinct candidates.
    assert_eq!(results["answers"], serde_json::json!({"questions": 12, "calls": 12, "unparsed": 12}));
    assert_eq!(
        (&sandbox.json(&train)["answers"]["calls"], &sandbox.json("evaluate run")["test"]),
        (&0.into(), &results["test"])
    );
    assert_says(&sandbox.fails(1, "evaluate run --max-queries 6"), "calls no server");
    assert_says(&sandbox.fails(2, &format!("{train} --set protocol.test_queries=6")), "raise --budget");
    assert_eq!(server.prompts().len(), 12);
}

#[test]
fn the_answers_are_the_scores() {
    // p0 goes to q0 and q2 in turn, and p1 to q1 and q3: the next is the one that has waited longest.
    let server = Server::new(|_, body| {
        let candidate = body["messages"][0]["content"].as_str().unwrap().split("B: ").last().unwrap();
        completion(if candidate.contains("- 4 steps ago") { "Chance: 90%" } else { "0.2" })
    });
    let results = notes().json(&format!("train --dataset notes.csv --model llm-zero-shot {}", server.options()));
    assert_eq!((&results["test"]["mrr"], &results["answers"]["unparsed"]), (&1.0.into(), &0.into()));
}

#[test]
fn a_written_text_is_compared_with_the_real_one() {
    let server = Server::new(|_, body| {
        completion(&format!("Note {}!", numbers_after("step ", body["messages"][0]["content"].as_str().unwrap())[0]))
    });
    let sandbox = notes();
    let results = sandbox.json(&format!("run --dataset notes.csv --task edge-text {} --out run", server.options()));
    assert_eq!(
        (&results["test"]["rouge_l"]["f1"], &results["baselines"]["last text"]["rouge_l"]["f1"]),
        (&1.0.into(), &0.5.into())
    );
    assert!(results["test"]["bert_score"]["f1"].as_f64() > Some(0.6));
    sandbox.write("pairs.csv", "source,destination,time\np1,q3,39\n");
    assert_eq!(sandbox.json("predict run --pairs pairs.csv")[0]["text"], "Note 39!");
}

#[test]
fn a_failed_call_fails_the_run() {
    let server = Server::new(|_, _| wiremock::ResponseTemplate::new(401));
    assert_says(&notes().fails(1, &format!("train --dataset notes.csv --task edge-text {}", server.options())), "401");
}
