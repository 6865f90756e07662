//! The `[llm]` section of a config.

use anyhow::Result;
use cross_common::{ensure_argument, ensure_within, invalid_argument};
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Fields of a chat request's body.
pub type RequestFields = Map<String, Value>;

/// The variable that `api_key_env` names by default.
pub(super) const OPENAI_KEY: &str = "OPENAI_API_KEY";
const OPENAI_HOST: &str = "api.openai.com";

/// The fields that `extra` may not hold, each with what sets it.
const RESERVED: [(&str, &str); 8] = [
    ("model", "use `llm_model`"),
    ("messages", "use `prompt`"),
    ("temperature", "use llm.temperature"),
    ("max_tokens", "use summaries.max_tokens"),
    ("max_completion_tokens", "use summaries.max_tokens"),
    ("stream", "replies are read whole"),
    ("n", "one reply is read"),
    ("best_of", "one reply is read"),
];

/// Names that servers give to whichever model they have loaded.
const PLACEHOLDERS: [&str; 11] =
    ["default", "default-model", "default_model", "model", "local", "local-model", "auto", "any", "none", "llm", "tgi"];

/// An OpenAI-compatible server. These settings are stored, so they name the key's variable and never hold the key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemoteSettings {
    /// The server's address, with commas between several servers of one model.
    pub base_url: Option<String>,
    /// The server's name for the model.
    pub model: Option<String>,
    /// The price of a million prompt tokens.
    pub input_price: Option<f64>,
    /// The price of a million reply tokens.
    pub output_price: Option<f64>,
    /// The environment variable that holds the key. If this is empty, no key is sent.
    pub api_key_env: String,
    /// The sampling temperature.
    pub temperature: f64,
    /// The requests in flight at each server.
    pub concurrency: usize,
    /// The seconds that one attempt may take.
    pub timeout: f64,
    /// The further attempts after a failure that may pass.
    pub retries: u32,
    /// The seconds before the first of those attempts.
    pub backoff: f64,
    /// The most that servers may bill while one [`Cache`](crate::Cache) is open, in the currency of the prices.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_cost: Option<f64>,
    /// Whether a temperature of 0 is the user's own choice, and so may not be dropped for a model that rejects it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keep_temperature: bool,
    /// Further fields for each chat request.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub extra: RequestFields,
}

impl RemoteSettings {
    /// Refuses values that are out of range, or that do not go together.
    pub fn check(&self) -> Result<()> {
        if self.base_url.is_some() {
            self.addresses()?;
        }
        let is_name = self.api_key_env.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
        ensure_argument!(is_name, "api_key_env takes the name of a variable, such as {OPENAI_KEY}, and not the key");
        ensure_argument!(
            self.input_price.is_some() == self.output_price.is_some(),
            "set both llm.input_price and llm.output_price, or neither"
        );
        for (field, remedy) in RESERVED {
            ensure_argument!(!self.extra.contains_key(field), "llm.extra may not set `{field}`: {remedy}");
        }
        ensure_within("llm.input_price", self.input_price.unwrap_or(0.0), 0.0, 1e9)?;
        ensure_within("llm.output_price", self.output_price.unwrap_or(0.0), 0.0, 1e9)?;
        ensure_within("llm.max_cost", self.max_cost.unwrap_or(0.0), 0.0, 1e12)?;
        ensure_within("llm.temperature", self.temperature, 0.0, 2.0)?;
        ensure_within("llm.concurrency", self.concurrency, 1, 512)?;
        ensure_within("llm.timeout", self.timeout, 0.01, 86_400.0)?;
        ensure_within("llm.retries", self.retries, 0, 20)?;
        ensure_within("llm.backoff", self.backoff, 0.0, 60.0)
    }

    /// Whether the temperature is the default, which is left out for a model that rejects it.
    pub(crate) fn may_drop_temperature(&self) -> bool {
        self.temperature == 0.0 && !self.keep_temperature
    }

    /// The variable whose key may go to the servers of `other`, which have none named for them. That is this server's
    /// own if they are this server, OpenAI's if they are OpenAI's, and else none.
    pub(crate) fn key_for(&self, other: &RemoteSettings) -> Result<&str> {
        let own = if self.base_url.is_some() { self.addresses()? } else { Vec::new() };
        let others = other.addresses()?;
        Ok(if others.iter().all(|url| own.iter().any(|own| own.origin() == url.origin())) {
            &self.api_key_env
        } else if others.iter().all(|url| url.scheme() == "https" && url.host_str() == Some(OPENAI_HOST)) {
            OPENAI_KEY
        } else {
            ""
        })
    }

    /// There is no default address, so that no text goes to a server that the user did not name.
    pub(super) fn addresses(&self) -> Result<Vec<Url>> {
        self.base_url.as_deref().unwrap_or_default().split(',').map(address).collect()
    }

    pub(crate) fn cost(&self, prompt_tokens: usize, reply_tokens: usize) -> Option<f64> {
        Some((prompt_tokens as f64 * self.input_price? + reply_tokens as f64 * self.output_price?) / 1e6)
    }
}

fn address(url: &str) -> Result<Url> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| invalid_argument!("`base_url` takes an address such as http://localhost:8080/v1"))?;
    ensure_argument!(
        !url.query_pairs().any(|(name, _)| name == "api-version"),
        "`base_url` takes no api-version: for Azure give https://RESOURCE.openai.azure.com/openai/v1, and the \
         deployment's name as the model"
    );
    ensure_argument!(
        url.username().is_empty() && url.password().is_none() && url.query().is_none() && url.fragment().is_none(),
        "`base_url` is stored with the results, so it may hold no password or query: put the key in the variable that \
         api_key_env names"
    );
    Ok(url)
}

/// An address without the ending that users may or may not type.
pub(super) fn base(address: &str) -> &str {
    address.trim().trim_end_matches('/').trim_end_matches("/chat/completions").trim_end_matches("/embeddings")
}

/// Whether two values of `base_url` have a server in common.
pub fn is_same_server(left: &str, right: &str) -> bool {
    left.split(',').any(|left| right.split(',').any(|right| base(left) == base(right)))
}

/// Whether a model's name says nothing of which model it is, so that only its server's address can.
pub(crate) fn is_placeholder(model: &str) -> bool {
    PLACEHOLDERS.iter().any(|name| name.eq_ignore_ascii_case(model))
}
