//! After any sequence of commands and then `forget --runs`, no byte holds the person's id or their own words.

use cross::graph::Random;

use super::{QUICK, ZED, files, parrot};
use crate::sandbox::Sandbox;

const SEEDS: u64 = 6;
const STEPS: usize = 9;
const PEOPLE: [&str; 6] =
    [ZED, "ann@example.org", "bo@example.org", "cy@example.org", "di@example.org", "ed@example.org"];

/// Generated mail from the time `start` on, with or without `ZED`, whose own words are all about a zebra.
fn rows(random: &mut Random, start: usize, count: usize, has_zed: bool) -> String {
    let people = &PEOPLE[usize::from(!has_zed)..];
    let row = |time: usize| {
        let from = random.below(people.len());
        let to = (from + 1 + random.below(people.len() - 1)) % people.len();
        let word = if people[from] == ZED { "zebra" } else { *random.pick(&["budget", "lunch", "audit"]) };
        format!("{},{},{time},about the {word} {}\n", people[from], people[to], random.below(4))
    };
    String::from("from,to,time,subject\n") + &String::from_iter((start..start + count).map(row))
}

#[test]
fn nothing_of_a_forgotten_person_outlasts_any_sequence_of_commands() {
    let (server, mut trained) = (parrot(), 0);
    for seed in 0..SEEDS {
        let (sandbox, mut random) = (Sandbox::new(), Random::new(seed));
        let first = rows(&mut random, 0, 40, true);
        sandbox.write("first.csv", &first);
        sandbox.ok("data import first.csv --name mail");
        let (mut done, mut runs) = (Vec::new(), Vec::new());
        for step in 0..STEPS {
            let (start, has_zed) = (random.below(60), random.unit() < 0.6);
            sandbox.write("more.csv", rows(&mut random, start, 10, has_zed));
            sandbox.write(
                "edited.csv",
                String::from_iter(first.split_inclusive('\n').filter(|row| has_zed || !row.contains(ZED))),
            );
            let out = format!("{}{step}", random.pick(&["out/", ".cross/runs/"]));
            let llm = format!("--dataset mail --set summaries.first={} {}", 1 + random.below(6), server.options());
            let run = runs.last().cloned().unwrap_or_default();
            let commands = [
                "data append mail more.csv".to_owned(),
                "data undo mail".to_owned(),
                format!("data delete mail --{} {ZED}", random.pick(&["source", "destination"])),
                "data import edited.csv --name mail --replace".to_owned(),
                format!("summarize {llm}"),
                format!("summarize --dataset mail --node ann@example.org {}", server.options()),
                format!("train {llm} {QUICK} --out {out}"),
                format!("train --dataset mail --llm extractive {QUICK} --set protocol.hidden_nodes=0.2 --out {out}"),
                format!("train --dataset mail --model graphsage {QUICK} --out {out}"),
                format!("refit {run} --out {out}"),
                format!("predict {run} --source ann@example.org"),
                format!("data forget mail {}", random.pick(&[ZED, "ed@example.org"])),
            ];
            // A command may be refused at this point of the sequence, which must leave nothing behind either.
            let command = random.pick(&commands);
            let status = sandbox.command(command).output().unwrap().status.code();
            assert!(matches!(status, Some(0..=2)), "{command}");
            runs.extend((status == Some(0) && command.contains("--out")).then_some(out));
            done.push(format!("{status:?} {command}"));
        }
        trained += runs.len();
        let erased = sandbox.json(&format!("data forget mail {ZED} --runs"));
        assert!(erased["untraced_erased"] == 0 && erased["untraced_kept"] == 0, "{erased}\n{done:#?}");
        let made =
            files(&sandbox.path("")).into_iter().filter(|(path, _)| path.extension().is_none_or(|end| end != "csv"));
        for (path, bytes) in made {
            let text = String::from_utf8_lossy(&bytes);
            assert!(!text.contains(ZED) && !text.contains("zebra"), "seed {seed}: {}\n{done:#?}", path.display());
        }
    }
    assert!(trained as u64 > SEEDS, "only {trained} runs were made");
}
