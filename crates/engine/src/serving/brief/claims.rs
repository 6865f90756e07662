//! The claims about how much a node did, with whom, of what type, and what it will do next.

use std::collections::BTreeMap;

use anyhow::Result;
use cross_common::Error;
use cross_data::{End, format_span, format_time};
use cross_graph::{Link, NO_TYPE, NodeId, Time};
use cross_ranker::short;

use super::{Claim, Periods, shift};
use crate::serving::ranking::RankOptions;

/// The most nodes or types that a sentence names, and the most events of one period that it cites for each.
const NAMED: usize = 3;
const CITED: usize = 2;
/// A count has changed if it has moved by this many standard deviations, and by this factor.
const CLEAR: f64 = 2.5;
const FACTOR: f64 = 1.5;

/// The links of one partner or type, in the earlier period and in the later.
type Group = [Vec<Link>; 2];

fn counts(group: &Group) -> [usize; 2] {
    group.each_ref().map(Vec::len)
}

fn latest(links: &[Link]) -> impl Iterator<Item = Link> {
    links.iter().rev().take(CITED).copied()
}

fn events(count: usize) -> String {
    format!("{count} event{}", if count == 1 { "" } else { "s" })
}

/// Whether a count has clearly risen, or else fallen, beside two totals. `None` if it has done neither.
fn has_risen(counts: [usize; 2], totals: [f64; 2]) -> Option<bool> {
    let ratio = counts[1] as f64 * totals[0] / (counts[0] as f64 * totals[1]);
    (shift(counts, totals).abs() >= CLEAR && !(1.0 / FACTOR..FACTOR).contains(&ratio)).then_some(ratio > 1.0)
}

/// Such as `a, b and c`.
pub(super) fn listed(mut items: Vec<String>) -> String {
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

impl Periods<'_> {
    fn grouped<K: Ord>(&self, key: impl Fn(Link) -> K) -> Vec<(K, Group)> {
        let mut groups = BTreeMap::<K, Group>::new();
        for (period, links) in self.links.into_iter().enumerate() {
            links.iter().for_each(|&link| groups.entry(key(link)).or_default()[period].push(link));
        }
        groups.into_iter().collect()
    }

    /// The lengths of the two periods, as far as the data reaches back.
    fn lengths(&self) -> [f64; 2] {
        [self.starts[1].since(self.starts[0]), self.past.now().since(self.starts[1])]
    }

    pub(super) fn activity(&self) -> Claim {
        let ([before, now], lengths) = (self.links.map(<[Link]>::len), self.lengths());
        let [earlier, later] = lengths.map(|length| format_span(length, self.past.clock()));
        let verb = match has_risen([before, now], lengths) {
            _ if now == 0 => "stopped",
            _ if before == 0 && self.past.history(self.node).len() == now => "began",
            _ if before == 0 => "resumed",
            Some(true) => "rose",
            Some(false) => "fell",
            None => "did not clearly change",
        };
        let text = match lengths[0] > 0.0 {
            true => format!("Activity {verb}: {} in {later}, against {before} in the {earlier} before.", events(now)),
            false => format!("There were {}, and the data has no earlier period to compare with.", events(now)),
        };
        let ends = self.links.into_iter().flat_map(|links| links.first().into_iter().chain(links.last()));
        self.claim("activity", text, ends.copied())
    }

    /// A claim that names the first few of some groups, each with what `detail` says of its counts.
    fn about_groups(
        &self,
        (about, lead): (&'static str, &str),
        groups: &[(String, &Group)],
        detail: impl Fn([usize; 2]) -> String,
    ) -> Option<Claim> {
        let named = &groups[..groups.len().min(NAMED)];
        let mut items = Vec::from_iter(named.iter().map(|(name, group)| format!("{name} ({})", detail(counts(group)))));
        items.extend((groups.len() > NAMED).then(|| format!("{} more", groups.len() - NAMED)));
        let cited = named.iter().flat_map(|(_, group)| group.iter().flat_map(|links| latest(links)));
        (!named.is_empty()).then(|| self.claim(about, format!("{lead} {}.", listed(items)), cited))
    }

    pub(super) fn partners(&self) -> Vec<Claim> {
        let mut groups = self.grouped(|link| (self.past.name(link.partner()), link.partner()));
        groups.sort_by_key(|(_, group)| std::cmp::Reverse(group[0].len().abs_diff(group[1].len())));
        let is_first = |node: NodeId, [_, now]: [usize; 2]| self.past.between(self.node, node).len() == now;
        let (lengths, is_compared) = (self.lengths(), self.lengths()[0] > 0.0);
        let moved = |counts: [usize; 2]| has_risen(counts, lengths).filter(|_| !counts.contains(&0));
        let against: fn([usize; 2]) -> String = |[before, now]| format!("{}, against {before}", events(now));
        let later: fn([usize; 2]) -> String = |[_, now]| events(now);
        type Test<'a> = &'a dyn Fn(NodeId, [usize; 2]) -> bool;
        let kinds: [(_, Test, _); 5] = [
            (("came", if is_compared { "New contact with" } else { "Contact with" }), &is_first, later),
            (("came", "Back in contact with"), &|node, counts| counts[0] == 0 && !is_first(node, counts), later),
            // One event makes no tie that could end.
            (("went", "No more contact with"), &|_, [before, now]| before > 1 && now == 0, |own| {
                events(own[0]) + " before"
            }),
            (("more", "More contact with"), &|_, counts| moved(counts) == Some(true), against),
            (("less", "Less contact with"), &|_, counts| moved(counts) == Some(false), against),
        ];
        let claim = |(lead, test, detail): (_, Test, _)| {
            let chosen = groups.iter().filter(|((_, node), group)| test(*node, counts(group))).zip(0..);
            let name = |node, place| if place < NAMED { self.name(node) } else { String::new() };
            let chosen = Vec::from_iter(chosen.map(|(((_, node), group), place)| (name(*node, place), group)));
            self.about_groups(lead, &chosen, detail)
        };
        kinds.into_iter().filter_map(claim).collect()
    }

    /// The types whose share of the node's events has changed.
    pub(super) fn types(&self) -> Vec<Claim> {
        let (totals, schema) = (self.links.map(|links| links.len() as f64), self.past.schema());
        let mut groups = self.grouped(|link| {
            Some(self.past.event_type(link.event())).filter(|&own| own != NO_TYPE).map(|own| schema.type_name(own))
        });
        groups.retain(|_| !totals.contains(&0.0));
        groups.sort_by(|a, b| shift(counts(&b.1), totals).abs().total_cmp(&shift(counts(&a.1), totals).abs()));
        let claim = |(is_rise, lead)| {
            let moved = groups.iter().filter(|(_, group)| has_risen(counts(group), totals) == Some(is_rise));
            let moved =
                Vec::from_iter(moved.filter_map(|(name, group)| Some((format!("“{}”", short((*name)?, 60)), group))));
            self.about_groups(("type", lead), &moved, |[before, now]| format!("{}, against {before}", events(now)))
        };
        [(true, "A larger share of the type"), (false, "A smaller share of the type")]
            .into_iter()
            .filter_map(claim)
            .collect()
    }

    /// What the run expects after the period, if it can say. It cites the latest events with those that it names.
    pub(super) fn next(&self, at: Option<Time>) -> Result<Option<Claim>> {
        let expected = match self.expected(at) {
            Err(error) if Error::is_invalid_argument(&error) => return Ok(None),
            expected => expected?,
        };
        let Some((text, named)) = expected else { return Ok(None) };
        let both = self.links.concat();
        let last_with = |&node: &NodeId| both.iter().rfind(|link| link.partner() == node).or(both.last()).copied();
        let mut claim = self.claim("next", text, named.iter().filter_map(last_with).chain(both.last().copied()));
        claim.nodes.extend(named);
        Ok(Some(claim))
    }

    fn expected(&self, at: Option<Time>) -> Result<Option<(String, Vec<NodeId>)>> {
        let (engine, history) = (self.engine, self.past.history(self.node));
        let was_at = |end| history.iter().rev().any(|link| link.outgoing() == (end == End::Source));
        let is_fitted = engine.fitted_until().is_some_and(|end| self.past.now() <= end);
        let caveat = if is_fitted { " The model was fitted on later events, so this is no forecast." } else { "" };
        if let Some(question) = engine.run().forecaster().map(|own| &own.question) {
            let until = format_time(question.after(self.past.now()), self.past.clock());
            let chance = 100.0 * engine.forecast(&[self.node], at)?[0].probability;
            let text = format!("The chance that it is active before {until} is {chance:.0}%.{caveat}");
            return Ok(was_at(question.end).then(|| (text, Vec::new())));
        }
        if engine.run().config.model.is_prompted() {
            return Ok(None);
        }
        let given = if was_at(End::Source) { End::Source } else { End::Destination };
        let ranking = engine.rank_for(given, &[self.node], &RankOptions { at, ..RankOptions::top(NAMED) })?;
        let other = |own: &crate::Prediction| if given == End::Source { Some(own.destination) } else { own.source };
        let named = Vec::from_iter(ranking.predictions.iter().filter_map(other));
        let names = listed(named.iter().map(|&node| self.name(node)).collect());
        Ok((!named.is_empty()).then(|| (format!("Likely next: {names}.{caveat}"), named)))
    }
}
