//! Generated mail in which the text, and not the sender, decides who gets a message.
//!
//! Eight clerks write to six desks, one for each topic. A desk has a head, who gets all its mail, and a deputy, who is
//! copied on half of it.

use std::ops::Range;

use cross::graph::Random;

pub const HEADER: &str = "source,destination,time,text\n";
pub const TOPICS: [[&str; 3]; 6] = [
    ["pipeline", "compressor", "valve"],
    ["lunch", "pizza", "salad"],
    ["audit", "ledger", "invoice"],
    ["football", "stadium", "goalkeeper"],
    ["laptop", "printer", "keyboard"],
    ["flight", "hotel", "airport"],
];

/// The rows of the messages of these numbers, three at each time.
pub fn rows(messages: Range<usize>) -> String {
    let message = |number: usize| {
        let mut random = Random::new(number as u64);
        let (clerk, desk) = (random.below(8), random.below(TOPICS.len()));
        let text = format!("about the {} and the {}", random.pick(&TOPICS[desk]), random.pick(&TOPICS[desk]));
        let row = |role| format!("clerk{clerk},{role}{desk},{},{text}\n", number / 3);
        row("head") + &if random.below(2) == 0 { row("deputy") } else { String::new() }
    };
    messages.map(message).collect()
}

/// A table of the first messages.
pub fn table(messages: usize) -> String {
    HEADER.to_owned() + &rows(0..messages)
}
