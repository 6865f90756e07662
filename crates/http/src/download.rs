//! One file over HTTP, carried on from wherever it broke off.

use std::{
    fs::{self, File},
    io::{Seek, SeekFrom, Write},
    path::Path,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::{
    Client, ClientBuilder, Method, RequestBuilder, Response, StatusCode, Url,
    header::{HeaderMap, IF_RANGE, RANGE},
    redirect,
};
use tokio::runtime::Runtime;

use crate::client::{client, header, retry_after};

/// Attempts in a row without a byte gained. There is no limit on those that gain some.
const MAX_IDLE_ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(300);
const MAX_REDIRECTS: usize = 10;

/// A file at an address. Its methods block, and must not be called from async code.
pub struct Download {
    url: Url,
    /// A bearer token, which is sent to the address's own origin and to no other.
    pub token: Option<String>,
    /// How long the server may send nothing before an attempt is given up.
    pub patience: Duration,
    /// The file's size, if it is known beforehand. A file of another size is never kept.
    pub size: Option<u64>,
}

/// A failure that may pass, with the wait that the server asked for.
struct Setback(anyhow::Error, Option<Duration>);

impl Download {
    /// The file at `address`, with a patience of one minute.
    pub fn new(address: &str) -> Result<Download> {
        let url = Url::parse(address).with_context(|| format!("{address} is not an address"))?;
        Ok(Download { url, token: None, patience: Duration::from_secs(60), size: None })
    }

    /// The status and headers of a `HEAD` request. Redirects are followed until a response has the header `wanted`.
    pub fn head(&self, wanted: &str) -> Result<(StatusCode, HeaderMap)> {
        let client = self.client(|builder| builder.redirect(redirect::Policy::none()))?;
        let runtime = runtime()?;
        let mut url = self.url.clone();
        for _ in 0..MAX_REDIRECTS {
            let attempt = || Ok(runtime.block_on(self.send(self.request(&client, Method::HEAD, &url))));
            let response = persist(attempt, || 0)?;
            let headers = response.headers();
            match header(headers, "location") {
                Some(next) if response.status().is_redirection() && !headers.contains_key(wanted) => {
                    url = url.join(next)?
                }
                _ => return Ok((response.status(), headers.clone())),
            }
        }
        bail!("the server redirects in a circle")
    }

    /// Downloads the file, which replaces any at `path` once it is whole. What has arrived so far lies beside `path`,
    /// so that a later call resumes. `progress` is told the bytes that have arrived, and the size (0 if unknown).
    pub fn save(&self, path: &Path, progress: &mut dyn FnMut(u64, u64)) -> Result<()> {
        let client = self.client(|builder| builder)?;
        let runtime = runtime()?;
        let part = path.with_added_extension("part");
        let version = path.with_added_extension("version");
        let arrived = || part.metadata().map_or(0, |file| file.len());
        let outcome = persist(|| runtime.block_on(self.transfer(&client, &part, &version, progress)), arrived);
        if outcome.is_ok() {
            fs::rename(&part, path)?;
        }
        if arrived() == 0 {
            fs::remove_file(&part).ok();
            fs::remove_file(&version).ok();
        }
        outcome
    }

    fn client(&self, configure: impl Fn(ClientBuilder) -> ClientBuilder) -> Result<Client> {
        client(&self.url, |builder| configure(builder).connect_timeout(self.patience).read_timeout(self.patience))
    }

    fn request(&self, client: &Client, method: Method, url: &Url) -> RequestBuilder {
        let request = client.request(method, url.clone());
        match &self.token {
            Some(token) if url.origin() == self.url.origin() => request.bearer_auth(token),
            _ => request,
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Setback> {
        let response = request.send().await.map_err(|error| self.broken(error))?;
        match response.status().as_u16() {
            408 | 429 | 500.. => {
                Err(Setback(anyhow!("the server answered {}", response.status()), retry_after(response.headers())))
            }
            _ => Ok(response),
        }
    }

    fn broken(&self, error: reqwest::Error) -> Setback {
        match error.is_timeout() {
            true => Setback(anyhow!("the server sent nothing for {:?}", self.patience), None),
            // After a redirect, the address may hold a signature.
            false => Setback(error.without_url().into(), None),
        }
    }

    /// One attempt at the bytes that `part` lacks. The file `version` holds the server's name for their version.
    async fn transfer(
        &self,
        client: &Client,
        part: &Path,
        version: &Path,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<Result<(), Setback>> {
        // Windows cannot truncate a file that was opened to append.
        let mut file = File::options().create(true).write(true).truncate(false).open(part)?;
        let mut done = file.metadata()?.len();
        let mut request = self.request(client, Method::GET, &self.url);
        if done > 0 {
            request = request.header(RANGE, format!("bytes={done}-"));
            // A file that has changed since is then sent whole.
            if let Some(version) = fs::read_to_string(version).ok().filter(|version| !version.is_empty()) {
                request = request.header(IF_RANGE, version);
            }
        }
        let mut response = match self.send(request).await {
            Ok(response) => response,
            Err(setback) => return Ok(Err(setback)),
        };
        let headers = response.headers();
        let size = match response.status() {
            StatusCode::OK => {
                done = 0;
                file.set_len(0)?;
                fs::write(version, header(headers, "etag").or(header(headers, "last-modified")).unwrap_or_default())?;
                response.content_length()
            }
            StatusCode::PARTIAL_CONTENT => {
                let range = header(headers, "content-range").unwrap_or_default();
                ensure!(
                    range.starts_with(&format!("bytes {done}-")),
                    "the server sent another part than was asked for"
                );
                range.rsplit('/').next().and_then(|size| size.parse().ok())
            }
            status @ StatusCode::RANGE_NOT_SATISFIABLE => {
                file.set_len(0)?;
                return Ok(Err(Setback(anyhow!("the server answered {status}"), None)));
            }
            status => bail!("the server answered {status}"),
        };
        if let Some(expected) = self.size.filter(|&expected| size.is_some_and(|size| size != expected)) {
            return Ok(Err(Setback(anyhow!("what the server sends is not the {expected} bytes announced"), None)));
        }
        let size = size.or(self.size);
        file.seek(SeekFrom::Start(done))?;
        loop {
            progress(done, size.unwrap_or(0));
            match response.chunk().await {
                Ok(Some(bytes)) => done += file.write_all(&bytes).map(|()| bytes.len() as u64)?,
                Ok(None) if size.is_none_or(|size| size == done) => return Ok(Ok(file.sync_all()?)),
                Ok(None) => return Ok(Err(Setback(anyhow!("the transfer ended after {done} bytes"), None))),
                Err(error) => return Ok(Err(self.broken(error))),
            }
        }
    }
}

fn runtime() -> Result<Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}

/// Repeats `attempt` after each setback, for as long as the count of bytes that have `arrived` keeps rising.
fn persist<T>(mut attempt: impl FnMut() -> Result<Result<T, Setback>>, arrived: impl Fn() -> u64) -> Result<T> {
    let mut max_bytes = arrived();
    let mut idle = 0;
    loop {
        let Setback(error, wait) = match attempt()? {
            Ok(outcome) => return Ok(outcome),
            Err(setback) => setback,
        };
        idle = if arrived() > max_bytes { 0 } else { idle + 1 };
        max_bytes = max_bytes.max(arrived());
        let pause = wait.unwrap_or(FIRST_PAUSE * (1 << idle));
        if idle == MAX_IDLE_ATTEMPTS || pause > MAX_PAUSE {
            return Err(error);
        }
        thread::sleep(pause);
    }
}
