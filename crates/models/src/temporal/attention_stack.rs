//! Layers of attention over past neighbours, each embedded at the time of its event (Xu et al., 2020).

use std::ops::Range;

use cross_graph::{EventId, NodeId};
use cross_nn::{
    Joined, KeyPart, Matrix, Result, Scope,
    layers::{LayerNorm, Linear, Mlp, mean_attention},
};

use crate::{
    Batch, EmbeddingCache, Facts, Fusion, ModelConfig, Shape, Subject, TextKind,
    blocks::{EMBEDDING, Ends, EventReader, LOWER_STATES, Seen, TextMap, Tree, encode_ages},
};

/// The layers of temporal attention that TGAT, TGN and DyRep share.
pub struct AttentionStack {
    nodes: TextMap,
    /// The encoders of the events, which TGN's memory uses too.
    pub events: EventReader,
    layers: Vec<Layer>,
    neighbours: usize,
    width: usize,
    micro_batch: usize,
}

struct Layer {
    heads: Vec<Head>,
    output: Linear,
    norm: LayerNorm,
    merge: Mlp,
}

/// One attention head.
///
/// A subject has one query, so the key map is applied to that, transposed, and the value map to the weighted sum of the
/// keys. No matrix is applied to each neighbour.
struct Head {
    query: Linear,
    key: Linear,
    value: Linear,
}

impl AttentionStack {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<AttentionStack> {
        Ok(AttentionStack {
            nodes: TextMap::new(&scope.at("nodes"), facts, config.width)?,
            events: EventReader::new(scope, config, facts)?,
            layers: (0..config.layers).map(|layer| Layer::new(&scope.at(layer), config)).collect::<Result<_>>()?,
            neighbours: config.neighbours,
            width: config.width,
            micro_batch: config.tree_batch(),
        })
    }

    pub fn shape(&self) -> Shape {
        Shape::of_nodes(self.width, self.micro_batch)
    }

    /// Returns [z_source ‖ z_candidate], `[pairs, 2 × width]`.
    ///
    /// `memory` may give a row for each node, which is added to its features.
    pub fn encode(
        &self,
        batch: &Batch,
        fusion: &mut Fusion,
        memory: impl FnOnce(&[NodeId]) -> Result<Option<Matrix>>,
    ) -> Result<Joined> {
        let ends = Ends::of(batch);
        let (mut tree, found) = Tree::rooted_at(&ends.subjects, batch.cache);
        let mut z = batch.pass.constant(found.remembered.concat(), found.remembered.len(), self.width)?;
        if !tree.subjects.is_empty() {
            tree.grow(self.layers.len(), self.neighbours, Seen::AtEvent, batch.cache);
            z = z.stack(&self.embed(batch, fusion, &tree, memory)?)?;
        }
        let rows = found.rows();
        let side = |side| ends.side(side).map(|index| rows[index as usize]);
        Joined::default().with_rows(&z, side(0))?.with_rows(&z, side(1))
    }

    /// Returns the embeddings of the last layer's subjects, `[subjects, width]`.
    fn embed(
        &self,
        batch: &Batch,
        fusion: &mut Fusion,
        tree: &Tree,
        memory: impl FnOnce(&[NodeId]) -> Result<Option<Matrix>>,
    ) -> Result<Matrix> {
        fusion.start(batch, &tree.subjects)?;
        let pass = &batch.pass;
        let (nodes, node_texts, node_rows) = tree.nodes();
        let (own_rows, partner_rows) = node_rows.split_at(tree.subjects.len());
        let features = self.nodes.of_nodes(batch, node_texts)?; // [nodes, width]
        let features = memory(&nodes)?.map_or(Ok(features.clone()), |memory| features.add(&memory))?;
        let (events, event_rows) =
            self.events.texts.forward(pass, batch.inputs, TextKind::Event, tree.texts.iter().copied())?;
        let (ages, age_rows) = encode_ages(&self.events.time, pass, tree.ages.iter().copied())?;
        let now = self.events.time.forward(pass, vec![0.0])?;

        let cached = &tree.partner_states.remembered;
        let cached = pass.constant(cached.concat(), cached.len(), (self.layers.len() - 1) * self.width)?;
        let lower_rows = tree.partner_states.rows();
        let mut states = features.clone();
        let mut structural = features.clone();
        let mut lower = Vec::new();
        for (depth, (layer, &size)) in self.layers.iter().zip(tree.sizes.iter().rev()).enumerate() {
            let sets = &tree.sets[..size];
            let (own, query_count) = query_rows(depth, &own_rows[..size]);
            // [query_count, width + time_width]
            let queries = Matrix::join(&[&states.slice_rows(0..query_count)?, &now.gather(vec![0; query_count])?])?;
            let (partners, partner_rows) = if depth == 0 {
                (features.clone(), partner_rows)
            } else {
                lower.push(states.clone());
                let cached = cached.slice_cols((depth - 1) * self.width..depth * self.width)?;
                (cached.stack(&states)?, &lower_rows[..])
            };
            // [links, 2 × width + time_width], in three parts that are never copied into one
            let keys = [(&partners, partner_rows), (&events, &event_rows), (&ages, &age_rows)];
            let keys = keys.map(|(table, rows)| KeyPart { table, rows: &rows[..sets[size - 1].end] });
            let attended = layer.attend(&queries, &own, &keys, sets)?; // [size, width + time_width]
            if let Some(trace) = batch.trace.filter(|_| depth + 1 == self.layers.len()) {
                trace.borrow_mut().extend(self.attended(layer, tree, &queries, &own, &keys)?);
            }
            let skip = features.gather(own_rows[..size].iter().copied())?;
            structural = layer.merge.forward(&Matrix::join(&[&attended, &skip])?)?; // [size, width]
            states = fusion.mix(&structural)?;
        }
        let z = fusion.finish(&structural)?;
        if let Some(cache) = batch.cache {
            remember(cache, tree, &z, &lower)?;
        }
        Ok(z)
    }

    /// The events that the last layer attends to, with weights that are averaged over its subjects.
    fn attended(
        &self,
        layer: &Layer,
        tree: &Tree,
        queries: &Matrix,
        own: &[u32],
        keys: &[KeyPart],
    ) -> Result<Vec<(EventId, f32)>> {
        let mut attended = Vec::new();
        for ((Subject { node, past }, set), &row) in tree.subjects.iter().zip(&tree.sets).zip(own) {
            let weights = layer.weights(&queries.gather([row])?, keys, set)?;
            let links = past.recent(*node, self.neighbours).iter().zip(weights);
            attended.extend(links.map(|(link, weight)| (link.event(), weight / own.len() as f32)));
        }
        Ok(attended)
    }
}

/// Each subject's row among a layer's queries, and the number of those rows.
///
/// A first-layer query depends on the node and not on the time, so subjects of one node share a row.
fn query_rows(depth: usize, node_rows: &[u32]) -> (Vec<u32>, usize) {
    let rows: Vec<u32> = if depth == 0 { node_rows.to_vec() } else { (0..node_rows.len() as u32).collect() };
    let count = rows.iter().max().map_or(0, |&last| last as usize + 1);
    (rows, count)
}

/// Caches the embeddings `z`, and the `lower` layers' states of the subjects that have them all.
fn remember(cache: &EmbeddingCache, tree: &Tree, z: &Matrix, lower: &[Matrix]) -> Result<()> {
    cache.keep(tree.keys(EMBEDDING), z)?;
    let Some(&size) = tree.sizes.get(1) else { return Ok(()) };
    let lower = lower.iter().map(|states| states.slice_rows(0..size)).collect::<Result<Vec<_>>>()?;
    cache.keep(tree.keys(LOWER_STATES), &Matrix::join(&lower.iter().collect::<Vec<_>>())?)
}

impl Layer {
    fn new(scope: &Scope, config: &ModelConfig) -> Result<Layer> {
        let query = config.width + config.time_width;
        let key = 2 * config.width + config.time_width;
        let head = |head| {
            let scope = scope.at(format_args!("head{head}"));
            let width = query / config.heads;
            Ok(Head {
                query: Linear::without_bias(&scope.at("query"), query, width)?,
                key: Linear::without_bias(&scope.at("key"), width, key)?,
                value: Linear::without_bias(&scope.at("value"), key, width)?,
            })
        };
        Ok(Layer {
            heads: (0..config.heads).map(head).collect::<Result<_>>()?,
            output: Linear::new(&scope.at("output"), query, query)?,
            norm: LayerNorm::new(&scope.at("norm"), query)?,
            merge: Mlp::new(&scope.at("merge"), query + config.width, config.width, config.width)?,
        })
    }

    fn scale(&self, queries: &Matrix) -> f32 {
        ((queries.cols() / self.heads.len()) as f32).sqrt().recip()
    }

    /// The weights that [`Layer::attend`] gives one set of keys, averaged over the heads.
    fn weights(&self, query: &Matrix, keys: &[KeyPart], set: &Range<usize>) -> Result<Vec<f32>> {
        let parts = keys.iter().map(|part| part.table.gather(part.rows[set.clone()].iter().copied()));
        let keys = Matrix::join(&parts.collect::<Result<Vec<_>>>()?.iter().collect::<Vec<_>>())?;
        let fold = |head: &Head| head.key.forward(&head.query.forward(query)?);
        let folded = self.heads[1..].iter().try_fold(fold(&self.heads[0])?, |above, head| above.stack(&fold(head)?))?;
        mean_attention(&folded, &keys, 1, self.scale(query))
    }

    /// Returns each subject's attention over its set of keys, added to its query and normalised.
    ///
    /// Subject `i` has row `own[i]` of `queries`.
    fn attend(&self, queries: &Matrix, own: &[u32], keys: &[KeyPart], sets: &[Range<usize>]) -> Result<Matrix> {
        let spread = |x: &Matrix| if x.rows() == own.len() { Ok(x.clone()) } else { x.gather(own.iter().copied()) };
        let head = |head: &Head| {
            let folded = spread(&head.key.forward(&head.query.forward(queries)?)?)?;
            head.value.forward(&folded.pool(keys, sets, self.scale(queries))?)
        };
        let heads = self.heads.iter().map(head).collect::<Result<Vec<_>>>()?;
        let attended = self.output.forward(&Matrix::join(&heads.iter().collect::<Vec<_>>())?)?;
        self.norm.forward(&spread(queries)?.add_dropped(&attended)?)
    }
}
