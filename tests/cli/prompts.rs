//! Editing, trying and comparing prompts.

use std::fs;

use crate::{
    sandbox::{Sandbox, assert_says},
    server::{Server, completion},
    small,
};

#[test]
fn a_copied_prompt_is_rendered_as_it_is_sent_and_its_faults_name_its_file() {
    let (sandbox, server) = (Sandbox::new(), Server::echoing());
    small::write(&sandbox, "mail");
    let path = sandbox.json("prompts new mine --from mail")["path"].as_str().unwrap().to_owned();
    assert_says(&sandbox.fails(2, "prompts new mine"), "exists");
    assert_says(&sandbox.ok("prompts list").stdout, &path);
    let options = format!("--dataset mail --prompt mine {}", server.options());
    let rendered = sandbox.json(&format!("prompts render --node 3 {options}"))["prompt"].take();
    assert!(server.prompts().is_empty());
    assert_eq!(sandbox.json(&format!("prompts try --nodes 2 {options}")).as_array().unwrap().len(), 2);
    assert_eq!(server.prompts().len(), 2);
    sandbox.ok(&format!("summarize {options}"));
    assert!(server.prompts().iter().any(|prompt| rendered == **prompt));
    for fault in ["{{ nonesuch }}", "{% for %}"] {
        fs::write(sandbox.path(&path), format!("Hello\n\n{fault}")).unwrap();
        assert_says(&sandbox.fails(2, &format!("prompts render {options}")), &format!("{path}, line 3"));
    }
}

#[test]
fn a_telling_summary_scores_one_and_a_constant_one_lands_in_the_middle() {
    // Three people each write on one topic throughout training, and all on another after it.
    let topic = |time: usize| {
        if time < 70 { ["gas pipelines", "football scores", "apple recipes"][time % 3] } else { "a secret" }
    };
    let rows = (0..100).map(|time| format!("p{},q{time},{time},{}\n", time % 3, topic(time)));
    let sandbox = Sandbox::new();
    sandbox.write("notes.csv", format!("source,destination,time,text\n{}", String::from_iter(rows)));
    sandbox.write("telling.jinja", "{{ events[-1].text }}");
    sandbox.write("idle.jinja", "Say something about {{ name }}");
    let server = Server::new(|_, body| {
        let prompt = body["messages"][0]["content"].as_str().unwrap();
        completion(if prompt.starts_with("Say") { "Something" } else { prompt })
    });
    let compare =
        format!("prompts compare --dataset notes.csv --prompt telling.jinja --prompt idle.jinja {}", server.options());
    let results = sandbox.json(&compare)["results"].take();
    assert_eq!([0, 1, 2].map(|place| results[place]["score"]["mean"].as_f64().unwrap()), [1.0, 1.0, 0.5]);
    assert_eq!((&results[0]["llm"], &results[2]["gain"]["mean"]), (&"extractive".into(), &(-0.5).into()));
    assert_eq!(results[1]["cost"]["reply_tokens"], 30);
    assert_says(&sandbox.ok(&compare).stdout, "-0.500 ± 0.000");
    assert!(server.prompts().len() == 6 && !server.prompts().concat().contains("secret"));
}

#[test]
fn a_local_model_may_add_names_only_if_its_prompt_asks_for_its_knowledge() {
    let sandbox = Sandbox::new();
    small::write(&sandbox, "mail");
    let summary = |comment: &str| {
        sandbox.write("capital.jinja", format!("{comment}What is the capital of France?"));
        let tried = sandbox.json("prompts try --dataset mail --nodes 1 --llm smollm2-135m --prompt capital.jinja");
        tried[0]["summary"].as_str().unwrap().to_owned()
    };
    assert_says(&summary("{# own knowledge #}"), "Paris");
    assert!(!summary("").contains("Paris"));
}
