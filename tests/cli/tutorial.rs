use std::fs;

use crate::sandbox::{Sandbox, assert_says};

#[test]
fn every_command_of_the_tutorial_works() {
    let (sandbox, root) = (Sandbox::new(), env!("CARGO_MANIFEST_DIR"));
    for name in ["examples/mail.csv", "examples/more-mail.csv"] {
        sandbox.write(name, fs::read(format!("{root}/{name}")).unwrap());
    }
    let tutorial = fs::read_to_string(format!("{root}/docs/tutorial.md")).unwrap();
    let printed: String =
        tutorial.lines().filter_map(|line| line.strip_prefix("cross ")).map(|line| sandbox.ok(line).stdout).collect();
    for phrase in ["edgebank", "all destinations", "From gas1@example.org", "what moved the score", "30 vectors"] {
        assert_says(&printed, phrase);
    }
    assert_eq!(fs::read_to_string(sandbox.path("next.csv")).unwrap().lines().count(), 1 + 30 * 3);
    assert_says(&fs::read_to_string(sandbox.path("why.html")).unwrap(), "Timeline");
}
