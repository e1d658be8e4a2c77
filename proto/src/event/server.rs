//! A daemon's end of its bus.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use nix::sys::socket::getsockopt;
use nix::sys::socket::sockopt::PeerCredentials;
use parking_lot::Mutex;
use socket2::{Domain, SockAddr, Socket, Type};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::{Decoder, Event, Framing, Sockets};
use crate::Result;

/// Events that writers may be ahead of the daemon by, before they have to wait.
const INBOX: usize = 256;
/// No further event joins a write of this size.
const BATCH_BYTES: usize = 64 << 10;
/// The pause after `accept` has failed, most likely for want of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// The most connections of one guest, and of all guests together.
const GUEST_CONNECTIONS: (usize, usize) = (32, 128);

/// Opens the bus to accounts other than root and the daemon's own, each for some events only.
pub trait Guests: Send + Sync {
    /// The guest that may read the event with this tag.
    fn reader_of(&self, tag: &str) -> Option<u32>;
}

#[derive(Clone)]
pub struct BusOptions {
    /// Without it, whoever can connect gets every event.
    pub guests: Option<Arc<dyn Guests>>,
    /// What readers are sent.
    pub framing: Framing,
    /// The mode of the socket that readers connect to. The other is always `0600`.
    pub publish_mode: u32,
    /// A reader that falls this far behind is disconnected.
    pub queue_bytes: usize,
}

impl Default for BusOptions {
    fn default() -> Self {
        Self { guests: None, framing: Framing::Bare, publish_mode: 0o600, queue_bytes: 256 << 20 }
    }
}

/// Dropping it closes and removes both sockets.
pub struct Bus {
    readers: Arc<Readers>,
    sockets: Sockets,
    _acceptors: JoinSet<()>,
}

struct Readers {
    listener: UnixListener,
    options: BusOptions,
    runtime: Handle,
    queues: Mutex<Vec<Queue>>,
}

/// The channel is unbounded in events because `waiting` bounds it in bytes.
struct Queue {
    /// The account of a reader that gets only its own events.
    guest: Option<u32>,
    sender: mpsc::UnboundedSender<Arc<[u8]>>,
    waiting: Arc<AtomicUsize>,
}

impl Bus {
    /// What writers send goes to every reader, and then to the returned channel, which must be
    /// drained or dropped. Needs a tokio runtime.
    pub fn bind(
        sockets: &Sockets,
        options: &BusOptions,
    ) -> io::Result<(Self, mpsc::Receiver<Event>)> {
        let readers = Arc::new(Readers {
            listener: listen(&sockets.publish, options.publish_mode)?,
            options: options.clone(),
            runtime: Handle::current(),
            queues: Mutex::default(),
        });
        let publish = tokio::net::UnixListener::from_std(readers.listener.try_clone()?)?;
        let pull = tokio::net::UnixListener::from_std(listen(&sockets.pull, 0o600)?)?;
        let (inbox, events) = mpsc::channel(INBOX);
        let mut acceptors = JoinSet::new();
        acceptors.spawn(accept_readers(publish, readers.clone()));
        acceptors.spawn(accept_writers(pull, readers.clone(), inbox));
        Ok((Self { readers, sockets: sockets.clone(), _acceptors: acceptors }, events))
    }

    /// Sends an event to every reader. It never waits, and any thread may call it.
    pub fn fire(&self, event: &Event) {
        self.readers.fire(event);
    }
}

impl Drop for Bus {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.sockets.publish);
        let _ = fs::remove_file(&self.sockets.pull);
    }
}

/// Sets the mode before listening, so that nobody can connect under a looser one.
fn listen(path: &Path, mode: u32) -> io::Result<UnixListener> {
    let bind = || {
        if std::os::unix::net::UnixStream::connect(path).is_ok() {
            return Err(io::Error::new(
                ErrorKind::AddrInUse,
                "another daemon is using this socket",
            ));
        }
        let folder = path.parent().unwrap_or(Path::new("."));
        DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
        let _ = fs::remove_file(path);
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        socket.bind(&SockAddr::unix(path)?)?;
        fs::set_permissions(path, Permissions::from_mode(mode))?;
        socket.set_nonblocking(true)?;
        socket.listen(1024)?;
        Ok(socket.into())
    };
    bind().map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}

impl Readers {
    fn fire(&self, event: &Event) {
        let mut queues = self.queues.lock();
        // A command connects and then publishes. It must not miss the answer for waiting here.
        while let Ok((stream, _)) = self.listener.accept() {
            self.admit(&mut queues, stream);
        }
        if queues.is_empty() {
            return;
        }
        let encoded = Arc::<[u8]>::from(event.encode(self.options.framing));
        let invited = self.options.guests.as_ref().and_then(|guests| guests.reader_of(&event.tag));
        queues.retain(|queue| {
            if queue.guest.is_some() && queue.guest != invited {
                return !queue.sender.is_closed();
            }
            let behind = queue.waiting.fetch_add(encoded.len(), Ordering::Relaxed);
            if behind > self.options.queue_bytes {
                tracing::warn!("Disconnected an event reader that was {behind} bytes behind");
                return false;
            }
            queue.sender.send(encoded.clone()).is_ok()
        });
    }

    fn admit(&self, queues: &mut Vec<Queue>, stream: std::os::unix::net::UnixStream) {
        queues.retain(|queue| !queue.sender.is_closed());
        let Ok(peer) = getsockopt(&stream, PeerCredentials) else { return };
        let is_host = [0, sys::account::effective_uid()].contains(&peer.uid());
        let guest = (self.options.guests.is_some() && !is_host).then_some(peer.uid());
        let guests = || queues.iter().filter(|queue| queue.guest.is_some());
        let own = guests().filter(|queue| queue.guest == guest).count();
        if guest.is_some()
            && (own >= GUEST_CONNECTIONS.0 || guests().count() >= GUEST_CONNECTIONS.1)
        {
            tracing::warn!("User {} was refused one more connection to the event bus", peer.uid());
            return;
        }
        let ((sender, events), waiting) = (mpsc::unbounded_channel(), Arc::default());
        self.runtime.spawn(serve_reader(stream, events, Arc::clone(&waiting)));
        queues.push(Queue { guest, sender, waiting });
    }
}

async fn accept_readers(listener: tokio::net::UnixListener, readers: Arc<Readers>) {
    loop {
        let admitted = std::future::poll_fn(|context| {
            // Under the lock, so that no event falls between accepting and queueing.
            let mut queues = readers.queues.lock();
            listener.poll_accept(context).map(|accepted| {
                readers.admit(&mut queues, accepted?.0.into_std()?);
                io::Result::Ok(())
            })
        });
        if admitted.await.is_err() {
            tokio::time::sleep(ACCEPT_PAUSE).await;
        }
    }
}

async fn serve_reader(
    stream: std::os::unix::net::UnixStream,
    mut events: mpsc::UnboundedReceiver<Arc<[u8]>>,
    waiting: Arc<AtomicUsize>,
) -> io::Result<()> {
    stream.set_nonblocking(true)?;
    let mut stream = UnixStream::from_std(stream)?;
    loop {
        let event = tokio::select! {
            event = events.recv() => event,
            // Readers send nothing, so this is one hanging up.
            _ = stream.read_u8() => None,
        };
        let Some(first) = event else { return Ok(()) };
        let event = with_those_behind(first, &mut events);
        let mut writing = std::pin::pin!(stream.write_all(&event));
        // One that has stopped reading must not hold its queue after it has been dropped.
        while tokio::time::timeout(Duration::from_secs(1), &mut writing).await.is_err() {
            if events.is_closed() {
                return Ok(());
            }
        }
        waiting.fetch_sub(event.len(), Ordering::Relaxed);
    }
}

/// The returns of a large fleet come in bursts, and a write for each would wake the reader for each.
fn with_those_behind(
    first: Arc<[u8]>,
    events: &mut mpsc::UnboundedReceiver<Arc<[u8]>>,
) -> Arc<[u8]> {
    let (mut bytes, mut batch) = (first.len(), vec![first]);
    while bytes < BATCH_BYTES
        && let Ok(event) = events.try_recv()
    {
        bytes += event.len();
        batch.push(event);
    }
    if batch.len() == 1 { batch.remove(0) } else { batch.concat().into() }
}

async fn accept_writers(
    listener: tokio::net::UnixListener,
    readers: Arc<Readers>,
    inbox: mpsc::Sender<Event>,
) {
    let mut writers = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(writers.spawn(serve_writer(stream, readers.clone(), inbox.clone()))),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            },
            Some(ended) = writers.join_next() => {
                if let Ok(Err(error)) = ended {
                    tracing::warn!("Dropped a writer on the event bus: {error}");
                }
            }
        }
    }
}

async fn serve_writer(
    mut stream: UnixStream,
    readers: Arc<Readers>,
    inbox: mpsc::Sender<Event>,
) -> Result<()> {
    let mut decoder = Decoder::default();
    while stream.read_buf(decoder.inlet()).await? > 0 {
        while let Some(event) = decoder.next_event()? {
            readers.fire(&event);
            // It fails only when the daemon has no interest in events.
            let _ = inbox.send(event).await;
        }
    }
    Ok(())
}
