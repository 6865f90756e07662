//! SDNE: Wang et al., *Structural Deep Network Embedding* (2016). An autoencoder of the rows of the adjacency matrix.

use cross_graph::NodeId;
use cross_nn::{Activation::Sigmoid, Adam, Blend, Error, Losses, Pass, Result, Weights, layers::Linear};

use super::{Study, Table, table_of};

/// The limit on nodes, since an epoch's cost grows with their square.
const MAX_NODES: usize = 50_000;
const BATCH: usize = 128;
/// β, α and ν: the weights of an edge's reconstruction, of neighbours' distance, and of the decay.
const EDGE: f32 = 5.0;
const CLOSENESS: f32 = 0.1;
const DECAY: f32 = 1e-4;

pub fn sdne(Study { view, config, device, random, .. }: &mut Study) -> Result<Table> {
    let links = view.links;
    let count = view.nodes.len();
    let width = config.width;
    let weights = Weights::new(random.bits(), device);
    if count > MAX_NODES {
        return Err(Error::msg(format!(
            "sdne reconstructs every pair of nodes, so it takes at most {MAX_NODES}: use deepwalk"
        )));
    }
    let widths = [count, 2 * width, width, 2 * width, count];
    let layers = (0..4).map(|layer| Linear::new(&weights.scope("sdne").at(layer), widths[layer], widths[layer + 1]));
    let layers = layers.collect::<Result<Vec<_>>>()?;
    let mut adam = Adam::new(&weights, 0.0)?.with_decay(DECAY);
    let encode = |pass: &Pass, nodes: &[NodeId]| {
        let mut rows = Blend::default();
        nodes.iter().for_each(|&node| rows.push(links.partners(node).map(|partner| (partner, 1.0))));
        layers[1].forward(&layers[0].forward_sparse(pass, &rows)?.activate(Sigmoid)?)?.activate(Sigmoid)
    };
    // The outputs start at the graph's density. From one half, the first steps would saturate the codes to get there.
    let density =
        (1 + links.nodes().map(|node| links.edges(node).len()).sum::<usize>()) as f32 / (count * count) as f32;
    weights
        .named()
        .iter()
        .filter(|(name, _)| name == "sdne.3.bias")
        .try_for_each(|(_, bias)| bias.edit(|values| values.fill((EDGE * EDGE * density).min(1.0).ln())))?;

    let mut order = Vec::from_iter(links.nodes().filter(|&node| !links.edges(node).is_empty()));
    for _ in 0..config.rounds {
        random.shuffle(&mut order);
        for nodes in order.chunks(BATCH) {
            let pass = Pass::training(device, 0.0, 0).on_all_threads();
            let mut losses = Losses::default();
            let codes = encode(&pass, nodes)?;
            let rebuilt = layers[3].forward(&layers[2].forward(&codes)?.activate(Sigmoid)?)?.activate(Sigmoid)?;
            losses.add(&rebuilt, 1.0, |index, row| {
                let edges = || links.partners(nodes[index]).map(|partner| partner as usize);
                edges().for_each(|partner| row[partner] = EDGE * (row[partner] - 1.0));
                let loss = row.iter_mut().map(|error| std::mem::replace(error, 2.0 * *error).powi(2)).sum();
                edges().for_each(|partner| row[partner] *= EDGE);
                loss
            })?;
            // One neighbour of each node stands for them all.
            let partners: Vec<_> = nodes.iter().map(|&node| random.pick(links.edges(node)).partner).collect();
            let shares = Blend::sums((0..nodes.len()).map(|row| row..row + 1), |row| {
                (links.edges(nodes[row]).len() as f32).sqrt()
            });
            losses.squares(&codes.subtract(&encode(&pass, &partners)?)?.blend(&shares)?, CLOSENESS)?;
            adam.step(&losses.backward()?, 1e-3)?;
        }
    }
    table_of(&encode(&Pass::inference(device), &Vec::from_iter(links.nodes()))?)
}
