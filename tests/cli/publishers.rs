//! Generated files in the forms that the publishers' own scripts write.

use crate::sandbox::{Sandbox, assert_says};

#[test]
fn tgbl_comment_has_a_longer_header_than_its_rows() {
    let sandbox = Sandbox::new();
    let rows: String = (0..20).map(|time| format!("{time},{},{},12,-1\n", time % 3, 5 + time % 4)).collect();
    sandbox.write("tgbl-comment/tgbl-comment_edgelist.csv", format!("ts,src,dst,subreddit,num_words,score\n{rows}"));
    let stats = sandbox.json("data stats tgbl-comment/");
    assert_eq!((&stats["events"], &stats["nodes"]), (&20.into(), &7.into()));
}

#[test]
fn patents_interleaved_split_is_tested_on_its_own_events_and_negatives() {
    // Patent p cites four earlier ones at time p. From 41 on, two are history, one validation and one test.
    let mut table = "src,dst,time,split\n".to_owned();
    for patent in 5..=50 {
        for (back, (early, split)) in (1..).zip([(2, -1), (2, -1), (1, 1), (0, 2)]) {
            let (time, split) = if patent > 40 { (patent - early, split) } else { (patent, 0) };
            table += &format!("{patent},{},{time},{split}\n", patent - back);
        }
    }
    let header = format!("{:<117}\n", "{'descr': '<i8', 'fortran_order': False, 'shape': (10, 2), }");
    let negatives = [1_i64, 2].repeat(10).into_iter().flat_map(i64::to_le_bytes);
    let sandbox = Sandbox::new();
    sandbox.write("Patent/Patent.csv", table);
    sandbox.write(
        "Patent/Patent_test_ns.npy",
        [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &Vec::from_iter(negatives)].concat(),
    );

    let output = sandbox
        .ok("train --dataset Patent/ --model edgebank --protocol tgb-seq --set protocol.events=all --out run --json");
    assert_says(&output.stderr, "validation takes the last training events");
    // No pair repeats, so each event ties with its two negatives.
    let test = output.json()["test"].take();
    assert_eq!((&test["queries"], &test["mrr"]), (&10.into(), &0.5.into()));
    let split =
        cross::workspace(sandbox.path(".cross")).dataset(sandbox.path("Patent").to_str()).unwrap().split.unwrap();
    assert_eq!((split.training_end, split.validation_end), (35.into(), 40.into()));
}
