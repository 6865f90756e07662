//! TGN: Rossi et al., *Temporal Graph Networks for Deep Learning on Dynamic Graphs* (2020).

use cross_graph::Past;
use cross_nn::{Joined, Pass, Result, Scope};

use super::attention_stack::AttentionStack;
use crate::{
    Backbone, Batch, Facts, Fusion, Inputs, ModelConfig, Shape, State, Stateful,
    blocks::{Cells, Memory},
};

/// A GRU memory for each node, added to its features under TGAT's attention.
pub struct Tgn {
    memory: Memory,
    stack: AttentionStack,
}

impl Tgn {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<Tgn> {
        Ok(Tgn {
            memory: Memory::gated(&scope.at("memory"), config)?,
            stack: AttentionStack::new(scope, config, facts)?,
        })
    }
}

impl Backbone for Tgn {
    /// Returns [z_source ‖ z_candidate], `[pairs, 2 × width]`.
    fn encode(&self, batch: &Batch, fusion: &mut Fusion) -> Result<Joined> {
        let cells = batch.state()?;
        let memory = |nodes: &[_]| self.memory.read(cells, nodes, &self.stack.events, batch).map(Some);
        self.stack.encode(batch, fusion, memory)
    }

    fn shape(&self) -> Shape {
        self.stack.shape()
    }

    fn stateful(&self) -> Option<&dyn Stateful> {
        Some(self)
    }
}

impl Stateful for Tgn {
    fn commit_every(&self) -> usize {
        self.memory.commit_every
    }

    fn start(&self) -> State {
        State::new(Cells::default())
    }

    fn commit(&self, state: &mut State, pass: &Pass, inputs: Inputs, past: Past, first: usize) -> Result<()> {
        self.memory.write(state.get_mut()?, &past.events()[first..], &self.stack.events, pass, inputs)
    }
}
