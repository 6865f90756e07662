//! One file over HTTP, carried on from wherever it broke off.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::{Client, Response, StatusCode, Url, header};

/// In all, and in a row without a byte gained.
const MOST_ATTEMPTS: u32 = 20;
const MOST_IDLE_ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) fn download(address: &str, path: &Path, progress: &mut dyn FnMut(u64, u64)) -> Result<()> {
    if path.exists() {
        return Ok(());
    }
    let url = Url::parse(address).with_context(|| format!("{address} is not an address"))?;
    let client = Client::builder().connect_timeout(PATIENCE).read_timeout(PATIENCE).user_agent("cross");
    let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    let client = if is_local { client.no_proxy() } else { client }.build()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (part, version) = (path.with_added_extension("part"), path.with_added_extension("version"));
    let (mut most_bytes, mut idle, mut attempts) = (0, 0, 0);
    while let Err(error) = runtime.block_on(attempt(&client, &url, &part, &version, progress))? {
        let bytes = part.metadata().map_or(0, |file| file.len());
        (idle, attempts) = (if bytes > most_bytes { 0 } else { idle + 1 }, attempts + 1);
        most_bytes = most_bytes.max(bytes);
        if idle == MOST_IDLE_ATTEMPTS || attempts == MOST_ATTEMPTS {
            return Err(error);
        }
        thread::sleep(FIRST_PAUSE * (1 << idle));
    }
    Ok(fs::rename(part, path)?)
}

/// The inner error is one that may pass.
async fn attempt(
    client: &Client,
    url: &Url,
    part: &Path,
    version: &Path,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<Result<()>> {
    let mut file = File::options().create(true).append(true).open(part)?;
    let (mut done, mut request) = (file.metadata()?.len(), client.get(url.clone()));
    if done > 0 {
        request = request.header(header::RANGE, format!("bytes={done}-"));
        // A file that has changed since is then sent whole.
        if let Some(version) = fs::read_to_string(version).ok().filter(|version| !version.is_empty()) {
            request = request.header(header::IF_RANGE, version);
        }
    }
    let mut response = match request.send().await {
        Ok(response) => response,
        Err(error) => return Ok(Err(error.into())),
    };
    let text = |response: &Response, name| {
        response.headers().get(name).and_then(|value| value.to_str().ok().map(str::to_owned))
    };
    let size = match response.status() {
        StatusCode::OK => {
            file.set_len(0)?;
            fs::write(
                version,
                text(&response, header::ETAG).or(text(&response, header::LAST_MODIFIED)).unwrap_or_default(),
            )?;
            done = 0;
            response.content_length()
        }
        StatusCode::PARTIAL_CONTENT => {
            let range = text(&response, header::CONTENT_RANGE).unwrap_or_default();
            ensure!(range.starts_with(&format!("bytes {done}-")), "the server sent another part than was asked for");
            range.rsplit('/').next().and_then(|size| size.parse().ok())
        }
        status @ StatusCode::RANGE_NOT_SATISFIABLE => return Ok(file.set_len(0).map(|()| Err(anyhow!("{status}")))?),
        status if matches!(status.as_u16(), 408 | 429 | 500..) => {
            return Ok(Err(anyhow!("the server answered {status}")));
        }
        status => bail!("the server answered {status}"),
    };
    loop {
        progress(done, size.unwrap_or(0));
        match response.chunk().await {
            Ok(Some(bytes)) => done += file.write_all(&bytes).map(|()| bytes.len() as u64)?,
            Ok(None) if size.is_none_or(|size| size == done) => return Ok(Ok(())),
            Ok(None) => return Ok(Err(anyhow!("the transfer ended after {done} bytes"))),
            Err(error) => return Ok(Err(error.into())),
        }
    }
}
