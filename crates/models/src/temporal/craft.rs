//! CRAFT-R: Yi et al., *Future Link Prediction Without Memory or Aggregation* (2025).
//!
//! A node is its text plus a learned identity, so one that training never saw still has a vector. Under the co-encoder
//! the source is an attention query too, which gives its chain a state to be mixed with.

use cross_graph::{EventId, NodeId};
use cross_nn::{
    Activation, Group, Init, Joined, Matrix, Result, Scope, Weight,
    layers::{Attention, FeedForward, LayerNorm, Linear},
};

use crate::{
    Backbone, Batch, Facts, Fusion, ModelConfig, Query, Shape, Subject,
    blocks::{Described, Identities, TextMap, described, distinct_described},
    node_cache::NodeLayer,
};

/// Layers in which each candidate attends to the source's recent partners.
pub struct Craft {
    identities: Identities,
    texts: TextMap,
    positions: Weight,
    norm: LayerNorm,
    layers: Vec<Layer>,
    /// The maps of the time since the candidate's last event, and of its count among the source's recent partners.
    scalars: [(Linear, LayerNorm); 2],
    config: ModelConfig,
    facts: Facts,
}

impl NodeLayer for Craft {
    const IS_LASTING: bool = true;
}

struct Layer {
    attention: Attention,
    attention_norm: LayerNorm,
    feed: FeedForward,
    feed_norm: LayerNorm,
}

/// The rows of one batch, and how they refer to one another.
#[derive(Default)]
struct Layout<'a> {
    /// The nodes that attend: the candidates, and under the co-encoder the sources too.
    subjects: Vec<Subject<'a>>,
    /// Each source's recent partners, oldest first.
    partners: Vec<Described>,
    /// For each partner, its position counted back from the latest.
    positions: Vec<u32>,
    /// For each query, its subjects and the partners that they attend to.
    groups: Vec<Group>,
    /// For each pair, its source's index among the subjects, if sources are subjects.
    sources: Vec<u32>,
    /// For each pair, its candidate's index among the subjects.
    candidates: Vec<u32>,
    /// For each pair, its candidate's entry of [`Craft::ages`].
    ages: Vec<f32>,
    /// For each pair, ln(1 + its candidate's count among the source's recent partners).
    repeats: Vec<f32>,
}

impl Craft {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<Craft> {
        let width = config.width;
        let layer = |layer| {
            let scope = scope.at(layer);
            Ok(Layer {
                attention: Attention::new(&scope.at("attention"), width, config.heads)?,
                attention_norm: LayerNorm::new(&scope.at("attention_norm"), width)?,
                feed: FeedForward::new(&scope.at("feed"), width, 4 * width, Activation::Gelu)?,
                feed_norm: LayerNorm::new(&scope.at("feed_norm"), width)?,
            })
        };
        let scalar = |name| -> Result<_> {
            Ok((Linear::new(&scope.at(name), 1, width)?, LayerNorm::new(&scope.at(name).at("norm"), width)?))
        };
        Ok(Craft {
            identities: Identities::new(scope, facts, width, Init::Uniform(0.035))?,
            texts: TextMap::new(&scope.at("texts"), facts, width)?,
            positions: scope.weight("positions", (config.neighbours, width), Init::Uniform(0.035))?,
            norm: LayerNorm::new(&scope.at("norm"), width)?,
            layers: (0..config.layers).map(layer).collect::<Result<_>>()?,
            scalars: [scalar("age")?, scalar("repeats")?],
            config: config.clone(),
            facts: facts.clone(),
        })
    }

    /// Returns each node's mapped text plus its identity, `[nodes, width]`.
    fn embed(&self, batch: &Batch, nodes: impl Iterator<Item = Described>) -> Result<Matrix> {
        let (nodes, texts, rows) = distinct_described(nodes);
        let (vectors, _) = batch.node_rows::<Craft>(&nodes, self.config.width, |some| {
            let (nodes, texts): (Vec<_>, Vec<_>) = some.iter().map(|&index| (nodes[index], texts[index])).unzip();
            let identities = self.identities.of(&batch.pass, batch.inputs, &nodes)?;
            Ok((
                self.texts.of_nodes(batch, texts)?.add(&identities)?,
                (0..some.len()).map(|row| row..row + 1).collect(),
            ))
        })?;
        vectors.gather(rows)
    }

    /// Lays a batch out as rows. With `with_sources`, each query's source is a subject before its candidates.
    fn layout<'a>(&self, batch: &Batch<'a>, with_sources: bool) -> Layout<'a> {
        let mut layout = Layout::default();
        for query in batch.queries {
            let past = query.past;
            let first_subject = layout.subjects.len();
            let first_partner = layout.partners.len();
            let links = past.recent(query.source, self.config.neighbours);
            layout.partners.extend(links.iter().map(|&link| described(past, past.neighbour(link))));
            layout.positions.extend((0..links.len() as u32).rev());
            layout.subjects.extend(with_sources.then_some(Subject { node: query.source, past }));
            let first_candidate = layout.subjects.len() as u32;
            layout.subjects.extend(query.candidates.iter().map(|&node| Subject { node, past }));
            layout.candidates.extend(first_candidate..layout.subjects.len() as u32);
            layout.sources.resize(layout.candidates.len(), first_subject as u32);
            layout.ages.extend(self.ages(query));
            let partners = Vec::from_iter(layout.partners[first_partner..].iter().map(|partner| partner.0));
            let repeats = |node| partners.iter().filter(|&partner| partner == node).count();
            layout.repeats.extend(query.candidates.iter().map(|node| (repeats(node) as f32).ln_1p()));
            layout.groups.push(Group {
                queries: first_subject..layout.subjects.len(),
                keys: first_partner..layout.partners.len(),
            });
        }
        layout
    }

    /// The scaled logarithm of the time since each candidate's last event; −1 if it has none.
    fn ages(&self, Query { past, candidates, .. }: &Query) -> impl Iterator<Item = f32> {
        // With no other work between the reads, the processor waits for many of them at once.
        let age = |&node: &NodeId| past.history(node).last().map(|&link| past.age(link));
        Vec::from_iter(candidates.iter().map(age))
            .into_iter()
            .map(|age| age.map_or(-1.0, |age| self.facts.log_age(age)))
    }

    /// The source's recent events, each with its attention weight, in a batch of one query.
    fn attended(&self, query: &Query, weights: Vec<f32>) -> Vec<(EventId, f32)> {
        query.past.recent(query.source, self.config.neighbours).iter().map(|link| link.event()).zip(weights).collect()
    }
}

impl Layer {
    /// Cross-attention from `states` `[subjects, width]` to `history` `[links, width]`, then a feed-forward network.
    fn forward(&self, states: &Matrix, history: &Matrix, groups: &[Group]) -> Result<Matrix> {
        let attended = self.attention.forward(states, history, groups)?.dropout()?;
        let y = states.add(&self.attention_norm.forward(&attended)?)?;
        let fed = self.feed.forward(&y)?.dropout()?;
        y.add(&self.feed_norm.forward(&fed)?)
    }
}

impl Backbone for Craft {
    /// Returns [z_candidate ‖ age ‖ repeats], `[pairs, 3 × width]`. Under the co-encoder, z_source ⊙ z_candidate and
    /// z_source follow.
    fn encode(&self, batch: &Batch, fusion: &mut Fusion) -> Result<Joined> {
        let Layout { subjects, partners, positions, groups, sources, candidates, ages, repeats } =
            self.layout(batch, fusion.is_active());
        fusion.start(batch, &subjects)?;

        let own = subjects.iter().map(|subject| described(subject.past, subject.node));
        let vectors = self.embed(batch, own.chain(partners))?; // [subjects + links, width]
        let positions = batch.pass.weight(&self.positions).gather(positions)?;
        let history = vectors.slice_rows(subjects.len()..vectors.rows())?.add(&positions)?;
        let history = self.norm.forward(&history)?.dropout()?; // [links, width]
        let mut states = self.norm.forward(&vectors.slice_rows(0..subjects.len())?)?.dropout()?;
        let mut structural = states.clone();
        for layer in &self.layers {
            if let Some(trace) = batch.trace {
                let weights = layer.attention.weights(&states.gather([candidates[0]])?, &history)?;
                trace.replace(self.attended(&batch.queries[0], weights));
            }
            structural = layer.forward(&states, &history, &groups)?;
            states = fusion.mix(&structural)?;
        }
        let z = fusion.finish(&structural)?; // [subjects, width]

        let mut parts = vec![z.gather(candidates)?]; // each [pairs, width]
        for (values, (linear, norm)) in [ages, repeats].into_iter().zip(&self.scalars) {
            let column = batch.pass.constant(values, sources.len(), 1)?;
            parts.push(norm.forward(&linear.forward(&column)?)?.dropout()?);
        }
        if fusion.is_active() {
            parts.push(z.gather(sources.iter().copied())?.multiply(&parts[0])?);
        }
        let pairs = Joined::from(Matrix::join(&parts.iter().collect::<Vec<_>>())?);
        if fusion.is_active() { pairs.with_rows(&z, sources) } else { Ok(pairs) }
    }

    fn shape(&self) -> Shape {
        let width = self.config.width;
        Shape { pair: width * if self.config.cross { 5 } else { 3 }, end: 0, ..Shape::of_nodes(width, 512) }
    }
}
