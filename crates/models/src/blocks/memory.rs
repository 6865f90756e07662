//! A recurrent state for each node (Rossi et al., 2020).
//!
//! A node's last message stays pending until the state is read, so that the recurrent cell runs inside the pass that
//! scores, which is its only source of gradient.

use std::sync::OnceLock;

use cross_graph::{Event, NodeId, TextId, Time};
use cross_nn::{
    Blend, Matrix, Pass, Result, Scope,
    layers::{Gru, Recurrent, Rnn},
};
use rustc_hash::FxHashMap;

use super::{Distinct, EventReader};
use crate::{Batch, Inputs, ModelConfig};

/// The recurrent cell that updates the nodes' states, which are kept in [`Cells`].
pub struct Memory {
    cell: Box<dyn Recurrent>,
    width: usize,
    /// The number of events between two commits.
    pub commit_every: usize,
}

/// The nodes that have had an event.
#[derive(Clone, Default)]
pub struct Cells(FxHashMap<NodeId, Cell>);

/// A node's last event, with both endpoints' states from before it.
#[derive(Clone)]
struct Cell {
    own: Vec<f32>,
    partner: Vec<f32>,
    time: Time,
    /// The time since the message before; 0 for the first, where a gap from time 0 would reveal the date.
    gap: f64,
    text: TextId,
    /// The state with this message applied, once [`Memory::read`] has worked that out under fixed weights.
    applied: OnceLock<Vec<f32>>,
}

/// A node's last event of a commit, on its way to that node.
pub struct Message {
    to: NodeId,
    /// The event's other endpoint.
    pub from: NodeId,
    cell: Cell,
}

impl Message {
    /// The time of the event.
    pub fn time(&self) -> Time {
        self.cell.time
    }

    /// Replaces the sender's state in the message.
    pub fn carry(&mut self, row: &[f32]) {
        self.cell.partner.copy_from_slice(row);
    }
}

impl Cells {
    /// Makes each message its receiver's pending one.
    pub fn receive(&mut self, messages: Vec<Message>) {
        self.0.extend(messages.into_iter().map(|message| (message.to, message.cell)));
    }

    /// The time of the node's last committed event.
    pub fn last_update(&self, node: NodeId) -> Option<Time> {
        self.0.get(&node).map(|cell| cell.time)
    }

    /// The cells of those nodes that have one, and the blend that gives each node its row.
    fn of(&self, nodes: &[NodeId]) -> (Vec<&Cell>, Blend) {
        let mut known = Vec::new();
        let mut spread = Blend::default();
        for node in nodes {
            let cell = self.0.get(node);
            spread.push(cell.map(|_| (known.len() as u32, 1.0)));
            known.extend(cell);
        }
        (known, spread)
    }
}

impl Memory {
    /// Makes a memory with a GRU, as TGN has.
    pub fn gated(scope: &Scope, config: &ModelConfig) -> Result<Memory> {
        Memory::of(Gru::new, scope, config)
    }

    /// Makes a memory with a plain RNN, as JODIE and DyRep have.
    pub fn plain(scope: &Scope, config: &ModelConfig) -> Result<Memory> {
        Memory::of(Rnn::new, scope, config)
    }

    fn of<C: Recurrent + 'static>(
        cell: fn(&Scope, usize, usize) -> Result<C>,
        scope: &Scope,
        config: &ModelConfig,
    ) -> Result<Memory> {
        let &ModelConfig { width, time_width, commit_every, .. } = config;
        Ok(Memory { cell: Box::new(cell(scope, 3 * width + time_width, width)?), width, commit_every })
    }

    /// Returns each node's state with its pending message applied, `[nodes, width]`; zeros for one without events.
    pub fn read(&self, cells: &Cells, nodes: &[NodeId], reader: &EventReader, batch: &Batch) -> Result<Matrix> {
        let (known, spread) = cells.of(nodes);
        if batch.cache.is_none() {
            return self.apply(&known, reader, &batch.pass, batch.inputs)?.blend(&spread);
        }
        let pending: Vec<_> = known.iter().copied().filter(|cell| cell.applied.get().is_none()).collect();
        let applied = self.apply(&pending, reader, &batch.pass, batch.inputs)?.to_vec()?;
        for (cell, state) in pending.iter().zip(applied.chunks(self.width)) {
            cell.applied.get_or_init(|| state.to_vec());
        }
        let states: Vec<&[f32]> = known.iter().filter_map(|cell| Some(&cell.applied.get()?[..])).collect();
        batch.pass.constant(states.concat(), known.len(), self.width)?.blend(&spread)
    }

    fn apply(&self, known: &[&Cell], reader: &EventReader, pass: &Pass, inputs: Inputs) -> Result<Matrix> {
        let states = |side: fn(&Cell) -> &[f32]| {
            pass.constant(known.iter().map(|cell| side(cell)).collect::<Vec<_>>().concat(), known.len(), self.width)
        };
        let own = states(|cell| &cell.own)?;
        let (texts, gaps): (Vec<_>, Vec<_>) = known.iter().map(|cell| (cell.text, cell.gap)).unzip();
        let both = Matrix::join(&[&own, &states(|cell| &cell.partner)?])?;
        self.cell.forward(&reader.join(both.into(), pass, inputs, &texts, &gaps)?, &own)
    }

    /// Applies the pending messages of the events' endpoints, and leaves each its last event as the new one.
    pub fn write(
        &self,
        cells: &mut Cells,
        events: &[Event],
        reader: &EventReader,
        pass: &Pass,
        inputs: Inputs,
    ) -> Result<()> {
        let messages = self.messages(cells, events, reader, pass, inputs)?;
        cells.receive(messages);
        Ok(())
    }

    /// Returns the messages that [`Memory::write`] would store, so that a model can change them first.
    pub fn messages(
        &self,
        cells: &Cells,
        events: &[Event],
        reader: &EventReader,
        pass: &Pass,
        inputs: Inputs,
    ) -> Result<Vec<Message>> {
        let (nodes, rows) = Distinct::of(events.iter().flat_map(|event| [event.source, event.destination]));
        let (known, spread) = cells.of(&nodes);
        let states = self.apply(&known, reader, pass, inputs)?.blend(&spread)?.to_vec()?;
        let state = |row: u32| states[row as usize * self.width..][..self.width].to_vec();
        let mut last = vec![0; nodes.len()];
        rows.iter().enumerate().for_each(|(end, &row)| last[row as usize] = end);
        let message = |(&to, end): (&NodeId, usize)| {
            let Event { time, text, .. } = events[end / 2];
            let gap = cells.last_update(to).map_or(0.0, |last| time.since(last));
            let cell = Cell {
                own: state(rows[end]),
                partner: state(rows[end ^ 1]),
                time,
                gap,
                text,
                applied: OnceLock::new(),
            };
            Message { to, from: nodes[rows[end ^ 1] as usize], cell }
        };
        Ok(nodes.iter().zip(last).map(message).collect())
    }
}
