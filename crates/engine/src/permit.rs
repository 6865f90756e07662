//! The servers that a saved run may call.

use anyhow::Result;
use cross_common::ensure_argument;
use cross_text::{Recipe, VectorStore, is_same_server};

use crate::{run::Run, workspace::Workspace};

/// The user's leave to have servers make the summaries and text vectors that a saved run lacks. By default there is
/// none, since a call sends text away and may cost money.
#[derive(Clone, Debug, Default)]
pub struct ServerPermit {
    addresses: Vec<String>,
}

impl ServerPermit {
    /// Leave to call these addresses, each of which must be one that the run was made with.
    pub fn for_run(run: &Run, addresses: &[String]) -> Result<ServerPermit> {
        let writer = run.manifest.recipe.as_ref().and_then(|recipe| recipe.writer.server());
        let servers =
            [("summaries were written", writer), ("texts were embedded", run.config.encoder.base_url.as_deref())];
        let servers = Vec::from_iter(servers.into_iter().filter_map(|(work, server)| Some((work, server?))));
        let made = Vec::from_iter(servers.iter().map(|(work, server)| format!("{work} by {server}"))).join(" and its ");
        let addresses = Vec::from_iter(addresses.iter().flat_map(|list| list.split(',')).map(str::to_owned));
        for address in &addresses {
            ensure_argument!(
                !servers.is_empty(),
                "no server made the run's summaries or vectors: leave out `base_url`"
            );
            let is_own = servers.iter().any(|(_, server)| is_same_server(server, address));
            ensure_argument!(is_own, "the run's {made}, not by {address}");
        }
        let permit = ServerPermit { addresses };
        for (work, server) in servers {
            let is_named = is_same_server(server, &permit.addresses.join(","));
            ensure_argument!(!is_named || permit.covers(server), "the run's {work} by {server}: name each of them");
        }
        Ok(permit)
    }

    /// Whether the recipe's writer is a server that may be called.
    pub fn allows(&self, recipe: &Recipe) -> bool {
        recipe.writer.server().is_some_and(|server| self.covers(server))
    }

    /// Whether each address in a value of `base_url` may be called.
    fn covers(&self, base_url: &str) -> bool {
        base_url.split(',').all(|server| self.addresses.iter().any(|address| is_same_server(address, server)))
    }
}

impl Run {
    /// Whether a server made its text vectors, and it has no permit to call that.
    pub fn lacks_encoder_permit(&self) -> bool {
        self.config.encoder.base_url.as_ref().is_some_and(|server| !self.permit.covers(server))
    }

    /// The workspace's store of text vectors, which calls the run's server only under its permit.
    pub(crate) fn vector_store<'w>(&self, workspace: &'w Workspace) -> Result<VectorStore<'w>> {
        match self.config.encoder.base_url.is_none() || self.lacks_encoder_permit() {
            true => workspace.vector_store(),
            false => workspace.vector_store_calling(&self.config),
        }
    }
}
