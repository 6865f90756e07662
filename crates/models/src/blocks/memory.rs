//! A recurrent state for each node (Rossi et al., 2020).
//!
//! A node's last message stays pending until the state is read, so that the recurrent cell runs inside the pass that
//! scores, which is its only source of gradient.

use std::sync::OnceLock;

use cross_graph::{NodeId, Past, TextId, Time};
use cross_nn::{Blend, Joined, Matrix, Pass, Result, Scope, layers::Gru};
use rustc_hash::FxHashMap;

use super::{AttentionStack, Distinct, encode_ages};
use crate::{Batch, Inputs, ModelConfig, TextKind};

pub struct Memory {
    cell: Gru,
    width: usize,
}

/// The nodes that have had an event.
#[derive(Default)]
pub struct Cells(FxHashMap<NodeId, Cell>);

/// A node's last event, with both endpoints' states from before it.
struct Cell {
    own: Vec<f32>,
    partner: Vec<f32>,
    time: Time,
    /// The time since the message before; 0 for the first, where a gap from time 0 would reveal the date.
    gap: f32,
    text: TextId,
    /// The state with this message applied, once [`Memory::read`] has worked that out under fixed weights.
    applied: OnceLock<Vec<f32>>,
}

impl Cells {
    /// The cells of those nodes that have one, and the blend that gives each node its row.
    fn of(&self, nodes: &[NodeId]) -> (Vec<&Cell>, Blend) {
        let (mut known, mut spread) = (Vec::new(), Blend::default());
        for node in nodes {
            let cell = self.0.get(node);
            spread.push(cell.map(|_| (known.len() as u32, 1.0)));
            known.extend(cell);
        }
        (known, spread)
    }
}

impl Memory {
    pub fn new(scope: &Scope, config: &ModelConfig) -> Result<Memory> {
        Ok(Memory { cell: Gru::new(scope, 3 * config.width + config.time_width, config.width)?, width: config.width })
    }

    /// Each node's state with its pending message applied; zero for a node without events.
    pub fn read(&self, cells: &Cells, nodes: &[NodeId], stack: &AttentionStack, batch: &Batch) -> Result<Matrix> {
        let (known, spread) = cells.of(nodes);
        if batch.memo.is_none() {
            return self.apply(&known, stack, &batch.pass, batch.inputs)?.blend(&spread);
        }
        let pending: Vec<_> = known.iter().copied().filter(|cell| cell.applied.get().is_none()).collect();
        let applied = self.apply(&pending, stack, &batch.pass, batch.inputs)?.to_vec()?;
        for (cell, state) in pending.iter().zip(applied.chunks(self.width)) {
            cell.applied.get_or_init(|| state.to_vec());
        }
        let states: Vec<&[f32]> = known.iter().filter_map(|cell| Some(&cell.applied.get()?[..])).collect();
        batch.pass.constant(states.concat(), known.len(), self.width)?.blend(&spread)
    }

    fn apply(&self, known: &[&Cell], stack: &AttentionStack, pass: &Pass, inputs: Inputs) -> Result<Matrix> {
        let states = |side: fn(&Cell) -> &[f32]| {
            pass.constant(known.iter().map(|cell| side(cell)).collect::<Vec<_>>().concat(), known.len(), self.width)
        };
        let own = states(|cell| &cell.own)?;
        let (gaps, gap_rows) = encode_ages(&stack.time, pass, known.iter().map(|cell| cell.gap.into()))?;
        let (texts, rows) = stack.events.forward(pass, inputs, TextKind::Event, known.iter().map(|cell| cell.text))?;
        let messages = Joined::from(Matrix::join(&[&own, &states(|cell| &cell.partner)?])?)
            .with_rows(&gaps, gap_rows)?
            .with_rows(&texts, rows)?;
        self.cell.forward(&messages, &own)
    }

    /// Applies the pending messages of the events' endpoints, and leaves each its last event as the new one.
    pub fn write(
        &self,
        cells: &mut Cells,
        past: Past,
        first: usize,
        stack: &AttentionStack,
        pass: &Pass,
        inputs: Inputs,
    ) -> Result<()> {
        let events = &past.events()[first..];
        let (nodes, rows) = Distinct::of(events.iter().flat_map(|event| [event.source, event.destination]));
        let (known, spread) = cells.of(&nodes);
        let states = self.apply(&known, stack, pass, inputs)?.blend(&spread)?.to_vec()?;
        let state = |row: u32| states[row as usize * self.width..][..self.width].to_vec();
        let mut last = vec![0; nodes.len()];
        rows.iter().enumerate().for_each(|(end, &row)| last[row as usize] = end);
        for (node, end) in nodes.into_iter().zip(last) {
            let event = &events[end / 2];
            let gap = cells.0.get(&node).map_or(0.0, |cell| event.time.since(cell.time) as f32);
            let (own, partner) = (state(rows[end]), state(rows[end ^ 1]));
            cells
                .0
                .insert(node, Cell { own, partner, time: event.time, gap, text: event.text, applied: OnceLock::new() });
        }
        Ok(())
    }
}
