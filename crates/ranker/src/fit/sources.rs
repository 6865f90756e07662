//! Fits the head that ranks sources, on who went to a destination within the horizon after each of a few cuts.

use anyhow::Result;
use cross_data::End;
use cross_graph::{Clock, NO_TEXT, NodeId, Past, Random, Time, mix, twin};
use cross_models::NodeCache;
use rayon::prelude::*;

use super::{Fitting, Schedule, odds::OddsList};
use crate::{
    Catalogue, Context, HeadRows, Query, SourceHead,
    calibrate::logistic::{Sample, fit},
    is_listable,
};

/// The horizon is about this share of the data's span, and each window before the last event overlaps the next by half.
const HORIZON: f64 = 0.1;
const WINDOWS: usize = 10;
/// The destinations that are asked about at each cut. Half are drawn evenly, and half from this last share of the events.
const DESTINATIONS: usize = 200;
const LATEST: usize = 20;
/// One destination in this many is asked about as if it had no history, if it has a text.
const HIDDEN: usize = 4;
/// A list has at most this many true sources, this many of the suggested ones, and this many of the rest.
const POSITIVES: usize = 20;
const LIKELY: usize = 28;
const DRAWN: usize = 16;
/// The sources that each way of finding them suggests.
const SUGGESTED: usize = 60;
/// The most lists that the map to log-odds is fitted on, and its least slope, which keeps the order.
const CALIBRATED: usize = 700;
const LEAST_SLOPE: f64 = 0.05;

/// What is known at the start of a window, and at its end.
struct Window<'a> {
    past: Past<'a>,
    end: Past<'a>,
    context: Context<'a>,
    /// The eligible sources.
    sources: Vec<NodeId>,
}

impl SourceHead {
    /// Fits a head on the latest windows. It reads no score of the link model, so they need not be held out.
    pub fn fit(fitting: &Fitting) -> Result<SourceHead> {
        let &Fitting { dataset, graph, context, first, seed, progress, .. } = fitting;
        progress.start("Fitting the sources", 0);
        let last = graph.events()[..fitting.held_out.end].last().map_or(Time::MIN, |event| event.time);
        let span = graph.through(last).regular_events().first().map_or(0.0, |event| last.since(event.time));
        let mut head = SourceHead::new(rounded((HORIZON * span).max(context.facts.tick), graph.clock()), seed)?;
        let (mut lists, mut kept) = (Vec::new(), None::<(Catalogue, usize)>);
        for later in (0..WINDOWS).rev() {
            // A cut lies a tick after a time that events may have, as a prediction's does.
            let [start, end] = [later + 2, later].map(|halves| last.shifted(-0.5 * halves as f64 * head.horizon));
            let past = graph.lagging(start.shifted(context.facts.tick).max(start.next()), start.next());
            if past.events().len() < first.max(1) {
                continue;
            }
            let (catalogue, seen) = kept.get_or_insert_with(|| (Catalogue::new(dataset, past), past.events().len()));
            catalogue.catch_up(dataset, past, context, std::mem::replace(seen, past.events().len()), &[]);
            let cache = NodeCache::default();
            let context = Context { catalogue: Some(catalogue), cache: Some(&cache), ..context };
            let sources = catalogue.eligible(dataset, past, End::Source);
            let window = Window { past, end: graph.through(end), context, sources };

            let mut random = Random::new(mix(seed, later as u64));
            let latest = &past.events()[past.events().len() - past.events().len().div_ceil(LATEST)..];
            let destinations = catalogue.eligible(dataset, past, End::Destination);
            let mut asked = Vec::from_iter(random.some(&destinations, DESTINATIONS / 2).copied());
            asked.extend(random.some(latest, DESTINATIONS / 2).map(|event| event.destination));
            let asked = Vec::from_iter(asked.into_iter().map(|node| (node, random.bits())));
            lists.par_extend(asked.into_par_iter().filter_map(|(node, seed)| window.list(&head, node, seed)));
        }
        // The plain rules are shifted to about log-odds first. The result is scaled too, since the decay shrinks it.
        let shift = mean_shift(&lists);
        lists.iter_mut().flat_map(|list| &mut list.rows.offsets).for_each(|offset| *offset += shift);
        // The windows share most of their sources, so a longer or freer fit learns those by heart.
        let schedule = Schedule { passes: 3, learning_rate: 0.005, weight_decay: 0.02, ..Schedule::short(seed) };
        head.scorer.fit(schedule, &Vec::from_iter(&lists), &[])?;
        let [slope, intercept] = platt(&lists, &head)?;
        head.platt = [slope, intercept + slope * shift];
        Ok(head)
    }
}

impl Window<'_> {
    /// With a hidden history, those who have met the destination are left out, as they would know it all the same.
    fn list(&self, head: &SourceHead, destination: NodeId, seed: u64) -> Option<OddsList> {
        let (past, mut random) = (self.past, Random::new(seed));
        let is_hidden = random.below(HIDDEN) == 0 && past.node_input(destination) != NO_TEXT;
        let is_asked = |source: NodeId| {
            is_listable(past, [source, destination], false, None)
                && self.sources.binary_search(&source).is_ok()
                && (!is_hidden || past.between(source, destination).is_empty())
        };
        let came = self.end.history(destination)[past.history(destination).len()..].iter();
        let mut came = Vec::from_iter(
            came.filter(|link| !link.outgoing() || link.partner() == destination).map(|link| link.partner()),
        );
        came.sort_unstable();
        came.dedup();
        came.retain(|&source| is_asked(source));
        let is_wrong = |source: NodeId| is_asked(source) && came.binary_search(&source).is_err();

        let query = Query::to(if is_hidden { twin(destination) } else { destination }, past);
        let mut prepared = head.scorer.prepare(query, self.context);
        let likely = prepared.suggestions(SUGGESTED, is_wrong);
        let (mut candidates, mut weights, mut positives) = (Vec::new(), Vec::new(), None);
        for (all, most) in [(&came, POSITIVES), (&likely, LIKELY)] {
            candidates.extend(random.some(all, most));
            weights.resize(candidates.len(), (all.len() as f32 / most as f32).max(1.0));
            positives.get_or_insert(candidates.len());
        }
        let others = random.some(&self.sources, DRAWN).copied();
        candidates.extend(others.filter(|&source| is_wrong(source) && likely.binary_search(&source).is_err()));
        weights.resize(candidates.len(), (self.sources.len() as f32 / DRAWN as f32).max(1.0));
        let positives = positives.filter(|_| !candidates.is_empty())?;
        Some(OddsList::new(&HeadRows::new(&mut prepared, &candidates, 0), positives, weights))
    }
}

/// The shift of all offsets at which about as many sources are expected as came.
fn mean_shift(lists: &[OddsList]) -> f32 {
    let came: f32 = lists.iter().flat_map(|list| &list.weights[..list.positives]).sum();
    let odds = lists.iter().flat_map(|list| list.rows.offsets.iter().zip(&list.weights));
    ((came + 0.02) / (odds.map(|(offset, weight)| weight * offset.min(10.0).exp()).sum::<f32>() + 1.0)).ln()
}

/// The slope and the intercept that make the head's logits log-odds.
fn platt(lists: &[OddsList], head: &SourceHead) -> Result<[f32; 2]> {
    let mut samples = Vec::new();
    for list in lists.iter().step_by(lists.len().div_ceil(CALIBRATED).max(1)) {
        samples.extend(head.scorer.logits(list.rows.clone())?.into_iter().zip(&list.weights).enumerate().map(
            |(index, (logit, &weight))| Sample {
                features: [logit.into(), 1.0],
                is_positive: index < list.positives,
                weight: weight.into(),
            },
        ));
    }
    Ok(fit(&samples, [1.0, 0.0], [LEAST_SLOPE, f64::MIN]).map(|coefficient| coefficient as f32))
}

/// A length of time as a person would choose it: whole days, hours, minutes or steps where it is that long.
fn rounded(span: f64, clock: &Clock) -> f64 {
    let units: &[f64] = if *clock == Clock::Unix { &[86_400.0, 3600.0, 60.0, 1.0] } else { &[1.0] };
    units.iter().find(|&&unit| unit <= span).map_or(span, |unit| (span / unit).round() * unit)
}
