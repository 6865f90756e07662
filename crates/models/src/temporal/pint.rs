//! PINT: Souza et al., *Provably Expressive Temporal Graph Networks* (2022).

use std::ops::Range;

use cross_graph::{Event, NodeId, Past, TextId};
use cross_nn::{
    Activation, Blend, Error, Joined, Matrix, Pass, Result, Scope,
    layers::{Linear, Mlp},
    simd::{add_scaled, exp, vectorised},
};
use rustc_hash::FxHashMap;

use crate::{
    Backbone, Batch, Facts, Fusion, Inputs, ModelConfig, Shape, State, Stateful, Subject, TextKind,
    blocks::{Cells, Distinct, EventReader, Memory, TextMap, described, distinct_described, side_by_side},
};

/// The limit on nodes. Walks of three steps soon join most pairs, at 12 bytes a pair, so this many take up to 4.8 GB.
const MAX_NODES: usize = 20_000;
/// The width of the positional features ρ: walks of 0 to 3 steps, to each of the two ends.
const POSITION: usize = 8;

/// A memory under layers of decayed sums, with counts of temporal walks as positional features.
pub struct Pint {
    memory: Memory,
    nodes: TextMap,
    events: EventReader,
    layers: Vec<Layer>,
    config: ModelConfig,
    half_life: f64,
}

struct Layer {
    /// The first of a message's two maps.
    message: Linear,
    /// The second, which is applied after the sum.
    sum: Linear,
    merge: Mlp,
}

/// The numbers of time-respecting walks between nodes, which are numbered as they appear.
#[derive(Clone, Default)]
struct Walks {
    indices: FxHashMap<NodeId, usize>,
    /// The counts, by the node where the walks end, by their length less 1, and by their start. Trailing zeros are left
    /// out.
    to: Vec<[Vec<f32>; 3]>,
}

fn too_many_nodes() -> Error {
    Error::msg(format!("pint counts walks between all pairs of nodes, so it takes at most {MAX_NODES}: use tpnet"))
}

impl Walks {
    fn add(&mut self, event: &Event) -> Result<()> {
        let ends = [event.source, event.destination].map(|node| {
            let next = self.indices.len();
            *self.indices.entry(node).or_insert(next)
        });
        if self.indices.len() > MAX_NODES {
            return Err(too_many_nodes());
        }
        self.to.resize_with(self.indices.len(), Default::default);
        let Ok([u, v]) = self.to.get_disjoint_mut(ends) else { return Ok(()) };
        let extend = |longer: &mut Vec<f32>, shorter: &[f32]| {
            longer.resize(longer.len().max(shorter.len()), 0.0);
            vectorised(
                #[inline(always)]
                || add_scaled(longer, 1.0, shorter),
            );
        };
        // The longest first, so that each reads the counts from before this event.
        for length in [2, 1] {
            extend(&mut u[length], &v[length - 1]);
            extend(&mut v[length], &u[length - 1]);
        }
        for (direct, start) in [(&mut u[0], ends[1]), (&mut v[0], ends[0])] {
            direct.resize(direct.len().max(start + 1), 0.0);
            direct[start] += 1.0;
        }
        Ok(())
    }

    fn counts(&self, start: NodeId, end: NodeId) -> [f32; 4] {
        let indices = self.indices.get(&start).zip(self.indices.get(&end));
        let count =
            |length: usize| indices.and_then(|(&start, &end)| self.to[end][length].get(start).copied()).unwrap_or(0.0);
        [f32::from(start == end), count(0), count(1), count(2)]
    }

    fn shares(&self, start: NodeId, end: NodeId) -> [f32; 4] {
        let counts = self.counts(start, end);
        counts.map(|count| count / (counts.iter().sum::<f32>() + 1e-4))
    }
}

/// The nodes at one distance from the ends, each with its end, since ρ depends on that.
#[derive(Default)]
struct Level {
    members: Vec<(u32, NodeId)>,
    /// Each member's range among the links.
    sets: Vec<Range<usize>>,
    /// The index of each link's partner in the next level.
    partners: Vec<u32>,
    texts: Vec<TextId>,
    weights: Vec<f32>,
}

impl Pint {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<Pint> {
        if facts.identities > MAX_NODES {
            return Err(too_many_nodes());
        }
        let width = config.width;
        let layer = |layer| {
            let scope = scope.at(layer);
            Ok(Layer {
                message: Linear::new(&scope.at("message"), 2 * width + POSITION, width)?,
                sum: Linear::without_bias(&scope.at("sum"), width, width)?,
                merge: Mlp::new(&scope.at("merge"), 2 * width + POSITION, width, width)?,
            })
        };
        Ok(Pint {
            memory: Memory::gated(&scope.at("memory"), config)?,
            nodes: TextMap::new(&scope.at("nodes"), facts, width)?,
            events: EventReader::new(scope, config, facts)?,
            layers: (0..config.layers).map(layer).collect::<Result<_>>()?,
            config: config.clone(),
            half_life: config.time_scale * facts.span,
        })
    }

    /// Lays out the ends' neighbourhoods, from the ends themselves to the leaves.
    fn levels(&self, ends: &[Subject]) -> Vec<Level> {
        let mut levels =
            vec![Level { members: (0..).zip(ends).map(|(end, own)| (end, own.node)).collect(), ..Level::default() }];
        for depth in 0..self.layers.len() {
            let level = &mut levels[depth];
            let mut next = Distinct::default();
            for &(end, node) in &level.members {
                let past = ends[end as usize].past;
                let start = level.partners.len();
                let links = past.recent(node, self.config.neighbours);
                let rate = std::f64::consts::LN_2 / (self.half_life * (links.len() as f64).sqrt());
                for &link in links {
                    level.partners.push(next.index((end, link.partner())));
                    level.texts.push(past.event(link).text);
                    level.weights.push(exp((-rate * past.age(link)).max(-40.0) as f32));
                }
                level.sets.push(start..level.partners.len());
            }
            levels.push(Level { members: next.keys, ..Level::default() });
        }
        levels
    }
}

impl Backbone for Pint {
    /// Returns [z_source ‖ z_candidate], `[pairs, 2 × width]`.
    fn encode(&self, batch: &Batch, _: &mut Fusion) -> Result<Joined> {
        let (cells, walks): &(Cells, Walks) = batch.state()?;
        let ends = batch.ends();
        let levels = self.levels(&ends);
        let pass = &batch.pass;
        let members = levels.iter().flat_map(|level| &level.members);
        let (nodes, texts, rows) =
            distinct_described(members.map(|&(end, node)| described(ends[end as usize].past, node)));
        let first = self.memory.read(cells, &nodes, &self.events, batch)?.add(&self.nodes.of_nodes(batch, texts)?)?;
        let positions = |level: &Level| {
            let both =
                |&(end, node): &(u32, NodeId)| [end, end ^ 1].map(|end| walks.shares(node, ends[end as usize].node));
            pass.constant(level.members.iter().flat_map(both).flatten().collect(), level.members.len(), POSITION)
        };
        let mut rows = &rows[..];
        let mut own_rows =
            |level: &Level| rows.split_off(rows.len() - level.members.len()..).unwrap_or_default().to_vec();

        let leaves = &levels[self.layers.len()];
        let mut states = first.clone();
        let mut state_rows = own_rows(leaves);
        let mut below = positions(leaves)?;
        for (layer, level) in self.layers.iter().zip(levels.iter().rev().skip(1)) {
            let (texts, text_rows) =
                self.events.texts.forward(pass, batch.inputs, TextKind::Event, level.texts.iter().copied())?;
            let links = Joined::default()
                .with_rows(&states, level.partners.iter().map(|&partner| state_rows[partner as usize]))?
                .with_rows(&texts, text_rows)?
                .with_rows(&below, level.partners.iter().copied())?;
            let messages = layer.message.forward_joined(&links)?.activate(Activation::Relu)?; // [links, width]
            let sums: Matrix = messages.blend(&Blend::sums(level.sets.iter().cloned(), |link| level.weights[link]))?;
            below = positions(level)?;
            let parts = Joined::from(layer.sum.forward(&sums)?.dropout()?)
                .with_rows(&first, own_rows(level))?
                .with(below.clone());
            (states, state_rows) = (layer.merge.forward_joined(&parts)?, (0..level.members.len() as u32).collect());
        }
        side_by_side(&states)
    }

    fn shape(&self) -> Shape {
        Shape::of_pairs(self.config.width, self.config.tree_batch() / 2)
    }

    fn stateful(&self) -> Option<&dyn Stateful> {
        Some(self)
    }
}

impl Stateful for Pint {
    fn commit_every(&self) -> usize {
        self.memory.commit_every
    }

    fn start(&self) -> State {
        State::new((Cells::default(), Walks::default()))
    }

    fn commit(&self, state: &mut State, pass: &Pass, inputs: Inputs, past: Past, first: usize) -> Result<()> {
        let (cells, walks): &mut (Cells, Walks) = state.get_mut()?;
        let events = &past.events()[first..];
        events.iter().try_for_each(|event| walks.add(event))?;
        self.memory.write(cells, events, &self.events, pass, inputs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_follows_the_order_of_the_events() -> Result<()> {
        let mut walks = Walks::default();
        let [a, b, c] = [7, 8, 9];
        for (source, destination) in [(a, b), (b, c)] {
            walks.add(&Event { time: 0.into(), source, destination, text: 0, label: 0 })?;
        }
        assert_eq!([walks.counts(a, c), walks.counts(c, a)], [[0.0, 0.0, 1.0, 0.0], [0.0; 4]]);
        assert_eq!([walks.counts(b, b), walks.counts(c, b)], [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0]]);
        Ok(())
    }
}
