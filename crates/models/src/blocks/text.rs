//! Frozen text vectors as a model's input.

use cross_graph::{NO_TEXT, NodeId, Past, TextId, prefetch};
use cross_nn::{
    Joined, Matrix, Pass, Result, Scope, buffers,
    layers::Linear,
    simd::{add_scaled, vectorised},
};

use super::Distinct;
use crate::{Batch, Facts, Inputs, TextKind};

/// A text's vector is asked for this many rows early, since the table of them is larger than the cache.
const READ_AHEAD: usize = 3;

/// A node with the text that it has at some time. One batch may see a node at times when its texts differ.
pub type Described = (NodeId, TextId);

/// The node with the text that it has in `past`.
pub fn described(past: Past, node: NodeId) -> Described {
    (node, past.node_input(node))
}

/// The distinct nodes and their texts, and the index among them of each one given.
pub fn distinct_described(given: impl IntoIterator<Item = Described>) -> (Vec<NodeId>, Vec<TextId>, Vec<u32>) {
    let (distinct, rows) = Distinct::of(given);
    let (nodes, texts) = distinct.into_iter().unzip();
    (nodes, texts, rows)
}

/// The standardised vector of each distinct text, and the row of each text given. A graph without text gives one
/// column of zeros, so that no model needs a second form for it.
pub fn text_rows(
    pass: &Pass,
    inputs: Inputs,
    facts: &Facts,
    texts: impl IntoIterator<Item = (TextKind, TextId)>,
) -> Result<(Matrix, Vec<u32>)> {
    let (texts, rows) = Distinct::of(texts);
    let width = facts.text_width().max(1);
    let mut values = buffers::zeros(texts.len() * width);
    let vectors = inputs.vectors;
    pass.bands().fill(&mut values, width, |first, band| {
        vectorised(
            #[inline(always)]
            || {
                for (row, index) in band.chunks_exact_mut(width).zip(first..) {
                    let is_read = |&&(_, text): &&(TextKind, TextId)| text != NO_TEXT && facts.text_width() > 0;
                    if let Some(&(kind, text)) = texts.get(index + READ_AHEAD).filter(is_read) {
                        prefetch(vectors.vector(kind, text));
                    }
                    if let Some(&(kind, text)) = texts.get(index).filter(is_read) {
                        facts.centre(kind).standardise(vectors.vector(kind, text), row);
                    }
                }
            },
        )
    });
    Ok((pass.constant(values, texts.len(), width)?, rows))
}

/// A linear map that brings text vectors to a model's width. Vectors of that width pass as they are.
pub struct TextMap {
    linear: Option<Linear>,
    facts: Facts,
}

impl TextMap {
    /// Makes the map to `width` columns.
    pub fn new(scope: &Scope, facts: &Facts, width: usize) -> Result<TextMap> {
        let linear = (facts.text_width() != width).then(|| Linear::new(scope, facts.text_width().max(1), width));
        Ok(TextMap { linear: linear.transpose()?, facts: facts.clone() })
    }

    /// Returns the mapped vectors of the distinct texts, `[distinct, width]`, and the row of each text given.
    ///
    /// The vectors are standardised first. A graph without text is read as one column of zeros.
    pub fn forward(
        &self,
        pass: &Pass,
        inputs: Inputs,
        kind: TextKind,
        texts: impl IntoIterator<Item = TextId>,
    ) -> Result<(Matrix, Vec<u32>)> {
        let (table, rows) = text_rows(pass, inputs, &self.facts, texts.into_iter().map(|text| (kind, text)))?;
        Ok((self.map(table)?, rows))
    }

    /// Returns the mapped vector of each of these node texts, `[texts, width]`.
    pub fn of_nodes(&self, batch: &Batch, texts: impl IntoIterator<Item = TextId>) -> Result<Matrix> {
        let (table, rows) = self.forward(&batch.pass, batch.inputs, TextKind::Node, texts)?;
        table.gather(rows)
    }

    /// Adds the mapped vectors of these node texts on the right of `left`.
    pub fn join(&self, left: Joined, batch: &Batch, texts: &[TextId]) -> Result<Joined> {
        let (table, rows) = self.forward(&batch.pass, batch.inputs, TextKind::Node, texts.iter().copied())?;
        left.with_rows(&table, rows)
    }

    /// Returns a row for each profile: a node's text plus the mean of some other nodes' texts.
    ///
    /// The mean is taken before the map, which then costs one row.
    pub fn of_profiles(
        &self,
        batch: &Batch,
        profiles: impl ExactSizeIterator<Item = (TextId, impl ExactSizeIterator<Item = TextId>)>,
    ) -> Result<Matrix> {
        let rows = profiles.len();
        let width = self.facts.text_width();
        let centre = self.facts.centre(TextKind::Node);
        let mut values = vec![0.0; rows * width.max(1)];
        let mut vector = vec![0.0; width];
        for (row, (own, others)) in values.chunks_mut(width.max(1)).zip(profiles).filter(|_| width > 0) {
            let share = 1.0 / others.len() as f32;
            let texts = others.map(|text| (text, share)).chain([(own, 1.0)]).filter(|&(text, _)| text != NO_TEXT);
            vectorised(
                #[inline(always)]
                || {
                    for (text, share) in texts {
                        centre.standardise(batch.inputs.vectors.vector(TextKind::Node, text), &mut vector);
                        add_scaled(row, share, &vector);
                    }
                },
            );
        }
        self.map(batch.pass.constant(values, rows, width.max(1))?)
    }

    fn map(&self, vectors: Matrix) -> Result<Matrix> {
        self.linear.as_ref().map_or(Ok(vectors.clone()), |linear| linear.forward(&vectors))
    }
}
