//! A backbone made into a model: with or without the co-encoder, with or without the evidence.

use cross_nn::{
    Activation, Joined, Matrix, Result, Weights,
    layers::{FeatureScorer, Linear},
};

use crate::{Backbone, Batch, Facts, Fusion, Model, ModelConfig, Part, Reason, Stateful, co_encoder::CoEncoder};

/// A model that weighs fixed features of each pair. The features do not depend on any weight.
pub trait FeatureModel: Model {
    /// Returns the features of each of [`Batch::pairs`], row after row.
    fn features(&self, batch: &Batch) -> Vec<f32>;

    /// The network that weighs them.
    fn network(&self) -> &FeatureScorer;

    /// Returns the logit of each of [`Batch::pairs`], and the network's last hidden layer.
    fn weigh(&self, batch: &Batch) -> Result<(Matrix, Matrix)>;
}

/// The terms that are added to a backbone's score.
#[derive(Default)]
pub struct FeatureModels {
    /// The evidence, which the backbone corrects. A config with `evidence` needs it.
    pub evidence: Option<Box<dyn FeatureModel>>,
    /// The co-encoder's comparison of the two ends' chains.
    pub comparison: Option<Box<dyn FeatureModel>>,
}

/// A backbone with its scoring head.
pub struct Network {
    backbone: Box<dyn Backbone>,
    co_encoder: Option<CoEncoder>,
    comparison: Option<Box<dyn FeatureModel>>,
    evidence: Option<Box<dyn FeatureModel>>,
    evidence_width: usize,
    hidden: Linear,
    output: Linear,
}

impl Network {
    pub fn new(
        backbone: Box<dyn Backbone>,
        weights: &Weights,
        config: &ModelConfig,
        facts: &Facts,
        FeatureModels { evidence, comparison }: FeatureModels,
    ) -> Result<Network> {
        let shape = backbone.shape();
        let head = weights.scope("head");
        let co_encoder =
            config.has_co_encoder().then(|| CoEncoder::new(&weights.scope("cross"), config, facts, shape.state));
        let evidence_width = if config.evidence { config.evidence_width } else { 0 };
        let output = if config.evidence { Linear::from_zero } else { Linear::new };
        Ok(Network {
            backbone,
            co_encoder: co_encoder.transpose()?,
            comparison,
            evidence,
            evidence_width,
            hidden: Linear::new(&head.at("hidden"), shape.pair + evidence_width, config.width)?,
            output: output(&head.at("output"), config.width, 1)?,
        })
    }

    fn encode(&self, batch: &Batch) -> Result<Joined> {
        self.backbone.encode(batch, &mut Fusion::new(self.co_encoder.as_ref()))
    }

    /// The columns that describe one end alone, if the backbone's rows have such columns.
    fn end_columns(&self, part: Part) -> Option<std::ops::Range<usize>> {
        let width = self.backbone.shape().end;
        let first = if part == Part::Destination { width } else { 0 };
        (part != Part::Pair && width > 0 && self.evidence.is_none()).then_some(first..first + width)
    }

    /// The evidence's logits and its last hidden layer, if the model has any.
    fn weigh(&self, batch: &Batch) -> Result<Option<(Matrix, Matrix)>> {
        self.evidence.as_ref().map(|evidence| evidence.weigh(batch)).transpose()
    }

    fn head(&self, pairs: &Joined) -> Result<Matrix> {
        self.output.forward(&self.hidden.forward_joined(pairs)?.activate(Activation::Relu)?)
    }
}

impl Model for Network {
    /// The evidence is fitted alone first. Then the encoder joins, as a correction that starts at zero.
    fn score(&self, batch: &Batch) -> Result<Matrix> {
        let weighed = self.weigh(batch)?;
        let compared = self.comparison.as_ref().map(|comparison| comparison.score(batch)).transpose()?;
        let own = match weighed {
            Some((logits, _)) if batch.stage == 0 => logits,
            Some((logits, hidden)) => self.head(&self.encode(batch)?.with(hidden))?.add(&logits)?,
            None => self.head(&self.encode(batch)?)?,
        };
        compared.map_or(Ok(own.clone()), |compared| own.add(&compared))
    }

    fn micro_batch(&self) -> usize {
        self.backbone.shape().micro_batch
    }

    fn stages(&self) -> &[&'static str] {
        if self.evidence.is_some() { &["evidence", "whole model"] } else { &["model"] }
    }

    fn embed(&self, batch: &Batch) -> Result<Option<Matrix>> {
        let width = self.backbone.shape().node;
        (width > 0).then(|| self.encode(batch)?.to_matrix()?.slice_cols(0..width)).transpose()
    }

    fn width_of(&self, part: Part) -> Option<usize> {
        Some(self.end_columns(part).map_or(self.backbone.shape().pair + self.evidence_width, |columns| columns.len()))
    }

    fn represent(&self, batch: &Batch, part: Part) -> Result<Matrix> {
        let pairs = self.encode(batch)?;
        let rows = match self.weigh(batch)? {
            Some((_, hidden)) => pairs.with(hidden).to_matrix()?,
            None => pairs.to_matrix()?,
        };
        self.end_columns(part).map_or(Ok(rows.clone()), |columns| rows.slice_cols(columns))
    }

    fn project(&self, batch: &Batch) -> Result<Matrix> {
        self.backbone.project(&self.encode(batch)?)
    }

    fn reasons(&self, batch: &Batch) -> Result<Vec<Reason>> {
        let terms = self.evidence.iter().chain(&self.comparison);
        Ok(terms.map(|term| term.reasons(batch)).collect::<Result<Vec<_>>>()?.concat())
    }

    fn reads_type(&self) -> bool {
        self.evidence.as_ref().is_some_and(|evidence| evidence.reads_type())
    }

    fn stateful(&self) -> Option<&dyn Stateful> {
        self.backbone.stateful()
    }
}
