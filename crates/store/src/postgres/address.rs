//! Reads `store_url`. No error repeats any part of it that could be the password.

use std::error::Error as _;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

use super::tls::Tls;
use crate::{Error, Result};

const FORM: &str = "write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any of \
                    @ : / ? & % in the password percent-encoded";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// After this much silence the kernel asks whether the server's host is still there.
const KEEPALIVE: Duration = Duration::from_secs(10);

pub struct Address {
    pub config: Config,
    pub tls: Option<Tls>,
    /// How errors name it.
    pub place: String,
}

/// The parameters that the driver does not know, or reads otherwise.
#[derive(Default)]
struct Wishes {
    tls: Option<bool>,
    roots: Option<PathBuf>,
    password_file: Option<PathBuf>,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let is_url = ["postgresql://", "postgres://"].iter().any(|start| url.starts_with(start));
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        // Otherwise a piece of the password could be taken for the host, and shown.
        if !is_url || base.matches('@').count() > 1 || query.contains('@') {
            return Err(Error::Url(FORM.into()));
        }
        let (wishes, rest) = take_wishes(query)?;
        let mut config = parse_with_driver(base, &rest)?;
        if let Some(file) = &wishes.password_file {
            let unreadable =
                |error| Error::Url(format!("password_file {}: {error}", file.display()));
            config.password(std::fs::read(file).map_err(unreadable)?.trim_ascii_end());
        }
        let is_local = config.get_hosts().iter().all(is_on_this_host)
            && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        let uses_tls = wishes.tls.unwrap_or(!is_local || wishes.roots.is_some());
        config.ssl_mode(if uses_tls { SslMode::Require } else { SslMode::Disable });
        config.connect_timeout(*config.get_connect_timeout().unwrap_or(&CONNECT_TIMEOUT));
        config.keepalives_idle(config.get_keepalives_idle().min(KEEPALIVE));
        config.application_name(config.get_application_name().unwrap_or("sylvite").to_owned());
        // With several hosts, this finds the one that is primary now.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        let tls = uses_tls.then(|| Tls::trusting(wishes.roots.as_deref())).transpose()?;
        Ok(Self { place: place_of(&config), config, tls })
    }
}

fn take_wishes(query: &str) -> Result<(Wishes, String)> {
    let (mut wishes, mut rest) = (Wishes::default(), Vec::new());
    let path = |text: &str| PathBuf::from(&*percent_decode_str(text).decode_utf8_lossy());
    for parameter in query.split('&').filter(|it| !it.is_empty()) {
        match parameter.split_once('=') {
            Some(("sslmode", "disable")) => wishes.tls = Some(false),
            Some(("sslmode", "require" | "verify-full")) => wishes.tls = Some(true),
            Some(("sslmode", _)) => {
                return Err(Error::Url("sslmode must be verify-full, require or disable".into()));
            }
            Some(("sslrootcert", file)) => wishes.roots = Some(path(file)),
            Some(("password_file", file)) => wishes.password_file = Some(path(file)),
            _ => rest.push(parameter),
        }
    }
    Ok((wishes, rest.join("&")))
}

fn parse_with_driver(base: &str, query: &str) -> Result<Config> {
    let config = format!("{base}?{query}").parse::<Config>().map_err(|error| {
        // The cause quotes a parameter's name, which may be the tail of a password before it.
        let cause = error.source().filter(|_| !query.contains("password="));
        Error::Url(cause.map_or(FORM.into(), |cause| format!("{cause}; {FORM}")))
    })?;
    match config.get_hosts() {
        [] => Err(Error::Url(format!("it names no host; {FORM}"))),
        _ => Ok(config),
    }
}

fn is_on_this_host(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|it| IpAddr::is_loopback(&it))
        }
        Host::Unix(_) => true,
    }
}

fn place_of(config: &Config) -> String {
    let ports = config.get_ports();
    let server = |(index, host): (usize, &Host)| {
        let port = ports.get(index).or(ports.first()).unwrap_or(&5432);
        match host {
            Host::Tcp(name) => format!("{name}:{port}"),
            Host::Unix(folder) => format!("{}:{port}", folder.display()),
        }
    };
    let servers: Vec<_> = config.get_hosts().iter().enumerate().map(server).collect();
    format!("{}/{}", servers.join(","), config.get_dbname().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_place_has_no_account() {
        let address = Address::parse("postgresql://salt:p%40ss@127.0.0.1:6000,localhost/fleet");
        let address = address.unwrap();
        assert_eq!(address.place, "127.0.0.1:6000,localhost:5432/fleet");
        assert_eq!(address.config.get_password(), Some(&b"p@ss"[..]));
    }

    #[test]
    fn only_this_host_is_reached_without_tls_unasked() {
        let is_plain = |url: &str| Address::parse(url).is_ok_and(|it| it.tls.is_none());
        assert!(is_plain("postgres://localhost/db") && is_plain("postgres://%2Frun%2Fpg/db"));
        assert!(is_plain("postgres://db.example/db?sslmode=disable"));
        assert!(!is_plain("postgres://db.example/db"));
        assert!(!is_plain("postgres://localhost/db?sslmode=verify-full"));
    }

    #[test]
    fn no_error_shows_a_piece_of_the_password() {
        for url in [
            "host=db password=hunter2",
            "postgres://salt:a@hunter2@db/fleet",
            "postgres://salt:a?hunter2=b@db/fleet",
            "postgres://salt:hunter2/fleet",
            "postgres://salt:hunter2@/fleet",
            "postgres://db/fleet?password=a&hunter2=b",
            "postgres://salt:hunter2@db/fleet?sslmode=prefer",
        ] {
            let error = Address::parse(url).err().expect(url).to_string();
            assert!(
                error.starts_with("setting 'store_url': ") && !error.contains("hunter2"),
                "{error}"
            );
        }
        let error = Address::parse("postgres://db/fleet?sslcert=x").err().unwrap();
        assert!(error.to_string().contains("sslcert"), "{error}");
    }
}
