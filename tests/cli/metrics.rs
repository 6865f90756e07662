//! Our metrics against the figures of py-tgb, scikit-learn, rouge-score and bert-score.

use cross::{
    eval::{ClassMetrics, Metrics, Outcome, bert_score, rank, rouge_l},
    nn::Device,
    text::{Encoder, EncoderSettings, Hub, Precision, Silent},
};
use serde_json::{Value, from_value, json};

fn fixture(name: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("../fixtures/metrics.json")).unwrap()[name].take()
}

#[track_caller]
fn assert_agrees(ours: Value, expected: &Value, tolerance: f64) {
    for (name, expected) in expected.as_object().unwrap() {
        assert!(
            (ours[name].as_f64().unwrap() - expected.as_f64().unwrap()).abs() < tolerance,
            "{name}: {ours} and {expected}"
        );
    }
}

#[test]
fn ranks_ap_and_auc_agree_ties_included() {
    let links = fixture("links");
    let outcome = |scores: &Vec<f32>| Outcome {
        rank: rank(scores[0], &scores[1..]),
        positive: scores[0],
        negative: scores[1],
        repeated: false,
        inductive: false,
        tail: false,
        new: [false; 2],
    };
    let outcomes: Vec<_> = from_value::<Vec<Vec<f32>>>(links["scores"].clone()).unwrap().iter().map(outcome).collect();
    assert_agrees(json!(Metrics::of(&outcomes, 0)), &links["whole"], 1e-6);
    assert_agrees(json!(Metrics::of(&outcomes, 16)), &links["batches_of_16"], 1e-12);
}

#[test]
fn class_metrics_agree() {
    let classes = fixture("classes");
    let (truths, scores): (Vec<usize>, Vec<Vec<f32>>) =
        from_value(json!([classes["truths"], classes["scores"]])).unwrap();
    assert_agrees(json!(ClassMetrics::of(&truths, &scores, 0)), &classes["expected"], 1e-12);
    let sets = fixture("sets");
    let (truths, scores): (Vec<Vec<usize>>, Vec<Vec<f32>>) =
        from_value(json!([sets["truths"], sets["scores"]])).unwrap();
    assert_agrees(json!(ClassMetrics::of_sets(&truths, &scores)), &sets["expected"], 1e-12);
}

#[test]
fn rouge_and_bertscore_agree() {
    let settings = EncoderSettings { precision: Precision::F32, ..cross::workspace("unused").default_config().encoder };
    let encoder = Encoder::load(&settings, &Hub::new(false), &Device::Cpu, &Silent).unwrap();
    for case in fixture("texts").as_array().unwrap() {
        let [written, real] = ["written", "real"].map(|name| case[name].as_str().unwrap());
        assert_agrees(json!(rouge_l(written, real)), &case["rouge_l"], 1e-12);
        let [written, real] = [written, real].map(|text| encoder.token_states(text).unwrap());
        assert_agrees(json!(bert_score(&written, &real, encoder.width())), &case["bert_score"], 1e-4);
    }
}
