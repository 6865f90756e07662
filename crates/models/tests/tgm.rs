//! TGAT and DyGFormer against the logits that TGM gives with the same weights. `fixtures/make_tgm.py` wrote them.

use std::collections::HashMap;

use cross_graph::{Graph, GraphBuilder, NodeId, TextId};
use cross_models::{Batch, EmbeddingCache, Facts, Inputs, ModelConfig, Query, TextKind, TextVectors, build};
use cross_nn::{Device, Pass, Result, Tensor, Weights};
use serde::Deserialize;

const TOLERANCE: f32 = 1e-4;

#[derive(Deserialize)]
struct Fixture {
    nodes: NodeId,
    /// Each event's source, destination, time and text. Node `n` has text `n + 1`.
    events: Vec<(NodeId, NodeId, i64, TextId)>,
    vectors: Vec<Vec<i16>>,
    facts: Facts,
    cases: HashMap<String, Case>,
}

#[derive(Deserialize)]
struct Case {
    weights: HashMap<String, Vec<Vec<f32>>>,
    /// A source, a candidate, a time and TGM's logit.
    logits: Vec<(NodeId, NodeId, i64, f32)>,
}

impl TextVectors for Fixture {
    fn width(&self) -> usize {
        self.vectors[0].len()
    }

    fn vector(&self, _: TextKind, text: TextId) -> &[i16] {
        &self.vectors[text as usize]
    }
}

impl Fixture {
    /// Names and texts are their own ids, written out.
    fn graph(&self) -> Graph {
        let mut builder = GraphBuilder::default();
        for text in 1..self.vectors.len() {
            builder.texts.intern(&text.to_string());
        }
        for node in 0..self.nodes {
            builder.node(&node.to_string(), &(node + 1).to_string());
        }
        for &(source, destination, time, text) in &self.events {
            builder.event(&source.to_string(), &destination.to_string(), time.into(), &text.to_string());
        }
        builder.build()
    }
}

fn gives_tgms_logits(name: &str) -> Result<()> {
    let fixture: Fixture = serde_json::from_str(include_str!("fixtures/tgm.json")).unwrap();
    let config: ModelConfig = serde_json::from_str(include_str!("fixtures/config.json")).unwrap();
    let case = &fixture.cases[name];

    // Agreement would mean little if the logits were nearly all the same.
    let mut sorted = Vec::from_iter(case.logits.iter().map(|pair| pair.3));
    sorted.sort_by(f32::total_cmp);
    sorted.dedup_by(|later, kept| *later - *kept < 10.0 * TOLERANCE);
    assert!(sorted.len() >= 60, "only {} of the logits are far apart", sorted.len());

    let weights = Weights::new(0, &Device::Cpu);
    let model = build(&ModelConfig { name: name.into(), ..config }, &fixture.facts, &weights, Default::default())?;
    let tensors = case.weights.iter().map(|(name, rows)| Ok((name.clone(), Tensor::new(rows.clone(), &Device::Cpu)?)));
    weights.restore(&tensors.collect::<Result<_>>()?)?;
    assert_eq!(weights.named().len(), case.weights.len());

    let graph = fixture.graph();
    let ids = Vec::from_iter(0..fixture.nodes);
    let inputs = Inputs { vectors: &fixture, ids: &ids, llm: None };
    let by_query = case.logits.chunk_by(|a, b| (a.0, a.2) == (b.0, b.2));
    let queries = Vec::from_iter(by_query.map(|pairs| Query {
        relation: Default::default(),
        past: graph.before(pairs[0].2.into()),
        source: pairs[0].0,
        candidates: pairs.iter().map(|pair| pair.1).collect(),
    }));

    // Small batches make the later ones read what the earlier ones cached.
    let cache = EmbeddingCache::default();
    let fused = Pass::inference(&Device::Cpu);
    for (pass, size, cache) in [(&fused, queries.len(), None), (&fused.composed(), 4, None), (&fused, 1, Some(&cache))]
    {
        let mut ours = Vec::new();
        for queries in queries.chunks(size) {
            ours.extend(model.score(&Batch { cache, ..Batch::new(pass.clone(), queries, inputs) })?.to_vec()?);
        }
        assert_eq!(ours.len(), case.logits.len());
        for (ours, theirs) in ours.iter().zip(&case.logits) {
            assert!((ours - theirs.3).abs() < TOLERANCE, "{ours} for {theirs:?}, in batches of {size}");
        }
    }
    Ok(())
}

#[test]
fn tgat_gives_tgms_logits() -> Result<()> {
    gives_tgms_logits("tgat")
}

#[test]
fn dygformer_gives_tgms_logits() -> Result<()> {
    gives_tgms_logits("dygformer")
}
