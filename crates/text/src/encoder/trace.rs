//! Traces the vectors that releases up to 0.2.0 stored to their texts.
//!
//! A row holds only a hash of its text and of the encoder's settings, so the settings are found by trying them.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{EncoderSettings, Pooling, Precision, checkpoint::Identity, settings::hasher, tokens::readable_part};
use crate::RowKey;

/// Every token cap up to this one is tried, and the powers of two above it.
const TRIED_CAPS: usize = 8192;

/// One encoder with its settings, under which some texts have been embedded.
pub struct Embedding {
    hasher: blake3::Hasher,
    max_tokens: usize,
}

impl Embedding {
    /// The settings of the `encoders`, given by their digests, under which one of the `probes` is among the `stored` keys.
    pub fn in_use(encoders: &[String], probes: &[&str], stored: &FxHashSet<RowKey>) -> Vec<Embedding> {
        let digests: FxHashSet<_> = encoders.iter().filter_map(|digest| blake3::Hash::from_hex(digest).ok()).collect();
        let poolings = [None, Some(Pooling::Mean), Some(Pooling::First), Some(Pooling::Max)];
        let caps: Vec<usize> = (3..=TRIED_CAPS).chain([2, 4, 8].map(|times| times * TRIED_CAPS)).collect();
        let mut found = Vec::new();
        let ways = [Precision::Int8, Precision::F32].map(|precision| poolings.map(|pooling| (precision, pooling)));
        let tried = digests.into_iter().flat_map(|digest| ways.as_flattened().iter().map(move |&way| (digest, way)));
        for (digest, (precision, pooling)) in tried {
            let embedding = |&max_tokens: &usize| {
                let settings = EncoderSettings { max_tokens, precision, pooling, ..EncoderSettings::default() };
                Embedding { hasher: hasher(Identity { digest: digest.into(), width: 0 }, &settings), max_tokens }
            };
            let is_used = |embedding: &Embedding| probes.iter().any(|text| stored.contains(&embedding.key(text)));
            found.par_extend(caps.par_iter().map(embedding).filter(is_used));
        }
        found
    }

    /// The key of a text's vector.
    pub fn key(&self, text: &str) -> RowKey {
        self.hasher.clone().update(readable_part(text, self.max_tokens).as_bytes()).finalize().into()
    }
}
