//! The folder that holds a user's cache, imported data and runs.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result};
use cross_common::{Progress, invalid_argument};
use cross_data::{Dataset, Library};
use cross_graph::Texts;
use cross_nn::{Device, open_device};
use cross_text::{
    Cache, EmbeddingServer, EncoderSettings, Hub, OnNote, SetStatus, Summarizer, Usage, VectorStore, Vectors,
};
use tempfile::TempDir;

use crate::{
    config::{Choice, Config, Presets, Resource, ResourceKind, Resources},
    dataset_use::DatasetUse,
    permit::ServerPermit,
};

pub(crate) const CACHE: &str = "cache.sqlite";
/// The folder of the quick fits, one for each dataset.
pub const QUICK_FITS: &str = "quick-fits";
/// That of each dataset's whole chains of extracts.
pub(crate) const EXTRACTS: &str = "extracts";

/// The folder of a user's cache, imported data and runs, with what this machine may use. Making one touches no file,
/// and clones share its cache.
#[derive(Clone)]
pub struct Workspace {
    /// The folder.
    pub home: PathBuf,
    /// A folder of datasets, searched before the workspace.
    pub data_dir: Option<PathBuf>,
    /// Whether downloads, and servers outside this machine, are forbidden.
    pub offline: bool,
    /// Where tensors live.
    pub device: Device,
    /// The built-in configs and prompts.
    pub resources: &'static Resources,
    /// Who is told of downloads and refusals while a prompted model scores, which reports no progress of its own.
    pub on_note: Option<OnNote>,
    /// The servers that the runs which it opens may call; by default none.
    pub permit: ServerPermit,
    cache: Arc<OnceLock<Arc<Cache>>>,
    /// Holds the cache and the tables of vectors in place of `home`.
    private: Option<Arc<TempDir>>,
    /// The dataset that it works on, if it has been told.
    pub(crate) in_use: Option<DatasetUse>,
}

impl Workspace {
    /// The workspace in `home`, on the CPU and online.
    pub fn new(home: impl Into<PathBuf>, resources: &'static Resources) -> Workspace {
        let (home, cache) = (home.into(), Arc::default());
        Workspace {
            home,
            data_dir: None,
            offline: false,
            device: Device::Cpu,
            resources,
            on_note: None,
            permit: ServerPermit::default(),
            cache,
            private: None,
            in_use: None,
        }
    }

    /// Chooses `cpu`, `cuda` or `metal`.
    pub fn use_device(&mut self, name: &str) -> Result<()> {
        let lacking = || invalid_argument!("this build has no support for the device `{name}`: use `device=cpu`");
        self.device =
            open_device(name).ok_or_else(lacking)?.with_context(|| format!("cannot use the device `{name}`"))?;
        Ok(())
    }

    /// This workspace with a copy of its cache in a temporary folder, which goes when it does. SQLite's locks fail on
    /// shared file systems, so that is how the machines of a cluster share a workspace.
    ///
    /// The copy is of `snapshot`, which [`Workspace::copy_cache_to`] wrote. Without one, nobody may have the cache open.
    pub fn with_private_cache(&self, snapshot: &Path) -> Result<Workspace> {
        let private = TempDir::new().context("cannot make a temporary folder")?;
        let shared = if snapshot.exists() { snapshot.to_owned() } else { self.home.join(CACHE) };
        let state =
            || (shared.with_extension("sqlite-wal").exists(), shared.metadata().and_then(|file| file.modified()).ok());
        let (is_open, modified) = state();
        if !is_open && modified.is_some() {
            fs::copy(&shared, private.path().join(CACHE))
                .with_context(|| format!("cannot copy {}", shared.display()))?;
        }
        anyhow::ensure!(
            !is_open && (shared == snapshot || state() == (false, modified)),
            "{} is in use, or its last user was killed: run `cross bench --prepare` first",
            shared.display()
        );
        let (data_dir, device) = (self.data_dir.clone(), self.device.clone());
        Ok(Workspace {
            data_dir,
            device,
            offline: self.offline,
            on_note: self.on_note.clone(),
            private: Some(Arc::new(private)),
            ..Workspace::new(&self.home, self.resources)
        })
    }

    /// This workspace with its cache as that is now. A read-only cache is a copy, which misses what others have added.
    pub(crate) fn refreshed(&self) -> Workspace {
        let is_copy = self.cache.get().is_some_and(|cache| cache.is_read_only());
        Workspace { cache: if is_copy { Arc::default() } else { self.cache.clone() }, ..self.clone() }
    }

    fn cache_folder(&self) -> &Path {
        self.private.as_deref().map_or(&self.home, TempDir::path)
    }

    /// The file in one of its folders that remembers what was derived from the dataset of this origin.
    pub fn derived_file(&self, folder: &str, origin: &str) -> PathBuf {
        self.home.join(folder).join(format!("{:016x}", cross_text::mark(origin)))
    }

    /// The datasets that it can reach.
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
        let found = self
            .library()
            .open(&self.library().locate(&reference)?)
            .or_else(|error| self.library().open(&name).or(Err(error)));
        found.map(Some).context("cannot open the dataset last summarised; name one with `dataset`")
    }

    /// The cache of summaries and text vectors, opened on first use.
    pub fn cache(&self) -> Result<&Arc<Cache>> {
        let shared = self.shared_cache()?;
        let Some(own) = &self.in_use else { return Ok(shared) };
        Ok(own.cache.get_or_init(|| Arc::new(shared.for_dataset(&own.origin))))
    }

    /// The cache, recording for no dataset, unless the workspace has none yet.
    pub(crate) fn existing_cache(&self) -> Result<Option<&Cache>> {
        self.cache_folder().join(CACHE).exists().then(|| Ok(&**self.shared_cache()?)).transpose()
    }

    fn shared_cache(&self) -> Result<&Arc<Cache>> {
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

    /// The names of the built-in prompts for summaries, and of the workspace's own.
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

    /// The vector of each of `texts`, embedding only those that the cache lacks. A server is called with the default
    /// `[llm]` settings: [`Workspace::vectors_under`] takes a config's own.
    pub fn vectors(&self, texts: &Texts, settings: &EncoderSettings, progress: &dyn Progress) -> Result<Vectors> {
        self.vectors_under(texts, &Config { encoder: settings.clone(), ..self.default_config() }, progress)
    }

    /// The vector of each of `texts` by the config's encoder, whose server keeps to its timeout, retries and cap on money.
    pub fn vectors_under(&self, texts: &Texts, config: &Config, progress: &dyn Progress) -> Result<Vectors> {
        self.vector_store_calling(config)?.vectors(texts, &config.encoder, progress)
    }

    /// The store of text vectors, which may call the config's server.
    pub(crate) fn vector_store_calling(&self, config: &Config) -> Result<VectorStore<'_>> {
        let name = config.summaries.llm.as_deref().unwrap_or("extractive");
        let llm =
            self.presets().server(name)?.map_or(Ok(config.llm.clone()), |preset| preset.apply(name, &config.llm))?;
        let mut server = EmbeddingServer::new(&config.encoder, &llm, self.offline)?;
        if let Some(server) = &mut server {
            // The default is the name of the local encoder, which says nothing of a server's.
            server.is_named &= config.encoder.model != self.default_config().encoder.model;
        }
        Ok(VectorStore { server, ..self.vector_store()? })
    }

    /// What servers have billed through this workspace and its clones, or `None` if none has answered.
    pub fn billed(&self) -> Option<Usage> {
        self.cache.get()?.billed()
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
