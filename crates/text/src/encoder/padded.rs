//! candle's BERT on padded batches: the path for GPUs, and the oracle of the CPU's.

use anyhow::Result;
use candle_core::Tensor;
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config};

pub struct PaddedBert(BertModel);

impl PaddedBert {
    pub fn load(weights: VarBuilder, config: &Config) -> Result<PaddedBert> {
        Ok(PaddedBert(BertModel::load(weights, config)?))
    }

    /// The last layer's states, one row for each real token.
    pub fn forward(&self, texts: &[&[u32]]) -> Result<Vec<f32>> {
        let longest = texts.iter().map(|text| text.len()).max().unwrap_or(0);
        let slots = || texts.iter().flat_map(|text| (0..longest).map(|position| text.get(position)));
        let grid = |values: Vec<u32>| Tensor::from_vec(values, (texts.len(), longest), &self.0.device);
        let ids = grid(slots().map(|id| id.copied().unwrap_or(0)).collect())?;
        let mask = grid(slots().map(|id| id.is_some().into()).collect())?;
        let real: Vec<u32> = slots().zip(0..).filter_map(|(id, slot)| id.map(|_| slot)).collect();

        let states = self.0.forward(&ids, &ids.zeros_like()?, Some(&mask))?.flatten_to(1)?;
        Ok(states.index_select(&Tensor::new(real, &self.0.device)?, 0)?.flatten_all()?.to_vec1()?)
    }
}
