//! Listening, and stopping when asked to.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs},
    path::Path,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use cross_common::{Progress, invalid_argument};
use cross_engine::Workspace;
use futures::{FutureExt, future::BoxFuture};
use tokio::{
    runtime::{self, Runtime},
    signal,
};

use crate::{
    access::{Access, random_token},
    options::Options,
    routes,
    service::Service,
};

/// How long the requests in flight may take once the server has been asked to stop.
const GRACE: Duration = Duration::from_secs(10);

/// A run that is ready to be served. Like an engine, it must not be opened or run inside an async runtime.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    access: Access,
    made_token: Option<String>,
    service: Arc<Service>,
    stop: BoxFuture<'static, ()>,
    runtime: Runtime,
}

impl Server {
    /// Takes the address, and then opens the run. `progress` is told of that, and later of the server's own failures.
    ///
    /// Once this has returned, Ctrl-C and SIGTERM no longer kill the process: they end [`Server::run`].
    pub fn open(
        workspace: &Workspace,
        run: &Path,
        mut options: Options,
        progress: Arc<dyn Progress + Send>,
    ) -> Result<Server> {
        let host = options.host.trim_start_matches('[').trim_end_matches(']');
        let address = (host, options.port).to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
        let address = address.ok_or_else(|| invalid_argument!("`host`: {host:?} is not an address of this machine"))?;
        let made_token = (options.token.is_none() && !options.no_token).then(random_token).transpose()?;
        options.token = options.token.or(made_token.clone());
        let access = Access::new(&options, address.ip())?;
        let listener = TcpListener::bind(address)
            .with_context(|| format!("cannot listen on {address}; `port=0` picks a free port"))?;
        let service = Arc::new(Service::open(workspace, run, options.dataset, progress)?);
        if !service.takes_events() {
            service
                .progress
                .note("The dataset was not imported into this workspace, so the server takes no new events.");
        }
        crate::watch::start(&service)?;
        // One thread is enough for the sockets, as every answer is computed by a lane's own.
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let stop = listen_for_stop(&runtime).context("cannot listen for Ctrl-C")?;
        Ok(Server { address: listener.local_addr()?, listener, access, made_token, service, stop, runtime })
    }

    /// The address at which this machine reaches it, such as `http://127.0.0.1:8700`.
    pub fn url(&self) -> String {
        let ip = match self.address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        format!("http://{}", SocketAddr::new(ip, self.address.port()))
    }

    /// The token that the server made, as its options neither gave one nor did without.
    pub fn made_token(&self) -> Option<&str> {
        self.made_token.as_deref()
    }

    /// The address of the page, with the token if the server made it. A browser sends no server what follows the `#`,
    /// so the token reaches no log.
    pub fn link(&self) -> String {
        self.made_token().map_or_else(|| self.url(), |token| format!("{}/#token={token}", self.url()))
    }

    /// Answers until Ctrl-C or SIGTERM, and then finishes the requests in flight.
    pub fn run(self) -> Result<()> {
        let router = routes::router(self.service.clone(), self.access);
        self.listener.set_nonblocking(true)?;
        let stop = self.stop.shared();
        let served = self.runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
            let overdue = async {
                stop.clone().await;
                tokio::time::sleep(GRACE).await;
            };
            tokio::select! {
                served = axum::serve(listener, router).with_graceful_shutdown(stop.clone()) => served,
                () = overdue => Ok(()),
            }
        });
        Ok(served?)
    }
}

/// A future that ends at Ctrl-C or SIGTERM, also at one that comes before it is first polled.
#[cfg(unix)]
fn listen_for_stop(runtime: &Runtime) -> io::Result<BoxFuture<'static, ()>> {
    use signal::unix::{SignalKind, signal};

    let _context = runtime.enter();
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(Box::pin(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }))
}

/// A future that ends at Ctrl-C, also at one that comes before it is first polled.
#[cfg(windows)]
fn listen_for_stop(runtime: &Runtime) -> io::Result<BoxFuture<'static, ()>> {
    let _context = runtime.enter();
    let mut interrupt = signal::windows::ctrl_c()?;
    Ok(Box::pin(async move {
        interrupt.recv().await;
    }))
}
