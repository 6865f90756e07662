//! Chinese, Japanese and Korean dates, rewritten in the marks that other dates have.

use unicode_normalization::UnicodeNormalization;

/// Words that are written in another way, or not at all.
const WORDS: [(&str, &str); 8] = [
    ("上午 早上 凌晨 清晨 午前 오전", " am "),
    ("下午 傍晚 午後 오후", " pm "),
    ("中午", " noon "),
    ("晚上", " night "),
    ("元年", "1年"),
    ("星期 礼拜 禮拜 曜日 요일 周 週", " "),
    ("−", "-"),
    ("、", " "),
];

/// The letters that name the days of the week.
const WEEKDAYS: &str = "一二三四五六日天月火水木金土월화수목금토일";

/// Eras, each with the year before its first.
const ERAS: [(&str, u32); 5] = [("令和", 2018), ("平成", 1988), ("昭和", 1925), ("民國", 1911), ("民国", 1911)];

/// Turns `2024年3月5日(火) 午後3時` into `2024-3-5 pm 3:00`, spaces aside. Other text stays as unreadable as it was.
pub(super) fn in_ascii(text: &str) -> String {
    let mut text: String = text.nfkc().collect();
    for (words, replacement) in WORDS {
        for word in words.split(' ') {
            text = text.replace(word, replacement);
        }
    }
    let era = ERAS.iter().find_map(|&(name, before)| Some((text.strip_prefix(name)?, Some(before))));
    let (mut rest, era) = era.unwrap_or((&text, None));
    let mut ascii = String::new();
    let mut clock = Vec::new();
    while let Some(letter) = rest.chars().next() {
        let (number, after) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest.len()));
        let Ok(value) = number.parse::<u32>() else {
            ascii.extend((!WEEKDAYS.contains(letter)).then_some(letter));
            rest = &rest[letter.len_utf8()..];
            continue;
        };
        // A space may stand before a unit.
        let mut letters = after.trim_start().chars();
        match letters.next() {
            Some('年' | '년') => ascii += &format!("{}-", year(value, era)),
            Some('月' | '월' | '日' | '일' | '号' | '號') => ascii += &format!("{number} "),
            Some('時' | '时' | '点' | '點' | '시') => clock.push(number),
            Some('分' | '분' | '秒' | '초') if !clock.is_empty() => clock.push(number),
            _ => {
                ascii += number;
                letters = after.chars();
            }
        }
        rest = letters.as_str();
        let goes_on = rest.contains(['分', '분', '秒', '초']);
        if !clock.is_empty() && !goes_on {
            clock.resize(clock.len().max(2), "00");
            ascii += &format!(" {} ", std::mem::take(&mut clock).join(":"));
        }
    }
    ascii.replace("()", " ").replace("( )", " ")
}

fn year(number: u32, era: Option<u32>) -> u32 {
    match (era, number) {
        (Some(before), _) => before.saturating_add(number),
        (None, ..100) => super::date::full_year(number as i16) as u32,
        (None, _) => number,
    }
}
