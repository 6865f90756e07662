//! A language model as the predictor, reconstructed from the CROSS paper's description.

use cross_nn::{Error, Matrix, Result};

use crate::{Batch, Model};

/// A model that passes each batch to the [`LlmScorer`](crate::LlmScorer).
pub struct Prompted;

impl Model for Prompted {
    fn score(&self, batch: &Batch) -> Result<Matrix> {
        let llm = batch.inputs.llm.ok_or_else(|| Error::msg("this model needs a language model to ask"))?;
        batch.pass.constant(llm.scores(batch.queries)?, batch.pairs().count(), 1)
    }

    /// The language model makes its own batches.
    fn micro_batch(&self) -> usize {
        1 << 20
    }
}
