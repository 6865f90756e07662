//! Model files, from a local folder, the Hugging Face cache or, failing both, the hub.
//!
//! hf-hub looks files up in the cache. They are downloaded by plain HTTP with [`cross_http::Download`], since hf-hub's
//! own transfers have no timeout and do not wait for another process.

mod repository;

use std::{
    env,
    ffi::OsString,
    fmt, fs,
    path::{Component, Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use cross_common::Progress;
use cross_http::Download;

use self::repository::Repository;

/// Finds model files. A file that is in the cache, or an optional one that it knows to be absent, costs no request.
///
/// The cache is the one that Hugging Face's Python clients use.
#[derive(Clone)]
pub struct Hub {
    /// Whether requests are forbidden.
    pub offline: bool,
    /// The address of the hub or of a mirror.
    pub endpoint: String,
    /// The access token for gated models, which goes to `endpoint` alone.
    pub token: Option<String>,
    /// The cache's folder.
    pub cache: PathBuf,
    /// How long a download may receive nothing before the attempt is given up.
    pub patience: Duration,
}

impl Hub {
    /// The hub as the `HF_*` variables describe it to the Python clients.
    pub fn new(offline: bool) -> Hub {
        let text = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(expanded);
        let is_on = |name| text(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()));
        let user_cache = path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let home = path("HF_HOME").unwrap_or_else(|| user_cache.unwrap_or_else(env::temp_dir).join("huggingface"));
        let token_file = path("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token"));
        let token = text("HF_TOKEN").or_else(|| fs::read_to_string(token_file).ok());
        let token = token.map(|token| token.trim().to_owned());
        let seconds = text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
        Hub {
            offline: offline || is_on("HF_HUB_OFFLINE"),
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned()),
            token: token.filter(|token| !token.is_empty() && !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            cache: path("HF_HUB_CACHE").or_else(|| path("HUGGINGFACE_HUB_CACHE")).unwrap_or_else(|| home.join("hub")),
            patience: Duration::from_secs(seconds.unwrap_or(60)),
        }
    }

    /// The path of the file `name` of `model`, which is a folder or a hub repository such as `owner/name`.
    /// `revision` is a branch, tag or commit of a repository; the default is `main`.
    pub fn file(&self, model: &str, revision: Option<&str>, name: &str, progress: &dyn Progress) -> Result<PathBuf> {
        self.find(model, revision, name, progress)?.with_context(|| {
            format!("found no {name} in {model}; check the model's name, or give a folder that holds this file")
        })
    }

    /// Like [`Hub::file`], but `None` if the model has no such file.
    ///
    /// Offline, a file that was never asked for is an error and not `None`: to go on without it could be wrong.
    /// Ask for a required file first, since an absence is remembered only once the hub is known to have the model.
    pub fn optional_file(
        &self,
        model: &str,
        revision: Option<&str>,
        name: &str,
        progress: &dyn Progress,
    ) -> Result<Option<PathBuf>> {
        if Path::new(model).is_dir() {
            return self.find(model, revision, name, progress);
        }
        let repository = Repository::new(&self.cache, model, revision)?;
        if repository.cached(name).is_none() && repository.is_known_to_lack(name) {
            return Ok(None);
        }
        let found = self.find(model, revision, name, progress)?;
        if found.is_none() {
            repository.remember_absence(name);
        }
        Ok(found)
    }

    /// The commit that `revision` of a repository stands for, or `None` if the hub has no file `name` there. Nothing
    /// is downloaded.
    pub(crate) fn commit(&self, model: &str, revision: Option<&str>, name: &str) -> Result<Option<String>> {
        let repository = Repository::new(&self.cache, model, revision)?;
        match repository.known_commit() {
            Some(commit) => Ok(Some(commit)),
            None => self.online(model, name, || repository.resolve(&self.source(model, revision, name)?)),
        }
    }

    fn find(
        &self,
        model: &str,
        revision: Option<&str>,
        name: &str,
        progress: &dyn Progress,
    ) -> Result<Option<PathBuf>> {
        if Path::new(model).is_dir() {
            return Ok(Some(Path::new(model).join(name)).filter(|path| path.is_file()));
        }
        let repository = Repository::new(&self.cache, model, revision)?;
        match repository.cached(name) {
            Some(path) => Ok(Some(path)),
            None => {
                self.online(model, name, || repository.download(name, self.source(model, revision, name)?, progress))
            }
        }
    }

    fn source(&self, model: &str, revision: Option<&str>, name: &str) -> Result<Download> {
        // A model's own files name its other files.
        let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(is_inside, "{name} is not a path inside the repository");
        let endpoint = self.endpoint.trim_end_matches('/');
        let revision = revision.unwrap_or("main").replace('/', "%2F");
        let mut source = Download::new(&format!("{endpoint}/{model}/resolve/{revision}/{name}"))?;
        source.token.clone_from(&self.token);
        source.patience = self.patience;
        Ok(source)
    }

    /// Makes `request` on a thread of its own, so that the caller may be inside an async runtime.
    fn online<T: Send>(&self, model: &str, name: &str, request: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        ensure!(
            !self.offline,
            "{name} of {model} is not in the model cache ({}) and the hub is off limits; run once without `offline` \
             and HF_HUB_OFFLINE, or give a folder that holds the model in place of its name",
            self.cache.display()
        );
        let outcome = std::thread::scope(|scope| scope.spawn(request).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).with_context(|| {
            format!(
                "cannot download {name} of {model}; check the name and the connection (a gated model needs \
                 HF_TOKEN), or put the model's files in a folder and give that in place of its name"
            )
        })
    }
}

/// A path with `~` and `$NAME` replaced, as the Python clients have it. No shell does that for a service or a `.env` file.
fn expanded(path: OsString) -> PathBuf {
    let Some(text) = path.to_str() else { return path.into() };
    let home = || env::home_dir()?.into_os_string().into_string().ok();
    shellexpand::full_with_context_no_errors(text, home, |name| env::var(name).ok()).into_owned().into()
}

impl fmt::Debug for Hub {
    /// Leaves the token out.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Hub").field("offline", &self.offline).field("cache", &self.cache).finish_non_exhaustive()
    }
}
