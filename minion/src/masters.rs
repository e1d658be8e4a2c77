//! Which masters a minion has, and how it connects to them.

use std::time::Duration;

use api::{Context, Result, bail};
use config::Config;
use proto::zmtp::{Endpoint, Keepalive, Limits};

/// One list for each master that is served at the same time, holding its failover candidates.
pub fn groups(config: &Config) -> Result<Vec<Vec<Endpoint>>> {
    let link = &config.link;
    let parse = |text: &String| endpoint(text, config.minion.master_port);
    let mut endpoints = link.master.iter().map(parse).collect::<Result<Vec<_>>>()?;
    match link.master_type.as_str() {
        "disable" => Ok(Vec::new()),
        _ if endpoints.is_empty() => bail!("setting 'master': it names no master"),
        "str" => Ok(endpoints.into_iter().map(|endpoint| vec![endpoint]).collect()),
        "failover" => {
            if link.random_master || link.master_shuffle {
                fastrand::shuffle(&mut endpoints);
            }
            Ok(vec![endpoints])
        }
        other => bail!(
            "setting 'master_type': Sylvite has 'str', 'failover' and 'disable', not '{other}'"
        ),
    }
}

/// Reads `host`, `host:port`, `[address]:port` or a bare IPv6 address.
fn endpoint(text: &str, default_port: u16) -> Result<Endpoint> {
    let (host, port) = match text.trim().rsplit_once(':') {
        Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
            (host, port.parse().context(|| format!("setting 'master': the port in '{text}'"))?)
        }
        _ => (text.trim(), default_port),
    };
    Ok(Endpoint::new(host.trim_matches(['[', ']']), port))
}

/// The port to subscribe on. As in Salt, a `publish_port` of 4506 counts as not set.
pub fn publish_port(config: &Config, announced: u16) -> u16 {
    config.link.publish_port.filter(|port| *port != 4506).unwrap_or(announced)
}

pub fn limits(config: &Config) -> Limits {
    let link = &config.link;
    let positive = |number: i64| u32::try_from(number).ok().filter(|number| *number > 0);
    let seconds = |number| positive(number).map(|seconds| Duration::from_secs(seconds.into()));
    let keepalive = link.tcp_keepalive.then(|| Keepalive {
        idle: seconds(link.tcp_keepalive_idle),
        interval: seconds(link.tcp_keepalive_intvl),
        probes: positive(link.tcp_keepalive_cnt),
    });
    Limits {
        keepalive,
        handshake: link.auth_timeout.max(Duration::from_secs(1)),
        ..Limits::default()
    }
}

/// The master answers a request once it has stored it, which takes longer for a large one. Giving
/// up too soon would only have it sent, and stored, again.
pub fn patience_for(bytes: usize, usual: Duration) -> Duration {
    usual.saturating_add(Duration::from_secs((bytes >> 20) as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_master_may_bring_its_own_port() {
        for (text, expected) in [
            ("salt", "salt:4506"),
            ("salt:1", "salt:1"),
            ("::1", "[::1]:4506"),
            ("[::1]", "[::1]:4506"),
            ("[::1]:1", "[::1]:1"),
        ] {
            assert_eq!(endpoint(text, 4506).unwrap().to_string(), expected);
        }
        assert!(endpoint("salt:http", 4506).is_err());
    }
}
