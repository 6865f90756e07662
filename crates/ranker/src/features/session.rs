//! How well a candidate goes with the destinations that a basket or a session has already.

use cross_graph::{NodeId, Past, lexical::Term};
use cross_models::{Tally, TextKind, amount};
use rustc_hash::FxHashMap;

use super::{
    draft::{most_voted, share},
    neighbours::{Company, by_words},
};
use crate::{
    Context, Explained, FeatureGroup, Features, Kind, Role, Rows, Support,
    index::{NodeTexts, Profile},
    query::CHOSEN,
};

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "session",
    role: Role::Session,
    shared: 0,
    kinds: &[
        Kind { name: "where others went around the chosen destinations", columns: 6, support },
        Kind::new("texts like those of the chosen destinations", 4),
    ],
    rule: &[1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.5],
    prepare: |query, context| {
        let (past, chosen) = (query.past, query.compared());
        let texts = NodeTexts::new(past, context);
        let mut terms = Tally::<Term, [f32; CHOSEN]>::default();
        for (place, &node) in chosen.iter().enumerate() {
            let own = context.inputs.vectors.terms(TextKind::Node, past.node_content(node));
            let mut weights = terms.reserve(own.len());
            own.iter().for_each(|&(term, weight)| weights.at(term)[place] = weight);
        }
        Some(Box::new(Session {
            past,
            context,
            companies: chosen.iter().map(|&node| Company::of(past, node)).collect(),
            terms,
            profiles: chosen.iter().filter_map(|&node| texts.profile([node])).collect(),
            chosen,
        }))
    },
};

struct Session<'a> {
    past: Past<'a>,
    context: Context<'a>,
    chosen: Vec<NodeId>,
    companies: Vec<Company>,
    /// Each term's weight in the text of each chosen destination.
    terms: Tally<Term, [f32; CHOSEN]>,
    profiles: Vec<Profile>,
}

impl Features for Session<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        let (past, part) = (self.past, (self.chosen.len().max(1) as f32).recip());
        let texts = NodeTexts::new(past, self.context);
        for (&candidate, mut row) in candidates.iter().zip(rows) {
            let [mut before, mut after, mut mean, mut best, mut tied] = [0f32; 5];
            for company in &self.companies {
                let &[earlier, later] = company.counts.get(candidate);
                if earlier + later > 0.0 {
                    let cosine = company.cosine(past, candidate, earlier + later);
                    (before, after, tied) = (before + part * earlier, after + part * later, tied + part);
                    (mean, best) = (mean + part * cosine, best.max(cosine));
                }
            }
            row.write([before + after, before, after, mean, best].map(share));
            row.write([2.0 * tied]);

            let mut words = [0f32; CHOSEN];
            for &(term, weight) in self.context.inputs.vectors.terms(TextKind::Node, past.node_content(candidate)) {
                words.iter_mut().zip(self.terms.get(term)).for_each(|(sum, own)| *sum += weight * own);
            }
            row.write([3.0 * words.into_iter().fold(0.0, f32::max), amount(30.0 * part * words.iter().sum::<f32>())]);
            let cosines = self.profiles.iter().map(|profile| texts.cosine(profile, candidate));
            row.write(cosines.fold([0f32; 2], |[best, mean], cosine| [best.max(cosine), mean + part * cosine]));
        }
    }

    fn suggest(&self, count: usize, keep: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
        let mut votes = [FxHashMap::<NodeId, f32>::default(), FxHashMap::default()];
        for (&node, company) in self.chosen.iter().zip(&self.companies) {
            for &(other, [before, after]) in company.counts.entries() {
                *votes[0].entry(other).or_default() += before + after;
            }
            for (other, cosine) in by_words(self.past, self.context, node, count) {
                *votes[1].entry(other).or_default() += cosine;
            }
        }
        votes.into_iter().flat_map(|votes| most_voted(self.past, votes.into_iter(), count, keep)).collect()
    }
}

/// Names the chosen destination whose visitors went to this one most.
fn support(pair: &Explained) -> Support {
    let shares = pair
        .chosen
        .iter()
        .map(|&node| (node, Company::of(pair.past, node).counts.get(pair.destination).iter().sum::<f32>()));
    Support::from(match shares.filter(|&(_, share)| share > 0.0).max_by(|a, b| a.1.total_cmp(&b.1)) {
        Some((node, share)) => {
            format!("it came near {:.0}% of the latest events of {}", 100.0 * share.min(1.0), pair.name(node))
        }
        None => "nobody has lately gone to it near them".to_owned(),
    })
}
