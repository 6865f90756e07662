//! The dense side of a chain's tokens, as the first Transformer block reads them.

use std::ops::Range;

use cross_graph::{NO_TEXT, Random, TextId};
use cross_nn::{
    Blend, Group, Result, Scope,
    layers::{Linear, TimeEncoder},
};

use super::chains::Chains;
use crate::{
    Architecture, Batch, ChainTime, Facts, ModelConfig, Subject, TextKind,
    blocks::{Distinct, encode_ages, text_rows},
    node_cache::{NodeLayer, NodeRows},
};

/// The dense side of a live token holds at most this many events.
const LIVE_EVENTS: usize = 4;

/// The maps from a token's texts and age to its vector.
pub struct TokenReader {
    text: Linear,
    ages: Option<(TimeEncoder, Linear)>,
    width: usize,
    summaries: usize,
    is_scrambled: bool,
    has_live_token: bool,
    /// Whether training drops whole text vectors, so that none can serve as a node's identity.
    drops_texts: bool,
    facts: Facts,
}

/// Its rows are a chain's tokens before their ages are added.
impl NodeLayer for TokenReader {
    const IS_LASTING: bool = true;
}

/// The tokens of a batch's distinct chains.
struct Layout<'a> {
    /// The texts that the tokens are made of.
    texts: Vec<(TextKind, TextId)>,
    /// For each token, the texts that it is the mean of.
    tokens: Vec<Range<usize>>,
    /// For each token, its age. A node's own text has none.
    ages: Vec<Option<f64>>,
    /// For each distinct chain, its tokens and its first subject.
    groups: Vec<Group>,
    owners: Vec<Subject<'a>>,
    /// For each subject, its chain's tokens.
    ranges: Vec<Range<usize>>,
}

impl Layout<'_> {
    fn with_capacity(chains: usize, tokens: usize) -> Self {
        Layout {
            texts: Vec::with_capacity(tokens),
            tokens: Vec::with_capacity(tokens),
            ages: Vec::with_capacity(tokens),
            groups: Vec::with_capacity(chains),
            owners: Vec::with_capacity(chains),
            ranges: Vec::with_capacity(chains),
        }
    }

    fn push(&mut self, texts: impl IntoIterator<Item = (TextKind, TextId)>, age: Option<f64>) {
        let first = self.texts.len();
        self.texts.extend(texts);
        self.tokens.push(first..self.texts.len());
        self.ages.push(age);
    }
}

impl TokenReader {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts, width: usize) -> Result<TokenReader> {
        let ages = || -> Result<_> {
            let time = TimeEncoder::new(&scope.at("time"), config.time_width)?;
            Ok((time, Linear::without_bias(&scope.at("age"), config.time_width, width)?))
        };
        Ok(TokenReader {
            text: Linear::new(&scope.at("text"), facts.text_width().max(1), width)?,
            ages: (config.chain_time != ChainTime::None).then(ages).transpose()?,
            width,
            summaries: config.chain - 1,
            is_scrambled: config.chain_time == ChainTime::Scrambled,
            has_live_token: config.live_token && facts.text_width() > 0,
            drops_texts: config.co_encoder == Architecture::Residual,
            facts: facts.clone(),
        })
    }

    /// Returns the subjects' chains, and the tokens of each distinct one.
    pub fn read(&self, batch: &Batch, subjects: &[Subject]) -> Result<(Chains, Vec<Group>)> {
        let layout = self.layout(subjects);
        let of_some = |some: &[usize]| self.map_texts(batch, &layout, some);
        let (mut tokens, _) = batch.subject_rows::<TokenReader>(&layout.owners, self.width, of_some)?; // [tokens, width]
        let Layout { ages, groups, ranges, .. } = layout;
        if let Some((time, map)) = &self.ages {
            let (encoded, rows) = encode_ages(time, &batch.pass, ages.iter().flatten().copied())?;
            let mut rows = rows.into_iter();
            let picks = Blend::pick(ages.iter().map(|age| age.and_then(|_| rows.next())));
            tokens = tokens.add(&map.forward(&encoded)?.blend(&picks)?)?;
        }
        Ok((Chains { tokens, ranges }, groups))
    }

    /// For each token of these distinct chains, the mean of its mapped texts.
    fn map_texts(&self, batch: &Batch, layout: &Layout, chains: &[usize]) -> Result<NodeRows> {
        let chains = chains.iter().map(|&chain| &layout.tokens[layout.groups[chain].keys.clone()]);
        let texts = chains.clone().flatten().flat_map(|token| &layout.texts[token.clone()]).copied();
        let (vectors, rows) = text_rows(&batch.pass, batch.inputs, &self.facts, texts)?;
        let mut mapped = self.text.forward(&vectors)?; // [distinct texts, width]
        if self.drops_texts && batch.pass.is_training() {
            mapped = mapped.scale_rows(&batch.pass.filled(1.0, mapped.rows(), 1)?.dropout()?)?;
        }
        let mut means = Blend::with_capacity(rows.len());
        let (mut rows, mut ranges, mut end) = (rows.into_iter(), Vec::new(), 0);
        for tokens in chains {
            for token in tokens {
                let share = 1.0 / token.len() as f32;
                means.push(rows.by_ref().take(token.len()).map(|row| (row, share)));
            }
            ranges.push(end..end + tokens.len());
            end += tokens.len();
        }
        Ok((mapped.blend(&means)?, ranges))
    }

    /// Until the first mixing a chain depends on its node and time alone, and on its node alone if it has one token, so
    /// subjects share chains.
    fn layout<'a>(&self, subjects: &[Subject<'a>]) -> Layout<'a> {
        let mut layout = Layout::with_capacity(subjects.len(), subjects.len() * (self.summaries + 2));
        let mut distinct = Distinct::with_capacity(subjects.len());
        for &Subject { node, past } in subjects {
            let written = past.chain(node);
            let chain = &written[written.len().saturating_sub(self.summaries)..];
            let recent = if self.has_live_token { past.recent(node, LIVE_EVENTS) } else { &[] };
            let summarised = written.last().map(|summary| summary.time);
            let live = &recent[recent.partition_point(|&link| Some(past.event(link).time) <= summarised)..];
            let time = (!chain.is_empty() || !live.is_empty()).then(|| past.now());
            let index = distinct.index((node, past.node_input(node), time)) as usize;
            if index == layout.groups.len() {
                let first = layout.tokens.len();
                layout.push([(TextKind::Node, past.node_input(node))], None);
                for summary in chain {
                    layout.push([(TextKind::Summary, summary.text)], Some(past.now().since(summary.time)));
                }
                if let Some(latest) = chain.last().filter(|_| self.is_scrambled) {
                    let first = layout.texts.len() - chain.len();
                    Random::named(latest.time.seed(), past.name(node)).shuffle(&mut layout.texts[first..]);
                }
                if let Some(&latest) = live.last() {
                    let texts = live.iter().flat_map(|&link| {
                        [(TextKind::Event, past.event(link).text), (TextKind::Node, past.node_input(link.partner()))]
                    });
                    layout.push(texts.filter(|&(_, text)| text != NO_TEXT), Some(past.age(latest)));
                }
                layout.owners.push(Subject { node, past });
                layout.groups.push(Group::within(first..layout.tokens.len()));
            }
            layout.ranges.push(layout.groups[index].keys.clone());
        }
        layout
    }
}
