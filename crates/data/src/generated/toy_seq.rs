//! `toy-seq`: the toy task of TGB-Seq (Yi et al., 2025).
//!
//! Users come in pairs. At the same five times, one visits items 0 to 4 and the other items 5 to 9. The negative for a
//! visit is the other's item, whose history has the same times, so a model that cannot tell items apart is at chance.

use cross_graph::{GraphBuilder, Random, Time};

use crate::{Dataset, GivenNegatives, Split};

const SEED: u64 = 2025;
const PAIRS: usize = 500;
const VISITS: usize = 5;
const LAST_WHOLE_PAIR: usize = 350;
/// The pair between those of validation and test, whose one last visit is a training event.
const MIDDLE_PAIR: usize = 425;
const TRAINING_END: i64 = 700;
const VALIDATION_END: i64 = 850;

pub(super) fn generate() -> Dataset {
    let mut random = Random::new(SEED);
    let mut builder = GraphBuilder::default();
    // The items come first, so that an item's number is its `NodeId`.
    for item in 0..2 * VISITS {
        builder.node(&format!("item{item}"), "");
    }
    let mut held_out_time = Time::default();
    for pair in 0..PAIRS {
        let mut times = [(); VISITS].map(|()| Time::default().shifted(1.4 * (pair as f64 + random.unit())));
        times.sort();
        if pair > LAST_WHOLE_PAIR && pair != MIDDLE_PAIR {
            let (first_pair, start) = if pair < MIDDLE_PAIR {
                (LAST_WHOLE_PAIR + 1, TRAINING_END)
            } else {
                (MIDDLE_PAIR + 1, VALIDATION_END)
            };
            // Two successive pairs share a time, so that the twins' histories stay alike.
            if (pair - first_pair).is_multiple_of(2) {
                held_out_time = Time::from(start).next().shifted(150.0 * random.unit());
            }
            times[VISITS - 1] = held_out_time;
        }
        for (visit, time) in times.into_iter().enumerate() {
            for group in 0..2 {
                if visit < VISITS - 1 || pair <= LAST_WHOLE_PAIR || group == pair % 2 {
                    builder.event(
                        &format!("user{}", 2 * pair + group),
                        &format!("item{}", VISITS * group + visit),
                        time,
                        "",
                    );
                }
            }
        }
    }
    let graph = builder.build();
    let mut twins = GivenNegatives::starting_at(0);
    graph.events().iter().for_each(|event| twins.push([(event.destination + VISITS as u32) % (2 * VISITS as u32)]));
    let split = Split { training_end: TRAINING_END.into(), validation_end: VALIDATION_END.into() };
    Dataset { split: Some(split), negatives: Some(twins), ..Dataset::new(graph) }
}
