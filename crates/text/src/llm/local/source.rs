//! From a model's name to its identity and its files.

use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use cross_common::{Progress, ensure_argument};
use serde::Deserialize;
use tempfile::NamedTempFile;

use super::{
    LocalSettings,
    convert::{self, Checkpoint, Config},
};
use crate::{Hub, json::read_json, lock::lock};

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
const TEMPLATE: &str = "chat_template.jinja";
const WEIGHTS: &str = "model.safetensors";
const WEIGHTS_INDEX: &str = "model.safetensors.index.json";

pub struct Files {
    pub gguf: PathBuf,
    /// Takes the place of the vocabulary in the GGUF.
    pub tokenizer: Option<PathBuf>,
}

pub struct Source<'a> {
    hub: &'a Hub,
    progress: &'a dyn Progress,
    /// A folder, or a repository if there is a `commit`.
    location: String,
    commit: Option<String>,
    /// The name of a GGUF file there; `None` for safetensors.
    gguf: Option<String>,
}

impl<'a> Source<'a> {
    pub fn find(settings: &LocalSettings, hub: &'a Hub, progress: &'a dyn Progress) -> Result<Self> {
        let (model, path) = (settings.model.as_str(), Path::new(&settings.model));
        if path.exists() {
            ensure_argument!(
                settings.revision.is_none(),
                "{model} is on this machine, so it has no revision to choose"
            );
            let file = if path.is_file() { Some(path.to_owned()) } else { only_gguf(path)? };
            let folder = if path.is_file() { path.parent().unwrap_or(path) } else { path };
            let gguf = file.and_then(|file| Some(file.file_name()?.to_string_lossy().into_owned()));
            return Ok(Self {
                hub,
                progress,
                location: Path::new(".").join(folder).display().to_string(),
                commit: None,
                gguf,
            });
        }
        let (repository, gguf) = match model.match_indices('/').nth(1) {
            Some((at, _)) => (&model[..at], Some(&model[at + 1..])),
            None => (model, None),
        };
        ensure_argument!(
            !is_gguf(repository) && gguf.is_none_or(is_gguf) && !Path::new(repository).exists() && !path.has_root(),
            "there is no file or folder {model}; a model on the hub is named owner/name, or owner/name/file.gguf"
        );
        let commit = Some(commit(hub, repository, settings.revision.as_deref(), gguf)?);
        Ok(Self { hub, progress, location: repository.to_owned(), commit, gguf: gguf.map(str::to_owned) })
    }

    pub fn identity(&self) -> Result<String> {
        let quantized = format!("q8_0-v{}", convert::VERSION);
        if let Some(commit) = &self.commit {
            return Ok(format!("{}@{commit}/{}", self.location, self.gguf.as_ref().unwrap_or(&quantized)));
        }
        if let Some(name) = &self.gguf {
            return Ok(format!("gguf:{}", self.content_hash(&self.file(name)?)?));
        }
        let Checkpoint { config, tokenizer, tokenizer_config, template, weights } = self.checkpoint()?;
        let mut hasher = blake3::Hasher::new();
        for path in [config, tokenizer, tokenizer_config].iter().chain(&template).chain(&weights) {
            hasher.update(self.content_hash(path)?.as_bytes());
        }
        Ok(format!("safetensors:{}/{quantized}", hasher.finalize()))
    }

    /// Downloads and quantizes what is missing.
    pub fn files(&self) -> Result<Files> {
        if let Some(name) = &self.gguf {
            return Ok(Files { gguf: self.file(name)?, tokenizer: None });
        }
        let name = Path::new(&self.location).file_name().filter(|_| self.commit.is_some()).unwrap_or("local".as_ref());
        let hash = blake3::hash(self.identity()?.as_bytes()).to_hex();
        let gguf = self.cache().join(format!("{}-{}-Q8_0.gguf", name.display(), &hash[..16]));
        if !gguf.exists() {
            let checkpoint = self.checkpoint()?;
            let quantize = || {
                fs::create_dir_all(self.cache())?;
                // One process at a time, so that the next can overwrite what a killed one left behind.
                let waiting = || self.progress.note("Waiting for another process that is quantizing the model.");
                let _turn = lock(&gguf.with_extension("lock"), waiting)?;
                if !gguf.exists() {
                    let partial = gguf.with_extension("partial");
                    convert::write_gguf(&checkpoint, &partial, self.progress).inspect_err(|_| {
                        fs::remove_file(&partial).ok();
                    })?;
                    fs::rename(partial, &gguf)?;
                    self.progress.note(&format!("Kept the quantized model in {}", gguf.display()));
                }
                anyhow::Ok(())
            };
            quantize().with_context(|| format!("cannot quantize {} into {}", self.location, self.cache().display()))?;
        }
        Ok(Files { gguf, tokenizer: Some(self.file(TOKENIZER)?) })
    }

    /// Inside the hub's cache, so that it is shared by workspaces and moves with `HF_HOME`.
    fn cache(&self) -> PathBuf {
        self.hub.cache.join(".cross")
    }

    fn file(&self, name: &str) -> Result<PathBuf> {
        self.hub.file(&self.location, self.commit.as_deref(), name, self.progress)
    }

    fn optional_file(&self, name: &str) -> Result<Option<PathBuf>> {
        self.hub.optional_file(&self.location, self.commit.as_deref(), name, self.progress)
    }

    fn checkpoint(&self) -> Result<Checkpoint> {
        #[derive(Deserialize)]
        struct Index {
            weight_map: HashMap<String, String>,
        }
        // Another architecture is refused before its weights are downloaded.
        let config = self.file(CONFIG)?;
        Config::read(&config)?;
        let (tokenizer, tokenizer_config) = (self.file(TOKENIZER)?, self.file(TOKENIZER_CONFIG)?);
        let template = self.optional_file(TEMPLATE)?;
        let weights = match self.optional_file(WEIGHTS)? {
            Some(whole) => vec![whole],
            None => match self.optional_file(WEIGHTS_INDEX)? {
                Some(index) => {
                    let shards: BTreeSet<_> = read_json::<Index>(&index)?.weight_map.into_values().collect();
                    shards.iter().map(|shard| self.file(shard)).collect::<Result<_>>()?
                }
                // One of the two is required, so a remembered absence is not trusted.
                None => vec![self.file(WEIGHTS)?],
            },
        };
        Ok(Checkpoint { config, tokenizer, tokenizer_config, template, weights })
    }

    /// Remembered for large files under their path, size and time, since reading gigabytes takes seconds.
    fn content_hash(&self, path: &Path) -> Result<String> {
        let hash = || {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            let stamp = format!("{:?}", (path.canonicalize()?, metadata.len(), metadata.modified()?));
            let folder = self.cache().join("hashes");
            let memo = folder.join(blake3::hash(stamp.as_bytes()).to_string());
            if let Some(hash) = fs::read(&memo).ok().and_then(|hex| blake3::Hash::from_hex(hex).ok()) {
                return Ok(hash.to_string());
            }
            let hash = blake3::Hasher::new().update_reader(file)?.finalize().to_string();
            let remember = || {
                fs::create_dir_all(&folder)?;
                let mut file = NamedTempFile::new_in(&folder)?;
                file.write_all(hash.as_bytes())?;
                anyhow::Ok(file.persist(&memo)?)
            };
            if metadata.len() > 64 << 20 {
                // A cache that cannot be written only costs time.
                remember().ok();
            }
            anyhow::Ok(hash)
        };
        hash().with_context(|| format!("cannot read {}", path.display()))
    }
}

fn is_gguf(name: &str) -> bool {
    name.to_lowercase().ends_with(".gguf")
}

/// The GGUF that a folder stands for, or `None` if it holds safetensors.
fn only_gguf(folder: &Path) -> Result<Option<PathBuf>> {
    if [WEIGHTS, WEIGHTS_INDEX].iter().any(|name| folder.join(name).exists()) {
        return Ok(None);
    }
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut found: Vec<_> =
        entries.flatten().map(|entry| entry.path()).filter(|path| is_gguf(&path.to_string_lossy())).collect();
    ensure!(!found.is_empty(), "found neither {WEIGHTS} nor a GGUF file in {}", folder.display());
    ensure_argument!(found.len() == 1, "{} holds {} GGUF files; name one of them", folder.display(), found.len());
    Ok(found.pop())
}

/// The commit that `revision` stands for.
fn commit(hub: &Hub, repository: &str, revision: Option<&str>, gguf: Option<&str>) -> Result<String> {
    hub.commit(repository, revision, gguf.unwrap_or(CONFIG))?.with_context(|| match gguf {
        Some(name) => format!("found no {name} in {repository}; check the model's name"),
        None => format!("found no {CONFIG} in {repository}; if it holds GGUF files, name one: {repository}/FILE.gguf"),
    })
}
