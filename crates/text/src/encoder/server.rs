//! Text vectors from an OpenAI-compatible server.

use anyhow::{Result, ensure};

use super::checkpoint::Identity;
use crate::{
    excerpt,
    llm::{RemoteModel, RemoteSettings},
};

const TEXTS_PER_REQUEST: usize = 64;

pub struct Server<'a> {
    model: RemoteModel<'a>,
    max_tokens: usize,
    pub identity: Identity,
}

impl<'a> Server<'a> {
    /// A server's model goes by its name. Its width, unless that is known, is found with one word.
    pub fn new(
        settings: &'a RemoteSettings,
        name: &str,
        known: Option<Identity>,
        max_tokens: usize,
        offline: bool,
    ) -> Result<Server<'a>> {
        let model = RemoteModel::new(settings, offline)?;
        let width = known.map_or_else(|| anyhow::Ok(model.embed(&["width"])?[0].len()), |known| Ok(known.width))?;
        ensure!(width > 0, "the server gave an empty vector");
        Ok(Server { model, max_tokens, identity: Identity { digest: blake3::hash(name.as_bytes()).into(), width } })
    }

    /// One unit vector a text, end to end.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<f32>> {
        let mut all = Vec::new();
        for texts in texts.chunks(TEXTS_PER_REQUEST) {
            // Servers refuse the empty string, which is all that a blank text leaves.
            let starts: Vec<_> = texts.iter().map(|text| excerpt(text, self.max_tokens)).collect();
            let starts: Vec<_> = starts.iter().map(|start| if start.is_empty() { "(blank)" } else { start }).collect();
            for vector in self.model.embed(&starts)? {
                let (length, width) = (vector.iter().map(|x| x * x).sum::<f32>().sqrt(), self.identity.width);
                ensure!(
                    vector.len() == width && length.is_finite(),
                    "the server's vectors are not all of {width} finite numbers"
                );
                all.extend(vector.iter().map(|x| x / length.max(1e-12)));
            }
        }
        Ok(all)
    }
}
