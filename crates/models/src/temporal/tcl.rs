//! TCL: Wang et al., *Transformer-based Dynamic Graph Modelling via Contrastive Learning* (2021), in DyGLib's form.

use std::ops::Range;

use cross_nn::{
    Group, Init, Joined, Matrix, Result, Scope, Weight,
    layers::{Linear, PostBlock},
};

use crate::{
    Backbone, Batch, Facts, Fusion, ModelConfig, Shape,
    blocks::{Ends, EventReader, Sequences, TextMap, end_to_end, side_by_side},
};

/// Two Transformer streams, over the source's and the candidate's histories, that attend to each other.
pub struct Tcl {
    nodes: TextMap,
    events: EventReader,
    token: Linear,
    positions: Weight,
    /// One block for each layer. It runs within each sequence, and then across the pair's two.
    blocks: Vec<PostBlock>,
    output: Linear,
    width: usize,
    neighbours: usize,
}

fn within(ranges: &[Range<usize>]) -> Vec<Group> {
    ranges.iter().cloned().map(Group::within).collect()
}

/// Each slot's position: 0 for the node itself, and for its events the count back from the latest, which is 1.
fn positions(sequences: &[Range<usize>]) -> impl Iterator<Item = u32> {
    sequences.iter().flat_map(|range| [0].into_iter().chain((1..range.len() as u32).rev()))
}

/// The slots that give each end a copy of its subject's sequence, and each end's range among them.
fn rows_of_ends(ends: &Ends, sequences: &[Range<usize>]) -> (Vec<u32>, Vec<Range<usize>>) {
    let shared = || ends.indices.iter().map(|&index| sequences[index as usize].clone());
    (shared().flatten().map(|row| row as u32).collect(), end_to_end(shared().map(|range| range.len())))
}

impl Tcl {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<Tcl> {
        let &ModelConfig { width, neighbours, .. } = config;
        let blocks = (0..config.layers).map(|layer| PostBlock::new(&scope.at(layer), width, config.heads, 4 * width));
        Ok(Tcl {
            nodes: TextMap::new(&scope.at("nodes"), facts, width)?,
            events: EventReader::new(scope, config, facts)?,
            token: Linear::new(&scope.at("token"), 2 * width + config.time_width, width)?,
            positions: scope.weight("positions", (neighbours + 1, width), Init::Uniform(0.3))?,
            blocks: blocks.collect::<Result<_>>()?,
            output: Linear::new(&scope.at("output"), width, width)?,
            width,
            neighbours,
        })
    }

    /// Returns each end's tokens after the first attention within its sequence, and each end's range among them.
    ///
    /// The first attention does not depend on the other end, so it runs once for each distinct end.
    fn first_tokens(&self, batch: &Batch) -> Result<(Matrix, Vec<Range<usize>>)> {
        let ends = Ends::of(batch);
        let slots = Sequences::led_by_their_nodes(&ends.subjects, self.neighbours);
        let parts = self.nodes.join(Joined::default(), batch, &slots.node_texts)?;
        let parts = self.events.join(parts, &batch.pass, batch.inputs, &slots.texts, &slots.ages)?;
        let tokens = self.token.forward_joined(&parts)?; // [slots, width]
        let tokens = tokens.add(&batch.pass.weight(&self.positions).gather(positions(&slots.ranges))?)?;
        let tokens = self.blocks[0].forward(&tokens, &within(&slots.ranges))?;
        let (rows, ranges) = rows_of_ends(&ends, &slots.ranges);
        Ok((tokens.gather(rows)?, ranges))
    }
}

impl Backbone for Tcl {
    /// Returns [z_source ‖ z_candidate], `[pairs, 2 × width]`.
    fn encode(&self, batch: &Batch, fusion: &mut Fusion) -> Result<Joined> {
        fusion.start(batch, &batch.ends())?;
        let (mut tokens, ranges) = self.first_tokens(batch)?;
        let own = || ranges.iter().map(|range| range.start);
        let across = |queries: &dyn Fn(usize) -> Range<usize>| -> Vec<Group> {
            (0..ranges.len()).map(|end| Group { queries: queries(end), keys: ranges[end ^ 1].clone() }).collect()
        };
        for [block, next] in self.blocks.array_windows() {
            tokens = block.forward_over(&tokens, &tokens, &across(&|end| ranges[end].clone()))?;
            if fusion.is_active() {
                let mixed = fusion.mix(&tokens.gather(own().map(|row| row as u32))?)?;
                tokens = tokens.replace_rows(own(), &mixed)?;
            }
            tokens = next.forward(&tokens, &within(&ranges))?;
        }
        // Only the nodes' own tokens are read in the end, so only they are queries.
        let queries = tokens.gather(own().map(|row| row as u32))?; // [ends, width]
        let states =
            self.blocks[self.blocks.len() - 1].forward_over(&queries, &tokens, &across(&|end| end..end + 1))?;
        fusion.mix(&states)?;
        side_by_side(&fusion.finish(&self.output.forward(&states)?)?)
    }

    fn shape(&self) -> Shape {
        Shape::of_pairs(self.width, 512 / (self.neighbours + 1))
    }
}
