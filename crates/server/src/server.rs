//! Listening, and stopping when asked to.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs},
    path::Path,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use cross_common::{Progress, invalid_argument};
use cross_engine::Workspace;
use tokio::{runtime, signal};

use crate::{access::Access, options::Options, routes, service::Service};

/// How long the requests in flight may take once the server has been asked to stop.
const GRACE: Duration = Duration::from_secs(10);

/// A run that is ready to be served. Like an engine, it must not be opened or run inside an async runtime.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    access: Access,
    service: Arc<Service>,
}

impl Server {
    /// Takes the address, and then opens the run. `progress` is told of that, and later of the server's own failures.
    pub fn open(
        workspace: &Workspace,
        run: &Path,
        options: Options,
        progress: Arc<dyn Progress + Send>,
    ) -> Result<Server> {
        let host = options.host.trim_start_matches('[').trim_end_matches(']');
        let address = (host, options.port).to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
        let address = address.ok_or_else(|| invalid_argument!("--host: {host:?} is not an address of this machine"))?;
        let access = Access::new(&options, address.ip())?;
        let listener = TcpListener::bind(address)
            .with_context(|| format!("cannot listen on {address}; --port 0 picks a free port"))?;
        let service = Arc::new(Service::open(workspace, run, options.dataset, progress)?);
        Ok(Server { address: listener.local_addr()?, listener, access, service })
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

    /// Answers until Ctrl-C or SIGTERM, and then finishes the requests in flight.
    pub fn run(self) -> Result<()> {
        let router = routes::router(self.service.clone(), self.access);
        self.listener.set_nonblocking(true)?;
        // One thread is enough for the sockets, as every answer is computed by a lane's own.
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let served = runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
            let overdue = async {
                asked_to_stop().await;
                tokio::time::sleep(GRACE).await;
            };
            tokio::select! {
                served = axum::serve(listener, router).with_graceful_shutdown(asked_to_stop()) => served,
                () = overdue => Ok(()),
            }
        });
        Ok(served?)
    }
}

async fn asked_to_stop() {
    #[cfg(unix)]
    if let Ok(mut terminate) = signal::unix::signal(signal::unix::SignalKind::terminate()) {
        return tokio::select! {
            _ = terminate.recv() => {}
            Ok(()) = signal::ctrl_c() => {}
        };
    }
    if signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
