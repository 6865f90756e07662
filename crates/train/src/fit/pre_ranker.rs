//! Distils a trained model into the pre-ranker that makes its short lists.

use anyhow::Result;
use cross_common::Progress;
use cross_data::{Dataset, End};
use cross_engine::{ALL_RANKED, CandidateGenerator, Catalogue, PreRanker, PreparedGraph, Run, query_time};
use cross_eval::{HistoryCutoff, Request, Task};
use cross_graph::{NodeId, Random};
use cross_models::top_k;
use cross_nn::{Adam, Device, Gradients, Pass};
use rayon::prelude::*;

/// The times of the validation period at which lists are made, and the sources that are asked at each.
const TIMES: usize = 3;
const SOURCES: usize = 192;
/// One list in this many is kept out of the fitting, to measure the margins on.
const HELD_OUT: usize = 4;
/// From each list, this many are learned from of the best candidates, of the best new ones, and of random others.
const EXAMPLES: usize = 48;
const EPOCHS: usize = 100;
const LISTS_PER_STEP: usize = 4;
const LEARNING_RATE: f32 = 0.01;
/// A margin is as wide as it takes to hold this share of the model's top 10: among any candidates, and among new ones.
/// New ones score more alike, so their margin holds less well after the validation period.
const RECALLS: [f64; 2] = [0.992, 0.997];
const TOP: usize = PreRanker::TOP;

/// One source's pool, with the model's scores.
struct List {
    /// The features of the source, and those of each candidate, end to end.
    source: Vec<f32>,
    features: Vec<f32>,
    scores: Vec<f32>,
    /// Whether the source has never gone to each candidate.
    is_new: Vec<bool>,
}

impl List {
    /// The indices of the `count` candidates that `scores` puts first, among the new ones if `new_only`.
    fn best(&self, scores: &[f32], new_only: bool, count: usize) -> Vec<u32> {
        let wanted = (0..).zip(scores.iter().copied()).filter(|&(index, _)| !new_only || self.is_new[index as usize]);
        top_k(wanted, count).into_iter().map(|(index, _)| index).collect()
    }

    /// The candidates near the top, with and without the repeats.
    fn leaders(&self) -> Vec<u32> {
        [false, true].map(|new_only| self.best(&self.scores, new_only, EXAMPLES)).concat()
    }

    /// The features and the scores of the `leaders` and of some others.
    fn examples(&self, leaders: &[u32], random: &mut Random) -> (Vec<f32>, Vec<f32>) {
        let mut chosen = leaders.to_vec();
        chosen.extend((0..EXAMPLES).map(|_| random.below(self.scores.len()) as u32));
        let width = self.features.len() / self.scores.len();
        let rows = chosen.iter().flat_map(|&index| &self.features[index as usize * width..][..width]);
        (rows.copied().collect(), chosen.iter().map(|&index| self.scores[index as usize]).collect())
    }
}

/// The run's pre-ranker; `None` for a model whose scores the cheap features do not foretell, and for a small catalogue.
/// It reads no event of the test period.
pub(crate) fn fit_pre_ranker(
    run: &Run,
    dataset: &Dataset,
    prepared: &PreparedGraph,
    progress: &dyn Progress,
) -> Result<Option<PreRanker>> {
    if !run.config.model.evidence || run.config.task == Task::Edge || run.metadata.identities.len() < ALL_RANKED / 2 {
        return Ok(None);
    }
    progress.start("Fitting the short lists", 0);
    let lists = lists(run, dataset, prepared)?;
    let (held_out, fitted): (Vec<_>, Vec<_>) = lists.iter().enumerate().partition(|(index, _)| index % HELD_OUT == 0);
    if fitted.is_empty() {
        return Ok(None);
    }
    let mut pre_ranker = PreRanker::new()?;
    fit(&pre_ranker, fitted.into_iter().map(|(_, list)| list))?;
    pre_ranker.margins = margins(&pre_ranker, held_out.into_iter().map(|(_, list)| list))?;
    Ok(Some(pre_ranker))
}

/// Half of the sources are any eligible ones, however long inactive, and half those of the latest events.
fn lists(run: &Run, dataset: &Dataset, prepared: &PreparedGraph) -> Result<Vec<List>> {
    let (graph, facts) = (&prepared.graph, &run.metadata.facts);
    // The pre-ranker learns the model's scores and not the events, so a refit's own last events serve as well.
    let period =
        if run.manifest.refit.is_some() { run.late_events(graph) } else { run.manifest.split.validation(graph) };
    let validation = &graph.events()[period];
    let mut scorer = run.scorer(prepared)?;
    let mut random = Random::new(0);
    let mut lists = Vec::new();
    for part in 1..=TIMES {
        let last = validation[(validation.len() - 1) * part / TIMES].time;
        let past = graph.lagging(query_time(last, facts), last.next());
        let catalogue = Catalogue::new(dataset, past);
        let eligible = catalogue.eligible(dataset, past, End::Source);
        let latest = &past.events()[past.events().len() - past.events().len().div_ceil(50)..];
        let mut sources: Vec<NodeId> = random.some(&eligible, SOURCES / 2).copied().collect();
        sources.extend(random.some(latest, SOURCES / 2).map(|event| event.source));
        random.shuffle(&mut sources);

        let generator = CandidateGenerator::new(past, prepared.inputs(), facts, &catalogue, TOP);
        let ask = |&source: &NodeId| {
            let pool = generator.pool(source, |node| node != source);
            let features = generator.features(&pool, &pool.nodes);
            let is_new = pool.nodes.iter().map(|&node| !past.has_met(source, node)).collect();
            let list = List { source: pool.source, features, scores: Vec::new(), is_new };
            (Request { source, time: past.now(), candidates: pool.nodes }, list)
        };
        let (requests, unscored): (Vec<_>, Vec<_>) = sources.par_iter().map(ask).unzip();
        scorer = scorer.within(HistoryCutoff::Frozen(last));
        let scored = unscored.into_iter().zip(scorer.score(&requests)?).map(|(list, scores)| List { scores, ..list });
        lists.extend(scored.filter(|list| !list.scores.is_empty()));
    }
    Ok(lists)
}

/// Minimises the squared error of the scores, each list's mean error aside.
fn fit<'a>(pre_ranker: &PreRanker, lists: impl Iterator<Item = &'a List>) -> Result<()> {
    let mut lists = Vec::from_iter(lists.map(|list| (list, list.leaders())));
    let mut adam = Adam::new(&pre_ranker.weights, 0.0)?;
    let mut random = Random::new(1);
    for epoch in 0..EPOCHS {
        random.shuffle(&mut lists);
        for step in lists.chunks(LISTS_PER_STEP) {
            let mut gradients = Gradients::default();
            for (list, leaders) in step {
                let (rows, targets) = list.examples(leaders, &mut random);
                let output = pre_ranker.forward(&Pass::training(&Device::Cpu, 0.0, 0), &list.source, rows)?;
                let errors = Vec::from_iter(output.to_vec()?.iter().zip(targets).map(|(score, target)| score - target));
                let count = errors.len() as f32;
                let mean = errors.iter().sum::<f32>() / count;
                gradients.add(output.backward(&Vec::from_iter(errors.iter().map(|error| (error - mean) / count)))?);
            }
            adam.step(&gradients, LEARNING_RATE * (1.0 - epoch as f32 / EPOCHS as f32))?;
        }
    }
    Ok(())
}

/// The margins that hold enough of the model's best, with and without the repeats.
fn margins<'a>(pre_ranker: &PreRanker, lists: impl Iterator<Item = &'a List>) -> Result<[f32; 2]> {
    let mut shortfalls = [Vec::new(), Vec::new()];
    for list in lists {
        let scores =
            pre_ranker.forward(&Pass::inference(&Device::Cpu), &list.source, list.features.clone())?.to_vec()?;
        for (new_only, shortfalls) in [false, true].into_iter().zip(&mut shortfalls) {
            let Some(&last) = list.best(&scores, new_only, TOP).last() else { continue };
            let best = list.best(&list.scores, new_only, TOP).into_iter();
            shortfalls.extend(best.map(|index| scores[last as usize] - scores[index as usize]));
        }
    }
    Ok([0, 1].map(|kind| {
        let shortfalls = &mut shortfalls[kind];
        shortfalls.sort_unstable_by(f32::total_cmp);
        shortfalls.get((RECALLS[kind] * shortfalls.len() as f64) as usize).map_or(f32::MAX, |margin| margin.max(0.0))
    }))
}
