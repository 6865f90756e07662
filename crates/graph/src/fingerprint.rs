//! A hash of a graph's content.

use rayon::prelude::*;

use crate::{Column, Graph, NO_TEXT, NodeId, Value, mix, unpack};

/// A 64-bit hash of each of `count` byte strings.
fn digests<'a>(count: usize, bytes: impl Fn(u32) -> &'a [u8] + Sync) -> Vec<u64> {
    (0..count as u32).into_par_iter().map(|id| digest(bytes(id))).collect()
}

fn digest(bytes: &[u8]) -> u64 {
    bytemuck::pod_read_unaligned(&blake3::hash(bytes).as_bytes()[..8])
}

/// Mixes a value into a hash, with its position and the name there. A missing value changes nothing, so that the earlier
/// part of a graph keeps its fingerprint when later rows bring a column.
fn with_value(hash: u64, names: &[u64], position: usize, value: Value) -> u64 {
    let own = match value {
        Value::Missing => return hash,
        Value::Number(number) => number.to_bits(),
        Value::Category(name) => digest(name.as_bytes()),
    };
    [position as u64, names.get(position).copied().unwrap_or(0), own].into_iter().fold(hash, mix)
}

fn names_of(columns: &[Column]) -> Vec<u64> {
    columns.iter().map(|column| digest(column.name.as_bytes())).collect()
}

/// Hashes a graph's parts. Stored runs hold the result, so it must not change.
pub(crate) fn fingerprint(graph: &Graph) -> String {
    let (nodes, texts, features) = (graph.nodes(), graph.texts(), graph.features());
    let (names, own_texts) = nodes.parts();
    let text_hashes = digests(texts.len(), |id| match features.width() {
        0 => texts.get(id).as_bytes(),
        _ => bytemuck::cast_slice(features.row(id)),
    });
    let names = digests(names.len(), |id| names.get(id).as_bytes());
    let mut node_hashes: Vec<u64> =
        names.into_iter().zip(own_texts).map(|(name, &text)| mix(name, text_hashes[text as usize])).collect();
    for (node, timeline) in nodes.timelines() {
        let dated = timeline.texts.iter().flat_map(|&(time, text)| [time.seed(), text_hashes[text as usize]]);
        let words = timeline.birth.map(|birth| birth.seed()).into_iter().chain(dated);
        node_hashes[node as usize] = words.fold(node_hashes[node as usize], mix);
    }
    let names = names_of(graph.schema().node_columns());
    for (node, hash) in node_hashes.iter_mut().enumerate().take_while(|_| nodes.has_values()) {
        for (column, from, value) in nodes.values(node as NodeId) {
            *hash = with_value(from.map_or(*hash, |from| mix(*hash, from.seed())), &names, column, value);
        }
    }
    let (rows, names) = (graph.rows().0, [vec![0], names_of(graph.schema().event_columns())].concat());
    let hash_row =
        |row| unpack(rows.get(row)).enumerate().fold(0, |hash, (at, value)| with_value(hash, &names, at, value));
    let row_hashes: Vec<u64> = (0..rows.len() as u32).into_par_iter().map(hash_row).collect();
    let mut hasher = blake3::Hasher::new();
    for (events, first) in graph.events().chunks(4096).zip((0..).step_by(4096)) {
        let words = events.iter().zip(first..).map(|(event, index)| {
            let label = match graph.row_id(index) {
                NO_TEXT => event.label as u64,
                row => mix(event.label as u64, row_hashes[row as usize]),
            };
            let ends = [event.source, event.destination].map(|node| node_hashes[node as usize]);
            [event.time.seed(), ends[0], ends[1], text_hashes[event.text as usize], label]
        });
        hasher.update(bytemuck::cast_slice(&words.collect::<Vec<[u64; 5]>>()));
    }
    node_hashes.sort_unstable();
    hasher.update(bytemuck::cast_slice(&node_hashes));
    hasher.finalize().to_hex()[..16].to_owned()
}
