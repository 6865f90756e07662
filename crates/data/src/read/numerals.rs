//! Numbers as people write them: `1,234.50`, `1.234,50`, `1 234,5 €`, `(12.00)` or `15%`.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::table::Decimal;

const CURRENCIES: [&str; 14] = ["$", "€", "£", "¥", "₹", "₩", "₽", "R$", "USD", "EUR", "GBP", "CHF", "JPY", "CNY"];

/// A cell that is a number under at least one decimal mark.
#[derive(Debug, PartialEq)]
pub(super) struct Numeral {
    with_point: Option<f64>,
    with_comma: Option<f64>,
    /// The currency beside it, or nothing.
    pub currency: &'static str,
    /// Whether it begins with a zero that says nothing, as codes do.
    pub is_padded: bool,
}

impl Numeral {
    pub fn parse(cell: &str) -> Option<Numeral> {
        let is_wide = |letter| ('！'..='～').contains(&letter) || letter == '￥';
        let cell = &*if cell.contains(is_wide) { Cow::from_iter(cell.nfkc()) } else { cell.into() };
        let in_brackets = cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let (is_negative, rest) = without_sign(in_brackets.unwrap_or(cell));
        let beside = |currency| Some((currency, rest.strip_prefix(currency).or(rest.strip_suffix(currency))?.trim()));
        let (currency, rest) = CURRENCIES.into_iter().find_map(beside).unwrap_or(("", rest));
        let (is_negative_inside, rest) = without_sign(rest);
        let percent = rest.strip_suffix('%').map(str::trim_end);
        let digits = percent.unwrap_or(rest);
        let signs = [in_brackets.is_some(), is_negative, is_negative_inside].into_iter().filter(|&is| is).count();
        let value = |mark, other| {
            let plain = plain(digits, mark, other).filter(|_| signs <= 1)?;
            // An exponent gives the very float that the fraction written out would, which a division may not.
            let size: f64 = if percent.is_some() { format!("{plain}e-2").parse() } else { plain.parse() }.ok()?;
            size.is_finite().then(|| as_written(if signs == 1 { -size } else { size }, &plain))
        };
        let is_padded = matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]) && !digits.contains(['.', ',']);
        let (with_point, with_comma) = (value('.', ','), value(',', '.'));
        with_point.or(with_comma).map(|_| Numeral { with_point, with_comma, currency, is_padded })
    }

    /// Its value under a decimal mark, if it has one.
    pub fn under(&self, mark: Decimal) -> Option<f64> {
        match mark {
            Decimal::Point => self.with_point,
            Decimal::Comma => self.with_comma,
        }
    }

    /// Its value, if the decimal mark makes no difference.
    pub fn under_both(&self) -> Option<f64> {
        self.with_point.filter(|_| self.with_point == self.with_comma)
    }

    /// The decimal mark, if it is a number under only one.
    pub fn shown_mark(&self) -> Option<Decimal> {
        match (self.with_point, self.with_comma) {
            (Some(_), None) => Some(Decimal::Point),
            (None, Some(_)) => Some(Decimal::Comma),
            _ => None,
        }
    }
}

/// `2.549999952316284` is `2.55`: a 32-bit float gains such digits on its way through a wider one.
fn as_written(number: f64, text: &str) -> f64 {
    let is_widened = text.len() > 14 && number.fract() != 0.0 && f64::from(number as f32) == number;
    if is_widened { (number as f32).to_string().parse().unwrap_or(number) } else { number }
}

/// Whether the text has a minus, and the rest. Accounting programs put the minus last.
fn without_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix(['-', '−']).or_else(|| text.strip_suffix('-')) {
        Some(rest) => (true, rest.trim()),
        None => (false, text.strip_prefix('+').unwrap_or(text).trim()),
    }
}

/// A number without a sign as Rust parses it. `other` may stand between its thousands, as spaces and apostrophes may.
fn plain(text: &str, mark: char, other: char) -> Option<Cow<'_, str>> {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let (number, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let (whole, fraction) = number.split_once(mark).unwrap_or((number, ""));
    (is_digits(fraction) && whole.len() + fraction.len() > 0).then_some(())?;
    let Some(between) = whole.chars().find(|letter| !letter.is_ascii_digit()) else {
        return Some(if mark == '.' { text.into() } else { format!("{whole}.{fraction}{exponent}").into() });
    };
    let groups = Vec::from_iter(whole.split(between));
    let [first, middle @ .., last] = &groups[..] else { return None };
    // In India, the groups before the last have two digits.
    let are_thousands = (between == other || between.is_whitespace() || "'’".contains(between))
        && groups.iter().all(|group| is_digits(group))
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && [2, 3].iter().any(|&size| middle.iter().all(|group| group.len() == size && first.len() <= size))
        && last.len() == 3
        && exponent.is_empty();
    are_thousands.then(|| format!("{}.{fraction}", groups.concat()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_its_value_under_each_mark() {
        let values = |cell| Numeral::parse(cell).map(|numeral| (numeral.with_point, numeral.with_comma));
        for cell in
            ["1234.5", "1,234.50", "1'234.5", "1.2345e3", "$1,234.50", "￥１２３４．５", "+1 234.5", "123450.0%"]
        {
            assert_eq!(values(cell), Some((Some(1234.5), None)), "{cell}");
        }
        for cell in ["-1234,5", "−1.234,50", "(1\u{202f}234,5 €)", "1.234,50-", "EUR -1234,5", "-1,2345E+03"] {
            assert_eq!(values(cell), Some((None, Some(-1234.5))), "{cell}");
        }
        assert_eq!(values("2.549999952316284"), Some((Some(2.55), None)));
        assert_eq!(values("1,234"), Some((Some(1234.0), Some(1.234))));
        assert_eq!(values("0,125"), Some((None, Some(0.125))));
        assert_eq!(values("12,34,567"), Some((Some(1_234_567.0), None)));
        for cell in ["", ".", "e5", "1e", "1e999", "inf", "--1", "1.2.3", "12 34", "85123A", "2024-01-31", "5 kg", "$"]
        {
            assert_eq!(values(cell), None, "{cell}");
        }
    }
}
