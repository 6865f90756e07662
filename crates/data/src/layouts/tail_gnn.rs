//! Tail-GNN's datasets: edges, and each node's class and features, in three spellings.

use std::io::{BufRead, BufReader};

use anyhow::{Context, Result, ensure};
use cross_common::quote;
use cross_graph::{Event, Features, NO_LABEL, NO_TEXT, Nodes, Time};

use super::{
    bundle::Bundle,
    events::{featured, push},
};
use crate::{Dataset, NodeLabels, ids};

/// Each spelling's file of edges.
pub(super) const EDGES: [&str; 3] = ["edges.txt", "graph_edges.txt", "graph.edge"];
pub(super) const OTHERS: [&str; 6] =
    ["labels.txt", "graph.embeddings", "train.csv", "test.csv", "node_feature_label.txt", "graph.node"];
/// The most features of one node, and of all together once the indices of sparse ones are spelled out.
const MAX_FEATURES: usize = 100_000;
const MAX_NUMBERS: usize = 1 << 31;

/// Visits each line's words, less `skipped` lines and any header. `None` if the file is absent.
fn lines(
    bundle: &Bundle,
    name: &str,
    skipped: usize,
    mut visit: impl FnMut(&[&str]) -> Result<()>,
) -> Result<Option<()>> {
    bundle.bytes(name, |bytes| {
        let mut skipped = skipped;
        for (line, number) in BufReader::new(bytes).lines().zip(1..) {
            let line = line.with_context(|| format!("line {number}"))?;
            let words: Vec<_> = line.trim_start_matches('\u{feff}').split_whitespace().collect();
            let is_header =
                number == 1 && skipped == 0 && words.first().is_some_and(|word| word.parse::<u64>().is_err());
            match skipped {
                _ if words.is_empty() || is_header => {}
                0 => visit(&words).with_context(|| format!("line {number}"))?,
                _ => skipped -= 1,
            }
        }
        Ok(())
    })
}

fn numbers<'a>(words: impl Iterator<Item = &'a str>) -> Result<Vec<f32>> {
    let number = |word: &str| {
        word.parse()
            .ok()
            .filter(|number: &f32| number.is_finite())
            .with_context(|| format!("{} is not a number", quote(word)))
    };
    words.filter(|word| !word.is_empty()).map(number).collect()
}

/// Email's features and split count from 1, where its edges and labels count from 0.
fn from_one(id: &str) -> Result<String> {
    Ok(id.parse::<u64>().ok().and_then(|id| id.checked_sub(1)).context("an id here is a number from 1")?.to_string())
}

/// Rows of unequal length list the features that are set. As in the reference, each row then sums to 1.
fn spell_out(rows: &mut [(String, Vec<f32>)]) -> Result<()> {
    if rows.iter().any(|(_, row)| row.len() != rows[0].1.len()) {
        let width = 1 + rows.iter().flat_map(|(_, row)| row).fold(0.0, |most: f32, &index| most.max(index)) as usize;
        let are_indices = rows.iter().flat_map(|(_, row)| row).all(|index| index.fract() == 0.0 && *index >= 0.0);
        ensure!(
            are_indices && width <= MAX_FEATURES && width * rows.len() <= MAX_NUMBERS,
            "the nodes have different numbers of features, so these must be indices, below {MAX_FEATURES}"
        );
        for (_, row) in rows.iter_mut() {
            std::mem::replace(row, vec![0.0; width]).into_iter().for_each(|index| row[index as usize] = 1.0);
        }
    }
    for (_, row) in rows {
        let sum = Some(row.iter().sum::<f32>()).filter(|&sum| sum != 0.0).unwrap_or(1.0);
        row.iter_mut().for_each(|value| *value /= sum);
    }
    Ok(())
}

pub(super) fn read(bundle: &Bundle, edges: &str) -> Result<Dataset> {
    let (mut nodes, mut events, mut labels, mut rows) =
        (Nodes::default(), Vec::new(), NodeLabels::default(), Vec::new());
    lines(bundle, edges, 0, |words| {
        let &[source, destination, ..] = words else { anyhow::bail!("an edge needs two ids") };
        let (source, destination) = (nodes.intern(&ids::clean(source)?), nodes.intern(&ids::clean(destination)?));
        push(&mut events, Event { time: Time::default(), source, destination, text: NO_TEXT, label: NO_LABEL })
    })?;
    // The reference ignores the ids of node_feature_label.txt, which is not in their order.
    let mut label = |words: &[&str], place: usize| {
        let class = words.get(place).filter(|_| place > 0).context("a node needs an id and a class")?;
        labels.of.insert(words[0].to_owned(), vec![(*class).to_owned()]);
        anyhow::Ok(())
    };
    lines(bundle, "node_feature_label.txt", 0, |words| {
        label(words, words.len() - 1)?;
        numbers(words[1..words.len() - 1].iter().flat_map(|list| list.split(',')))
            .map(|row| rows.push((words[0].to_owned(), row)))
    })?;
    spell_out(&mut rows).context("node_feature_label.txt")?;
    lines(bundle, "labels.txt", 0, |words| label(words, 1))?;
    let mut add = |id: String, words: &[&str]| numbers(words.iter().copied()).map(|row| rows.push((id, row)));
    lines(bundle, "graph.embeddings", 1, |words| add(from_one(words[0])?, &words[1..]))?;
    lines(bundle, "graph.node", 1, |words| label(words, 1).and_then(|()| add(words[0].to_owned(), &words[2..])))?;
    if let Some((id, row)) = rows.iter().find(|(_, row)| row.len() != rows[0].1.len()) {
        anyhow::bail!(
            "in {}, node {} has {} features, and the first has {}",
            bundle.path.display(),
            quote(id),
            row.len(),
            rows[0].1.len()
        );
    }

    let listed = |name| -> Result<Option<Vec<String>>> {
        let mut ids = Vec::new();
        Ok(lines(bundle, name, 0, |words| from_one(words[0]).map(|id| ids.push(id)))?.map(|()| ids))
    };
    labels.split = listed("train.csv")?.zip(listed("test.csv")?);
    let mut features = Features::new(rows.first().map_or(0, |(_, row)| row.len()));
    let of_nodes: Vec<_> = rows.iter().map(|(id, row)| (nodes.intern(id), features.push(row))).collect();
    for id in labels.of.keys() {
        nodes.intern(id);
    }
    Ok(Dataset { node_labels: labels, ..Dataset::new(featured(nodes, features, events, &of_nodes)) })
}
