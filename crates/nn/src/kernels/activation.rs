//! Element-wise functions, with dropout in the same kernel.

use candle_core::{Result, Tensor};

use super::{Dropout, Kernel, Sums};
use crate::{
    Matrix,
    matmul::View,
    simd::{exp, normal, sigmoid},
};

/// An element-wise function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// x itself.
    Identity,
    /// max(0, x).
    Relu,
    /// GELU in its exact form, x·Φ(x).
    Gelu,
    /// 1 / (1 + e⁻ˣ).
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
    /// x above 0, and eˣ − 1 below.
    Elu,
    /// x above 0, and 0.2·x below.
    LeakyRelu,
    /// ln(1 + eˣ).
    Softplus,
    /// ln(1 + x) above 0, and 0 below.
    Logarithm,
}

impl Activation {
    /// The value and the slope at `x`.
    #[inline(always)]
    pub(super) fn at(self, x: f32) -> (f32, f32) {
        match self {
            Activation::Identity => (x, 1.0),
            // Written so that NaN stays NaN, and a diverged model is noticed.
            Activation::Relu => (if x < 0.0 { 0.0 } else { x }, if x > 0.0 { 1.0 } else { 0.0 }),
            Activation::Gelu => {
                let (below, density) = normal(x);
                (x * below, below + x * density)
            }
            Activation::Sigmoid => (sigmoid(x), sigmoid(x) * (1.0 - sigmoid(x))),
            Activation::Tanh => {
                let y = 2.0 * sigmoid(2.0 * x) - 1.0;
                (y, 1.0 - y * y)
            }
            Activation::Elu => {
                let below = exp(x.min(0.0));
                (if x < 0.0 { below - 1.0 } else { x }, below)
            }
            Activation::LeakyRelu => {
                if x > 0.0 {
                    (x, 1.0)
                } else {
                    (0.2 * x, 0.2)
                }
            }
            Activation::Softplus => (if x < 0.0 { 0.0 } else { x } + exp(-x.abs()).ln_1p(), sigmoid(x)),
            Activation::Logarithm => {
                let above = if x < 0.0 { 0.0 } else { x };
                (above.ln_1p(), f32::from(x > 0.0) / (1.0 + above))
            }
        }
    }

    pub(super) fn composed(self, x: &Tensor) -> Result<Tensor> {
        // candle's own ReLU has slope 1 at 0, where rows without a history lie.
        let above = || x.gt(0f32)?.to_dtype(x.dtype());
        match self {
            Activation::Identity => Ok(x.clone()),
            Activation::Relu => x * above()?,
            Activation::Gelu => x.gelu_erf(),
            Activation::Sigmoid => candle_nn::ops::sigmoid(x),
            Activation::Tanh => x.tanh(),
            Activation::Elu => (x * above()?)? + ((x * (1.0 - above()?)?)?.exp()? - 1.0)?,
            Activation::LeakyRelu => x * above()?.affine(0.8, 0.2)?,
            Activation::Softplus => (x * above()?)? + ((x * above()?.affine(-2.0, 1.0)?)?.exp()? + 1.0)?.log()?,
            Activation::Logarithm => ((x * above()?)? + 1.0)?.log(),
        }
    }
}

/// Repeats `$body` with `$name` as each constant, so that no loop has to branch on the function.
macro_rules! specialised {
    ($function:expr, $name:ident => $body:expr) => {
        specialised!($function, $name => $body; Identity Relu Gelu Sigmoid Tanh Elu LeakyRelu Softplus Logarithm)
    };
    ($function:expr, $name:ident => $body:expr; $($variant:ident)*) => {
        match $function {
            $(Activation::$variant => {
                const $name: Activation = Activation::$variant;
                wide! { $body }
            })*
        }
    };
}

struct Activate(Activation, Dropout);

impl Kernel for Activate {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        self.1.composed(&self.0.composed(&inputs[0])?)
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        let x = inputs[0].data;
        let dropout = self.1;
        out.resize(x.len(), 0.0);
        specialised!(self.0, FUNCTION => {
            for (y, &x) in out.iter_mut().zip(x) {
                *y = FUNCTION.at(x).0;
            }
            dropout.apply(out, 0);
        });
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        let Some(sum) = &mut sums[0] else { return };
        let dropout = self.1;
        let pairs = inputs[0].data.iter().zip(gradient.data);
        specialised!(self.0, FUNCTION => if dropout.is_active() {
            for (index, (sum, (&x, gradient))) in sum.iter_mut().zip(pairs).enumerate() {
                *sum += gradient * FUNCTION.at(x).1 * dropout.factor(index);
            }
        } else {
            for (sum, (&x, gradient)) in sum.iter_mut().zip(pairs) {
                *sum += gradient * FUNCTION.at(x).1;
            }
        });
    }
}

impl Matrix {
    /// Applies the function to each element.
    pub fn activate(&self, function: Activation) -> Result<Matrix> {
        Matrix::apply(Activate(function, Dropout::NONE), &[self], (self.rows(), self.cols()))
    }

    /// Applies the function, and then dropout at the pass's rate.
    pub fn activate_and_drop(&self, function: Activation) -> Result<Matrix> {
        Matrix::apply(Activate(function, self.pass().dropout()), &[self], (self.rows(), self.cols()))
    }

    /// Applies dropout at the pass's rate.
    pub fn dropout(&self) -> Result<Matrix> {
        if self.pass().dropout().is_active() { self.activate_and_drop(Activation::Identity) } else { Ok(self.clone()) }
    }
}
