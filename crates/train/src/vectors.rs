//! Text vectors, kept in the workspace.

use anyhow::Result;
use cross_common::Progress;
use cross_graph::Texts;
use cross_text::{EncoderSettings, Hub, RemoteSettings, VectorStore, Vectors};

use crate::Workspace;

impl Workspace {
    /// The vector of each of `texts`, embedding only those that the cache lacks.
    pub fn vectors(&self, texts: &Texts, settings: &EncoderSettings, progress: &dyn Progress) -> Result<Vectors> {
        let server = RemoteSettings {
            base_url: settings.base_url.clone(),
            model: Some(settings.model.clone()),
            ..self.default_config().llm
        };
        VectorStore { server: Some(server), ..self.vector_store()? }.vectors(texts, settings, progress)
    }

    /// It calls no server.
    pub(crate) fn vector_store(&self) -> Result<VectorStore<'_>> {
        let (folder, hub, device) = (self.cache_folder().join("vectors"), Hub::new(self.offline), self.device.clone());
        Ok(VectorStore { cache: self.cache()?, folder, hub, device, server: None })
    }
}
