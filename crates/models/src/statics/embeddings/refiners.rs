//! Additive (Lazaridou et al., 2017) and a la carte (Khodak et al., 2018): a tail's vector from its neighbours' DeepWalk ones.

use cross_graph::{NodeId, StaticGraph};
use cross_nn::{
    Result,
    simd::{add_scaled, dot},
};

use super::{Study, Table, deepwalk};

/// The ridge penalty, since there may be few heads for width² unknowns.
const RIDGE: f64 = 1e-3;

pub(super) fn mean_of(table: &Table, nodes: impl ExactSizeIterator<Item = NodeId>) -> Vec<f32> {
    let mut mean = vec![0.0; table[0].len()];
    let share = 1.0 / nodes.len() as f32;
    nodes.for_each(|node| add_scaled(&mut mean, share, &table[node as usize]));
    mean
}

/// Replaces the vectors of the tails that have a neighbour.
pub(super) fn refine(
    links: &StaticGraph,
    table: &Table,
    mut of_tail: impl FnMut(NodeId) -> Result<Vec<f32>>,
) -> Result<Table> {
    let is_refined = |node| links.is_tail(node) && !links.edges(node).is_empty();
    links.nodes().map(|node| if is_refined(node) { of_tail(node) } else { Ok(table[node as usize].clone()) }).collect()
}

/// Replaces each tail's DeepWalk vector by the mean of its neighbours' vectors.
pub fn additive(study: &mut Study) -> Result<Table> {
    let links = study.view.links;
    let table = deepwalk(study)?;
    refine(links, &table, |node| Ok(mean_of(&table, links.partners(node))))
}

/// Replaces each tail's DeepWalk vector by a linear map of that mean, fitted on the heads.
pub fn a_la_carte(study: &mut Study) -> Result<Table> {
    let links = study.view.links;
    let table = deepwalk(study)?;
    let context = |node| mean_of(&table, links.partners(node));
    let heads = links.nodes().filter(|&node| !links.is_tail(node));
    let map = regress(heads.map(|node| (context(node), &table[node as usize][..])), study.config.width, RIDGE);
    refine(links, &table, |node| Ok(context(node)).map(|context| map.iter().map(|row| dot(row, &context)).collect()))
}

/// The rows of the A that minimises Σ‖y − A x‖² + ridge ‖A‖², by Gauss-Jordan elimination of the normal equations.
pub(super) fn regress<'a>(examples: impl Iterator<Item = (Vec<f32>, &'a [f32])>, width: usize, ridge: f64) -> Table {
    let mut system = vec![vec![0f64; 2 * width]; width];
    (0..width).for_each(|row| system[row][row] = ridge);
    for (x, y) in examples {
        for (row, &own) in system.iter_mut().zip(&x) {
            row.iter_mut().zip(x.iter().chain(y)).for_each(|(sum, &other)| *sum += f64::from(own) * f64::from(other));
        }
    }
    for pivot in 0..width {
        let lead: Vec<f64> = system[pivot].iter().map(|value| value / system[pivot][pivot]).collect();
        for row in &mut system {
            let factor = row[pivot];
            row.iter_mut().zip(&lead).for_each(|(value, lead)| *value -= factor * lead);
        }
        system[pivot] = lead;
    }
    (0..width).map(|output| system.iter().map(|row| row[width + output] as f32).collect()).collect()
}
