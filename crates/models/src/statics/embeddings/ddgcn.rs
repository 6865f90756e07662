//! DDGCN: Cai et al., *Dual-Dropout Graph Convolutional Network for Predicting Synthetic Lethality* (2020), reconstructed.
//!
//! One autoencoder reads the identity matrix, where dropout removes whole nodes, and the adjacency, where it removes edges.

use cross_graph::Random;
use cross_nn::{Activation, Adam, Blend, Error, Losses, Matrix, Pass, Result, Weights, layers::Linear};

use super::{Study, Table, reconstruction::Reconstruction, table_of};
use crate::statics::{sample::Sample, teg::Neighbourhood};

const DROPOUT: f32 = 0.5;

pub fn ddgcn(Study { view, config, device, random, .. }: &mut Study) -> Result<Table> {
    let links = view.links;
    let weights = Weights::new(random.bits(), device);
    let nodes = Vec::from_iter(view.links.nodes());
    let width = config.width;
    if !width.is_multiple_of(2) {
        return Err(Error::msg("ddgcn gives two halves, so model.width must be even"));
    }
    let first = Linear::without_bias(&weights.scope("first"), nodes.len(), width)?;
    let second = Linear::without_bias(&weights.scope("second"), width, width / 2)?;
    let block = &Sample::fanning(links, &nodes, 1, 0, &[]).blocks[0];
    let degrees: Vec<_> = block.sets.iter().map(|set| set.len() as f32).collect();
    let smoothing = Neighbourhood { block, edges: None, degrees: &degrees }.smoothing();

    // The two paths have input masks of their own, and share the others.
    let encode = |pass: Pass, dropped: f32, random: &mut Random| -> Result<Vec<Matrix>> {
        let masks =
            [pass.filled(1.0, nodes.len(), width)?.dropout()?, pass.filled(1.0, nodes.len(), width / 2)?.dropout()?];
        let mut inputs = [Blend::default(), Blend::default()];
        let mut kept = |column| (random.unit() >= dropped.into()).then_some((column, 1.0 / (1.0 - dropped)));
        for &node in &nodes {
            inputs[0].push(kept(node));
            inputs[1].push(links.partners(node).filter_map(&mut kept));
        }
        let path = |input| {
            let hidden = first
                .forward_sparse(&pass, input)?
                .blend(&smoothing)?
                .activate(Activation::Relu)?
                .multiply(&masks[0])?;
            second.forward(&hidden)?.blend(&smoothing)?.multiply(&masks[1])
        };
        inputs.iter().map(path).collect()
    };
    let mut adam = Adam::new(&weights, 0.0)?;
    for _ in 0..config.rounds {
        let pairs = Reconstruction::draw(links, random);
        let mut losses = Losses::default();
        let pass = Pass::training(device, DROPOUT, random.bits()).on_all_threads();
        encode(pass, DROPOUT, random)?.iter().try_for_each(|codes| pairs.add_to(&mut losses, codes))?;
        adam.step(&losses.backward()?, 0.01)?;
    }
    table_of(&Matrix::join(&encode(Pass::inference(device), 0.0, random)?.iter().collect::<Vec<_>>())?)
}
