//! Frozen text vectors as a model's input.

use cross_graph::{NO_TEXT, TextId};
use cross_nn::{Matrix, Pass, Result, Scope, layers::Linear, simd::vectorised};

use super::Distinct;
use crate::{Facts, Inputs, TextKind};

/// The standardised vector of each distinct text, and the row of each text given. A graph without text gives one
/// column of zeros, so that no model needs a second form for it.
pub fn text_rows(
    pass: &Pass,
    inputs: Inputs,
    facts: &Facts,
    texts: impl IntoIterator<Item = (TextKind, TextId)>,
) -> Result<(Matrix, Vec<u32>)> {
    let (texts, rows) = Distinct::of(texts);
    let width = facts.text_width().max(1);
    let mut values = vec![0.0; texts.len() * width];
    vectorised(
        #[inline(always)]
        || {
            for (row, &(kind, text)) in values.chunks_exact_mut(width).zip(&texts) {
                if text != NO_TEXT && facts.text_width() > 0 {
                    facts.centre(kind).standardise(inputs.vectors.vector(kind, text), row);
                }
            }
        },
    );
    Ok((pass.constant(values, texts.len(), width)?, rows))
}

/// Brings text vectors to a model's width; vectors of that width pass as they are.
pub struct TextMap {
    linear: Option<Linear>,
    facts: Facts,
}

impl TextMap {
    pub fn new(scope: &Scope, facts: &Facts, width: usize) -> Result<TextMap> {
        let linear = (facts.text_width() != width).then(|| Linear::new(scope, facts.text_width().max(1), width));
        Ok(TextMap { linear: linear.transpose()?, facts: facts.clone() })
    }

    /// As [`text_rows`].
    pub fn forward(
        &self,
        pass: &Pass,
        inputs: Inputs,
        kind: TextKind,
        texts: impl IntoIterator<Item = TextId>,
    ) -> Result<(Matrix, Vec<u32>)> {
        let (table, rows) = text_rows(pass, inputs, &self.facts, texts.into_iter().map(|text| (kind, text)))?;
        Ok((self.linear.as_ref().map_or(Ok(table.clone()), |linear| linear.forward(&table))?, rows))
    }
}
