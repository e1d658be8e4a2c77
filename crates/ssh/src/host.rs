//! One host of the roster, and how to log in to it.

use std::path::PathBuf;
use std::time::Duration;

use api::{Context, Result, bail};
use config::Config;
use value::{FromValue, Map, OneOrMany, Value};

/// The `priv` that leaves the choice of a key to ssh and its agent.
const NO_KEY: &str = "agent-forwarding";

/// Salt's keys that have no effect here.
const LACKING: [&str; 4] = ["mine_functions", "relenv", "ssh_pre_flight", "ssh_pre_flight_args"];

/// It has no `Debug`, since it holds passwords.
#[derive(Clone)]
pub struct Host {
    pub id: String,
    pub address: String,
    pub user: String,
    pub port: u16,
    pub password: Option<String>,
    pub key: Key,
    pub passphrase: Option<String>,
    pub identities_only: bool,
    pub timeout: Duration,
    /// The interval and the count of ssh's `ServerAlive` options.
    pub keepalive: Option<(u32, u32)>,
    pub options: Vec<String>,
    pub forwards: Vec<String>,
    pub tty: bool,
    pub sudo: bool,
    pub sudo_user: Option<String>,
    pub thin_dir: Option<String>,
    pub keeps_copy: bool,
    pub set_path: Option<String>,
    pub umask: Option<u32>,
    pub pre_hook: Option<String>,
    pub grains: Map,
    pub minion_opts: Map,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Key {
    /// The master's own, which is made when it is first needed.
    Own,
    File(PathBuf),
    LeftToSsh,
}

/// A roster entry whose keys are taken out one by one, so that the unknown ones are left.
struct Entry {
    rest: Map,
    known: Vec<&'static str>,
}

impl Entry {
    fn take<T: FromValue>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.known.push(name);
        self.rest.remove(name).unwrap_or_default().to().context(|| format!("'{name}'"))
    }

    fn text(&mut self, name: &'static str, default: &str) -> Result<Option<String>> {
        let text = self.take(name)?.unwrap_or_else(|| default.to_owned());
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    /// Salt lets an entry hold users' own data, so only a near miss is taken for a mistake.
    fn warn_of_rest(&self, id: &str) {
        for name in self.rest.keys().map(Value::to_string) {
            if LACKING.contains(&name.as_str()) {
                tracing::warn!("{id}: Sylvite does not have the roster's '{name}'");
            } else if let Some(near) = api::nearest(&name, &self.known) {
                tracing::warn!("{id}: the roster has no key '{name}'. Did you mean '{near}'?");
            }
        }
    }
}

impl Host {
    /// What `entry` leaves out comes from `roster_defaults`, and then from the `ssh_*` settings.
    pub fn new(config: &Config, id: &str, entry: &Map) -> Result<Self> {
        let rest = config.ssh.roster_defaults.iter().chain(entry).collect();
        let mut entry = Entry { rest, known: Vec::new() };
        let host = Self::read(config, id, &mut entry)?;
        if entry.take("winrm")? == Some(true) {
            bail!("Sylvite does not have 'winrm'");
        }
        entry.warn_of_rest(id);
        Ok(host)
    }

    fn read(config: &Config, id: &str, entry: &mut Entry) -> Result<Self> {
        let ssh = &config.ssh;
        let keepalive = (
            entry.take("keepalive_interval")?.unwrap_or(ssh.ssh_keepalive_interval),
            entry.take("keepalive_count_max")?.unwrap_or(ssh.ssh_keepalive_count_max),
        );
        let forwards = entry.text("remote_port_forwards", &ssh.ssh_remote_port_forwards)?;
        let options = entry.take::<OneOrMany<String>>("ssh_options")?;
        let mut merged = |name, base: &Map| -> Result<Map> {
            let own: Map = entry.take(name)?.unwrap_or_default();
            Ok(base.iter().chain(&own).collect())
        };
        Ok(Self {
            grains: merged("grains", &ssh.ssh_grains)?,
            minion_opts: merged("minion_opts", &ssh.ssh_minion_opts)?,
            id: id.into(),
            address: address(&entry.text("host", id)?.unwrap_or_default())?,
            user: entry.text("user", &ssh.ssh_user)?.unwrap_or_else(|| "root".into()),
            port: entry.take("port")?.unwrap_or(ssh.ssh_port),
            password: entry.text("passwd", &ssh.ssh_passwd)?,
            key: match entry.text("priv", &ssh.ssh_priv)? {
                None => Key::Own,
                Some(name) if name == NO_KEY => Key::LeftToSsh,
                Some(path) => Key::File(path.into()),
            },
            passphrase: entry.text("priv_passwd", &ssh.ssh_priv_passwd)?,
            identities_only: entry.take("identities_only")?.unwrap_or(ssh.ssh_identities_only),
            timeout: entry.take("timeout")?.unwrap_or(ssh.ssh_timeout),
            keepalive: entry.take("keepalive")?.unwrap_or(ssh.ssh_keepalive).then_some(keepalive),
            options: options.map_or_else(|| ssh.ssh_options.to_vec(), |own| own.0),
            forwards: forwards.iter().flat_map(|it| it.split(',')).map(String::from).collect(),
            tty: entry.take("tty")?.unwrap_or(false),
            sudo: entry.take("sudo")?.unwrap_or(ssh.ssh_sudo),
            sudo_user: entry.text("sudo_user", &ssh.ssh_sudo_user)?,
            thin_dir: entry.text("thin_dir", "")?,
            keeps_copy: entry.take("disable_wipe")?.unwrap_or(false) || !ssh.ssh_wipe,
            set_path: entry.text("set_path", "")?,
            umask: entry.text("cmd_umask", "")?.as_deref().map(umask).transpose()?,
            pre_hook: entry.text("ssh_pre_hook", "")?,
        })
    }
}

/// ssh puts the name into the shell commands of `ProxyCommand` and `Match exec` as it is.
fn address(written: &str) -> Result<String> {
    let address = written.trim_matches(['[', ']']);
    let is_plain = |letter: char| letter.is_alphanumeric() || ".-_:%@".contains(letter);
    if address.is_empty() || address.starts_with('-') || !address.chars().all(is_plain) {
        bail!("'host': {written:?} is neither a host name nor an address");
    }
    Ok(address.into())
}

fn umask(digits: &str) -> Result<u32> {
    let mask = u32::from_str_radix(digits, 8).ok().filter(|mask| *mask <= 0o777);
    mask.context(|| format!("'cmd_umask': '{digits}' is not an octal mask such as 022"))
}

#[cfg(test)]
mod tests {
    use config::Role;
    use value::map;

    use super::*;

    #[test]
    fn an_entry_goes_before_the_defaults_and_those_before_the_settings() {
        let settings = map! {
            "ssh_user" => "ops", "ssh_port" => "2200", "ssh_sudo" => true,
            "roster_defaults" => map! { "user" => "deploy", "port" => 2201 },
        };
        let config = Config::defaults(Role::Master).with(&settings).unwrap();
        let host = Host::new(&config, "web1", &map! { "port" => 2202, "passwd" => 1234 }).unwrap();
        assert_eq!((&*host.address, &*host.user), ("web1", "deploy"));
        assert_eq!((host.port, host.sudo, host.password.as_deref()), (2202, true, Some("1234")));
    }

    #[test]
    fn a_wrong_entry_names_its_key() {
        for (entry, expected) in [
            (map! { "port" => "high" }, "'port': expected"),
            (map! { "host" => "-oProxyCommand=id" }, "'host':"),
            (map! { "host" => "a`id`" }, "'host':"),
            (map! { "cmd_umask" => 99 }, "'cmd_umask':"),
            (map! { "winrm" => true }, "Sylvite does not have 'winrm'"),
        ] {
            let error = Host::new(&Config::defaults(Role::Master), "a", &entry).err().unwrap();
            assert!(error.to_string().starts_with(expected), "{error}");
        }
    }
}
