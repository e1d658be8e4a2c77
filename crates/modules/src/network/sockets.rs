//! Open sockets, from the kernel's tables.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};

use api::{Probe, Result, function};
use value::{Map, map};

use crate::kernel;
use crate::ps::process::Process;

/// By the kernel's number, from 1.
const STATES: [&str; 11] = [
    "ESTABLISHED",
    "SYN_SENT",
    "SYN_RECV",
    "FIN_WAIT1",
    "FIN_WAIT2",
    "TIME_WAIT",
    "CLOSE",
    "CLOSE_WAIT",
    "LAST_ACK",
    "LISTEN",
    "CLOSING",
];

pub struct Socket {
    protocol: &'static str,
    local: SocketAddr,
    pub remote: SocketAddr,
    state: &'static str,
    send_queue: u32,
    receive_queue: u32,
    uid: String,
    inode: String,
}

impl Socket {
    /// Whether this very process has it open.
    pub fn is_ours(&self) -> bool {
        let name = format!("socket:[{}]", self.inode);
        let mut open = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
        open.any(|entry| entry.path().read_link().is_ok_and(|it| it.as_os_str() == name.as_str()))
    }
}

fn endpoint(text: &str) -> Option<SocketAddr> {
    let (address, port) = text.split_once(':')?;
    // The kernel prints each 32 bits as a number in its own byte order.
    let words = hex::decode(address).ok()?;
    let bytes: Vec<u8> = words
        .as_chunks::<4>()
        .0
        .iter()
        .flat_map(|word| u32::from_be_bytes(*word).to_ne_bytes())
        .collect();
    let v4 = <[u8; 4]>::try_from(&*bytes).map(IpAddr::from);
    let address = v4.or(<[u8; 16]>::try_from(&*bytes).map(IpAddr::from)).ok()?;
    Some(SocketAddr::new(address.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

fn parse(protocol: &'static str, row: &[&str]) -> Option<Socket> {
    let [_, local, remote, state, queues, _, _, uid, _, inode, ..] = row else { return None };
    let (send, receive) = queues.split_once(':')?;
    Some(Socket {
        protocol,
        local: endpoint(local)?,
        remote: endpoint(remote)?,
        state: STATES.get(usize::from_str_radix(state, 16).ok()?.checked_sub(1)?)?,
        send_queue: u32::from_str_radix(send, 16).ok()?,
        receive_queue: u32::from_str_radix(receive, 16).ok()?,
        uid: uid.to_string(),
        inode: inode.to_string(),
    })
}

fn sockets(protocol: &'static str) -> Vec<Socket> {
    let table = kernel::read(format!("/proc/net/{protocol}")).unwrap_or_default();
    kernel::rows(&table).filter_map(|row| parse(protocol, &row)).collect()
}

pub fn established() -> impl Iterator<Item = Socket> {
    ["tcp", "tcp6"].into_iter().flat_map(sockets).filter(|socket| socket.state == STATES[0])
}

/// Returns the established TCP connections, numbered from 0.
#[function("network.active_tcp")]
pub fn active_tcp(_: &Probe) -> Result<Map> {
    let describe = |Socket { local, remote, .. }| {
        map! {
            "local_addr" => local.ip().to_string(),
            "local_port" => local.port(),
            "remote_addr" => remote.ip().to_string(),
            "remote_port" => remote.port(),
        }
    };
    Ok(established().map(describe).enumerate().collect())
}

/// Returns every TCP and UDP socket, with the program that has it open.
#[function("network.netstat")]
pub fn netstat(_: &Probe) -> Result<Vec<Map>> {
    let mut programs = HashMap::new();
    for process in Process::all() {
        programs.extend(
            process
                .descriptors()
                .into_iter()
                .map(|target| (target, format!("{}/{}", process.pid, process.name))),
        );
    }
    let shown = |end: SocketAddr| {
        format!(
            "{}:{}",
            end.ip(),
            if end.port() == 0 { "*".into() } else { end.port().to_string() }
        )
    };
    let describe = |socket: Socket| {
        let mut entry = map! {
            "proto" => socket.protocol,
            "recv-q" => socket.receive_queue.to_string(),
            "send-q" => socket.send_queue.to_string(),
            "local-address" => shown(socket.local),
            "remote-address" => shown(socket.remote),
        };
        entry.extend(socket.protocol.starts_with("tcp").then_some(("state", socket.state)));
        let program =
            programs.get(&format!("socket:[{}]", socket.inode)).map_or("-", String::as_str);
        entry.extend([("user", &*socket.uid), ("inode", &socket.inode), ("program", program)]);
        entry
    };
    Ok(["tcp", "tcp6", "udp", "udp6"].into_iter().flat_map(sockets).map(describe).collect())
}
