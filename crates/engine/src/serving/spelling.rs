//! Ids and times in JSON, where a number means the same as its digits in quotes.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

/// A string, or a number that stands for its digits.
#[derive(JsonSchema)]
#[schemars(inline, untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub(super) enum Word {
    Text(String),
    Number(f64),
}

/// One or several.
#[derive(JsonSchema)]
#[schemars(inline, untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub(super) enum Words {
    One(Word),
    Several(Vec<Word>),
}

fn word_of<E: Error>(value: Value) -> Result<String, E> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(E::custom("an id or a time must be a string or a number")),
    }
}

/// Reads one id or time.
pub(super) fn word<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    word_of(Value::deserialize(from)?)
}

/// Reads one id or time, or null.
pub(super) fn optional_word<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Option::deserialize(from)?.map(word_of).transpose()
}

/// Reads one id, a list of them, or null.
pub(super) fn optional_words<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    let words_of = |value| match value {
        Value::Array(values) => values.into_iter().map(word_of).collect(),
        value => Ok(vec![word_of(value)?]),
    };
    Option::deserialize(from)?.map(words_of).transpose()
}

/// Reads one id or a list of them. Null is an empty list.
pub(super) fn words<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(optional_words(from)?.unwrap_or_default())
}
