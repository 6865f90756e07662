//! TPNet: Lu et al., *Improving Temporal Link Prediction via Temporal Walk Matrix Projection* (2024).

use cross_graph::{Event, NodeId, Past, Random, Time};
use cross_nn::{
    Blend, Joined, Pass, Result, Scope,
    layers::{Mixer, Mlp},
    simd::{add_scaled, dot, vectorised},
};
use rustc_hash::FxHashMap;

use crate::{
    Backbone, Batch, Facts, Fusion, Inputs, ModelConfig, Shape, State, Stateful, Subject,
    blocks::{Distinct, EventReader, Sequences, TextMap, side_by_side},
};

/// The number of walk lengths, which are 0 to 3 steps.
const LENGTHS: usize = 4;
const GRAM: usize = 4 * LENGTHS * LENGTHS;

/// An MLP-Mixer over each end's latest events, with relative encodings from projected walk counts.
pub struct TpNet {
    nodes: TextMap,
    events: EventReader,
    relation: Mlp,
    token: Mlp,
    mixers: Vec<Mixer>,
    config: ModelConfig,
    rank: usize,
    rate: f64,
}

/// Random projections of the decayed numbers of walks from each node.
#[derive(Clone)]
struct Projections {
    /// P⁰ to P³ of a node, end to end, as of the node's last update.
    rows: FxHashMap<NodeId, (Vec<f32>, Time)>,
    now: Time,
    rank: usize,
    rate: f64,
}

impl Projections {
    /// A node's projections as of the last commit. `first` gives the P⁰ of a node that has had no event.
    fn of(&self, node: NodeId, first: impl Fn(NodeId) -> Vec<f32>) -> Vec<f32> {
        let Some((rows, time)) = self.rows.get(&node) else {
            return [first(node), vec![0.0; (LENGTHS - 1) * self.rank]].concat();
        };
        // Far smaller values would be subnormal in the products, which is slow.
        let decay = |length: usize| (-self.rate * length as f64 * self.now.since(*time)).max(-30.0).exp() as f32;
        let decayed = rows.chunks(self.rank).enumerate().map(|(length, row)| (decay(length), row));
        decayed.flat_map(|(decay, row)| row.iter().map(move |value| decay * value)).collect()
    }

    fn add(&mut self, events: &[Event], first: impl Fn(NodeId) -> Vec<f32>) {
        self.now = events.last().map_or(self.now, |event| event.time);
        let (nodes, indices) = Distinct::of(events.iter().flat_map(|event| [event.source, event.destination]));
        let before: Vec<_> = nodes.iter().map(|&node| self.of(node, &first)).collect();
        let mut after = before.clone();
        for (end, &index) in indices.iter().enumerate() {
            let weight = (-self.rate * self.now.since(events[end / 2].time)).exp() as f32;
            let shorter = &before[indices[end ^ 1] as usize][..(LENGTHS - 1) * self.rank];
            add_scaled(&mut after[index as usize][self.rank..], weight, shorter);
        }
        self.rows.extend(nodes.into_iter().zip(after.into_iter().map(|rows| (rows, self.now))));
    }
}

/// A node's P⁰ follows from its name, so it needs no storing and is the same in any copy of the graph.
fn first_projection(past: Past, node: NodeId, rank: usize) -> Vec<f32> {
    let mut random = Random::named(0, past.name(node));
    let size = (rank as f32).sqrt().recip();
    (0..rank).map(|_| if random.bits() >> 63 == 0 { size } else { -size }).collect()
}

/// ln(1 + ReLU(·)) of the inner products of two nodes' projections.
fn products(a: &[f32], b: &[f32]) -> [[f32; LENGTHS]; LENGTHS] {
    let rank = a.len() / LENGTHS;
    let mut products = [[0.0; LENGTHS]; LENGTHS];
    vectorised(
        #[inline(always)]
        || {
            for (row, a) in products.iter_mut().zip(a.chunks(rank)) {
                for (product, b) in row.iter_mut().zip(b.chunks(rank)) {
                    *product = (1.0 + dot(a, b).clamp(0.0, f32::MAX)).ln();
                }
            }
        },
    );
    products
}

/// The pairs of nodes whose relative encodings a batch needs.
struct Relations {
    /// The distinct pairs.
    pairs: Vec<[NodeId; 2]>,
    /// For each slot, the index of its pair with the source, and of its pair with the candidate.
    to_ends: [Vec<u32>; 2],
    /// For each (source, candidate), its index.
    own: Vec<u32>,
}

impl Relations {
    fn of(ends: &[Subject], slots: &Sequences) -> Relations {
        let mut pairs = Distinct::default();
        let mut to_ends = [Vec::new(), Vec::new()];
        for (end, range) in slots.ranges.iter().enumerate() {
            for (rows, other) in to_ends.iter_mut().zip(&ends[end & !1..]) {
                rows.extend(slots.nodes[range.clone()].iter().map(|&node| pairs.index([node, other.node])));
            }
        }
        let own = ends.chunks(2).map(|pair| pairs.index([pair[0].node, pair[1].node])).collect();
        Relations { pairs: pairs.keys, to_ends, own }
    }
}

impl TpNet {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<TpNet> {
        let width = config.width;
        let mixers = (0..config.layers).map(|layer| Mixer::new(&scope.at(layer), config.neighbours, width));
        Ok(TpNet {
            nodes: TextMap::new(&scope.at("nodes"), facts, width)?,
            events: EventReader::new(scope, config, facts)?,
            relation: Mlp::new(&scope.at("relation"), GRAM, 2 * width, width)?,
            token: Mlp::new(&scope.at("token"), 4 * width + config.time_width, 2 * width, width)?,
            mixers: mixers.collect::<Result<_>>()?,
            config: config.clone(),
            // The paper's 10 ln(2 events), in whole vector registers.
            rank: (10 * (2.0 * facts.events.max(2) as f64).ln() as usize).next_multiple_of(16),
            rate: (config.time_scale * facts.span).recip(),
        })
    }

    /// The flattened Gram matrix of each pair of nodes.
    fn grams(&self, projections: &Projections, past: Past, pairs: &[[NodeId; 2]]) -> Vec<f32> {
        let (nodes, indices) = Distinct::of(pairs.iter().flatten().copied());
        let rows: Vec<_> =
            nodes.iter().map(|&node| projections.of(node, |node| first_projection(past, node, self.rank))).collect();
        let own: Vec<_> = rows.iter().map(|rows| products(rows, rows)).collect();
        let mut grams = Vec::with_capacity(GRAM * pairs.len());
        for [a, b] in indices.as_chunks().0.iter().map(|both: &[u32; 2]| both.map(|index| index as usize)) {
            let across = products(&rows[a], &rows[b]);
            grams.extend((0..LENGTHS).flat_map(|row| [own[a][row], across[row]]).flatten());
            grams.extend((0..LENGTHS).flat_map(|row| [across.map(|values| values[row]), own[b][row]]).flatten());
        }
        grams
    }
}

impl Backbone for TpNet {
    /// Returns [z_source ‖ z_candidate ‖ their relative encoding], `[pairs, 3 × width]`.
    fn encode(&self, batch: &Batch, _: &mut Fusion) -> Result<Joined> {
        let ends = batch.ends();
        let length = self.config.neighbours;
        let pass = &batch.pass;
        let slots = Sequences::of(&ends, length);
        let Relations { pairs, to_ends, own } = Relations::of(&ends, &slots);
        let grams = self.grams(batch.state()?, ends[0].past, &pairs);
        let relations = self.relation.forward(&pass.constant(grams, pairs.len(), GRAM)?)?; // [node pairs, width]

        let parts = to_ends.into_iter().try_fold(Joined::default(), |parts, rows| parts.with_rows(&relations, rows))?;
        let parts = self.nodes.join(parts, batch, &slots.node_texts)?;
        let ages: Vec<_> = slots.ages.iter().map(|age| age.ln_1p()).collect();
        let parts = self.events.join(parts, pass, batch.inputs, &slots.texts, &ages)?;
        let tokens = self.token.forward_joined(&parts)?.blend(&slots.padding(length))?; // [ends × neighbours, width]
        let tokens = self.mixers.iter().try_fold(tokens, |tokens, mixer| mixer.forward(&tokens))?;
        let z = tokens.blend(&Blend::means((0..ends.len()).map(|end| end * length..(end + 1) * length)))?;
        side_by_side(&z)?.with_rows(&relations, own)
    }

    fn shape(&self) -> Shape {
        Shape { pair: 3 * self.config.width, ..Shape::of_pairs(self.config.width, 512 / self.config.neighbours) }
    }

    fn stateful(&self) -> Option<&dyn Stateful> {
        Some(self)
    }
}

impl Stateful for TpNet {
    fn commit_every(&self) -> usize {
        self.config.commit_every
    }

    fn start(&self) -> State {
        State::new(Projections { rows: FxHashMap::default(), now: Time::MIN, rank: self.rank, rate: self.rate })
    }

    fn commit(&self, state: &mut State, _: &Pass, _: Inputs, past: Past, first: usize) -> Result<()> {
        state.get_mut::<Projections>()?.add(&past.events()[first..], |node| first_projection(past, node, self.rank));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_unit_vectors_the_projections_are_the_walk_counts() {
        let unit = |node: NodeId| (0..3).map(|index| f32::from(index == node)).collect();
        let two_steps = |rate, [start, end]: [NodeId; 2]| {
            let mut projections = Projections { rows: FxHashMap::default(), now: Time::MIN, rank: 3, rate };
            for (source, destination) in [(0, 1), (1, 2)] {
                projections
                    .add(&[Event { time: i64::from(source).into(), source, destination, text: 0, label: 0 }], unit);
            }
            projections.of(start, unit)[2 * 3 + end as usize]
        };
        assert_eq!([two_steps(0.0, [2, 0]), two_steps(0.0, [0, 2])], [1.0, 0.0]);
        assert_eq!(two_steps(std::f64::consts::LN_2, [2, 0]), 0.5);
    }
}
