//! TGN: Rossi et al., *Temporal Graph Networks for Deep Learning on Dynamic Graphs* (2020).

use cross_graph::Past;
use cross_nn::{Error, Joined, Pass, Result, Scope};

use crate::{
    Backbone, Batch, Facts, Fusion, Inputs, ModelConfig, Shape, State, Stateful,
    blocks::{AttentionStack, Cells, Memory},
};

pub struct Tgn {
    memory: Memory,
    stack: AttentionStack,
    commit_every: usize,
}

impl Tgn {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<Tgn> {
        Ok(Tgn {
            memory: Memory::new(&scope.at("memory"), config)?,
            stack: AttentionStack::new(scope, config, facts)?,
            commit_every: config.commit_every,
        })
    }
}

fn foreign_state() -> Error {
    Error::msg("TGN needs the state that it started")
}

impl Backbone for Tgn {
    fn encode(&self, batch: &Batch, fusion: &mut Fusion) -> Result<Joined> {
        let cells = batch.state.and_then(|state| state.downcast_ref()).ok_or_else(foreign_state)?;
        let memory = |nodes: &[_]| self.memory.read(cells, nodes, &self.stack, batch).map(Some);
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
        self.commit_every
    }

    fn start(&self) -> State {
        Box::new(Cells::default())
    }

    fn commit(&self, state: &mut State, pass: &Pass, inputs: Inputs, past: Past, first: usize) -> Result<()> {
        self.memory.write(state.downcast_mut().ok_or_else(foreign_state)?, past, first, &self.stack, pass, inputs)
    }
}
