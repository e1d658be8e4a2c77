//! The two ports. Each connection is a task, and whatever goes wrong in it ends only that task.

use std::net::{IpAddr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use api::{Context, Result};
use config::Config;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use proto::message::{Envelope, bad_load, pack};
use proto::zmtp::{self, Budget, Limits, Responder};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::seats::Seats;
use crate::master::Master;
use crate::native::{self, Entrant};
use crate::requests::unless_abandoned;
use crate::{clear, keys, requests};

/// What all peers that have proved nothing yet may have buffered together.
const STRANGERS_BYTES: usize = 512 << 20;
/// How long such a peer may keep a connection without asking anything.
const STRANGERS_IDLE: Duration = Duration::from_secs(120);
/// Descriptors that connections leave for files, the store and the event bus.
const SPARE_FILES: u64 = 256;
/// The pause after `accept` has failed, most likely for want of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub struct Ports {
    pub limits: Limits,
    pub metrics: Option<std::net::TcpListener>,
    publish: std::net::TcpListener,
    requests: std::net::TcpListener,
    connections: usize,
}

impl Ports {
    pub fn bind(config: &Config) -> Result<Self> {
        let (settings, address) = (&config.master, interface(config)?);
        let bind = |port, setting| {
            let address = SocketAddr::new(address, port);
            zmtp::bind(address).context(|| format!("Cannot listen on {address} ({setting})"))
        };
        let connections = raise_file_limit(settings.max_open_files)?.saturating_sub(SPARE_FILES);
        Ok(Self {
            limits: Limits { strangers: Some(Budget::new(STRANGERS_BYTES)), ..Limits::default() },
            publish: bind(settings.publish_port, "publish_port")?,
            requests: bind(settings.ret_port, "ret_port")?,
            metrics: crate::metrics::bind(config)?,
            connections: connections.clamp(64, 1 << 24) as usize,
        })
    }

    pub fn serve(self, master: &Arc<Master>, tasks: &mut JoinSet<Result<()>>) -> Result<()> {
        let listeners =
            [TcpListener::from_std(self.publish)?, TcpListener::from_std(self.requests)?];
        tasks.spawn(accept(master.clone(), listeners, Seats::new(self.connections, &self.limits)));
        Ok(())
    }
}

fn interface(config: &Config) -> Result<IpAddr> {
    let named = config.master.interface.trim_matches(['[', ']']);
    let place = || format!("setting 'interface': '{named}' is not an address");
    let address = (named, 0).to_socket_addrs().context(place)?.next().context(place)?.ip();
    let both = config.master.ipv6 && address.is_unspecified();
    Ok(if both { Ipv6Addr::UNSPECIFIED.into() } else { address })
}

/// Returns the limit that is then in force.
fn raise_file_limit(wanted: u64) -> Result<u64> {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let limit = wanted.min(hard).max(soft);
    setrlimit(Resource::RLIMIT_NOFILE, limit, hard)?;
    Ok(limit)
}

async fn accept(
    master: Arc<Master>,
    [publish, requests]: [TcpListener; 2],
    seats: Arc<Seats>,
) -> Result<()> {
    let mut was_full = false;
    loop {
        let (accepted, subscribes) = tokio::select! {
            accepted = publish.accept() => (accepted, true),
            accepted = requests.accept() => (accepted, false),
        };
        let report = |error: &_| tracing::error!("Cannot accept a connection: {error}");
        let Ok((stream, from)) = accepted.inspect_err(report) else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        if seats.are_all_taken() && !std::mem::replace(&mut was_full, true) {
            tracing::error!(
                "As many connections are open as max_open_files allows, so some are dropped"
            );
        }
        let master = master.clone();
        seats.spawn(from.ip(), move |limits| async move {
            let served = match subscribes {
                true => subscriber(master, stream, from).await,
                false => requester(master, limits, stream).await,
            };
            if let Err(error) = served {
                tracing::info!("Closed the connection from {from}: {error}");
            }
        });
    }
}

async fn subscriber(master: Arc<Master>, stream: TcpStream, from: SocketAddr) -> Result<()> {
    let _present = master.presence.attend(from.ip().to_canonical());
    master.broadcast.note_new_subscriber();
    unless_closed(master.broadcast.publisher.serve(stream).await).map(drop)
}

async fn requester(master: Arc<Master>, limits: Arc<Limits>, stream: TcpStream) -> Result<()> {
    // Boxed, so that a connection that has gone native does not hold room for ZeroMQ's state.
    match Box::pin(serve_zeromq(&master, &limits, stream)).await? {
        Some((stream, entrant)) => native::serve(master, stream, limits, entrant).await,
        None => Ok(()),
    }
}

/// Returns the socket if a request has made it a native connection.
async fn serve_zeromq(
    master: &Arc<Master>,
    limits: &Limits,
    stream: TcpStream,
) -> Result<Option<(TcpStream, Entrant)>> {
    let Some(mut link) = unless_closed(Responder::accept(stream, limits).await)? else {
        return Ok(None);
    };
    loop {
        let next = match link.is_trusted() {
            true => link.next_request().await,
            false => timeout(STRANGERS_IDLE, link.next_request()).await.context(|| "it is idle")?,
        };
        let Some(frame) = unless_closed(next)? else { return Ok(None) };
        // Boxed, so that an idle connection does not hold room for the largest handler.
        if let Some(entrant) = Box::pin(answer(master, &mut link, frame)).await? {
            return Ok(Some((link.into_stream()?, entrant)));
        }
    }
}

async fn answer(
    master: &Arc<Master>,
    link: &mut Responder,
    frame: Vec<u8>,
) -> Result<Option<Entrant>> {
    let (bytes, from) = (frame.len(), link.peer().ip());
    let (entrant, reply) = match master.work_sized(bytes, move |_| Envelope::parse(&frame)).await? {
        Ok(Envelope::SignIn(request)) => {
            unless_abandoned(link, keys::sign_in(master, request, from)).await?
        }
        Ok(Envelope::Resume(request)) => match native::resume(master, &request).await {
            Ok((entrant, reply)) => (Some(entrant), reply),
            Err(error) => {
                tracing::info!(
                    "A connection from {from} as {} has to sign in: {error}",
                    request.id
                );
                (None, bad_load())
            }
        },
        Ok(Envelope::Sealed(sealed)) => (None, requests::serve(master, link, sealed, bytes).await?),
        Ok(Envelope::Clear(load)) => {
            let reply = clear::serve(master, link, load).await;
            (None, master.work_sized(bytes, move |_| pack(&reply)).await?)
        }
        Err(unreadable) => {
            link.reply(&unreadable.reply).await?;
            return Err(unreadable.reason.into());
        }
    };
    link.reply(&reply).await?;
    Ok(entrant)
}

/// Hanging up is how every connection ends.
fn unless_closed<T>(result: proto::Result<T>) -> Result<Option<T>> {
    match result {
        Err(proto::Error::Closed) => Ok(None),
        other => Ok(Some(other?)),
    }
}
