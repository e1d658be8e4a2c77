//! `firewalld.*`: zones and services, through `firewall-cmd`.

pub mod states;

use api::{Args, Ctx, Function, Module, Probe, Result, function};
use host::process::Command;
use value::{Map, Value};

#[rustfmt::skip]
pub const MODULE: Module = module(&[
    ADD_INTERFACE, ADD_MASQUERADE, ADD_PORT, ADD_PORT_FWD, ADD_RICH_RULE, ADD_SERVICE,
    ADD_SERVICE_PORT, ADD_SERVICE_PROTOCOL, ADD_SOURCE, ALLOW_ICMP, BLOCK_ICMP, DEFAULT_ZONE,
    DELETE_SERVICE, DELETE_ZONE, GET_ICMP_TYPES, GET_INTERFACES, GET_MASQUERADE, GET_RICH_RULES,
    GET_SERVICES, GET_SERVICE_PORTS, GET_SERVICE_PROTOCOLS, GET_SOURCES, GET_ZONES, LIST_ALL,
    LIST_ICMP_BLOCK, LIST_PORTS, LIST_PORT_FWD, LIST_SERVICES, LIST_ZONES, MAKE_PERMANENT,
    NEW_SERVICE, NEW_ZONE, RELOAD_RULES, REMOVE_INTERFACE, REMOVE_MASQUERADE, REMOVE_PORT,
    REMOVE_PORT_FWD, REMOVE_RICH_RULE, REMOVE_SERVICE, REMOVE_SERVICE_PORT,
    REMOVE_SERVICE_PROTOCOL, REMOVE_SOURCE, SET_DEFAULT_ZONE, VERSION,
]);

const fn module(functions: &'static [Function]) -> Module {
    Module::new("firewalld", functions).available_if(|cx| host::survey::needs(cx, "firewall-cmd"))
}

/// What a call is about. Every value follows an `=`, so none can pass for an option.
#[derive(Clone)]
struct Firewall(Command);

impl Firewall {
    fn new(permanent: bool) -> Self {
        Self(Command::new("firewall-cmd").flag("--permanent", permanent))
    }

    fn zone(zone: Option<&str>, permanent: bool) -> Self {
        Self(Self::new(permanent).0.args(zone.map(|zone| format!("--zone={zone}"))))
    }

    fn service(name: &str) -> Self {
        Self(Self::new(true).0.arg(format!("--service={name}")))
    }

    fn ask(&self, cx: &Probe, option: &str) -> Result<String> {
        Ok(self.0.clone().arg(option).query(cx)?.check()?.text())
    }

    /// Rich rules have spaces in them, and come one a line.
    fn list(&self, cx: &Probe, option: &str) -> Result<Vec<String>> {
        let by_line = option == "--list-rich-rules";
        let text = self.ask(cx, option)?;
        let items = text.split(|c| c == '\n' || c == ' ' && !by_line);
        Ok(items.filter(|it| !it.is_empty()).map(Into::into).collect())
    }

    fn masquerades(&self, cx: &Probe) -> Result<bool> {
        let output = self.0.clone().arg("--query-masquerade").query(cx)?;
        Ok(output.text() != "no" && output.check().map(|_| true)?)
    }

    fn tell(&self, cx: &Ctx, option: &str) -> Result<String> {
        Ok(self.0.clone().arg(option).run(cx)?.check()?.text())
    }

    fn set(&self, cx: &Ctx, option: &str, value: &str) -> Result<String> {
        self.tell(cx, &format!("{option}={value}"))
    }
}

fn reload(cx: &Ctx) -> Result<String> {
    Firewall::new(false).tell(cx, "--reload")
}

/// What `--list-all` prints: each zone's fields, each a list of lines.
fn parse_zones(text: &str) -> Map {
    type Field<'a> = (&'a str, Vec<&'a str>);
    let mut zones: Vec<(&str, Vec<Field>)> = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        if !line.starts_with(char::is_whitespace) {
            zones.push((line.trim_end(), Vec::new()));
        } else if let Some((_, fields)) = zones.last_mut() {
            match line.split_once(':').filter(|_| !line.starts_with('\t')) {
                Some((field, value)) => fields.push((field.trim(), vec![value.trim()])),
                None => {
                    fields.iter_mut().rev().take(1).for_each(|(_, lines)| lines.push(line.trim()))
                }
            }
        }
    }
    zones.into_iter().map(|(name, fields)| (name, Map::from_iter(fields))).collect()
}

fn forward_text(source: &str, destination: &str, protocol: &str, address: &str) -> String {
    format!("port={source}:proto={protocol}:toport={destination}:toaddr={address}")
}

fn forward_map(text: &str) -> Value {
    let mut values = text.splitn(4, ':').map(|part| part.split_once('=').map_or("", |it| it.1));
    let keys = ["Source port", "Protocol", "Destination port", "Destination address"];
    keys.into_iter().map(|key| (key, values.next())).collect::<Map>().into()
}

/// Declares functions that differ only in their option. The word in front says what they take.
macro_rules! functions {
    ($($shape:ident $function:ident $name:literal $option:literal $($argument:literal)?: $doc:literal;)+) => {
        $(functions!(@$shape $function $name $option $doc $($argument)?);)+
    };
    (@asks $function:ident $name:literal $option:literal $doc:literal) => {
        #[doc = $doc]
        #[function($name)]
        fn $function(cx: &Probe) -> Result<String> {
            Firewall::new(false).ask(cx, $option)
        }
    };
    (@names $function:ident $name:literal $option:literal $doc:literal) => {
        #[doc = $doc]
        #[function($name)]
        fn $function(cx: &Probe, #[default(true)] permanent: bool) -> Result<Vec<String>> {
            Firewall::new(permanent).list(cx, $option)
        }
    };
    (@defines $function:ident $name:literal $option:literal $doc:literal $argument:literal) => {
        #[doc = $doc]
        #[function($name)]
        fn $function(cx: &Ctx, #[name($argument)] name: String, #[default(true)] restart: bool) -> Result<String> {
            let said = Firewall::new(true).set(cx, $option, &name)?;
            if restart { reload(cx) } else { Ok(said) }
        }
    };
    (@zone_lists $function:ident $name:literal $option:literal $doc:literal) => {
        #[doc = $doc]
        #[function($name)]
        fn $function(cx: &Probe, #[flatten] zone: Zone) -> Result<Vec<String>> {
            zone.firewall().list(cx, $option)
        }
    };
    (@zone_sets $function:ident $name:literal $option:literal $doc:literal $argument:literal) => {
        #[doc = $doc]
        #[function($name)]
        fn $function(cx: &Ctx, zone: String, #[name($argument)] item: String, #[default(true)] permanent: bool) -> Result<String> {
            Firewall::zone(Some(&zone), permanent).set(cx, $option, &item)
        }
    };
    (@service_lists $function:ident $name:literal $option:literal $doc:literal) => {
        #[doc = $doc]
        #[function($name)]
        fn $function(cx: &Probe, service: String) -> Result<Vec<String>> {
            Firewall::service(&service).list(cx, $option)
        }
    };
    (@service_sets $function:ident $name:literal $option:literal $doc:literal $argument:literal) => {
        #[doc = $doc]
        #[function($name)]
        fn $function(cx: &Ctx, service: String, #[name($argument)] item: String) -> Result<String> {
            Firewall::service(&service).set(cx, $option, &item)
        }
    };
}

functions! {
    asks version "firewalld.version" "--version": "Returns firewalld's version.";
    asks default_zone "firewalld.default_zone" "--get-default-zone": "Returns the default zone.";
    names get_zones "firewalld.get_zones" "--get-zones": "Returns the zones' names.";
    names get_services "firewalld.get_services" "--get-services": "Returns the services' names.";
    names get_icmp_types "firewalld.get_icmp_types" "--get-icmptypes": "Returns the ICMP types.";
    defines new_zone "firewalld.new_zone" "--new-zone" "zone": "Creates a zone.";
    defines delete_zone "firewalld.delete_zone" "--delete-zone" "zone": "Removes a zone.";
    defines new_service "firewalld.new_service" "--new-service" "name": "Creates a service.";
    defines delete_service "firewalld.delete_service" "--delete-service" "name": "Removes a service.";
    zone_lists list_services "firewalld.list_services" "--list-services": "Returns a zone's services.";
    zone_lists list_ports "firewalld.list_ports" "--list-ports": "Returns a zone's open ports.";
    zone_lists list_icmp_block "firewalld.list_icmp_block" "--list-icmp-blocks": "Returns the ICMP types that a zone blocks.";
    zone_lists get_interfaces "firewalld.get_interfaces" "--list-interfaces": "Returns a zone's interfaces.";
    zone_lists get_sources "firewalld.get_sources" "--list-sources": "Returns a zone's sources.";
    zone_lists get_rich_rules "firewalld.get_rich_rules" "--list-rich-rules": "Returns a zone's rich rules.";
    zone_sets remove_port "firewalld.remove_port" "--remove-port" "port": "Closes a port.";
    zone_sets block_icmp "firewalld.block_icmp" "--add-icmp-block" "icmp": "Blocks an ICMP type.";
    zone_sets allow_icmp "firewalld.allow_icmp" "--remove-icmp-block" "icmp": "Stops blocking an ICMP type.";
    zone_sets add_interface "firewalld.add_interface" "--add-interface" "interface": "Puts an interface in a zone.";
    zone_sets remove_interface "firewalld.remove_interface" "--remove-interface" "interface": "Takes an interface out of a zone.";
    zone_sets add_source "firewalld.add_source" "--add-source" "source": "Puts a source in a zone.";
    zone_sets remove_source "firewalld.remove_source" "--remove-source" "source": "Takes a source out of a zone.";
    zone_sets add_rich_rule "firewalld.add_rich_rule" "--add-rich-rule" "rule": "Adds a rich rule.";
    zone_sets remove_rich_rule "firewalld.remove_rich_rule" "--remove-rich-rule" "rule": "Removes a rich rule.";
    service_lists get_service_ports "firewalld.get_service_ports" "--get-ports": "Returns a service's ports.";
    service_lists get_service_protocols "firewalld.get_service_protocols" "--get-protocols": "Returns a service's protocols.";
    service_sets add_service_port "firewalld.add_service_port" "--add-port" "port": "Adds a port to a service.";
    service_sets remove_service_port "firewalld.remove_service_port" "--remove-port" "port": "Takes a port from a service.";
    service_sets add_service_protocol "firewalld.add_service_protocol" "--add-protocol" "protocol": "Adds a protocol to a service.";
    service_sets remove_service_protocol "firewalld.remove_service_protocol" "--remove-protocol" "protocol": "Takes a protocol from a service.";
}

#[derive(Args)]
struct Zone {
    /// The zone. Without one, the default zone.
    zone: Option<String>,
    /// The stored configuration, and not the one in force.
    #[default(true)]
    permanent: bool,
}

impl Zone {
    fn firewall(&self) -> Firewall {
        Firewall::zone(self.zone.as_deref(), self.permanent)
    }
}

/// Puts the stored configuration in force.
#[function("firewalld.reload_rules")]
fn reload_rules(cx: &Ctx) -> Result<String> {
    reload(cx)
}

/// Stores the configuration that is in force.
#[function("firewalld.make_permanent")]
fn make_permanent(cx: &Ctx) -> Result<String> {
    Firewall::new(false).tell(cx, "--runtime-to-permanent")
}

/// Makes a zone the default.
#[function("firewalld.set_default_zone")]
fn set_default_zone(cx: &Ctx, zone: String) -> Result<String> {
    Firewall::new(false).set(cx, "--set-default-zone", &zone)
}

/// Returns everything about every zone.
#[function("firewalld.list_zones")]
fn list_zones(cx: &Probe, #[default(true)] permanent: bool) -> Result<Map> {
    Ok(parse_zones(&Firewall::new(permanent).ask(cx, "--list-all-zones")?))
}

/// Returns everything about a zone.
#[function("firewalld.list_all")]
fn list_all(cx: &Probe, #[flatten] zone: Zone) -> Result<Map> {
    Ok(parse_zones(&zone.firewall().ask(cx, "--list-all")?))
}

/// Allows a service in a zone.
#[function("firewalld.add_service")]
fn add_service(cx: &Ctx, service: String, #[flatten] zone: Zone) -> Result<String> {
    zone.firewall().set(cx, "--add-service", &service)
}

/// Stops allowing a service in a zone.
#[function("firewalld.remove_service")]
fn remove_service(cx: &Ctx, service: String, #[flatten] zone: Zone) -> Result<String> {
    zone.firewall().set(cx, "--remove-service", &service)
}

/// Returns whether a zone masquerades.
#[function("firewalld.get_masquerade")]
fn get_masquerade(cx: &Probe, #[flatten] zone: Zone) -> Result<bool> {
    zone.firewall().masquerades(cx)
}

/// Has a zone masquerade.
#[function("firewalld.add_masquerade")]
fn add_masquerade(cx: &Ctx, #[flatten] zone: Zone) -> Result<String> {
    zone.firewall().tell(cx, "--add-masquerade")
}

/// Stops a zone from masquerading.
#[function("firewalld.remove_masquerade")]
fn remove_masquerade(cx: &Ctx, #[flatten] zone: Zone) -> Result<String> {
    zone.firewall().tell(cx, "--remove-masquerade")
}

fn masquerading(cx: &Ctx, firewall: Firewall, wanted: bool) -> Result<Firewall> {
    if wanted && !firewall.masquerades(cx)? {
        firewall.tell(cx, "--add-masquerade")?;
    }
    Ok(firewall)
}

/// Opens a port, such as `443/tcp`.
#[function("firewalld.add_port")]
fn add_port(
    cx: &Ctx,
    zone: String,
    port: String,
    #[default(true)] permanent: bool,
    force_masquerade: bool,
) -> Result<String> {
    masquerading(cx, Firewall::zone(Some(&zone), permanent), force_masquerade)?.set(
        cx,
        "--add-port",
        &port,
    )
}

#[derive(Args)]
struct Forward {
    /// The zone.
    zone: String,
    /// The port that packets arrive at.
    src: String,
    /// The port that they go to.
    dest: String,
    /// The protocol.
    #[default("tcp")]
    proto: String,
    /// The address that they go to.
    #[default("")]
    dstaddr: String,
    /// The stored configuration, and not the one in force.
    #[default(true)]
    permanent: bool,
}

impl Forward {
    fn set(&self, cx: &Ctx, option: &str, masquerade: bool) -> Result<String> {
        let firewall =
            masquerading(cx, Firewall::zone(Some(&self.zone), self.permanent), masquerade)?;
        firewall.set(cx, option, &forward_text(&self.src, &self.dest, &self.proto, &self.dstaddr))
    }
}

/// Forwards a port.
#[function("firewalld.add_port_fwd")]
fn add_port_fwd(cx: &Ctx, #[flatten] forward: Forward, force_masquerade: bool) -> Result<String> {
    forward.set(cx, "--add-forward-port", force_masquerade)
}

/// Stops forwarding a port.
#[function("firewalld.remove_port_fwd")]
fn remove_port_fwd(cx: &Ctx, #[flatten] forward: Forward) -> Result<String> {
    forward.set(cx, "--remove-forward-port", false)
}

/// Returns the ports that a zone forwards.
#[function("firewalld.list_port_fwd")]
fn list_port_fwd(cx: &Probe, #[flatten] zone: Zone) -> Result<Value> {
    Ok(zone.firewall().list(cx, "--list-forward-ports")?.iter().map(|it| forward_map(it)).collect())
}

#[cfg(test)]
mod tests {
    use value::{list, map};

    use super::*;

    #[test]
    fn zones_keep_the_lines_under_a_field() {
        let text = "public (active)\n  ports: 80/tcp 81/tcp\n  rich rules: \n\trule source address=\"::1\" drop\n";
        let zone = map! { "ports" => list!["80/tcp 81/tcp"], "rich rules" => list!["", "rule source address=\"::1\" drop"] };
        assert_eq!(parse_zones(text), map! { "public (active)" => zone });
    }

    #[test]
    fn a_forward_can_go_to_an_ipv6_address() {
        let forward = forward_map(&forward_text("80", "8080", "tcp", "fd00::1"));
        assert_eq!(forward.get("Destination address"), Some(&"fd00::1".into()));
        assert_eq!(forward.get("Destination port"), Some(&"8080".into()));
    }
}
