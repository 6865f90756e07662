use std::fs;

use crate::sandbox::{Sandbox, assert_says, expect};

#[test]
fn every_command_of_the_tutorial_works() {
    let (sandbox, root) = (Sandbox::new(), env!("CARGO_MANIFEST_DIR"));
    for name in ["examples/mail.csv", "examples/more-mail.csv"] {
        sandbox.write(name, fs::read(format!("{root}/{name}")).unwrap());
    }
    let tutorial = fs::read_to_string(format!("{root}/docs/tutorial.md")).unwrap();
    let run = |line: &str| {
        let stdout = expect(0, sandbox.command("").args(shlex::split(line).unwrap())).stdout;
        println!("$ cross {line}\n{stdout}");
        stdout
    };
    let printed: String = tutorial.lines().filter_map(|line| line.strip_prefix("cross ")).map(run).collect();
    let phrases = [
        "edgebank",
        "From gas1@example.org",
        "what moved the score",
        "From an unknown source",
        "30 vectors",
        ": probability",
        "recall@3",
        "No event was held out",
        "Erased from mail",
    ];
    phrases.into_iter().for_each(|phrase| assert_says(&printed, phrase));
    let read = |name| fs::read_to_string(sandbox.path(name)).unwrap();
    assert_eq!(read("next.csv").lines().count(), 1 + 30 * 3);
    assert_says(&read("why.html"), "Timeline");
    assert_says(&read("report.html"), "Recall by period");
}
