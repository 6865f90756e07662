//! CAWN: Wang et al., *Inductive Representation Learning in Temporal Networks via Causal Anonymous Walks* (2021).

use cross_graph::{NO_TEXT, NodeId, Past, Random, TextId, mix};
use cross_nn::{
    Blend, Error, Group, Joined, Matrix, Result, Scope,
    layers::{Linear, Lstm, LstmState, PostBlock},
    simd::exp,
};
use rustc_hash::FxHashMap;

use crate::{
    Backbone, Batch, Facts, Fusion, ModelConfig, Shape, Subject,
    blocks::{CountEncoder, Ends, EventReader, TextMap, end_to_end, side_by_side},
};

/// The number of a node's latest events that a hop draws from.
const WINDOW: usize = 256;
const MAX_HOPS: usize = 3;
const MAX_WALKS: usize = 4096;

/// Two BiLSTMs that read each anonymised walk, and a Transformer block over each end's walks.
pub struct Cawn {
    nodes: TextMap,
    events: EventReader,
    positions: CountEncoder,
    /// The forward and backward LSTMs of whole steps, and of their positional encodings alone.
    ///
    /// A walk is read at its last step, where the backward half of a BiLSTM has seen that step only.
    readers: [[Lstm; 2]; 2],
    walk: Linear,
    block: PostBlock,
    output: Linear,
    config: ModelConfig,
    time_scale: f64,
}

struct Step<'a> {
    /// The node that the step reached, seen at the time of the event that led to it.
    at: Subject<'a>,
    text: TextId,
    parent: usize,
}

/// The backward walks from one node, as a tree.
struct Walks<'a> {
    depths: Vec<Vec<Step<'a>>>,
    /// How often each node occurs at each depth.
    counts: FxHashMap<NodeId, [u32; MAX_HOPS + 1]>,
}

impl<'a> Walks<'a> {
    /// Draws the walks. They depend on the time and the history alone, so a score is the same in any batch.
    fn from(root: Subject<'a>, hops: usize, branches: usize, time_scale: f64) -> Walks<'a> {
        let mut random = Random::new(mix(root.past.now().seed(), root.past.history(root.node).len() as u64));
        let mut depths = vec![vec![Step { at: root, text: NO_TEXT, parent: 0 }]];
        for hop in 0..hops {
            let mut steps = Vec::new();
            for (parent, &Step { at: Subject { node, past }, .. }) in depths[hop].iter().enumerate() {
                let links = past.recent(node, WINDOW);
                let Some(&latest) = links.last() else { continue };
                let mut total = 0.0;
                let weight = |&link| f64::from(exp(((past.age(latest) - past.age(link)) / time_scale) as f32));
                let bounds: Vec<f64> = links
                    .iter()
                    .map(weight)
                    .map(|weight| {
                        total += weight;
                        total
                    })
                    .collect();
                steps.extend((0..branches).map(|_| {
                    let draw = total * random.unit();
                    let link = links[bounds.partition_point(|&bound| bound < draw)];
                    let event = past.event(link);
                    Step {
                        at: Subject { node: link.partner(), past: past.rewind(event.time) },
                        text: event.text,
                        parent,
                    }
                }));
            }
            depths.push(steps);
        }
        let mut counts = FxHashMap::<_, [u32; MAX_HOPS + 1]>::default();
        for (depth, steps) in depths.iter().enumerate() {
            steps.iter().for_each(|step| counts.entry(step.at.node).or_default()[depth] += 1);
        }
        Walks { depths, counts }
    }

    fn root(&self) -> Past<'a> {
        self.depths[0][0].at.past
    }

    /// The steps at this depth that no step follows.
    fn last_steps(&self, depth: usize) -> impl Iterator<Item = usize> {
        let next = self.depths.get(depth + 1).map_or(&[][..], Vec::as_slice);
        (0..self.depths[depth].len()).filter(|index| next.binary_search_by_key(index, |step| step.parent).is_err())
    }
}

/// For each of the trees' steps at `depth`, its parent's row among their steps at the depth before.
fn parent_rows(trees: &[&Walks], depth: usize) -> Vec<u32> {
    let mut rows = Vec::new();
    let mut first = 0;
    for tree in trees {
        rows.extend(tree.depths[depth].iter().map(|step| (first + step.parent) as u32));
        first += tree.depths[depth.saturating_sub(1)].len();
    }
    rows
}

/// For each tree, the row of each walk's last step, where all steps are laid out by depth and then by tree.
fn walk_rows(trees: &[&Walks], hops: usize, branches: usize) -> Vec<Vec<u32>> {
    let mut walks = vec![Vec::new(); trees.len()];
    let mut first = 0;
    for depth in 0..=hops {
        // A walk that ends early stands for all that it would have become.
        let copies = if depth == 0 { 1 } else { branches.pow((hops - depth) as u32) };
        for (tree, rows) in trees.iter().zip(&mut walks) {
            rows.extend(tree.last_steps(depth).flat_map(|step| std::iter::repeat_n((first + step) as u32, copies)));
            first += tree.depths[depth].len();
        }
    }
    walks
}

impl Cawn {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<Cawn> {
        let &ModelConfig { width, layers: hops, neighbours, .. } = config;
        if hops > MAX_HOPS || neighbours.saturating_pow(hops as u32) > MAX_WALKS {
            return Err(Error::msg(format!(
                "cawn takes at most {MAX_HOPS} hops and {MAX_WALKS} walks: lower model.layers or model.neighbours"
            )));
        }
        let half = width.div_ceil(2);
        let quarter = width.div_ceil(4);
        let reader = |name: &str, inputs, width| -> Result<_> {
            let scope = scope.at(name);
            Ok([
                Lstm::new(&scope.at("forward"), inputs, width)?,
                Lstm::of_one_step(&scope.at("backward"), inputs, width)?,
            ])
        };
        let shares = [0, 1, 2, 3].map(|depth| (neighbours as f32).powi(-depth));
        Ok(Cawn {
            nodes: TextMap::new(&scope.at("nodes"), facts, width)?,
            events: EventReader::new(scope, config, facts)?,
            positions: CountEncoder::of_lists(&scope.at("positions"), hops + 1, shares, width)?,
            readers: [reader("steps", 3 * width + config.time_width, half)?, reader("places", width, quarter)?],
            walk: Linear::new(&scope.at("walk"), 2 * (half + quarter), width)?,
            block: PostBlock::new(&scope.at("block"), width, config.heads, 4 * width)?,
            output: Linear::new(&scope.at("output"), width, width)?,
            config: config.clone(),
            time_scale: config.time_scale * facts.span,
        })
    }

    /// The inputs of the two readers at one depth: a row for each step of each end's tree.
    fn steps(&self, batch: &Batch, trees: &[&Walks], depth: usize) -> Result<[Joined; 2]> {
        let steps =
            || trees.iter().enumerate().flat_map(|(end, tree)| tree.depths[depth].iter().map(move |step| (end, step)));
        let counts = steps().map(|(end, step)| {
            [end & !1, end | 1].map(|side| trees[side].counts.get(&step.at.node).copied().unwrap_or_default())
        });
        let (positions, rows) = self.positions.forward_lists(&batch.pass, counts)?;
        let positions = || Joined::default().with_rows(&positions, rows.iter().copied());
        let nodes: Vec<_> = steps().map(|(end, step)| trees[end].root().node_input(step.at.node)).collect();
        let (texts, ages): (Vec<_>, Vec<_>) =
            steps().map(|(end, step)| (step.text, trees[end].root().now().since(step.at.past.now()))).unzip();
        let whole = self.nodes.join(positions()?, batch, &nodes)?;
        Ok([self.events.join(whole, &batch.pass, batch.inputs, &texts, &ages)?, positions()?])
    }
}

impl Backbone for Cawn {
    /// Returns [z_source ‖ z_candidate], `[pairs, 2 × width]`.
    fn encode(&self, batch: &Batch, _: &mut Fusion) -> Result<Joined> {
        let ends = Ends::of(batch);
        let hops = self.config.layers;
        let branches = self.config.neighbours;
        let trees: Vec<_> =
            ends.subjects.iter().map(|&root| Walks::from(root, hops, branches, self.time_scale)).collect();
        let trees: Vec<_> = ends.indices.iter().map(|&index| &trees[index as usize]).collect();

        let mut read = batch.pass.filled(0.0, 0, self.config.width)?; // [steps, width], depth by depth
        let mut states: [Option<LstmState>; 2] = [None, None];
        for depth in 0..=hops {
            let parents = parent_rows(&trees, depth);
            let steps = self.steps(batch, &trees, depth)?;
            let mut outputs = Vec::new();
            for (([forward, backward], steps), state) in self.readers.iter().zip(steps).zip(&mut states) {
                let next = forward.forward(&steps, state.as_ref().map(|state| (state, &parents[..])))?;
                outputs.extend([state.insert(next).output.clone(), backward.forward(&steps, None)?.output]);
            }
            read = read.stack(&self.walk.forward(&Matrix::join(&outputs.iter().collect::<Vec<_>>())?)?)?;
        }
        let walks = walk_rows(&trees, hops, branches);
        let ranges = end_to_end(walks.iter().map(Vec::len));
        let groups: Vec<_> = ranges.iter().cloned().map(Group::within).collect();
        let attended = self.block.forward(&read.gather(walks.concat())?, &groups)?; // [walks, width]
        side_by_side(&self.output.forward(&attended.blend(&Blend::means(ranges))?)?)
    }

    fn shape(&self) -> Shape {
        Shape::of_pairs(self.config.width, 512 / self.config.neighbours.pow(self.config.layers as u32))
    }
}

#[cfg(test)]
mod tests {
    use cross_graph::GraphBuilder;

    use super::*;

    #[test]
    fn walks_go_back_in_time_and_fill_each_depth() {
        let mut builder = GraphBuilder::default();
        for (source, destination, time) in [("a", "b", 1), ("u", "a", 2), ("u", "b", 3), ("b", "late", 4)] {
            builder.event(source, destination, time.into(), "");
        }
        let graph = builder.build();
        let node = |name| graph.nodes().find(name).unwrap();
        let walks = Walks::from(Subject { node: node("u"), past: graph.before(9.into()) }, 2, 30, 1.0);
        assert_eq!([0, 1, 2].map(|depth| walks.counts.values().map(|counts| counts[depth]).sum::<u32>()), [1, 30, 900]);
        assert!(!walks.counts.contains_key(&node("late")) && walks.counts[&node("b")][1] > 15);
    }
}
