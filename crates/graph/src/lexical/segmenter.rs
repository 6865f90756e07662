//! How a text is cut into words, and which spellings are one word.

use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::{
    CodePointMapData,
    props::{GeneralCategory, GeneralCategoryGroup},
};
use icu_segmenter::{WordSegmenter, options::WordBreakInvariantOptions};
use serde::{Deserialize, Serialize};

/// The hash of a word, which its other spellings share.
pub type Term = u32;

/// A text is read up to this many words.
const MAX_WORDS: usize = 2_000;
/// A run of letters without a space is read up to this many bytes.
const MAX_RUN: usize = 6 * MAX_WORDS;
/// Every script before Thai puts spaces between its words.
const FIRST_UNSPACED: char = '\u{0e00}';
/// The Korean particles of one syllable, which are written as the end of their noun.
const PARTICLES: [&str; 13] = ["은", "는", "이", "가", "을", "를", "에", "의", "도", "로", "와", "과", "만"];

/// A way to find words. Weights and summaries depend on the words that they were made with, so a way never changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Segmenter {
    /// Runs of letters and digits in lower case, with each Chinese or Japanese character apart. A stored run that names no
    /// way has this one.
    #[default]
    Letters,
    /// Unicode's words, by dictionary in scripts without spaces. Case, accents and width make no difference.
    Unicode,
}

impl Segmenter {
    /// The words of a text. Those of Chinese and Korean overlap, so that a word is found within a longer one.
    pub fn words(self, text: &str) -> impl Iterator<Item = &str> {
        let is_in_word = move |letter: char| letter.is_alphanumeric() || self == Segmenter::Unicode && is_mark(letter);
        let words = text.split(move |letter| !is_in_word(letter)).flat_map(move |run| {
            let (whole, parts) = match self {
                _ if run.is_ascii() || run.chars().all(|letter| letter < FIRST_UNSPACED) => (Some(run), Vec::new()),
                Segmenter::Letters => {
                    let characters = run.split_inclusive(|letter| ('\u{3040}'..='\u{9fff}').contains(&letter));
                    (None, characters.take(MAX_WORDS).collect())
                }
                Segmenter::Unicode => (None, unspaced_words(&run[..run.floor_char_boundary(MAX_RUN)])),
            };
            whole.into_iter().chain(parts)
        });
        words.filter(|word| word.contains(char::is_alphanumeric)).take(MAX_WORDS)
    }

    /// The term of a word: FNV-1a over its characters in lower case.
    pub fn term(self, word: &str) -> Term {
        if word.is_ascii() {
            return hash(word.bytes().map(|letter| letter.to_ascii_lowercase().into()));
        }
        if self == Segmenter::Letters {
            return hash(word.chars().flat_map(char::to_lowercase));
        }
        let letters = DecomposingNormalizerBorrowed::new_nfkd().normalize_iter(word.chars());
        hash(letters.flat_map(char::to_lowercase).flat_map(plain_spelling))
    }

    /// The distinct terms of a text in ascending order, each with its count.
    pub fn term_counts(self, text: &str) -> Vec<(Term, u32)> {
        let mut terms: Vec<Term> = self.words(text).map(|word| self.term(word)).collect();
        terms.sort_unstable();
        terms.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as u32)).collect()
    }
}

fn hash(letters: impl Iterator<Item = char>) -> Term {
    letters.fold(0x811c_9dc5, |hash, letter| (hash ^ u32::from(letter)).wrapping_mul(0x0100_0193))
}

fn is_mark(letter: char) -> bool {
    !letter.is_ascii() && GeneralCategoryGroup::Mark.contains(CodePointMapData::<GeneralCategory>::new().get(letter))
}

/// A decomposed letter as people type it without accents. The vowel signs of Thai and of India's scripts are letters, and stay.
fn plain_spelling(letter: char) -> impl Iterator<Item = char> {
    let spelling = match letter {
        // These are the accents of Latin, Greek and Cyrillic, the optional vowels of Hebrew and Arabic, and glyph variants.
        '\u{0300}'..='\u{036f}' | '\u{0591}'..='\u{05c7}' | '\u{0640}' | '\u{064b}'..='\u{065f}' | '\u{0670}' => "",
        '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}' => "",
        'ß' => "ss",
        'æ' => "ae",
        'œ' => "oe",
        'ø' => "o",
        'ł' => "l",
        'đ' | 'ð' => "d",
        'ı' => "i",
        'ς' => "σ",
        _ => return Some(letter).into_iter().chain("".chars()),
    };
    None.into_iter().chain(spelling.chars())
}

/// The words of a run of letters that may have several.
fn unspaced_words(run: &str) -> Vec<&str> {
    let breaks = Vec::from_iter(WordSegmenter::new_dictionary(WordBreakInvariantOptions::default()).segment_str(run));
    let mut words = Vec::new();
    for word in breaks.windows(2).map(|ends| &run[ends[0]..ends[1]]) {
        let is_syllable = |letter| matches!(letter, '\u{ac00}'..='\u{d7a3}' | '\u{1100}'..='\u{115f}');
        let syllables = Vec::from_iter(word.match_indices(is_syllable).map(|(at, _)| at).chain([word.len()]));
        if syllables.len() > 1 {
            // Korean joins its nouns and particles, so a word is found by its pairs of syllables.
            words.extend(syllables.windows(3).map(|ends| &word[ends[0]..ends[2]]));
            let has_one_syllable = syllables.len() == 2 || PARTICLES.contains(&&word[syllables[1]..]);
            words.extend(has_one_syllable.then(|| &word[syllables[0]..syllables[1]]));
            words.extend(Some(&word[..syllables[0]]));
        } else {
            words.push(word);
            let ideographs = word.matches(|letter| ('\u{3400}'..='\u{9fff}').contains(&letter));
            words.extend(ideographs.filter(|&ideograph| ideograph != word));
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::{Segmenter::*, *};

    fn terms(text: &str) -> Vec<Term> {
        Unicode.term_counts(text).into_iter().map(|(term, _)| term).collect()
    }

    #[test]
    fn letters_are_split_at_punctuation_and_between_ideographs() {
        let found = Vec::from_iter(Letters.words("Re: ann.lee@x.org, 東京 é2"));
        assert_eq!(found, ["Re", "ann", "lee", "x", "org", "東", "京", "é2"]);
    }

    #[test]
    fn terms_are_the_published_fnv_values() {
        for segmenter in [Letters, Unicode] {
            assert_eq!(["a", "FooBar"].map(|word| segmenter.term(word)), [0xe40c_292c, 0xbf9c_f968]);
        }
    }

    #[test]
    fn a_word_is_found_in_a_sentence_of_any_script() {
        let cases = [
            ("예산", "프로젝트 예산을 검토해 주세요"),
            ("예산", "내년도사업예산안입니다"),
            ("집", "집에 갑니다"),
            ("API", "API를 바꿉니다"),
            ("งบประมาณ", "พรุ่งนี้มีการประชุมงบประมาณโครงการ"),
            ("ฟุตบอล", "วันเสาร์ไปดูฟุตบอลกัน"),
            ("ພາສາ", "ຂ້ອຍຮຽນພາສາລາວ"),
            ("预算", "请审核项目预算"),
            ("猫", "我的小猫"),
            ("サッカー", "土曜日にサッカーを見に行く"),
            ("ｻｯｶｰ", "サッカー"),
            ("server", "東京serverが落ちた"),
            ("बजट", "परियोजना का बजट"),
            ("gateau", "Le gâteau est livré"),
            ("gâteau", "Le ga\u{302}teau"),
            ("istanbul toplantisi", "İSTANBUL toplantısı yarın"),
            ("strasse lodz oresund", "Straße, Łódź, Øresund"),
            ("ngan sach da nang", "Ngân sách Đà Nẵng"),
            ("ΟΔΟΣ", "η οδός"),
            ("елка", "Ёлка"),
            ("ميزانية", "مِيزَانِيَّة"),
            ("abc", "ＡＢＣ"),
        ];
        for (query, text) in cases {
            let (asked, found) = (terms(query), terms(text));
            assert!(!asked.is_empty() && asked.iter().all(|term| found.contains(term)), "{query} in {text}");
        }
    }

    #[test]
    fn other_words_stay_apart() {
        let cases = [("예산", "예정된 산책"), ("ฟุตบอล", "มีการประชุมงบประมาณ"), ("काम", "कम"), ("ガス", "カス")];
        for (query, text) in cases {
            assert!(terms(query).iter().all(|term| !terms(text).contains(term)), "{query} in {text}");
        }
        assert_eq!(terms("❤\u{fe0f} \u{301}"), []);
    }
}
