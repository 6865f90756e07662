//! Layers of message passing over recent events, from the leaves of a batch's neighbourhoods up to its ends.

use std::ops::Range;

use cross_graph::TextId;
use cross_nn::{Matrix, Result};

use super::{
    Ends, TextMap,
    tree::{Seen, Tree},
};
use crate::{Batch, ModelConfig};

/// The input of one layer of message passing.
pub struct Hop<'a> {
    /// The layer's index, from 0.
    pub layer: usize,
    /// The states of the subjects that the layer embeds, `[subjects, width]`.
    pub own: &'a Matrix,
    /// Each subject's range among the links.
    pub sets: &'a [Range<usize>],
    /// The partners' states.
    pub partners: &'a Matrix,
    /// Each link's row in `partners`.
    pub rows: &'a [u32],
    /// The text of each link's event.
    pub texts: &'a [TextId],
    /// The age of each link's event.
    pub ages: &'a [f64],
}

/// Runs `layer` once for each hop, and returns `[ends.subjects, width]`. A node's first state is its text.
pub fn pass_messages(
    batch: &Batch,
    ends: &Ends,
    config: &ModelConfig,
    seen: Seen,
    texts: &TextMap,
    layer: impl Fn(Hop) -> Result<Matrix>,
) -> Result<Matrix> {
    let (mut tree, _) = Tree::rooted_at(&ends.subjects, None);
    tree.grow(config.layers, config.neighbours, seen, None);
    let (_, node_texts, rows) = tree.nodes();
    let features = texts.of_nodes(batch, node_texts)?;
    let lower_rows = tree.partner_states.rows();
    let (own_rows, partner_rows) = rows.split_at(tree.subjects.len());
    let mut states = features.gather(own_rows.iter().copied())?;
    for (depth, &size) in tree.sizes.iter().rev().enumerate() {
        let (partners, rows) = if depth == 0 { (&features, partner_rows) } else { (&states, &lower_rows[..]) };
        let links = tree.sets[size - 1].end;
        states = layer(Hop {
            layer: depth,
            own: &states.slice_rows(0..size)?,
            sets: &tree.sets[..size],
            partners,
            rows: &rows[..links],
            texts: &tree.texts[..links],
            ages: &tree.ages[..links],
        })?;
    }
    Ok(states)
}
