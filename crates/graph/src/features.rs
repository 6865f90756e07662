//! Numbers that stand where a graph's texts would.

use crate::{NO_TEXT, TextId, Texts};

/// Rows of a benchmark's features, kept as the unit vectors that texts become, and numbered like texts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Features {
    width: usize,
    /// The rows, in steps of 1/32767. The first is zeros.
    values: Vec<i16>,
}

impl Features {
    /// An empty table for rows of up to `columns` numbers.
    pub fn new(columns: usize) -> Features {
        Features { width: columns + 1, values: vec![0; columns + 1] }
    }

    /// The inverse of [`Features::parts`]; `None` unless the values are whole rows.
    pub fn from_parts(width: usize, values: Vec<i16>) -> Option<Features> {
        values.len().is_multiple_of(width).then_some(Features { width, values })
    }

    /// The width, and all values row by row.
    pub fn parts(&self) -> (usize, &[i16]) {
        (self.width, &self.values)
    }

    /// Adds a row, and returns its id.
    ///
    /// The row is squashed, given one constant more and scaled to unit length. That keeps its size, which the
    /// constant's share tells, and needs no statistic of the data, which would read the test period.
    pub fn push(&mut self, row: &[f32]) -> TextId {
        if row.iter().all(|&value| value == 0.0) {
            return NO_TEXT;
        }
        let mut squashed: Vec<f64> = row.iter().map(|&value| f64::from(value).asinh()).collect();
        squashed.resize(self.width - 1, 0.0);
        squashed.push((self.width as f64).sqrt());
        let scale = f64::from(i16::MAX) / squashed.iter().map(|value| value * value).sum::<f64>().sqrt();
        self.values.extend(squashed.iter().map(|value| (value * scale).round() as i16));
        self.rows() as TextId - 1
    }

    /// The width of a stored row, its constant included; 0 for a graph without features.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.len().checked_div(self.width).unwrap_or(0)
    }

    /// One stored row: a unit vector in steps of 1/32767.
    pub fn row(&self, id: TextId) -> &[i16] {
        &self.values[id as usize * self.width..][..self.width]
    }

    /// Writes the numbers that [`Features::push`] was given, to about three digits, into a slice of zeros.
    pub fn restore(&self, id: TextId, zeros: &mut [f32]) {
        let Some((&constant, row)) = self.row(id).split_last() else { return };
        let scale = (self.width as f32).sqrt() / f32::from(constant.max(1));
        zeros
            .iter_mut()
            .zip(row)
            .filter(|(_, value)| **value != 0)
            .for_each(|(out, &value)| *out = (scale * f32::from(value)).sinh());
    }

    /// An empty text for each row.
    pub(crate) fn texts(&self) -> Texts {
        Texts::from_parts(String::new(), vec![0; self.rows().max(1)]).unwrap_or_default()
    }
}
