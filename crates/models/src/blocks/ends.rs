//! The two ends of a batch's pairs.

use cross_nn::{Joined, Matrix, Result};

use super::Distinct;
use crate::{Batch, Subject};

/// The distinct (node, time)s among a batch's ends, for work that does not depend on the other end.
pub struct Ends<'a> {
    /// The distinct ends.
    pub subjects: Vec<Subject<'a>>,
    /// The index in `subjects` of each of [`Batch::ends`].
    pub indices: Vec<u32>,
}

impl<'a> Ends<'a> {
    /// Finds the distinct ends of a batch.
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

    /// The index in `subjects` of each pair's source (`side` 0) or candidate (`side` 1).
    pub fn side(&self, side: usize) -> impl Iterator<Item = u32> {
        self.indices.iter().copied().skip(side).step_by(2)
    }

    /// Turns `[subjects, width]` into [z_source ‖ z_candidate], `[pairs, 2 × width]`.
    pub fn join(&self, z: &Matrix) -> Result<Joined> {
        Joined::default().with_rows(z, self.side(0))?.with_rows(z, self.side(1))
    }
}

/// Turns `[ends, width]` into [z_source ‖ z_candidate], `[pairs, 2 × width]`.
pub fn side_by_side(z: &Matrix) -> Result<Joined> {
    let side = |first| z.gather((first..z.rows() as u32).step_by(2));
    Ok(Joined::from(side(0)?).with(side(1)?))
}
