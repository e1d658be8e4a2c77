//! The TCP underneath.

use std::fmt::{self, Display, Formatter};
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use socket2::{Domain, SockRef, Socket, TcpKeepalive, Type};
use tokio::net::TcpListener;

/// A host and port. The name is resolved anew for each connection.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
}

impl Endpoint {
    pub fn new(host: impl Into<String>, port: u16) -> Self {
        Self { host: host.into(), port }
    }
}

impl From<SocketAddr> for Endpoint {
    fn from(address: SocketAddr) -> Self {
        Self::new(address.ip().to_string(), address.port())
    }
}

impl Display for Endpoint {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(f, "[{}]:{}", self.host, self.port),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

/// How the kernel notices a peer that vanished. `None` leaves the system's own value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Keepalive {
    pub idle: Option<Duration>,
    pub interval: Option<Duration>,
    pub probes: Option<u32>,
}

impl Default for Keepalive {
    fn default() -> Self {
        Self { idle: Some(Duration::from_secs(300)), interval: None, probes: None }
    }
}

/// Listens with a queue deep enough for a fleet that reconnects at once. Needs a tokio runtime.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    TcpListener::from_std(bind(address)?)
}

/// [`listen`] before there is a runtime.
pub fn bind(address: SocketAddr) -> io::Result<std::net::TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    // The kernel lowers this to `net.core.somaxconn`.
    socket.listen(65_535)?;
    Ok(socket.into())
}

pub(super) fn tune(socket: SockRef<'_>, keepalive: Option<Keepalive>) -> io::Result<()> {
    socket.set_tcp_nodelay(true)?;
    let Some(Keepalive { idle, interval, probes }) = keepalive else { return Ok(()) };
    let options = idle.into_iter().fold(TcpKeepalive::new(), TcpKeepalive::with_time);
    let options = interval.into_iter().fold(options, TcpKeepalive::with_interval);
    socket.set_tcp_keepalive(&probes.into_iter().fold(options, TcpKeepalive::with_retries))
}
