//! Each layer against PyG's output, and against what defines it.

use std::collections::HashMap;

use cross_nn::{Device, Matrix, Pass, Result, Tensor, Weights};
use serde::Deserialize;

use super::{revgat::Reversible, *};
use crate::statics::{
    inputs::{EdgeRows, Edges},
    sample::Block,
};

type Table = Vec<Vec<f32>>;

/// Each link's receiver, sender and row of edge features.
type Links<'a> = &'a [[u32; 3]];

#[derive(Deserialize)]
struct Fixture {
    nodes: Table,
    edges: Table,
    links: Vec<[u32; 3]>,
    cases: HashMap<String, Case>,
}

#[derive(Deserialize)]
struct Case {
    weights: HashMap<String, Table>,
    output: Table,
}

impl Edges for EdgeRows {
    fn each(&self, _: &Block) -> Result<EdgeRows> {
        Ok(self.clone())
    }
}

fn fixture() -> Fixture {
    serde_json::from_str(include_str!("../../../tests/fixtures/pyg.json")).unwrap()
}

fn matrix(pass: &Pass, table: &Table) -> Matrix {
    pass.constant(table.concat(), table.len(), table[0].len()).unwrap()
}

fn block(links: Links, nodes: usize) -> (Block, Vec<[u32; 3]>) {
    let mut links = links.to_vec();
    links.sort_by_key(|link| link[0]);
    let sizes = (0..nodes as u32).map(|node| links.iter().filter(|link| link[0] == node).count());
    (Block::new(sizes, links.iter().map(|link| link[1]).collect()), links)
}

/// A row for each of the fixture's six nodes. Without a case the weights are the initial ones.
fn output<L: Layer>(links: Links, has_edges: bool, is_last: bool, case: Option<&Case>) -> Table {
    let Fixture { nodes, edges, .. } = fixture();
    let pass = Pass::inference(&Device::Cpu);
    let weights = Weights::new(0, &Device::Cpu);
    let layer = L::new(
        &weights.scope("layer"),
        Sizes { inputs: 5, edges: if has_edges { 3 } else { 0 }, outputs: 4, heads: 2, is_last },
    )
    .unwrap();
    if let Some(case) = case {
        let tensor = |(name, table): (&String, &Table)| {
            (format!("layer.{name}"), Tensor::new(table.clone(), &Device::Cpu).unwrap())
        };
        weights.restore(&case.weights.iter().map(tensor).collect()).unwrap();
    }
    let (block, links) = block(links, nodes.len());
    let edges =
        has_edges.then(|| EdgeRows { table: matrix(&pass, &edges), rows: links.iter().map(|link| link[2]).collect() });
    let degrees: Vec<_> = block.sets.iter().map(|set| set.len() as f32).collect();
    let output = layer.forward(
        &matrix(&pass, &nodes),
        &Neighbourhood { block: &block, edges: edges.as_ref().map(|edges| edges as _), degrees: &degrees },
    );
    output.unwrap().to_vec().unwrap().chunks(4).map(<[f32]>::to_vec).collect()
}

fn of<L: Layer>(links: Links) -> Table {
    output::<L>(links, true, false, None)
}

fn is_close(a: &[f32], b: &[f32]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-4)
}

#[test]
fn each_layer_gives_pygs_output() {
    type Run = fn(Links, bool, bool, Option<&Case>) -> Table;
    let layers: [(&str, Run, bool); 8] = [
        ("gcn", output::<Gcn>, false),
        ("gat", output::<Gat>, true),
        ("gat-last", output::<Gat>, true),
        ("gin", output::<Gin>, false),
        ("graphsage", output::<GraphSage>, false),
        ("generalgnn", output::<GeneralGnn>, true),
        ("gine", output::<Gine>, true),
        ("graphtransformer", output::<GraphTransformer>, true),
    ];
    let Fixture { links, cases, .. } = fixture();
    let reversed: Vec<_> = links.iter().rev().copied().collect();
    for ((name, run, has_edges), links) in layers.into_iter().flat_map(|layer| [(layer, &links), (layer, &reversed)]) {
        let ours = run(links, has_edges, name.ends_with("last"), Some(&cases[name]));
        assert!(is_close(&ours.concat(), &cases[name].output.concat()), "{name}: {ours:?}");
    }
}

#[test]
fn repeating_every_edge_leaves_a_mean_and_doubles_a_sum() {
    let once: Links = &[[0, 1, 0], [0, 2, 1]];
    let twice: Links = &[[0, 1, 0], [0, 2, 1], [0, 1, 0], [0, 2, 1]];
    assert!(is_close(&of::<GraphSage>(once)[0], &of::<GraphSage>(twice)[0]));
    assert!(!is_close(&of::<Gin>(once)[0], &of::<Gin>(twice)[0]));
    for run in [of::<GeneralGnn>, of::<EdgeGnn>] {
        let middle: Vec<_> = run(&[])[0].iter().zip(&run(twice)[0]).map(|(none, twice)| (none + twice) / 2.0).collect();
        assert!(is_close(&middle, &run(once)[0]));
    }
    assert_eq!(of::<EdgeGnn>(once)[3], [0.0; 4]);
}

#[test]
fn only_gine_notices_which_neighbour_an_edge_leads_to() {
    let straight: Links = &[[0, 1, 0], [0, 2, 1]];
    let crossed: Links = &[[0, 1, 1], [0, 2, 0]];
    assert!(is_close(&of::<GeneralGnn>(straight)[0], &of::<GeneralGnn>(crossed)[0]));
    assert!(!is_close(&of::<Gine>(straight)[0], &of::<Gine>(crossed)[0]));
}

#[test]
fn a_reversible_block_can_be_undone() -> Result<()> {
    let Fixture { nodes, links, .. } = fixture();
    let pass = Pass::inference(&Device::Cpu);
    let reversible = Reversible::new(&Weights::new(0, &Device::Cpu).scope("block"), 2, 2)?;
    let x = matrix(&pass, &nodes);
    let hops = [0, 1].map(|_| block(&links, 6).0.with_own_rows(&[0]));
    let halves = [x.slice_cols(0..2)?, x.slice_cols(2..4)?];
    let masks = [pass.filled(1.0, 6, 2)?, pass.filled(2.0, 6, 2)?];
    let [y1, y2] = reversible.forward(halves, &masks, &hops)?;
    let x2 = y2.subtract(&reversible.0[1].forward(&y1, &masks[1], &hops[1])?)?;
    let x1 = y1.subtract(&reversible.0[0].forward(&x2, &masks[0], &hops[0])?)?;
    assert!(
        is_close(&Matrix::join(&[&x1, &x2])?.to_vec()?, &x.slice_cols(0..4)?.to_vec()?)
            && !is_close(&y1.to_vec()?, &x1.to_vec()?)
    );
    Ok(())
}
