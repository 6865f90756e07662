//! Many strings in one buffer.

use std::{hash::BuildHasher, sync::OnceLock};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// A string's index in a [`Texts`].
pub type TextId = u32;

/// The empty text, which every table made by a [`TextInterner`] starts with.
pub const NO_TEXT: TextId = 0;

/// Strings numbered from 0, at eight bytes of overhead each.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Texts {
    joined: String,
    ends: Vec<u64>,
}

impl Texts {
    /// The inverse of [`Texts::parts`]; `None` if `ends` does not cut `joined` into strings.
    pub fn from_parts(joined: String, ends: Vec<u64>) -> Option<Texts> {
        let cuts = ends.is_sorted() && ends.iter().all(|&end| joined.is_char_boundary(end as usize));
        cuts.then_some(Texts { joined, ends })
    }

    /// All strings joined, and the offset at which each ends.
    pub fn parts(&self) -> (&str, &[u64]) {
        (&self.joined, &self.ends)
    }

    /// Adds a string, even if it is there already, and returns its id.
    pub fn push(&mut self, text: &str) -> TextId {
        self.joined.push_str(text);
        self.ends.push(self.joined.len() as u64);
        (self.ends.len() - 1) as TextId
    }

    /// The string of this id.
    #[inline]
    pub fn get(&self, id: TextId) -> &str {
        let id = id as usize;
        let start = id.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.joined[start as usize..self.ends[id] as usize]
    }

    /// The number of strings.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there is no string.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The strings, in order of id.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len() as TextId).map(|id| self.get(id))
    }
}

/// Finds a string's number in a [`Texts`] without keeping a second copy of the strings.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lookup(HashTable<TextId>);

impl Lookup {
    pub fn of(texts: &Texts) -> Lookup {
        let mut lookup = Lookup(HashTable::with_capacity(texts.len()));
        (0..texts.len() as TextId).for_each(|id| lookup.insert(texts, id));
        lookup
    }

    pub fn find(&self, texts: &Texts, text: &str) -> Option<TextId> {
        self.0.find(FxBuildHasher.hash_one(text), |&id| texts.get(id) == text).copied()
    }

    pub fn intern(&mut self, texts: &mut Texts, text: &str) -> TextId {
        self.find(texts, text).unwrap_or_else(|| {
            let id = texts.push(text);
            self.insert(texts, id);
            id
        })
    }

    fn insert(&mut self, texts: &Texts, id: TextId) {
        let hash = |&id: &TextId| FxBuildHasher.hash_one(texts.get(id));
        self.0.insert_unique(hash(&id), id, hash);
    }
}

/// Builds a [`Texts`] in which each distinct string stands once.
#[derive(Clone, Debug)]
pub struct TextInterner {
    texts: Texts,
    /// Built on first use, since most graphs never grow.
    lookup: OnceLock<Lookup>,
}

impl Default for TextInterner {
    fn default() -> TextInterner {
        TextInterner::from(Texts { joined: String::new(), ends: vec![0] })
    }
}

impl From<Texts> for TextInterner {
    fn from(texts: Texts) -> TextInterner {
        TextInterner { texts, lookup: OnceLock::new() }
    }
}

impl TextInterner {
    /// The id of a text, which is added if it is new.
    pub fn intern(&mut self, text: &str) -> TextId {
        self.find(text).unwrap_or_else(|| {
            let id = self.texts.push(text);
            self.lookup.get_mut().into_iter().for_each(|lookup| lookup.insert(&self.texts, id));
            id
        })
    }

    /// The id of a text, if it has one.
    pub fn find(&self, text: &str) -> Option<TextId> {
        if text.is_empty() {
            return Some(NO_TEXT);
        }
        self.lookup.get_or_init(|| Lookup::of(&self.texts)).find(&self.texts, text)
    }

    /// The texts so far.
    pub fn texts(&self) -> &Texts {
        &self.texts
    }

    /// The texts, without the table that finds them.
    pub fn finish(self) -> Texts {
        self.texts
    }
}
