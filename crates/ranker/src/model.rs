//! A link model with the networks that weigh its feature groups: the evidence, and the comparison of two chains.

use cross_models::{Batch, Comparison, Facts, FeatureModel, FeatureModels, Model, ModelConfig, Reason};
use cross_nn::{
    Error, Joined, Matrix, Result, Scope, Weights, buffers,
    layers::{FeatureScorer, Linear},
};

use crate::{
    Context, FeatureGroup, PreparedQuery, Query, Role,
    features::{asked_type, chain_words, columns, dense, types, words},
    find_group, groups,
    scorer::{reasons, width},
    typed_history::{EXPLAINED, TypedHistory},
};

/// The width of the network that compares two chains.
const COMPARISON_WIDTH: usize = 32;

/// Makes the temporal model that a config describes, and adds its parameters to `weights`.
pub fn build(config: &ModelConfig, facts: &Facts, weights: &Weights) -> Result<Box<dyn Model>> {
    let weigh = |scope: Scope, groups: Vec<_>, [first, second]: [usize; 2]| -> Result<GroupModel> {
        // The evidence alone is fitted on features that are worked out once, so none of them can be learned.
        let is_typed = reads_type(&groups) && !config.is_evidence_alone();
        let typed = is_typed.then(|| TypedHistory::new(&scope.at("types"), facts)).transpose()?;
        let columns = width(&groups) + if is_typed { TypedHistory::COLUMNS } else { 0 };
        let network = FeatureScorer::new(&scope, [columns, first, second], Linear::new)?;
        Ok(GroupModel { groups, network, typed, config: config.clone(), facts: facts.clone() })
    };
    let hidden = [2 * config.evidence_width, config.evidence_width];
    let evidence = config.evidence.then(|| weigh(weights.scope("evidence"), evidence_groups(config, facts)?, hidden));
    let evidence = evidence.transpose()?.map(|model| Box::new(model) as Box<dyn FeatureModel>);

    // The comparison weighs cosines and never sees a text's own vector, so it cannot memorise nodes.
    let is_lexical = config.compares_words() && facts.idf.is_some();
    let is_dense = config.compares_chains() && config.comparison != Comparison::Lexical && facts.text_width() > 0;
    let compared = [is_lexical.then_some(&chain_words::GROUP), is_dense.then_some(&dense::OF_CHAINS)];
    let compared = Vec::from_iter(compared.into_iter().flatten());
    let scope = weights.scope("cross").at("comparison");
    let comparison = (!compared.is_empty()).then(|| weigh(scope, compared, [COMPARISON_WIDTH; 2])).transpose()?;
    let comparison = comparison
        .map(|model| Box::new(GroupModel { network: model.network.with_skip(), ..model }) as Box<dyn FeatureModel>);
    cross_models::build(config, facts, weights, FeatureModels { evidence, comparison })
}

/// Refuses a config whose `features` are not distinct groups of evidence.
pub fn check_groups(config: &ModelConfig) -> std::result::Result<(), String> {
    let known = Vec::from_iter(groups(Role::Evidence).iter().map(|group| group.name));
    let is_wrong =
        |&(index, name): &(usize, &String)| !known.contains(&&**name) || config.features[..index].contains(name);
    match config.features.iter().enumerate().find(is_wrong) {
        Some((_, name)) => Err(format!("model.features has {name:?}; it takes each of {} once", known.join(", "))),
        None => Ok(()),
    }
}

/// Whether the model compares texts by their words, for which it needs [`Facts::with_idf`].
pub fn reads_words(config: &ModelConfig) -> bool {
    config.compares_words() || config.may_read_words() && config.features.iter().any(|name| name == words::GROUP.name)
}

/// The groups that the config names. Words, types and columns are left out where training met none.
fn evidence_groups(config: &ModelConfig, facts: &Facts) -> Result<Vec<&'static FeatureGroup>> {
    check_groups(config).map_err(Error::msg)?;
    let named = config.features.iter().filter_map(|name| find_group(name));
    let met = [
        (words::GROUP.name, facts.idf.is_some()),
        (types::GROUP.name, !facts.records.types.is_empty()),
        (asked_type::GROUP.name, !facts.records.types.is_empty()),
        (columns::GROUP.name, facts.records.has_columns()),
    ];
    let groups = Vec::from_iter(named.filter(|group| !met.contains(&(group.name, false))));
    if groups.is_empty() {
        Err(Error::msg("model.features names no group that can read this data"))
    } else {
        Ok(groups)
    }
}

/// Returns the evidence about each of [`Batch::pairs`], row after row.
pub fn evidence(batch: &Batch, config: &ModelConfig, facts: &Facts) -> Result<Vec<f32>> {
    Ok(features(&evidence_groups(config, facts)?, batch, config, facts))
}

/// The row of each of a batch's pairs, with its query's shared columns first.
fn features(groups: &[&'static FeatureGroup], batch: &Batch, config: &ModelConfig, facts: &Facts) -> Vec<f32> {
    let context = Context { cache: batch.nodes, ..Context::new(config, facts, batch.inputs) };
    let width = width(groups);
    let mut features = buffers::zeros(batch.pairs().count() * width);
    let mut rest = &mut features[..];
    for asked in batch.queries {
        let rows = rest.split_off_mut(..asked.candidates.len() * width).unwrap_or_default();
        let mut prepared = PreparedQuery::new(groups, Query::asking(asked), context);
        let shared = prepared.shared();
        rows.chunks_exact_mut(width).for_each(|row| row[..shared.len()].copy_from_slice(&shared));
        prepared.describe(&asked.candidates, shared.len(), rows);
    }
    features
}

/// A network over some groups, whose weights are among a model's.
struct GroupModel {
    groups: Vec<&'static FeatureGroup>,
    network: FeatureScorer,
    /// What gives the columns that follow the groups'.
    typed: Option<TypedHistory>,
    config: ModelConfig,
    facts: Facts,
}

fn reads_type(groups: &[&FeatureGroup]) -> bool {
    groups.iter().any(|group| group.name == asked_type::GROUP.name)
}

impl GroupModel {
    /// The groups' columns, and any learned ones.
    fn columns(&self, batch: &Batch) -> Result<Joined> {
        let fixed =
            Joined::from(batch.pass.constant(self.features(batch), batch.pairs().count(), width(&self.groups))?);
        match &self.typed {
            Some(typed) => typed.join(batch, fixed),
            None => Ok(fixed),
        }
    }
}

impl FeatureModel for GroupModel {
    fn features(&self, batch: &Batch) -> Vec<f32> {
        features(&self.groups, batch, &self.config, &self.facts)
    }

    fn network(&self) -> &FeatureScorer {
        &self.network
    }

    fn weigh(&self, batch: &Batch) -> Result<(Matrix, Matrix)> {
        match self.typed {
            Some(_) => self.network.forward_joined(&self.columns(batch)?),
            None => self.network.forward(&batch.pass, self.features(batch)),
        }
    }
}

impl Model for GroupModel {
    fn score(&self, batch: &Batch) -> Result<Matrix> {
        Ok(self.weigh(batch)?.0)
    }

    fn reads_type(&self) -> bool {
        reads_type(&self.groups)
    }

    fn feature_model(&self) -> Option<&dyn FeatureModel> {
        Some(self)
    }

    fn stages(&self) -> &[&'static str] {
        &["evidence"]
    }

    fn reasons(&self, batch: &Batch) -> Result<Vec<Reason>> {
        let shared = self.groups.iter().map(|group| group.shared).sum();
        let groups = Vec::from_iter(self.groups.iter().copied().chain(self.typed.as_ref().map(|_| &EXPLAINED)));
        reasons(&groups, shared, &self.columns(batch)?.to_matrix()?.to_vec()?, |rows| {
            self.network.forward(&batch.pass, rows)?.0.to_vec()
        })
    }
}
