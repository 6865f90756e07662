//! Vectors that are close for nodes with the same partners, or that the same partners chose at about the same time.
//!
//! They are random projections, as in FastRP (Chen et al., 2019). Each direction follows from a node's name, so nothing
//! is fitted, and the vectors of two times can be compared.

use cross_graph::{NodeId, Past, Random};
use cross_nn::simd::{add_scaled, dot};
use rayon::prelude::*;

/// The numbers in a vector.
pub const WIDTH: usize = 128;
/// The latest events of a node that are read.
const EVENTS: usize = 64;
/// A node's company is those within this many events of it in a partner's history.
const WINDOW: usize = 8;
/// The weight of a node's own partners beside its company's.
const OWN: f32 = 0.5;

/// Makes a vector's length 1, unless it is no more than rounding error.
pub fn normalise(vector: &mut [f32]) {
    let length = dot(vector, vector).sqrt();
    let scale = if length > 1e-4 { length.recip() } else { 0.0 };
    vector.iter_mut().for_each(|value| *value *= scale);
}

/// The vector of every node, end to end, by id. `group` sorts the nodes into up to three kinds, and each kind's mean is
/// taken off, since all its nodes share the most popular partners.
pub fn behaviour(past: Past, nodes: usize, group: impl Fn(NodeId) -> usize + Sync) -> Vec<f32> {
    // A busy node says little about those who meet it.
    let weights: Vec<f32> =
        (0..nodes as NodeId).map(|node| (past.history(node).len().max(1) as f32).powf(-0.5)).collect();
    let signs: Vec<u128> = (0..nodes as NodeId).map(|node| signature(past.name(node))).collect();
    let rows = |describe: &(dyn Fn(NodeId, &mut [f32]) + Sync)| {
        let mut rows = vec![0.0; nodes * WIDTH];
        rows.par_chunks_mut(WIDTH).enumerate().for_each(|(node, row)| {
            describe(node as NodeId, row);
            normalise(row);
        });
        centre(&mut rows, &group);
        rows
    };
    let partners = rows(&|node, row| {
        for link in past.recent(node, EVENTS) {
            let (signs, weight) = (signs[link.partner() as usize], weights[link.partner() as usize]);
            row.iter_mut()
                .enumerate()
                .for_each(|(bit, value)| *value += if signs >> bit & 1 == 1 { weight } else { -weight });
        }
    });
    let mut company = rows(&|node, row| {
        for link in past.recent(node, EVENTS) {
            let history = past.history(link.partner());
            let middle = history.partition_point(|other| other.event() < link.event());
            let around = &history[middle.saturating_sub(WINDOW)..history.len().min(middle + WINDOW + 1)];
            for other in around.iter().map(|other| other.partner() as usize).filter(|&other| other != node as usize) {
                add_scaled(row, weights[other], &partners[other * WIDTH..][..WIDTH]);
            }
        }
    });
    add_scaled(&mut company, OWN, &partners);
    company.par_chunks_mut(WIDTH).for_each(normalise);
    company
}

/// A node's random direction: a sign for each dimension.
fn signature(name: &str) -> u128 {
    let mut random = Random::named(0, name);
    u128::from(random.bits()) << 64 | u128::from(random.bits())
}

/// Takes each group's mean off its rows, and makes them unit vectors again. A row of zeros stays one.
fn centre(rows: &mut [f32], group: &impl Fn(NodeId) -> usize) {
    let is_empty = |row: &[f32]| row.iter().all(|&value| value == 0.0);
    let mut sums = [[0.0; WIDTH]; 3];
    // One more than there are, so that nodes that are all alike keep their direction.
    let mut counts = [1.0f32; 3];
    for (node, row) in (0..).zip(rows.chunks(WIDTH)).filter(|(_, row)| !is_empty(row)) {
        add_scaled(&mut sums[group(node)], 1.0, row);
        counts[group(node)] += 1.0;
    }
    for (node, row) in (0..).zip(rows.chunks_mut(WIDTH)).filter(|(_, row)| !is_empty(row)) {
        add_scaled(row, -counts[group(node)].recip(), &sums[group(node)]);
        normalise(row);
    }
}
