//! The `docker_network` states.

mod spec;

use api::{Args, Context, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
use host::arguments::CommaList;
use host::survey::found;
use value::{Map, Value, map};

use super::container::Container;
use super::endpoint;
use super::engine::{Engine, escaped};
use crate::data::{Fields, append};

pub const STATES: Module = Module::new("docker_network", &[Absent::STATE, Present::STATE]);

/// Creates a network, or makes it anew if it differs.
#[derive(Args)]
#[args(state = "docker_network.present", inert("check_duplicate", "validate_ip_addrs"))]
#[args(unsupported("skip_translate", "ignore_collisions", "ipam", "ingress", "scope"))]
struct Present {
    /// The network.
    name: String,
    /// Running containers to connect to it.
    containers: Option<CommaList>,
    /// Without `containers`, whether those of a network that is made anew join the new one.
    #[default(true)]
    reconnect: bool,
    #[flatten]
    spec: spec::Spec,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, engine) = (&self.name, Engine::of(cx)?);
        let request = self.spec.request(name)?;
        let listed = self.listed(cx, &engine)?;
        let Some(network) = found(cx, engine.network(name))? else {
            return Ok(Plan::change(Outcome::pending("Network will be created"), move |cx| {
                reporting(format!("Network '{name}' created"), Map::new(), |changes| {
                    self.create(cx, &engine, request)?;
                    changes.insert("created", true);
                    self.connect(cx, &engine, &listed, changes)
                })
            }));
        };
        let differences = spec::differences(&network, &request);
        if differences.is_empty() {
            return Ok(self.plan_to_connect(engine, listed));
        }
        let changes = map! { name => differences };
        let preview = Outcome::pending("Network would be recreated with new config");
        Ok(Plan::change(preview.with_changes(changes.clone()), move |cx| {
            let did = format!("Network '{name}' was replaced with updated config");
            let members = members(&engine, &network)?;
            self.replace(cx, &engine, &network, request, &members)?;
            reporting(did, changes, |changes| {
                changes.insert("recreated", true);
                let keeps = self.reconnect && self.containers.is_none();
                let stays = |it: &&Container| keeps || listed.iter().any(|one| one.id() == it.id());
                for left in members.iter().filter(|it| !stays(it)) {
                    append(changes, "disconnected", left.name());
                }
                self.connect(cx, &engine, if keeps { &members } else { &listed }, changes)
            })
        }))
    }
}

impl Present {
    /// Those of `containers` that run.
    fn listed(&self, cx: &Probe, engine: &Engine) -> Result<Vec<Container>> {
        let mut running = Vec::new();
        for name in self.containers.iter().flat_map(|names| names.iter()) {
            match found(cx, Container::find(engine, name))? {
                Some(container) if container.state() != "stopped" => running.push(container),
                _ => tracing::warn!("Network '{}': container '{name}' is not running", self.name),
            }
        }
        Ok(running)
    }

    fn plan_to_connect(&self, engine: Engine, mut containers: Vec<Container>) -> Plan<'_> {
        let name = &self.name;
        let comment = format!("Network '{name}' already exists, and is configured as specified");
        containers.retain(|it| !endpoint::current(&it.details).contains_key(name));
        if containers.is_empty() {
            return Plan::satisfied(comment);
        }
        let names: Value = containers.iter().map(Container::name).collect();
        let preview = Outcome::pending(&comment).with_changes(map! { "connected" => names });
        Plan::change(preview, move |cx| {
            reporting(comment, Map::new(), |changes| {
                self.connect(cx, &engine, &containers, changes)
            })
        })
    }

    fn create(&self, cx: &Ctx, engine: &Engine, request: Value) -> Result<()> {
        let created = engine.post(cx, "/networks/create", request);
        created.map(drop).context(|| format!("Failed to create network '{}'", self.name))
    }

    /// Two networks cannot share addresses, so the old one goes first, and comes back if the new
    /// one is refused.
    fn replace(
        &self,
        cx: &Ctx,
        engine: &Engine,
        old: &Value,
        request: Value,
        members: &[Container],
    ) -> Result<()> {
        remove(cx, engine, old, members, &mut Map::new())?;
        let Err(error) = self.create(cx, engine, request) else { return Ok(()) };
        let restored = self.create(cx, engine, old.clone());
        match restored.and_then(|()| self.connect(cx, engine, members, &mut Map::new())) {
            Ok(()) => bail!("{error}. The old network was put back"),
            Err(second) => bail!("{error}. The old network could not be put back: {second}"),
        }
    }

    /// A container that was on the network keeps its aliases, and its address if that still fits.
    fn connect(
        &self,
        cx: &Ctx,
        engine: &Engine,
        containers: &[Container],
        changes: &mut Map,
    ) -> Result<()> {
        for container in containers {
            let before = endpoint::current(&container.details).remove(&self.name);
            let how = if before.is_some() { "reconnected" } else { "connected" };
            let mut settings: Map = before.unwrap_or_default().to()?;
            let join = |settings: &Map| {
                endpoint::connect(cx, engine, container.id(), &self.name, &settings.clone().into())
            };
            let mut joined = join(&settings);
            if joined.is_err() && settings.remove("IPAMConfig").is_some() {
                joined = join(&settings);
            }
            joined.context(|| format!("Container '{}'", container.name()))?;
            append(changes, how, container.name());
        }
        Ok(())
    }
}

/// Does `work`, whose changes are reported even if it fails.
fn reporting(
    did: String,
    mut changes: Map,
    work: impl FnOnce(&mut Map) -> Result<()>,
) -> Result<Outcome> {
    match work(&mut changes) {
        Ok(()) => Ok(Outcome::success(did).with_changes(changes)),
        Err(error) => Err(error.with_changes(changes)),
    }
}

/// With the stopped ones, which the network does not list, and which could not start without it.
fn members(engine: &Engine, network: &Value) -> Result<Vec<Container>> {
    let name = network.text("Name");
    let mut members = Vec::new();
    for listed in engine.get("/containers/json?all=1")?.as_list().unwrap_or_default() {
        if listed.at("NetworkSettings/Networks").get(name).is_some() {
            members.extend(Container::find(engine, listed.text("Id"))?);
        }
    }
    Ok(members)
}

fn remove(
    cx: &Ctx,
    engine: &Engine,
    network: &Value,
    members: &[Container],
    changes: &mut Map,
) -> Result<()> {
    let name = network.text("Name");
    // The engine would refuse too, but only after every container had been disconnected.
    if matches!(name, "bridge" | "host" | "none") {
        bail!("Network '{name}' is Docker's own, and cannot be removed or changed");
    }
    for member in members {
        endpoint::disconnect(cx, engine, member.id(), name)?;
        append(changes, "disconnected", member.name());
    }
    let path = format!("/networks/{}", escaped(network.text("Id")));
    engine.delete(cx, &path).map(drop).context(|| "Failed to remove network")
}

/// Disconnects a network's containers and removes it.
#[derive(Args)]
#[args(state = "docker_network.absent")]
struct Absent {
    /// The network.
    name: String,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, engine) = (&self.name, Engine::of(cx)?);
        let Some(network) = found(cx, engine.network(name))? else {
            return Ok(Plan::satisfied(format!("Network '{name}' already absent")));
        };
        Ok(Plan::change(Outcome::pending(format!("Network '{name}' will be removed")), move |cx| {
            reporting(format!("Removed network '{name}'"), Map::new(), |changes| {
                remove(cx, &engine, &network, &members(&engine, &network)?, changes)?;
                changes.insert("removed", true);
                Ok(())
            })
        }))
    }
}
