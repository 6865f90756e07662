//! Short lists: the groups' suggestions, cut by a score over the cheap groups.

use anyhow::{Context as _, Result};
use cross_data::End;
use cross_graph::NodeId;
use cross_nn::{Device, Tensor, layers::Linear};

use crate::{
    Candidates, Context, GroupScorer, PreparedQuery, Query, Ranker, Role, Tensors, features::asked_type, groups,
    reference_set, scorer::Design, top_by_name, top_k,
};

/// The most destinations that are all ranked, without a short list.
pub const ALL_RANKED: usize = 1000;
/// The most that are all ranked where no pre-ranker can cut a pool: in a run without one, and for a query without a source.
const ALL_RANKED_UNCUT: usize = 20_000;
/// A run without a pre-ranker makes its pools as for at least this `top`.
const TOP_UNCUT: usize = 60;
/// The nodes that each way of finding them adds to a pool, for each 30 of `top`.
pub(crate) const POOLED: usize = 300;
/// The same for the pool of a large test.
const TESTED: usize = 150;
/// The nodes that each of a draft's groups adds to a short list, beside two for each of `top`.
const SUGGESTED: usize = 30;
/// A query for one type gets the short list of this many times its `top`, since the pre-ranker knows no types.
const FOR_A_TYPE: usize = 3;
/// The sources that each way of finding them adds to a short list, beside three for each of `top`.
const SOURCES: usize = 100;

const DESIGN: Design = Design {
    scope: "scorer",
    role: Role::ShortList,
    unlisted: &["popularity", "nearby"],
    borrowed: &[],
    further_columns: 0,
    hidden: [32, 16],
    output: Linear::new,
};
/// The name of the stored margins.
const MARGINS: &str = "margins";
/// The rows of one product, which are few enough that their hidden layers stay in a core's cache.
const ROWS_AT_ONCE: usize = 384;
/// The fewest candidates of a short list, and the most, for each of `top`.
const LENGTHS: [usize; 2] = [3, 60];

/// Chooses which of a pool's candidates the model itself scores. It never gives a score that a user sees.
pub struct PreRanker {
    /// The network, which imitates the model.
    pub scorer: GroupScorer,
    /// How far below its own tenth best it may put one of the model's top 10: among any candidates, and among new ones.
    pub margins: [f32; 2],
}

impl PreRanker {
    /// The size of `top` that the margins are measured for.
    pub const TOP: usize = 10;

    /// An untrained pre-ranker.
    pub fn new() -> Result<PreRanker> {
        Ok(PreRanker { scorer: GroupScorer::new(&DESIGN, 0)?, margins: [0.0; 2] })
    }

    /// The pre-ranker that [`PreRanker::snapshot`] stored.
    pub fn restore(tensors: &Tensors) -> Result<PreRanker> {
        let margins = tensors.get(MARGINS).context("it has no margins")?.to_vec1()?;
        let margins = margins.try_into().ok().context("it does not have two margins")?;
        Ok(PreRanker { scorer: GroupScorer::restore(&DESIGN, tensors)?, margins })
    }

    /// All that is stored of it.
    pub fn snapshot(&self) -> Result<Tensors> {
        self.scorer.snapshot([(MARGINS, Tensor::new(&self.margins, &Device::Cpu)?)])
    }

    /// The candidates among which the model is likely to find its `top` best. The list is short where those stand out, and
    /// long where many score alike. It imitates the model least well for nodes without an event, so their best stay too.
    fn cut(&self, mut prepared: PreparedQuery, nodes: Vec<NodeId>, top: usize, new_only: bool) -> Result<Vec<NodeId>> {
        let top = top.max(PreRanker::TOP);
        let [fewest, most] = LENGTHS.map(|each| each.saturating_mul(top));
        if nodes.len() <= fewest {
            return Ok(nodes);
        }
        let shared = prepared.shared();
        let mut scores = Vec::with_capacity(nodes.len());
        for nodes in nodes.chunks(ROWS_AT_ONCE) {
            scores.extend(self.scorer.scores(&shared, prepared.rows(nodes, 0))?);
        }
        let scored = || nodes.iter().copied().zip(scores.iter().copied());
        let best = top_k(scored(), fewest);
        let least = (best[top - 1].1 - self.margins[usize::from(new_only)]).min(best[fewest - 1].1);
        let past = prepared.query.past;
        let mut kept = top_by_name(past, scored().filter(|&(_, score)| score >= least), most);
        let is_new = |&(node, score): &(NodeId, f32)| score < least && past.history(node).is_empty();
        kept.extend(top_by_name(past, scored().filter(is_new), top));
        Ok(kept.into_iter().map(|(node, _)| node).collect())
    }
}

/// The eligible destinations that some cheap groups suggest, which are enough to find a query's `top` best in.
pub fn pool(prepared: &PreparedQuery, context: Context, top: usize) -> Vec<NodeId> {
    prepared.suggestions(POOLED * top.div_ceil(POOLED / 10), |node| is_destination(context, node))
}

/// The pool that a large test ranks in place of all candidates; `None` if the catalogue cannot make one for the query.
pub fn test_pool(query: Query, context: Context) -> Option<Vec<NodeId>> {
    let source = query.source?;
    // Among two kinds of node, the catalogue's destinations are no answers to a query from one of them.
    context.catalogue.filter(|own| !own.is_small() && (!query.backward || own.is_at(End::Source, source)))?;
    let cheap = [groups(Role::ShortList), vec![&asked_type::GROUP]].concat();
    Some(PreparedQuery::new(&cheap, query, context).suggestions(TESTED, |node| is_destination(context, node)))
}

fn is_destination(context: Context, node: NodeId) -> bool {
    context.catalogue.is_some_and(|catalogue| catalogue.is_destination(node))
}

impl<'a> Ranker<'a> {
    /// Whether there are so many destinations that the `top` best are sought on a short list.
    pub fn needs_short_list(&self, top: usize, has_source: bool) -> bool {
        let all_ranked = if self.pre_ranker.is_some() && has_source { ALL_RANKED } else { ALL_RANKED_UNCUT };
        self.context
            .catalogue
            .is_some_and(|catalogue| catalogue.count(End::Destination) > all_ranked.max(top.saturating_mul(20)))
    }

    /// Whether there are so many sources that the `top` best are sought on a short list.
    pub fn needs_short_list_of_sources(&self, top: usize) -> bool {
        self.context.catalogue.is_some_and(|own| own.count(End::Source) > ALL_RANKED.max(top.saturating_mul(10)))
    }

    /// A short list for the `top` best sources of a query that the source head has prepared, among the eligible ones that
    /// `keep` agrees to. It has at least `top`, if there are that many.
    pub fn retrieve_sources(&self, prepared: &PreparedQuery, top: usize, keep: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let Some(catalogue) = self.context.catalogue else { return Vec::new() };
        let (keep, count) = (|node| catalogue.is_at(End::Source, node) && keep(node), SOURCES + 3 * top);
        let mut nodes = prepared.suggestions(count, keep);
        if nodes.len() < count {
            let past = prepared.query.past;
            let busiest =
                catalogue.nodes().filter(|&node| keep(node)).map(|node| (node, past.history(node).len() as f32));
            nodes.extend(top_by_name(past, busiest, count).into_iter().map(|(node, _)| node));
            nodes.sort_unstable();
            nodes.dedup();
        }
        nodes
    }

    /// A query's short list for its `top` best, among the eligible destinations that `keep` agrees to. `new_only` says
    /// that it keeps none that the source has met. It has at least `top`, if there are that many.
    pub fn retrieve(
        &self,
        query: Query<'a>,
        top: usize,
        new_only: bool,
        keep: impl Fn(NodeId) -> bool,
    ) -> Result<Candidates<'a>> {
        let top = if query.event_type.is_some() { top.saturating_mul(FOR_A_TYPE) } else { top };
        let pre_ranker = self.pre_ranker.filter(|_| query.source.is_some());
        let cheap = pre_ranker.map_or_else(|| groups(Role::ShortList), |pre_ranker| pre_ranker.scorer.groups.clone());
        let prepared = PreparedQuery::new(&cheap, query.clone(), self.context);
        let mut nodes = pool(&prepared, self.context, if pre_ranker.is_some() { top } else { top.max(TOP_UNCUT) });
        let pooled = nodes.len();
        nodes.retain(|&node| keep(node));
        if let Some(catalogue) = self.context.catalogue.filter(|_| 2 * nodes.len() < pooled || nodes.len() < top) {
            // A filter has taken most of the pool, so the pool is made again from the nodes that pass.
            let (passes, count) = (|node| catalogue.is_destination(node) && keep(node), POOLED.max(top));
            let passing = Vec::from_iter(catalogue.nodes().filter(|&node| passes(node)));
            if passing.len() > ALL_RANKED_UNCUT.max(count) {
                nodes.extend(prepared.suggestions(count, passes));
                nodes.extend(catalogue.popular(query.past, self.context.facts, count, &keep));
                // Popularity knows only the nodes that have had an event.
                let new = passing.iter().filter(|&&node| query.past.history(node).is_empty()).map(|&node| (node, 0.0));
                nodes.extend(top_by_name(query.past, new, count).into_iter().map(|(node, _)| node));
                nodes.retain(|&node| passes(node));
            } else {
                nodes = passing;
            }
            nodes.sort_unstable();
            nodes.dedup();
        }
        if let Some(pre_ranker) = pre_ranker {
            nodes = pre_ranker.cut(prepared, nodes, top, new_only)?;
        }
        let draft = query.is_draft().then(|| self.prepare_draft(query.clone())).transpose()?;
        if let Some(draft) = &draft {
            let keep = |node| is_destination(self.context, node) && keep(node);
            nodes.extend(draft.suggestions(SUGGESTED + 2 * top, keep));
            nodes.extend(reference_set(&query).into_iter().filter(|&node| keep(node)));
            nodes.sort_unstable();
            nodes.dedup();
        }
        Ok(Candidates { query, nodes, draft })
    }
}
