//! A recurrent state for each node (Rossi et al., 2020).
//!
//! A node's last message stays pending until the state is read, so that the recurrent cell runs inside the pass that
//! scores, which is its only source of gradient.

use cross_graph::{NodeId, Past, TextId, Time};
use cross_nn::{Blend, Matrix, Pass, Result, Scope, layers::Gru};
use rustc_hash::FxHashMap;

use super::{AttentionStack, Distinct};
use crate::{Inputs, ModelConfig, TextKind};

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
}

impl Memory {
    pub fn new(scope: &Scope, config: &ModelConfig) -> Result<Memory> {
        Ok(Memory { cell: Gru::new(scope, 3 * config.width + config.time_width, config.width)?, width: config.width })
    }

    /// Each node's state with its pending message applied; zero for a node without events.
    pub fn read(
        &self,
        cells: &Cells,
        nodes: &[NodeId],
        stack: &AttentionStack,
        pass: &Pass,
        inputs: Inputs,
    ) -> Result<Matrix> {
        let (mut known, mut spread) = (Vec::new(), Blend::default());
        for node in nodes {
            let cell = cells.0.get(node);
            spread.push(cell.map(|_| (known.len() as u32, 1.0)));
            known.extend(cell);
        }
        let states = |side: fn(&Cell) -> &[f32]| {
            pass.constant(known.iter().map(|cell| side(cell)).collect::<Vec<_>>().concat(), known.len(), self.width)
        };
        let own = states(|cell| &cell.own)?;
        let gaps = stack.time.forward(pass, known.iter().map(|cell| cell.gap).collect())?;
        let (texts, rows) = stack.events.forward(pass, inputs, TextKind::Event, known.iter().map(|cell| cell.text))?;
        let messages = Matrix::join(&[&own, &states(|cell| &cell.partner)?, &gaps, &texts.gather(rows)?])?;
        self.cell.forward(&messages, &own)?.blend(&spread)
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
        let states = self.read(cells, &nodes, stack, pass, inputs)?.to_vec()?;
        let state = |row: u32| states[row as usize * self.width..][..self.width].to_vec();
        let mut last = vec![0; nodes.len()];
        rows.iter().enumerate().for_each(|(end, &row)| last[row as usize] = end);
        for (node, end) in nodes.into_iter().zip(last) {
            let event = &events[end / 2];
            let gap = cells.0.get(&node).map_or(0.0, |cell| event.time.since(cell.time) as f32);
            let (own, partner) = (state(rows[end]), state(rows[end ^ 1]));
            cells.0.insert(node, Cell { own, partner, time: event.time, gap, text: event.text });
        }
        Ok(())
    }
}
