//! The nodes of one cut, as the feature groups describe them, and what they did next.

use cross_graph::{NodeId, Past, Random, Time, mix};

use super::{Outcome, Outlook, Plain, Population, Question, traits::TraitRows};
use crate::{Context, FeatureGroup, PreparedQuery, Query, features::rhythm};

/// About the most examples of one cut.
const EXAMPLES: f64 = 5000.0;
/// A node that has only been at the other end is this much less likely to be an example. It is seldom asked about.
const UNLISTED: f64 = 0.1;

/// Some nodes at one time.
pub(super) struct Described {
    /// A row of the groups' columns for each node, end to end.
    pub rows: Vec<f32>,
    pub width: usize,
    /// By group.
    pub traits: Vec<TraitRows>,
    pub plain: Vec<Plain>,
}

impl Described {
    /// The first of the groups is the rhythm, from whose columns the plain rules are read.
    pub fn new(
        groups: &[&'static FeatureGroup],
        context: Context,
        past: Past,
        outlook: Outlook,
        nodes: &[NodeId],
    ) -> Described {
        let mut prepared = PreparedQuery::new(groups, Query::ahead(outlook, past), context);
        let (rows, width) = (prepared.rows(nodes, 0), groups.iter().map(|group| group.columns()).sum());
        let traits = prepared.each().map(|features| TraitRows::new(features, nodes)).collect();
        let plain = rows.chunks_exact(width).map(|row| rhythm::plain(row, outlook)).collect();
        Described { rows, width, traits, plain }
    }
}

/// Whether a group has a column that is not 0, or a trait, for any of the nodes.
pub fn says_anything(
    group: &'static FeatureGroup,
    context: Context,
    past: Past,
    outlook: Outlook,
    nodes: &[NodeId],
) -> bool {
    let mut prepared = PreparedQuery::new(&[group], Query::ahead(outlook, past), context);
    prepared.rows(nodes, 0).iter().any(|&value| value != 0.0)
        || prepared.each().any(|features| !TraitRows::new(features, nodes).is_empty())
}

/// The examples of one cut.
pub(super) struct Snapshot {
    pub cut: Time,
    /// The time at which its window has ended.
    pub end: Time,
    pub nodes: Vec<NodeId>,
    pub is_listed: Vec<bool>,
    pub described: Described,
    pub outcomes: Vec<Outcome>,
    /// The shares of the quiet nodes and of the active ones that were drawn.
    pub shares: [f32; 2],
    /// Whether its sums are known.
    pub has_values: bool,
}

/// What draws the examples of any cut.
pub(super) struct Sampler<'a> {
    pub groups: &'a [&'static FeatureGroup],
    pub context: Context<'a>,
    /// All that features and labels may read.
    pub past: Past<'a>,
    pub question: &'a Question,
    pub outlook: Outlook,
    pub population: Population,
    pub seed: u64,
}

impl Sampler<'_> {
    /// Draws a few thousand of the nodes that exist at a cut. The rarer outcome gets up to half of the places.
    pub fn snapshot(&self, cut: Time) -> Snapshot {
        let end = self.question.after(cut);
        assert!(end <= self.past.now(), "a label's window ends within the data");
        let outcomes = self.outlook.outcomes(self.past.rewind(end), cut);
        let members = self.population.at(cut).map(|(node, is_listed)| (node, is_listed, outcomes.get(&node)));
        let mut sizes = [0.0f64; 2];
        members.clone().filter(|member| member.1).for_each(|member| sizes[usize::from(member.2.is_some())] += 1.0);
        let shares = [0, 1].map(|own| ((EXAMPLES - sizes[1 - own].min(EXAMPLES / 2.0)) / sizes[own]).min(1.0));
        let unlisted = UNLISTED * (EXAMPLES / members.clone().count() as f64).min(1.0);

        let mut random = Random::new(mix(self.seed, cut.seed()));
        let drawn = Vec::from_iter(members.filter(|&(_, is_listed, outcome)| {
            random.unit() < shares[usize::from(outcome.is_some())] * if is_listed { 1.0 } else { unlisted }
        }));
        let nodes = Vec::from_iter(drawn.iter().map(|member| member.0));
        Snapshot {
            cut,
            end,
            described: Described::new(self.groups, self.context, self.past.rewind(cut), self.outlook, &nodes),
            nodes,
            is_listed: drawn.iter().map(|member| member.1).collect(),
            outcomes: drawn.iter().map(|member| member.2.copied().unwrap_or_default()).collect(),
            shares: shares.map(|share| share as f32),
            has_values: cut >= self.outlook.values.since,
        }
    }
}

impl Snapshot {
    /// What drawing by outcome has added to every logit.
    pub fn bias(&self) -> f32 {
        (self.shares[1] / self.shares[0]).ln()
    }

    pub fn is_active(&self, example: usize) -> bool {
        self.outcomes[example].count > 0
    }

    /// Whether some listed examples were active and some were not, without which there is no AUC.
    pub fn has_both_outcomes(&self) -> bool {
        [false, true].iter().all(|&outcome| self.listed().any(|example| self.is_active(example) == outcome))
    }

    /// The indices of the examples that a test would be about.
    pub fn listed(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.nodes.len()).filter(|&example| self.is_listed[example])
    }

    /// Its weight beside the `latest` snapshot, which falls to 1/e over `memory` horizons.
    pub fn weight(&self, latest: &Snapshot, memory: f32) -> f32 {
        (-(latest.cut.since(self.cut) / self.end.since(self.cut)) as f32 / memory).exp()
    }
}
