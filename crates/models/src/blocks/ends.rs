//! The two ends of a batch's pairs.

use cross_nn::{Joined, Matrix, Result};

use super::Distinct;
use crate::{Batch, Subject};

/// Each distinct (node, time) among the ends, for work that does not depend on the other end.
pub struct Ends<'a> {
    pub subjects: Vec<Subject<'a>>,
    /// For each of [`Batch::ends`], its place in `subjects`.
    pub indices: Vec<u32>,
}

impl<'a> Ends<'a> {
    pub fn of(batch: &Batch<'a>) -> Ends<'a> {
        let mut distinct = Distinct::default();
        let mut ends = Ends { subjects: Vec::new(), indices: Vec::new() };
        for subject in batch.ends() {
            ends.indices.push(distinct.index((subject.node, subject.past.now())));
            if distinct.keys.len() > ends.subjects.len() {
                ends.subjects.push(subject);
            }
        }
        ends
    }

    /// For each pair, the place of its source (0) or of its candidate (1).
    pub fn side(&self, side: usize) -> impl Iterator<Item = u32> {
        self.indices.iter().copied().skip(side).step_by(2)
    }

    /// [z_source ‖ z_candidate], from a row for each subject.
    pub fn join(&self, z: &Matrix) -> Result<Joined> {
        Joined::default().with_rows(z, self.side(0))?.with_rows(z, self.side(1))
    }
}

/// [z_source ‖ z_candidate], from a row for each of [`Batch::ends`].
pub fn side_by_side(z: &Matrix) -> Result<Joined> {
    let side = |first| z.gather((first..z.rows() as u32).step_by(2));
    Ok(Joined::from(side(0)?).with(side(1)?))
}
