//! A table of vectors that some method fills without labels, as a static encoder.

use cross_graph::{NodeId, Random};
use cross_nn::{Device, Init, Matrix, Result, Weight};

use crate::{
    Facts, ModelConfig, NO_ID,
    blocks::Identities,
    statics::{Blueprint, Output, Reading, StaticEncoder, View},
};

/// A row of `config.width` numbers for each node.
pub type Table = Vec<Vec<f32>>;

/// The input of an embedding method.
pub struct Study<'a> {
    pub view: View<'a>,
    pub config: &'a ModelConfig,
    pub facts: &'a Facts,
    pub device: &'a Device,
    pub random: Random,
}

/// A static encoder that looks up vectors which `method` learned before training.
pub struct Embedding {
    table: Identities,
    method: fn(&mut Study) -> Result<Table>,
    config: ModelConfig,
    facts: Facts,
}

impl Embedding {
    pub fn boxed(blueprint: &Blueprint, method: fn(&mut Study) -> Result<Table>) -> Result<Box<dyn StaticEncoder>> {
        let config = blueprint.config.clone();
        let facts = blueprint.facts.clone();
        let table = Identities::new(&blueprint.scope.at("untrained"), &facts, config.width, Init::Constant(0.0))?;
        Ok(Box::new(Embedding { table, method, config, facts }))
    }
}

pub fn table_of(rows: &Matrix) -> Result<Table> {
    Ok(rows.to_vec()?.chunks(rows.cols()).map(<[f32]>::to_vec).collect())
}

/// The table with mean 0 in each column and variance 1 over all, so that a learning rate means the same on any graph.
pub fn standardised(table: &Table) -> Table {
    let width = table.first().map_or(0, Vec::len);
    let count = table.len() as f64;
    let means: Vec<f64> =
        (0..width).map(|column| table.iter().map(|row| f64::from(row[column])).sum::<f64>() / count).collect();
    let centred =
        |row: &Vec<f32>| row.iter().zip(&means).map(|(&value, mean)| f64::from(value) - mean).collect::<Vec<_>>();
    let variance = table.iter().flat_map(centred).map(|value| value * value).sum::<f64>() / count / width as f64;
    let deviation = variance.sqrt().max(1e-12);
    table.iter().map(|row| centred(row).iter().map(|value| (value / deviation) as f32).collect()).collect()
}

/// Writes each node's row of the table to its row of `weight`.
fn store(table: &Table, ids: &[u32], weight: &Weight) -> Result<()> {
    weight.edit(|values| {
        for (row, &id) in table.iter().zip(ids).filter(|(_, id)| **id != NO_ID) {
            values[id as usize * row.len()..][..row.len()].copy_from_slice(row);
        }
    })
}

impl StaticEncoder for Embedding {
    fn encode(&self, Reading { pass, view, .. }: &Reading, nodes: &[NodeId]) -> Result<Matrix> {
        pass.with_frozen_weights(|| self.table.of(pass, view.inputs, nodes))
    }

    fn output(&self) -> Output {
        Output::Frozen(self.config.width)
    }

    fn prepare(&self, view: View, seed: u64, device: &Device) -> Result<()> {
        let table = (self.method)(&mut Study {
            view,
            config: &self.config,
            facts: &self.facts,
            device,
            random: Random::new(seed),
        })?;
        store(&standardised(&table), view.inputs.ids, &self.table.0)
    }
}
