//! The words that a node's messages have taken up, and those that they have dropped.

use cross_graph::{
    Link,
    lexical::{Term, is_common, term, words},
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Claim, Periods, claims::listed, shift};

/// The first characters of a message, in which topics are looked for. Those are what a citation shows, and what follows
/// them is often a signature or an older mail.
const READ_CHARS: usize = 280;
/// A topic is in this many messages, its share has changed by this factor, and by this many standard deviations.
const FEWEST: usize = 3;
const FACTOR: f64 = 4.0;
const CLEAR: f64 = 1.5;
/// The most topics of each kind, the words that name one, and the messages that are cited for it.
const TOPICS: usize = 2;
const WORDS: usize = 3;
const CITED: usize = 3;
/// A word joins a topic if this share of the messages with either of the two have both.
const TOGETHER: f64 = 0.5;

/// A word, with the messages of each period that have it, the latest first.
struct Word<'a> {
    spelling: &'a str,
    messages: [Vec<usize>; 2],
}

fn shared(a: &[usize], b: &[usize]) -> usize {
    a.iter().filter(|message| b.binary_search(message).is_ok()).count()
}

impl<'a> Periods<'a> {
    /// An event's own text, or else its partner's, as that of a film that was rated.
    fn whole_text(&self, link: Link) -> &'a str {
        let own = self.past.event_text(link);
        if own.is_empty() { self.past.node_text(link.partner()) } else { own }
    }

    fn text(&self, link: Link) -> &'a str {
        let text = self.whole_text(link);
        let end = text.char_indices().nth(READ_CHARS).map_or(text.len(), |(end, _)| end);
        // A word that the limit cuts is left out.
        if end < text.len() {
            text[..end].trim_end_matches(|letter: char| letter.is_ascii_alphanumeric())
        } else {
            text
        }
    }

    pub(super) fn topics(&self) -> Vec<Claim> {
        // A mail to several people is one message.
        let messages = self.links.map(|links| {
            let mut seen = FxHashSet::default();
            let is_first = |link: &Link| {
                !self.text(*link).is_empty() && seen.insert((self.past.event(*link).time, self.text(*link)))
            };
            Vec::from_iter(links.iter().rev().copied().filter(is_first))
        });
        let own_name = [self.past.name(self.node), self.past.node_text(self.node)];
        let own_name = FxHashSet::from_iter(own_name.into_iter().flat_map(words).map(term));
        let (mut places, mut found) = (FxHashMap::<Term, usize>::default(), Vec::<Word>::new());
        for (period, links) in messages.iter().enumerate() {
            for (message, &link) in links.iter().enumerate() {
                let is_telling = |word: &&str| word.len() > 2 && !word.contains(char::is_numeric) && !is_common(word);
                for spelling in words(self.text(link)).filter(is_telling).filter(|word| !own_name.contains(&term(word)))
                {
                    let place = *places.entry(term(spelling)).or_insert(found.len());
                    found.extend((place == found.len()).then(|| Word { spelling, messages: Default::default() }));
                    let own = &mut found[place].messages[period];
                    own.extend((own.last() != Some(&message)).then_some(message));
                }
            }
        }
        [1, 0].into_iter().flat_map(|period| self.topics_of(period, &messages, &found)).collect()
    }

    /// The topics that one period has and the other lacks.
    fn topics_of(&self, period: usize, messages: &[Vec<Link>; 2], found: &[Word]) -> Vec<Claim> {
        let totals = [1 - period, period].map(|own| messages[own].len() as f64);
        let counts = |word: &Word| [1 - period, period].map(|own| word.messages[own].len());
        // Without any message in the other period, the topics are simply the commonest words.
        let strength =
            |[other, own]: [usize; 2]| if totals[0] == 0.0 { own as f64 } else { shift([other, own], totals) };
        let is_topic = |word: &&Word| {
            let [other, own] = counts(word);
            own >= FEWEST.max(other + 1)
                && own as f64 * totals[0] >= FACTOR * other as f64 * totals[1]
                && strength([other, own]) >= CLEAR
        };
        // A word that is rare in the whole data says more than one that merely has not come up here.
        let idf = self.engine.run().metadata.facts.idf.as_ref();
        let rarity = |word: &Word| idf.map_or(1.0, |idf| f64::from(idf.weight(term(word.spelling))));
        let mut ranked =
            Vec::from_iter(found.iter().filter(is_topic).map(|word| (strength(counts(word)) * rarity(word), word)));
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut claims = Vec::new();
        while let Some(&(_, lead)) = ranked.first().filter(|_| claims.len() < TOPICS) {
            let (own, [other, count]) = (&lead.messages[period], counts(lead));
            let cited = &own[..CITED];
            let goes_with = |word: &Word| {
                let both = shared(own, &word.messages[period]);
                both as f64 >= TOGETHER * (count + counts(word)[1] - both) as f64
                    && shared(cited, &word.messages[period]) > 0
            };
            let names = ranked.iter().skip(1).filter(|(_, word)| goes_with(word)).take(WORDS - 1);
            let names = listed(names.map(|(_, word)| format!("“{}”", word.spelling)).collect());
            // "None" must hold for whole texts too.
            let has_word = |link: &&Link| words(self.whole_text(**link)).any(|own| term(own) == term(lead.spelling));
            let in_whole = |period: usize| messages[period].iter().filter(has_word).count();
            let (other, count) = match (other == 0).then(|| in_whole(1 - period)) {
                Some(found @ 1..) => (found, in_whole(period)),
                _ => (other, count),
            };
            let beside = if names.is_empty() { names } else { format!(", often with {names}") };
            let (word, unit) = (
                lead.spelling,
                if self.past.event_text(messages[period][own[0]]).is_empty() { "events" } else { "messages" },
            );
            let (about, text) = match (period, other) {
                (1, _) if totals[0] == 0.0 => {
                    ("new_topic", format!("A main topic: “{word}”{beside} (in {count} {unit})."))
                }
                (1, 0) => ("new_topic", format!("New topic: “{word}”{beside} (in {count} {unit}, against none).")),
                (1, _) => {
                    ("new_topic", format!("Rising topic: “{word}”{beside} (in {count} {unit}, against {other})."))
                }
                (_, 0) => (
                    "stopped_topic",
                    format!("Topic that stopped: “{word}”{beside} (in {count} {unit} before, and none since)."),
                ),
                _ => (
                    "stopped_topic",
                    format!("Fading topic: “{word}”{beside} (in {other} of the {unit}, against {count})."),
                ),
            };
            let cited = cited.iter().map(|&message| messages[period][message]);
            claims.extend((other < count).then(|| self.claim(about, text, cited)));
            // The next topic is one of other messages.
            ranked.retain(|(_, word)| 2 * shared(&word.messages[period], own) < word.messages[period].len());
        }
        claims
    }
}
