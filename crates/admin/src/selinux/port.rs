//! The labels that the policy gives to ports.

use api::{Args, Context, Ctx, Outcome, Plan, Probe, Result, State, bail, function};
use host::process::{Command, Output};
use value::{Map, map};

use super::listing;

#[derive(Args)]
pub struct Port {
    /// `tcp/8080` or `udp/6000-6010`, unless `protocol` and `port` are given.
    name: String,
    /// The label's type.
    sel_type: Option<String>,
    /// `tcp` or `udp`.
    protocol: Option<String>,
    /// A port or a range.
    port: Option<String>,
}

/// Lines such as `http_port_t tcp 80, 443, 8008-8009`.
fn find(listing: &str, sel_type: Option<&str>, protocol: &str, port: &str) -> Option<Map> {
    listing.lines().find_map(|line| {
        let (kind, rest) = line.split_once(' ')?;
        let ports = rest.trim().strip_prefix(protocol)?.trim();
        let matches =
            sel_type.is_none_or(|it| it == kind) && ports.split(", ").any(|it| it == port);
        matches.then(|| map! { "sel_type" => kind, "protocol" => protocol, "port" => ports })
    })
}

impl Port {
    fn address(&self) -> Result<(&str, &str)> {
        let is_valid = |(protocol, port): &(&str, &str)| {
            ["tcp", "udp", "sctp", "dccp"].contains(protocol)
                && port.splitn(2, '-').all(|it| it.parse::<u16>().is_ok())
        };
        let apart = self.protocol.as_deref().zip(self.port.as_deref());
        match self.name.split_once('/').into_iter().chain(apart).find(is_valid) {
            Some(address) => Ok(address),
            None => bail!(
                "\"{}\" is not of the form tcp/8080, and 'protocol' and 'port' do not give one",
                self.name
            ),
        }
    }

    fn current(&self, cx: &Probe, sel_type: Option<&str>) -> Result<Option<Map>> {
        let (protocol, port) = self.address()?;
        Ok(find(&listing(cx, "port")?, sel_type, protocol, port))
    }

    fn semanage(&self, cx: &Ctx, action: &str, range: Option<&str>) -> Result<Output> {
        let (protocol, port) = self.address()?;
        let command = Command::new("semanage").args(["port", action, "--proto", protocol]);
        let command =
            command.option("--type", self.sel_type.as_ref().filter(|_| action != "--delete"));
        command.option("--range", range).arg(port).run(cx)
    }

    fn already<'a>(&self, what: &str) -> Plan<'a> {
        let [sel_type, protocol, port] =
            [&self.sel_type, &self.protocol, &self.port].map(|it| it.as_deref().unwrap_or("None"));
        Plan::satisfied(format!(
            "SELinux policy for \"{}\" already {what} with specified sel_type \"{sel_type}\", protocol \"{protocol}\" and port \"{port}\".",
            self.name
        ))
    }

    fn plan<'a>(&'a self, action: &'a str, range: Option<&'a str>, old: Option<Map>) -> Plan<'a> {
        Plan::change(Outcome::pending(""), move |cx| {
            self.semanage(cx, action, range)?.check()?;
            let new = self.current(cx, self.sel_type.as_deref())?;
            Ok(Outcome::success("").with_changes(map! { "old" => old, "new" => new }))
        })
    }
}

/// Returns the rule for a port, or `None`.
#[function("selinux.port_get_policy")]
pub fn port_get_policy(cx: &Probe, #[flatten] port: Port) -> Result<Option<Map>> {
    port.current(cx, port.sel_type.as_deref())
}

/// Labels a port, and returns the exit code and output of `semanage`.
#[function("selinux.port_add_policy")]
pub fn port_add_policy(cx: &Ctx, #[flatten] port: Port, sel_range: Option<String>) -> Result<Map> {
    Ok(port.semanage(cx, "--add", sel_range.as_deref())?.to_map())
}

/// Changes a port's label, and returns the exit code and output of `semanage`.
#[function("selinux.port_modify_policy")]
pub fn port_modify_policy(
    cx: &Ctx,
    #[flatten] port: Port,
    sel_range: Option<String>,
) -> Result<Map> {
    Ok(port.semanage(cx, "--modify", sel_range.as_deref())?.to_map())
}

/// Removes a port's label, and returns the exit code and output of `semanage`.
#[function("selinux.port_delete_policy")]
pub fn port_delete_policy(
    cx: &Ctx,
    name: String,
    protocol: Option<String>,
    port: Option<String>,
) -> Result<Map> {
    Ok(Port { name, sel_type: None, protocol, port }.semanage(cx, "--delete", None)?.to_map())
}

/// Has the policy label a port.
#[derive(Args)]
#[args(state = "selinux.port_policy_present")]
pub struct Present {
    #[flatten]
    port: Port,
    /// The label's range.
    sel_range: Option<String>,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let sel_type =
            self.port.sel_type.as_deref().context(|| "The argument 'sel_type' is required")?;
        let ((protocol, port), listing) = (self.port.address()?, listing(cx, "port")?);
        if find(&listing, Some(sel_type), protocol, port).is_some() {
            return Ok(self.port.already("present"));
        }
        let old = find(&listing, None, protocol, port);
        Ok(self.port.plan(
            if old.is_some() { "--modify" } else { "--add" },
            self.sel_range.as_deref(),
            old,
        ))
    }
}

/// Removes the policy's label from a port.
#[derive(Args)]
#[args(state = "selinux.port_policy_absent")]
pub struct Absent {
    #[flatten]
    port: Port,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        Ok(match self.port.current(cx, self.port.sel_type.as_deref())? {
            None => self.port.already("absent"),
            old => self.port.plan("--delete", None, old),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ports_match_whole() {
        let listing = "http_port_t     tcp      80, 8008-8009\nother_port_t    udp      8\n";
        let kind = |sel_type, protocol, port| {
            Some(find(listing, sel_type, protocol, port)?.get_str("sel_type")?.to_owned())
        };
        assert_eq!(kind(None, "tcp", "8008-8009").as_deref(), Some("http_port_t"));
        assert_eq!(kind(None, "tcp", "8"), None);
        assert_eq!(kind(Some("http_port_t"), "udp", "8"), None);
    }
}
