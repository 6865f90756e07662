//! GCN: Kipf and Welling, *Semi-Supervised Classification with Graph Convolutional Networks* (2017).

use cross_nn::{Blend, Matrix, Result, Scope, layers::Linear};

use super::{Layer, Neighbourhood, Sizes};

pub struct Gcn(Linear);

impl Neighbourhood<'_> {
    /// D^-½ (A + I) D^-½. A sample of a node's neighbours is scaled up to stand for them all.
    pub fn smoothing(&self) -> Blend {
        let block = self.block;
        let degrees = self.degrees;
        let mut blend = Blend::default();
        for (target, set) in block.sets.iter().enumerate() {
            let own = degrees[target] + 1.0;
            let share = degrees[target] / set.len() as f32;
            let others =
                block.from[set.clone()].iter().map(|&row| (row, share / (own * (degrees[row as usize] + 1.0)).sqrt()));
            blend.push(others.chain([(target as u32, 1.0 / own)]));
        }
        blend
    }
}

impl Layer for Gcn {
    fn new(scope: &Scope, sizes: Sizes) -> Result<Gcn> {
        Linear::new(scope, sizes.inputs, sizes.outputs).map(Gcn)
    }

    fn forward(&self, x: &Matrix, around: &Neighbourhood) -> Result<Matrix> {
        self.0.forward(&x.blend(&around.smoothing())?)
    }
}
