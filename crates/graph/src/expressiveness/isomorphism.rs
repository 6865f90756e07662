//! Pointwise and timewise isomorphism, by backtracking.

use std::{collections::HashMap, ops::Range};

use super::{Snapshots, Stamped, refinement::number};
use crate::NodeId;

const MAX_NODES: usize = 64;
const MAX_STEPS: usize = 20_000_000;

/// A sense in which two temporal graphs can be the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isomorphism {
    /// The graphs have equal times, and each snapshot has an isomorphism.
    Pointwise,
    /// The graphs have equal gaps between their times, and one isomorphism holds for all snapshots.
    Timewise,
}

impl Isomorphism {
    /// Whether the graphs are isomorphic in this sense; `None` if they are too large to decide.
    ///
    /// If `nodes` are given, the isomorphism must take the first to the second.
    pub fn holds(self, graphs: [&Snapshots; 2], nodes: Option<[Stamped; 2]>) -> Option<bool> {
        let times = graphs.map(|graph| {
            let start =
                graph.times.first().filter(|_| self == Isomorphism::Timewise).map_or(0, |time| time.billionths());
            graph.times.iter().map(|time| time.billionths() - start).collect::<Vec<_>>()
        });
        let points = times[0].len();
        let sizes = graphs.map(|graph| graph.nodes.len());
        if times[0] != times[1] || sizes[0] != sizes[1] || nodes.is_some_and(|[a, b]| a.point != b.point) {
            return Some(false);
        }
        (sizes[0] <= MAX_NODES).then_some(())?;
        let at_once = if self == Isomorphism::Timewise { points } else { 1 };
        let mut steps = 0;
        for stretch in (0..points).step_by(at_once.max(1)).map(|first| first..first + at_once) {
            let marked = nodes.filter(|[a, _]| stretch.contains(&a.point)).map(|both| both.map(|at| at.node));
            if !Search::new(graphs, stretch, marked).extend(&mut Vec::new(), &mut steps)? {
                return Some(false);
            }
        }
        Some(true)
    }
}

/// Some snapshots of each graph as one graph with labelled nodes and pairs.
struct Search {
    /// A node's colours, its mark and the labels of its pairs.
    nodes: [Vec<u32>; 2],
    /// The points at which a pair has an edge; 0 for none.
    pairs: [Vec<Vec<u32>>; 2],
}

impl Search {
    fn new(graphs: [&Snapshots; 2], points: Range<usize>, marked: Option<[NodeId; 2]>) -> Search {
        let size = graphs[0].nodes.len();
        let mut of_pairs = HashMap::from([(Vec::new(), 0)]);
        let mut of_nodes = HashMap::new();
        let pairs = graphs.map(|graph| {
            let row = |node| {
                let mut shared = vec![Vec::new(); size];
                let edges = graph.neighbours(Stamped { node, point: points.end - 1 }).iter().rev();
                edges
                    .take_while(|edge| edge.point >= points.start)
                    .for_each(|edge| shared[edge.node as usize].push(edge.point));
                shared.into_iter().map(|points| number(&mut of_pairs, points)).collect::<Vec<_>>()
            };
            (0..size as NodeId).map(row).collect::<Vec<_>>()
        });
        let nodes = [0, 1].map(|side| {
            let label = |node: NodeId| {
                let colours: Vec<_> =
                    points.clone().map(|point| graphs[side].colour(Stamped { node, point })).collect();
                let mut own_pairs = pairs[side][node as usize].clone();
                own_pairs.sort_unstable();
                number(&mut of_nodes, (colours, marked.is_some_and(|both| both[side] == node), own_pairs))
            };
            (0..size as NodeId).map(label).collect()
        });
        Search { nodes, pairs }
    }

    /// Whether a partial map can be completed. The node with the fewest possible images goes next, so that a dead end
    /// shows at once. `None` once the steps are used up.
    fn extend(&self, mapped: &mut Vec<[usize; 2]>, steps: &mut usize) -> Option<bool> {
        let free = |side: usize| {
            (0..self.nodes[0].len()).filter(|&node| mapped.iter().all(|both| both[side] != node)).collect()
        };
        let ours: Vec<_> = free(0);
        let theirs: Vec<_> = free(1);
        *steps += ours.len() * theirs.len();
        (*steps <= MAX_STEPS).then_some(())?;
        let fits = |a: usize, b: usize| {
            self.nodes[0][a] == self.nodes[1][b]
                && mapped.iter().all(|&[x, y]| self.pairs[0][a][x] == self.pairs[1][b][y])
        };
        let images =
            |&node: &usize| (node, theirs.iter().copied().filter(|&image| fits(node, image)).collect::<Vec<_>>());
        let Some((node, images)) = ours.iter().map(images).min_by_key(|(_, images)| images.len()) else {
            return Some(true);
        };
        for image in images {
            mapped.push([node, image]);
            if self.extend(mapped, steps)? {
                return Some(true);
            }
            mapped.pop();
        }
        Some(false)
    }
}
