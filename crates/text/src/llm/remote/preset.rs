//! The `[server]` table of a preset in `configs/llms/`.

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument};
use serde::Deserialize;

use super::settings::{OPENAI_KEY, RemoteSettings, RequestFields};

/// What is usual for one provider or kind of server.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerPreset {
    /// Its usual address, if it has one.
    pub base_url: Option<String>,
    /// The path that is added to an address without one.
    pub path: Option<String>,
    /// The variable that holds its key. If there is none, no key is sent.
    #[serde(default)]
    pub api_key_env: String,
    /// The request fields that switch thinking off there.
    #[serde(default)]
    pub thinking_off: RequestFields,
}

impl ServerPreset {
    /// The user's `settings`, with this preset's values wherever those are at their defaults. OpenAI's key, which is
    /// the default, therefore goes to no other provider. An error calls the preset `name`.
    pub fn apply(&self, name: &str, settings: &RemoteSettings) -> Result<RemoteSettings> {
        let mut settings = settings.clone();
        let base_url = settings.base_url.take().or(self.base_url.clone());
        let base_url =
            base_url.ok_or_else(|| invalid_argument!("`llm={name}` needs `base_url=URL` and `llm_model=NAME`"))?;
        settings.base_url = Some(base_url);
        ensure_argument!(
            settings.model.as_ref().is_some_and(|model| !model.is_empty()),
            "`llm={name}` needs `llm_model=NAME`"
        );
        if let Some(path) = &self.path {
            let mut addresses = settings.addresses()?;
            addresses.iter_mut().filter(|url| url.path() == "/").for_each(|url| url.set_path(path));
            settings.base_url = Some(Vec::from_iter(addresses.iter().map(|url| url.as_str())).join(","));
        }
        if settings.api_key_env == OPENAI_KEY {
            settings.api_key_env.clone_from(&self.api_key_env);
        }
        ensure_argument!(
            settings.max_cost.is_none() || settings.input_price.is_some(),
            "llm.max_cost needs llm.input_price and llm.output_price, which are 0 for a server that is free"
        );
        settings.check()?;
        Ok(settings)
    }
}
