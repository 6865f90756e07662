//! What sets each model apart.

use cross::models::Part;

use crate::{
    sandbox::Sandbox,
    small,
    toy::{Events, Toy, distance},
};

const SHARED: Events = &[("u", "j", 10), ("v", "j", 10)];
const APART: Events = &[("u", "j", 10), ("v", "k", 10)];

#[test]
fn edgebank_has_four_memories() {
    let events = &[("a", "b", 1), ("a", "b", 3), ("a", "c", 4), ("a", "d", 10)];
    for (memory, held) in
        [("unlimited", [1, 1, 1]), ("proportion", [0, 0, 1]), ("interval", [0, 0, 1]), ("threshold", [1, 0, 0])]
    {
        let bank = Toy::new("edgebank", &format!("memory={memory}"));
        assert_eq!(["b", "c", "d"].map(|other| bank.score_at(events, ["a", other], 11) as u8), held, "{memory}");
        assert_eq!(bank.score_at(events, ["b", "a"], 11), 0.0);
    }
    // The mean gaps are 6 and none, so the window is 3 long.
    let within =
        |last| Toy::new("edgebank", "memory=interval").score(&[("u", "v", 1), ("u", "v", 7), ("a", "b", last)]);
    assert_eq!([within(10), within(11)], [1.0, 0.0]);
}

#[test]
fn poptrack_decays_at_each_commit_whatever_the_source() {
    let (model, events) = (
        Toy::new("poptrack", "decay=0.5 commit_every=1"),
        &[("u", "a", 1), ("v", "a", 1), ("u", "b", 1), ("u", "b", 2)],
    );
    let counts = [["u", "a"], ["v", "b"], ["a", "b"]].map(|pair| model.score_at(events, pair, 3).exp());
    assert!(distance(&counts, &[0.5, 0.75, 0.75]) < 1e-6, "{counts:?}");
}

#[test]
fn jodie_drifts_in_a_straight_line_from_zero() {
    let model = Toy::new("jodie", "");
    let [a, b, c] = [20, 50, 80].map(|time| model.z(APART, time));
    let middle: Vec<f32> = a.iter().zip(&c).map(|(a, c)| (a + c) / 2.0).collect();
    assert!(distance(&b, &middle) < 1e-5 && distance(&a, &c) > 1e-3);
    assert!(model.z(&[("a", "b", 1)], 50).iter().all(|&value| value == 0.0));
}

#[test]
fn dyrep_stands_still_and_unlike_jodie_hears_of_its_partners_neighbours() {
    let (dyrep, jodie) = (Toy::new("dyrep", ""), Toy::new("jodie", ""));
    let (plain, marked): (Events, Events) = (&[("v", "j", 1), ("u", "v", 2)], &[("v", "J", 1), ("u", "v", 2)]);
    assert_eq!(dyrep.z(plain, 3), dyrep.z(plain, 90));
    assert_ne!(dyrep.z(plain, 3), dyrep.z(marked, 3));
    assert_eq!(jodie.z(plain, 3), jodie.z(marked, 3));
}

#[test]
fn tgat_sees_a_neighbour_as_it_was_at_their_event() {
    let model = Toy::new("tgat", "");
    assert_eq!(model.score(&[("u", "j", 10), ("j", "k", 20)]), model.score(&[("u", "j", 10)]));
    assert_ne!(model.score(&[("u", "j", 10), ("j", "k", 5)]), model.score(&[("u", "j", 10)]));
}

#[test]
fn tgn_remembers_an_event_only_once_it_is_committed() {
    let with = |every, events| Toy::new("tgn", &format!("commit_every={every}")).score(events);
    let (few, more): (Events, Events) =
        (&[("u", "j", 10), ("a", "b", 11)], &[("u", "j", 10), ("a", "b", 11), ("j", "k", 20)]);
    assert_eq!(with(2, more), with(2, few));
    assert_ne!(with(1, more), with(1, few));
}

#[test]
fn the_pairwise_models_notice_a_shared_neighbour_and_the_others_do_not() {
    for (name, sets) in [("dygformer", ""), ("cawn", ""), ("freedyg", ""), ("tpnet", "commit_every=1")] {
        assert_ne!(Toy::new(name, sets).score(SHARED), Toy::new(name, sets).score(APART), "{name}");
    }
    for name in ["tgat", "tcl", "graphmixer"] {
        assert_eq!(Toy::new(name, "").score(SHARED), Toy::new(name, "").score(APART), "{name}");
    }
}

#[test]
fn pint_notices_a_walk_between_the_two() {
    let model = Toy::new("pint", "commit_every=1");
    assert_ne!(model.score(&[("u", "j", 98), ("v", "j", 99)]), model.score(&[("u", "j", 98), ("v", "k", 99)]));
}

#[test]
fn cawn_does_not_care_for_names() {
    let model = Toy::new("cawn", "layers=2 neighbours=4");
    let named = |[x, y]: [&'static str; 2]| model.score(&[(x, y, 1), ("u", x, 2), ("u", y, 3), ("v", y, 4)]);
    assert_eq!(named(["j", "k"]), named(["b", "a"]));
}

#[test]
fn tcl_treats_both_ends_alike_and_lets_each_read_the_other() {
    let (model, events): (_, Events) = (Toy::new("tcl", ""), &[("u", "j", 10), ("v", "k", 60), ("v", "J", 70)]);
    assert_eq!(model.z(events, 100), model.vector(events, ["v", "u"], 100.into(), Part::Destination));
    assert_ne!(model.z(events, 100), model.z(&events[..2], 100));
}

#[test]
fn graphmixer_and_freedyg_do_not_learn_their_time_encoding() {
    let learns_time = |name| Toy::new(name, "").weights.named().iter().any(|(name, _)| name.contains(".time."));
    assert_eq!(["graphmixer", "freedyg", "tcl"].map(learns_time), [false, false, true]);
}

#[test]
fn sgnn_hn_gives_bounded_cosines_and_zero_without_a_history() {
    let model = Toy::new("sgnn-hn", "");
    let (ab, ba) = (model.score(&[("u", "a", 1), ("u", "b", 2)]), model.score(&[("u", "b", 1), ("u", "a", 2)]));
    assert!(ab != ba && ab.abs().max(ba.abs()) <= 12.0);
    assert_eq!(model.score(&[("a", "v", 1)]), 0.0);
}

#[test]
fn only_a_model_with_identities_solves_the_toy_task() {
    let ap = |model| {
        Sandbox::new().json(&format!("train --dataset toy-seq --model {model} --set train.epochs=3"))["test"]["ap"]
            .as_f64()
            .unwrap()
    };
    assert!(ap("sgnn-hn") >= 0.99 && (ap("graphmixer") - 0.5).abs() < 0.1);
}

#[test]
fn lkd4dytag_learns_from_its_teacher_and_predicts_without_it() {
    let sandbox = Sandbox::new();
    small::write(&sandbox, "mail");
    let train = "train --dataset mail --model lkd4dytag --set train.epochs=1 --set model.taught_events=30";
    let [taught, alone] =
        ["--out run", "--set model.distillation=0"].map(|option| sandbox.json(&format!("{train} {option}")));
    assert_ne!(taught["test"], alone["test"]);
    let mut elsewhere = sandbox.command("evaluate run --home empty --offline --json");
    assert_eq!(
        crate::sandbox::expect(0, elsewhere.env("HF_HUB_CACHE", sandbox.path("none"))).json()["test"],
        taught["test"]
    );
}
