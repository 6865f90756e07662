//! `cross brief`, on a history whose changes are known.

use serde_json::{Value, json};

use crate::{
    sandbox::{Sandbox, assert_says},
    server::{Server, completion},
};

/// Up to step 100, Ann writes to Bob about invoices and to Cy about lunch. Then Bob and the invoices stop, and Dee comes
/// with a merger. From step 200 on, she writes to Eve.
fn history(end: usize) -> Sandbox {
    let rows = |time: usize| {
        let own = match (time / 100, time % 10) {
            (_, 0) => "ann,cy,lunch",
            (0, 1 | 5) => "ann,bob,invoices",
            (1, 1..=7) => "ann,dee,merger",
            (2, 1..) => "ann,eve,holiday",
            _ => "fay,gus,weather",
        };
        format!("{own},{time}\n")
    };
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", "from,to,text,time\n".to_owned() + &String::from_iter((0..end).map(rows)));
    sandbox
}

const BRIEF: &str = "brief mail.csv ann --since 100 --until 200";

fn claims(brief: &Value) -> &[Value] {
    brief["claims"].as_array().unwrap()
}

#[test]
fn a_brief_says_what_changed_and_cites_only_its_two_periods() {
    let sandbox = history(300);
    let brief = sandbox.json(BRIEF);
    let expected = [
        "Activity rose: 80 events in 100 steps, against 30 in the 100 steps before.",
        "New contact with dee (70 events).",
        "No more contact with bob (20 events before).",
        "New topic: “merger” (in 70 messages, against none).",
        "Topic that stopped: “invoices” (in 20 messages before, and none since).",
    ];
    let (next, facts) = claims(&brief).split_last().unwrap();
    assert_eq!(Vec::from_iter(facts.iter().map(|claim| claim["text"].as_str().unwrap())), expected);
    assert_says(next["text"].as_str().unwrap(), "Likely next: dee");
    let file = std::fs::read_to_string(sandbox.path("mail.csv")).unwrap();
    for claim in claims(&brief) {
        assert_ne!(claim["events"], json!([]));
        for event in claim["events"].as_array().unwrap() {
            let cells = ["source", "destination", "text", "time"].map(|key| event[key].as_str().unwrap());
            assert!(file.contains(&format!("\n{}\n", cells.join(","))) && cells[3].parse::<u32>().unwrap() < 200);
        }
    }
    // Later events change no fact.
    assert_eq!(claims(&history(201).json(BRIEF))[..facts.len()], *facts);
    assert_says(&sandbox.ok(BRIEF).stdout, "- New contact with dee (70 events). [");
    assert_eq!(sandbox.json("brief mail.csv bob --since 250")["claims"], json!([]));
    assert_says(&sandbox.fails(2, "brief mail.csv ann --since 900"), "before the end of the period");
}

#[test]
fn a_wording_that_changes_a_name_a_number_or_the_direction_is_dropped_and_the_cache_holds_the_rest() {
    let server = Server::new(|_, body| {
        let note = body["messages"][0]["content"].as_str().unwrap().lines().last().unwrap();
        completion(match note {
            _ if note.starts_with("New contact") => "There was new contact with dee, in 70 events.",
            _ if note.starts_with("No more") => "Contact with bob and Mallory has stopped, after 20 events.",
            _ if note.starts_with("Activity") => {
                "Activity rose to 30 events in 100 steps, from 80 in the 100 steps before."
            }
            _ if note.starts_with("New topic") => "The topic “merger” has stopped, after 70 messages.",
            _ if note.starts_with("Likely") => "It is likely to be active next.",
            _ => "It is about a lawsuit.",
        })
    });
    let sandbox = history(300);
    let line = format!("{BRIEF} {}", server.options());
    let (plain, worded) = (sandbox.json(BRIEF), sandbox.json(&line));
    for (place, (plain, worded)) in claims(&plain).iter().zip(claims(&worded)).enumerate() {
        if place == 1 {
            assert_eq!(worded["text"], "There was new contact with dee, in 70 events.");
            assert_eq!([&worded["computed"], &worded["events"]], [&plain["text"], &plain["events"]]);
        } else {
            assert_eq!(worded, plain);
        }
    }
    assert_eq!((sandbox.json(&line), server.requests().len()), (worded, claims(&plain).len()));
    assert_says(&sandbox.fails(2, &format!("{} --budget 1", line.replace("ann", "fay"))), "budget");
    assert_eq!(server.requests().len(), claims(&plain).len());
}

#[test]
fn a_topic_is_absent_only_if_no_whole_text_has_it_and_fades_only_if_its_count_falls() {
    let rows = |time: usize| match time {
        0..6 => format!("ann,bob,invoice,{time}\n"),
        6..12 => format!("ann,bob,lunch,{time}\n"),
        100 => format!("ann,bob,{} invoice,{time}\n", "the ".repeat(90)),
        101..109 => format!("ann,bob,lunch,{time}\n"),
        109.. => format!("ann,bob,the,{time}\n"),
        _ => String::new(),
    };
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", "from,to,text,time\n".to_owned() + &String::from_iter((0..200).map(rows)));
    let brief = sandbox.json(BRIEF);
    let topics = claims(&brief).iter().filter(|claim| claim["about"] == "stopped_topic").map(|claim| &claim["text"]);
    assert_eq!(Vec::from_iter(topics), ["Fading topic: “invoice” (in 1 of the messages, against 6)."]);
}
