//! A generated mail graph that trains in a moment: 14 people, 300 events, five at each time.

use std::fmt::Write;

use cross::graph::Random;

use crate::sandbox::Sandbox;

const TOPICS: [&str; 4] = ["the gas contract", "lunch on Friday", "the audit report", "a football match"];

/// (source, text, destination, time). People mostly write to the next two in line.
pub fn events() -> Vec<[usize; 4]> {
    let mut random = Random::new(7);
    let event = |number: usize| {
        // The last two people join in the test period.
        let people = if number < 270 { 12 } else { 14 };
        let source = random.below(people);
        let step = if random.unit() < 0.8 { 1 + random.below(2) } else { 1 + random.below(people - 1) };
        [1 + source, 1 + random.below(TOPICS.len()), 1 + (source + step) % people, number / 5]
    };
    (0..300).map(event).collect()
}

pub fn write(sandbox: &Sandbox, folder: &str) {
    write_events(sandbox, folder, &events());
}

pub fn write_events(sandbox: &Sandbox, folder: &str, events: &[[usize; 4]]) {
    let mut edges = "u,r,i,ts,label\n".to_owned();
    events.iter().for_each(|[source, text, destination, time]| {
        writeln!(edges, "{source},{text},{destination},{time},0").unwrap()
    });
    let table = |texts: Vec<String>| {
        (1..).zip(texts).fold("i,text\n".to_owned(), |table, (id, text)| format!("{table}{id},{text}\n"))
    };
    sandbox.write(&format!("{folder}/edge_list.csv"), edges);
    sandbox.write(
        &format!("{folder}/entity_text.csv"),
        table((0..14).map(|id| format!("clerk {id} of {}", TOPICS[id % 4])).collect()),
    );
    sandbox.write(&format!("{folder}/relation_text.csv"), table(TOPICS.map(String::from).to_vec()));
}

/// Writes the events with no text, which need no encoder.
pub fn write_plain(sandbox: &Sandbox, folder: &str) {
    write(sandbox, folder);
    for name in ["entity_text.csv", "relation_text.csv"] {
        std::fs::remove_file(sandbox.path(folder).join(name)).unwrap();
    }
}
