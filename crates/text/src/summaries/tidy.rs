//! Ends a language model's summary before the place where it goes wrong.
//!
//! Saved runs depend on what this file returns, as the cache holds the replies as they came.

use cross_graph::lexical::{Segmenter::Letters, is_common};
use rustc_hash::FxHashSet;

use super::phrases::without_loose_end;

/// A reply loops once this many telling words in a row come a second time.
const LOOP_WORDS: usize = 4;
const SENTENCE_ENDS: [char; 6] = ['.', '!', '?', '。', '！', '？'];
const CLAUSE_ENDS: [char; 5] = [',', ';', '，', '；', '、'];

/// The sound start of `reply` on one line, or `None` if there is none. With a `prompt`, a name that it lacks is a fault too.
pub(super) fn tidy(reply: &str, was_cut: bool, prompt: Option<&str>) -> Option<String> {
    let sound = sound_start(reply, was_cut, prompt)?;
    if sound.contains('\n') { as_prose(&sound) } else { Some(sound) }
}

/// A list, or any other lines, as one sentence after another.
fn as_prose(text: &str) -> Option<String> {
    let mut prose = String::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let is_bullet = |mark: &str| {
            let is_number = mark.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u8>().is_ok());
            is_number || ["-", "*", "•"].contains(&mark)
        };
        let item = line.split_once(' ').filter(|(mark, _)| is_bullet(mark)).map_or(line, |(_, item)| item);
        if !prose.is_empty() {
            prose += if prose.ends_with([':', ',', ';']) || is_finished(&prose) { " " } else { "; " };
        }
        prose += item;
    }
    let prose = prose.trim_end_matches([':', ',', ';']);
    let stop = if is_finished(prose) || prose.ends_with('…') { "" } else { "." };
    (!prose.is_empty()).then(|| format!("{prose}{stop}"))
}

fn sound_start(reply: &str, was_cut: bool, prompt: Option<&str>) -> Option<String> {
    let ends = clause_ends(reply);
    let cut = (was_cut && !is_finished(reply)).then(|| reply.len().saturating_sub(1));
    let faults = [cut, loop_start(reply, &ends), prompt.and_then(|prompt| invention(reply, prompt))];
    let Some(fault) = faults.into_iter().flatten().min() else { return Some(reply.to_owned()) };

    // The last clause must say something: `Earlier,` alone does not.
    let starts = [0].into_iter().chain(ends.iter().copied());
    let sound = starts.zip(ends.iter().copied()).take_while(|&(_, end)| end <= fault);
    if let Some((_, end)) = sound.filter(|&(start, end)| telling(&reply[start..end]).next().is_some()).last() {
        let kept = reply[..end].trim_end();
        return Some(if is_finished(kept) { kept.to_owned() } else { format!("{}.", without_loose_end(kept)) });
    }
    let (whole, _) = reply.rsplit_once(char::is_whitespace).filter(|_| Some(fault) == cut)?;
    let kept = without_loose_end(whole);
    let quote = if kept.matches('"').count() % 2 == 1 { "\"" } else { "" };
    telling(kept).nth(1).map(|_| format!("{kept}…{quote}"))
}

fn is_finished(text: &str) -> bool {
    let text = text.trim_end();
    let is_list_number = text.lines().last().is_some_and(|line| !line.contains(char::is_alphabetic));
    let is_closed = text.matches('"').count().is_multiple_of(2);
    text.trim_end_matches(['"', ')']).ends_with(SENTENCE_ENDS) && !text.ends_with("...") && !is_list_number && is_closed
}

/// Where a clause or an item of a list ends, outside quotes and brackets.
fn clause_ends(text: &str) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut is_quoted = false;
    let mut depth = 0usize;
    for (at, letter) in text.char_indices() {
        let rest = &text[at + letter.len_utf8()..];
        let is_apart = !letter.is_ascii() || rest.starts_with(char::is_whitespace);
        match letter {
            '"' | '“' | '”' => {
                is_quoted = !is_quoted;
                ends.extend(
                    (!is_quoted && is_apart && text[..at].ends_with([',', '.'])).then_some(at + letter.len_utf8()),
                );
            }
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            '\n' => {
                (is_quoted, depth) = (false, 0);
                ends.push(at);
            }
            _ if is_quoted || depth > 0 => {}
            ' ' if rest.starts_with("and ") => ends.push(at),
            _ if is_apart && CLAUSE_ENDS.contains(&letter) => ends.push(at),
            _ if is_apart && SENTENCE_ENDS.contains(&letter) => ends.push(at + letter.len_utf8()),
            _ => {}
        }
    }
    ends
}

fn offset(part: &str, whole: &str) -> usize {
    part.as_ptr() as usize - whole.as_ptr() as usize
}

/// What stands between spaces and has a letter, less its punctuation, unless it is a common word.
fn telling(text: &str) -> impl Iterator<Item = &str> {
    let bare = text.split_whitespace().map(|word| word.trim_matches(|letter: char| !letter.is_alphanumeric()));
    bare.filter(|word| word.contains(char::is_alphabetic) && !is_common(word))
}

/// Where the text first repeats a run of words, or a whole clause.
fn loop_start(text: &str, ends: &[usize]) -> Option<usize> {
    let all = Vec::from_iter(telling(text));
    let mut runs = FxHashSet::default();
    let run = all.windows(LOOP_WORDS).find(|run| !runs.insert(run.join(" ").to_lowercase()));

    let starts = [0].into_iter().chain(ends.iter().copied());
    let clauses = starts.zip(ends.iter().copied().chain([text.len()])).map(|(start, end)| &text[start..end]);
    let mut said = FxHashSet::default();
    let clause = clauses.filter(|clause| telling(clause).next().is_some()).find(|clause| {
        let own = Letters.words(clause).filter(|word| !is_common(word));
        !said.insert(Vec::from_iter(own).join(" ").to_lowercase())
    });
    run.map(|run| run[0]).into_iter().chain(clause).map(|part| offset(part, text)).min()
}

/// Where the text first has a name or a number that the prompt lacks. Another ending, as in `Iranian`, is allowed.
fn invention(text: &str, prompt: &str) -> Option<usize> {
    let known = Vec::from_iter(Letters.words(prompt).map(str::to_lowercase));
    let is_invented = |word: &&str| {
        let line = text[..offset(word, text)].rsplit('\n').next().unwrap_or_default().trim_end();
        let opens_sentence = !line.contains(char::is_alphabetic) || line.ends_with(SENTENCE_ENDS);
        let lower = word.to_lowercase();
        if word.contains(|letter: char| letter.is_ascii_digit()) {
            return (word.len() > 1 || !opens_sentence) && !known.contains(&lower);
        }
        let stem = String::from_iter(lower.chars().take(lower.chars().count().saturating_sub(3).max(4)));
        let is_name = word.starts_with(char::is_uppercase) && !opens_sentence && !is_common(word);
        is_name && !known.iter().any(|known| known.starts_with(&stem))
    };
    Letters.words(text).find(is_invented).map(|word| offset(word, text))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_sound_reply_stays_as_it_is() {
        for reply in ["Ann still trades gas, and now trades power too.", "gas, power", "She asks about \"gas.\""] {
            assert_eq!(tidy(reply, false, Some("ann")).unwrap(), reply);
        }
        assert_eq!(tidy("Ann trades gas.", true, None).unwrap(), "Ann trades gas.");
    }

    #[test]
    fn a_cut_reply_ends_at_its_last_whole_clause() {
        let cut = |reply| tidy(reply, true, None);
        assert_eq!(cut("Ann trades gas, power and electri").unwrap(), "Ann trades gas, power.");
        assert_eq!(cut("Ann trades gas. Earlier, she wro").unwrap(), "Ann trades gas.");
        assert_eq!(cut("Topics:\n1. Gas\n2. Power\n3.").unwrap(), "Topics: Gas; Power.");
        assert_eq!(cut("Ann writes \"gas prices, in the Nor").unwrap(), "Ann writes \"gas prices…\"");
        assert_eq!(cut("安は株を買う。彼女は").unwrap(), "安は株を買う。");
        assert_eq!(cut("The person is wor"), None);
    }

    #[test]
    fn a_list_becomes_a_sentence() {
        let reply = "Ann trades.\nShe works on:\n\n- Gas, in 2001\n* Power";
        assert_eq!(tidy(reply, false, None).unwrap(), "Ann trades. She works on: Gas, in 2001; Power.");
    }

    #[test]
    fn a_loop_is_left_out() {
        let reply = r#""ERCOT Daily Data for 9-28-2001" and "ERCOT Daily Data for 9-30-2001" and "ERCOT Daily"#;
        assert_eq!(tidy(reply, true, None).unwrap(), r#""ERCOT Daily Data for 9-28-2001"."#);
        assert_eq!(tidy("Iran, Iraq, Iran, Iraq.", false, None).unwrap(), "Iran, Iraq.");
    }

    #[test]
    fn a_name_that_the_prompt_lacks_is_left_out() {
        let checked = |reply| tidy(reply, false, Some("Iran met China in 2014"));
        assert_eq!(checked("It meets Iranian envoys, and Peru too.").unwrap(), "It meets Iranian envoys.");
        assert_eq!(checked("It met China in 2014.").unwrap(), "It met China in 2014.");
        assert_eq!(checked("It met China in 2015."), None);
    }

    proptest! {
        #[test]
        fn any_reply_gives_some_text_or_none(reply in "(Ann|gas|and|the|é|日|[ ,.\"()\n。“1]){1,30}", was_cut: bool) {
            prop_assert!(tidy(&reply, was_cut, Some("gas")).is_none_or(|text| !text.is_empty()));
        }
    }
}
