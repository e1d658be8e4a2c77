//! Finds the local account behind a TCP connection. A login names no account, yet its command must
//! be let to read its job's events.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr};

/// The owner of the socket at `peer` that is connected to our `port`. `None` on another host.
pub fn of(peer: SocketAddr, port: u16) -> Option<u32> {
    let tables =
        ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().filter_map(|it| File::open(it).ok());
    let mut rows = tables.flat_map(|table| BufReader::new(table).lines().map_while(Result::ok));
    rows.find_map(|row| owner_if(&row, peer, port))
}

fn owner_if(row: &str, peer: SocketAddr, port: u16) -> Option<u32> {
    const ESTABLISHED: &str = "01";
    let columns: Vec<_> = row.split_whitespace().take(8).collect();
    let [_, local, remote, ESTABLISHED, _, _, _, uid] = columns[..] else { return None };
    let peer = SocketAddr::new(peer.ip().to_canonical(), peer.port());
    (address(local)? == peer && address(remote)?.port() == port).then(|| uid.parse().ok())?
}

/// The kernel prints an address as 32-bit words in this machine's byte order.
fn address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let word = |index: usize| u32::from_str_radix(words.get(index * 8..index * 8 + 8)?, 16).ok();
    let bytes: Vec<u8> = (0..4).map_while(word).flat_map(u32::to_ne_bytes).collect();
    let short = <[u8; 4]>::try_from(&*bytes).map(IpAddr::from);
    let ip = short.or_else(|_| <[u8; 16]>::try_from(&*bytes).map(IpAddr::from)).ok()?;
    Some(SocketAddr::new(ip.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    #[test]
    fn our_own_connection_is_ours() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let client = TcpStream::connect(server).unwrap();
        let peer = client.local_addr().unwrap();
        assert_eq!(super::of(peer, server.port()), Some(sys::account::effective_uid()));
        assert_eq!(super::of(peer, server.port() ^ 1), None);
    }
}
