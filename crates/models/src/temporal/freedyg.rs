//! FreeDyG: Tian et al., *Frequency Enhanced Continuous-Time Dynamic Graph Model for Link Prediction* (2024).

use std::f32::consts::TAU;

use cross_nn::{
    Blend, Init, Joined, Matrix, Result, Scope, Weight,
    layers::{Linear, Mixer},
};

use crate::{
    Backbone, Batch, Facts, Fusion, ModelConfig, Shape, Subject,
    blocks::{CountEncoder, EventReader, Sequences, TextMap, side_by_side},
};

/// An MLP-Mixer over each end's latest events, whose token branch reads them through a learned frequency filter.
pub struct FreeDyG {
    nodes: TextMap,
    events: EventReader,
    counts: CountEncoder,
    token: Linear,
    layers: Vec<(Filter, Mixer)>,
    importance: Linear,
    width: usize,
    length: usize,
}

/// irDFT(W ⊙ rDFT(x)) along a sequence, which is short enough for the transforms to be matrices.
struct Filter {
    /// For each channel, the real and the imaginary part of W.
    weights: [Weight; 2],
    /// The cosines and the sines: slots by frequencies, and frequencies by slots.
    forward: [Vec<f32>; 2],
    inverse: [Vec<f32>; 2],
}

impl Filter {
    fn new(scope: &Scope, length: usize, width: usize) -> Result<Filter> {
        let frequencies = length / 2 + 1;
        let wave = |part: usize, slot: usize, frequency: usize| {
            let angle = TAU * (slot * frequency % length) as f32 / length as f32;
            if part == 0 { angle.cos() } else { -angle.sin() }
        };
        let share = |frequency: usize| if (2 * frequency).is_multiple_of(length) { 1.0 } else { 2.0 } / length as f32;
        let weight = |name| scope.weight(name, (width, frequencies), Init::Uniform(3f32.sqrt()));
        let cells = || 0..length * frequencies;
        Ok(Filter {
            weights: [weight("real")?, weight("imaginary")?],
            forward: [0, 1]
                .map(|part| cells().map(|cell| wave(part, cell / frequencies, cell % frequencies)).collect()),
            inverse: [0, 1].map(|part| {
                cells().map(|cell| share(cell / length) * wave(part, cell % length, cell / length)).collect()
            }),
        })
    }

    /// Returns x + Dropout(the filtered x), where `x` is `[sequences × width, neighbours]`.
    fn forward(&self, x: &Matrix) -> Result<Matrix> {
        let pass = x.pass();
        let length = x.cols();
        let frequencies = self.weights[0].cols();
        let spectrum = |part: usize| x.affine(&pass.constant(self.forward[part].clone(), length, frequencies)?, None);
        let factors = |part: usize| {
            let weights = pass.weight(&self.weights[part]);
            weights.gather((0..weights.rows() as u32).cycle().take(x.rows()))
        };
        let back =
            |part: usize, y: Matrix| y.affine(&pass.constant(self.inverse[part].clone(), frequencies, length)?, None);
        let a = spectrum(0)?;
        let b = spectrum(1)?;
        let c = factors(0)?;
        let d = factors(1)?;
        let real = a.multiply(&c)?.subtract(&b.multiply(&d)?)?;
        let imaginary = a.multiply(&d)?.add(&b.multiply(&c)?)?;
        x.add_dropped(&back(0, real)?.add(&back(1, imaginary)?)?)
    }
}

/// Each slot's two co-occurrence counts. A slot that holds the pair's other end has its own sequence's count twice.
fn interaction_counts(ends: &[Subject], slots: &Sequences) -> impl Iterator<Item = [u32; 2]> {
    let owners = slots.ranges.iter().enumerate().flat_map(|(end, range)| std::iter::repeat_n(end, range.len()));
    let counts = slots.co_occurrences().zip(&slots.nodes).zip(owners);
    counts.map(|((counts, &node), end)| if node == ends[end ^ 1].node { [counts[end % 2]; 2] } else { counts })
}

impl FreeDyG {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<FreeDyG> {
        let &ModelConfig { width, neighbours: length, .. } = config;
        let layer = |layer| {
            let scope = scope.at(layer);
            Ok((Filter::new(&scope.at("filter"), length, width)?, Mixer::new(&scope, length, width)?))
        };
        Ok(FreeDyG {
            nodes: TextMap::new(&scope.at("nodes"), facts, width)?,
            events: EventReader::with_fixed_time(scope, config, facts)?,
            counts: CountEncoder::new(&scope.at("counts"), width)?,
            token: Linear::new(&scope.at("token"), 3 * width + config.time_width, width)?,
            layers: (0..config.layers).map(layer).collect::<Result<_>>()?,
            importance: Linear::new(&scope.at("importance"), width, 1)?,
            width,
            length,
        })
    }
}

impl Backbone for FreeDyG {
    /// Returns [z_source ‖ z_candidate], `[pairs, 2 × width]`.
    fn encode(&self, batch: &Batch, _: &mut Fusion) -> Result<Joined> {
        let ends = batch.ends();
        let slots = Sequences::of(&ends, self.length);
        let (counts, rows) = self.counts.forward(&batch.pass, interaction_counts(&ends, &slots))?;
        let parts = self.nodes.join(Joined::default().with_rows(&counts, rows)?, batch, &slots.node_texts)?;
        let parts = self.events.join(parts, &batch.pass, batch.inputs, &slots.texts, &slots.ages)?;
        let mut tokens = self.token.forward_joined(&parts)?.blend(&slots.padding(self.length))?; // [ends × neighbours, width]
        for (filter, mixer) in &self.layers {
            let filtered = filter.forward(&tokens.transpose_blocks(self.length)?)?; // [ends × width, neighbours]
            tokens = mixer.forward_reading(&tokens, &filtered)?;
        }
        // The paper sums; the mean is the same up to the scale of `importance`, and starts at a sane size.
        let means = Blend::means((0..ends.len()).map(|end| end * self.length..(end + 1) * self.length));
        side_by_side(&tokens.scale_rows(&self.importance.forward(&tokens)?)?.blend(&means)?)
    }

    fn shape(&self) -> Shape {
        Shape::of_pairs(self.width, 512 / self.length)
    }
}

#[cfg(test)]
mod tests {
    use cross_nn::{Device, Pass, Weights};

    use super::*;

    #[test]
    fn the_filter_passes_all_or_keeps_the_mean() -> Result<()> {
        for x in [&[1.0, -2.0, 4.0, 5.0][..], &[3.0, 0.5, -1.0, 2.0, 8.0]] {
            let filter = Filter::new(&Weights::new(0, &Device::Cpu).scope("filter"), x.len(), 1)?;
            let added = |passed: usize| -> Result<Vec<f32>> {
                filter.weights[0]
                    .edit(|real| real.iter_mut().zip(0..).for_each(|(w, at)| *w = f32::from(at < passed)))?;
                filter.weights[1].edit(|imaginary| imaginary.fill(0.0))?;
                let x = Pass::inference(&Device::Cpu).constant(x.to_vec(), 1, x.len())?;
                filter.forward(&x)?.subtract(&x)?.to_vec()
            };
            assert!(added(x.len())?.iter().zip(x).all(|(added, x)| (added - x).abs() < 1e-5));
            assert!(added(1)?.iter().all(|added| (added - x.iter().sum::<f32>() / x.len() as f32).abs() < 1e-5));
        }
        Ok(())
    }
}
