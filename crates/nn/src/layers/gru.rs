//! The gated recurrent unit (Cho et al., 2014), in PyTorch's form.

use super::Linear;
use crate::{Activation, Joined, Matrix, Result, Scope};

pub struct Gru {
    /// Both maps give the reset gate, the update gate and the proposal, in that order.
    input: Linear,
    state: Linear,
}

impl Gru {
    pub fn new(scope: &Scope, inputs: usize, width: usize) -> Result<Gru> {
        Ok(Gru {
            input: Linear::new(&scope.at("input"), inputs, 3 * width)?,
            state: Linear::new(&scope.at("state"), width, 3 * width)?,
        })
    }

    pub fn forward(&self, input: &Joined, state: &Matrix) -> Result<Matrix> {
        let (from_input, from_state) = (self.input.forward_joined(input)?, self.state.forward(state)?);
        let third = |x: &Matrix, part: usize| x.slice_cols(part * state.cols()..(part + 1) * state.cols());
        let gate = |part| third(&from_input, part)?.add(&third(&from_state, part)?)?.activate(Activation::Sigmoid);
        let proposal = third(&from_input, 2)?.add(&gate(0)?.multiply(&third(&from_state, 2)?)?)?;
        let proposal = proposal.activate(Activation::Tanh)?;
        proposal.add(&gate(1)?.multiply(&state.subtract(&proposal)?)?)
    }
}
