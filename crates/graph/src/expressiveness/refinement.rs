//! The two knowledge graphs, and relational Weisfeiler-Leman refinement of them.

use std::{collections::HashMap, hash::Hash};

use super::{Refusal, Snapshots, Stamped};
use crate::Time;

/// The limit on vertices and edges together. The edges grow with the square of the number of time points.
const MAX_REFINED: usize = 5_000_000;
/// The limit on vertices and edges, summed over the rounds.
const MAX_WORK: usize = 200_000_000;
const MAX_DRAWN: usize = 20_000;

/// A family of message-passing models, by which state of a neighbour a message carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// The state that the neighbour had when the edge occurred, as in TGAT.
    Global,
    /// The state that the neighbour has now, as in TGN.
    Local,
}

impl Family {
    /// The knowledge graph's edges into a vertex: where each starts, and its label in billionths of the time unit.
    fn incoming(self, graph: &Snapshots, to: Stamped) -> impl Iterator<Item = (Stamped, i128)> {
        graph.neighbours(to).iter().map(move |&edge| {
            let from = if self == Family::Global { edge } else { Stamped { point: to.point, ..edge } };
            (from, graph.times[to.point].billionths() - graph.times[edge.point].billionths())
        })
    }
}

/// The colours of some graphs' timestamped nodes after each round, up to the last that splits a class.
pub struct Refinement<'a> {
    graphs: &'a [Snapshots],
    family: Family,
    /// The colours, by round, graph and [`Snapshots::index`].
    rounds: Vec<Vec<Vec<u32>>>,
    /// The number of colours after the last round.
    pub classes: usize,
}

pub(super) fn number<K: Eq + Hash>(dictionary: &mut HashMap<K, u32>, key: K) -> u32 {
    let next = dictionary.len() as u32;
    *dictionary.entry(key).or_insert(next)
}

fn size_within(graphs: &[Snapshots], max_size: usize, purpose: &str) -> Result<usize, Refusal> {
    match graphs.iter().map(Snapshots::knowledge_size).map(|(vertices, edges)| vertices + edges).sum() {
        size if size <= max_size => Ok(size),
        size => Err(Refusal(format!(
            "the knowledge graph has {size} vertices and edges, and at most {max_size} can be {purpose}: \
             take fewer events, or coarser times"
        ))),
    }
}

impl<'a> Refinement<'a> {
    /// Refines the graphs' disjoint union, so that colours compare between them.
    pub fn of(graphs: &'a [Snapshots], family: Family) -> Result<Refinement<'a>, Refusal> {
        let size = size_within(graphs, MAX_REFINED, "refined")?;
        let mut given = HashMap::new();
        let first = |graph: &'a Snapshots| graph.stamped().map(|at| number(&mut given, graph.colour(at))).collect();
        let rounds = vec![graphs.iter().map(first).collect()];
        let mut refinement = Refinement { graphs, family, rounds, classes: given.len() };
        while refinement.rounds.len() * size <= MAX_WORK {
            let (colours, classes) = refinement.next_round();
            if classes == refinement.classes {
                return Ok(refinement);
            }
            refinement.rounds.push(colours);
            refinement.classes = classes;
        }
        Err(Refusal(format!("the colours have not settled after {} rounds: take fewer events", refinement.depth())))
    }

    fn next_round(&self) -> (Vec<Vec<u32>>, usize) {
        let mut signatures = HashMap::new();
        let recolour = |(graph, colours): (&Snapshots, &Vec<u32>)| {
            let colour = |at| colours[graph.index(at)];
            let signature = |to| {
                let mut messages: Vec<_> =
                    self.family.incoming(graph, to).map(|(from, age)| (colour(from), age)).collect();
                messages.sort_unstable();
                number(&mut signatures, (colour(to), messages))
            };
            graph.stamped().map(signature).collect()
        };
        (self.graphs.iter().zip(&self.rounds[self.depth()]).map(recolour).collect(), signatures.len())
    }

    /// The number of rounds after which nothing changes.
    pub fn depth(&self) -> usize {
        self.rounds.len() - 1
    }

    /// A timestamped node's colour after a round. The node is given with the index of its graph.
    pub fn colour(&self, round: usize, (graph, at): (usize, Stamped)) -> u32 {
        self.rounds[round.min(self.depth())][graph][self.graphs[graph].index(at)]
    }

    /// The fewest layers with which a model of the family can tell the two apart; `None` if none ever can.
    pub fn separates(&self, a: (usize, Stamped), b: (usize, Stamped)) -> Option<usize> {
        (0..=self.depth()).find(|&round| self.colour(round, a) != self.colour(round, b))
    }

    /// The knowledge graphs for Graphviz, each vertex with its final class.
    pub fn dot(&self) -> Result<String, Refusal> {
        size_within(self.graphs, MAX_DRAWN, "drawn")?;
        let mut dot = "digraph {\n  node [style=filled];\n".to_owned();
        for (index, graph) in self.graphs.iter().enumerate() {
            let id = |at| format!("v{index}_{}", graph.index(at));
            dot += &format!("  subgraph cluster{index} {{\n");
            for to in graph.stamped() {
                let name = graph.nodes.name(to.node).replace(char::is_control, " ");
                let name = name.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
                let time = graph.times[to.point];
                let class = self.colour(self.depth(), (index, to));
                let hue = f64::from(class) / self.classes as f64;
                dot += &format!(
                    "    {} [label=\"{name}@{time}\\nclass {class}\", fillcolor=\"{hue:.3} 0.3 1\"];\n",
                    id(to)
                );
                for (from, age) in self.family.incoming(graph, to) {
                    let age = Time::from_billionths(age).unwrap_or(Time::MAX);
                    dot += &format!("    {} -> {} [label=\"{age}\"];\n", id(from), id(to));
                }
            }
            dot += "  }\n";
        }
        Ok(dot + "}")
    }
}
