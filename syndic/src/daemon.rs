//! The daemon's life. One thread runs every task; a second only reads the lower master's bus.

use std::rc::Rc;
use std::sync::Arc;

use api::{Grains, Result};
use minion::Uppers;
use proto::message::SYNDIC_SOCKET;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::{LocalSet, spawn_local};

use crate::lower::Lower;
use crate::traffic::Traffic;
use crate::upstream::Upstream;
use crate::{Settings, errands};

/// A syndic whose settings and key have been checked, before it has any thread or socket.
pub struct Daemon {
    settings: Settings,
    uppers: Uppers,
}

impl Daemon {
    /// `grains` are this host's, for an upper master's `autosign_grains_dir`.
    pub fn prepare(settings: Settings, grains: Arc<dyn Grains>) -> Result<Self> {
        Ok(Self { uppers: Uppers::new(&settings.link, grains)?, settings })
    }

    /// Serves until `SIGTERM` or `SIGINT`.
    pub fn run(self) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let ended = LocalSet::new().block_on(&runtime, self.serve());
        runtime.shutdown_background();
        ended
    }

    async fn serve(self) -> Result<()> {
        let Self { settings, uppers } = self;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let socket = settings.lower.common.sock_dir.join(SYNDIC_SOCKET);
        let listener = errands::bind(&socket)?;
        let lower = Rc::new(Lower::new(settings.lower.clone()));
        let mut news = lower.listen();
        let mut upstreams = Vec::new();
        for (link, hearing) in uppers.connect() {
            let upstream = Upstream::open(&settings, lower.clone(), link)?;
            spawn_local(upstream.clone().descend(hearing));
            spawn_local(upstream.clone().ascend());
            upstreams.push(upstream);
        }
        spawn_local(errands::serve(listener, upstreams.as_slice().into()));
        let mut traffic = Traffic::new(upstreams.clone(), settings.passes_everything);
        tracing::info!("The syndic is ready");
        tell_systemd("READY=1");
        loop {
            tokio::select! {
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                Some(news) = news.recv() => traffic.hear(news),
            }
        }
        tell_systemd("STOPPING=1");
        upstreams.iter().for_each(|upstream| upstream.spool_answers());
        let _ = std::fs::remove_file(socket);
        Ok(())
    }
}

fn tell_systemd(state: &str) {
    if let Err(error) = sys::service::notify(state) {
        tracing::warn!("Cannot tell systemd {state}: {error}");
    }
}
