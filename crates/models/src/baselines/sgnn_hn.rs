//! SGNN-HN: Pan et al., *Star Graph Neural Networks for Session-based Recommendation* (2020).

use std::{collections::BTreeSet, ops::Range};

use cross_graph::NodeId;
use cross_nn::{
    Activation, Blend, Init, KeyPart, Matrix, Result, Scope, Weight,
    layers::{Gru, Linear, Recurrent},
};

use crate::{
    Batch, Facts, Model, ModelConfig,
    blocks::{Distinct, Identities},
};

const TEMPERATURE: f32 = 12.0;

/// A gated graph network over a session's items and a star node, with a highway around it.
pub struct SgnnHn {
    items: Identities,
    positions: Weight,
    /// The maps of the messages from an item's predecessors, and from its successors.
    messages: [Linear; 2],
    cell: Gru,
    highway: Linear,
    attention: Linear,
    importance: Linear,
    output: Linear,
    config: ModelConfig,
}

/// Each source's recent partners as a graph of its distinct items, all laid end to end.
#[derive(Default)]
struct Sessions {
    items: Vec<NodeId>,
    graphs: Vec<Range<usize>>,
    /// Means over each item's predecessors and successors.
    neighbours: [Blend; 2],
    /// The item at each step, and each session's part of the steps.
    steps: Vec<u32>,
    sequences: Vec<Range<usize>>,
}

impl Sessions {
    fn of(batch: &Batch, length: usize) -> Sessions {
        let mut all = Sessions::default();
        for query in batch.queries {
            let (items, steps) =
                Distinct::of(query.past.recent(query.source, length).iter().map(|link| link.partner()));
            let first = all.items.len();
            for (direction, means) in all.neighbours.iter_mut().enumerate() {
                let edges: BTreeSet<_> = steps.windows(2).map(|two| (two[1 - direction], two[direction])).collect();
                for item in 0..items.len() as u32 {
                    let others = edges.range((item, 0)..(item + 1, 0));
                    let share = 1.0 / others.clone().count() as f32;
                    means.push(others.map(|&(_, other)| (first as u32 + other, share)));
                }
            }
            all.graphs.push(first..first + items.len());
            all.sequences.push(all.steps.len()..all.steps.len() + steps.len());
            all.steps.extend(steps.iter().map(|step| first as u32 + step));
            all.items.extend(items);
        }
        all
    }
}

/// Each session's row, repeated over its range.
fn spread(rows: &Matrix, ranges: &[Range<usize>]) -> Result<Matrix> {
    rows.gather(ranges.iter().zip(0..).flat_map(|(range, session)| std::iter::repeat_n(session, range.len())))
}

/// Gives each row mean 0 and unit length. Zeros stay zeros.
fn normalised(x: &Matrix) -> Result<Matrix> {
    let row = |value| x.pass().filled(value, 1, x.cols());
    x.layer_norm(&row((x.cols() as f32).sqrt().recip())?, &row(0.0)?, 1e-8)
}

impl SgnnHn {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<SgnnHn> {
        let width = config.width;
        let init = Init::Uniform((width as f32).sqrt().recip());
        Ok(SgnnHn {
            items: Identities::new(scope, facts, width, init.clone())?,
            positions: scope.weight("positions", (config.neighbours, width), init)?,
            messages: [Linear::new(&scope.at("in"), width, width)?, Linear::new(&scope.at("out"), width, width)?],
            cell: Gru::new(&scope.at("cell"), 2 * width, width)?,
            highway: Linear::without_bias(&scope.at("highway"), 2 * width, width)?,
            attention: Linear::new(&scope.at("attention"), 3 * width, width)?,
            importance: Linear::without_bias(&scope.at("importance"), width, 1)?,
            output: Linear::without_bias(&scope.at("output"), 2 * width, width)?,
            config: config.clone(),
        })
    }

    /// Returns the items' states, `[items, width]`, and each session's star, `[queries, width]`.
    fn propagate(&self, batch: &Batch, sessions: &Sessions) -> Result<(Matrix, Matrix)> {
        let first = self.items.of(&batch.pass, batch.inputs, &sessions.items)?;
        let mut states = first.clone();
        let mut star = first.blend(&Blend::means(sessions.graphs.iter().cloned()))?;
        let rows: Vec<u32> = (0..states.rows() as u32).collect();
        for _ in 0..self.config.layers {
            let message =
                |direction: usize| self.messages[direction].forward(&states)?.blend(&sessions.neighbours[direction]);
            let own = self.cell.forward(&Matrix::join(&[&message(0)?, &message(1)?])?.into(), &states)?;
            let stars = spread(&star, &sessions.graphs)?;
            let pull =
                own.row_dots(&stars, (self.config.width as f32).sqrt().recip())?.activate(Activation::Sigmoid)?;
            states = own.add(&stars.subtract(&own)?.scale_rows(&pull)?)?;
            star = star.pool(&[KeyPart { table: &states, rows: &rows }], &sessions.graphs, 1.0)?;
        }
        let gate = self.highway.forward(&Matrix::join(&[&first, &states])?)?.activate(Activation::Sigmoid)?;
        Ok((states.add(&gate.multiply(&first.subtract(&states)?)?)?, star))
    }
}

impl Model for SgnnHn {
    fn score(&self, batch: &Batch) -> Result<Matrix> {
        let sessions = Sessions::of(batch, self.config.neighbours);
        let (states, star) = self.propagate(batch, &sessions)?;
        let sequences = &sessions.sequences;
        let positions = sequences.iter().flat_map(|sequence| (0..sequence.len() as u32).rev());
        let steps = states
            .gather(sessions.steps.iter().copied())?
            .add(&batch.pass.weight(&self.positions).gather(positions)?)?
            .dropout()?;
        let last = steps
            .blend(&Blend::pick(sequences.iter().map(|sequence| sequence.clone().next_back().map(|row| row as u32))))?;
        let context = Matrix::join(&[&spread(&last, sequences)?, &steps, &spread(&star, sequences)?])?;
        let weights = self.importance.forward(&self.attention.forward(&context)?.activate(Activation::Sigmoid)?)?;
        let summary = steps.scale_rows(&weights)?.blend(&Blend::sums(sequences.iter().cloned(), |_| 1.0))?;
        let wanted = normalised(&self.output.forward(&Matrix::join(&[&summary, &last])?)?)?;

        let (candidates, rows) = Distinct::of(batch.pairs().map(|(_, candidate)| candidate));
        let offered = normalised(&self.items.of(&batch.pass, batch.inputs, &candidates)?)?.gather(rows)?;
        wanted.gather(batch.owners())?.row_dots(&offered, TEMPERATURE)
    }

    fn micro_batch(&self) -> usize {
        512
    }
}
