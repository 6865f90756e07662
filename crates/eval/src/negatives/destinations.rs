//! Wrong destinations for an event's own source.

use std::collections::HashSet;

use cross_graph::{Event, Graph, Link, NodeId, Past, Random, Time};

use crate::Target;

/// Draws wrong destinations for an event, from the distinct destinations of some events.
pub struct NegativeSampler {
    nodes: Vec<NodeId>,
    holds: Vec<bool>,
}

/// A destination that was drawn for training.
pub struct Drawn {
    /// The destination.
    pub node: NodeId,
    /// The logarithm of how much likelier its draw was than a uniform one.
    pub bias: f32,
}

/// Hard negatives come from the destinations of this many latest events, and from the source's latest partners.
const POPULAR: usize = 1000;
const PARTNERS: usize = 64;

impl NegativeSampler {
    /// A sampler over the destinations of the graph's first `events`.
    pub fn of(graph: &Graph, events: usize) -> NegativeSampler {
        NegativeSampler::among(graph, &graph.events()[..events])
    }

    /// A sampler over the destinations of these events.
    pub fn among(graph: &Graph, events: &[Event]) -> NegativeSampler {
        let mut holds = vec![false; graph.nodes().len()];
        let destinations = events.iter().map(|event| event.destination);
        let nodes = destinations.filter(|&node| !std::mem::replace(&mut holds[node as usize], true)).collect();
        NegativeSampler { nodes, holds }
    }

    /// A sampler over all of the graph's nodes, or those at either end of its first `events`.
    pub fn of_both_ends(graph: &Graph, events: Option<usize>) -> NegativeSampler {
        let mut holds = vec![events.is_none(); graph.nodes().len()];
        let ends = graph.events()[..events.unwrap_or(0)].iter().flat_map(|event| [event.source, event.destination]);
        ends.for_each(|node| holds[node as usize] = true);
        NegativeSampler {
            nodes: (0..).zip(&holds).filter_map(|(node, &is_held)| is_held.then_some(node)).collect(),
            holds,
        }
    }

    /// Those of some nodes that may be negatives.
    pub(crate) fn keep(&self, graph: &Graph, target: Target, mut nodes: Vec<NodeId>) -> Vec<NodeId> {
        let through = graph.through(target.event.time);
        nodes.retain(|&node| {
            self.holds[node as usize] && node != target.event.destination && !target.rules_out(through, node)
        });
        nodes
    }

    /// The number of destinations that it draws from.
    pub fn destinations(&self) -> usize {
        self.nodes.len()
    }

    /// Uniform draws with replacement, never a true destination. Empty if every destination is a true one.
    pub fn uniform(&self, graph: &Graph, target: impl Into<Target>, count: usize, random: &mut Random) -> Vec<NodeId> {
        let target = target.into();
        self.draw(graph.through(target.event.time), target, count, || *random.pick(&self.nodes))
    }

    /// TGB's historical negatives: up to half are the source's own destinations through `training_end`, and the rest
    /// are others. None repeats.
    pub fn historical(
        &self,
        graph: &Graph,
        target: impl Into<Target>,
        count: usize,
        training_end: Time,
        random: &mut Random,
    ) -> Vec<NodeId> {
        let target @ Target { event, relation, .. } = target.into();
        let (through, mut taken) = (graph.through(event.time), HashSet::new());
        let own = graph.through(training_end).history(event.source).iter().filter(|&&link| relation.is_along(link));
        let mut nodes: Vec<_> = own
            .map(|link| link.partner())
            .filter(|&node| taken.insert(node) && !target.rules_out(through, node))
            .collect();
        random.shuffle(&mut nodes);
        nodes.truncate(count / 2);
        let (missing, is_scarce) = (count - nodes.len(), self.nodes.len() < 4 * (count + taken.len()));
        let mut is_new = |&node: &NodeId| !target.rules_out(through, node) && taken.insert(node);
        if !is_scarce {
            nodes.extend((0..20 * count).map(|_| *random.pick(&self.nodes)).filter(&mut is_new).take(missing));
        }
        if nodes.len() < count {
            nodes.extend(self.all(graph, target, random).into_iter().filter(is_new).take(count - nodes.len()));
        }
        random.shuffle(&mut nodes);
        nodes
    }

    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Every destination but the true ones, in random order, since AP and AUC take the first.
    pub fn all(&self, graph: &Graph, target: impl Into<Target>, random: &mut Random) -> Vec<NodeId> {
        let mut nodes = self.keep(graph, target.into(), self.nodes.clone());
        random.shuffle(&mut nodes);
        nodes
    }

    /// Whether it may draw each node, by id.
    pub fn holds(&self) -> &[bool] {
        &self.holds
    }

    /// The true destination, then negatives of which the share `hard` are popular, the source's own partners, or
    /// `rivals`. Those are nodes that it holds, each with a weight, and make half of the hard ones.
    ///
    /// Subtracting the biases from the logits makes the loss an estimate of that over all destinations (Bengio and
    /// Senécal, 2008), so hard negatives sharpen a model without teaching it to avoid what is popular.
    pub fn for_training(
        &self,
        graph: &Graph,
        target: impl Into<Target>,
        count: usize,
        hard: f64,
        rivals: &[(NodeId, f32)],
        random: &mut Random,
    ) -> Vec<Drawn> {
        let target @ Target { event, relation, asking } = target.into();
        let answer = |event: &Event| if relation.backward { event.source } else { event.destination };
        let past = graph.before(event.time);
        let first_popular = past.events().len().saturating_sub(POPULAR);
        let popular = &past.events()[first_popular..];
        let partners = past.recent(event.source, PARTNERS).iter().map(|link| link.partner());
        let partners: Vec<NodeId> = partners.filter(|&node| self.holds[node as usize] && !asking.new_only).collect();
        let mut total = 0.0;
        let sums = Vec::from_iter(rivals.iter().map(|&(_, weight)| {
            total += f64::from(weight);
            total
        }));
        let parts = [(popular.len(), 1.0), (partners.len(), 1.0), (rivals.len(), 2.0)];
        let whole = if rivals.is_empty() {
            2.0
        } else if partners.is_empty() {
            3.0
        } else {
            4.0
        };
        let [of_popular, of_partners, of_rivals] =
            parts.map(|(size, part)| if size > 0 { hard * part / whole } else { 0.0 });
        let negatives = self.draw(graph.through(event.time), target, count, || match random.unit() {
            draw if draw < of_popular => answer(random.pick(popular)),
            draw if draw < of_popular + of_partners => *random.pick(&partners),
            draw if draw < of_popular + of_partners + of_rivals => {
                let point = total * random.unit();
                rivals[sums.partition_point(|&sum| sum < point)].0
            }
            _ => *random.pick(&self.nodes),
        });
        let chance = |node: NodeId| {
            let recent = past.history(node).iter().rev().take_while(|link| link.event() as usize >= first_popular);
            let arrives = |link: &&Link| !relation.is_along(**link) || link.partner() == node;
            of_popular * recent.filter(arrives).count() as f64 / popular.len().max(1) as f64
                + of_partners * partners.iter().filter(|&&partner| partner == node).count() as f64
                    / partners.len().max(1) as f64
                + rivals.iter().filter(|own| own.0 == node).map(|own| of_rivals * f64::from(own.1) / total).sum::<f64>()
        };
        let bias = |node| {
            if hard > 0.0 {
                (1.0 - of_popular - of_partners - of_rivals + self.nodes.len() as f64 * chance(node)).ln()
            } else {
                0.0
            }
        };
        [event.destination].into_iter().chain(negatives).map(|node| Drawn { node, bias: bias(node) as f32 }).collect()
    }

    fn draw(&self, through: Past, target: Target, count: usize, next: impl FnMut() -> NodeId) -> Vec<NodeId> {
        if self.nodes.iter().all(|&node| target.rules_out(through, node)) {
            return Vec::new();
        }
        std::iter::repeat_with(next).filter(|&node| !target.rules_out(through, node)).take(count).collect()
    }
}

#[cfg(test)]
mod tests {
    use cross_graph::GraphBuilder;

    use super::*;

    fn graph(events: &[(&str, &str, i64)]) -> Graph {
        let mut builder = GraphBuilder::default();
        events.iter().for_each(|&(source, destination, time)| builder.event(source, destination, time.into(), ""));
        builder.build()
    }

    #[test]
    fn a_negative_is_a_destination_seen_by_the_end_of_the_period_and_not_a_true_one() {
        let graph = graph(&[("a", "b", 1), ("e", "a", 2), ("a", "c", 2), ("a", "d", 2), ("a", "late", 3)]);
        let drawn = NegativeSampler::of(&graph, 4).uniform(&graph, &graph.events()[2], 50, &mut Random::new(0));
        let names: std::collections::BTreeSet<_> = drawn.iter().map(|&node| graph.nodes().name(node)).collect();
        assert_eq!((drawn.len(), Vec::from_iter(names)), (50, vec!["a", "b"]));
        assert!(NegativeSampler::of(&graph, 1).uniform(&graph, &graph.events()[0], 5, &mut Random::new(0)).is_empty());
    }

    #[test]
    fn half_of_the_historical_negatives_are_the_sources_own_from_training() {
        let names: Vec<_> = (0..60).map(|number| number.to_string()).collect();
        let graph = graph(
            &(0..60).map(|at| (if at < 9 || at == 59 { "a" } else { "x" }, &*names[at], at as i64)).collect::<Vec<_>>(),
        );
        for (count, own) in [(4, 2), (30, 7), (100, 7)] {
            let drawn = NegativeSampler::of(&graph, 60).historical(
                &graph,
                &graph.events()[59],
                count,
                6.into(),
                &mut Random::new(0),
            );
            let numbers: HashSet<usize> = drawn.iter().map(|&node| graph.nodes().name(node).parse().unwrap()).collect();
            assert_eq!((numbers.len(), numbers.iter().filter(|&&number| number <= 6).count()), (count.min(59), own));
        }
    }

    #[test]
    fn the_bias_of_a_hard_negative_is_its_share_of_the_draws() {
        let graph = graph(&[("a", "b", 1), ("x", "c", 2), ("x", "c", 3), ("x", "d", 4), ("a", "z", 5), ("x", "e", 6)]);
        let node = |name| graph.nodes().find(name).unwrap();
        for rivals in [&[][..], &[(node("d"), 0.3), (node("b"), 0.1), (node("d"), 0.2)]] {
            let (pool, event) = (NegativeSampler::of(&graph, 6), &graph.events()[4]);
            let drawn = pool.for_training(&graph, event, 40_000, 0.6, rivals, &mut Random::new(0));
            let unbiased = |name| {
                let own = drawn.iter().filter(|drawn| drawn.node == node(name));
                own.map(|drawn| f64::from(-drawn.bias).exp()).sum::<f64>()
            };
            for name in ["b", "c", "d"] {
                assert!((unbiased(name) / unbiased("e") - 1.0).abs() < 0.05, "{name}");
            }
        }
    }
}
