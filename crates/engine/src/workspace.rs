//! The folder that holds a user's cache, imported data and runs.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result};
use candle_core::{Device, utils};
use cross_common::{Progress, invalid_argument};
use cross_data::{Dataset, Library};
use cross_graph::Texts;
use cross_text::{Cache, EncoderSettings, Hub, RemoteSettings, SetStatus, Summarizer, VectorStore, Vectors};
use tempfile::TempDir;

use crate::config::{Choice, Config, Presets, Resource, ResourceKind, Resources};

const CACHE: &str = "cache.sqlite";

/// Where things are kept, and what this machine may use. Making one touches no file, and clones share its cache.
#[derive(Clone)]
pub struct Workspace {
    pub home: PathBuf,
    /// A folder of datasets, searched before the workspace.
    pub data_dir: Option<PathBuf>,
    /// Download nothing, and call no server outside this machine.
    pub offline: bool,
    pub device: Device,
    pub resources: &'static Resources,
    cache: Arc<OnceLock<Arc<Cache>>>,
    /// Holds the cache and the tables of vectors in place of `home`.
    private: Option<Arc<TempDir>>,
}

impl Workspace {
    pub fn new(home: impl Into<PathBuf>, resources: &'static Resources) -> Workspace {
        let (home, cache) = (home.into(), Arc::default());
        Workspace { home, data_dir: None, offline: false, device: Device::Cpu, resources, cache, private: None }
    }

    /// Chooses `cpu`, `cuda` or `metal`.
    pub fn use_device(&mut self, name: &str) -> Result<()> {
        self.device = match name {
            "cpu" => Device::Cpu,
            "cuda" if utils::cuda_is_available() => Device::new_cuda(0).context("cannot use the CUDA device")?,
            "metal" if utils::metal_is_available() => Device::new_metal(0).context("cannot use the Metal device")?,
            _ => return Err(invalid_argument!("this build has no support for the device `{name}`: use --device cpu")),
        };
        Ok(())
    }

    /// This workspace with a copy of its cache in a temporary folder, which goes when it does. SQLite's locks fail on
    /// shared file systems, so that is how the machines of a cluster share a workspace.
    pub fn with_private_cache(&self) -> Result<Workspace> {
        let (shared, private) = (self.home.join(CACHE), TempDir::new().context("cannot make a temporary folder")?);
        anyhow::ensure!(
            !shared.with_extension("sqlite-wal").exists(),
            "{} is in use, or its last user was killed: let `cross bench --prepare` finish first",
            shared.display()
        );
        if shared.exists() {
            fs::copy(&shared, private.path().join(CACHE))
                .with_context(|| format!("cannot copy {}", shared.display()))?;
        }
        let (data_dir, device) = (self.data_dir.clone(), self.device.clone());
        Ok(Workspace {
            data_dir,
            device,
            offline: self.offline,
            private: Some(Arc::new(private)),
            ..Workspace::new(&self.home, self.resources)
        })
    }

    fn cache_folder(&self) -> &Path {
        self.private.as_deref().map_or(&self.home, TempDir::path)
    }

    pub fn library(&self) -> Library {
        Library::new(&self.home, self.data_dir.as_deref())
    }

    /// The dataset of this name or path. Without one: the dataset last summarised here, and else `demo`.
    pub fn dataset(&self, name: Option<&str>) -> Result<Dataset> {
        match name {
            Some(name) => self.library().open(name),
            None => self.last_summarised(SetStatus::Finished)?.map_or_else(|| self.library().open("demo"), Ok),
        }
    }

    /// The dataset that last got summaries of this status, if any has.
    pub fn last_summarised(&self, status: SetStatus) -> Result<Option<Dataset>> {
        if !self.home.join(CACHE).exists() {
            return Ok(None);
        }
        let Some((name, reference)) = self.cache()?.last_summarised(status)? else { return Ok(None) };
        // The workspace or the data folder may have moved since.
        let found = self.library().open(&reference).or_else(|error| self.library().open(&name).or(Err(error)));
        found.map(Some).context("cannot open the dataset last summarised; name one with --dataset")
    }

    /// The cache of summaries and text vectors, opened on first use.
    pub fn cache(&self) -> Result<&Arc<Cache>> {
        if let Some(cache) = self.cache.get() {
            return Ok(cache);
        }
        let cache = Cache::open(&self.cache_folder().join(CACHE), &self.resources.migrations)?;
        Ok(self.cache.get_or_init(|| Arc::new(cache)))
    }

    /// A config, protocol, LLM preset or prompt: the file at the path `name`, else the workspace's file of that name
    /// (such as `prompts/mail.jinja`), else the built-in one.
    pub fn resource(&self, kind: ResourceKind, name: &str) -> Result<Resource> {
        self.resources.find(&self.home, kind, name)
    }

    /// Those of the built-in prompts for summaries, and of the workspace's own.
    pub fn prompt_names(&self) -> BTreeSet<String> {
        let files = fs::read_dir(self.home.join("prompts")).into_iter().flatten().flatten();
        let own = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".jinja")?.to_owned()));
        own.chain(self.resources.built_in(ResourceKind::Prompts).map(|(name, _)| name.to_owned())).collect()
    }

    /// The presets that a config is resolved from.
    pub fn presets(&self) -> Presets<'_> {
        Presets { home: &self.home, resources: self.resources }
    }

    /// Every setting at its default.
    pub fn default_config(&self) -> Config {
        self.presets().default_config()
    }

    /// The config of a chosen model. A `KEY=VALUE` that would make no difference to it is refused.
    pub fn choose(&self, choice: &Choice) -> Result<Config> {
        self.presets().choose(choice)
    }

    /// The vector of each of `texts`, embedding only those that the cache lacks.
    pub fn vectors(&self, texts: &Texts, settings: &EncoderSettings, progress: &dyn Progress) -> Result<Vectors> {
        let server = RemoteSettings {
            base_url: settings.base_url.clone(),
            model: Some(settings.model.clone()),
            ..self.default_config().llm
        };
        VectorStore { server: Some(server), ..self.vector_store()? }.vectors(texts, settings, progress)
    }

    /// The store of text vectors, which calls no server.
    pub(crate) fn vector_store(&self) -> Result<VectorStore<'_>> {
        let folder = self.cache_folder().join("vectors");
        let hub = Hub::new(self.offline);
        Ok(VectorStore { cache: self.cache()?, folder, hub, device: self.device.clone(), server: None })
    }

    /// What writes summaries through this workspace's cache.
    pub fn summarizer(&self) -> Result<Summarizer<'_>> {
        Ok(Summarizer {
            cache: self.cache()?,
            hub: Hub::new(self.offline),
            device: self.device.clone(),
            offline: self.offline,
            loaded: Default::default(),
        })
    }

    /// The defaults, then each of `presets` (a name such as `paper`, or a file), then each `KEY=VALUE` of `sets`.
    pub fn config(&self, presets: &[String], sets: &[String]) -> Result<Config> {
        let files: Vec<_> =
            presets.iter().map(|name| self.resource(ResourceKind::Configs, name)).collect::<Result<_>>()?;
        let config = self.default_config().with(&files, sets)?;
        config.check()?;
        Ok(config)
    }
}
