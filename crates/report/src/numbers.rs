//! Numbers in sentences and cells.

/// Formats a count with separators: `1234567` as `1,234,567`.
pub fn count(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// Formats a fraction of 1 as a percentage, such as `12.3%`.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// Formats a mean and its deviation, both fractions of 1, in %, such as `12.34 ± 0.56`.
pub fn plus_minus(mean: f64, deviation: Option<f64>) -> String {
    format!(
        "{:.2}{}",
        100.0 * mean,
        deviation.map(|deviation| format!(" ± {:.2}", 100.0 * deviation)).unwrap_or_default()
    )
}

/// Formats a rough length of time, such as `40 s`, `12 min` or `3.5 h`.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..90.0 => format!("{seconds:.0} s"),
        90.0..5400.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// A probability with two significant digits: a percentage, or below 0.01% a power of ten.
pub fn chance(probability: f64) -> String {
    match (100.0 * probability).min(99.0) {
        percentage if percentage >= 0.01 => format!("{percentage:.*}%", (1.0 - percentage.log10().floor()) as usize),
        _ => format!("{probability:.1e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_people_write_them() {
        assert_eq!([0, 999, 1000, 1_020_003].map(count), ["0", "999", "1,000", "1,020,003"]);
        assert_eq!([40.2, 720.0, 12_600.0].map(duration), ["40 s", "12 min", "3.5 h"]);
        assert_eq!(percent(0.1234), "12.3%");
    }
}
