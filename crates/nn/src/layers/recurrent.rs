//! Recurrent cells, in PyTorch's forms.

use super::Linear;
use crate::{Activation, Joined, Matrix, Result, Scope};

/// A cell whose whole state is its output.
pub trait Recurrent: Send + Sync {
    /// Returns the next state, `[rows, width]`, from an input `[rows, inputs]` and the state before.
    fn forward(&self, input: &Joined, state: &Matrix) -> Result<Matrix>;
}

/// The plain recurrent cell, tanh(W·input + U·state + b).
pub struct Rnn {
    input: Linear,
    state: Linear,
}

impl Rnn {
    /// Makes a cell with a state of `width` columns.
    pub fn new(scope: &Scope, inputs: usize, width: usize) -> Result<Rnn> {
        let input = Linear::new(&scope.at("input"), inputs, width)?;
        Ok(Rnn { input, state: Linear::without_bias(&scope.at("state"), width, width)? })
    }
}

impl Recurrent for Rnn {
    fn forward(&self, input: &Joined, state: &Matrix) -> Result<Matrix> {
        self.input.forward_joined(input)?.add(&self.state.forward(state)?)?.activate(Activation::Tanh)
    }
}

/// The gated recurrent unit (Cho et al., 2014).
pub struct Gru {
    /// The input's map. Both maps give the reset gate, the update gate and the proposal, in that order.
    input: Linear,
    state: Linear,
}

impl Gru {
    /// Makes a cell with a state of `width` columns.
    pub fn new(scope: &Scope, inputs: usize, width: usize) -> Result<Gru> {
        Ok(Gru {
            input: Linear::new(&scope.at("input"), inputs, 3 * width)?,
            state: Linear::new(&scope.at("state"), width, 3 * width)?,
        })
    }
}

impl Recurrent for Gru {
    fn forward(&self, input: &Joined, state: &Matrix) -> Result<Matrix> {
        let from_input = self.input.forward_joined(input)?;
        let from_state = self.state.forward(state)?;
        let third = |x: &Matrix, part: usize| x.slice_cols(part * state.cols()..(part + 1) * state.cols());
        let gate = |part| third(&from_input, part)?.add(&third(&from_state, part)?)?.activate(Activation::Sigmoid);
        let proposal = third(&from_input, 2)?.add(&gate(0)?.multiply(&third(&from_state, 2)?)?)?;
        let proposal = proposal.activate(Activation::Tanh)?;
        proposal.add(&gate(1)?.multiply(&state.subtract(&proposal)?)?)
    }
}

/// Long short-term memory (Hochreiter and Schmidhuber, 1997).
pub struct Lstm {
    /// The input's map. Both maps give the input gate, the proposal, the output gate and the forget gate, in order.
    input: Linear,
    state: Option<Linear>,
    width: usize,
}

/// The state of an [`Lstm`] after a step.
pub struct LstmState {
    /// The hidden state, `[rows, width]`.
    pub output: Matrix,
    cell: Matrix,
}

impl Lstm {
    /// Makes a cell with a state of `width` columns.
    pub fn new(scope: &Scope, inputs: usize, width: usize) -> Result<Lstm> {
        let state = Some(Linear::without_bias(&scope.at("state"), width, 4 * width)?);
        Ok(Lstm { input: Linear::new(&scope.at("input"), inputs, 4 * width)?, state, width })
    }

    /// Makes a cell that only ever takes its first step, and so has no recurrent weights and no forget gate.
    pub fn of_one_step(scope: &Scope, inputs: usize, width: usize) -> Result<Lstm> {
        Ok(Lstm { input: Linear::new(&scope.at("input"), inputs, 3 * width)?, state: None, width })
    }

    /// Takes one step. `before` is the previous state, with the row of it that each input row carries on from.
    pub fn forward(&self, input: &Joined, before: Option<(&LstmState, &[u32])>) -> Result<LstmState> {
        let mut gates = self.input.forward_joined(input)?;
        let before = before.zip(self.state.as_ref());
        if let Some(((state, rows), map)) = before {
            gates = gates.add(&map.forward(&state.output)?.gather(rows.iter().copied())?)?;
        }
        let gate =
            |part: usize, function| gates.slice_cols(part * self.width..(part + 1) * self.width)?.activate(function);
        let mut cell = gate(0, Activation::Sigmoid)?.multiply(&gate(1, Activation::Tanh)?)?;
        if let Some(((state, rows), _)) = before {
            cell = cell.add(&gate(3, Activation::Sigmoid)?.multiply(&state.cell.gather(rows.iter().copied())?)?)?;
        }
        Ok(LstmState { output: gate(2, Activation::Sigmoid)?.multiply(&cell.activate(Activation::Tanh)?)?, cell })
    }
}
