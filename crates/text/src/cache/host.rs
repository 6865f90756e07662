//! One host at a time for a cache, since SQLite's write-ahead log needs memory that all its users share.
//!
//! Each process that has the cache open keeps a file named after its host. A cluster's file system may not carry locks
//! from host to host, so the file is also touched now and then, and counts as live for a while after that.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Seek, Write},
    path::Path,
    time::Duration,
};

use anyhow::{Result, bail};
use tempfile::NamedTempFile;
use tokio::runtime::Runtime;

const HEARTBEAT: Duration = Duration::from_secs(10);
/// It outlasts the minute for which NFS may cache a file's times.
const LIFETIME: Duration = Duration::from_secs(90);
const SEPARATOR: char = '@';
const SIGN: &[u8] = b"open\n";

/// This process's sign that its host has the cache open. Dropping it takes the sign away.
pub(super) struct HostClaim(#[expect(dead_code, reason = "it is held for its drop")] NamedTempFile);

impl HostClaim {
    /// Puts the sign in `folder`, unless another host has one there. Of two hosts that come at once, one or both fail.
    pub fn new(folder: &Path, runtime: &Runtime) -> Result<HostClaim> {
        let host = gethostname::gethostname().to_string_lossy().replace(['/', '\\', SEPARATOR], "_");
        fs::create_dir_all(folder)?;
        let prefix = format!("{host}{SEPARATOR}");
        // It is created like any other file, so that the workspace's other users can read it.
        let own = tempfile::Builder::new().prefix(&prefix).make_in(folder, |path| File::create_new(path))?;
        own.as_file().lock().ok();
        // This shows a full disk, on which an empty file can still be made.
        own.as_file().write_all(SIGN)?;
        // Both times are the file server's, so the hosts' clocks need not agree.
        let now = own.as_file().metadata()?.modified()?;
        for entry in fs::read_dir(folder)?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let Some((other, _)) = name.split_once(SEPARATOR) else { continue };
            let Ok(file) = File::open(entry.path()) else { continue };
            let is_recent = now.duration_since(file.metadata()?.modified()?).unwrap_or_default() < LIFETIME;
            if !is_recent && !matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) {
                fs::remove_file(entry.path()).ok();
            } else if other != host {
                bail!(
                    "the host {other} has it open, and two hosts at once could damage it. Give each job a `home` of \
                     its own, or use `cross bench --slurm` or `cross bench --shard`. A job that was killed counts for {} s more",
                    LIFETIME.as_secs()
                );
            }
        }
        let mut file = own.as_file().try_clone()?;
        runtime.spawn(async move {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                touch(&mut file).ok();
            }
        });
        Ok(HostClaim(own))
    }
}

fn touch(file: &mut File) -> io::Result<()> {
    file.rewind()?;
    file.write_all(SIGN)?;
    file.sync_data()
}
