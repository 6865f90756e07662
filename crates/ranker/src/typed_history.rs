//! Learned columns about what the types of earlier events mean for the type that is asked about.
//!
//! That a visit follows an invitation, or a return a purchase, is a rule about two types. There are too many such pairs to
//! count, so each type has a vector, and a small network weighs an earlier event by its type, its age and the asked type.

use cross_graph::{EventType, Link, NodeId, Past};
use cross_models::{Batch, Facets, Facts, NodeFacet, Tally};
use cross_nn::{Activation, Blend, Init, Joined, Result, Scope, Weight, layers::Linear, simd::exp};
use rustc_hash::FxHashMap;

use crate::{FeatureGroup, Kind, features::types};

/// The width of a type's vector, and that of each of the three parts of the columns.
const WIDTH: usize = 24;
const PART: usize = 16;
/// The latest events of a pair, and of a node, that are read.
const PAIR_WINDOW: usize = 64;
const WINDOW: usize = 96;
/// Ages share a vector in this many classes, of equal width on a logarithmic scale.
const AGES: usize = 18;

/// The columns as an explanation names them. Its facts are those of the types' counts.
pub(crate) static EXPLAINED: FeatureGroup =
    FeatureGroup { shared: 0, kinds: &[Kind::new("what those types mean for this one", 3 * PART)], ..types::GROUP };

pub(crate) struct TypedHistory {
    /// The number of each type that training saw, from 1. Any other type has 0, and so has a query that tells none.
    numbers: FxHashMap<String, u32>,
    facts: Facts,
    asked: Weight,
    /// By type and direction, as all tables below.
    earlier: Weight,
    /// By class of age, and by whether the event has the very type that is asked about.
    ages: Weight,
    mix: Linear,
    weights: Linear,
    /// What an event says about the node that had it.
    traits: Weight,
    /// The traits that a query wants in a candidate, and then its own columns.
    wanted: Weight,
}

/// The shares of the types and directions among a node's latest events, by row.
struct Mixture(Vec<(u32, f32)>);

impl NodeFacet for Mixture {
    const IS_LASTING: bool = true;

    fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

/// Finds the numbers of one graph's types, each once.
struct Numbers<'a>(&'a FxHashMap<String, u32>, Vec<Option<u32>>);

impl Numbers<'_> {
    #[inline]
    fn of(&mut self, past: Past, own: EventType) -> u32 {
        *self.1[usize::from(own)].get_or_insert_with(|| self.0.get(past.schema().type_name(own)).copied().unwrap_or(0))
    }

    #[inline]
    fn row(&mut self, past: Past, link: Link, is_along: bool) -> u32 {
        2 * self.of(past, past.event_type(link.event())) + u32::from(is_along)
    }

    fn mixture(&mut self, past: Past, node: NodeId) -> Mixture {
        let (mut shares, mut total) = (Tally::<u32, f32>::default(), 0.1);
        let mut sums = shares.reserve(WINDOW);
        for (&link, back) in past.recent(node, WINDOW).iter().rev().zip(8u8..) {
            *sums.at(self.row(past, link, link.outgoing())) += f32::from(back).recip();
            total += f32::from(back).recip();
        }
        Mixture(shares.entries().iter().map(|&(row, weight)| (row, (weight / total).sqrt())).collect())
    }
}

impl TypedHistory {
    pub const COLUMNS: usize = 3 * PART;

    pub fn new(scope: &Scope, facts: &Facts) -> Result<TypedHistory> {
        let types = facts.records.all_types.len() + 1;
        let table = |name, rows, width, spread| scope.weight(name, (rows, width), Init::Uniform(spread));
        Ok(TypedHistory {
            numbers: facts.records.all_types.iter().cloned().zip(1..).collect(),
            facts: facts.clone(),
            asked: table("asked", types, WIDTH, 0.3)?,
            earlier: table("earlier", 2 * types, WIDTH, 0.3)?,
            ages: table("ages", 2 * AGES, WIDTH, 0.5)?,
            mix: Linear::new(&scope.at("mix"), WIDTH, WIDTH)?,
            weights: Linear::new(&scope.at("weights"), WIDTH, PART)?,
            traits: table("traits", 2 * types, PART, 0.3)?,
            wanted: table("wanted", 2 * types, 2 * PART, 0.3)?,
        })
    }

    /// Adds the columns of each of a batch's pairs on the right.
    pub fn join(&self, batch: &Batch, columns: Joined) -> Result<Joined> {
        let slots = batch.queries.first().map_or(0, |query| query.past.schema().type_count() + 1);
        let (mut numbers, pass) = (Numbers(&self.numbers, vec![None; slots]), &batch.pass);
        // A rule is an asked type with an earlier event's row and class. The first keeps the matrices from being empty.
        let (mut rules, mut indices) = (vec![[0; 3]], FxHashMap::<[u32; 3], u32>::default());
        let (mut sums, mut met, mut mixtures, mut sources) =
            (Blend::default(), Vec::new(), Blend::default(), Blend::default());
        let (mut asked_rows, mut pairs) = (Vec::new(), 0);
        sums.push([]);
        for query in batch.queries {
            let (past, relation) = (query.past, query.relation);
            let asked = relation.event_type.map_or(0, |own| numbers.of(past, own));
            asked_rows.push(2 * asked + u32::from(relation.backward));
            sources.push(numbers.mixture(past, query.source).0);
            let mut known = Facets::of(batch.nodes, &query.candidates);
            for &node in &query.candidates {
                mixtures.push(known.next(node, || numbers.mixture(past, node)).0.iter().copied());
                let links = past.between(query.source, node);
                pairs += u32::from(!links.is_empty());
                met.push(if links.is_empty() { 0 } else { pairs });
                let terms = links.iter().rev().take(PAIR_WINDOW).map(|&link| {
                    let age = self.facts.log_age(past.age(link)).min(1.1);
                    let class = 2 * (age * (AGES - 2) as f32) as u32;
                    let is_same = relation.event_type.is_some() && relation.holds(past, link);
                    let rule = [asked, numbers.row(past, link, relation.is_along(link)), class + u32::from(is_same)];
                    let index = *indices.entry(rule).or_insert_with(|| {
                        rules.push(rule);
                        rules.len() as u32 - 1
                    });
                    (index, 2.0 * exp(-2.3 * age))
                });
                if !links.is_empty() {
                    sums.push(terms);
                }
            }
        }

        let rows = |table, part: usize| pass.weight(table).gather(rules.iter().map(|rule| rule[part]));
        let (asked, earlier) = (rows(&self.asked, 0)?, rows(&self.earlier, 1)?);
        let hidden =
            self.mix.forward(&asked)?.add(&asked.multiply(&earlier)?)?.add(&earlier)?.add(&rows(&self.ages, 2)?)?;
        let weights = self.weights.forward(&hidden.activate(Activation::Relu)?)?.activate(Activation::Softplus)?;
        let of_pairs = weights.blend(&sums)?.activate(Activation::Logarithm)?; // [1 + pairs that have met, PART]

        let (traits, wanted) = (pass.weight(&self.traits), pass.weight(&self.wanted).gather(asked_rows)?);
        let of_queries = wanted.slice_cols(PART..2 * PART)?.add(&traits.blend(&sources)?)?;
        let of_candidates = traits.blend(&mixtures)?.multiply(&wanted.slice_cols(0..PART)?.gather(batch.owners())?)?;
        columns.with_rows(&of_pairs, met)?.with(of_candidates).with_rows(&of_queries, batch.owners())
    }
}
