//! CRAFT-R: Yi et al., *Future Link Prediction Without Memory or Aggregation* (2025).
//!
//! A node is its text plus a learned identity, so one that training never saw still has a vector. Under the co-encoder
//! the source asks too, with its own vector, which gives its chain a state to be mixed with.

use cross_graph::{NodeId, Past};
use cross_nn::{
    Activation, Group, Init, Joined, Matrix, Result, Scope, Weight,
    layers::{Attention, FeedForward, LayerNorm, Linear},
};

use crate::{
    Backbone, Batch, Facts, Fusion, ModelConfig, Query, Shape, Subject,
    blocks::{Described, Identities, TextMap, described, distinct_described},
};

pub struct Craft {
    identities: Identities,
    texts: TextMap,
    positions: Weight,
    norm: LayerNorm,
    layers: Vec<Layer>,
    /// Of the time since the candidate's last event, and of its count among the source's recent partners.
    scalars: [(Linear, LayerNorm); 2],
    config: ModelConfig,
    facts: Facts,
}

struct Layer {
    attention: Attention,
    attention_norm: LayerNorm,
    feed: FeedForward,
    feed_norm: LayerNorm,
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

    /// A row for each node given.
    fn embed(&self, batch: &Batch, nodes: impl Iterator<Item = Described>) -> Result<Matrix> {
        let (nodes, texts, rows) = distinct_described(nodes);
        self.texts.of_nodes(batch, texts)?.add(&self.identities.of(&batch.pass, batch.inputs, &nodes)?)?.gather(rows)
    }

    /// Of the node's last event; −1 if it has none.
    fn age(&self, past: Past, node: NodeId) -> f32 {
        past.history(node).last().map_or(-1.0, |&link| self.facts.log_age(past.age(link)))
    }
}

impl Backbone for Craft {
    fn encode(&self, batch: &Batch, fusion: &mut Fusion) -> Result<Joined> {
        let mut subjects = Vec::new();
        let mut groups = Vec::new();
        let mut partners = Vec::new();
        let mut slots = Vec::new();
        let mut sources = Vec::new();
        let mut candidates = Vec::new();
        let mut ages = Vec::new();
        let mut repeats = Vec::new();
        for query in batch.queries {
            let past = query.past;
            let first_subject = subjects.len();
            let first_partner = partners.len();
            let links = past.recent(query.source, self.config.neighbours);
            partners.extend(links.iter().map(|&link| described(past, past.neighbour(link))));
            slots.extend((0..links.len() as u32).rev());
            subjects.extend(fusion.is_active().then_some(Subject { node: query.source, past }));
            for &node in &query.candidates {
                sources.push(first_subject as u32);
                candidates.push(subjects.len() as u32);
                subjects.push(Subject { node, past });
                ages.push(self.age(past, node));
                repeats.push(
                    (partners[first_partner..].iter().filter(|partner| partner.0 == node).count() as f32).ln_1p(),
                );
            }
            groups.push(Group { queries: first_subject..subjects.len(), keys: first_partner..partners.len() });
        }
        fusion.start(batch, &subjects)?;

        let vectors =
            self.embed(batch, subjects.iter().map(|subject| described(subject.past, subject.node)).chain(partners))?;
        let positions = batch.pass.weight(&self.positions).gather(slots)?;
        let history =
            self.norm.forward(&vectors.slice_rows(subjects.len()..vectors.rows())?.add(&positions)?)?.dropout()?;
        let mut states = self.norm.forward(&vectors.slice_rows(0..subjects.len())?)?.dropout()?;
        let mut structural = states.clone();
        for layer in &self.layers {
            if let Some(trace) = batch.trace {
                let Query { past, source, .. } = batch.queries[0];
                let events = past.recent(source, self.config.neighbours).iter().map(|link| link.event());
                trace.replace(
                    events.zip(layer.attention.weights(&states.gather([candidates[0]])?, &history)?).collect(),
                );
            }
            let attended = layer.attention.forward(&states, &history, &groups)?.dropout()?;
            let y = states.add(&layer.attention_norm.forward(&attended)?)?;
            structural = y.add(&layer.feed_norm.forward(&layer.feed.forward(&y)?.dropout()?)?)?;
            states = fusion.mix(&structural)?;
        }
        let z = fusion.finish(&structural)?;

        let mut parts = vec![z.gather(candidates)?];
        for (values, (linear, norm)) in [ages, repeats].into_iter().zip(&self.scalars) {
            parts.push(norm.forward(&linear.forward(&batch.pass.constant(values, sources.len(), 1)?)?)?.dropout()?);
        }
        if fusion.is_active() {
            parts.push(z.gather(sources.iter().copied())?.multiply(&parts[0])?);
        }
        let own = Joined::from(Matrix::join(&parts.iter().collect::<Vec<_>>())?);
        if fusion.is_active() { own.with_rows(&z, sources) } else { Ok(own) }
    }

    fn shape(&self) -> Shape {
        let width = self.config.width;
        Shape { pair: width * if self.config.cross { 5 } else { 3 }, end: 0, ..Shape::of_nodes(width, 512) }
    }
}
