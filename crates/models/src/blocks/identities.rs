//! A learned vector for each node that training saw.

use cross_graph::NodeId;
use cross_nn::{Blend, Init, Matrix, Pass, Result, Scope, Weight};

use crate::{Facts, Inputs};

/// A table of learned node vectors, `[facts.identities, width]`.
pub struct Identities(pub Weight);

impl Identities {
    /// Makes the table.
    pub fn new(scope: &Scope, facts: &Facts, width: usize, init: Init) -> Result<Identities> {
        scope.weight("identities", (facts.identities.max(1), width), init).map(Identities)
    }

    /// Returns a row for each node, which is zeros for one that training never saw.
    pub fn of(&self, pass: &Pass, inputs: Inputs, nodes: &[NodeId]) -> Result<Matrix> {
        let mut known = Vec::new();
        let mut spread = Blend::default();
        for &node in nodes {
            let id = inputs.id(node);
            spread.push(id.map(|_| (known.len() as u32, 1.0)));
            known.extend(id);
        }
        pass.table_rows(&self.0, known)?.blend(&spread)
    }
}
