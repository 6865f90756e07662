//! Ids and times in JSON, where a number means the same as its digits in quotes.

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

fn word_of<E: Error>(value: Value) -> Result<String, E> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(E::custom("an id or a time must be a string or a number")),
    }
}

/// One id or time.
pub(super) fn word<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    word_of(Value::deserialize(from)?)
}

/// The same, or null.
pub(super) fn optional_word<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Option::deserialize(from)?.map(word_of).transpose()
}

/// One id, a list of them, or null.
pub(super) fn optional_words<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    let words_of = |value| match value {
        Value::Array(values) => values.into_iter().map(word_of).collect(),
        value => Ok(vec![word_of(value)?]),
    };
    Option::deserialize(from)?.map(words_of).transpose()
}

/// The same, where null is an empty list.
pub(super) fn words<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(optional_words(from)?.unwrap_or_default())
}
