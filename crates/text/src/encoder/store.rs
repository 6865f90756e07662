//! Text vectors through the cache: each distinct text is embedded once for each encoder and token cap.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use candle_core::Device;
use cross_common::{Progress, Silent, invalid_argument};
use cross_graph::{TextId, Texts};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use sqlx::{QueryBuilder, Sqlite};

use super::{
    Encoder, EncoderSettings, LazyEncoder, Vectors,
    checkpoint::{Checkpoint, Identity},
    served_models::ServedModels,
    server::{EmbeddingServer, ServedEncoder},
    settings::hasher,
    table::TableFile,
    tokens::readable_part,
};
use crate::{
    Cache, Hub,
    cache::{KEYS_PER_QUERY, checksum},
    llm::Access,
};

/// Texts embedded between two commits, which is all that an interruption loses.
const TEXTS_PER_THREAD: usize = 256;
/// Text Embeddings Inference takes no more by default.
const TEXTS_PER_REQUEST: usize = 32;

type Key = [u8; 32];

/// Where vectors are kept, and how the missing ones are made.
pub struct VectorStore<'a> {
    /// The cache of single vectors.
    pub cache: &'a Cache,
    /// The folder of the mapped tables.
    pub folder: PathBuf,
    /// Where an encoder's files come from.
    pub hub: Hub,
    /// Where an encoder runs.
    pub device: Device,
    /// How to call the server that the settings name. `None` forbids it.
    pub server: Option<EmbeddingServer>,
}

impl VectorStore<'_> {
    /// The vector of each of `texts`. The model is downloaded and loaded only if the cache lacks one of them.
    pub fn vectors(&self, texts: &Texts, settings: &EncoderSettings, progress: &dyn Progress) -> Result<Vectors> {
        self.vectors_by(texts, settings, None, progress)
    }

    /// Embeds texts for a saved run, whose `encoder` has this [digest](Vectors::encoder) and width. Whatever its server holds
    /// now, the vectors are that encoder's.
    pub fn more_vectors(
        &self,
        texts: &Texts,
        settings: &EncoderSettings,
        (encoder, width): (&str, usize),
        progress: &dyn Progress,
    ) -> Result<Vectors> {
        let encoder = Identity { digest: blake3::Hash::from_hex(encoder)?.into(), width };
        self.vectors_by(texts, settings, Some(encoder), progress)
    }

    fn vectors_by(
        &self,
        texts: &Texts,
        settings: &EncoderSettings,
        wanted: Option<Identity>,
        progress: &dyn Progress,
    ) -> Result<Vectors> {
        settings.check()?;
        if texts.parts().0.is_empty() {
            return Ok(Vectors::default());
        }
        let model = &settings.model;
        // A folder's files may have been edited, so they are always looked at.
        let is_folder = Path::new(model).is_dir();
        let remembered = match &settings.base_url {
            Some(_) if wanted.is_some() => wanted,
            Some(_) if self.server.as_ref().is_some_and(|server| !server.is_named) => None,
            Some(_) => ServedModels::new(self.cache, settings).last_seen()?,
            None if is_folder => None,
            None => self.remembered(model)?,
        };
        let job = |encoder| Job { store: self, texts, settings, encoder, progress };
        if let Some(encoder) = remembered
            && let Some(vectors) = job(encoder).run(None)?
        {
            return Ok(vectors);
        }

        if settings.base_url.is_some() {
            let (server, encoder) = self.call_server(texts, settings, wanted, progress)?;
            return job(encoder).run(Some(Source::Server(&server)))?.context("some texts were not embedded");
        }

        let checkpoint = Checkpoint::find(model, &self.hub, progress)?;
        let encoder = checkpoint.identity()?;
        if !is_folder && remembered != Some(encoder) {
            if remembered.is_some() {
                progress.note(&format!("{model} has changed since it was last used, so texts are embedded anew"));
            }
            self.remember(model, encoder)?;
        }
        job(encoder).run(Some(Source::Files(&checkpoint)))?.context("some texts were not embedded")
    }

    /// The rows that `texts` would have in the table that `encoder` made, end to end. They go through the cache, and
    /// no table is written.
    pub fn rows(&self, texts: &[&str], encoder: &LazyEncoder) -> Result<Vec<i16>> {
        let Some(identity) = encoder.identity else { return Ok(Vec::new()) };
        let settings = &encoder.settings;
        let mut all = Vec::with_capacity(texts.len() * identity.width);
        for chunk in texts.chunks(KEYS_PER_QUERY) {
            let mut table = Texts::default();
            let ids: Vec<TextId> = chunk.iter().map(|text| table.push(text)).collect();
            let job = Job { store: self, texts: &table, settings, encoder: identity, progress: &Silent };
            let mut missing = Vec::new();
            let mut rows = job.cached_rows(&ids, &mut missing)?;
            let keep = |id, row: &[i16]| {
                rows[id as usize * row.len()..][..row.len()].copy_from_slice(row);
                Ok(())
            };
            if !missing.is_empty() && settings.base_url.is_some() {
                let (server, _) = self.call_server(&table, settings, Some(identity), &Silent)?;
                job.embed(|texts| server.embed_some(texts), TEXTS_PER_REQUEST, &missing, keep)?;
            } else if !missing.is_empty() {
                let model = encoder.load(&self.hub, &self.device)?;
                job.embed(|texts| model.embed(texts), local_batch(), &missing, keep)?;
            }
            all.append(&mut rows);
        }
        Ok(all)
    }

    /// The unit vector of one text under a local `encoder`. The cache is not written, so a query leaves no trace.
    pub fn unstored(&self, text: &str, encoder: &LazyEncoder) -> Result<Vec<f32>> {
        encoder.load(&self.hub, &self.device)?.embed(&[text])
    }

    /// The encoder of the settings' server, with its identity, which must be the `wanted` one if there is one.
    fn call_server<'s>(
        &'s self,
        texts: &Texts,
        settings: &EncoderSettings,
        wanted: Option<Identity>,
        progress: &'s dyn Progress,
    ) -> Result<(ServedEncoder<'s>, Identity)> {
        let remote = self.server.as_ref().ok_or_else(|| {
            let address = settings.base_url.as_deref().unwrap_or_default();
            invalid_argument!(
                "some texts have no vector yet, and a saved run calls its server only if you name it again: open the \
                 run with `base_url={address}`"
            )
        })?;
        self.cache.ensure_writable()?;
        let access = Access { offline: remote.offline, meter: self.cache.meter(), progress };
        let server = ServedEncoder::new(&remote.settings, settings.max_tokens, access)?;
        let sample = |encoder| {
            let found = Job { store: self, texts, settings, encoder, progress }.first_cached()?;
            Ok(found.map(|(id, row)| (texts.get(id), row)))
        };
        let identity = ServedModels::new(self.cache, settings).identify(&server, wanted, remote.is_named, sample)?;
        Ok((server, identity))
    }

    fn remembered(&self, repository: &str) -> Result<Option<Identity>> {
        let query = sqlx::query_as("SELECT digest, width FROM encoders WHERE repository = ?").bind(repository);
        let row: Option<(Vec<u8>, u32)> = self.cache.block_on(query.fetch_optional(self.cache.pool()))?;
        Ok(row.and_then(|(digest, width)| Some(Identity { digest: digest.try_into().ok()?, width: width as usize })))
    }

    fn remember(&self, repository: &str, encoder: Identity) -> Result<()> {
        let query = sqlx::query("INSERT OR REPLACE INTO encoders (repository, digest, width) VALUES (?, ?, ?)");
        let query = query.bind(repository).bind(&encoder.digest[..]).bind(encoder.width as u32);
        self.cache.block_on(query.execute(self.cache.pool()))?;
        Ok(())
    }

    /// A damaged vector counts as missing, and is made again. Those of earlier releases have no checksum.
    fn read(&self, keys: &[Key]) -> Result<FxHashMap<Vec<u8>, Vec<u8>>> {
        let mut query = QueryBuilder::<Sqlite>::new("SELECT key, vector, checksum FROM vectors WHERE key IN (");
        let mut list = query.separated(",");
        for key in keys {
            list.push_bind(&key[..]);
        }
        let rows = self.cache.block_on(query.push(")").build_query_as().fetch_all(self.cache.pool()));
        let rows: Vec<(Vec<u8>, Vec<u8>, Option<i64>)> = rows.context("cannot read text vectors from the cache")?;
        let whole = rows.into_iter().filter(|(key, vector, sum)| sum.is_none_or(|sum| sum == checksum(&[key, vector])));
        Ok(whole.map(|(key, vector, _)| (key, vector)).collect())
    }

    fn write(&self, keys: &[Key], vectors: &[i16]) -> Result<()> {
        if self.cache.is_read_only() {
            return Ok(());
        }
        let mut query = QueryBuilder::<Sqlite>::new("INSERT OR REPLACE INTO vectors (key, vector, checksum) ");
        query.push_values(keys.iter().zip(vectors.chunks(vectors.len() / keys.len())), |mut row, (key, vector)| {
            let bytes = Vectors::to_bytes(vector);
            let sum = checksum(&[key, &bytes]);
            row.push_bind(&key[..]).push_bind(bytes).push_bind(sum);
        });
        let written = self.cache.block_on(query.build().persistent(false).execute(self.cache.pool()));
        written.map(drop).context("cannot write text vectors to the cache")
    }
}

enum Source<'a> {
    Files(&'a Checkpoint),
    Server(&'a ServedEncoder<'a>),
}

/// One table of texts under one encoder.
struct Job<'a> {
    store: &'a VectorStore<'a>,
    texts: &'a Texts,
    settings: &'a EncoderSettings,
    encoder: Identity,
    progress: &'a dyn Progress,
}

impl Job<'_> {
    /// Without a source, `None` as soon as a text turns out not to be in the cache.
    fn run(&self, source: Option<Source>) -> Result<Option<Vectors>> {
        let table = TableFile::new(&self.store.folder, self.texts, self.settings, self.encoder);
        let table = table.of_dataset(self.store.cache.dataset());
        if let Some(vectors) = table.open() {
            return Ok(Some(vectors));
        }

        let unwritable = || format!("cannot write text vectors in {}", self.store.folder.display());
        let draft = if self.store.cache.is_read_only() { table.draft_in_memory() } else { table.draft() };
        let mut draft = draft.with_context(unwritable)?;
        let mut missing = Vec::new();
        for ids in self.batches() {
            let rows = self.cached_rows(&ids, &mut missing)?;
            if source.is_none() && !missing.is_empty() {
                return Ok(None);
            }
            draft.write(ids[0], &rows).with_context(unwritable)?;
        }
        let keep = |id, row: &[i16]| draft.write(id, row).with_context(unwritable);
        match source.filter(|_| !missing.is_empty()) {
            Some(Source::Files(checkpoint)) => {
                let encoder = Encoder::of(checkpoint, self.settings, &self.store.device)?;
                self.embed(|texts| encoder.embed(texts), local_batch(), &missing, keep)?;
            }
            Some(Source::Server(server)) => {
                self.embed(|texts| server.embed_some(texts), TEXTS_PER_REQUEST, &missing, keep)?
            }
            None => {}
        }
        draft.finish().map(Some).with_context(unwritable)
    }

    /// The ids of all the texts, as many at a time as one query takes.
    fn batches(&self) -> impl Iterator<Item = Vec<TextId>> {
        let count = self.texts.len() as TextId;
        (0..count).step_by(KEYS_PER_QUERY).map(move |first| (first..count).take(KEYS_PER_QUERY).collect())
    }

    /// The first text that the cache has a vector of, with that vector.
    fn first_cached(&self) -> Result<Option<(TextId, Vec<i16>)>> {
        for ids in self.batches() {
            let keys = self.keys(&ids);
            let found = self.store.read(&keys)?;
            if let Some((&id, bytes)) = ids.iter().zip(&keys).find_map(|(id, key)| Some((id, found.get(&key[..])?))) {
                return Ok(Some((id, Vectors::from_bytes(bytes))));
            }
        }
        Ok(None)
    }

    fn keys(&self, ids: &[TextId]) -> Vec<Key> {
        let hasher = hasher(self.encoder, self.settings);
        let text = |id| readable_part(self.texts.get(id), self.settings.max_tokens);
        ids.par_iter().map(|&id| hasher.clone().update(text(id).as_bytes()).finalize().into()).collect()
    }

    /// A text that the cache lacks gets a row of zeros, and is added to `missing` unless it is empty.
    fn cached_rows(&self, ids: &[TextId], missing: &mut Vec<TextId>) -> Result<Vec<i16>> {
        let keys = self.keys(ids);
        let texts = self.texts;
        self.store.cache.record_vectors(&keys, |index| texts.get(ids[index]))?;
        let found = self.store.read(&keys)?;
        let mut rows = vec![0; ids.len() * self.encoder.width];
        for ((&id, key), row) in ids.iter().zip(&keys).zip(rows.chunks_mut(self.encoder.width)) {
            match found.get(&key[..]).filter(|bytes| bytes.len() == size_of_val(row)) {
                Some(bytes) => {
                    row.iter_mut().zip(bytes.as_chunks().0).for_each(|(x, &pair)| *x = i16::from_le_bytes(pair))
                }
                None if self.texts.get(id).is_empty() => {}
                None => missing.push(id),
            }
        }
        Ok(rows)
    }

    /// Embeds and stores the `missing` texts. `embed` is given up to `batch` at a time, and may do only the first few.
    fn embed(
        &self,
        embed: impl Fn(&[&str]) -> Result<Vec<f32>>,
        batch: usize,
        mut missing: &[TextId],
        mut keep: impl FnMut(TextId, &[i16]) -> Result<()>,
    ) -> Result<()> {
        self.progress.start("Embedding texts", missing.len() as u64);
        while !missing.is_empty() {
            let texts: Vec<&str> = missing.iter().take(batch).map(|&id| self.texts.get(id)).collect();
            let rows = Vectors::stored(&embed(&texts)?);
            let (ids, rest) = missing.split_at(rows.len() / self.encoder.width);
            missing = rest;
            self.store.write(&self.keys(ids), &rows)?;
            for (&id, row) in ids.iter().zip(rows.chunks(self.encoder.width)) {
                keep(id, row)?;
            }
            self.progress.advance(ids.len() as u64);
        }
        Ok(())
    }
}

fn local_batch() -> usize {
    (TEXTS_PER_THREAD * rayon::current_num_threads()).min(KEYS_PER_QUERY)
}
