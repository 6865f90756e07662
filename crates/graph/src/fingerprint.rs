//! A hash of a graph's content.

use rayon::prelude::*;

use crate::{Event, Features, Nodes, Texts};

/// A 64-bit hash of each of `count` byte strings.
fn digests<'a>(count: usize, bytes: impl Fn(u32) -> &'a [u8] + Sync) -> Vec<u64> {
    let digest = |id| bytemuck::pod_read_unaligned(&blake3::hash(bytes(id)).as_bytes()[..8]);
    (0..count as u32).into_par_iter().map(digest).collect()
}

/// Hashes a graph's parts. Stored runs hold the result, so it must not change.
pub(crate) fn fingerprint(nodes: &Nodes, texts: &Texts, features: &Features, events: &[Event]) -> String {
    let (names, own_texts) = nodes.parts();
    let text_hashes = digests(texts.len(), |id| match features.width() {
        0 => texts.get(id).as_bytes(),
        _ => bytemuck::cast_slice(features.row(id)),
    });
    let names = digests(names.len(), |id| names.get(id).as_bytes());
    let mut node_hashes: Vec<u64> =
        names.into_iter().zip(own_texts).map(|(name, &text)| crate::mix(name, text_hashes[text as usize])).collect();
    for (node, timeline) in nodes.timelines() {
        let dated = timeline.texts.iter().flat_map(|&(time, text)| [time.seed(), text_hashes[text as usize]]);
        let words = timeline.birth.map(|birth| birth.seed()).into_iter().chain(dated);
        node_hashes[node as usize] = words.fold(node_hashes[node as usize], crate::mix);
    }
    let mut hasher = blake3::Hasher::new();
    for events in events.chunks(4096) {
        let words = events.iter().map(|event| {
            let ends = [event.source, event.destination].map(|node| node_hashes[node as usize]);
            [event.time.seed(), ends[0], ends[1], text_hashes[event.text as usize], event.label as u64]
        });
        hasher.update(bytemuck::cast_slice(&words.collect::<Vec<[u64; 5]>>()));
    }
    node_hashes.sort_unstable();
    hasher.update(bytemuck::cast_slice(&node_hashes));
    hasher.finalize().to_hex()[..16].to_owned()
}
