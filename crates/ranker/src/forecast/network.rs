//! The network of a forecast: the logit of any event, and the factors on what the node usually does when it is active.

use anyhow::{Result, ensure};
use cross_graph::Random;
use cross_nn::{Activation, Adam, Device, Init, Matrix, Pass, Weight, Weights, layers::Linear, simd::sigmoid};
use serde::{Deserialize, Serialize};

use super::{Outcome, Plain, snapshots::Snapshot};
use crate::DIVERGED;

/// The logit, and the logarithms of the factors on the count and on the two parts of the sum.
pub(super) const OUTPUTS: usize = 4;
const HIDDEN: usize = 32;
const BATCH: usize = 128;
const LEARNING_RATE: f32 = 0.01;
/// The passes over the examples, as far as they come to a number of steps within this range.
const PASSES: f32 = 6.0;
const STEPS: [usize; 2] = [300, 800];
/// The weight decay is this over the number of examples, as a Gaussian prior's would be.
const DECAY: f32 = 10.0;
/// A snapshot's weight falls to 1/e over this many horizons.
const MEMORY: f32 = 2.5;
/// The weight of an amount's loss beside the log loss.
const AMOUNTS: f32 = 0.3;
/// A column that is seldom set must not be huge when it is, so its deviation counts as at least this.
const LEAST_DEVIATION: f32 = 0.2;
/// A column counts as no further than this many deviations from its mean.
const FURTHEST: f32 = 6.0;
/// No amount is expected to be more than e to this power times its usual one, or less by as much.
const MOST_LOG_FACTOR: f32 = 6.0;
/// An outcome counts as at most this many times its forecast, so that one of them cannot wreck the fit.
const MOST_RATIO: f32 = 30.0;

/// The scales of the examples that a network was fitted on.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Scales {
    /// The mean of each column, which makes the row of a typical node.
    pub means: Vec<f32>,
    /// The columns that vary, each with the factor that standardises it.
    read: Vec<(usize, f32)>,
    /// The mean count, and the mean of each part of the sum, of an active node.
    amounts: [f32; 3],
    /// The logit of the share of the nodes that are active.
    logit: f32,
}

fn amounts(outcome: &Outcome) -> [f32; 3] {
    [outcome.count as f32, outcome.parts[0] as f32, outcome.parts[1] as f32]
}

impl Scales {
    fn new(snapshots: &[&Snapshot]) -> Scales {
        let width = snapshots[0].described.width;
        let (mut moments, mut sums, mut total, mut active) = (vec![[0f64; 2]; width], [0f64; 3], 0.0, 0.0);
        let mut nodes = [0.5f64; 2];
        for snapshot in snapshots {
            for (row, outcome) in snapshot.described.rows.chunks_exact(width).zip(&snapshot.outcomes) {
                for (moments, &value) in moments.iter_mut().zip(row) {
                    *moments = [moments[0] + f64::from(value), moments[1] + f64::from(value).powi(2)];
                }
                let known = f64::from(snapshot.has_values);
                sums.iter_mut().zip(amounts(outcome)).for_each(|(sum, amount)| *sum += known * f64::from(amount));
                let class = usize::from(outcome.count > 0);
                nodes[class] += f64::from(snapshot.shares[class].recip());
                (total, active) = (total + 1.0, active + known * class as f64);
            }
        }
        let deviation = |[sum, squares]: [f64; 2]| (squares / total - (sum / total).powi(2)).max(0.0).sqrt() as f32;
        let deviations = moments.iter().copied().map(deviation).enumerate();
        Scales {
            means: moments.iter().map(|[sum, _]| (sum / f64::max(total, 1.0)) as f32).collect(),
            read: (deviations.filter(|&(column, own)| column == 0 || own > 1e-4))
                .map(|(column, own)| (column, own.max(LEAST_DEVIATION).recip()))
                .collect(),
            amounts: sums.map(|sum| (sum / f64::max(active, 1.0)) as f32),
            logit: (nodes[1] / nodes[0]).ln() as f32,
        }
    }

    fn standardised<'r>(&'r self, row: &'r [f32]) -> impl Iterator<Item = f32> + 'r {
        self.read
            .iter()
            .map(|&(column, factor)| ((row[column] - self.means[column]) * factor).clamp(-FURTHEST, FURTHEST))
    }

    /// The amounts that the network's factors apply to: the node's usual ones, drawn towards everyone's as far as they
    /// rest on few occasions. One huge order thus promises less than ten large ones. No factor can move a 0, so none is.
    fn bases(&self, plain: &Plain) -> [f32; 3] {
        let trust = plain.occasions / (plain.occasions + 1.0);
        let shrunk = |own: f32, all: f32| if all > 0.0 { all * (own / all + 0.01).powf(trust) } else { 0.0 };
        [0, 1, 2].map(|part| shrunk(plain.usual[part], self.amounts[part]))
    }

    /// The count and the two parts of the sum that a node is expected to have if it is active.
    pub fn if_active(&self, plain: &Plain, outputs: &[f32; OUTPUTS]) -> [f32; 3] {
        let bases = self.bases(plain);
        [0, 1, 2].map(|part| bases[part] * outputs[1 + part].clamp(-MOST_LOG_FACTOR, MOST_LOG_FACTOR).exp())
    }
}

/// A linear map beside a perceptron.
pub(super) struct Network {
    pub scales: Scales,
    pub weights: Weights,
    hidden: Linear,
    output: Linear,
    direct: [Weight; 2],
}

impl Network {
    pub fn new(scales: Scales, seed: u64) -> Result<Network> {
        let (weights, inputs) = (Weights::new(seed, &Device::Cpu), scales.read.len());
        let zeros = |name, rows| weights.scope("direct").weight(name, (rows, OUTPUTS), Init::Constant(0.0));
        Ok(Network {
            direct: [zeros("weight", inputs)?, zeros("bias", 1)?],
            hidden: Linear::new(&weights.scope("hidden"), inputs, HIDDEN)?,
            output: Linear::from_zero(&weights.scope("output"), HIDDEN, OUTPUTS)?,
            scales,
            weights,
        })
    }

    fn forward(&self, pass: &Pass, inputs: Vec<f32>) -> cross_nn::Result<Matrix> {
        let (rows, [weight, bias]) = (inputs.len() / self.scales.read.len(), &self.direct);
        let inputs = pass.constant(inputs, rows, self.scales.read.len())?;
        let hidden = self.hidden.forward(&inputs)?.activate_and_drop(Activation::Relu)?;
        inputs.affine(&pass.weight(weight), Some(&pass.weight(bias)))?.add(&self.output.forward(&hidden)?)
    }

    /// The outputs for each of some rows.
    pub fn outputs(&self, rows: &[f32]) -> Result<Vec<[f32; OUTPUTS]>> {
        let (width, mut outputs) = (self.scales.means.len(), Vec::new());
        for rows in rows.chunks(4 * BATCH * width) {
            let mut inputs = Vec::with_capacity(rows.len());
            rows.chunks_exact(width).for_each(|row| inputs.extend(self.scales.standardised(row)));
            self.forward(&Pass::inference(&Device::Cpu), inputs)?.read(|found| outputs.extend(found.as_chunks().0))?;
        }
        outputs.iter_mut().for_each(|own: &mut [f32; OUTPUTS]| own[0] += self.scales.logit);
        ensure!(outputs.as_flattened().iter().all(|output| output.is_finite()), DIVERGED);
        Ok(outputs)
    }

    /// Fits a network on some snapshots, oldest first. The later a snapshot is, the more often its examples are drawn.
    pub fn fit(snapshots: &[&Snapshot], seed: u64) -> Result<Network> {
        let network = Network::new(Scales::new(snapshots), seed)?;
        let (scales, latest) = (&network.scales, snapshots[snapshots.len() - 1]);
        let mut examples = 0.0;
        let reach = Vec::from_iter(snapshots.iter().map(|snapshot| {
            examples += snapshot.weight(latest, MEMORY) * snapshot.nodes.len() as f32;
            examples
        }));
        let steps = ((PASSES * examples) as usize / BATCH).clamp(STEPS[0], STEPS[1]);
        let mut adam = Adam::new(&network.weights, 0.99)?.with_decay(DECAY / examples.max(1.0));
        let mut random = Random::new(seed);
        for step in (0..steps).filter(|_| examples > 0.0) {
            let mut inputs = Vec::with_capacity(BATCH * scales.read.len());
            let batch: [_; BATCH] = std::array::from_fn(|_| {
                let place = random.unit() * f64::from(examples);
                let snapshot = snapshots[reach.partition_point(|&end| f64::from(end) <= place)];
                let (example, width) = (random.below(snapshot.nodes.len()), snapshot.described.width);
                inputs.extend(scales.standardised(&snapshot.described.rows[example * width..][..width]));
                (snapshot, example)
            });
            let outputs = network.forward(&Pass::training(&Device::Cpu, 0.0, 0), inputs)?;
            let mut gradients = outputs.to_vec()?;
            for (own, (snapshot, example)) in gradients.as_chunks_mut().0.iter_mut().zip(batch) {
                *own = gradient(scales, snapshot, example, own).map(|gradient| gradient / BATCH as f32);
            }
            adam.step(&outputs.backward(&gradients)?, LEARNING_RATE * (1.0 - step as f32 / steps as f32))?;
        }
        adam.swap_average()?;
        Ok(network)
    }
}

/// The gradient of the log loss, and for an active node that of a Gamma deviance, in which large nodes weigh more.
fn gradient(scales: &Scales, snapshot: &Snapshot, example: usize, outputs: &[f32; OUTPUTS]) -> [f32; OUTPUTS] {
    let (plain, is_active) = (&snapshot.described.plain[example], snapshot.is_active(example));
    let mut gradient = [sigmoid(outputs[0] + scales.logit + snapshot.bias()) - f32::from(is_active), 0.0, 0.0, 0.0];
    let (bases, expected) = (scales.bases(plain), scales.if_active(plain, outputs));
    for (part, truth) in amounts(&snapshot.outcomes[example]).into_iter().enumerate() {
        if is_active && scales.amounts[part] > 0.0 && (part == 0 || snapshot.has_values) {
            let weight = (bases[part] / scales.amounts[part]).sqrt().min(8.0);
            gradient[1 + part] = AMOUNTS * weight * (1.0 - (truth / expected[part]).min(MOST_RATIO));
        }
    }
    gradient
}
