//! Starts the daemon, and accepts its connections.

use std::sync::Arc;
use std::time::Duration;

use api::{Context, Result};
use config::Config;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;

use crate::lockout::Lockout;
use crate::master::Master;
use crate::settings::Settings;
use crate::{RunnerLacks, Service, calls, events, server, tls};

/// Further ones wait in the kernel's queue.
const CONNECTIONS: usize = 1024;
/// The pause after `accept` has failed, most likely for want of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// Code that walks a value recurses.
pub const STACK: usize = 8 << 20;

/// It has its port and its key, so root can be given up, and no thread yet.
pub struct Daemon {
    service: Arc<Service>,
    listener: std::net::TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Daemon {
    pub fn prepare(config: Arc<Config>, runner_lacks: RunnerLacks) -> Result<Self> {
        let place = || {
            let place = config.place_of("rest_cherrypy").map(|place| place.to_string());
            format!(
                "{}: setting 'rest_cherrypy'",
                place.unwrap_or(config.file.display().to_string())
            )
        };
        let settings = Settings::new(&config.rest.rest_cherrypy).context(place)?;
        let tls = settings.tls.as_ref().map(tls::acceptor).transpose().context(place)?;
        calls::check_enabled(&config);
        let address = settings.address;
        let listener =
            proto::zmtp::bind(address).context(|| format!("Cannot listen on {address}"))?;
        let service = Service {
            lockout: Lockout::new(settings.max_failed_logins, settings.failed_login_window),
            turns: Semaphore::new(settings.thread_pool).into(),
            streams: Semaphore::new(events::STREAMS).into(),
            master: Master { config },
            settings,
            runner_lacks,
        };
        Ok(Self { service: service.into(), listener, tls })
    }

    /// Serves until `SIGTERM` or `SIGINT`.
    pub fn run(self) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .max_blocking_threads(self.service.settings.thread_pool)
            .thread_stack_size(STACK)
            .enable_all()
            .build()?;
        let ended = runtime.block_on(self.serve());
        runtime.shutdown_background();
        ended
    }

    async fn serve(self) -> Result<()> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let listener = TcpListener::from_std(self.listener)?;
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        tracing::info!("The API is at {scheme}://{}", listener.local_addr()?);
        if let Err(error) = sys::service::notify("READY=1") {
            tracing::warn!("Cannot tell systemd that the API is ready: {error}");
        }
        tokio::select! {
            ended = accept(self.service, listener, self.tls) => ended,
            _ = terminate.recv() => Ok(()),
            _ = interrupt.recv() => Ok(()),
        }
    }
}

async fn accept(
    service: Arc<Service>,
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
) -> Result<()> {
    let places = Arc::new(Semaphore::new(CONNECTIONS));
    loop {
        let place = places.clone().acquire_owned().await?;
        let Ok((stream, peer)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let (service, tls, from) = (service.clone(), tls.clone(), peer.ip().to_canonical());
        tokio::spawn(async move {
            if let Err(error) = server::serve(service, stream, from, tls).await {
                tracing::debug!("A connection from {from} has ended: {error}");
            }
            drop(place);
        });
    }
}
