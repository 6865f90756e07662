//! What the first layer reads of nodes, and every layer of edges.

use cross_graph::{Edge, NO_TEXT, NodeId, Random, TextId};
use cross_nn::{
    Init, Matrix, Result, Rows,
    simd::{add_scaled, vectorised},
};

use super::{Blueprint, Reading, sample::Block};
use crate::{
    Facts, TextKind, TextUse,
    blocks::{Distinct, Identities, text_rows},
};

/// The width of the random features that edges have when texts are not read.
const NOISE: usize = 64;

/// The source of a static model's input features. Nodes without texts or features learn an identity.
pub struct StaticInputs {
    identities: Option<Identities>,
    /// The width of a node's features.
    pub node_width: usize,
    /// The width of an edge's features; 0 if edges have none.
    pub edge_width: usize,
    is_noise: bool,
    facts: Facts,
}

/// Each distinct edge's features, and each link's row there.
#[derive(Clone)]
pub struct EdgeRows {
    pub table: Matrix,
    pub rows: Rows,
}

/// The features of a block's edges.
pub trait Edges {
    /// The features of each link.
    fn each(&self, block: &Block) -> Result<EdgeRows>;

    /// The sum or the mean of the features of each node's links.
    fn pooled(&self, block: &Block, averaged: bool) -> Result<Matrix> {
        self.each(block)?.pool(block, averaged)
    }
}

impl EdgeRows {
    fn pool(&self, block: &Block, averaged: bool) -> Result<Matrix> {
        self.table.blend(&if averaged { block.mean(&self.rows) } else { block.sum(&self.rows) })
    }
}

struct ReadEdges<'a>(&'a StaticInputs, &'a Reading<'a>);

impl Edges for ReadEdges<'_> {
    fn each(&self, block: &Block) -> Result<EdgeRows> {
        self.0.edge_rows(self.1, &block.edges)
    }

    /// Sums straight from the stored vectors, since a table of them all would be the largest thing in a step.
    fn pooled(&self, block: &Block, averaged: bool) -> Result<Matrix> {
        let ReadEdges(inputs, Reading { pass, view, .. }) = self;
        if inputs.is_noise || view.features.width() > 0 {
            return self.each(block)?.pool(block, averaged);
        }
        let width = inputs.edge_width;
        let centre = inputs.facts.centre(TextKind::Event);
        let vectors = view.inputs.vectors;
        let mut sums = vec![0.0; block.sets.len() * width];
        let sets = &block.sets;
        let edges = &block.edges;
        pass.bands().fill(&mut sums, width, |first, band| {
            let mut row = vec![0.0; width];
            vectorised(
                #[inline(always)]
                || {
                    for (sum, set) in band.chunks_exact_mut(width).zip(&sets[first..]) {
                        for edge in edges[set.clone()].iter().filter(|edge| edge.text != NO_TEXT) {
                            centre.standardise(vectors.vector(TextKind::Event, edge.text), &mut row);
                            add_scaled(sum, if averaged { 1.0 / set.len() as f32 } else { 1.0 }, &row);
                        }
                    }
                },
            )
        });
        pass.constant(sums, sets.len(), width)
    }
}

impl StaticInputs {
    pub fn new(&Blueprint { ref scope, config, facts, .. }: &Blueprint) -> Result<StaticInputs> {
        let has_nodes = facts.has(TextKind::Node);
        let is_noise = config.text == TextUse::None;
        let identities = (!has_nodes).then(|| Identities::new(scope, facts, config.width, Init::Uniform(1.0)));
        Ok(StaticInputs {
            identities: identities.transpose()?,
            node_width: if has_nodes { facts.text_width() } else { config.width },
            edge_width: if is_noise { NOISE } else { facts.text_width() * usize::from(facts.has(TextKind::Event)) },
            is_noise,
            facts: facts.clone(),
        })
    }

    /// The features of these nodes, `[nodes, node_width]`.
    pub fn nodes(&self, reading: &Reading, nodes: &[NodeId]) -> Result<Matrix> {
        if let Some(identities) = &self.identities {
            return identities.of(&reading.pass, reading.view.inputs, nodes);
        }
        let (table, rows) =
            self.table(reading, TextKind::Node, nodes.iter().map(|&node| reading.view.nodes.text(node)))?;
        if table.rows() == nodes.len() { Ok(table) } else { table.gather(rows) }
    }

    /// The edges' features; `None` if they have none.
    pub fn edges<'a>(&'a self, reading: &'a Reading<'a>) -> Option<impl Edges + 'a> {
        (self.edge_width > 0).then_some(ReadEdges(self, reading))
    }

    fn edge_rows(&self, reading: &Reading, edges: &[Edge]) -> Result<EdgeRows> {
        let (table, rows) = if self.is_noise {
            let (events, rows) = Distinct::of(edges.iter().map(|edge| edge.event));
            let noise = events
                .iter()
                .map(|&event| Random::new(event.into()))
                .flat_map(|mut random| [(); NOISE].map(|()| random.normal()));
            (reading.pass.constant(noise.collect(), events.len(), NOISE)?, rows)
        } else {
            self.table(reading, TextKind::Event, edges.iter().map(|edge| edge.text))?
        };
        Ok(EdgeRows { table, rows: rows.into() })
    }

    /// The features of the distinct texts, and the row of each text given.
    ///
    /// A benchmark's numbers are not standardised, since its published settings expect their scale.
    fn table(
        &self,
        Reading { pass, view, .. }: &Reading,
        kind: TextKind,
        texts: impl Iterator<Item = TextId>,
    ) -> Result<(Matrix, Vec<u32>)> {
        let width = view.features.width();
        if width == 0 {
            return text_rows(pass, view.inputs, &self.facts, texts.map(|text| (kind, text)));
        }
        let (ids, rows) = Distinct::of(texts);
        let mut values = vec![0.0; ids.len() * width];
        values.chunks_mut(width).zip(&ids).for_each(|(row, &id)| view.features.restore(id, row));
        Ok((pass.constant(values, ids.len(), width)?, rows))
    }
}
