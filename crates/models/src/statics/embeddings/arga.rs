//! ARGA: Pan et al., *Adversarially Regularized Graph Autoencoder for Graph Embedding* (2018).

use cross_nn::{
    Activation, Adam, Losses, Matrix, Pass, Result, Weights,
    layers::{Linear, Mlp},
};

use super::{Study, Table, reconstruction::Reconstruction, table_of};
use crate::statics::{
    Blueprint, Reading, StaticEncoder,
    teg::{Gcn, Stack},
};

const RATE: f32 = 0.005;
/// The weight of passing for a Gaussian. At 1 it drowns a reconstruction that is a mean over pairs.
const ADVERSARY: f32 = 0.1;

pub fn arga(Study { view, config, facts, device, random }: &mut Study) -> Result<Table> {
    let weights = Weights::new(random.bits(), device);
    let nodes = Vec::from_iter(view.links.nodes());
    let width = config.width;
    let encoder = Stack::<Gcn>::new(&Blueprint { scope: weights.scope("encoder"), config, facts, classes: None })?;
    let first = Linear::new(&weights.scope("judge"), width, 16)?;
    let rest = Mlp::new(&weights.scope("verdict"), 16, 64, 1)?;
    let discriminate = |codes: &Matrix| rest.forward(&first.forward(codes)?.activate(Activation::Relu)?);
    let encode = |pass: Pass| encoder.encode(&Reading { pass: pass.on_all_threads(), view: *view, seed: 0 }, &nodes);
    let mut adam = Adam::new(&weights, 0.0)?;
    for _ in 0..config.rounds {
        let codes = encode(Pass::training(device, 0.0, 0))?;
        let mut own = Losses::default();
        let mut losses = Losses::default();
        let both = (0..nodes.len() * width).map(|_| random.normal()).chain(codes.to_vec()?).collect();
        own.binary(
            &discriminate(&Pass::training(device, 0.0, 0).constant(both, 2 * nodes.len(), width)?)?,
            |row, _| row < nodes.len(),
            1.0,
        )?;
        adam.step(&own.backward()?, RATE)?;

        Reconstruction::draw(view.links, random).add_to(&mut losses, &codes)?;
        losses.binary(&codes.pass().with_frozen_weights(|| discriminate(&codes))?, |_, _| true, ADVERSARY)?;
        adam.step(&losses.backward()?, RATE)?;
    }
    table_of(&encode(Pass::inference(device))?)
}
