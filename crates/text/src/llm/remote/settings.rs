//! The `[llm]` section of a config.

use std::net::IpAddr;

use anyhow::Result;
use cross_common::{ensure_argument, ensure_within, invalid_argument};
use reqwest::Url;
use serde::{Deserialize, Serialize};

/// An OpenAI-compatible server. These settings are stored, so they name the key's variable and never hold the key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemoteSettings {
    /// With commas between several servers of one model.
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
    pub api_key_env: String,
    pub temperature: f64,
    pub concurrency: usize,
    pub timeout: f64,
    pub retries: u32,
    pub backoff: f64,
}

impl RemoteSettings {
    pub fn check(&self) -> Result<()> {
        if self.base_url.is_some() {
            self.addresses()?;
        }
        let is_name = self.api_key_env.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
        ensure_argument!(
            is_name,
            "llm.api_key_env takes the name of a variable, such as OPENAI_API_KEY, and not the key"
        );
        ensure_argument!(
            self.input_price.is_some() == self.output_price.is_some(),
            "set both llm.input_price and llm.output_price, or neither"
        );
        ensure_within("llm.input_price", self.input_price.unwrap_or(0.0), 0.0, 1e9)?;
        ensure_within("llm.output_price", self.output_price.unwrap_or(0.0), 0.0, 1e9)?;
        ensure_within("llm.temperature", self.temperature, 0.0, 2.0)?;
        ensure_within("llm.concurrency", self.concurrency, 1, 512)?;
        ensure_within("llm.timeout", self.timeout, 0.01, 86_400.0)?;
        ensure_within("llm.retries", self.retries, 0, 20)?;
        ensure_within("llm.backoff", self.backoff, 0.0, 60.0)
    }

    /// There is no default address, so that no text goes to a server that the user did not name.
    pub(super) fn addresses(&self) -> Result<Vec<Url>> {
        self.base_url.as_deref().unwrap_or_default().split(',').map(|url| self.address(url)).collect()
    }

    fn address(&self, url: &str) -> Result<Url> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or_else(|| invalid_argument!("--base-url takes an address such as http://localhost:8080/v1"))?;
        ensure_argument!(
            url.username().is_empty() && url.password().is_none() && url.query().is_none() && url.fragment().is_none(),
            "--base-url is stored with the results, so it may hold no password or query: put the key in {}",
            self.api_key_env
        );
        Ok(url)
    }

    pub(crate) fn cost(&self, prompt_tokens: usize, reply_tokens: usize) -> Option<f64> {
        Some((prompt_tokens as f64 * self.input_price? + reply_tokens as f64 * self.output_price?) / 1e6)
    }
}

pub(super) fn is_on_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
