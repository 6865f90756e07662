//! The column names that say what a column holds. Lists are written as [`key`]s.

use unicode_normalization::UnicodeNormalization;

/// Names for the two ends of an event that belong together.
pub(crate) struct Family {
    pub sources: &'static str,
    pub destinations: &'static str,
}

pub(crate) const MAIL: Family = Family {
    sources: "from sender fromaddress fromemail senderemail",
    destinations: "to recipient recipients receiver receivers toaddress toemail recipientemail",
};

/// People and things: an id on one side has nothing to do with the same id on the other.
pub(crate) const TWO_KINDS: Family = Family {
    sources: "user reviewer customer buyer member visitor student author editor client",
    destinations: "item movie film product asin business book song track artist page article video venue shop store \
                   merchant course game restaurant sku subreddit post app hotel gmap",
};

/// Names that say nothing but the direction, so that an id means the same node at both ends.
pub(crate) const ONE_KIND: [Family; 5] = [
    Family {
        sources: "source src sourcenode srcnode fromnode node1 origin fromuser",
        destinations: "destination dst dest target destinationnode dstnode targetnode tonode node2 touser",
    },
    MAIL,
    Family { sources: "head", destinations: "tail" },
    Family { sources: "subject", destinations: "object" },
    Family { sources: "caller payer follower", destinations: "callee payee followee" },
];

/// `u` and `v` are two nodes of one graph. `u` and `i` may be that too, or a user and an item.
pub(crate) const LETTERS: Family = Family { sources: "u", destinations: "i v" };

/// Words that give the direction in a longer name, as in `SOURCE_FORUM` and `TARGET_FORUM`.
pub(crate) const DIRECTIONS: Family = Family {
    sources: "source src from sender origin",
    destinations: "target tgt destination dest dst to recipient receiver",
};

/// Endings that tell two columns of one sort apart, as in `user_1` and `user_2`.
pub(crate) const ORDINALS: Family = Family { sources: "1 a", destinations: "2 b" };

pub(crate) const COPIES: &str = "cc bcc ccaddress bccaddress ccemail bccemail";

/// Names of a whole moment, which are preferred to the [`LOOSE_TIMES`].
pub(crate) const EXACT_TIMES: &str = "timestamp ts datetime unixtime unixts unixreviewtime epoch eventtime";
pub(crate) const LOOSE_TIMES: &str = "time date dt t day when createdat created createdutc sentat sent sentdate reviewtime reviewdate eventdate orderdate";

/// The parts of a time that may each have a column, largest first.
pub(crate) const TIME_PARTS: [&str; 6] =
    ["year yr yyyy", "month mon", "day dd dayofmonth", "hour hr hh hourofday", "minute min", "second sec"];

/// In the order in which they are joined, so that the order of a file's columns does not matter.
pub(crate) const EVENT_TEXTS: &str =
    "relation subject title summary text body message content comment review reviewtext description note notes";
/// Texts that are often added long after the event, where a table also has one of the [`ACCOUNTS`] or [`CLOSINGS`].
pub(crate) const REMARKS: &str = "comment note notes";
/// Words in the name of a text that says what an event is about.
pub(crate) const ACCOUNTS: &str = "summary description subject title question";
/// Words in the name of a column that is filled in when a case ends.
pub(crate) const CLOSINGS: &str = "resolved resolution closed solved";
pub(crate) const NODE_TEXTS: &str =
    "name title text description bio profile abstract summary role department genres genre category categories tags";
pub(crate) const NODE_LABELS: &str = "label labels class classes";
pub(crate) const NODE_IDS: &str = "id node i entity email address";

/// Measures of an event, which are never one of its ends.
pub(crate) const VALUES: &str = "rating stars score weight amount count value price quantity sign label";

/// How the words start that name when a row was last written.
const UPDATES: &str = "updat modif edit chang revis mtime modstamp lastmod writedate asof validfrom effective snapshot \
                       refresh sync scrap crawl fetch retriev geändert änderung aktualis actualiz atualiz aggiorn misàjour";
/// The words for an update in scripts that put no spaces between words.
const UNSPACED_UPDATES: [&str; 3] = ["更新", "修改", "수정"];

/// What RecBole writes after a column's name.
const TYPES: [&str; 4] = [":token", ":token_seq", ":float", ":float_seq"];

pub(crate) fn families() -> impl Iterator<Item = &'static Family> {
    ONE_KIND.iter().chain([&TWO_KINDS, &LETTERS])
}

fn untyped(name: &str) -> &str {
    TYPES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

/// A column's name without letter case, spaces or punctuation: `User ID` and `user_id` are both `userid`.
pub(crate) fn key(name: &str) -> String {
    untyped(name).nfkc().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The words of a name in lower case, other than `id`: `sourceUserId` and `SOURCE_USER` both give `source`, `user`.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in untyped(name).chars() {
        if previous.is_lowercase() && letter.is_uppercase() || previous.is_numeric() != letter.is_numeric() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_lowercase).filter(|word| word != "id").collect()
}

fn has_key(list: &str, key: &str) -> bool {
    list.split_whitespace().any(|known| key.strip_prefix(known).is_some_and(|rest| matches!(rest, "" | "id")))
}

/// Whether the list has this name, with or without `id` after it.
pub(crate) fn is_among(name: &str, list: &str) -> bool {
    has_key(list, &key(name))
}

/// Whether the list has any word of this name.
pub(crate) fn has_word(name: &str, list: &str) -> bool {
    words(name).iter().any(|word| has_key(list, word))
}

/// Whether a name says when a row was last written, as `updated_at` and `LastModifiedDate` do and `updated_by` does not.
pub(crate) fn is_update_time(name: &str) -> bool {
    let (key, words) = (key(name), words(name));
    let is_update = |text: &str| {
        let text = ["last", "date", "time"].iter().fold(text, |text, lead| text.strip_prefix(lead).unwrap_or(text));
        UPDATES.split_whitespace().any(|start| text.starts_with(start))
    };
    let has_update = is_update(&key) || words.iter().any(|word| is_update(word));
    (has_update || UNSPACED_UPDATES.iter().any(|word| key.contains(word)))
        && !has_word(name, "by user editor edition count")
        && !key.ends_with("id")
}

/// Whether a name says from when a node's row holds, as `since`, `date` and `updated_at` do and `birth_date` does not.
pub(crate) fn is_row_time(name: &str) -> bool {
    let bare = "date time dt t when from start startdate starttime fromdate datefrom begin begindate recordedat";
    is_update_time(name) || is_among(name, EXACT_TIMES) || is_among(name, bare) || has_word(name, "since timestamp")
}

/// Whether a cell is one of the names above, and so likely part of a header.
pub(crate) fn is_known(cell: &str) -> bool {
    if cell.len() > 64 || !cell.contains(char::is_alphabetic) {
        return false;
    }
    let key = key(cell);
    let ends = families().flat_map(|family| [family.sources, family.destinations]);
    let others = [COPIES, EXACT_TIMES, LOOSE_TIMES, EVENT_TEXTS, NODE_TEXTS, NODE_LABELS, NODE_IDS, VALUES];
    ends.chain(others).any(|list| has_key(list, &key))
}

/// What two names share, if they differ only in a word that `family` has for each end.
pub(crate) fn shared_stem(source: &str, destination: &str, family: &Family) -> Option<String> {
    let stem = |name, list| {
        let mut words = words(name);
        words.remove(words.iter().position(|word| has_key(list, word))?);
        Some(words.join(" "))
    };
    let shared = stem(source, family.sources)?;
    (!shared.is_empty() && stem(destination, family.destinations)? == shared).then_some(shared)
}
