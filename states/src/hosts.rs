//! The `host` states.

use api::{Args, Module, Outcome, Plan, Probe, Result, State};
use host::hosts::{Host, Hosts};
use value::{Map, OneOrMany, list, map};

pub const MODULE: Module = Module::new("host", &[Present::STATE, Absent::STATE, Only::STATE]);

/// What a dry run and a real run each say.
#[derive(Default)]
struct Report {
    preview: Outcome,
    done: Outcome,
}

impl Report {
    fn say(&mut self, would: String, did: String) {
        for (outcome, sentence) in [(&mut self.preview, would), (&mut self.done, did)] {
            let gap = if outcome.comment.is_empty() { "" } else { "\n" };
            outcome.comment.extend([gap, &sentence]);
        }
    }

    fn say_either_way(&mut self, sentence: String) {
        self.say(sentence.clone(), sentence);
    }

    fn record(&mut self, kind: &str, address: &str, item: &str) {
        let addresses = self.done.changes.get_or_insert(kind, Map::new()).as_map_mut();
        addresses.into_iter().for_each(|it| _ = it.insert(address, list![item]));
        self.preview.changes = self.done.changes.clone();
    }

    fn plan<'a>(self, hosts: Hosts) -> Plan<'a> {
        let done = Outcome { result: Some(true), ..self.done };
        if !done.changed() {
            return Plan::Done(done);
        }
        Plan::change(Outcome { extra: done.extra.clone(), ..self.preview }, move |cx| {
            hosts.save(cx).map(|()| done)
        })
    }
}

/// Keeps a name in the hosts file.
#[derive(Args)]
#[args(state = "host.present")]
struct Present {
    /// The host name.
    name: String,
    /// Its address, or a list of them.
    ip: OneOrMany<String>,
    /// A comment for their lines.
    #[default("")]
    comment: String,
    /// Takes the name from any other address.
    clean: bool,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (Self { name, comment, .. }, mut hosts, mut report) =
            (self, Hosts::read(cx)?, Report::default());
        let (held, lacking): (Vec<_>, Vec<_>) = self.ip.iter().partition(|ip| hosts.has(ip, name));
        let uncommented = |hosts: &Hosts, ip: &str| {
            !comment.is_empty() && hosts.get(ip).comment.as_ref() != Some(comment)
        };
        for ip in held.into_iter().filter(|ip| !uncommented(&hosts, ip)) {
            report.say_either_way(format!("Host {name} ({ip}) already present"));
        }
        for ip in lacking {
            hosts.add(ip, name)?;
            report.say(
                format!("Host {name} ({ip}) would be added"),
                format!("Added host {name} ({ip})"),
            );
            report.record("added", ip, name);
        }
        for ip in self.ip.iter() {
            if uncommented(&hosts, ip) {
                hosts.set_comment(ip, comment)?;
                report.say(
                    format!("Comment for {ip} ({comment}) would be added"),
                    format!("Set comment for host {ip} ({comment})"),
                );
                report.record("comment_added", ip, comment);
            }
        }
        self.treat_others(&mut hosts, &mut report);
        Ok(report.plan(hosts))
    }
}

impl Present {
    fn treat_others(&self, hosts: &mut Hosts, report: &mut Report) {
        let (name, mut warnings) = (&self.name, Vec::new());
        let others =
            hosts.all().filter(|it| it.names.contains(name) && !self.ip.contains(&it.address));
        for ip in others.map(|host| host.address).collect::<Vec<_>>() {
            if self.clean {
                hosts.remove(&ip, name);
                report.say(
                    format!("Host {name} ({ip}) would be removed"),
                    format!("Removed host {name} ({ip})"),
                );
                report.record("removed", &ip, name);
            } else {
                warnings.push(format!(
                    "Host {name} present for IP address {ip}. To get rid of this warning, either run this \
                     state with 'clean' set to True to remove {name} from {ip}, or add {ip} to the 'ip' argument."
                ));
            }
        }
        report.done.extra.extend((!warnings.is_empty()).then_some(("warnings", warnings)));
    }
}

/// Takes a name from an address in the hosts file.
#[derive(Args)]
#[args(state = "host.absent")]
struct Absent {
    /// The host name.
    name: String,
    /// The address, or a list of them.
    ip: OneOrMany<String>,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, mut hosts, mut report) = (&self.name, Hosts::read(cx)?, Report::default());
        for ip in self.ip.iter() {
            if hosts.has(ip, name) {
                hosts.remove(ip, name);
                report.say(
                    format!("Host {name} ({ip}) needs to be removed"),
                    format!("Removed host {name} ({ip})"),
                );
                report.done.changes.insert("host", name);
            } else {
                report.say_either_way(format!("Host {name} ({ip}) already absent"));
            }
        }
        Ok(report.plan(hosts))
    }
}

/// Gives an address exactly these names in the hosts file.
#[derive(Args)]
#[args(state = "host.only")]
struct Only {
    /// The address.
    name: String,
    /// Its names. With none, the address is removed.
    hostnames: OneOrMany<String>,
}

impl State for Only {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (ip, mut hosts, mut report) = (&self.name, Hosts::read(cx)?, Report::default());
        let names: Vec<String> =
            self.hostnames.iter().flat_map(|it| it.split_whitespace()).map(Into::into).collect();
        let (old, new) = (hosts.get(ip).names.join(" "), names.join(" "));
        if old == new {
            return Ok(Plan::satisfied(format!("IP address {ip} already set to \"{new}\"")));
        }
        hosts.set(&Host { names, ..hosts.get(ip) })?;
        let change = format!("{ip} from \"{old}\" to \"{new}\"");
        report.say(format!("Would change {change}"), format!("successfully changed {change}"));
        report.done.changes.insert(ip, map! { "old" => old, "new" => new });
        Ok(report.plan(hosts))
    }
}
