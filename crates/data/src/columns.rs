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

pub(crate) const FAMILIES: [Family; 7] = [
    Family {
        sources: "source src sourcenode srcnode fromnode node1 origin fromuser",
        destinations: "destination dst dest target destinationnode dstnode targetnode tonode node2 touser",
    },
    MAIL,
    TWO_KINDS,
    Family { sources: "u", destinations: "i v" },
    Family { sources: "head", destinations: "tail" },
    Family { sources: "subject", destinations: "object" },
    Family { sources: "caller payer follower", destinations: "callee payee followee" },
];

pub(crate) const COPIES: &str = "cc bcc";

/// Names of a whole moment, which are preferred to the [`LOOSE_TIMES`].
pub(crate) const EXACT_TIMES: &str = "timestamp ts datetime unixtime unixts unixreviewtime epoch eventtime";
pub(crate) const LOOSE_TIMES: &str =
    "time date t day when createdat created createdutc sentat sent sentdate reviewtime reviewdate eventdate orderdate";

/// In the order in which they are joined, so that the order of a file's columns does not matter.
pub(crate) const EVENT_TEXTS: &str =
    "relation subject title summary text body message content comment review reviewtext description note notes";
pub(crate) const NODE_TEXTS: &str =
    "name title text description bio profile abstract summary role department genres genre category categories tags";
pub(crate) const NODE_LABELS: &str = "label labels class classes";
pub(crate) const NODE_IDS: &str = "id node i entity email address";

/// A column's name without letter case, spaces or punctuation: `User ID` and `user_id` are both `userid`.
pub(crate) fn key(name: &str) -> String {
    name.nfkc().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether the list has this name, with or without `id` after it.
pub(crate) fn is_among(name: &str, list: &str) -> bool {
    let key = key(name);
    list.split_whitespace().any(|known| key.strip_prefix(known).is_some_and(|rest| matches!(rest, "" | "id")))
}

pub(crate) fn is_known(name: &str) -> bool {
    let ends = FAMILIES.iter().flat_map(|family| [family.sources, family.destinations]);
    let mut lists = ends.chain([EXACT_TIMES, LOOSE_TIMES, EVENT_TEXTS, NODE_TEXTS, NODE_IDS]);
    name.len() <= 64 && lists.any(|list| is_among(name, list))
}
