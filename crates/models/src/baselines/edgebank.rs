//! EdgeBank with unlimited memory: Poursafaei et al., *Towards Better Evaluation for Dynamic Link Prediction* (2022).

use cross_nn::{Matrix, Result};

use crate::{Batch, Model};

pub struct EdgeBank;

impl Model for EdgeBank {
    fn score(&self, batch: &Batch) -> Result<Matrix> {
        let met = batch.pairs().map(|(query, candidate)| f32::from(query.past.has_met(query.source, candidate)));
        batch.pass.constant(met.collect(), batch.pairs().count(), 1)
    }
}
