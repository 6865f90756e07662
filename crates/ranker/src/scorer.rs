//! A small network over a list of feature groups.

use std::collections::HashMap;

use anyhow::{Context as _, Result, ensure};
use cross_graph::NodeId;
use cross_models::{Reason, shapley};
use cross_nn::{
    Device, Pass, Tensor, Weights, buffers,
    layers::{FeatureScorer, LinearConstructor},
};

use crate::{Context, DIVERGED, FeatureGroup, Features, Kind, Query, Role, Row, Rows, find_group, groups};

/// Named tensors, as a safetensors file holds them.
pub type Tensors = HashMap<String, Tensor>;

/// The tensors whose names start with `prefix`, under the rest of their names.
pub(crate) fn under(prefix: &str, tensors: &Tensors) -> Tensors {
    tensors.iter().filter_map(|(name, own)| Some((name.strip_prefix(prefix)?.to_owned(), own.clone()))).collect()
}

/// The name of the stored list of groups.
const GROUPS: &str = "groups";

/// A query with each of some groups prepared for it.
pub struct PreparedQuery<'a> {
    /// The query.
    pub query: Query<'a>,
    groups: Vec<(&'static FeatureGroup, Option<Box<dyn Features + 'a>>)>,
}

impl<'a> PreparedQuery<'a> {
    /// Prepares each of the groups.
    pub fn new(groups: &[&'static FeatureGroup], query: Query<'a>, context: Context<'a>) -> PreparedQuery<'a> {
        PreparedQuery { groups: groups.iter().map(|&group| (group, (group.prepare)(&query, context))).collect(), query }
    }

    fn features(&self) -> impl DoubleEndedIterator<Item = &(dyn Features + 'a)> {
        self.groups.iter().filter_map(|(_, features)| features.as_deref())
    }

    /// Each group as it was prepared; `None` for one that has nothing to read.
    pub(crate) fn each(&self) -> impl Iterator<Item = Option<&(dyn Features + 'a)>> {
        self.groups.iter().map(|(_, features)| features.as_deref())
    }

    /// The columns that all candidates share.
    pub fn shared(&self) -> Vec<f32> {
        let mut shared = Vec::new();
        for (group, features) in &self.groups {
            let first = shared.len();
            shared.resize(first + group.shared, 0.0);
            features.iter().for_each(|features| features.share(&mut Row(&mut shared[first..])));
        }
        shared
    }

    /// A row for each candidate, end to end. The first `lead` columns of each are left for the caller.
    pub fn rows(&mut self, candidates: &[NodeId], lead: usize) -> Vec<f32> {
        let mut rows = buffers::zeros(candidates.len() * self.width(lead));
        self.describe(candidates, lead, &mut rows);
        rows
    }

    fn width(&self, lead: usize) -> usize {
        lead + self.groups.iter().map(|(group, _)| group.columns()).sum::<usize>()
    }

    /// Writes [`PreparedQuery::rows`] over zeros.
    pub(crate) fn describe(&mut self, candidates: &[NodeId], lead: usize, rows: &mut [f32]) {
        let width = self.width(lead);
        let mut columns = 0..lead;
        for (group, features) in &mut self.groups {
            columns = columns.end..columns.end + group.columns();
            if let Some(features) = features.as_mut().filter(|_| !columns.is_empty()) {
                features.describe(candidates, Rows { rows: rows.chunks_exact_mut(width), columns: columns.clone() });
            }
        }
    }

    /// The destinations that the groups suggest, in order of id. Each way of finding them gives about `count`.
    pub fn suggestions(&self, count: usize, keep: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let mut nodes = Vec::from_iter(self.features().flat_map(|features| features.suggest(count, &keep)));
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// Puts other chosen destinations in place of the query's, which is cheaper than preparing it again.
    pub fn choose(&mut self, chosen: Vec<NodeId>) {
        self.query.chosen = chosen;
        self.groups.iter_mut().flat_map(|(_, features)| features).for_each(|features| features.choose(&self.query));
    }

    /// What the groups hold against a candidate.
    pub fn objections(&self, candidate: NodeId) -> Vec<&'static str> {
        self.features().rev().filter_map(|features| features.objection(candidate)).collect()
    }
}

/// What a head reads of some candidates.
#[derive(Clone)]
pub(crate) struct HeadRows {
    /// The columns that they share.
    pub shared: Vec<f32>,
    /// A row for each, end to end.
    pub rows: Vec<f32>,
    /// The logit of each before the head corrects it.
    pub offsets: Vec<f32>,
}

impl HeadRows {
    /// The groups' columns after `lead` others, with the offsets that their plain rules give.
    pub fn new(prepared: &mut PreparedQuery, candidates: &[NodeId], lead: usize) -> HeadRows {
        let rows = prepared.rows(candidates, lead);
        let offsets = by_rule(prepared.groups.iter().map(|&(group, _)| group), &rows, lead);
        HeadRows { shared: prepared.shared(), rows, offsets }
    }
}

/// What the groups' [plain rules](FeatureGroup::rule) make of each row, whose first `lead` columns are no group's.
fn by_rule<'g>(groups: impl Iterator<Item = &'g FeatureGroup>, rows: &[f32], lead: usize) -> Vec<f32> {
    let (mut weights, mut width) = (Vec::new(), lead);
    for group in groups {
        weights.extend((width..).zip(group.rule));
        width += group.columns();
    }
    rows.chunks_exact(width).map(|row| weights.iter().map(|&(column, weight)| row[column] * weight).sum()).collect()
}

/// Divides the first row's lead over the others among the groups' kinds. The first `lead` columns get no reason.
pub(crate) fn reasons(
    groups: &[&'static FeatureGroup],
    lead: usize,
    rows: &[f32],
    score: impl Fn(Vec<f32>) -> cross_nn::Result<Vec<f32>>,
) -> cross_nn::Result<Vec<Reason>> {
    let kinds = groups.iter().flat_map(|&group| group.kinds.iter().enumerate().map(move |kind| (group, kind)));
    let sizes = Vec::from_iter([lead].into_iter().chain(kinds.clone().map(|(_, (_, kind))| kind.columns)));
    let effects = shapley(&sizes, rows, score)?;
    let reason = |((group, (index, kind)), &effect): ((&FeatureGroup, (usize, &Kind)), &f32)| Reason {
        name: kind.name,
        effect,
        origin: Some((group.name, index)),
    };
    Ok(kinds.zip(&effects[1..]).map(reason).collect())
}

/// The shape of a scorer that is fitted after the model, and stored apart from it.
pub(crate) struct Design {
    pub scope: &'static str,
    pub role: Role,
    /// The groups of a stored scorer that lists none.
    pub unlisted: &'static [&'static str],
    /// The groups of other roles that it reads too.
    pub borrowed: &'static [&'static str],
    /// The number of columns, shared or not, that come from no group.
    pub further_columns: usize,
    pub hidden: [usize; 2],
    pub output: LinearConstructor,
}

/// A network over the groups of one role, with weights of its own. It always runs on the CPU.
pub struct GroupScorer {
    /// Its parameters.
    pub weights: Weights,
    pub(crate) groups: Vec<&'static FeatureGroup>,
    /// The network, which takes a query's shared columns beside its rows.
    pub network: FeatureScorer,
}

/// The number of the groups' columns, shared or not.
pub(crate) fn width(groups: &[&FeatureGroup]) -> usize {
    groups.iter().map(|group| group.shared + group.columns()).sum()
}

impl GroupScorer {
    /// An untrained scorer over all the groups of the design's role.
    pub(crate) fn new(design: &Design, seed: u64) -> Result<GroupScorer> {
        let borrowed = design.borrowed.iter().filter_map(|name| find_group(name));
        GroupScorer::over(borrowed.chain(groups(design.role)).collect(), design, seed)
    }

    fn over(groups: Vec<&'static FeatureGroup>, design: &Design, seed: u64) -> Result<GroupScorer> {
        let weights = Weights::new(seed, &Device::Cpu);
        let widths = [design.further_columns + width(&groups), design.hidden[0], design.hidden[1]];
        let network = FeatureScorer::new(&weights.scope(design.scope), widths, design.output)?;
        Ok(GroupScorer { weights, groups, network })
    }

    pub(crate) fn restore(design: &Design, tensors: &Tensors) -> Result<GroupScorer> {
        let listed = tensors.get(GROUPS).map(|names| anyhow::Ok(String::from_utf8(names.to_vec1()?)?)).transpose()?;
        let names = listed.as_ref().map_or(design.unlisted.to_vec(), |names| names.split(' ').collect());
        let find = |name| find_group(name).with_context(|| format!("there is no feature group named {name}"));
        let scorer = GroupScorer::over(names.into_iter().map(find).collect::<Result<_>>()?, design, 0)?;
        scorer.weights.restore(tensors)?;
        Ok(scorer)
    }

    /// Its weights and its list of groups, with any further tensors of the caller's.
    pub(crate) fn snapshot<const N: usize>(&self, further: [(&str, Tensor); N]) -> Result<Tensors> {
        let names = Vec::from_iter(self.groups.iter().map(|group| group.name)).join(" ");
        let mut tensors = self.weights.snapshot()?;
        tensors.insert(GROUPS.to_owned(), Tensor::new(names.as_bytes(), &Device::Cpu)?);
        tensors.extend(further.map(|(name, tensor)| (name.to_owned(), tensor)));
        Ok(tensors)
    }

    /// Prepares its groups for a query.
    pub fn prepare<'a>(&self, query: Query<'a>, context: Context<'a>) -> PreparedQuery<'a> {
        PreparedQuery::new(&self.groups, query, context)
    }

    /// A score for each of a query's rows, outside training.
    pub fn scores(&self, shared: &[f32], rows: Vec<f32>) -> Result<Vec<f32>> {
        if rows.is_empty() {
            return Ok(rows);
        }
        Ok(self.network.forward_beside(&Pass::inference(&Device::Cpu), shared, rows)?.0.to_vec()?)
    }

    /// The rows' offsets with the network's corrections.
    pub(crate) fn logits(&self, HeadRows { shared, rows, mut offsets }: HeadRows) -> Result<Vec<f32>> {
        offsets.iter_mut().zip(self.scores(&shared, rows)?).for_each(|(logit, correction)| *logit += correction);
        ensure!(offsets.iter().all(|logit| logit.is_finite()), DIVERGED);
        Ok(offsets)
    }

    /// The [`reasons`] of the plain rules and the corrections together.
    pub(crate) fn reasons(&self, own: &HeadRows, lead: usize) -> Result<Vec<Reason>> {
        let score = |rows: Vec<f32>| {
            let offsets = by_rule(self.groups.iter().copied(), &rows, lead);
            let scores = self.network.forward_beside(&Pass::inference(&Device::Cpu), &own.shared, rows)?.0.to_vec()?;
            Ok(scores.iter().zip(offsets).map(|(score, offset)| score + offset).collect())
        };
        Ok(reasons(&self.groups, lead, &own.rows, score)?)
    }
}
