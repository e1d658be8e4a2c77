//! The `rest_cherrypy` setting, checked.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use api::{Context, Result, bail};
use value::{FromValue, Map, OneOrMany, Value};

pub struct Settings {
    pub address: SocketAddr,
    /// `None` with `disable_ssl`.
    pub tls: Option<TlsFiles>,
    pub thread_pool: usize,
    pub max_body: usize,
    /// The path segments before every route.
    pub prefix: Vec<String>,
    pub hook: Vec<String>,
    pub hook_is_open: bool,
    pub has_sessions: bool,
    pub authorized_ips: Addresses,
    /// From where each user may log in.
    api_acl: Option<BTreeMap<String, Addresses>>,
    pub max_failed_logins: usize,
    pub failed_login_window: Duration,
}

pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
    pub chain: Option<PathBuf>,
}

pub enum Addresses {
    Any,
    Only(Vec<IpAddr>),
}

/// The keys that have not been read yet.
struct Unread(Map);

impl Unread {
    fn take<T: FromValue>(&mut self, name: &str) -> Result<Option<T>> {
        Value::from(self.0.remove(name)).to().context(|| format!("'{name}'"))
    }

    fn path(&mut self, name: &str, default: &str) -> Result<Vec<String>> {
        let path = self.take(name)?.unwrap_or_else(|| default.to_owned());
        Ok(path.split('/').filter(|part| !part.is_empty()).map(Into::into).collect())
    }

    fn address(&mut self) -> Result<SocketAddr> {
        let port: u16 = self.take("port")?.context(|| "it needs a 'port'")?;
        let host = self.take("host")?.unwrap_or_else(|| "0.0.0.0".to_owned());
        let unknown = || format!("'host': '{host}' is not an address");
        let mut found = (host.trim_matches(['[', ']']), port).to_socket_addrs().context(unknown)?;
        found.next().context(unknown)
    }

    fn tls(&mut self) -> Result<Option<TlsFiles>> {
        let (files, chain) =
            (self.take("ssl_crt")?.zip(self.take("ssl_key")?), self.take("ssl_chain")?);
        match (self.take("disable_ssl")?, files) {
            (Some(true), _) => Ok(None),
            (_, Some((certificate, key))) => Ok(Some(TlsFiles { certificate, key, chain })),
            (_, None) => bail!("it needs 'ssl_crt' and 'ssl_key', or else 'disable_ssl: True'"),
        }
    }

    fn authorized_ips(&mut self) -> Result<Addresses> {
        match self.take::<OneOrMany<String>>("authorized_ips")?.filter(|it| !it.0.is_empty()) {
            Some(listed) => Addresses::parse(listed).context(|| "'authorized_ips'"),
            None => Ok(Addresses::Any),
        }
    }

    fn api_acl(&mut self) -> Result<Option<BTreeMap<String, Addresses>>> {
        let Some(acl) = self.take::<Map>("api_acl")?.filter(|acl| !acl.is_empty()) else {
            return Ok(None);
        };
        let users: Option<BTreeMap<String, _>> = Self(acl).take("users").context(|| "'api_acl'")?;
        let read = |(user, listed): (String, _)| {
            let addresses = Addresses::parse(listed).context(|| format!("'api_acl': '{user}'"))?;
            Ok((user, addresses))
        };
        users
            .context(|| "'api_acl' needs 'users'")?
            .into_iter()
            .map(read)
            .collect::<Result<_>>()
            .map(Some)
    }
}

impl Settings {
    pub fn new(given: &Map) -> Result<Self> {
        let mut unread = Unread(given.clone());
        let settings = Self {
            address: unread.address()?,
            tls: unread.tls()?,
            thread_pool: unread.take("thread_pool")?.unwrap_or(100_usize).clamp(1, 10_000),
            max_body: match unread.take("max_request_body_size")? {
                Some(0) => usize::MAX,
                size => size.unwrap_or(1 << 20),
            },
            prefix: unread.path("root_prefix", "/")?,
            hook: unread.path("webhook_url", "hook")?,
            hook_is_open: unread.take("webhook_disable_auth")?.unwrap_or(false),
            has_sessions: unread.take("enable_sessions")?.unwrap_or(true),
            authorized_ips: unread.authorized_ips()?,
            api_acl: unread.api_acl()?,
            max_failed_logins: unread.take("max_failed_logins")?.unwrap_or(10),
            failed_login_window: unread
                .take("failed_login_window")?
                .unwrap_or(Duration::from_secs(60)),
        };
        if settings.hook.is_empty() {
            bail!("'webhook_url' must name a path, such as /hook");
        }
        for name in unread.0.keys() {
            tracing::warn!(
                "Sylvite does not have '{name}' under 'rest_cherrypy', so it has no effect"
            );
        }
        Ok(settings)
    }

    pub fn may_log_in(&self, user: &str, from: IpAddr) -> bool {
        self.api_acl.as_ref().is_none_or(|users| {
            users.get(user).or(users.get("*")).is_some_and(|addresses| addresses.contain(from))
        })
    }
}

impl Addresses {
    fn parse(OneOrMany(listed): OneOrMany<String>) -> Result<Self> {
        if listed.iter().any(|entry| entry == "*") {
            return Ok(Self::Any);
        }
        let read = |entry: &String| {
            let address = entry.parse::<IpAddr>().ok().map(|address| address.to_canonical());
            address.context(|| format!("'{entry}' is not an IP address"))
        };
        listed.iter().map(read).collect::<Result<_>>().map(Self::Only)
    }

    pub fn contain(&self, address: IpAddr) -> bool {
        match self {
            Self::Any => true,
            Self::Only(listed) => listed.contains(&address),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Settings> {
        Settings::new(&value::yaml::load(&format!("{{{text}}}")).unwrap().to().unwrap())
    }

    #[test]
    fn a_mistake_names_its_key() {
        let plain = "port: 1, disable_ssl: True";
        for (text, expected) in [
            (String::new(), "it needs a 'port'"),
            ("port: high".into(), "'port': expected a whole number, got text"),
            (
                "port: 1, ssl_crt: a".into(),
                "it needs 'ssl_crt' and 'ssl_key', or else 'disable_ssl: True'",
            ),
            (format!("{plain}, api_acl: {{ann: ['*']}}"), "'api_acl' needs 'users'"),
            (
                format!("{plain}, authorized_ips: [here]"),
                "'authorized_ips': 'here' is not an IP address",
            ),
            (format!("{plain}, webhook_url: /"), "'webhook_url' must name a path, such as /hook"),
        ] {
            assert_eq!(read(&text).err().unwrap().to_string(), expected);
        }
    }

    #[test]
    fn a_users_own_entry_counts_before_the_star() {
        let acl = "api_acl: {users: {ann: [10.0.0.1], bob: ['*'], '*': 10.0.0.2}}";
        let settings = read(&format!("port: 1, disable_ssl: True, {acl}")).unwrap();
        let allowed = |user| [1, 2].map(|last| settings.may_log_in(user, [10, 0, 0, last].into()));
        assert_eq!(["ann", "bob", "cy"].map(allowed), [[true, false], [true, true], [false, true]]);
    }
}
