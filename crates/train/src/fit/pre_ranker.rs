//! Distils a trained model into the pre-ranker that makes its short lists.

use anyhow::Result;
use cross_common::Progress;
use cross_data::{Dataset, End};
use cross_engine::{PreparedGraph, Run, query_time};
use cross_eval::{HistoryCutoff, Request, Task};
use cross_graph::{NodeId, Random};
use cross_models::NodeCache;
use cross_ranker::{ALL_RANKED, Catalogue, Context, List, PreRanker, Query, Schedule, pool, top_k};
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
struct Pool {
    /// The features of the source, and those of each candidate, end to end.
    source: Vec<f32>,
    features: Vec<f32>,
    scores: Vec<f32>,
    /// Whether the source has never gone to each candidate.
    is_new: Vec<bool>,
    /// The indices of the candidates near the top, with and without the repeats.
    leaders: Vec<u32>,
}

impl Pool {
    /// The indices of the `count` candidates that `scores` puts first, among the new ones if `new_only`.
    fn best(&self, scores: &[f32], new_only: bool, count: usize) -> Vec<u32> {
        let wanted = (0..).zip(scores.iter().copied()).filter(|&(index, _)| !new_only || self.is_new[index as usize]);
        top_k(wanted, count).into_iter().map(|(index, _)| index).collect()
    }
}

/// The loss is the squared error of the scores of the leaders and of some others, their mean error aside.
impl List for Pool {
    fn draw(&self, random: &mut Random) -> (&[f32], Vec<f32>, impl Fn(&mut [f32]) -> f32) {
        let mut chosen = self.leaders.clone();
        chosen.extend((0..EXAMPLES).map(|_| random.below(self.scores.len()) as u32));
        let width = self.features.len() / self.scores.len();
        let rows =
            chosen.iter().flat_map(|&index| &self.features[index as usize * width..][..width]).copied().collect();
        let loss = move |scores: &mut [f32]| {
            scores.iter_mut().zip(&chosen).for_each(|(score, &index)| *score -= self.scores[index as usize]);
            let count = scores.len() as f32;
            let mean = scores.iter().sum::<f32>() / count;
            scores.iter_mut().for_each(|error| *error = (*error - mean) / count);
            0.5 * count * scores.iter().map(|error| error * error).sum::<f32>()
        };
        (&self.source, rows, loss)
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
    let mut pre_ranker = PreRanker::new()?;
    let pools = pools(&pre_ranker, run, dataset, prepared)?;
    let lists = Vec::from_iter(pools.chunks(HELD_OUT).flat_map(|pools| &pools[1..]));
    if lists.is_empty() {
        return Ok(None);
    }
    let schedule = Schedule {
        seed: run.config.train.seed,
        passes: EPOCHS,
        batch: LISTS_PER_STEP,
        learning_rate: LEARNING_RATE,
        weight_decay: 0.0,
        averaging: 0.0,
    };
    pre_ranker.scorer.fit(schedule, &lists, &[])?;
    pre_ranker.margins = margins(&pre_ranker, pools.iter().step_by(HELD_OUT))?;
    Ok(Some(pre_ranker))
}

/// Half of the sources are any eligible ones, however long inactive, and half those of the latest events.
fn pools(pre_ranker: &PreRanker, run: &Run, dataset: &Dataset, prepared: &PreparedGraph) -> Result<Vec<Pool>> {
    let (graph, facts) = (&prepared.graph, &run.metadata.facts);
    // The pre-ranker learns the model's scores and not the events, so a refit's own last events serve as well.
    let period =
        if run.manifest.refit.is_some() { run.late_events(graph) } else { run.manifest.split.validation(graph) };
    let validation = &graph.events()[period];
    let mut scorer = run.scorer(prepared)?;
    let mut random = Random::new(0);
    let mut pools = Vec::new();
    for part in 1..=TIMES {
        let last = validation[(validation.len() - 1) * part / TIMES].time;
        let past = graph.lagging(query_time(last, facts), last.next());
        let catalogue = Catalogue::new(dataset, past);
        let eligible = catalogue.eligible(dataset, past, End::Source);
        let latest = &past.events()[past.events().len() - past.events().len().div_ceil(50)..];
        let mut sources: Vec<NodeId> = random.some(&eligible, SOURCES / 2).copied().collect();
        sources.extend(random.some(latest, SOURCES / 2).map(|event| event.source));
        random.shuffle(&mut sources);

        let cache = NodeCache::default();
        let context = Context { catalogue: Some(&catalogue), cache: Some(&cache), ..run.context(prepared) };
        let ask = |&source: &NodeId| {
            let mut prepared = pre_ranker.scorer.prepare(Query::of(source, past), context);
            let mut nodes = pool(&prepared, context, TOP);
            nodes.retain(|&node| node != source);
            // A copy has no spare room, which a pooled buffer has.
            let (features, is_new) =
                (prepared.rows(&nodes, 0).clone(), nodes.iter().map(|&node| !past.has_met(source, node)).collect());
            let pool = Pool { source: prepared.shared(), features, scores: Vec::new(), is_new, leaders: Vec::new() };
            (Request::new(source, past.now(), nodes), pool)
        };
        let (requests, unscored): (Vec<_>, Vec<_>) = sources.par_iter().map(ask).unzip();
        scorer = scorer.within(HistoryCutoff::Frozen(last));
        for (pool, scores) in
            unscored.into_iter().zip(scorer.score(&requests)?).filter(|(_, scores)| !scores.is_empty())
        {
            let leaders = [false, true].map(|new_only| pool.best(&scores, new_only, EXAMPLES)).concat();
            pools.push(Pool { scores, leaders, ..pool });
        }
    }
    Ok(pools)
}

/// The margins that hold enough of the model's best, with and without the repeats.
fn margins<'a>(pre_ranker: &PreRanker, lists: impl Iterator<Item = &'a Pool>) -> Result<[f32; 2]> {
    let mut shortfalls = [Vec::new(), Vec::new()];
    for list in lists {
        let scores = pre_ranker.scorer.scores(&list.source, list.features.clone())?;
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
