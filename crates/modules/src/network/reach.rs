//! Trying to reach other hosts.

use std::io;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::time::Duration;

use api::{Context, Ctx, Probe, Result, function};
use host::process::{Command, operand};
use value::{Map, Value, map};

const TRACEROUTE_TIMEOUT: Duration = Duration::from_secs(120);

fn exchange_datagram(address: SocketAddr, timeout: Duration) -> io::Result<()> {
    let socket = UdpSocket::bind(if address.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" })?;
    socket.set_read_timeout(Some(timeout))?;
    socket.connect(address)?;
    socket.send(b"\n")?;
    socket.recv(&mut [0; 255]).map(drop)
}

/// Tries a TCP connection, or with `proto=udp` waits for an answer to a datagram. `family` may be
/// `ipv4` or `ipv6`.
#[function("network.connect", open)]
pub fn connect(
    _: &Probe,
    host: Option<String>,
    port: Option<u16>,
    #[default("tcp")] proto: String,
    #[default(5)] timeout: Duration,
    family: Option<String>,
) -> Result<Map> {
    let outcome =
        |result: bool, comment: &str| Ok(map! { "result" => result, "comment" => comment });
    let Some(host) = host.filter(|host| !host.is_empty()) else {
        return outcome(false, "Required argument, host, is missing.");
    };
    let Some(port) = port.filter(|port| *port != 0) else {
        return outcome(false, "Required argument, port, is missing.");
    };
    let proto = if proto == "udp" { "udp" } else { "tcp" };
    let wanted = |address: &SocketAddr| {
        family.as_deref() != Some(if address.is_ipv4() { "ipv6" } else { "ipv4" })
    };
    let Some(address) = (host.as_str(), port).to_socket_addrs().into_iter().flatten().find(wanted)
    else {
        return outcome(false, &format!("Unable to resolve host {host} on {proto} port {port}"));
    };
    let reached = match proto {
        "udp" => exchange_datagram(address, timeout).is_ok(),
        _ => TcpStream::connect_timeout(&address, timeout).is_ok(),
    };
    let verdict = if reached { "Successfully connected" } else { "Unable to connect" };
    outcome(reached, &format!("{verdict} to {host} ({}) on {proto} port {port}", address.ip()))
}

/// Pings a host four times. Returns what `ping` prints, or whether it had an answer.
#[function("network.ping")]
pub fn ping(
    cx: &Probe,
    host: String,
    #[default(false)] timeout: Value,
    return_boolean: bool,
) -> Result<Value> {
    let ping = Command::new("ping").option("-W", timeout.is_truthy().then_some(timeout)).args([
        "-c",
        "4",
        operand("host", &host)?,
    ]);
    let output = ping.merge_stderr(true).query(cx)?;
    Ok(if return_boolean { output.success().into() } else { output.text().into() })
}

/// Returns what `dig` prints for a name.
#[function("network.dig")]
pub fn dig(cx: &Probe, host: String) -> Result<String> {
    Ok(Command::new("dig").args(["-q", &host]).merge_stderr(true).query(cx)?.text())
}

/// Returns the hops to a host, with three times for each.
#[function("network.traceroute")]
pub fn traceroute(cx: &Probe, host: String) -> Result<Vec<Map>> {
    let command =
        Command::new("traceroute").arg(operand("host", &host)?).timeout(Some(TRACEROUTE_TIMEOUT));
    Ok(command.query(cx)?.check()?.text().lines().filter_map(hop).collect())
}

fn hop(line: &str) -> Option<Map> {
    let words: Vec<_> = line.split_whitespace().filter(|word| *word != "*").collect();
    let mut hop = map! { "count" => words.first()?.parse::<u32>().ok()?, "hostname" => *words.get(1).unwrap_or(&"*") };
    hop.extend(words.get(2).map(|address| ("ip", address.trim_matches(['(', ')']))));
    let times = words
        .windows(2)
        .filter(|pair| pair[1] == "ms")
        .filter_map(|pair| pair[0].parse::<f64>().ok());
    hop.extend(times.enumerate().map(|(index, time)| (format!("ms{}", index + 1), time)));
    Some(hop)
}

/// Sends a Wake-on-LAN packet.
#[function("network.wol")]
pub fn wol(
    _: &Ctx,
    mac: String,
    #[default("255.255.255.255")] bcast: String,
    #[default(9)] destport: u16,
) -> Result<bool> {
    let address =
        hex::decode(mac.replace([':', '-', '.'], "")).ok().filter(|bytes| bytes.len() == 6);
    let packet = [vec![0xff; 6], address.context(|| "Invalid MAC address")?.repeat(16)].concat();
    let socket = UdpSocket::bind("0.0.0.0:0")?;
    socket.set_broadcast(true)?;
    socket
        .send_to(&packet, (bcast.as_str(), destport))
        .context(|| format!("Cannot send to {bcast}"))?;
    Ok(true)
}

#[cfg(test)]
mod tests {
    #[test]
    fn hops_are_read_with_or_without_answers() {
        let text = "traceroute to x\n 1  gw (10.0.0.1)  0.5 ms *  1.25 ms\n 2  * * *";
        let hops: Vec<_> = text.lines().filter_map(super::hop).collect();
        assert_eq!(
            format!("{hops:?}"),
            "[{'count': 1, 'hostname': 'gw', 'ip': '10.0.0.1', 'ms1': 0.5, 'ms2': 1.25}, {'count': 2, 'hostname': '*'}]"
        );
    }
}
