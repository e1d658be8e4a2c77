//! The `firewalld` states. They edit the stored configuration, then reload it.

use api::{Args, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
use host::survey::found;
use value::{Map, OneOrMany, Value, map};

use super::{Firewall, forward_map, forward_text, reload};

pub const STATES: Module = super::module(&[Present::STATE, Service::STATE]);

/// A list that a zone or a service has: its key in `changes`, the option that prints it, and the
/// end of the options that add to it and remove from it.
#[derive(Clone, Copy)]
struct List(&'static str, &'static str, &'static str);

/// What is to be done, with the entry in `changes` that each group of calls earns.
#[derive(Default)]
struct Edits(Vec<(String, Value, Calls)>);

/// Options to give to `firewall-cmd`, one a call.
type Calls = Vec<(Firewall, String)>;

impl Edits {
    fn add(&mut self, key: &str, old: impl Into<Value>, new: impl Into<Value>, calls: Calls) {
        self.0.push((key.into(), map! { "old" => old, "new" => new }.into(), calls));
    }

    fn reconcile(
        &mut self,
        firewall: &Firewall,
        list: List,
        now: &[String],
        wanted: &[String],
        prune: bool,
    ) {
        let List(key, _, option) = list;
        let lacking = |these: &[String], those: &[String]| -> Vec<String> {
            let those: Vec<_> = those.iter().map(|it| identity(it)).collect();
            these.iter().filter(|it| !those.contains(&identity(it))).cloned().collect()
        };
        let (added, removed) =
            (lacking(wanted, now), if prune { lacking(now, wanted) } else { Vec::new() });
        // Removals come first, in case one is an addition in another spelling.
        let calls =
            removed.iter().map(|it| ("remove", it)).chain(added.iter().map(|it| ("add", it)));
        let calls: Vec<_> =
            calls.map(|(verb, it)| (firewall.clone(), format!("--{verb}-{option}={it}"))).collect();
        let shown = |items: &[String]| -> Value {
            items
                .iter()
                .map(|it| if key == "port_fwd" { forward_map(it) } else { it.into() })
                .collect()
        };
        if !calls.is_empty() {
            let new = if prune { wanted.to_vec() } else { [now, &added].concat() };
            self.add(key, shown(now), shown(&new), calls);
        }
    }

    fn plan<'a>(self, name: &'a str) -> Plan<'a> {
        if self.0.is_empty() {
            return Plan::satisfied(format!("'{name}' is already in the desired state."));
        }
        let changes = self.0.iter().map(|(key, change, _)| (key, change)).collect();
        let preview = Outcome::pending(format!("Configuration for '{name}' will change."));
        Plan::change(preview.with_changes(changes), move |cx| {
            let mut changes = Map::new();
            let applied = self.apply(cx, &mut changes);
            // What was stored before a failure must come into force too: no later run would see it.
            match applied.and(reload(cx)) {
                Ok(_) => {
                    Ok(Outcome::success(format!("'{name}' was configured.")).with_changes(changes))
                }
                Err(error) => Err(error.with_changes(changes)),
            }
        })
    }

    fn apply(self, cx: &Ctx, changes: &mut Map) -> Result<()> {
        for (key, change, calls) in self.0 {
            calls.iter().try_for_each(|(firewall, option)| firewall.tell(cx, option).map(drop))?;
            changes.insert(key, change);
        }
        Ok(())
    }
}

/// firewalld prints a rich rule with its own quoting and order.
fn identity(item: &str) -> Vec<String> {
    let mut words = host::process::split(item).unwrap_or_else(|_| vec![item.into()]);
    // Each value is tied to the element that it is part of, so a source never equals a destination.
    let mut element = String::new();
    for word in &mut words {
        match word.as_str() {
            "not" | "NOT" => *word = format!("{element} not"),
            pair if pair.contains('=') => *word = format!("{element} {pair}"),
            _ => element.clone_from(word),
        }
    }
    words.sort();
    words
}

/// Creates a zone and sets what it allows.
#[derive(Args)]
#[args(state = "firewalld.present")]
struct Present {
    /// The zone.
    name: String,
    /// ICMP types to block.
    #[default]
    block_icmp: OneOrMany<String>,
    /// Blocks no others.
    prune_block_icmp: bool,
    /// Makes it the default zone.
    default: bool,
    /// Whether it masquerades.
    masquerade: Option<bool>,
    /// Ports to open, such as `443/tcp`.
    #[default]
    ports: OneOrMany<String>,
    /// Closes the others.
    prune_ports: bool,
    /// Ports to forward, as `from:to:protocol`, with `:address` for another host.
    #[default]
    port_fwd: OneOrMany<String>,
    /// Forwards no others.
    prune_port_fwd: bool,
    /// Services to allow.
    #[default]
    services: OneOrMany<String>,
    /// Allows no others.
    prune_services: bool,
    /// Interfaces to put in the zone.
    #[default]
    interfaces: OneOrMany<String>,
    /// Takes out the others.
    prune_interfaces: bool,
    /// Addresses and networks to put in the zone.
    #[default]
    sources: OneOrMany<String>,
    /// Takes out the others.
    prune_sources: bool,
    /// Rules in firewalld's rich language.
    #[default]
    rich_rules: OneOrMany<String>,
    /// Removes the others.
    prune_rich_rules: bool,
}

fn forward(text: &str) -> Result<String> {
    match text.splitn(4, ':').collect::<Vec<_>>()[..] {
        [from, to, protocol] => Ok(forward_text(from, to, protocol, "")),
        [from, to, protocol, address] => Ok(forward_text(from, to, protocol, address)),
        _ => bail!("'{text}' in 'port_fwd' is not of the form from:to:protocol[:address]"),
    }
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, mut edits) = (&self.name, Edits::default());
        let (stored, running, zone) =
            (Firewall::new(true), Firewall::new(false), Firewall::zone(Some(name), true));
        let zones = found(cx, stored.list(cx, "--get-zones"))?;
        let exists = zones.contains(name);
        if !exists {
            let calls =
                vec![(stored, format!("--new-zone={name}")), (running.clone(), "--reload".into())];
            edits.add(name, zones, name, calls);
        }
        self.lists(cx, &zone, exists, &mut edits)?;
        if let Some(wanted) = self.masquerade
            && wanted != (exists && zone.masquerades(cx)?)
        {
            let (verb, did) = if wanted { ("add", "set") } else { ("remove", "disabled") };
            let calls = vec![(zone, format!("--{verb}-masquerade"))];
            edits.add("masquerade", !wanted, format!("Masquerading successfully {did}."), calls);
        }
        // Last, so that traffic never meets a zone that is half set up.
        if self.default
            && let old = found(cx, running.ask(cx, "--get-default-zone"))?
            && old != *name
        {
            let calls = vec![
                (running.clone(), "--reload".into()),
                (running, format!("--set-default-zone={name}")),
            ];
            edits.add("default", old, name, calls);
        }
        Ok(edits.plan(name))
    }
}

impl Present {
    fn lists(&self, cx: &Probe, zone: &Firewall, exists: bool, edits: &mut Edits) -> Result<()> {
        let forwards = self.port_fwd.iter().map(|it| forward(it)).collect::<Result<Vec<_>>>()?;
        let lists: [(List, &[String], bool); 7] = [
            (
                List("icmp_types", "--list-icmp-blocks", "icmp-block"),
                &self.block_icmp,
                self.prune_block_icmp,
            ),
            (List("ports", "--list-ports", "port"), &self.ports, self.prune_ports),
            (
                List("port_fwd", "--list-forward-ports", "forward-port"),
                &forwards,
                self.prune_port_fwd,
            ),
            (List("services", "--list-services", "service"), &self.services, self.prune_services),
            (
                List("interfaces", "--list-interfaces", "interface"),
                &self.interfaces,
                self.prune_interfaces,
            ),
            (List("sources", "--list-sources", "source"), &self.sources, self.prune_sources),
            (
                List("rich_rules", "--list-rich-rules", "rich-rule"),
                &self.rich_rules,
                self.prune_rich_rules,
            ),
        ];
        for (list, wanted, prune) in
            lists.into_iter().filter(|(_, wanted, prune)| *prune || !wanted.is_empty())
        {
            let now = if exists { zone.list(cx, list.1)? } else { Vec::new() };
            edits.reconcile(zone, list, &now, wanted, prune);
        }
        Ok(())
    }
}

/// Defines a service, with exactly these ports and protocols.
#[derive(Args)]
#[args(state = "firewalld.service")]
struct Service {
    /// The service.
    name: String,
    /// Its ports, such as `443/tcp`.
    #[default]
    ports: OneOrMany<String>,
    /// Its protocols, such as `igmp`.
    #[default]
    protocols: OneOrMany<String>,
}

impl State for Service {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, mut edits) = (&self.name, Edits::default());
        let (stored, service) = (Firewall::new(true), Firewall::service(name));
        let exists = found(cx, stored.list(cx, "--get-services"))?.contains(name);
        if !exists {
            edits.add(name, (), name, vec![(stored, format!("--new-service={name}"))]);
        }
        for (list, wanted) in [
            (List("ports", "--get-ports", "port"), &self.ports),
            (List("protocols", "--get-protocols", "protocol"), &self.protocols),
        ] {
            let now = if exists { service.list(cx, list.1)? } else { Vec::new() };
            edits.reconcile(&service, list, &now, wanted, true);
        }
        Ok(edits.plan(name))
    }
}

#[cfg(test)]
mod tests {
    use super::identity;

    #[test]
    fn rich_rules_compare_by_meaning() {
        let printed = identity(
            r#"rule family="ipv4" source address="10.0.0.1" destination address="10.0.0.2" drop"#,
        );
        assert_eq!(
            printed,
            identity(
                "rule family=ipv4 destination address='10.0.0.2' source address=10.0.0.1 drop"
            )
        );
        assert_ne!(
            printed,
            identity("rule family=ipv4 source address=10.0.0.2 destination address=10.0.0.1 drop")
        );
    }
}
