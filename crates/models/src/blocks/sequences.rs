//! Nodes' recent events as sequences.

use std::ops::Range;

use cross_graph::{NO_TEXT, NodeId, TextId};
use cross_nn::{Blend, Matrix, Pass, Result, Scope, layers::Mlp};

use super::Distinct;
use crate::Subject;

/// The ranges that sequences of these lengths take when they lie end to end.
pub fn end_to_end(lengths: impl IntoIterator<Item = usize>) -> Vec<Range<usize>> {
    lengths.into_iter().scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect()
}

/// The sequences of some subjects, end to end, each with its oldest event first. An item is called a *slot*.
#[derive(Default)]
pub struct Sequences {
    /// Each subject's slots.
    pub ranges: Vec<Range<usize>>,
    /// Each slot's partner.
    pub nodes: Vec<NodeId>,
    /// The text of each slot's partner.
    pub node_texts: Vec<TextId>,
    /// The text of each slot's event.
    pub texts: Vec<TextId>,
    /// The age of each slot's event.
    pub ages: Vec<f64>,
}

impl Sequences {
    /// Collects up to `neighbours` latest events of each subject.
    pub fn of(subjects: &[Subject], neighbours: usize) -> Sequences {
        Sequences::new(subjects, neighbours, false)
    }

    /// Collects sequences that each start with the subject itself, as an event without text or age.
    pub fn led_by_their_nodes(subjects: &[Subject], neighbours: usize) -> Sequences {
        Sequences::new(subjects, neighbours, true)
    }

    fn new(subjects: &[Subject], neighbours: usize, led: bool) -> Sequences {
        let mut all = Sequences::default();
        for &Subject { node, past } in subjects {
            let start = all.nodes.len();
            let links = past.recent(node, neighbours).iter();
            all.nodes.extend(led.then_some(node).into_iter().chain(links.clone().map(|&link| past.neighbour(link))));
            all.texts
                .extend(led.then_some(NO_TEXT).into_iter().chain(links.clone().map(|&link| past.event(link).text)));
            all.ages.extend(led.then_some(0.0).into_iter().chain(links.map(|&link| past.age(link))));
            all.node_texts.extend(all.nodes[start..].iter().map(|&node| past.node_input(node)));
            all.ranges.push(start..all.nodes.len());
        }
        all
    }

    /// Turns a row for each slot into sequences of `length` rows, with zeros on the left.
    pub fn padding(&self, length: usize) -> Blend {
        let padded = |range: &Range<usize>| {
            std::iter::repeat_n(None, length - range.len()).chain(range.clone().map(|slot| Some(slot as u32)))
        };
        Blend::pick(self.ranges.iter().flat_map(padded))
    }

    /// Counts each slot's node in the source's sequence and in the candidate's.
    ///
    /// The sequences must be those of [`Batch::ends`](crate::Batch::ends).
    pub fn co_occurrences(&self) -> impl Iterator<Item = [u32; 2]> {
        self.ranges.chunks(2).flat_map(move |pair| {
            let count = move |node, side: usize| {
                self.nodes[pair[side].clone()].iter().map(|&other| u32::from(other == node)).sum()
            };
            self.nodes[pair[0].start..pair[1].end].iter().map(move |&node| [count(node, 0), count(node, 1)])
        })
    }
}

/// The encoding f(a) + f(b) of two counts, or of two short lists of counts, where f is an MLP.
pub struct CountEncoder {
    map: Mlp,
    columns: usize,
    /// What each column is multiplied by.
    scales: [f32; 4],
}

impl CountEncoder {
    /// Makes an encoder of single counts.
    pub fn new(scope: &Scope, width: usize) -> Result<CountEncoder> {
        CountEncoder::of_lists(scope, 1, [1.0; 4], width)
    }

    /// Makes an encoder of lists of up to four counts.
    pub fn of_lists(scope: &Scope, columns: usize, scales: [f32; 4], width: usize) -> Result<CountEncoder> {
        Ok(CountEncoder { map: Mlp::new(scope, columns, width, width)?, columns, scales })
    }

    /// Returns the encodings of the distinct pairs of counts, `[distinct, width]`, and the row of each pair given.
    pub fn forward(&self, pass: &Pass, pairs: impl Iterator<Item = [u32; 2]>) -> Result<(Matrix, Vec<u32>)> {
        self.forward_lists(pass, pairs.map(|pair| pair.map(|count| [count])))
    }

    /// Does what [`CountEncoder::forward`] does, for pairs of lists.
    pub fn forward_lists<const N: usize>(
        &self,
        pass: &Pass,
        pairs: impl Iterator<Item = [[u32; N]; 2]>,
    ) -> Result<(Matrix, Vec<u32>)> {
        let (pairs, pair_rows) = Distinct::of(pairs);
        let (lists, list_rows) = Distinct::of(pairs.into_iter().flatten());
        let values =
            lists.iter().flat_map(|list| (0..self.columns).map(|column| list[column] as f32 * self.scales[column]));
        let mut sums = Blend::default();
        list_rows.chunks(2).for_each(|two| sums.push([(two[0], 1.0), (two[1], 1.0)]));
        Ok((self.map.forward(&pass.constant(values.collect(), lists.len(), self.columns)?)?.blend(&sums)?, pair_rows))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_counts_its_node_in_both_sequences() {
        let [u, v, a, b, c] = [0, 1, 2, 3, 4];
        let both =
            Sequences { ranges: vec![0..4, 4..9], nodes: vec![u, a, b, a, v, b, b, a, c], ..Sequences::default() };
        assert_eq!(both.co_occurrences().take(4).collect::<Vec<_>>(), [[1, 0], [2, 1], [1, 2], [2, 1]]);
    }
}
