//! DyRep: Trivedi et al., *Learning Representations over Dynamic Graphs* (2019), in DyGLib's form.

use cross_graph::Past;
use cross_nn::{Joined, Pass, Result, Scope};

use super::attention_stack::AttentionStack;
use crate::{
    Backbone, Batch, Facts, Fusion, Inputs, ModelConfig, Query, Shape, State, Stateful,
    blocks::{Cells, Distinct, EventReader, Memory},
};

/// A recurrent memory whose messages carry attention over the partner's neighbourhood.
pub struct DyRep {
    memory: Memory,
    events: EventReader,
    /// The attention over a node's neighbours. It reaches the loss only through a stored message, so it is never trained, as in DyGLib.
    stack: AttentionStack,
    width: usize,
}

impl DyRep {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<DyRep> {
        Ok(DyRep {
            memory: Memory::plain(&scope.at("memory"), config)?,
            events: EventReader::new(scope, config, facts)?,
            stack: AttentionStack::new(&scope.at("untrained"), config, facts)?,
            width: config.width,
        })
    }
}

impl Backbone for DyRep {
    /// Returns the two ends' memories, `[pairs, 2 × width]`.
    fn encode(&self, batch: &Batch, _: &mut Fusion) -> Result<Joined> {
        let (nodes, rows) = Distinct::of(batch.ends().iter().map(|end| end.node));
        let states = self.memory.read(batch.state()?, &nodes, &self.events, batch)?; // [nodes, width]
        let side = |first: usize| rows.iter().copied().skip(first).step_by(2);
        Joined::default().with_rows(&states, side(0))?.with_rows(&states, side(1))
    }

    fn shape(&self) -> Shape {
        Shape::of_nodes(self.width, 512)
    }

    fn stateful(&self) -> Option<&dyn Stateful> {
        Some(self)
    }
}

impl Stateful for DyRep {
    fn commit_every(&self) -> usize {
        self.memory.commit_every
    }

    fn start(&self) -> State {
        State::new(Cells::default())
    }

    /// A message carries what attention makes of the partner's neighbourhood, in place of the partner's state.
    fn commit(&self, state: &mut State, pass: &Pass, inputs: Inputs, past: Past, first: usize) -> Result<()> {
        let cells = state.get_mut()?;
        let mut messages = self.memory.messages(cells, &past.events()[first..], &self.events, pass, inputs)?;
        let queries: Vec<_> =
            messages.iter().map(|message| Query::about(message.from, past.rewind(message.time()))).collect();
        let batch = Batch::new(pass.clone(), &queries, inputs);
        let memory = |nodes: &[_]| self.memory.read(cells, nodes, &self.events, &batch).map(Some);
        let both_ends = self.stack.encode(&batch, &mut Fusion::new(None), memory)?.to_matrix()?.to_vec()?;
        for (message, row) in messages.iter_mut().zip(both_ends.chunks(2 * self.width)) {
            message.carry(&row[..self.width]);
        }
        cells.receive(messages);
        Ok(())
    }
}
