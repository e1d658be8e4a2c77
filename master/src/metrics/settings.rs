//! Salt's `metrics` setting, of which Sylvite has the Prometheus exporter.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};

use api::{Context, Result};
use config::Config;
use value::{Map, Value};

const DEFAULT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 9464);

/// `None` unless metrics are asked for.
pub fn bind(config: &Config) -> Result<Option<TcpListener>> {
    let address = address(&config.master.metrics).context(|| "setting 'metrics'")?;
    let bind = |at| proto::zmtp::bind(at).context(|| format!("Cannot listen on {at} (metrics)"));
    address.map(bind).transpose()
}

fn address(settings: &Map) -> Result<Option<SocketAddr>> {
    let mut rest = settings.clone();
    let mut take = |name| Value::from(rest.remove(name));
    let (enabled, exporter, place) = (take("enabled"), take("exporter"), take("prometheus"));
    if !enabled.to::<bool>()? {
        return Ok(None);
    }
    if exporter != "prometheus" {
        tracing::warn!("No metrics are exported: Sylvite has only 'exporter: prometheus'");
        return Ok(None);
    }
    let mut place: Map = place.to().context(|| "'prometheus'")?;
    let host: Option<String> = Value::from(place.remove("host")).to().context(|| "'host'")?;
    let port: Option<u16> = Value::from(place.remove("port")).to().context(|| "'port'")?;
    for name in rest.keys().chain(place.keys()) {
        tracing::warn!("Sylvite does not have '{name}' under 'metrics', so it has no effect");
    }
    let port = port.unwrap_or(DEFAULT.port());
    let Some(host) = host else { return Ok(Some(SocketAddr::new(DEFAULT.ip(), port))) };
    let unknown = || format!("'{host}' is not an address");
    let mut found = (host.trim_matches(['[', ']']), port).to_socket_addrs().context(unknown)?;
    found.next().context(unknown).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listens_only_when_asked_and_then_on_loopback() {
        let on = "enabled: True, exporter: prometheus";
        for (settings, expected) in [
            (String::new(), "None"),
            ("enabled: True".into(), "None"),
            ("exporter: prometheus".into(), "None"),
            (on.into(), "Some(127.0.0.1:9464)"),
            (format!("{on}, prometheus: {{host: '::', port: 1}}"), "Some([::]:1)"),
            (
                format!("{on}, prometheus: {{port: high}}"),
                "'port': expected a whole number, got text",
            ),
        ] {
            let settings = value::yaml::load(&format!("{{{settings}}}")).unwrap().to().unwrap();
            let found = address(&settings).map_or_else(|it| it.to_string(), |it| format!("{it:?}"));
            assert_eq!(found, expected);
        }
    }
}
