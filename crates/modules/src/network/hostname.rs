//! This host's names.

use std::path::Path;

use api::{Context, Ctx, Error, Probe, Result, function};
use host::file::{self, TextFile};
use host::net::names;
use host::process::{Command, which};
use value::{Map, map};

/// Returns the kernel's name for this host.
#[function("network.get_hostname")]
pub fn get_hostname(_: &Probe) -> Result<String> {
    Ok(names::hostname())
}

/// Returns this host's full name, from the resolver.
#[function("network.get_fqdn")]
pub fn get_fqdn(_: &Probe) -> Result<String> {
    Ok(names::qualified())
}

/// Returns the names of this host's addresses, under the key `fqdns`.
#[function("network.fqdns")]
pub fn fqdns(_: &Probe) -> Result<Map> {
    Ok(map! { "fqdns" => names::of_addresses() })
}

/// Renames this host, now and for later boots, and changes the old name in `/etc/hosts`.
#[function("network.mod_hostname")]
pub fn mod_hostname(cx: &Ctx, hostname: Option<String>) -> Result<bool> {
    let Some(new) = hostname else { return Ok(false) };
    if !new.starts_with(char::is_alphanumeric)
        || !new.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
    {
        return Err(Error::invocation(format!("'{new}' is not a host name")));
    }
    let old = names::hostname();
    if which("hostnamectl").is_some() && Path::new("/run/systemd/system").exists() {
        Command::new("hostnamectl").args(["set-hostname", &new]).run(cx)?.check()?;
    } else {
        nix::unistd::sethostname(&new).context(|| "Cannot set the host name")?;
        file::write(cx, Path::new("/etc/hostname"), format!("{new}\n"))?;
    }
    edit(cx, "/etc/hosts", |line| {
        let rename = |word: &str| {
            if word.trim_end() == old { word.replacen(&old, &new, 1) } else { word.into() }
        };
        // Others rely on that name, even where it was the host's own.
        if old == "localhost" {
            line.into()
        } else {
            line.split_inclusive(char::is_whitespace).map(rename).collect()
        }
    })?;
    edit(cx, "/etc/sysconfig/network", |line| {
        if line.starts_with("HOSTNAME=") { format!("HOSTNAME={new}\n") } else { line.into() }
    })?;
    Ok(true)
}

fn edit(cx: &Ctx, path: &str, change: impl Fn(&str) -> String) -> Result<()> {
    let file = TextFile::read_or_empty(Path::new(path))?;
    let new: String = file.text().split_inclusive('\n').map(change).collect();
    if new == file.text() { Ok(()) } else { file.save(cx, &new) }
}
