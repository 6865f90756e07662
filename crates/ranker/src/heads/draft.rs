//! The head that corrects a model's scores by a query's text and its chosen destinations.

use anyhow::Result;
use cross_graph::{NodeId, lexical::Segmenter};
use cross_models::{Reason, amount};
use cross_nn::{Device, Tensor, layers::Linear};

use crate::{GroupScorer, HeadRows, Normalised, PreparedQuery, Role, Tensors, scorer::Design};

/// The columns on the model's scores: those that a query's candidates share, and each one's own.
const OF_MODEL: [usize; 2] = [4, 2];
const DESIGN: Design = Design {
    scope: "draft_head",
    role: Role::Draft,
    unlisted: &["draft", "similar-messages", "mentions", "co-recipients"],
    borrowed: &[],
    further_columns: OF_MODEL[0] + OF_MODEL[1],
    hidden: [64, 32],
    output: Linear::from_zero,
};
/// The head of a run that reads no query's text.
const FOR_SESSIONS: Design =
    Design { role: Role::Session, borrowed: &["draft", "co-recipients"], hidden: [32, 16], ..DESIGN };
/// A logit starts from this where the model gives no score, for want of a source.
const PRIOR: f32 = -6.0;
/// The name of the stored flag that says whether the head reads Unicode's words.
const UNICODE: &str = "unicode";

/// Corrects a model's scores by what a draft says. Its logits are log-odds, so their sigmoid is a probability.
pub struct DraftHead {
    /// The network, which gives the corrections.
    pub scorer: GroupScorer,
    /// How the texts that it was fitted on were cut into words.
    pub segmenter: Segmenter,
}

impl HeadRows {
    /// `model` holds the link model's scores of the candidates. `was_trained_on` says that its weights have seen the
    /// query's event, which can be so only while a head is fitted.
    pub(crate) fn of_draft(
        draft: &mut PreparedQuery,
        candidates: &[NodeId],
        model: &Normalised,
        was_trained_on: bool,
    ) -> HeadRows {
        let (past, source) = (draft.query.past, draft.query.source);
        let of_model = source.map_or([0.0; OF_MODEL[0]], |source| {
            let level = (0.2 * model.level).clamp(-4.0, 4.0);
            [1.0, amount(past.history(source).len() as f32), f32::from(was_trained_on), level]
        });
        let relative = |score: &f32| source.map_or(PRIOR, |_| (score - model.level).clamp(-30.0, 5.0));
        let mut own = HeadRows::new(draft, candidates, OF_MODEL[1]);
        let width = own.rows.len() / candidates.len().max(1);
        for (index, relative) in model.scores.iter().map(relative).enumerate() {
            own.offsets[index] += relative;
            own.rows[index * width..][..OF_MODEL[1]]
                .copy_from_slice(&[0.3 * (relative - PRIOR), 3.0 * relative.min(0.0).exp()]);
        }
        HeadRows { shared: [&of_model[..], &own.shared].concat(), ..own }
    }
}

impl DraftHead {
    /// An untrained head, which corrects nothing.
    pub fn new(seed: u64) -> Result<DraftHead> {
        Ok(DraftHead { scorer: GroupScorer::new(&DESIGN, seed)?, segmenter: Segmenter::Unicode })
    }

    /// An untrained head that reads no text.
    pub(crate) fn for_sessions(seed: u64) -> Result<DraftHead> {
        Ok(DraftHead { scorer: GroupScorer::new(&FOR_SESSIONS, seed)?, segmenter: Segmenter::Unicode })
    }

    /// The head that [`DraftHead::snapshot`] stored, of those that read no text.
    pub(super) fn restore_for_sessions(tensors: &Tensors) -> Result<DraftHead> {
        Ok(DraftHead { scorer: GroupScorer::restore(&FOR_SESSIONS, tensors)?, segmenter: Segmenter::Unicode })
    }

    /// The head that [`DraftHead::snapshot`] stored, of those that read texts.
    pub fn restore(tensors: &Tensors) -> Result<DraftHead> {
        let is_unicode = tensors.get(UNICODE).map(Tensor::to_scalar::<u8>).transpose()? == Some(1);
        let segmenter = if is_unicode { Segmenter::Unicode } else { Segmenter::Letters };
        Ok(DraftHead { scorer: GroupScorer::restore(&DESIGN, tensors)?, segmenter })
    }

    /// All that is stored of it.
    pub fn snapshot(&self) -> Result<Tensors> {
        let is_unicode = Tensor::new(u8::from(self.segmenter == Segmenter::Unicode), &Device::Cpu)?;
        self.scorer.snapshot([(UNICODE, is_unicode)])
    }

    /// The logit of each of a draft's candidates, given the link model's scores of them.
    pub fn logits(&self, draft: &mut PreparedQuery, candidates: &[NodeId], model: &Normalised) -> Result<Vec<f32>> {
        self.scorer.logits(HeadRows::of_draft(draft, candidates, model, false))
    }

    /// Divides the first candidate's lead over the others among the head's kinds of evidence. The rest is the link model's.
    pub fn reasons(&self, draft: &mut PreparedQuery, candidates: &[NodeId], model: &Normalised) -> Result<Vec<Reason>> {
        self.scorer.reasons(&HeadRows::of_draft(draft, candidates, model, false), OF_MODEL[1])
    }
}
