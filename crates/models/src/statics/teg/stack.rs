//! Layers of one kind, with an activation and dropout between them.

use cross_graph::NodeId;
use cross_nn::{Activation, Matrix, Result, Scope, layers::Linear};

use crate::statics::{
    Blueprint, Output, Reading, StaticEncoder,
    inputs::{Edges, StaticInputs},
    sample::{Block, Sample},
};

/// The sizes of one layer.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub inputs: usize,
    /// The width of the edges' features; 0 if they have none.
    pub edges: usize,
    pub outputs: usize,
    pub heads: usize,
    pub is_last: bool,
}

impl Sizes {
    /// A map from the edges' features, if they have any.
    pub fn edge_map(
        &self,
        scope: &Scope,
        outputs: usize,
        make: fn(&Scope, usize, usize) -> Result<Linear>,
    ) -> Result<Option<Linear>> {
        (self.edges > 0).then(|| make(&scope.at("edge"), self.edges, outputs)).transpose()
    }
}

/// The graph as one layer reads it.
pub struct Neighbourhood<'a> {
    pub block: &'a Block,
    pub edges: Option<&'a dyn Edges>,
    /// The degree in the whole graph of each node that is read.
    pub degrees: &'a [f32],
}

/// One layer of a graph network.
pub trait Layer: Sized + Send + Sync + 'static {
    /// The activation between two layers.
    const BETWEEN: Activation = Activation::Relu;
    /// Whether the stack gives every layer's output, side by side.
    const KEEPS_ALL: bool = false;

    fn new(scope: &Scope, sizes: Sizes) -> Result<Self>;

    /// Maps the rows of the nodes that the block reads to those of the nodes that it embeds.
    fn forward(&self, x: &Matrix, around: &Neighbourhood) -> Result<Matrix>;
}

/// A static encoder made of layers of one kind.
pub struct Stack<L> {
    inputs: StaticInputs,
    layers: Vec<L>,
    fan_out: Vec<usize>,
    width: usize,
}

impl<L: Layer> Stack<L> {
    pub fn boxed(blueprint: &Blueprint) -> Result<Box<dyn StaticEncoder>> {
        Ok(Box::new(Stack::<L>::new(blueprint)?))
    }

    pub fn new(blueprint: &Blueprint) -> Result<Stack<L>> {
        let config = blueprint.config;
        let inputs = StaticInputs::new(blueprint)?;
        let sizes = |layer| Sizes {
            inputs: if layer == 0 { inputs.node_width } else { config.width },
            edges: inputs.edge_width,
            outputs: config.width,
            heads: config.heads,
            is_last: layer + 1 == config.layers,
        };
        let layers =
            (0..config.layers).map(|layer| L::new(&blueprint.scope.at(layer), sizes(layer))).collect::<Result<_>>()?;
        Ok(Stack { inputs, layers, fan_out: config.fan_out.clone(), width: config.width })
    }
}

impl<L: Layer> StaticEncoder for Stack<L> {
    fn encode(&self, reading: &Reading, nodes: &[NodeId]) -> Result<Matrix> {
        let links = reading.view.links;
        let edges = self.inputs.edges(reading);
        let sample = Sample::fanning(links, nodes, self.layers.len(), reading.seed, &self.fan_out);
        let degrees: Vec<f32> = sample.nodes.iter().map(|&node| links.edges(node).len() as f32).collect();
        let mut x = self.inputs.nodes(reading, &sample.nodes)?;
        let mut outputs = Vec::new();
        for (layer, block) in self.layers.iter().zip(&sample.blocks) {
            if !outputs.is_empty() {
                x = x.activate_and_drop(L::BETWEEN)?;
            }
            x = layer.forward(
                &x,
                &Neighbourhood { block, edges: edges.as_ref().map(|edges| edges as _), degrees: &degrees },
            )?;
            outputs.push(x.clone());
        }
        if !L::KEEPS_ALL {
            return Ok(x);
        }
        let own = outputs.iter().map(|output| output.slice_rows(0..nodes.len())).collect::<Result<Vec<_>>>()?;
        Matrix::join(&own.iter().collect::<Vec<_>>())
    }

    fn output(&self) -> Output {
        Output::States(self.width * if L::KEEPS_ALL { self.layers.len() } else { 1 })
    }
}
