//! Text vectors, kept in the workspace.

use anyhow::Result;
use cross_graph::Texts;
use cross_text::{EncoderSettings, Hub, Progress, VectorStore, Vectors};

use crate::Workspace;

impl Workspace {
    /// The vector of each of `texts`, embedding only those that the cache lacks.
    pub fn vectors(&self, texts: &Texts, settings: &EncoderSettings, progress: &dyn Progress) -> Result<Vectors> {
        let (folder, hub, device) = (self.home.join("vectors"), Hub::new(self.offline), self.device.clone());
        VectorStore { cache: self.cache()?, folder, hub, device }.vectors(texts, settings, progress)
    }
}
