mod files;
mod logits;
mod replies;
mod tiny;

use std::ops::ControlFlow;

use anyhow::Result;

use super::batching::{Forward, Span};
use super::{LocalModel, Network, Reply};

/// The logits after `tokens`, which are read `run` at a time.
fn logits_of<F: Forward>(network: &F, tokens: &[u32], run: usize) -> Vec<f32> {
    let (mut cache, mut buffers, mut logits) = (network.empty_cache(), F::Buffers::default(), Vec::new());
    for (index, part) in tokens.chunks(run).enumerate() {
        let (position, predicts) = (index * run, (index + 1) * run >= tokens.len());
        let span = Span { cache: &mut cache, position, tokens: part, predicts };
        logits = network.step(&mut [span], &mut buffers).unwrap().concat();
    }
    logits
}

impl LocalModel {
    fn logits(&self, tokens: &[u32], run: usize) -> Vec<f32> {
        match &self.network {
            Network::Fused(network) => logits_of(network, tokens, run),
            Network::Composed(network) => logits_of(network, tokens, run),
        }
    }

    /// In the order of the prompts.
    fn outcomes(&self, prompts: &[String], max_tokens: usize) -> Vec<Result<Reply>> {
        let mut outcomes = Vec::new();
        let mut collect = |index, outcome| {
            outcomes.push((index, outcome));
            ControlFlow::Continue(())
        };
        self.generate(prompts, max_tokens, &mut collect).unwrap();
        outcomes.sort_by_key(|(index, _)| *index);
        assert!(outcomes.iter().map(|(index, _)| *index).eq(0..prompts.len()));
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }

    fn replies(&self, prompts: &[String], max_tokens: usize) -> Vec<Reply> {
        self.outcomes(prompts, max_tokens).into_iter().map(Result::unwrap).collect()
    }
}

/// The length of the difference, as a share of the length of `expected`.
fn relative_error(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    let difference: f32 = found.iter().zip(expected).map(|(found, expected)| (found - expected).powi(2)).sum();
    (difference / expected.iter().map(|value| value * value).sum::<f32>()).sqrt()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, reason: &str) {
    let message = format!("{:#}", outcome.err().expect("it was accepted"));
    assert!(message.contains(reason), "{message}");
}
