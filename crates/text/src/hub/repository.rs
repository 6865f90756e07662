//! One revision of a hub repository, in the cache and at the hub.

use std::{
    fs, io,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use cross_common::Progress;
use cross_http::{Download, header};
use hf_hub::{CacheRepo, Repo, RepoType};
use reqwest::StatusCode;

use crate::lock::lock;

const COMMIT_HEADER: &str = "x-repo-commit";
/// A 404 that gives no reason may come from a mirror that is catching up, so it is asked about this often.
const ASKS_PER_ABSENCE: usize = 3;
const PAUSE: Duration = Duration::from_millis(200);
/// A smaller file gets no progress bar.
const LARGE_FILE: u64 = 1_000_000;

pub(super) struct Repository<'a> {
    /// The cache's folder.
    root: &'a Path,
    model: &'a str,
    repo: Repo,
    cache: CacheRepo,
}

/// What the hub says of a file.
struct Metadata {
    commit: String,
    etag: String,
    size: Option<u64>,
}

impl<'a> Repository<'a> {
    /// Refuses a `model` that is not of the form `owner/name`, which keeps a mistyped path from being sent to the hub.
    pub fn new(root: &'a Path, model: &'a str, revision: Option<&str>) -> Result<Repository<'a>> {
        ensure!(
            model.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)),
            "{model} is neither a folder nor a hub repository of the form owner/name"
        );
        let repo = Repo::with_revision(model.to_owned(), RepoType::Model, revision.unwrap_or("main").to_owned());
        let cache = hf_hub::Cache::new(root.to_owned()).repo(repo.clone());
        Ok(Repository { root, model, repo, cache })
    }

    /// The revision's commit, if no request is needed to tell.
    pub fn known_commit(&self) -> Option<String> {
        let revision = self.repo.revision();
        if revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Some(revision.to_owned());
        }
        let snapshot = self.cache.get("")?;
        snapshot.file_name()?.to_str().filter(|&name| name != "snapshots").map(str::to_owned)
    }

    pub fn cached(&self, name: &str) -> Option<PathBuf> {
        Some(self.cache.pointer_path(&self.known_commit()?).join(name)).filter(|path| path.exists())
    }

    pub fn is_known_to_lack(&self, name: &str) -> bool {
        self.absence_marker(name).is_some_and(|marker| marker.exists())
    }

    /// Records that the repository lacks a file. A cache that cannot be written only costs a request next time.
    pub fn remember_absence(&self, name: &str) {
        if let Some(marker) = self.absence_marker(name) {
            create_folder_of(&marker).and_then(|()| fs::write(marker, "")).ok();
        }
    }

    /// `None` until the hub has been seen to have the commit, since a wrong endpoint answers 404 to everything.
    fn absence_marker(&self, name: &str) -> Option<PathBuf> {
        let commit = self.known_commit().filter(|commit| self.cache.pointer_path(commit).exists())?;
        Some(self.folder().join(".no_exist").join(commit).join(name))
    }

    /// Asks the hub for the revision's commit, by way of one of its files, and remembers it.
    pub fn resolve(&self, source: &Download) -> Result<Option<String>> {
        let Some(Metadata { commit, .. }) = self.metadata(source)? else { return Ok(None) };
        self.remember_commit(&commit)?;
        Ok(Some(commit))
    }

    /// Brings a file into the cache, or returns `None` if the repository lacks it.
    pub fn download(&self, name: &str, mut source: Download, progress: &dyn Progress) -> Result<Option<PathBuf>> {
        let Some(Metadata { commit, etag, size }) = self.metadata(&source)? else { return Ok(None) };
        source.size = size;
        let subject = format!("{name} of {}", self.model);
        let pointer = self.cache.pointer_path(&commit).join(name);
        let blob = self.folder().join("blobs").join(&etag);
        let lock_file = self.root.join(".locks").join(self.repo.folder_name()).join(format!("{etag}.lock"));
        create_folder_of(&lock_file).with_context(|| format!("cannot write in {}", self.root.display()))?;
        let _turn =
            lock(&lock_file, || progress.note(&format!("Waiting for another process that is downloading {subject}.")))?;
        if !pointer.exists() {
            if !blob.exists() {
                create_folder_of(&blob)?;
                save(&source, &blob, &subject, progress)?;
            }
            create_folder_of(&pointer)?;
            link(&blob, &pointer, name)?;
        }
        self.remember_commit(&commit)?;
        Ok(Some(pointer))
    }

    fn folder(&self) -> PathBuf {
        self.root.join(self.repo.folder_name())
    }

    fn metadata(&self, source: &Download) -> Result<Option<Metadata>> {
        for asked in 0..ASKS_PER_ABSENCE {
            thread::sleep(PAUSE * asked as u32);
            let (status, headers) = source.head(COMMIT_HEADER)?;
            let field = |name| header(&headers, name);
            match (status, field("x-error-code")) {
                (StatusCode::NOT_FOUND, Some("EntryNotFound")) => break,
                (StatusCode::NOT_FOUND, None) => continue,
                (_, Some(reason)) => bail!("the hub answered {status} ({reason})"),
                _ => ensure!(!status.is_client_error(), "the hub answered {status}"),
            }
            // A large file is a redirect to its storage, whose own length and tag are not the file's.
            let etag =
                field("x-linked-etag").or(field("etag")).map(|tag| tag.trim_start_matches("W/").trim_matches('"'));
            let size = field("x-linked-size").or(field("content-length").filter(|_| status.is_success()));
            let (commit, etag) = field(COMMIT_HEADER)
                .zip(etag)
                .filter(|(commit, etag)| is_name(commit) && is_name(etag))
                .context("the answer names no commit and file version, as a hub's does: check HF_ENDPOINT")?;
            let size = size.and_then(|size| size.parse().ok()).filter(|&size| size > 0);
            return Ok(Some(Metadata { commit: commit.to_owned(), etag: etag.to_owned(), size }));
        }
        Ok(None)
    }

    fn remember_commit(&self, commit: &str) -> io::Result<()> {
        fs::create_dir_all(self.cache.pointer_path(commit))?;
        if self.known_commit().as_deref() == Some(commit) {
            return Ok(());
        }
        // hf-hub's own `create_ref` empties the file first, which another process could see.
        let reference = self.folder().join("refs").join(self.repo.revision());
        cross_common::write_file(&reference, commit.as_bytes()).map_err(io::Error::other)
    }
}

fn is_name(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn create_folder_of(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn save(source: &Download, blob: &Path, subject: &str, progress: &dyn Progress) -> Result<()> {
    let size = source.size.unwrap_or(0);
    if size < LARGE_FILE {
        return source.save(blob, &mut |_, _| {});
    }
    progress.note(&format!("Downloading {subject} ({:.1} MB)", size as f64 / 1e6));
    progress.start("Downloading (kB)", size / 1000);
    let mut shown = 0;
    source.save(blob, &mut |done, _| {
        let gained = (done / 1000).saturating_sub(shown);
        shown += gained;
        progress.advance(gained);
    })
}

/// Gives a blob its name in a snapshot. Without symbolic links the blob itself goes there, as with the Python clients.
fn link(blob: &Path, pointer: &Path, name: &str) -> io::Result<()> {
    // A link whose blob was deleted may be in the way.
    fs::remove_file(pointer).ok();
    let up = "../".repeat(Path::new(name).components().count() + 1);
    let target = Path::new(&up).join("blobs").join(blob.file_name().unwrap_or_default());
    #[cfg(unix)]
    let linked = std::os::unix::fs::symlink(target, pointer);
    #[cfg(windows)]
    let linked = std::os::windows::fs::symlink_file(target.components().collect::<PathBuf>(), pointer);
    linked.or_else(|_| fs::rename(blob, pointer))
}
