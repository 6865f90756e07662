//! The one LLM server that a saved run may call.

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument};
use cross_text::{Recipe, Writer};

/// The user's leave to have a server write the summaries that a saved run lacks. By default there is none, since a call
/// sends text away and may cost money.
#[derive(Clone, Debug, Default)]
pub struct ServerPermit {
    base_url: Option<String>,
}

fn base_url(recipe: &Recipe) -> Option<&str> {
    let Writer::Remote { settings, .. } = &recipe.writer else { return None };
    Some(settings.base_url.as_deref()?.trim_end_matches('/'))
}

impl ServerPermit {
    /// Leave to call `url`, which must be the server of a run's recipe.
    pub fn for_recipe(recipe: Option<&Recipe>, url: &str) -> Result<ServerPermit> {
        let own = recipe.and_then(base_url);
        let own = own.ok_or_else(|| invalid_argument!("no server wrote the run's summaries: leave out --base-url"))?;
        ensure_argument!(own == url.trim_end_matches('/'), "the run's summaries were written by {own}, not by {url}");
        Ok(ServerPermit { base_url: Some(own.to_owned()) })
    }

    /// Whether the recipe's writer is that server.
    pub fn allows(&self, recipe: &Recipe) -> bool {
        self.base_url.is_some() && self.base_url.as_deref() == base_url(recipe)
    }
}
