//! JODIE: Kumar et al., *Predicting Dynamic Embedding Trajectory in Temporal Interaction Networks* (2019), in DyGLib's form.

use cross_graph::Past;
use cross_nn::{Joined, Pass, Result, Scope, layers::Linear};

use crate::{
    Backbone, Batch, Facts, Fusion, Inputs, ModelConfig, Shape, State, Stateful,
    blocks::{Cells, Distinct, EventReader, Memory, side_by_side},
    facts::Spread,
};

/// A recurrent memory, projected forward by the time since its last update.
pub struct Jodie {
    memory: Memory,
    events: EventReader,
    projection: Linear,
    gaps: [Spread; 2],
    width: usize,
}

impl Jodie {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<Jodie> {
        Ok(Jodie {
            memory: Memory::plain(&scope.at("memory"), config)?,
            events: EventReader::new(scope, config, facts)?,
            projection: Linear::new(&scope.at("projection"), 1, config.width)?,
            gaps: facts.gaps,
            width: config.width,
        })
    }
}

impl Backbone for Jodie {
    /// Returns [z_source ‖ z_candidate], `[pairs, 2 × width]`.
    fn encode(&self, batch: &Batch, _: &mut Fusion) -> Result<Joined> {
        let cells: &Cells = batch.state()?;
        let ends = batch.ends();
        let (nodes, rows) = Distinct::of(ends.iter().map(|end| end.node));
        let states = self.memory.read(cells, &nodes, &self.events, batch)?.gather(rows)?; // [ends, width]
        let waits = ends.iter().zip(self.gaps.iter().cycle()).map(|(end, gaps)| {
            cells
                .last_update(end.node)
                .map_or(0.0, |time| ((end.past.now().since(time) - gaps.mean) / gaps.deviation) as f32)
        });
        let drift = self.projection.forward(&batch.pass.constant(waits.collect(), ends.len(), 1)?)?;
        side_by_side(&states.add(&states.multiply(&drift)?)?.dropout()?)
    }

    fn shape(&self) -> Shape {
        Shape::of_nodes(self.width, 512)
    }

    fn stateful(&self) -> Option<&dyn Stateful> {
        Some(self)
    }
}

impl Stateful for Jodie {
    fn commit_every(&self) -> usize {
        self.memory.commit_every
    }

    fn start(&self) -> State {
        State::new(Cells::default())
    }

    fn commit(&self, state: &mut State, pass: &Pass, inputs: Inputs, past: Past, first: usize) -> Result<()> {
        self.memory.write(state.get_mut()?, &past.events()[first..], &self.events, pass, inputs)
    }
}
