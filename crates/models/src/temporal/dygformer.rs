//! DyGFormer: Yu et al., *Towards Better Dynamic Graph Learning* (2023).

use std::ops::Range;

use cross_graph::{EventId, Past};
use cross_nn::{
    Blend, Group, Joined, Matrix, Result, Scope,
    layers::{Linear, PreBlock, TimeEncoder},
};

use crate::{
    Backbone, Batch, Facts, Fusion, Mixing, ModelConfig, Shape, Subject, TextKind,
    blocks::{CountEncoder, Sequences, encode_ages, side_by_side, text_rows},
};

/// A Transformer over the patched histories of a pair's two nodes, as one sequence.
pub struct DyGFormer {
    time: TimeEncoder,
    co_occurrence: CountEncoder,
    /// The maps of the four channels (nodes, events, ages and counts): one for each offset in a patch.
    channels: [Vec<Linear>; 4],
    blocks: Vec<PreBlock>,
    output: Linear,
    config: ModelConfig,
    facts: Facts,
}

/// Cuts sequences into patches. Returns each patch's slots up to its sequence's end, and each sequence's patches.
fn patches(sequences: &[Range<usize>], patch: usize) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
    let mut patches = Vec::new();
    let mut ranges = Vec::new();
    for sequence in sequences {
        let start = patches.len();
        patches.extend(sequence.clone().step_by(patch).map(|first| first..sequence.end));
        ranges.push(start..patches.len());
    }
    (patches, ranges)
}

impl DyGFormer {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<DyGFormer> {
        let channel = config.channel_width;
        let text = facts.text_width().max(1);
        let maps = |name: &str, inputs| {
            let make = |offset| if offset == 0 { Linear::new } else { Linear::without_bias };
            (0..config.patch)
                .map(|offset| make(offset)(&scope.at(name).at(offset), inputs, channel))
                .collect::<Result<Vec<_>>>()
        };
        let block = |layer| PreBlock::new(&scope.at(layer), 4 * channel, config.heads);
        Ok(DyGFormer {
            time: TimeEncoder::new(&scope.at("time"), config.time_width)?,
            co_occurrence: CountEncoder::new(&scope.at("co_occurrence"), channel)?,
            channels: [
                maps("nodes", text)?,
                maps("events", text)?,
                maps("ages", config.time_width)?,
                maps("counts", channel)?,
            ],
            blocks: (0..config.layers).map(block).collect::<Result<_>>()?,
            output: Linear::new(&scope.at("output"), 4 * channel, config.width)?,
            config: config.clone(),
            facts: facts.clone(),
        })
    }

    /// Returns each channel's distinct values and the row of each slot, so that a value is mapped once.
    fn features(&self, batch: &Batch, slots: &Sequences) -> Result<[(Matrix, Vec<u32>); 4]> {
        let pass = &batch.pass;
        let ends = batch.ends();
        let name = |past: Past, node| {
            let summary = (self.config.mixing == Mixing::StructuralOnly).then(|| past.chain(node).last()).flatten();
            summary.map_or((TextKind::Node, past.node_input(node)), |summary| (TextKind::Summary, summary.text))
        };
        let names = ends
            .iter()
            .zip(&slots.ranges)
            .flat_map(|(end, range)| slots.nodes[range.clone()].iter().map(|&node| name(end.past, node)));
        Ok([
            text_rows(pass, batch.inputs, &self.facts, names)?,
            text_rows(pass, batch.inputs, &self.facts, slots.texts.iter().map(|&text| (TextKind::Event, text)))?,
            encode_ages(&self.time, pass, slots.ages.iter().copied())?,
            self.co_occurrence.forward(pass, slots.co_occurrences())?,
        ])
    }

    /// Shares each token's weight among the events of its patch.
    fn attended(&self, subjects: &[Subject], sequences: &[Range<usize>], weights: &[f32]) -> Vec<(EventId, f32)> {
        let patch = self.config.patch;
        let mut attended = Vec::new();
        for (Subject { node, past }, tokens) in subjects.iter().zip(sequences) {
            let links = past.recent(*node, self.config.neighbours).iter().zip(1..);
            attended
                .extend(links.map(|(link, slot)| (link.event(), weights[tokens.start + slot / patch] / patch as f32)));
        }
        attended
    }

    /// Returns a token for each patch, `[patches, 4 × channel_width]`, and each sequence's range among them.
    fn tokens(&self, batch: &Batch, slots: &Sequences) -> Result<(Matrix, Vec<Range<usize>>)> {
        let (patches, sequences) = patches(&slots.ranges, self.config.patch);
        let channel = |((table, rows), maps): ((Matrix, Vec<u32>), &Vec<Linear>)| {
            let at = |offset: usize| {
                let mut picks = Blend::default();
                patches.iter().for_each(|patch| picks.push(patch.clone().nth(offset).map(|slot| (rows[slot], 1.0))));
                maps[offset].forward(&table)?.blend(&picks)
            };
            (1..maps.len()).try_fold(at(0)?, |sum, offset| sum.add(&at(offset)?))
        };
        let channels =
            self.features(batch, slots)?.into_iter().zip(&self.channels).map(channel).collect::<Result<Vec<_>>>()?;
        Ok((Matrix::join(&channels.iter().collect::<Vec<_>>())?, sequences))
    }
}

impl Backbone for DyGFormer {
    /// Returns [z_source ‖ z_candidate], `[pairs, 2 × width]`.
    fn encode(&self, batch: &Batch, fusion: &mut Fusion) -> Result<Joined> {
        let subjects = batch.ends();
        fusion.start(batch, &subjects)?;
        let slots = Sequences::led_by_their_nodes(&subjects, self.config.neighbours);
        let (mut tokens, sequences) = self.tokens(batch, &slots)?; // [patches, 4 × channel_width]
        let groups: Vec<_> = sequences.chunks(2).map(|pair| Group::within(pair[0].start..pair[1].end)).collect();
        let own = || sequences.iter().map(|sequence| sequence.start);

        let last = self.blocks.len() - 1;
        for block in &self.blocks[..last] {
            tokens = block.forward(&tokens, &groups, None)?;
            if fusion.is_active() {
                let mixed = fusion.mix(&tokens.gather(own().map(|row| row as u32))?)?;
                tokens = tokens.replace_rows(own(), &mixed)?;
            }
        }
        if let Some(trace) = batch.trace {
            trace.replace(self.attended(&subjects, &sequences, &self.blocks[last].weights(&tokens)?));
        }
        let own_tokens = own().filter(|_| fusion.is_active()).map(|row| row..row + 1);
        let wanted = Blend::means(sequences.iter().cloned().chain(own_tokens));
        // Each sequence's mean, and then under the co-encoder each one's first token.
        let outputs = self.blocks[last].forward(&tokens, &groups, Some(&wanted))?;
        fusion.mix(&outputs.slice_rows(subjects.len()..outputs.rows())?)?;
        let z = self.output.forward(&outputs.slice_rows(0..subjects.len())?)?; // [ends, width]
        side_by_side(&fusion.finish(&z)?)
    }

    fn shape(&self) -> Shape {
        let state = 4 * self.config.channel_width;
        let tokens = 2 * (self.config.neighbours + 1).div_ceil(self.config.patch);
        Shape { state, ..Shape::of_pairs(self.config.width, 1024 / tokens) }
    }
}
