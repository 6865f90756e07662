//! The head that ranks a destination's sources.
//!
//! A link model ranks within one source, and is not told how likely that source is to act at all. So its scores do not
//! compare across sources, and this head answers another question: who will go to the destination within a horizon.

use anyhow::{Context as _, Result};
use cross_graph::NodeId;
use cross_models::Reason;
use cross_nn::{Device, Tensor, layers::Linear};

use crate::{GroupScorer, HeadRows, PreparedQuery, Role, Tensors, scorer::Design};

const DESIGN: Design = Design {
    scope: "source_head",
    role: Role::Sources,
    unlisted: &[],
    borrowed: &[],
    further_columns: 0,
    hidden: [32, 16],
    output: Linear::from_zero,
};
/// The name of the stored horizon, slope and intercept.
const SCALES: &str = "scales";
/// The rows of one product, which are few enough that they stay in a core's cache.
const ROWS_AT_ONCE: usize = 384;

/// Gives the log-odds that a source goes to a destination within the horizon.
pub struct SourceHead {
    /// The network, which corrects the groups' plain rules.
    pub scorer: GroupScorer,
    /// The length of time that a probability is for, in the data's unit.
    pub horizon: f64,
    /// The slope and the intercept that make its logits log-odds.
    pub(crate) platt: [f32; 2],
}

impl SourceHead {
    pub(crate) fn new(horizon: f64, seed: u64) -> Result<SourceHead> {
        Ok(SourceHead { scorer: GroupScorer::new(&DESIGN, seed)?, horizon, platt: [1.0, 0.0] })
    }

    pub(super) fn restore(tensors: &Tensors) -> Result<SourceHead> {
        let scales = tensors.get(SCALES).context("it has no horizon")?.to_vec1::<f64>()?;
        let [horizon, slope, intercept] = scales.try_into().ok().context("it has no intercept")?;
        Ok(SourceHead {
            scorer: GroupScorer::restore(&DESIGN, tensors)?,
            horizon,
            platt: [slope as f32, intercept as f32],
        })
    }

    pub(super) fn snapshot(&self) -> Result<Tensors> {
        self.scorer.snapshot([(
            SCALES,
            Tensor::new(&[self.horizon, self.platt[0].into(), self.platt[1].into()], &Device::Cpu)?,
        )])
    }

    /// The log-odds of each source, for a query that the head's scorer has prepared.
    pub fn logits(&self, prepared: &mut PreparedQuery, sources: &[NodeId]) -> Result<Vec<f32>> {
        let mut logits = Vec::with_capacity(sources.len());
        for sources in sources.chunks(ROWS_AT_ONCE) {
            let own = self.scorer.logits(HeadRows::new(prepared, sources, 0))?;
            logits.extend(own.into_iter().map(|logit| self.platt[0] * logit + self.platt[1]));
        }
        Ok(logits)
    }

    /// Divides the first source's lead over the others among the kinds of evidence.
    pub fn reasons(&self, prepared: &mut PreparedQuery, sources: &[NodeId]) -> Result<Vec<Reason>> {
        let mut reasons = self.scorer.reasons(&HeadRows::new(prepared, sources, 0), 0)?;
        reasons.iter_mut().for_each(|reason| reason.effect *= self.platt[0]);
        Ok(reasons)
    }
}
