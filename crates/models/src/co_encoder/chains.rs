//! The chains of one pass, from layer to layer.

use std::ops::Range;

use cross_nn::{
    Blend, Group, Matrix, Result,
    layers::{Mlp, PostBlock},
};

use crate::Mixing;

/// The tokens of all chains, `[tokens, width]`, and each subject's range among them.
pub struct Chains {
    pub tokens: Matrix,
    pub ranges: Vec<Range<usize>>,
}

impl Chains {
    /// Runs one more block over the first `subjects` chains, whose last tokens are first replaced by the mixed ones.
    pub fn advance(&self, block: &PostBlock, mixed: Option<&Mixed>, subjects: usize) -> Result<Chains> {
        let mut rows = Vec::new();
        let mut ranges = Vec::new();
        let below = self.tokens.rows();
        for (subject, range) in self.ranges[..subjects].iter().enumerate() {
            let own = mixed.map_or(0..0, |mixed| mixed.ranges[subject].clone());
            ranges.push(rows.len()..rows.len() + range.len());
            rows.extend((range.start..range.end - own.len()).chain(own.map(|row| below + row)).map(|row| row as u32));
        }
        let tokens = match mixed {
            Some(mixed) => self.tokens.stack(&mixed.tokens)?,
            None => self.tokens.clone(),
        };
        let groups: Vec<_> = ranges.iter().cloned().map(Group::within).collect();
        Ok(Chains { tokens: block.forward(&tokens.gather(rows)?, &groups)?, ranges })
    }

    /// Passes [token ‖ state] through the mixer, for each chain's last token or for all its tokens.
    pub fn mix(&self, mixer: &Mlp, states: &Matrix, mixing: Mixing, is_residual: bool) -> Result<Mixed> {
        let mut rows = Vec::with_capacity(states.rows());
        let mut owners = Vec::with_capacity(states.rows());
        let mut ranges = Vec::with_capacity(states.rows());
        for (range, subject) in self.ranges[..states.rows()].iter().zip(0..) {
            let first = if mixing == Mixing::All { range.start } else { range.end - 1 };
            ranges.push(rows.len()..rows.len() + range.end - first);
            rows.extend(first as u32..range.end as u32);
            owners.resize(rows.len(), subject);
        }
        let joined = Matrix::join(&[&self.tokens.gather(rows)?, &states.gather(owners)?])?;
        let mixed = mixer.forward(&joined)?;
        let each = if is_residual { joined.add(&mixed)? } else { mixed };
        let means = each.blend(&Blend::means(ranges.iter().cloned()))?;
        Ok(Mixed { tokens: each.slice_cols(0..self.tokens.cols())?, ranges, means })
    }
}

/// A mixer's output.
pub struct Mixed {
    /// The tokens that took part, and each subject's part of them.
    tokens: Matrix,
    ranges: Vec<Range<usize>>,
    /// For each subject, [token ‖ state] averaged over those tokens.
    pub means: Matrix,
}
