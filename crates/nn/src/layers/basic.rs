//! Linear maps, normalisation and the time encoding.

use crate::{Activation, Blend, Init, Joined, Matrix, Pass, Result, Scope, Weight};

/// The linear map x·W + b, with W stored as `[inputs, outputs]`.
pub struct Linear {
    weight: Weight,
    bias: Option<Weight>,
}

impl Linear {
    /// Makes a map with a bias.
    pub fn new(scope: &Scope, inputs: usize, outputs: usize) -> Result<Linear> {
        let bias = scope.weight("bias", (1, outputs), Linear::spread(inputs))?;
        Ok(Linear { bias: Some(bias), ..Linear::without_bias(scope, inputs, outputs)? })
    }

    /// Makes a map without a bias.
    pub fn without_bias(scope: &Scope, inputs: usize, outputs: usize) -> Result<Linear> {
        Ok(Linear { weight: scope.weight("weight", (inputs, outputs), Linear::spread(inputs))?, bias: None })
    }

    /// A map that gives zeros until it is trained, for a correction to something that already works.
    pub fn from_zero(scope: &Scope, inputs: usize, outputs: usize) -> Result<Linear> {
        Ok(Linear { weight: scope.weight("weight", (inputs, outputs), Init::Constant(0.0))?, bias: None })
    }

    fn spread(inputs: usize) -> Init {
        Init::Uniform((inputs as f32).sqrt().recip())
    }

    /// The matrix W.
    pub fn weight(&self) -> &Weight {
        &self.weight
    }

    /// Maps `[rows, inputs]` to `[rows, outputs]`.
    pub fn forward(&self, x: &Matrix) -> Result<Matrix> {
        let pass = x.pass();
        x.affine(&pass.weight(&self.weight), self.bias.as_ref().map(|bias| pass.weight(bias)).as_ref())
    }

    /// The ReLU of [`Linear::forward`].
    pub fn rectified(&self, x: &Matrix) -> Result<Matrix> {
        let pass = x.pass();
        x.rectified_affine(0, &pass.weight(&self.weight), self.bias.as_ref().map(|bias| pass.weight(bias)).as_ref())
    }

    /// The sum of the map over some rows, from their sum and a column that counts them.
    pub fn forward_summed(&self, sums: &Matrix, counts: &Matrix) -> Result<Matrix> {
        let pass = sums.pass();
        let mapped = sums.affine(&pass.weight(&self.weight), None)?;
        self.bias.as_ref().map_or(Ok(mapped.clone()), |bias| mapped.add(&counts.affine(&pass.weight(bias), None)?))
    }

    /// Maps an input that is mostly zeros. `x` lists each row's columns and their values.
    pub fn forward_sparse(&self, pass: &Pass, x: &Blend) -> Result<Matrix> {
        let mapped = pass.weight(&self.weight).blend(x)?;
        self.bias
            .as_ref()
            .map_or(Ok(mapped.clone()), |bias| mapped.add(&pass.weight(bias).gather(vec![0; mapped.rows()])?))
    }

    /// Maps a concatenation, part by part.
    pub fn forward_joined(&self, x: &Joined) -> Result<Matrix> {
        let pass = x.first()?.pass();
        let weight = pass.weight(&self.weight);
        let bias = self.bias.as_ref().map(|bias| pass.weight(bias));
        x.sum(weight.rows(), |part, first| part.affine_from(first, &weight, bias.as_ref().filter(|_| first == 0)))
    }
}

/// A perceptron with one hidden layer: linear, ReLU, linear.
pub struct Mlp {
    hidden: Linear,
    output: Linear,
}

impl Mlp {
    /// Makes the two maps.
    pub fn new(scope: &Scope, inputs: usize, hidden: usize, outputs: usize) -> Result<Mlp> {
        Ok(Mlp {
            hidden: Linear::new(&scope.at("hidden"), inputs, hidden)?,
            output: Linear::new(&scope.at("output"), hidden, outputs)?,
        })
    }

    /// A perceptron that gives zeros until it is trained, for a correction to something that already works.
    pub fn from_zero(scope: &Scope, inputs: usize, hidden: usize, outputs: usize) -> Result<Mlp> {
        Ok(Mlp {
            hidden: Linear::new(&scope.at("hidden"), inputs, hidden)?,
            output: Linear::from_zero(&scope.at("output"), hidden, outputs)?,
        })
    }

    /// Maps `[rows, inputs]` to `[rows, outputs]`.
    pub fn forward(&self, x: &Matrix) -> Result<Matrix> {
        self.output.forward(&self.hidden.rectified(x)?)
    }

    /// Maps a concatenation, part by part.
    pub fn forward_joined(&self, x: &Joined) -> Result<Matrix> {
        self.output.forward(&self.hidden.forward_joined(x)?.activate(Activation::Relu)?)
    }
}

/// A perceptron with two hidden layers and one output, which scores rows of plain features.
pub struct FeatureScorer {
    layers: [Linear; 2],
    output: Linear,
    has_skip: bool,
}

/// Makes a linear map from its scope, its inputs and its outputs.
pub type LinearConstructor = fn(&Scope, usize, usize) -> Result<Linear>;

impl FeatureScorer {
    /// Makes the maps from `widths[0]` features through the two hidden widths. `output` makes the last.
    pub fn new(scope: &Scope, widths: [usize; 3], output: LinearConstructor) -> Result<FeatureScorer> {
        let layer = |index: usize| Linear::new(&scope.at(index), widths[index], widths[index + 1]);
        Ok(FeatureScorer {
            layers: [layer(0)?, layer(1)?],
            output: output(&scope.at("output"), widths[2], 1)?,
            has_skip: false,
        })
    }

    /// The scorer with its first hidden layer added to its second, which must be as wide.
    pub fn with_skip(self) -> FeatureScorer {
        FeatureScorer { has_skip: true, ..self }
    }

    /// Returns the score of each row of `features`, `[rows, 1]`, and the last hidden layer.
    pub fn forward(&self, pass: &Pass, features: Vec<f32>) -> Result<(Matrix, Matrix)> {
        self.forward_beside(pass, &[], features)
    }

    /// Scores rows that all start with the `shared` features, which are left out of `features` and mapped once.
    pub fn forward_beside(&self, pass: &Pass, shared: &[f32], features: Vec<f32>) -> Result<(Matrix, Matrix)> {
        let first = &self.layers[0];
        let (weight, mut bias) = (pass.weight(&first.weight), first.bias.as_ref().map(|bias| pass.weight(bias)));
        if !shared.is_empty() {
            bias = Some(pass.constant(shared.to_vec(), 1, shared.len())?.affine_from(0, &weight, bias.as_ref())?);
        }
        let columns = weight.rows() - shared.len();
        let rows = features.len() / columns;
        let hidden = pass.constant(features, rows, columns)?.rectified_affine(shared.len(), &weight, bias.as_ref())?;
        self.finish(hidden)
    }

    /// As [`FeatureScorer::forward`], for features of which some are learned.
    pub fn forward_joined(&self, features: &Joined) -> Result<(Matrix, Matrix)> {
        self.finish(self.layers[0].forward_joined(features)?.activate(Activation::Relu)?)
    }

    fn finish(&self, hidden: Matrix) -> Result<(Matrix, Matrix)> {
        let last = self.layers[1].rectified(&hidden)?;
        let hidden = if self.has_skip { hidden.add(&last)? } else { last };
        Ok((self.output.forward(&hidden)?, hidden))
    }
}

/// Layer normalisation (Ba et al., 2016), with a learned gain and bias.
pub struct LayerNorm {
    gain: Weight,
    bias: Weight,
}

impl LayerNorm {
    /// Makes the layer for rows of `width` columns.
    pub fn new(scope: &Scope, width: usize) -> Result<LayerNorm> {
        Ok(LayerNorm {
            gain: scope.weight("gain", (1, width), Init::Constant(1.0))?,
            bias: scope.weight("bias", (1, width), Init::Constant(0.0))?,
        })
    }

    /// Normalises each row.
    pub fn forward(&self, x: &Matrix) -> Result<Matrix> {
        x.layer_norm(&x.pass().weight(&self.gain), &x.pass().weight(&self.bias), 1e-5)
    }
}

/// The time encoding φ(Δ) = cos(ωΔ + b) (Xu et al., 2020), with ω falling from 1 to 10⁻⁹.
///
/// What is learned is a factor on each initial frequency. Adam moves every weight by about the learning rate, so
/// learning ω itself would turn the slow waves into noise at the first step.
pub struct TimeEncoder {
    frequencies: Vec<f32>,
    /// The factors and the phases.
    learned: Option<[Weight; 2]>,
}

impl TimeEncoder {
    /// Makes an encoding whose frequencies and phases are learned.
    pub fn new(scope: &Scope, width: usize) -> Result<TimeEncoder> {
        let factors = scope.weight("factors", (1, width), Init::Constant(1.0))?;
        let phases = scope.weight("phases", (1, width), Init::Constant(0.0))?;
        Ok(TimeEncoder { learned: Some([factors, phases]), ..TimeEncoder::fixed(width) })
    }

    /// Makes an encoding with nothing to learn.
    pub fn fixed(width: usize) -> TimeEncoder {
        let frequency = |index| 10f64.powf(-9.0 * index as f64 / (width - 1).max(1) as f64) as f32;
        TimeEncoder { frequencies: (0..width).map(frequency).collect(), learned: None }
    }

    /// Encodes each age, giving `[ages, width]`.
    pub fn forward(&self, pass: &Pass, ages: Vec<f32>) -> Result<Matrix> {
        let width = self.frequencies.len();
        let initial = pass.constant(self.frequencies.clone(), 1, width)?;
        match &self.learned {
            Some([factors, phases]) => {
                Matrix::waves(ages, &initial.multiply(&pass.weight(factors))?, &pass.weight(phases))
            }
            None => Matrix::waves(ages, &initial, &pass.filled(0.0, 1, width)?),
        }
    }
}
