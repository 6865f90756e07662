//! Matrices side by side that are never copied into one.

use crate::{Error, Matrix, Result};

/// A concatenation of matrices by columns that is not carried out.
///
/// A linear map is applied to each part on its own. So a row that occurs many times is mapped once, and a constant part
/// is given no gradient.
#[derive(Default)]
pub struct Joined {
    parts: Vec<(Matrix, Option<Vec<u32>>)>,
}

impl From<Matrix> for Joined {
    fn from(matrix: Matrix) -> Joined {
        Joined::default().with(matrix)
    }
}

fn picked(matrix: Matrix, rows: &Option<Vec<u32>>) -> Result<Matrix> {
    rows.as_ref().map_or(Ok(matrix.clone()), |rows| matrix.gather(rows.iter().copied()))
}

impl Joined {
    /// Adds columns on the right.
    pub fn with(mut self, matrix: Matrix) -> Joined {
        self.parts.push((matrix, None));
        self
    }

    /// Adds `table.gather(rows)` on the right. A table with rows that are not used is cut down first.
    pub fn with_rows(mut self, table: &Matrix, rows: impl IntoIterator<Item = u32>) -> Result<Joined> {
        let mut used = Vec::new();
        let mut indices = vec![None; table.rows()];
        let index = |row: u32| {
            let index = indices.get_mut(row as usize).ok_or_else(|| Error::msg("a table lacks a row"))?;
            Ok(*index.get_or_insert_with(|| {
                used.push(row);
                used.len() as u32 - 1
            }))
        };
        let rows: Vec<u32> = rows.into_iter().map(index).collect::<Result<_>>()?;
        let repeats = used.len() < rows.len();
        self.parts.push((table.gather(used)?, repeats.then_some(rows)));
        Ok(self)
    }

    /// Copies the parts into one matrix.
    pub fn to_matrix(&self) -> Result<Matrix> {
        let parts = self.parts.iter().map(|(table, rows)| picked(table.clone(), rows)).collect::<Result<Vec<_>>>()?;
        Matrix::join(&parts.iter().collect::<Vec<_>>())
    }

    /// Sums `map` over the parts. It is given each part and the index of its first column.
    pub(crate) fn sum(&self, width: usize, map: impl Fn(&Matrix, usize) -> Result<Matrix>) -> Result<Matrix> {
        let mut total = None::<Matrix>;
        let mut first = 0;
        for (table, rows) in &self.parts {
            let term = picked(map(table, first)?, rows)?;
            total = Some(total.map_or(Ok(term.clone()), |total| total.add(&term))?);
            first += table.cols();
        }
        total
            .filter(|_| first == width)
            .ok_or_else(|| Error::msg(format!("a map of {width} columns was given {first}")))
    }

    pub(crate) fn first(&self) -> Result<&Matrix> {
        self.parts.first().map(|(matrix, _)| matrix).ok_or_else(|| Error::msg("nothing was joined"))
    }
}
