//! Model files, from a local folder, the Hugging Face cache or, failing both, the hub.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFError};

/// Tries at a transfer that breaks off. hf-hub itself repeats a request that the server turns away.
const TRANSFERS: usize = 3;
const NOTE_EVERY: Duration = Duration::from_secs(10);

/// Finds model files. A file that is in the cache, or that the cache knows to be absent, costs no request.
///
/// The cache is the one that Hugging Face's Python clients use. Downloads are announced on standard error.
#[derive(Clone, Debug)]
pub struct Hub {
    /// Never make a request.
    pub offline: bool,
    /// The hub's address; `None` for `HF_ENDPOINT` or else the public hub.
    pub endpoint: Option<String>,
    pub cache: PathBuf,
    /// A download that receives nothing for this long is given up.
    pub patience: Duration,
}

impl Hub {
    /// Honours `HF_HUB_OFFLINE` and `HF_HUB_DOWNLOAD_TIMEOUT` besides the variables that hf-hub reads.
    pub fn new(offline: bool) -> Hub {
        let is_on = |value: String| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str());
        let seconds = env::var("HF_HUB_DOWNLOAD_TIMEOUT").ok().and_then(|seconds| seconds.parse().ok());
        Hub {
            offline: offline || env::var("HF_HUB_OFFLINE").is_ok_and(is_on),
            endpoint: None,
            cache: hf_hub::resolve_cache_dir(),
            patience: Duration::from_secs(seconds.unwrap_or(60)),
        }
    }

    /// The path of the file `name` of `model`, which is a folder or a hub repository such as `owner/name`.
    /// `revision` is a branch, tag or commit of a repository; the default is `main`.
    pub fn file(&self, model: &str, revision: Option<&str>, name: &str) -> Result<PathBuf> {
        self.optional_file(model, revision, name)?.with_context(|| {
            format!("found no {name} in {model}; check the model's name, or give a folder that holds this file")
        })
    }

    /// Like [`Hub::file`], but `None` if the model has no such file.
    ///
    /// Offline, a file that was never asked for is an error and not `None`: to go on without it could be wrong.
    /// Ask for a required file first, since an absence is remembered under the commit that it brings.
    pub fn optional_file(&self, model: &str, revision: Option<&str>, name: &str) -> Result<Option<PathBuf>> {
        if Path::new(model).is_dir() {
            return Ok(Some(Path::new(model).join(name)).filter(|path| path.is_file()));
        }
        ensure!(is_repository(model), "{model} is neither a folder nor a hub repository of the form owner/name");
        let file = RemoteFile { hub: self, repository: model, revision: revision.unwrap_or("main"), name };
        if let Some(path) = file.cached_under("snapshots").filter(|path| path.exists()) {
            return Ok(Some(path));
        }
        if file.cached_under(".no_exist").is_some_and(|marker| marker.exists()) {
            return Ok(None);
        }
        ensure!(
            !self.offline,
            "{name} of {model} is not in the model cache ({}) and the hub is off limits; run once without --offline \
             and HF_HUB_OFFLINE, or give a folder that holds the model in place of its name",
            self.cache.display()
        );
        file.fetch().with_context(|| {
            format!(
                "cannot download {name} of {model}; check the name and the connection (a gated model needs \
                 HF_TOKEN), or put the model's files in a folder and give that in place of its name"
            )
        })
    }
}

/// Keeps a mistyped path from being sent to the hub.
fn is_repository(model: &str) -> bool {
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    model.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}

struct RemoteFile<'a> {
    hub: &'a Hub,
    repository: &'a str,
    revision: &'a str,
    name: &'a str,
}

impl RemoteFile<'_> {
    fn folder_name(&self) -> String {
        format!("models--{}", self.repository.replace('/', "--"))
    }

    /// Where the file stands in one section of the cache, once the revision's commit is known.
    fn cached_under(&self, section: &str) -> Option<PathBuf> {
        let folder = self.hub.cache.join(self.folder_name());
        let is_commit = self.revision.len() == 40 && self.revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        let commit = match is_commit {
            true => self.revision.to_owned(),
            false => fs::read_to_string(folder.join("refs").join(self.revision)).ok()?,
        };
        Some(folder.join(section).join(commit.trim()).join(self.name))
    }

    /// Runs on a thread of its own, so that the caller may be inside an async runtime or not.
    fn fetch(&self) -> Result<Option<PathBuf>> {
        let fetch = || {
            let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
            let fetched = runtime.block_on(self.download());
            runtime.shutdown_background();
            fetched
        };
        let fetched = thread::scope(|scope| scope.spawn(fetch).join()).map_err(|_| anyhow!("the download crashed"))?;
        match &fetched {
            Ok(Some(_)) => {}
            Ok(None) => self.remember_absence()?,
            Err(_) => self.remove_partial_files(),
        }
        fetched
    }

    async fn download(&self) -> Result<Option<PathBuf>> {
        let mut client = HFClient::builder().cache_dir(&self.hub.cache).retry_max_attempts(3);
        if let Some(endpoint) = &self.hub.endpoint {
            client = client.endpoint(endpoint);
        }
        let (owner, name) = hf_hub::split_id(self.repository);
        let repository = client.build()?.model(owner, name);

        let mut failure = anyhow!("no transfer was tried");
        for _ in 0..TRANSFERS {
            let watch = Arc::new(Watch::new(format!("{} of {}", self.name, self.repository)));
            let request = repository.download_file().filename(self.name).revision(self.revision);
            let outcome = tokio::select! {
                outcome = request.progress(watch.clone()).send() => outcome,
                () = watch.silence(self.hub.patience) => bail!("the hub sent nothing for {:?}", self.hub.patience),
            };
            let announced = watch.transfer().size;
            failure = match outcome {
                Ok(path) if announced == 0 || announced == fs::metadata(&path)?.len() => return Ok(Some(path)),
                // hf-hub stores whatever body it gets, even an error page.
                Ok(path) => {
                    let blob = path.canonicalize()?;
                    fs::remove_file(&path)?;
                    fs::remove_file(blob).ok();
                    anyhow!("what arrived is not the {announced} bytes that the hub announced")
                }
                Err(HFError::EntryNotFound { .. }) => return Ok(None),
                Err(error @ HFError::Request { .. }) if announced > 0 => error.into(),
                Err(error) => return Err(error.into()),
            };
        }
        Err(failure)
    }

    /// hf-hub does this only if the refusal names a commit, and a mirror's does not.
    fn remember_absence(&self) -> Result<()> {
        let Some(marker) = self.cached_under(".no_exist") else { return Ok(()) };
        fs::create_dir_all(marker.parent().unwrap_or(&self.hub.cache))?;
        Ok(fs::write(marker, "")?)
    }

    /// Spares those that another process holds the lock for, and so is still writing.
    fn remove_partial_files(&self) {
        let locks = self.hub.cache.join(".locks").join(self.folder_name());
        for blob in fs::read_dir(self.hub.cache.join(self.folder_name()).join("blobs")).into_iter().flatten().flatten()
        {
            let name = blob.file_name();
            let Some(etag) = name.to_str().and_then(|name| name.strip_suffix(".incomplete")) else { continue };
            if let Ok(lock) = File::open(locks.join(format!("{etag}.lock")))
                && lock.try_lock().is_ok()
            {
                fs::remove_file(blob.path()).ok();
            }
        }
    }
}

/// Tells the user of a transfer, and notices when it stalls.
struct Watch {
    subject: String,
    transfer: Mutex<Transfer>,
}

struct Transfer {
    size: u64,
    received: u64,
    last_news: Instant,
    last_note: Instant,
}

impl Watch {
    fn new(subject: String) -> Watch {
        let now = Instant::now();
        Watch { subject, transfer: Mutex::new(Transfer { size: 0, received: 0, last_news: now, last_note: now }) }
    }

    fn transfer(&self) -> MutexGuard<'_, Transfer> {
        self.transfer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends once nothing has arrived for `patience`.
    async fn silence(&self, patience: Duration) {
        loop {
            let quiet = self.transfer().last_news.elapsed();
            let Some(left) = patience.checked_sub(quiet) else { return };
            tokio::time::sleep(left).await;
        }
    }
}

impl ProgressHandler for Watch {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else { return };
        let mut transfer = self.transfer();
        let received = match event {
            DownloadEvent::Start { total_bytes, .. } => {
                eprintln!("Downloading {} ({:.1} MB)", self.subject, *total_bytes as f64 / 1e6);
                (transfer.size, transfer.last_news) = (*total_bytes, Instant::now());
                return;
            }
            DownloadEvent::Progress { files } => files.iter().map(|file| file.bytes_completed).sum(),
            DownloadEvent::AggregateProgress { bytes_completed, .. } => *bytes_completed,
            DownloadEvent::Complete => return,
        };
        if received > transfer.received {
            (transfer.received, transfer.last_news) = (received, Instant::now());
            if transfer.last_note.elapsed() >= NOTE_EVERY {
                transfer.last_note = Instant::now();
                eprintln!("  {:.0} of {:.0} MB", received as f64 / 1e6, transfer.size as f64 / 1e6);
            }
        }
    }
}
