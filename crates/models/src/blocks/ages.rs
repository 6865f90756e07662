//! Time encodings of many ages, which on coarse clocks are mostly the same few.

use cross_nn::{Matrix, Pass, Result, layers::TimeEncoder};

use super::Distinct;

/// Returns the encodings of the distinct ages, `[distinct, time_width]`, and the row of each age given.
pub fn encode_ages(time: &TimeEncoder, pass: &Pass, ages: impl IntoIterator<Item = f64>) -> Result<(Matrix, Vec<u32>)> {
    let (ages, rows) = Distinct::of(ages.into_iter().map(|age| (age as f32).to_bits()));
    Ok((time.forward(pass, ages.into_iter().map(f32::from_bits).collect())?, rows))
}
