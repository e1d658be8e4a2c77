//! Salt's flat roster: an SLS file of hosts, by id.

use std::net::ToSocketAddrs;
use std::path::PathBuf;

use api::{Context, Probe, Result, Template, bail};
use config::Config;
use target::{Options, Target};
use value::{Map, Value, map};

use crate::host::Host;

pub struct Roster {
    pub file: PathBuf,
    /// `None` if the default file is not there, which a target that names a host does without.
    entries: Option<Map>,
}

impl Roster {
    /// Renders the roster. `kind` is Salt's name for its format, if not the configured one.
    pub fn load(cx: &Probe, kind: Option<&str>) -> Result<Self> {
        let config = cx.config();
        let kind = kind.map_or_else(|| config.ssh.roster.join(","), String::from);
        if kind != "flat" {
            bail!("Sylvite has only the 'flat' roster, not '{kind}'");
        }
        let named = config.ssh.roster_file.clone().filter(|file| !file.as_os_str().is_empty());
        let file = named.clone().unwrap_or_else(|| config.dir().join("roster"));
        if named.is_none() && !file.exists() {
            return Ok(Self { file, entries: None });
        }
        let name = file.to_string_lossy().into_owned();
        let source = std::fs::read(&file).context(|| format!("Cannot read the roster {name}"))?;
        let (source, path) = (&source, Some(&*file));
        let template = Template { source, name: &name, path, saltenv: "base", ..<_>::default() };
        let rendered = cx.render_data(&config.render.renderer, &template);
        let entries = rendered.context(|| "Unable to render roster file")?.value.to::<Map>();
        Ok(Self { entries: Some(entries.context(|| &name)?), file })
    }

    /// Each id with its address.
    pub fn addresses(&self) -> Map {
        let address = |(id, entry): (&Value, &Value)| {
            let named = if entry.as_str().is_some() { Some(entry) } else { entry.get("host") };
            (id.to_string(), named.unwrap_or(id).clone())
        };
        self.entries.iter().flatten().map(address).collect()
    }

    /// The hosts that a target names, in the roster's order.
    pub(crate) fn matching(&self, config: &Config, tgt: &Value, kind: &str) -> Result<Vec<Host>> {
        let target = parse_target(config, tgt, kind)?;
        let entries = self.entries.iter().flatten();
        let matched = entries.filter(|(id, _)| target.by_id(&id.to_string()) == Some(true));
        let hosts = matched.map(|(id, entry)| self.host(config, &id.to_string(), entry, None));
        let mut hosts: Vec<_> = hosts.collect::<Result<_>>()?;
        if hosts.is_empty() && kind == "glob" {
            hosts.extend(self.named_directly(config, &tgt.to_string())?);
        }
        if hosts.is_empty() && self.entries.is_none() {
            bail!("Roster file \"{}\" not found", self.file.display());
        }
        Ok(hosts)
    }

    /// A target such as `user@name`, or a host name that the roster lacks.
    fn named_directly(&self, config: &Config, target: &str) -> Result<Option<Host>> {
        let (user, name) = target.split_once('@').map_or((None, target), |it| (Some(it.0), it.1));
        let listed = self.entries.as_ref().and_then(|entries| entries.get(name));
        let resolves = || !pattern::glob::has_magic(name) && (name, 0).to_socket_addrs().is_ok();
        if listed.is_none() && !resolves() {
            return Ok(None);
        }
        self.host(config, name, listed.unwrap_or(&Value::Null), user).map(Some)
    }

    fn host(&self, config: &Config, id: &str, entry: &Value, user: Option<&str>) -> Result<Host> {
        let place = || format!("{}: host '{id}'", self.file.display());
        let mut entry = match entry {
            Value::Str(_) => map! { "host" => entry },
            _ => entry.to::<Map>().context(place)?,
        };
        entry.extend(user.map(|user| ("user", user)));
        Host::new(config, id, &entry).context(place)
    }
}

/// Nothing is known of a host before it is reached, so only its id can be matched.
fn parse_target(config: &Config, tgt: &Value, kind: &str) -> Result<Target> {
    let (tgt, kind) = match kind {
        "glob" | "pcre" | "list" => (tgt, kind),
        "nodegroup" => {
            let members = config.ssh.ssh_list_nodegroups.get(tgt);
            (members.context(|| format!("'{tgt}' is not in ssh_list_nodegroups"))?, "list")
        }
        _ => bail!("Over ssh a target is a glob, pcre, list or nodegroup, not of type '{kind}'"),
    };
    Ok(Target::parse(tgt, kind, &Options::default())?)
}

#[cfg(test)]
mod tests {
    use config::Role;
    use value::list;

    use super::*;

    fn logins(tgt: impl Into<Value>, kind: &str) -> Result<String> {
        let groups = map! { "ssh_list_nodegroups" => map! { "pair" => "db1,web2" } };
        let config = Config::defaults(Role::Master).with(&groups)?;
        let entries =
            map! { "web2" => "10.0.0.2", "web1" => map! { "user" => "ann" }, "db1" => () };
        let roster = Roster { file: "roster".into(), entries: Some(entries) };
        let hosts = roster.matching(&config, &tgt.into(), kind)?;
        Ok(hosts.iter().map(|it| format!("{}@{} ", it.user, it.address)).collect())
    }

    #[test]
    fn targets_match_ids_in_the_order_of_the_roster() {
        assert_eq!(logins("web*", "glob").unwrap(), "root@10.0.0.2 ann@web1 ");
        assert_eq!(logins(r".*1$", "pcre").unwrap(), "ann@web1 root@db1 ");
        assert_eq!(logins(list!["db1", "gone"], "list").unwrap(), "root@db1 ");
        assert_eq!(logins("pair", "nodegroup").unwrap(), "root@10.0.0.2 root@db1 ");
        assert_eq!(logins("mail*", "glob").unwrap(), "");
        assert!(logins("os:Debian", "grain").unwrap_err().to_string().contains("type 'grain'"));
    }

    #[test]
    fn a_target_may_name_a_user_or_a_host_outside_the_roster() {
        assert_eq!(logins("bob@web2", "glob").unwrap(), "bob@10.0.0.2 ");
        assert_eq!(logins("bob@127.0.0.1", "glob").unwrap(), "bob@127.0.0.1 ");
    }
}
