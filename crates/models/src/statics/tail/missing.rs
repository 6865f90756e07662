//! What a node's neighbourhood lacks: m = h + r − n, where r is a shared relation adapted to the node.

use cross_nn::{Init, Joined, Matrix, Result, Scope, Weight, layers::Linear};

/// The input width above which the maps are factored through the layer's output width. The reference's is 1,000.
const WIDE: usize = 256;

/// The predictor of one layer's missing information.
pub struct Missing {
    relation: Weight,
    /// γ and β. Without them every node has the shared relation.
    adaptation: Option<[Adaptation; 2]>,
    is_factored: bool,
}

/// W₁h + W₂n.
struct Adaptation {
    /// If factored: the first factors of W₁ and W₂.
    down: Option<[Linear; 2]>,
    map: Linear,
}

impl Adaptation {
    fn new(scope: &Scope, width: usize, through: Option<usize>) -> Result<Adaptation> {
        let down = |rank| {
            Ok::<_, cross_nn::Error>([
                Linear::without_bias(&scope.at("own"), width, rank)?,
                Linear::without_bias(&scope.at("around"), width, rank)?,
            ])
        };
        Ok(Adaptation {
            down: through.map(down).transpose()?,
            map: Linear::without_bias(scope, 2 * through.unwrap_or(width), width)?,
        })
    }

    /// Predicts it from the nodes' states and the means of their neighbours' states.
    fn forward(&self, own: &Matrix, around: &Matrix) -> Result<Matrix> {
        match &self.down {
            Some([left, right]) => self.map.forward(&Matrix::join(&[&left.forward(own)?, &right.forward(around)?])?),
            None => self.map.forward_joined(&Joined::from(own.clone()).with(around.clone())),
        }
    }
}

impl Missing {
    pub fn new(scope: &Scope, width: usize, outputs: usize, is_for_links: bool, adapts: bool) -> Result<Missing> {
        let through = (width > WIDE || is_for_links).then_some(outputs);
        let both = || {
            Ok::<_, cross_nn::Error>([
                Adaptation::new(&scope.at("scale"), width, through)?,
                Adaptation::new(&scope.at("shift"), width, through)?,
            ])
        };
        Ok(Missing {
            relation: scope.weight("relation", (1, width), Init::Uniform((width as f32).sqrt().recip()))?,
            adaptation: adapts.then(both).transpose()?,
            is_factored: through.is_some(),
        })
    }

    /// From nodes' states and the means of their neighbours'.
    pub fn forward(&self, own: &Matrix, around: &Matrix) -> Result<Matrix> {
        let gap = own.subtract(around)?;
        let relation = own.pass().weight(&self.relation);
        let missing = match &self.adaptation {
            Some([scale, shift]) => {
                gap.add_modulated(&relation, &scale.forward(own, around)?, &shift.forward(own, around)?)?
            }
            None => gap.add(&relation.gather(vec![0; own.rows()])?)?,
        };
        if self.is_factored { missing.unit_rows() } else { Ok(missing) }
    }
}

#[cfg(test)]
mod tests {
    use cross_nn::{Device, Pass, Weights};

    use super::*;

    #[test]
    fn without_adaptation_it_is_the_node_plus_the_relation_less_its_neighbours() -> Result<()> {
        let weights = Weights::new(0, &Device::Cpu);
        let pass = Pass::inference(&Device::Cpu);
        let missing = Missing::new(&weights.scope("m"), 2, 2, false, true)?;
        weights
            .named()
            .iter()
            .try_for_each(|(name, weight)| weight.edit(|values| values.fill(f32::from(name == "m.relation"))))?;
        assert_eq!(
            missing.forward(&pass.constant(vec![5.0, 1.0], 1, 2)?, &pass.constant(vec![2.0, 4.0], 1, 2)?)?.to_vec()?,
            [4.0, -2.0]
        );
        Ok(())
    }
}
